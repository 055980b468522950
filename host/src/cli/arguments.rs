//! The arguments, and the help that describes them.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
use strum::IntoEnumIterator;

use super::repro::Syntax;
use super::runner::{RunnerArguments, pair};
use crate::authoring::projects::{AdapterLanguage, PackLanguage};
use crate::model::limits::{Limit, Limits};
use crate::model::report::Report;
use crate::model::text::suggestion;
use crate::suite::explore::Course;
use crate::suite::replay::Token;
use crate::wasm::Source;

const EXAMPLES: &str = "\
Examples:
  Judge the built-in reference runner, then see what a failure looks like:
    shell-contract run
    shell-contract run --fault timeout-leaves-tree
  Judge a Python function, a product, or a runner behind your own adapter:
    shell-contract run --python agent.tools:shell
    shell-contract run --adapter codex-exec
    shell-contract run -- python3 my_adapter.py
  After a fix, run again only what failed:
    shell-contract run --python agent.tools:shell --failed
  Judge one whose commands run in a container:
    shell-contract run --via 'docker exec -i box' --python agent.tools:shell
  Look for bugs that no rule was written for:
    shell-contract explore --python agent.tools:shell
  Gate CI on what fails today, and write a bug report:
    shell-contract run --baseline known.toml --update-baseline --json r.json
    shell-contract report r.json --issue timeout-process-tree

Exit codes:
  0  the runner conforms
  1  a must rule failed (any rule, with --strict), or the run differs from its baseline
  2  wrong usage or set-up
  3  nothing failed, but too little could be judged, or something was left behind
  129, 130, 143  ended by SIGHUP, Ctrl-C or SIGTERM";

