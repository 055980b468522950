//! Tools for which nothing is declared get the whole true verdict.

use serde_json::{Value, json};

use crate::support::{Report, Sandbox, adapter, assert_conforms, assert_has, only, side_by_side};

fn run(target: &str, rules: &[&str]) -> Report {
    let [python, script] = adapter("undeclared.py");
    Sandbox::new().run(&[&["--python", &format!("{script}:{target}")], &only(rules)[..], &["--", &python]].concat())
}

#[track_caller]
fn measured<'a>(report: &'a Report, key: &str) -> &'a Value {
    assert_eq!(report.json["runner"]["sources"][key], "measured", "{}", report.shown);
    assert_has(&report.shown, &["Measured, and ready for", key]);
    &report.json["runner"]["declares"][key]
}

#[test]
fn a_long_grace_period_is_measured_and_is_no_failure() {
    side_by_side(2, vec![("patient", 10_000), ("kills_from_a_timer", 5000)], |(target, grace)| {
        let report = run(target, &["kill-escalates", "kill-escalates-to-children", "timeout-process-tree"]);
        assert_conforms(&report, 3);
        assert!(measured(&report, "killGraceMs").as_u64().unwrap().abs_diff(grace) <= 1000, "{}", report.shown);
    });
}

#[test]
fn a_limit_that_the_tool_owns_up_to_is_measured_and_is_no_failure() {
    let report = run("last_lines", &["truncation-disclosed", "small-output-whole", "everyday-output"]);
    assert!(report.code == Some(0) && report.with("pass").contains(&"everyday-output"), "{}", report.shown);
    assert_eq!(measured(&report, "outputLimitLines"), 200);
}

#[test]
fn a_silent_cut_at_a_limit_is_one_cause_and_not_taken_for_a_race() {
    let report = run("cuts_silently", &["truncation-disclosed", "output-before-exit", "both-pipes-drained"]);
    assert_eq!((report.causes(), report.with("fail").len()), (vec!["truncation-disclosed"], 1), "{}", report.shown);
    run("cuts_silently_and_late", &["truncation-disclosed"]).assert("truncation-disclosed", "fail", "nothing said so");
}

#[test]
fn a_slow_cancel_does_not_spare_a_tool_the_tries_that_show_its_race() {
    run("loses_a_later_cancel", &["cancel-races-spawn"]).assert("cancel-races-spawn", "fail", "");
}

#[test]
fn a_tool_that_trims_its_merged_output_is_not_said_to_change_commands() {
    let report = run("trims_the_start", &["everyday-commands", "everyday-output"]);
    assert_eq!(report.causes(), ["everyday-output"], "{}", report.shown);
}

#[test]
fn a_finding_shows_the_call_that_it_is_about_although_another_came_later() {
    let report = run("loses_every_other_line", &["output-before-exit"]);
    assert_eq!(report.causes(), ["output-before-exit"], "{}", report.shown);
    assert_has(&report.shown, &["command   with `exec`, writer"]);
}

#[test]
fn a_tool_that_takes_care_may_read_the_start_up_files() {
    let rules = ["user-machines", "no-false-success", "rc-files", "cwd-beats-rc", "prompt-change"];
    assert_conforms(&run("reads_start_up_files", &rules), 5);
}

#[test]
fn a_task_that_raises_its_cancel_again_has_no_result_to_judge() {
    let report = run("cancellable", &["cancel-ends-tree", "cancel-keeps-output", "concurrent-calls"]);
    assert_conforms(&report, 2);
    report.assert("cancel-keeps-output", "unsupported", "");
}

#[test]
fn a_timeout_that_detaches_is_not_taken_for_one_that_is_ignored() {
    let report = run("detaches", &["timeout-*"]);
    assert_conforms(&report, 1);
    assert_eq!(measured(&report, "timeout"), "detaches");
}

#[test]
fn a_command_that_starts_after_a_reply_in_prose_was_not_refused() {
    assert_conforms(&run("starts_slowly", &["timeout-zero"]), 1);
}

#[test]
fn a_huge_timeout_that_is_refused_in_prose_must_leave_the_command_unstarted() {
    run("gives_up_on_overflow", &["timeout-huge"]).assert("timeout-huge", "fail", "the command ran anyway");
}

#[test]
fn a_message_is_no_success_just_because_the_tool_names_only_failures() {
    assert_conforms(&run("terse_and_refuses", &["timeout-zero", "timeout-huge"]), 2);
    run("terse_and_gives_up", &["timeout-huge"]).assert("timeout-huge", "fail", "the command ran anyway");
    run("terse_and_skips", &["timeout-huge"]).assert("timeout-huge", "fail", "never started");
}

