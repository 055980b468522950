//! Merging many reports, and opening the page.

use crate::support::{Sandbox, in_checkout, tool};
use crate::{figure, measure_in, of_five};

pub fn run() -> bool {
    let sandbox = Sandbox::new();
    let report = format!("{:#}", sandbox.run(&["--fault", "timeout-leaves-tree"]).json);
    let files: Vec<String> = (0..1000).map(|number| sandbox.file(&format!("{number}.json"), &report)).collect();
    let merging = |count: usize, view: &'static str| {
        ["report", view, "merged"].into_iter().chain(files[..count].iter().map(String::as_str)).collect::<Vec<_>>()
    };
    let mut is_met = true;
    for view in ["--markdown", "--junit", "--html"] {
        let (hundred, _) = of_five(|| measure_in(&sandbox, &merging(100, view)));
        is_met &= figure(&format!("100 reports to {view}"), hundred, "s", 1.0);
        is_met &= figure("1,000 reports, over that", measure_in(&sandbox, &merging(1000, view)).0 / hundred, "x", 12.0);
    }
    let Some(node) = tool("SHELL_CONTRACT_NODE", "Node and a browser") else { return false };
    sandbox.cli(&merging(20, "--html"));
    std::fs::rename(sandbox.path("merged"), sandbox.path("twenty.html")).unwrap();
    let mut timer = std::process::Command::new(node);
    let timed =
        timer.args([&in_checkout("tests/page/check.mjs"), "--time"]).arg(sandbox.path("twenty.html")).output().unwrap();
    let ms = String::from_utf8_lossy(&timed.stdout).split(' ').next().unwrap().parse().expect("the page did not open");
    is_met & figure("opening the page of 20 runs", ms, "ms", 1000.0)
}
