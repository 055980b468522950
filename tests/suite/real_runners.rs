//! The built-in adapters against the real packages, and what they do when there is no such package.

use crate::measured::{COLUMNS, Measured, PROMISES, RUNNERS};
use crate::support::{Report, Sandbox, adapter, assert_has, only, side_by_side, tool};

const PACKAGES: &str = "the pinned third-party runners";

fn arguments_of(name: &str, tools: &str) -> Vec<String> {
    RUNNERS.iter().find(|runner| runner.name == name).unwrap().arguments(tools)
}

fn words(arguments: &[String]) -> Vec<&str> {
    arguments.iter().map(String::as_str).collect()
}

fn first_columns(runner: &Measured, tools: &str, rounds: &str) -> Report {
    // What a stop does to a later call is for the added rule to judge.
    let rules = [only(&COLUMNS[..4]), only(&["next-call-after-stop"]), vec!["--repeat", rounds]].concat();
    Sandbox::plain().run(&[rules, words(&runner.arguments(tools))].concat())
}

#[test]
fn the_tree_the_held_pipe_partial_output_and_exit_status_are_as_measured() {
    let Some(tools) = tool("SHELL_CONTRACT_RUNNERS", PACKAGES) else { return };
    let runners = RUNNERS.iter().filter(|it| it.is_in_ci() && it.name != "openhands").collect();
    let disagreements =
        side_by_side(2, runners, |runner| runner.disagreements(&first_columns(runner, &tools, "1"), &COLUMNS[..4]));
    assert_eq!(disagreements.concat(), [""; 0]);
}

/// It now and then answers a call with the result of the one before, which truly fails whatever rule it happens in.
#[test]
fn openhands_is_as_measured_in_the_attempts_that_miss_its_race() {
    let Some(tools) = tool("SHELL_CONTRACT_RUNNERS", PACKAGES) else { return };
    let runner = RUNNERS.iter().find(|it| it.name == "openhands").unwrap();
    // On a busy machine the race can hit every attempt of a single round.
    let report = first_columns(runner, &tools, "2");
    let met_the_race = |rule: &str| {
        let result = report.result(rule);
        let symptom = result["kind"].as_str().and_then(|kind| kind.split(' ').next());
        matches!(symptom, Some("wrong-status" | "lost-output" | "stray-output" | "not-started" | "damage"))
            && result["attempts"].as_array().is_some_and(|attempts| attempts.iter().any(|it| it["status"] == "pass"))
    };
    let columns: Vec<&str> = COLUMNS[..4].iter().copied().filter(|rule| !met_the_race(rule)).collect();
    assert_eq!(runner.disagreements(&report, &columns), [""; 0]);
}

#[test]
fn acpx_keeps_acps_own_rules() {
    let Some(tools) = tool("SHELL_CONTRACT_RUNNERS", PACKAGES) else { return };
    let report = Sandbox::new().run(&[only(&["acp-*"]), words(&arguments_of("acpx", &tools))].concat());
    assert_eq!(report.with("pass").len(), 3, "{}", report.shown);
}

#[test]
fn killing_a_product_outright_gives_it_no_chance_to_clean_up() {
    let Some(tools) = tool("SHELL_CONTRACT_RUNNERS", PACKAGES) else { return };
    let codex = arguments_of("codex-app-server", &tools);
    let report = Sandbox::plain().run(&[only(&["crash-safe"]), vec!["--option", PROMISES], words(&codex)].concat());
    report.assert("crash-safe", "fail", "still running");
}

#[test]
fn a_close_that_waits_for_a_job_is_charged_to_the_rule_about_closing() {
    let Some(tools) = tool("SHELL_CONTRACT_RUNNERS", PACKAGES) else { return };
    let claude = arguments_of("claude-headless", &tools);
    let report =
        Sandbox::plain().run(&[only(&["jobs-end-with-session", "plain-commands-work"]), words(&claude)].concat());
    report.assert("jobs-end-with-session", "fail", "no reply");
    assert_eq!(report.with("pass"), ["plain-commands-work"]);
}

