//! Reports as text. A view judges nothing, and trusts no text: a report may have come from anywhere.

pub mod annotations;
mod changes;
mod gaps;
pub mod html;
pub mod issue;
pub mod junit;
pub mod markdown;
pub mod matrix;
pub mod terminal;
mod trials;

use self::gaps::gaps;
use crate::model::report::{Exploration, Level, Report, Rule, RuleResult, Runner, Standing, Status};
use crate::model::text;

const TO_FIX: &str = "To fix";
const MEASURED: &str = "Measured, and ready for .config/shell-contract.toml";
const NOT_JUDGED: &str = "Not judged";
const NO_VERDICT: &str = "Not judged, and needed to conform";

/// Such as "90 passed, 2 failed (1 must), 3 unsupported".
pub fn totals(report: &Report) -> String {
    let musts = report.with_status(Status::Fail).filter(|result| result.rule.level == Level::Must).count();
    let mut parts = vec![format!("{} passed", report.count(Status::Pass))];
    parts.push(match report.count(Status::Fail) {
        0 => "0 failed".into(),
        failed => format!("{failed} failed ({musts} must, {} should)", failed - musts),
    });
    let blocked = report.results.iter().filter(|result| result.is_blocked()).count();
    let others = [
        (blocked, "blocked"),
        (report.count(Status::Error), "could not be judged"),
        (report.count(Status::Unsupported) - blocked, "unsupported"),
        (report.count(Status::Skip), "skipped"),
    ];
    parts.extend(others.iter().filter(|(count, _)| *count > 0).map(|(count, word)| format!("{count} {word}")));
    parts.join(", ")
}

/// The failures that no other explains, in the order in which to fix them.
fn causes(report: &Report) -> Vec<&RuleResult> {
    report.failures().into_iter().filter(|failure| report.cause_of(failure).is_none()).collect()
}

fn ids(results: &[&RuleResult]) -> String {
    results.iter().map(|result| result.rule.fixture.as_str()).collect::<Vec<_>>().join(", ")
}

/// Such as "seen in 2 of 5 attempts".
fn frequency(result: &RuleResult) -> Option<String> {
    result.intermittent.map(|it| format!("seen in {} of {} attempts", it.seen, it.of))
}

/// What was measured of a runner, as one line of settings that spares the next run the measuring.
fn measured(runner: &Runner) -> Option<String> {
    let declares = Some(runner.measured_declarations()).filter(|all| !all.is_empty());
    let options = runner.measured_options.iter().map(|(key, value)| (key.clone(), value.as_str().into()));
    let all: serde_json::Map<_, _> = options.chain(declares.map(|all| ("declares".into(), all.into()))).collect();
    let table = serde::Serialize::serialize(&all, toml_edit::ser::ValueSerializer::new()).ok()?;
    (!all.is_empty()).then(|| format!("option = {table}"))
}

