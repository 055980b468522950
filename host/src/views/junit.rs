//! The JUnit view. It keeps to what both Ant's schema and Jenkins' accept.

use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::{facts, process_lines, remarks, standing_of, timeline_lines};
use crate::model::redaction::Redacted;
use crate::model::report::{Report, RuleResult, Standing, Status};
use crate::model::text;

const CAP: usize = 16_000;

/// XML has no way to carry control characters, so they are dropped.
fn attribute(words: &str) -> String {
    text::line(words, 1000)
}

fn seconds(ms: u64) -> String {
    format!("{}.{:03}", ms / 1000, ms % 1000)
}

/// The element that says how a case went, and its message. A plain pass has none.
fn verdict(result: &RuleResult) -> Option<(&'static str, String)> {
    let with_standing =
        || standing_of(result).map_or_else(|| result.summary.clone(), |said| format!("{said}: {}", result.summary));
    let element = match (result.status, result.standing()) {
        (Status::Error, _) => "error",
        _ if result.lacks_evidence => "error",
        (_, Some(Standing::Fixed | Standing::Lost)) => "failure",
        (Status::Pass, _) if result.failed_once() => "system-out",
        (Status::Pass, _) => return None,
        (Status::Fail, None | Some(Standing::New)) => "failure",
        _ => "skipped",
    };
    Some((element, if result.rule.is_outside() { text::defang(&with_standing()) } else { with_standing() }))
}

fn details(report: &Report, result: &RuleResult) -> String {
    let calls = result.evidence.calls.iter().flat_map(|call| {
        [
            ("command", call.does.clone().unwrap_or_else(|| call.command.clone())),
            ("reply", call.reply.clone().unwrap_or_default()),
        ]
    });
    let rest = [
        ("timeline", format!("\n{}", timeline_lines(result).join("\n"))),
        ("processes", format!("\n{}", process_lines(result).join("\n"))),
        ("seen in", result.rule.sources.join(", ")),
        ("also", super::alike_lines(result)),
        ("repro", result.repro.clone().unwrap_or_default()),
        ("rerun", result.rerun.clone().unwrap_or_default()),
    ];
    let labelled =
        facts(report, result).into_iter().chain(calls).chain(rest).filter(|(_, words)| !words.trim().is_empty());
    let body = labelled.fold(result.rule.rule.clone(), |all, (label, words)| format!("{all}\n{label}: {words}"));
    text::disarm(&text::block(&if result.rule.is_outside() { text::defang(&body) } else { body }, CAP))
}

fn case(xml: &mut Writer<Vec<u8>>, suite: &str, report: &Report, result: &RuleResult) -> io::Result<()> {
    let (name, class) = (attribute(&result.rule.fixture), attribute(&format!("{suite}.{}", result.rule.topic)));
    let time = seconds(result.duration_ms);
    let case =
        xml.create_element("testcase").with_attributes([("name", &*name), ("classname", &class), ("time", &time)]);
    let Some((element, message)) = verdict(result) else { return case.write_empty().map(drop) };
    case.write_inner_content(|xml| {
        if element == "system-out" {
            return xml.create_element(element).write_text_content(BytesText::new(&details(report, result))).map(drop);
        }
        let verdict = xml.create_element(element).with_attribute(("message", &*attribute(&message)));
        if element == "skipped" {
            return verdict.write_empty().map(drop);
        }
        let kind = result.rule.level.to_string();
        verdict.with_attribute(("type", &*kind)).write_text_content(BytesText::new(&details(report, result))).map(drop)
    })
    .map(drop)
}

fn suite(xml: &mut Writer<Vec<u8>>, id: usize, report: &Report) -> io::Result<()> {
    let name = attribute(&format!("{} on {}", report.runner.title(), report.system.os));
    let count = |wanted: &str| {
        report.results.iter().filter_map(verdict).filter(|(element, _)| *element == wanted).count().to_string()
    };
    let started = report.started_at.as_deref().and_then(|time| humantime::parse_rfc3339(time).ok());
    let started = humantime::format_rfc3339_seconds(started.unwrap_or(std::time::UNIX_EPOCH)).to_string();
    let attributes = [
        ("name", name.clone()),
        ("package", "shell-contract".into()),
        ("id", id.to_string()),
        ("timestamp", started.trim_end_matches('Z').into()),
        ("hostname", "localhost".into()),
        ("tests", report.results.len().to_string()),
        ("failures", count("failure")),
        ("errors", count("error")),
        ("skipped", count("skipped")),
        ("time", seconds(report.duration_ms)),
    ];
    let partial = report.partial.then(|| "The run was interrupted, so this is partial.".to_owned());
    let troubles: Vec<String> =
        partial.into_iter().chain(report.leftovers.iter().map(|what| format!("Left behind: {what}"))).collect();
    let suite =
        xml.create_element("testsuite").with_attributes(attributes.iter().map(|(key, value)| (*key, value.as_str())));
    suite
        .write_inner_content(|xml| {
            xml.create_element("properties").write_inner_content(|xml| {
                let version = attribute(&report.suite.version);
                xml.create_element("property")
                    .with_attributes([("name", "shell-contract"), ("value", &version)])
                    .write_empty()
                    .map(drop)
            })?;
            // Viewers split a class name at its dots.
            let mut in_order = report.failures().into_iter().chain(report.results_other_than(Status::Fail));
            in_order.try_for_each(|result| case(xml, &name.replace('.', "_"), report, result))?;
            let remarks: String = remarks(report).iter().map(|(label, words)| format!("{label}: {words}\n")).collect();
            let remarks = text::disarm(&text::block(&text::defang(&remarks), CAP));
            xml.create_element("system-out").write_text_content(BytesText::new(&remarks))?;
            xml.create_element("system-err")
                .write_text_content(BytesText::new(&text::disarm(&text::block(&troubles.join("\n"), CAP))))
                .map(drop)
        })
        .map(drop)
}

pub fn reports(reports: &[Redacted<Report>]) -> String {
    let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
    // Writing to memory cannot fail.
    let _ = xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)));
    let _ = xml
        .create_element("testsuites")
        .write_inner_content(|xml| reports.iter().enumerate().try_for_each(|(id, report)| suite(xml, id, report)));
    String::from_utf8_lossy(&xml.into_inner()).into_owned() + "\n"
}
