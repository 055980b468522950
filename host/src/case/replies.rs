//! Requests in flight, and the replies to them.

use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use super::calls::LARGEST_REPLY;
use super::pace::Step;
use super::waiting::REPLY;
use super::{Case, Flow, Id, Verdict, finding, misuse};
use crate::adapter::connection::{Down, Incoming};
use crate::model::contract::runner::Answer;
use crate::model::declares::Reads;
use crate::model::limits::Limit;
use crate::model::protocol::{self, CallStatus, ErrorKind, Listing, Opened, Outcome, Refusal, Request, Started};
use crate::model::report::Happening;

const RAW_BYTES: usize = 3000;

#[derive(Clone, Copy, PartialEq)]
pub enum About {
    Session(Id),
    Call(Id),
}

pub struct Sent {
    method: &'static str,
    about: About,
    pub at: Instant,
    pub reply: Option<(Instant, Answer, Option<Refusal>)>,
}

const NO_ANSWER: Answer =
    Answer { error: None, status: None, exit_code: None, signalled: false, elapsed_ms: 0, timeout_ms: None };

impl Case {
    pub(super) fn send(&mut self, request: Request, about: About) -> Flow<u64> {
        self.check_runner()?;
        let Some(runner) = self.runner.as_mut().filter(|_| self.down.is_none()) else {
            return misuse("used the runner after ending it");
        };
        let (id, method, at) = (runner.connection.send(&request), <&str>::from(&request), Instant::now());
        self.requests.insert(id, Sent { method, about, at, reply: None });
        // Polling is not a sign that anything is going on.
        if !matches!(method, "read" | "list") {
            self.touch();
            self.record.note(at, Happening::Request, "host", format!("sends `{method}`"));
        }
        Ok(id)
    }

    pub(super) fn has_reply(&self, request: u64) -> bool {
        self.replied_at(request).is_some()
    }

    pub(super) fn replied_at(&self, request: u64) -> Option<Instant> {
        Some(self.requests.get(&request)?.reply.as_ref()?.0)
    }

    pub(super) fn refusal_of(&self, request: u64) -> Option<&Refusal> {
        self.requests.get(&request)?.reply.as_ref()?.2.as_ref()
    }

    pub(super) fn absorb_incoming(&mut self, incoming: Incoming) {
        let problem = match incoming {
            Incoming::Reply { id, result, at } => self.absorb_reply(id, result, at).err().map(Down::Protocol),
            Incoming::Oversized => self.absorb_oversized().err().map(Down::Protocol),
            Incoming::Down(down) => Some(down),
        };
        if let Some(down) = problem.filter(|_| self.down.is_none()) {
            self.record.note(Instant::now(), Happening::Exit, "runner", down.to_string());
            self.down = Some(down);
        }
    }

    /// A reply past the cap has no readable id. If a flood explains it, it answers the oldest call.
    fn absorb_oversized(&mut self) -> Result<(), String> {
        self.spent = true;
        let flooded = self.usage.total(Limit::FloodBytes) > LARGEST_REPLY as u64;
        let waiting = self.requests.iter_mut().filter(|(_, sent)| sent.reply.is_none()).min_by_key(|(id, _)| **id);
        match waiting {
            Some((_, sent @ Sent { about: About::Call(_), .. })) if flooded => {
                sent.reply = Some((Instant::now(), NO_ANSWER, None));
                if let About::Call(call) = sent.about {
                    self.calls[call].oversized = true;
                }
                Ok(())
            }
            _ => Err("it sent a reply far longer than anything that the command printed".into()),
        }
    }

    fn absorb_reply(&mut self, id: u64, result: Result<Value, Refusal>, at: Instant) -> Result<(), String> {
        let Some(&Sent { method, about, at: sent, .. }) = self.requests.get(&id) else { return Ok(()) };
        let mut answer = Answer { elapsed_ms: (at - sent).as_millis() as u64, ..NO_ANSWER };
        let mut refusal = None;
        let mut said = String::from("replies");
        match (result, about) {
            (Err(error), _) => {
                said = format!("answers with the error `{}`", error.kind);
                answer.error = error.kind.for_guest();
                if let (About::Call(call), "run" | "start" | "read" | "wait") = (about, method) {
                    self.calls[call].raw = Some(format!("error `{}`: {error}", error.kind));
                    self.calls[call].latest = Some(Err(error.clone()));
                }
                refusal = Some(error);
            }
            (Ok(result), About::Session(session)) => match method {
                "open" => self.sessions[session].name = Some(protocol::decode::<Opened>(method, result)?.session),
                "list" | "close" if !result.is_null() => {
                    self.sessions[session].listing =
                        protocol::decode::<Listing>(method, result)?.jobs.unwrap_or_default();
                }
                _ => {}
            },
            (Ok(result), About::Call(call)) => match method {
                "start" => self.calls[call].job = Some(protocol::decode::<Started>(method, result)?.job),
                "run" | "read" | "wait" => {
                    let outcome: Outcome = protocol::decode(method, result)?;
                    if method == "run"
                        && outcome.status == CallStatus::Running
                        && outcome.job.is_none()
                        && self.stage.declares.jobs
                    {
                        return Err("the result of `run` has status `running` and no `job`".into());
                    }
                    answer.status = Some(outcome.status.into());
                    (answer.exit_code, answer.signalled) = (outcome.exit_code, outcome.signal.is_some());
                    said = format!("replies `{}`", outcome.status);
                    let is_new_page = self.stage.declares.reads == Reads::Incremental
                        && crate::probe::flood::is_in(&outcome.stdout.text);
                    if is_new_page && self.calls[call].probes.iter().all(|&probe| !self.probes[probe].is_chattering()) {
                        self.touch();
                    }
                    if method == "read" && self.calls[call].status() == Some(outcome.status) {
                        said.clear();
                    }
                    if method == "run" && matches!(outcome.status, CallStatus::Done | CallStatus::Failed) {
                        self.note_answer(call, at);
                    }
                    self.absorb_outcome(call, outcome);
                }
                _ => {}
            },
        }
        if let About::Call(call) = about {
            answer.timeout_ms = self.calls[call].deadline.map(|deadline| deadline.as_millis() as u64);
            if matches!(method, "run" | "start" | "read" | "wait") {
                self.calls[call].answer = Some(answer);
            }
        }
        if !said.is_empty() && method != "list" {
            self.touch();
            self.record.note(at, Happening::Reply, "runner", format!("{said} to `{method}`"));
        }
        if let Some(sent) = self.requests.get_mut(&id) {
            sent.reply = Some((at, answer, refusal));
        }
        Ok(())
    }