#[test]
fn claudes_denial_is_unsupported_and_the_permission_mode_reaches_it() {
    let Some(tools) = tool("SHELL_CONTRACT_RUNNERS", PACKAGES) else { return };
    let claude = arguments_of("claude-headless", &tools);
    let denying = [only(&["rc-files"]), words(&claude), vec!["--disallowedTools", "Bash(cd:*)"]].concat();
    Sandbox::plain().run(&denying).assert("rc-files", "unsupported", "the runner refused the command");
    let refused =
        Sandbox::plain().refused(&[&["run", "--option", "permission-mode=nonsense"], &words(&claude)[..]].concat());
    assert_has(&refused, &["nonsense", "before it called the model", "2.1.358"]);
}

#[test]
fn an_mcp_servers_tool_is_inferred_and_options_are_checked_against_its_schema() {
    let Some(tools) = tool("SHELL_CONTRACT_RUNNERS", PACKAGES) else { return };
    let program = format!("{tools}/python-3.14/bin/mcp-shell-server");
    let server = ["--adapter", "mcp", "--env", "ALLOW_COMMANDS={probe}", "--", &program].map(String::from);
    let sandbox = Sandbox::plain();
    let report = sandbox.run(&[only(&["argv-literal"]), words(&server)].concat());
    assert_has(&report.shown, &["tool=shell_execute, command=command, timeout=timeout, timeout-unit=s, cwd=directory"]);
    for (option, said) in
        [("tool=shell_exec", "did you mean `shell_execute`"), ("cwd=folder", "It has: command, stdin, directory")]
    {
        assert_has(&sandbox.refused(&[&["run", "--option", option], &words(&server)[..]].concat()), &[said]);
    }
}

#[test]
fn an_mcp_server_may_page_its_tools_ask_questions_and_answer_in_fields() {
    let [python, server] = adapter("mcp_server.py");
    let rules = only(&["timeout-process-tree", "timeout-status", "exit-code", "both-streams", "cwd-isolation"]);
    let report = Sandbox::new().run(&[&["--adapter", "mcp"], &rules[..], &["--", &python, &server]].concat());
    assert_eq!(report.with("pass").len(), 5, "{}", report.shown);
    let refused = |mode| Sandbox::new().refused(&["run", "--adapter", "mcp", "--", &python, &server, mode]);
    assert_has(&refused("future"), &["2099-01-01", "2025-11-25"]);
    assert_has(&refused("garbled"), &["cannot read its reply to `runShell`: {\"stuff\":1}", "--option output="]);
}

#[test]
fn a_server_that_dies_of_a_missing_timeout_fails_the_rule_about_that() {
    let [python, server] = adapter("mcp_server.py");
    let rules = only(&["timeout-omitted", "everyday-commands"]);
    let report = Sandbox::new().run(&[&["--adapter", "mcp"], &rules[..], &["--", &python, &server]].concat());
    report.assert("timeout-omitted", "fail", "exited with code 1");
    assert_eq!(report.causes(), ["timeout-omitted"], "{}", report.shown);
}

#[test]
fn so_does_one_that_dies_of_a_huge_timeout_before_the_command_has_started() {
    let [python, server] = adapter("mcp_server.py");
    let report =
        Sandbox::new().run(&["--adapter", "mcp", "--fixture", "timeout-huge", "--", &python, &server, "narrow-timer"]);
    report.assert("timeout-huge", "fail", "exited with code 1");
}

#[test]
fn a_missing_or_foreign_product_is_exit_2_with_the_version_that_works() {
    let sandbox = Sandbox::new();
    let known = [
        ("acp", "0.19.1"),
        ("codex-app-server", "0.177.3"),
        ("codex-exec", "0.177.3"),
        ("claude-headless", "2.1.358"),
        ("claude-mcp", "2.1.358"),
        ("pi", "1.10.0"),
        ("opencode", "1.19.5"),
        ("desktop-commander", "0.3.5"),
        ("gemini", "0.72.0"),
    ];
    for (name, version) in known {
        for program in ["no-such-product", "true"] {
            assert_has(&sandbox.refused(&["run", "--adapter", name, "--", program]), &[program, version]);
        }
    }
    assert_has(&sandbox.refused(&["run", "--adapter", "pi", "--env", "HOME", "--", "true"]), &["scratch home"]);
    assert_has(&sandbox.refused(&["run", "--adapter", "openpi"]), &["source folder"]);
    assert_has(&sandbox.refused(&["run", "--adapter", "acp", "--", "true", "go"]), &["{agent}"]);
    assert_has(
        &sandbox.refused(&["run", "--adapter", "codex-exec", "--option", "sandbox=on", "--", "true"]),
        &["workspace-write"],
    );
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
