//! The whole suite on every real runner, three times over. It checks every measured column, and writes docs/results.md.
//!
//! That takes over an hour, so each report is kept in `target/results`, and only those that are missing are made.
//! `ROUNDS` changes the number of runs, and `RUNNERS` names the runners to run. The page shows all the kept reports.

use std::fs;
use std::path::{Path, PathBuf};

use crate::measured::{COLUMNS, Measured, PROMISED_COLUMNS, PROMISES, RUNNERS};
use crate::support::{Report, Sandbox, in_checkout, only, text, tool};

const HEADING: &str = "# Results

<!-- Written by `.ci/long runners`. -->

The whole suite against real runners, on Linux with two cores, as root. Each runner's causes come first: the failures that
no other failure explains. A `must` cause is shown with what the suite saw. The figures are from each runner's first run.
`shell-contract explain RULE` says what a rule demands, and `explain RULE --repro sh` how to see a failure without the
suite. [adapters.md](adapters.md#built-in-adapters) says which of a product's tools is driven, and how.
";
const RUNS: &str = "## The runs

The times are upper limits, since some runs shared the machine with other work.

| Runner | Seconds for each run | Errors, and verdicts that differed between runs |
|---|---|---|
";

pub fn kept_file(tools: &str, runner: &Measured, run: &str) -> PathBuf {
    let folder = Path::new(tools).with_file_name("results");
    fs::create_dir_all(&folder).unwrap();
    folder.join(format!("{}.{run}.json", runner.name))
}

/// The kept report of one run, which is made first if it is missing and `arguments` say how.
fn report_of(file: &Path, arguments: Option<&[&str]>) -> Option<Report> {
    if let Some(arguments) = arguments.filter(|_| !file.exists()) {
        let report = Sandbox::plain().run(arguments);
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

/// For Markdown, which takes what stands between backticks as it is.
fn escaped(text: &str) -> String {
    let escape = |part: &str| -> String {
        part.chars().flat_map(|it| "\\<[*&".contains(it).then_some('\\').into_iter().chain([it])).collect()
    };
    let parts: Vec<&str> = text.split('`').collect();
    let is_code = |index: usize| index % 2 == 1 && index + 1 < parts.len();
    let parts = parts.iter().enumerate().map(|(index, &part)| if is_code(index) { part.into() } else { escape(part) });
    parts.collect::<Vec<_>>().join("`")
}

/// One runner's totals and causes.
fn section(runner: &Measured, report: &Report) -> String {
    let [passed, failed, blocked] =
        [report.with("pass"), report.with("fail"), report.having("blockedBy")].map(|it| it.len());
    let mut out = format!(
        "\n## {} {}\n\nCauses: {}. Rules: {passed} passed, {failed} failed, {blocked} blocked by a cause.\n",
        runner.name,
        runner.version,
        report.causes().len()
    );
    let (musts, shoulds): (Vec<&str>, Vec<&str>) =
        report.causes().into_iter().partition(|cause| report.result(cause)["level"] == "must");
    let bullet = |cause: &&str| {
        let [expected, seen] = ["expected", "summary"].map(|key| escaped(text(&report.result(cause)[key])));
        format!("- `{cause}`. Expected: {expected}. Seen: {seen}\n")
    };
    let mut bullets: String = musts.iter().map(bullet).collect();
    if !shoulds.is_empty() {
        bullets += &format!("- Of the `should` rules: `{}`\n", shoulds.join("`, `"));
    }
    if !bullets.is_empty() {
        out += &format!("\n{bullets}");
    }
    out
}

pub fn run() -> bool {
    let Some(tools) = tool("SHELL_CONTRACT_RUNNERS", "the pinned third-party runners") else { return false };
    let rounds = std::env::var("ROUNDS").map_or(3, |rounds| rounds.parse().expect("ROUNDS is a number"));
    let chosen = std::env::var("RUNNERS").ok();
    let mut problems = Vec::new();
    let mut sections = String::new();
    let mut runs = String::from(RUNS);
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
            runs += &format!("| {} | Not run in full | |\n", runner.name);
            continue;
        };
        let seconds = reports.iter().map(|report| (report.json["durationMs"].as_u64().unwrap() / 1000).to_string());
        let unsteady = unsteady(&reports);
        runs +=
            &format!("| {} | {} | {} |\n", runner.name, seconds.collect::<Vec<_>>().join(", "), unsteady.join(", "));
        problems.extend(unsteady.iter().map(|rule| format!("{}: {rule}", runner.name)));
        problems.extend(runner.disagreements(first, &COLUMNS));
        sections += &section(runner, first);
    }
    // The section on `explore` is written by hand.
    let old = fs::read_to_string(in_checkout("docs/results.md")).unwrap();
    let explored = old.find("\n## Explore").map_or("", |start| &old[start..]);
    fs::write(in_checkout("docs/results.md"), format!("{HEADING}{sections}\n{runs}{explored}")).unwrap();
    println!("{runs}\n{}", problems.join("\n"));
    problems.is_empty()
}
