//! Builds a probe's script from a fixture's steps.

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;

use super::material::ENTRY_BYTES;
use super::probes::{Awaiting, Probe};
use super::{Case, Flow, Id, Verdict, misuse};
use crate::model::contract::probes::{Pace, Part, Placement, Print, Step};
use crate::model::contract::types::Signal;
use crate::model::limits::Limit;
use crate::model::text;
use crate::os;
use crate::probe::wire::Action;
use crate::scratch::token;

/// What endless chatter counts for, as a flood.
const FLAT_OUT_BYTES: u64 = 64 << 20;

impl Case {
    pub fn new_probe(&mut self, name: String) -> Flow<Id> {
        self.budget.limits.check(Limit::TextBytes, name.len())?;
        self.charge(Limit::Handles, 1)?;
        self.charge(Limit::Probes, 1)?;
        self.charge(Limit::ScratchBytes, ENTRY_BYTES)?;
        let name = text::line(&name, 60);
        Ok(self.probes.add(Probe { name: if name.is_empty() { "probe".into() } else { name }, ..Probe::default() }))
    }

    pub fn add_step(&mut self, id: Id, step: Step) -> Flow {
        if self.probes.get(id)?.link.is_some() {
            return misuse("added a step to a probe that has been started");
        }
        self.budget.limits.check(Limit::Steps, self.probes[id].actions.len() + 1)?;
        let mut awaiting = None;
        let action = match step {
            Step::Print(print) => self.print_action(id, print, false)?,
            Step::PrintByPath(print) => self.print_action(id, print, true)?,
            Step::Prompt(text) => Action::Prompt(self.printed(id, text, Part::Line)?),
            Step::Pour(pour) => {
                let flood = *self.floods.get(pour.flood)?;
                self.add_flood(id, flood.bytes)?;
                Action::Pour(pour.channel, flood)
            }
            Step::Chatter(pace) => {
                self.add_flood(id, if pace == Pace::FlatOut { FLAT_OUT_BYTES } else { 0 })?;
                Action::Chatter(pace)
            }
            Step::Spawn(spawn) => {
                let line = self.adopt(id, spawn.child, spawn.placement)?;
                let (keeps_stdout, keeps_stderr) = (spawn.keeps_stdout, spawn.keeps_stderr);
                self.probes[id]
                    .actions
                    .push((Action::Spawn { line, placement: spawn.placement, keeps_stdout, keeps_stderr }, None));
                awaiting = Some(Awaiting::RestOf(spawn.child));
                Action::Hold
            }
            Step::Listen => {
                self.charge(Limit::Ports, 1)?;
                let (port, greeting) = (TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port(), token());
                self.probes[id].port = Some((port, greeting.clone()));
                Action::Listen { port, greeting }
            }
            Step::Gate => {
                awaiting = Some(Awaiting::Gate);
                Action::Hold
            }
            Step::After(other) => {
                self.probes.get(other)?;
                awaiting = Some(Awaiting::RestOf(other));
                Action::Hold
            }
            Step::Trap(trap) => Action::Trap(self.signal_here(trap.signal)?, trap.reaction),
            Step::Die(signal) => Action::Die(self.signal_here(signal)?),
            Step::CloseOutput => Action::CloseOutput,
            Step::ReadLine => Action::Read { to_end: false },
            Step::ReadToEnd => Action::Read { to_end: true },
            Step::TakeTerminal => Action::TakeTerminal,
            Step::Page => Action::Page,
            Step::Edit => Action::Edit,
            Step::Pause => Action::Pause,
            Step::Exit(code) => Action::Exit(code),
        };
        self.probes[id].actions.push((action, awaiting));
        Ok(())
    }

    pub(super) fn signal_here(&self, signal: Signal) -> Flow<Signal> {
        if os::has_signal(signal) {
            Ok(signal)
        } else {
            Err(Verdict::Skip(format!("this system has no {}", signal.name())))
        }
    }

    fn add_flood(&mut self, id: Id, bytes: u64) -> Flow {
        self.charge(Limit::FloodBytes, bytes)?;
        self.probes[id].flood_bytes += bytes;
        Ok(())
    }

    fn print_action(&mut self, id: Id, print: Print, by_path: bool) -> Flow<Action> {
        Ok(Action::Write { channel: print.channel, bytes: self.printed(id, print.text, print.part)?, by_path })
    }

    fn printed(&mut self, id: Id, text: Id, part: Part) -> Flow<Vec<u8>> {
        let whole = &self.texts.get(text)?.bytes;
        self.budget.limits.check(Limit::TextBytes, whole.len())?;
        let (first, second) = whole.split_at(whole.len() / 2);
        let bytes = match part {
            Part::Line => [whole, &b"\n"[..]].concat(),
            Part::Bare => whole.clone(),
            Part::FirstHalf => first.to_vec(),
            Part::SecondHalf => [second, b"\n"].concat(),
        };
        self.probes[id].prints.push(text);
        Ok(bytes)
    }

    /// Gives a probe the address of its line. Only one thing may start it.
    pub(super) fn enlist(&mut self, id: Id) -> Flow<PathBuf> {
        if self.probes.get(id)?.line.is_some() {
            return misuse("started a probe twice");
        }
        let line = self.scratch()?.join(token());
        Ok(self.probes[id].line.insert(line).clone())
    }

    fn adopt(&mut self, parent: Id, child: Id, placement: Placement) -> Flow<PathBuf> {
        self.probes.get(child)?;
        if self.family(child).contains(&parent) {
            return misuse("made a probe its own descendant");
        }
        let line = self.enlist(child)?;
        self.probes[child].parent = Some((parent, placement));
        self.probes[parent].children.push(child);
        let ancestors = |id: Id| std::iter::successors(Some(id), |&id| Some(self.probes[id].parent?.0)).count();
        self.budget
            .limits
            .check(Limit::ScriptDepth, self.family(child).into_iter().map(ancestors).max().unwrap_or(0))?;
        Ok(line)
    }

    /// A probe and all that it is to start.
    pub(super) fn family(&self, root: Id) -> Vec<Id> {
        std::iter::once(root).chain(self.probes[root].children.iter().flat_map(|&child| self.family(child))).collect()
    }
}
