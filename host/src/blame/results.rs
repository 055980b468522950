//! Lets one finding speak for each rule, and writes that rule's result.

use std::collections::{BTreeSet, HashMap};

use super::causes::{self, Blame, Finding, Owner};
use super::{Tried, advice};
use crate::model::finding::{Found, Place};
use crate::model::finding_key::Known;
use crate::model::kind::Circumstance;
use crate::model::report::{RuleResult, Status};
use crate::model::text;

/// A finding, and the id of the rule that was running then.
#[derive(Clone)]
pub struct Witnessed {
    pub finder: String,
    pub found: Found,
}

pub struct Concluded {
    pub result: RuleResult,
    /// The findings that fail it. The first speaks for it.
    pub failures: Vec<Witnessed>,
    /// Another rule that must run with it for the same result.
    pub companion: Option<String>,
}

/// How a finding bears on one rule. These are in the order in which they decide that rule.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Bearing {
    Cause,
    /// It was seen while this other rule was running.
    Charged(String),
    Follows(String),
    OwnerLeftOut(String),
    BlockedBy(String),
    SeenOnce,
}

impl Bearing {
    fn fails(&self) -> bool {
        matches!(self, Self::Cause | Self::Charged(_) | Self::Follows(_))
    }

    /// A race, or a step of some other rule, shows in one scenario today and in another tomorrow.
    fn key_of(&self, found: &Found) -> String {
        let is_another_rules_step = matches!(self, Self::Charged(_)) && found.miss.compared.is_none();
        let may_move = found.intermittent.is_some() || is_another_rules_step || found.place == Place::Aside;
        if may_move { found.miss.kind.symptom.to_string() } else { found.key.clone() }
    }
}

pub fn of_pack(rules: &[Tried], known: Option<&Known>) -> Vec<Concluded> {
    let run = rules.iter().zip(bearings(rules)).filter(|(rule, _)| rule.was_run);
    run.map(|(rule, bearings)| of_rule(rule, bearings, known)).collect()
}

fn owners(rules: &[Tried]) -> Vec<Owner<'_>> {
    let place_of = |id: &String| rules.iter().position(|rule| rule.result.rule.fixture == *id);
    let owner = |index: usize| {
        let Tried { result, owns, was_run, found } = &rules[index];
        // A rule that has no meaning here cannot be failed.
        let never_applied = *was_run && found.is_empty() && matches!(result.status, Status::Unsupported | Status::Skip);
        Owner {
            owns: if never_applied { &[] } else { owns },
            builds_on: result.rule.builds_on.iter().filter_map(place_of).collect(),
            is_selected: *was_run,
        }
    };
    (0..rules.len()).map(owner).collect()
}

/// For each rule, the findings that bear on it.
fn bearings(rules: &[Tried]) -> Vec<Vec<(Bearing, &Found)>> {
    let (id, owners) = (|rule: usize| rules[rule].result.rule.fixture.clone(), owners(rules));
    let all = rules.iter().enumerate().flat_map(|(index, rule)| rule.found.iter().map(move |found| (index, found)));
    let (mut confirmed, seen_once): (Vec<_>, Vec<_>) = all.partition(|(_, found)| found.is_confirmed);
    // Of findings that are equally simple, the first becomes the cause.
    confirmed.sort_by_key(|&(rule, found)| (rule, found.scenario_index, found.round, &found.key));
    let findings: Vec<Finding<'_>> = confirmed.iter().map(|&(rule, found)| Finding::of(rule, found)).collect();
    let mut bearings = vec![Vec::new(); rules.len()];
    for (&(rule, found), blame) in confirmed.iter().zip(causes::blame(&owners, &findings)) {
        // The rules that compare share their commands, so each has the differences of its kind wherever they came.
        let is_shared_with = |owner: usize| {
            found.miss.compared.is_some()
                && causes::owner_of(owners.iter().map(|it| it.owns), &found.miss.kind) == Some(owner)
        };
        match blame {
            Blame::ChargedTo(owner) => bearings[owner].push((Bearing::Charged(id(rule)), found)),
            Blame::BlockedBy(owner) if is_shared_with(owner) => {
                bearings[owner].push((Bearing::Charged(id(rule)), found))
            }
            _ => {}
        }
        let bearing = match (blame, found.place) {
            (Blame::Cause, _) => Bearing::Cause,
            (Blame::Follows(cause), _) => Bearing::Follows(id(cause)),
            (_, Place::Aside) => continue,
            (Blame::OwnerLeftOut(owner), _) => Bearing::OwnerLeftOut(id(owner)),
            // The case was judged all the same, on fresh runners.
            (_, Place::UsedRunner { .. }) => continue,
            (Blame::BlockedBy(owner) | Blame::ChargedTo(owner), _) => Bearing::BlockedBy(id(owner)),
        };
        bearings[rule].push((bearing, found));
    }
    seen_once.into_iter().for_each(|(rule, found)| bearings[rule].push((Bearing::SeenOnce, found)));
    bearings
}

