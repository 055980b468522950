//! `explain --repro`: the steps are followed, as a person would follow them, on a correct runner and on a broken one.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::{
    FIRST_TWELVE, Sandbox, adapter, assert_has, binary, catalogue, heavy, side_by_side, text, tool, wait_until,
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
fn every_sh_repro_shows_a_fault_and_accuses_no_correct_runner() {
    let turn = heavy();
    let faults = catalogue("faults");
    let mut fixtures: Vec<&str> = faults.iter().map(|fault| text(&fault["caughtBy"])).collect();
    fixtures.sort_unstable();
    fixtures.dedup();
    let mut repros = side_by_side(4, fixtures, |fixture| (fixture, repro(fixture, "sh")));
    for (fixture, steps) in repros.extract_if(.., |(_, steps)| !steps.contains("# Scenario")) {
        assert!(!FIRST_TWELVE.contains(&fixture), "{steps}");
        assert_has(&steps, &["has no standalone command: it "]);
    }
    let followed = side_by_side(16, repros, |(fixture, steps)| {
        assert!(
            ["kill ", "pkill", "killall", "shell-contract", "__probe"]
                .iter()
                .all(|word| { steps.lines().filter(|line| !line.starts_with('#')).all(|line| !line.contains(word)) })
        );
        let mut sandboxes = Vec::new();
        let correct = try_thrice(&steps, &json!({}), &mut sandboxes, str::is_empty);
        let is_shown = faults.iter().filter(|fault| fault["caughtBy"] == fixture).any(|fault| {
            try_thrice(&steps, &json!({"fault": fault["name"]}), &mut sandboxes, |unmet| !unmet.is_empty()).is_ok()
        });
        let problem = match (correct, is_shown) {
            (Err(unmet), _) => Some(format!("{fixture} accuses the correct runner: {unmet}")),
            (_, false) => Some(format!("{fixture} shows none of its faults")),
            _ => None,
        };
        (problem, sandboxes)
    });
    drop(turn);
    let (problems, sandboxes): (Vec<_>, Vec<_>) = followed.into_iter().unzip();
    assert_all_end_by_themselves(sandboxes.into_iter().flatten());
    assert_eq!(problems.into_iter().flatten().collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_powershell_repro_tells_the_two_apart_too() {
    let Some(pwsh) = tool("SHELL_CONTRACT_PWSH", "PowerShell 7 on PATH") else { return };
    assert!(which::which("pwsh").is_ok(), "put the folder of {pwsh} on PATH");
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
