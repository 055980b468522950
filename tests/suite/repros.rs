//! `explain --repro`: the steps are followed, as a person would follow them, on a correct runner and on a broken one.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::{
    FIRST_TWELVE, Sandbox, adapter, assert_has, binary, faults_here, side_by_side, text, tool, wait_until,
};

fn repro(fixture: &str, shell: &str) -> String {
    let finished = Sandbox::new().cli(&["explain", fixture, "--repro", shell]);
    assert_eq!(finished.code, Some(0), "{}", finished.stderr);
    finished.stdout
}

/// The first expectation that was not met, and the sandbox that the commands may still be running in.
fn follow(steps: &str, options: &Value) -> (String, Sandbox) {
    let ([python, script], sandbox) = (adapter("follow_repro.py"), Sandbox::cold());
    let mut driver = Command::new(python);
    driver.args([script, binary(), sandbox.home.display().to_string(), options.to_string()]);
    driver.env("TMPDIR", &sandbox.temp).env("HOME", &sandbox.home).env("DOTNET_EnableDiagnostics", "0");
    if options["shell"] == "pwsh" {
        let pwsh = tool("SHELL_CONTRACT_PWSH", "pwsh").unwrap();
        driver.env("PATH", format!("{}:{}", std::env::var("PATH").unwrap(), pwsh.rsplit_once('/').unwrap().0));
    }
    let mut driver = driver.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    driver.stdin.take().unwrap().write_all(steps.as_bytes()).unwrap();
    let output = driver.wait_with_output().unwrap();
    assert!(output.status.success(), "the steps could not be followed:\n{steps}");
    (String::from_utf8(output.stdout).unwrap(), sandbox)
}

fn assert_all_end_by_themselves(sandboxes: impl IntoIterator<Item = Sandbox>) {
    for sandbox in sandboxes {
        wait_until("a repro has ended by itself", || sandbox.processes().is_empty());
    }
}

/// Each rule's repro meets its own expectations on the correct runner.
fn assert_none_accuses(rules: Vec<&str>, at_least: usize) {
    let mut repros = side_by_side(2, rules, |rule| (rule, repro(rule, "sh")));
    for (_, steps) in repros.extract_if(.., |(_, steps)| !steps.contains("# Scenario")) {
        assert_has(&steps, &["has no standalone command: it "]);
    }
    assert!(repros.len() >= at_least, "only {} rules have a repro", repros.len());
    assert_no_problem(side_by_side(16, repros, |(rule, steps)| {
        // A command may signal its own shell, and nothing else.
        let others = regex_lite::Regex::new(r"kill -s [A-Z]+ \$\$").unwrap().replace_all(&steps, "");
        let commands = || others.lines().filter(|line| !line.starts_with('#'));
        for word in ["kill ", "pkill", "killall", "shell-contract", "__probe"] {
            assert!(commands().all(|line| !line.contains(word)), "{steps}");
        }
        let (unmet, sandbox) = follow(&steps, &json!({}));
        ((!unmet.is_empty()).then(|| format!("{rule} accuses the correct runner: {unmet}")), sandbox)
    }));
}

fn assert_no_problem(followed: Vec<(Option<String>, Sandbox)>) {
    let (problems, sandboxes): (Vec<_>, Vec<_>) = followed.into_iter().unzip();
    assert_eq!(problems.into_iter().flatten().collect::<Vec<_>>().join("\n"), "");
    assert_all_end_by_themselves(sandboxes);
}

#[test]
fn no_repro_of_the_first_rules_accuses_the_correct_runner() {
    assert_none_accuses([&FIRST_TWELVE[..], &["stdin-at-eof"]].concat(), 13);
}

#[test]
#[ignore = "it takes minutes: `.ci/long matrices` runs it"]
fn nor_does_any_other() {
    let rules: Vec<Value> = serde_json::from_str(&Sandbox::new().cli(&["fixtures", "--json", "-"]).stdout).unwrap();
    assert_none_accuses(rules.iter().map(|rule| text(&rule["fixture"])).collect(), 110);
}

