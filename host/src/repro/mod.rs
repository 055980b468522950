//! A scenario as plain shell, to paste into any agent.
//!
//! The host notes what a fixture asks of it while it runs against the reference runner, and writes
//! that out. All text is the host's own, so a pack supplies no shell here either.

mod cast;
mod expectations;
mod plan;
mod syntax;

use serde::Deserialize;

pub use self::cast::Syntax;
use self::plan::Plan;
use crate::model::contract::events::{Claim, Verdict};
use crate::model::contract::output::{Remains, Source};
use crate::model::contract::probes::Step;
use crate::model::contract::runner::{Answer, Ending, LaunchOptions, Preset, Request, SessionRequest};
use crate::model::contract::scratch::{Place, Sample, Shape};
use crate::model::contract::script::Form;
use crate::model::contract::types::Status;

/// Why a scenario has no plain form, to follow "it".
pub type Lack = &'static str;

const MEASURE: Lack = "judges by a measure that only the host can take";
const TIMING: Lack = "needs the host to act at just the right moment";
const SPECIAL_START: Lack = "needs a runner that was started in a special way";
const TOO_LONG: Lack = "needs a very long command";

/// One call of a fixture to the host. `gave` is the result.
#[derive(Deserialize)]
#[serde(tag = "function", rename_all = "snake_case")]
enum HostCall {
    NewText {
        sample: Sample,
    },
    NewFiller {
        bytes: usize,
        multi_line: bool,
    },
    NewFlood {
        shape: Shape,
        bytes: u64,
    },
    NewVariable {
        value: Sample,
    },
    Rebind {
        variable: u32,
    },
    NewFolder {
        place: Place,
    },
    Remove {
        folder: u32,
    },
    Compose {
        form: Form,
    },
    Say {
        name: String,
    },
    NewProbe {
        name: String,
    },
    AddStep {
        probe: u32,
        step: Step,
    },
    OpenGate {
        probe: u32,
    },
    StartBystander {
        probe: u32,
    },
    UsePreset {
        preset: Preset,
    },
    Open {
        cwd: u32,
        env: Vec<u32>,
    },
    NextCall {
        name: String,
    },
    Launch {
        session: u32,
        command: u32,
        options: LaunchOptions,
    },
    Stop {
        call: u32,
    },
    #[serde(alias = "measure", alias = "of_call")]
    Outcome {
        call: u32,
    },
    Listed {
        call: u32,
        gave: Option<Status>,
    },
    Finish {
        call: u32,
        gave: Answer,
    },
    Ask {
        call: u32,
        request: Request,
    },
    BeginWait {
        call: u32,
    },
    AskSession {
        session: u32,
        request: SessionRequest,
    },
    EndRunner {
        ending: Ending,
    },
    RemainsOf {
        call: u32,
        source: Source,
        flood: u32,
        gave: Remains,
    },
    Expect {
        claim: Claim,
    },
    Holds {
        claim: Claim,
    },
    ShownBy {
        sign: String,
        call: Option<u32>,
        probe: Option<u32>,
    },
    Conclude {
        verdict: Verdict,
    },
    /// These change nothing. What a fixture concludes from a measure needs a `shown-by`.
    #[serde(alias = "assume", alias = "linger", alias = "advise", alias = "runner_declares", alias = "inspect")]
    #[serde(alias = "find", alias = "peek", alias = "keep_waiting")]
    Declared {},
}

fn lack_behind(function: &str) -> Lack {
    match function {
        "break_temp" | "planted_variable" => SPECIAL_START,
        "take_census" | "of_runner" | "strays" => "counts what the runner holds",
        "open_gate_unseen" | "send_signal" => TIMING,
        _ => MEASURE,
    }
}

/// The numbered steps of one scenario. Probes keep their names only in the suite's own pack.
pub fn render(journal: &[serde_json::Value], syntax: Syntax, is_builtin: bool, is_race: bool) -> Result<String, Lack> {
    let mut plan = Plan::new(syntax, is_builtin, is_race);
    for call in journal {
        plan.add(HostCall::deserialize(call).map_err(|_| lack_behind(call["function"].as_str().unwrap_or("")))?)?;
    }
    let mut out = String::new();
    for (step, number) in plan.finish()?.into_iter().zip(1..) {
        out += &format!("# {number}. {}\n", step.instruction);
        out.extend(step.command.map(|command| command + "\n"));
        out.extend(step.expected.iter().map(|expected| format!("#    Expect: {expected}\n")));
    }
    Ok(out)
}
