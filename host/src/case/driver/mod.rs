//! The driver: it owns the clock, the runner and the processes. It does what a fixture asks, feeds what happens to the
//! record, and puts the fixture's questions to the judge.

pub mod calls;
pub mod census;
mod choosing;
pub mod claims;
pub mod commands;
pub mod deadlines;
mod events;
mod material;
mod probes;
pub mod runner;
mod scripts;
mod sessions;
pub mod site;
mod transport;

use std::sync::Arc;

use tokio::sync::Notify;
use tokio::time::Instant;

use self::claims::Progress;
use self::runner::RunnerHold;
use self::site::AtSite;
use super::choices::{Choices, Drawn, Purpose};
use super::compare::Comparing;
use super::handles::Table;
use super::pool::{Served, Used};
use super::properties::{Properties, Stopping, TIMEOUT};
use super::record::{Call, Record};
use super::slot::Slot;
use super::stage::Stage;
use super::verdict::{Flow, Miss, Role, Verdict};
use super::{Case, repro};
use crate::adapter::connection::Down;
use crate::adapter::connection::Trace;
use crate::model::contract::types::System;
use crate::model::declares::{AtDeadline, Dialect};
use crate::model::kind::Circumstance;
use crate::model::limits::{Budget, Limit, Usage};
use crate::model::protocol::CallStatus;
use crate::model::report::{Compared, Evidence};
use crate::os;

/// How one attempt at a case differs from the first.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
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

/// A finding that did not end its case, as things stood then.
#[derive(Clone, Debug)]
pub struct Noted {
    pub miss: Miss,
    pub drawn: Drawn,
    pub evidence: Evidence,
}

/// What is left of a case.
#[derive(Clone, Debug)]
pub struct Ending {
    pub verdict: Verdict,
    /// The other findings of a case that went on after its first.
    pub further: Vec<Noted>,
    /// A finding that says nothing about the rule that was running.
    pub aside: Option<Noted>,
    pub evidence: Evidence,
    /// What the runner had served before, if it was not a fresh one.
    pub earlier: Option<Served>,
    /// The host itself, or its line to the site, did not run for a while.
    pub was_stalled: bool,
    pub drawn: Drawn,
    pub compared: Compared,
    /// How many commands the runner was given.
    pub calls: u64,
}

impl Case {
    pub fn new(stage: Arc<Stage>, plan: Plan, slot: Arc<Slot>, overdue: Arc<Notify>, budget: Arc<Budget>) -> Self {
        let properties = stage.properties();
        Self {
            plan,
            learned: stage.known.subscribe(),
            slot,
            overdue,
            known_bugs: stage.known_bugs.subscribe(),
            usage: Usage::default(),
            budget,
            commands: Table::default(),
            progress: Progress::default(),
            choices: Choices::new(Default::default()),
            purpose: Purpose::default(),
            trace: None,
            comparing: Comparing::default(),
            noted: Vec::new(),
            next_call: calls::Extras::default(),
            record: Record {
                is_elsewhere: stage.site_name.is_some(),
                has_own_adapter: stage.launcher.is_bridge(),
                is_on_windows: os::SYSTEM == System::Windows,
                ..Record::new(Arc::clone(&properties.declares), Arc::clone(&stage.redactor), Instant::now())
            },
            site: AtSite::new(),
            // Pooling the runners of further attempts would let the pool grow without bound.
            runner: RunnerHold { is_spent: plan.fresh, ..RunnerHold::default() },
            properties,
            stage,
        }
    }

    pub fn assuming(mut self, properties: Properties) -> Self {
        self.record.declares = Arc::clone(&properties.declares);
        Self { properties, ..self }
    }

    /// Whether a timeout that nobody knew of when the case began may have ended one of its commands.
    fn may_have_met_unknown_timeout(&self) -> bool {
        let is_cut_off =
            |call: &Call| !call.is_job() && matches!(call.status(), Some(CallStatus::TimedOut | CallStatus::Running));
        let found = self.stage.declares().fixed_timeout();
        self.properties.is_unknown(TIMEOUT)
            && self.record.declares.timeout == AtDeadline::None
            && self
                .record
                .calls
                .iter()
                .any(|call| is_cut_off(call) || found.is_some_and(|it| call.sent.elapsed() >= it.mul_f64(0.9)))
    }

    pub fn with_purpose(self, purpose: Purpose) -> Self {
        Self { choices: Choices::new(purpose.draws.clone()), purpose, ..self }
    }

    pub fn with_trace(self, trace: Option<Trace>) -> Self {
        Self { trace, ..self }
    }

    pub fn charge(&self, limit: Limit, amount: u64) -> Flow {
        Ok(self.usage.charge(&self.budget.usage, &self.budget.limits, limit, amount)?)
    }

    /// Keeps a finding for the end of the case.
    pub fn note(&mut self, miss: Miss, drawn: Drawn) {
        self.noted.push(self.as_it_stands(miss, drawn));
    }

