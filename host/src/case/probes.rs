//! A case's probes: what the host has seen of each, and what a fixture can do to one.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::pace::Step;
use super::{Case, Flow, Id, Verdict, misuse};
use crate::model::contract::probes::{Facts, Placement, Reaction};
use crate::model::contract::types::Signal;
use crate::model::limits::Limit;
use crate::model::report::Happening;
use crate::model::text;
use crate::os::{self, Process};
use crate::probe::link::{Link, Sighting};
use crate::probe::wire::{Action, Note, Order, Surroundings};

/// The longest that the runner is kept frozen for a probe that its pipes cannot take all of.
const FREEZE: Duration = Duration::from_millis(100);

/// What a probe at a `Hold` is waiting for.
#[derive(Clone, Copy, PartialEq)]
pub enum Awaiting {
    Gate,
    RestOf(Id),
}

#[derive(Default)]
pub struct Probe {
    pub name: String,
    pub actions: Vec<(Action, Option<Awaiting>)>,
    pub prints: Vec<Id>,
    pub flood_bytes: u64,
    pub children: Vec<Id>,
    pub parent: Option<(Id, Placement)>,
    pub arguments: Vec<String>,
    pub port: Option<(u16, String)>,
    /// Set once something has been told to start it.
    pub line: Option<PathBuf>,
    pub link: Option<Link>,
    pub call: Option<Id>,
    /// It may start after its call has returned.
    pub trails: bool,

    pub process: Option<Arc<Process>>,
    pub up: Option<Instant>,
    pub ended: Option<Instant>,
    /// When it came to its present rest.
    pub rested: Option<Instant>,
    pub reached: Option<usize>,
    pub waiting: Option<Awaiting>,
    pub gates_open: u32,
    pub found: Option<Surroundings>,
    /// When it checked in, it had the same stdin as the runner's process.
    pub shared_stdin: bool,
    /// How many of the case's variables it was asked about.
    pub variables_asked: Id,
    pub reads: Vec<String>,
    pub caught: Vec<Signal>,
    pub cleaned_up: bool,
    pub listening: bool,
    /// The host has reached its port. From a sandbox's own network it cannot.
    pub reachable: bool,
    pub pongs: u32,
    pub trouble: Option<String>,
}

impl Probe {
    pub fn is_alive(&self) -> bool {
        self.up.is_some() && self.ended.is_none()
    }

    /// It has got to the step that ends it.
    pub fn has_finished(&self) -> bool {
        matches!(self.reached.and_then(|index| self.actions.get(index)), Some((Action::Exit(_) | Action::Die(_), _)))
    }

    pub fn is_chattering(&self) -> bool {
        self.is_alive() && self.actions.iter().any(|(action, _)| matches!(action, Action::Chatter(_)))
    }

    /// It goes on through this signal, by its script or as it was started.
    pub fn ignores(&self, signal: Signal) -> bool {
        let is_trapped =
            |action: &Action| matches!(*action, Action::Trap(trapped, Reaction::CarryOn) if trapped == signal);
        self.actions.iter().any(|(action, _)| is_trapped(action))
            || self.found.as_ref().is_some_and(|found| found.inherited.ignored.contains(&signal))
    }

    pub fn is_settled(&self) -> bool {
        self.rested.is_some() || self.ended.is_some()
    }

    /// What it was last known to be doing, to follow "it was".
    pub fn doing(&self) -> &'static str {
        match self.reached.and_then(|index| self.actions.get(index)).map(|(action, _)| action) {
            Some(Action::Write { .. } | Action::Pour(..) | Action::Chatter(_)) => "writing its output",
            Some(Action::Read { .. }) => "waiting for stdin",
            Some(Action::Page) => "waiting in a pager",
            Some(Action::Edit) => "waiting in an editor",
            Some(Action::Hold | Action::Pause) => "idle",
            _ => "starting",
        }
    }

    pub fn send(&self, order: Order) {
        if let Some(link) = self.link.as_ref().filter(|_| self.up.is_some()) {
            link.send(order);
        }
    }
}

