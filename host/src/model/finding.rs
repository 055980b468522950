//! What a runner was seen to do wrong, before anyone has been blamed for it.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::contract::events::Finding;
use super::kind::Kind;
use super::report::{Evidence, Forms, Intermittent};

/// Something that the runner was seen to do wrong.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Miss {
    pub kind: Kind,
    pub role: Role,
    /// A missed bound, which a slow machine could also explain. Otherwise it is wrong content.
    pub is_late: bool,
    /// Another rule's failure explains it, so it was not sat out or confirmed. It can only block its rule.
    pub is_cut_short: bool,
    pub expected: String,
    pub observed: String,
    /// How many commands the case had sent.
    pub calls: usize,
    /// The fixture's own advice for this claim, in place of the rule's.
    pub advice: Option<Advice>,
    /// Plain shell that shows it.
    pub repro: Option<String>,
    /// For a difference from the shell: the command, in a form that is the same in every run.
    pub compared: Option<String>,
    /// The same by the names of its forms, with what came before it.
    pub forms: Option<Forms>,
    /// It has been shrunk, and its command does not show it alone.
    #[serde(skip)]
    pub needs_earlier_call: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Advice {
    pub likely: String,
    pub fix: String,
}

/// Where in its scenario a miss happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// In what the rule is about.
    Claim,
    /// On the way there. If no rule owns its kind, it stays with the rule that was running.
    Step,
    /// On the way there too. If no rule owns its kind, it accuses nobody.
    Precondition,
}

impl Miss {
    /// Wrong content, as a step.
    pub fn wrong(kind: impl Into<Kind>, expected: impl Into<String>, observed: impl Into<String>) -> Self {
        let (expected, observed) = (expected.into(), observed.into());
        Self {
            kind: kind.into(),
            role: Role::Step,
            is_late: false,
            is_cut_short: false,
            expected,
            observed,
            calls: 0,
            advice: None,
            repro: None,
            compared: None,
            forms: None,
            needs_earlier_call: false,
        }
    }

    /// A missed bound, as a step.
    pub fn late(kind: impl Into<Kind>, expected: impl Into<String>, observed: impl Into<String>) -> Self {
        Self { is_late: true, ..Self::wrong(kind, expected, observed) }
    }

    pub fn reported(kind: Kind, finding: Finding, is_late: bool) -> Self {
        Self { is_late, ..Self::wrong(kind, finding.expected, finding.observed) }
    }

    pub fn in_role(self, role: Role) -> Self {
        Self { role, ..self }
    }
}

/// The numbers that a case was given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Drawn {
    pub numbers: Vec<u32>,
    /// Those that made the command that differed.
    pub focus: Option<Range<usize>>,
    /// Those that made each command before it.
    #[serde(skip)]
    pub earlier: Vec<Range<usize>>,
}

/// How a finding stands to the rule that was running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Place {
    Claim,
    Step,
    /// The case was judged all the same.
    Aside,
    /// Only on a runner that had served another case, which may have stopped a command.
    UsedRunner {
        had_stop: bool,
    },
    /// Its wait was cut short, because a bug that was known by then explained it. It can only block its rule.
    CutShort,
}

/// One miss in one scenario, however often it was seen.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Found {
    pub scenario: String,
    pub scenario_index: u32,
    /// How a baseline lists it.
    pub key: String,
    pub round: u32,
    pub drawn: Drawn,
    pub miss: Miss,
    pub place: Place,
    pub evidence: Evidence,
    /// False for a missed bound that was seen only once.
    pub is_confirmed: bool,
    /// Set if the scenario also passed.
    pub intermittent: Option<Intermittent>,
}
