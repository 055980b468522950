//! Agents that the suite has never seen, profiles, and MCP servers on the official SDKs.

use crate::support::{Sandbox, adapter, assert_conforms, assert_has, in_checkout, only, side_by_side, tool};

fn tools() -> Option<String> {
    tool("SHELL_CONTRACT_RUNNERS", "the providers' SDKs")
}

/// The arguments that name the test agent, after `options`.
fn agent(tools: &str, options: &[&str], words: &str) -> Vec<String> {
    let (python, script) = (format!("{tools}/sdks/bin/python"), in_checkout("tests/adapters/agent.py"));
    let own = ["--adapter", "agent", "--env", "MODEL_URL={url}", "--", &python, &script];
    options.iter().copied().chain(own).chain(words.split(' ')).map(String::from).collect()
}

fn words(words: &[String]) -> Vec<&str> {
    words.iter().map(String::as_str).collect()
}

#[test]
fn the_scripted_model_speaks_each_api_streamed_or_not() {
    let Some(tools) = tools() else { return };
    let ways = ["chat", "responses", "messages", "gemini"].map(|api| [format!("{api} stream"), format!("{api} whole")]);
    side_by_side(2, ways.concat(), |way| {
        let sandbox = Sandbox::plain();
        // As people save one. It says what the timeout means, which spares each run the trial.
        let profile = format!("profile={}", sandbox.file("p.toml", "\u{feff}\r\n[declares]\r\ntimeout = 'kills'\r\n"));
        let report = sandbox.run(&words(&agent(&tools, &["--option", &profile, "--fixture", "both-streams"], &way)));
        assert_conforms(&report, 1);
        assert_has(&report.shown, &["tool=terminal, command=cmd, timeout=timeout, timeout-unit=s, cwd=workdir"]);
    });
}

#[test]
fn the_vendors_own_tools_are_called_although_they_have_no_schema() {
    let Some(tools) = tools() else { return };
    let ways = ["bash whole", "responses whole shell", "responses whole custom", "responses whole namespace"];
    side_by_side(2, ways.into(), |way| {
        let arguments = agent(&tools, &only(&["exit-code"]), &format!("vendors_{way}"));
        assert_conforms(&Sandbox::plain().run(&words(&arguments)), 1);
    });
    assert_has(&Sandbox::plain().refused(&words(&agent(&tools, &["run"], "unspoken whole"))), &["/v1/embeddings"]);
}

#[test]
fn detect_writes_a_profile_that_judges_the_agent() {
    let (Some(tools), sandbox) = (tools(), Sandbox::plain()) else { return };
    let detect = agent(&tools, &["detect", "--write-profile", "mine.toml"], "chat whole");
    assert_has(&sandbox.cli(&words(&detect)).stdout, &["observed", "--option profile=mine.toml"]);
    let written = std::fs::read_to_string(sandbox.path("mine.toml")).unwrap();
    assert_has(&written, &["timeout = \"kills\"", "silence-is-success = true", "MODEL_URL = \"{url}\""]);
    assert_has(&sandbox.refused(&words(&detect)), &["must be a new file"]);
    let rules = only(&["timeout-process-tree", "timeout-status", "exit-code", "everyday-status"]);
    assert_conforms(&sandbox.run(&[&["--adapter", "agent", "--option", "profile=mine.toml"], &rules[..]].concat()), 4);
}

#[test]
fn an_agent_that_cannot_be_driven_gets_one_clear_message() {
    let Some(tools) = tools() else { return };
    let rows: Vec<(&str, &[&str])> = vec![
        ("login", &["before it called the model", "login", "Open the page in your browser"]),
        ("asks", &["asks for permission", "has to approve"]),
        ("no-shell", &["none of its tools looks like a shell", "read_file"]),
        ("two-shells", &["several shell tools", "terminal, powershell"]),
    ];
    side_by_side(2, rows, |(quirk, parts)| {
        assert_has(&Sandbox::plain().refused(&words(&agent(&tools, &["run"], &format!("chat whole {quirk}")))), parts);
    });
    let sandbox = Sandbox::new();
    assert_has(&sandbox.refused(&["run", "--adapter", "agent"]), &["after `--`"]);
    sandbox.file("p.toml", "name = 'x'\nprogramm = 'y'\n");
    let refused = sandbox.refused(&["run", "--adapter", "agent", "--option", "profile=p.toml"]);
    assert_has(&refused, &["p.toml", "line 2", "`program`"]);
}

#[test]
fn a_server_with_no_timeout_is_judged_by_what_a_cancel_does() {
    let Some(tools) = tools() else { return };
    let (python, node) = (format!("{tools}/sdks/bin/python"), format!("{tools}/runtimes/bin/node"));
    let [python_server, node_server] =
        ["py", "mjs"].map(|kind| in_checkout(&format!("tests/adapters/sdk_server.{kind}")));
    let packages = format!("PACKAGES={tools}/mcp-sdk");
    let run = |options: &[&str], server: &[&str]| {
        let rules = only(&["cancel-ends-tree", "cancel-keeps-output", "exit-code"]);
        Sandbox::plain().run(&[&["--adapter", "mcp", "--env", &packages], options, &rules, &["--"], server].concat())
    };
    for server in [[python.as_str(), &python_server], [node.as_str(), &node_server]] {
        let report = run(&[], &server);
        assert_conforms(&report, 2);
        report.assert("cancel-ends-tree", "pass", "held");
        report.assert("cancel-keeps-output", "unsupported", "a cancelled call gets no result");
    }
    let ignoring = [python.as_str(), &python_server, "ignores"];
    run(&[], &ignoring).assert("cancel-ends-tree", "unsupported", "ignores a cancel, as the protocol allows");
    run(&["--option", r#"declares={"cancel":true}"#], &ignoring).assert("cancel-ends-tree", "fail", "still running");
    run(&["--option", "cancel=ignored"], &ignoring).assert("cancel-ends-tree", "unsupported", "cancel");
}

#[test]
fn an_unknown_job_may_be_refused_in_words_that_are_not_marked_as_an_error() {
    let [python, server] = adapter("job_server.py");
    for (reply, status) in [("No such job. Start one first.", "pass"), ("(no output)", "fail")] {
        let arguments = ["--adapter", "mcp", "--fixture", "unknown-job-error", "--", &python, &server, reply];
        Sandbox::plain().run(&arguments).assert("unknown-job-error", status, "");
    }
}

#[test]
fn a_notice_in_a_read_after_a_jobs_end_is_not_late_output() {
    let [python, server] = adapter("job_server.py");
    let runner = ["--adapter", "mcp", "--option", r#"declares={"reads":"incremental"}"#, "--", &python, &server, ""];
    let report = Sandbox::plain().run(&[&["--fixture", "job-output-by-end"], &runner[..]].concat());
    report.assert("job-output-by-end", "pass", "");
}

#[test]
fn output_that_came_with_a_jobs_end_is_not_lost_to_a_later_read() {
    let [python, server] = adapter("job_server.py");
    let runner =
        ["--adapter", "mcp", "--option", r#"declares={"reads":"cumulative"}"#, "--", &python, &server, "", "terse"];
    let scenario = ["--fixture", "output-before-exit", "--scenario", "*as a job"];
    let report = Sandbox::plain().run(&[&scenario, &runner[..]].concat());
    report.assert("output-before-exit", "unsupported", "an output limit");
}
