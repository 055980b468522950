//! What the host records of a case, for the report.

use std::collections::VecDeque;

use tokio::time::Instant;

use super::Case;
use crate::model::contract::probes::Placement;
use crate::model::report::{CallRecord, Evidence, Happening, Moment, ProcessRecord};
use crate::model::text::{self, seconds};

/// The latest moments are kept, since those lead up to the verdict.
const MOMENTS: usize = 80;
const CALLS: usize = 6;

pub struct Record {
    pub start: Instant,
    pub start_log: String,
    moments: VecDeque<(Instant, Happening, String, String)>,
    /// The process tree as it stood at the verdict, before any cleanup.
    processes: Option<Vec<ProcessRecord>>,
}

impl Record {
    pub fn new() -> Self {
        Self { start: Instant::now(), start_log: String::new(), moments: VecDeque::new(), processes: None }
    }

    pub fn note(&mut self, at: Instant, kind: Happening, who: &str, what: String) {
        if self.moments.len() == MOMENTS {
            self.moments.pop_front();
        }
        self.moments.push_back((at, kind, who.to_owned(), what));
    }

    fn ms(&self, at: Instant) -> u64 {
        at.saturating_duration_since(self.start).as_millis() as u64
    }
}

impl Case {
    pub(super) fn note_host(&mut self, what: String) {
        self.record.note(Instant::now(), Happening::Host, "host", what);
    }

    /// The runner's own words, made fit for one line of a report.
    pub(super) fn theirs(&self, words: &str) -> String {
        text::line(&self.stage.redactor.apply(words), 400)
    }

    /// Which probes are alive, in a phrase.
    pub(super) fn survivors(&self) -> String {
        let started = self.probes.items.iter().filter(|probe| probe.call.is_some());
        let names: Vec<&str> = started.filter(|probe| probe.is_alive()).map(|probe| probe.name.as_str()).collect();
        match names.split_last() {
            None => "no probe was running".into(),
            Some((only, [])) => format!("{only} was still running"),
            Some((last, others)) => format!("{} and {last} were still running", others.join(", ")),
        }
    }

    /// Fixes who was alive. Only the first call counts.
    pub(super) fn freeze(&mut self) {
        if self.record.processes.is_some() {
            return;
        }
        let now = Instant::now();
        let seen: Vec<_> = self.probes.ids().filter(|&id| self.probes[id].up.is_some()).collect();
        let mut processes = Vec::new();
        for probe in seen.iter().map(|&id| &self.probes[id]) {
            if probe.is_alive() {
                self.record.note(now, Happening::Alive, &probe.name, "is still alive".into());
            }
            processes.push(ProcessRecord {
                name: probe.name.clone(),
                parent: probe.parent.and_then(|(parent, _)| seen.iter().position(|&id| id == parent)),
                placement: match probe.parent.map(|(_, placement)| placement) {
                    None if probe.call.is_none() => "beside the runner",
                    None | Some(Placement::SameGroup) => "",
                    Some(Placement::NewGroup) => "in a new group",
                    Some(Placement::NewSession) => "in a new session",
                    Some(Placement::Orphan) => "orphaned",
                    Some(Placement::Daemon) => "orphaned, in a new session",
                }
                .into(),
                up_ms: probe.up.map_or(0, |up| self.record.ms(up)),
                ended_ms: probe.ended.map(|ended| self.record.ms(ended)),
            });
        }
        self.record.processes = Some(processes);
        for call in &self.calls.items {
            let in_play = |at: &Instant| {
                *at <= now
                    && (call.fires_at().is_some()
                        || !call.is_over()
                        || call.status() == Some(crate::model::protocol::CallStatus::TimedOut))
            };
            if let (Some(at), Some(deadline)) = (call.deadline_at().filter(in_play), call.deadline) {
                self.record.note(
                    at,
                    Happening::Deadline,
                    "runner",
                    format!("reaches the deadline of {}", seconds(deadline)),
                );
            }
        }
    }

    pub(super) fn evidence(&mut self) -> Evidence {
        let block = |words: &str, cap| text::block(&self.stage.redactor.apply(words), cap);
        let sent: Vec<_> = self.calls.items.iter().filter(|call| !call.command.is_empty()).collect();
        let calls = sent[sent.len().saturating_sub(CALLS)..].iter().map(|call| CallRecord {
            method: if call.is_job() { "start" } else { "run" }.into(),
            command: block(&call.command.replace('\0', "\\0"), 1500),
            timeout_ms: call.deadline.map(|deadline| deadline.as_millis() as u64),
            reply: call.raw.as_ref().map(|raw| block(raw, 3000)),
        });
        let mut moments: Vec<_> = self.record.moments.iter().collect();
        moments.sort_by_key(|(at, ..)| *at);
        let moment = |(at, kind, who, what): &(Instant, Happening, String, String)| Moment {
            at_ms: self.record.ms(*at),
            kind: *kind,
            who: who.clone(),
            what: self.theirs(what),
        };
        Evidence {
            calls: calls.collect(),
            timeline: moments.into_iter().map(moment).collect(),
            processes: self.record.processes.clone().unwrap_or_default(),
            log: block(
                &self.runner.as_ref().map_or_else(|| self.record.start_log.clone(), |runner| runner.connection.log()),
                2000,
            ),
        }
    }
}
