//! The terminal view. It writes colour codes, which the stream drops where they are not wanted.

use std::fmt::Write;
use std::time::Duration;

use anstyle::{AnsiColor, Style};

use super::{MEASURED, TO_FIX, alike_lines, by_topic, facts, ids, process_lines, remarks, source_url, totals};
use crate::model::redaction::Redacted;
use crate::model::report::{
    About, CallRecord, Detection, Level, Observation, PackRecord, Report, Rule, RuleResult, Runner, Standing, Status,
};
use crate::model::text::{self, seconds};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const INDENT: &str = "      ";
const CAP: usize = 4000;

/// The width to wrap at. In a pipe there is none, so that each fact stays on one line.
#[derive(Clone, Copy)]
pub struct Terminal(pub Option<usize>);

/// How much to say of a run's failures.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Totals,
    /// Each cause once, in a few lines.
    Causes,
    Full,
}

fn badge(result: &RuleResult) -> String {
    let (word, colour) = match (result.status, result.rule.level) {
        _ if result.is_blocked() => ("block", AnsiColor::Yellow.on_default()),
        _ if result.failed_once() => ("pass?", AnsiColor::Yellow.on_default()),
        (Status::Pass, _) => ("pass", AnsiColor::Green.on_default()),
        (Status::Fail, Level::Must) => ("FAIL", AnsiColor::Red.on_default().bold()),
        (Status::Fail, Level::Should) => ("FAIL", AnsiColor::Yellow.on_default().bold()),
        (Status::Error, _) => ("ERROR", AnsiColor::Magenta.on_default().bold()),
        (Status::Unsupported, _) => ("n/a", DIM),
        (Status::Skip, _) => ("skip", DIM),
    };
    format!("{colour}{word:<5}{colour:#}")
}

/// A stranger's text must not become a link.
fn defanged(words: &str, outside: bool) -> String {
    if outside { text::defang(words) } else { words.to_owned() }
}

/// A call as it was sent. A timeout of an ordinary length is not worth a mention.
fn sent(call: &CallRecord) -> String {
    const ORDINARY_MS: std::ops::Range<u64> = 12_000..1_000_000;
    let command = call.does.clone().unwrap_or_else(|| format!("`{}`", text::shorten(&call.command, 200)));
    let mut ways: Vec<String> = (call.method == "start").then(|| "as a job".into()).into_iter().collect();
    ways.extend(call.timeout_ms.filter(|ms| !ORDINARY_MS.contains(ms)).map(|ms| format!("with a timeout of {ms} ms")));
    if ways.is_empty() { command } else { format!("{command} ({})", ways.join(", ")) }
}

/// The facts, with the call that they are about and its reply. An earlier command for the shell itself may be what broke it.
fn facts_with_calls(report: &Report, result: &RuleResult) -> Vec<(&'static str, String)> {
    let mut facts = facts(report, result);
    let calls = &result.evidence.calls;
    let up_to_subject = calls.iter().position(|call| call.is_subject).map_or(&calls[..], |at| &calls[..=at]);
    let Some((last, earlier)) = up_to_subject.split_last() else { return facts };
    if result.is_generated() {
        return facts;
    }
    let before = earlier.iter().rfind(|call| call.does.is_none()).map(|call| ("before", sent(call)));
    let reply = match last.reply.as_deref().map(|reply| text::line(reply, 3000)) {
        None => "none yet when this was observed".into(),
        Some(reply) if reply.is_empty() => "‹an empty text›".into(),
        Some(reply) => text::abridge(&reply, 240),
    };
    let place = facts.iter().position(|(label, _)| ["expected", "observed"].contains(label)).unwrap_or(0);
    facts.splice(place..place, before.into_iter().chain([("command", sent(last)), ("reply", reply)]));
    facts
}

