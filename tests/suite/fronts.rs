//! The reference runner's faults behind each general adapter, so that no adapter can hide one.

use serde_json::Value;

use crate::support::{
    Report, Sandbox, adapter, binary, faults_here, in_checkout, seeded_share, side_by_side, text, tool,
};

/// The reference runner's own promises, and of its calls only `run`, which is all that the fronts pass on.
const DECLARES: &str = r#"declares={"cancel":false,"jobs":false,"wait":false,"list":false,"killAll":false,"input":false,
    "interrupt":false,"jobTimeout":false,"cwdPerCall":false,"envPerSession":false,"envPerCall":"none","parallel":false,
    "stdinPerCall":false,"earlyCancel":false,
    "hosting":"library","confined":false,"killGraceMs":400,"streams":"separate","tty":"never","inheritsEnv":true,"keeps":[],
    "outputLimitBytes":131072,"truncation":"both","ampersand":"survives"}"#;

/// Rules whose bugs do not happen behind a command line. It starts the runner anew for each call, cannot be given a huge
/// command, and says 124 both for a timeout and for that exit code.
const NOT_BEHIND_A_COMMAND_LINE: [&str; 9] = [
    "plain-commands-work",
    "hundred-calls",
    "next-call-after-stop",
    "timeout-omitted",
    "timeout-spares-later-call",
    "spawn-failure",
    "spill-failure",
    "huge-command",
    "exit-124-is-not-timeout",
];
/// Rules about counts and spill files, which the fronts leave out of their results.
const NOT_PASSED_ON: [&str; 3] = ["byte-counts", "spill-file-whole", "spill-limit"];

/// What a plain function says to a rule about `close`.
const NO_END_OF_SESSION: &str = "the runner has no end of session";

fn fronts() -> Vec<Vec<String>> {
    let [python, script] = adapter("fronts.py");
    let (function, module) = (format!("{script}:shell"), in_checkout("tests/adapters/fronts.mjs") + ":shell");
    let node = tool("SHELL_CONTRACT_NODE", "Node 20 or later");
    let mut fronts = vec![
        vec!["--python", &function, "--", &python],
        vec!["--adapter", "exec", "--option", "timeout-code=124", "--", &python, "-B", &script, "{ms}", "{command}"],
        vec!["--adapter", "mcp", "--", &python, "-B", &script],
    ];
    fronts.extend(node.as_ref().map(|node| vec!["--node", &module, "--", node]));
    fronts.iter().map(|words| words.iter().map(|&word| word.to_owned()).collect()).collect()
}

/// The fronts that do not fail the fault's own rule, of those where the reference runner itself would.
fn hiders(fault: &Value) -> Option<Vec<String>> {
    let (name, rule) = (text(&fault["name"]), text(&fault["caughtBy"]));
    let run = |rule: &str, declares: &str, runner: &[&str]| -> Report {
        Sandbox::plain().run(&[&["--fixture", rule, "--option", declares], runner].concat())
    };
    let direct = run(rule, DECLARES, &["--fault", name]);
    if direct.with("fail").is_empty() {
        return None;
    }
    let declares = DECLARES.replacen('{', &format!(r#"{{"shell":{},"#, direct.json["system"]["shell"]), 1);
    // The stdin that is stolen here is that of a process below the runner's own, so it shows only as a read that hangs.
    let rule = if rule == "stdin-not-runners" { "stdin-at-eof" } else { rule };
    let named = ["--env".to_owned(), format!("REFERENCE={}", binary()), "--env".to_owned(), format!("FAULT={name}")];
    let hides = |front: Vec<String>| {
        let report = run(rule, &declares, &named.iter().chain(&front).map(String::as_str).collect::<Vec<_>>());
        let result = report.result(rule);
        // An adapter may say that it cannot tell. What it must not do is give a pass.
        let cannot_tell = front[1] == "exec" || NOT_PASSED_ON.contains(&rule) || result["summary"] == NO_END_OF_SESSION;
        let is_honest = result["status"] == "fail" || result["status"] == "unsupported" && cannot_tell;
        (!is_honest)
            .then(|| format!("{name}, behind {} {}: {} {}", front[0], front[1], result["status"], result["summary"]))
    };
    Some(
        fronts()
            .into_iter()
            .filter(|front| front[1] != "exec" || !NOT_BEHIND_A_COMMAND_LINE.contains(&rule))
            .filter_map(hides)
            .collect(),
    )
}

fn assert_none_is_hidden(faults: Vec<Value>, at_least: usize) {
    let plain = faults.into_iter().filter(|fault| fault["style"].is_null()).collect();
    let tried: Vec<Vec<String>> = side_by_side(6, plain, |fault| hiders(&fault)).into_iter().flatten().collect();
    assert_eq!(tried.concat().join("\n"), "");
    assert!(tried.len() >= at_least, "only {} faults applied", tried.len());
}

#[test]
fn no_adapter_hides_one_of_a_seeded_share_of_the_faults() {
    // Hundreds of calls through each front take minutes.
    let is_quick =
        |fault: &Value| !["everyday-", "hundred-"].iter().any(|rules| text(&fault["caughtBy"]).starts_with(rules));
    assert_none_is_hidden(seeded_share(faults_here(), 6).into_iter().filter(is_quick).collect(), 5);
}

/// `FAULTS` names only some.
#[test]
#[ignore = "it takes minutes: `.ci/long matrices` runs it"]
fn no_adapter_hides_any_fault() {
    match std::env::var("FAULTS") {
        Ok(names) => {
            let is_named = |fault: &Value| names.split(' ').any(|name| fault["name"] == name);
            assert_none_is_hidden(faults_here().into_iter().filter(is_named).collect(), 1);
        }
        Err(_) => assert_none_is_hidden(faults_here(), 50),
    }
}
