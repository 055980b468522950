//! What a fixture arranged, and all that was observed of it. Events come in with their times, so nothing here reads a
//! clock or does any I/O.

mod calls;
mod commands;
mod evidence;
mod output;
mod phrases;
mod probes;
mod replies;
mod said;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

pub use self::calls::{About, Call, Method, Reply, Request, Session, Stop};
use self::evidence::Timeline;
pub use self::output::{CallFigure, LARGEST_REPLY};
pub use self::probes::{Awaiting, Lineage, Look, Probe, ProbeEvent};
use super::handles::{CallId, FloodId, FolderId, ProbeId, RequestId, SessionId, Table, TextId, VariableId};
use crate::adapter::connection::Down;
use crate::adapter::machine::Machine;
use crate::model::contract::events::Claim;
use crate::model::contract::runner::{self, Ending, SessionRequest};
use crate::model::contract::scratch::Place;
use crate::model::declares::Declares;
use crate::model::kind::Sign;
use crate::model::redaction::Redactor;
use crate::model::report::Happening;
use crate::probe::flood::Flood;
use crate::probe::wire::Order;

const MOST_ASKED: usize = 2000;

pub struct Text {
    pub bytes: Vec<u8>,
    /// It may go in a command, and not only in output.
    pub typeable: bool,
    /// It has been given to the runner, which could echo it back without running anything.
    pub typed: bool,
}

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub value: String,
}

pub struct Folder {
    /// As the runner is given it.
    pub named: PathBuf,
    /// The same from the workspace.
    pub from_project: PathBuf,
    pub place: Place,
    /// Where that leads, from the case's folder.
    pub inside: PathBuf,
    /// The same from the root.
    pub real: PathBuf,
}

/// The data that the host has made for the fixture.
#[derive(Default)]
pub struct Material {
    pub texts: Table<TextId, Text>,
    pub floods: Table<FloodId, Flood>,
    pub variables: Table<VariableId, Variable>,
    pub folders: Table<FolderId, Folder>,
    /// The bytes of text that have been given to the runner, and that probes have read back.
    pub bytes_typed: usize,
    bytes_read: usize,
}

/// One thing that the fixture has asked for or claimed.
pub enum Asked {
    Launch(CallId),
    /// It waits for the call's deadline to fire.
    Deadline(CallId),
    About(CallId, runner::Request),
    OfSession(SessionId, SessionRequest),
    /// It looks at the call's result.
    Result(CallId),
    /// It looks at what the result has of this flood.
    Flood(CallId, FloodId),
    Gate(ProbeId),
    Removal(FolderId),
    RunnersEnd(Ending),
    /// Something that only the host or a person can do, as an instruction.
    ByHand(String),
    Claim(Claim),
    Precondition(Claim),
    /// How a person can see what the fixture is about to check for itself.
    Sign(Sign, Option<CallId>, Option<ProbeId>),
}

/// What the fixture has said about the runner's life.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Fate {
    #[default]
    Unstated,
    MustSurvive,
    EndedOnPurpose(Instant),
}

/// One look at the runner's own processes.
#[derive(Clone, Copy)]
pub struct RunnerLook {
    pub at: Instant,
    pub cpu: Duration,
    /// The longest that one of its threads has waited, in all, for a processor.
    pub queued: Duration,
    pub is_suspended: bool,
}

#[derive(Default)]
pub struct RunnerState {
    pub fate: Fate,
    pub down: Option<Down>,
    /// The host has cut its connections.
    pub was_cut_off: bool,
    /// When the host ended every probe, to see whether a missing reply would then come.
    pub released: Option<RunnerLook>,
    /// The latest look, which is taken only when a reply is late.
    pub last_look: Option<RunnerLook>,
    /// When its terminal was last looked at, and how the case had disturbed that.
    pub terminal: Option<(Instant, Option<&'static str>)>,
}

pub struct Record {
    pub declares: Arc<Declares>,
    pub redactor: Arc<Redactor>,
    pub material: Material,
    pub asked: Vec<Asked>,
    pub probes: Table<ProbeId, Probe>,
    pub sessions: Table<SessionId, Session>,
    pub calls: Table<CallId, Call>,
    pub requests: BTreeMap<RequestId, Request>,
    pub runner: RunnerState,
    /// When a probe, the runner or the fixture last did something. Bounds count from here.
    pub active: Instant,
    pub timeline: Timeline,
    /// The fixture has made a choice.
    pub is_generated: bool,
    /// Commands run at a site.
    pub is_elsewhere: bool,
    pub is_on_windows: bool,
    /// The adapter is one of the suite's own, which answers whenever the runner does.
    pub has_own_adapter: bool,
    pub machine: Machine,
    /// A command has come out as it does in the shell.
    pub has_matched_shell: bool,
    /// What the driver is to send to probes, as a result of the latest events.
    pub outbox: Vec<(ProbeId, Order)>,
}

impl Record {
    pub fn new(declares: Arc<Declares>, redactor: Arc<Redactor>, start: Instant) -> Self {
        Self {
            declares,
            redactor,
            material: Material::default(),
            asked: Vec::new(),
            probes: Table::default(),
            sessions: Table::default(),
            calls: Table::default(),
            requests: BTreeMap::new(),
            runner: RunnerState::default(),
            active: start,
            timeline: Timeline::new(start),
            is_generated: false,
            is_elsewhere: false,
            is_on_windows: false,
            has_own_adapter: false,
            machine: Machine::default(),
            has_matched_shell: false,
            outbox: Vec::new(),
        }
    }

    pub fn note(&mut self, asked: Asked) {
        // Some calls are free, so a fixture could make them without end.
        if self.asked.len() < MOST_ASKED {
            self.asked.push(asked);
        }
    }

    /// Notes that something is going on.
    pub fn touch(&mut self, now: Instant) {
        self.busy_until(now, now);
    }

    /// Notes that the fixture means to be occupied until `then`, so that no silence before that is the runner's.
    pub fn busy_until(&mut self, now: Instant, then: Instant) {
        self.active = self.active.max(then);
        for call in self.calls.iter_mut().filter(|call| call.deadline_at().is_some_and(|deadline| now < deadline)) {
            call.active_before_deadline = self.active;
        }
    }

    pub fn host_did(&mut self, at: Instant, what: impl Into<String>) {
        self.timeline.note(at, Happening::Host, "host", what.into());
    }

    pub fn commands_sent(&self) -> usize {
        self.calls.iter().filter(|call| !call.is_aside).count()
    }

    /// Whether the runner has been seen to run a command in this case.
    pub fn is_proven(&self) -> bool {
        self.has_matched_shell || self.probes.iter().any(|probe| probe.call.is_some() && probe.up.is_some())
    }

    /// Whether a probe's output went through a terminal that redraws it, as those of Windows do.
    pub fn was_redrawn(&self) -> bool {
        self.is_on_windows && self.probes.iter().flat_map(|probe| &probe.found).any(|found| found.terminals[1])
    }

    pub fn probes_of(&self, call: CallId) -> impl Iterator<Item = &Probe> + Clone {
        self.calls[call].probes.iter().map(|&probe| &self.probes[probe])
    }
}
