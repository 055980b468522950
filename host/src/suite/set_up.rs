//! Everything around the cases: scratch, the first runner, the preflight, and clearing up.

use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::time::Instant;

use super::invocation::LONGEST_PLAIN_VALUE;
use super::{SetUpError, Settings};
use crate::adapter::launcher::Launcher;
use crate::adapter::spec::UsersSurroundings;
use crate::case::pace::Pace;
use crate::case::pool::Pool;
use crate::case::slot::Slot;
use crate::case::stage::Stage;
use crate::case::stalls::Stalls;
use crate::case::{Case, Plan, Verdict};
use crate::model::contract::types::System;
use crate::model::protocol::Identity;
use crate::model::report;
use crate::model::text::{self, Redactor};
use crate::os;
use crate::scratch::Scratch;
use crate::scratch::root::Root;
use crate::site::entering::{self, Entrance};
use crate::site::{Choice, Site, helpers};
use crate::warden::handle::Custody;

/// The most cases in progress at once. Nearly all of them are only waiting.
const MAX_JOBS: usize = 64;
/// What the runners of one run may hold between them.
const RUNNERS_MEMORY: u64 = 3 << 30;
const DESCRIPTORS_PER_JOB: u64 = 64;
const OPENED_TO_ALL: &str = "Commands run as another user, so the suite's folders in the shared one are open to any user who learns their names.";
const NEEDS_CD: &str = "It takes no folder, so the suite puts a `cd` in front of each command.";
const PREFLIGHT: &str = "the preflight command";

/// Account names that identify nobody, and that are ordinary words in a report.
const COMMON_NAMES: [&str; 4] = ["root", "runner", "user", "admin"];

/// A runner that is slower than this is checked for whether it is working or waiting.
const SLOW: Duration = Duration::from_millis(150);
/// With one that is quicker than this, the fixtures' own pauses are most of a case.
const QUICK: Duration = Duration::from_millis(20);

