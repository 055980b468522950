//! What the host and a site's far end say to each other: one JSON value to a line.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::chores::Chore;
use crate::model::contract::types::Signal;
use crate::oracle::control;
use crate::probe::wire::{Note, Order};

/// The far end's first argument. The second is its folder.
pub const MODE: &str = "__site";

#[derive(Serialize, Deserialize)]
pub struct Question {
    pub id: u64,
    pub ask: Ask,
}

/// A probe is named by the address of its line, so nothing else at the site can be. `Send` and `Signal` get no answer.
#[derive(Serialize, Deserialize)]
pub enum Ask {
    Ping,
    /// In this folder of the root.
    Chore(String, Chore),
    Open(PathBuf),
    Send(PathBuf, Order),
    /// The answer is true if the probe is another user's, whom the helper may not signal.
    Signal(PathBuf, Signal),
    Look(PathBuf),
    /// Closes these lines and ends their probes. The answer is the pids of those that would not go.
    End(Vec<PathBuf>),
    Control(control::Order),
}

#[derive(Serialize, Deserialize)]
pub enum News {
    Greeting(Greeting),
    Answer(u64, Result<Value, String>),
    Up(PathBuf),
    Said(PathBuf, Note),
    Ended(PathBuf),
    Farewell { survivors: Vec<u32>, is_removed: bool },
}

#[derive(Serialize, Deserialize)]
pub struct Greeting {
    pub version: String,
    pub root: PathBuf,
    /// Those that every process at the site has.
    pub runtime_variables: Vec<String>,
}