impl Case {
    /// Opens the lines of a probe and its family, ready for them to check in.
    pub(super) fn expect_check_in(&mut self, root: Id, call: Option<Id>, trails: bool) -> Flow<Vec<Id>> {
        let family = self.family(root);
        self.budget.usage.add(&self.budget.limits, Limit::LiveProbes, family.len() as u64)?;
        self.lines_open += family.len() as u64;
        for &id in &family {
            let (reporter, probe) = (self.reporter.clone(), &mut self.probes[id]);
            let Some(line) = &probe.line else { continue };
            probe.link = Some(Link::open(line, move |sighting| drop(reporter.send((id, sighting, Instant::now()))))?);
            probe.actions.push((Action::Exit(0), None));
            (probe.call, probe.trails) = (call, trails);
        }
        Ok(family)
    }

    pub(super) fn absorb_sighting(&mut self, id: Id, sighting: Sighting, at: Instant) {
        if !matches!(sighting, Sighting::Said(Note::Pong | Note::Caught(_))) {
            self.touch();
        }
        let runner = self.runner_process();
        let probe = &mut self.probes[id];
        let mut event = None;
        match sighting {
            Sighting::Up(process) => {
                probe.shared_stdin = runner.is_some_and(|runner| os::share_stdin(process.pid(), runner.pid()));
                (probe.process, probe.up) = (Some(process), Some(at));
                probe.variables_asked = self.variables.ids().end;
                probe.send(Order::Act {
                    actions: probe.actions.iter().map(|(action, _)| action.clone()).collect(),
                    variables: self.variables.items.iter().map(|variable| variable.name.clone()).collect(),
                });
                if let Some(call) =
                    probe.call.map(|call| &self.calls[call]).filter(|call| call.probes.first() == Some(&id))
                {
                    self.stage.pace.note(Step::Start, at.saturating_duration_since(call.sent));
                }
                event = Some((Happening::Up, "is up".to_owned()));
            }
            Sighting::Ended => {
                probe.ended = Some(at);
                event = Some((Happening::Exit, if probe.has_finished() { "exits" } else { "is ended" }.to_owned()));
            }
            Sighting::Said(Note::Reached(index)) => {
                probe.reached = Some(index);
                probe.waiting = probe.actions.get(index).and_then(|(_, awaiting)| *awaiting);
                probe.rested = (probe.waiting == Some(Awaiting::Gate) || probe.has_finished()).then_some(at);
            }
            Sighting::Said(Note::Blocking) => probe.rested = Some(at),
            Sighting::Said(Note::Found(found)) => probe.found = Some(*found),
            Sighting::Said(Note::Read(text)) => {
                // More than could have been sent is wrong whatever it says, so it need not be kept whole.
                self.read_bytes = self.read_bytes.saturating_add(text.len());
                let is_plausible = self.read_bytes <= self.spelled_bytes * 2 + 4096;
                probe.reads.push(if is_plausible { text } else { text::shorten(&text, 100) });
            }
            Sighting::Said(Note::Listening) => probe.listening = true,
            Sighting::Said(Note::CleanedUp) => probe.cleaned_up = true,
            Sighting::Said(Note::Pong) => probe.pongs += 1,
            Sighting::Said(Note::Caught(signal)) if !probe.caught.contains(&signal) => {
                probe.caught.push(signal);
                event = Some((Happening::Signal, format!("catches {}", signal.name())));
            }
            Sighting::Said(Note::Trouble(trouble)) => {
                event = Some((Happening::Signal, format!("has a step fail: {trouble}")));
                probe.trouble = Some(trouble);
            }
            Sighting::Said(Note::Hello | Note::Progress | Note::Caught(_)) => {}
        }
        if let Some((kind, what)) = event {
            self.record.note(at, kind, &self.probes[id].name, what);
        }
        self.release_holds();
    }

