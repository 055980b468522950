//! The real runners, and what each was measured to do without the suite.

// The tests and the benchmarks each use a part of this.
#![allow(dead_code)]

use crate::support::Report;

/// The rule that stands for each measured column. CI checks the first four.
pub const COLUMNS: [&str; 14] = [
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
];

pub struct Measured {
    pub name: &'static str,
    pub version: &'static str,
    /// For each column: `P` passes, `F` fails, `U` is unsupported by design, and `-` was not measured.
    columns: &'static str,
    /// What follows `--adapter`. `@` stands for the folder that `.ci/run` installs into.
    arguments: &'static str,
}

macro_rules! measured {
    ($($name:literal $version:literal $columns:literal $arguments:literal;)+) => {
        pub const RUNNERS: &[Measured] = &[$(Measured { name: $name, version: $version, columns: $columns, arguments: $arguments }),+];
    };
}

// The backend hands commands its own stdin. That fails `stdin-not-runners`, and leaves `stdin-at-eof` unsupported.
measured! {
    "harness"          "0.81.0"  "PPPP PPP-PPPU-P" "pydantic-ai-harness -- @/harness/bin/python";
    "backend-sync"     "0.2.29"  "FFFP FPF-UPFP-F" "pydantic-ai-backend -- @/backend/bin/python";
    "backend-async"    "0.2.29"  "PFFP PFP-UPFP-F" "pydantic-ai-backend --option surface=async -- @/backend/bin/python";
    "plyngent"         "0.14.2"  "FFFP FFP-PPF---" "plyngent -- @/python-3.14/bin/python";
    "langchain"        "1.7.1"   "PPFP PPP-F-P---" "langchain -- @/python-3.14/bin/python";
    "openhands"        "1.58.2"  "PPPP --P-U-----" "openhands -- @/openhands/bin/python";
    "mcp-shell-server" "1.1.14"  "FFFP FPP-PP----" "mcp -- @/python-3.14/bin/mcp-shell-server";
    "codex-app-server" "0.177.3" "PPPP PP-PPP-PP-" "codex-app-server -- @codex";
    "codex-sandboxed"  "0.177.3" "PPPP PP---P-P--" "codex-app-server --option sandbox=workspace-write -- @codex";
    "codex-exec"       "0.177.3" "PPPP -P-PPP-PP-" "codex-exec -- @codex";
    "claude-headless"  "2.1.358" "PPPP PP-PPP-FP-" "claude-headless -- @claude";
    "claude-mcp"       "2.1.358" "FPUP ---PPP-FF-" "claude-mcp -- @claude";
    "claude-no-jobs"   "2.1.358" "PPPP PP-PPP--F-" "claude-mcp --option background=off -- @claude";
    "acpx"             "0.19.1"  "PPPP PP-P-P-PP-" "acp -- @npm/.bin/acpx";
    "pi"               "1.10.0"  "PPPP PP-PPP--P-" "pi -- @npm/.bin/pi";
    "opencode"         "1.19.5"  "PFPP PP-PPF--F-" "opencode -- @npm/opencode-linux-x64/bin/opencode";
    "desktop-commander" "0.3.5"  "PPPP PP-PUP-FF-" "mcp -- @npm/.bin/desktop-commander --no-onboarding";
}

impl Measured {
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

    /// Where the report disagrees with the first `count` columns.
    pub fn disagreements(&self, report: &Report, count: usize) -> Vec<String> {
        let expected = COLUMNS.iter().zip(self.columns.chars().filter(|&mark| mark != ' ')).take(count);
        let disagreement = |(fixture, mark): (&&str, char)| {
            let result = report.result(fixture);
            let found = crate::support::text(&result["status"]).to_uppercase();
            (mark != '-' && !found.starts_with(mark)).then(|| {
                format!("{}: {fixture} was measured as {mark}, and is {found}: {}", self.name, result["summary"])
            })
        };
        let version = &report.json["runner"]["version"];
        expected
            .filter_map(disagreement)
            .chain((version != self.version).then(|| format!("{}: its version reads {version}", self.name)))
            .collect()
    }
}
