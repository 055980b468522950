//! Everything around the cases: scratch, the first runner, the preflight, and clearing up.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::sync::{RwLock, mpsc, watch};
use tokio::time::Instant;

use super::preflight::{Unready, indented, preflight};
use super::vouching::Voucher;
use super::{SetUpError, Settings, measuring};
use crate::adapter::connection::Trace;
use crate::adapter::launcher::{Launcher, Runner, StartError};
use crate::adapter::spec::UsersSurroundings;
use crate::case::pace::Pace;
use crate::case::pool::Pool;
use crate::case::properties::Properties;
use crate::case::slot::Slots;
use crate::case::stage::Stage;
use crate::case::stalls::Stalls;
use crate::model::contract::types::System;
use crate::model::declares::Dialect;
use crate::model::protocol::Identity;
use crate::model::redaction::{Redacted, Redactor};
use crate::model::report;
use crate::model::text;
use crate::oracle::effects;
use crate::os;
use crate::scratch::root::Root;
use crate::scratch::{Scratch, token};
use crate::site::entering::{self, Entrance};
use crate::site::{Choice, Site, helpers};
use crate::warden::handle::Custody;

/// The most cases in progress at once. Nearly all of them are only waiting.
const MAX_JOBS: usize = 64;
/// What the runners of one run may hold between them.
const RUNNERS_MEMORY: u64 = 3 << 30;
const DESCRIPTORS_PER_JOB: u64 = 64;
const LONGEST_TRACE_LINE: usize = 2000;
const OPENED_TO_ALL: &str = "Commands run as another user, so the suite's folders in the shared one are open to any user who learns their names.";
const NEEDS_CD: &str = "It takes no folder, so the suite puts a `cd` in front of each command.";

/// A runner that is slower than this is checked for whether it is working or waiting.
const SLOW: Duration = Duration::from_millis(150);
/// With one that is quicker than this, the fixtures' own pauses are most of a case.
const QUICK: Duration = Duration::from_millis(20);
/// A case with such a runner works for about a third of its time.
const IDLENESS_WHEN_QUICK: usize = 3;
/// One measurement is too rough to bet more on.
const MOST_IDLENESS: usize = 16;
/// The system counts processor time in ticks of 10 ms, so a smaller figure says little.
const LEAST_BUSY: Duration = Duration::from_millis(40);
/// One case can compute while another waits for a reply.
const WORKING_CASES_PER_CORE: usize = 2;
/// Even runners that are large get this many cases at once.
const MIN_JOBS: usize = 4;

pub struct Prepared {
    pub stage: Arc<Stage>,
    pub runner: Redacted<report::Runner>,
    /// It is there if commands run on this machine, where the reference runner can be tried beside them.
    pub voucher: Option<Arc<Voucher>>,
    /// The most cases in progress at once.
    pub jobs: usize,
    /// The most cases that may use the processor at once. The more this runner waits, the more there are.
    pub working_cases: usize,
    pub slots: Arc<Slots>,
}

impl Prepared {
    /// The runner, with all that has been measured of it by now.
    pub fn runner_as_known(&self) -> report::Runner {
        let Properties { declares, sources, options, .. } = self.stage.properties();
        report::Runner { declares: (*declares).clone(), sources, measured_options: options, ..(*self.runner).clone() }
    }
}

/// The user's own limit on descriptors, and the raised one.
fn descriptor_limits() -> Result<Option<(u64, u64)>, SetUpError> {
    static LIMITS: OnceLock<Option<(u64, u64)>> = OnceLock::new();
    match *LIMITS.get_or_init(os::raise_descriptor_limit) {
        Some((_, raised)) if raised < DESCRIPTORS_PER_JOB * 2 => Err(SetUpError(format!(
            "this process may open only {raised} files, and the suite needs {}. Raise the limit with `ulimit -n`",
            DESCRIPTORS_PER_JOB * 2
        ))),
        limits => Ok(limits),
    }
}

