//! A run: set-up, the schedule of cases, and the report.

mod attempts;
mod causes;
mod decision;
pub mod detect;
pub mod explore;
pub mod rehearsal;
pub mod replay;
mod results;
pub mod selection;
mod set_up;
mod shrinker;
mod shrinking;
mod tally;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Semaphore, watch};
use tokio::task::JoinSet;
use tokio::time::Instant;

use self::attempts::Assignment;
use self::replay::Token;
use self::selection::Selected;
use self::tally::Tally;
use crate::adapter::connection::Trace;
use crate::adapter::spec::RunnerSpec;
use crate::case::stage::Stage;
use crate::case::{Draws, Quest};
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
    /// How the runner was named on the command line. The two parts go before and after the fixtures and packs.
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
        let before = flags.flat_map(|(flag, value)| [flag.into(), value]);
        let after = (!program.is_empty()).then(|| "--".to_owned()).into_iter().chain(program.iter().cloned());
        Self { binary, runner, jobs: None, repeat: 1, trace: None, invocation: (before.collect(), after.collect()) }
    }
}

/// What happens during a run, for whoever shows progress.
pub enum Event<'a> {
    /// The runner has answered. The duration is given where its deadlines make the run slow.
    Began {
        runner: &'a report::Runner,
        site: Option<&'a str>,
        rules: usize,
        expected: Option<Duration>,
    },
    /// A rule's last case is over. One that found something has no result until the causes are known.
    Judged(Option<&'a RuleResult>),
    Exploring {
        seed: u64,
        time: Duration,
    },
    /// `explore` has got this far.
    Explored {
        commands: u64,
        findings: usize,
        shrinking: usize,
    },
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
    report_of(settings, selected, interrupted.clone(), async |prepared| {
        let expected = expected_duration(&prepared.stage, selected, prepared.jobs, settings.repeat);
        observe(Event::Began {
            runner: &prepared.runner,
            site: prepared.stage.site_name.as_deref(),
            rules: selected.len(),
            expected,
        });
        schedule(prepared, settings, selected, &interrupted, observe).await
    })
    .await
}

/// Sets the stage for some work, and makes a report of its results.
async fn report_of(
    settings: &Settings,
    selected: &[Selected],
    interrupted: watch::Receiver<bool>,
    work: impl AsyncFnOnce(set_up::Prepared) -> Vec<RuleResult>,
) -> Result<Report, SetUpError> {
    let start = Instant::now();
    let (mut report, mut has_lost_site) = (blank_report(selected), false);
    let (results, leftovers) = set_up::staged(settings, interrupted, async |prepared| {
        (report.system.shell, report.runner) = (prepared.stage.declares.shell, prepared.runner.clone());
        report.system.site.clone_from(&prepared.stage.site_name);
        let site = prepared.stage.launcher.common_site().cloned();
        let results = work(prepared).await;
        has_lost_site = site.is_some_and(|site| site.loss().is_some());
        results
    })
    .await?;
    report.results = results.unwrap_or_default();
    if report.system.site.is_some() {
        report.results.iter_mut().for_each(results::fit_advice_to_a_site);
    }
    report.causes = Some(results::causes_among(&report.results));
    report.leftovers = leftovers;
    report.partial = has_lost_site || report.results.len() < selected.len();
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
        system: report::System {
            os: os.into(),
            arch: std::env::consts::ARCH.into(),
            shell: Default::default(),
            site: None,
        },
        runner: report::Runner { name: "unknown".into(), ..Default::default() },
        partial: true,
        started_at: Some(humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string()),
        duration_ms: 0,
        exploration: None,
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

fn unjoined<T>(joined: Result<T, tokio::task::JoinError>) -> T {
    joined.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

async fn schedule(
    set_up::Prepared { stage, jobs, idleness, .. }: set_up::Prepared,
    settings: &Settings,
    selected: &[Selected],
    interrupted: &watch::Receiver<bool>,
    observe: &mut (dyn FnMut(Event<'_>) + Send),
) -> Vec<RuleResult> {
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

    let ids_beside = |one: &Selected| {
        let beside = selected.iter().filter(|other| Arc::ptr_eq(&other.pack, &one.pack));
        beside.filter_map(|other| other.fixture().rule.fixture.rsplit('/').next().map(str::to_owned)).collect()
    };
    let assign = |selected: &Selected, scenario: u32, round: u32, budget| Assignment {
        stage: Arc::clone(&stage),
        selected: selected.clone(),
        scenario,
        round,
        quest: Quest {
            draws: Draws::Suggested(u64::from(scenario) << 32 | u64::from(round)),
            sought: selected.fixture().owns.clone(),
            selected: ids_beside(selected),
            ..Quest::default()
        },
        budget,
        processor: Arc::clone(&processor),
        may_overlap: jobs > 1,
        interrupted: interrupted.clone(),
    };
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
                let assignment = assign(&selected[index], scenario, round, budget);
                running.spawn(async move { (index, assignment.judge().await, drop(place)) });
            }
            () = stage.pace.widened.notified(), if is_held_back => {}
            Some(joined) = running.join_next() => {
                let (index, judged, ()) = unjoined(joined);
                let (tally, Some(judged)) = (&mut tallies[index], judged) else { continue };
                tally.add(judged);
                if tally.is_complete() {
                    observe(Event::Judged(tally.findings().is_empty().then(|| tally.result()).as_ref()));
                }
            }
            else => break,
        }
    }
    // Only a finding that speaks for a rule is worth shrinking.
    let with_smallest = async |(mut result, failure): results::Concluded| {
        if let Some((finder, found)) = failure.filter(|(_, found)| !found.drawn.numbers.is_empty()) {
            let budget = Arc::new(Budget { limits: finder.pack.limits().clone(), ..Budget::default() });
            let found = assign(&finder, found.scenario_index, found.round, budget).shrunk(found).await;
            results::restate(&mut result, &found);
            result.replay = Some(Token::new(&finder, found.scenario_index, found.drawn.numbers).to_string());
        }
        result
    };
    let concluded = results::conclude(selected, &tallies, settings, &stage.redactor);
    futures_util::future::join_all(concluded.into_iter().map(with_smallest)).await
}
