//! What a fixture can do to a probe.

use std::time::Duration;

use tokio::time::Instant;

use super::Case;
use crate::case::handles::{CallId, ProbeId};
use crate::case::record::Asked;
use crate::case::verdict::{Flow, Verdict, misuse};
use crate::model::contract::probes::Facts;
use crate::model::contract::types::Signal;
use crate::model::limits::Limit;
use crate::os;

/// The longest that the runner is kept frozen for a probe that its pipes cannot take all of.
const FREEZE: Duration = Duration::from_millis(100);

impl Case {
    /// Opens the lines of a probe and its family, ready for them to check in.
    pub async fn expect_check_in(&mut self, root: ProbeId, call: Option<CallId>, trails: bool) -> Flow {
        for id in self.record.expect_family(root, call, trails) {
            let Some(line) = &self.record.probes[id].line else { continue };
            self.budget.usage.add(&self.budget.limits, Limit::LiveProbes, 1)?;
            self.site.open_line(id, line).await?;
        }
        Ok(())
    }

    pub fn open_gate(&mut self, probe: u32) -> Flow {
        let id = self.record.probes.check(probe)?;
        self.record.note(Asked::Gate(id));
        self.recording(|case| case.record.open_gate(id, Instant::now()));
        Ok(())
    }

    pub async fn open_gate_unseen(&mut self, probe: u32) -> Flow {
        let id = self.record.probes.check(probe)?;
        self.decide(|judge| judge.at_rest(id)).await?;
        let frozen = self.runner.process().filter(|it| os::can_send(Signal::Stop) && it.signal(Signal::Stop).is_ok());
        self.open_gate(probe)?;
        let waited =
            self.decide(|judge| judge.until(judge.asked + FREEZE, judge.record.probes[id].ended.is_some())).await;
        if let Some(runner) = frozen {
            let _ = runner.signal(Signal::Resume);
        }
        waited.map(drop)
    }

    pub async fn start_bystander(&mut self, probe: u32) -> Flow {
        let id = self.record.probes.check(probe)?;
        if !self.record.probes[id].children.is_empty() {
            self.only_here("start a bystander that has children")?;
        }
        let folder = self.live_runner().await?.folder.path().to_owned();
        let (line, program) = (self.enlist_in(id, &folder)?, self.stage.launcher.probe.clone());
        self.expect_check_in(id, None, true).await?;
        self.runner.is_spent = true;
        self.live_runner().await?.warden.start_bystander(&program, &line);
        self.touch();
        // The host starts it, so its trouble is none of the runner's.
        let rested = self.decide(|judge| judge.at_rest(id)).await;
        rested.map_err(|verdict| verdict.miss().map_or(verdict.clone(), |miss| Verdict::Unmet(miss.observed.clone())))
    }

    pub async fn send_signal(&mut self, probe: u32, signal: Signal) -> Flow {
        if matches!(signal_here(signal)?, Signal::Crash | Signal::Quit) {
            return misuse("sent a signal that dumps core. The `die` step does that safely");
        }
        if !os::can_send(signal) {
            return Err(Verdict::Skip(format!("this system cannot send {} to one process", signal.name())));
        }
        let id = self.record.probes.check(probe)?;
        self.decide(|judge| judge.started(id)).await?;
        self.host_does(format!("sends {} to {}", signal.name(), self.record.probes[id].name));
        self.record.note(Asked::ByHand(format!("Send {} to the command's process, from outside.", signal.name())));
        let sent = self.site.signal(id, signal).await;
        sent.map_err(|_| Verdict::unsupported("commands run as another user, so the suite cannot signal one"))
    }

    pub async fn inspect(&mut self, probe: u32) -> Flow<Facts> {
        let id = self.record.probes.check(probe)?;
        let found = self.decide(|judge| judge.surroundings(id).cloned()).await?;
        let probe = &self.record.probes[id];
        let on_terminal = probe.call.is_some_and(|call| self.record.calls[call].launch.tty.is_some());
        if os::is_wine() && on_terminal && !found.terminals[1] {
            return Err(Verdict::Skip("Wine does not connect a command's streams to its pseudoconsole".into()));
        }
        let has_requests = self.runner.live.as_ref().is_some_and(|runner| runner.stdin == found.stdin);
        let is_the_sites =
            |name: &String| self.site.far().is_some_and(|far| far.greeting.runtime_variables.contains(name));
        let is_the_runners = |name: &String| !self.stage.launcher.passes(name) && !is_the_sites(name);
        let runtime_variables: Vec<String> =
            found.runtime_variables.iter().filter(|it| is_the_runners(it)).cloned().collect();
        if let (Some(name), None) = (runtime_variables.first(), self.site.far()) {
            self.only_here(&format!("tell whether {name} is the runner's variable or the sandbox's"))?;
        }
        Ok(Facts {
            stdin_terminal: found.terminals[0],
            stdout_terminal: found.terminals[1],
            stderr_terminal: found.terminals[2],
            terminal_cells: found.terminal_cells,
            shares_runner_stdin: found.stdin.is_some() && (has_requests || probe.lineage.shares_stdin),
            ignored_signals: found.inherited.ignored,
            blocked_signals: found.inherited.blocked,
            extra_descriptors: found.inherited.extra_descriptors,
            runtime_variables,
        })
    }
}

pub fn signal_here(signal: Signal) -> Flow<Signal> {
    if os::has_signal(signal) {
        Ok(signal)
    } else {
        Err(Verdict::Skip(format!("this system has no {}", signal.name())))
    }
}
