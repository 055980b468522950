//! A probe's script, and how far it has been seen to get.

use std::path::PathBuf;

use tokio::time::Instant;

use super::Record;
use crate::case::handles::{CallId, ProbeId, TextId};
use crate::model::contract::probes::{Part, Placement, Reaction};
use crate::model::contract::scratch::Shape;
use crate::model::contract::types::{Channel, Signal};
use crate::model::report::Happening;
use crate::model::text;
use crate::probe::flood::Flood;
use crate::probe::wire::{Action, Note, Order, Surroundings};

/// What a probe may read beyond twice the text that was sent, and still have it kept whole.
const READ_SLACK: usize = 4096;

/// What a probe at a `Hold` is waiting for.
#[derive(Clone, Copy, PartialEq)]
pub enum Awaiting {
    Gate,
    RestOf(ProbeId),
}

/// How a probe stood to the runner's processes when it checked in.
#[derive(Clone, Copy, Debug, Default)]
pub struct Lineage {
    /// It had the same stdin as the runner's own process.
    pub shares_stdin: bool,
}

/// What the process table said of a probe when the host pinged it.
#[derive(Clone, Copy, Debug)]
pub struct Look {
    pub at: Instant,
    pub is_suspended: bool,
    /// The process that started it has gone.
    pub has_lost_parent: bool,
}

pub enum ProbeEvent {
    Up(Lineage),
    Said(Note),
    Ended,
    Pinged(Look),
    /// The host tried its port, and was greeted or not.
    Visited(bool),
}

#[derive(Default)]
pub struct Probe {
    pub name: String,
    pub actions: Vec<(Action, Option<Awaiting>)>,
    pub prints: Vec<(TextId, Option<Channel>, Part)>,
    pub flood_bytes: u64,
    pub children: Vec<ProbeId>,
    pub parent: Option<(ProbeId, Placement)>,
    /// It was started with its stdout and stderr closed.
    pub lacks_output: bool,
    pub arguments: Vec<String>,
    pub port: Option<(u16, String)>,
    /// Set once something has been told to start it.
    pub line: Option<PathBuf>,
    /// Its line is open, and its script is final.
    pub is_expected: bool,
    pub call: Option<CallId>,
    /// It may start after its call has returned.
    pub trails: bool,

    pub up: Option<Instant>,
    pub ended: Option<Instant>,
    /// When it came to its present rest.
    pub rested: Option<Instant>,
    reached: Option<usize>,
    waiting: Option<Awaiting>,
    gates_open: u32,
    pub lineage: Lineage,
    pub found: Option<Surroundings>,
    /// How many of the case's variables it was asked about.
    pub variables_asked: usize,
    /// What it has read, and no claim has yet been about.
    pub reads: Vec<String>,
    pub caught: Vec<Signal>,
    pub first_caught: Option<Instant>,
    pub cleaned_up: bool,
    pub listening: bool,
    /// The host has reached its port. From a sandbox's own network it cannot.
    pub reachable: bool,
    pub visit: Option<(Instant, bool)>,
    pub look: Option<Look>,
    pub unanswered_pings: u32,
    pub trouble: Option<String>,
}

impl Probe {
    pub fn named(name: String) -> Self {
        Self { name, ..Self::default() }
    }

    pub fn is_alive(&self) -> bool {
        self.up.is_some() && self.ended.is_none()
    }

    pub fn was_alive(&self, at: Instant) -> bool {
        self.up.is_some_and(|up| up <= at) && self.ended.is_none_or(|ended| ended >= at)
    }

    fn current(&self) -> Option<&Action> {
        self.actions.get(self.reached?).map(|(action, _)| action)
    }

    /// Its script, without the exit that the host adds to every one.
    pub fn own_actions(&self) -> &[(Action, Option<Awaiting>)] {
        &self.actions[..self.actions.len() - usize::from(self.is_expected)]
    }

    /// It has got to the step that ends it.
    pub fn has_finished(&self) -> bool {
        matches!(self.current(), Some(Action::Exit(_) | Action::Die(_)))
    }

