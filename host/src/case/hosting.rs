//! The runner's own process: starting it, ending it, and taking its census.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::{Case, Flow, Verdict, finding, misuse, needs};
use crate::adapter::connection::Down;
use crate::adapter::launcher::{Runner, TEMP};
use crate::model::contract::runner::{Census, Ending, Preset};
use crate::model::contract::types::{Declarations, Signal, System};
use crate::model::declares::{Dialect, Hosting};
use crate::model::limits::Limit;
use crate::os::{self, Process};

/// What the fixture has said about the runner's life.
#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Unstated,
    MustSurvive,
    EndedOnPurpose,
}

const TEMP_ASIDE: &str = "tmp-aside";
/// The longest that a runner gets to take note of a command that it has started.
const NOTING: Duration = Duration::from_secs(5);

impl Case {
    pub fn declared(&mut self) -> Flow<Declarations> {
        Ok(self.stage.declares.for_guest(os::SYSTEM))
    }

    pub fn use_preset(&mut self, preset: Preset) -> Flow {
        if self.runner.is_some() {
            return misuse("asked for a preset after the runner had started");
        }
        if preset == Preset::Terminal {
            self.charge(Limit::Terminals, 1)?;
        }
        if !os::has_preset(preset) {
            return Err(Verdict::Skip("this system has no controlling terminal".into()));
        }
        let is_start_up_file = !matches!(preset, Preset::Terminal | Preset::ForeignLoginShell);
        if is_start_up_file && matches!(self.stage.declares.shell, Dialect::Cmd | Dialect::Powershell) {
            return Err(Verdict::Unsupported("the suite's start-up files are for POSIX shells".into()));
        }
        if !self.presets.contains(&preset) {
            self.presets.push(preset);
        }
        self.spent = true;
        Ok(())
    }

    /// The case's runner, which this borrows or starts if need be.
    pub(super) async fn runner(&mut self) -> Flow<&mut Runner> {
        let runner = match self.runner.take() {
            Some(runner) => runner,
            None => {
                let (stage, may_reuse) = (Arc::clone(&self.stage), !self.plan.fresh && self.presets.is_empty());
                let borrowed = self.slot.keep_during(stage.pool.borrow(may_reuse)).await;
                self.reused = borrowed.is_ok();
                let runner = match borrowed {
                    Ok(runner) => Ok(runner),
                    Err(_turn) => self.slot.keep_during(stage.launcher.start(&self.presets)).await,
                };
                self.record.start = Instant::now();
                self.touch();
                runner.map_err(|error| {
                    self.record.start_log = error.log;
                    Verdict::Error(self.theirs(&error.problem))
                })?
            }
        };
        Ok(self.runner.insert(runner))
    }

    pub(super) fn runner_process(&self) -> Option<Arc<Process>> {
        self.runner.as_ref()?.warden.runner().cloned()
    }

    /// A dead runner settles the case. It is a failure only where the rule is about that.
    pub(super) fn check_runner(&self) -> Flow {
        match (&self.down, self.fate) {
            (None, _) | (Some(Down::Exited(_) | Down::Closed), Fate::EndedOnPurpose) => Ok(()),
            (Some(down @ Down::Exited(_)), Fate::MustSurvive) if self.is_proven() => {
                Err(self.accuse(Verdict::Late(finding("the runner stays alive", down.to_string()))))
            }
            (Some(down), _) => Err(Verdict::Error(self.theirs(&down.to_string()))),
        }
    }

    /// A command is up before its runner has noted it, and only a reply shows that it has. Without one, the runner gets
    /// the time of a whole call, so that the verdict does not hang on whether its end falls into that gap.
    async fn let_runner_note_its_commands(&mut self) -> Flow {
        let whole_call = (self.stage.pace.runner_cost() + self.stage.pace.slowness() * 3).min(NOTING);
        let unanswered = self.calls.items.iter().filter(|call| !call.is_job() && call.latest.is_none());
        // A deadline must not do the cleaning up, so most of the time until then is left.
        let now = Instant::now();
        let pause_before = |deadline: Instant| whole_call.min(deadline.saturating_duration_since(now) / 4);
        let pause = unanswered.map(|call| call.deadline_at().map_or(whole_call, pause_before)).min();
        self.pass_time(now + pause.unwrap_or_default()).await
    }

