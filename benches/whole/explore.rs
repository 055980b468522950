//! `explore`: its speed, its memory, and that it accuses no correct runner.

use std::time::Instant;

use crate::support::{Sandbox, catalogue, side_by_side, text};
use crate::{figure, measure};

const FAULTS: [&str; 8] = [
    "appends-null-stdin",
    "cd-prefix-in-background",
    "undeclared-pipefail",
    "indent-trimmed",
    "exit-code-read-from-output",
    "umask-reaches-commands",
    "interrupt-forgets-input",
    "splits-at-operators",
];

pub fn speed() -> bool {
    let report = Sandbox::new().explore(&["--seconds", "20", "--seed", "1"]);
    let ms_each =
        report.json["durationMs"].as_f64().unwrap() / report.json["exploration"]["commands"].as_f64().unwrap();
    // With one case at a time, all that follows the first finding is its shrinking.
    let shrinking = |fault: &&str| {
        let found = |seed: u32| {
            let start = Instant::now();
            let report = Sandbox::new().explore(&[
                "--fault",
                fault,
                "--seed",
                &seed.to_string(),
                "--jobs",
                "1",
                "--commands",
                "1",
                "--fixture",
                rule_of(fault),
            ]);
            (report.code == Some(1)).then(|| start.elapsed().as_secs_f64())
        };
        let slowest = (0..200).filter_map(found).take(3).reduce(f64::max).unwrap();
        figure(&format!("finding and shrinking {fault}"), slowest, "s", 5.0)
    };
    figure("one generated command", ms_each, "ms", 10.0)
        & (FAULTS.iter().filter(|fault| !shrinking(fault)).count() == 0)
}

fn rule_of(fault: &str) -> &'static str {
    if fault.starts_with("interrupt") { "call-sequences" } else { "everyday-output" }
}

pub fn memory() -> bool {
    let [(_, short), (_, long)] = ["60", "3600"].map(|seconds| measure(&["explore", "--seconds", seconds]));
    figure("the host's peak memory after an hour, over a minute's", long / short, "x", 1.1)
}

/// 100,000 commands, shared out over every style and every shell.
pub fn generated() -> bool {
    let styles = catalogue("styles").into_iter().map(|style| format!("--style={}", text(&style)));
    let shells = ["dash", "bash", "zsh", "busybox"].map(|shell| format!("--option=shell={shell}"));
    let runners: Vec<(usize, String)> = styles.chain(shells).enumerate().collect();
    let each = 100_000usize.div_ceil(runners.len()).to_string();
    let reports = side_by_side(2, runners, |(seed, runner)| {
        Sandbox::new().explore(&[&runner, "--seed", &seed.to_string(), "--commands", &each, "--seconds", "3600"])
    });
    let commands: u64 = reports.iter().filter_map(|report| report.json["exploration"]["commands"].as_u64()).sum();
    let accusing =
        reports.iter().filter(|report| report.code != Some(0)).inspect(|report| println!("{}", report.shown));
    figure(&format!("runners accused in {commands} commands"), accusing.count() as f64, "", 0.0)
}
