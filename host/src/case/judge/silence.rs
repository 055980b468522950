//! Whose doing a silence or an overrun is: the runner's, the adapter's, or the case's own slowness.

use std::time::Duration;

use tokio::time::Instant;

use super::{CLEANUP, Errand, Halt, Judge, REPLY, Ruling};
use crate::case::handles::{CallId, ProbeId};
use crate::case::record::{Method, Request, RunnerLook};
use crate::case::verdict::{Miss, Role, Verdict};
use crate::model::declares::AtDeadline;
use crate::model::gap::Gap;
use crate::model::kind::{Circumstance, Kind, Symptom};
use crate::model::protocol::{CallStatus, ErrorKind};
use crate::model::text::seconds;
use crate::probe::wire::Action;

/// A call that says nothing for this long before its deadline was not short of time.
const STUCK: Duration = Duration::from_secs(5);
/// A deadline that is no further off than this is waited for, since it may bring the missing reply.
const NEAR_DEADLINE: Duration = Duration::from_secs(30);

fn returns_in_time(request: &Request) -> String {
    let what = if request.method == Method::Run { "the call".into() } else { format!("`{}`", request.method) };
    format!("{what} returns within {}", seconds(REPLY))
}

impl Judge<'_> {
    /// A hang is a reply that comes once the host has let go of everything. Silence even then could as well be the
    /// adapter's.
    pub(super) fn diagnose_silence(&self, request: &Request) -> Ruling<Verdict> {
        let (record, call) = (self.record, request.call());
        let released = record.runner.released.ok_or(Halt::Do(Errand::EndProbes))?;
        let Some(reply) = &request.reply else { return self.last_resorts(request, released) };
        let first = call.and_then(|call| record.calls[call].probes.first());
        if let Some(&unstarted) = first.filter(|&&probe| record.probes[probe].up.is_none()) {
            return Ok(self.absence(unstarted).into());
        }
        let (waited, later) = (seconds(released.at - request.at), seconds(reply.at - released.at));
        let observed = if record.probes.iter().any(|probe| probe.call.is_some() && probe.was_alive(released.at)) {
            let holders = record.survivors(released.at);
            format!(
                "no reply for {waited}, while {holders}; it came {later} after the suite had ended the command's processes"
            )
        } else {
            let although = if first.is_some() { ", although the command had ended" } else { "" };
            format!("no reply for {waited}{although}; it came {later} later")
        };
        // A request about a whole session, such as `close`, waits for whatever it has failed to end.
        let mut concerned = record.calls.ids().filter(|&it| call.is_none_or(|call| call == it));
        let kind = match (concerned.find_map(|call| self.survivor_of_stop(call, released.at)), call) {
            (Some(survivor), _) => self.kind_of_survivor(survivor),
            (None, Some(call)) => self.kind_of_wait(Symptom::NoReply, call, released.at),
            (None, None) => Symptom::NoReply.into(),
        };
        Ok(Miss::late(kind, returns_in_time(request), observed).into())
    }

    /// Waits for the call's deadline, cancels it, and only then gives up on a reply. Behind an adapter that is known to pass
    /// every reply on, that is the runner's hang.
    fn last_resorts(&self, request: &Request, released: RunnerLook) -> Ruling<Verdict> {
        let (record, bound) = (self.record, self.tempo.allowance + CLEANUP);
        let deadline = request.call().and_then(|call| record.calls[call].deadline_at());
        let deadline = deadline.filter(|deadline| *deadline < released.at + NEAR_DEADLINE).unwrap_or(released.at);
        self.until(deadline.max(released.at) + bound, false)?;
        if request.method == Method::Run
            && record.declares.cancel
            && let Some(call) = request.call()
        {
            let is_last_resort = |it: &&Request| it.method == Method::Cancel && it.at >= released.at;
            let cancel = record.requests.values().find(is_last_resort).ok_or(Halt::Do(Errand::Cancel(call)))?;
            self.until(cancel.at + bound, false)?;
        }
        let look =
            record.runner.last_look.filter(|look| look.at > released.at).ok_or(Halt::Do(Errand::LookAtRunner))?;
        let why = if look.is_suspended {
            "; the runner's process is stopped"
        } else if look.cpu.saturating_sub(released.cpu) > (look.at - released.at) / 10 {
            "; the runner was still busy on the processor"
        } else {
            ", even after the host had ended every probe"
        };
        let silence = format!("no reply to `{}` in {}{why}", request.method, seconds(look.at - request.at));
        let first = request.call().and_then(|call| record.calls[call].probes.first());
        Ok(match (request.call(), first) {
            (None, _) => Verdict::Error(silence),
            _ if !record.has_own_adapter || look.is_suspended => Verdict::Error(silence),
            (_, Some(&probe)) if record.probes[probe].up.is_none() => self.absence(probe).into(),
            (Some(call), _) => {
                Miss::late(self.kind_of_wait(Symptom::NoReply, call, released.at), returns_in_time(request), silence)
                    .into()
            }
        })
    }

    /// A process that was alive at this moment, although the runner was to have ended it and could reach it.
    pub(super) fn survivor_of_stop(&self, call: CallId, at: Instant) -> Option<ProbeId> {
        let (record, probes) = (self.record, &self.record.calls[call].probes);
        let is_due = [record.stop_of(call).map(|stop| stop.at), record.calls[call].fires_at()]
            .into_iter()
            .flatten()
            .any(|due| due < at);
        probes.iter().copied().find(|&probe| is_due && record.probes[probe].was_alive(at) && !self.has_escaped(probe))
    }

    /// For a call whose end had not been reported by this moment.
    pub(super) fn kind_of_wait(&self, symptom: Symptom, call: CallId, at: Instant) -> Kind {
        let probes = self.record.probes_of(call);
        let holders = probes.clone().filter(|probe| probe.was_alive(at));
        let is_working = holders.clone().any(|probe| probe.parent.is_none() && !probe.trails);
        let is_stopped = self.record.stop_of(call).is_some_and(|stop| stop.at < at);
        let is_held = !is_stopped && !is_working && holders.clone().next().is_some();
        let mut kind = self.kind_of_call(symptom, call).with([
            (Circumstance::PipeHeld, is_held),
            (Circumstance::Running, is_working),
            (Circumstance::Chatty, holders.clone().any(|probe| probe.is_chatty())),
            (Circumstance::NoNewline, probes.clone().any(|probe| probe.ends_mid_line())),
            (Circumstance::Unstarted, self.is_unstarted(call)),
            (Circumstance::Builtin, self.record.calls[call].is_for_the_shell()),
            (Circumstance::Signal, probes.clone().any(|it| matches!(it.last_steps(), Some((Action::Die(_), _))))),
        ]);
        // A job whose writer is held up rightly reads as running. The trouble is the same as in the foreground.
        if symptom == Symptom::NeverEnds && is_working && kind.has(Circumstance::Flood) {
            kind.symptom = Symptom::NoReply;
        }
        // The cancel that the host sends as a last resort is no part of what happened.
        if self.record.calls[call].stop.is_some_and(|stop| stop.at >= at) {
            kind.circumstances.retain(|it| ![Circumstance::Stopped, Circumstance::Cancel].contains(it));
        }
        kind
    }

    /// Judges a call that ran into a deadline which was not meant to fire.
    pub(super) fn deadline_was_meant(&self, id: CallId) -> Ruling {
        let (record, call) = (self.record, &self.record.calls[id]);
        let timed_out = call.status() == Some(CallStatus::TimedOut);
        let replied = call.awaited.and_then(|request| record.reply(request)).map(|reply| reply.at);
        let (Some(deadline), Some(replied), None) = (call.deadline, replied, call.fires_at()) else { return Ok(()) };
        // One that fired far too early is wrong content, which the fixture judges.
        let due = call.sent + deadline.mul_f64(0.9).min(REPLY);
        if call.is_job() || replied < due || !(timed_out || call.status() == Some(CallStatus::Running)) {
            return Ok(());
        }
        if let Some(&probe) = call.probes.first().filter(|&&probe| record.probes[probe].up.is_none()) {
            return Err(self.absence(probe).into());
        }
        if !self.was_stuck(id) {
            return if timed_out { Err(self.out_of_time(id).into()) } else { Ok(()) };
        }
        let kind = match self.survivor_of_stop(id, due) {
            Some(survivor) => self.kind_of_survivor(survivor),
            None => self.kind_of_wait(Symptom::NoReply, id, due),
        };
        let observed = format!("it ran into its deadline of {}, while {}", seconds(deadline), record.survivors(due));
        Err(Miss::late(kind, "the call returns when its command has ended", observed).into())
    }

    /// What kept an everyday command, which ends at once, from coming to an end.
    pub fn overrun_of(&self, id: CallId) -> Option<String> {
        let call = &self.record.calls[id];
        let replied = call.awaited.and_then(|request| self.record.reply(request)).map(|reply| reply.at);
        let took = if call.job.is_some() { self.now } else { replied.unwrap_or(self.now) } - call.sent;
        let is_unfinished = matches!(call.status(), Some(CallStatus::TimedOut | CallStatus::Running));
        let has_overrun = is_unfinished && took >= call.deadline.map_or(REPLY / 10, |deadline| deadline / 2);
        let account = || format!("the call had not ended after {}; {}", seconds(took), self.record.account_of(id));
        (replied.is_none() || has_overrun).then(account)
    }

    /// Whether nothing had happened for long when the call's deadline came.
    fn was_stuck(&self, id: CallId) -> bool {
        let call = &self.record.calls[id];
        call.deadline.zip(call.deadline_at()).is_some_and(|(deadline, at)| {
            deadline >= Duration::from_secs(1) && at - call.active_before_deadline >= STUCK.min(deadline / 2)
        })
    }

    pub(super) fn out_of_time(&self, id: CallId) -> Verdict {
        let deadline = seconds(self.record.calls[id].deadline.unwrap_or_default());
        let why = format!("a deadline of {deadline} fired before the scenario was over");
        let is_fixed = self.record.declares.fixed_timeout().is_some();
        if is_fixed && self.tempo.is_last_stretch { Verdict::unsupported(why) } else { Verdict::Unmet(why) }
    }

    /// Lets a miss through, unless it could come from a call that the adapter gave up on, from the case's own slowness,
    /// or from a deadline that the runner has not declared.
    pub fn vet(&self, miss: Miss) -> Verdict {
        let record = self.record;
        let calls = || record.calls.ids().map(|id| (id, &record.calls[id]));
        let given_up =
            calls().find(|(_, call)| call.refusal().is_some_and(|error| error.kind == ErrorKind::Unsupported));
        if let Some(Err(unsupported)) = given_up.map(|(id, _)| self.not_refused(id)) {
            return unsupported;
        }
        // A ConPTY redraws what is printed, so the text that comes out of one says nothing against the runner.
        let is_about_text =
            matches!(miss.kind.symptom, Symptom::LostOutput | Symptom::StrayOutput | Symptom::ChangedOutput)
                || miss.kind.symptom == Symptom::Other
                    && record.probes.iter().any(|it| it.flood_bytes > 0 || !it.prints.is_empty());
        if is_about_text && record.was_redrawn() {
            return Verdict::lacking(Gap::OutOfReach, "the command's output went through a ConPTY, which redraws it");
        }
        if let Some(undeclared) = self.undeclared_deadline() {
            return undeclared.into();
        }
        let is_about_a_start = matches!(miss.kind.symptom, Symptom::NotStarted | Symptom::EndedEarly);
        let at = record.runner.released.map_or(self.now, |released| released.at);
        let overran = calls().find(|&(id, call)| {
            let stopped_in_time = call.stop.is_some_and(|stop| Some(stop.at) <= call.deadline_at());
            let is_cut_off = call.latest.is_none() || call.status() == Some(CallStatus::TimedOut);
            let is_in_the_way = match call.fires_at() {
                None => is_cut_off && !self.was_stuck(id),
                Some(_) => is_about_a_start && miss.role != Role::Claim && miss.kind.has(Circumstance::Deadline),
            };
            call.deadline_at().is_some_and(|deadline| deadline <= at) && !stopped_in_time && is_in_the_way
        });
        overran.map_or_else(|| miss.into(), |(id, _)| self.out_of_time(id))
    }

    /// A command that was still running when a runner that declares no deadline timed it out.
    fn undeclared_deadline(&self) -> Option<Miss> {
        let record = self.record;
        let was_timed_out = |&id: &CallId| {
            let call = &record.calls[id];
            let was_running = record.probes_of(id).next().is_some_and(|it| it.up.is_some() && !it.has_finished());
            call.deadline.is_none() && call.status() == Some(CallStatus::TimedOut) && was_running
        };
        if record.declares.timeout != AtDeadline::None {
            return None;
        }
        let call = record.calls.ids().find(was_timed_out)?;
        let after = record.calls[call].answer.map_or(0, |answer| answer.elapsed_ms);
        let observed = format!("{} after {}", record.account_of(call), seconds(Duration::from_millis(after)));
        Some(Miss::wrong(
            Symptom::FalseDeclaration,
            "no command is timed out, since the runner declares no timeout",
            observed,
        ))
    }
}
