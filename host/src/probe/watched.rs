//! A probe's process, as seen by whoever holds its line.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::os::{self, Process};

/// How long a killed probe may take to go.
pub const AFTER_KILL: Duration = Duration::from_secs(2);

pub struct Watched {
    pub process: Arc<Process>,
    parent: Option<Process>,
}

/// What the process table says of a probe.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct State {
    pub is_suspended: bool,
    /// The process that started it has gone.
    pub has_lost_parent: bool,
    pub is_zombie: bool,
    /// Its parent is the first process of its container or machine.
    pub is_under_init: bool,
}

pub fn parent_of(process: &Process) -> Option<Process> {
    Process::open(process.entry()?.parent)
}

impl Watched {
    pub fn new(process: Arc<Process>, watches_parent: bool) -> Self {
        Self { parent: watches_parent.then(|| parent_of(&process)).flatten(), process }
    }

    pub fn state(&self) -> State {
        let entry = self.process.entry();
        State {
            is_suspended: entry.as_ref().is_some_and(|entry| entry.stopped),
            has_lost_parent: self.parent.as_ref().is_some_and(|parent| !parent.is_alive()),
            is_zombie: entry.as_ref().is_some_and(|entry| entry.zombie),
            is_under_init: entry.is_some_and(|entry| os::is_init(entry.parent)),
        }
    }
}
