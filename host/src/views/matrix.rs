//! Several runs in Markdown: a table of the runs, and a matrix of rules by run.

use std::collections::HashMap;
use std::fmt::Write;

use super::causes;
use super::markdown::code;
use crate::model::redaction::Redacted;
use crate::model::report::{Level, Report, RuleResult, Standing, Status};
use crate::model::text;

/// Past this many runs a table is split, so that it can still be read.
const COLUMNS: usize = 20;
/// A job summary may hold 1 MiB, which is about 800 runs with every rule.
const MOST_RUNS_IN_FULL: usize = 500;
const LEGEND: &str = "✅ pass, ❌ a `must` rule fails, ⚠️ a `should` rule fails, 📌 a known failure, ❓ could not be judged, \
                      ⛔ blocked by another rule's failure, 👀 a pass that was seen to miss once, \
                      · unsupported or skipped. An empty cell was not run.";

fn cell(result: Option<&RuleResult>) -> &'static str {
    match result.map(|result| (result.status, result.rule.level, result.standing())) {
        None => "",
        _ if result.is_some_and(RuleResult::is_blocked) => "⛔",
        _ if result.is_some_and(RuleResult::failed_once) => "👀",
        Some((Status::Pass, ..)) => "✅",
        Some((Status::Fail, _, Some(Standing::Known))) => "📌",
        Some((Status::Fail, Level::Must, _)) => "❌",
        Some((Status::Fail, ..)) => "⚠️",
        Some((Status::Error, ..)) => "❓",
        Some(_) => "·",
    }
}

fn run_row(number: usize, report: &Report) -> String {
    let failed = |level| report.with_status(Status::Fail).filter(|result| result.rule.level == level).count();
    let remarks = [(report.partial, " (partial)"), (!report.leftovers.is_empty(), " (left something behind)")];
    format!(
        "| {number} | {}{} | {} | {} | {} | {} | {} | {} | {} | {} s |\n",
        code(&text::shorten(&report.runner.title(), 200)),
        remarks.iter().filter(|(applies, _)| *applies).map(|(_, remark)| *remark).collect::<String>(),
        code(&text::shorten(report.runner.runtime.as_deref().unwrap_or(""), 60)),
        code(&text::shorten(&format!("{}, {}", report.system.os, report.system.shell), 60)),
        code(report.started_at.as_deref().and_then(|time| time.get(..10)).unwrap_or("")),
        report.count(Status::Pass),
        failed(Level::Must),
        failed(Level::Should),
        report.count(Status::Error),
        report.duration_ms.div_ceil(1000),
    )
}

/// The rows in which something failed or could not be judged, and the others.
fn tables(first: usize, reports: &[Redacted<Report>]) -> [String; 2] {
    let (mut rows, mut places) = (Vec::new(), HashMap::new());
    for (column, report) in reports.iter().enumerate() {
        for result in &report.results {
            let place = *places.entry((&result.rule.fixture, result.rule.revision)).or_insert_with(|| {
                rows.push((&result.rule, vec![None; reports.len()]));
                rows.len() - 1
            });
            rows[place].1[column] = Some(result);
        }
    }
    let numbers: String = (first..first + reports.len()).map(|number| format!(" {number} |")).collect();
    let heading = format!("| Rule |{numbers}\n|---|{}\n", ":-:|".repeat(reports.len()));
    let mut tables = [String::new(), String::new()];
    for (rule, results) in rows {
        let is_quiet =
            results.iter().flatten().all(|it| !matches!(it.status, Status::Fail | Status::Error) && !it.failed_once());
        let revision = if rule.revision == 1 { String::new() } else { format!(" (revision {})", rule.revision) };
        let cells: String = results.into_iter().flat_map(|result| [" ", cell(result), " |"]).collect();
        let _ = writeln!(tables[usize::from(is_quiet)], "| {}{revision} |{cells}", code(&rule.fixture));
    }
    tables.map(|rows| if rows.is_empty() { rows } else { format!("{heading}{rows}\n") })
}

pub fn reports(reports: &[Redacted<Report>]) -> String {
    let mut out = format!(
        "## shell-contract: {}\n\n| Run | Runner | Runtime | System | Date | Passed | Failed (must) | Failed (should) | Errors | Time |\n\
         |--:|---|---|---|---|--:|--:|--:|--:|--:|\n",
        text::count(reports.len(), "run")
    );
    out.extend(reports.iter().zip(1..).map(|(report, number)| run_row(number, report)));
    out += "\n";
    for (report, number) in reports.iter().zip(1..) {
        let causes: Vec<String> = causes(report).iter().map(|cause| code(&cause.rule.fixture)).collect();
        if !causes.is_empty() && reports.len() <= MOST_RUNS_IN_FULL {
            let _ = writeln!(out, "- To fix in run {number}: {}", causes.join(", "));
        }
    }
    let _ = write!(out, "\n{LEGEND}\n\n");
    for (index, reports) in reports.chunks(COLUMNS).enumerate() {
        let [troubled, quiet] = tables(index * COLUMNS + 1, reports);
        out += &troubled;
        if !quiet.is_empty() && reports.len() <= MOST_RUNS_IN_FULL {
            let _ =
                write!(out, "<details><summary>The rules that none of these fails</summary>\n\n{quiet}</details>\n\n");
        }
    }
    out.trim_end().to_owned() + "\n"
}
