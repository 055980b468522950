//! `run`, `explore` and `detect`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::arguments::{Command, JudgingArguments, RunArguments};
use super::config::Config;
use super::console::{Console, Progress};
use super::destination::{Destination, Outputs, json};
use super::first_profile::FirstProfile;
use super::interruption::Interruption;
use super::kept::Kept;
use super::last_run::LastRun;
use super::reports::{self, View};
use super::runner::RunnerArguments;
use super::{Exit, Outcome, browse, gating, input, own_binary};
use crate::model::report::{Conclusion, Level, Report, Rule, Standing};
use crate::model::text;
use crate::os;
use crate::shell::pasted;
use crate::suite::explore::{Course, explore};
use crate::suite::selection::{self, Selected};
use crate::suite::{self, Event, Settings};
use crate::views::terminal::Detail;

#[derive(Clone, Copy)]
pub enum Job<'a> {
    Run(&'a RunArguments),
    Explore(&'a Course),
}

/// A runner that a settings file names is found from that file's project, and starts there.
fn settings(runner: &RunnerArguments, trace: bool, config: Option<&Config>) -> Result<Settings, String> {
    let Some(config) = config else { return runner.settings(trace) };
    let typed = match &config.typed.command {
        Command::Run(arguments) => &arguments.common.runner,
        Command::Explore(arguments) => &arguments.common.runner,
        _ => runner,
    };
    let mut invocation = typed.invocation();
    invocation.flags.extend(config.was_named.then(|| ("--config", config.file.display().to_string())));
    if !config.names_runner {
        return Ok(Settings { invocation, ..runner.settings(trace)? });
    }
    let mut runner = runner.clone();
    for word in
        runner.program.iter_mut().take(typed.program.len()).filter(|word| word.contains(std::path::is_separator))
    {
        if let Some(path) = std::path::absolute(&word).ok().filter(|path| path.exists()) {
            *word = path.display().to_string();
        }
    }
    let enter = |folder: &Path| {
        std::env::set_current_dir(folder).map_err(|error| format!("cannot enter {}: {error}", folder.display()))
    };
    let here = current_folder()?;
    let settings = enter(&config.project).and_then(|()| runner.settings(trace));
    enter(&here)?;
    Ok(Settings { invocation, ..settings? })
}

fn current_folder() -> Result<PathBuf, String> {
    std::env::current_dir().map_err(|error| format!("cannot read the current folder: {error}"))
}

fn name_settings(console: Console, config: Option<&Config>) {
    if let Some(config) = config {
        console.say(&format!("Settings are from {}\n", text::line(&config.file.display().to_string(), 1000)));
    }
}

/// The rules that the flags leave. There are none only if `--failed` finds that nothing did.
async fn chosen(
    arguments: &JudgingArguments,
    job: Job<'_>,
    last_run: Option<&LastRun>,
    kept: &Kept,
) -> Result<Vec<Selected>, String> {
    let mut packs = browse::load_packs(&arguments.packs).await?;
    if let Job::Run(_) = job {
        kept.add_to(&mut packs)?;
    }
    let mut selected = selection::select(&packs, &arguments.fixtures)?;
    selection::exclude(&mut selected, &arguments.excluded)?;
    match job {
        Job::Explore(course) => course.rules_among(&selected),
        Job::Run(run) => {
            selection::narrow(&mut selected, &run.scenarios)?;
            if let Some(last_run) = last_run
                && run.failed
            {
                let failed = last_run.failed()?;
                selected.retain(|selected| failed.contains(&selected.fixture().rule.fixture));
            }
            Ok(selected)
        }
    }
}

pub async fn judge(arguments: &JudgingArguments, job: Job<'_>, config: Option<&Config>) -> Outcome {
    // Until there is something to clean up, a signal ends the program at once.
    let (baseline, kept) = (arguments.baseline.as_deref(), Kept::read(config)?);
    let run = if let Job::Run(run) = job { Some(run) } else { None };
    let last_run = |settings: &Settings| {
        let project = config.map_or_else(current_folder, |config| Ok(config.project.clone()));
        project.map(|project| LastRun::of(&project, &settings.runner))
    };
    if run.is_some_and(|run| run.list) {
        let failed =
            run.filter(|run| run.failed).map(|_| last_run(&settings(&arguments.runner, false, config)?)).transpose()?;
        let ids: String = chosen(arguments, job, failed.as_ref(), &kept)
            .await?
            .iter()
            .map(|it| it.fixture().rule.fixture.clone() + "\n")
            .collect();
        return Destination::Stdout.write(ids).map(|()| Exit::Conforms);
    }
    let mut settings = Settings {
        jobs: arguments.jobs.map(usize::from),
        repeat: run.map_or(1, |run| run.repeat),
        ..settings(&arguments.runner, arguments.trace, config)?
    };
    settings.invocation.flags.extend(arguments.packs.limit_flags());
    let as_json: View = |reports| reports.iter().map(|report| json(&**report)).collect();
    let named = reports::views(&arguments.views).into_iter().chain([(&arguments.json, as_json)]);
    let known = baseline.map(|path| input::baseline(path, arguments.update_baseline)).transpose()?;
    let (interruption, last_run) = (Interruption::listen()?, last_run(&settings)?);
    let packs = arguments.packs.files();
    let inputs = arguments.baseline.iter().chain(&packs).chain(config.map(|config| &config.file));
    let outputs = Outputs::check(named, &inputs.cloned().chain(arguments.runner.files()).collect::<Vec<_>>())?;
    let redactor = settings.redactor(&[]);
    let update = if arguments.update_baseline { baseline.map(Destination::check).transpose()? } else { None };
    let console = outputs.console();

    let selected = interruption.unless(chosen(arguments, job, Some(&last_run), &kept)).await.transpose()?;
    let packs = selected.iter().flat_map(|selected| selected.chunk_by(|a, b| Arc::ptr_eq(&a.pack, &b.pack)));
    let rules: Vec<&Rule> = packs.flat_map(|same| &same[0].pack.fixtures).map(|fixture| &fixture.rule).collect();
    if let Some((known, path)) = known.as_ref().zip(baseline) {
        known.check_ids(&rules).map_err(|problem| input::unusable_baseline(path, problem))?;
    }
    name_settings(console, config);
    let mut report = suite::blank_report(&[]);
    settings.known = known.as_ref().map(|known| known.known(&report.system.os));
    if run.is_some_and(|run| run.fail_fast) {
        let would_fail = |rule: &&&Rule| match &settings.known {
            Some(known) => !known.0.contains_key(&rule.fixture),
            None => arguments.strict || rule.level == Level::Must,
        };
        settings.stops_at = rules.iter().filter(would_fail).map(|rule| rule.fixture.clone()).collect();
    }
    match &selected {
        None => {}
        Some(selected) if selected.is_empty() => {
            console.say("None of these rules failed the last time, so there is nothing to run again\n");
            report.partial = false;
            return outputs.write(|view| view(&[redactor.seal(report.clone())])).map(|()| Exit::Conforms);
        }
        Some(selected) => {
            let rules = selected.iter().map(|selected| &selected.fixture().rule);
            let mut progress = Progress::new(console, rules, !arguments.trace, arguments.verbose);
            let (flag, observe) = (interruption.flag.clone(), &mut |event: Event<'_>| progress.observe(event));
            let ran = match job {
                Job::Run(_) => suite::run(&settings, selected, flag, observe).await,
                Job::Explore(course) => explore(&settings, selected, course, flag, observe).await,
            };
            progress.finish(ran.iter().flat_map(|report| &report.results).map(|result| redactor.seal(result.clone())));
            report = ran.map_err(|error| error.to_string())?;
        }
    }
    let is_narrowed = run.is_some_and(|run| !run.scenarios.is_empty());
    let update = if report.partial { None } else { update };
    let updated =
        baseline.zip(update.as_ref()).map(|(path, destination)| gating::update(path, destination, &rules, &report));
    let (known, gated) = match updated {
        Some(Ok(updated)) => (Some(updated), Ok(())),
        other => (known, other.transpose().map(drop)),
    };
    if let Some(known) = &known {
        known.judge(&mut report);
        // The scenarios that were left out may be the very ones that the baseline is about.
        for result in &mut report.results {
            result.baseline.take_if(|it| is_narrowed && matches!(it.standing, Standing::Fixed | Standing::Lost));
        }
        if let (Some(selected), Job::Run(_)) = (&selected, job) {
            gating::confirm(known, &mut report, (&settings, selected), interruption.flag.clone()).await;
        }
    }
    let published = [redactor.seal(arguments.views.published(report.clone()))];
    let written = outputs.write(|view| view(&published));
    let report = redactor.seal(report);
    if run.is_some() && !report.results.is_empty() {
        // Only `--failed` needs the record, and that says so when there is none.
        let _ = last_run.note(&report, is_narrowed);
    }
    let detail = if arguments.verbose || run.is_none() { Detail::Full } else { Detail::Causes };
    console.say(&console.view().conclusion(&redactor.seal(as_typed((*report).clone())), detail));
    if report.partial && !settings.stops_at.is_empty() && interruption.exit().is_none() {
        console.say("It stopped at the first failure, as --fail-fast asks\n");
    }
    gated.and(written)?;
    if let Job::Explore(Course { keeps: true, .. }) = job {
        console.say(&kept.keep(&report)?);
    }
    if update.is_some()
        && let Some(path) = baseline
    {
        console.say(&format!("The baseline {} now matches this run\n", path.display()));
    }
    Ok(interruption.exit().unwrap_or_else(|| exit_for(&report, arguments.strict)))
}

/// Puts this program's path in each `rerun`, if its bare name would not find it.
fn as_typed(mut report: Report) -> Report {
    const NAME: &str = "shell-contract";
    let (found, own) = (which::which(NAME).ok(), own_binary().ok());
    if let Some(own) = own.filter(|own| found.and_then(|found| found.canonicalize().ok()) != own.canonicalize().ok()) {
        let path = pasted::program(&own.display().to_string(), os::SYSTEM);
        report
            .results
            .iter_mut()
            .filter_map(|it| it.rerun.as_mut())
            .for_each(|rerun| *rerun = rerun.replacen(NAME, &path, 1));
    }
    report
}

pub async fn detect(
    runner: &RunnerArguments,
    trace: bool,
    profile: Option<PathBuf>,
    config: Option<&Config>,
) -> Outcome {
    let interruption = Interruption::listen()?;
    let settings = settings(runner, trace, config)?;
    name_settings(Console::default(), config);
    let first_profile = profile.as_ref().map(|file| FirstProfile::check(file, &settings.runner)).transpose()?;
    let detected = suite::detect::detect(&settings, interruption.flag.clone()).await;
    let mut exit = Exit::Conforms;
    if let Some(detection) = detected.map_err(|error| error.to_string())? {
        let detection = settings.redactor(&[]).seal(detection);
        Console::default().say(&Console::default().view().detection(&detection));
        if let Some((file, profile)) = profile.iter().zip(first_profile).next() {
            profile.write(&settings.runner, &detection)?;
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
