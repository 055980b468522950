//! A run: set-up, the schedule of cases, and the report.

mod attempts;
pub mod selection;
mod set_up;
mod tally;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Semaphore, mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::Instant;

use self::attempts::Assignment;
use self::selection::Selected;
use self::tally::Tally;
use crate::adapter::catalogue::RunnerSpec;
use crate::adapter::connection::Trace;
use crate::case::stage::Stage;
use crate::model::contract::types::System as Os;
use crate::model::limits::Budget;
use crate::model::report::{self, FORMAT, Report, RuleResult};
use crate::os;
use crate::scratch::root::Root;
use crate::wasm::Source;

/// The most cases in progress at once. Nearly all of them are only waiting.
const MAX_JOBS: usize = 64;
/// The same for an outside pack, whose guests may each use all the memory that they are allowed.
const MAX_OUTSIDE_JOBS: usize = 16;
/// What the runners of one run may hold between them.
const RUNNERS_MEMORY: u64 = 3 << 30;
const DESCRIPTORS_PER_JOB: u64 = 64;

pub struct Settings {
    /// This program, for probes and wardens.
    pub binary: PathBuf,
    pub runner: RunnerSpec,
    pub jobs: Option<usize>,
    pub repeat: u32,
    pub trace: Option<Trace>,
    /// The command that started this run, without its fixtures, packs and reports. The two parts
    /// go before and after those.
    pub invocation: (Vec<String>, Vec<String>),
}

/// What happens during a run, for whoever shows progress.
pub enum Event<'a> {
    /// The runner has answered. The duration is given where its deadlines make the run slow.
    Began {
        runner: &'a report::Runner,
        rules: usize,
        expected: Option<Duration>,
    },
    Judged(&'a RuleResult),
}

/// Why no case could be run.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SetUpError(pub String);

