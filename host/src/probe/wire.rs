//! What the host and a probe say to each other: one JSON value to a line.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Read, Write};
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
#[cfg(not(helper))]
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
    /// Its console has a window on the user's screen.
    pub has_window: bool,
    pub stdin: Option<FileId>,
    /// The case's folder is mounted so that commands cannot write to it.
    pub is_folder_read_only: bool,
    pub inherited: Inherited,
}

pub fn encode(message: &impl Serialize) -> Vec<u8> {
    // JSON allows these two as they are, but Node's `readline` ends a line at them.
    let text = serde_json::to_string(message).unwrap_or_default();
    (text.replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029") + "\n").into_bytes()
}

/// On macOS a FIFO holds 8 KB, and its reader hears of a write only when that has returned. So a larger write would
/// wait for ever.
pub fn send(line: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    const LARGEST_WRITE: usize = 4096;
    encode(message).chunks(LARGEST_WRITE).try_for_each(|piece| line.write_all(piece))
}

/// The next message. `None` at the end of the line, and for anything that is not a whole message.
pub fn receive<T: DeserializeOwned>(line: &mut impl BufRead) -> Option<T> {
    let mut bytes = Vec::new();
    line.take(MAX_LINE as u64).read_until(b'\n', &mut bytes).ok()?;
    decode(&bytes)
}

/// The same, where waiting can be abandoned: `partial` keeps what has been read so far.
#[cfg(not(helper))]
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

/// What must hold for any input: whatever is accepted means the same when it is sent on.
#[cfg(any(test, fuzzing))]
pub fn check_any_input(bytes: &[u8]) {
    fn check<T: Serialize + DeserializeOwned + PartialEq + std::fmt::Debug>(mut bytes: &[u8]) {
        while let Some(message) = receive::<T>(&mut bytes) {
            assert_eq!(receive(&mut &encode(&message)[..]), Some(message));
        }
    }
    check::<Order>(bytes);
    check::<Note>(bytes);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn order() -> impl Strategy<Value = Order> {
        let action = prop_oneof![
            any::<(Vec<u8>, bool)>().prop_map(|(bytes, by_path)| Action::Write {
                channel: Channel::Stderr,
                bytes,
                by_path
            }),
            any::<(u16, String)>().prop_map(|(port, greeting)| Action::Listen { port, greeting }),
            (prop::sample::select(&Signal::ALL[..]), any::<u8>())
                .prop_map(|(signal, code)| Action::Trap(signal, Reaction::Exit(code))),
            Just(Action::Hold),
        ];
        (prop::collection::vec(action, 0..5), prop::collection::vec("(?s).{0,9}", 0..3))
            .prop_map(|(actions, variables)| Order::Act { actions, variables })
    }

    #[test]
    fn a_long_message_passes_through_a_fifo_like_those_of_macos() {
        /// It holds 8 KB, and is read only between writes.
        struct Fifo(Vec<u8>);
        impl Write for Fifo {
            fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
                if bytes.len() > 8192 { Err(io::ErrorKind::Deadlock.into()) } else { self.0.write(bytes) }
            }

            fn flush(&mut self) -> io::Result<()> {
                Ok(())
            }
        }
        let (mut fifo, message) = (Fifo(Vec::new()), "x".repeat(200_000));
        send(&mut fifo, &message).unwrap();
        assert_eq!(receive(&mut &fifo.0[..]), Some(message));
    }

    #[test]
    fn a_line_with_no_end_is_not_read_for_ever() {
        assert_eq!(receive::<Note>(&mut io::BufReader::new(io::repeat(b' '))), None);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn messages_arrive_as_sent(orders in prop::collection::vec(order(), 0..4)) {
            let stream: Vec<u8> = orders.iter().flat_map(encode).collect();
            let mut rest = &stream[..];
            prop_assert_eq!(std::iter::from_fn(|| receive(&mut rest)).collect::<Vec<Order>>(), orders);
        }

        #[test]
        fn a_message_that_is_cut_short_is_none(order in order(), cut: prop::sample::Index) {
            let line = encode(&order);
            prop_assert_eq!(receive::<Order>(&mut &line[..cut.index(line.len())]), None);
        }

        #[test]
        fn a_damaged_message_is_refused_or_whole(order in order(), at: prop::sample::Index, byte: u8) {
            let mut line = encode(&order);
            *at.get_mut(&mut line) = byte;
            check_any_input(&line);
        }
    }
}