    /// The step that it finishes with, and the one before that. The runner's reply can overtake the probe's own word,
    /// so this is known as soon as nothing that is left of its script takes time.
    pub fn last_steps(&self) -> Option<(&Action, Option<&Action>)> {
        let is_let_go = self.current() == Some(&Action::Hold) && self.waiting.is_none();
        let next = self.reached.unwrap_or(0) + usize::from(is_let_go);
        let is_instant = |action: &Action| {
            matches!(action, Action::Write { .. } | Action::CloseOutput | Action::Trap(..) | Action::Spawn { .. })
        };
        let (at, (last, _)) = self.actions.iter().enumerate().skip(next).find(|(_, step)| !is_instant(&step.0))?;
        let gets_there = matches!(last, Action::Exit(_) | Action::Die(_)) && (self.is_alive() || self.has_finished());
        gets_there.then(|| (last, at.checked_sub(1).map(|before| &self.actions[before].0)))
    }

    /// Whether the flood that it is in the middle of, or else its last output, lacks a final line break.
    pub fn ends_mid_line(&self) -> bool {
        let is_unterminated = |action: &Action| match action {
            Action::Write { bytes, .. } => Some(!bytes.ends_with(b"\n")),
            Action::Pour(_, flood) => Some(flood.shape != Shape::Lines),
            _ => None,
        };
        let pouring = self.current().filter(|action| matches!(action, Action::Pour(..)));
        pouring.into_iter().chain(self.actions.iter().rev().map(|(action, _)| action)).find_map(is_unterminated)
            == Some(true)
    }

    pub fn splits_characters(&self) -> bool {
        let is_wide = |flood: &Flood| matches!(flood.shape, Shape::ThreeByte | Shape::FourByte);
        self.prints.iter().any(|&(.., part)| part == Part::FirstHalf)
            || self.actions.iter().any(|(action, _)| matches!(action, Action::Pour(_, flood) if is_wide(flood)))
    }

    pub fn is_chatty(&self) -> bool {
        self.actions.iter().any(|(action, _)| matches!(action, Action::Chatter(_)))
    }

    /// It goes on through this signal, by its script or as it was started.
    pub fn ignores(&self, signal: Signal) -> bool {
        let is_trapped = |action: &Action| matches!(*action, Action::Trap(it, Reaction::CarryOn) if it == signal);
        self.actions.iter().any(|(action, _)| is_trapped(action))
            || self.found.as_ref().is_some_and(|found| found.inherited.ignored.contains(&signal))
    }

    pub fn is_settled(&self) -> bool {
        self.rested.is_some() || self.ended.is_some()
    }

    pub fn does_print(&self, text: TextId) -> bool {
        self.prints.iter().any(|&(printed, ..)| printed == text)
    }

    /// What it was last known to be doing, to follow "it was".
    pub fn doing(&self) -> &'static str {
        match self.current() {
            Some(Action::Write { .. } | Action::Pour(..) | Action::Chatter(_)) => "writing its output",
            Some(Action::Read { .. }) => "waiting for stdin",
            Some(Action::Page) => "waiting in a pager",
            Some(Action::Edit) => "waiting in an editor",
            Some(Action::Hold | Action::Pause) => "idle",
            _ => "starting",
        }
    }
}

impl Record {
    pub fn probe_event(&mut self, id: ProbeId, event: ProbeEvent, at: Instant) {
        let is_sign_of_life = match &event {
            ProbeEvent::Said(note) => !matches!(note, Note::Pong | Note::Caught(_)),
            ProbeEvent::Up(_) | ProbeEvent::Ended => true,
            ProbeEvent::Pinged(_) | ProbeEvent::Visited(_) => false,
        };
        if is_sign_of_life {
            self.touch(at);
        }
        let probe = &mut self.probes[id];
        let moment = match event {
            ProbeEvent::Up(lineage) => {
                probe.up = Some(at);
                probe.lineage = lineage;
                probe.variables_asked = self.material.variables.count();
                let actions = probe.actions.iter().map(|(action, _)| action.clone()).collect();
                let variables = self.material.variables.iter().map(|variable| variable.name.clone()).collect();
                self.outbox.push((id, Order::Act { actions, variables }));
                Some((Happening::Up, "is up".to_owned()))
            }
            ProbeEvent::Ended => {
                probe.ended = Some(at);
                Some((Happening::Exit, if probe.has_finished() { "exits" } else { "is ended" }.to_owned()))
            }
            ProbeEvent::Pinged(look) => {
                probe.look = Some(look);
                probe.unanswered_pings += 1;
                self.outbox.push((id, Order::Ping));
                None
            }
            ProbeEvent::Visited(was_greeted) => {
                probe.visit = Some((at, was_greeted));
                probe.reachable |= was_greeted;
                None
            }
            ProbeEvent::Said(note) => self.probe_said(id, note, at).map(|what| (Happening::Signal, what)),
        };
        if let Some((kind, what)) = moment {
            self.timeline.note(at, kind, &self.probes[id].name, what);
        }
        self.release_holds();
    }

