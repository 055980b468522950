//! The runner's own process: starting it, sending it requests, and ending it.

use std::sync::Arc;

use tokio::time::Instant;

use super::Case;
use super::probes::signal_here;
use crate::adapter::launcher::{Runner, TEMP};
use crate::adapter::machine::{Machine, Quirk, quirks_of};
use crate::case::handles::RequestId;
use crate::case::pool::{Served, Used};
use crate::case::record::{About, Asked, Fate};
use crate::case::verdict::{Flow, Verdict, applies, misuse};
use crate::model::contract::runner::{Ending, Preset};
use crate::model::contract::types::{Declarations, Signal};
use crate::model::declares::{Dialect, Hosting, Key};
use crate::model::kind::by_name;
use crate::model::limits::Limit;
use crate::model::protocol::Request;
use crate::os::{self, Process};

const TEMP_ASIDE: &str = "tmp-aside";

#[derive(Default)]
pub struct RunnerHold {
    pub live: Option<Runner>,

    /// What it served before this case.
    pub earlier: Option<Served>,
    /// No other case may use it afterwards.
    pub is_spent: bool,
    pub has_taken_flood: bool,
    /// The log of one that would not start.
    pub start_log: String,
}

impl RunnerHold {
    pub fn process(&self) -> Option<Arc<Process>> {
        self.live.as_ref()?.warden.runner().cloned()
    }

    pub fn log(&self) -> String {
        self.live.as_ref().map_or_else(|| self.start_log.clone(), |runner| runner.connection.log())
    }
}

impl Case {
    pub fn declared(&mut self) -> Flow<Declarations> {
        Ok(self.record.declares.for_guest(os::SYSTEM))
    }

    pub fn runner_declares(&mut self, key: String) -> Flow<bool> {
        self.budget.limits.check(Limit::TextBytes, key.len())?;
        let key: Key = by_name(&key).map_err(Verdict::unsupported)?;
        let value = &serde_json::json!(*self.record.declares)[&key.0];
        Ok(*value == true || !value.is_null() && !value.is_boolean() && self.stage.is_said(&key.0))
    }

    pub fn use_preset(&mut self, preset: Preset) -> Flow {
        if preset != Preset::Terminal {
            return quirks_of(preset).iter().try_for_each(|&quirk| self.add_quirk(quirk));
        }
        if self.stage.launcher.common_site().is_none() {
            self.only_here("choose what a runner starts with")?;
        }
        self.charge(Limit::Terminals, 1)?;
        if !os::has_preset(preset) {
            return Err(Verdict::Skip("this system has no controlling terminal".into()));
        }
        self.machine().map(|machine| machine.has_terminal = true)
    }

    pub fn add_quirk(&mut self, quirk: Quirk) -> Flow {
        self.only_here("choose what a runner starts with")?;
        if quirk.start_up_text().is_some() && matches!(self.record.declares.shell, Dialect::Cmd | Dialect::Powershell) {
            return Err(Verdict::unsupported("the suite's start-up files are for POSIX shells"));
        }
        self.machine().map(|machine| _ = machine.quirks.insert(quirk))
    }

    /// The machine that the case's runner is yet to be started on.
    fn machine(&mut self) -> Flow<&mut Machine> {
        if self.runner.live.is_some() {
            return misuse("asked for a preset after the runner had started");
        }
        self.runner.is_spent = true;
        Ok(&mut self.record.machine)
    }

