//! A run: set-up, the schedule of cases, and the report.

mod attempts;
mod causes;
mod decision;
pub mod detect;
pub mod rehearsal;
mod results;
pub mod selection;
mod set_up;
mod tally;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Semaphore, watch};
use tokio::task::JoinSet;
use tokio::time::Instant;

use self::attempts::Assignment;
use self::selection::Selected;
use self::tally::Tally;
use crate::adapter::connection::Trace;
use crate::adapter::spec::RunnerSpec;
use crate::case::stage::Stage;
use crate::model::contract::types::System as Os;
use crate::model::declares::LONGEST_FIXED_TIMEOUT;
use crate::model::limits::Budget;
use crate::model::report::{self, FORMAT, Report, RuleResult};
use crate::os;

use crate::wasm::Source;

/// The most cases of an outside pack in progress at once: each guest may use all the memory that it is allowed.
const MAX_OUTSIDE_JOBS: usize = 16;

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

impl Settings {
    /// `flags` and `program` are how the runner was named, for the command that runs a rule again.
    pub fn new(
        binary: PathBuf,
        runner: RunnerSpec,
        flags: impl Iterator<Item = (&'static str, String)>,
        program: &[String],
    ) -> Self {
        let before = ["shell-contract", "run"]
            .map(String::from)
            .into_iter()
            .chain(flags.flat_map(|(flag, value)| [flag.into(), value]));
        let after = (!program.is_empty()).then(|| "--".to_owned()).into_iter().chain(program.iter().cloned());
        Self { binary, runner, jobs: None, repeat: 1, trace: None, invocation: (before.collect(), after.collect()) }
    }
}

/// What happens during a run, for whoever shows progress.
pub enum Event<'a> {
    /// The runner has answered. The duration is given where its deadlines make the run slow.
    Began { runner: &'a report::Runner, rules: usize, expected: Option<Duration> },
    /// A rule's last case is over. One that found something has no result until the causes are known.
    Judged(Option<&'a RuleResult>),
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
    let mut report = blank_report(selected);
    let (results, leftovers) = set_up::staged(settings, interrupted.clone(), async |prepared| {
        (report.system.shell, report.runner) = (prepared.stage.declares.shell, prepared.runner.clone());
        let expected = expected_duration(&prepared.stage, selected, prepared.jobs, settings.repeat);
        observe(Event::Began { runner: &report.runner, rules: selected.len(), expected });
        schedule(prepared, settings, selected, &interrupted, observe).await
    })
    .await?;
    let (results, causes) = results.unwrap_or_default();
    report.results = results;
    report.causes = Some(causes);
    report.leftovers = leftovers;
    report.partial = report.results.len() < selected.len();
    report.duration_ms = start.elapsed().as_millis() as u64;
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
        started_at: Some(humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string()),
        duration_ms: 0,
        leftovers: Vec::new(),
        causes: Some(Vec::new()),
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
    let waits = shortest.min(LONGEST_FIXED_TIMEOUT).mul_f64((cases / 8.0 / jobs as f64).max(cases.min(4.0)));
    (shortest >= Duration::from_secs(1)).then(|| waits + stage.declares.grace() + stage.latency().mul_f64(cases))
}

async fn schedule(
    set_up::Prepared { stage, jobs, idleness, .. }: set_up::Prepared,
    settings: &Settings,
    selected: &[Selected],
    interrupted: &watch::Receiver<bool>,
    observe: &mut (dyn FnMut(Event<'_>) + Send),
) -> (Vec<RuleResult>, Vec<String>) {
    let cores = os::cores();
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
        let is_held_back = running.len() >= stage.pace.window().max(1);
        let weight = assignments.peek().filter(|_| !*interrupted.borrow() && !is_held_back).map(|(index, ..)| {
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
            () = stage.pace.widened.notified(), if is_held_back => {}
            Some(joined) = running.join_next() => {
                let (index, judged, ()) = joined.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
                let (tally, Some(judged)) = (&mut tallies[index], judged) else { continue };
                tally.add(judged);
                if tally.is_complete() {
                    observe(Event::Judged(tally.findings().is_empty().then(|| tally.result()).as_ref()));
                }
            }
            else => return results::conclude(selected, &tallies, settings, &stage.redactor),
        }
    }
}
