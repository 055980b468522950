//! Whole runs of the binary: `cargo bench --bench whole -- speed|faults|bad-runners|soak|load`.
//!
//! Each prints its figures, and exits with 1 if one of them misses its target. Memory is read from
//! /proc, so those figures need Linux.

#[path = "../tests/suite/support.rs"]
mod support;

use std::process::{ExitCode, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use support::{FIRST_TWELVE, Sandbox, adapter, catalogue, only, side_by_side, text};

/// Faults whose verdicts take longest: hangs, leaks and dead runners, in many fixtures at once.
const SLOW_FAULTS: [&str; 6] = [
    "timeout-leaves-tree",
    "pipe-held-after-exit",
    "timeout-not-honoured",
    "runner-kills-itself",
    "no-sigkill-escalation",
    "shell-exit-wedges-session",
];

fn main() -> ExitCode {
    let mut chosen: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    if chosen.is_empty() {
        chosen.push("speed".into());
    }
    let run = |name: &String| match name.as_str() {
        "speed" => speed(),
        "faults" => faults(),
        "bad-runners" => bad_runners(),
        "soak" => soak(),
        "load" => load(),
        _ => panic!("there is no benchmark `{name}`"),
    };
    if chosen.iter().map(run).filter(|met| !met).count() == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn figure(what: &str, value: f64, unit: &str, target: f64) -> bool {
    println!("{what:<56} {value:>8.2} {unit:<4} (target {target}){}", if value <= target { "" } else { "  MISSED" });
    value <= target
}

/// The seconds that a run takes, and the host's peak memory in MiB.
fn measure(arguments: &[&str]) -> (f64, f64) {
    let sandbox = Sandbox::new();
    let start = Instant::now();
    let mut host = sandbox.command(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let mut peak_kib = 0.0;
    while host.try_wait().unwrap().is_none() {
        let status = std::fs::read_to_string(format!("/proc/{}/status", host.id())).unwrap_or_default();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
        peak_kib = peak.unwrap_or(peak_kib);
        std::thread::sleep(Duration::from_millis(5));
    }
    let seconds = start.elapsed().as_secs_f64();
    sandbox.assert_clean();
    (seconds, peak_kib / 1024.0)
}

/// The median time and the highest peak of five runs.
fn measure_five(arguments: &[&str]) -> (f64, f64) {
    let mut runs = [(); 5].map(|()| measure(arguments));
    runs.sort_by(|a, b| a.0.total_cmp(&b.0));
    (runs[2].0, runs.iter().map(|run| run.1).fold(0.0, f64::max))
}

fn speed() -> bool {
    let (twelve, twelve_memory) = measure_five(&[&["run"], &only(&FIRST_TWELVE)[..]].concat());
    let (whole, whole_memory) = measure_five(&["run"]);
    figure("the first twelve fixtures", twelve, "s", 2.0)
        & figure("the host's peak memory for those", twelve_memory, "MiB", 100.0)
        & figure("the whole suite", whole, "s", 10.0)
        & figure("the host's peak memory for that", whole_memory, "MiB", 100.0)
}

fn faults() -> bool {
    let met = |fault: &&str| {
        figure(&format!("the whole suite with {fault}"), measure(&["run", "--fault", fault]).0, "s", 30.0)
    };
    SLOW_FAULTS.iter().filter(|fault| !met(fault)).count() == 0
}

fn bad_runners() -> bool {
    let [python, script] = adapter("misbehaving.py");
    let met = |mode: &&str| {
        let (_, memory) = measure(&[&["run"], &only(&FIRST_TWELVE)[..], &["--", &python, &script, mode]].concat());
        figure(&format!("the host's peak memory with {mode}"), memory, "MiB", 200.0)
    };
    ["garbage", "huge-reply", "endless-stderr", "endless-line"].iter().filter(|mode| !met(mode)).count() == 0
}

fn soak() -> bool {
    let slowest = side_by_side(2, (0..200).collect(), support::end_host_at_random).into_iter().max().unwrap();
    figure("the slowest of 200 cleanups after INT, TERM or KILL", slowest.as_secs_f64(), "s", 3.0)
}

fn load() -> bool {
    let styles = catalogue("styles");
    let runs: Vec<Vec<&str>> = (0..5)
        .flat_map(|_| styles.iter().map(|style| vec!["--style", text(style)]).chain(vec![Vec::new(); 10]))
        .collect();
    let done = AtomicBool::new(false);
    let counts = std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                while !done.load(Ordering::Relaxed) {
                    std::hint::black_box(());
                }
            });
        }
        // Several runs at once add to the load, and overlap the styles that mostly wait.
        let counts = scope.spawn(|| side_by_side(3, runs, count_verdicts)).join();
        done.store(true, Ordering::Relaxed);
        counts.unwrap()
    });
    let total = |index: usize| counts.iter().map(|counts| counts[index]).sum::<usize>() as f64;
    println!("{} runs gave {} results", counts.len(), total(0));
    figure("failures under load", total(1), "", 0.0)
        & figure("errors under load", total(2) / total(0) * 100.0, "%", 0.1)
}

/// The results, failures and errors of one run.
fn count_verdicts(arguments: Vec<&str>) -> [usize; 3] {
    let report = Sandbox::new().run(&arguments);
    let (failures, errors) = (report.with("fail"), report.with("error"));
    println!("{:<28} {:>6} ms", arguments.join(" "), report.json["durationMs"]);
    failures.iter().chain(&errors).for_each(|fixture| println!("{}", report.result(fixture)));
    [report.results().len(), failures.len(), errors.len()]
}