    pub async fn end_runner(&mut self, ending: Ending) -> Flow<bool> {
        needs(ending == Ending::Kill || self.stage.declares.hosting == Hosting::Product, "hosting as a product")?;
        let signal = match ending {
            Ending::EndOfInput => None,
            Ending::Terminate => Some(self.signal_here(Signal::Terminate)?),
            Ending::HangUp => Some(self.signal_here(Signal::Hangup)?),
            Ending::Kill => Some(Signal::Kill),
        };
        self.runner().await?;
        self.let_runner_note_its_commands().await?;
        (self.fate, self.spent) = (Fate::EndedOnPurpose, true);
        self.note_host(
            signal
                .map_or("closes the runner's stdin".into(), |signal| format!("sends {} to the runner", signal.name())),
        );
        self.touch();
        let (signal, process) = (signal.map(|signal| self.stage.launcher.carrier_of(signal)), self.runner_process());
        let runner = self.runner().await?;
        match (signal, runner.terminal.take_if(|_| ending == Ending::HangUp), process) {
            (None, ..) => runner.connection.close_input(),
            (_, Some(terminal), _) => {
                terminal.close();
                runner.warden.hang_up();
            }
            (Some(signal), None, Some(process)) => drop(process.signal(signal)),
            (Some(_), None, None) => {}
        }
        let exited = self.patiently(|case| case.down.is_some()).await?;
        self.touch();
        Ok(exited)
    }

    pub async fn break_temp(&mut self, broken: bool) -> Flow {
        self.spent = true;
        self.note_host(
            if broken { "makes the runner's temp folder unusable" } else { "restores the temp folder" }.into(),
        );
        let folder = self.runner().await?.folder.dir();
        // Permissions would not stop root, but a file in the folder's place stops everyone.
        let done = if broken {
            folder.rename(TEMP, folder, TEMP_ASIDE).and_then(|()| folder.write(TEMP, ""))
        } else {
            folder.remove_file(TEMP).and_then(|()| folder.rename(TEMP_ASIDE, folder, TEMP))
        };
        done.map_err(|error| Verdict::Skip(format!("the temp folder cannot be moved now: {error}")))
    }

    pub async fn take_census(&mut self) -> Flow<Census> {
        self.charge(Limit::RunnerCalls, 1)?;
        let runner = self.runner().await?;
        let (members, temp) = (runner.warden.members(), runner.folder.contents(TEMP));
        self.check_runner()?;
        let is_probe = |pid: u32| {
            self.probes.items.iter().any(|probe| probe.process.as_ref().is_some_and(|process| process.pid() == pid))
        };
        let own: Vec<_> = members.iter().filter(|member| !member.zombie && !is_probe(member.pid)).collect();
        let holdings: Vec<_> = own.iter().map(|member| os::holdings(member.pid)).collect();
        let wraps = |argument: &String| {
            let lines =
                self.probes.items.iter().filter(|probe| probe.is_alive()).filter_map(|probe| probe.line.as_ref());
            let mut inside = lines
                .filter(|line| line.as_os_str() != argument.as_str())
                .filter_map(|line| line.file_name()?.to_str());
            inside.any(|name| argument.contains(name)) && !self.calls.items.iter().any(|call| call.command == *argument)
        };
        Ok(Census {
            peak_memory_bytes: holdings.iter().map(|held| held.peak_memory_bytes).sum(),
            descriptors: holdings.iter().map(|held| held.descriptors).sum(),
            zombies: members
                .iter()
                .filter(|member| member.zombie && own.iter().any(|parent| parent.pid == member.parent))
                .count() as u32,
            wrappers: holdings.iter().filter(|held| held.arguments.iter().any(wraps)).count() as u32,
            temp_files: temp.files,
            readable_temp_files: temp.open_to_others,
            largest_temp_file_bytes: temp.largest_bytes,
        })
    }

    /// How the case has disturbed the runner's terminal, if it has. On Windows that is the user's screen.
    pub(super) fn terminal_disturbance(&self) -> Flow<Option<&'static str>> {
        if os::SYSTEM == System::Windows {
            let has_window = self.probes.items.iter().flat_map(|probe| &probe.found).any(|found| found.has_window);
            return Ok(has_window.then_some("the command had a console window of its own"));
        }
        let Some(terminal) = self.runner.as_ref().and_then(|runner| runner.terminal.as_ref()) else {
            return misuse("asked about a terminal that the runner does not have");
        };
        let shown = terminal.drain();
        let is_shown = |text: &super::material::Text| memchr::memmem::find(&shown, &text.bytes).is_some();
        let runner = self.runner_process().and_then(|process| process.entry());
        let probe_groups =
            self.probes.items.iter().filter_map(|probe| probe.process.as_ref()?.entry()).map(|entry| entry.group);
        let taken = probe_groups
            .filter(|&group| runner.as_ref().is_none_or(|runner| runner.group != group))
            .any(|group| terminal.foreground() == Some(group));
        Ok(if self.texts.items.iter().any(is_shown) {
            Some("what the command wrote to /dev/tty appeared on the runner's own terminal")
        } else if taken {
            Some("the command took the foreground of the runner's own terminal")
        } else {
            runner.is_some_and(|runner| runner.stopped).then_some("the runner was suspended")
        })
    }
}
