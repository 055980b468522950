//! One case: what a fixture owns, and every capability that it has over it.
//!
//! A handle is an index into one of the case's own tables, so it cannot name another case's things.

mod blame;
mod calls;
mod claims;
mod commands;
mod deadlines;
pub mod detection;
mod evidence;
mod hosting;
mod material;
mod output;
pub mod pace;
pub mod pool;
mod preflight;
mod probes;
mod replies;
mod scripts;
mod sessions;
pub mod slot;
pub mod stage;
pub mod stalls;
mod waiting;

use std::collections::HashMap;
use std::ops::{Index, IndexMut};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, mpsc};
use tokio::time::Instant;

use self::slot::Slot;
use self::stage::Stage;
use crate::adapter::connection::Down;
use crate::adapter::launcher::Runner;
use crate::model::contract::events::Finding;
use crate::model::contract::runner::Preset;
use crate::model::contract::types::Signal;
use crate::model::limits::{Budget, Exceeded, Limit, Usage};
use crate::model::report::Evidence;
use crate::probe::flood::Flood;
use crate::probe::link::Sighting;
use crate::scratch::Scratch;

/// A handle of any kind.
type Id = u32;

/// How a case ended. Every capability returns one as its error, which stops the fixture.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("the case has a verdict")]
pub enum Verdict {
    Pass,
    /// Wrong content, which fails on one sighting.
    Wrong(Finding),
    /// A missed bound, which fails only if it recurs.
    Late(Finding),
    /// A precondition did not hold.
    Unmet(String),
    Unsupported(String),
    Skip(String),
    /// The adapter or the host went wrong.
    Error(String),
    /// The pack went wrong, and would again.
    PackError(String),
    /// The fixture wants a short deadline in a session that was opened with a long one.
    NeedsShortSessions,
}

pub type Flow<T = ()> = Result<T, Verdict>;

impl Verdict {
    /// Why the case ended, for work that judges nothing.
    pub fn into_reason(self) -> String {
        match self {
            Self::Wrong(finding) | Self::Late(finding) => finding.observed,
            Self::Unmet(why) | Self::Unsupported(why) | Self::Skip(why) | Self::Error(why) | Self::PackError(why) => {
                why
            }
            Self::Pass | Self::NeedsShortSessions => "it did not finish".into(),
        }
    }
}

impl From<Exceeded> for Verdict {
    fn from(exceeded: Exceeded) -> Self {
        Self::PackError(exceeded.to_string())
    }
}

impl From<std::io::Error> for Verdict {
    fn from(error: std::io::Error) -> Self {
        Self::Error(format!("the host could not set the case up: {error}"))
    }
}

fn misuse<T>(what: impl std::fmt::Display) -> Flow<T> {
    Err(Verdict::PackError(format!("the fixture {what}")))
}

fn needs(declared: bool, feature: &str) -> Flow {
    if declared { Ok(()) } else { Err(Verdict::Unsupported(format!("the runner does not declare {feature}"))) }
}

fn finding(expected: impl Into<String>, observed: impl Into<String>) -> Finding {
    Finding { expected: expected.into(), observed: observed.into() }
}

/// How one attempt at a case differs from the first.
#[derive(Clone, Copy, Debug, Default)]
pub struct Plan {
    /// How many times the set-up has not held. Each makes deadlines four times longer.
    pub stretch: u32,
    /// Use a runner that no case has used.
    pub fresh: bool,
    pub short_sessions: bool,
}

impl Plan {
    pub const MAX_STRETCH: u32 = 2;
}

struct Table<T> {
    kind: &'static str,
    items: Vec<T>,
}

impl<T> Table<T> {
    fn new(kind: &'static str) -> Self {
        Self { kind, items: Vec::new() }
    }

    fn add(&mut self, item: T) -> Id {
        self.items.push(item);
        self.items.len() as Id - 1
    }

    /// The one check on a handle that comes from a guest. After it, indexing is safe.
    fn get(&self, id: Id) -> Flow<&T> {
        self.items
            .get(id as usize)
            .map_or_else(|| misuse(format!("used a {} handle that is not this case's", self.kind)), Ok)
    }

    fn ids(&self) -> std::ops::Range<Id> {
        0..self.items.len() as Id
    }
}

impl<T> Index<Id> for Table<T> {
    type Output = T;

    fn index(&self, id: Id) -> &T {
        &self.items[id as usize]
    }
}

impl<T> IndexMut<Id> for Table<T> {
    fn index_mut(&mut self, id: Id) -> &mut T {
        &mut self.items[id as usize]
    }
}

pub struct Case {
    stage: Arc<Stage>,
    plan: Plan,
    slot: Arc<Slot>,
    /// Told when a wait has grown long enough to be worth starting its confirmation.
    overdue: Arc<Notify>,
    usage: Usage,
    budget: Arc<Budget>,
    folder: Option<Scratch>,

