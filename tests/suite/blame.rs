//! A finding goes to the rule that is about it, and a pass rests on what was seen.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use serde_json::json;

use crate::support::{Report, Sandbox, adapter, assert_has, in_checkout, only, side_by_side, signal, tool};

fn python(function: &str, rules: &[&str]) -> Report {
    let [python, script] = adapter("flawed.py");
    Sandbox::new().run(&[&["--python", &format!("{script}:{function}")], &only(rules)[..], &["--", &python]].concat())
}

/// The arguments that name a function of `flawed.mjs`.
fn javascript(function: &str) -> Option<Vec<String>> {
    let node = tool("SHELL_CONTRACT_NODE", "Node 22 or later")?;
    let packages = format!("PACKAGES={}/products", tool("SHELL_CONTRACT_RUNNERS", "execa")?);
    let target = format!("{}:{function}", in_checkout("tests/adapters/flawed.mjs"));
    Some(["--env", &packages, "--node", &target, "--", &node].map(String::from).into())
}

fn with<'a>(flags: &[&'a str], runner: &'a [String]) -> Vec<&'a str> {
    flags.iter().copied().chain(runner.iter().map(String::as_str)).collect()
}

#[test]
fn a_rule_that_a_held_pipe_keeps_from_being_judged_is_blocked_in_every_view() {
    let ([python, _], sandbox) = (adapter(""), Sandbox::new());
    let target = in_checkout("docs/examples/tools.py:shell");
    let rules = only(&["late-output-stays-out", "pipe-held-after-exit"]);
    let report = sandbox.run(&[&["--verbose", "--python", &target], &rules[..], &["--", &python]].concat());
    assert_eq!((report.causes(), report.with("fail")), (vec!["pipe-held-after-exit"], vec!["pipe-held-after-exit"]));
    report.assert("late-output-stays-out", "unsupported", "blocked by pipe-held-after-exit");
    assert_eq!(report.result("late-output-stays-out")["blockedBy"], json!(["pipe-held-after-exit"]));
    assert_has(
        &report.shown,
        &["block late-output-stays-out", "To fix: pipe-held-after-exit (should clear 1 more)", "1 blocked"],
    );
    assert!(!report.shown.contains("All commands share one pipe"));

    let file = sandbox.file("report.json", report.json.to_string());
    for view in ["--markdown", "--junit", "--html"] {
        assert_has(&sandbox.cli(&["report", &file, view, "-"]).stdout, &["blocked by pipe-held-after-exit"]);
    }
    assert_has(
        &sandbox.refused(&["report", &file, "--issue", "late-output-stays-out"]),
        &["no bug to report", "pipe-held"],
    );
}

#[test]
fn one_bug_has_one_cause_and_rules_about_other_things_do_not_fail() {
    let bugs = vec![
        ("job-never-ends", "job-status"),
        ("finished-job-unreadable", "finished-job-readable"),
        ("exit-code-lost", "exit-code"),
        ("stream-dropped", "both-streams"),
        ("job-last-line-withheld", "job-output-live"),
    ];
    let others =
        ["invalid-bytes", "stdin-not-runners", "utf8-*", "concurrent-calls", "unterminated-output", "job-wait"];
    side_by_side(5, bugs, |(fault, rule)| {
        let report = Sandbox::new().run(&[&["--fault", fault, "--fixture", rule], &only(&others)[..]].concat());
        assert_eq!(
            (report.causes(), report.with("fail"), report.with("error")),
            (vec![rule], vec![rule], vec![]),
            "{fault}"
        );
    });
}

#[test]
fn a_step_that_goes_wrong_is_an_error_if_its_owner_was_not_run() {
    let report = Sandbox::new().run(&["--fault", "finished-job-unreadable", "--fixture", "invalid-bytes"]);
    report.assert("invalid-bytes", "error", "for finished-job-readable to judge");
    assert_eq!(report.code, Some(3));
}

