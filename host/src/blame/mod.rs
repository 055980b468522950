//! Turns all that a run has found into its results. This is a pure function of the rules and their findings, in any order,
//! and nothing else decides who is blamed.
//!
//! [`causes`] finds which findings explain the others. [`results`] lets one finding speak for each rule, and [`advice`]
//! chooses its diagnosis. [`early`] answers the few questions that cannot wait for the end of the run.

mod advice;
mod causes;
pub mod early;
#[cfg(test)]
mod replay;
mod results;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

pub use self::advice::fit_to_a_site;
pub use self::causes::is_about;
pub use self::results::{Concluded, Witnessed, restate};
use crate::model::finding::Found;
use crate::model::finding_key::Known;
use crate::model::kind::Kind;
use crate::model::report::{Level, RuleResult, Status};

/// One rule of a pack, and what its own cases came to.
#[derive(Clone, Serialize, Deserialize)]
pub struct Tried {
    /// Its result as it would be with no finding.
    pub result: RuleResult,
    /// The kinds of finding that it is about.
    pub owns: Vec<Kind>,
    pub was_run: bool,
    pub found: Vec<Found>,
}

/// The result of each rule that was run. `rules` holds whole packs, one after the other. `known` is what a baseline lists.
pub fn conclude(rules: &[Tried], known: Option<&Known>) -> Vec<Concluded> {
    let packs = rules.chunk_by(|a, b| a.result.rule.pack() == b.result.rule.pack());
    let mut concluded: Vec<Concluded> = packs.flat_map(|pack| results::of_pack(pack, known)).collect();
    results::follow_builtin_rules(&mut concluded);
    concluded
}

/// The ids of the causes, in the order in which to fix them.
pub fn causes_among(results: &[RuleResult]) -> Vec<String> {
    let mut causes: Vec<&RuleResult> =
        results.iter().filter(|result| result.status == Status::Fail && result.follows_from.is_none()).collect();
    causes.sort_by_cached_key(|cause| {
        let cleared = results.iter().filter(|result| result.is_put_down_to(&cause.rule.fixture));
        // The next run may not meet a failure that comes and goes, and should give the same order.
        let steady = cleared.filter(|result| result.intermittent.is_none());
        (cause.rule.level == Level::Should, Reverse(steady.count()))
    });
    causes.into_iter().map(|cause| cause.rule.fixture.clone()).collect()
}
