//! `explore`: gives the generating fixtures new numbers until the time is up, and shrinks what they find.

use std::collections::HashSet;
use std::time::Duration;

use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::attempts::Assignment;
use super::replay::Token;
use super::selection::Selected;
use super::tally::Tally;
use super::{Event, SetUpError, Settings, report_of, results, set_up, unjoined};
use crate::blame::{self, Concluded, Witnessed};
use crate::case::Draws;
use crate::model::finding::{Found, Miss, Place};
use crate::model::redaction::Redactor;
use crate::model::report::{Alike, Exploration, Report, RuleResult, Status};
use crate::model::text;
use crate::wasm::Source;

/// The most findings with one symptom that are shrunk. Later ones are dropped.
const MOST_SHRUNK: usize = 12;

pub struct Course {
    pub time: Duration,
    /// It ends early once this many commands have been sent.
    pub commands: u64,
    pub seed: u64,
    pub replay: Option<Token>,
    /// What it finds goes into the file of kept findings.
    pub keeps: bool,
}

/// All that is kept of one rule, which does not grow with time.
#[derive(Default)]
struct Explored {
    /// The result of the case that says most, without its finding.
    result: Option<RuleResult>,
    cases: u64,
    /// Each distinct finding.
    found: Vec<Found>,
}

impl Course {
    /// The rules that may generate. Of an outside pack that is known only once each has run.
    pub fn rules_among(&self, selected: &[Selected]) -> Result<Vec<Selected>, String> {
        self.replay.iter().try_for_each(|token| token.find_in(selected).map(drop))?;
        let rules: Vec<_> =
            selected.iter().filter(|it| it.pack.source != Source::Builtin || it.generates()).cloned().collect();
        if rules.is_empty() {
            return Err("none of those rules generates anything. Leave --fixture out, or use `run`".into());
        }
        Ok(rules)
    }
}

