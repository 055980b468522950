//! The part of a report that shows what happened in one case.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::declares::words;

/// What the host recorded of the case that failed, or could not be judged.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Evidence {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<CallRecord>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub timeline: Vec<Moment>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub processes: Vec<ProcessRecord>,
    /// The end of the adapter's log. A file has it only with `--include-log`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub log: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CallRecord {
    pub method: String,
    /// The command as it was sent, with a plain word such as `word01` for each random one.
    pub command: String,
    /// What the command does, in words, such as "parent, which starts child".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub does: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
    /// The runner's latest reply about it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reply: Option<String>,
    /// The finding is about this call. Where none is marked, it is about the last.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_subject: bool,
}

words!(Happening {
    #[default]
    Request,
    Up,
    Signal,
    Deadline,
    Reply,
    Exit,
    Alive,
    Host
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Moment {
    pub at_ms: u64,
    pub kind: Happening,
    /// `runner`, `host` or a probe's name.
    pub who: String,
    pub what: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProcessRecord {
    pub name: String,
    /// The index in this list of the probe that started it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<usize>,
    /// How it stands to its parent, such as "in a new session".
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub placement: String,
    pub up_ms: u64,
    /// Absent for a survivor: it was still running at the verdict.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ended_ms: Option<u64>,
}
