//! Starts the cases of a run in order, as many at once as the runner can take, and gathers what they find.

use std::cmp::Reverse;
use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use tokio::sync::{Semaphore, watch};
use tokio::task::JoinSet;

use super::attempts::Assignment;
use super::replay::Token;
use super::selection::Selected;
use super::set_up::Prepared;
use super::tally::Tally;
use super::{Event, Settings, results, unjoined};
use crate::blame::early::{self, KnownBug};
use crate::blame::{self, Concluded, Witnessed};
use crate::case::properties::{Stopping, TIMEOUT};
use crate::case::{Draws, Purpose};
use crate::model::declares::AtDeadline;
use crate::model::kind::{Circumstance, Kind, Symptom};
use crate::model::limits::Budget;
use crate::model::report::{RuleResult, Status};
use crate::os;
use crate::wasm::{Fixture, Source};

/// The most cases of an outside pack in progress at once, since the host keeps a record for each.
const MAX_OUTSIDE_JOBS: usize = 16;
/// A case that generates its commands sends dozens, so the last to start would hold the run up. One of them is started
/// after this many others.
const PLAIN_CASES_BETWEEN: usize = 6;
/// With no more cases than this for each core, they hardly wait for the processor.
const FEW_CASES_FOR_A_CORE: usize = 24;

/// A case to run: the rule's place among those selected, the scenario and the round.
type Turn = (usize, u32, u32);

/// The cases of one pass over the rules, in the order in which to start them.
fn turns(selected: &[Selected], keeps_order: bool) -> Vec<Turn> {
    let of_rule = |(index, rule): (usize, &Selected)| {
        rule.cases().map(|(scenario, round)| (index, scenario, round)).collect::<Vec<_>>()
    };
    let all = selected.iter().enumerate().flat_map(of_rule);
    let (mut long, mut plain): (Vec<Turn>, Vec<Turn>) =
        all.partition(|turn| !keeps_order && selected[turn.0].generates());
    // A hang takes longest to confirm, and its rule is quick where there is none.
    let is_foreground_hang = |kind: &Kind| kind.symptom == Symptom::NoReply && !kind.has(Circumstance::Job);
    let seeks_hang = |rule: &Selected| rule.fixture().owns.iter().any(is_foreground_hang);
    plain.sort_by_key(|turn| !keeps_order && !seeks_hang(&selected[turn.0]));
    // A rule lists its scenarios from the simplest up, so the last take longest.
    long.sort_by_key(|&(_, scenario, _)| Reverse(scenario));
    let (mut long, mut turns) = (long.into_iter(), Vec::new());
    for some in plain.chunks(PLAIN_CASES_BETWEEN) {
        turns.extend(some.iter().copied().chain(long.next()));
    }
    turns.extend(long);
    turns
}

