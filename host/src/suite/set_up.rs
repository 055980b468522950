//! Everything around the cases: scratch, the first runner, the preflight, and clearing up.

use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::time::Instant;

use super::{SetUpError, Settings};
use crate::adapter::launcher::Launcher;
use crate::case::pace::Pace;
use crate::case::pool::Pool;
use crate::case::slot::Slot;
use crate::case::stage::Stage;
use crate::case::stalls::Stalls;
use crate::case::{Case, Plan, Verdict};
use crate::model::protocol::Identity;
use crate::model::report;
use crate::model::text::{self, Redactor};
use crate::os;
use crate::scratch::Scratch;
use crate::scratch::root::Root;
use crate::warden::handle::Custody;

/// The most cases in progress at once. Nearly all of them are only waiting.
const MAX_JOBS: usize = 64;
/// What the runners of one run may hold between them.
const RUNNERS_MEMORY: u64 = 3 << 30;
const DESCRIPTORS_PER_JOB: u64 = 64;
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
    match *LIMITS.get_or_init(os::host::raise_descriptor_limit) {
        Some((_, raised)) if raised < DESCRIPTORS_PER_JOB * 2 => Err(SetUpError(format!(
            "this process may open only {raised} files, and the suite needs {}. Raise the limit with `ulimit -n`",
            DESCRIPTORS_PER_JOB * 2
        ))),
        limits => Ok(limits),
    }
}

fn redactor(settings: &Settings, root: Option<&Path>) -> Redactor {
    let mut redactor = Redactor::default();
    if let Some(root) = root {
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
        .filter(|(_, value)| value.len() > 5)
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
    let (root, scratch) = Root::create(&settings.binary).await.map_err(|error| SetUpError(error.to_string()))?;
    let (reporter, mut reported) = mpsc::unbounded_channel();
    let mut stop = interrupted.clone();
    let prepared = tokio::select! {
        prepared = prepare(settings, scratch, reporter, interrupted, descriptors) => prepared.map(Some),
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
    let stayed = root.remove().await.map(|path| format!("the folder {} could not be removed", path.display()));
    leftovers.extend(stayed.map(|what| redactor(settings, None).apply(&what)));
    match done {
        Ok(done) => Ok((done, leftovers)),
        Err(SetUpError(problem)) => {
            Err(SetUpError(leftovers.iter().fold(problem, |all, what| format!("{all}\nLeft behind: {what}"))))
        }
    }
}

async fn prepare(
    settings: &Settings,
    root: Scratch,
    leftovers: mpsc::UnboundedSender<String>,
    interrupted: watch::Receiver<bool>,
    descriptors: Option<(u64, u64)>,
) -> Result<Prepared, SetUpError> {
    let redactor = redactor(settings, Some(root.path()));
    let custody = Custody {
        binary: settings.binary.clone(),
        root: root.path().to_owned(),
        leftovers: leftovers.clone(),
        interrupted,
    };
    let launcher =
        Launcher::new(settings.runner.clone(), root, custody, descriptors.map(|(own, _)| own), settings.trace.clone())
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
    let runner = describe(&first.identity, &redactor);
    let stage = Arc::new(Stage {
        launcher,
        declares: first.identity.declares.clone().into(),
        pool: Pool::new(first, launched.elapsed()),
        redactor: redactor.into(),
        out_of_sight: OnceLock::new(),
        trace: settings.trace.clone(),
        stalls: Stalls::watch(),
        leftovers,
        floor: Arc::default(),
        pace: Pace::new(os::cores()),
        takes_no_timeout: Default::default(),
        controls: Default::default(),
        folder_is_right: Default::default(),
    });
    let cpu = |stage: &Stage| stage.pool.holdings().iter().map(|held| held.cpu).sum::<Duration>();
    let (cpu_before, start) = (cpu(&stage), Instant::now());
    let (latency, runner_bytes) = preflight(&stage).await?;
    let busy = cpu(&stage).saturating_sub(cpu_before).max(Duration::from_millis(40));
    let idleness = match latency {
        _ if latency < QUICK => 3,
        _ if latency > SLOW => start.elapsed().div_duration_f64(busy) as usize,
        _ => 1,
    };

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
    let advice = match problem {
        Verdict::Unsupported(_) if stage.launcher.reads_any_result() => {
            "If the output is in a field of the result, name that with `--option output=FIELD`, with dots between the names \
             of nested fields. `--option exit-code=FIELD` names the exit code."
        }
        Verdict::Unsupported(_) => {
            "The adapter must give the command's output as `stdout.text`. `--trace` shows the traffic."
        }
        _ => {
            "The runner must be allowed to start that program, on this machine, with this user's temp folder in reach. If it \
             runs commands in a container, run the suite in the container too."
        }
    };
    let evidence = case.end(Verdict::Error(String::new()), PREFLIGHT).await.evidence;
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
