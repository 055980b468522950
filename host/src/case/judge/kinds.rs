//! Works out the circumstances of a finding, so that findings can be compared with each other.

use super::{Halt, Judge, Ruling};
use crate::case::handles::{CallId, ProbeId, TextId};
use crate::case::record::Probe;
use crate::model::contract::probes::{Part, Placement};
use crate::model::contract::types::{Channel, Signal};
use crate::model::kind::{Circumstance as Is, Kind, Symptom};
use crate::probe::wire::Action;
use crate::shell::Form;

impl Judge<'_> {
    /// How a probe's script ended, and what came just before that. The runner's reply can overtake the probe's last words,
    /// so one that seems to be alive is pinged first, which brings either its answer or its end.
    fn ending_of(&self, id: ProbeId) -> Ruling<[(Is, bool); 5]> {
        let probe = &self.record.probes[id];
        if probe.is_alive()
            && let Err(not_yet @ (Halt::Do(_) | Halt::Wait { .. })) = self.answers(id, self.asked)
        {
            return Err(not_yet);
        }
        let (last, before) = probe.last_steps().unzip();
        Ok([
            (Is::Running, probe.is_alive() && last.is_none()),
            (Is::Succeeding, last == Some(&Action::Exit(0))),
            (Is::Failing, matches!(last, Some(Action::Exit(1..)))),
            (Is::Signal, matches!(last, Some(Action::Die(_)))),
            (Is::AtExit, matches!(before.flatten(), Some(Action::Write { .. } | Action::Pour(..)))),
        ])
    }

    /// How the call was sent and stopped, and what else the case had done.
    pub(super) fn kind_of_call(&self, symptom: Symptom, id: CallId) -> Kind {
        let (record, call) = (self.record, &self.record.calls[id]);
        let was_stopped = |id: CallId| {
            let has_fired = record.calls[id].fires_at().is_some_and(|deadline| deadline <= self.now);
            record.stop_of(id).map(|stop| stop.by).or(has_fired.then_some(Is::Deadline))
        };
        let stopped_by = was_stopped(id);
        let could_be_an_error = matches!(symptom, Symptom::ErrorReply | Symptom::Stuck | Symptom::EndedEarly);
        Kind::from(symptom).with(stopped_by.map(|way| (way, true))).with([
            (Is::Job, call.is_job() || call.job.is_some()),
            (Is::AlreadyCancelled, call.launch.cancelled),
            (Is::Stopped, stopped_by.is_some()),
            (Is::AfterStop, stopped_by.is_none() && record.calls.ids().any(|other| was_stopped(other).is_some())),
            (Is::CutOff, record.runner.was_cut_off),
            (Is::Machine, !record.machine.quirks.is_empty()),
            (Is::Flood, record.probes_of(id).any(|probe| probe.flood_bytes > 0)),
            (Is::SplitCharacter, could_be_an_error && record.probes_of(id).any(Probe::splits_characters)),
        ])
    }

    fn kind_of_probe(&self, symptom: Symptom, id: ProbeId) -> Kind {
        self.record.probes[id].call.map_or(symptom.into(), |call| self.kind_of_call(symptom, call))
    }

    /// For what a probe found when it started, or its not starting.
    pub(super) fn kind_of_start(&self, symptom: Symptom, id: ProbeId) -> Kind {
        let Some(call) = self.record.probes[id].call.map(|call| &self.record.calls[call]) else {
            return symptom.into();
        };
        self.kind_of_probe(symptom, id).with([
            (Is::Syntax, !matches!(call.form, Some(Form::Run(_) | Form::Exec(_)))),
            (Is::Folder, call.launch.cwd.is_some()),
            (Is::Variables, call.launch.env.is_some() || !self.record.sessions[call.session].env.is_empty()),
            (Is::Terminal, call.launch.tty.is_some()),
        ])
    }

    /// For a probe that is not where its script should have taken it.
    pub(super) fn kind_of_setback(&self, id: ProbeId) -> Kind {
        let probe = &self.record.probes[id];
        let symptom = if probe.is_alive() { Symptom::Stuck } else { Symptom::EndedEarly };
        let is_followed = probe.call.is_some_and(|call| self.record.calls.ids().any(|other| other > call));
        match (probe.call, self.record.calls.ids().next_back()) {
            // A bystander belongs to no call, and suffers from the latest.
            (None, Some(latest)) => self.kind_of_call(symptom, latest),
            _ => self.kind_of_probe(symptom, id).with([(Is::LaterCall, is_followed)]),
        }
    }

    pub(super) fn has_escaped(&self, id: ProbeId) -> bool {
        let mut placements = self.record.ancestry(id).filter_map(|probe| probe.parent);
        placements.any(|(_, placement)| !matches!(placement, Placement::SameGroup | Placement::Orphan))
    }

    pub(super) fn kind_of_survivor(&self, id: ProbeId) -> Kind {
        let (probe, mut ancestry) = (&self.record.probes[id], self.record.ancestry(id));
        let looked = probe.look.map_or(self.now, |look| look.at);
        let is_orphan = matches!(probe.parent, Some((_, Placement::Orphan | Placement::Daemon)));
        let has_lost_parent = |probe: &Probe| probe.look.is_some_and(|look| look.has_lost_parent);
        let is_descendant = ancestry.any(|probe| !probe.was_alive(looked) || has_lost_parent(probe));
        let stop = probe.call.and_then(|call| self.record.stop_of(call));
        let was_answered = |request| self.record.reply(request).is_some_and(|reply| reply.at <= looked);
        let has_timed_out = |call: CallId| {
            let call = &self.record.calls[call];
            call.fires_at().is_some_and(|deadline| deadline <= looked) && call.awaited.is_some_and(was_answered)
        };
        let is_given_up = match stop {
            Some(stop) => stop.request.is_none_or(was_answered),
            None => probe.call.is_some_and(has_timed_out),
        };
        let is_untouched = !is_descendant && self.record.ancestry(id).all(|probe| probe.caught.is_empty());
        self.kind_of_probe(Symptom::Survivor, id).with([
            (Is::Abandoned, self.record.is_elsewhere && is_given_up && is_untouched),
            (Is::Descendant, is_descendant),
            (Is::Orphan, is_orphan),
            (Is::Escaped, self.has_escaped(id)),
            (Is::Stubborn, probe.ignores(Signal::Terminate)),
            (Is::Suspended, probe.look.is_some_and(|look| look.is_suspended)),
            (Is::Chatty, probe.is_chatty()),
        ])
    }

    pub(super) fn kind_of_lost_text(&self, call: CallId, printer: ProbeId, text: TextId) -> Ruling<Kind> {
        let mut prints = self.record.probes[printer].prints.iter().filter(|(printed, ..)| *printed == text);
        Ok(self.kind_of_call(Symptom::LostOutput, call).with(self.ending_of(printer)?).with([
            (Is::Stderr, prints.clone().any(|&(_, channel, _)| channel == Some(Channel::Stderr))),
            (Is::NoNewline, prints.any(|&(.., part)| part == Part::Bare)),
        ]))
    }

    /// For a call's status, and for what a fixture has found out about its result.
    pub fn kind_of_result(&self, symptom: Symptom, call: CallId) -> Ruling<Kind> {
        let ending = self.record.calls[call].probes.first().map(|&first| self.ending_of(first)).transpose()?;
        let kind = self.kind_of_call(symptom, call).with([(Is::Unstarted, self.is_unstarted(call))]);
        Ok(kind.with(
            ending.into_iter().flatten().filter(|&(which, _)| which != Is::AtExit || symptom == Symptom::LostOutput),
        ))
    }

    pub(super) fn is_unstarted(&self, call: CallId) -> bool {
        self.record.probes_of(call).all(|probe| probe.up.is_none())
    }

    /// A runner's death is put down to the last call that it was to stop, or else to the last that it was sent.
    pub(super) fn kind_of_death(&self) -> Kind {
        let kind = |call| self.kind_of_call(Symptom::DeadRunner, call).with([(Is::Unstarted, self.is_unstarted(call))]);
        let kinds: Vec<Kind> = self.record.calls.ids().rev().map(kind).collect();
        let stopped = kinds.iter().find(|kind| kind.has(Is::Stopped));
        stopped.or(kinds.first()).cloned().unwrap_or(Symptom::DeadRunner.into())
    }
}
