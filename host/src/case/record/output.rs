//! Measures of a call's output. The text itself never goes to a guest.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use regex_lite::Regex;

use super::Record;
use crate::case::handles::{CallId, TextId};
use crate::model::contract::output::{Remains, Size, Source};
use crate::model::declares::Reads;
use crate::model::protocol::Captured;
use crate::model::redaction::Redactor;
use crate::model::text;
use crate::probe::flood::{self, Flood};

/// The cap on a reply, however large the flood.
pub const LARGEST_REPLY: usize = 48 << 20;
const MAX_OCCURRENCES: usize = 64;
const EXCERPT_BYTES: usize = 1200;

/// The words that runners use for a cut.
static SPEAKS_OF_A_CUT: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?i)truncat|omitted|clipped|elided|\b(?:cut|partial|limit)\b|\.\.\.|…").ok());

/// A number that a fixture can ask for by name.
#[derive(Clone, Copy, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum CallFigure {
    OwnWords,
    CutWords,
    UnreadFields,
    BytesAfterEnd,
    NulBytes,
    SameResults,
    FromText,
}

pub fn words_for_a_cut(text: &str) -> usize {
    SPEAKS_OF_A_CUT.iter().flat_map(|words| words.find_iter(text)).count()
}

/// One stream of a call, over all the replies about it.
#[derive(Default)]
pub struct Transcript {
    whole: Option<Captured>,
    /// The latest part held some of a flood.
    pub has_more: bool,
    /// How many replies it was pieced together from.
    pub parts: u32,
}

impl Transcript {
    /// Takes in one reply's part, and returns an excerpt of it for the evidence.
    pub fn take(&mut self, part: Captured, reads: Reads, may_be_gone: bool, redactor: &Redactor) -> Captured {
        let incremental = reads == Reads::Incremental;
        let excerpt =
            Captured { text: redactor.excerpt(&part.text, EXCERPT_BYTES), spill_path: part.spill_path.clone(), ..part };
        self.has_more = flood::is_in(&part.text);
        self.parts += u32::from(incremental && !part.text.is_empty());
        match &mut self.whole {
            Some(whole) if incremental => {
                // A reply that has text and no count leaves the sum unknown.
                let silent = part.text.is_empty();
                whole.total_bytes =
                    whole.total_bytes.zip(part.total_bytes.or(silent.then_some(0))).map(|(a, b)| a.saturating_add(b));
                whole.dropped_bytes =
                    [whole.dropped_bytes, part.dropped_bytes].into_iter().flatten().reduce(u64::saturating_add);
                whole.truncated = whole.truncated.max(part.truncated);
                whole.spill_path = part.spill_path.or(whole.spill_path.take());
                if whole.text.len() < LARGEST_REPLY {
                    whole.text.push_str(&part.text);
                }
            }
            // What the runner gave before it let go of the output still counts.
            Some(whole) if may_be_gone && fullness(&part.text) < fullness(&whole.text) => {}
            whole => *whole = Some(part),
        }
        excerpt
    }
}

/// Ranks a read by how much of the command's output it has, so that a long notice counts for less than a short output.
fn fullness(read: &str) -> impl Ord {
    (flood::is_in(read), text::tokens_in(read).next().is_some(), read.len())
}

/// Text as a terminal would pass it on: without escape codes and carriage returns.
fn visible(text: &str) -> Cow<'_, str> {
    let plain: Cow<'_, str> = if text.contains('\x1b') { text::strip_escapes(text).into() } else { text.into() };
    ['\r', '\0'].into_iter().fold(plain, |text, c| if text.contains(c) { text.replace(c, "").into() } else { text })
}

fn foreign_chars(line: &str) -> String {
    line.chars().filter(|&c| !flood::is_in_alphabet(c) && !c.is_whitespace() && c != '\u{fffd}').collect()
}

