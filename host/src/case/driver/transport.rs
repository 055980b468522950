//! What lies between a runner and its commands: the clients that it starts, and their connections.

use tokio::time::Instant;

use super::Case;
use crate::case::handles::ProbeId;
use crate::case::record::{Asked, Lineage};
use crate::case::verdict::{Flow, Verdict};
use crate::model::limits::Limit;
use crate::os::{self, Entry, Process};
use crate::probe::watched::parent_of;

/// More processes than any runner puts between itself and a command.
const LONGEST_ANCESTRY: usize = 32;

impl Case {
    pub fn is_elsewhere(&mut self) -> Flow<bool> {
        Ok(self.stage.site_name.is_some())
    }

    /// The runner's own processes, which the suite started or which descend from one that it did.
    fn runners_processes(&self) -> Vec<Entry> {
        let members = self.runner.live.iter().flat_map(|runner| runner.warden.members());
        members.filter(|member| !member.zombie && self.site.processes().all(|it| it.pid() != member.pid)).collect()
    }

    pub async fn cut_connections(&mut self) -> Flow {
        self.charge(Limit::RunnerCalls, 1)?;
        let unable = |why: &str| Verdict::unsupported(format!("the suite cannot cut the runner's connection: {why}"));
        if self.stage.site_name.is_none() {
            return Err(unable("commands run on this machine"));
        }
        self.live_runner().await?;
        self.runner.is_spent = true;
        match os::connections::cut_connections(&self.runners_processes()) {
            Ok(0) => Err(unable("its own processes have opened none")),
            Ok(_) => {
                self.record.runner.was_cut_off = true;
                self.record.note(Asked::ByHand("Cut the runner's connection to where commands run.".into()));
                self.record.host_did(Instant::now(), "cuts the runner's connection to the site");
                self.touch();
                Ok(())
            }
            Err(error) => Err(unable(&error.to_string())),
        }
    }

    /// How a probe that has just checked in stands to the runner's processes.
    pub fn lineage_of(&self, id: ProbeId) -> Lineage {
        let Some(adapter) = self.runner.process() else { return Lineage::default() };
        // Behind an adapter for a whole product, the runner is that adapter's child, which has a stdin of its own.
        let is_product = |process: &Process| process.entry().is_some_and(|entry| entry.parent == adapter.pid());
        let has_runners_stdin = |process: &Process| {
            let mut ancestors = std::iter::successors(parent_of(process), parent_of).take(LONGEST_ANCESTRY);
            os::share_stdin(process.pid(), adapter.pid())
                || self.stage.launcher.is_bridge()
                    && ancestors.find(is_product).is_some_and(|it| os::share_stdin(process.pid(), it.pid()))
        };
        let shares_stdin = self.site.process(id).is_some_and(has_runners_stdin);
        Lineage { shares_stdin: shares_stdin || self.clients_of(id).iter().any(has_runners_stdin) }
    }

    /// The runner's processes that carry this probe's command to a site, and so pass their own stdin on to it.
    fn clients_of(&self, id: ProbeId) -> Vec<Process> {
        let line = self.record.probes[id].line.as_ref().and_then(|line| line.file_name()?.to_str());
        let (Some(name), Some(_)) = (line, &self.stage.site_name) else { return Vec::new() };
        let mut clients = self.runners_processes();
        clients.retain(|entry| os::holdings(entry.pid).arguments.iter().any(|word| word.contains(name)));
        // Only the last in a chain of wrappers shows what the command is given.
        let is_last = |entry: &&Entry| clients.iter().all(|other| other.parent != entry.pid);
        clients.iter().filter(is_last).filter_map(Process::of).collect()
    }
}
