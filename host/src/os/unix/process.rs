//! A stable identity for a process that is not our child.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use super::{kernel, native, poll_readable, to_pid};
use crate::model::contract::types::Signal;
use crate::os::Entry;

/// How often to look where the system gives no event for a process's end.
const POLL: Duration = Duration::from_millis(5);

#[derive(Debug)]
pub struct Process {
    pid: u32,
    started: u64,
    watch: Option<OwnedFd>,
}

impl Process {
    /// The caller must know that `pid` means the right process now, or check afterwards.
    pub fn open(pid: u32) -> Option<Self> {
        Self::of(&kernel::entry(pid)?)
    }

    /// The process of this row, unless it has gone and its pid is another's.
    pub fn of(entry: &Entry) -> Option<Self> {
        let process = Self { pid: entry.pid, started: entry.started, watch: kernel::exit_watch(entry.pid) };
        process.entry().map(|_| process)
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    pub fn entry(&self) -> Option<Entry> {
        kernel::entry(self.pid).filter(|entry| entry.started == self.started)
    }

    /// A zombie is not alive.
    pub fn is_alive(&self) -> bool {
        match &self.watch {
            Some(watch) => !poll_readable(watch.as_fd(), Duration::ZERO),
            // Being out of descriptors, and so unable to look, is not seeing it dead.
            None => self.entry().map_or_else(|| kernel::entry(std::process::id()).is_none(), |entry| !entry.zombie),
        }
    }

    pub fn signal(&self, signal: Signal) -> io::Result<()> {
        let signal = native(signal);
        if let Some(sent) = self.watch.as_ref().and_then(|watch| kernel::signal_watched(watch, signal)) {
            return sent;
        }
        if self.entry().is_none() {
            return Err(io::ErrorKind::NotFound.into());
        }
        Ok(nix::sys::signal::kill(to_pid(self.pid), signal)?)
    }

    #[cfg(helper)]
    pub fn ends_within(&self, patience: Duration) -> bool {
        let start = std::time::Instant::now();
        while self.is_alive() && start.elapsed() < patience {
            match &self.watch {
                Some(watch) => drop(poll_readable(watch.as_fd(), patience.saturating_sub(start.elapsed()))),
                None => std::thread::sleep(POLL),
            }
        }
        !self.is_alive()
    }

    #[cfg(not(helper))]
    pub async fn ended(&self) {
        use tokio::io::Interest;
        use tokio::io::unix::AsyncFd;
        let copy = self.watch.as_ref().and_then(|watch| watch.try_clone().ok());
        // SAFETY: an `OwnedFd` stays open, and the same, for as long as the `AsyncFd` holds it.
        let register = |copy| unsafe { AsyncFd::register_with_interest(copy, Interest::READABLE) }.ok();
        if let Some(watch) = copy.and_then(register) {
            let _ = watch.readable().await;
        }
        while self.is_alive() {
            tokio::time::sleep(POLL).await;
        }
    }
}
