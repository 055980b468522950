//! Looks at what the runner holds: its processes, its temp folder and its terminal.

use tokio::time::Instant;

use super::Case;
use super::deadlines::millis;
use crate::adapter::launcher::TEMP;
use crate::case::record::RunnerLook;
use crate::case::verdict::{Flow, Verdict, misuse};
use crate::model::contract::runner::Census;
use crate::model::contract::types::System;
use crate::model::gap::Gap;
use crate::model::kind::by_name;
use crate::model::limits::Limit;
use crate::os::{self, Holdings, Process};

/// A number that a fixture can ask for by name.
#[derive(Clone, Copy, Debug, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Figure {
    PeakMemoryBytes,
    ProcessorMs,
    Descriptors,
    Zombies,
    ZombiesUnderInit,
    Wrappers,
    TempFiles,
    ReadableTempFiles,
    LargestTempFileBytes,
}

impl Case {
    pub async fn of_runner(&mut self, name: String) -> Flow<u64> {
        self.budget.limits.check(Limit::TextBytes, name.len())?;
        let figure = by_name(&name).map_err(Verdict::unsupported)?;
        self.prepare_census().await?;
        match figure {
            Figure::ZombiesUnderInit => Ok(self.zombies_at_site(true).await),
            Figure::Zombies => Ok(self.figure(figure)? + self.zombies_at_site(false).await),
            _ => self.figure(figure),
        }
    }

    /// The case's probes that are zombies, and that the runner's own census does not count.
    async fn zombies_at_site(&mut self, is_under_init: bool) -> u64 {
        let members = self.runner.live.as_ref().map(|runner| runner.warden.members()).unwrap_or_default();
        if self.stage.site_name.is_none() {
            return 0;
        }
        let mut count = 0;
        for id in self.record.probes.ids().collect::<Vec<_>>() {
            let is_counted = self.site.process(id).is_some_and(|it| members.iter().any(|own| own.pid == it.pid()));
            let state = self.site.state_of(id).await;
            count +=
                u64::from(state.is_zombie && state.is_under_init == is_under_init && (is_under_init || !is_counted));
        }
        count
    }

    pub async fn take_census(&mut self) -> Flow<Census> {
        self.prepare_census().await?;
        let count = |figure| self.figure(figure).map(|count| u32::try_from(count).unwrap_or(u32::MAX));
        Ok(Census {
            peak_memory_bytes: self.figure(Figure::PeakMemoryBytes)?,
            descriptors: count(Figure::Descriptors)?,
            zombies: count(Figure::Zombies)?,
            wrappers: count(Figure::Wrappers)?,
            temp_files: count(Figure::TempFiles)?,
            readable_temp_files: count(Figure::ReadableTempFiles)?,
            largest_temp_file_bytes: self.figure(Figure::LargestTempFileBytes)?,
        })
    }

    async fn prepare_census(&mut self) -> Flow {
        self.charge(Limit::RunnerCalls, 1)?;
        self.live_runner().await?;
        self.check_runner()
    }

