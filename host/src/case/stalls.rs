//! Notices when the host itself did not run: a suspended laptop, a frozen container, Ctrl-Z.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::model::locked;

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
