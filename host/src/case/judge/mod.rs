//! The judge: a pure function from the record, and the time, to a ruling.
//!
//! It never waits. Where the record is not yet enough, it says until when to wait or what to find out, and the driver
//! asks again. So each function here reads as straight-line code, in which `?` means "not yet, or not any more".

mod calls;
mod claims;
mod kinds;
mod probes;
mod silence;
#[cfg(test)]
mod tests;

use std::time::Duration;

use tokio::time::Instant;

pub use self::claims::Held;
use super::handles::{CallId, ProbeId};
use super::record::{Fate, Record};
use super::verdict::{Miss, Role, Verdict};
use crate::adapter::connection::Down;
use crate::model::kind::Kind;
use crate::model::text::seconds;

/// How long a reply may take, past the deadline and the declared grace.
pub const REPLY: Duration = Duration::from_secs(10);
/// How long a process may outlive the reply that says it was stopped, past the declared grace.
pub const CLEANUP: Duration = Duration::from_secs(3);
/// How far into a bound the attempt that would confirm a miss is started. Some correct runners take 2 s over a held
/// pipe, and one stall of the machine should not cover two attempts at a short bound.
const OVERDUE: Duration = Duration::from_millis(2200);
/// The same for a reply, where a fresh runner costs next to nothing.
const EARLIEST_OVERDUE: Duration = Duration::from_millis(400);
const SHORTEST_POLL: Duration = Duration::from_millis(2);
pub const LONGEST_POLL: Duration = Duration::from_millis(250);

/// Why there is no answer.
#[derive(Debug, PartialEq)]
pub enum Halt {
    /// Ask again after the next event, or at `until`. From `overdue` on, a miss is likely enough to start confirming it.
    Wait {
        until: Instant,
        overdue: Option<Instant>,
    },
    /// Ask again once this has been done.
    Do(Errand),
    End(Verdict),
}

/// Something that only the driver can find out or do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Errand {
    ReadJob(CallId),
    /// Reads on after a job's end.
    ReadPage(CallId),
    ReadSpills(CallId),
    Cancel(CallId),
    Ping(ProbeId),
    VisitPort(ProbeId),
    EndProbes,
    LookAtRunner,
    LookAtTerminal,
}

pub type Ruling<T = ()> = Result<T, Halt>;

impl From<Verdict> for Halt {
    fn from(verdict: Verdict) -> Self {
        Self::End(verdict)
    }
}

impl From<Miss> for Halt {
    fn from(miss: Miss) -> Self {
        Self::End(miss.into())
    }
}

/// How slow this runner is known to be.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tempo {
    /// What every bound grows by: the declared grace, and the runner's own slowness.
    pub allowance: Duration,
    /// What it takes to start a runner and run one command.
    pub runner_cost: Duration,
    /// No later attempt will have longer deadlines.
    pub is_last_stretch: bool,
}

#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub record: &'a Record,
    pub tempo: Tempo,
    /// Whether another rule has been seen to miss its bound in this way.
    pub is_known: &'a (dyn Fn(&Kind) -> bool + Sync),
    /// When the question was first put.
    pub asked: Instant,
    pub now: Instant,
}

impl Judge<'_> {
    /// A wait that judges nothing. It gives `done`, once that is true or the limit has come.
    pub fn until(&self, limit: Instant, done: bool) -> Ruling<bool> {
        self.wait(limit, None, done)
    }

    /// The same for a bound of `length` after `from`, which grows by the runner's allowance.
    fn within(&self, from: Instant, length: Duration, done: bool) -> Ruling<bool> {
        let from = from + self.tempo.allowance;
        let overdue =
            if length < REPLY { OVERDUE } else { (self.tempo.runner_cost * 10).clamp(EARLIEST_OVERDUE, OVERDUE) };
        self.wait(from + length, Some(from + overdue), done)
    }

    /// Ends a silence since `from` that has grown long, if it is of a kind that the run has confirmed already. The case is
    /// then blocked, so the rest of the bound could show nothing.
    pub fn unless_known(&self, from: Instant, kind: Kind) -> Ruling {
        if !(self.is_known)(&kind) {
            return Ok(());
        }
        self.until(from + self.tempo.allowance + OVERDUE, false)?;
        let observed = format!("no end had been reported after {}, as with that rule", seconds(self.now - from));
        Err(Miss { is_cut_short: true, ..Miss::late(kind, "the call comes to an end", observed) }.into())
    }

    /// The bound on a reply, since anything last happened.
    pub fn patiently(&self, done: bool) -> Ruling<bool> {
        self.within(self.record.active, REPLY, done)
    }

    fn wait(&self, until: Instant, overdue: Option<Instant>, done: bool) -> Ruling<bool> {
        if done {
            return Ok(true);
        }
        self.runner_is_up()?;
        if self.now < until { Err(Halt::Wait { until, overdue }) } else { Ok(false) }
    }

    /// Waits out the gap after a poll, which grows with the silence.
    pub fn next_poll(&self, last: Instant) -> Ruling {
        let gap = (last.saturating_duration_since(self.record.active) / 2).clamp(SHORTEST_POLL, LONGEST_POLL);
        self.wait(last + gap, Some(self.record.active + self.tempo.allowance + OVERDUE), false).map(drop)
    }

    /// Whether a fixture that polls should go on.
    pub fn keeps_waiting(&self) -> Ruling<bool> {
        self.next_poll(self.asked)?;
        Ok(self.now < self.record.active + self.tempo.allowance + CLEANUP)
    }

    /// A dead runner settles the case.
    pub fn runner_is_up(&self) -> Result<(), Verdict> {
        let runner = &self.record.runner;
        match (&runner.down, runner.fate) {
            (None, _) | (Some(Down::Exited(_) | Down::Closed), Fate::EndedOnPurpose(_)) => Ok(()),
            // A machine with a quirk differs in nothing else from the one where the runner has been seen to work.
            (Some(down @ Down::Exited(_)), fate)
                if self.record.is_proven() || !self.record.machine.quirks.is_empty() =>
            {
                let miss = Miss::late(self.kind_of_death(), "the runner stays alive", down.to_string());
                Err(miss.in_role(if fate == Fate::MustSurvive { Role::Claim } else { Role::Step }).into())
            }
            (Some(down), _) => Err(Verdict::Error(self.record.redacted(&down.to_string()))),
        }
    }
}
