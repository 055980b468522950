//! The HTML view: the page in `host/page`, with the reports inside it as data.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use include_dir::{Dir, include_dir};
use serde::Serialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{causes, source_url};
use crate::model::redaction::Redacted;
use crate::model::report::{Attempt, Evidence, Intermittent, Report, Rule, RuleResult, Status, Versus};
use crate::model::text;

static PAGE: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/host/page");
const CAP: usize = 4000;

/// A result without its rule's texts, which the page holds once.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row<'a> {
    rule: usize,
    status: Status,
    summary: &'a str,
    duration_ms: u64,
    likely: Option<&'a str>,
    fix: Option<&'a str>,
    kind: Option<&'a str>,
    scenario: Option<&'a str>,
    expected: Option<&'a str>,
    observed: Option<&'a str>,
    #[serde(flatten)]
    evidence: &'a Evidence,
    attempts: Option<&'a [Attempt]>,
    rerun: Option<&'a str>,
    repro: Option<&'a str>,
    alike: Option<String>,
    cause: Option<&'a str>,
    blocked_by: Option<&'a [String]>,
    intermittent: Option<Intermittent>,
    baseline: Option<&'a Versus>,
}

fn row<'a>(report: &'a Report, result: &'a RuleResult, rule: usize) -> Row<'a> {
    let cause = report.cause_of(result);
    let has_advice = result.status == Status::Fail;
    Row {
        rule,
        status: result.status,
        summary: &result.summary,
        duration_ms: result.duration_ms,
        likely: has_advice.then_some(&result.rule.likely),
        fix: has_advice.then_some(&result.rule.fix),
        kind: result.kind.as_deref(),
        scenario: result.scenario.as_deref(),
        expected: result.expected.as_deref(),
        observed: result.observed.as_deref(),
        evidence: &result.evidence,
        attempts: (matches!(result.status, Status::Fail | Status::Error) || result.failed_once())
            .then_some(&result.attempts),
        rerun: result.rerun.as_deref(),
        repro: result.repro.as_deref(),
        alike: Some(super::alike_lines(result)).filter(|lines| !lines.is_empty()),
        cause: cause.map(|cause| cause.rule.fixture.as_str()),
        blocked_by: result.is_blocked().then_some(&result.blocked_by),
        intermittent: result.intermittent,
        baseline: result.baseline.as_ref(),
    }
}

fn rule(rule: &Rule) -> Value {
    let source = |text: &String| json!({"text": text, "url": source_url(rule, text)});
    let mut value = json!(rule);
    (value["outside"], value["sources"]) = (rule.is_outside().into(), rule.sources.iter().map(source).collect());
    value
}

/// Drops what is absent, and makes every text safe to show.
fn cleaned(mut value: Value) -> String {
    fn clean(value: &mut Value) {
        match value {
            Value::String(words) if words.len() > CAP || !words.bytes().all(|byte| matches!(byte, b' '..=b'~')) => {
                *words = text::block(words, CAP);
            }
            Value::Array(items) => items.iter_mut().for_each(clean),
            Value::Object(fields) => {
                fields.retain(|_, field| !field.is_null());
                fields.values_mut().for_each(clean);
            }
            _ => {}
        }
    }
    clean(&mut value);
    // No text can then close the script element that holds it.
    value.to_string().replace('<', "\\u003c")
}

fn data(reports: &[Redacted<Report>]) -> String {
    let (mut rules, mut places) = (Vec::new(), HashMap::new());
    let mut runs = Vec::new();
    for report in reports {
        let results: Vec<Row<'_>> = (report.results.iter())
            .map(|result| {
                // A failure may have advice of its own, and a release may reword a rule. It is still the same rule.
                let Rule { fixture, revision, level, .. } = &result.rule;
                let place = *places.entry((fixture, revision, level)).or_insert_with(|| {
                    rules.push(cleaned(rule(&Rule {
                        likely: String::new(),
                        fix: String::new(),
                        ..result.rule.clone()
                    })));
                    rules.len() - 1
                });
                row(report, result, place)
            })
            .collect();
        runs.push(cleaned(json!({
            "title": report.runner.title(),
            "fileName": report.file_name,
            "startedAt": report.started_at,
            "runner": report.runner,
            "exceptions": report.runner.exceptions(),
            "gaps": super::gaps(report),
            "measured": super::measured(&report.runner),
            "causes": causes(report).iter().map(|cause| &cause.rule.fixture).collect::<Vec<_>>(),
            "system": report.system,
            "suite": report.suite,
            "partial": report.partial,
            "durationMs": report.duration_ms,
            "leftovers": report.leftovers,
            "results": results,
        })));
    }
    format!(r#"{{"rules":[{}],"runs":[{}]}}"#, rules.join(","), runs.join(","))
}

/// The page's files of one kind, in the order of their names. The script's hash is of LF line ends.
fn joined(extension: &str) -> String {
    let mut files: Vec<_> =
        PAGE.files().filter(|file| file.path().extension().is_some_and(|its| its == extension)).collect();
    files.sort_by_key(|file| file.path());
    files.iter().filter_map(|file| file.contents_utf8()).collect::<String>().replace("\r\n", "\n")
}

pub fn page(reports: &[Redacted<Report>]) -> String {
    let script = joined("js");
    joined("html")
        .replacen("/*SCRIPT-HASH*/", &BASE64_STANDARD.encode(Sha256::digest(&script)), 1)
        .replacen("/*STYLE*/", &joined("css"), 1)
        .replacen("/*SCRIPT*/", &script, 1)
        .replacen("/*DATA*/", &data(reports), 1)
}
