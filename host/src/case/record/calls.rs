//! Sessions, calls, and the requests about them.

use std::time::Duration;

use tokio::time::Instant;

use super::Record;
use super::output::Transcript;
use crate::case::handles::{CallId, ProbeId, RequestId, SessionId};
use crate::model::contract::runner::{Answer, Way};
use crate::model::kind::Circumstance;
use crate::model::protocol::{CallStatus, Env, Launch, Listed, Outcome, Refusal};
use crate::model::report::Happening;
use crate::shell::Form;

#[derive(Default)]
pub struct Session {
    pub cwd: String,
    pub env: Env,
    /// The runner's name for it, once it is open.
    pub name: Option<String>,
    pub deadline: Option<Duration>,
    pub closed: Option<Instant>,
    pub killed_all: Option<Instant>,
    pub listing: Vec<Listed>,
}

/// The moment from which the runner was to end a call.
#[derive(Clone, Copy)]
pub struct Stop {
    pub at: Instant,
    pub by: Circumstance,
    /// The request whose reply says that it has been ended.
    pub request: Option<RequestId>,
}

impl Stop {
    pub fn ends_every_job(self) -> bool {
        matches!(self.by, Circumstance::KillAll | Circumstance::Close | Circumstance::RunnerEnded)
    }
}

pub struct Call {
    pub session: SessionId,
    pub name: String,
    pub way: Way,
    pub command: String,
    /// What a fixture made the command of.
    pub form: Option<Form>,
    /// The request, without the command.
    pub launch: Launch,
    /// The timeout, if the fixture chose one.
    pub asked_ms: Option<u64>,
    pub probes: Vec<ProbeId>,
    /// The host sent it for a purpose of its own, and the evidence leaves it out.
    pub is_aside: bool,
    /// The case's finding is about it.
    pub is_subject: bool,
    pub sent: Instant,
    pub deadline: Option<Duration>,
    pub active_before_deadline: Instant,
    /// The `run`, `start` or `wait` whose reply ends the call.
    pub awaited: Option<RequestId>,
    /// The latest read that the host made on the fixture's behalf.
    pub poll: Option<RequestId>,
    /// When the host began to read what was left after the job's end.
    pub paging_since: Option<Instant>,
    pub stop: Option<Stop>,
    pub job: Option<String>,
    /// The runner's latest word on it, with only an excerpt of the output.
    pub latest: Option<Result<Outcome, Refusal>>,
    /// A reply has said that it has ended.
    pub was_seen_ended: bool,
    /// How much of a job's output had come by then.
    pub bytes_at_end: Option<usize>,
    pub answer: Option<Answer>,
    pub raw: Option<String>,
    /// Its reply was larger than the suite reads.
    pub oversized: bool,
    pub stdout: Transcript,
    pub stderr: Transcript,
    /// When the spill files that its replies name were last read, and what they held.
    pub spills: Option<(Instant, Vec<String>)>,
}

impl Call {
    pub fn new(session: SessionId, name: String, way: Way, now: Instant) -> Self {
        Self {
            session,
            name,
            way,
            command: String::new(),
            form: None,
            launch: Launch::default(),
            asked_ms: None,
            probes: Vec::new(),
            is_aside: false,
            is_subject: false,
            sent: now,
            deadline: None,
            active_before_deadline: now,
            awaited: None,
            poll: None,
            paging_since: None,
            stop: None,
            job: None,
            latest: None,
            was_seen_ended: false,
            bytes_at_end: None,
            answer: None,
            raw: None,
            oversized: false,
            stdout: Transcript::default(),
            stderr: Transcript::default(),
            spills: None,
        }
    }

    pub fn is_job(&self) -> bool {
        matches!(self.way, Way::Job | Way::JobDeadline)
    }

    /// Such as `exit 3`.
    pub fn is_for_the_shell(&self) -> bool {
        self.form.is_some() && self.probes.is_empty()
    }

    pub fn deadline_at(&self) -> Option<Instant> {
        self.sent.checked_add(self.deadline?)
    }