    texts: Table<material::Text>,
    floods: Table<Flood>,
    variables: Table<material::Variable>,
    folders: Table<material::Folder>,
    commands: Table<Option<commands::Command>>,
    probes: Table<probes::Probe>,
    sessions: Table<sessions::Session>,
    calls: Table<calls::Call>,
    requests: HashMap<u64, replies::Sent>,

    runner: Option<Runner>,
    presets: Vec<Preset>,
    /// Another case used this runner before.
    reused: bool,
    /// No other case may use it afterwards.
    spent: bool,
    down: Option<Down>,
    fate: hosting::Fate,

    sightings: mpsc::UnboundedReceiver<(Id, Sighting, Instant)>,
    reporter: mpsc::UnboundedSender<(Id, Sighting, Instant)>,
    /// When a probe or the fixture last did something. Bounds count from here.
    active: Instant,
    checks: u32,
    spelled_bytes: usize,
    read_bytes: usize,
    lines_open: u64,
    record: evidence::Record,
}

/// What is left of a case.
pub struct Ending {
    pub verdict: Verdict,
    pub evidence: Evidence,
    pub reused_runner: bool,
}

impl Case {
    pub fn new(stage: Arc<Stage>, plan: Plan, slot: Arc<Slot>, overdue: Arc<Notify>, budget: Arc<Budget>) -> Self {
        let (reporter, sightings) = mpsc::unbounded_channel();
        Self {
            stage,
            plan,
            slot,
            overdue,
            usage: Usage::default(),
            budget,
            folder: None,
            texts: Table::new("text"),
            floods: Table::new("flood"),
            variables: Table::new("variable"),
            folders: Table::new("folder"),
            commands: Table::new("command"),
            probes: Table::new("probe"),
            sessions: Table::new("session"),
            calls: Table::new("call"),
            requests: HashMap::new(),
            runner: None,
            presets: Vec::new(),
            reused: false,
            // Pooling the runners of further attempts would let the pool grow without bound.
            spent: plan.fresh,
            down: None,
            fate: hosting::Fate::Unstated,
            sightings,
            reporter,
            active: Instant::now(),
            checks: 0,
            spelled_bytes: 0,
            read_bytes: 0,
            lines_open: 0,
            record: evidence::Record::new(),
        }
    }

    fn charge(&self, limit: Limit, amount: u64) -> Flow {
        Ok(self.usage.charge(&self.budget.usage, &self.budget.limits, limit, amount)?)
    }

    /// Whether the runner has been seen to start a probe in this case.
    fn is_proven(&self) -> bool {
        self.probes.items.iter().any(|probe| probe.call.is_some() && probe.up.is_some())
    }

    /// The verdict of a fixture that has returned. Returning is a pass only with proof.
    pub fn verdict_on_return(&self) -> Verdict {
        if self.checks == 0 {
            Verdict::PackError("the fixture returned without expecting anything".into())
        } else if !self.is_proven() {
            Verdict::Unmet("no probe checked in, so nothing shows that the runner ran the command".into())
        } else {
            Verdict::Pass
        }
    }

    /// Records the evidence, and only then cleans up.
    pub async fn end(mut self, mut verdict: Verdict) -> Ending {
        self.absorb_sightings();
        self.freeze();
        self.dismiss_probes();
        let orderly = matches!(verdict, Verdict::Pass | Verdict::Unsupported(_) | Verdict::Skip(_));
        // A further attempt closes too, so that a breach of the protocol that trails the last reply is seen again.
        let closes = orderly && self.runner.is_some() && (!self.spent || self.plan.fresh);
        let reusable = closes && self.close_sessions().await && !self.spent;
        if let (Verdict::Pass, Some(broken @ Down::Protocol(_))) = (&verdict, &self.down) {
            verdict = Verdict::Error(self.theirs(&broken.to_string()));
        }
        let evidence =
            if orderly && !matches!(verdict, Verdict::Error(_)) { Evidence::default() } else { self.evidence() };
        match self.runner.take() {
            Some(runner) if reusable => self.stage.pool.put_back(runner),
            runner => drop(runner),
        }
        for process in self.probes.items.iter().filter_map(|probe| probe.process.as_ref()) {
            if tokio::time::timeout(Duration::from_secs(2), process.ended()).await.is_err() {
                self.stage.report_leftover(format!("probe process {} could not be killed", process.pid()));
            }
        }
        self.budget.usage.give_back(Limit::LiveProbes, self.lines_open);
        if let Some(folder) = self.folder.take() {
            // What stays is tried again with the whole root, and reported then.
            let _ = folder.remove();
        }
        Ending { verdict, evidence, reused_runner: self.reused }
    }

    /// Ends every probe, which lets go of whatever they hold.
    fn dismiss_probes(&mut self) {
        for probe in &mut self.probes.items {
            probe.link = None;
            if let Some(process) = probe.process.as_ref().filter(|_| probe.ended.is_none()) {
                let _ = process.signal(Signal::Kill);
            }
        }
    }
}
