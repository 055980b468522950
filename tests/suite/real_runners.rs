//! The built-in adapters against the real packages. Each expected verdict was also measured without the suite.

use crate::support::{FIRST_TWELVE, Report, Sandbox, adapter, assert_has, only, tool};

fn judge(name: &str, python: &str, option: &[&str], passes: &[&str], failures: &[&str]) -> Report {
    let fixtures = [passes, failures].concat();
    let report = Sandbox::new().run(&[&["--adapter", name], option, &only(&fixtures), &["--", python]].concat());
    passes.iter().for_each(|fixture| report.assert(fixture, "pass", ""));
    failures.iter().for_each(|fixture| report.assert(fixture, "fail", ""));
    report
}

#[test]
fn pydantic_ai_harness() {
    let Some(python) = tool("SHELL_CONTRACT_HARNESS", "a Python with pydantic-ai-harness 0.81.0") else { return };
    // It leaves jobs running on purpose.
    let mut passes = FIRST_TWELVE.to_vec();
    passes.retain(|fixture| *fixture != "jobs-end-with-session");
    passes.extend([
        "kill-escalates",
        "kill-after-leader-exit",
        "invalid-bytes",
        "stdin-at-eof",
        "exit-code",
        "signal-death",
        "flood-memory",
    ]);
    let report = judge("pydantic-ai-harness", &python, &[], &passes, &[]);
    assert_eq!(report.json["runner"]["version"], "0.81.0");
}

#[test]
fn pydantic_ai_backend_sync() {
    let Some(python) = tool("SHELL_CONTRACT_BACKEND", "a Python with pydantic-ai-backend 0.2.29") else { return };
    let passes = [
        "timeout-child-pipe",
        "background-server-lifecycle",
        "jobs-end-with-session",
        "output-before-exit",
        "exit-code",
        "signal-death",
    ];
    let failures = [
        "timeout-process-tree",
        "output-after-kill",
        "pipe-held-after-exit",
        "invalid-bytes",
        "stdin-not-runners",
        "kill-after-leader-exit",
        "flood-memory",
    ];
    let report = judge("pydantic-ai-backend", &python, &[], &passes, &failures);
    assert_eq!(
        (&report.json["runner"]["version"], &report.json["runner"]["surface"]),
        (&"0.2.29".into(), &"sync".into())
    );
}

#[test]
fn pydantic_ai_backend_async() {
    let Some(python) = tool("SHELL_CONTRACT_BACKEND", "a Python with pydantic-ai-backend 0.2.29") else { return };
    let passes =
        ["timeout-process-tree", "kill-escalates-to-children", "runner-survives-timeout", "invalid-bytes", "exit-code"];
    let failures = ["timeout-child-pipe", "output-after-kill", "pipe-held-after-exit", "stdin-not-runners"];
    judge("pydantic-ai-backend", &python, &["--option", "surface=async"], &passes, &failures);
}

#[test]
fn a_missing_package_or_a_wrong_option_names_the_fix() {
    let [python, _] = adapter("");
    let refused = |option: &[&str]| {
        Sandbox::new().refused(&[&["run", "--adapter", "pydantic-ai-backend"], option, &["--", &python, "-S"]].concat())
    };
    assert_has(&refused(&[]), &["pip install pydantic-ai-backend==0.2.29"]);
    assert_has(&refused(&["--option", "surface=both"]), &["sync, async"]);
}

#[test]
fn langchain() {
    let Some(python) = tool("SHELL_CONTRACT_PYTHON_3_14", "Python 3.14 with langchain 1.7.1") else { return };
    let passes = ["timeout-process-tree", "pipe-held-after-exit", "exit-code", "invalid-bytes"];
    judge("langchain", &python, &[], &passes, &["output-after-kill", "unterminated-output"]);
}

#[test]
fn plyngent() {
    let Some(python) = tool("SHELL_CONTRACT_PYTHON_3_14", "Python 3.14 with plyngent 0.14.2") else { return };
    let failures = ["timeout-process-tree", "timeout-child-pipe", "pipe-held-after-exit", "output-after-kill"];
    judge("plyngent", &python, &[], &["exit-code", "signal-death", "invalid-bytes", "stdin-at-eof"], &failures);
}
