//! The whole suite on every real runner, three times over. It checks every measured column, and writes docs/results.md.
//!
//! That takes over an hour, so each report is kept in `target/results`, and only those that are missing are made.
//! `ROUNDS` changes the number of runs, and `RUNNERS` names the runners to run. The page shows all the kept reports.

use std::fs;
use std::path::{Path, PathBuf};

use crate::measured::{COLUMNS, Measured, PROMISED_COLUMNS, PROMISES, RUNNERS};
use crate::support::{Report, Sandbox, in_checkout, only, text, tool};

const HEADING: &str = "# Results

<!-- Written by `.ci/long runners`, down to the section on checks. -->

The whole suite against real runners, on Linux with two cores, as root. A runner's name is what `--adapter` takes, with its
options. A cause is a failure that no other failure explains. `shell-contract explain RULE` says what a rule demands, and a
run on that runner shows the evidence. [built-in-adapters.md](built-in-adapters.md) says which of a product's tools is driven.
Each run had the machine to itself. \"Processor\" is the processor time that it used, in seconds of each core.

| Runner | Version | Seconds | Processor | Passed | `must` causes | `should` causes |
|---|---|--:|--:|--:|---|---|
";

/// A field that is added to each kept report.
const PROCESSOR: &str = "secondsOfEachCore";

pub fn kept_file(tools: &str, runner: &Measured, run: &str) -> PathBuf {
    let folder = Path::new(tools).with_file_name("results");
    fs::create_dir_all(&folder).unwrap();
    folder.join(format!("{}.{run}.json", runner.name))
}

/// The kept report of one run, which is made first if it is missing and `arguments` say how.
fn report_of(file: &Path, arguments: Option<&[&str]>) -> Option<Report> {
    if let Some(arguments) = arguments
        && !file.exists()
    {
        let (sandbox, before) = (Sandbox::plain(), crate::busy_seconds());
        let mut report = sandbox.run(arguments);
        report.json[PROCESSOR] = ((crate::busy_seconds() - before) / crate::cores()).into();
        fs::write(file, report.json.to_string()).unwrap();
    }
    Some(Report { code: None, json: serde_json::from_slice(&fs::read(file).ok()?).unwrap(), shown: String::new() })
}

/// The rules that gave an `error`, or not the same verdict each time.
fn unsteady(reports: &[Report]) -> Vec<String> {
    let statuses =
        |rule: &str| -> Vec<&str> { reports.iter().map(|report| text(&report.result(rule)["status"])).collect() };
    let rules = reports[0].results().iter().map(|result| text(&result["fixture"]));
    rules
        .map(|rule| (rule, statuses(rule)))
        .filter(|(_, statuses)| statuses.iter().any(|&status| status == "error" || status != statuses[0]))
        .map(|(rule, statuses)| format!("{rule} ({})", statuses.join(", ")))
        .collect()
}

fn row(runner: &Measured, report: &Report) -> String {
    let causes = |level: &str| {
        let causes = report.causes().into_iter().filter(|cause| report.result(cause)["level"] == level);
        causes.map(|cause| format!("`{cause}`")).collect::<Vec<_>>().join(", ")
    };
    let (seconds, passed) = (report.json["durationMs"].as_u64().unwrap() / 1000, report.with("pass").len());
    let (adapter, version, processor) = (runner.adapter(), &runner.version, report.json[PROCESSOR].as_f64().unwrap());
    let [must, should] = ["must", "should"].map(causes);
    format!("| `{adapter}` | {version} | {seconds} | {processor:.0} | {passed} | {must} | {should} |\n")
}

pub fn run() -> bool {
    let Some(tools) = tool("SHELL_CONTRACT_RUNNERS", "the pinned third-party runners") else { return false };
    let rounds = std::env::var("ROUNDS").map_or(3, |rounds| rounds.parse().expect("ROUNDS is a number"));
    let chosen = std::env::var("RUNNERS").ok();
    let mut problems = Vec::new();
    let (mut page, mut absent) = (String::from(HEADING), Vec::new());
    for runner in RUNNERS.iter() {
        let is_named = chosen.as_ref().is_none_or(|names| names.split_whitespace().any(|name| name == runner.name));
        // openpi is in no registry, so its source has to be put there by hand.
        let is_chosen = is_named && (runner.name != "openpi" || Path::new(&tools).join("openpi").is_dir());
        let file = |run: &str| kept_file(&tools, runner, run);
        let arguments = runner.arguments(&tools);
        let whole: Vec<&str> = arguments.iter().map(String::as_str).collect();
        let round = |round: u32| report_of(&file(&round.to_string()), (is_chosen && round <= rounds).then_some(&whole));
        let reports: Vec<Report> = (1..).map_while(round).collect();
        let promising = [&only(&PROMISED_COLUMNS)[..], &["--option", PROMISES], &whole].concat();
        if let Some(promised) = report_of(&file("promised"), is_chosen.then_some(&promising)) {
            problems.extend(runner.disagreements(&promised, &PROMISED_COLUMNS));
        }
        let Some(first) = reports.first() else {
            absent.push(format!("`{}`", runner.adapter()));
            continue;
        };
        problems.extend(unsteady(&reports).iter().map(|rule| format!("{}: {rule}", runner.name)));
        problems.extend(runner.disagreements(first, &COLUMNS));
        page += &row(runner, first);
    }
    if !absent.is_empty() {
        page += &format!("\nThese have no run of the whole suite with today's rules: {}.\n", absent.join(", "));
    }
    let old = fs::read_to_string(in_checkout("docs/results.md")).unwrap();
    let by_hand = old.find("\n## How far these were checked").map_or("", |start| &old[start..]);
    fs::write(in_checkout("docs/results.md"), page + by_hand).unwrap();
    println!("{}", problems.join("\n"));
    problems.is_empty()
}
