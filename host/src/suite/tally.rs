//! Gathers the cases of one rule, and what was found in them.

use std::collections::BTreeSet;

use super::attempts::Judged;
use super::decision::{Certainty, is_same_miss, trusted};
use super::selection::Selected;
use crate::case::{Noted, Verdict};
use crate::model::contract::fixtures::Scenario;
use crate::model::finding::{Found, Miss, Place, Role};
use crate::model::finding_key;
use crate::model::gap::{self, Gap};
use crate::model::kind::Symptom;
use crate::model::report::{Attempt, Evidence, Intermittent, RuleResult, Status};
use crate::model::text;

/// From the status that says least to the one that decides a rule whatever its other cases say.
pub const PRECEDENCE: [Status; 4] = [Status::Skip, Status::Unsupported, Status::Pass, Status::Error];

/// What one scenario's attempts came to.
#[derive(Clone, Default)]
struct Tried {
    passes: u32,
    /// What each attempt that missed found.
    misses: Vec<Vec<Miss>>,
    found: Vec<Found>,
}

pub struct Tally {
    /// The result as it would be with no finding.
    result: RuleResult,
    scenarios: Vec<(Scenario, Tried)>,
    cases_left: usize,
    /// Only some of its scenarios were selected.
    is_narrowed: bool,
    /// The scenario whose case speaks for the rule.
    deciding: Option<usize>,
    gaps: BTreeSet<Gap>,
    is_essential: bool,
}

impl Tried {
    fn keep(&mut self, found: Found) {
        match self.found.iter_mut().find(|it| it.place == found.place && it.key == found.key) {
            // Once in each of two rounds is twice.
            Some(earlier) => earlier.is_confirmed = true,
            None => self.found.push(found),
        }
    }

    fn times_seen(&self, miss: &Miss) -> usize {
        let is_it = |other: &Miss| {
            is_same_miss(other, miss)
                && (other.compared == miss.compared || self.misses.iter().all(|all| all.len() == 1))
        };
        self.misses.iter().filter(|all| all.iter().any(is_it)).count()
    }
}

fn key_of(scenario: &Scenario, miss: &Miss) -> String {
    let symptom = miss.kind.symptom;
    // A bound, a race and a fixture's own measures all put numbers in their words that differ from run to run.
    let is_worded_alike = !miss.is_late && scenario.rounds == 1 && symptom != Symptom::Other;
    match &miss.compared {
        Some(command) => finding_key::key_of_command(symptom, command, &miss.expected),
        None => finding_key::key_in_scenario(symptom, &scenario.name, is_worded_alike.then_some(&miss.expected)),
    }
}

fn status_and_summary(verdict: &Verdict) -> (Status, String) {
    match verdict {
        Verdict::Pass | Verdict::NeedsShortSessions => (Status::Pass, String::new()),
        Verdict::Miss(miss) => (Status::Fail, miss.observed.clone()),
        Verdict::Unmet(why) => (Status::Error, format!("the set-up did not hold: {why}")),
        Verdict::Error(why) | Verdict::PackError(why) => (Status::Error, why.clone()),
        Verdict::Unsupported(unjudged) => (Status::Unsupported, unjudged.why.clone()),
        Verdict::Awaits => (Status::Unsupported, "the runner's timeout had not been measured yet".into()),
        Verdict::Skip(why) => (Status::Skip, why.clone()),
    }
}

impl Tally {
    pub fn new(selected: &Selected, passes: u32) -> Self {
        Self { cases_left: selected.cases().count() * passes as usize, ..Self::of_one_case(selected) }
    }

    pub fn of_one_case(selected: &Selected) -> Self {
        let fixture = selected.fixture();
        Self {
            result: RuleResult { rule: fixture.rule.clone(), status: Status::Pass, ..RuleResult::default() },
            scenarios: fixture.scenarios.iter().map(|scenario| (scenario.clone(), Tried::default())).collect(),
            cases_left: 1,
            is_narrowed: selected.scenarios.is_some(),
            deciding: None,
            gaps: BTreeSet::new(),
            is_essential: fixture.owns.iter().any(gap::is_essential),
        }
    }

    /// False for a rule that an interruption cut short.
    pub fn is_complete(&self) -> bool {
        self.cases_left == 0
    }