    /// Only a call whose probes all ended by themselves shows how quickly the runner answers.
    fn note_answer(&self, call: Id, at: Instant) {
        let probes = self.calls[call].probes.iter().map(|&probe| &self.probes[probe]);
        let ends: Option<Vec<Instant>> = probes.map(|probe| probe.ended.filter(|_| probe.has_finished())).collect();
        if let Some(last) = ends.into_iter().flatten().max() {
            self.stage.pace.note(Step::Answer, at.saturating_duration_since(last));
        }
    }

    fn absorb_outcome(&mut self, id: Id, mut outcome: Outcome) {
        let call = &mut self.calls[id];
        let incremental = self.stage.declares.reads == Reads::Incremental;
        outcome.stdout = call.stdout.take(outcome.stdout, incremental, &self.stage.redactor);
        outcome.stderr = outcome.stderr.map(|stderr| call.stderr.take(stderr, incremental, &self.stage.redactor));
        let raw = match outcome.raw.take() {
            Some(Value::String(raw)) => raw,
            Some(raw) => raw.to_string(),
            None => serde_json::json!(outcome).to_string(),
        };
        call.raw = Some(self.stage.redactor.excerpt(&raw, RAW_BYTES));
        if outcome.status == CallStatus::Running && call.job.is_none() && self.stage.declares.jobs {
            call.job = outcome.job.take();
        }
        call.latest = Some(Ok(outcome));
    }

    /// Waits for a reply. The adapter's own error, and no reply at all, settle the case.
    pub(super) async fn reply_to(&mut self, request: u64) -> Flow<Answer> {
        let Some(&Sent { method, about, at, .. }) = self.requests.get(&request) else {
            return misuse("waited for no request");
        };
        let call = if let About::Call(call) = about { Some(call) } else { None };
        let earliest = call
            .and_then(|call| self.calls[call].fires_at())
            .filter(|_| matches!(method, "run" | "wait"))
            .unwrap_or(at);
        if earliest > Instant::now() + Duration::from_millis(100) {
            self.busy_until(earliest);
        }
        let from = |case: &Self| case.active.max(earliest) + case.allowance();
        if !self.within(from, REPLY, |case| case.has_reply(request)).await? {
            return Err(self.diagnose_silence(request, method, call).await?);
        }
        if call.is_some_and(|call| self.calls[call].oversized) {
            let observed = format!("it came back whole, in a reply of more than {} MiB", LARGEST_REPLY >> 20);
            return Err(Verdict::Wrong(finding("a flood of output is cut down to a bounded result", observed)));
        }
        match self.requests.get(&request).and_then(|sent| sent.reply.as_ref()) {
            Some((_, _, Some(error))) if error.kind == ErrorKind::Adapter => {
                Err(Verdict::Error(format!("the adapter failed at `{method}`: {}", self.theirs(&error.message))))
            }
            Some((_, answer, _)) => Ok(*answer),
            None => misuse("waited for no request"),
        }
    }

    /// A command that the runner refuses by policy cannot be judged.
    pub(super) fn check_not_refused(&self, id: Id) -> Flow {
        match &self.calls[id].latest {
            Some(Err(error))
                if matches!(error.kind, ErrorKind::Refused | ErrorKind::Unsupported | ErrorKind::JobLimit) =>
            {
                Err(Verdict::Unsupported(format!("the runner refused the command: {}", self.theirs(&error.message))))
            }
            Some(Err(error)) if error.kind == ErrorKind::Adapter => {
                Err(Verdict::Error(format!("the adapter failed: {}", self.theirs(&error.message))))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn verdict_on_refusal(&self, request: u64, what: &str) -> Verdict {
        let Some(error) = self.refusal_of(request) else { return Verdict::Error(format!("{what} gave no result")) };
        let said = format!("{what} was answered with the error `{}`: {}", error.kind, self.theirs(&error.message));
        match error.kind {
            ErrorKind::Refused | ErrorKind::Unsupported => Verdict::Unsupported(said),
            _ => Verdict::Error(said),
        }
    }

    /// The runner's latest word on a call, in a phrase.
    pub(super) fn account_of(&self, id: Id) -> String {
        match &self.calls[id].latest {
            None if self.calls[id].job.is_some() => "the runner said that the job had started".into(),
            None => "the runner had not replied".into(),
            Some(Err(error)) => {
                format!("the runner answered with the error `{}`: {}", error.kind, self.theirs(&error.message))
            }
            Some(Ok(outcome)) => {
                let code = outcome.exit_code.map_or_else(String::new, |code| format!(", exit code {code}"));
                let signal = outcome
                    .signal
                    .as_ref()
                    .map_or_else(String::new, |signal| format!(", signal {}", self.theirs(signal)));
                format!("the runner said `{}`{code}{signal}", outcome.status)
            }
        }
    }
}
