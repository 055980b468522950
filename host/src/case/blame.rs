//! Whose fault a silence or an overrun is: the runner's, the adapter's, or the case's own slowness.

use std::time::Duration;

use tokio::time::Instant;

use super::waiting::{CLEANUP, REPLY};
use super::{Case, Flow, Id, Plan, Verdict, finding};
use crate::model::protocol::{CallStatus, ErrorKind};
use crate::model::text::seconds;
use crate::os;

/// A call that says nothing for this long before its deadline was not short of time.
const STUCK: Duration = Duration::from_secs(5);

impl Case {
    /// A hang is a reply that comes once the host has let go of everything. Silence even then could
    /// as well be the adapter's.
    pub(super) async fn diagnose_silence(&mut self, request: u64, method: &str, call: Option<Id>) -> Flow<Verdict> {
        let (holders, waited) = (self.survivors(), self.requests.get(&request).map_or(REPLY, |sent| sent.at.elapsed()));
        let had_holders = self.probes.items.iter().any(|probe| probe.is_alive());
        let unstarted = call
            .and_then(|call| self.calls[call].probes.first().copied())
            .filter(|&probe| self.probes[probe].up.is_none());
        let worked = self.runner_cpu();
        self.freeze();
        self.note_host("ends the probes, to see whether the reply then comes".into());
        self.dismiss_probes();
        let (released, has_reply) = (Instant::now(), |case: &Self| case.has_reply(request));
        let soon = |deadline: &Instant| *deadline < released + REPLY * 3;
        let deadline = call
            .and_then(|call| self.calls[call].deadline_at())
            .filter(soon)
            .map_or(released, |deadline| deadline.max(released));
        self.until(|case| deadline + case.allowance() + CLEANUP, has_reply).await?;
        if let Some(call) = call.filter(|_| !has_reply(self) && method == "run" && self.stage.declares.cancel) {
            self.cancel(call)?;
            self.until(|case| case.active + case.allowance() + CLEANUP, has_reply).await?;
        }
        let Some(replied) = self.replied_at(request) else {
            let stopped = self.runner_process().and_then(|runner| runner.entry()).is_some_and(|entry| entry.stopped);
            let why = if stopped {
                "; the runner's process is stopped"
            } else if self.runner_cpu().saturating_sub(worked) > released.elapsed() / 10 {
                "; the runner was still busy on the processor"
            } else {
                ", even after the host had ended every probe"
            };
            return Ok(Verdict::Error(format!(
                "no reply to `{method}` in {}{why}",
                seconds(waited + released.elapsed())
            )));
        };
        if let Some(probe) = unstarted {
            return Ok(self.never_started(probe));
        }
        let later = seconds(replied.saturating_duration_since(released));
        let observed = if had_holders {
            format!(
                "no reply for {}, while {holders}; it came {later} after the host ended the probes",
                seconds(waited)
            )
        } else {
            format!("no reply for {}, although the command had ended; it came {later} later", seconds(waited))
        };
        Ok(self
            .unless_stalled(Verdict::Late(finding(format!("`{method}` returns within {}", seconds(REPLY)), observed))))
    }

    fn runner_cpu(&self) -> Duration {
        self.runner.iter().flat_map(|runner| runner.warden.members()).map(|member| os::holdings(member.pid).cpu).sum()
    }

    /// Judges a call that ran into a deadline which was not meant to fire.
    pub(super) fn check_deadline_was_meant(&self, id: Id) -> Flow {
        let call = &self.calls[id];
        let timed_out = call.status() == Some(CallStatus::TimedOut);
        let replied = call.awaited.and_then(|request| self.replied_at(request));
        let (Some(deadline), Some(replied), None) = (call.deadline, replied, call.fires_at()) else { return Ok(()) };
        // One that fired far too early is wrong content, which the fixture judges.
        let ran_out = replied - call.sent >= deadline.mul_f64(0.9).min(REPLY);
        if call.is_job() || !ran_out || !(timed_out || call.status() == Some(CallStatus::Running)) {
            return Ok(());
        }
        if let Some(&probe) = call.probes.first().filter(|&&probe| self.probes[probe].up.is_none()) {
            return Err(self.never_started(probe));
        }
        if !self.was_stuck(id) {
            return if timed_out { Err(self.out_of_time(id)) } else { Ok(()) };
        }
        let states: Vec<String> = call.probes.iter().map(|&probe| self.state_of(probe)).collect();
        let observed = format!("it ran into its deadline of {}; {}", seconds(deadline), states.join(", "));
        Err(self.unless_stalled(Verdict::Late(finding(
            "the call returns when its command has ended",
            observed.trim_end_matches("; "),
        ))))
    }

    /// Whether nothing had happened for long when the call's deadline came.
    fn was_stuck(&self, id: Id) -> bool {
        let call = &self.calls[id];
        call.deadline.zip(call.deadline_at()).is_some_and(|(deadline, at)| {
            deadline >= Duration::from_secs(1)
                && at.saturating_duration_since(call.active_before_deadline) >= STUCK.min(deadline / 2)
        })
    }

    fn out_of_time(&self, id: Id) -> Verdict {
        let why = format!(
            "a deadline of {} fired before the scenario was over",
            seconds(self.calls[id].deadline.unwrap_or_default())
        );
        let is_fixed = self.stage.declares.fixed_timeout().is_some();
        if is_fixed && self.plan.stretch == Plan::MAX_STRETCH { Verdict::Unsupported(why) } else { Verdict::Unmet(why) }
    }

    /// Lets an accusation through, unless what was seen could come from a call that the adapter gave up on, or from
    /// the case's own slowness.
    pub(super) fn accuse(&self, verdict: Verdict) -> Verdict {
        let given_up =
            |&id: &Id| matches!(&self.calls[id].latest, Some(Err(error)) if error.kind == ErrorKind::Unsupported);
        if let Some(Err(unsupported)) = self.calls.ids().find(given_up).map(|id| self.check_not_refused(id)) {
            return unsupported;
        }
        let overran = self.calls.ids().find(|&id| {
            let call = &self.calls[id];
            let passed =
                call.fires_at().is_none() && call.deadline_at().is_some_and(|deadline| deadline <= Instant::now());
            let stopped_in_time = call.stopped.is_some_and(|(stopped, _)| Some(stopped) < call.deadline_at());
            let cut_off = call.latest.is_none() || call.status() == Some(CallStatus::TimedOut);
            passed && cut_off && !stopped_in_time && !self.was_stuck(id)
        });
        overran.map_or_else(|| self.unless_stalled(verdict), |id| self.out_of_time(id))
    }

    fn unless_stalled(&self, verdict: Verdict) -> Verdict {
        if matches!(verdict, Verdict::Late(_)) && self.stage.stalls.any_since(self.record.start) {
            return Verdict::Unmet("the host itself stalled, so a missed bound means nothing".into());
        }
        verdict
    }
}
