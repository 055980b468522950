//! Sites: what they cost, and the real engines and runners that CI has no time for.

use std::process::Command;
use std::time::Instant;

use crate::figure;
use crate::places::Place;
use crate::support::{Report, Sandbox, faults_needing, only, text, tool};

/// A child at a deadline, one that ignores SIGTERM, the output so far, and `cmd &`.
const COLUMNS: [&str; 4] =
    ["timeout-process-tree", "kill-escalates-to-children", "output-after-kill", "pipe-held-after-exit"];

/// Each runner's Python, whether it was measured to pass each column without the suite, and its adapter and options.
const MEASURED: [(&str, &str, &str); 7] = [
    ("mini-swe", "FFPP", "mini-swe-agent image=shell-contract-debian"),
    ("mini-swe", "FFPF", "mini-swe-agent environment=bubblewrap"),
    ("swerex", "FFFF", "swe-rex image=shell-contract-swerex"),
    // Its interrupt ends a child that ignores only SIGTERM. The rule's child ignores SIGINT too.
    ("swerex", "PFPP", "swe-rex image=shell-contract-swerex surface=session"),
    ("inspect", "PFPP", "inspect-ai image=shell-contract-debian"),
    ("inspect", "FFPP", "inspect-ai image=shell-contract-busybox shell=sh"),
    ("backend-docker", "PPPP", "pydantic-ai-backend image=shell-contract-debian surface=docker"),
];

fn seconds(report: &Report) -> f64 {
    assert_eq!(report.code, Some(0), "{}", report.shown);
    report.json["durationMs"].as_f64().unwrap() / 1000.0
}

pub fn speed() -> bool {
    let (Some(ssh), Some(container)) = (Place::ssh(), Place::container("--bind")) else { return false };
    let sandbox = Sandbox::plain();
    sandbox.cli(&["helper", "helper"]);
    let size = std::fs::metadata(sandbox.path("helper")).unwrap().len();
    let mut is_met = figure("the helper", size as f64 / 1e6, "MB", 2.0);

    let (via, start) = (ssh.ssh_with("-o ControlPath=none"), Instant::now());
    seconds(&sandbox.run(&["--via", &via, "--option", &format!("enter={}", ssh.via), "--fixture", "shell-dialect"]));
    is_met &= figure("a new ssh connection, the upload and one rule", start.elapsed().as_secs_f64(), "s", 1.0);

    let local = seconds(&sandbox.run(&[]));
    for (name, place) in [("over ssh", ssh), ("in bubblewrap", container)] {
        let took = seconds(&sandbox.run(&["--via", &place.via]));
        is_met &=
            figure(&format!("the whole suite {name}: {took:.1} s, over {local:.1} s here"), took / local, "x", 2.0);
    }
    is_met
}

/// `.ci/engines` has started the engine. The container has only busybox, and runs as nobody.
pub fn engine(name: &str) -> bool {
    let run = "run --detach --pull never --network none --user nobody shell-contract-busybox sleep 7200";
    let id = String::from_utf8(Command::new(name).args(run.split(' ')).output().unwrap().stdout).unwrap();
    let via = format!("{name} exec -i {}", id.trim());
    // Entering takes long, and the generated rules do it a thousand times.
    let rules = only(&["timeout-*", "*-site", "site-*", "exit-code", "*-once", "lost-*", "quiet-*", "no-frame-*"]);
    let report = Sandbox::plain().run(&[&["--strict", "--via", &via], &rules[..]].concat());
    let mut problems: Vec<String> = (report.code != Some(0)).then_some(report.shown).into_iter().collect();
    for fault in faults_needing(Some("site")) {
        let (fault, rule) = (text(&fault["name"]), text(&fault["caughtBy"]));
        let report = Sandbox::plain().run(&["--via", &via, "--fault", fault, "--fixture", rule]);
        problems.extend((report.causes() != [rule]).then_some(report.shown));
    }
    let left = Command::new(name).args(["exec", id.trim(), "ls", "/tmp"]).output().unwrap().stdout;
    problems.extend((!left.is_empty()).then(|| format!("left at the site: {}", String::from_utf8_lossy(&left))));
    if name == "docker" {
        problems.extend(MEASURED.into_iter().flat_map(disagreement));
    }
    problems.iter().for_each(|problem| println!("{problem}"));
    figure(&format!("problems under {name}"), problems.len() as f64, "", 0.0)
}

fn disagreement((python, marks, words): (&str, &str, &str)) -> Option<String> {
    let tools = tool("SHELL_CONTRACT_RUNNERS", "the runners that use a sandbox")?;
    let (sandbox, mut words_left) = (Sandbox::plain(), words.split(' '));
    let (python, shared) = (format!("{tools}/{python}/bin/python"), sandbox.path("shared").display().to_string());
    let path = format!("PATH={}:{tools}/bubblewrap/usr/bin", std::env::var("PATH").ok()?);
    let mut arguments = vec!["--env", "DOCKER_HOST", "--env", "DOCKER_CONFIG", "--env", &path];
    arguments.extend(["--adapter", words_left.next()?]);
    arguments.extend(words_left.flat_map(|option| ["--option", option]));
    if words.contains("bubblewrap") {
        std::fs::create_dir(&shared).unwrap();
        arguments.extend(["--share", &shared]);
    }
    let report = sandbox.run(&[&arguments[..], &only(&COLUMNS), &["--", &python]].concat());
    let found: String = COLUMNS.map(|rule| text(&report.result(rule)["status"])[..1].to_uppercase()).concat();
    println!("{found}  {words}");
    (found != marks).then(|| format!("{words} was measured as {marks}:\n{}", report.shown))
}
