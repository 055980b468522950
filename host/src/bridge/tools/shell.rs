//! One session with a set of tools.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::json;

use super::command_tool::Use;
use super::job_table::Jobs;
use super::mapping::{Front, Mapping};
use super::roles::Role;
use super::{Cancellation, Tools};
use crate::adapter::reading::wording::{Source, Wording};
use crate::adapter::reading::{self, About, Got, Reading};
use crate::bridge::product::Installation;
use crate::bridge::spare::{Headcount, Spare};
use crate::bridge::{Answer, Session, absolute_cwd, outcome};
use crate::model::declares::{AtDeadline, Declares, Streams};
use crate::model::locked;
use crate::model::protocol::{CallStatus, ErrorKind, Launch, Listed, Outcome, Write};

/// A timer may fire a moment early.
const TIMER_SLACK: f64 = 0.95;
const SHORTEST_BUILT_IN_TIMEOUT: Duration = Duration::from_millis(900);

/// All that is known of a set of tools.
pub struct Known {
    pub installed: Installation,
    pub front: Front,
    pub mapping: Mapping,
    pub wording: Wording,
    pub declares: Declares,
    /// The runner's own folder is the session's.
    pub is_in_sessions_folder: bool,
    /// A job's id that is safe to ask about, and that the product never gives.
    pub unknown_job: Option<String>,
}

type SharedSpare = Arc<Spare<Arc<dyn Tools>>>;

pub struct Shell {
    pub(super) tools: Arc<dyn Tools>,
    pub(super) known: Known,
    pub(super) jobs: Jobs,
    cwd: String,
    calls: Mutex<HashMap<String, Arc<Cancellation>>>,
    /// The tool has told its caller to restart it.
    wants_restart: AtomicBool,
    /// Where the product goes at the close, if it was not started for this session.
    shared: Option<(SharedSpare, Headcount)>,
}

impl Shell {
    pub fn new(tools: Arc<dyn Tools>, known: Known, cwd: String, spare: Option<SharedSpare>) -> Self {
        let shared = spare.map(|spare| (spare, Headcount::now()));
        Self { tools, known, cwd, jobs: Jobs::default(), calls: Mutex::default(), wants_restart: false.into(), shared }
    }

    pub(super) fn reading(&self, got: Got, command: &str, source: Source) -> Answer<Reading> {
        let Known { wording, mapping, declares, installed, front, .. } = &self.known;
        let handle = if declares.jobs { mapping.jobs.get(&Role::Kill).map(|tool| tool.handle_name()) } else { None };
        let mut reading = reading::read(got, About { wording, command, handle, source }).map_err(|refusal| {
            if refusal.kind == ErrorKind::Adapter && *front != Front::Library {
                installed.broken(refusal)
            } else {
                refusal
            }
        })?;
        if declares.streams == Some(Streams::Merged) {
            reading.outcome.stdout.text.extend(reading.outcome.stderr.take().map(|stderr| stderr.text));
        }
        Ok(reading)
    }

    /// The folder to name in a call. An agent that is in the session's is not told so.
    pub(super) fn folder_for<'a>(&'a self, launch: &'a Launch) -> Answer<Option<&'a str>> {
        let Known { mapping, front, is_in_sessions_folder, .. } = &self.known;
        match mapping.run.parameters.get(&Use::Cwd) {
            None => Ok(None),
            // A tool may take a relative folder from a root of its own, which only an agent has been told.
            Some(_) if !is_in_sessions_folder || *front != Front::Agent => absolute_cwd(launch, &self.cwd).map(Some),
            Some(cwd) if !cwd.is_required => Ok(launch.cwd.as_deref()),
            Some(_) => Ok(launch.cwd.as_deref().or(Some(&self.cwd))),
        }
    }

    fn is_overdue(&self, launch: &Launch, start: Instant) -> bool {
        let deadline =
            launch.timeout_ms.filter(|&ms| ms > 0).map(Duration::from_millis).or(self.known.declares.fixed_timeout());
        deadline.is_some_and(|deadline| start.elapsed() >= deadline.mul_f64(TIMER_SLACK))
    }

    /// A model does as the tool tells it to before it sends the next command.
    fn restart_if_told_to(&self) -> Answer<()> {
        let run = &self.known.mapping.run;
        if let Some(restart) = run.parameters.get(&Use::Restart)
            && self.wants_restart.swap(false, Ordering::Relaxed)
        {
            self.tools.call(&run.tool.name, json!({restart.name(): true}), None)?;
        }
        Ok(())
    }

