//! Running less and reading less: `--failed`, `--exclude`, `--scenario`, `--fail-fast`, and the short view.

use std::collections::BTreeSet;
use std::fs;

use crate::support::{Report, Sandbox, adapter, assert_has, binary, in_checkout, only, text};

fn ids(report: &Report) -> Vec<&str> {
    report.results().iter().map(|result| text(&result["fixture"])).collect()
}

#[test]
fn failed_runs_again_what_failed_or_was_blocked_until_nothing_does() {
    let sandbox = Sandbox::new();
    assert_has(&sandbox.refused(&["run", "--failed"]), &["no record of an earlier run"]);
    let entries = || fs::read_dir(sandbox.path("")).unwrap().map(|it| it.unwrap().path()).collect::<BTreeSet<_>>();
    let before = entries();
    let rules = only(&["pipe-held-after-exit", "chatty-holder", "exit-code"]);
    let first = sandbox.run(&[&["--fault", "pipe-held-after-exit"], &rules[..]].concat());
    assert_eq!((first.with("fail"), first.having("blockedBy")), (vec!["pipe-held-after-exit"], vec!["chatty-holder"]));
    assert_eq!(entries(), before, "the record is in the project");

    assert_eq!(ids(&sandbox.run(&["--failed", "--exclude", "pipe-*"])), ["chatty-holder"]);
    assert_eq!(sandbox.run(&["--failed"]).with("pass"), ["pipe-held-after-exit"]);
    let last = sandbox.cli(&["run", "--failed"]);
    assert_eq!(last.code, Some(0));
    assert_has(&last.stdout, &["nothing to run again"]);
}

#[test]
fn a_pass_by_one_runner_does_not_clear_what_failed_for_another() {
    let (sandbox, rule) = (Sandbox::new(), ["--fixture", "nul-in-output"]);
    let broken = ["--fault", "nul-in-output"];
    assert_eq!(sandbox.run(&[&broken[..], &rule].concat()).code, Some(1));
    assert_eq!(sandbox.run(&rule).code, Some(0));
    assert_eq!(sandbox.run(&[&broken[..], &["--failed"]].concat()).with("fail"), ["nul-in-output"]);
    assert_has(&sandbox.refused(&["run", "--failed", "--", "sh"]), &["no record of an earlier run of this runner"]);
}

#[test]
fn rules_can_be_left_out_and_one_scenario_picked() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.cli(&["run", "--list", "--fixture", "utf8-*", "--exclude", "*-split*"]).stdout,
        "utf8-two-streams\n"
    );
    for scenario in ["a pipeline*", "2"] {
        let report = sandbox.run(&["--fixture", "timeout-process-tree", "--scenario", scenario]);
        report.assert("timeout-process-tree", "pass", "not all were selected");
        let attempts = report.results()[0]["attempts"].as_array().unwrap();
        assert!(attempts.iter().all(|attempt| text(&attempt["scenario"]).starts_with("a pipeline")), "{attempts:?}");
    }
    assert_has(&sandbox.refused(&["run", "--fixture", "utf8-split", "--scenario", "x"]), &["2. on stderr"]);
    assert_has(&sandbox.refused(&["run", "--exclude", "exit-cod"]), &["did you mean `exit-code`"]);
    assert_has(&sandbox.refused(&["run", "--exclude", "*"]), &["leaves no rule"]);
}

#[test]
fn fail_fast_stops_at_a_failure_that_fails_the_run_and_at_no_other() {
    let sandbox = Sandbox::new();
    let stopped = sandbox.run(&["--fault", "timeout-leaves-tree", "--fail-fast", "--jobs", "2"]);
    assert_eq!((stopped.code, stopped.causes()), (Some(1), vec!["timeout-process-tree"]), "{}", stopped.shown);
    assert!(stopped.json["partial"] == true && stopped.results().len() < 100 && stopped.with("error").is_empty());

    let rules =
        [&only(&["nul-in-output", "cwd-*"])[..], &["--fault", "nul-in-output", "--baseline", "known.toml"]].concat();
    sandbox.run(&[&rules[..], &["--update-baseline"]].concat());
    let excused = sandbox.run(&[&rules[..], &["--fail-fast", "--jobs", "1"]].concat());
    assert_eq!((excused.code, &excused.json["partial"]), (Some(0), &false.into()));
}

