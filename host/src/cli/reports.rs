//! `report` and `diff`: views of runs that are over.

use std::path::PathBuf;

use super::arguments::{ReportArguments, ViewArguments};
use super::console::Console;
use super::destination::{Destination, Outputs};
use super::{Exit, Outcome, input};
use crate::gate::diff;
use crate::model::redaction::Redacted;
use crate::model::report::{Change, Report, Status};
use crate::model::text::{self, suggestion};
use crate::views::terminal::Detail;
use crate::views::{annotations, html, issue, junit, markdown, matrix};

pub type View = fn(&[Redacted<Report>]) -> String;

pub fn views(named: &ViewArguments) -> [(&Option<PathBuf>, View); 4] {
    let markdown: View =
        |reports| if let [report] = reports { markdown::report(report) } else { matrix::reports(reports) };
    [
        (&named.markdown, markdown),
        (&named.junit, junit::reports),
        (&named.html, html::page),
        (&named.annotations, annotations::reports),
    ]
}

pub fn report(arguments: ReportArguments) -> Outcome {
    let stdout = arguments.issue.as_ref().map(|_| PathBuf::from("-"));
    Outputs::check(views(&arguments.views).into_iter().map(|(path, _)| (path, ())).chain([(&stdout, ())]), &[])?;
    let outputs = Outputs::check(views(&arguments.views), &arguments.reports)?;
    // With the name left out, a pattern such as `--html *.json` would make the first report the output.
    let is_report = |path: &&PathBuf| path.extension().is_some_and(|extension| extension == "json") && path.exists();
    if let Some(path) = views(&arguments.views).into_iter().filter_map(|(path, _)| path.as_ref()).find(is_report) {
        return Err(format!(
            "{} looks like a report, and is not written over. Name the file for the view first",
            path.display()
        ));
    }
    let is_published = arguments.issue.is_some() || !outputs.is_empty();
    let reports =
        input::reports(
            &arguments.reports,
            |report| if is_published { arguments.views.published(report) } else { report },
        )?;
    if let Some(fixture) = &arguments.issue {
        Destination::Stdout.write(&bug_report(&reports, fixture)?)?;
    } else if outputs.is_empty() {
        let console = Console::default();
        let detail = if reports.len() == 1 { Detail::Full } else { Detail::Totals };
        reports.iter().for_each(|report| console.say(&console.view().conclusion(report, detail)));
    }
    outputs.write(|view| view(&reports))?;
    Ok(Exit::Conforms)
}

fn bug_report(reports: &[Redacted<Report>], fixture: &str) -> Result<String, String> {
    let all = || reports.iter().flat_map(|report| report.results.iter().map(move |result| (report, result)));
    let of_fixture = || all().filter(|(_, result)| result.rule.fixture == fixture);
    let Some((report, result)) = of_fixture().find(|(_, result)| result.status == Status::Fail) else {
        return Err(match of_fixture().next() {
            Some((_, result)) if result.is_blocked() => format!(
                "`{fixture}` was not judged, so there is no bug to report. It was blocked by: {}",
                result.blocked_by.join(", ")
            ),
            Some((_, result)) => {
                format!("`{fixture}` did not fail: its result is `{}`. There is no bug to report", result.status)
            }
            None => format!(
                "there is no result for `{fixture}`{}. `shell-contract report FILE` shows what failed",
                suggestion(fixture, all().map(|(_, result)| result.rule.fixture.as_str()))
            ),
        });
    };
    if let Some(cause) = report.cause_of(result) {
        let note =
            format!("This failure probably follows from {}, which makes the better report.\n", cause.rule.fixture);
        Console { on_stderr: true }.say(&text::block(&note, 500));
    }
    Ok(issue::bug_report(report, result))
}

pub fn diff(old: PathBuf, new: PathBuf) -> Outcome {
    let reports = input::reports(&[old, new], |report| report)?;
    let (old, new) = (&reports[0], &reports[1]);
    let differences = diff::between(old, new);
    Console::default().say(&Console::default().view().changes(old, new, &differences));
    Ok(match differences.first().map(|gravest| gravest.change) {
        Some(change) if change.is_regression() => Exit::Failed,
        Some(Change::NotJudged) => Exit::Inconclusive,
        _ if new.partial || new.count(Status::Error) > 0 || !new.leftovers.is_empty() => Exit::Inconclusive,
        _ => Exit::Conforms,
    })
}