/// The words of a line that are no part of a flood. Every number reads as 0.
fn foreign_words(line: &str) -> String {
    let is_number = |word: &str| word.bytes().all(|byte| byte.is_ascii_digit());
    let words = line.split_whitespace().map(|word| if is_number(word) { "0".into() } else { foreign_chars(word) });
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

impl Record {
    fn streams(&self, id: CallId, source: Source) -> impl Iterator<Item = &Captured> {
        let call = &self.calls[id];
        let streams = match source {
            Source::Stdout => vec![&call.stdout],
            Source::Stderr => vec![&call.stderr],
            _ => vec![&call.stdout, &call.stderr],
        };
        streams.into_iter().filter_map(|stream| stream.whole.as_ref())
    }

    /// The spill files that a call's replies name.
    pub fn spill_paths(&self, id: CallId) -> Vec<&str> {
        let mut paths: Vec<_> = self.streams(id, Source::Anywhere).filter_map(|it| it.spill_path.as_deref()).collect();
        paths.dedup();
        paths
    }

    pub fn texts_of(&self, id: CallId, source: Source) -> Vec<&str> {
        match source {
            Source::Spill => self.calls[id].spills.iter().flat_map(|(_, texts)| texts).map(String::as_str).collect(),
            _ => self.streams(id, source).map(|stream| stream.text.as_str()).collect(),
        }
    }

    /// All of a call's output from one source, as it would be seen.
    pub fn visible_text(&self, id: CallId, source: Source) -> String {
        self.texts_of(id, source).into_iter().map(visible).collect()
    }

    /// The distinct lines of a result, each reduced by `without_flood`, with no text that a probe printed. So a prefix
    /// that is on every line counts once.
    fn own_lines(&self, id: CallId, source: Source, without_flood: fn(&str) -> String) -> HashSet<String> {
        let kept = |text: &str| text.split('\n').map(without_flood).collect::<Vec<_>>().join("\n");
        let mut rest: String = self.texts_of(id, source).into_iter().map(|text| kept(&visible(text)) + "\n").collect();
        let printed: BTreeSet<TextId> =
            self.probes_of(id).flat_map(|probe| probe.prints.iter().map(|&(text, ..)| text)).collect();
        for own in printed {
            rest = rest.replace(&kept(&self.spelling(own)), "");
        }
        rest.lines().collect::<HashSet<_>>().into_iter().map(str::to_owned).collect()
    }

    /// How much of a call's output its probes printed. The rest is the runner's own words.
    pub(super) fn printed_bytes(&self, id: CallId) -> usize {
        let output = self.visible_text(id, Source::Anywhere);
        let texts = self.probes_of(id).flat_map(|probe| &probe.prints).map(|&(text, ..)| self.spelling(text));
        let flooded = output.lines().filter(|line| flood::is_in(line)).map(str::len);
        flooded.chain(texts.filter(|text| output.contains(text)).map(|text| text.len())).sum()
    }

    pub fn size_of(&self, id: CallId, source: Source) -> Size {
        let (texts, streams) = (self.texts_of(id, source), || self.streams(id, source));
        let said = |count: fn(&Captured) -> Option<u64>| streams().filter_map(count).reduce(u64::saturating_add);
        let counted = |count: fn(&str) -> usize| texts.iter().map(|text| count(text) as u64).sum();
        Size {
            bytes: counted(str::len),
            chars: counted(|text| text.chars().count()),
            lines: counted(|text| text.lines().count()),
            damaged_chars: counted(|text| text.matches('\u{fffd}').count()),
            foreign_chars: self
                .own_lines(id, source, foreign_chars)
                .iter()
                .map(|line| line.chars().count() as u64)
                .sum(),
            truncated: streams().filter_map(|stream| stream.truncated).max(),
            total_bytes: said(|stream| stream.total_bytes),
            dropped_bytes: said(|stream| stream.dropped_bytes),
            spilled: !self.texts_of(id, Source::Spill).is_empty(),
        }
    }

    /// How many words the runner added to a result, and how many of them are about a cut. Words are counted, and not
    /// characters, because an id or a duration in a result varies in length.
    pub fn own_words(&self, id: CallId) -> [usize; 2] {
        let words = Vec::from_iter(self.own_lines(id, Source::Anywhere, foreign_words)).join("\n");
        [words.split_whitespace().count(), words_for_a_cut(&words)]
    }

    /// Whether a reply's own fields say that output was left out.
    pub fn is_flagged_as_cut(&self, id: CallId) -> bool {
        self.streams(id, Source::Anywhere).any(|it| it.truncated == Some(true) || it.dropped_bytes > Some(0))
    }

    pub fn figure_of(&self, id: CallId, figure: CallFigure) -> u64 {
        let count = match figure {
            CallFigure::OwnWords => self.own_words(id)[0],
            CallFigure::CutWords => self.own_words(id)[1],
            CallFigure::BytesAfterEnd => {
                self.calls[id].bytes_at_end.map_or(0, |then| self.printed_bytes(id).saturating_sub(then))
            }
            CallFigure::SameResults => {
                let reply = |id: CallId| self.plain_reply(id);
                self.calls
                    .ids()
                    .filter(|&other| other != id && reply(id).is_some() && reply(other) == reply(id))
                    .count()
            }
            CallFigure::FromText => self.calls[id].outcome().is_some_and(|outcome| outcome.from_text).into(),
            CallFigure::NulBytes => self.texts_of(id, Source::Anywhere).iter().map(|it| it.matches('\0').count()).sum(),
            CallFigure::UnreadFields => self.calls[id].outcome().map_or(0, |outcome| outcome.unread.len()),
        };
        count as u64
    }

    /// All that the runner itself said of a call, with the suite's random words left out.
    fn plain_reply(&self, id: CallId) -> Option<String> {
        let call = &self.calls[id];
        let outcome = call.outcome().filter(|outcome| outcome.inferred.is_empty())?;
        Some(text::without_tokens(&format!(
            "{} {:?} {:?} {:?}",
            outcome.status, outcome.exit_code, outcome.unread, call.raw
        )))
    }

    pub fn remains_of(&self, id: CallId, source: Source, flood: Flood) -> Remains {
        // A terminal may have wrapped a long line.
        flood.remains_in(&self.visible_text(id, source).replace('\n', ""))
    }

    pub fn occurrences(&self, id: CallId, source: Source, text: TextId) -> Vec<u64> {
        let (output, needle) = (self.visible_text(id, source), self.spelling(text));
        memchr::memmem::find_iter(output.as_bytes(), &needle).take(MAX_OCCURRENCES).map(|at| at as u64).collect()
    }

    /// A text as it looks in output.
    pub fn spelling(&self, text: TextId) -> String {
        visible(&String::from_utf8_lossy(&self.material.texts[text].bytes)).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_read_after_a_jobs_end_counts_only_if_it_has_no_less_of_the_output() {
        let (output, more) = ("sc91akrfe1yu\n", "sc91akrfe1yu\nsc0a1b2c3d4e\n");
        let notice = "This job has ended, and there is nothing new to read.";
        for (reads, kept) in
            [([output, ""], output), ([output, notice], output), ([output, more], more), ([notice, output], output)]
        {
            let mut transcript = Transcript::default();
            for text in reads {
                transcript.take(
                    Captured { text: text.into(), ..Captured::default() },
                    Reads::Cumulative,
                    true,
                    &Redactor::default(),
                );
            }
            assert_eq!(transcript.whole.unwrap().text, kept);
        }
    }
}