/// Sets the stage, does the work, and clears up. It returns what could not be removed, and no result
/// if it was interrupted before the work began.
pub async fn staged<T>(
    settings: &Settings,
    interrupted: watch::Receiver<bool>,
    work: impl AsyncFnOnce(Prepared) -> T,
) -> Result<(Option<T>, Vec<String>), SetUpError> {
    let descriptors = descriptor_limits()?;
    let create = async |parent| Root::create(&settings.binary, parent).await.map_err(|it| SetUpError(it.to_string()));
    let (root, scratch) = create(None).await?;
    let (shared_root, shared) = match &settings.runner.site {
        Choice::Share(folder) => Some(create(Some(folder)).await?).unzip(),
        _ => (None, None),
    };
    let (reporter, mut reported) = mpsc::unbounded_channel();
    let mut stop = interrupted.clone();
    let custody =
        Custody { binary: settings.binary.clone(), root: scratch.path().to_owned(), leftovers: reporter, interrupted };
    let prepared = tokio::select! {
        prepared = prepare_with_voucher(settings, (scratch, shared), custody, descriptors) => prepared.map(Some),
        _ = stop.wait_for(|interrupted| *interrupted) => Ok(None),
    };
    let done = match prepared {
        Ok(Some(prepared)) => Ok(Some(work(prepared).await)),
        other => other.map(|_| None),
    };
    let mut leftovers = Vec::new();
    while let Some(leftover) = reported.recv().await {
        leftovers.push(leftover);
    }
    // A runner that loses a command's folder most often runs it in its own.
    leftovers.extend(settings.runner.cwd.iter().flat_map(|folder| effects::remove_strays(folder)));
    leftovers.sort();
    leftovers.dedup();
    for root in shared_root.into_iter().chain([root]) {
        leftovers.extend(root.remove().await.map(|path| format!("the folder {} could not be removed", path.display())));
    }
    let redactor = settings.redactor(&[]);
    let leftovers: Vec<String> = leftovers.iter().map(|what| redactor.apply(what)).collect();
    match done {
        Ok(done) => Ok((done, leftovers)),
        Err(SetUpError(problem)) => {
            let problem = loss_of_binary(&settings.binary).unwrap_or_else(|| redactor.apply(&problem));
            Err(SetUpError(leftovers.iter().fold(problem, |all, what| format!("{all}\nLeft behind: {what}"))))
        }
    }
}

/// Runners start through this program, so nothing that goes wrong once it has gone is their doing.
pub fn loss_of_binary(binary: &std::path::Path) -> Option<String> {
    let problem = "the shell-contract program was deleted or moved while it ran. Run it again from a file that stays";
    (!binary.exists()).then(|| problem.into())
}

/// A trace that hides secrets, and then cuts each message to one line.
fn redacting(trace: &Trace, redactor: Redactor) -> Trace {
    let trace = Arc::clone(trace);
    Arc::new(move |message: &str| {
        let shown = text::block(&redactor.excerpt(message, LONGEST_TRACE_LINE), usize::MAX);
        trace(&shown.trim_end().replace('\n', " "));
    })
}

/// The site that the user has named, if any. `shared` is the suite's folder in the shared one.
async fn named_site(
    settings: &Settings,
    (root, shared): (&Scratch, Option<Scratch>),
    custody: &Custody,
    descriptor_limit: Option<u64>,
) -> Result<Option<Site>, String> {
    let helper = settings.runner.helper.clone();
    match (&settings.runner.site, shared) {
        (Choice::Via(command), _) => {
            let UsersSurroundings { env, cwd } = UsersSurroundings::here();
            let entrance = Entrance { command: command.clone(), env, cwd, descriptor_limit, helper, is_runners: false };
            let folder = root.child("site").map_err(|error| error.to_string())?;
            entering::enter(entrance, folder, custody.clone()).await.map(Some)
        }
        (_, Some(_)) if os::SYSTEM != System::Linux => {
            Err("--share needs a sandbox on this very kernel, so it works only on Linux. Use `--via COMMAND`".into())
        }
        (_, Some(shared)) => {
            let helper = helpers::for_site(&format!("Linux {}", std::env::consts::ARCH), helper.as_deref())?;
            Site::shared(shared, &helper).map(Some).map_err(|error| format!("--share: cannot write there: {error}"))
        }
        _ => Ok(None),
    }
}