    /// The deadline, if the fixture means it to fire.
    pub fn fires_at(&self) -> Option<Instant> {
        match self.way {
            Way::Deadline | Way::JobDeadline | Way::Detach => self.deadline_at(),
            _ => None,
        }
    }

    pub fn outcome(&self) -> Option<&Outcome> {
        self.latest.as_ref()?.as_ref().ok()
    }

    pub fn refusal(&self) -> Option<&Refusal> {
        self.latest.as_ref()?.as_ref().err()
    }

    pub fn status(&self) -> Option<CallStatus> {
        self.outcome().map(|outcome| outcome.status)
    }

    pub fn is_over(&self) -> bool {
        self.oversized || self.latest.is_some() && self.status() != Some(CallStatus::Running)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "camelCase")]
pub enum Method {
    Open,
    Close,
    Run,
    Cancel,
    Start,
    Read,
    Kill,
    Wait,
    List,
    KillAll,
    Write,
    Interrupt,
}

#[derive(Clone, Copy, PartialEq)]
pub enum About {
    Session(SessionId),
    Call(CallId),
}

pub struct Request {
    pub method: Method,
    pub about: About,
    pub at: Instant,
    pub reply: Option<Reply>,
}

pub struct Reply {
    pub at: Instant,
    pub answer: Answer,
    pub refusal: Option<Refusal>,
}

impl Request {
    pub fn call(&self) -> Option<CallId> {
        if let About::Call(call) = self.about { Some(call) } else { None }
    }
}

impl Record {
    /// Notes a request that has just been sent, and what it asks the runner to end.
    pub fn sent(&mut self, id: RequestId, method: Method, about: About, at: Instant) {
        self.requests.insert(id, Request { method, about, at, reply: None });
        match (method, about) {
            (Method::Run | Method::Start, About::Call(call)) => {
                let call = &mut self.calls[call];
                call.sent = at;
                call.awaited = Some(id);
            }
            (Method::Kill, About::Call(call)) => {
                self.calls[call].stop = Some(Stop { at, by: Circumstance::Kill, request: Some(id) });
            }
            (Method::Cancel, About::Call(call)) => {
                let request = self.calls[call].awaited;
                self.calls[call].stop = Some(Stop { at, by: Circumstance::Cancel, request });
            }
            (Method::Close, About::Session(session)) => self.sessions[session].closed = Some(at),
            (Method::KillAll, About::Session(session)) => self.sessions[session].killed_all = Some(at),
            _ => {}
        }
        // Polling is not a sign that anything is going on.
        if !matches!(method, Method::Read | Method::List) {
            self.touch(at);
            self.timeline.note(at, Happening::Request, "host", format!("sends `{method}`"));
        }
    }

    /// Notes that a request is the host's own latest read of a job. Only that one is kept.
    pub fn polled(&mut self, call: CallId, request: RequestId) {
        if let Some(earlier) = self.calls[call].poll.replace(request) {
            self.requests.remove(&earlier);
        }
    }

    pub fn reply(&self, request: RequestId) -> Option<&Reply> {
        self.requests.get(&request)?.reply.as_ref()
    }

    pub fn refusal_of(&self, request: RequestId) -> Option<&Refusal> {
        self.reply(request)?.refusal.as_ref()
    }

    /// When and how the runner was to end a call, be that by itself, with its session or with the runner.
    pub fn stop_of(&self, id: CallId) -> Option<Stop> {
        let call = &self.calls[id];
        let session = &self.sessions[call.session];
        let runner_ended = if let super::Fate::EndedOnPurpose(at) = self.runner.fate { Some(at) } else { None };
        let wider = [
            (session.killed_all, Circumstance::KillAll),
            (session.closed, Circumstance::Close),
            (runner_ended, Circumstance::RunnerEnded),
        ];
        let after_sending =
            |(at, by): (Option<Instant>, _)| Some(Stop { at: at.filter(|at| *at >= call.sent)?, by, request: None });
        call.stop.or_else(|| wider.into_iter().find_map(after_sending))
    }
}
