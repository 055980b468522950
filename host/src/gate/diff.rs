//! What changed between two reports.

use crate::model::report::{Change, Difference, Report, RuleResult, Status};

fn change(old: &RuleResult, new: &RuleResult) -> Option<Change> {
    Some(match (old.status, new.status) {
        (_, Status::Error) => Change::NotJudged,
        (before, after) if before == after => return None,
        _ if old.rule.revision != new.rule.revision => Change::RuleChanged,
        (Status::Pass, _) if new.is_blocked() => Change::NotJudged,
        (_, Status::Fail) => Change::Broken,
        (Status::Pass, Status::Unsupported) => Change::NoLongerSupported,
        (Status::Fail, Status::Pass) => Change::Fixed,
        (Status::Unsupported, Status::Pass) => Change::NewlySupported,
        _ => Change::Other,
    })
}

fn find<'a>(report: &'a Report, like: &RuleResult) -> Option<&'a RuleResult> {
    report.results.iter().find(|result| result.rule.fixture == like.rule.fixture)
}

/// The differences, the gravest first.
pub fn between<'a>(old: &'a Report, new: &'a Report) -> Vec<Difference<'a>> {
    let in_new = new.results.iter().filter_map(|after| {
        let before = find(old, after);
        let change = before.map_or(Some(Change::Added), |before| change(before, after))?;
        Some(Difference { change, old: before, new: Some(after) })
    });
    let gone = old.results.iter().filter(|before| find(new, before).is_none());
    let mut differences: Vec<_> =
        in_new.chain(gone.map(|before| Difference { change: Change::NotRun, old: Some(before), new: None })).collect();
    differences.sort_by_key(|difference| difference.change);
    differences
}
