//! The whole suite on every real runner, three times over. It checks every measured column, and writes docs/results.md.
//!
//! That takes over an hour, so each report is kept in `target/results`, and only those that are missing are made.
//! `ROUNDS` changes the number of runs, and `RUNNERS` names the runners to run. The page shows all the kept reports.

use std::fs;
use std::path::PathBuf;

use crate::measured::{COLUMNS, Measured, RUNNERS};
use crate::support::{Report, Sandbox, in_checkout, text, tool};

const HEADING: &str = "# Results

<!-- Written by `.ci/long runners`. -->

The whole suite against real runners, on Linux with two cores, as root. These are the first of each runner's runs.
`shell-contract explain RULE` says what a rule demands, and `explain RULE --repro sh` how to see a failure without the
suite. [adapters.md](adapters.md#built-in-adapters) says which of a product's tools is driven, and how.

";
const RUNS: &str = "## The runs

| Runner | Seconds for each run | Errors, and verdicts that differed between runs |
|---|---|---|
";

fn file(runner: &Measured, round: u32, tools: &str) -> PathBuf {
    PathBuf::from(tools).with_file_name("results").join(format!("{}.{round}.json", runner.name))
}

fn make_missing(runner: &Measured, rounds: u32, tools: &str) {
    for file in (1..=rounds).map(|round| file(runner, round, tools)).filter(|file| !file.exists()) {
        let arguments = runner.arguments(tools);
        let report = Sandbox::plain().run(&arguments.iter().map(String::as_str).collect::<Vec<_>>());
        fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(&file, report.json.to_string())).unwrap();
    }
}

fn kept(runner: &Measured, tools: &str) -> Vec<Report> {
    let read =
        |bytes: Vec<u8>| Report { code: None, json: serde_json::from_slice(&bytes).unwrap(), shown: String::new() };
    (1..).map_while(|round| fs::read(file(runner, round, tools)).ok()).map(read).collect()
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

pub fn run() -> bool {
    let Some(tools) = tool("SHELL_CONTRACT_RUNNERS", "the pinned third-party runners") else { return false };
    let rounds = std::env::var("ROUNDS").map_or(3, |rounds| rounds.parse().expect("ROUNDS is a number"));
    let chosen = std::env::var("RUNNERS").ok();
    let (mut problems, mut files, mut runs) = (Vec::new(), Vec::new(), String::from(RUNS));
    for runner in RUNNERS {
        if chosen.as_ref().is_none_or(|names| names.split_whitespace().any(|name| name == runner.name)) {
            make_missing(runner, rounds, &tools);
        }
        let reports = kept(runner, &tools);
        let Some(first) = reports.first() else {
            runs += &format!("| {} | Not run in full | |\n", runner.name);
            continue;
        };
        let seconds = reports.iter().map(|report| (report.json["durationMs"].as_u64().unwrap() / 1000).to_string());
        let unsteady = unsteady(&reports);
        runs +=
            &format!("| {} | {} | {} |\n", runner.name, seconds.collect::<Vec<_>>().join(", "), unsteady.join(", "));
        problems.extend(unsteady.iter().map(|rule| format!("{}: {rule}", runner.name)));
        problems.extend(runner.disagreements(first, COLUMNS.len()));
        files.push(file(runner, 1, &tools).display().to_string());
    }
    let arguments: Vec<&str> =
        ["report", "--markdown", "-"].into_iter().chain(files.iter().map(String::as_str)).collect();
    let matrix = Sandbox::cold().cli(&arguments).stdout;
    fs::write(in_checkout("docs/results.md"), format!("{HEADING}{matrix}\n{runs}")).unwrap();
    println!("{runs}\n{}", problems.join("\n"));
    problems.is_empty()
}
