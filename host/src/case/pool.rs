//! Started runners that no case is using. A runner serves one case at a time, so that what it does
//! wrong in one cannot show in another.

use std::sync::Mutex;
use std::time::Duration;

use tokio::sync::{Notify, Semaphore, SemaphorePermit};
use tokio::time::sleep;

use super::record::Record;
use crate::adapter::connection::ORDINARY_REPLY;
use crate::adapter::launcher::Runner;
use crate::model::locked;
use crate::model::report::CallRecord;
use crate::os::{self, Holdings};

/// A start that is quicker than this is taken to be all work, since processor time is counted too coarsely to tell.
const SLOW_START: Duration = Duration::from_millis(500);
const MOST_STARTS_FOR_A_CORE: usize = 8;

pub struct Used {
    pub runner: Runner,
    pub served: Option<Served>,
}

/// The earlier case that is most likely to have harmed a runner: the latest that stopped a command, or else the latest.
#[derive(Clone, Debug, PartialEq)]
pub struct Served {
    pub title: String,
    /// Its last call that was stopped, or else its last.
    pub call: Option<CallRecord>,
    pub had_stop: bool,
}

impl Served {
    pub(super) fn of(record: &Record, title: &str) -> Self {
        let stopped = record.calls.iter().rfind(|call| call.stop.is_some() || call.fires_at().is_some());
        let call = stopped.or(record.calls.iter().next_back()).map(|call| record.call_record(call));
        Self { title: title.to_owned(), call, had_stop: stopped.is_some() }
    }

    pub(super) fn after(self, earlier: Option<&Self>) -> Option<Self> {
        Some(earlier.filter(|earlier| earlier.had_stop && !self.had_stop).cloned().unwrap_or(self))
    }
}

pub struct Pool {
    idle: Mutex<Vec<Used>>,
    returned: Notify,
    start_time: Duration,
    /// More starts at once than fill the processor would only make each one late.
    starts: Semaphore,
}

impl Pool {
    /// The first runner took `start_time` to start, and `start_cpu` of processor time.
    pub fn new(first: Runner, start_time: Duration, start_cpu: Duration) -> Self {
        let idleness = start_time.div_duration_f64(start_cpu.max(SLOW_START)) as usize;
        let starts = Semaphore::new(os::cores() * idleness.clamp(1, MOST_STARTS_FOR_A_CORE));
        Self {
            idle: Mutex::new(vec![Used { runner: first, served: None }]),
            returned: Notify::new(),
            start_time,
            starts,
        }
    }

    /// An idle runner, or else a turn to start one. A case that may reuse a runner first waits for one
    /// for as long as a start would take.
    pub(super) async fn borrow(&self, may_reuse: bool) -> Result<Used, Option<SemaphorePermit<'_>>> {
        let idle = async {
            loop {
                if let Some(runner) = locked(&self.idle).pop() {
                    return runner;
                }
                self.returned.notified().await;
            }
        };
        let turn = async {
            if may_reuse {
                sleep(self.start_time).await;
            }
            self.starts.acquire().await.ok()
        };
        tokio::select! {
            biased;
            runner = idle, if may_reuse => Ok(runner),
            turn = turn => Err(turn),
        }
    }

    pub(super) fn put_back(&self, used: Used) {
        used.runner.connection.clear_log();
        used.runner.connection.set_reply_cap(ORDINARY_REPLY);
        locked(&self.idle).push(used);
        self.returned.notify_one();
    }

    /// What each process of an idle runner holds.
    pub fn holdings(&self) -> Vec<Holdings> {
        let members = locked(&self.idle).first().map(|used| used.runner.warden.members()).unwrap_or_default();
        members.iter().map(|member| os::holdings(member.pid)).collect()
    }
}