    fn release_holds(&mut self) {
        // Gates first: a probe that is about to go through one is not at rest.
        for probe in
            self.probes.items.iter_mut().filter(|probe| probe.waiting == Some(Awaiting::Gate) && probe.gates_open > 0)
        {
            (probe.waiting, probe.rested, probe.gates_open) = (None, None, probe.gates_open - 1);
            probe.send(Order::Go);
        }
        for id in self.probes.ids() {
            if matches!(self.probes[id].waiting, Some(Awaiting::RestOf(other)) if self.probes[other].is_settled()) {
                self.probes[id].waiting = None;
                self.probes[id].send(Order::Go);
            }
        }
    }

    pub fn open_gate(&mut self, id: Id) -> Flow {
        self.probes.get(id)?;
        self.probes[id].gates_open = self.probes[id].gates_open.saturating_add(1);
        self.note_host(format!("lets {} go on", self.probes[id].name));
        self.touch();
        self.release_holds();
        Ok(())
    }

    pub async fn open_gate_unseen(&mut self, id: Id) -> Flow {
        self.await_rest(id).await?;
        let runner =
            self.runner_process().filter(|runner| os::can_send(Signal::Stop) && runner.signal(Signal::Stop).is_ok());
        self.open_gate(id)?;
        let start = Instant::now();
        let waited = self.until(|_| start + FREEZE, |case| case.probes[id].ended.is_some()).await;
        if let Some(runner) = runner {
            let _ = runner.signal(Signal::Resume);
        }
        waited.map(drop)
    }

    pub async fn start_bystander(&mut self, id: Id) -> Flow {
        let line = self.enlist(id)?;
        self.expect_check_in(id, None, true)?;
        self.spent = true;
        let probe = self.stage.launcher.probe.clone();
        self.runner().await?.warden.start_bystander(&probe, &line);
        self.touch();
        self.await_rest(id).await
    }

    pub async fn send_signal(&mut self, id: Id, signal: Signal) -> Flow {
        if matches!(self.signal_here(signal)?, Signal::Crash | Signal::Quit) {
            return misuse("sent a signal that dumps core. The `die` step does that safely");
        }
        if !os::can_send(signal) {
            return Err(Verdict::Skip(format!("this system cannot send {} to one process", signal.name())));
        }
        self.await_start(id).await?;
        self.note_host(format!("sends {} to {}", signal.name(), self.probes[id].name));
        self.touch();
        if let Some(process) = &self.probes[id].process {
            // It fails only if the probe has gone.
            let _ = process.signal(signal);
        }
        Ok(())
    }

    pub async fn inspect(&mut self, id: Id) -> Flow<Facts> {
        let found = self.surroundings(id).await?;
        if os::is_wine() && self.probes[id].call.is_some_and(|call| self.calls[call].on_terminal) && !found.terminals[1]
        {
            return Err(Verdict::Skip("Wine does not connect a command's streams to its pseudoconsole".into()));
        }
        let has_requests = self.runner.as_ref().is_some_and(|runner| runner.stdin == found.stdin);
        Ok(Facts {
            stdin_terminal: found.terminals[0],
            stdout_terminal: found.terminals[1],
            stderr_terminal: found.terminals[2],
            terminal_cells: found.terminal_cells,
            shares_runner_stdin: found.stdin.is_some() && (has_requests || self.probes[id].shared_stdin),
            ignored_signals: found.inherited.ignored,
            blocked_signals: found.inherited.blocked,
            extra_descriptors: found.inherited.extra_descriptors,
            runtime_variables: found
                .runtime_variables
                .into_iter()
                .filter(|name| !self.stage.launcher.passes(name))
                .collect(),
        })
    }

    pub(super) async fn surroundings(&mut self, id: Id) -> Flow<Surroundings> {
        self.await_start(id).await?;
        self.patiently(|case| case.probes[id].found.is_some() || case.probes[id].ended.is_some()).await?;
        let probe = &self.probes[id];
        probe
            .found
            .clone()
            .ok_or_else(|| Verdict::Unmet(format!("{} was ended before it could look around", probe.name)))
    }

