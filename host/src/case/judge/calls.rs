//! Rulings on a call: its replies, its end, and whether there is a result to look at.

use std::time::Duration;

use tokio::time::Instant;

use super::{CLEANUP, Errand, Halt, Held, Judge, OVERDUE, REPLY, Ruling};
use crate::case::handles::{CallId, RequestId, TextId};
use crate::case::record::{LARGEST_REPLY, Method};
use crate::case::verdict::{Miss, Role, Verdict, misuse};
use crate::model::contract::output::Source;
use crate::model::contract::runner::{Answer, Way};
use crate::model::contract::types::Status;
use crate::model::declares::Reads;
use crate::model::gap::Gap;
use crate::model::kind::{Circumstance, Symptom};
use crate::model::protocol::{CallStatus, ErrorKind, Outcome};
use crate::model::text::seconds;

/// The bytes of a flood that a runner and its adapter, between them, are expected to make into a reply each second.
const SLOWEST_PACKING: u64 = 16 << 20;

impl Judge<'_> {
    /// Waits for a reply. The adapter's own error, and no reply at all, settle the case.
    pub fn reply(&self, id: RequestId) -> Ruling<Answer> {
        let record = self.record;
        let Some(request) = record.requests.get(&id) else { return Ok(misuse("waited for no request")?) };
        let fires_at = request.call().and_then(|call| record.calls[call].fires_at());
        let earliest = match (request.method, fires_at) {
            (Method::Run | Method::Wait, Some(at)) => at,
            _ => request.at,
        };
        let is_in_time = |at: Instant| record.runner.released.is_none_or(|released| at < released.at);
        let reply = request.reply.as_ref().filter(|reply| is_in_time(reply.at));
        if record.runner.released.is_none() {
            let is_plain_wait = |&call: &CallId| reply.is_none() && self.survivor_of_stop(call, self.now).is_none();
            if let Some(call) = request.call().filter(is_plain_wait) {
                self.unless_known(record.active.max(earliest), self.kind_of_wait(Symptom::NoReply, call, self.now))?;
            }
            let probes = request.call().into_iter().flat_map(|call| record.probes_of(call));
            let printed: u64 = probes.filter(|probe| probe.ended.is_some()).map(|probe| probe.flood_bytes).sum();
            self.await_reply(record.active.max(earliest), printed, reply.is_some())?;
        }
        let Some(reply) = reply else { return Err(self.diagnose_silence(request)?.into()) };
        match &reply.refusal {
            Some(error) if error.kind == ErrorKind::Adapter => {
                let problem =
                    format!("the adapter failed at `{}`: {}", request.method, record.redacted(&error.message));
                Err(Verdict::Error(problem).into())
            }
            _ => Ok(reply.answer),
        }
    }

    /// A reply about a flood is real work, so its bound grows with the flood, and by the time that a busy machine has kept
    /// the runner off the processor.
    fn await_reply(&self, from: Instant, printed: u64, has_come: bool) -> Ruling {
        let packing = Duration::from_secs(printed / SLOWEST_PACKING);
        if packing.is_zero() {
            return self.within(from, REPLY, has_come).map(drop);
        }
        let look = self.record.runner.last_look;
        let bound = REPLY + packing + look.map_or(Duration::ZERO, |look| look.queued);
        let is_look_stale = look.is_none_or(|look| look.at < from + self.tempo.allowance + bound);
        if !self.within(from, bound, has_come)? && is_look_stale { Err(Halt::Do(Errand::LookAtRunner)) } else { Ok(()) }
    }

    /// A command that the runner refuses by policy cannot be judged.
    pub fn not_refused(&self, id: CallId) -> Result<(), Verdict> {
        let Some(error) = self.record.calls[id].refusal() else { return Ok(()) };
        let said = self.record.redacted(&error.message);
        match error.kind {
            ErrorKind::Unsupported => {
                Err(Verdict::lacking(Gap::Unsendable, format!("the runner cannot be asked for this: {said}")))
            }
            ErrorKind::Refused | ErrorKind::JobLimit => {
                Err(Verdict::lacking(Gap::Refused, format!("the runner refused the command: {said}")))
            }
            ErrorKind::Adapter => Err(Verdict::Error(format!("the adapter failed: {said}"))),
            _ => Ok(()),
        }
    }

    /// The adapter's own word for a cancelled call is nothing to judge.
    pub(super) fn was_answered(&self, id: CallId) -> Result<(), Verdict> {
        let was_cancelled = self.record.calls[id].stop.is_some_and(|stop| stop.by == Circumstance::Cancel);
        if was_cancelled && self.record.declares.cancel_is_notice {
            return Err(Verdict::unsupported("a cancelled call gets no result"));
        }
        Ok(())
    }

    /// `None` if the request was not answered with an error.
    pub fn verdict_on_refusal(&self, request: RequestId, what: &str) -> Option<Verdict> {
        let error = self.record.refusal_of(request)?;
        let said =
            format!("{what} was answered with the error `{}`: {}", error.kind, self.record.redacted(&error.message));
        Some(match error.kind {
            ErrorKind::Refused | ErrorKind::Unsupported => Verdict::lacking(Gap::Refused, said),
            _ => Verdict::Error(said),
        })
    }

    /// The call's job. For a `run` that means waiting for it to detach.
    pub fn job(&self, id: CallId) -> Ruling<&str> {
        let call = &self.record.calls[id];
        if let (None, Some(request)) = (&call.job, call.awaited) {
            self.reply(request)?;
        }
        self.not_refused(id)?;
        let said = || self.record.account_of(id);
        match &call.job {
            Some(job) => Ok(job),
            None if call.way == Way::Detach => {
                let expected = "at its deadline the call returns `running`, with a job";
                Err(Miss::wrong(self.kind_of_call(Symptom::JobLost, id), expected, said()).into())
            }
            None if call.is_job() => {
                let miss = Miss::wrong(self.kind_of_call(Symptom::NotStarted, id), "the job starts", said());
                Err(miss.in_role(Role::Precondition).into())
            }
            None => Ok(misuse("treated a foreground call as a job")?),
        }
    }

    /// Has the host read the job since the question was put, and gives the time at which that read was sent.
    pub(super) fn fresh_read(&self, id: CallId) -> Ruling<Instant> {
        self.job(id)?;
        let poll = self.record.calls[id].poll.and_then(|poll| Some((poll, self.record.requests.get(&poll)?.at)));
        let (poll, sent) = poll.filter(|(_, sent)| *sent >= self.asked).ok_or(Halt::Do(Errand::ReadJob(id)))?;
        self.reply(poll).map(|_| sent)
    }

    /// Reads the job again and again, and returns only once a read that was sent after `due` has been answered.
    fn poll_until(&self, id: CallId, due: Instant) -> Ruling {
        if self.fresh_read(id)? > due {
            return Ok(());
        }
        let answered = self.record.calls[id].poll.and_then(|poll| self.record.reply(poll));
        self.next_poll(answered.map_or(self.now, |reply| reply.at))?;
        Err(Halt::Do(Errand::ReadJob(id)))
    }

    /// Waits for the end of the call, and gives the runner's last word on it.
    pub fn finish(&self, id: CallId) -> Ruling<Answer> {
        let (record, call) = (self.record, &self.record.calls[id]);
        if let Some(request) = call.stop.and_then(|stop| stop.request) {
            self.reply(request)?;
        }
        let Some(request) = call.awaited else { return Ok(misuse("waited for a job that was never started")?) };
        let answer = self.reply(request)?;
        self.deadline_was_meant(id)?;
        let detached_on_purpose = call.way == Way::Detach && call.stop.is_none();
        let is_open = answer.status.is_none_or(|status| status == Status::Running) && answer.error.is_none();
        if call.job.is_none() || detached_on_purpose || !is_open {
            return self.job_is_known(id).map(|()| answer);
        }
        if record.declares.jobs_lack_status {
            return Err(Verdict::unsupported("the runner never says that a job has ended").into());
        }
        // Some runners forget a job once its end has been read, so that is read only once.
        if call.is_over() {
            return self.job_is_known(id).map(|()| call.answer.unwrap_or(answer));
        }
        let quiet_since = call.fires_at().map_or(record.active, |deadline| deadline.max(record.active));
        if self.fresh_read(id)? > quiet_since + self.tempo.allowance + OVERDUE
            && self.survivor_of_stop(id, self.now).is_none()
        {
            self.unless_known(quiet_since, self.kind_of_wait(Symptom::NeverEnds, id, self.now))?;
        }
        self.poll_until(id, quiet_since + self.tempo.allowance + REPLY)?;
        let observed = format!("it still read as `running` {} later; {}", seconds(REPLY), record.survivors(self.now));
        let kind = match self.survivor_of_stop(id, self.now) {
            Some(survivor) => self.answers(survivor, self.asked).map(|_| self.kind_of_survivor(survivor))?,
            None => self.kind_of_wait(Symptom::NeverEnds, id, self.now),
        };
        Err(Miss::late(kind, "the job's status follows the end of its command", observed).into())
    }

    /// A runner may forget a job once it has reported its end, or once the session has let go of it.
    fn job_is_known(&self, id: CallId) -> Ruling {
        let call = &self.record.calls[id];
        let is_forgotten =
            call.job.is_some() && call.refusal().is_some_and(|error| error.kind == ErrorKind::UnknownJob);
        let was_let_go = self.record.stop_of(id).is_some_and(|stop| stop.ends_every_job());
        if !is_forgotten || call.was_seen_ended || was_let_go || call.awaited.is_none() {
            return Ok(());
        }
        let kind = self.kind_of_result(Symptom::JobLost, id)?;
        Err(Miss::wrong(kind, "the job can be read until its end has been", self.record.account_of(id)).into())
    }

    /// Makes sure that there is an outcome to look at.
    pub fn outcome(&self, id: CallId) -> Ruling {
        let call = &self.record.calls[id];
        // A read that overtook the kill would show output that the kill then drops.
        if call.stop.is_some() || !call.is_job() && call.job.is_none() {
            self.finish(id)?;
        } else if call.latest.is_none() && !call.oversized {
            self.fresh_read(id)?;
        }
        self.not_refused(id)?;
        self.was_answered(id)?;
        if call.outcome().is_some_and(Outcome::is_adapters_own) {
            return Err(Verdict::unsupported("the cancelled call gave no result").into());
        }
        self.job_is_known(id)?;
        if call.oversized {
            let why =
                format!("the reply was larger than {} MiB, which is more than the suite reads", LARGEST_REPLY >> 20);
            return Err(Verdict::unsupported(why).into());
        }
        if call.is_over()
            && let Some(&first) = call.probes.first()
        {
            self.started(first)?;
        }
        if call.refusal().is_some() {
            let (kind, expected) =
                (self.kind_of_result(Symptom::ErrorReply, id)?, "a result with the command's output and status");
            return Err(Miss::wrong(kind, expected, self.record.account_of(id)).into());
        }
        Ok(())
    }

    /// The same with all of the output: it reads on while a job that has ended still gives pages of a flood.
    pub fn whole_outcome(&self, id: CallId) -> Ruling {
        self.outcome(id)?;
        let call = &self.record.calls[id];
        if let (Some(page), Some(_)) = (call.poll, call.paging_since) {
            self.reply(page)?;
        }
        let is_paged = self.record.declares.reads == Reads::Incremental && call.job.is_some() && call.is_over();
        if !is_paged || !(call.stdout.has_more || call.stderr.has_more) {
            return Ok(());
        }
        if call.paging_since.is_some_and(|since| since + REPLY < self.now) {
            Err(Verdict::unsupported("the runner gives a job's output in pages too small to read it all"))?;
        }
        Err(Halt::Do(Errand::ReadPage(id)))
    }

    /// The same, or a reply with no sign of failure for a command that never started, whose words may be a refusal.
    pub fn whole_outcome_or_refusal(&self, id: CallId) -> Ruling {
        let call = &self.record.calls[id];
        match (call.status(), call.probes.first()) {
            (Some(CallStatus::Ended | CallStatus::Done), Some(&first)) if !self.does_start(first)? => Ok(()),
            _ => self.whole_outcome(id),
        }
    }

    /// Has the host read the spill files that the call names, since the latest reply about it.
    pub fn spills(&self, id: CallId) -> Ruling {
        let call = &self.record.calls[id];
        let replied = call.poll.and_then(|poll| self.record.reply(poll)).map_or(self.asked, |reply| reply.at);
        let is_read = call.spills.as_ref().is_some_and(|(at, _)| *at >= replied.max(self.asked));
        if is_read || self.record.spill_paths(id).is_empty() { Ok(()) } else { Err(Halt::Do(Errand::ReadSpills(id))) }
    }

    pub fn occurrences(&self, id: CallId, source: Source, text: TextId) -> Ruling<Vec<u64>> {
        self.outcome(id)?;
        if source == Source::Spill {
            self.spills(id)?;
        }
        Ok(self.record.occurrences(id, source, text))
    }

    pub(super) fn exits(&self, id: CallId, code: u8) -> Ruling<Held> {
        self.finish(id)?;
        self.outcome(id)?;
        let (status, said) = self.record.calls[id].outcome().map(|it| (it.status, it.exit_code)).unwrap_or_default();
        let fitting = if code == 0 { CallStatus::Done } else { CallStatus::Failed };
        let fits = [fitting, CallStatus::Ended].contains(&status) && said.is_none_or(|said| said == i64::from(code));
        if fits && said.is_none() && status != CallStatus::Done {
            return Ok(Held::Unsaid(format!("the runner gives no exit code{}", self.record.unread_in(id))));
        }
        if fits { Ok(Held::Yes) } else { self.wrong_status(id, format!("`{fitting}`, with exit code {code}")) }
    }

    pub(super) fn has_status(&self, id: CallId, status: Status) -> Ruling<Held> {
        if status == Status::Running && self.record.calls[id].is_job() {
            self.fresh_read(id)?;
        } else {
            self.finish(id)?;
        }
        self.outcome(id)?;
        let (said, status) = (self.record.calls[id].status(), CallStatus::from(status));
        if said == Some(CallStatus::Ended) && status != CallStatus::Running {
            let why = format!("the runner does not say how a command ended{}", self.record.unread_in(id));
            return Err(Verdict::lacking(Gap::Status, why).into());
        }
        if said == Some(status) { Ok(Held::Yes) } else { self.wrong_status(id, format!("the status is `{status}`")) }
    }

    fn wrong_status(&self, id: CallId, expected: String) -> Ruling<Held> {
        let observed = self.record.account_of(id) + &self.record.unread_in(id);
        Ok(Held::No(Miss::wrong(self.kind_of_result(Symptom::WrongStatus, id)?, expected, observed)))
    }

    pub(super) fn shows(&self, id: CallId, source: Source, text: TextId) -> Ruling<Held> {
        let record = self.record;
        if record.material.texts[text].typed {
            return Ok(misuse("expected output that it had also given to the runner, so an echo would pass")?);
        }
        let Some(printer) = record.probes.ids().find(|&probe| record.probes[probe].does_print(text)) else {
            return Ok(misuse("expected output that no probe prints")?);
        };
        let is_shown = !self.occurrences(id, source, text)?.is_empty();
        self.started(printer)?;
        if is_shown {
            return Ok(Held::Yes);
        }
        // A job's output may trail its status, so it is read again until the bound.
        let is_job = record.calls[id].job.is_some();
        if is_job {
            let patience = if record.probes[printer].is_settled() { CLEANUP } else { REPLY };
            self.poll_until(id, record.active + self.tempo.allowance + patience)?;
        }
        let kind = if record.occurrences(id, Source::Anywhere, text).is_empty() {
            self.kind_of_lost_text(id, printer, text)?
        } else {
            self.kind_of_call(Symptom::StrayOutput, id)
        };
        let trouble =
            record.probes[printer].trouble.as_ref().map(|trouble| format!("; the write had failed: {trouble}"));
        let expected = format!("{} has {}", place(source), record.description_of(text));
        let observed = record.excerpt(id, source) + &trouble.unwrap_or_default() + &record.unread_in(id);
        Ok(Held::No(Miss { is_late: is_job, ..Miss::wrong(kind, expected, observed) }))
    }

    pub(super) fn omits(&self, id: CallId, source: Source, text: TextId) -> Ruling<Held> {
        Ok(Held::unless(!self.occurrences(id, source, text)?.is_empty(), || {
            let expected = format!("{} lacks {}", place(source), self.record.description_of(text));
            Miss::wrong(self.kind_of_call(Symptom::StrayOutput, id), expected, self.record.excerpt(id, source))
        }))
    }
}

fn place(source: Source) -> &'static str {
    match source {
        Source::Anywhere => "the output",
        Source::Stdout => "stdout",
        Source::Stderr => "stderr",
        Source::Spill => "the spill file",
    }
}