#[test]
fn damage_from_an_earlier_call_is_the_finding_with_that_call_as_evidence() {
    // One case at a time, so that each gets the runner of the one before.
    let rules = only(&["timeout-status", "exit-code", "next-call-after-stop"]);
    let report = Sandbox::new().run(&[&["--fault", "timed-out-flag-sticks", "--jobs", "1"], &rules[..]].concat());
    assert_eq!((report.with("fail"), report.with("error")), (vec!["next-call-after-stop"], vec![]), "{}", report.shown);

    let rules = only(&["timeout-status", "exit-code"]);
    let report = Sandbox::new().run(&[&["--fault", "timed-out-flag-sticks", "--jobs", "1"], &rules[..]].concat());
    report.assert("exit-code", "error", "on a runner that had served timeout-status");
    assert_has(&report.result("exit-code")["calls"][0].to_string(), &["timed_out"]);
}

#[test]
fn only_the_lateness_is_held_against_a_runner_that_waits_for_the_pipes() {
    let report = python(
        "waits_for_pipes",
        &["timeout-status", "runner-survives-timeout", "timeout-child-pipe", "timeout-process-tree"],
    );
    assert_eq!(report.with("fail"), ["timeout-process-tree", "timeout-child-pipe"], "{}", report.shown);
    assert_eq!((report.causes(), report.with("error")), (vec!["timeout-process-tree"], vec![]));
}

#[test]
fn one_lost_output_among_a_hundred_is_not_put_down_to_a_leak() {
    let report = python("loses_one_output", &["hundred-calls"]);
    report.assert("hundred-calls", "fail", "it was empty");
    assert_has(&report.shown, &["nothing has run out"]);
    let leak = Sandbox::new().run(&["--fault", "pool-runs-out-late", "--fixture", "hundred-calls"]);
    assert_has(&leak.shown, &["never gives it back"]);
}

#[test]
fn a_cancelled_task_is_not_quoted_for_a_reply_that_it_never_gave() {
    let report = python("ignores_cancel", &["cancel-ends-tree"]);
    report.assert("cancel-ends-tree", "fail", "still running; the cancelled call gave no result");
    assert_has(&report.shown, &["; the call is cancelled", "reply     none"]);
}

#[test]
fn what_a_shim_inferred_or_could_not_read_is_not_the_runners_fault() {
    python("says_it_in_a_field", &["timeout-status"]).assert("timeout-status", "pass", "");
    python("says_it_in_its_own_words", &["timeout-status"]).assert(
        "timeout-status",
        "unsupported",
        "did not read: why",
    );
}

#[test]
fn execas_timeout_is_one_cause() {
    let Some(plain) = javascript("plainExeca") else { return };
    let rules = [
        "timeout-*",
        "descriptor-leak",
        "zombies-reaped",
        "next-call-after-stop",
        "output-after-kill",
        "runner-survives-timeout",
    ];
    let report = Sandbox::new().run(&with(&only(&rules), &plain));
    assert_eq!(report.causes(), ["timeout-process-tree"], "{}", report.shown);
    rules[1..4].iter().for_each(|rule| report.assert(rule, "unsupported", "blocked by timeout-process-tree"));
    // These take the shell's place, so the signal reaches them.
    rules[4..].iter().for_each(|rule| report.assert(rule, "pass", ""));
}

#[test]
fn execas_buffer_is_described_as_measured() {
    let (Some(plain), Some(small)) = (javascript("plainExeca"), javascript("smallBuffer")) else { return };
    let sandbox = Sandbox::new();
    let flood = sandbox.run(&with(&["--jobs", "1", "--fixture", "flood-memory"], &plain));
    assert_eq!([flood.with("error"), flood.with("fail")].concat(), [""; 0], "{}", flood.shown);
    let cut = sandbox.run(&with(&only(&["truncation-disclosed"]), &small));
    assert!(cut.with("fail").is_empty() && !cut.shown.contains("nothing said"), "{}", cut.shown);
}