    /// Returns what the timeline should say, if anything.
    fn probe_said(&mut self, id: ProbeId, note: Note, at: Instant) -> Option<String> {
        let probe = &mut self.probes[id];
        match note {
            Note::Reached(index) if index < probe.actions.len() => {
                probe.reached = Some(index);
                probe.waiting = probe.actions[index].1;
                probe.rested = (probe.waiting == Some(Awaiting::Gate) || probe.has_finished()).then_some(at);
            }
            Note::Blocking => probe.rested = Some(at),
            Note::Found(found) => probe.found = Some(*found),
            Note::Read(text) => {
                // More than could have been sent is wrong whatever it says, so it need not be kept whole.
                let material = &mut self.material;
                material.bytes_read = material.bytes_read.saturating_add(text.len());
                let is_plausible = material.bytes_read <= material.bytes_typed * 2 + READ_SLACK;
                probe.reads.push(if is_plausible { text } else { text::shorten(&text, 100) });
            }
            Note::Listening => probe.listening = true,
            Note::CleanedUp => probe.cleaned_up = true,
            Note::Pong => probe.unanswered_pings = probe.unanswered_pings.saturating_sub(1),
            Note::Caught(signal) if !probe.caught.contains(&signal) => {
                probe.caught.push(signal);
                probe.first_caught.get_or_insert(at);
                return Some(format!("catches {}", signal.name()));
            }
            Note::Trouble(trouble) => return Some(format!("has a step fail: {}", probe.trouble.insert(trouble))),
            Note::Hello | Note::Progress | Note::Caught(_) | Note::Reached(_) => {}
        }
        None
    }

    pub fn open_gate(&mut self, id: ProbeId, at: Instant) {
        self.probes[id].gates_open = self.probes[id].gates_open.saturating_add(1);
        self.host_did(at, format!("lets {} go on", self.probes[id].name));
        self.touch(at);
        self.release_holds();
    }

    fn release_holds(&mut self) {
        // Gates first: a probe that is about to go through one is not at rest.
        for id in self.probes.ids() {
            let probe = &mut self.probes[id];
            if probe.waiting == Some(Awaiting::Gate) && probe.gates_open > 0 {
                probe.waiting = None;
                probe.rested = None;
                probe.gates_open -= 1;
                self.outbox.push((id, Order::Go));
            }
        }
        for id in self.probes.ids() {
            if matches!(self.probes[id].waiting, Some(Awaiting::RestOf(other)) if self.probes[other].is_settled()) {
                self.probes[id].waiting = None;
                self.outbox.push((id, Order::Go));
            }
        }
    }

    /// A probe and all that it is to start.
    pub fn family(&self, root: ProbeId) -> Vec<ProbeId> {
        std::iter::once(root).chain(self.probes[root].children.iter().flat_map(|&child| self.family(child))).collect()
    }

    /// A probe, the one that started it, and so on up.
    pub fn ancestry(&self, id: ProbeId) -> impl Iterator<Item = &Probe> + Clone {
        std::iter::successors(Some(&self.probes[id]), |probe| Some(&self.probes[probe.parent?.0]))
    }

    /// Notes that a probe and its family are about to be started, and returns them.
    pub fn expect_family(&mut self, root: ProbeId, call: Option<CallId>, trails: bool) -> Vec<ProbeId> {
        let family = self.family(root);
        for &id in &family {
            let probe = &mut self.probes[id];
            probe.actions.push((Action::Exit(0), None));
            probe.is_expected = true;
            probe.call = call;
            probe.trails = trails;
        }
        if let Some(call) = call {
            self.calls[call].probes.extend(&family);
        }
        family
    }
}