/// Runs the selected fixtures. Once `interrupted` is set it cleans up and returns what it has.
pub async fn run(
    settings: &Settings,
    selected: &[Selected],
    interrupted: watch::Receiver<bool>,
    observe: &mut (dyn FnMut(Event<'_>) + Send),
) -> Result<Report, SetUpError> {
    let start = Instant::now();
    let descriptors = set_up::descriptor_limits()?;
    let (root, scratch) = Root::create(&settings.binary).await.map_err(|error| SetUpError(error.to_string()))?;
    let (leftovers, mut reported) = mpsc::unbounded_channel();
    let mut report = blank_report(selected);
    let mut stop = interrupted.clone();
    let prepared = tokio::select! {
        prepared = set_up::prepare(settings, scratch, leftovers, interrupted.clone(), descriptors.map(|limits| limits.0)) => Some(prepared),
        _ = stop.wait_for(|interrupted| *interrupted) => None,
    };
    let outcome = match prepared {
        Some(Ok(set_up::Prepared { stage, runner, runner_bytes, idleness })) => {
            (report.system.shell, report.runner) = (stage.declares.shell, runner);
            let by_memory = (RUNNERS_MEMORY / runner_bytes.max(1)) as usize;
            let by_descriptors = descriptors.map_or(MAX_JOBS, |limits| (limits.1 / DESCRIPTORS_PER_JOB) as usize);
            let jobs = settings.jobs.unwrap_or(by_memory.clamp(4, MAX_JOBS)).min(by_descriptors).max(1);
            let expected = expected_duration(&stage, selected, jobs, settings.repeat);
            observe(Event::Began { runner: &report.runner, rules: selected.len(), expected });
            report.results = schedule(stage, settings, selected, (jobs, idleness), &interrupted, observe).await;
            Ok(())
        }
        Some(Err(error)) => Err(error),
        None => Ok(()),
    };
    while let Some(leftover) = reported.recv().await {
        report.leftovers.push(leftover);
    }
    let stayed = root.remove().await.map(|path| format!("the folder {} could not be removed", path.display()));
    report.leftovers.extend(stayed.map(|what| set_up::redactor(settings, None).apply(&what)));
    report.partial = report.results.len() < selected.len();
    report.duration_ms = start.elapsed().as_millis() as u64;
    let with_leftovers = |SetUpError(problem)| {
        SetUpError(report.leftovers.iter().fold(problem, |all, what| format!("{all}\nLeft behind: {what}")))
    };
    outcome.map_err(with_leftovers)?;
    Ok(report)
}

/// The report of a run that has not got as far as its runner.
pub fn blank_report(selected: &[Selected]) -> Report {
    let mut packs: Vec<_> = selected.iter().map(|selected| selected.pack.record.clone()).collect();
    packs.dedup();
    let os = match os::SYSTEM {
        Os::Linux => "linux",
        Os::Macos => "macos",
        Os::Windows => "windows",
    };
    Report {
        format: FORMAT,
        suite: report::Suite { version: env!("CARGO_PKG_VERSION").into(), packs },
        system: report::System { os: os.into(), arch: std::env::consts::ARCH.into(), shell: Default::default() },
        runner: report::Runner { name: "unknown".into(), ..Default::default() },
        partial: true,
        duration_ms: 0,
        leftovers: Vec::new(),
        results: Vec::new(),
    }
}

/// A guess, for a runner whose shortest deadline is a second or more.
fn expected_duration(stage: &Stage, selected: &[Selected], jobs: usize, repeat: u32) -> Option<Duration> {
    let shortest = stage.declares.fixed_timeout().unwrap_or(Duration::from_millis(stage.declares.step_ms()));
    let cases: u32 =
        selected.iter().flat_map(|selected| &selected.fixture().scenarios).map(|scenario| scenario.rounds).sum();
    let cases = f64::from(cases) * f64::from(repeat);
    // About one case in eight waits for a deadline, and the longest waits for four in turn.
    let waits = shortest.min(Duration::from_secs(130)).mul_f64((cases / 8.0 / jobs as f64).max(cases.min(4.0)));
    (shortest >= Duration::from_secs(1)).then(|| waits + stage.declares.grace() + stage.latency().mul_f64(cases))
}

async fn schedule(
    stage: Arc<Stage>,
    settings: &Settings,
    selected: &[Selected],
    (jobs, idleness): (usize, usize),
    interrupted: &watch::Receiver<bool>,
    observe: &mut (dyn FnMut(Event<'_>) + Send),
) -> Vec<RuleResult> {
    let cores = std::thread::available_parallelism().map_or(2, usize::from);
    let (processor, places) = (Arc::new(Semaphore::new(cores * 2 * idleness)), Arc::new(Semaphore::new(jobs)));
    let mut tallies: Vec<Tally> =
        selected.iter().map(|selected| Tally::new(selected, settings, &stage.redactor)).collect();
    let mut assignments = (0..settings.repeat)
        .flat_map(|_| {
            let mut budget: Option<(&Source, Arc<Budget>)> = None;
            selected.iter().enumerate().flat_map(move |(index, selected)| {
                let pack = &selected.pack;
                let fresh = || (&pack.source, Arc::new(Budget { limits: pack.limits().clone(), ..Budget::default() }));
                let current = budget.take().filter(|(source, _)| **source == pack.source).unwrap_or_else(fresh);
                let shared = Arc::clone(&budget.insert(current).1);
                selected.cases().map(move |(scenario, round)| (index, scenario, round, Arc::clone(&shared)))
            })
        })
        .peekable();

    let mut running = JoinSet::new();
    loop {
        let weight = assignments.peek().filter(|_| !*interrupted.borrow()).map(|(index, ..)| {
            match selected[*index].pack.source {
                Source::Builtin => 1,
                Source::File(_) => jobs.div_ceil(MAX_OUTSIDE_JOBS) as u32,
            }
        });
        tokio::select! {
            Ok(place) = Arc::clone(&places).acquire_many_owned(weight.unwrap_or(1)), if weight.is_some() => {
                let Some((index, scenario, round, budget)) = assignments.next() else { continue };
                let assignment = Assignment {
                    stage: Arc::clone(&stage),
                    selected: selected[index].clone(),
                    scenario,
                    round,
                    budget,
                    processor: Arc::clone(&processor),
                    may_overlap: jobs > 1,
                    interrupted: interrupted.clone(),
                };
                running.spawn(async move { (index, assignment.judge().await, drop(place)) });
            }
            Some(joined) = running.join_next() => {
                let (index, judged, ()) = joined.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
                if let Some(result) = judged.and_then(|judged| tallies[index].add(judged)) {
                    observe(Event::Judged(result));
                }
            }
            else => return tallies.into_iter().filter_map(Tally::into_result).collect(),
        }
    }
}
