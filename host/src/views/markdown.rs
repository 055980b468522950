//! The Markdown view, for job summaries and trackers.
//!
//! Only the built-in rules' own prose is set as text. Everything else goes in code, where no
//! renderer makes a link, a mention or an image of it.

use std::fmt::Write;

use super::{by_topic, facts, process_lines, remarks, source_url, timeline_lines, totals};
use crate::model::redaction::Redacted;
use crate::model::report::{About, Level, PackRecord, Report, Rule, RuleResult, Standing, Status};
use crate::model::text;

const CAP: usize = 4000;

fn longest_backtick_run(words: &str) -> usize {
    words.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// A code span. Markup's own characters are swapped for look-alikes, for renderers that split
/// table cells, or find HTML, before they find code.
pub(super) fn code(words: &str) -> String {
    let words = text::line(words, CAP)
        .replace('`', "'")
        .replace('|', "¦")
        .replace('<', "‹")
        .replace('>', "›")
        .replace("](", "] (");
    if words.is_empty() { words } else { format!("`{words}`") }
}

pub(super) fn fenced(language: &str, words: &str) -> String {
    fenced_up_to(CAP, language, words)
}

pub(super) fn fenced_up_to(cap: usize, language: &str, words: &str) -> String {
    let words = text::disarm(&text::block(words, cap));
    let fence = "`".repeat(longest_backtick_run(&words).max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n\n", words.trim_end())
}

/// A rule's own words. A report can claim that any rule is built in, so even these are escaped.
pub(super) fn prose(rule: &Rule, words: &str) -> String {
    let could_link = |words: &str| ["://", "www.", "@", "#"].iter().any(|sign| words.contains(sign));
    let words = text::line(words, CAP);
    if rule.is_outside()
        || words.matches('`').count() % 2 == 1
        || could_link(&words.split('`').step_by(2).collect::<String>())
    {
        return code(&words);
    }
    let escape = |plain: &str| {
        plain.chars().flat_map(|c| "\\*_[]<>|&~$".contains(c).then_some('\\').into_iter().chain([c])).collect()
    };
    words.split('`').enumerate().map(|(index, part)| if index % 2 == 0 { escape(part) } else { code(part) }).collect()
}

pub(super) fn sources(rule: &Rule) -> String {
    let source =
        |source: &String| source_url(rule, source).map_or_else(|| code(source), |url| format!("[{source}]({url})"));
    rule.sources.iter().map(source).collect::<Vec<_>>().join(", ")
}

pub(super) fn mark(result: &RuleResult) -> &'static str {
    match (result.status, result.rule.level) {
        _ if result.is_blocked() => "⛔ blocked",
        _ if result.failed_once() => "👀 pass, but seen to miss once",
        (Status::Pass, _) => "✅ pass",
        (Status::Fail, _) if result.standing() == Some(Standing::Known) => "📌 known failure",
        (Status::Fail, Level::Must) => "❌ fail",
        (Status::Fail, Level::Should) => "⚠️ fail",
        (Status::Error, _) => "❓ error",
        (Status::Unsupported, _) => "unsupported",
        (Status::Skip, _) => "skip",
    }
}

/// The system, and what the runner is and declares.
pub(super) fn setting(report: &Report) -> String {
    let system = format!("{} {}, shell {}", report.system.os, report.system.arch, report.system.shell);
    let mut out = format!("shell-contract {} on {}", code(&report.suite.version), code(&system));
    if let Some(runtime) = &report.runner.runtime {
        let _ = write!(out, ", with {}", code(runtime));
    }
    if let Some(site) = &report.system.site {
        let _ = write!(out, ". Commands ran at {}", code(site));
    }
    let exceptions = report.runner.exceptions();
    if !exceptions.is_empty() {
        let _ = write!(out, ". Declared exceptions: {}", code(&exceptions.join(", ")));
    }
    out + ".\n\n"
}

pub(super) fn findings(report: &Report, result: &RuleResult) -> String {
    let rule = &result.rule;
    let mut out = format!("> {}\n\n", prose(rule, &rule.rule));
    for (label, words) in facts(report, result) {
        let words = if matches!(label, "likely" | "fix" | "scenario") { prose(rule, &words) } else { code(&words) };
        let _ = writeln!(out, "- **{}{}:** {words}", label[..1].to_uppercase(), &label[1..]);
    }
    if !rule.sources.is_empty() && result.status == Status::Fail && report.cause_of(result).is_none() {
        let _ = writeln!(out, "- **Seen in:** {}", sources(rule));
    }
    out + "\n"
}

pub(super) fn evidence(result: &RuleResult) -> String {
    let mut out = String::new();
    for call in &result.evidence.calls {
        let deadline = call.timeout_ms.map_or_else(String::new, |ms| format!(", with a deadline of {ms} ms"));
        let does = call.does.as_ref().map_or_else(String::new, |does| format!(", runs {}", prose(&result.rule, does)));
        let _ = write!(
            out,
            "The command, sent by {}{deadline}{does}:\n\n{}",
            code(&call.method),
            fenced("sh", &call.command)
        );
        if let Some(reply) = &call.reply {
            let _ = write!(out, "The runner's reply:\n\n{}", fenced("text", reply));
        }
    }
    let sections = [
        ("To see it without the suite", result.repro.clone().unwrap_or_default()),
        ("Other findings of this kind", super::alike_lines(result)),
        ("Timeline", timeline_lines(result).join("\n")),
        ("Processes at the verdict", process_lines(result).join("\n")),
        ("The end of the adapter's log", result.evidence.log.clone()),
        ("To run this rule again", result.rerun.clone().unwrap_or_default()),
    ];
    for (title, body) in sections.iter().filter(|(_, body)| !body.is_empty()) {
        let _ = write!(out, "{title}:\n\n{}", fenced("text", body));
    }
    out
}

pub fn report(report: &Redacted<Report>) -> String {
    let mut out =
        format!("## shell-contract: {}\n\n**{}.** {}", code(&report.runner.title()), totals(report), setting(report));
    if report.partial {
        out += "**This report is partial:** the run was interrupted.\n\n";
    }
    for leftover in &report.leftovers {
        let _ = writeln!(out, "**Left behind:** {}\n", code(leftover));
    }
    for (label, words) in remarks(report) {
        let _ = writeln!(out, "**{label}:** {}\n", code(&words));
    }
    let failed_once = report.results.iter().filter(|result| result.failed_once());
    for result in report.failures().into_iter().chain(report.with_status(Status::Error)).chain(failed_once) {
        // A job summary may hold 1 MiB.
        if out.len() > 850_000 {
            out += "The other failures are only in the table below.\n\n";
            break;
        }
        let _ = write!(
            out,
            "### {}: {} ({})\n\n{}",
            mark(result),
            code(&result.rule.fixture),
            result.rule.level,
            findings(report, result)
        );
        if out.len() < 600_000 {
            let _ = write!(out, "<details><summary>Evidence</summary>\n\n{}</details>\n\n", evidence(result));
        }
    }
    let _ = write!(
        out,
        "<details><summary>All {}</summary>\n\n| Topic | Rule | Level | Result | |\n|---|---|---|---|---|\n",
        text::count(report.results.len(), "rule")
    );
    for (_, results) in by_topic(&report.results, |result| result.rule.topic.clone()) {
        for result in results {
            let (rule, detail) = (
                &result.rule,
                if result.status == Status::Pass { String::new() } else { code(&text::shorten(&result.summary, 200)) },
            );
            let _ = writeln!(
                out,
                "| {} | {} | {} | {} | {detail} |",
                prose(rule, &rule.topic),
                code(&rule.fixture),
                rule.level,
                mark(result)
            );
        }
    }
    out + "\n</details>\n"
}

/// The contract: every rule, with its reason, fix and sources.
pub fn contract(packs: &[(&PackRecord, &About)], rules: &[(&Rule, Vec<String>)]) -> String {
    let musts = rules.iter().filter(|(rule, _)| rule.level == Level::Must).count();
    let mut out = format!(
        "# The contract\n\n<!-- Written by `shell-contract fixtures --markdown docs/contract.md`. Edit the fixtures, not this page. -->\n\n\
         {}: {musts} `must` and {} `should`. Breaking a `must` rule is wrong in every runner that the rule applies to. \
         A `should` rule fails a run only with `--strict`.\n",
        text::count(rules.len(), "rule"),
        rules.len() - musts
    );
    for (record, about) in packs {
        let _ = write!(out, "\nThe pack {} says of itself:\n\n", code(&record.name));
        for (label, words) in about.facts(record).iter().filter(|(_, words)| !words.is_empty()) {
            let _ = writeln!(out, "- {label}: {}", code(words));
        }
    }
    for (_, rules) in by_topic(rules, |(rule, _)| rule.topic.clone()) {
        let _ = write!(out, "\n## {}\n", prose(rules[0].0, &rules[0].0.topic));
        for (rule, scenarios) in rules {
            // These rules were loaded, and not read from a report, so one that is built in really is. None is in a table.
            let prose = |rule: &Rule, words: &str| match prose(rule, words) {
                safe if rule.is_outside() => safe,
                safe => safe.replace('¦', "|").replace('‹', "<").replace('›', ">"),
            };
            let _ = write!(
                out,
                "\n### {}\n\n**{}:** {} {}\n\n",
                code(&rule.fixture),
                rule.level,
                prose(rule, &rule.rule),
                prose(rule, &rule.reason)
            );
            let items = [
                ("Scenarios", prose(rule, &scenarios.join("; "))),
                ("Likely cause", prose(rule, &rule.likely)),
                ("Fix", prose(rule, &rule.fix)),
                ("Sources", sources(rule)),
            ];
            for (label, words) in items.iter().filter(|(_, words)| !words.is_empty()) {
                let _ = writeln!(out, "- {label}: {words}");
            }
        }
    }
    out
}
