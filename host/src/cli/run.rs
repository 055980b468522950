//! `run`, `explore` and `detect`.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use tokio::sync::watch;

use super::arguments::JudgingArguments;
use super::console::{Console, Progress};
use super::destination::{Destination, Outputs, json};
use super::reports::{self, View};
use super::runner::RunnerArguments;
use super::{Exit, Outcome, browse, input, own_binary};
use crate::adapter::connection::Trace;
use crate::adapter::spec::WRITE_PROFILE;
use crate::gate::baseline::Baseline;
use crate::model::report::{Conclusion, Report, Rule};
use crate::os;
use crate::suite::explore::{Course, explore};
use crate::suite::{self, Event, Settings};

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
    Ok(Settings { trace, ..Settings::new(own_binary()?, runner.spec()?, runner.flags(), &runner.program) })
}

pub enum Job {
    Run { repeat: u32 },
    Explore(Course),
}

pub async fn judge(arguments: JudgingArguments, job: Job) -> Outcome {
    let interruption = Interruption::listen()?;
    let settings = Settings {
        jobs: arguments.jobs.map(usize::from),
        repeat: if let Job::Run { repeat } = job { repeat } else { 1 },
        ..settings(&arguments.runner, arguments.trace)?
    };
    let as_json: View = |reports| reports.iter().map(json).collect();
    let named = reports::views(&arguments.views).into_iter().chain([(&arguments.json, as_json)]);
    let baseline = arguments.baseline.as_deref();
    let known = baseline.map(|path| input::baseline(path, arguments.update_baseline)).transpose()?;
    let inputs: Vec<PathBuf> = arguments.baseline.iter().chain(arguments.packs.files()).cloned().collect();
    let outputs = Outputs::check(named, &inputs)?;
    let update = baseline.filter(|_| arguments.update_baseline).map(Destination::check).transpose()?;
    let console = outputs.console();

    let selected = interruption.unless(browse::load(&arguments.packs, &arguments.fixtures)).await.transpose()?;
    let packs = selected.iter().flat_map(|selected| selected.chunk_by(|a, b| Arc::ptr_eq(&a.pack, &b.pack)));
    let rules: Vec<&Rule> = packs.flat_map(|same| &same[0].pack.fixtures).map(|fixture| &fixture.rule).collect();
    if let Some((known, path)) = known.as_ref().zip(baseline) {
        known.check_ids(&rules).map_err(|problem| input::unusable_baseline(path, problem))?;
    }
    let mut report = match &selected {
        None => suite::blank_report(&[]),
        Some(selected) => {
            let selected = match &job {
                Job::Run { .. } => selected.clone(),
                Job::Explore(course) => course.rules_among(selected)?,
            };
            let mut progress =
                Progress::new(console, selected.iter().map(|selected| &selected.fixture().rule), !arguments.trace);
            let (flag, observe) = (interruption.flag.clone(), &mut |event: Event<'_>| progress.observe(event));
            let report = match &job {
                Job::Run { .. } => suite::run(&settings, &selected, flag, observe).await,
                Job::Explore(course) => explore(&settings, &selected, course, flag, observe).await,
            };
            progress.finish(report.as_ref().map_or(&[], |report| &report.results));
            report.map_err(|error| error.to_string())?
        }
    };
    let update = update.filter(|_| !report.partial);
    let gated = known.map_or(Ok(()), |known| gate(known, update.as_ref(), &rules, &mut report));
    let written = outputs.write(|view| view(std::slice::from_ref(&report)));
    console.say(&console.view().conclusion(&report, true));
    gated.and(written)?;
    if let Some(path) = baseline.filter(|_| update.is_some()) {
        console.say(&format!("The baseline {} now matches this run\n", path.display()));
    }
    Ok(interruption.exit().unwrap_or_else(|| exit_for(&report, arguments.strict)))
}

/// Holds the report against the baseline, having first brought that up to date if there is a place for it.
fn gate(
    mut baseline: Baseline,
    update: Option<&Destination>,
    rules: &[&Rule],
    report: &mut Report,
) -> Result<(), String> {
    if let Some(destination) = update {
        let text = baseline.updated(report, rules);
        baseline = Baseline::parse(&text)?;
        destination.write(&text)?;
    }
    baseline.judge(report);
    Ok(())
}

pub async fn detect(runner: &RunnerArguments, trace: bool, profile: Option<PathBuf>) -> Outcome {
    let interruption = Interruption::listen()?;
    let mut settings = settings(runner, trace)?;
    if let Some(file) = &profile {
        settings.runner.options.insert(WRITE_PROFILE.into(), runner.first_profile(file)?);
    }
    let detected = suite::detect::detect(&settings, interruption.flag.clone()).await;
    let mut exit = Exit::Conforms;
    if let Some(detection) = detected.map_err(|error| error.to_string())? {
        Console::default().say(&Console::default().view().detection(&detection));
        if let Some(file) = &profile {
            Console::default().say(&format!(
                "Judge it with: shell-contract run --adapter agent --option profile={}\n",
                file.display()
            ));
        }
        if !detection.leftovers.is_empty() {
            exit = Exit::Inconclusive;
        }
    }
    Ok(interruption.exit().unwrap_or(exit))
}

fn exit_for(report: &Report, strict: bool) -> Exit {
    match report.conclusion(strict) {
        Conclusion::Conforms => Exit::Conforms,
        Conclusion::Fails => Exit::Failed,
        Conclusion::Inconclusive => Exit::Inconclusive,
    }
}
