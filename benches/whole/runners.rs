//! The whole suite on every real runner, three times over. It checks every measured column, and writes docs/results.md.
//!
//! That takes over an hour, so each report is kept in `target/results`, and only those that are missing are made.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use crate::measured::{COLUMNS, Measured, RUNNERS};
use crate::support::{Report, Sandbox, in_checkout, tool};

const HEADING: &str = "# Results

<!-- Written by `.ci/long runners`. -->

The whole suite against real runners, on Linux with two cores, as root. These are the first of each runner's runs.
`shell-contract explain RULE` says what a rule demands, and `explain RULE --repro sh` how to see a failure without the
suite. [adapters.md](adapters.md#built-in-adapters) says which of a product's tools is driven, and how.

";

fn report(runner: &Measured, round: u32, tools: &str) -> (PathBuf, Report) {
    let file = PathBuf::from(tools).with_file_name("results").join(format!("{}.{round}.json", runner.name));
    if !file.exists() {
        let arguments = runner.arguments(tools);
        let report = Sandbox::plain().run(&arguments.iter().map(String::as_str).collect::<Vec<_>>());
        fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(&file, report.json.to_string())).unwrap();
    }
    let json: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    (file, Report { code: None, json, shown: String::new() })
}

pub fn run() -> bool {
    let Some(tools) = tool("SHELL_CONTRACT_RUNNERS", "the pinned third-party runners") else { return false };
    let rounds = std::env::var("ROUNDS").map_or(3, |rounds| rounds.parse().expect("ROUNDS is a number"));
    let (mut problems, mut files) = (Vec::new(), Vec::new());
    for runner in RUNNERS {
        let (file, first) = report(runner, 1, &tools);
        files.push(file.display().to_string());
        problems.extend(runner.disagreements(&first, COLUMNS.len()));
        for round in 1..=rounds {
            let (_, again) = report(runner, round, &tools);
            println!("{:<18} run {round}: {:>4} s", runner.name, again.json["durationMs"].as_u64().unwrap() / 1000);
            for (before, after) in first.results().iter().zip(again.results()) {
                if before["status"] != after["status"] || after["status"] == "error" {
                    problems.push(format!(
                        "{}: {} was {}, and in run {round} {}: {}",
                        runner.name, after["fixture"], before["status"], after["status"], after["summary"]
                    ));
                }
            }
        }
    }
    let arguments: Vec<&str> =
        ["report", "--markdown", "-"].into_iter().chain(files.iter().map(String::as_str)).collect();
    fs::write(in_checkout("docs/results.md"), HEADING.to_owned() + &Sandbox::cold().cli(&arguments).stdout).unwrap();
    problems.iter().for_each(|problem| println!("{problem}"));
    problems.is_empty()
}
