//! The proof of the contract: no legitimate design is accused, and every rule has a fault, which `tests/faults.rs` runs.

use std::collections::BTreeSet;

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::support::{
    FIRST_TWELVE, Sandbox, adapter, assert_conforms, catalogue, faults_needing, in_checkout, only, side_by_side, text,
};

fn rules() -> Vec<Value> {
    serde_json::from_str(&Sandbox::new().cli(&["fixtures", "--json", "-"]).stdout).unwrap()
}

#[test]
fn the_reference_runner_conforms() {
    let report = Sandbox::new().run(&["--strict"]);
    assert_conforms(&report, 130);
    FIRST_TWELVE.iter().for_each(|fixture| report.assert(fixture, "pass", "held in"));
    report.assert("cancel-races-spawn", "pass", "0 of 10 rounds");
}

/// Runs the suite on each style, which must not have to wait for any bound. It returns the rules that passed for any of them.
fn assert_none_is_accused(styles: Vec<Value>) -> BTreeSet<String> {
    let rules = rules();
    // The generated rules take most of a run, and `explore`'s tests give them every style.
    let ids = rules.iter().map(|rule| text(&rule["fixture"]));
    let written: Vec<&str> = ids.filter(|id| !id.starts_with("everyday-") && *id != "call-sequences").collect();
    let passed = side_by_side(2, styles, |style| {
        let chosen = if style == "thorough" { Vec::new() } else { only(&written) };
        let mut report = Sandbox::new().run(&[&["--strict", "--trace", "--style", text(&style)], &chosen[..]].concat());
        let lines = report.shown.lines();
        let waits = lines.clone().filter(|line| line.ends_with("has waited for a bound to pass"));
        let rules: BTreeSet<&str> = waits.filter_map(|line| line.strip_prefix('[')?.split(' ').next()).collect();
        // Only a wait shows whether Ctrl-C reaches a process that need not heed it.
        let expected: &[&str] = if style == "ctrl-c-only" {
            &["kill-after-leader-exit", "kill-escalates", "kill-escalates-to-children"]
        } else {
            &[]
        };
        assert_eq!(Vec::from_iter(rules), expected, "{style}");
        report.shown = lines.filter(|line| !line.starts_with('[')).collect::<Vec<_>>().join("\n");
        assert_conforms(&report, 80);
        report.with("pass").into_iter().map(str::to_owned).collect::<Vec<_>>()
    });
    passed.into_iter().flatten().collect()
}

#[test]
fn no_style_is_accused_and_every_rule_passes_for_some_style() {
    let (rules, mut passed) = (rules(), assert_none_is_accused(catalogue("styles")));
    // The tests of the platforms and the sites show that these pass.
    let elsewhere = ["windows", "powershell", "site"].into_iter().flat_map(|need| faults_needing(Some(need)));
    passed.extend(elsewhere.map(|fault| text(&fault["caughtBy"]).to_owned()));
    passed.extend(cfg!(target_os = "macos").then(|| "daemon-ends".to_owned()));
    let never: Vec<&str> = rules.iter().map(|rule| text(&rule["fixture"])).filter(|id| !passed.contains(*id)).collect();
    assert_eq!(never, [""; 0]);
}

#[test]
fn the_trace_tells_of_a_bound_that_was_waited_out() {
    let report =
        Sandbox::new().run(&["--trace", "--fault", "timeout-leaves-tree", "--fixture", "timeout-process-tree"]);
    assert!(report.shown.contains("has waited for a bound to pass"), "{}", report.shown);
}

#[test]
fn every_rule_has_a_fault_a_reason_and_a_fix() {
    let faults = catalogue("faults");
    for rule in rules() {
        assert!(faults.iter().any(|fault| fault["caughtBy"] == rule["fixture"]), "{rule}");
        assert!(["reason", "likely", "fix"].iter().all(|key| rule[key].is_string()), "{rule}");
        assert!(rule["sources"].as_array().unwrap().iter().all(|source| text(source).contains('#')), "{rule}");
    }
}

#[test]
fn an_adapter_that_only_echoes_passes_nothing() {
    let [python, script] = adapter("misbehaving.py");
    let report = Sandbox::new().run(&[&only(&FIRST_TWELVE)[..], &["--", &python, &script, "echo"]].concat());
    assert_eq!((report.with("pass"), report.results().len()), (vec![], 12));
    assert_ne!(report.code, Some(0));
}

#[test]
fn a_should_rule_fails_the_run_only_when_strict() {
    let arguments = ["--fault", "loads-dotenv", "--fixture", "dotenv-not-loaded"];
    assert_eq!(Sandbox::new().run(&arguments).code, Some(0));
    assert_eq!(Sandbox::new().run(&[&arguments[..], &["--strict"]].concat()).code, Some(1));
}

#[test]
fn the_contract_page_is_current() {
    let written = Sandbox::new().cli(&["fixtures", "--markdown", "-"]).stdout;
    let committed = std::fs::read_to_string(in_checkout("docs/contract.md")).unwrap();
    assert!(written == committed, "run `cargo run -- fixtures --markdown docs/contract.md`");
}

#[test]
fn the_committed_pack_was_built_from_these_sources() {
    let folders = ["guest-fixtures/builtin", "guest-fixtures/builtin/src", "guest-fixtures/sdk/rust", "wit"];
    let entries = folders.iter().flat_map(|folder| std::fs::read_dir(in_checkout(folder)).unwrap());
    let files: BTreeSet<String> = entries
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_file())
        .map(|path| path.display().to_string())
        .collect();
    let digest = Sha256::digest(files.iter().flat_map(|file| std::fs::read(file).unwrap()).collect::<Vec<_>>());
    let hash: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    let recorded = std::fs::read_to_string(in_checkout("host/packs/builtin.sources")).unwrap();
    assert_eq!(hash, recorded.trim(), "run `guest-fixtures/build`");
}
