//! The one command, before any case, that shows that the suite can see what the runner does.

use std::sync::Arc;
use std::time::Duration;

use crate::case::driver::census::Figure;
use crate::case::handles::{CallId, ProbeId};
use crate::case::slot::Slot;
use crate::case::verdict::{Flow, Verdict};
use crate::case::{Case, Plan};
use crate::model::contract::events::Claim;
use crate::model::contract::output::Source;
use crate::model::contract::probes::{Part, Print, Step};
use crate::model::contract::runner::Way;
use crate::model::contract::scratch::Sample;
use crate::model::contract::types::Channel;

/// Some products do their slowest start-up work in their first command, so it gets this many bounds.
const BOUNDS_TO_START: usize = 3;
/// A runner that loses output only now and then is for the rules to judge.
const TRIES_FOR_OUTPUT: usize = 3;
/// So is one that takes longer than this to reply.
const REPLY: Duration = Duration::from_secs(2);

/// What the preflight measured.
pub struct Measured {
    /// How long the runner took to start a probe.
    pub latency: Duration,
    pub memory_bytes: u64,
}

impl Case {
    /// The error is `Unmet` if no probe checked in, and `Unsupported` if its output cannot be found in the result.
    pub async fn preflight(&mut self) -> Flow<Measured> {
        let mut measured = None;
        let mut why = String::new();
        for _ in 0..TRIES_FOR_OUTPUT {
            let text = self.new_text(Sample::Plain).await?;
            // A runner that loses what comes just before an exit is for the rules too, so the probe waits at a gate.
            let print = Step::Print(Print { channel: Channel::Stdout, text, part: Part::Line });
            let steps = [&[print, Step::Gate][..], if measured.is_some() { &[Step::Pause] } else { &[] }].concat();
            let probe = self.probe_that(&steps).await?;
            let call = self.send_probe(probe, Way::Foreground).await?;
            let (id, call) = (self.record.probes.check(probe)?, self.record.calls.check(call)?);
            let latency = self.time_to_start(id, call).await?;
            self.note_what_is_out_of_sight(id);
            if self.record.probes[id].lineage.shares_stdin {
                let _ = self.stage.shares_stdin.set(());
            }
            if self.stage.site_name.is_some() || self.stage.guesses("cd").next().is_some() {
                self.look_at_folder(id).await?;
            }
            self.open_gate(probe)?;
            let _ = self.decide(|judge| judge.until(judge.asked + REPLY, judge.record.calls[call].is_over())).await;
            let memory_bytes = self.figure(Figure::PeakMemoryBytes).unwrap_or(0);
            let first = measured.take().unwrap_or(Measured { latency, memory_bytes });
            let is_shown =
                !self.record.occurrences(call, Source::Anywhere, self.record.material.texts.check(text)?).is_empty();
            if is_shown || !self.record.calls[call].is_over() {
                return Ok(first);
            }
            measured = Some(first);
            why = match self.record.calls[call].refusal() {
                Some(_) => self.record.account_of(call),
                None => self.record.excerpt(call, Source::Anywhere) + &self.record.unread_in(call),
            };
        }
        Err(Verdict::unsupported(format!("the line that it printed is not in the result's output: {why}")))
    }

    async fn look_at_folder(&mut self, probe: ProbeId) -> Flow {
        let found = self.decide(|judge| judge.surroundings(probe).cloned()).await?;
        if found.is_folder_read_only {
            return Err(Verdict::Unmet("the suite's folder is read-only where commands run".into()));
        }
        // One that takes a folder for each call and starts elsewhere is for the rules to judge.
        let is_in_folder = self.record.sessions.iter().any(|session| Some(&session.cwd) == found.cwd.as_ref());
        if !is_in_folder && !self.record.declares.cwd_per_call {
            let _ = self.stage.needs_cd.set(());
        }
        Ok(())
    }

    /// A tool may require its timeout, and an adapter may count on one. So leaving it out is first tried apart from any
    /// rule, on a runner that is then thrown away.
    pub async fn takes_no_timeout(&mut self) -> bool {
        // A bridge sends whatever its tool requires.
        if self.stage.launcher.reads_any_result() {
            return true;
        }
        let trial = async || {
            let mut case = self.trial_apart();
            let worked = case.run_without_timeout().await == Ok(true);
            case.end(Verdict::Error(String::new()), "").await;
            worked
        };
        *self.slot.keep_during(self.stage.takes_no_timeout.get_or_init(|| Box::pin(trial()))).await
    }

    /// A case for something that this one needs to know, on a runner that no other case gets.
    pub(super) fn trial_apart(&self) -> Self {
        let plan = Plan { fresh: true, ..Plan::default() };
        let case = Self::new(Arc::clone(&self.stage), plan, Slot::new(None), Arc::default(), Arc::default());
        case.assuming(self.properties.settled())
    }

    async fn run_without_timeout(&mut self) -> Flow<bool> {
        let probe = self.probe_that(&[Step::Pause]).await?;
        self.next_call.omits_timeout = true;
        let call = self.send_probe(probe, Way::Foreground).await?;
        Ok(self.finish(call).await?.error.is_none() && self.holds(Claim::Finishes(probe)).await?)
    }

    async fn time_to_start(&mut self, probe: ProbeId, call: CallId) -> Flow<Duration> {
        for _ in 0..BOUNDS_TO_START {
            let has_started = self.decide(|judge| judge.does_start(probe)).await;
            has_started.map_err(|verdict| Verdict::Unmet(verdict.into_reason()))?;
            if let Some(up) = self.record.probes[probe].up {
                return Ok(up - self.record.calls[call].sent);
            }
            if self.record.calls[call].is_over() {
                break;
            }
            self.touch();
        }
        Err(Verdict::Unmet(format!("the probe never checked in; {}", self.record.account_of(call))))
    }

    /// The census counts what descends from the adapter. That is of no use if the runner is not among it.
    fn note_what_is_out_of_sight(&self, probe: ProbeId) {
        let members = self.runner.live.as_ref().map(|runner| runner.warden.members()).unwrap_or_default();
        let probe = self.site.process(probe).filter(|process| process.is_alive() && self.stage.site_name.is_none());
        if self.record.declares.process_per_call {
            let _ = self.stage.out_of_sight.set("it is a new process for each call");
        } else if probe.is_some_and(|probe| members.iter().all(|member| member.pid != probe.pid())) {
            let _ = self.stage.out_of_sight.set("its commands are started by a process that the suite did not start");
        }
    }
}