async fn prepare_with_voucher(
    settings: &Settings,
    folders: (Scratch, Option<Scratch>),
    custody: Custody,
    descriptors: Option<(u64, u64)>,
) -> Result<Prepared, SetUpError> {
    let prepared = match prepare(settings, folders, custody.clone(), descriptors, Arc::default()).await {
        Err(Unready::Misunderstood(problem)) => {
            in_another_shell(settings, &custody, descriptors).await.ok_or(problem)?
        }
        prepared => prepared?,
    };
    let voucher = Voucher::beside(&prepared.stage, settings, move |reference, folder, flood_lock| {
        let custody = custody.clone();
        Box::pin(async move { Ok(prepare(&reference, (folder, None), custody, descriptors, flood_lock).await?.stage) })
    });
    Ok(Prepared { voucher: voucher.map(Arc::new), ..prepared })
}

/// The suite's own adapters take a POSIX shell for granted. On Windows most products use another.
async fn in_another_shell(settings: &Settings, custody: &Custody, descriptors: Option<(u64, u64)>) -> Option<Prepared> {
    let is_installed = |names: &[&str]| names.iter().any(|name| which::which(name).is_ok());
    for (dialect, programs) in [(Dialect::Powershell, &["pwsh", "powershell"][..]), (Dialect::Cmd, &["cmd"])] {
        let mut settings = settings.clone();
        let is_users_choice =
            settings.runner.declares.as_mut()?.insert("shell".into(), dialect.to_string().into()).is_some();
        if is_users_choice || !is_installed(programs) {
            continue;
        }
        let folder = Scratch::open(&custody.root).and_then(|root| root.child(token())).ok()?;
        if let Ok(prepared) = prepare(&settings, (folder, None), custody.clone(), descriptors, Arc::default()).await {
            let mut runner = (*prepared.runner).clone();
            runner.notes.push(format!("It takes no POSIX command, and was found by trying to use {dialect}."));
            return Some(Prepared { runner: prepared.stage.redactor.seal(runner), ..prepared });
        }
    }
    None
}