#[test]
fn a_case_that_meets_a_confirmed_bug_is_blocked_without_being_tried_again() {
    let rules = only(&["pipe-held-after-exit", "chatty-holder"]);
    let report = Sandbox::new().run(&[&["--fault", "pipe-held-after-exit", "--jobs", "3"], &rules[..]].concat());
    report.assert("chatty-holder", "unsupported", "no end had been reported");
    assert_eq!(report.result("chatty-holder")["attempts"].as_array().unwrap().len(), 1);
    assert_eq!(report.causes(), ["pipe-held-after-exit"]);
}

#[test]
fn the_ten_line_tool_gets_each_cause_once_in_a_hundred_lines() {
    let ([python, _], sandbox) = (adapter(""), Sandbox::new());
    let arguments = ["run", "--json", "-", "--python", "tools:shell", "--", &python];
    let report = sandbox.report_of(sandbox.command(&arguments).current_dir(in_checkout("docs/examples")));
    let lines: Vec<&str> = report.shown.lines().skip_while(|line| !line.starts_with("FAIL")).collect();
    assert!(report.shown.lines().any(|line| line.starts_with("Found in timeout-")), "{}", report.shown);
    assert!(lines.len() <= 100 && !report.shown.contains("__probe"), "{}", report.shown);
    let failed: Vec<&str> = lines.iter().filter_map(|line| line.strip_prefix("FAIL  ")?.split(' ').next()).collect();
    assert_eq!(failed, report.causes());
    assert_has(
        &report.shown,
        &["parent, which starts child", "chatty-holder, late-output-stays-out", "2147484000 ms", "OverflowError"],
    );
    assert_eq!(report.result("stdin-at-eof")["blockedBy"][0], "stdin-not-runners");
    // Compared commands keep off the shared stdin, so that bug blocks none of them.
    assert!(!report.result("everyday-output")["blockedBy"].to_string().contains("stdin-not-runners"));
    assert!(report.with("fail").iter().all(|rule| report.having("repro").contains(rule)), "{}", report.shown);
}

#[test]
fn a_rerun_line_works_when_pasted_or_is_not_offered() {
    let ([python, _], sandbox) = (adapter(""), Sandbox::new());
    let folder = sandbox.home.join("it's here");
    fs::create_dir(&folder).unwrap();
    fs::copy(in_checkout("docs/examples/tools.py"), folder.join("tools.py")).unwrap();
    let target = format!("{}/tools.py:shell", folder.display());
    let run = |variable: &str| {
        let declares = r#"declares={"tty":"never"}"#;
        sandbox.run(&[
            "--python",
            &target,
            "--env",
            variable,
            "--option",
            declares,
            "--fixture",
            "invalid-bytes",
            "--",
            &python,
        ])
    };
    let report = run("A=b c");
    let shown = report.shown.lines().find_map(|line| line.strip_prefix("rerun the first: ")).unwrap();
    let stored = text(&report.results()[0]["rerun"]);
    assert!(!stored.contains(sandbox.home.to_str().unwrap()), "{stored}");
    for line in [shown.to_owned(), stored.replacen("shell-contract", &binary(), 1)] {
        let pasted = sandbox.finish(sandbox.program("sh").args(["-c", &line]));
        assert_eq!(pasted.code, Some(1), "{line}: {}", pasted.stderr);
        assert_has(&pasted.stdout, &["FAIL  invalid-bytes"]);
    }
    let hidden = run("A=a value that reports leave out");
    assert!(hidden.results()[0]["rerun"].is_null() && !hidden.shown.contains("rerun"), "{}", hidden.shown);
}
