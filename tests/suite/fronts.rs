//! The reference runner's faults behind each general adapter, so that no adapter can hide one.

use serde_json::Value;

use crate::support::{
    Report, Sandbox, adapter, binary, faults_here, heavy, in_checkout, seeded_share, side_by_side, text, tool,
};

/// The reference runner's own promises, and of its calls only `run`, which is all that the fronts pass on.
const DECLARES: &str = r#"declares={"cancel":false,"jobs":false,"wait":false,"list":false,"killAll":false,"input":false,
    "interrupt":false,"jobTimeout":false,"cwdPerCall":false,"envPerSession":false,"envPerCall":"none","parallel":false,
    "stdinPerCall":false,"earlyCancel":false,
    "hosting":"library","confined":false,"killGraceMs":400,"streams":"separate","tty":"never","inheritsEnv":true,"keeps":[],
    "outputLimitBytes":131072,"truncation":"both","ampersand":"survives"}"#;

/// A command line starts the runner anew for each call, so bugs that take several calls do not happen behind it.
const ACROSS_CALLS: [&str; 5] =
    ["plain-commands-work", "hundred-calls", "next-call-after-stop", "timeout-omitted", "timeout-spares-later-call"];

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
    let run = |runner: &[&str]| -> Report {
        Sandbox::plain().run(&[&["--fixture", rule, "--option", DECLARES], runner].concat())
    };
    if run(&["--fault", name]).with("fail").is_empty() {
        return None;
    }
    let named = ["--env".to_owned(), format!("REFERENCE={}", binary()), "--env".to_owned(), format!("FAULT={name}")];
    let hides = |front: Vec<String>| {
        let report = run(&named.iter().chain(&front).map(String::as_str).collect::<Vec<_>>());
        let result = report.result(rule);
        // An adapter may say that it cannot tell. What it must not do is give a pass.
        let is_honest = result["status"] == "fail" || result["status"] == "unsupported" && front[1] == "exec";
        (!is_honest)
            .then(|| format!("{name}, behind {} {}: {} {}", front[0], front[1], result["status"], result["summary"]))
    };
    Some(
        fronts()
            .into_iter()
            .filter(|front| front[1] != "exec" || !ACROSS_CALLS.contains(&rule))
            .filter_map(hides)
            .collect(),
    )
}

fn assert_none_is_hidden(faults: Vec<Value>, at_least: usize) {
    let _turn = heavy();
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

#[test]
#[ignore = "it takes minutes: `.ci/long matrices` runs it"]
fn no_adapter_hides_any_fault() {
    assert_none_is_hidden(faults_here(), 50);
}
