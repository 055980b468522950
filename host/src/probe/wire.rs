//! What the host and a probe say to each other: one JSON value to a line.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Read, Write};
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

use super::flood::Flood;
use crate::model::contract::probes::{Pace, Placement, Reaction};
use crate::model::contract::types::{Channel, Signal};
use crate::os::{FileId, Inherited};

/// The longest line, which leaves room for the longest command's arguments.
pub const MAX_LINE: usize = 4 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Action {
    Write {
        channel: Channel,
        bytes: Vec<u8>,
        by_path: bool,
    },
    Prompt(Vec<u8>),
    Pour(Channel, Flood),
    Chatter(Pace),
    CloseOutput,
    Spawn {
        line: PathBuf,
        placement: Placement,
        keeps_stdout: bool,
        keeps_stderr: bool,
    },
    Trap(Signal, Reaction),
    Listen {
        port: u16,
        greeting: String,
    },
    Read {
        to_end: bool,
    },
    TakeTerminal,
    Page,
    Edit,
    /// Waits for [`Order::Go`].
    Hold,
    Pause,
    Exit(u8),
    Die(Signal),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Order {
    /// The script, and the only variables that the probe may report.
    Act {
        actions: Vec<Action>,
        variables: Vec<String>,
    },
    Go,
    Ping,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Note {
    Hello,
    Found(Box<Surroundings>),
    /// It is about to do the action of this index, so those before it are done.
    Reached(usize),
    /// The current action will wait for something other than the host.
    Blocking,
    Progress,
    Read(String),
    Listening,
    Caught(Signal),
    CleanedUp,
    Pong,
    /// The current action failed.
    Trouble(String),
}

/// What a probe found when it started.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Surroundings {
    pub cwd: Option<String>,
    pub arguments: Vec<String>,
    pub variables: BTreeMap<String, String>,
    /// The names, never the values, of runtimes' private variables.
    pub runtime_variables: Vec<String>,
    /// Whether stdin, stdout and stderr are terminals.
    pub terminals: [bool; 3],
    pub terminal_cells: u32,
    pub stdin: Option<FileId>,
    pub inherited: Inherited,
}

pub fn encode(message: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).unwrap_or_default();
    line.push(b'\n');
    line
}

pub fn send(line: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    line.write_all(&encode(message))
}

/// The next message. `None` at the end of the line, and for anything that is not a whole message.
pub fn receive<T: DeserializeOwned>(line: &mut impl BufRead) -> Option<T> {
    let mut bytes = Vec::new();
    line.take(MAX_LINE as u64).read_until(b'\n', &mut bytes).ok()?;
    decode(&bytes)
}

/// The same, where waiting can be abandoned: `partial` keeps what has been read so far.
pub async fn receive_async<T: DeserializeOwned>(
    line: &mut (impl AsyncBufRead + Unpin),
    partial: &mut Vec<u8>,
) -> Option<T> {
    let room = MAX_LINE.saturating_sub(partial.len());
    line.take(room as u64).read_until(b'\n', partial).await.ok()?;
    decode(&std::mem::take(partial))
}

fn decode<T: DeserializeOwned>(line: &[u8]) -> Option<T> {
    serde_json::from_slice(line.strip_suffix(b"\n")?).ok()
}
