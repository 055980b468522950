//! This build beside the last release, which `.ci/long versus` builds and names in `SHELL_CONTRACT_RELEASED`.

use std::process::{Command, Stdio};
use std::time::Instant;

use crate::measured::RUNNERS;
use crate::runners::kept_file;
use crate::support::{Sandbox, adapter, binary, in_checkout, only, tool};
use crate::{EIGHT, figure, of_five};

const SLOW_PRODUCTS: [&str; 5] = ["langchain", "openhands", "acpx", "opencode", "desktop-commander"];
/// A tool that conforms, behind an import that takes five seconds and notes each start.
const SLOW_IMPORT: &str =
    "import os, time\nopen(os.environ['STARTS'], 'a').write('.')\ntime.sleep(5)\nfrom tool import shell\n";

/// The released program and this one, each with a cache of its own that holds its pack.
fn both() -> Option<[(String, Sandbox); 2]> {
    let warmed = |program: String| {
        let sandbox = Sandbox::plain();
        sandbox.finish(sandbox.program(&program).arg("fixtures"));
        (program, sandbox)
    };
    Some([tool("SHELL_CONTRACT_RELEASED", "a build of the last release")?, binary()].map(warmed))
}

fn run(program: &str, sandbox: &Sandbox, arguments: &[&str]) -> Command {
    let mut command = sandbox.program(program);
    command.arg("run").args(arguments).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

fn seconds(mut command: Command) -> f64 {
    let start = Instant::now();
    assert_ne!(command.status().unwrap().code(), Some(2), "{command:?} could not start");
    start.elapsed().as_secs_f64()
}

fn share(what: &str, [released, now]: [f64; 2], target: f64) -> bool {
    figure(&format!("{what}: {now:.2} over {released:.2}"), now / released, "x", target)
}

/// The most that any one process has held, of all that have ended under this one so far.
fn largest_process_mib() -> f64 {
    use nix::sys::resource::{UsageWho, getrusage};
    getrusage(UsageWho::RUSAGE_CHILDREN).unwrap().max_rss() as f64 / 1024.0
}

pub fn suite() -> bool {
    let (Some(both), [python, _]) = (both(), adapter("")) else { return false };
    let median = |arguments: &[&str]| {
        both.each_ref().map(|(program, sandbox)| of_five(|| (seconds(run(program, sandbox, arguments)), 0.0)).0)
    };
    let mut is_met = share("the eight fixtures, in seconds", median(&only(&EIGHT)), 0.6);
    is_met &= share("the whole suite, in seconds", median(&[]), 1.0);

    let ten_lines = in_checkout("docs/examples/tools.py:shell");
    let on_ten_lines = |(program, sandbox): &(String, Sandbox)| {
        seconds(run(program, sandbox, &["--python", &ten_lines, "--", &python]))
    };
    let now = on_ten_lines(&both[1]);
    is_met &= figure("the ten-line tool's peak memory", largest_process_mib(), "MiB", 400.0);
    is_met &= share("the ten-line tool, in seconds", [on_ten_lines(&both[0]), now], 0.5);

    let slow = both.each_ref().map(|(program, sandbox)| {
        sandbox.file("tool.py", std::fs::read(in_checkout("host/templates/python/tool.py")).unwrap());
        sandbox.file("slow.py", SLOW_IMPORT);
        let starts = format!("STARTS={}", sandbox.file("starts", ""));
        let took = seconds(run(program, sandbox, &["--python", "slow:shell", "--env", &starts, "--", &python]));
        (took, sandbox.path("starts").metadata().unwrap().len() as f64)
    });
    is_met
        & share("a slow import, in seconds", slow.map(|it| it.0), 0.4)
        & share("its starts", slow.map(|it| it.1), 0.4)
}

/// `RUNNERS` names those of the five to run.
pub fn products() -> bool {
    let (Some(both), Some(tools)) = (both(), tool("SHELL_CONTRACT_RUNNERS", "the pinned runners")) else {
        return false;
    };
    let chosen = std::env::var("RUNNERS").unwrap_or(SLOW_PRODUCTS.join(" "));
    let mut totals = [0.0; 2];
    for runner in RUNNERS.iter().filter(|runner| chosen.split(' ').any(|name| name == runner.name)) {
        let arguments = runner.arguments(&tools);
        // This build runs last, so its report is the one that is kept for docs/results.md.
        let report = kept_file(&tools, runner, "1").display().to_string();
        let arguments: Vec<&str> =
            ["--json", &report].into_iter().chain(arguments.iter().map(String::as_str)).collect();
        let took = both.each_ref().map(|(program, sandbox)| seconds(run(program, sandbox, &arguments)));
        println!("{}: {:.0} s, and {:.0} s for the release", runner.name, took[1], took[0]);
        totals = [totals[0] + took[0], totals[1] + took[1]];
    }
    share("the slow products together, in seconds", totals, 0.7)
}
