//! One stream's output: bounded in memory, whole in a spill file, and decoded once at the end.

use std::io::Write;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::{Fault, Style, design, has};
use crate::model::declares::KeptEnd;
use crate::model::protocol::Captured;
use crate::model::text::whole_length;
use crate::os;

/// The limit of a runner that declares none.
const UNDECLARED_LIMIT: usize = 100_000;
const READ_CLIP: usize = 1024;

#[derive(Default)]
pub struct Capture {
    head: Vec<u8>,
    tail: Vec<u8>,
    total: u64,
    spill: Spill,
    workspace: PathBuf,
}

#[derive(Default)]
enum Spill {
    #[default]
    NotYet,
    Open(NamedTempFile, u64),
    Gone,
}

pub fn limit() -> usize {
    design().declares.output_limit_bytes.map_or(UNDECLARED_LIMIT, |limit| limit as usize)
}

/// How much to keep of the head and of the tail.
fn shares() -> (usize, usize) {
    match design().declares.truncation {
        _ if has(Fault::LimitAppliedPerEnd) => (limit(), limit()),
        _ if has(Fault::CutsBelowLimit) => (limit() / 4, limit() / 4),
        _ if has(Fault::KeepsWrongEnd) || has(Fault::AcpLimitKeepsOldest) || has(Fault::TruncationLosesTail) => {
            (limit(), 0)
        }
        Some(KeptEnd::Head) => (limit(), 0),
        Some(KeptEnd::Tail) => (0, limit()),
        Some(KeptEnd::Both) | None => (limit() / 2, limit() - limit() / 2),
    }
}

impl Capture {
    pub fn new(workspace: &Path) -> Self {
        Self { workspace: workspace.to_owned(), ..Self::default() }
    }

    pub fn total(&self) -> u64 {
        self.total
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let (head_share, tail_share) = shares();
        self.total += bytes.len() as u64;
        if self.total > (head_share + tail_share) as u64 {
            self.spill(bytes);
        }
        let (first, rest) = bytes.split_at(bytes.len().min(head_share.saturating_sub(self.head.len())));
        self.head.extend_from_slice(first);
        self.tail.extend_from_slice(rest);
        if self.tail.len() > tail_share * 2 && !has(Fault::FloodExhaustsMemory) {
            self.tail.drain(..self.tail.len() - tail_share);
        }
    }

    fn spill(&mut self, bytes: &[u8]) {
        let Some(cap) = design().declares.spill_limit_bytes else { return };
        if matches!(self.spill, Spill::NotYet) {
            self.spill = match self.create_spill_file() {
                Ok(file) => Spill::Open(file, 0),
                Err(_) if has(Fault::SpillFailureCrashes) => std::process::exit(1),
                Err(_) => Spill::Gone,
            };
            if !has(Fault::SpillLacksHead) {
                self.spill(&[&self.head[..], &self.tail].concat());
            }
        }
        if let Spill::Open(file, written) = &mut self.spill {
            let room = if has(Fault::SpoolFillsDisk) { u64::MAX } else { cap.saturating_sub(*written) };
            let bytes = &bytes[..room.min(bytes.len() as u64) as usize];
            *written += bytes.len() as u64;
            if file.write_all(bytes).is_err() {
                self.spill = Spill::Gone;
            }
        }
    }

    fn create_spill_file(&self) -> std::io::Result<NamedTempFile> {
        let mut builder = tempfile::Builder::new();
        builder.disable_cleanup(has(Fault::TempFilesLeft) || has(Fault::TempFilesInWorkspace));
        if has(Fault::SpillReadableByAll)
            && let Some(permissions) = os::files::ordinary_permissions()
        {
            builder.permissions(permissions);
        }
        if has(Fault::TempFilesInWorkspace) { builder.tempfile_in(&self.workspace) } else { builder.tempfile() }
    }

    pub fn has_spill_file(&self) -> bool {
        matches!(self.spill, Spill::Open(..))
    }

    pub fn remove_spill_file(&mut self) {
        self.spill = Spill::Gone;
    }

