//! Rulings on a probe: its start, its life and its end.

use std::time::Duration;

use tokio::time::Instant;

use super::{CLEANUP, Errand, Halt, Held, Judge, REPLY, Ruling};
use crate::case::handles::{CallId, ProbeId};
use crate::case::record::{Look, Stop};
use crate::case::verdict::{Miss, Role, Verdict, misuse};
use crate::model::contract::types::{Signal, Status};
use crate::model::declares::AtDeadline;
use crate::model::kind::{Circumstance, Symptom};
use crate::model::protocol::{CallStatus, ErrorKind};
use crate::model::text::seconds;
use crate::probe::wire::Surroundings;

/// How long a check-in may trail the reply to its call, which comes by another pipe.
const TRAILING_CHECK_IN: Duration = Duration::from_millis(20);
/// A request to stop must have had this long before a deadline, or half of that deadline, to be blamed for doing nothing.
const FAIR_CHANCE: Duration = Duration::from_secs(1);

impl Judge<'_> {
    /// Whether the probe checks in. It waits no longer than there is a chance of that.
    pub fn does_start(&self, id: ProbeId) -> Ruling<bool> {
        let probe = &self.record.probes[id];
        if !probe.is_expected {
            return Ok(misuse("waited for a probe that nothing starts")?);
        }
        let is_up = probe.up.is_some();
        let is_over = probe.call.is_some_and(|call| self.record.calls[call].is_over());
        let was_ended = self.record.runner.down.is_some() && self.runner_is_up().is_ok();
        self.patiently(is_up || is_over || was_ended)?;
        if !is_up && let Some(call) = probe.call {
            self.not_refused(call)?;
            self.until(self.record.active + if probe.trails { CLEANUP } else { TRAILING_CHECK_IN }, false)?;
        }
        Ok(is_up)
    }

    /// The finding for a probe that has not checked in. That says nothing against the runner unless the adapter answers.
    pub(super) fn not_started(&self, id: ProbeId) -> Ruling<Miss> {
        let awaited = self.record.probes[id].call.and_then(|call| self.record.calls[call].awaited);
        match awaited.map(|request| self.reply(request)) {
            None | Some(Ok(_) | Err(Halt::End(Verdict::Miss(_)))) => Ok(self.absence(id)),
            Some(Err(halt)) => Err(halt),
        }
    }

    pub(super) fn absence(&self, id: ProbeId) -> Miss {
        let probe = &self.record.probes[id];
        let earlier_ran =
            self.record.probes.iter().any(|it| it.up.is_some() && it.call.is_some() && it.call < probe.call);
        let expected =
            format!("{} runs{}", probe.name, if earlier_ran { ", as the command before it did" } else { "" });
        Miss::late(self.kind_of_start(Symptom::NotStarted, id), expected, self.record.absence_of(id, self.now))
            .in_role(if earlier_ran { Role::Step } else { Role::Precondition })
    }

    pub fn started(&self, id: ProbeId) -> Ruling {
        let probe = &self.record.probes[id];
        // No reply would tell that a job's deadline has ended it unstarted.
        if let Some(call) = probe.call.map(|call| &self.record.calls[call])
            && let Some(deadline) = call.fires_at()
            && call.is_job()
            && call.stop.is_none()
            && !self.tempo.is_last_stretch
            && !self.until(deadline, probe.up.is_some() || call.is_over())?
        {
            Err(Verdict::Unmet(format!("the deadline came before {} had started", probe.name)))?;
        }
        // Once the host has ended the probes, only the reply is left to wait for.
        if self.record.runner.released.is_none() && self.does_start(id)? || probe.up.is_some() {
            return Ok(());
        }
        Err(self.not_started(id)?.into())
    }

    /// Waits for the probe to start, and then for `has_happened` or the probe's end.
    pub(super) fn after_start(&self, id: ProbeId, has_happened: bool) -> Ruling {
        self.started(id)?;
        self.patiently(has_happened || self.record.probes[id].ended.is_some()).map(drop)
    }

    pub(super) fn setback(&self, id: ProbeId, expected: &str) -> Miss {
        let name = &self.record.probes[id].name;
        Miss::late(self.kind_of_setback(id), format!("{name} {expected}"), self.record.state_of(id))
    }

    pub(super) fn rests(&self, id: ProbeId) -> Ruling<Held> {
        let probe = &self.record.probes[id];
        self.after_start(id, probe.is_settled())?;
        self.await_reason_for_end(id)?;
        Ok(Held::unless(probe.rested.is_none() || !probe.is_alive(), || self.setback(id, "is left to run")))
    }

    /// If a runner that declares no timeout has ended a probe, its reply may be about to say that the call timed out.
    fn await_reason_for_end(&self, id: ProbeId) -> Ruling {
        let probe = &self.record.probes[id];
        let (Some(call), Some(ended)) = (probe.call.map(|call| &self.record.calls[call]), probe.ended) else {
            return Ok(());
        };
        let could_be_timeout =
            self.record.declares.timeout == AtDeadline::None && !call.is_job() && !probe.has_finished();
        self.until(ended + CLEANUP, !could_be_timeout || call.latest.is_some()).map(drop)
    }

    pub fn at_rest(&self, id: ProbeId) -> Ruling {
        match self.rests(id)? {
            Held::No(miss) => Err(miss.in_role(Role::Precondition).into()),
            _ => Ok(()),
        }
    }

    /// Waits until every probe of a call has come to rest, and checks that this was in time to stop it.
    pub fn ready_to_stop(&self, call: CallId) -> Ruling {
        let call = &self.record.calls[call];
        call.probes.iter().try_for_each(|&id| self.after_start(id, self.record.probes[id].is_settled()))?;
        for (&id, probe) in call.probes.iter().map(|id| (id, &self.record.probes[*id])) {
            match (call.fires_at(), probe.rested) {
                (Some(deadline), Some(rested)) if rested < deadline => {}
                (Some(_), _) => Err(Verdict::Unmet(format!("the deadline came before {} was ready", probe.name)))?,
                (None, Some(_)) if probe.is_alive() || probe.has_finished() => {}
                (None, _) => {
                    Err(self.setback(id, "runs until the runner is asked to stop it").in_role(Role::Precondition))?
                }
            }
        }
        Ok(())
    }

    pub fn surroundings(&self, id: ProbeId) -> Ruling<&Surroundings> {
        let probe = &self.record.probes[id];
        self.after_start(id, probe.found.is_some())?;
        probe.found.as_ref().ok_or_else(|| self.setback(id, "gets to look around").in_role(Role::Precondition).into())
    }

    /// Pings the probe, unless that has been done since `since`, and says whether it answered.
    pub(super) fn answers(&self, id: ProbeId, since: Instant) -> Ruling<(bool, Look)> {
        let probe = &self.record.probes[id];
        let look = probe.look.filter(|look| look.at >= since).ok_or(Halt::Do(Errand::Ping(id)))?;
        let has_answered = probe.unanswered_pings == 0;
        self.until(look.at + CLEANUP, has_answered || look.is_suspended || probe.ended.is_some())?;
        Ok((has_answered, look))
    }

    fn serves(&self, id: ProbeId) -> Ruling<bool> {
        let probe = &self.record.probes[id];
        let visit = probe.visit.filter(|(at, _)| *at >= self.asked).map(|(_, was_greeted)| was_greeted);
        if probe.listening { visit.ok_or(Halt::Do(Errand::VisitPort(id))) } else { Ok(false) }
    }

    pub(super) fn lives(&self, id: ProbeId) -> Ruling<Held> {
        self.rests(id)?;
        let (probe, (has_answered, look)) = (&self.record.probes[id], self.answers(id, self.asked)?);
        let miss = || self.setback(id, "is still running");
        Ok(match (has_answered, probe.is_alive(), look.is_suspended) {
            (true, ..) if self.serves(id)? || !probe.reachable => Held::Yes,
            (true, ..) => Held::No(Miss { observed: "its port no longer answered".into(), ..miss() }),
            (false, true, false) => Err(Verdict::Unmet(format!("{} is alive but does not answer", probe.name)))?,
            (false, true, true) => {
                Held::No(Miss { observed: "it had been suspended".into(), is_late: false, ..miss() })
            }
            (false, false, _) => Held::No(Miss { is_late: false, ..miss() }),
        })
    }

    /// When a stopped probe's time to end begins, and what that moment is called.
    fn start_of_cleanup(&self, id: ProbeId, on_time: bool) -> Ruling<(Instant, &'static str)> {
        let probe = &self.record.probes[id];
        Ok(match probe.call.and_then(|call| self.record.calls[call].stop) {
            Some(Stop { at, by, request: Some(request) }) if !on_time => {
                let replied = self.record.reply(request).map(|reply| reply.at);
                self.within(at, REPLY, probe.ended.is_some() || replied.is_some())?;
                let unanswered = (at + REPLY - CLEANUP, "the time that the runner had to reply");
                let event = if by == Circumstance::Cancel { "the cancel" } else { "the runner's reply" };
                replied.map_or(unanswered, |replied| (replied.max(at), event))
            }
            Some(Stop { at, by: Circumstance::Cancel, .. }) => (at, "the cancel"),
            Some(stop) => (stop.at, "its deadline"),
            None => {
                let event = match probe.call.and_then(|call| self.record.stop_of(call)).map(|stop| stop.by) {
                    Some(Circumstance::Close) => "the session closing",
                    Some(Circumstance::KillAll) => "the request to kill all jobs",
                    Some(Circumstance::RunnerEnded) => "the runner's end",
                    _ => "the step that should end it",
                };
                (self.asked, event)
            }
        })
    }

    pub(super) fn ends(&self, id: ProbeId, on_time: bool) -> Ruling<Held> {
        self.started(id)?;
        let (probe, (from, after)) = (&self.record.probes[id], self.start_of_cleanup(id, on_time)?);
        let bound = CLEANUP + self.tempo.allowance;
        let survival = |observed: String| {
            let expected = format!("{} ends within {} of {after}", probe.name, seconds(bound));
            Held::No(Miss::late(self.kind_of_survivor(id), expected, observed))
        };
        // A probe that was seen alive past its bound has missed that, whatever happens while the host looks closer.
        let was_overdue = probe.look.is_some_and(|look| look.at >= self.asked) && probe.unanswered_pings == 0;
        if !was_overdue && self.within(from, CLEANUP, probe.ended.is_some())? {
            if let Some(observed) = self.ended_by_deadline_instead(id)? {
                return Ok(survival(observed));
            }
            let lingers = probe.reachable && self.serves(id)?;
            return Ok(if lingers { survival("its port still answered".into()) } else { Held::Yes });
        }
        let (has_answered, look) = self.answers(id, self.asked)?;
        if !has_answered && !look.is_suspended {
            let undecided = Verdict::Unmet("a probe neither ended nor answered".into());
            return if probe.is_alive() { Err(undecided.into()) } else { Ok(Held::Yes) };
        }
        probe.call.map_or(Ok(()), |call| self.lasted_until_deadline(call))?;
        Ok(survival(self.record.survivors(look.at) + &self.excuse_or_account(id)?))
    }

    /// A call that failed, or a job that was ended, well before its deadline never met that, so what it left running says nothing about deadlines.
    fn lasted_until_deadline(&self, id: CallId) -> Ruling {
        let call = &self.record.calls[id];
        let reply = call.awaited.and_then(|request| self.record.reply(request));
        let failed = reply.filter(|reply| reply.answer.status == Some(Status::Failed)).map(|reply| reply.at);
        let ended = call.probes.first().filter(|&&first| call.is_job() && !self.record.probes[first].has_finished());
        let (over, how) = match ended {
            Some(&first) => (self.record.probes[first].ended, self.record.state_of(first)),
            None => (failed, self.record.account_of(id)),
        };
        let (Some(deadline), Some(over)) = (call.fires_at(), over) else { return Ok(()) };
        let (took, allowed) = (over - call.sent, deadline - call.sent);
        if took >= allowed.mul_f64(0.9) {
            return Ok(());
        }
        let expected = format!("the call lasts until its deadline of {}", seconds(allowed));
        let observed = format!("after {}, {how}", seconds(took));
        Err(Miss::late(Symptom::EndedEarly, expected, observed).in_role(Role::Precondition).into())
    }

    /// A process's end has a cause. If that was the call's own deadline, the request to stop it did nothing.
    fn ended_by_deadline_instead(&self, id: ProbeId) -> Ruling<Option<String>> {
        let probe = &self.record.probes[id];
        let Some(call_id) = probe.call else { return Ok(None) };
        let call = &self.record.calls[call_id];
        let can_kill = !call.is_job() && call.job.is_none() && call.fires_at().is_none() && !probe.has_finished();
        let (Some(stop), Some(deadline), Some(ended), true) =
            (self.record.stop_of(call_id), call.deadline_at(), probe.ended, can_kill)
        else {
            return Ok(None);
        };
        // A runner starts its timer a little before or after the host does.
        let is_its_doing =
            ended >= deadline || call.status() == Some(CallStatus::TimedOut) && ended + FAIR_CHANCE >= deadline;
        if !is_its_doing {
            return Ok(None);
        }
        if deadline < stop.at + self.tempo.allowance + FAIR_CHANCE.min((deadline - call.sent) / 2) {
            return Err(self.out_of_time(call_id).into());
        }
        let (length, late) = (seconds(deadline - call.sent), seconds(ended - stop.at));
        Ok(Some(format!("it ran on for {late}, until the call's own deadline of {length} ended it")))
    }

    /// What the runner said when it was asked to stop a survivor, unless it never claimed that it could.
    fn excuse_or_account(&self, id: ProbeId) -> Ruling<String> {
        let (record, probe) = (self.record, &self.record.probes[id]);
        let Some((call, request)) = probe.call.and_then(|call| Some((call, record.calls[call].stop?.request?))) else {
            return Ok(String::new());
        };
        if let Some(refused @ Verdict::Unsupported(_)) = self.verdict_on_refusal(request, "the request to stop it") {
            return Err(refused.into());
        }
        if record.calls[call].stop.is_some_and(|stop| stop.by != Circumstance::Kill) {
            return Ok(format!("; {}", record.account_of(call)));
        }
        if let Some(refusal) = record.refusal_of(request).filter(|it| it.kind == ErrorKind::UnknownJob) {
            let observed = format!("the runner answered the kill with: {}", record.redacted(&refusal.message));
            let expected = format!("a kill reaches {}, which is still running", probe.name);
            return Err(Miss::wrong(self.kind_of_result(Symptom::JobLost, call)?, expected, observed).into());
        }
        if probe.ignores(Signal::Interrupt) {
            self.needs_real_kill(&format!("{} ignores it", probe.name))?;
        } else if record.probes_of(call).next().is_some_and(|first| first.has_finished()) {
            self.needs_real_kill("the job had ended")?;
        }
        Ok(match record.reply(request).map(|reply| &reply.refusal) {
            Some(None) => "; the runner said that the kill had succeeded".into(),
            Some(Some(refusal)) => {
                format!("; the runner answered the kill with: {}", record.redacted(&refusal.message))
            }
            None => String::new(),
        })
    }

    /// Stands aside for a runner whose only kill is Ctrl-C, where that can do nothing.
    pub fn needs_real_kill(&self, because: &str) -> Result<(), Verdict> {
        if self.record.declares.kill_only_interrupts {
            return Err(Verdict::unsupported(format!("the runner can only send Ctrl-C, and {because}")));
        }
        Ok(())
    }
}
