//! Runs on tools as users have them, each beside its floor: the longer of its longest necessary wait, and the processor
//! time that the same run used over the cores.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Instant;

use crate::support::{Sandbox, adapter, in_checkout, tool};
use crate::{busy_seconds, figure};

const BOUND: f64 = 10.0;
const IMPORT: f64 = 2.0;
const BUILT_IN_TIMEOUT: f64 = 8.0;

/// The seconds until the end, and until the first finding is shown.
fn timed(what: &str, source: Option<&str>, longest_wait: f64) -> (f64, f64) {
    let ([python, _], sandbox) = (adapter(""), Sandbox::plain());
    let target = source.map(|source| sandbox.file("tool.py", source) + ":run");
    let runner = target.iter().flat_map(|target| ["--python", target, "--", &python]);
    let mut command = sandbox.command(&["run"].into_iter().chain(runner).collect::<Vec<_>>());
    let (start, before) = (Instant::now(), busy_seconds());
    let mut host = command.stdout(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(host.stdout.take().unwrap()).lines().map(|line| (line.unwrap(), start.elapsed()));
    let shown: Vec<_> = lines.filter(|(line, _)| line.starts_with("Found in")).collect();
    host.wait().unwrap();
    let (seconds, per_core) = (start.elapsed().as_secs_f64(), (busy_seconds() - before) / crate::cores());
    println!(
        "{what}: {seconds:.1} s, with a floor of {:.1} s ({per_core:.1} s of each core)",
        per_core.max(longest_wait)
    );
    (seconds, shown.first().map_or(f64::INFINITY, |(_, at)| at.as_secs_f64()))
}

pub fn run() -> bool {
    let read = |file| std::fs::read_to_string(in_checkout(file)).unwrap();
    let [broken, correct] =
        ["docs/examples/tools.py", "host/templates/python/tool.py"].map(|file| read(file) + "\nrun = shell\n");
    let slowly = |source: &str| format!("{source}\nimport time\nwhile time.process_time() < {IMPORT}: pass\n");
    let fixed = format!("{correct}\ndef run(command: str): return shell(command, {BUILT_IN_TIMEOUT})\n");
    let (ten_lines, first) = timed("the ten-line tool", Some(&broken), BOUND);
    let (heavy_ten_lines, _) = timed("the same with a slow import", Some(&slowly(&broken)), BOUND + IMPORT);
    let (plain, _) = timed("a correct tool", Some(&correct), 0.0);
    let (heavy, _) = timed("the same with a slow import", Some(&slowly(&correct)), IMPORT);
    let (built_in, _) = timed("a built-in timeout", Some(&fixed), BUILT_IN_TIMEOUT);
    let runs = std::env::var("ROUNDS").map_or(20, |rounds| rounds.parse().expect("ROUNDS is a number"));
    let slowest = (0..runs).map(|_| timed("the reference runner", None, 0.0).0).fold(0.0, f64::max);
    figure("the ten-line tool, over the bound", ten_lines / BOUND, "x", 1.3)
        & figure("its first finding", first, "s", 3.0)
        & figure("what a slow import adds to a correct tool, in imports", (heavy - plain) / IMPORT, "", 2.0)
        & figure("what it adds to the ten-line tool", (heavy_ten_lines - ten_lines) / IMPORT, "", 2.0)
        & figure("a built-in timeout, over that timeout", built_in / BUILT_IN_TIMEOUT, "x", 3.0)
        & figure("the slowest run of the reference runner", slowest, "s", 4.0)
}

/// The same for each other way in, with one rule and with all.
pub fn interfaces() -> bool {
    let ([python, server], node) =
        (adapter("mcp_server.py"), tool("SHELL_CONTRACT_NODE", "Node").expect("Node is installed"));
    let [function, module] =
        ["python/tool.py", "js/tool.mjs"].map(|file| in_checkout(&format!("host/templates/{file}:shell")));
    let runners: [(&str, &[&str]); 4] = [
        ("--python", &["--python", &function, "--", &python]),
        ("--node", &["--node", &module, "--", &node]),
        ("--adapter mcp", &["--adapter", "mcp", "--", &python, &server]),
        ("--via", &["--via", "env"]),
    ];
    for (name, runner) in runners {
        for command in [&["run", "--fixture", "exit-code"][..], &["run"], &["detect"]] {
            let before = busy_seconds();
            let (seconds, _) = crate::measure_in(&Sandbox::plain(), &[command, runner].concat());
            let per_core = (busy_seconds() - before) / crate::cores();
            println!("{} {name}: {seconds:.2} s ({per_core:.1} s of each core)", command.join(" "));
        }
    }
    true
}
