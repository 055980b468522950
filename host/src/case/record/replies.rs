//! Takes in what the adapter sends.

use serde_json::Value;
use tokio::time::Instant;

use super::{About, LARGEST_REPLY, Method, Record, Reply, Request};
use crate::adapter::connection::{Down, Incoming};
use crate::case::handles::{CallId, RequestId, SessionId};
use crate::model::contract::runner::Answer;
use crate::model::declares::Reads;
use crate::model::protocol::{self, CallStatus, Listing, Opened, Outcome, Refusal, Started};
use crate::model::report::Happening;
use crate::probe::flood;

const RAW_BYTES: usize = 3000;
const NO_ANSWER: Answer =
    Answer { error: None, status: None, exit_code: None, signalled: false, elapsed_ms: 0, timeout_ms: None };

impl Record {
    pub fn received(&mut self, incoming: Incoming, now: Instant) {
        let problem = match incoming {
            Incoming::Reply { id, result, at } => self.replied(RequestId(id), result, at).err().map(Down::Protocol),
            Incoming::Oversized => self.overflowed(now).err().map(Down::Protocol),
            Incoming::Down(down) => Some(down),
        };
        if self.runner.down.is_none()
            && let Some(down) = problem
        {
            self.timeline.note(now, Happening::Exit, "runner", down.to_string());
            self.runner.down = Some(down);
        }
    }

    /// A reply past the cap has no readable id. If a flood explains it, it answers the oldest call.
    fn overflowed(&mut self, at: Instant) -> Result<(), String> {
        let flooded = self.probes.iter().map(|probe| probe.flood_bytes).sum::<u64>() > LARGEST_REPLY as u64;
        let oldest = self.requests.values_mut().find(|request| request.reply.is_none());
        let (Some((call, request)), true) = (oldest.and_then(|it| Some((it.call()?, it))), flooded) else {
            return Err("it sent a reply far longer than anything that the command printed".into());
        };
        request.reply = Some(Reply { at, answer: NO_ANSWER, refusal: None });
        self.calls[call].oversized = true;
        self.calls[call].raw = Some(format!("(more than {} MiB, which is not read)", LARGEST_REPLY >> 20));
        self.touch(at);
        Ok(())
    }

    fn replied(&mut self, id: RequestId, result: Result<Value, Refusal>, at: Instant) -> Result<(), String> {
        let Some(&Request { method, about, at: sent, .. }) = self.requests.get(&id) else { return Ok(()) };
        let mut answer = Answer { elapsed_ms: (at - sent).as_millis() as u64, ..NO_ANSWER };
        let refusal = result.as_ref().err().cloned();
        answer.error = refusal.as_ref().and_then(|refusal| refusal.kind.for_guest());
        let news = match (about, result) {
            (About::Session(session), Ok(result)) => self.session_replied(session, method, result)?,
            (About::Call(call), result) => self.call_replied(call, (id, method), result, &mut answer, at)?,
            (About::Session(_), Err(refusal)) => Some(refused(&refusal)),
        };
        if method != Method::List
            && let Some(news) = news
        {
            self.touch(at);
            self.timeline.note(at, Happening::Reply, "runner", format!("{news} to `{method}`"));
        }
        self.requests.entry(id).and_modify(|request| request.reply = Some(Reply { at, answer, refusal }));
        Ok(())
    }

    fn session_replied(&mut self, id: SessionId, method: Method, result: Value) -> Result<Option<String>, String> {
        let session = &mut self.sessions[id];
        match method {
            Method::Open => session.name = Some(protocol::decode::<Opened>("open", result)?.session),
            Method::List | Method::Close if !result.is_null() => {
                session.listing = protocol::decode::<Listing>(&method.to_string(), result)?.jobs.unwrap_or_default();
            }
            _ => {}
        }
        Ok(Some("replies".into()))
    }

    /// Returns what the timeline should say, unless the reply brought nothing new.
    fn call_replied(
        &mut self,
        id: CallId,
        (request, method): (RequestId, Method),
        result: Result<Value, Refusal>,
        answer: &mut Answer,
        at: Instant,
    ) -> Result<Option<String>, String> {
        let call = &mut self.calls[id];
        answer.timeout_ms = call.deadline.map(|deadline| deadline.as_millis() as u64);
        // A runner may forget a job once its end has been read, so an error in reading on changes nothing.
        let is_page = call.poll == Some(request) && call.paging_since.is_some();
        if !matches!(method, Method::Run | Method::Start | Method::Read | Method::Wait) || is_page && result.is_err() {
            return Ok(Some(result.map_or_else(|refusal| refused(&refusal), |_| "replies".into())));
        }
        let news = match result {
            Err(refusal) => {
                call.raw = Some(format!("error `{}`: {refusal}", refusal.kind));
                call.latest = Some(Err(refusal.clone()));
                Some(refused(&refusal))
            }
            Ok(result) if method == Method::Start => {
                call.job = Some(protocol::decode::<Started>("start", result)?.job);
                Some("replies".into())
            }
            Ok(result) => {
                let outcome = protocol::decode::<Outcome>(&method.to_string(), result)?.without_inferences();
                let is_detached = method == Method::Run && outcome.status == CallStatus::Running;
                if is_detached && outcome.job.is_none() && self.declares.jobs {
                    return Err("the result of `run` has status `running` and no `job`".into());
                }
                answer.status = Some(outcome.status.into());
                answer.exit_code = outcome.exit_code;
                answer.signalled = outcome.signal.is_some();
                let is_news = method != Method::Read || call.status() != Some(outcome.status);
                let news = is_news.then(|| format!("replies `{}`", outcome.status));
                self.take_outcome(id, outcome, at);
                news
            }
        };
        self.calls[id].answer = Some(*answer);
        Ok(news)
    }

    fn take_outcome(&mut self, id: CallId, mut outcome: Outcome, at: Instant) {
        let reads = self.declares.reads;
        let is_new_page = reads == Reads::Incremental && flood::is_in(&outcome.stdout.text);
        if is_new_page && !self.probes_of(id).any(|probe| probe.is_alive() && probe.is_chatty()) {
            self.touch(at);
        }
        let call = &mut self.calls[id];
        // A runner may let go of a job's output once its end has been read. ACP has it kept until the release.
        let may_be_gone = call.was_seen_ended && !self.declares.acp;
        outcome.stdout = call.stdout.take(outcome.stdout, reads, may_be_gone, &self.redactor);
        outcome.stderr = outcome.stderr.map(|stderr| call.stderr.take(stderr, reads, may_be_gone, &self.redactor));
        let raw = match outcome.raw.take() {
            Some(Value::String(raw)) => raw,
            Some(raw) => raw.to_string(),
            None => serde_json::json!(outcome).to_string(),
        };
        call.raw = (!outcome.is_adapters_own()).then(|| self.redactor.excerpt(&raw, RAW_BYTES));
        if outcome.status == CallStatus::Running && call.job.is_none() && self.declares.jobs {
            call.job = outcome.job.take();
        }
        let has_ended = outcome.status != CallStatus::Running;
        let is_jobs_end = has_ended && !call.was_seen_ended && call.job.is_some();
        call.was_seen_ended |= has_ended;
        call.latest = Some(Ok(outcome));
        if is_jobs_end {
            self.calls[id].bytes_at_end = Some(self.printed_bytes(id));
        }
    }
}

fn refused(refusal: &Refusal) -> String {
    format!("answers with the error `{}`", refusal.kind)
}
