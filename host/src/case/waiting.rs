//! The case's event loop, and the bounds on its waits.
//!
//! A bound only decides when to stop waiting. A correct runner never makes a case sit one out.

use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::{Instant, sleep_until};

use super::slot::Slot;
use super::{Case, Flow};
use crate::adapter::connection::Incoming;
use crate::model::limits::Limit;

/// How long a reply may take, past the deadline and the declared grace.
pub const REPLY: Duration = Duration::from_secs(10);
/// How long a process may outlive the reply that says it was stopped, past the declared grace.
pub const CLEANUP: Duration = Duration::from_secs(3);
/// How far into a bound the attempt that would confirm a miss is started. Some correct runners take 2 s over a held
/// pipe, and one stall of the machine should not cover two attempts at a short bound.
const OVERDUE: Duration = Duration::from_millis(2200);
/// The same for a reply, where a fresh runner costs next to nothing.
const EARLIEST_OVERDUE: Duration = Duration::from_millis(400);

impl Case {
    /// Handles events until `done`, and says whether that came by `limit`. It is for waits that judge nothing.
    pub(super) async fn until(&mut self, limit: impl Fn(&Self) -> Instant, done: impl Fn(&Self) -> bool) -> Flow<bool> {
        loop {
            self.absorb_all();
            if done(self) {
                return Ok(true);
            }
            self.check_runner()?;
            let limit = limit(self);
            if Instant::now() >= limit {
                return Ok(false);
            }
            tokio::select! {
                Some((id, sighting, at)) = self.sightings.recv() => self.absorb_sighting(id, sighting, at),
                Some(incoming) = async { Some(self.runner.as_mut()?.connection.next().await) } => self.absorb_incoming(incoming),
                () = sleep_until(limit) => {}
            }
        }
    }

    /// The same for a bound of `length` after `from`, which would have to be missed twice.
    pub(super) async fn within(
        &mut self,
        from: impl Fn(&Self) -> Instant,
        length: Duration,
        done: impl Fn(&Self) -> bool,
    ) -> Flow<bool> {
        let overdue = self.overdue_in(length);
        if overdue < length && !self.until(|case| from(case) + overdue, &done).await? {
            self.overdue.notify_one();
        }
        self.until(|case| from(case) + length, done).await
    }

    fn overdue_in(&self, bound: Duration) -> Duration {
        if bound < REPLY { OVERDUE } else { (self.stage.pace.runner_cost() * 10).clamp(EARLIEST_OVERDUE, OVERDUE) }
    }

    /// The bound on a reply, since anything last happened.
    pub(super) async fn patiently(&mut self, done: impl Fn(&Self) -> bool) -> Flow<bool> {
        self.within(|case| case.active + case.allowance(), REPLY, done).await
    }

    /// Handles events until a moment that is expected to be waited for.
    pub(super) async fn pass_time(&mut self, until: Instant) -> Flow {
        self.until(|_| until, |_| false).await.map(drop)
    }

    pub(super) fn absorb_sightings(&mut self) {
        while let Ok((id, sighting, at)) = self.sightings.try_recv() {
            self.absorb_sighting(id, sighting, at);
        }
    }

    fn absorb_all(&mut self) {
        self.absorb_sightings();
        while let Some(incoming) = self.next_incoming() {
            self.absorb_incoming(incoming);
        }
    }

    fn next_incoming(&mut self) -> Option<Incoming> {
        let connection = &mut self.runner.as_mut().filter(|_| self.down.is_none())?.connection;
        connection.next().now_or_never()
    }

    /// What every bound grows by for this runner: its declared grace, and its own slowness.
    pub(super) fn allowance(&self) -> Duration {
        self.stage.declares.grace() + self.stage.pace.slowness() * 3
    }

    /// Notes that something is going on.
    pub(super) fn touch(&mut self) {
        self.slot.busy_for(Slot::QUIET + self.stage.latency() * 2);
        self.busy_until(Instant::now());
    }

    /// Notes that the fixture means to be occupied until then, so that no silence is the runner's.
    pub(super) fn busy_until(&mut self, then: Instant) {
        self.active = self.active.max(then);
        let now = Instant::now();
        for call in &mut self.calls.items {
            if call.deadline_at().is_some_and(|deadline| now < deadline) {
                call.active_before_deadline = self.active;
            }
        }
    }

    pub async fn linger(&mut self, ms: u32) -> Flow {
        self.charge(Limit::WallMs, ms.into())?;
        let until = Instant::now() + Duration::from_millis(ms.into());
        self.busy_until(until);
        if ms >= 100 {
            self.slot.release();
        }
        self.pass_time(until).await
    }

    pub async fn keep_waiting(&mut self) -> Flow<bool> {
        self.breathe().await?;
        Ok(Instant::now() < self.active + self.allowance() + CLEANUP)
    }

    /// The gap between two polls, which grows with the silence.
    pub(super) async fn breathe(&mut self) -> Flow {
        let silence = self.active.elapsed();
        if silence > self.allowance() + OVERDUE {
            self.overdue.notify_one();
        }
        self.pass_time(Instant::now() + (silence / 2).clamp(Duration::from_millis(2), Duration::from_millis(250))).await
    }
}