    /// Whether the probe checks in. It waits no longer than there is a chance of that.
    pub(super) async fn does_start(&mut self, id: Id) -> Flow<bool> {
        if self.probes.get(id)?.link.is_none() {
            return misuse("waited for a probe that nothing starts");
        }
        let (call, trails) = (self.probes[id].call, self.probes[id].trails);
        let is_over = |case: &Self| call.is_some_and(|call| case.calls[call].is_over());
        let is_up = |case: &Self| case.probes[id].up.is_some();
        self.patiently(|case| is_up(case) || is_over(case)).await?;
        if let Some(call) = call.filter(|_| !is_up(self)) {
            self.check_not_refused(call)?;
            let window = if trails { super::waiting::CLEANUP } else { Duration::from_millis(20) };
            self.within(|case| case.active, window, is_up).await?;
        }
        Ok(is_up(self))
    }

    pub(super) async fn await_start(&mut self, id: Id) -> Flow {
        if self.does_start(id).await? {
            return Ok(());
        }
        let verdict = self.never_started(id);
        self.check_not_silent(id).await?;
        Err(verdict)
    }

    /// A probe that never started says nothing against the runner unless the adapter answers.
    pub(super) async fn check_not_silent(&mut self, id: Id) -> Flow {
        let Some(request) = self.probes[id].call.and_then(|call| self.calls[call].awaited) else { return Ok(()) };
        match self.reply_to(request).await {
            Err(error @ Verdict::Error(_)) => Err(error),
            _ => Ok(()),
        }
    }

    /// A command that does not run is the runner's failure only if an earlier one of this case did.
    pub(super) fn never_started(&self, id: Id) -> Verdict {
        let probe = &self.probes[id];
        let said = probe.call.map_or_else(String::new, |call| format!("; {}", self.account_of(call)));
        let observed = format!("{} {}{said}", probe.name, self.absence_of(id));
        let earlier_ran = |call: Id| {
            self.probes.items.iter().any(|other| other.up.is_some() && other.call.is_some_and(|its| its < call))
        };
        match probe.call {
            Some(call) if earlier_ran(call) && self.calls[call].fires_at().is_none() => self.accuse(Verdict::Late(
                super::finding(format!("{} runs, as the command before it did", probe.name), observed),
            )),
            _ => Verdict::Unmet(observed),
        }
    }

    /// What can be said of a probe that has not checked in. While its call goes on, it still might.
    pub(super) fn absence_of(&self, id: Id) -> String {
        match self.probes[id].call.map(|call| &self.calls[call]).filter(|call| !call.is_over()) {
            Some(call) => format!("had not started after {}", text::seconds(call.sent.elapsed())),
            None => "never started".into(),
        }
    }

    /// Whether the probe comes to rest alive.
    pub(super) async fn does_rest(&mut self, id: Id) -> Flow<bool> {
        self.await_start(id).await?;
        self.patiently(|case| case.probes[id].is_settled()).await?;
        Ok(self.probes[id].rested.is_some() && self.probes[id].is_alive())
    }

    pub(super) async fn await_rest(&mut self, id: Id) -> Flow {
        if self.does_rest(id).await? { Ok(()) } else { Err(Verdict::Unmet(self.state_of(id))) }
    }

    /// Says where a probe stands that is not where it should be.
    pub(super) fn state_of(&self, id: Id) -> String {
        let probe = &self.probes[id];
        let trouble = probe.trouble.as_ref().map_or_else(String::new, |trouble| format!(" ({trouble})"));
        match probe.ended {
            Some(_) if probe.has_finished() => format!("{} had already exited{trouble}", probe.name),
            Some(_) => format!("{} was ended while it was {}{trouble}", probe.name, probe.doing()),
            None => format!("{} was still {}{trouble}", probe.name, probe.doing()),
        }
    }
}
