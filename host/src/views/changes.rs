//! Two reports side by side, for a terminal.

use std::fmt::Write;

use super::terminal::Terminal;
use crate::model::redaction::Redacted;
use crate::model::report::{Change, Difference, Report};
use crate::model::text;

fn heading(change: Change) -> &'static str {
    match change {
        Change::Broken => "Broken",
        Change::NoLongerSupported => "No longer supported",
        Change::NotJudged => "Could not be judged this time",
        Change::RuleChanged => "The rule changed, so the runner may be as it was",
        Change::Fixed => "Fixed",
        Change::NewlySupported => "Newly supported",
        Change::Added => "Added",
        Change::Other => "Otherwise different",
        Change::NotRun => "Not run this time",
    }
}

fn line(Difference { old, new, .. }: &Difference<'_>) -> Option<String> {
    let latest = new.or(*old)?;
    let statuses: Vec<String> = [old, new]
        .into_iter()
        .flatten()
        .map(|result| if result.is_blocked() { "blocked".into() } else { result.status.to_string() })
        .collect();
    let revised = old.filter(|old| old.rule.revision != latest.rule.revision);
    let revised =
        revised.map_or_else(String::new, |old| format!(", revision {} to {}", old.rule.revision, latest.rule.revision));
    let summary = new.filter(|new| new.status != crate::model::report::Status::Pass);
    let summary = summary.map_or_else(String::new, |new| format!(": {}", new.summary));
    Some(text::defang(&text::line(
        &format!("{} ({}{revised}){summary}", latest.rule.fixture, statuses.join(" to ")),
        600,
    )))
}

/// What differs besides the results.
fn settings(old: &Report, new: &Report) -> Vec<String> {
    let describe = |report: &Report| {
        let packs: Vec<String> =
            report.suite.packs.iter().map(|pack| format!("{} {:.8}", pack.name, pack.sha256)).collect();
        [
            ("Runner", report.runner.title()),
            ("Runtime", report.runner.runtime.clone().unwrap_or_default()),
            ("Site", report.system.site.clone().unwrap_or("this machine".into())),
            ("System", format!("{} {}", report.system.os, report.system.arch)),
            ("Suite", format!("{} ({})", report.suite.version, packs.join(", "))),
        ]
    };
    let pairs = describe(old).into_iter().zip(describe(new)).filter(|(before, after)| before != after);
    let mut lines: Vec<String> =
        pairs.map(|((what, before), (_, after))| format!("{what}: {before}, then {after}")).collect();
    let [before, after] = [old, new].map(|report| serde_json::json!(report.runner.declares));
    let keys: std::collections::BTreeSet<&String> =
        [&before, &after].into_iter().filter_map(|all| all.as_object()).flat_map(|all| all.keys()).collect();
    let declared = keys.into_iter().filter(|&key| before[key] != after[key]);
    lines.extend(declared.map(|key| format!("Declares {key}: {}, then {}", before[key], after[key])));
    lines.extend(new.partial.then(|| "The new run was interrupted".into()));
    lines.extend(new.leftovers.iter().map(|what| format!("The new run left behind: {what}")));
    lines
}

impl Terminal {
    pub fn changes(self, old: &Redacted<Report>, new: &Redacted<Report>, differences: &[Difference<'_>]) -> String {
        let mut out: String =
            settings(old, new).iter().map(|line| self.wrap(&text::line(line, 600), "", "  ")).collect();
        for group in differences.chunk_by(|a, b| a.change == b.change) {
            out += &self.topic(&format!("{} ({})", heading(group[0].change), group.len()));
            out.extend(group.iter().filter_map(line).map(|line| self.wrap(&line, "  ", "    ")));
        }
        let regressions = differences.iter().filter(|difference| difference.change.is_regression()).count();
        let _ = writeln!(
            out,
            "\n{}, {}",
            text::count(differences.len(), "difference"),
            text::count(regressions, "regression")
        );
        out.trim_start().to_owned()
    }
}
