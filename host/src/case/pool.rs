//! Started runners that no case is using. A runner serves one case at a time, so that what it does
//! wrong in one cannot show in another.

use std::sync::Mutex;
use std::time::Duration;

use tokio::sync::{Notify, Semaphore, SemaphorePermit};
use tokio::time::sleep;

use crate::adapter::connection::ORDINARY_REPLY;
use crate::adapter::launcher::Runner;
use crate::model::locked;
use crate::os::{self, Holdings};

pub struct Pool {
    idle: Mutex<Vec<Runner>>,
    returned: Notify,
    start_time: Duration,
    /// Starting is all work, so more starts at once would only make each one late.
    starts: Semaphore,
}

impl Pool {
    pub fn new(first: Runner, start_time: Duration) -> Self {
        let starts = Semaphore::new(os::cores());
        Self { idle: Mutex::new(vec![first]), returned: Notify::new(), start_time, starts }
    }

    /// An idle runner, or else a turn to start one. A case that may reuse a runner first waits for one
    /// for as long as a start would take.
    pub(super) async fn borrow(&self, may_reuse: bool) -> Result<Runner, Option<SemaphorePermit<'_>>> {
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

    pub(super) fn put_back(&self, runner: Runner) {
        runner.connection.clear_log();
        runner.connection.set_reply_cap(ORDINARY_REPLY);
        locked(&self.idle).push(runner);
        self.returned.notify_one();
    }

    /// What each process of an idle runner holds.
    pub fn holdings(&self) -> Vec<Holdings> {
        let members = locked(&self.idle).first().map(|runner| runner.warden.members()).unwrap_or_default();
        members.iter().map(|member| os::holdings(member.pid)).collect()
    }
}
