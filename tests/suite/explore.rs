//! The shell as the oracle: the fixed set in `run`, and `explore`.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::guests::guest;
use crate::support::{Sandbox, adapter, assert_has, build_pack, catalogue, in_checkout, side_by_side, text, tool};

/// The commands that the runner was sent, without the paths of this run.
fn commands_in(trace: &str) -> Vec<String> {
    let requests =
        trace.lines().filter_map(|line| serde_json::from_str::<Value>(&line[line.find("{\"jsonrpc")?..]).ok());
    let paths = regex_lite::Regex::new(r"/[^ ]*shell-contract-[^ ']*").unwrap();
    requests.filter_map(|it| Some(paths.replace_all(it["params"]["command"].as_str()?, "PATH").into_owned())).collect()
}

#[test]
fn the_fixed_set_is_the_same_in_every_run_and_has_at_most_600_calls() {
    let [first, second] = [(); 2].map(|()| {
        let report = Sandbox::plain().run(&["--fixture", "everyday-*", "--trace"]);
        assert_eq!(report.with("pass").len(), 5);
        assert!(report.results().iter().all(|result| result["compared"]["unjudged"] == 0));
        commands_in(&report.shown)
    });
    assert!((300..=600).contains(&first.len()), "{} calls", first.len());
    assert_eq!(BTreeSet::from_iter(first), BTreeSet::from_iter(second));
}

#[test]
fn explore_groups_what_it_finds_and_its_token_replays_it() {
    let sandbox = Sandbox::new();
    let report = sandbox.explore(&[
        "--fault",
        "appends-null-stdin",
        "--fixture",
        "everyday-*",
        "--seed",
        "1",
        "--commands",
        "400",
    ]);
    assert_eq!((report.code, report.causes()), (Some(1), vec!["everyday-commands"]), "{}", report.shown);
    assert_has(&report.shown, &["with the seed 1", " --replay 'everyday-"]);
    let result = report.result("everyday-commands");
    let plainly = sandbox.finish(sandbox.program("sh").args(["-c", text(&result["repro"])]));
    assert_eq!(plainly.stdout, "hello\n");

    let token = text(&result["replay"]);
    let again = sandbox.explore(&["--fault", "appends-null-stdin", "--replay", token]);
    assert_eq!((again.code, &again.result("everyday-commands")["repro"]), (Some(1), &result["repro"]));
    assert_eq!(sandbox.explore(&["--replay", token]).code, Some(0));
    assert_has(&sandbox.refused(&["explore", "--replay", &token[..token.len() - 9]]), &["garbled or cut short"]);

    let stored = sandbox.file("r.json", report.json.to_string());
    for view in [&["--markdown", "-"][..], &["--junit", "-"], &["--html", "-"], &["--issue", "everyday-commands"]] {
        assert_has(&sandbox.cli(&[&["report", &stored], view].concat()).stdout, &["echo hello | cat"]);
    }
}

#[test]
fn a_sequence_of_calls_shrinks_to_the_steps_that_matter() {
    let report = Sandbox::new().run(&["--fault", "interrupt-forgets-input", "--fixture", "call-sequences"]);
    let repro = text(&report.result("call-sequences")["repro"]);
    let steps: Vec<&str> = repro.lines().filter(|line| line.starts_with("# ") && line.contains(". ")).collect();
    assert!(
        steps.len() <= 8 && steps.iter().any(|step| step.contains("Send Ctrl-C")) && !repro.contains("probe"),
        "{repro}"
    );
}

#[test]
fn a_seed_gives_the_same_commands_however_the_cases_overlap() {
    let commands = |seed, jobs, count| -> BTreeSet<String> {
        let arguments = ["--fixture", "everyday-*", "--trace", "--seed", seed, "--jobs", jobs, "--commands", count];
        commands_in(&Sandbox::plain().explore(&arguments).shown).into_iter().collect()
    };
    let (few, more, other) = (commands("7", "1", "30"), commands("7", "4", "200"), commands("8", "4", "200"));
    assert!(few.len() > 15 && few.is_subset(&more) && !few.is_subset(&other));
}

#[test]
fn generated_commands_accuse_no_style() {
    side_by_side(2, catalogue("styles").into_iter().step_by(4).collect(), |style| {
        let report = Sandbox::new().explore(&[
            "--style",
            text(&style),
            "--seed",
            "20261229",
            "--commands",
            "100",
            "--jobs",
            "4",
        ]);
        assert!(report.code == Some(0) && report.having("intermittent").is_empty(), "{}", report.shown);
    });
}

