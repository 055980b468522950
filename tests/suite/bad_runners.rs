//! A runner or an adapter that misbehaves costs one row, and the blame falls where it belongs.

use std::os::unix::process::CommandExt;

use crate::support::{Report, Sandbox, adapter, assert_has};

/// It has one scenario, of one plain command.
const FIXTURE: &str = "shell-dialect";

fn run(mode: &str) -> Report {
    let [python, script] = adapter("misbehaving.py");
    Sandbox::new().run(&["--fixture", FIXTURE, "--", &python, &script, mode])
}

fn refusal(mode: &str) -> String {
    let [python, script] = adapter("misbehaving.py");
    Sandbox::new().refused(&["run", "--", &python, &script, mode])
}

macro_rules! rows {
    ($($name:ident: $mode:literal => $status:literal, $why:literal;)+) => {$(
        #[test]
        fn $name() {
            let report = run($mode);
            report.assert(FIXTURE, $status, $why);
            assert_eq!(report.code, Some(if $status == "pass" { 0 } else { 3 }));
        }
    )+};
}

rows! {
    garbage_lines_are_a_log: "garbage" => "pass", "";
    endless_stderr_is_a_log: "endless-stderr" => "pass", "";
    double_forked_helpers_and_locked_folders_are_removed: "double-forks" => "pass", "";
    a_wrong_id_is_the_adapters_error: "wrong-id" => "error", "which was never sent";
    a_repeated_id_is_the_adapters_error: "repeated-id" => "error", "which was already answered";
    a_wrong_field_is_named: "wrong-field" => "error", "`exitCode`";
    a_reply_of_512_mib_is_the_adapters_error: "huge-reply" => "error", "far longer";
    silence_accuses_no_one: "silent" => "error", "no reply to `run`";
    a_stopped_runner_is_named_as_such: "stopped" => "error", "is stopped";
    a_runner_that_kills_its_own_group_harms_only_itself: "kills-own-group" => "error", "SIGKILL";
}

#[test]
fn a_command_that_the_adapter_gives_up_on_halfway_accuses_no_one() {
    let [python, script] = adapter("misbehaving.py");
    let report = Sandbox::new().run(&["--fixture", "limit-spares-command", "--", &python, &script, "gives-up"]);
    report.assert("limit-spares-command", "unsupported", "too much to page through");
}

#[test]
fn a_runner_that_is_ended_before_it_has_noted_its_command_is_seen_to_leak_it() {
    let [python, script] = adapter("misbehaving.py");
    let report = Sandbox::new().run(&["--fixture", "commands-end-on-sigterm", "--", &python, &script, "notes-late"]);
    report.assert("commands-end-on-sigterm", "fail", "still running");
}

#[test]
fn a_runner_that_kills_its_warden_is_still_cleaned_up_after() {
    assert_eq!(run("kills-warden").results().len(), 1);
}

#[test]
fn a_runner_that_dies_is_tried_again_alone_and_its_log_is_shown() {
    let report = run("dies");
    report.assert(FIXTURE, "error", "exited with code 1");
    assert_eq!(report.result(FIXTURE)["attempts"].as_array().unwrap().len(), 2);
    assert_has(&report.shown, &["out of cheese"]);
}

#[test]
fn a_bad_start_is_exit_2_with_the_cause() {
    assert_has(&refusal("dies-at-start"), &["exited with code 1", "no module named runner"]);
    assert_has(&refusal("nonsense-at-start"), &["declares.timeout", "`kills`"]);
    assert_has(&refusal("newer-protocol"), &["protocol 2"]);
    assert_has(&refusal("in-a-container"), &["preflight", "probe: not found", "container"]);
}

#[test]
fn a_runners_words_stay_words_and_hold_nothing_of_the_users() {
    let (sandbox, [python, script]) = (Sandbox::new(), adapter("misbehaving.py"));
    let home = format!("USER_HOME={}/project", sandbox.home.display());
    let flags = [
        "--fixture",
        "unterminated-output",
        "--verbose",
        "--markdown",
        "report.md",
        "--env",
        "SECRET=hunter2hunter2",
        "--env",
        &home,
    ];
    let report = sandbox.run(&[&flags[..], &["--", &python, &script, "hostile-text"]].concat());
    report.assert("unterminated-output", "fail", "");
    for view in [report.shown, report.json.to_string(), std::fs::read_to_string(sandbox.path("report.md")).unwrap()] {
        assert_has(&view, &["<SECRET>", "<scratch>"]);
        for private in ["\x1b", "\\u001b", "\u{202e}", "hunter2", sandbox.home.to_str().unwrap()] {
            assert!(!view.contains(private), "{private} is in:\n{view}");
        }
    }
}

#[test]
fn a_runner_starts_clean_whatever_the_host_inherited() {
    let (sandbox, [python, script]) = (Sandbox::new(), adapter("misbehaving.py"));
    let fixtures = ["--fixture", "signal-state", "--fixture", "descriptors-not-inherited"];
    let mut command = sandbox.command(
        &[
            &["run", "--trace", "--json", "-", "--env", "WANTED"],
            &fixtures[..],
            &["--", &python, &script, "shows-environment"],
        ]
        .concat(),
    );
    command.env("WANTED", "passed-on").env("UNWANTED", "kept-back");
    // SAFETY: signal and dup are async-signal-safe.
    unsafe {
        command.pre_exec(|| {
            libc::signal(libc::SIGHUP, libc::SIG_IGN);
            libc::signal(libc::SIGINT, libc::SIG_IGN);
            libc::signal(libc::SIGCHLD, libc::SIG_IGN);
            libc::dup(2);
            Ok(())
        });
    }
    let report = sandbox.report_of(&mut command);
    assert_eq!(report.with("pass").len(), 2, "{}", report.shown);
    assert_has(&report.shown, &["WANTED\": \"<WANTED>", "/home\"", "SHLVL"]);
    assert!(!report.shown.contains("kept-back") && !report.shown.contains(sandbox.home.to_str().unwrap()));
}
