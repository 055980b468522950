//! The part of the record that goes into a report.

use std::collections::VecDeque;

use tokio::time::Instant;

use super::{Call, Record};
use crate::model::contract::probes::Placement;
use crate::model::protocol::CallStatus;
use crate::model::report::{CallRecord, Evidence, Happening, Moment, ProcessRecord};
use crate::model::text::{self, seconds};

/// The latest moments are kept, since those lead up to the verdict.
const MOMENTS: usize = 80;
const CALLS: usize = 6;

pub struct Timeline {
    pub start: Instant,
    moments: VecDeque<(Instant, Happening, String, String)>,
    /// The process tree as it stood at the verdict, before any cleanup.
    processes: Option<Vec<ProcessRecord>>,
}

impl Timeline {
    pub fn new(start: Instant) -> Self {
        Self { start, moments: VecDeque::new(), processes: None }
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

impl Record {
    /// Fixes who was alive. Only the first time counts.
    pub fn freeze(&mut self, now: Instant) {
        if self.timeline.processes.is_some() {
            return;
        }
        let seen: Vec<_> = self.probes.ids().filter(|&id| self.probes[id].up.is_some()).collect();
        let mut processes = Vec::new();
        for probe in seen.iter().map(|&id| &self.probes[id]) {
            if probe.is_alive() {
                let is_awaited = probe.call.is_some_and(|call| !self.calls[call].is_over());
                let has_outlived_command =
                    probe.trails || probe.parent.is_some_and(|(parent, _)| !self.probes[parent].is_alive());
                let holds = is_awaited && has_outlived_command && !probe.lacks_output;
                let what = if holds { "is still alive, and holds the command's output open" } else { "is still alive" };
                self.timeline.note(now, Happening::Alive, &probe.name, what.into());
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
                up_ms: probe.up.map_or(0, |up| self.timeline.ms(up)),
                ended_ms: probe.ended.map(|ended| self.timeline.ms(ended)),
            });
        }
        self.timeline.processes = Some(processes);
        for call in self.calls.iter() {
            if call.awaited.and_then(|request| self.requests.get(&request)).is_some_and(|it| it.reply.is_none()) {
                self.timeline.note(
                    now,
                    Happening::Alive,
                    "runner",
                    format!("has not replied after {}", seconds(now - call.sent)),
                );
            }
            let was_in_play =
                call.fires_at().is_some() || !call.is_over() || call.status() == Some(CallStatus::TimedOut);
            if let Some(at) = call.deadline_at().filter(|at| *at <= now && was_in_play) {
                let what = format!("reaches the deadline of {}", seconds(at - call.sent));
                self.timeline.note(at, Happening::Deadline, "runner", what);
            }
        }
    }

    fn block(&self, words: &str, cap: usize) -> String {
        text::block(&self.redactor.apply(words), cap)
    }

    pub fn call_record(&self, call: &Call) -> CallRecord {
        // Where a command starts a probe, its other random words are only parts of paths.
        let others = if call.probes.is_empty() { &call.command[..] } else { "" };
        let in_plain_words = |text: &str| self.with_words_numbered(text, others);
        CallRecord {
            method: if call.is_job() { "start" } else { "run" }.into(),
            command: self.block(&in_plain_words(&call.command).replace('\0', "\\0"), 1500),
            does: self.call_in_words(call).map(|words| self.redacted(&in_plain_words(&words))),
            timeout_ms: call.deadline.map(|deadline| deadline.as_millis() as u64).or(call.asked_ms),
            is_subject: call.is_subject,
            reply: call.raw.as_ref().map(|raw| self.block(&in_plain_words(&self.with_lines_named(raw)), 3000)),
        }
    }

    /// `log` is the end of the adapter's log.
    pub fn evidence(&self, log: &str) -> Evidence {
        let sent: Vec<_> = self.calls.iter().filter(|call| !call.command.is_empty() && !call.is_aside).collect();
        let mut moments: Vec<_> = self.timeline.moments.iter().collect();
        moments.sort_by_key(|(at, ..)| *at);
        let moment = |(at, kind, who, what): &(Instant, Happening, String, String)| Moment {
            at_ms: self.timeline.ms(*at),
            kind: *kind,
            who: who.clone(),
            what: self.redacted(what),
        };
        Evidence {
            calls: sent[sent.len().saturating_sub(CALLS)..].iter().map(|call| self.call_record(call)).collect(),
            timeline: moments.into_iter().map(moment).collect(),
            processes: self.timeline.processes.clone().unwrap_or_default(),
            log: self.block(log, 2000),
        }
    }
}
