//! The memory that guests share. A case waits for its part before it starts.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::model::limits::{Limit, Limits};

/// Memory is counted in pages of WebAssembly.
const PAGE: u64 = 64 << 10;

/// How much a guest is expected to use.
#[derive(Clone, Copy)]
pub enum Need {
    /// What the pack used to describe itself. It may take more, while there is more.
    Usual,
    /// All that one guest may have.
    Most,
}

#[derive(Clone)]
pub(super) struct Memory(Arc<Semaphore>);

/// One guest's part.
pub struct Room(OwnedSemaphorePermit);

fn pages(bytes: u64) -> u32 {
    u32::try_from(bytes.div_ceil(PAGE)).unwrap_or(u32::MAX)
}

impl Memory {
    /// There is always room for one guest.
    pub(super) fn shared(limits: &Limits) -> Self {
        Self::of(limits.get(Limit::RunMemoryBytes).max(limits.get(Limit::MemoryBytes)))
    }

    pub(super) fn of(bytes: u64) -> Self {
        Self(Arc::new(Semaphore::new(pages(bytes) as usize)))
    }

    pub(super) async fn reserve(&self, bytes: u64) -> Room {
        Room(Arc::clone(&self.0).acquire_many_owned(pages(bytes)).await.expect("nothing closes the semaphore"))
    }
}

impl Room {
    /// False if other guests hold what that would take.
    pub(super) fn grow_to(&mut self, bytes: u64) -> bool {
        let more = pages(bytes).saturating_sub(self.0.num_permits() as u32);
        Arc::clone(self.0.semaphore()).try_acquire_many_owned(more).map(|more| self.0.merge(more)).is_ok()
    }
}
