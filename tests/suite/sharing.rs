//! What a pack says about itself, and its hash in `--pack`, the settings, the Action and a baseline.

use std::fs;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::guests::{Guest, guest};
use crate::support::{Sandbox, assert_has, binary, in_checkout};

/// Runs a probe, and expects it to start.
const HOLDS: &str = r#"{new-probe "p"} {new-folder 0} {open 0} {compose 0 0} {launch 0 0} {expect 0 0}"#;

/// Writes the pack to `p.wasm`, and returns its hash.
fn write(sandbox: &Sandbox, pack: &Guest) -> String {
    let bytes = pack.build();
    sandbox.file("p.wasm", &bytes);
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn what_a_pack_says_of_itself_is_shown_as_text_beside_its_hash() {
    let sandbox = Sandbox::new();
    let describe = "{state \"version\" \"2.1\u{1b}[2J\"} {state \"author\" \"<b>one</b>\"} {state \"author\" \"two\"} \
                    {state \"license\" \"MIT\"} {state \"homepage\" \"https://example.org\"} {state \"later\" \"key\"}";
    let hash = write(&sandbox, &Guest { describe: describe.into(), ..guest(HOLDS) });
    let list = |more: &[&str]| sandbox.cli(&[&["fixtures", "--pack", "p.wasm"], more].concat()).stdout;
    let shown = list(&[]);
    assert_has(&shown, &["2.1", "<b>one</b>, two", "MIT", "example", &hash]);
    assert!(!shown.contains('\u{1b}') && !shown.contains("https://"), "{shown}");
    assert_has(&list(&["--markdown", "-"]), &["`‹b›one‹/b›, two`", &hash]);
    let listed: Value = serde_json::from_str(&list(&["--json", "-"])).unwrap();
    assert_eq!(
        [&listed[0]["pack"]["sha256"], &listed[0]["pack"]["authors"]],
        [&json!(hash), &json!(["<b>one</b>", "two"])]
    );

    write(&sandbox, &guest(r#"{state "version" "1"}"#));
    sandbox.run(&["--pack", "p.wasm"]).assert("evil/attack", "error", "only `describe` may");
}

#[test]
fn other_bytes_than_those_asked_for_are_refused_before_they_are_compiled() {
    let sandbox = Sandbox::new();
    let asked = write(&sandbox, &guest(HOLDS));
    let pinned = format!("p.wasm@sha256:{}", asked.to_uppercase());
    sandbox.run(&["--pack", &pinned]).assert("evil/attack", "pass", "");

    let actual = write(&sandbox, &Guest { words: "other words".into(), ..guest(HOLDS) });
    let refusal = sandbox.refused(&["run", "--pack", &pinned]);
    assert!(refusal.contains(&actual) && !refusal.contains("Compiling"), "{refusal}");
    assert_has(&sandbox.refused(&["fixtures", "--pack", "p.wasm@sha256:abc"]), &["64 hex digits", &actual]);

    let mut action = sandbox.program("bash");
    action.args([&in_checkout(".github/action.sh"), "run"]).env("INPUT_BINARY", binary());
    let acted =
        sandbox.finish(action.env("INPUT_REPORT", "r.json").env("INPUT_PACK", format!("builtin\r\n\n {pinned}\n")));
    assert_eq!((acted.code, acted.stderr.contains(&actual)), (Some(2), true), "{}", acted.stderr);

    fs::create_dir(sandbox.path(".config")).unwrap();
    sandbox.file(".config/shell-contract.toml", format!("pack = [\"{pinned}\"]\n"));
    assert_has(&sandbox.refused(&["run"]), &[&actual]);
}

#[test]
fn a_run_says_when_a_pack_is_not_the_one_in_the_baseline() {
    let sandbox = Sandbox::new();
    let run = |more: &[&str]| sandbox.run(&[&["--pack", "p.wasm", "--baseline", "known.toml"], more].concat());
    let noted = || fs::read_to_string(sandbox.path("known.toml")).unwrap();
    let first = write(&sandbox, &guest(HOLDS));
    run(&["--update-baseline"]);
    assert_has(&noted(), &[&format!("packs.evil = \"sha256:{first}\"")]);
    assert!(!run(&[]).shown.contains("changed"));

    let second = write(&sandbox, &Guest { words: "other words".into(), ..guest(HOLDS) });
    let changed = run(&[]);
    assert_eq!((changed.code, &changed.json["suite"]["packs"][0]["baselineSha256"]), (Some(0), &json!(first)));
    assert_has(&changed.shown, &["Packs that have changed since the baseline: evil"]);
    assert!(!run(&["--update-baseline"]).shown.contains("changed"));
    assert!(noted().contains(&second) && !noted().contains(&first));
}