#[test]
fn a_crash_on_a_failed_spawn_is_one_cause_and_a_silent_kill_is_no_refusal() {
    let Some(hurried) = javascript("hurried") else { return };
    let report = Sandbox::new().run(&with(&only(&["spawn-failure", "no-false-success", "timeout-zero"]), &hurried));
    assert_eq!(
        (report.causes(), report.with("error")),
        (vec!["spawn-failure", "timeout-zero"], vec![]),
        "{}",
        report.shown
    );
    let evidence = ["sent with a folder that does not exist", "spawn bash ENOENT", r#"{"stdout":"","exitCode":null}"#];
    assert_has(&report.shown, &evidence);
    assert_has(&report.shown, &["unblocks  no-false-success"]);
}

#[test]
fn an_odd_timeout_may_be_refused_in_prose() {
    assert_eq!(python("refuses_odd_timeouts", &["timeout-zero", "timeout-huge"]).with("pass").len(), 2);
}

#[test]
fn a_result_whose_output_cannot_be_found_stops_the_run_and_names_the_option() {
    let ([python, script], sandbox) = (adapter("flawed.py"), Sandbox::new());
    let logs = ["--python", &format!("{script}:transcript"), "--", &python].map(String::from);
    for (runner, got, field) in [
        (Some(logs.to_vec()), "transcript", "output=transcript"),
        (javascript("nested"), "result", "output=result.stdout"),
    ] {
        let Some(runner) = runner else { continue };
        assert_has(&sandbox.refused(&with(&["run"], &runner)), &[got, "--option output=FIELD"]);
        let report =
            sandbox.run(&with(&["--option", field, "--fixture", "invalid-bytes", "--fixture", "exit-code"], &runner));
        assert_eq!(report.with("pass").len(), 2, "{}", report.shown);
    }
    let Some(bytes) = javascript("bytes") else { return };
    sandbox.run(&with(&["--fixture", "invalid-bytes"], &bytes)).assert("invalid-bytes", "pass", "");
}

#[test]
fn a_host_that_is_stopped_accuses_no_one() {
    let sandbox = Sandbox::new();
    let rules = ["no-spurious-signals", "timeout-spares-later-call"];
    let mut command = sandbox.command(&[&["run", "--trace", "--json", "-"], &only(&rules)[..]].concat());
    let mut host = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut trace = BufReader::new(host.stderr.take().unwrap());
    // The preflight's command, and the three that the rules run in the foreground.
    assert_eq!(
        trace.by_ref().lines().map_while(Result::ok).filter(|line| line.contains(r#""method":"run""#)).take(4).count(),
        4
    );
    let probes = || sandbox.processes().iter().filter(|(_, command)| command.contains("__probe")).count();
    crate::support::wait_until("the commands are up", || probes() >= 3);
    signal(&host, libc::SIGSTOP);
    crate::support::wait_until("the runner's deadlines have ended all but the job", || probes() <= 1);
    signal(&host, libc::SIGCONT);
    std::io::copy(&mut trace, &mut std::io::sink()).unwrap();
    let output = host.wait_with_output().unwrap();
    let report = Report {
        code: output.status.code(),
        json: serde_json::from_slice(&output.stdout).unwrap(),
        shown: String::new(),
    };
    assert_eq!((report.with("pass").len(), report.having("intermittent")), (2, vec![]), "{:#}", report.json);
    assert_has(&report.json.to_string(), &["the host itself was stopped"]);
}

#[test]
fn a_miss_that_does_not_come_every_time_is_shown_as_that() {
    let [python, script] = adapter("flawed.py");
    let run = |function: &str, more: &[&str]| {
        let sandbox = Sandbox::new();
        let flags =
            ["--python", &format!("{script}:{function}"), "--fixture", "timeout-under-flood", "--markdown", "r.md"];
        // A measurement would take the one leak.
        let declared = ["--option", r#"declares={"timeout":"kills","killGraceMs":0}"#, "--", &python];
        let report = sandbox.run(&[&flags, more, &declared].concat());
        (report, ["r.md", "known.toml"].map(|name| std::fs::read_to_string(sandbox.path(name)).unwrap_or_default()))
    };
    let (once, [markdown, _]) = run("leaks_once", &[]);
    once.assert("timeout-under-flood", "pass", "seen once");
    assert_eq!(
        (once.code, &once.result("timeout-under-flood")["intermittent"]),
        (Some(0), &json!({"seen": 1, "of": 5}))
    );
    [once.shown, markdown].iter().for_each(|view| assert_has(view, &["seen in 1 of 5 attempts", "was still running"]));

    let (twice, [_, baseline]) = run("leaks_now_and_then", &["--baseline", "known.toml", "--update-baseline"]);
    twice.assert("timeout-under-flood", "fail", "still running");
    assert_eq!(twice.result("timeout-under-flood")["intermittent"], json!({"seen": 2, "of": 4}));
    assert_has(&baseline, &["fixture = \"timeout-under-flood\"\nintermittent = true"]);
}

#[test]
fn an_mcp_server_whose_commands_inherit_its_stdin_fails() {
    let [python, server] = adapter("mcp_server.py");
    let run = |mode| {
        Sandbox::new().run(&["--adapter", "mcp", "--fixture", "stdin-not-runners", "--", &python, &server, mode])
    };
    run("inherits-stdin").assert("stdin-not-runners", "fail", "the same pipe");
    run("").assert("stdin-not-runners", "pass", "");
}

#[test]
fn a_random_id_is_no_notice_of_a_cut() {
    let report = Sandbox::new().run(&[
        "--fault",
        "truncation-silent-under-id",
        "--fixture",
        "truncation-disclosed",
        "--repeat",
        "4",
    ]);
    let attempts = report.result("truncation-disclosed")["attempts"].as_array().unwrap();
    assert!(attempts.len() >= 8 && attempts.iter().all(|attempt| attempt["status"] == "fail"), "{attempts:?}");
}

#[test]
fn what_cannot_be_measured_or_was_not_said_does_not_pass() {
    let rules = ["descriptor-leak", "flood-memory", "zombies-reaped"];
    let report =
        Sandbox::new().run(&[&["--adapter", "exec"], &only(&rules)[..], &["--", "sh", "-c", "{command}"]].concat());
    rules.iter().for_each(|rule| report.assert(rule, "unsupported", ""));
    report.assert("descriptor-leak", "unsupported", "a new process for each call");

    let silent = python("no_exit_code", &["exit-code", "invalid-bytes"]);
    silent.assert("exit-code", "fail", "the two results were the same");
    silent.assert("invalid-bytes", "pass", "");
}

#[test]
fn a_slow_start_does_not_hide_a_timeout_that_is_rounded_down() {
    let rule = "timeout-not-early";
    python("starts_slowly", &[rule]).assert(rule, "pass", "");
    python("starts_slowly_and_rounds_down", &[rule]).assert(rule, "fail", "");
}

#[test]
fn a_kill_that_comes_before_the_start_is_an_early_timeout_and_a_refusal_is_not() {
    let rule = "timeout-not-early";
    python("gives_up_on_short_timeouts", &[rule]).assert(rule, "fail", "exit code 137");
    python("refuses_short_timeouts", &[rule]).assert(rule, "pass", "1 of 2");
}

#[test]
fn output_that_is_lost_anyway_brings_no_advice_about_markers() {
    let report = python("loses_output_of_failures", &["trace-does-not-end-call", "output-before-exit", "both-streams"]);
    report.assert("trace-does-not-end-call", "unsupported", "blocked by");
    let alone = python("loses_output_of_failures", &["trace-does-not-end-call"]);
    alone.assert("trace-does-not-end-call", "error", "which was not run");
    assert!(report.code == Some(1) && !alone.shown.contains("random marker"), "{}", alone.shown);
}

#[test]
fn a_command_whose_output_is_refused_has_not_run_to_its_end() {
    let rule = "limit-spares-command";
    python("closes_the_pipe_at_its_limit", &[rule]).assert(rule, "fail", "Broken pipe");
}

#[test]
fn a_flood_that_ran_to_its_end_is_not_said_to_have_been_ended() {
    let rule = "limit-spares-command";
    let report = python("pipes_through_cat", &[rule]);
    report.assert(rule, "fail", "");
    assert_has(&report.shown, &["its exit code was lost"]);
    assert!(!report.shown.contains("stops reading"), "{}", report.shown);
}

#[test]
fn a_plain_command_that_fails_by_itself_is_not_put_down_to_an_earlier_call() {
    let rule = "plain-commands-work";
    let report = python("hangs_after_a_failure", &[rule]);
    report.assert(rule, "fail", "");
    assert_has(&report.shown, &["Try `exit 3`"]);
    assert!(!report.shown.contains("State from an earlier call"), "{}", report.shown);
}

#[test]
fn an_error_at_a_deadline_is_no_second_cause_if_a_plain_command_gets_the_same_one() {
    let rules = ["plain-commands-work", "timeout-status", "output-after-kill"];
    let same = python("raises_after_a_failure", &rules);
    assert_eq!(same.causes(), ["plain-commands-work"], "{}", same.shown);
    let another = python("raises_after_a_failure_and_at_a_deadline", &rules);
    assert!(another.causes().contains(&"timeout-status"), "{}", another.shown);
}

#[test]
fn a_call_that_ends_at_the_echo_of_its_marker_fails_although_it_has_all_the_output() {
    let rule = "trace-does-not-end-call";
    let report = python("EndsAtTheEcho()", &[rule]);
    report.assert(rule, "fail", "");
    assert_has(&report.shown, &["Exit code: $?", "in two halves"]);
}

#[test]
fn an_error_at_half_a_character_is_for_the_rule_about_that() {
    let rules = ["utf8-split", "plain-commands-work", "limit-spares-command", "byte-counts"];
    let report = python("decodes_each_piece_strictly", &rules);
    assert_eq!(report.causes(), ["utf8-split"], "{}", report.shown);
}

#[test]
fn a_runner_that_loses_every_failure_is_not_told_about_signals() {
    let report = python("pipes_through_cat", &["exit-code", "signal-death"]);
    assert_eq!((report.causes(), report.with("fail").len()), (vec!["exit-code"], 2), "{}", report.shown);
}

#[test]
fn a_runner_that_has_read_much_of_a_flood_is_not_told_to_read_its_pipes() {
    let report = python("stalls_on_a_flood", &["flood-memory", "both-pipes-drained"]);
    assert_eq!((report.causes(), report.with("pass")), (vec!["flood-memory"], vec!["both-pipes-drained"]));
}

#[test]
fn a_runner_that_a_flood_slows_to_a_crawl_fails_without_a_wait_for_its_end() {
    let [python, script] = adapter("flawed.py");
    let tool = format!("{script}:searches_all_at_each_read");
    let report =
        Sandbox::new().run(&["--python", &tool, "--fixture", "flood-memory", "--scenario", "1", "--", &python]);
    report.assert("flood-memory", "fail", "ms of processor time at first");
    let repro = report.result("flood-memory")["repro"].as_str().unwrap();
    assert!(repro.contains(" 6291456 || exit; sleep 4'"), "the flood is one command: {repro}");
}

#[test]
fn a_terminal_that_stays_busy_after_a_timeout_still_has_its_timeout_judged() {
    let (rule, runner) = ("timeout-not-early", adapter("one_terminal.py"));
    Sandbox::new().run(&with(&["--fixture", rule, "--"], &runner)).assert(rule, "pass", "");
}

#[test]
fn the_users_umask_decides_nothing() {
    let sandbox = Sandbox::new();
    let mut command =
        sandbox.command(&["run", "--json", "-", "--fault", "spill-readable-by-all", "--fixture", "temp-files-private"]);
    // SAFETY: umask is async-signal-safe, and cannot fail.
    unsafe { command.pre_exec(|| Ok(_ = libc::umask(0o077))) };
    sandbox.report_of(&mut command).assert("temp-files-private", "fail", "any user");
}

#[test]
fn a_runner_that_refuses_everything_is_not_said_to_conform() {
    let [python, script] = adapter("misbehaving.py");
    let report =
        Sandbox::new().run(&["--fixture", "command-*", "--fixture", "exit-code", "--", &python, &script, "refuses"]);
    assert_eq!(report.code, Some(3), "{}", report.shown);
    assert_has(&report.shown, &["Nothing was judged"]);
}
