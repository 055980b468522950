//! Workflow commands, which GitHub Actions shows as annotations on a run.

use super::{frequency, standing_of};
use crate::model::redaction::Redacted;
use crate::model::report::{Level, Report, RuleResult, Standing, Status};
use crate::model::text;

fn severity(result: &RuleResult) -> Option<&'static str> {
    Some(match (result.status, result.standing()) {
        (Status::Error, _) => "error",
        _ if result.lacks_evidence => "error",
        (_, Some(standing)) if standing.fails_the_run() => "error",
        (Status::Fail, Some(Standing::Newer | Standing::Unconfirmed)) => "notice",
        (Status::Fail, None) if result.rule.level == Level::Must => "error",
        (Status::Fail, None) => "warning",
        _ if result.failed_once() => "notice",
        _ => return None,
    })
}

fn escaped(words: &str) -> String {
    text::disarm(&text::defang(&text::line(words, 1000))).replace('%', "%25")
}

pub fn reports(reports: &[Redacted<Report>]) -> String {
    let annotate = |report: &Report, result: &RuleResult| {
        let title = escaped(&format!("{} ({})", result.rule.fixture, report.runner.title()))
            .replace(':', "%3A")
            .replace(',', "%2C");
        let cause = report.cause_of(result).map(|cause| format!("This probably follows from {}.", cause.rule.fixture));
        let lines = [
            Some(result.rule.rule.clone()),
            Some(result.summary.clone()),
            frequency(result),
            cause,
            standing_of(result),
        ];
        let lines: Vec<String> = lines.iter().flatten().map(|line| escaped(line)).collect();
        Some(format!("::{} title={title}::{}\n", severity(result)?, lines.join("%0A")))
    };
    // GitHub shows ten of each kind, so the causes go first.
    let in_order = |report| {
        let rest = Report::results_other_than(report, Status::Fail);
        report.failures().into_iter().chain(rest).filter_map(move |result| annotate(report, result))
    };
    reports.iter().map(|report| &**report).flat_map(in_order).collect()
}