    /// What has been captured. While more may come, half a character is held back. With `consume`,
    /// the next call starts where this one ended.
    pub fn snapshot(&mut self, more_may_come: bool, consume: bool) -> Result<Captured, std::string::FromUtf8Error> {
        let (mut head, mut tail) =
            (self.head.clone(), self.tail[self.tail.len().saturating_sub(shares().1)..].to_vec());
        let is_cut = self.total > (head.len() + tail.len()) as u64;
        if !is_cut {
            head.append(&mut tail);
        }
        let end = if is_cut { &mut tail } else { &mut head };
        let held = end.split_off(shown_length(end, more_may_come));
        let total = self.total - held.len() as u64;
        if is_cut {
            tidy_cut(&mut head, &mut tail);
        }
        if let Some(lines) = design().declares.output_limit_lines {
            tail = [std::mem::take(&mut head), tail].concat();
            let breaks = memchr::memrchr_iter(b'\n', &tail[..tail.len().saturating_sub(1)]).nth(lines as usize - 1);
            tail.drain(..breaks.map_or(0, |last_dropped| last_dropped + 1));
        }
        if consume {
            *self = Self::new(&self.workspace);
            self.push(&held);
        }
        let dropped = total - (head.len() + tail.len()) as u64;
        // In ACP the flag alone says so.
        let discloses = dropped > 0
            && !design().declares.acp
            && !has(Fault::TruncationSilent)
            && !has(Fault::TruncationSilentUnderId);
        let notice = if discloses { format!("\n[{dropped} bytes left out]\n") } else { String::new() };
        let mut text = decode(head)? + &notice + &decode(tail)?;
        if consume && has(Fault::JobReadSkips) {
            text.truncate(text.floor_char_boundary(READ_CLIP));
        }
        if design().is(Style::NoPromises) || has(Fault::TruncationSilent) {
            return Ok(Captured { text, ..Captured::default() });
        }
        Ok(Captured {
            text,
            truncated: Some(dropped > 0),
            total_bytes: Some(if has(Fault::TruncationMiscounted) { total.min(limit() as u64 * 2) } else { total }),
            dropped_bytes: Some(dropped),
            spill_path: if let Spill::Open(file, _) = &self.spill {
                Some(file.path().display().to_string())
            } else {
                None
            },
        })
    }
}

fn shown_length(bytes: &[u8], more_may_come: bool) -> usize {
    let by_lines = if more_may_come { has(Fault::JobOutputHeldBack) } else { has(Fault::DropsPartialLine) };
    if by_lines {
        memchr::memrchr(b'\n', bytes).map_or(0, |last| last + 1)
    } else if more_may_come && !has(Fault::ReadSplitsCharacter) {
        whole_length(bytes)
    } else {
        bytes.len()
    }
}

/// Moves both edges of a cut to the edges of characters.
fn tidy_cut(head: &mut Vec<u8>, tail: &mut Vec<u8>) {
    if has(Fault::GiantSingleLine) {
        head.truncate(memchr::memrchr(b'\n', head).map_or(0, |last| last + 1));
        tail.drain(..memchr::memchr(b'\n', tail).map_or(tail.len(), |first| first + 1));
    } else if !has(Fault::TruncationSplitsCharacter) && !has(Fault::AcpCutSplitsCharacter) {
        head.truncate(whole_length(head));
        tail.drain(..tail.iter().take(3).take_while(|&&byte| byte & 0xc0 == 0x80).count());
    }
}

fn decode(mut bytes: Vec<u8>) -> Result<String, std::string::FromUtf8Error> {
    if has(Fault::NulInOutput) {
        bytes.truncate(memchr::memchr(0, &bytes).unwrap_or(bytes.len()));
    }
    if has(Fault::InvalidBytesCrash) {
        return String::from_utf8(bytes);
    }
    if has(Fault::DecodesWithCodePage) {
        return Ok(bytes.into_iter().map(char::from).collect());
    }
    let text = String::from_utf8_lossy(&bytes);
    if has(Fault::ProgressFramesAndAnsi) {
        let strip = |line: &str| match (line.find('\x1b'), line.rfind('m')) {
            (Some(start), Some(end)) if start < end => [&line[..start], &line[end + 1..]].concat(),
            _ => line.to_owned(),
        };
        return Ok(text.split_inclusive('\n').map(strip).collect());
    }
    Ok(text.into_owned())
}
