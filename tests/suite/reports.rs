//! `report`, `diff` and the views, on real reports.

use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::{Sandbox, adapter, assert_has, binary, in_checkout, text, tool};

const MARKUP: &str = r#"<img src=x onerror=alert(1)></script><a href="https://example.invalid">x</a>"#;
const TREE: &str = "timeout-process-tree";

/// A run with a leak, and a correct run of those rules and more.
static RUNS: LazyLock<[Value; 2]> = LazyLock::new(|| {
    [["--fault", "timeout-leaves-tree"], ["--fixture", "cwd-*"]]
        .map(|more| Sandbox::new().run(&[&["--fixture", "timeout-*"], &more[..]].concat()).json)
});

fn with_runs() -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, report) in ["broken.json", "correct.json"].into_iter().zip(&*RUNS) {
        sandbox.file(name, format!("{report:#}"));
    }
    sandbox
}

fn view(sandbox: &Sandbox, arguments: &[&str]) -> String {
    let finished = sandbox.cli(&[&["report"], arguments].concat());
    assert_eq!(finished.code, Some(0), "{}", finished.stderr);
    finished.stdout
}

/// Adds to every text that the format leaves free.
fn with_suffix(value: &Value, suffix: &str) -> Value {
    let is_fixed = |key: &str| ["status", "level", "kind", "shell", "declares"].contains(&key);
    match value {
        Value::String(words) => format!("{words}{suffix}").into(),
        Value::Array(items) => items.iter().map(|item| with_suffix(item, suffix)).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, field)| (key.clone(), if is_fixed(key) { field.clone() } else { with_suffix(field, suffix) }))
            .collect(),
        other => other.clone(),
    }
}

fn result_in<'a>(report: &'a mut Value, fixture: &str) -> &'a mut Value {
    report["results"].as_array_mut().unwrap().iter_mut().find(|result| result["fixture"] == fixture).unwrap()
}

#[test]
fn a_failure_carries_all_its_evidence() {
    let mut report = RUNS[0].clone();
    let failure = result_in(&mut report, TREE);
    for key in ["rule", "expected", "observed", "likely", "fix", "rerun"] {
        assert!(!text(&failure[key]).is_empty(), "{key}");
    }
    assert_has(&failure["calls"].to_string(), &["__probe", "timed_out"]);
    assert_has(&failure["timeline"].to_string(), &["\"up\"", "\"deadline\"", "\"reply\"", "\"alive\""]);
    assert!(failure["processes"].as_array().unwrap().iter().any(|process| process["endedMs"].is_null()));
}

#[test]
fn a_bug_report_is_ready_to_paste_and_within_githubs_limit() {
    let sandbox = with_runs();
    let parts = [
        "fails `timeout-process-tree`",
        "**Expected:**",
        "**Fix:**",
        "without the suite",
        "has ended",
        "STILL ALIVE",
        "--fixture",
    ];
    assert_has(&view(&sandbox, &["correct.json", "broken.json", "--issue", TREE]), &parts);

    let mut huge = with_suffix(&RUNS[0], &format!(" {}/x {}", sandbox.home.display(), "long ``` ".repeat(1000)));
    let index = RUNS[0]["results"].as_array().unwrap().iter().position(|result| result["fixture"] == TREE).unwrap();
    let failure = &mut huge["results"][index];
    (failure["fixture"], failure["calls"]) = (TREE.into(), vec![failure["calls"][0].clone(); 40].into());
    let issue = view(&sandbox, &[&sandbox.file("huge.json", huge.to_string()), "--issue", TREE]);
    assert!(issue.len() <= 65_536 && issue.contains("~/x") && !issue.contains(sandbox.home.to_str().unwrap()));
    assert_eq!(issue.lines().filter(|line| line.starts_with("```")).count() % 2, 0);

    assert_has(&sandbox.refused(&["report", "correct.json", "--issue", TREE]), &["did not fail"]);
    assert_has(
        &sandbox.refused(&["report", "broken.json", "--issue", "timeout-proces-tree"]),
        &["did you mean `timeout-process-tree`"],
    );
}