/// What a reader must know beside the totals, each with its label.
fn remarks(report: &Report) -> Vec<(&'static str, String)> {
    let cause = |cause: &RuleResult| {
        let cleared = Some(report.cleared_by(cause).len()).filter(|&count| count > 0);
        let notes = [
            cause.intermittent.map(|_| "intermittent".into()),
            cleared.map(|count| format!("should clear {count} more")),
        ];
        let notes = notes.into_iter().flatten().reduce(|a, b| format!("{a}; {b}"));
        notes.map_or_else(|| cause.rule.fixture.clone(), |notes| format!("{} ({notes})", cause.rule.fixture))
    };
    let causes = causes(report).into_iter().filter(|cause| cause.standing() != Some(Standing::Known)).map(cause);
    let failed_once: Vec<&RuleResult> = report.results.iter().filter(|result| result.failed_once()).collect();
    let explored = |it: Exploration| {
        let [commands, cases] =
            [(it.commands, "command"), (it.cases, "case")].map(|(n, noun)| text::count(n as usize, noun));
        format!("{commands} in {cases}, with the seed {}", it.seed)
    };
    let nothing = if report.judged_nothing() && !report.partial { "no rule passed or failed" } else { "" };
    let changed_packs = report.suite.packs.iter().filter_map(|pack| {
        let before = pack.baseline_sha256.as_ref()?;
        Some(format!("{} (its hash began with {before:.12}, and now with {:.12})", pack.name, pack.sha256))
    });
    let remarks = [
        ("Explored", report.exploration.map_or_else(String::new, explored)),
        (TO_FIX, causes.collect::<Vec<_>>().join(", ")),
        (MEASURED, measured(&report.runner).unwrap_or_default()),
        ("Seen to miss once, and not again", ids(&failed_once)),
        ("Packs that have changed since the baseline", changed_packs.collect::<Vec<_>>().join(", ")),
        ("Nothing was judged", nothing.into()),
    ];
    let gaps =
        gaps(report).into_iter().map(|gap| (if gap.is_essential { NO_VERDICT } else { NOT_JUDGED }, gap.to_string()));
    remarks.into_iter().filter(|(_, words)| !words.is_empty()).chain(gaps).chain(baseline_lines(report)).collect()
}

/// How a result stands to the baseline, in words.
fn standing_of(result: &RuleResult) -> Option<String> {
    let versus = result.baseline.as_ref()?;
    let standing = match versus.standing {
        Standing::Known => "a known failure",
        Standing::New => "a new failure, which the baseline does not list",
        Standing::Fixed => "it passes now, and the baseline still lists it as failing",
        Standing::Lost => "it passed when the baseline was written, and is now unsupported or blocked",
        Standing::Newer => "newer than the baseline",
        Standing::Unconfirmed => "the baseline does not list it, but it did not come again when its rule was repeated",
    };
    Some(versus.reason.as_ref().map_or_else(|| standing.into(), |reason| format!("{standing} ({reason})")))
}

/// One line for each kind of standing that the report has, and what to do about them.
fn baseline_lines(report: &Report) -> Vec<(&'static str, String)> {
    let kinds = [
        (Standing::New, "New failures"),
        (Standing::Lost, "No longer judged"),
        (Standing::Unconfirmed, "New failures that did not come again"),
        (Standing::Fixed, "Known failures that now pass"),
        (Standing::Newer, "Newer than the baseline"),
        (Standing::Known, "Known failures"),
    ];
    let line = |(standing, label): (Standing, &'static str)| {
        let name = |result: &RuleResult| match result.baseline.as_ref().and_then(|versus| versus.reason.as_ref()) {
            Some(reason) => format!("{} ({reason})", result.rule.fixture),
            None if standing == Standing::Newer => format!("{} ({})", result.rule.fixture, result.status),
            None => result.rule.fixture.clone(),
        };
        let names: Vec<String> =
            report.results.iter().filter(|result| result.standing() == Some(standing)).map(name).collect();
        (!names.is_empty()).then(|| (label, names.join(", ")))
    };
    let differs = report.results.iter().filter_map(RuleResult::standing).any(Standing::fails_the_run);
    let advice = (
        "The run differs from its baseline",
        "to accept that, repeat it with --update-baseline, and commit the file".into(),
    );
    kinds.into_iter().filter_map(line).chain(differs.then_some(advice)).collect()
}

/// The results under each topic, in the order of first appearance.
fn by_topic<T>(items: impl IntoIterator<Item = T>, topic: impl Fn(&T) -> String) -> Vec<(String, Vec<T>)> {
    let mut groups: Vec<(String, Vec<T>)> = Vec::new();
    for item in items {
        let topic = topic(&item);
        match groups.iter_mut().find(|(known, _)| *known == topic) {
            Some((_, group)) => group.push(item),
            None => groups.push((topic, vec![item])),
        }
    }
    groups
}