impl Terminal {
    pub(super) fn wrap(self, words: &str, first: &str, rest: &str) -> String {
        let mut out = String::new();
        for (index, line) in text::block(words, CAP).lines().enumerate() {
            let first = if index == 0 { first } else { rest };
            let options =
                textwrap::Options::new(self.0.unwrap_or(usize::MAX)).initial_indent(first).subsequent_indent(rest);
            let _ = writeln!(
                out,
                "{}",
                textwrap::fill(line, options.break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation))
            );
        }
        out
    }

    fn labelled(self, label: &str, words: &str) -> String {
        let indent = if self.0.is_some_and(|width| width < 60) { "" } else { INDENT };
        self.wrap(words, &format!("{indent}{DIM}{label:<9}{DIM:#} "), &format!("{indent}{:10}", ""))
    }

    pub fn heading(self, runner: &Redacted<Runner>, site: Option<&str>, rules: usize) -> String {
        let runtime = runner.runtime.as_ref().map_or_else(String::new, |runtime| format!(" on {runtime}"));
        let mut out =
            self.wrap(&format!("Judging {}{runtime} by {}", runner.title(), text::count(rules, "rule")), "", "");
        out.extend(site.map(|site| self.wrap(&format!("Commands run at a site: {site}"), "", "")));
        let exceptions = runner.exceptions();
        if !exceptions.is_empty() {
            out += &self.wrap(&format!("It declares these exceptions: {}", exceptions.join(", ")), "", "");
        }
        out.extend(runner.notes.iter().map(|note| self.wrap(note, "Note: ", "")));
        out
    }

    /// One line for a result.
    pub fn row(self, result: &Redacted<RuleResult>) -> String {
        let id = text::line(&result.rule.fixture, 200);
        let detail = match result.status {
            Status::Pass if !result.failed_once() => seconds(Duration::from_millis(result.duration_ms)),
            _ => defanged(&text::line(&result.summary, 500), result.rule.is_outside()),
        };
        let room = self.0.map_or(usize::MAX, |width| width.saturating_sub(8 + id.len().max(34)));
        let detail = if detail.chars().count() > room {
            detail.chars().take(room.saturating_sub(1)).chain((room > 0).then_some('…')).collect()
        } else {
            detail
        };
        if detail.is_empty() {
            format!("{} {id}\n", badge(result))
        } else {
            format!("{} {id:<34} {DIM}{detail}{DIM:#}\n", badge(result))
        }
    }

    /// One line for a finding, while the run goes on.
    pub fn early_row(self, result: &Redacted<RuleResult>) -> String {
        let words = format!("{}: {}", result.rule.fixture, text::shorten(&text::line(&result.summary, 500), 160));
        self.wrap(&defanged(&words, result.rule.is_outside()), "Found in ", "  ")
    }

    pub fn topic(self, topic: &str) -> String {
        format!("\n{BOLD}{}{BOLD:#}\n", text::line(topic, 200))
    }

    /// The adapter's log, where that may hold the reason: for an error, or a runner that has died.
    fn log(self, result: &RuleResult) -> String {
        let has_died = result.kind.as_ref().is_some_and(|kind| kind.starts_with("dead-runner"));
        let log = if has_died || result.status == Status::Error { result.evidence.log.trim() } else { "" };
        self.labelled("log", &text::shorten(log, 800))
    }

    /// A failure, an error or a pass that failed once, as a bug report.
    fn detail(self, report: &Report, result: &RuleResult) -> String {
        let (rule, outside) = (&result.rule, result.rule.is_outside());
        let mut out =
            format!("\n{} {BOLD}{}{BOLD:#} ({})\n", badge(result), text::line(&rule.fixture, 200), rule.level);
        out += &self.wrap(&defanged(&rule.rule, outside), INDENT, INDENT);
        for (label, words) in facts_with_calls(report, result) {
            out += &self.labelled(label, &defanged(&words, outside));
        }
        if result.evidence.processes.len() > 1 && result.evidence.processes.len() <= 8 {
            out += &self.labelled("processes", &defanged(&process_lines(result).join("\n"), outside));
        }
        out += &self.log(result);
        if result.status != Status::Error && report.cause_of(result).is_none() {
            out += &self.labelled("seen in", &defanged(&rule.sources.join(", "), outside));
        }
        out += &self.labelled("also", &defanged(&alike_lines(result), outside));
        out += &Self(None).labelled("repro", result.repro.as_deref().unwrap_or(""));
        out + &Self(None).labelled("rerun", result.rerun.as_deref().unwrap_or(""))
    }

    /// What happened, the fix and the rules that it should clear. `others` could not be judged for the same reason.
    fn brief(self, report: &Report, result: &RuleResult, others: &[&RuleResult]) -> String {
        let (rule, outside) = (&result.rule, result.rule.is_outside());
        let title = format!("{} {BOLD}{}{BOLD:#} ({}) ", badge(result), text::line(&rule.fixture, 200), rule.level);
        let mut out = format!("\n{}", self.wrap(&defanged(&rule.rule, outside), &title, INDENT));
        for (label, words) in facts_with_calls(report, result).into_iter().filter(|(label, _)| *label != "scenario") {
            out += &self.labelled(label, &defanged(&words, outside));
        }
        out += &self.log(result);
        out += &self.labelled("also", &ids(others));
        // Any other has been shown in words.
        if result.is_generated() {
            out += &Self(None).labelled("repro", result.repro.as_deref().unwrap_or(""));
        }
        out
    }

    /// The causes, what could not be judged and what was seen once, and then how to go on.
    fn causes(self, report: &Report, troubles: &[&RuleResult]) -> String {
        // A failure is shown for itself if the baseline excuses its cause, since it then fails the run alone.
        let is_shown = |cause: &RuleResult| troubles.iter().any(|it| it.rule.fixture == cause.rule.fixture);
        let leading = troubles.iter().copied().filter(|result| !report.cause_of(result).is_some_and(is_shown));
        let reason = |result: &&RuleResult| match result.status {
            Status::Error => result.summary.replace(|c: char| c.is_ascii_digit(), ""),
            _ => result.rule.fixture.clone(),
        };
        let groups = by_topic(leading, reason);
        let Some((_, first)) = groups.first() else { return String::new() };
        let mut out: String = groups.iter().map(|(_, alike)| self.brief(report, alike[0], &alike[1..])).collect();
        out.push('\n');
        out.extend(first[0].rerun.as_ref().map(|rerun| Self(None).wrap(rerun, "rerun the first: ", "")));
        out + self
            .wrap(
                "Add --failed to run only these again, or --verbose for all the evidence and a repro in plain shell.",
                "",
                "",
            )
            .trim_end()
    }

    /// What follows the progress: the failures that are not known ones, and the totals.
    pub fn conclusion(self, report: &Redacted<Report>, detail: Detail) -> String {
        let mut troubles = report.failures();
        troubles.retain(|failure| failure.standing() != Some(Standing::Known));
        troubles.extend(report.with_status(Status::Error).chain(report.results.iter().filter(|it| it.failed_once())));
        let mut out = match detail {
            Detail::Totals => String::new(),
            Detail::Causes => self.causes(report, &troubles),
            Detail::Full => troubles.iter().map(|result| self.detail(report, result)).collect(),
        };
        out.push('\n');
        out.extend(report.leftovers.iter().map(|leftover| self.wrap(leftover, "Left behind: ", "  ")));
        let mut remarks = remarks(report);
        let measured = remarks.extract_if(.., |(label, _)| *label == MEASURED).next();
        out.extend(measured.map(|(label, line)| Self(None).wrap(&line, &format!("{label}: "), "")));
        remarks.retain(|(label, _)| detail != Detail::Causes || *label != TO_FIX);
        out.extend(remarks.iter().map(|(label, words)| self.wrap(&text::defang(words), &format!("{label}: "), "  ")));
        let partial = if report.partial { "Interrupted, so this is partial. " } else { "" };
        let took = seconds(Duration::from_millis(report.duration_ms));
        out + &self.wrap(&format!("{partial}{}: {} in {took}", report.runner.title(), totals(report)), "", "  ")
    }

    pub fn topic_of(self, rule: &Rule) -> String {
        match rule.fixture.split_once('/') {
            Some((pack, _)) => text::defang(&format!("Pack {pack}: {}", rule.topic)),
            None => rule.topic.clone(),
        }
    }

    /// The list of rules.
    pub fn rules(self, rules: &[&Rule]) -> String {
        let mut out = String::new();
        for (topic, rules) in by_topic(rules, |rule| self.topic_of(rule)) {
            out += &self.topic(&topic);
            for rule in rules {
                let (first, words) = (
                    format!("  {:<34} {DIM}{:<6}{DIM:#} ", rule.fixture, rule.level.to_string()),
                    defanged(&rule.rule, rule.is_outside()),
                );
                out += &match self.0 {
                    Some(..90) => {
                        format!("  {} {DIM}{}{DIM:#}\n{}", rule.fixture, rule.level, self.wrap(&words, "    ", "    "))
                    }
                    _ => self.wrap(&words, &first, &" ".repeat(44)),
                };
            }
        }
        format!("{}\n{}\n", out.trim_start(), text::count(rules.len(), "rule"))
    }

    /// What each outside pack says about itself, and its hash.
    pub fn packs(self, packs: &[(&PackRecord, &About)]) -> String {
        let entry = |(record, about): &(&PackRecord, &About)| {
            let facts = about.facts(record).map(|(label, words)| (label, text::defang(&words)));
            self.entry(&record.name, "", &facts.each_ref().map(|(label, words)| (*label, words.as_str()))) + "\n"
        };
        packs.iter().map(entry).collect()
    }

    /// One rule in full.
    pub fn explanation(self, rule: &Rule, scenarios: &[String]) -> String {
        let outside = rule.is_outside();
        let source =
            |source: &String| source_url(rule, source).map_or_else(|| source.clone(), |url| format!("{source}  {url}"));
        let sections = [
            ("why", rule.reason.clone()),
            ("scenarios", scenarios.join("\n")),
            ("likely", rule.likely.clone()),
            ("fix", rule.fix.clone()),
            ("builds on", rule.builds_on.join(", ")),
            ("seen in", rule.sources.iter().map(source).collect::<Vec<_>>().join("\n")),
        ];
        let mut out = format!("{BOLD}{}{BOLD:#} ({}, revision {})\n", rule.fixture, rule.level, rule.revision);
        out += &self.wrap(&defanged(&rule.rule, outside), INDENT, INDENT);
        out.extend(sections.iter().map(|(label, words)| self.labelled(label, &defanged(words, outside))));
        out
    }

    /// What a runner declares, beside what it was seen to do.
    pub fn detection(self, detection: &Redacted<Detection>) -> String {
        let mut out = self.wrap(&detection.runner.title(), "", "");
        out.extend(detection.runner.notes.iter().map(|note| self.wrap(note, "Note: ", "")));
        let _ = writeln!(out, "\n{BOLD}{:<18}{:<16}observed{BOLD:#}", "", "declared");
        for Observation { key, declared, observed } in &detection.observations {
            let observed = observed.clone().unwrap_or_else(|why| format!("not seen: {why}"));
            out +=
                &self.wrap(&observed, &format!("{key:<18}{:<16}", declared.as_deref().unwrap_or("-")), &" ".repeat(34));
        }
        out.extend(
            super::measured(&detection.runner).map(|line| Self(None).wrap(&line, &format!("\n{MEASURED}: "), "")),
        );
        out.extend(detection.leftovers.iter().map(|leftover| self.wrap(leftover, "Left behind: ", "  ")));
        out
    }

    /// A name, and facts about it.
    pub fn entry(self, name: &str, summary: &str, facts: &[(&str, &str)]) -> String {
        let facts: String = facts.iter().map(|(label, words)| self.labelled(label, words)).collect();
        format!(
            "{BOLD}{name}{BOLD:#}\n{}{facts}",
            summary.lines().map(|line| self.wrap(line, INDENT, INDENT)).collect::<String>()
        )
    }
}
