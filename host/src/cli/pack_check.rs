//! `pack check`: tries a pack on every legitimate style, and on every fault.

use futures_util::{StreamExt, stream};
use strum::IntoEnumIterator;

use super::arguments::CheckArguments;
use super::console::{self, Console};
use super::interruption::Interruption;
use super::runner::RunnerArguments;
use super::{Exit, Outcome, browse};
use crate::model::redaction::Redacted;
use crate::model::report::{Report, Status, Trial};
use crate::reference::{Fault, Style};
use crate::suite::selection::Selected;
use crate::suite::{self, Settings};

/// Most of a run is waiting.
const RUNS_AT_ONCE: usize = 8;
const CASES_AT_ONCE: usize = 4;

async fn judge(
    runner: &RunnerArguments,
    selected: &[Selected],
    interruption: &Interruption,
) -> Result<Redacted<Report>, String> {
    let settings = Settings { jobs: Some(CASES_AT_ONCE), ..runner.settings(false)? };
    let report = match interruption.exit() {
        Some(_) => suite::blank_report(selected),
        None => suite::run(&settings, selected, interruption.flag.clone(), &mut |_| {})
            .await
            .map_err(|it| it.to_string())?,
    };
    Ok(settings.redactor(&[]).seal(report))
}

pub async fn check(arguments: CheckArguments) -> Outcome {
    let interruption = Interruption::listen()?;
    let users = Some(&arguments.runner).filter(|runner| runner.is_given());
    users.map(RunnerArguments::spec).transpose()?;
    let selected = interruption
        .unless(browse::load(&arguments.pack(), &arguments.fixtures))
        .await
        .transpose()?
        .unwrap_or_default();

    let styles = std::iter::once(None).chain(Style::iter().map(|style| Some(style.to_string())));
    let styles = styles.map(|style| (Trial::Style(style.clone()), RunnerArguments::reference(style, None)));
    let faults = Fault::iter()
        .map(|fault| (Trial::Fault(fault.to_string()), RunnerArguments::reference(None, Some(fault.to_string()))));
    // Some styles and faults are for another system.
    let references: Vec<_> = styles.chain(faults).filter(|(_, runner)| runner.spec().is_ok()).collect();
    let runners = users
        .map(|runner| (&Trial::Given, runner))
        .into_iter()
        .chain(references.iter().map(|(trial, runner)| (trial, runner)));

    let progress = console::counting(references.len() + usize::from(users.is_some()), "runners");
    let (selected, interruption) = (&selected, &interruption);
    let mut runs = stream::iter(runners)
        .map(|(trial, runner)| async move { (trial.clone(), judge(runner, selected, interruption).await) })
        .buffer_unordered(RUNS_AT_ONCE);
    let mut trials = Vec::new();
    let mut trouble = None;
    while let Some((trial, report)) = runs.next().await {
        progress.inc(1);
        match report {
            Ok(report) => trials.push((trial, report)),
            // A fault may be one that no command at all survives.
            Err(_) if matches!(trial, Trial::Fault(_)) => {}
            Err(problem) => trouble = Some(problem),
        }
    }
    progress.finish_and_clear();
    if let Some(exit) = interruption.exit() {
        return Ok(exit);
    }
    trouble.map_or(Ok(()), Err)?;
    trials.sort_by(|a, b| a.0.cmp(&b.0));
    let rules: Vec<_> = selected.iter().map(|selected| &selected.fixture().rule).collect();
    let (shown, warnings) = Console::default().view().trials(&rules, &trials);
    Console::default().say(&shown);

    let on_a_style =
        |status| trials.iter().any(|(trial, report)| matches!(trial, Trial::Style(_)) && report.count(status) > 0);
    Ok(if on_a_style(Status::Fail) || arguments.strict && warnings > 0 {
        Exit::Failed
    } else if on_a_style(Status::Error) || trials.iter().any(|(_, report)| !report.leftovers.is_empty()) {
        Exit::Inconclusive
    } else {
        Exit::Conforms
    })
}
