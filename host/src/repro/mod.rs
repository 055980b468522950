//! A scenario as plain shell, to paste into any agent.
//!
//! The host notes what a fixture asks of it while it runs against the reference runner, and writes
//! that out. All text is the host's own, so a pack supplies no shell here either.

mod plan;
mod syntax;

use serde::Deserialize;

use self::plan::{Look, Plan};
pub use self::syntax::Syntax;
use crate::model::contract::events::{Claim, Verdict};
use crate::model::contract::output::{Remains, Source};
use crate::model::contract::probes::Step;
use crate::model::contract::runner::{LaunchOptions, Request, SessionRequest};
use crate::model::contract::scratch::{Place, Sample, Shape};
use crate::model::contract::script::Form;

/// Why a scenario has no plain form, to follow "it".
pub type Lack = &'static str;

const MEASURE: Lack = "judges by a measure that only the host can take";
const TIMING: Lack = "needs the host to act at just the right moment";

/// One call of a fixture to the host. `gave` is the result.
#[derive(Deserialize)]
#[serde(tag = "function", rename_all = "snake_case")]
enum Deed {
    NewText {
        sample: Sample,
    },
    NewFlood {
        shape: Shape,
        bytes: u64,
    },
    NewVariable {
        value: Sample,
    },
    NewFolder {
        place: Place,
    },
    Compose {
        form: Form,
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
    Inspect {
        probe: u32,
    },
    Open {
        env: Vec<u32>,
    },
    Launch {
        command: u32,
        options: LaunchOptions,
    },
    Stop {
        call: u32,
    },
    Finish {
        call: u32,
    },
    Ask {
        call: u32,
        request: Request,
    },
    AskSession {
        request: SessionRequest,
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
    Conclude {
        verdict: Verdict,
    },
    #[serde(alias = "assume", alias = "linger", alias = "advise", alias = "runner_declares")]
    Declared {},
}

fn lack_behind(function: &str) -> Lack {
    match function {
        "use_preset" | "break_temp" | "planted_variable" => "needs a runner that was started in a special way",
        "end_runner" => "ends the runner's own process",
        "take_census" | "of_runner" | "strays" => "counts what the runner holds",
        "open_gate_unseen" | "send_signal" | "begin_wait" | "peek" | "keep_waiting" => TIMING,
        "new_filler" => "needs a very long command",
        _ => MEASURE,
    }
}

/// The numbered steps of one scenario. Probes keep their names only in the suite's own pack.
pub fn render(journal: &[serde_json::Value], syntax: Syntax, is_builtin: bool) -> Result<String, Lack> {
    let mut plan = Plan::new(is_builtin);
    for call in journal {
        let deed = Deed::deserialize(call).map_err(|_| lack_behind(call["function"].as_str().unwrap_or("")))?;
        plan.add(deed)?;
    }
    let mut out = String::new();
    for (step, number) in plan.finish(syntax)?.into_iter().zip(1..) {
        out += &format!("# {number}. {}\n", step.instruction);
        out.extend(step.command.map(|command| command + "\n"));
        out.extend(step.looks.iter().map(|look| {
            let expected = match look {
                Look::Has(text) => format!("the output has \"{text}\""),
                Look::Lacks(text) => format!("the output lacks \"{text}\""),
                Look::Returns => "the call returns within 15 seconds".into(),
                Look::Exits(code) => format!("the exit code is {code}"),
                Look::TimesOut => "the call is reported as timed out".into(),
            };
            format!("#    Expect: {expected}\n")
        }));
    }
    Ok(out)
}
