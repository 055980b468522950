//! Whole runs of the binary: `cargo bench --bench whole -- NAME`, with a name from `main`.
//!
//! Each prints its figures, and exits with 1 if one of them misses its target. Memory is read from
//! /proc, so those figures need Linux.

#[path = "../../tests/suite/support.rs"]
mod support;

mod explore;
#[path = "../../tests/suite/guests.rs"]
#[allow(dead_code)]
mod guests;
#[path = "../../tests/suite/measured.rs"]
mod measured;

mod floors;
mod packs;
#[cfg(target_os = "linux")]
#[path = "../../tests/suite/places.rs"]
mod places;
mod recording;
mod reports;
mod runners;
#[cfg(target_os = "linux")]
mod sites;

use std::process::{ExitCode, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use support::{FIRST_TWELVE, Sandbox, adapter, catalogue, only, side_by_side, text};

const EIGHT: [&str; 8] = [
    "timeout-child-pipe",
    "timeout-process-tree",
    "background-server-lifecycle",
    "output-before-exit",
    "output-after-kill",
    "cwd-isolation",
    "env-boundary",
    "pty-detection",
];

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
        "causes" => recording::run(),
        "floors" => floors::run(),
        "interfaces" => floors::interfaces(),
        "explore" => explore::speed(),
        "explore-memory" => explore::memory(),
        "generated" => explore::generated(),
        #[cfg(target_os = "linux")]
        "sites" => sites::speed(),
        #[cfg(target_os = "linux")]
        "docker" | "podman" => sites::engine(name),
        "soak" => soak(),
        "load" => load(),
        "reports" => reports::run(),
        "packs" => packs::run(),
        "greedy-pack" => packs::greedy(),
        "runners" => runners::run(),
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
    measure_in(&Sandbox::new(), arguments)
}

fn measure_in(sandbox: &Sandbox, arguments: &[&str]) -> (f64, f64) {
    let start = Instant::now();
    let mut host = sandbox.command(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let mut peak_kib = 0.0;
    while host.try_wait().unwrap().is_none() {
        let status = std::fs::read_to_string(format!("/proc/{}/status", host.id())).unwrap_or_default();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
        peak_kib = peak.unwrap_or(peak_kib);
        std::thread::sleep(Duration::from_millis(if start.elapsed().as_millis() < 200 { 1 } else { 5 }));
    }
    let seconds = start.elapsed().as_secs_f64();
    sandbox.assert_clean();
    (seconds, peak_kib / 1024.0)
}

/// The median time and the highest peak of five runs.
fn of_five(measure: impl Fn() -> (f64, f64)) -> (f64, f64) {
    let mut runs = [(); 5].map(|()| measure());
    runs.sort_by(|a, b| a.0.total_cmp(&b.0));
    (runs[2].0, runs.iter().map(|run| run.1).fold(0.0, f64::max))
}

/// The seconds that every processor of the machine has been at work.
fn busy_seconds() -> f64 {
    let stat = std::fs::read_to_string("/proc/stat").unwrap_or_default();
    let ticks: Vec<f64> = stat.split_whitespace().skip(1).take(7).filter_map(|ticks| ticks.parse().ok()).collect();
    ticks.iter().enumerate().filter(|(column, _)| ![3, 4].contains(column)).map(|(_, ticks)| ticks / 100.0).sum()
}

fn cores() -> f64 {
    std::thread::available_parallelism().unwrap().get() as f64
}

fn speed() -> bool {
    let (eight, _) = of_five(|| measure(&[&["run"], &only(&EIGHT)[..]].concat()));
    let (twelve, _) = of_five(|| measure(&[&["run"], &only(&FIRST_TWELVE)[..]].concat()));
    let (whole, memory) = of_five(|| measure(&["run"]));
    let (tenfold, tenfold_memory) = measure(&["run", "--repeat", "10"]);

    let (sandbox, before) = (Sandbox::new(), busy_seconds());
    let report = sandbox.run(&[]);
    let per_core = (busy_seconds() - before) / cores();
    let slowest =
        report.results().iter().map(|result| result["durationMs"].as_f64().unwrap() / 1000.0).fold(0.0, f64::max);
    println!("the slowest case takes {slowest:.2} s, and the processor time over the cores is {per_core:.2} s");

    figure("the eight fixtures", eight, "s", 0.65)
        & figure("the first twelve fixtures", twelve, "s", 2.0)
        & figure("the whole suite over its floor", whole / slowest.max(per_core), "x", 1.5)
        & figure("the host's peak memory for that", memory, "MiB", 100.0)
        & figure("ten times the cases, over the whole suite", tenfold / whole, "x", 11.0)
        & figure("the host's peak memory for that", tenfold_memory, "MiB", 100.0)
        & figure("`fixtures`", of_five(|| measure(&["fixtures"])).0 * 1000.0, "ms", 50.0)
        & figure("`fixtures` with a cold cache", of_five(|| measure_in(&Sandbox::cold(), &["fixtures"])).0, "s", 1.5)
}

fn faults() -> bool {
    let met = |fault: &&str| {
        figure(&format!("the whole suite with {fault}"), measure(&["run", "--fault", fault]).0, "s", 15.0)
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
    let slowest = side_by_side(3, (0..1000).collect(), support::end_host_at_random).into_iter().max().unwrap();
    figure("the slowest of 1,000 cleanups after INT, TERM or KILL", slowest.as_secs_f64(), "s", 3.0)
}

/// `ROUNDS` changes how often each style is run.
fn load() -> bool {
    let styles = catalogue("styles");
    let rounds = std::env::var("ROUNDS").map_or(5, |rounds| rounds.parse().expect("ROUNDS is a number"));
    let runs: Vec<Vec<&str>> = (0..rounds)
        .flat_map(|_| styles.iter().map(|style| vec!["--style", text(style)]).chain(vec![Vec::new(); 10]))
        // A run of a few rules has shorter deadlines.
        .chain((0..rounds).map(|_| only(&FIRST_TWELVE[..6])))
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
    figure("failures under load, even once", total(1), "", 0.0)
        & figure("errors under load", total(2) / total(0) * 100.0, "%", 0.1)
}

/// The results, the rules that failed even once, and the errors of one run.
fn count_verdicts(arguments: Vec<&str>) -> [usize; 3] {
    let report = Sandbox::new().run(&arguments);
    let (failures, errors) = ([report.with("fail"), report.having("intermittent")].concat(), report.with("error"));
    println!("{:<28} {:>6} ms", arguments.join(" "), report.json["durationMs"]);
    failures.iter().chain(&errors).for_each(|fixture| println!("{}", report.result(fixture)));
    [report.results().len(), failures.len(), errors.len()]
}