async fn prepare(
    settings: &Settings,
    (root, shared): (Scratch, Option<Scratch>),
    custody: Custody,
    descriptors: Option<(u64, u64)>,
    flood_lock: Arc<RwLock<()>>,
) -> Result<Prepared, Unready> {
    let leftovers = custody.leftovers.clone();
    let own_limit = descriptors.map(|(own, _)| own);
    let entering = Instant::now();
    let site = named_site(settings, (&root, shared), &custody, own_limit).await.map_err(SetUpError)?;
    if let Some((trace, site)) = settings.trace.as_ref().zip(site.as_ref()) {
        trace(&format!("[site] ready in {:.0?}, with a round trip of {:.1?}", entering.elapsed(), site.delay()));
    }
    let trace = settings.trace.as_ref().map(|trace| redacting(trace, settings.redactor(&[])));
    let redactor = settings.redactor(&site.iter().map(Site::root).chain([root.path()]).collect::<Vec<_>>());
    let launcher =
        Launcher::new(settings.runner.clone(), root, site, custody, own_limit, trace.clone()).map_err(|error| {
            SetUpError(format!(
                "cannot set up the scratch folder: {error}. Point {} at another",
                os::files::TEMP_VARIABLE
            ))
        })?;

    let (mut launched, clean) = (Instant::now(), Default::default());
    let first = async { Ok((launcher.start(&clean).await?, launched.elapsed())) };
    let mut started = tokio::try_join!(first, async { Ok(launcher.import_once().await) });
    if let Ok((first, Some(()))) = &mut started {
        // What later starts cost decides how the run is paced.
        launched = Instant::now();
        if let Ok(fork) = launcher.start(&clean).await {
            *first = (Runner { identity: first.0.identity.clone(), ..fork }, launched.elapsed());
        }
    }
    let ((first, start_time), _) = started.map_err(|error: StartError| {
        let advice = if error.problem.contains("failed:") {
            ""
        } else {
            "\n`--trace` shows the traffic, and docs/adapter-protocol.md what is expected."
        };
        SetUpError(format!(
            "{}{}{advice}",
            text::block(&redactor.excerpt(&error.problem, 2000), usize::MAX),
            indented("The end of the adapter's log", &redactor.apply(&error.log))
        ))
    })?;

    let start_cpu = first.warden.members().iter().map(|member| os::holdings(member.pid).cpu).sum();
    let mut runner = describe(&first.identity, &redactor);
    let stage = Arc::new(Stage {
        site_name: first.site.name.as_ref().map(|name| redactor.apply(name)),
        site_delay: first.site.delay(),
        launcher,
        known: watch::Sender::new(Properties::of(&first.identity)),
        pool: Pool::new(first, start_time, start_cpu),
        redactor: redactor.into(),
        out_of_sight: OnceLock::new(),
        needs_cd: OnceLock::new(),
        shares_stdin: OnceLock::new(),
        trace,
        stalls: Stalls::watch(),
        leftovers,
        flood_lock,
        pace: Pace::new(os::cores()),
        known_bugs: watch::Sender::new([].into()),
        is_uncrowded: OnceLock::new(),
        takes_no_timeout: Default::default(),
        end_marker: Default::default(),
        controls: Default::default(),
        folder_is_right: Default::default(),
    });
    let cpu = |stage: &Stage| stage.pool.holdings().iter().map(|held| held.cpu).sum::<Duration>();
    let (cpu_before, start) = (cpu(&stage), Instant::now());
    let (latency, runner_bytes) = match preflight(&stage).await {
        Err(_) if stage.launcher.common_site().is_some_and(|site| site.open_to_all()) => {
            let measured = preflight(&stage).await?;
            runner.notes.push(OPENED_TO_ALL.into());
            measured
        }
        measured => measured?,
    };
    let busy = cpu(&stage).saturating_sub(cpu_before).max(LEAST_BUSY);
    let idleness = match latency {
        _ if latency < QUICK => IDLENESS_WHEN_QUICK,
        _ if latency > SLOW => start.elapsed().div_duration_f64(busy) as usize,
        _ => 1,
    };
    runner.notes.extend(stage.needs_cd.get().map(|()| NEEDS_CD.into()));

    let by_memory = (RUNNERS_MEMORY / runner_bytes.max(1)) as usize;
    let by_descriptors = descriptors.map_or(MAX_JOBS, |(_, raised)| (raised / DESCRIPTORS_PER_JOB) as usize);
    let jobs = settings
        .jobs
        .unwrap_or(by_memory.clamp(MIN_JOBS, MAX_JOBS).min(os::host::most_cases()))
        .min(by_descriptors)
        .max(1);
    stage.pace.begin(latency, launched.elapsed(), jobs);
    Box::pin(measuring::quick_things(&stage)).await;
    let runner = stage.redactor.seal(runner);
    let working_cases = os::cores() * WORKING_CASES_PER_CORE * idleness.clamp(1, MOST_IDLENESS);
    Ok(Prepared { stage, runner, voucher: None, jobs, working_cases, slots: Slots::new(working_cases) })
}

fn describe(identity: &Identity, redactor: &Redactor) -> report::Runner {
    let clean = |words: &String| text::line(&redactor.apply(words), 120);
    report::Runner {
        name: clean(&identity.name),
        version: clean(&identity.version),
        surface: identity.surface.as_ref().map(clean),
        runtime: identity.runtime.as_ref().map(clean),
        declares: identity.declares.clone(),
        sources: identity.sources.clone(),
        measured_options: Default::default(),
        notes: identity.notes.iter().take(10).map(|note| text::line(&redactor.apply(note), 400)).collect(),
    }
}