pub async fn run(
    prepared: &Prepared,
    settings: &Settings,
    selected: &[Selected],
    interrupted: &watch::Receiver<bool>,
    observe: &mut (dyn FnMut(Event<'_>) + Send),
) -> Vec<RuleResult> {
    let (stage, jobs) = (&prepared.stage, prepared.jobs);
    let places = Arc::new(Semaphore::new(jobs));
    let mut tallies: Vec<Tally> = selected.iter().map(|selected| Tally::new(selected, settings.repeat)).collect();
    // A run that stops at its first failure should meet the plainest rules first.
    let turns = turns(selected, !settings.stops_at.is_empty());
    if turns.len() * settings.repeat as usize <= os::cores() * FEW_CASES_FOR_A_CORE {
        let _ = stage.is_uncrowded.set(());
    }
    // The rules of one pack share a budget for each pass.
    let pass = |_| {
        let packs = selected.chunk_by(|a, b| Arc::ptr_eq(&a.pack, &b.pack));
        let budgets: Vec<_> =
            packs.flat_map(|rules| vec![Budget::unspent(rules[0].pack.limits()); rules.len()]).collect();
        turns.iter().map(move |&turn| (turn, Arc::clone(&budgets[turn.0])))
    };
    let mut waiting: VecDeque<_> = (0..settings.repeat).flat_map(pass).collect();
    // These need something that is still being measured.
    let (mut put_off, mut known, mut has_said_why) = (Vec::new(), stage.known.subscribe(), false);
    let mut unknown_stops = stage.properties().unknown_stops();
    let is_any_about = |what| selected.iter().flat_map(|rule| &rule.fixture().owns).any(|kind| kind.has(what));
    if is_any_about(Circumstance::Deadline) && stage.properties().is_unknown(TIMEOUT) {
        stage.want(Stopping::Deadline);
    }
    let called_off: Vec<watch::Sender<bool>> = selected.iter().map(|_| watch::Sender::new(false)).collect();
    let call_off = |rule: &watch::Sender<bool>| rule.send_modify(|is_called_off| *is_called_off = true);

    let spares_stdin = stage.shares_stdin.get().is_some() && is_any_about(Circumstance::SharedStdin);
    let ids_beside = |one: &Selected| {
        let beside = selected.iter().filter(|other| Arc::ptr_eq(&other.pack, &one.pack));
        beside.filter_map(|other| other.fixture().rule.fixture.rsplit('/').next().map(str::to_owned)).collect()
    };
    let assign = |rule: &Selected, scenario: u32, round: u32, interrupted| {
        let first_round = Assignment::new(prepared, rule, scenario, interrupted);
        let purpose = Purpose {
            draws: Draws::Suggested(u64::from(scenario) << 32 | u64::from(round)),
            pack: Some(rule.pack.record.name.clone()),
            selected: ids_beside(rule),
            goes_on: settings.known.is_some(),
            spares_stdin,
            ..first_round.purpose
        };
        Assignment { round, purpose, ..first_round }
    };
    let (mut running, mut interruption) = (JoinSet::new(), interrupted.clone());
    let (mut is_interrupted, mut has_stopped, mut announced) = (false, false, HashSet::new());
    loop {
        let properties = known.borrow_and_update().clone();
        // A case that waited for the timeout need not wait for the cancel too.
        let has_learned = std::mem::replace(&mut unknown_stops, properties.unknown_stops()) > unknown_stops;
        if has_learned || !properties.keeps_cases_waiting() || is_interrupted {
            put_off.drain(..).rev().for_each(|turn| waiting.push_front(turn));
        }
        while waiting.pop_front_if(|((index, ..), _): &mut (Turn, _)| *called_off[*index].borrow()).is_some() {}
        let is_held_back = running.len() >= stage.pace.window().max(1);
        let next = if is_held_back { None } else { waiting.front() };
        let weight = next.map(|((index, ..), _)| match selected[*index].pack.source {
            Source::Builtin => 1,
            Source::File { .. } => jobs.div_ceil(MAX_OUTSIDE_JOBS) as u32,
        });
        if running.is_empty() && weight.is_none() {
            if put_off.iter().all(|((index, ..), _): &(Turn, _)| *called_off[*index].borrow()) {
                break;
            }
            if stage.declares().timeout == AtDeadline::None && !std::mem::replace(&mut has_said_why, true) {
                observe(Event::AwaitsTimeout);
            }
        }
        tokio::select! {
            true = async { interruption.wait_for(|it| *it).await.is_ok() }, if !is_interrupted => {
                is_interrupted = true;
                called_off.iter().for_each(call_off);
            }
            Ok(place) = Arc::clone(&places).acquire_many_owned(weight.unwrap_or(1)), if weight.is_some() => {
                let Some(turn) = waiting.pop_front() else { continue };
                let ((index, scenario, round), budget) = turn.clone();
                let assignment = Assignment { budget, ..assign(&selected[index], scenario, round, called_off[index].subscribe()) };
                running.spawn(async move { (turn, assignment.judge().await, drop(place)) });
            }
            () = stage.pace.widened.notified(), if is_held_back => {}
            _ = known.changed(), if !put_off.is_empty() => {}
            Some(joined) = running.join_next() => {
                let (turn @ ((index, ..), _), judged, ()) = unjoined(joined);
                let (rule, tally, Some(judged)) = (&selected[index], &mut tallies[index], judged) else { continue };
                if judged.awaits() {
                    put_off.push(turn);
                    continue;
                }
                tally.add(judged);
                let (Fixture { rule: about, owns, .. }, findings) = (rule.fixture(), tally.findings());
                let bugs: Vec<_> = findings.iter().filter_map(|found| KnownBug::shown_by(found, about, owns)).collect();
                if !bugs.is_empty() {
                    stage.known_bugs.send_modify(|known| *known = known.iter().cloned().chain(bugs).collect());
                }
                let failed_claim = findings.iter().find(|found| early::is_failed_claim(found));
                // A baseline may excuse it, which is known only at the end.
                if let (Some(found), None) = (failed_claim, &settings.known)
                    && announced.insert(index)
                    && let Some(result) = results::alone(rule, tally.result(), found.clone())
                {
                    observe(Event::Found(&stage.redactor.seal(result)));
                }
                if tally.is_complete() {
                    observe(Event::Judged(findings.is_empty().then(|| stage.redactor.seal(tally.result())).as_ref()));
                }
                if let (Some(found), false) = (failed_claim, has_stopped)
                    && settings.stops_at.contains(&about.fixture)
                {
                    has_stopped = true;
                    let is_needed = |it: &Fixture| early::could_explain((&it.rule, &it.owns), about, found);
                    let others = selected.iter().zip(&called_off).filter(|(other, _)| !is_needed(other.fixture()));
                    others.for_each(|(_, other)| call_off(other));
                }
            }
        }
    }
    // Only a finding that speaks for a cause is worth shrinking.
    let with_smallest = async |Concluded { mut result, failures, .. }: Concluded| {
        let generated = failures.into_iter().next().filter(|it| !it.found.drawn.numbers.is_empty());
        if let Some(Witnessed { finder, mut found }) = generated {
            let finder = results::named(selected, &finder);
            // Shrinking a new finding of a known kind could end at the known one.
            let is_listed = settings.known.as_ref().is_some_and(|known| known.0.contains_key(&result.rule.fixture));
            if result.follows_from.is_none() && !is_listed {
                let assignment = assign(finder, found.scenario_index, found.round, interrupted.clone());
                found = assignment.shrunk(found).await;
                blame::restate(&mut result, &found);
            }
            result.replay = Some(Token::new(finder, found.scenario_index, found.drawn.numbers).to_string());
        }
        result
    };
    let outcomes = tallies.iter().map(|tally| tally.is_complete().then(|| (tally.result(), tally.findings())));
    let mut concluded = results::conclude(selected, outcomes.collect(), settings, stage);
    // These ran into something that a rule which was called off would have had to judge.
    concluded.retain(|it| !(has_stopped && it.result.status == Status::Error && it.result.kind.is_some()));
    futures_util::future::join_all(concluded.into_iter().map(with_smallest)).await
}