    pub fn as_it_stands(&self, mut miss: Miss, drawn: Drawn) -> Noted {
        miss.repro = miss.repro.take().or_else(|| self.repro(self.record.declares.shell, Some(&miss)));
        Noted { miss, drawn, evidence: self.record.evidence(&self.runner.log()) }
    }

    pub fn repro(&self, dialect: Dialect, miss: Option<&Miss>) -> Option<String> {
        repro::write(&self.record, repro::Style { dialect, has_packs_words: self.purpose.is_builtin }, miss)
    }

    /// The first finding speaks for a case. What ends one that has gone on counts only if it is a finding in its own right.
    pub fn first_finding_or(&mut self, last: Verdict) -> Verdict {
        let first = match self.noted.first() {
            Some(first) if self.purpose.goes_on => first.miss.clone(),
            _ => return last,
        };
        if let Verdict::Miss(miss) = last
            && miss.role == Role::Claim
            && *miss != first
        {
            self.note(*miss, self.choices.drawn.clone());
        }
        first.into()
    }

    /// Adds what the whole case says about a finding.
    fn complete(&self, miss: &mut Miss) {
        miss.kind.circumstances.extend(self.record.is_generated.then_some(Circumstance::Generated));
        miss.observed += &self.record.machine.in_words();
        miss.repro = miss.repro.take().or_else(|| self.repro(self.record.declares.shell, Some(miss)));
    }

    /// Records the evidence, and only then cleans up. `title` is what a later case on the same runner calls this one.
    pub async fn end(mut self, mut verdict: Verdict, title: &str) -> Ending {
        self.absorb_sightings();
        self.record.freeze(Instant::now());
        let mut was_stalled = self.stage.stalls.any_since(self.record.timeline.start);
        if let Some(far) = self.site.far() {
            was_stalled |= far.has_stalled_since(self.record.timeline.start).await;
        }
        if self.may_have_met_unknown_timeout() {
            self.stage.want(Stopping::Deadline);
            verdict = Verdict::Awaits;
        }
        let has_not_started = matches!(verdict, Verdict::Error(_)) && self.record.calls.count() == 0;
        if has_not_started && self.record.machine.quirks.iter().any(|quirk| quirk.may_stop_commands()) {
            verdict = Verdict::unsupported("the runner does not start on such a machine");
        }
        // Without its site every command ends and every call fails, so nothing that was seen counts.
        if let Some(loss) = self.site.loss().or_else(|| self.stage.loss_of_site()) {
            verdict = Verdict::Error(loss);
            was_stalled = false;
        }
        // Once the probes have gone, a runner that has kept a whole flood would make several more copies for its reply.
        if self.runner.has_taken_flood && verdict.miss().is_some() && self.stage.site_name.is_none() {
            self.runner.live.iter().for_each(|runner| runner.warden.kill_members());
        }
        for pid in self.site.end_probes().await {
            self.stage.report_leftover(format!("probe process {pid} could not be killed"));
        }
        let mut further = std::mem::take(&mut self.noted);
        further.retain(|_| self.purpose.goes_on && verdict.miss().is_some());
        further.iter_mut().for_each(|noted| self.complete(&mut noted.miss));
        if let Verdict::Miss(miss) = &mut verdict {
            self.complete(miss);
        }
        let is_orderly =
            matches!(verdict, Verdict::Pass | Verdict::Unsupported(_) | Verdict::Skip(_) | Verdict::Awaits);
        let mut evidence = if !further.is_empty() {
            let first = further.remove(0);
            self.choices.drawn = first.drawn;
            first.evidence
        } else if is_orderly {
            Evidence::default()
        } else {
            self.record.evidence(&self.runner.log())
        };
        // A trial whose command only came out differently leaves its runner fit for the hundreds that may follow.
        let is_harmless =
            self.purpose.is_trial && self.record.probes.count() == 0 && verdict.miss().is_some_and(|it| !it.is_late);
        let served = (is_orderly || is_harmless).then(|| Served::of(&self.record, title));
        // Whatever the verdict, a session may hold a container that only its teardown removes.
        let is_reusable = self.close_sessions(is_orderly).await && !self.runner.is_spent;
        if let (Verdict::Pass, Some(broken @ Down::Protocol(_))) = (&verdict, &self.record.runner.down) {
            verdict = Verdict::Error(self.record.redacted(&broken.to_string()));
            evidence = self.record.evidence(&self.runner.log());
        }
        let earlier = self.runner.earlier.take();
        if let Some((runner, served)) = self.runner.live.take().zip(served)
            && is_reusable
        {
            self.stage.pool.put_back(Used { runner, served: served.after(earlier.as_ref()) });
        }
        self.budget.usage.give_back(Limit::LiveProbes, self.site.clear_up().await);
        let calls = self.record.commands_sent() as u64;
        Ending {
            verdict,
            further,
            aside: self.comparing.refusal,
            evidence,
            earlier,
            was_stalled,
            drawn: self.choices.drawn,
            compared: self.comparing.counts,
            calls,
        }
    }
}
