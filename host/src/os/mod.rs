//! The one seam for the operating system. Each system exports the same names.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::model::contract::types::Signal;

#[cfg(unix)]
mod unix;
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
mod windows;
#[cfg(windows)]
pub use windows::*;

/// One row of the system's process table.
#[derive(Clone, Debug)]
pub struct Entry {
    pub pid: u32,
    pub parent: u32,
    pub group: u32,
    pub session: u32,
    /// When it started, in the system's own units. With the pid, this tells one process from another.
    pub started: u64,
    pub zombie: bool,
    pub stopped: bool,
}

/// What one process holds. A figure that the system does not show is `None`.
#[derive(Clone, Debug, Default)]
pub struct Holdings {
    pub peak_memory_bytes: Option<u64>,
    pub descriptors: Option<u32>,
    /// The processor time that it and the children that it has reaped have used.
    pub cpu: std::time::Duration,
    pub arguments: Vec<String>,
}

/// Tells one pipe or terminal from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileId(pub u64, pub u64);

/// The state that a process was started in, before Rust's runtime changed it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inherited {
    pub ignored: Vec<Signal>,
    pub blocked: Vec<Signal>,
    pub extra_descriptors: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Grouping {
    Inherit,
    Group,
    #[default]
    Session,
}

/// How a command is set apart from the process that starts it.
#[derive(Clone, Debug, Default)]
#[allow(dead_code, reason = "each system reads the fields that it has a meaning for")]
pub struct Isolation {
    pub grouping: Grouping,
    /// On Windows, it gets a console of its own, with a window.
    pub own_window: bool,
    /// Orphans among its descendants become its children, or cannot leave its job, where the system can do that.
    pub adopts_orphans: bool,
    /// It is sent SIGTERM when the thread that started it ends.
    pub tied_to_thread: bool,
    pub ignoring: Option<Signal>,
    pub blocking: Option<Signal>,
}

/// The runner's side of a terminal that it has given to a command.
pub struct Screen {
    pub input: std::fs::File,
    pub output: std::fs::File,
}

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Code(i32),
    Signal(i32),
}

impl std::fmt::Display for Exit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            Self::Code(code) => write!(f, "exited with code {code}"),
            Self::Signal(number) => write!(f, "was ended by {}", signal_name(number)),
        }
    }
}

/// A runner for a warden to start.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Program {
    pub path: PathBuf,
    pub arguments: Vec<String>,
    pub env: Vec<(String, String)>,
    pub cwd: PathBuf,
    /// The terminal that is to be its controlling one.
    pub terminal: Option<PathBuf>,
    /// The user's own limit on descriptors, from before the host raised it.
    pub descriptor_limit: Option<u64>,
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(2, usize::from)
}

/// The rows that descend from `root`, or are in the session that it leads. `root` is left out.
pub fn family_of(table: &[Entry], root: u32) -> Vec<Entry> {
    let mut family: Vec<Entry> = Vec::new();
    let mut rest: Vec<&Entry> = table.iter().filter(|entry| entry.pid != root).collect();
    loop {
        let known = family.len();
        rest.retain(|entry| {
            let is_child = |parent: &Entry| parent.pid == entry.parent && parent.started <= entry.started;
            let belongs = entry.parent == root || entry.session == root || family.iter().any(is_child);
            if belongs {
                family.push((*entry).clone());
            }
            !belongs
        });
        if family.len() == known {
            return family;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn without_a_subreaper_a_family_is_found_by_session_and_descent() {
        let entry = |pid, parent, session| Entry {
            pid,
            parent,
            group: pid,
            session,
            started: 1,
            zombie: false,
            stopped: false,
        };
        // 12 was orphaned to init but stayed in the session; its child 5 left it; 20 is a stranger.
        let table = [entry(5, 12, 5), entry(10, 2, 10), entry(11, 10, 10), entry(12, 1, 10), entry(20, 1, 20)];
        let pids: Vec<u32> = family_of(&table, 10).iter().map(|entry| entry.pid).collect();
        assert_eq!(pids, [11, 12, 5]);
    }
}