pub async fn explore(
    settings: &Settings,
    selected: &[Selected],
    course: &Course,
    interrupted: watch::Receiver<bool>,
    observe: &mut (dyn FnMut(Event<'_>) + Send),
) -> Result<Report, SetUpError> {
    let mut has_lost_site = false;
    let mut exploration = Exploration { seed: course.seed, ..Exploration::default() };
    let mut report = report_of(settings, selected, interrupted.clone(), async |prepared| {
        observe(Event::began(prepared, selected));
        if course.replay.is_none() {
            observe(Event::Exploring { seed: course.seed, time: course.time });
        }
        let explored = generate_cases(prepared, selected, course, &interrupted, &mut exploration, observe).await;
        has_lost_site = prepared.stage.loss_of_site().is_some();
        let concluded = results::conclude(
            selected,
            explored.into_iter().map(Explored::outcome).collect(),
            settings,
            &prepared.stage,
        );
        concluded
            .into_iter()
            .filter(|it| !it.result.summary.is_empty())
            .map(|it| with_replays(it, selected, settings, &prepared.stage.redactor))
            .collect()
    })
    .await?;
    report.partial = has_lost_site || *interrupted.borrow();
    report.exploration = course.replay.is_none().then_some(exploration);
    Ok(report)
}

async fn generate_cases(
    prepared: &set_up::Prepared,
    selected: &[Selected],
    course: &Course,
    interrupted: &watch::Receiver<bool>,
    so_far: &mut Exploration,
    observe: &mut (dyn FnMut(Event<'_>) + Send),
) -> Vec<Explored> {
    let width = prepared.working_cases.min(prepared.jobs);
    let until = Instant::now() + course.time;
    let scenarios_of =
        |(index, it): (usize, &Selected)| (0..it.fixture().scenarios.len() as u32).map(move |it| (index, it));
    let mut scenarios: Vec<(usize, u32)> = selected.iter().enumerate().flat_map(scenarios_of).collect();
    scenarios.retain(|&(index, scenario)| {
        course
            .replay
            .as_ref()
            .is_none_or(|it| it.scenario == scenario && it.fixture == selected[index].fixture().rule.fixture)
    });
    // The rules take turns, so that a slow runner meets them all.
    scenarios.sort_by_key(|&(_, scenario)| scenario);
    // Each case's seed depends on its number alone, so neither timing nor a scenario that drops out moves another.
    let (mut seeds, mut is_generating) = (fastrand::Rng::with_seed(course.seed), vec![true; scenarios.len()]);
    let mut turns = (0..scenarios.len()).cycle().take(if course.replay.is_some() { 1 } else { usize::MAX });
    let mut explored: Vec<Explored> = selected.iter().map(|_| Explored::default()).collect();
    let (mut cases, mut shrinking, mut shrunk_symptoms) = (JoinSet::new(), JoinSet::new(), Vec::new());
    let (stop, stopped) = watch::channel(false);
    let mut interruption = interrupted.clone();
    loop {
        let goes_on = Instant::now() < until
            && so_far.commands < course.commands
            && !*stop.borrow()
            && prepared.stage.loss_of_site().is_none();
        while goes_on && cases.len() + shrinking.len() < width && is_generating.contains(&true) {
            let Some((turn, seed)) = turns.next().map(|turn| (turn, seeds.u64(..))) else { break };
            let (index, scenario) = scenarios[turn];
            let draws = course.replay.as_ref().map_or(Draws::Seeded(seed), |it| Draws::Replayed(it.numbers[..].into()));
            let mut assignment = Assignment::new(prepared, &selected[index], scenario, stopped.clone());
            (assignment.purpose.draws, assignment.purpose.until) = (draws, course.replay.is_none().then_some(until));
            if is_generating[turn] {
                cases.spawn(async move { (turn, assignment.clone().judge().await, assignment) });
            }
        }
        tokio::select! {
            Ok(_) = interruption.wait_for(|it| *it), if !*stop.borrow() && cases.len() + shrinking.len() > 0 => drop(stop.send(true)),
            Some(joined) = cases.join_next() => {
                let (turn, Some(judged), assignment) = unjoined(joined) else { continue };
                let (index, ending) = (scenarios[turn].0, &judged.attempts[0].0);
                is_generating[turn] &= !ending.drawn.numbers.is_empty();
                so_far.cases += 1;
                so_far.commands += ending.calls;
                let mut tally = Tally::of_one_case(&selected[index]);
                tally.add(judged);
                explored[index].note(tally.result());
                for mut found in tally.findings() {
                    // The rule has many other cases, so another rule's difference does not keep it from being judged.
                    if found.place == Place::Step && found.miss.compared.is_some() {
                        found.place = Place::Aside;
                    }
                    let symptom = found.miss.kind.symptom;
                    if !found.is_confirmed || course.replay.is_some() {
                        explored[index].keep(found);
                    } else if shrunk_symptoms.iter().filter(|it| **it == symptom).count() < MOST_SHRUNK {
                        shrunk_symptoms.push(symptom);
                        let assignment = assignment.clone();
                        shrinking.spawn(async move { (index, assignment.shrunk(found).await) });
                    }
                }
            }
            Some(joined) = shrinking.join_next() => {
                let (index, found) = unjoined(joined);
                explored[index].keep(found);
            }
            else => return explored,
        }
        let findings = explored.iter().map(|it| it.found.len()).sum();
        observe(Event::Explored { commands: so_far.commands, findings, shrinking: shrinking.len() });
    }
}

impl Explored {
    fn note(&mut self, mut result: RuleResult) {
        let rank = |result: &RuleResult| super::tally::PRECEDENCE.iter().position(|&it| it == result.status);
        self.cases += 1;
        result.compared += self.result.as_ref().map(|it| it.compared).unwrap_or_default();
        match &mut self.result {
            Some(kept) if rank(kept) >= rank(&result) => kept.compared = result.compared,
            kept => *kept = Some(result),
        }
    }

    fn keep(&mut self, found: Found) {
        // One that was seen only once is kept until something has been confirmed.
        self.found.retain(|it| it.is_confirmed || !found.is_confirmed);
        if found.is_confirmed || self.found.is_empty() {
            self.found.push(found);
        }
    }

    fn outcome(self) -> results::Outcome {
        // With a replay, or no time left, a rule may have had no case of its own.
        let mut result = self.result.unwrap_or(RuleResult { status: Status::Pass, ..RuleResult::default() });
        result.attempts.clear();
        if result.status == Status::Pass && self.cases > 0 {
            result.summary =
                format!("held in {}{}", text::count(self.cases as usize, "case"), result.compared.in_words());
        }
        Some((result, self.found))
    }
}

/// Lets the smallest finding speak for a rule, and lists the others.
fn with_replays(concluded: Concluded, selected: &[Selected], settings: &Settings, redactor: &Redactor) -> RuleResult {
    let Concluded { mut result, mut failures, .. } = concluded;
    failures.sort_by_key(|it| (it.found.drawn.numbers.len(), it.found.drawn.numbers.clone()));
    let mut seen = HashSet::new();
    failures.retain(|it| seen.insert(it.found.miss.observed.clone()));
    let token = |Witnessed { finder, found }: &Witnessed| {
        Token::new(results::named(selected, finder), found.scenario_index, found.drawn.numbers.clone()).to_string()
    };
    let Some((smallest, others)) = failures.split_first() else { return result };
    blame::restate(&mut result, &smallest.found);
    let pack = &results::named(selected, &smallest.finder).pack.source;
    (result.replay, result.rerun) =
        (Some(token(smallest)), settings.invocation.replay(redactor, pack, &token(smallest)));
    let alike = |it: &Witnessed| {
        let Miss { expected, observed, repro, forms, .. } = it.found.miss.clone();
        Alike { expected, observed, repro, forms, replay: token(it) }
    };
    result.alike = others.iter().map(alike).collect();
    result
}
