//! What a run left unjudged, by feature.

use serde::Serialize;

use super::by_topic;
use crate::model::gap::Gap;
use crate::model::report::{Level, Report, RuleResult};
use crate::model::text;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Unjudged {
    feature: String,
    rules: usize,
    /// The rule's id, if there is just one.
    #[serde(skip)]
    only_rule: Option<String>,
    /// What would get it judged.
    remedy: &'static str,
    pub is_essential: bool,
}

impl std::fmt::Display for Unjudged {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let rules = self.only_rule.clone().unwrap_or_else(|| text::count(self.rules, "rule"));
        write!(f, "{} ({rules}): {}", self.feature, self.remedy)
    }
}

/// The gaps that kept a `must` rule from being judged. Those that a verdict needs come last, next to the totals.
pub fn gaps(report: &Report) -> Vec<Unjudged> {
    let gap_of = |result: &RuleResult| match result.gap.as_ref()?.parse::<Gap>().ok()? {
        gap if gap.is_about_a_job() && !report.runner.declares.jobs => Some(Gap::Jobs),
        gap => Some(gap),
    };
    let mut open: Vec<(Gap, &RuleResult)> = report.results.iter().filter_map(|it| Some((gap_of(it)?, it))).collect();
    open.sort_by_key(|(gap, _)| *gap);
    let mut features = by_topic(open, |(gap, _)| gap.in_words().1.into());
    features.retain(|(_, results)| results.iter().any(|(_, result)| result.rule.level == Level::Must));
    let unjudged = |(_, results): (_, Vec<(Gap, &RuleResult)>)| {
        let mut names: Vec<&str> = results.iter().map(|(gap, _)| gap.in_words().0).collect();
        names.dedup();
        let is_essential = results.iter().any(|(_, result)| result.lacks_evidence);
        let only_rule = (results.len() == 1).then(|| results[0].1.rule.fixture.clone());
        Unjudged {
            feature: names.join(", "),
            rules: results.len(),
            only_rule,
            remedy: results[0].0.in_words().1,
            is_essential,
        }
    };
    let mut gaps: Vec<Unjudged> = features.into_iter().map(unjudged).collect();
    gaps.sort_by_key(|gap| gap.is_essential);
    gaps
}