    /// `None` if it was cancelled, and the runner gave no result for it.
    fn call(&self, launch: &Launch, cancellation: &Cancellation) -> Answer<Option<Reading>> {
        let Known { mapping: Mapping { run, .. }, declares, .. } = &self.known;
        self.restart_if_told_to()?;
        let (start, arguments) = (Instant::now(), run.arguments(launch, self.folder_for(launch)?, None));
        let Some(mut got) = self.tools.call(&run.tool.name, arguments, Some(cancellation))? else { return Ok(None) };
        got.is_overdue = self.is_overdue(launch, start);
        got.may_be_overdue = declares.timeout == AtDeadline::None && start.elapsed() >= SHORTEST_BUILT_IN_TIMEOUT;
        got.was_cancelled = locked(cancellation).is_cancelled;
        let (was_thrown, command) = (got.thrown.is_some(), launch.command.as_deref().unwrap_or(""));
        let reading = self.reading(got, command, Source::Result);
        if run.has(Use::Restart) {
            let said = reading.as_ref().map_or_else(ToString::to_string, |it| json!(it.outcome.raw).to_string());
            self.wants_restart.store(said.contains("restart") && !command.contains("restart"), Ordering::Relaxed);
        }
        match reading {
            // To throw is how a function says that it was aborted.
            Err(_) if was_thrown && locked(cancellation).is_cancelled => Ok(None),
            reading => reading.map(Some),
        }
    }
}

impl Session for Shell {
    fn expect_call(&self, call: &str) {
        locked(&self.calls).insert(call.into(), Arc::default());
    }

    fn cancel(&self, call: &str) -> Answer<()> {
        let cancellation = locked(&self.calls).get(call).cloned();
        cancellation.inspect(|cancellation| locked(cancellation).cancel());
        Ok(())
    }

    fn run(&self, launch: &Launch) -> Answer<Outcome> {
        let name = launch.call.clone().unwrap_or_default();
        let cancellation = locked(&self.calls).get(&name).cloned().unwrap_or_default();
        locked(&cancellation).is_cancelled |= launch.cancelled;
        let (start, reading) = (Instant::now(), self.call(launch, &cancellation));
        let was_overdue = self.is_overdue(launch, start);
        locked(&self.calls).remove(&name);
        let Some(Reading { mut outcome, file }) = reading? else {
            return Ok(Outcome { inferred: vec!["output".into()], ..outcome(CallStatus::Killed, "") });
        };
        let Known { declares, mapping, installed, .. } = &self.known;
        match (outcome.job.take(), outcome.status) {
            (Some(handle), CallStatus::Running) => {
                self.jobs.add(&handle, file, &outcome);
                outcome.job = Some(handle);
            }
            // Such a server tells how a command ended only when it is read.
            (Some(handle), CallStatus::Ended) if self.known.front == Front::Server && !mapping.starts_jobs() => {
                let read = self.poll(Role::Read, &handle, &[]).ok().filter(|it| it.status != CallStatus::Running);
                if let Some(Outcome { status, exit_code, signal, .. }) = read {
                    outcome = Outcome { status, exit_code, signal, ..outcome };
                }
            }
            (None, CallStatus::Running) if declares.jobs && declares.timeout == AtDeadline::Detaches => {
                let raw = outcome.raw.unwrap_or_default();
                return Err(installed.broken(format!("it left a command running, with no job to follow: {raw}")));
            }
            // Beside a deadline that kills, such words say only that the command was still running then.
            (None, CallStatus::Running) if declares.timeout == AtDeadline::Kills => {
                outcome.status = if was_overdue { CallStatus::TimedOut } else { CallStatus::Ended };
            }
            _ => {}
        }
        Ok(outcome)
    }

    fn start(&self, launch: &Launch) -> Answer<String> {
        self.start_job(launch)
    }

    fn read(&self, job: &str) -> Answer<Outcome> {
        self.read_job(job)
    }

    fn wait(&self, job: &str) -> Answer<Outcome> {
        self.wait_for_job(job)
    }

    fn kill(&self, job: &str) -> Answer<()> {
        self.kill_job(job)
    }

    fn kill_all(&self) -> Answer<()> {
        self.kill_all_jobs()
    }

    fn list(&self) -> Answer<Vec<Listed>> {
        self.list_jobs()
    }

    fn write(&self, write: &Write) -> Answer<()> {
        self.write_to_job(write)
    }

    fn interrupt(&self, job: &str) -> Answer<()> {
        self.tell_job(Role::Interrupt, job, &[])
    }

    fn close(&self) -> Answer<()> {
        let tools = Arc::clone(&self.tools);
        let ending = match &self.shared {
            Some((spare, before)) if !tools.is_worn() => spare.offer(tools, *before),
            _ => Some(tools),
        };
        ending.map_or(Ok(()), |tools| tools.end())
    }

    /// A library's program ends without closing what it has open, even in the middle of a call.
    fn abandon(&self) {
        if self.known.front != Front::Library {
            let _ = self.close();
        }
    }
}
