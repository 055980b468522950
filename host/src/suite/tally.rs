//! Gathers the cases of one rule, and what was found in them.

use super::Settings;
use super::attempts::Judged;
use super::causes::Place;
use super::decision::{Certainty, is_same_miss, trusted};
use super::selection::Selected;
use crate::case::{Drawn, Miss, Role, Verdict};
use crate::model::contract::fixtures::Scenario;
use crate::model::redaction::Redactor;
use crate::model::report::{Attempt, Evidence, Intermittent, RuleResult, Status};
use crate::model::text;

/// From the status that says least to the one that decides a rule whatever its other cases say.
pub const PRECEDENCE: [Status; 4] = [Status::Skip, Status::Unsupported, Status::Pass, Status::Error];

/// One miss in one scenario, however often it was seen.
#[derive(Clone)]
pub struct Found {
    pub scenario: String,
    pub scenario_index: u32,
    pub round: u32,
    pub drawn: Drawn,
    pub miss: Miss,
    pub place: Place,
    pub evidence: Evidence,
    /// False for a missed bound that was seen only once.
    pub is_confirmed: bool,
    /// Set if the scenario also passed.
    pub intermittent: Option<Intermittent>,
}

/// What one scenario's attempts came to.
#[derive(Clone, Default)]
struct Tried {
    passes: u32,
    misses: Vec<Miss>,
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
    rerun: Option<String>,
}

fn status_and_summary(verdict: &Verdict) -> (Status, String) {
    match verdict {
        Verdict::Pass | Verdict::NeedsShortSessions => (Status::Pass, String::new()),
        Verdict::Miss(miss) => (Status::Fail, miss.observed.clone()),
        Verdict::Unmet(why) => (Status::Error, format!("the set-up did not hold: {why}")),
        Verdict::Error(why) | Verdict::PackError(why) => (Status::Error, why.clone()),
        Verdict::Unsupported(why) => (Status::Unsupported, why.clone()),
        Verdict::Skip(why) => (Status::Skip, why.clone()),
    }
}

impl Tally {
    pub fn new(selected: &Selected, settings: &Settings, redactor: &Redactor) -> Self {
        Self {
            cases_left: selected.cases().count() * settings.repeat as usize,
            rerun: settings.invocation.rerun(redactor, &selected.pack.source, &[&selected.fixture().rule.fixture]),
            ..Self::of_one_case(selected)
        }
    }

    pub fn of_one_case(selected: &Selected) -> Self {
        let fixture = selected.fixture();
        Self {
            result: RuleResult { rule: fixture.rule.clone(), status: Status::Pass, ..RuleResult::default() },
            scenarios: fixture.scenarios.iter().map(|scenario| (scenario.clone(), Tried::default())).collect(),
            cases_left: 1,
            is_narrowed: selected.scenarios.is_some(),
            deciding: None,
            rerun: None,
        }
    }

    /// False for a rule that an interruption cut short.
    pub fn is_complete(&self) -> bool {
        self.cases_left == 0
    }

    /// None of its scenarios applied.
    pub fn is_beside_the_point(&self) -> bool {
        let has_found = self.scenarios.iter().any(|(_, tried)| !tried.found.is_empty());
        matches!(self.result.status, Status::Unsupported | Status::Skip) && !has_found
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
            tried.misses.extend(verdict.miss().cloned());
        }
        let (mut ending, _) = attempts.swap_remove(decision.attempt);
        result.compared += ending.compared;
        let mut miss = match trusted(&ending) {
            Verdict::Miss(miss) if decision.certainty == Certainty::NeverAlike => {
                let why = format!("every attempt went wrong, and no two in the same way. The last: {}", miss.observed);
                return self.add_verdict(index, &Verdict::Error(why), ending.evidence);
            }
            Verdict::Miss(miss) => *miss,
            verdict => return self.add_verdict(index, &verdict, ending.evidence),
        };
        let mut place = match miss.role {
            _ if miss.is_foregone => Place::Foregone,
            Role::Claim => Place::Claim,
            Role::Step | Role::Precondition => Place::Step,
        };
        if let Some(earlier) = ending.earlier.filter(|_| decision.certainty == Certainty::OnlyOnUsedRunner) {
            place = Place::UsedRunner { had_stop: earlier.had_stop };
            miss.observed +=
                &format!("; that was on a runner that had served {}, and never on a fresh one", earlier.title);
            ending.evidence.calls.splice(..0, earlier.call);
        }
        let is_confirmed = decision.certainty != Certainty::SeenOnce;
        match tried.found.iter_mut().find(|found| found.place == place && is_same_miss(&found.miss, &miss)) {
            // Once in each of two rounds is twice.
            Some(found) => found.is_confirmed = true,
            None => {
                let (scenario, evidence, drawn) = (scenario.name.clone(), ending.evidence, ending.drawn);
                tried.found.push(Found {
                    scenario,
                    scenario_index,
                    round,
                    drawn,
                    miss,
                    place,
                    evidence,
                    is_confirmed,
                    intermittent: None,
                });
            }
        }
        if decision.certainty != Certainty::Settled {
            self.add_verdict(index, &Verdict::Pass, Evidence::default());
        }
    }

    fn add_verdict(&mut self, scenario: usize, verdict: &Verdict, evidence: Evidence) {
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
            let seen = tried.misses.iter().filter(|miss| is_same_miss(miss, &found.miss)).count() as u32;
            let of = tried.misses.len() as u32 + tried.passes;
            Found { intermittent: (tried.passes > 0).then_some(Intermittent { seen, of }), ..found.clone() }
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
                    all => format!("held in the {passed} of {all} scenarios that apply"),
                };
                result.summary += &result.compared.in_words();
                let races =
                    self.scenarios.iter().filter(|(scenario, tried)| scenario.rounds > 1 && tried.misses.is_empty());
                if let rounds @ 1.. = races.map(|(_, tried)| tried.passes).sum::<u32>() {
                    result.summary += &format!("; a race, seen in 0 of {rounds} rounds");
                }
            }
            Status::Error => {
                result.scenario = self.deciding.map(|index| self.scenarios[index].0.name.clone());
                result.rerun.clone_from(&self.rerun);
            }
            _ => {}
        }
        let order = |attempt: &Attempt| self.scenarios.iter().position(|(it, _)| it.name == attempt.scenario);
        result.attempts.sort_by_key(order);
        result
    }
}