/// The labelled facts of a failure, an error or a pass that failed once, in the order that every view shows them.
fn facts(report: &Report, result: &RuleResult) -> Vec<(&'static str, String)> {
    let cause =
        report.cause_of(result).map(|cause| format!("{}: this probably has the same cause", cause.rule.fixture));
    // A rule's own diagnosis would be false of a failure that another explains.
    let failed = |text: &String| (result.status == Status::Fail && cause.is_none()).then(|| text.clone());
    let is_summarised = result.status == Status::Fail || result.status == Status::Error && result.kind.is_some();
    let observed = if !is_summarised || result.is_generated() { result.observed.as_ref() } else { None };
    let (following, blocked): (Vec<_>, Vec<_>) =
        report.cleared_by(result).into_iter().partition(|it| it.status == Status::Fail);
    [
        (
            "from pack",
            result
                .rule
                .fixture
                .split_once('/')
                .map(|(pack, _)| format!("{pack}: the rule and the advice are its author's words")),
        ),
        ("baseline", standing_of(result)),
        ("see first", cause.clone()),
        ("scenario", result.scenario.clone()),
        ("expected", result.expected.clone()),
        ("observed", Some(observed.unwrap_or(&result.summary).clone())),
        ("how often", frequency(result)),
        ("likely", failed(&result.rule.likely)),
        ("fix", failed(&result.rule.fix)),
        ("clears", (!following.is_empty()).then(|| format!("most likely {}", ids(&following)))),
        ("unblocks", Some(ids(&blocked))),
    ]
    .into_iter()
    .filter_map(|(label, text)| Some((label, text.filter(|text| !text.is_empty())?)))
    .collect()
}

/// The other findings of `explore` under one rule, a line each.
fn alike_lines(result: &RuleResult) -> String {
    result.alike.iter().map(|it| format!("{}; {} (--replay {})\n", it.observed, it.expected, it.replay)).collect()
}

/// The address of a built-in rule's source. Nothing else ever becomes a link.
fn source_url(rule: &Rule, source: &str) -> Option<String> {
    let (repository, number) = source.split_once('#')?;
    let is_name = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
    };
    let (owner, name) = repository.split_once('/')?;
    (!rule.is_outside() && is_name(owner) && is_name(name))
        .then_some(format!("https://github.com/{repository}/issues/{}", number.parse::<u32>().ok()?))
}

/// The survivors and the ended, each under the probe that started it, with its depth.
fn process_tree(result: &RuleResult) -> Vec<(usize, &crate::model::report::ProcessRecord)> {
    let processes = &result.evidence.processes;
    let mut rows = Vec::new();
    let children = |parent: Option<usize>, depth: usize| {
        (0..processes.len())
            .rev()
            .filter(move |&index| processes[index].parent == parent)
            .map(move |index| (depth, index))
    };
    let mut stack: Vec<_> = children(None, 0).collect();
    while let Some((depth, index)) = stack.pop() {
        rows.push((depth, &processes[index]));
        stack.extend(children(Some(index), depth + 1));
    }
    rows
}

/// The process tree as lines of text.
fn process_lines(result: &RuleResult) -> Vec<String> {
    let line = |(depth, process): (usize, &crate::model::report::ProcessRecord)| {
        let placement = if process.placement.is_empty() { String::new() } else { format!(" ({})", process.placement) };
        let fate = process.ended_ms.map_or("STILL ALIVE".into(), |ms| format!("ended at {ms} ms"));
        format!("{}{}{placement}: {fate}", "  ".repeat(depth.min(16)), process.name)
    };
    process_tree(result).into_iter().map(line).collect()
}

/// The timeline as lines of text.
fn timeline_lines(result: &RuleResult) -> Vec<String> {
    result
        .evidence
        .timeline
        .iter()
        .map(|moment| format!("{:>6} ms  {}: {}", moment.at_ms, moment.who, moment.what))
        .collect()
}