/// The conformance suite for coding agents' shell runners.
#[derive(Parser)]
#[command(name = "shell-contract", version, after_help = EXAMPLES, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Judge a runner
    #[command(after_help = EXAMPLES)]
    Run(Box<RunArguments>),
    /// Generate commands and sequences of calls for a while, and shrink what goes wrong
    Explore(Box<ExploreArguments>),
    /// Try a runner, and show what it does beside what it declares
    Detect {
        /// Show the adapter's traffic on stderr
        #[arg(long)]
        trace: bool,
        /// With --adapter agent, write what was found to this new file, as a profile to start from
        #[arg(long, value_name = "FILE")]
        write_profile: Option<PathBuf>,
        #[command(flatten)]
        config: ConfigArgument,
        #[command(flatten)]
        runner: RunnerArguments,
    },
    /// Show, merge or convert the JSON reports of earlier runs
    Report(ReportArguments),
    /// Show what changed between two reports, and exit with 1 on a regression
    Diff {
        #[arg(value_name = "OLD.json")]
        old: PathBuf,
        #[arg(value_name = "NEW.json")]
        new: PathBuf,
    },
    /// Write a project to start from
    #[command(subcommand)]
    New(New),
    /// Build or check a pack of your own fixtures
    #[command(subcommand)]
    Pack(Pack),
    /// List the rules
    Fixtures(FixturesArguments),
    /// Show one rule, with its reason, fix and sources
    Explain(ExplainArguments),
    /// List the built-in adapters, and the reference runner's faults and styles
    Adapters {
        /// Write the lists as JSON; `-` is stdout
        #[arg(long, value_name = "FILE")]
        json: Option<PathBuf>,
    },
    /// Write this machine's static helper, for `--helper` on a machine that lacks it
    Helper { file: PathBuf },
    /// Print the script that completes these commands in a shell
    #[command(
        after_help = "Example:\n  shell-contract completions bash > ~/.local/share/bash-completion/completions/shell-contract"
    )]
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
pub enum New {
    /// A working adapter, to edit
    Adapter {
        #[arg(long = "lang", value_name = "LANGUAGE")]
        language: AdapterLanguage,
        /// A new or empty folder
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// A project with one working fixture
    Pack {
        #[arg(long = "lang", value_name = "LANGUAGE")]
        language: PackLanguage,
        /// A new or empty folder
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
}

#[derive(Subcommand)]
pub enum Pack {
    /// Build a project from `new pack` with its language's own tools
    Build {
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// Where to write the pack
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
    },
    /// Bring a project's SDK and WIT up to this version, and leave your own files as they are
    Update {
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Find a pack's false accusations, and the faults that it catches
    Check(Box<CheckArguments>),
}

#[derive(Args)]
pub struct CheckArguments {
    #[arg(value_name = "FILE")]
    file: PathBuf,
    /// Check only the fixtures whose id matches
    #[arg(long = "fixture", value_name = "GLOB")]
    pub fixtures: Vec<String>,
    /// Exit with 1 on any warning
    #[arg(long)]
    pub strict: bool,
    /// Change a limit on the pack, as listed in docs/sandbox.md
    #[arg(long = "limit", value_name = "NAME=N", value_parser = limit)]
    limits: Vec<(Limit, u64)>,
    #[command(flatten)]
    pub runner: RunnerArguments,
}

impl CheckArguments {
    pub fn pack(&self) -> PackArguments {
        PackArguments { packs: vec![self.file.clone()], limits: self.limits.clone() }
    }
}

#[derive(Args)]
pub struct RunArguments {
    /// Run every case this many times
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    pub repeat: u32,
    /// Run only what failed, was blocked or could not be judged the last time for this runner
    #[arg(long)]
    pub failed: bool,
    /// Run only the scenarios whose name matches, or the one of this number
    #[arg(long = "scenario", value_name = "GLOB", conflicts_with = "update_baseline")]
    pub scenarios: Vec<String>,
    /// Stop at the first failure that fails the run
    #[arg(long)]
    pub fail_fast: bool,
    /// Print the ids of the fixtures that would run, and run none
    #[arg(long)]
    pub list: bool,
    #[command(flatten)]
    pub common: JudgingArguments,
}

#[derive(Args)]
pub struct ExploreArguments {
    /// Start no case after this long
    #[arg(long, value_name = "N", default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
    /// Start no case once this many commands have been sent
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    commands: Option<u64>,
    /// Generate the same commands as an earlier run did; by default it is a new one
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Run only the case that a finding's token names
    #[arg(long, value_name = "TOKEN", conflicts_with_all = ["seconds", "commands", "seed"])]
    replay: Option<Token>,
    /// Add what it finds to shell-contract-findings.toml beside the settings, which `run` then tries too
    #[arg(long)]
    keep: bool,
    #[command(flatten)]
    pub common: JudgingArguments,
}

impl ExploreArguments {
    pub fn course(&self) -> Course {
        Course {
            time: Duration::from_secs(self.seconds.into()),
            commands: self.commands.unwrap_or(u64::MAX),
            seed: self.seed.unwrap_or_else(|| fastrand::u64(..1_000_000_000)),
            replay: self.replay.clone(),
            keeps: self.keep,
        }
    }
}

#[derive(Args)]
pub struct ConfigArgument {
    /// Take settings from this file, in place of the nearest .config/shell-contract.toml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

/// What `run` and `explore` share.
#[derive(Args)]
pub struct JudgingArguments {
    /// Run only the fixtures whose id matches; `*` and `?` are wildcards
    #[arg(long = "fixture", value_name = "GLOB")]
    pub fixtures: Vec<String>,
    /// Leave out the fixtures whose id matches
    #[arg(long = "exclude", value_name = "GLOB")]
    pub excluded: Vec<String>,
    /// List every rule's result, and show each failure in full
    #[arg(long, short)]
    pub verbose: bool,
    #[command(flatten)]
    pub config: ConfigArgument,
    /// Let a failed `should` rule fail the run too
    #[arg(long)]
    pub strict: bool,
    /// Let the failures in this file pass, and fail on any other difference from it
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// Write the baseline to match this run, keeping its reasons and comments
    #[arg(long, requires = "baseline")]
    pub update_baseline: bool,
    /// The most cases in progress at once
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub jobs: Option<u16>,
    /// Show the adapter's traffic and the packs' logs on stderr
    #[arg(long)]
    pub trace: bool,
    #[command(flatten)]
    pub packs: PackArguments,
    /// Write the report as JSON; `-` is stdout
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    pub json: Option<PathBuf>,
    #[command(flatten)]
    pub views: ViewArguments,
    #[command(flatten)]
    pub runner: RunnerArguments,
}

#[derive(Args)]
#[command(next_help_heading = "Reports")]
pub struct ViewArguments {
    /// Write Markdown that suits a job summary
    #[arg(long, value_name = "FILE")]
    pub markdown: Option<PathBuf>,
    /// Write JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Write one self-contained page
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Write annotations for GitHub Actions; give `-` in a workflow
    #[arg(long, value_name = "FILE")]
    pub annotations: Option<PathBuf>,
    /// Put the end of the runner's log in these files and in a bug report. Read it before you publish them
    #[arg(long)]
    include_log: bool,
}

impl ViewArguments {
    /// The report as it goes into files, which are made to be passed on.
    pub fn published(&self, report: Report) -> Report {
        if self.include_log { report } else { report.without_logs() }
    }
}

#[derive(Args)]
pub struct ReportArguments {
    /// Files from `run --json`. Several make a matrix
    #[arg(value_name = "REPORT.json", required = true)]
    pub reports: Vec<PathBuf>,
    /// Print this rule's failure as a bug report, ready to paste
    #[arg(long, value_name = "FIXTURE")]
    pub issue: Option<String>,
    #[command(flatten)]
    pub views: ViewArguments,
}

#[derive(Args, Default)]
pub struct PackArguments {
    /// Use this pack in place of the built-in one, which `builtin` names. FILE@sha256:HEX accepts only those bytes
    #[arg(long = "pack", value_name = "FILE")]
    packs: Vec<PathBuf>,
    /// Change a limit on outside packs, as listed in docs/sandbox.md
    #[arg(long = "limit", value_name = "NAME=N", value_parser = limit)]
    limits: Vec<(Limit, u64)>,
}

#[derive(Args)]
pub struct FixturesArguments {
    #[command(flatten)]
    pub packs: PackArguments,
    /// Write the list as JSON; `-` is stdout
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
    /// Write every rule in full as Markdown
    #[arg(long, value_name = "FILE")]
    pub markdown: Option<PathBuf>,
}

#[derive(Args)]
pub struct ExplainArguments {
    /// The fixture's id
    pub fixture: String,
    /// Print commands that show the bug in any agent, without the suite
    #[arg(long, value_name = "SHELL")]
    pub repro: Option<Syntax>,
    /// With --repro, show only the scenarios whose name matches, or the one of this number
    #[arg(long = "scenario", value_name = "GLOB", requires = "repro")]
    pub scenarios: Vec<String>,
    #[command(flatten)]
    pub packs: PackArguments,
}

fn limit(text: &str) -> Result<(Limit, u64), String> {
    let (name, value) = pair(text)?;
    let names: Vec<String> = Limit::iter().map(|limit| limit.to_string()).collect();
    let limit = name
        .parse()
        .map_err(|_| format!("there is no limit `{name}`{}", suggestion(&name, names.iter().map(String::as_str))))?;
    let value = value
        .parse()
        .ok()
        .filter(|value| *value < 1 << 48)
        .ok_or_else(|| format!("`{value}` is not a whole number of a usable size"))?;
    Ok((limit, value))
}

impl PackArguments {
    /// One pack, with the usual limits.
    pub fn of(file: PathBuf) -> Self {
        Self { packs: vec![file], limits: Vec::new() }
    }

    pub fn files(&self) -> Vec<PathBuf> {
        self.sources().iter().filter_map(Source::file).map(PathBuf::from).collect()
    }

    pub fn sources(&self) -> Vec<Source> {
        if self.packs.is_empty() {
            vec![Source::Builtin]
        } else {
            self.packs.iter().map(|name| Source::named(name)).collect()
        }
    }

    /// The `--limit` flags again.
    pub fn limit_flags(&self) -> impl Iterator<Item = (&'static str, String)> {
        self.limits.iter().map(|(limit, value)| ("--limit", format!("{limit}={value}")))
    }

    pub fn limits(&self) -> Limits {
        let mut limits = Limits::default();
        self.limits.iter().for_each(|&(limit, value)| limits.set(limit, value));
        limits
    }
}