    /// The case's runner, which this borrows or starts if need be.
    pub async fn live_runner(&mut self) -> Flow<&mut Runner> {
        let runner = match self.runner.live.take() {
            Some(runner) => runner,
            None => {
                let stage = Arc::clone(&self.stage);
                let may_reuse = !self.plan.fresh && self.record.machine.is_clean();
                let runner = match self.slot.keep_during(stage.pool.borrow(may_reuse)).await {
                    Ok(Used { runner, served }) => {
                        self.runner.earlier = served;
                        Ok(runner)
                    }
                    Err(_permit) => self.slot.keep_during(stage.launcher.start(&self.record.machine)).await,
                };
                self.record.timeline.start = Instant::now();
                self.touch();
                if let (Some(trace), Ok(runner)) = (&self.trace, &runner) {
                    trace(&format!("takes the runner {}", runner.name));
                }
                runner.map_err(|error| {
                    self.runner.start_log = error.log;
                    Verdict::Error(self.record.redacted(&error.problem))
                })?
            }
        };
        Ok(self.runner.live.insert(runner))
    }

    /// Settles the case if the runner has died.
    pub fn check_runner(&self) -> Flow {
        self.judge().runner_is_up().map_err(|verdict| match verdict {
            Verdict::Miss(miss) => self.accuse(*miss),
            verdict => verdict,
        })
    }

    pub fn send(&mut self, request: Request, about: About) -> Flow<RequestId> {
        self.check_runner()?;
        let runner = if self.record.runner.down.is_none() { self.runner.live.as_mut() } else { None };
        let Some((runner, method)) = runner.zip(<&str>::from(&request).parse().ok()) else {
            return misuse("used the runner after ending it");
        };
        let (at, id) = (Instant::now(), RequestId(runner.connection.send(&request)));
        self.recording(|case| case.record.sent(id, method, about, at));
        Ok(id)
    }

    pub async fn end_runner(&mut self, ending: Ending) -> Flow<bool> {
        applies(ending == Ending::Kill || self.record.declares.hosting == Hosting::Product, "hosting as a product")?;
        let signal = match ending {
            Ending::EndOfInput => None,
            Ending::Terminate => Some(signal_here(Signal::Terminate)?),
            Ending::HangUp => Some(signal_here(Signal::Hangup)?),
            Ending::Kill => Some(Signal::Kill),
        };
        self.live_runner().await?;
        self.decide(|judge| Ok(judge.runner_is_up()?)).await?;
        self.record.runner.fate = Fate::EndedOnPurpose(Instant::now());
        self.record.note(Asked::RunnersEnd(ending));
        self.runner.is_spent = true;
        self.host_does(
            signal.map_or("closes the runner's stdin".into(), |it| format!("sends {} to the runner", it.name())),
        );
        let (signal, process) = (signal.map(|signal| self.stage.launcher.carrier_of(signal)), self.runner.process());
        let runner = self.live_runner().await?;
        match (signal, runner.terminal.take_if(|_| ending == Ending::HangUp), process) {
            (None, ..) => runner.connection.close_input(),
            (_, Some(terminal), _) => {
                terminal.close();
                runner.warden.hang_up();
            }
            (Some(signal), None, Some(process)) => drop(process.signal(signal)),
            (Some(_), None, None) => {}
        }
        let has_exited = self.decide(|judge| judge.patiently(judge.record.runner.down.is_some())).await?;
        self.touch();
        Ok(has_exited)
    }

    pub async fn break_temp(&mut self, broken: bool) -> Flow {
        self.only_here("take the runner's temp folder away")?;
        self.runner.is_spent = true;
        self.host_does(if broken { "makes the runner's temp folder unusable" } else { "restores the temp folder" });
        let step =
            if broken { "Put a file in the place of the runner's temp folder." } else { "Put the temp folder back." };
        self.record.note(Asked::ByHand(step.into()));
        let folder = self.live_runner().await?.folder.dir();
        // Permissions would not stop root, but a file in the folder's place stops everyone.
        let done = if broken {
            folder.rename(TEMP, folder, TEMP_ASIDE).and_then(|()| folder.write(TEMP, ""))
        } else {
            folder.remove_file(TEMP).and_then(|()| folder.rename(TEMP_ASIDE, folder, TEMP))
        };
        done.map_err(|error| Verdict::Skip(format!("the temp folder cannot be moved now: {error}")))
    }
}
