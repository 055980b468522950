//! A case's share of the processor. It gives that up as soon as it only waits.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, RwLock, Semaphore};
use tokio::time::{Instant, sleep, sleep_until};

use crate::model::locked;

/// Hands out the slots. A case that is tried again waits behind one new case at most, so a finding is soon confirmed.
pub struct Slots {
    free: Arc<Semaphore>,
    /// Held by the one new case that is in the queue for a slot.
    door: tokio::sync::Mutex<()>,
}

impl Slots {
    pub fn new(count: usize) -> Arc<Self> {
        Arc::new(Self { free: Arc::new(Semaphore::new(count)), door: Default::default() })
    }

    pub async fn take(&self, is_new: bool) -> Arc<Slot> {
        let _door = if is_new { Some(self.door.lock().await) } else { None };
        Slot::new(Arc::clone(&self.free).acquire_owned().await.ok())
    }
}

pub struct Slot(Mutex<Held>);

struct Held {
    permit: Option<OwnedSemaphorePermit>,
    flood_lock: Option<Box<dyn Send>>,
    busy_until: Instant,
    pinned: bool,
}

impl Slot {
    /// How long a case that shows no sign of life still counts as working.
    pub const QUIET: Duration = Duration::from_millis(200);

    pub fn new(permit: Option<OwnedSemaphorePermit>) -> Arc<Self> {
        Arc::new(Self(Mutex::new(Held {
            permit,
            flood_lock: None,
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

    pub(super) async fn take_flood_lock(&self, flood_lock: &Arc<RwLock<()>>, alone: bool) {
        locked(&self.0).flood_lock = None;
        let guard: Box<dyn Send> = if alone {
            Box::new(self.keep_during(Arc::clone(flood_lock).write_owned()).await)
        } else {
            Box::new(self.keep_during(Arc::clone(flood_lock).read_owned()).await)
        };
        locked(&self.0).flood_lock = Some(guard);
    }

    pub fn release(&self) {
        let mut held = locked(&self.0);
        held.permit = None;
        held.flood_lock = None;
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
