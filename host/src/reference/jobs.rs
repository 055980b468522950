//! Background jobs.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use super::execution::Execution;
use super::runs::deadline;
use super::session::{Session, stop_together};
use super::tree::{Cause, wait_while};
use super::{Fault, design, has, locked};
use crate::model::declares::Reads;
use crate::model::protocol::{CallStatus, ErrorKind, Launch, Listed, Listing, Outcome, Refusal, Started, Write};
use crate::scratch::token;

const LONG_OUTPUT: usize = 16 << 10;

impl Session {
    pub fn job_executions(&self) -> Vec<Arc<Execution>> {
        locked(&self.jobs).iter().filter_map(|(_, execution)| execution.clone()).collect()
    }

    fn job(&self, name: &str) -> Result<Arc<Execution>, Refusal> {
        let found =
            locked(&self.jobs).iter().find(|(known, _)| known == name).and_then(|(_, execution)| execution.clone());
        let is_kept = |execution: &Arc<Execution>| !(has(Fault::FinishedJobUnreadable) && execution.is_settled());
        found.filter(is_kept).ok_or_else(|| ErrorKind::UnknownJob.because(format!("there is no job {name}")))
    }

    pub fn start(&self, launch: &Launch) -> Result<Started, Refusal> {
        let counts = |execution: &&Arc<Execution>| !execution.is_settled() || has(Fault::JobLimitCountsFinished);
        let running = self.job_executions().iter().filter(counts).count() as u32;
        if design().declares.max_jobs.is_some_and(|limit| running >= limit + u32::from(has(Fault::JobLimitIgnored))) {
            return Err(ErrorKind::JobLimit.because(format!("{running} jobs are running already")));
        }
        let spawning = self.begin_spawn()?;
        let execution = match self.execute(launch, true, None) {
            Err(_) if has(Fault::FailedSpawnStaysRunning) => None,
            started => Some(started?),
        };
        let job = token();
        locked(&self.jobs).push((job.clone(), execution.clone()));
        drop(spawning);
        let Some(execution) = execution else { return Ok(Started { job }) };
        if has(Fault::NoBackgroundMode) {
            wait_while(&|| !execution.has_output() && !execution.is_settled(), Duration::MAX);
        }
        if !has(Fault::JobTimeoutIgnored)
            && let Some(deadline) = deadline(launch.timeout_ms)
        {
            thread::spawn(move || {
                if !execution.wait(Some(deadline)) {
                    execution.stop(Cause::Deadline);
                }
            });
        }
        Ok(Started { job })
    }

    pub fn read(&self, name: &str) -> Result<Outcome, Refusal> {
        let consumes = match design().declares.reads {
            Reads::Incremental => !has(Fault::JobReadRepeats),
            Reads::Cumulative => has(Fault::CumulativeReadDrains),
        };
        match self.job(name) {
            Err(_) if has(Fault::UnknownJobSucceeds) => Ok(Outcome { status: CallStatus::Done, ..Outcome::default() }),
            Err(_)
                if has(Fault::FailedSpawnStaysRunning) && locked(&self.jobs).iter().any(|(known, _)| known == name) =>
            {
                Ok(Outcome::default())
            }
            Ok(execution) if has(Fault::JobEndsBeforeOutput) => {
                let mut outcome = execution.outcome(consumes)?;
                if outcome.stdout.text.len() > LONG_OUTPUT
                    && (outcome.status == CallStatus::Running || !execution.was_told())
                {
                    outcome.stdout = Default::default();
                }
                Ok(outcome)
            }
            found => found?.outcome(consumes),
        }
    }

    pub fn wait(&self, name: &str) -> Result<Outcome, Refusal> {
        self.job(name)?.wait(has(Fault::WaitReturnsEarly).then_some(Duration::from_millis(100)));
        let mut outcome = self.read(name)?;
        if has(Fault::SecondWaitLosesCode) && self.job(name)?.was_told() {
            outcome.status = CallStatus::Done;
            outcome.exit_code = Some(0);
        }
        Ok(outcome)
    }

    pub fn kill(&self, name: &str) -> Result<(), Refusal> {
        let execution = self.job(name)?;
        if has(Fault::KillFailsOnEmptyGroup) && execution.is_settled() && !execution.tree.has_stragglers() {
            locked(&self.jobs).retain(|(known, _)| known != name);
            return Err(ErrorKind::Runner.because("killpg: no such process"));
        }
        if has(Fault::KillHitsAllJobs) {
            stop_together(&self.job_executions(), Cause::Kill);
        }
        execution.stop(Cause::Kill);
        if has(Fault::AcpKillForgetsId) {
            locked(&self.jobs).retain(|(known, _)| known != name);
        }
        Ok(())
    }

    pub fn kill_all(&self) {
        let mut jobs = self.job_executions();
        if has(Fault::KillAllStopsAtFirst) {
            jobs.truncate(1);
        }
        if !has(Fault::AcpReleaseLeavesRunning) {
            stop_together(&jobs, Cause::Kill);
        }
        if design().declares.acp && !has(Fault::AcpReleaseKeepsId) {
            locked(&self.jobs).clear();
        }
        if !has(Fault::KillAllLeavesFiles) {
            jobs.iter().for_each(|execution| execution.remove_spill_files());
        }
    }

    pub fn list(&self) -> Listing {
        let status = |execution: &Option<Arc<Execution>>| match execution {
            Some(execution) if !has(Fault::ListIsStale) => execution.status(),
            _ => CallStatus::Running,
        };
        Listing {
            jobs: Some(
                locked(&self.jobs)
                    .iter()
                    .map(|(job, execution)| Listed { job: job.clone(), status: status(execution) })
                    .collect(),
            ),
        }
    }

    pub fn write(&self, write: &Write) -> Result<(), Refusal> {
        let text = if has(Fault::InputLosesNewline) { write.text.trim_end() } else { &write.text };
        self.job(&write.to.job)?.write(text, write.eof && !has(Fault::EofIgnored)).map_err(|error| {
            if has(Fault::WriteToFinishedCrashes) {
                std::process::exit(1);
            }
            ErrorKind::Runner.because(format!("the job takes no more input: {error}"))
        })
    }

    pub fn interrupt(&self, name: &str) -> Result<(), Refusal> {
        match self.job(name)? {
            ended if ended.is_settled() => return Err(ErrorKind::Runner.because("the job has ended")),
            execution if has(Fault::InterruptAsByte) => drop(execution.write("\x03", false)),
            execution => execution.tree.interrupt(),
        }
        if has(Fault::InterruptForgetsInput) {
            self.job_executions().iter().for_each(|execution| drop(execution.write("", true)));
        }
        Ok(())
    }
}
