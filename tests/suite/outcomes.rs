//! What the whole suite makes of each fault, as text to hold against `snapshots/faults.txt`.

// The tests and the benchmarks each use a part of this.
#![allow(dead_code)]

use regex_lite::Regex;
use serde_json::Value;

use crate::support::{Sandbox, in_checkout, text};

/// These bugs are races that any case may run into, or hangs that are shrunk for as long as there is time, so
/// only their leading cause is the same in every run.
const RACES: [&str; 9] = [
    "cancel-races-spawn",
    "job-shares-runner-group",
    "kills-one-level",
    "runner-kills-itself",
    "signal-races-spawn",
    "spurious-signal-kills-child",
    "stdin-guard-off-after-redirect",
    "tail-lost-at-exit",
    "tty-job-control-stops-host",
];

pub struct Outcome {
    pub fault: String,
    pub own_rule_leads: bool,
    pub failed: usize,
    pub text: String,
}

pub fn snapshot_file() -> String {
    in_checkout("tests/suite/snapshots/faults.txt")
}

/// A finding without what differs from run to run: the suite's random words, and numbers.
fn steady(finding: &str) -> String {
    let patterns = [
        (r"(?i)sc[a-z0-9]{10}", "TOKEN"),
        (r"\d+(\.\d+)? m?s\b", "TIME"),
        (r"\d+", "N"),
        (r#"it held ".*"#, "it held TEXT"),
    ];
    patterns
        .iter()
        .fold(finding.to_owned(), |text, (pattern, word)| Regex::new(pattern).unwrap().replace_all(&text, *word).into())
}

impl Outcome {
    pub fn of(fault: &Value) -> Self {
        let name = text(&fault["name"]);
        let report = Sandbox::plain().run(&["--fault", name]);
        let (causes, failed) = (report.causes(), report.with("fail"));
        let leading = causes.first().map_or(&Value::Null, |cause| report.result(cause));
        let words = |field: &str| steady(leading[field].as_str().unwrap_or(""));
        let mut lines = vec![
            ("leads", causes.first().unwrap_or(&"nothing").to_string()),
            ("expected", words("expected")),
            ("observed", words("observed")),
        ];
        if RACES.contains(&name) {
            lines.truncate(1);
        } else {
            let lists = [
                ("other causes", causes.iter().copied().skip(1).collect()),
                ("follow", report.having("followsFrom")),
                ("blocked", report.having("blockedBy")),
                ("not judged", report.with("error")),
            ];
            lines.extend(lists.map(|(label, rules)| (label, rules.join(" "))));
        }
        let lines = lines.iter().filter(|(_, words)| !words.is_empty());
        Self {
            fault: name.into(),
            own_rule_leads: causes.first() == Some(&text(&fault["caughtBy"])),
            failed: failed.len(),
            text: lines.fold(format!("{name}\n"), |all, (label, words)| format!("{all}  {label}: {words}\n")),
        }
    }

    pub fn problem(&self) -> Option<String> {
        let snapshot = std::fs::read_to_string(snapshot_file()).unwrap();
        let stored =
            snapshot.split("\n\n").find(|entry| entry.lines().next() == Some(&self.fault)).unwrap_or("nothing");
        let is_right = stored.trim_end() == self.text.trim_end();
        (!is_right).then(|| format!("The snapshot has:\n{}\nThis run has:\n{}\n", stored.trim_end(), self.text))
    }
}
