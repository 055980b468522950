//! Calls: sending a command, stopping it, and asking about it.

use std::time::Duration;

use tokio::time::Instant;

use super::output::Transcript;
use super::replies::About;
use super::waiting::REPLY;
use super::{Case, Flow, Id, Verdict, finding, misuse, needs};
use crate::adapter::connection::ORDINARY_REPLY;
use crate::model::contract::runner::{Answer, LaunchOptions, Request as Ask, Way};
use crate::model::contract::types::Status;
use crate::model::declares::{CallEnv, Tty};
use crate::model::limits::Limit;
use crate::model::protocol::{CallStatus, JobRef, Launch, Outcome, Refusal, Request, Write};
use crate::model::text::seconds;
use crate::scratch::token;
use crate::shell::{self, Written};

/// A flood of this size has the processor to itself, and uses its runner up.
const LARGE_FLOOD: u64 = 16 << 20;
/// The cap on a reply, however large the flood.
pub const LARGEST_REPLY: usize = 48 << 20;

pub struct Call {
    pub session: Id,
    name: String,
    pub way: Way,
    pub on_terminal: bool,
    pub command: String,
    pub probes: Vec<Id>,
    pub sent: Instant,
    pub deadline: Option<Duration>,
    pub active_before_deadline: Instant,
    /// The `run`, `start` or `wait` whose reply ends the call.
    pub awaited: Option<u64>,
    /// When the runner was asked to end it, and the request whose reply says that it has.
    pub stopped: Option<(Instant, Option<u64>)>,
    pub job: Option<String>,
    /// The runner's latest word on it, with only an excerpt of the output.
    pub latest: Option<Result<Outcome, Refusal>>,
    pub answer: Option<Answer>,
    pub raw: Option<String>,
    pub oversized: bool,
    pub stdout: Transcript,
    pub stderr: Transcript,
}

impl Call {
    pub fn is_job(&self) -> bool {
        matches!(self.way, Way::Job | Way::JobDeadline)
    }

    pub fn deadline_at(&self) -> Option<Instant> {
        self.sent.checked_add(self.deadline?)
    }

    /// The deadline, if the fixture means it to fire.
    pub fn fires_at(&self) -> Option<Instant> {
        self.deadline_at().filter(|_| matches!(self.way, Way::Deadline | Way::JobDeadline | Way::Detach))
    }

    pub fn status(&self) -> Option<CallStatus> {
        self.latest.as_ref()?.as_ref().ok().map(|outcome| outcome.status)
    }

    pub fn is_over(&self) -> bool {
        self.oversized || self.latest.is_some() && self.status() != Some(CallStatus::Running)
    }
}

impl Case {
    pub async fn launch(&mut self, session: Id, command: Id, options: LaunchOptions) -> Flow<Id> {
        self.charge(Limit::Handles, 1)?;
        self.charge(Limit::RunnerCalls, 1)?;
        let way = self.resolve(options.way)?;
        let declares = &self.stage.declares;
        needs(options.cwd.is_none() || declares.cwd_per_call, "cwdPerCall")?;
        needs(options.env.is_empty() || declares.env_per_call != CallEnv::None, "envPerCall")?;
        needs(!options.tty || declares.tty == Some(Tty::OnRequest), "a terminal on request")?;
        let command = self.take_command(command)?;
        let written = shell::write(&command.form, self.stage.declares.shell)
            .map_err(|why| Verdict::Unsupported(why.to_string()))?;
        let mut launch = Launch {
            cwd: options.cwd.map(|folder| self.folder_name(folder)).transpose()?,
            env: Some(self.env_of(&options.env)?).filter(|env| !env.is_empty()),
            tty: options.tty.then_some(true),
            ..Launch::default()
        };
        self.await_turn().await?;
        let (deadline, timeout_ms) = self.settle_deadline(session, way, options.timeout_ms).await?;
        (launch.session, launch.timeout_ms) = (self.session_name(session, None).await?, timeout_ms);

        let id = self.add_call(session, way);
        let is_job = self.calls[id].is_job();
        for (root, trails) in command.probes {
            let family = self.expect_check_in(root, Some(id), trails)?;
            self.calls[id].probes.extend(family);
        }
        let call = &mut self.calls[id];
        (call.command, call.on_terminal) = (written.to_string(), options.tty);
        call.deadline = deadline.filter(|deadline| !deadline.is_zero());
        launch.call = (!is_job).then(|| call.name.clone());
        match written {
            Written::Text(text) => launch.command = Some(text),
            Written::Argv(argv) => launch.argv = Some(argv),
        }
        self.make_room(id).await?;
        self.calls[id].sent = Instant::now();
        let request = self.send(if is_job { Request::Start(launch) } else { Request::Run(launch) }, About::Call(id))?;
        self.calls[id].awaited = Some(request);
        if is_job {
            self.reply_to(request).await?;
        }
        Ok(id)
    }

