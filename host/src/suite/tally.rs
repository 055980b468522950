//! Folds the cases of one fixture into its result.

use super::Settings;
use super::attempts::{Judged, Tried};
use super::selection::Selected;
use crate::case::Verdict;
use crate::model::contract::fixtures::Scenario;
use crate::model::report::{Attempt, RuleResult, Status};
use crate::model::text::{self, Redactor};
use crate::shell;
use crate::wasm::Source;

/// From the status that says least to the one that decides a rule whatever its other cases say.
const PRECEDENCE: [Status; 5] = [Status::Skip, Status::Unsupported, Status::Pass, Status::Error, Status::Fail];

pub struct Tally {
    result: RuleResult,
    scenarios: Vec<Scenario>,
    /// The status of each case so far, with its scenario.
    cases: Vec<(u32, Status)>,
    expected_cases: usize,
    /// The scenario whose case speaks for the rule.
    deciding: Option<u32>,
    rerun: String,
}

fn status_and_summary(verdict: &Verdict) -> (Status, String) {
    match verdict {
        Verdict::Pass | Verdict::NeedsShortSessions => (Status::Pass, String::new()),
        Verdict::Wrong(finding) | Verdict::Late(finding) => (Status::Fail, finding.observed.clone()),
        Verdict::Unmet(why) => (Status::Error, format!("the set-up did not hold: {why}")),
        Verdict::Error(why) | Verdict::PackError(why) => (Status::Error, why.clone()),
        Verdict::Unsupported(why) => (Status::Unsupported, why.clone()),
        Verdict::Skip(why) => (Status::Skip, why.clone()),
    }
}

impl Tally {
    pub fn new(selected: &Selected, settings: &Settings, redactor: &Redactor) -> Self {
        let fixture = selected.fixture();
        let mut which = vec!["--fixture".to_owned(), fixture.rule.fixture.clone()];
        if let Source::File(path) = &selected.pack.source {
            which.extend(["--pack".to_owned(), path.display().to_string()]);
        }
        let (before, after) = &settings.invocation;
        let word = |word: &String| {
            let word = text::block(&redactor.apply(word), 2000);
            word.strip_prefix("~/").map_or_else(|| shell::quote(&word), |rest| format!("~/{}", shell::quote(rest)))
        };
        Self {
            result: RuleResult { rule: fixture.rule.clone(), ..RuleResult::default() },
            scenarios: fixture.scenarios.clone(),
            cases: Vec::new(),
            expected_cases: selected.cases().count() * settings.repeat as usize,
            deciding: None,
            rerun: before.iter().chain(&which).chain(after).map(word).collect::<Vec<_>>().join(" "),
        }
    }

    /// Adds a case, and returns the result once that was the last.
    pub fn add(&mut self, Judged { scenario, mut attempts }: Judged) -> Option<&RuleResult> {
        let name = &self.scenarios[scenario as usize].name;
        for Tried { ending, duration } in &attempts {
            let (status, summary) = status_and_summary(&ending.verdict);
            let (summary, duration_ms) = (text::line(&summary, 300), duration.as_millis() as u64);
            self.result.duration_ms = self.result.duration_ms.max(duration_ms);
            self.result.attempts.push(Attempt { scenario: name.clone(), status, summary, duration_ms });
        }
        let last = attempts.pop()?.ending;
        let (status, summary) = status_and_summary(&last.verdict);
        self.cases.push((scenario, status));
        // Among equals the first scenario speaks, so that a report does not depend on timing.
        let rank =
            |status, scenario| (PRECEDENCE.iter().position(|&other| other == status), std::cmp::Reverse(scenario));
        if self.deciding.is_none_or(|deciding| rank(status, scenario) > rank(self.result.status, deciding)) {
            self.deciding = Some(scenario);
            let result = &mut self.result;
            (result.expected, result.observed) = match last.verdict {
                Verdict::Wrong(finding) | Verdict::Late(finding) => (Some(finding.expected), Some(finding.observed)),
                _ => (None, Some(summary.clone()).filter(|summary| summary.contains('\n'))),
            };
            (result.status, result.evidence) = (status, last.evidence);
            // A backtrace's lines are indented, and stay in `observed`.
            result.summary =
                text::line(&summary.lines().filter(|line| !line.starts_with("  ")).collect::<Vec<_>>().join(" "), 500);
        }
        (self.cases.len() == self.expected_cases).then(|| self.close())
    }

    fn close(&mut self) -> &RuleResult {
        let count = |test: &dyn Fn(u32, Status) -> bool| {
            self.cases.iter().filter(|&&(scenario, status)| test(scenario, status)).count()
        };
        let is_race = |scenario: u32| self.scenarios[scenario as usize].rounds > 1;
        let deciding = self.deciding.unwrap_or(0);
        let status = self.result.status;
        match status {
            Status::Pass => {
                let passed = (0..self.scenarios.len() as u32)
                    .filter(|&index| self.cases.contains(&(index, Status::Pass)))
                    .count();
                self.result.summary = match self.scenarios.len() {
                    all if all == passed => format!("held in {}", text::count(all, "scenario")),
                    all => format!("held in the {passed} of {all} scenarios that apply"),
                };
                if let rounds @ 1.. = count(&|scenario, status| is_race(scenario) && status == Status::Pass) {
                    self.result.summary += &format!("; a race, seen in 0 of {rounds} rounds");
                }
            }
            Status::Fail | Status::Error => {
                if let rounds @ 2.. = count(&|scenario, _| scenario == deciding) {
                    let seen = count(&|scenario, other| scenario == deciding && other == status);
                    self.result.summary += &format!(" (in {seen} of {rounds} rounds)");
                }
                self.result.scenario = Some(self.scenarios[deciding as usize].name.clone());
                self.result.rerun = Some(self.rerun.clone());
            }
            Status::Unsupported | Status::Skip => {}
        }
        let order = |attempt: &Attempt| self.scenarios.iter().position(|scenario| scenario.name == attempt.scenario);
        self.result.attempts.sort_by_key(order);
        &self.result
    }

    /// `None` for a rule that an interruption cut short.
    pub fn into_result(self) -> Option<RuleResult> {
        (self.cases.len() == self.expected_cases).then_some(self.result)
    }
}