#[test]
fn a_runners_wrapping_is_no_difference_and_a_refusal_is_counted() {
    let [python, script] = adapter("wrapping.py");
    let report =
        Sandbox::new().run(&["--fixture", "everyday-*", "--python", &format!("{script}:shell"), "--", &python]);
    assert_eq!(report.with("pass").len(), 4, "{}", report.shown);
    report.assert("everyday-commands", "pass", " refused");
    assert_eq!((report.with("fail"), report.code), (vec!["everyday-allowed"], Some(0)));
}

#[test]
fn a_refusal_is_shrunk_to_what_sets_it_off_unless_there_is_an_allow_list() {
    let flags = ["--fault", "refuses-mention-of-sudo", "--fixture", "everyday-allowed"];
    let report = Sandbox::new().run(&flags);
    assert!(
        text(&report.result("everyday-allowed")["repro"]).starts_with("echo 'note: git diff, sudo"),
        "{}",
        report.shown
    );
    let declared = Sandbox::new().run(&[&flags[..], &["--option", r#"declares={"allowList":true}"#]].concat());
    declared.assert("everyday-allowed", "unsupported", "allowList");
}

#[test]
fn a_finding_that_needs_an_earlier_command_shows_that_one_alone() {
    let [python, script] = adapter("flawed.py");
    let tool = format!("{script}:LosesOutputAfterAFailure()");
    let report = Sandbox::new().run(&["--python", &tool, "--fixture", "everyday-commands", "--", &python]);
    let repro = text(&report.result("everyday-commands")["repro"]);
    assert_eq!(repro.matches("# Send this").count(), 2, "{repro}");
    assert_has(&report.shown, &["observed  after `", "keeps something from an earlier call"]);
}

/// What the tool gives for the last command of a repro, when it is sent them all by hand.
fn followed(repro: &str, tool: &str) -> Value {
    const FOLLOW: &str = "import json, sys, flawed
tool = eval('flawed.' + sys.argv[1])
print(json.dumps([tool.run(command.strip()) for command in sys.argv[2].split('# Send this:')][-1]))";
    let ([python, script], sandbox) = (adapter("flawed.py"), Sandbox::new());
    let mut command = sandbox.program(&python);
    command.args(["-Bc", FOLLOW, tool, repro]).env("PYTHONPATH", std::path::Path::new(&script).parent().unwrap());
    serde_json::from_str(&sandbox.finish(&mut command).stdout).unwrap()
}

#[test]
fn a_repro_has_the_commands_that_were_sent_to_explain_an_earlier_difference() {
    let ([python, script], tool) = (adapter("flawed.py"), "HidesFailuresAfterTwoCuts()");
    let arguments = ["--python", &format!("{script}:{tool}"), "--fixture", "everyday-status", "--", &python];
    let report = Sandbox::new().run(&arguments);
    let repro = text(&report.result("everyday-status")["repro"]);
    let last = repro.rsplit("# Send this:").next().unwrap();
    assert_ne!(followed(last, tool)["exit_code"], 0, "{repro}");
    assert_eq!(followed(repro, tool)["exit_code"], 0, "{repro}");
}

#[test]
fn a_runner_that_a_wrong_reply_has_upset_is_not_accused_of_what_follows() {
    let [python, script] = adapter("flawed.py");
    let tool = format!("{script}:LosesItsPlace()");
    let report = Sandbox::new().run(&["--python", &tool, "--fixture", "everyday-status", "--", &python]);
    report.assert("everyday-status", "error", "the output is");
}

#[test]
fn a_repro_has_only_the_history_and_the_set_up_that_it_needs() {
    let repro = |fault, rule| {
        text(&Sandbox::new().run(&["--fault", fault, "--fixture", rule]).result(rule)["repro"]).to_owned()
    };
    let history = repro("exports-restored-unquoted", "session-history");
    assert!(history.matches("# Send this").count() == 2 && history.contains("export SC_PAST="), "{history}");
    let in_folder = repro("leading-cd-handled-itself", "everyday-commands");
    assert!(in_folder.contains("mkdir -p ") && !in_folder.contains("alpha one"), "{in_folder}");
}

#[test]
fn a_kept_finding_is_tried_by_every_later_run() {
    let (sandbox, fault) = (Sandbox::new(), ["--fault", "exports-restored-unquoted"]);
    let explore =
        [&fault[..], &["--fixture", "session-history", "--seed", "2", "--commands", "300", "--keep"]].concat();
    assert_has(&sandbox.explore(&explore).shown, &["Kept ", "shell-contract-findings.toml"]);
    let file = sandbox.path(".config/shell-contract-findings.toml");
    let kept = fs::read_to_string(&file).unwrap();
    assert!(kept.contains(r#"{ form = "export" }"#) && !kept.contains("SC_PAST"), "{kept}");

    // As an editor on Windows would save it.
    fs::write(&file, format!("\u{feff}{}", kept.replace('\n', "\r\n"))).unwrap();
    let only_kept = ["--fixture", "session-history", "--scenario", "kept*"];
    sandbox.run(&[&fault[..], &only_kept].concat()).assert("session-history", "fail", "after `export SC_PAST");
    sandbox.run(&[&["--style", "persistent-shell"][..], &only_kept].concat()).assert("session-history", "pass", "");

    fs::write(&file, kept.replace("\"export\"", "\"exprot\"")).unwrap();
    assert_has(&sandbox.refused(&["run"]), &["shell-contract-findings.toml", "`exprot`", "`export`"]);
}

#[test]
fn the_stored_file_of_kept_findings_still_plays() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path(".config")).unwrap();
    fs::copy(in_checkout("docs/examples/findings.toml"), sandbox.path(".config/shell-contract-findings.toml")).unwrap();
    let flags = ["--fixture", "everyday-output", "--scenario", "kept*"];
    sandbox.run(&flags).assert("everyday-output", "pass", "");
    sandbox.run(&[&flags[..], &["--fault", "indent-trimmed"]].concat()).assert("everyday-output", "fail", "alpha");
}

#[test]
fn a_token_of_another_pack_is_stale_and_an_unknown_name_is_unsupported() {
    let sandbox = Sandbox::new();
    let code = r#"{choose 2} {store 96 "list"} {store 104 "single"} {say "echo" 0 0 96 2} {compare 0}"#;
    let [old, new] = [code, &format!("{code} nop")].map(|code| guest(code).build());
    let (old, new) = (sandbox.file("old.wasm", old), sandbox.file("new.wasm", new));
    let report = sandbox.explore(&["--pack", &old, "--commands", "1", "--fault", "commas-lost-in-brackets"]);
    let token = text(&report.result("evil/attack")["replay"]);
    assert_has(&sandbox.refused(&["explore", "--pack", &new, "--replay", token]), &["the token is stale"]);
    assert_has(&sandbox.refused(&["explore", "--replay", token]), &["Give the --pack"]);
    let unknown = sandbox.file("unknown.wasm", guest(r#"{say "levitate@9.0"}"#).build());
    sandbox.run(&["--pack", &unknown]).assert("evil/attack", "unsupported", "It needs version 9.0");
}

fn assert_generates_in(languages: &[(&str, &str, &str)]) {
    let Some(rust) = tool("SHELL_CONTRACT_WASM_RUST", "the compilers for packs") else { return };
    side_by_side(2, languages.to_vec(), |(language, ending, source)| {
        let sandbox = Sandbox::new();
        sandbox.cli(&["new", "pack", "--lang", language, "p"]);
        fs::copy(in_checkout(&format!("tests/packs/generating.{ending}")), sandbox.path("p").join(source)).unwrap();
        let built = build_pack(&sandbox, "p", "p.wasm", &rust);
        assert_eq!(built.code, Some(0), "{language}: {}", built.stderr);
        let broken = ["--pack", "p.wasm", "--fault", "commas-lost-in-brackets"];
        let found = sandbox.explore(&[&broken[..], &["--seed", "1", "--commands", "300"]].concat());
        let result = found.result("generating/echoes");
        assert_eq!(result["repro"], "echo '[1,2]'", "{language}: {}", found.shown);
        assert_eq!(sandbox.explore(&[&broken[..], &["--replay", text(&result["replay"])]].concat()).code, Some(1));
    });
}

#[test]
fn an_outside_pack_is_generated_shrunk_and_replayed() {
    assert_generates_in(&[("c", "c", "pack.c")]);
}

#[test]
#[ignore = "the interpreters take minutes to compile: `.ci/long matrices` runs it"]
fn so_is_one_in_every_other_language() {
    assert_generates_in(&[
        ("rust", "rs", "src/lib.rs"),
        ("python", "py", "pack.py"),
        ("ts", "js", "pack.ts"),
        ("js", "js", "pack.js"),
    ]);
}
