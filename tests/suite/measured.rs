//! The real runners, and what each was measured to do without the suite.

// The tests and the benchmarks each use a part of this.
#![allow(dead_code)]

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::support::Report;

/// The rule that stands for each measured column. CI checks the first four.
pub const COLUMNS: [&str; 15] = [
    "timeout-process-tree",
    "pipe-held-after-exit",
    "output-after-kill",
    "exit-code",
    "kill-escalates-to-children",
    "timeout-child-pipe",
    "invalid-bytes",
    "utf8-split",
    "stdin-at-eof",
    "signal-death",
    "flood-memory",
    "jobs-end-with-session",
    "commands-end-on-sigterm",
    "kill-after-leader-exit",
    // What was measured is `kill -TERM 0`, which reaches the runner for the same reason: no session of its own.
    "tty-foreground-kept",
];

/// The same for behaviour that is judged only when it is promised, as [`PROMISES`] does in the runner's name.
pub const PROMISED_COLUMNS: [&str; 4] = ["escapee-ends", "daemon-ends", "ampersand-as-promised", "crash-safe"];
pub const PROMISES: &str = r#"declares={"killsEscapees":true,"ampersand":"survives","crashSafe":true}"#;

/// One table of measured.toml.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Measured {
    pub name: String,
    pub version: String,
    arguments: String,
    #[serde(default)]
    pass: Vec<String>,
    #[serde(default)]
    fail: Vec<String>,
    #[serde(default)]
    unsupported: Vec<String>,
}

pub static RUNNERS: LazyLock<Vec<Measured>> = LazyLock::new(|| {
    let mut file: HashMap<String, Vec<Measured>> = toml_edit::de::from_str(include_str!("measured.toml")).unwrap();
    file.remove("runner").unwrap()
});

impl Measured {
    /// `.ci/run` installs it.
    pub fn is_in_ci(&self) -> bool {
        !["@/agents/", "@/more-agents/", "@/vibe/", "@/openpi"].iter().any(|folder| self.arguments.contains(folder))
    }

    /// What follows `--adapter`, up to the product's own command.
    pub fn adapter(&self) -> &str {
        self.arguments.split_once(" -- ").unwrap().0
    }

    pub fn arguments(&self, tools: &str) -> Vec<String> {
        let places = [
            ("@codex", "@npm/@openai/codex-linux-x64/vendor/x86_64-unknown-linux-musl/bin/codex"),
            ("@claude", "@npm/@anthropic-ai/claude-code-linux-x64/claude"),
            ("@npm", "@/products/node_modules"),
            ("@/", &format!("{tools}/")),
        ];
        let place = |word: &str| {
            places.iter().fold(word.to_owned(), |word, (sign, place)| {
                word.strip_prefix(sign).map_or(word.clone(), |rest| format!("{place}{rest}"))
            })
        };
        let path = format!("PATH={tools}/runtimes/bin:/usr/bin:/bin");
        ["--env", &path, "--adapter"].into_iter().chain(self.arguments.split(' ')).map(place).collect()
    }

    /// Where the report disagrees with these columns.
    pub fn disagreements(&self, report: &Report, columns: &[&str]) -> Vec<String> {
        let lists = [("pass", &self.pass), ("fail", &self.fail), ("unsupported", &self.unsupported)];
        let expected =
            lists.into_iter().flat_map(|(status, rules)| rules.iter().map(move |rule| (rule.as_str(), status)));
        let disagreement = |(rule, status): (&str, &str)| {
            let result = report.result(rule);
            (result["status"] != status).then(|| {
                format!(
                    "{}: {rule} was measured as {status}, and is {}: {}",
                    self.name, result["status"], result["summary"]
                )
            })
        };
        let version = &report.json["runner"]["version"];
        expected
            .filter(|(rule, _)| columns.contains(rule))
            .filter_map(disagreement)
            .chain((*version != self.version).then(|| format!("{}: its version reads {version}", self.name)))
            .collect()
    }
}
