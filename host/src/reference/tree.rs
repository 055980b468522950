//! Ending a command's processes: politely, then by force.

use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use super::{Fault, design, has, locked};
use crate::model::contract::types::Signal;
use crate::os::command::Group;
use crate::os::{self, Entry, Process};

const AFTER_KILL: Duration = Duration::from_secs(2);

/// Why a command is being ended.
#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    Deadline,
    Cancel,
    Kill,
    Close,
    OutputLimit,
}

pub struct Tree {
    group: Group,
    leader: Option<Process>,
    /// Once the leader is reaped the group's number may be reused, so its members are kept by identity.
    stragglers: Mutex<Option<Vec<Process>>>,
}

impl Tree {
    pub fn new(leader: u32, group: Group) -> Self {
        Self { group, leader: Process::open(leader), stragglers: Mutex::default() }
    }

    pub fn leader(&self) -> Option<&Process> {
        self.leader.as_ref()
    }

    /// Call it when the leader has ended by itself.
    pub fn note_stragglers(&self) {
        let mut members = self.group.members();
        if members.iter().any(|member| member.pid == std::process::id()) {
            members.clear();
        }
        *locked(&self.stragglers) = Some(members.iter().filter_map(Process::of).collect());
    }

    pub fn has_stragglers(&self) -> bool {
        locked(&self.stragglers).iter().flatten().any(Process::is_alive)
    }

    pub fn interrupt(&self) {
        match &self.leader {
            Some(leader) if has(Fault::InterruptHitsOnlyShell) => drop(leader.signal(Signal::Interrupt)),
            _ => self.group.signal(Signal::Interrupt),
        }
    }

    /// The processes to end, and whether to signal their group rather than each.
    fn targets(&self, cause: Cause) -> (Vec<Entry>, bool) {
        let with_family = |roots: Vec<Entry>| {
            let table = if roots.is_empty() { Vec::new() } else { os::process_table() };
            let families: Vec<Entry> = roots.iter().flat_map(|root| os::family_of(&table, root.pid)).collect();
            [roots, families].concat()
        };
        if let Some(stragglers) = &*locked(&self.stragglers) {
            return (with_family(stragglers.iter().filter_map(Process::entry).collect()), false);
        }
        let leader: Vec<Entry> = self.leader.iter().filter_map(Process::entry).collect();
        let only_leader = match cause {
            Cause::Deadline => has(Fault::TimeoutLeavesTree),
            Cause::Cancel => has(Fault::CancelLeavesRunning),
            Cause::Kill => has(Fault::KillReportedButAlive),
            Cause::Close | Cause::OutputLimit => false,
        };
        let levels = if has(Fault::KillsOneLevel) { 1 } else { usize::MAX };
        if only_leader {
            (leader, false)
        } else if levels == 1
            || has(Fault::WalksLiveTree)
            || has(Fault::TaskkillMissesOrphan)
            || has(Fault::TtyJobControlStopsHost)
            || has(Fault::SignalsOwnGroup)
        {
            (walk_down(leader, levels), false)
        } else if design().declares.kills_escapees && !has(Fault::SetsidEscapeSurvives) {
            ([with_family(leader), self.group.members()].concat(), true)
        } else {
            (self.group.members(), true)
        }
    }

    pub fn end(&self, cause: Cause) {
        if cause == Cause::Kill && design().declares.kill_only_interrupts && !has(Fault::DeclaresOnlyCtrlC) {
            // Once the leader is reaped, the group's number may be another's.
            return self.leader.iter().filter(|leader| leader.is_alive()).for_each(|_| self.interrupt());
        }
        if has(Fault::RestOfLineRuns) && cause == Cause::Deadline {
            let family = walk_down(self.leader.iter().filter_map(Process::entry).collect(), usize::MAX);
            family.iter().skip(1).filter_map(Process::of).for_each(|child| drop(child.signal(Signal::Terminate)));
            thread::sleep(AFTER_KILL / 10);
        }
        let (mut targets, by_group) = self.targets(cause);
        targets.retain(|entry| !(entry.stopped && has(Fault::StoppedCountsAsGone)));
        let targets: Vec<Process> = targets.iter().filter_map(Process::of).collect();
        let any_alive = || targets.iter().any(Process::is_alive);
        let signal = |signal| {
            if by_group {
                self.group.signal(signal);
            }
            let outside = |target: &&Process| !by_group || design().declares.kills_escapees && target.is_alive();
            targets.iter().filter(outside).for_each(|target| drop(target.signal(signal)));
        };
        if has(Fault::SignalsOwnGroup) {
            self.group.signal(Signal::Terminate);
        }
        let grace = design().declares.grace();
        if !grace.is_zero() && !has(Fault::KillSkipsCleanupTraps) {
            signal(Signal::Terminate);
            if has(Fault::NoSigkillEscalation) || cause == Cause::Close && has(Fault::CloseSignalsOnce) {
                return;
            }
            let leader_alive = || self.leader.as_ref().is_some_and(Process::is_alive);
            let watched: &dyn Fn() -> bool =
                if has(Fault::EscalatesOnlyForLeader) { &leader_alive } else { &any_alive };
            wait_while(watched, grace);
            if !watched() && (has(Fault::EscalatesOnlyForLeader) || has(Fault::StoppedCountsAsGone)) {
                return;
            }
        }
        // Also for whatever was started after the list was made.
        signal(Signal::Kill);
        wait_while(&any_alive, AFTER_KILL);
    }
}

/// The roots and their descendants, found by parent alone.
fn walk_down(mut found: Vec<Entry>, levels: usize) -> Vec<Entry> {
    let mut rest = os::process_table();
    for _ in 0..levels {
        let children: Vec<Entry> =
            rest.extract_if(.., |entry| found.iter().any(|parent| parent.pid == entry.parent)).collect();
        if children.is_empty() {
            break;
        }
        found.extend(children);
    }
    found
}

pub fn wait_while(condition: &dyn Fn() -> bool, patience: Duration) {
    let start = Instant::now();
    while condition() && start.elapsed() < patience {
        thread::sleep((start.elapsed() / 4).clamp(Duration::from_micros(500), Duration::from_millis(20)));
    }
}
