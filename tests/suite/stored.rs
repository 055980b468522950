//! What users built or stored with an earlier release. The files in `tests/stored` never change.

use crate::support::{Sandbox, assert_has, in_checkout};

#[test]
fn a_pack_compiled_against_wit_1_0_still_loads_and_judges() {
    let pack = in_checkout("tests/stored/wit-1.0.0.wasm");
    let sandbox = Sandbox::cold();
    sandbox.run(&["--pack", &pack]).assert("stored/tree", "pass", "");
    sandbox.run(&["--pack", &pack, "--fault", "timeout-leaves-tree"]).assert("stored/tree", "fail", "still running");
}

#[test]
fn a_report_of_format_1_opens_whole() {
    let (report, sandbox) = (in_checkout("tests/stored/report-1.json"), Sandbox::new());
    let parts = ["timeout-process-tree", "grandchild", "timed_out", "the shell alone is signalled", "cwd-isolation"];
    for view in ["--markdown", "--html"] {
        assert_has(&sandbox.cli(&["report", &report, view, "-"]).stdout, &parts);
    }
    assert_has(&sandbox.cli(&["diff", &report, &report]).stdout, &["0 differences"]);
}

#[test]
fn a_baseline_of_format_1_still_excuses_its_failure() {
    let arguments = ["--fixture", "timeout-process-tree", "--fault", "timeout-leaves-tree"];
    let report =
        Sandbox::new().run(&[&["--baseline", &in_checkout("tests/stored/baseline-1.toml")], &arguments[..]].concat());
    assert_eq!(report.code, Some(0), "{}", report.shown);
    assert_eq!(report.result("timeout-process-tree")["baseline"]["reason"], "the shell alone is signalled");
}

#[test]
fn a_full_baseline_still_passes_its_runner_although_failures_are_now_blocked() {
    let sandbox = Sandbox::new();
    let (old, baseline) =
        (in_checkout("tests/stored/report-1-full.json"), in_checkout("tests/stored/baseline-1-full.toml"));
    let report = sandbox.run(&["--baseline", &baseline, "--fault", "finished-job-unreadable"]);
    assert_eq!(report.code, Some(0), "{}", report.shown);
    report.assert("invalid-bytes", "unsupported", "blocked by finished-job-readable");
    assert_has(&sandbox.cli(&["report", &old]).stdout, &["18 failed", "Known failures: timeout-status"]);
}
