//! `run` and `detect`.

use std::sync::{Arc, OnceLock};

use tokio::sync::watch;

use super::arguments::{RunArguments, RunnerArguments};
use super::console::{Console, Progress};
use super::destination::{Outputs, json};
use super::{Exit, Outcome, browse, own_binary};
use crate::adapter::connection::Trace;
use crate::model::report::{Level, Report, Status};
use crate::os;
use crate::suite::{self, Settings};
use crate::views::markdown;

type View = fn(&Report) -> String;

/// Turns Ctrl-C and its kin into a request to clean up.
pub struct Interruption {
    pub flag: watch::Receiver<bool>,
    status: Arc<OnceLock<u8>>,
}

impl Interruption {
    pub fn listen() -> Result<Self, String> {
        let signal = os::host::interruption().map_err(|error| format!("cannot listen for Ctrl-C: {error}"))?;
        let ((raise, flag), status) = (watch::channel(false), Arc::new(OnceLock::new()));
        let seen = Arc::clone(&status);
        tokio::spawn(async move {
            let _ = seen.set(signal.await);
            raise.send_replace(true);
        });
        Ok(Self { flag, status })
    }

    /// The work's result, unless the interruption comes first.
    pub async fn unless<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut flag = self.flag.clone();
        tokio::select! {
            result = work => Some(result),
            _ = flag.wait_for(|interrupted| *interrupted) => None,
        }
    }

    pub fn exit(&self) -> Option<Exit> {
        self.status.get().copied().map(Exit::Interrupted)
    }
}

pub fn settings(runner: &RunnerArguments, trace: bool) -> Result<Settings, String> {
    let trace = trace.then(|| Arc::new(|line: &str| Console { on_stderr: true }.say(&format!("{line}\n"))) as Trace);
    Ok(Settings {
        binary: own_binary()?,
        runner: runner.spec()?,
        jobs: None,
        repeat: 1,
        trace,
        invocation: runner.invocation(),
    })
}

pub async fn run(arguments: RunArguments) -> Outcome {
    let interruption = Interruption::listen()?;
    let settings = Settings {
        jobs: arguments.jobs.map(usize::from),
        repeat: arguments.repeat,
        ..settings(&arguments.runner, arguments.trace)?
    };
    let formats: [(_, View); 2] =
        [(&arguments.json, |report| json(report)), (&arguments.views.markdown, markdown::report)];
    let outputs = Outputs::check(formats, &[])?;
    let console = outputs.console();

    let report = match interruption.unless(browse::load(&arguments.packs, &arguments.fixtures)).await.transpose()? {
        None => suite::blank_report(&[]),
        Some(selected) => {
            let mut progress =
                Progress::new(console, selected.iter().map(|selected| &selected.fixture().rule), !arguments.trace);
            let report =
                suite::run(&settings, &selected, interruption.flag.clone(), &mut |event| progress.observe(event)).await;
            progress.finish();
            report.map_err(|error| error.to_string())?
        }
    };
    let written = outputs.write(|format| format(&report));
    console.say(&console.view().conclusion(&report));
    written?;
    Ok(interruption.exit().unwrap_or_else(|| exit_for(&report, arguments.strict)))
}

pub async fn detect(runner: &RunnerArguments, trace: bool) -> Outcome {
    let interruption = Interruption::listen()?;
    let detected = suite::detect::detect(&settings(runner, trace)?, interruption.flag.clone()).await;
    let mut exit = Exit::Conforms;
    if let Some(detection) = detected.map_err(|error| error.to_string())? {
        Console::default().say(&Console::default().view().detection(&detection));
        if !detection.leftovers.is_empty() {
            exit = Exit::Inconclusive;
        }
    }
    Ok(interruption.exit().unwrap_or(exit))
}

fn exit_for(report: &Report, strict: bool) -> Exit {
    if report.with_status(Status::Fail).any(|failure| strict || failure.rule.level == Level::Must) {
        Exit::Failed
    } else if report.count(Status::Error) > 0 || !report.leftovers.is_empty() {
        Exit::Inconclusive
    } else {
        Exit::Conforms
    }
}