pub struct Prepared {
    pub stage: Arc<Stage>,
    pub runner: report::Runner,
    /// The most cases in progress at once.
    pub jobs: usize,
    /// How many of this runner's cases fit on the processor for each one of a runner that never waits.
    pub idleness: usize,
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

fn redactor(settings: &Settings, roots: &[&Path]) -> Redactor {
    let mut redactor = Redactor::default();
    for root in roots {
        redactor.hide(&root.display().to_string(), "<scratch>");
    }
    redactor.hide_home();
    if let Some(name) = os::host::user_name().filter(|name| !COMMON_NAMES.contains(&name.as_str())) {
        redactor.hide(&name, "<user>");
    }
    let passed =
        ["PATH", "LD_LIBRARY_PATH"].into_iter().filter_map(|name| Some((name.to_owned(), std::env::var(name).ok()?)));
    // A short value, such as `true`, or a PATH of one folder, is also ordinary text.
    for (name, value) in passed
        .filter(|(_, value)| value.len() > 20)
        .chain(settings.runner.env.clone())
        .filter(|(_, value)| value.len() > LONGEST_PLAIN_VALUE)
    {
        redactor.hide(&value, &format!("<{name}>"));
    }
    redactor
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
    let prepared = tokio::select! {
        prepared = prepare(settings, (scratch, shared), reporter, interrupted, descriptors) => prepared.map(Some),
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
    for root in shared_root.into_iter().chain([root]) {
        leftovers.extend(root.remove().await.map(|path| format!("the folder {} could not be removed", path.display())));
    }
    let leftovers: Vec<String> = leftovers.iter().map(|what| redactor(settings, &[]).apply(what)).collect();
    match done {
        Ok(done) => Ok((done, leftovers)),
        Err(SetUpError(problem)) => {
            Err(SetUpError(leftovers.iter().fold(problem, |all, what| format!("{all}\nLeft behind: {what}"))))
        }
    }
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

async fn prepare(
    settings: &Settings,
    (root, shared): (Scratch, Option<Scratch>),
    leftovers: mpsc::UnboundedSender<String>,
    interrupted: watch::Receiver<bool>,
    descriptors: Option<(u64, u64)>,
) -> Result<Prepared, SetUpError> {
    let custody = Custody {
        binary: settings.binary.clone(),
        root: root.path().to_owned(),
        leftovers: leftovers.clone(),
        interrupted,
    };
    let own_limit = descriptors.map(|(own, _)| own);
    let entering = Instant::now();
    let site = named_site(settings, (&root, shared), &custody, own_limit).await.map_err(SetUpError)?;
    if let Some((trace, site)) = settings.trace.as_ref().zip(site.as_ref()) {
        trace(&format!("[site] ready in {:.0?}, with a round trip of {:.1?}", entering.elapsed(), site.delay()));
    }
    let redactor = redactor(settings, &site.iter().map(Site::root).chain([root.path()]).collect::<Vec<_>>());
    let launcher = Launcher::new(settings.runner.clone(), root, site, custody, own_limit, settings.trace.clone())
        .map_err(|error| {
            SetUpError(format!(
                "cannot set up the scratch folder: {error}. Point {} at another",
                os::files::TEMP_VARIABLE
            ))
        })?;

    let launched = Instant::now();
    let first = launcher.start(&[]).await.map_err(|error| {
        let advice = if error.problem.contains("failed:") {
            ""
        } else {
            "\n`--trace` shows the traffic, and docs/adapter-protocol.md what is expected."
        };
        SetUpError(format!(
            "{}{}{advice}",
            text::block(&error.problem, 2000),
            indented("The end of the adapter's log", &error.log)
        ))
    })?;
    let start_time = launched.elapsed();
    let start_cpu = first.warden.members().iter().map(|member| os::holdings(member.pid).cpu).sum();
    let mut runner = describe(&first.identity, &redactor);
    let stage = Arc::new(Stage {
        site_name: first.site.name.as_ref().map(|name| redactor.apply(name)),
        site_delay: first.site.delay(),
        launcher,
        declares: first.identity.declares.clone().into(),
        pool: Pool::new(first, start_time, start_cpu),
        redactor: redactor.into(),
        out_of_sight: OnceLock::new(),
        needs_cd: OnceLock::new(),
        trace: settings.trace.clone(),
        stalls: Stalls::watch(),
        leftovers,
        floor: Arc::default(),
        pace: Pace::new(os::cores()),
        lessons: watch::Sender::new([].into()),
        is_uncrowded: OnceLock::new(),
        takes_no_timeout: Default::default(),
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
    let busy = cpu(&stage).saturating_sub(cpu_before).max(Duration::from_millis(40));
    let idleness = match latency {
        _ if latency < QUICK => 3,
        _ if latency > SLOW => start.elapsed().div_duration_f64(busy) as usize,
        _ => 1,
    };
    runner.notes.extend(stage.needs_cd.get().map(|()| NEEDS_CD.into()));

    let by_memory = (RUNNERS_MEMORY / runner_bytes.max(1)) as usize;
    let by_descriptors = descriptors.map_or(MAX_JOBS, |(_, raised)| (raised / DESCRIPTORS_PER_JOB) as usize);
    let jobs =
        settings.jobs.unwrap_or(by_memory.clamp(4, MAX_JOBS).min(os::host::most_cases())).min(by_descriptors).max(1);
    stage.pace.begin(latency, launched.elapsed(), jobs);
    Ok(Prepared { stage, runner, jobs, idleness: idleness.clamp(1, 16) })
}

/// Returns how long a command takes to start, and the memory that one runner holds.
async fn preflight(stage: &Arc<Stage>) -> Result<(Duration, u64), SetUpError> {
    let mut case = Case::new(Arc::clone(stage), Plan::default(), Slot::new(None), Arc::default(), Arc::default());
    let problem = match case.preflight().await {
        Ok(measured) => {
            case.end(Verdict::Pass, PREFLIGHT).await;
            return Ok((measured.latency, measured.memory_bytes));
        }
        Err(verdict) => verdict,
    };
    let evidence = case.end(Verdict::Error(String::new()), PREFLIGHT).await.evidence;
    let site = stage.launcher.common_site();
    let said = format!("{} {:?}", problem.clone().into_reason(), evidence.calls.first().map(|call| &call.reply));
    let advice = match problem {
        Verdict::Unsupported(_) if stage.launcher.reads_any_result() => {
            "If the output is in a field of the result, name that with `--option output=FIELD`, with dots between the names \
             of nested fields. `--option exit-code=FIELD` names the exit code."
        }
        Verdict::Unsupported(_) => {
            "The adapter must give the command's output as `stdout.text`. `--trace` shows the traffic."
        }
        _ if stage.site_name.is_some() => {
            advice_for_a_site(&said.to_lowercase(), site.is_some_and(|it| it.is_shared()))
        }
        _ => {
            "The runner must be allowed to start that program, on this machine, with this user's temp folder in reach. If it \
             runs commands in a container, a sandbox or another machine, name that with `--via COMMAND` or `--share DIR`."
        }
    };
    let (command, reply) =
        evidence.calls.first().map_or(("", ""), |call| (&call.command, call.reply.as_deref().unwrap_or("")));
    Err(SetUpError(format!(
        "the preflight command failed: {}{}{}{}\n{advice}",
        problem.into_reason(),
        indented("The command", command),
        indented("The runner's reply", reply),
        indented("The end of the adapter's log", &evidence.log),
    )))
}

/// `said` is all that the preflight and the runner said, in lower case.
fn advice_for_a_site(said: &str, is_shared: bool) -> &'static str {
    match (said.contains("permission denied"), is_shared) {
        _ if said.contains("read-only") => "Mount the shared folder so that commands can write to it.",
        (true, true) => {
            "The sandbox may not run programs from the shared folder. Mount it without noexec, and let the sandbox's user \
             enter it and the folders above it."
        }
        (false, true) => {
            "The shared folder seems not to be mounted in the sandbox. Mount it there at the same path. If the sandbox has a \
             kernel of its own, as a virtual machine has, use `--via COMMAND` instead."
        }
        (true, false) => {
            "The runner's commands seem to run as another user than the helper, whose folder is private. Enter the site as \
             that user, as in `--via 'docker exec -i -u USER box'`."
        }
        (false, false) => {
            "The runner's commands do not land at the site, or do not see its files and processes. Enter the very container \
             or machine that they run in. For a sandbox that is made anew for each call, use `--share DIR`."
        }
    }
}

fn indented(title: &str, body: &str) -> String {
    if body.is_empty() {
        String::new()
    } else {
        format!("\n{title}:\n{}", textwrap::indent(&text::block(body, 2000), "    ").trim_end())
    }
}

fn describe(identity: &Identity, redactor: &Redactor) -> report::Runner {
    let clean = |words: &String| text::line(&redactor.apply(words), 120);
    report::Runner {
        name: clean(&identity.name),
        version: clean(&identity.version),
        surface: identity.surface.as_ref().map(clean),
        runtime: identity.runtime.as_ref().map(clean),
        declares: identity.declares.clone(),
        notes: identity.notes.iter().take(10).map(|note| text::line(&redactor.apply(note), 400)).collect(),
    }
}
