//! Measures of a call's output. The text itself never goes to a guest.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use tokio::time::Instant;

use super::calls::LARGEST_REPLY;
use super::waiting::REPLY;
use super::{Case, Flow, Id, Verdict, finding};
use crate::model::contract::output::{Remains, Size, Source};
use crate::model::declares::Reads;
use crate::model::protocol::Captured;
use crate::model::text::{self, Redactor};
use crate::probe::flood;

const MAX_OCCURRENCES: usize = 64;
const EXCERPT_BYTES: usize = 1200;

/// One stream of a call, over all the replies about it.
#[derive(Default)]
pub struct Transcript {
    whole: Option<Captured>,
    /// The latest part held some of a flood.
    has_more: bool,
}

impl Transcript {
    /// Takes in one reply's part, and returns an excerpt of it for the evidence.
    pub fn take(&mut self, part: Captured, incremental: bool, redactor: &Redactor) -> Captured {
        let excerpt =
            Captured { text: redactor.excerpt(&part.text, EXCERPT_BYTES), spill_path: part.spill_path.clone(), ..part };
        self.has_more = flood::is_in(&part.text);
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
            whole => *whole = Some(part),
        }
        excerpt
    }
}

/// Text as a terminal would pass it on: without escape codes and carriage returns.
pub fn visible(text: &str) -> Cow<'_, str> {
    if memchr::memchr3(0x1b, b'\r', 0, text.as_bytes()).is_none() {
        return text.into();
    }
    text::strip_escapes(text).replace(['\r', '\0'], "").into()
}

fn is_foreign(c: char) -> bool {
    !flood::is_in_alphabet(c) && !c.is_whitespace() && c != '\u{fffd}'
}

impl Case {
    /// Reads on while an incremental job that has ended still gives pages of a flood.
    async fn read_remaining_pages(&mut self, id: Id) -> Flow {
        let is_paged = self.stage.declares.reads == Reads::Incremental && self.calls[id].job.is_some();
        let start = Instant::now();
        while is_paged && self.calls[id].is_over() && (self.calls[id].stdout.has_more || self.calls[id].stderr.has_more)
        {
            if start.elapsed() > REPLY {
                return Err(Verdict::Unsupported(
                    "the runner gives a job's output in pages too small to read it all".into(),
                ));
            }
            let call = &mut self.calls[id];
            (call.stdout.has_more, call.stderr.has_more) = (false, false);
            let last = (call.latest.clone(), call.answer, call.raw.clone());
            // The runner may have forgotten the job, now that its end has been read.
            if self.read_job(id).await?.error.is_some() {
                let call = &mut self.calls[id];
                (call.latest, call.answer, call.raw) = last;
            }
        }
        Ok(())
    }

    fn streams(&self, id: Id, source: Source) -> impl Iterator<Item = &Captured> {
        let call = &self.calls[id];
        let stdout = call.stdout.whole.as_ref().filter(|_| source != Source::Stderr);
        stdout.into_iter().chain(call.stderr.whole.as_ref().filter(|_| source != Source::Stdout))
    }