#[test]
fn a_rule_is_one_row_of_the_page_although_a_failure_has_advice_of_its_own() {
    let (sandbox, mut advised) = (with_runs(), RUNS[0].clone());
    result_in(&mut advised, TREE)["fix"] = "Advice for this failure alone.".into();
    let page = view(&sandbox, &[&sandbox.file("advised.json", advised.to_string()), "correct.json", "--html", "-"]);
    assert_eq!(page.matches(&format!(r#""fixture":"{TREE}""#)).count(), 1);
    assert_has(&page, &["Advice for this failure alone."]);
}

#[test]
fn several_runs_make_a_matrix() {
    let matrix = view(&with_runs(), &["broken.json", "correct.json", "--markdown", "-"]);
    assert_has(&matrix, &["2 runs", "| `timeout-process-tree` | ❌ | ✅ |", "| `cwd-isolation` |  | ✅ |"]);
}

#[test]
fn diff_tells_a_changed_runner_from_a_changed_rule() {
    let sandbox = with_runs();
    let diff = |old: &str, new: &str, code: i32, parts: &[&str]| {
        let finished = sandbox.cli(&["diff", old, new]);
        assert_eq!(finished.code, Some(code), "{}{}", finished.stdout, finished.stderr);
        assert_has(&finished.stdout, parts);
    };
    diff("correct.json", "broken.json", 1, &["Broken (", "timeout-process-tree (pass to fail)", "Not run this time"]);
    diff("broken.json", "correct.json", 0, &["Fixed (", "Added (", "0 regressions"]);
    diff("correct.json", "correct.json", 0, &["0 differences"]);
    for (change, code, said) in [
        (json!({"status": "fail", "revision": 99}), 0, "The rule changed"),
        (json!({"status": "unsupported"}), 1, "No longer supported"),
        (json!({"status": "error"}), 3, "Could not be judged"),
    ] {
        let mut changed = RUNS[1].clone();
        result_in(&mut changed, TREE).as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
        diff("correct.json", &sandbox.file("changed.json", changed.to_string()), code, &[said]);
    }
}

#[test]
fn a_report_reads_the_same_however_it_was_saved() {
    let sandbox = with_runs();
    let mut extended = RUNS[0].clone();
    (extended["later"], extended["results"][0]["later"], extended["runner"]["declares"]["later"]) =
        (1.into(), 2.into(), 3.into());
    let saved = format!("\u{feff}\n{extended:#}\n\n").replace('\n', "\r\n");
    let utf16: Vec<u8> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [saved.into_bytes(), utf16] {
        assert_eq!(
            view(&sandbox, &[&sandbox.file("saved.json", bytes), "--junit", "-"]),
            view(&sandbox, &["broken.json", "--junit", "-"])
        );
    }
}

#[test]
fn a_report_that_cannot_be_read_is_explained_and_nothing_is_overwritten() {
    let (sandbox, whole) = (with_runs(), format!("{:#}", RUNS[0]));
    let mistakes: [(&str, &[&str]); 6] = [
        (&whole[..whole.floor_char_boundary(3000)], &["cut short at line "]),
        (r#"{"format": 2, "results": {}}"#, &["`format` is 2", "Upgrade"]),
        (r#"{"name": "a package"}"#, &["not a report"]),
        ("<testsuites/>", &["not JSON", "line 1"]),
        (&whole.replacen("\"status\": \"fail\"", "\"status\": \"meh\"", 1), &["results[", "meh", "line "]),
        ("", &["empty"]),
    ];
    sandbox.file("page.html", "precious");
    for (content, parts) in mistakes {
        sandbox.file("bad.json", content);
        assert_has(
            &sandbox.refused(&["report", "correct.json", "bad.json", "--html", "page.html"]),
            &[parts, &["bad.json"]].concat(),
        );
        assert_has(&sandbox.refused(&["diff", "correct.json", "bad.json"]), parts);
    }
    assert_has(&sandbox.refused(&["report", "broken.json", "--html", "broken.json"]), &["named twice"]);
    assert_has(&sandbox.refused(&["report", "--html", "broken.json", "correct.json"]), &["looks like a report"]);
    assert_eq!(fs::read_to_string(sandbox.path("page.html")).unwrap(), "precious");
}

#[test]
fn hostile_text_cannot_command_a_terminal_or_a_workflow() {
    let sandbox = with_runs();
    let hostile =
        sandbox.file("hostile.json", with_suffix(&RUNS[0], "\n::stop-commands::x\n\x1b[2J\u{202e}%0A").to_string());
    let annotations = view(&sandbox, &[&hostile, "--annotations", "-"]);
    assert!(
        annotations.lines().all(|line| line.starts_with("::error title=") || line.starts_with("::warning title="))
            && !annotations.is_empty()
    );
    for shown in [
        annotations,
        view(&sandbox, &[&hostile]),
        view(&sandbox, &[&hostile, "--markdown", "-"]),
        view(&sandbox, &[&hostile, "--junit", "-"]),
        sandbox.cli(&["diff", &hostile, "broken.json"]).stdout,
    ] {
        assert!(
            !shown.contains(['\x1b', '\u{202e}']) && shown.lines().all(|line| !line.trim().starts_with("::stop")),
            "{shown}"
        );
    }
}

#[test]
fn the_json_and_the_junit_validate_against_their_schemas() {
    let Some(python) = tool("SHELL_CONTRACT_SCHEMAS", "a Python with jsonschema and lxml") else { return };
    let Some(xsd) = tool("SHELL_CONTRACT_JUNIT_XSD", "Jenkins' junit-10.xsd") else { return };
    let sandbox = with_runs();
    sandbox.file(
        "known.toml",
        "[[failure]]\nfixture = \"nul-in-output\"\nreason = \"why\"\n[[failure]]\nfixture = \"shell-dialect\"",
    );
    let rules = ["--fixture", "nul-in-output", "--fixture", "shell-dialect"];
    sandbox.file(
        "gated.json",
        sandbox.run(&[&["--fault", "nul-in-output", "--baseline", "known.toml"], &rules[..]].concat()).json.to_string(),
    );
    sandbox.file("hostile.json", with_suffix(&RUNS[0], &format!("{MARKUP}]]>\0\x1b\u{ffff}&")).to_string());
    view(&sandbox, &["broken.json", "gated.json", "hostile.json", "--junit", "all.xml"]);
    let check = "import json, sys, jsonschema, lxml.etree as xml
for name in ['broken.json', 'correct.json', 'gated.json']:
    jsonschema.validate(json.load(open(name)), json.load(open(sys.argv[1])))
junit = xml.parse('all.xml')
xml.XMLSchema(xml.parse(sys.argv[2])).assertValid(junit)
print([(suite.get('failures') == str(len(suite.findall('*/failure'))) != '0', len(suite.findall('.//img'))) for suite in junit.getroot()])";
    let finished =
        sandbox.finish(sandbox.program(&python).args(["-c", check, &in_checkout("docs/report.schema.json"), &xsd]));
    assert_eq!(finished.stdout.trim(), "[(True, 0), (True, 0), (True, 0)]", "{}", finished.stderr);
}

#[test]
fn the_page_works_in_chromium() {
    let Some(playwright) = tool("SHELL_CONTRACT_PLAYWRIGHT", "playwright-core and Chromium") else { return };
    let Some(node) = tool("SHELL_CONTRACT_NODE", "Node 20 or later") else { return };
    let sandbox = with_runs();
    sandbox.file("hostile.json", with_suffix(&RUNS[0], MARKUP).to_string());
    let [python, _] = adapter("");
    let tool = in_checkout("docs/examples/tools.py:shell");
    let rules = ["pipe-held-after-exit", "chatty-holder", "invalid-bytes", "pty-detection", TREE];
    let rules = rules.map(|rule| ["--fixture", rule]).concat();
    let ten_lines = sandbox.run(&[&rules[..], &["--python", &tool, "--", &python]].concat());
    sandbox.file("ten-lines.json", ten_lines.json.to_string());
    sandbox.file("reference.json", sandbox.run(&["--fixture", "pty-detection"]).json.to_string());
    let checked = Command::new(node)
        .arg(in_checkout("tests/page/check.mjs"))
        .arg(binary())
        .arg(sandbox.path("."))
        .env("SHELL_CONTRACT_PLAYWRIGHT", playwright)
        .env("HOME", &sandbox.home)
        .output()
        .unwrap();
    assert!(
        checked.status.success(),
        "{}{}",
        String::from_utf8_lossy(&checked.stdout),
        String::from_utf8_lossy(&checked.stderr)
    );
}