    fn add_call(&mut self, session: Id, way: Way) -> Id {
        self.calls.add(Call {
            session,
            name: token(),
            way,
            on_terminal: false,
            command: String::new(),
            probes: Vec::new(),
            sent: Instant::now(),
            deadline: None,
            active_before_deadline: Instant::now(),
            awaited: None,
            stopped: None,
            job: None,
            latest: None,
            answer: None,
            raw: None,
            oversized: false,
            stdout: Transcript::default(),
            stderr: Transcript::default(),
        })
    }

    /// Lets stopped calls return first. Others may overlap only if the runner says so.
    async fn await_turn(&mut self) -> Flow {
        for id in self.calls.ids() {
            let call = &self.calls[id];
            match (call.stopped, call.awaited) {
                (Some((_, Some(request))), _) => drop(self.reply_to(request).await?),
                (_, Some(request)) if !call.is_job() && !self.has_reply(request) => {
                    needs(self.stage.declares.parallel, "parallel")?
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Keeps large floods and deadlines from sharing the processor, and lets the reply be as large as the flood.
    async fn make_room(&mut self, id: Id) -> Flow {
        let flooded = usize::try_from(self.usage.total(Limit::FloodBytes)).unwrap_or(usize::MAX);
        let cap = flooded.saturating_mul(8).saturating_add(ORDINARY_REPLY).min(LARGEST_REPLY);
        self.runner().await?.connection.set_reply_cap(cap);
        let large =
            self.calls[id].probes.iter().map(|&probe| self.probes[probe].flood_bytes).sum::<u64>() >= LARGE_FLOOD;
        self.spent |= large;
        if large || self.calls[id].fires_at().is_some() {
            self.slot.take_floor(&self.stage.floor, large).await;
        }
        Ok(())
    }

    pub async fn stop(&mut self, id: Id) -> Flow {
        let (probes, way) = (self.calls.get(id)?.probes.clone(), self.calls[id].way);
        let fires_at = self.calls[id].fires_at();
        for &probe in &probes {
            self.await_start(probe).await?;
            self.patiently(|case| case.probes[probe].is_settled()).await?;
        }
        for probe in probes {
            let state = &self.probes[probe];
            let in_time = state.rested.is_some_and(|rested| fires_at.is_none_or(|deadline| rested < deadline));
            if !in_time && fires_at.is_some() {
                return Err(Verdict::Unmet(format!("the deadline came before {} was ready", state.name)));
            }
            if !in_time || fires_at.is_none() && !state.is_alive() && !state.has_finished() {
                return Err(Verdict::Unmet(format!(
                    "{}, before the runner was asked to stop it",
                    self.state_of(probe)
                )));
            }
        }
        if let Some(deadline) = fires_at {
            self.busy_until(deadline);
            self.slot.release();
        }
        match (way, fires_at) {
            (Way::Deadline, Some(deadline)) => self.calls[id].stopped = Some((deadline, self.calls[id].awaited)),
            (Way::JobDeadline, Some(deadline)) => self.calls[id].stopped = Some((deadline, None)),
            (Way::Cancel, _) => drop(self.request(id, Ask::Cancel).await?),
            (Way::Job | Way::Detach, _) => drop(self.request(id, Ask::Kill).await?),
            _ => return misuse("stopped a call that has no way to be stopped"),
        }
        Ok(())
    }

    /// The call's job. For a `run` that means waiting for it to detach.
    async fn job_of(&mut self, id: Id) -> Flow<JobRef> {
        if let (None, Some(request)) = (&self.calls[id].job, self.calls[id].awaited) {
            self.reply_to(request).await?;
        }
        self.check_not_refused(id)?;
        let session = self.session_name(self.calls[id].session, None).await?;
        match &self.calls[id].job {
            Some(job) => Ok(JobRef { session, job: job.clone() }),
            None if self.calls[id].way == Way::Detach => Err(self.accuse(Verdict::Wrong(finding(
                "at its deadline the call returns `running`, with a job",
                self.account_of(id),
            )))),
            None if self.calls[id].is_job() => {
                Err(Verdict::Unmet(format!("the job did not start: {}", self.account_of(id))))
            }
            None => misuse("treated a foreground call as a job"),
        }
    }

    /// Sends a request about a call, and returns its id.
    pub(super) async fn request(&mut self, id: Id, ask: Ask) -> Flow<u64> {
        let declares = &self.stage.declares;
        match ask {
            Ask::Read | Ask::Kill => needs(declares.jobs, "jobs")?,
            Ask::Wait => needs(declares.wait, "wait")?,
            Ask::Cancel => needs(declares.cancel, "cancel")?,
            Ask::Write(_) | Ask::EndInput => needs(declares.input, "input")?,
            Ask::Interrupt => needs(declares.interrupt, "interrupt")?,
        }
        if ask == Ask::Kill && self.calls[id].status().is_some_and(|status| status != CallStatus::Running) {
            self.needs_real_kill("the job had ended")?;
        }
        let request = match ask {
            Ask::Cancel => return self.cancel(id),
            Ask::Read => Request::Read(self.job_of(id).await?),
            Ask::Kill => Request::Kill(self.job_of(id).await?),
            Ask::Wait => Request::Wait(self.job_of(id).await?),
            Ask::Interrupt => Request::Interrupt(self.job_of(id).await?),
            Ask::Write(text) => {
                Request::Write(Write { text: self.spelled(text)? + "\n", to: self.job_of(id).await?, eof: false })
            }
            Ask::EndInput => Request::Write(Write { text: String::new(), to: self.job_of(id).await?, eof: true }),
        };
        let request = self.send(request, About::Call(id))?;
        if ask == Ask::Kill {
            self.calls[id].stopped = Some((Instant::now(), Some(request)));
        }
        Ok(request)
    }

    /// Stands aside for a runner whose only kill is Ctrl-C, where that can do nothing.
    pub(super) fn needs_real_kill(&self, because: &str) -> Flow {
        if self.stage.declares.kill_only_interrupts {
            return Err(Verdict::Unsupported(format!("the runner can only send Ctrl-C, and {because}")));
        }
        Ok(())
    }

    pub(super) fn cancel(&mut self, id: Id) -> Flow<u64> {
        let call = &mut self.calls[id];
        let Some(session) = self.sessions[call.session].name.clone().filter(|_| !call.is_job()) else {
            return misuse("cancelled a job, which takes `kill`");
        };
        call.stopped = Some((Instant::now(), call.awaited));
        let call = call.name.clone();
        self.send(Request::Cancel { session, call }, About::Call(id))
    }

    pub async fn ask(&mut self, id: Id, ask: Ask) -> Flow<Answer> {
        self.calls.get(id)?;
        self.charge(Limit::RunnerCalls, 1)?;
        let request = self.request(id, ask).await?;
        self.reply_to(request).await
    }

    pub async fn begin_wait(&mut self, id: Id) -> Flow {
        self.calls.get(id)?;
        self.charge(Limit::RunnerCalls, 1)?;
        self.calls[id].awaited = Some(self.request(id, Ask::Wait).await?);
        Ok(())
    }

    pub async fn peek(&mut self, id: Id) -> Flow<Option<Answer>> {
        let Some(request) = self.calls.get(id)?.awaited else { return Ok(None) };
        self.pass_time(Instant::now()).await?;
        if self.has_reply(request) { self.reply_to(request).await.map(Some) } else { Ok(None) }
    }

    pub async fn finish(&mut self, id: Id) -> Flow<Answer> {
        if let Some((_, Some(request))) = self.calls.get(id)?.stopped {
            self.reply_to(request).await?;
        }
        let Some(request) = self.calls[id].awaited else { return misuse("waited for a job that was never started") };
        let answer = self.reply_to(request).await?;
        self.check_deadline_was_meant(id)?;
        let detached_on_purpose = self.calls[id].way == Way::Detach && self.calls[id].stopped.is_none();
        let is_open = answer.status.is_none_or(|status| status == Status::Running) && answer.error.is_none();
        if self.calls[id].job.is_none() || detached_on_purpose || !is_open {
            return Ok(answer);
        }
        if self.stage.declares.jobs_lack_status {
            return Err(Verdict::Unsupported("the runner never says that a job has ended".into()));
        }
        loop {
            // Some runners forget a job once its end has been read, so that is read only once.
            if !self.calls[id].is_over() {
                self.read_job(id).await?;
            }
            if self.calls[id].is_over() {
                return Ok(self.calls[id].answer.unwrap_or(answer));
            }
            let due = self.calls[id].fires_at().map_or(self.active, |deadline| deadline.max(self.active))
                + self.allowance()
                + REPLY;
            if Instant::now() > due {
                let observed = format!("it still read as `running` {} later; {}", seconds(REPLY), self.survivors());
                return Err(
                    self.accuse(Verdict::Late(finding("the job's status follows the end of its command", observed)))
                );
            }
            self.breathe().await?;
        }
    }

    /// One read that the host makes on the fixture's behalf.
    pub(super) async fn read_job(&mut self, id: Id) -> Flow<Answer> {
        let request = self.request(id, Ask::Read).await?;
        let answer = self.reply_to(request).await;
        self.requests.remove(&request);
        answer
    }

    pub fn unknown_job(&mut self, session: Id) -> Flow<Id> {
        self.charge(Limit::Handles, 1)?;
        self.sessions.get(session)?;
        let id = self.add_call(session, Way::Job);
        // Never a number: a runner that names jobs by pid would signal a stranger.
        self.calls[id].job = Some(token());
        Ok(id)
    }
}