fn of_rule(rule: &Tried, mut bearings: Vec<(Bearing, &Found)>, known: Option<&Known>) -> Concluded {
    let (mut result, id) = (rule.result.clone(), &rule.result.rule.fixture);
    bearings.sort_by_cached_key(|(bearing, found)| {
        let is_known = bearing.fails() && known.is_some_and(|known| known.excuses(id, &bearing.key_of(found)));
        // Of several generated findings, the smallest is the best start for shrinking.
        let size = found.drawn.focus.as_ref().map(ExactSizeIterator::len);
        let order = (found.scenario_index, found.round, found.key.clone());
        (!bearing.fails(), is_known, bearing.clone(), found.miss.is_cut_short, size, order)
    });
    let is_outranked = |bearing: &Bearing| match bearing {
        Bearing::SeenOnce => rule.result.status != Status::Pass,
        Bearing::BlockedBy(_) => rule.result.status == Status::Error,
        _ => false,
    };
    let Some((bearing, found)) = bearings.first().filter(|(bearing, _)| !is_outranked(bearing)) else {
        return Concluded { result, failures: Vec::new(), companion: None };
    };
    let (status, lead) = match bearing {
        Bearing::Cause | Bearing::Charged(_) | Bearing::Follows(_) => (Status::Fail, String::new()),
        Bearing::OwnerLeftOut(owner) => {
            (Status::Error, format!("a step went wrong that is for {owner} to judge, which was not run: "))
        }
        Bearing::BlockedBy(owner) => (Status::Unsupported, format!("blocked by {owner}: ")),
        Bearing::SeenOnce => (Status::Pass, "held, but seen once to miss: ".into()),
    };
    (result.status, result.gap, result.lacks_evidence) = (status, None, false);
    result.scenario = Some(found.scenario.clone());
    describe(&mut result, &lead, found);
    match bearing {
        Bearing::Cause => advice::fit(&mut result.rule, &rule.owns, found, true),
        Bearing::Charged(finder) => {
            result.scenario = Some(format!("{}, of the rule {finder}", found.scenario));
            advice::fit(&mut result.rule, &rule.owns, found, false);
        }
        Bearing::Follows(cause) => result.follows_from = Some(cause.clone()),
        Bearing::BlockedBy(_) => {
            let blocker =
                |(it, _): &(Bearing, _)| if let Bearing::BlockedBy(id) = it { Some(id.clone()) } else { None };
            result.blocked_by = bearings.iter().filter_map(blocker).collect::<BTreeSet<_>>().into_iter().collect();
        }
        Bearing::OwnerLeftOut(_) | Bearing::SeenOnce => {}
    }
    let failing = bearings.iter().filter(|(bearing, _)| bearing.fails());
    let keys: BTreeSet<String> = failing.clone().map(|(bearing, found)| bearing.key_of(found)).collect();
    result.findings = keys.into_iter().collect();
    let witnessed = |(bearing, found): &(Bearing, &Found)| Witnessed {
        finder: if let Bearing::Charged(finder) = bearing { finder } else { id }.clone(),
        found: (*found).clone(),
    };
    let companion = match bearing {
        Bearing::Charged(other) | Bearing::OwnerLeftOut(other) | Bearing::BlockedBy(other) => Some(other.clone()),
        _ => None,
    };
    Concluded { result, failures: failing.map(witnessed).collect(), companion }
}

fn describe(result: &mut RuleResult, lead: &str, found: &Found) {
    // One line would lose a run of spaces, which in a generated finding may be the very point.
    let spaces = if found.miss.kind.has(Circumstance::Generated) { "␣␣" } else { "  " };
    result.summary = text::line(&format!("{lead}{}", found.miss.observed).replace("  ", spaces), 500);
    result.intermittent = found.intermittent;
    result.kind = Some(found.miss.kind.to_string());
    result.expected = Some(found.miss.expected.clone());
    result.observed = Some(found.miss.observed.clone());
    result.repro.clone_from(&found.miss.repro);
    result.forms.clone_from(&found.miss.forms);
    result.evidence = found.evidence.clone();
}

/// Puts a smaller form of a failure's finding in its place.
pub fn restate(result: &mut RuleResult, found: &Found) {
    describe(result, "", found);
    advice::fit_to_shrunk(&mut result.rule, found);
}

/// Puts an outside rule's failure down to a built-in rule that it builds on, if that has failed in a like way.
pub fn follow_builtin_rules(concluded: &mut [Concluded]) {
    let builtin_cause = |Concluded { result, failures, .. }: &Concluded| {
        if !result.rule.is_outside() || result.follows_from.is_some() {
            return None;
        }
        let kind = &failures.first()?.found.miss.kind;
        let is_base = |base: &&Concluded| {
            let is_alike = base.failures.first().is_some_and(|it| causes::is_alike(&it.found.miss.kind, kind));
            is_alike && !base.result.rule.is_outside() && result.rule.builds_on.contains(&base.result.rule.fixture)
        };
        let base = &concluded.iter().find(is_base)?.result;
        Some((result.rule.fixture.clone(), base.follows_from.as_ref().unwrap_or(&base.rule.fixture).clone()))
    };
    let causes: HashMap<String, String> = concluded.iter().filter_map(builtin_cause).collect();
    for Concluded { result, .. } in concluded {
        if let Some(cause) = causes.get(result.follows_from.as_ref().unwrap_or(&result.rule.fixture)) {
            result.follows_from = Some(cause.clone());
        }
    }
}
