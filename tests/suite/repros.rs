//! `explain --repro`: the steps are followed, as a person would follow them, on a correct runner and on a broken one.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::{
    FIRST_TWELVE, Sandbox, adapter, assert_has, binary, faults_here, heavy, seeded_share, side_by_side, text, tool,
    wait_until,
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

/// Whether the steps gave what was `wanted` in one of three tries, or else what they gave. They are paced in
/// seconds, for a person, and a starved machine can miss that pace.
fn try_thrice(
    steps: &str,
    options: &Value,
    used: &mut Vec<Sandbox>,
    wanted: impl Fn(&str) -> bool,
) -> Result<(), String> {
    let mut unmet = String::new();
    for _ in 0..3 {
        let sandbox;
        (unmet, sandbox) = follow(steps, options);
        used.push(sandbox);
        if wanted(&unmet) {
            return Ok(());
        }
    }
    Err(unmet)
}

fn assert_all_end_by_themselves(sandboxes: impl IntoIterator<Item = Sandbox>) {
    for sandbox in sandboxes {
        wait_until("a repro has ended by itself", || sandbox.processes().is_empty());
    }
}

#[test]
fn no_sh_repro_accuses_the_correct_runner_and_each_says_why_if_it_has_none() {
    let turn = heavy();
    let rules: Vec<Value> = serde_json::from_str(&Sandbox::new().cli(&["fixtures", "--json", "-"]).stdout).unwrap();
    let mut repros = side_by_side(4, rules.iter().map(|it| text(&it["fixture"])).collect(), |it| (it, repro(it, "sh")));
    for (fixture, steps) in repros.extract_if(.., |(_, steps)| !steps.contains("# Scenario")) {
        assert!(!FIRST_TWELVE.contains(&fixture) && fixture != "stdin-at-eof", "{steps}");
        assert_has(&steps, &["has no standalone command: it "]);
    }
    assert!(repros.len() >= 100, "only {} rules have a repro", repros.len());
    let followed = side_by_side(24, repros, |(fixture, steps)| {
        // A command may signal its own shell, and nothing else.
        let others = regex_lite::Regex::new(r"kill -s [A-Z]+ \$\$").unwrap().replace_all(&steps, "");
        let commands = || others.lines().filter(|line| !line.starts_with('#'));
        for word in ["kill ", "pkill", "killall", "shell-contract", "__probe"] {
            assert!(commands().all(|line| !line.contains(word)), "{steps}");
        }
        let mut sandboxes = Vec::new();
        let followed = try_thrice(&steps, &json!({}), &mut sandboxes, str::is_empty);
        (followed.err().map(|unmet| format!("{fixture} accuses the correct runner: {unmet}")), sandboxes)
    });
    drop(turn);
    assert_no_problem(followed);
}

fn assert_no_problem(followed: Vec<(Option<String>, Vec<Sandbox>)>) {
    let (problems, sandboxes): (Vec<_>, Vec<_>) = followed.into_iter().unzip();
    assert_all_end_by_themselves(sandboxes.into_iter().flatten());
    assert_eq!(problems.into_iter().flatten().collect::<Vec<_>>().join("\n"), "");
}

/// Faults that the repro in their bug report does not show, each beside the reason.
const NOT_SHOWN: &[(&str, &str)] = &[
    ("signal-races-spawn", "the signal must come within a moment of the spawn"),
    ("signals-own-group", "only a bystander in the runner's own process group is harmed"),
    ("missing-program-succeeds", "the runner takes a list of arguments, and a repro is shell text"),
    ("job-read-repeats", "it breaks a promise of incremental reads"),
    ("replace-merges", "it breaks a promise that a call's variables replace the session's"),
    ("cwd-leaks-across-sessions", "the repro's `cd` is relative, so it fails once the folder has leaked"),
];

/// Follows the repro in each fault's bug report, which is that of the scenario that failed.
fn assert_bug_reports_show(faults: Vec<Value>, at_least: usize) {
    let turn = heavy();
    let reported = side_by_side(12, faults, |fault| {
        let (sandbox, name, rule) = (Sandbox::plain(), text(&fault["name"]).to_owned(), text(&fault["caughtBy"]));
        let report = sandbox.run(&["--fault", &name, "--fixture", rule]);
        let issue = sandbox.cli(&["report", &sandbox.file("r.json", report.json.to_string()), "--issue", rule]).stdout;
        let steps = issue.split_once("```sh\n").filter(|_| issue.contains("# Scenario"))?.1.split_once("\n```")?.0;
        Some((name, format!("{steps}\n")))
    });
    let reported: Vec<_> = reported.into_iter().flatten().collect();
    assert!(reported.len() >= at_least, "only {} bug reports have a repro", reported.len());
    println!("{} bug reports have a repro", reported.len());
    let followed = side_by_side(24, reported, |(name, steps)| {
        let mut sandboxes = Vec::new();
        let is_shown = NOT_SHOWN.iter().any(|(excused, _)| *excused == name)
            || try_thrice(&steps, &json!({"fault": name}), &mut sandboxes, |unmet| !unmet.is_empty()).is_ok();
        ((!is_shown).then(|| format!("{name} meets every expectation of:\n{steps}")), sandboxes)
    });
    drop(turn);
    assert_no_problem(followed);
}

/// Generated failures bring a repro of their own.
fn plain_faults() -> Vec<Value> {
    let is_generated = |rule: &str| rule.starts_with("everyday-") || rule == "call-sequences";
    faults_here().into_iter().filter(|fault| !is_generated(text(&fault["caughtBy"]))).collect()
}

#[test]
fn the_repro_in_a_bug_report_shows_the_fault_for_a_seeded_share() {
    let of_first_rules = plain_faults().into_iter().filter(|it| FIRST_TWELVE[..3].contains(&text(&it["caughtBy"])));
    assert_bug_reports_show(of_first_rules.chain(seeded_share(plain_faults(), 6)).collect(), 15);
}

#[test]
#[ignore = "it takes minutes: `.ci/long matrices` runs it"]
fn the_repro_in_a_bug_report_shows_every_fault() {
    assert_bug_reports_show(plain_faults(), 100);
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
    let turn = heavy();
    FIRST_TWELVE.iter().for_each(|fixture| assert_has(&repro(fixture, "powershell"), &["# Scenario"]));
    let steps = repro("background-server-lifecycle", "powershell");
    let mut used = Vec::new();
    try_thrice(&steps, &json!({"shell": "pwsh"}), &mut used, str::is_empty).unwrap();
    let broken = json!({"shell": "pwsh", "fault": "kill-reported-but-alive"});
    try_thrice(&steps, &broken, &mut used, |unmet| unmet.contains("[server] has ended")).unwrap();
    drop(turn);
    assert_all_end_by_themselves(used);
}

#[test]
fn an_outside_packs_words_stay_out_of_its_repro() {
    let pack = crate::support::in_checkout("tests/stored/wit-1.0.0.wasm");
    let steps = Sandbox::cold().cli(&["explain", "tree", "--pack", &pack, "--repro", "sh"]).stdout;
    assert_has(&steps, &["# Scenario: number 1", "[process-1] has ended"]);
    assert!(!steps.contains("child") && !steps.contains("stored"), "{steps}");
}
