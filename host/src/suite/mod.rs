//! A run: set-up, the schedule of cases, and the report.

mod attempts;
mod decision;
pub mod detect;
pub mod explore;
pub mod invocation;
mod measuring;
mod preflight;
pub mod rehearsal;
pub mod replay;
mod results;
mod schedule;
mod secrets;
pub mod selection;
mod set_up;
mod shrinker;
mod shrinking;
mod tally;
mod vouching;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

use self::invocation::Invocation;
use self::secrets::Secrets;
use self::selection::Selected;
use crate::adapter::connection::Trace;
use crate::adapter::spec::{RunnerSpec, USERS_SURROUNDINGS};
use crate::blame;
use crate::model::contract::types::System as Os;
use crate::model::finding_key::Known;
use crate::model::redaction::{self, Redacted, Redactor};
use crate::model::report::{self, FORMAT, Report, RuleResult};
use crate::os;

/// Account names that identify nobody, and that are ordinary words in a report.
const COMMON_NAMES: [&str; 4] = ["root", "runner", "user", "admin"];
/// A `PATH` of this length or less has one folder or two, and is ordinary text.
const LONGEST_PLAIN_PATH: usize = 20;

#[derive(Clone)]
pub struct Settings {
    /// This program, for probes and wardens.
    pub binary: PathBuf,
    pub runner: RunnerSpec,
    pub jobs: Option<usize>,
    pub repeat: u32,
    /// The ids of the rules whose failure ends the run early.
    pub stops_at: BTreeSet<String>,
    /// The keys of the findings that a baseline lists, by rule. With these, cases go on after a finding.
    pub known: Option<Known>,
    pub trace: Option<Trace>,
    pub invocation: Invocation,
}

impl Settings {
    pub fn new(binary: PathBuf, runner: RunnerSpec, invocation: Invocation) -> Self {
        Self { binary, runner, jobs: None, repeat: 1, stops_at: BTreeSet::new(), known: None, trace: None, invocation }
    }

    /// What hides this user's paths and secrets, and these scratch folders.
    pub fn redactor(&self, roots: &[&Path]) -> Redactor {
        let mut redactor = Redactor::default();
        for root in roots {
            redactor.hide_path(&root.display().to_string(), "<scratch>");
        }
        redactor.hide_home();
        if let Some(name) = os::host::user_name().filter(|name| !COMMON_NAMES.contains(&name.as_str())) {
            redactor.hide_name(&name, redaction::USER);
        }
        for name in ["PATH", "LD_LIBRARY_PATH"] {
            if let Some(path) = std::env::var(name).ok().filter(|path| path.len() > LONGEST_PLAIN_PATH) {
                redactor.hide_path(&path, &format!("<{name}>"));
            }
        }
        if let Some(surroundings) = self.runner.env.get(USERS_SURROUNDINGS) {
            redactor.hide_path(surroundings, &format!("<{USERS_SURROUNDINGS}>"));
        }
        for (name, value) in Secrets::of(&self.runner).0 {
            redactor.hide_secret(&value, &format!("<{name}>"));
        }
        redactor
    }
}

/// What happens during a run, for whoever shows progress.
pub enum Event<'a> {
    /// The runner has answered.
    Began {
        runner: &'a Redacted<report::Runner>,
        site: Option<&'a str>,
        rules: usize,
    },
    /// Only cases that need the runner's timeout are left, and none has shown yet.
    AwaitsTimeout,
    /// A rule's claim has failed, and that has been confirmed. Another rule may yet turn out to be the cause.
    Found(&'a Redacted<RuleResult>),
    /// A rule's last case is over. One that found something has no result until the causes are known.
    Judged(Option<&'a Redacted<RuleResult>>),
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

impl<'a> Event<'a> {
    fn began(prepared: &'a set_up::Prepared, selected: &[Selected]) -> Self {
        Self::Began { runner: &prepared.runner, site: prepared.stage.site_name.as_deref(), rules: selected.len() }
    }
}

/// Why no case could be run.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SetUpError(pub String);

/// The host's threads. It first makes sure that there is room for those and for one runner, since tokio would panic.
pub fn runtime() -> Result<tokio::runtime::Runtime, String> {
    const LEAST_THREADS: usize = 16;
    let gate = std::sync::RwLock::new(());
    let tried = std::thread::scope(|scope| {
        let _closed = gate.write();
        let wait = || drop(gate.read());
        (0..LEAST_THREADS)
            .map(|_| std::thread::Builder::new().spawn_scoped(scope, wait))
            .collect::<Result<Vec<_>, _>>()
            .map(drop)
    });
    tried.map_err(|error| {
        format!(
            "cannot start {LEAST_THREADS} threads: {error}. Raise the limit on processes with `ulimit -u`, or the container's"
        )
    })?;
    // A kept finding runs on these threads, and in a debug build a comparison needs more than the usual stack.
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).thread_stack_size(8 << 20).enable_all().build();
    runtime.map_err(|error| format!("cannot start: {error}"))
}

/// Runs the selected fixtures. Once `interrupted` is set it cleans up and returns what it has.
pub async fn run(
    settings: &Settings,
    selected: &[Selected],
    interrupted: watch::Receiver<bool>,
    observe: &mut (dyn FnMut(Event<'_>) + Send),
) -> Result<Report, SetUpError> {
    report_of(settings, selected, interrupted.clone(), async |prepared| {
        observe(Event::began(prepared, selected));
        schedule::run(prepared, settings, selected, &interrupted, observe).await
    })
    .await
}

/// Sets the stage for some work, and makes a report of its results.
async fn report_of(
    settings: &Settings,
    selected: &[Selected],
    interrupted: watch::Receiver<bool>,
    work: impl AsyncFnOnce(&set_up::Prepared) -> Vec<RuleResult>,
) -> Result<Report, SetUpError> {
    let start = Instant::now();
    let (mut report, mut has_lost_site) = (blank_report(selected), false);
    let (results, leftovers) = set_up::staged(settings, interrupted, async |prepared| {
        let stage = Arc::clone(&prepared.stage);
        report.system.shell = stage.declares().shell;
        report.system.site.clone_from(&stage.site_name);
        let results = measuring::beside(&stage, work(&prepared)).await;
        report.runner = prepared.runner_as_known();
        has_lost_site = stage.loss_of_site().is_some();
        results
    })
    .await?;
    report.results = results.unwrap_or_default();
    if report.system.site.is_some() {
        report.results.iter_mut().for_each(blame::fit_to_a_site);
    }
    report.causes = Some(blame::causes_among(&report.results));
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
        file_name: None,
    }
}

fn unjoined<T>(joined: Result<T, tokio::task::JoinError>) -> T {
    joined.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}
