//! Sends an everyday command to the runner in one of the ways that it takes, and gathers what it says.

use tokio::time::Instant;

use super::control::Direct;
use super::manner::Manner;
use crate::adapter::connection::Down;
use crate::case::Case;
use crate::case::driver::deadlines::millis;
use crate::case::driver::site::WORKSPACE;
use crate::case::handles::CallId;
use crate::case::record::{About, Call};
use crate::case::verdict::{Flow, Unjudged, Verdict};
use crate::model::contract::runner::{Request as Ask, Way};
use crate::model::kind::{Circumstance, Kind, Symptom};
use crate::model::protocol::{CallStatus, ErrorKind, JobRef, Launch, Request, Write};
use crate::oracle::difference::Said;
use crate::oracle::effects::{Effects, LEDGER};
use crate::oracle::wrapping::without_job_notices;
use crate::scratch::token;
use crate::shell::Written;
use crate::shell::everyday::vocabulary::Sending;
use crate::site::chores::Chore;

pub enum Exchange {
    Replied(Said, Effects),
    Refused(Unjudged),
    /// The call did not come to an end, or the runner did.
    Broken(String),
}

impl Case {
    pub(super) async fn exchange(
        &mut self,
        written: &Written,
        manner: &Manner,
        (ran, direct): &Direct,
    ) -> Flow<Exchange> {
        let ended = self.send_and_await(written, manner).await;
        if ended.is_ok() && manner.has(Sending::Ampersand) {
            self.await_starts(direct.starts.len()).await?;
        }
        let mut effects = self.collect_effects().await?;
        // An interactive shell's notices go wherever its stderr has been sent.
        effects.files.values_mut().for_each(|(text, _)| *text = without_job_notices(text));
        let id = match (ended, &self.record.runner.down) {
            (Err(_), Some(down @ Down::Exited(_))) => {
                return Ok(Exchange::Broken(self.record.redacted(&down.to_string())));
            }
            (Err(Verdict::Unsupported(unjudged)), _) => return Ok(Exchange::Refused(unjudged)),
            (ended, _) => ended?,
        };
        if let Some(overrun) = self.judge().overrun_of(id) {
            return Ok(Exchange::Broken(overrun));
        }
        let mut said = self.record.said_of(id, ran);
        said.is_on_terminal = manner.is_on_terminal || effects.starts.iter().any(|start| start.is_on_terminal);
        said.has_past = !self.comparing.past.is_empty();
        // What is printed after the call has returned is in no result.
        said.is_cut |= manner.has(Sending::Ampersand);
        Ok(Exchange::Replied(said, effects))
    }

    /// Waits, up to the usual bound, until the witness has started this often.
    async fn await_starts(&mut self, wanted: usize) -> Flow {
        loop {
            let ledger: Option<String> = self.chore(Chore::Read(LEDGER.into(), 1 << 20)).await??;
            if ledger.unwrap_or_default().matches('\n').count() >= wanted || !self.keep_waiting().await? {
                return Ok(());
            }
        }
    }

    /// The output of a command of the suite's own, in the case's first session.
    pub async fn output_of(&mut self, text: &str) -> Flow<Option<String>> {
        let manner = self.manner(&[Sending::Timeout.to_string()]).await?;
        let exchange = self.exchange(&Written::Text(text.into()), &manner, &Direct::default()).await?;
        Ok(if let Exchange::Replied(said, _) = exchange { Some(said.streams.concat()) } else { None })
    }

    /// Sends a command of the suite's own, plainly, in the same session.
    pub async fn send_aside(&mut self, written: &Written, manner: &Manner) -> Flow {
        let call = self.send_and_await(written, &manner.plainly(self.can_send(Sending::Timeout))).await?;
        self.record.calls[call].is_aside = true;
        Ok(())
    }

    pub async fn collect_effects(&mut self) -> Flow<Effects> {
        let (effects, unremoved): (Effects, Vec<String>) = self.chore(Chore::Collect(WORKSPACE.into())).await??;
        unremoved.into_iter().for_each(|what| self.stage.report_leftover(what));
        Ok(effects)
    }

    /// It gives up on a reply at the usual bound, and leaves that to the caller.
    async fn send_and_await(&mut self, written: &Written, manner: &Manner) -> Flow<CallId> {
        let (is_job, mut written) = (manner.has(Sending::Job), self.in_folder_of(manner.session, written));
        let mut asked = manner.has(Sending::Timeout).then(|| self.long_deadline());
        let mut way = if is_job { Way::Job } else { Way::Foreground };
        if manner.has(Sending::Detached) {
            let deadline = self.short_deadline();
            written = Written::Text(format!("sleep {:.1}; {written}", deadline.as_secs_f64() + 0.3));
            (asked, way) = (Some(deadline), Way::Detach);
        }
        let session = &self.record.sessions[manner.session];
        let mut call = Call::new(manner.session, token(), way, Instant::now());
        call.command = written.to_string();
        call.deadline =
            if is_job { asked } else { asked.or(session.deadline).or(self.record.declares.fixed_timeout()) };
        let mut launch = Launch {
            session: session.name.clone().unwrap_or_default(),
            call: (!is_job).then(|| call.name.clone()),
            cwd: manner.cwd.clone(),
            env: Some(manner.env.clone()).filter(|env| !env.is_empty()),
            timeout_ms: asked.map(millis),
            tty: manner.has(Sending::Terminal).then_some(true),
            stdin: if is_job { None } else { manner.stdin.clone() },
            ..Launch::default()
        };
        written.put_in(&mut launch);
        let (session, id) = (launch.session.clone(), self.record.calls.add(call));
        let request = self.send(if is_job { Request::Start(launch) } else { Request::Run(launch) }, About::Call(id))?;
        // A difference that has been kept for another rule must not be lost to a hang that is known already.
        let may_stop_early = self.noted.is_empty();
        let has_replied = self.decide(|judge| {
            let has_replied = judge.record.reply(request).is_some();
            if may_stop_early && !has_replied {
                let hang = Kind::from(Symptom::ChangedCommand)
                    .with([(Circumstance::Generated, true), (Circumstance::Job, manner.makes_a_job())]);
                judge.unless_known(judge.record.active, hang)?;
            }
            judge.patiently(has_replied)
        });
        if !has_replied.await? {
            return Ok(id);
        }
        let call = &mut self.record.calls[id];
        if way == Way::Detach && call.status() == Some(CallStatus::Running) {
            (call.way, call.deadline) = (Way::Job, None);
        }
        if let (Some(job), Way::Job) = (call.job.clone(), call.way) {
            if let Some(text) = manner.stdin.clone() {
                let write = Write { to: JobRef { session, job }, text, eof: true };
                let request = self.send(Request::Write(write), About::Call(id))?;
                self.decide(|judge| judge.reply(request)).await?;
                if self.record.refusal_of(request).is_some_and(|error| error.kind == ErrorKind::Unsupported) {
                    self.send_about(id, Ask::Kill)?;
                    self.decide(|judge| judge.finish(id)).await?;
                    return Err(Verdict::unsupported("the job's input cannot be ended"));
                }
            }
            self.decide(|judge| judge.finish(id)).await?;
        }
        self.judge().not_refused(id).map(|()| id)
    }
}
