//! The real runners, and what each was measured to do without the suite.

// The tests and the benchmarks each use a part of this.
#![allow(dead_code)]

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

pub struct Measured {
    pub name: &'static str,
    pub version: &'static str,
    /// For each column, and then each promised one: `P` passes, `F` fails, `U` is unsupported by design, and `-` was
    /// not measured.
    marks: &'static str,
    /// What follows `--adapter`. `@` stands for the folder that `.ci/run` installs into.
    arguments: &'static str,
}

macro_rules! measured {
    ($($name:literal $version:literal $marks:literal $arguments:literal;)+) => {
        pub const RUNNERS: &[Measured] = &[$(Measured { name: $name, version: $version, marks: $marks, arguments: $arguments }),+];
    };
}

// The backend hands commands its own stdin. That fails `stdin-not-runners`, and leaves `stdin-at-eof` unsupported.
// Langchain, OpenHands and opencode fail `flood-memory` only on one endless line. opencode fails
// `kill-escalates-to-children` only for a child that does not hold the pipes.
measured! {
    "harness"          "0.81.0"  "PPPP PPP-PPPU-PP F-PF" "pydantic-ai-harness -- @/harness/bin/python";
    "backend-sync"     "0.2.29"  "FFFP FPF-UPFP-FF F--F" "pydantic-ai-backend -- @/backend/bin/python";
    "backend-async"    "0.2.29"  "PFFP PFP-UPFP-FP F--F" "pydantic-ai-backend --option surface=async -- @/backend/bin/python";
    "plyngent"         "0.14.2"  "FFFP FFP-PPF---F F---" "plyngent -- @/python-3.14/bin/python";
    "plyngent-pty"     "0.14.2"  "P--P F--------P- ---P" "plyngent --option surface=open_pty -- @/python-3.14/bin/python";
    "langchain"        "1.7.1"   "PPFP PPP-F-F---P F-PF" "langchain -- @/python-3.14/bin/python";
    "openhands"        "1.58.2"  "PPPP --P-U-F---P F-PP" "openhands -- @/openhands/bin/python";
    "mcp-shell-server" "1.1.14"  "FFFP FPP-PPP---F F--F" "mcp -- @/python-3.14/bin/mcp-shell-server";
    "codex-app-server" "0.177.3" "PPPP PP-PPP-PP-- FFFF" "codex-app-server -- @codex";
    "codex-sandboxed"  "0.177.3" "PPPP PP---P-P--- PP-P" "codex-app-server --option sandbox=workspace-write -- @codex";
    "codex-exec"       "0.177.3" "PPPP -P-PPP-PP-- FFFF" "codex-exec -- @codex";
    "claude-headless"  "2.1.358" "PPPP PP-PPP-FP-- ---F" "claude-headless -- @claude";
    "claude-mcp"       "2.1.358" "FPUP ---PPP-FF-- --PF" "claude-mcp -- @claude";
    "claude-no-jobs"   "2.1.358" "PPPP PP-PPP----- PFPF" "claude-mcp --option background=off -- @claude";
    "acpx"             "0.19.1"  "PPPP PP-P-P-PP-- PFFF" "acp -- @npm/.bin/acpx";
    "pi"               "1.10.0"  "PPPP PP-PPP--P-- FFPF" "pi -- @npm/.bin/pi";
    "opencode"         "1.19.5"  "PFPP FP-PPFF-F-- FFPF" "opencode -- @npm/opencode-linux-x64/bin/opencode";
    "kimi"             "2.1.0"   "PPPP F---------- ----" "kimi -- @/agents/node_modules/.bin/kimi";
    "continue"         "1.5.47"  "FFPF F----F----- ----" "continue -- @/agents/node_modules/.bin/cn";
    "gemini"           "0.72.0"  "PFPP F---------- ----" "gemini -- @/more-agents/node_modules/.bin/gemini";
    "qwen"             "0.24.4"  "PPPP F---------- ----" "qwen -- @/more-agents/node_modules/.bin/qwen";
    "copilot"          "1.0.102" "PP-P P---------- ----" "copilot -- @/more-agents/node_modules/.bin/copilot";
    "cline"            "3.0.76"  "PPFP P---------- ----" "cline -- @/more-agents/node_modules/.bin/cline";
    "vibe"             "3.0.2"   "PPPP P---------- ----" "vibe -- @/vibe/bin/vibe";
    "desktop-commander" "0.3.5"  "PPPP PP-PUP-FF-- PFPF" "mcp -- @npm/.bin/desktop-commander --no-onboarding";
}

impl Measured {
    /// `.ci/run` installs it.
    pub fn is_in_ci(&self) -> bool {
        !["@/more-agents/", "@/vibe/"].iter().any(|folder| self.arguments.contains(folder))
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
        let marks = COLUMNS.iter().chain(&PROMISED_COLUMNS).zip(self.marks.chars().filter(|&mark| mark != ' '));
        let expected = marks.filter(|(fixture, _)| columns.contains(fixture));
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