#[test]
fn a_timeout_is_found_and_judged_whatever_its_name_or_unit() {
    let targets = vec![("built_in_timeout", "fail"), ("unusual_timeout", "fail"), ("in_milliseconds", "pass")];
    side_by_side(3, targets, |(target, status)| {
        run(target, &["timeout-process-tree"]).assert("timeout-process-tree", status, "");
    });
}

#[test]
fn what_a_name_or_a_parameter_offers_is_held_against_the_tool() {
    run("ignores_pty", &["pty-detection"]).assert("pty-detection", "fail", "");
    if std::fs::canonicalize("/bin/sh").unwrap().ends_with("dash") {
        run("bash", &["shell-dialect"]).assert("shell-dialect", "fail", "");
    }
}

#[test]
fn a_tool_that_is_named_bash_may_not_follow_the_login_shell() {
    if std::fs::canonicalize("/bin/sh").unwrap().ends_with("dash") {
        run("login_bash", &["user-machines"]).assert("user-machines", "fail", "with `posix-login-shell`");
    }
}

#[test]
fn start_up_files_may_be_read_but_their_exit_is_not_the_commands() {
    let rules = ["no-false-success", "user-machines"];
    assert_conforms(&run("reads_profile_with_care", &rules), 2);
    assert_eq!(run("reads_profile", &rules).causes(), ["no-false-success"]);
}

#[test]
fn a_call_that_never_returns_is_the_tools_hang_and_shows_its_command() {
    let report = run("hangs_on_exit", &["shell-exit", "workspace-clean"]);
    assert_eq!((report.causes(), report.with("error")), (vec!["shell-exit"], vec![]), "{}", report.shown);
    assert_has(&report.shown, &["command   `exit 3`"]);
}

#[test]
fn signatures_are_understood_as_people_write_them() {
    for target in ["labelled", "spread"] {
        assert_conforms(&run(target, &["timeout-status", "exit-code", "cwd-isolation"]), 3);
    }
}

#[test]
fn a_lasting_shell_has_its_state_judged() {
    let rules = ["sessions-apart", "state-after-failure"];
    let report = run("Lasting()", &rules);
    assert_conforms(&report, 2);
    assert_eq!(*measured(&report, "keeps"), json!(["cwd", "env"]));
    assert_eq!(run("Lasting(leaks=True)", &rules).code, Some(1));
}

#[test]
fn an_end_marker_of_any_spelling_is_found_if_it_is_the_same_in_every_run() {
    let rule = "trace-does-not-end-call";
    let fixed = run("Lasting(mark='over and out:')", &[rule]);
    assert_eq!(fixed.causes(), [rule], "{}", fixed.shown);
    assert_has(&fixed.shown, &["over and out:0", "a new random marker"]);
    assert_conforms(&run("Lasting(mark=Lasting.mark_of_this_import)", &[rule]), 1);
}

#[test]
fn a_plain_function_has_no_end_of_session() {
    let report = run("in_milliseconds", &["ampersand-ends-with-session", "exit-code"]);
    assert_conforms(&report, 1);
    report.assert("ampersand-ends-with-session", "unsupported", "");
}

#[test]
fn an_object_is_judged_whole_and_its_other_methods_are_not_called() {
    let jobs = ["background-server-lifecycle", "job-status", "job-output-live", "kill-spares-other-jobs"];
    assert_conforms(&run("Toolbox()", &[&jobs[..], &["job-input", "job-list", "jobs-end-with-session"]].concat()), 7);
    assert_conforms(&run("Sandbox()", &[&jobs[..], &["job-wait"]].concat()), 5);
    assert_eq!(run("Toolbox(leaves_tree=True)", &["kill-child-pipe", "background-server-lifecycle"]).code, Some(1));
}

#[test]
fn a_server_may_ignore_a_cancel_and_answer_a_background_call_with_json() {
    let ([python, server], rules) = (adapter("undeclared.py"), only(&["cancel-*", "job-status", "everyday-commands"]));
    let report = Sandbox::plain().run(&[&["--adapter", "mcp"], &rules[..], &["--", &python, "-B", &server]].concat());
    assert_conforms(&report, 2);
    assert_eq!(measured(&report, "cancel"), false);
}

#[test]
fn a_declaration_that_the_front_cannot_act_on_is_refused() {
    let [python, script] = adapter("undeclared.py");
    let target = format!("{script}:patient");
    let arguments = ["run", "--python", &target, "--option", r#"declares={"cancel":true}"#, "--", &python];
    assert_has(&Sandbox::new().refused(&arguments), &["cancel"]);
}

#[test]
#[ignore = "it waits 130 s for a timeout that never comes: `.ci/long matrices` runs it"]
fn a_tool_with_no_timeout_at_all_is_found_to_have_none() {
    let report = run("Lasting()", &["timeout-fires", "exit-code"]);
    assert_conforms(&report, 1);
    assert_eq!(measured(&report, "timeout"), "none");
}
