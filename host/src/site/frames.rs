//! The stream between the reference runner's client and its carrier at a site. It is framed as Docker's is: a byte for
//! the kind, three zeros, and four bytes of length.

use std::io::{self, Read, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::model::contract::types::Signal;

/// The carrier's first argument.
pub const MODE: &str = "__carrier";
/// An empty frame of this kind is the end of the input.
pub const STDIN: u8 = 0;
pub const STDOUT: u8 = 1;
#[cfg(helper)]
pub const STDERR: u8 = 2;
const WORD: u8 = 3;
const LONGEST: u32 = 16 << 20;

#[derive(Debug, PartialEq)]
pub enum Frame {
    Bytes(u8, Vec<u8>),
    Word(Word),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Word {
    Ready,
    Start(Order),
    Signal(Signal),
    Exited {
        exit: Result<u8, Signal>,
        /// It has left nothing running.
        is_last: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    pub argv: Vec<String>,
    pub env: Vec<(String, String)>,
    pub cwd: PathBuf,
    pub merges_streams: bool,
    /// Only a fault turns off either of these two.
    pub ends_with_stream: bool,
    pub reaps: bool,
}

pub fn header(kind: u8, bytes: &[u8]) -> Vec<u8> {
    [[kind, 0, 0, 0], (bytes.len() as u32).to_be_bytes()].concat()
}

pub fn write(stream: &mut impl Write, kind: u8, bytes: &[u8]) -> io::Result<()> {
    stream.write_all(&[&header(kind, bytes), bytes].concat())
}

pub fn say(stream: &mut impl Write, word: &Word) -> io::Result<()> {
    write(stream, WORD, &serde_json::to_vec(word)?)
}

/// The next frame, and not a byte more. `None` at the end of the stream, and for anything that is no frame.
pub fn read(stream: &mut impl Read) -> Option<Frame> {
    let mut header = [0; 8];
    stream.read_exact(&mut header).ok()?;
    let [kind @ ..=WORD, 0, 0, 0, length @ ..] = header else { return None };
    let mut bytes = vec![0; Some(u32::from_be_bytes(length)).filter(|&length| length <= LONGEST)? as usize];
    stream.read_exact(&mut bytes).ok()?;
    Some(if kind == WORD { Frame::Word(serde_json::from_slice(&bytes).ok()?) } else { Frame::Bytes(kind, bytes) })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_frame_arrives_whole_or_not_at_all(kind in 0..WORD, bytes: Vec<u8>, cut: prop::sample::Index) {
            let mut stream = Vec::new();
            write(&mut stream, kind, &bytes).unwrap();
            prop_assert_eq!(read(&mut &stream[..cut.index(stream.len())]), None);
            prop_assert_eq!(read(&mut &stream[..]), Some(Frame::Bytes(kind, bytes)));
        }
    }
}