    /// A figure that cannot be taken is never given as zero.
    pub fn figure(&self, figure: Figure) -> Flow<u64> {
        let unable = |why: &str| {
            Verdict::lacking(Gap::OutOfReach, format!("the host cannot measure the runner's {figure}: {why}"))
        };
        let runner = self.runner.live.as_ref().ok_or_else(|| unable("it is not running"))?;
        let temp = || self.only_here("see the runner's temp files").map(|()| runner.folder.contents(TEMP));
        if matches!(figure, Figure::Wrappers) {
            self.only_here("see what starts a command")?;
        }
        let read: fn(&Self, &Holdings) -> Option<u64> = match figure {
            Figure::TempFiles => return Ok(temp()?.files.into()),
            Figure::ReadableTempFiles => return Ok(temp()?.open_to_others.into()),
            Figure::LargestTempFileBytes => return Ok(temp()?.largest_bytes),
            _ if let Some(why) = self.stage.out_of_sight.get() => return Err(unable(why)),
            Figure::PeakMemoryBytes => |_, held| held.peak_memory_bytes,
            Figure::ProcessorMs => |_, held| Some(millis(held.cpu)),
            Figure::Descriptors => |_, held| held.descriptors.map(u64::from),
            Figure::Wrappers => |case, held| Some(held.arguments.iter().any(|word| case.wraps_a_command(word)).into()),
            Figure::Zombies | Figure::ZombiesUnderInit => |_, _| Some(0),
        };
        let members = runner.warden.members();
        let is_probe = |pid: u32| self.site.processes().any(|process| process.pid() == pid);
        let own: Vec<_> = members.iter().filter(|member| !member.zombie && !is_probe(member.pid)).collect();
        if own.is_empty() {
            return Err(unable("none of its processes can be seen"));
        }
        if matches!(figure, Figure::Zombies) {
            let is_its_child = |parent: u32| own.iter().any(|own| own.pid == parent);
            return Ok(members.iter().filter(|member| member.zombie && is_its_child(member.parent)).count() as u64);
        }
        // A process that has gone since it was listed holds nothing.
        let has_gone = |member: &os::Entry| Process::of(member).is_none_or(|process| !process.is_alive());
        let counts =
            own.iter().map(|member| read(self, &os::holdings(member.pid)).or_else(|| has_gone(member).then_some(0)));
        counts.sum::<Option<u64>>().ok_or_else(|| unable("the system does not show it to this user"))
    }

    /// Whether an argument holds a running command's text inside something longer.
    fn wraps_a_command(&self, argument: &str) -> bool {
        let lines = self.record.probes.iter().filter(|probe| probe.is_alive()).filter_map(|probe| probe.line.as_ref());
        let mut names = lines.filter(|line| line.as_os_str() != argument).filter_map(|line| line.file_name()?.to_str());
        names.any(|name| argument.contains(name)) && !self.record.calls.iter().any(|call| call.command == argument)
    }

    pub fn look_at_runner(&self) -> RunnerLook {
        let members: Vec<_> = self.runner.live.iter().flat_map(|runner| runner.warden.members()).collect();
        RunnerLook {
            cpu: members.iter().map(|member| os::holdings(member.pid).cpu).sum(),
            queued: members.iter().map(|member| os::time_queued(member.pid)).max().unwrap_or_default(),
            is_suspended: self.runner.process().and_then(|runner| runner.entry()).is_some_and(|entry| entry.stopped),
            at: Instant::now(),
        }
    }

    /// How the case has disturbed the runner's terminal, if it has. On Windows that is the user's screen.
    pub fn terminal_disturbance(&self) -> Flow<Option<&'static str>> {
        if os::SYSTEM == System::Windows {
            let has_window = self.record.probes.iter().flat_map(|probe| &probe.found).any(|found| found.has_window);
            return Ok(has_window.then_some("the command had a console window of its own"));
        }
        let Some(terminal) = self.runner.live.as_ref().and_then(|runner| runner.terminal.as_ref()) else {
            return misuse("asked about a terminal that the runner does not have");
        };
        let (shown, runner) = (terminal.drain(), self.runner.process().and_then(|process| process.entry()));
        let is_shown =
            self.record.material.texts.iter().any(|text| memchr::memmem::find(&shown, &text.bytes).is_some());
        let groups = self.site.processes().filter_map(Process::entry).map(|entry| entry.group);
        let is_taken = groups
            .filter(|&group| runner.as_ref().is_none_or(|runner| runner.group != group))
            .any(|group| terminal.foreground() == Some(group));
        Ok(if is_shown {
            Some("what the command wrote to /dev/tty appeared on the runner's own terminal")
        } else if is_taken {
            Some("the command took the foreground of the runner's own terminal")
        } else {
            runner.is_some_and(|runner| runner.stopped).then_some("the runner was suspended")
        })
    }
}