    fn spills(&self, id: Id) -> Vec<String> {
        let read = |path: &String| self.stage.launcher.root.read_reported(Path::new(path), LARGEST_REPLY as u64);
        let is_ours = |path: &&String| {
            let folders = self.folder.iter().chain(self.runner.iter().map(|runner| &runner.folder));
            folders.into_iter().any(|folder| Path::new(path).starts_with(folder.path())) && !path.contains("..")
        };
        let mut paths: Vec<_> = self
            .streams(id, Source::Anywhere)
            .filter_map(|stream| stream.spill_path.as_ref())
            .filter(is_ours)
            .collect();
        paths.dedup();
        paths.into_iter().filter_map(read).map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).collect()
    }

    fn texts_of(&self, id: Id, source: Source) -> Vec<Cow<'_, str>> {
        match source {
            Source::Spill => self.spills(id).into_iter().map(Cow::from).collect(),
            _ => self.streams(id, source).map(|stream| stream.text.as_str().into()).collect(),
        }
    }

    /// Makes sure that there is an outcome to look at.
    pub(super) async fn await_outcome(&mut self, id: Id) -> Flow {
        let call = self.calls.get(id)?;
        // A read that overtook the kill would show output that the kill then drops.
        if call.stopped.is_some() || !call.is_job() && call.job.is_none() {
            self.finish(id).await?;
        } else if call.latest.is_none() {
            self.read_job(id).await?;
        }
        self.check_not_refused(id)?;
        let call = &self.calls[id];
        if let Some(&first) = call.probes.first()
            && call.is_over()
            && !self.does_start(first).await?
        {
            return Err(self.never_started(first));
        }
        match self.calls[id].latest {
            Some(Err(_)) => Err(self
                .accuse(Verdict::Wrong(finding("a result with the command's output and status", self.account_of(id))))),
            _ => Ok(()),
        }
    }

    pub async fn measure(&mut self, id: Id, source: Source) -> Flow<Size> {
        self.await_outcome(id).await?;
        self.read_remaining_pages(id).await?;
        let streams = || self.streams(id, source);
        let sum = |count: fn(&Captured) -> Option<u64>| streams().filter_map(count).reduce(u64::saturating_add);
        let mut size = Size {
            bytes: 0,
            chars: 0,
            lines: 0,
            damaged_chars: 0,
            foreign_chars: 0,
            truncated: streams().filter_map(|stream| stream.truncated).max(),
            total_bytes: sum(|stream| stream.total_bytes),
            dropped_bytes: sum(|stream| stream.dropped_bytes),
            spilled: !self.spills(id).is_empty(),
        };
        let mut rest = String::new();
        for text in self.texts_of(id, source) {
            size.bytes += text.len() as u64;
            size.chars += text.chars().count() as u64;
            size.lines += text.lines().count() as u64;
            size.damaged_chars += text.matches('\u{fffd}').count() as u64;
            rest.extend(visible(&text).chars().filter(|&c| c == '\n' || is_foreign(c)).chain(['\n']));
        }
        let printed: BTreeSet<Id> =
            self.calls[id].probes.iter().flat_map(|&probe| self.probes[probe].prints.iter().copied()).collect();
        for own in printed {
            let own: String = self.spelling(own).chars().filter(|&c| c == '\n' || is_foreign(c)).collect();
            rest = rest.replace(&own, "");
            tokio::task::yield_now().await;
        }
        // A prefix that is on every line counts once.
        size.foreign_chars = rest.lines().collect::<HashSet<_>>().iter().map(|line| line.chars().count() as u64).sum();
        Ok(size)
    }

    pub async fn remains_of(&mut self, id: Id, source: Source, flood: Id) -> Flow<Remains> {
        let flood = *self.floods.get(flood)?;
        self.await_outcome(id).await?;
        self.read_remaining_pages(id).await?;
        let joined: String = self.texts_of(id, source).iter().map(|text| visible(text)).collect();
        // A terminal may have wrapped a long line.
        Ok(flood.remains_in(&joined.replace('\n', "")))
    }

    pub async fn find(&mut self, id: Id, source: Source, text: Id) -> Flow<Vec<u64>> {
        self.texts.get(text)?;
        self.await_outcome(id).await?;
        Ok(self.occurrences(id, source, text))
    }

    pub(super) fn occurrences(&self, id: Id, source: Source, text: Id) -> Vec<u64> {
        let needle = self.spelling(text);
        let joined: String = self.texts_of(id, source).iter().map(|text| visible(text)).collect();
        memchr::memmem::find_iter(joined.as_bytes(), &needle)
            .take(MAX_OCCURRENCES)
            .map(|offset| offset as u64)
            .collect()
    }

    /// A text as it looks in output.
    pub(super) fn spelling(&self, text: Id) -> String {
        visible(&String::from_utf8_lossy(&self.texts[text].bytes)).into_owned()
    }

    /// The start and end of a call's output, to quote in a finding.
    pub(super) fn excerpt(&self, id: Id, source: Source) -> String {
        let joined: Vec<String> =
            self.texts_of(id, source).iter().map(|text| self.stage.redactor.excerpt(text, 1000)).collect();
        match text::shorten(&self.theirs(&joined.join(" ")), 120) {
            nothing if nothing.is_empty() => "it was empty".into(),
            something => format!("it held \"{something}\""),
        }
    }
}
