//! What the cases of one run share: runners, the processor, and a watch on the host itself.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{Notify, OwnedSemaphorePermit, RwLock, Semaphore, SemaphorePermit, mpsc};
use tokio::time::{Instant, sleep, sleep_until};

use super::pace::Pace;
use crate::adapter::connection::{ORDINARY_REPLY, Trace};
use crate::adapter::launcher::{Launcher, Runner};
use crate::model::declares::Declares;
use crate::model::locked;
use crate::model::text::Redactor;
use crate::os::{self, Holdings};

pub struct Stage {
    pub launcher: Launcher,
    pub pool: Pool,
    pub declares: Declares,
    pub redactor: Redactor,
    pub trace: Option<Trace>,
    pub stalls: Arc<Stalls>,
    pub leftovers: mpsc::UnboundedSender<String>,
    /// Held alone by a large flood, and shared by cases that race a deadline.
    pub floor: Arc<RwLock<()>>,
    pub pace: Pace,
}

impl Stage {
    pub fn latency(&self) -> Duration {
        self.pace.latency()
    }

    pub(super) fn report_leftover(&self, what: String) {
        let _ = self.leftovers.send(what);
    }
}

/// Started runners that no case is using. A runner serves one case at a time, so that what it does
/// wrong in one cannot show in another.
pub struct Pool {
    idle: Mutex<Vec<Runner>>,
    returned: Notify,
    start_time: Duration,
    /// Starting is all work, so more starts at once would only make each one late.
    starts: Semaphore,
}

impl Pool {
    pub fn new(first: Runner, start_time: Duration) -> Self {
        let starts = Semaphore::new(std::thread::available_parallelism().map_or(2, usize::from));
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

/// A case's share of the processor. It gives that up as soon as it only waits.
pub struct Slot(Mutex<Held>);

struct Held {
    permit: Option<OwnedSemaphorePermit>,
    floor: Option<Box<dyn Send>>,
    busy_until: Instant,
    pinned: bool,
}

impl Slot {
    /// How long a case that shows no sign of life still counts as working.
    pub const QUIET: Duration = Duration::from_millis(200);

    pub fn new(permit: Option<OwnedSemaphorePermit>) -> Arc<Self> {
        Arc::new(Self(Mutex::new(Held {
            permit,
            floor: None,
            busy_until: Instant::now() + Self::QUIET,
            pinned: false,
        })))
    }

    pub(super) fn busy_for(&self, time: Duration) {
        locked(&self.0).busy_until = Instant::now() + time;
    }

    /// Keeps the slot through a wait that is really someone else's work, such as a runner's start.
    pub(super) async fn keep_during<T>(&self, work: impl Future<Output = T>) -> T {
        locked(&self.0).pinned = true;
        let result = work.await;
        self.busy_for(Self::QUIET);
        locked(&self.0).pinned = false;
        result
    }

    pub(super) async fn take_floor(&self, floor: &Arc<RwLock<()>>, alone: bool) {
        locked(&self.0).floor = None;
        let guard: Box<dyn Send> = if alone {
            Box::new(self.keep_during(Arc::clone(floor).write_owned()).await)
        } else {
            Box::new(self.keep_during(Arc::clone(floor).read_owned()).await)
        };
        locked(&self.0).floor = Some(guard);
    }

    pub fn release(&self) {
        let mut held = locked(&self.0);
        (held.permit, held.floor) = (None, None);
    }

    /// Releases the slot whenever the case has gone quiet. It never returns.
    pub async fn release_when_quiet<T>(&self) -> T {
        loop {
            let (busy_until, pinned) = {
                let held = locked(&self.0);
                (held.busy_until, held.pinned)
            };
            if busy_until > Instant::now() {
                sleep_until(busy_until).await;
                continue;
            }
            if !pinned {
                self.release();
            }
            sleep(Self::QUIET).await;
        }
    }
}

/// Notices when the host itself did not run: a suspended laptop, a frozen container, Ctrl-Z.
pub struct Stalls(Mutex<Ticks>);

struct Ticks {
    last: Instant,
    stall_ended: Option<Instant>,
}

impl Stalls {
    const TICK: Duration = Duration::from_millis(100);
    const STALL: Duration = Duration::from_secs(1);

    pub fn watch() -> Arc<Self> {
        let stalls = Arc::new(Self(Mutex::new(Ticks { last: Instant::now(), stall_ended: None })));
        let weak = Arc::downgrade(&stalls);
        tokio::spawn(async move {
            while weak.upgrade().map(|stalls| stalls.tick()).is_some() {
                sleep(Self::TICK).await;
            }
        });
        stalls
    }

    fn tick(&self) -> Option<Instant> {
        let (mut ticks, now) = (locked(&self.0), Instant::now());
        if now - std::mem::replace(&mut ticks.last, now) > Self::STALL {
            ticks.stall_ended = Some(now);
        }
        ticks.stall_ended
    }

    pub(super) fn any_since(&self, start: Instant) -> bool {
        self.tick().is_some_and(|ended| ended > start)
    }
}