    pub fn add(&mut self, Judged { scenario: scenario_index, round, mut attempts, decision }: Judged) {
        let (index, result) = (scenario_index as usize, &mut self.result);
        let (scenario, tried) = &mut self.scenarios[index];
        self.cases_left -= 1;
        for (ending, duration) in &attempts {
            let (verdict, duration_ms) = (trusted(ending), duration.as_millis() as u64);
            let (status, summary) = status_and_summary(&verdict);
            result.duration_ms = result.duration_ms.max(duration_ms);
            result.attempts.push(Attempt {
                scenario: scenario.name.clone(),
                status,
                summary: text::line(&summary, 300),
                duration_ms,
            });
            tried.passes += u32::from(verdict == Verdict::Pass);
            let further = ending.further.iter().map(|noted| &noted.miss);
            tried.misses.extend(verdict.miss().map(|first| [first].into_iter().chain(further).cloned().collect()));
        }
        let (mut ending, _) = attempts.swap_remove(decision.attempt);
        result.compared += ending.compared;
        let verdict = match trusted(&ending) {
            Verdict::Miss(miss) if decision.certainty == Certainty::NeverAlike => Verdict::Error(format!(
                "every attempt went wrong, and no two in the same way. The last: {}",
                miss.observed
            )),
            verdict => verdict,
        };
        let found = |Noted { miss, drawn, evidence }: Noted, place| Found {
            scenario: scenario.name.clone(),
            scenario_index,
            key: key_of(scenario, &miss),
            round,
            drawn,
            miss,
            place,
            evidence,
            is_confirmed: place == Place::Aside || decision.certainty != Certainty::SeenOnce,
            intermittent: None,
        };
        ending.aside.into_iter().for_each(|noted| tried.keep(found(noted, Place::Aside)));
        let Verdict::Miss(miss) = verdict else { return self.add_verdict(index, &verdict, ending.evidence) };
        let earlier = if decision.certainty == Certainty::OnlyOnUsedRunner { ending.earlier } else { None };
        let first = Noted { miss: *miss, drawn: ending.drawn, evidence: ending.evidence };
        // What followed a miss that was never confirmed has not been confirmed either.
        ending.further.retain(|noted| {
            decision.certainty == Certainty::Settled && (!noted.miss.is_late || tried.times_seen(&noted.miss) > 1)
        });
        for noted in [first].into_iter().chain(ending.further) {
            let place = match (&earlier, noted.miss.role) {
                (Some(earlier), _) => Place::UsedRunner { had_stop: earlier.had_stop },
                _ if noted.miss.is_cut_short => Place::CutShort,
                (_, Role::Claim) => Place::Claim,
                _ => Place::Step,
            };
            let mut found = found(noted, place);
            if let Some(earlier) = &earlier {
                found.miss.observed +=
                    &format!("; that was on a runner that had served {}, and never on a fresh one", earlier.title);
                found.evidence.calls.splice(..0, earlier.call.clone());
            }
            tried.keep(found);
        }
        if decision.certainty != Certainty::Settled {
            self.add_verdict(index, &Verdict::Pass, Evidence::default());
        }
    }

    fn add_verdict(&mut self, scenario: usize, verdict: &Verdict, evidence: Evidence) {
        if let Verdict::Unsupported(unjudged) = verdict {
            self.gaps.extend(unjudged.gap);
        }
        let (result, (status, summary)) = (&mut self.result, status_and_summary(verdict));
        // Among equals the first scenario speaks, so that a report does not depend on timing.
        let rank = |status, scenario| (PRECEDENCE.iter().position(|&it| it == status), std::cmp::Reverse(scenario));
        if self.deciding.is_none_or(|deciding| rank(status, scenario) > rank(result.status, deciding)) {
            self.deciding = Some(scenario);
            result.status = status;
            result.evidence = evidence;
            // A backtrace's lines are indented, and stay in `observed`.
            let unindented: Vec<&str> = summary.lines().filter(|line| !line.starts_with("  ")).collect();
            result.summary = text::line(&unindented.join(" "), 500);
            result.observed = Some(summary).filter(|summary| summary.contains('\n'));
        }
    }

    /// What was found, in the order of the scenarios.
    pub fn findings(&self) -> Vec<Found> {
        let counted = |tried: &Tried, found: &Found| {
            let seen = tried.times_seen(&found.miss) as u32;
            let of = tried.misses.len() as u32 + tried.passes;
            // In a case that goes on, one difference can come and go beside others that always come.
            let is_unsteady_difference = found.miss.compared.is_some() && seen < of && tried.found.len() > 1;
            let is_intermittent = found.place != Place::Aside && (tried.passes > 0 || is_unsteady_difference);
            Found { intermittent: is_intermittent.then_some(Intermittent { seen, of }), ..found.clone() }
        };
        self.scenarios
            .iter()
            .flat_map(|(_, tried)| tried.found.iter().map(move |found| counted(tried, found)))
            .collect()
    }

    /// The rule's result, as far as its findings do not change it.
    pub fn result(&self) -> RuleResult {
        let mut result = self.result.clone();
        match result.status {
            Status::Pass => {
                let passed = self.scenarios.iter().filter(|(_, tried)| tried.passes > 0).count();
                result.summary = match self.scenarios.len() {
                    all if all == passed => format!("held in {}", text::count(all, "scenario")),
                    all if self.is_narrowed => {
                        format!("held in {passed} of {all} scenarios, and not all were selected")
                    }
                    all if self.gaps.contains(&Gap::Refused) => {
                        format!("held in {passed} of {all} scenarios, and the runner refused others")
                    }
                    all => format!("held in the {passed} of {all} scenarios that apply"),
                };
                result.gap = self.gaps.get(&Gap::Refused).map(Gap::to_string);
                result.summary += &result.compared.in_words();
                let races =
                    self.scenarios.iter().filter(|(scenario, tried)| scenario.rounds > 1 && tried.misses.is_empty());
                if let rounds @ 1.. = races.map(|(_, tried)| tried.passes).sum::<u32>() {
                    result.summary += &format!("; a race, seen in 0 of {rounds} rounds");
                }
            }
            Status::Error => {
                result.scenario = self.deciding.map(|index| self.scenarios[index].0.name.clone());
            }
            Status::Unsupported => {
                result.gap = self.gaps.first().map(Gap::to_string);
                result.lacks_evidence = self.is_essential && result.gap.is_some();
            }
            _ => {}
        }
        let order = |attempt: &Attempt| self.scenarios.iter().position(|(it, _)| it.name == attempt.scenario);
        result.attempts.sort_by_key(order);
        result
    }
}