/// Follows the repro in each fault's bug report. It gives the faults that meet every expectation of theirs.
fn faults_not_shown(faults: Vec<Value>) -> Vec<(Option<String>, Sandbox)> {
    side_by_side(12, faults, |fault| {
        let (sandbox, name, rule) = (Sandbox::plain(), text(&fault["name"]), text(&fault["caughtBy"]));
        let report = sandbox.run(&["--fault", name, "--fixture", rule]);
        let issue = sandbox.cli(&["report", &sandbox.file("r.json", report.json.to_string()), "--issue", rule]).stdout;
        let steps = issue.split_once("```sh\n").and_then(|(_, rest)| rest.split_once("\n```")).unwrap().0;
        let (unmet, sandbox) = follow(&format!("# Scenario: {name}\n{steps}\n"), &json!({"fault": name}));
        (unmet.is_empty().then(|| format!("{name} meets every expectation of:\n{steps}")), sandbox)
    })
}

#[test]
fn the_repro_in_a_bug_report_shows_the_fault() {
    let names = [
        "timeout-leaves-tree",
        "pipe-held-after-exit",
        "kill-reported-but-alive",
        "exit-code-lost",
        "stream-dropped",
        "cwd-not-honoured",
        "call-env-sticks",
        "command-requoted",
        "argv-joined",
        "shell-exit-wedges-session",
        "stdin-left-open",
        "signal-state-inherited",
    ];
    let faults: Vec<Value> = faults_here().into_iter().filter(|it| names.contains(&text(&it["name"]))).collect();
    assert_eq!(faults.len(), names.len());
    assert_no_problem(faults_not_shown(faults));
}

/// The others need a race, a promise, or a measure that only the host can take. Their repro gives the expectation in words.
#[test]
#[ignore = "it takes minutes: `.ci/long matrices` runs it"]
fn so_does_that_of_most_faults() {
    let is_generated =
        |rule: &str| rule.starts_with("everyday-") || ["session-history", "call-sequences"].contains(&rule);
    let faults: Vec<Value> = faults_here().into_iter().filter(|it| !is_generated(text(&it["caughtBy"]))).collect();
    let (all, (problems, sandboxes)): (_, (Vec<_>, Vec<_>)) =
        (faults.len(), faults_not_shown(faults).into_iter().unzip());
    let shown = problems.iter().filter(|problem| problem.is_none()).count();
    println!("{shown} of {all} repros show their fault");
    assert!(shown >= 120, "{}", problems.into_iter().flatten().collect::<Vec<_>>().join("\n"));
    assert_all_end_by_themselves(sandboxes);
}

#[test]
fn a_runner_that_hangs_at_its_deadline_does_not_meet_a_repro_by_outlasting_it() {
    for fixture in ["timeout-process-tree", "kill-escalates"] {
        let steps = repro(fixture, "sh");
        let first_step = steps.split("# 2. ").next().unwrap();
        assert_has(first_step, &["Expect: the call returns within 15 seconds"]);
    }
}

#[test]
fn a_powershell_repro_tells_the_two_apart_too() {
    let Some(_) = tool("SHELL_CONTRACT_PWSH", "pwsh") else { return };
    FIRST_TWELVE.iter().for_each(|fixture| assert_has(&repro(fixture, "powershell"), &["# Scenario"]));
    let steps = repro("background-server-lifecycle", "powershell");
    let runners = [json!({"shell": "pwsh"}), json!({"shell": "pwsh", "fault": "kill-reported-but-alive"})];
    let (unmet, used): (Vec<_>, Vec<_>) = runners.iter().map(|options| follow(&steps, options)).unzip();
    assert!(unmet[0].is_empty() && unmet[1].contains("[server] has ended"), "{unmet:?}");
    assert_all_end_by_themselves(used);
}

#[test]
fn an_outside_packs_words_stay_out_of_its_repro() {
    let pack = crate::support::in_checkout("tests/stored/wit-1.0.0.wasm");
    let steps = Sandbox::cold().cli(&["explain", "tree", "--pack", &pack, "--repro", "sh"]).stdout;
    assert_has(&steps, &["# Scenario: number 1", "[process-1] has ended"]);
    assert!(!steps.contains("child") && !steps.contains("stored"), "{steps}");
}
