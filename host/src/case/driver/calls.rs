//! Calls: sending a command, stopping it, and asking about it.

use std::sync::Arc;

use tokio::time::Instant;

use super::Case;
use crate::adapter::connection::ORDINARY_REPLY;
use crate::case::handles::{CallId, RequestId};
use crate::case::judge::{Judge, Ruling};
use crate::case::record::{About, Asked, Call, LARGEST_REPLY, Method, Stop};
use crate::case::verdict::{Flow, Verdict, applies, misuse, needs};
use crate::model::contract::runner::{Answer, LaunchOptions, Request as Ask, Way};
use crate::model::declares::{CallEnv, Tty};
use crate::model::gap::Gap;
use crate::model::kind::Circumstance;
use crate::model::limits::Limit;
use crate::model::protocol::{CallStatus, JobRef, Launch, Request, Write};
use crate::scratch::token;
use crate::shell;
use crate::shell::everyday::vocabulary::Sending;

/// A flood of this size has the processor to itself, and uses its runner up.
const LARGE_FLOOD: u64 = 16 << 20;
/// How many times larger than a flood its reply may be, once it has been escaped and repeated as `raw`.
const REPLY_GROWTH: usize = 8;

/// Lets stopped calls return first. Others may overlap only if the runner says so.
fn is_free_for_another_call(judge: &Judge<'_>) -> Ruling {
    for call in judge.record.calls.iter() {
        match (call.stop.and_then(|stop| stop.request), call.awaited) {
            (Some(request), _) => drop(judge.reply(request)?),
            (_, Some(request)) if !call.is_job() && judge.record.reply(request).is_none() => {
                needs(judge.record.declares.parallel, Gap::Parallel)?
            }
            _ => {}
        }
    }
    Ok(())
}

#[derive(strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
enum Extra {
    NoTimeout,
    Cancelled,
    Stdin,
}

/// What the next call is sent with, beside its options.
#[derive(Default, PartialEq)]
pub struct Extras {
    pub omits_timeout: bool,
    cancelled: bool,
    stdin: Option<String>,
}

impl Case {
    pub async fn next_call(&mut self, option: String, text: Option<u32>) -> Flow {
        if let Some(quirk) = option.strip_prefix("machine ") {
            let quirk = self.named(quirk)?;
            return self.add_quirk(quirk);
        }
        let declares = Arc::clone(&self.record.declares);
        match (self.named(&option)?, text) {
            (Extra::NoTimeout, None) => {
                applies(self.can_send(Sending::Timeout), "a deadline for each call")?;
                if !self.takes_no_timeout().await {
                    return Err(Verdict::unsupported("the runner takes no call that lacks a timeout"));
                }
                self.next_call.omits_timeout = true;
            }
            (Extra::Cancelled, None) => {
                self.next_call.cancelled = applies(declares.early_cancel, "earlyCancel").map(|()| true)?
            }
            (Extra::Stdin, Some(text)) => {
                needs(declares.stdin_per_call, Gap::StdinPerCall)?;
                self.next_call.stdin = Some(self.spelled(text)? + "\n");
            }
            _ => return misuse("gave `next-call` a text with an option other than `stdin`, or none with that"),
        }
        Ok(())
    }

    pub async fn launch(&mut self, session: u32, command: u32, options: LaunchOptions) -> Flow<u32> {
        self.charge(Limit::Handles, 1)?;
        self.charge(Limit::RunnerCalls, 1)?;
        let (way, declares) = (self.resolve(options.way)?, &self.record.declares);
        needs(options.cwd.is_none() || declares.cwd_per_call, Gap::CwdPerCall)?;
        needs(options.env.is_empty() || declares.env_per_call != CallEnv::None, Gap::EnvPerCall)?;
        needs(!options.tty || declares.tty == Some(Tty::OnRequest), Gap::Tty)?;
        self.expect_stop(way);
        let command = self.take_command(command)?;
        let written = shell::write(&command.form, self.record.declares.shell)
            .map_err(|why| Verdict::unsupported(why.to_string()))?;
        let mut launch = Launch {
            cwd: options.cwd.map(|folder| self.folder_name(folder)).transpose()?,
            env: Some(self.env_of(&options.env)?).filter(|env| !env.is_empty()),
            tty: options.tty.then_some(true),
            ..Launch::default()
        };
        let session = self.record.sessions.check(session)?;
        self.decide(is_free_for_another_call).await?;
        let extras = std::mem::take(&mut self.next_call);
        if extras != Extras::default() && way != Way::Foreground {
            return misuse("used `next-call` for a call that is not a plain one in the foreground");
        }
        let (deadline, timeout_ms) = if extras.omits_timeout {
            (None, None)
        } else {
            self.settle_deadline(session, way, options.timeout_ms).await?
        };
        launch.session = self.session_name(session, None).await?;
        launch.timeout_ms = timeout_ms;

        let written = self.in_folder_of(session, &written);
        let mut call = Call::new(session, token(), way, Instant::now());
        call.command = written.to_string();
        call.form = Some(command.form);
        call.deadline = deadline.filter(|deadline| !deadline.is_zero());
        let is_job = call.is_job();
        launch.call = (!is_job).then(|| call.name.clone());
        if extras.cancelled {
            call.stop = Some(Stop { at: call.sent, by: Circumstance::Cancel, request: None });
        }
        (launch.stdin, launch.cancelled) = (extras.stdin, extras.cancelled);
        (call.launch, call.asked_ms) = (launch.clone(), options.timeout_ms.and(timeout_ms));
        written.put_in(&mut launch);
        let id = self.record.calls.add(call);
        self.record.note(Asked::Launch(id));
        for (root, trails) in command.probes {
            self.expect_check_in(root, Some(id), trails).await?;
        }
        self.make_room(id).await?;
        let request = self.send(if is_job { Request::Start(launch) } else { Request::Run(launch) }, About::Call(id))?;
        if is_job {
            self.decide(|judge| judge.reply(request)).await?;
        }
        Ok(id.into())
    }

    /// Keeps large floods and deadlines from sharing the processor, and lets the reply be as large as the flood.
    async fn make_room(&mut self, id: CallId) -> Flow {
        let flooded = usize::try_from(self.usage.total(Limit::FloodBytes)).unwrap_or(usize::MAX);
        let cap = flooded.saturating_mul(REPLY_GROWTH).saturating_add(ORDINARY_REPLY).min(LARGEST_REPLY);
        self.live_runner().await?.connection.set_reply_cap(cap);
        let is_large = self.record.probes_of(id).map(|probe| probe.flood_bytes).sum::<u64>() >= LARGE_FLOOD;
        self.runner.is_spent |= is_large;
        self.runner.has_taken_flood |= is_large;
        if is_large || self.record.calls[id].fires_at().is_some() {
            self.slot.take_flood_lock(&self.stage.flood_lock, is_large).await;
        }
        Ok(())
    }

    pub async fn stop(&mut self, call: u32) -> Flow {
        let id = self.record.calls.check(call)?;
        self.decide(|judge| judge.ready_to_stop(id)).await?;
        let call = &mut self.record.calls[id];
        let (way, fires_at) = (call.way, call.fires_at());
        if let Some(at) = fires_at {
            if way != Way::Detach {
                let request = if way == Way::Deadline { call.awaited } else { None };
                call.stop = Some(Stop { at, by: Circumstance::Deadline, request });
            }
            self.record.busy_until(Instant::now(), at);
            self.record.note(Asked::Deadline(id));
            self.slot.release();
        }
        match (way, fires_at) {
            (Way::Deadline | Way::JobDeadline, Some(_)) => Ok(()),
            (Way::Cancel, _) => self.request(id, Ask::Cancel).await.map(drop),
            (Way::Job | Way::Detach, _) => self.request(id, Ask::Kill).await.map(drop),
            _ => misuse("stopped a call that has no way to be stopped"),
        }
    }

    /// Sends a request about a call, once the runner is known to take it.
    async fn request(&mut self, id: CallId, ask: Ask) -> Flow<RequestId> {
        let declares = &self.record.declares;
        match ask {
            Ask::Read | Ask::Kill => needs(declares.jobs, Gap::Jobs)?,
            Ask::Wait => needs(declares.wait, Gap::Wait)?,
            Ask::Cancel => needs(declares.cancel, Gap::Cancel)?,
            Ask::Write(_) | Ask::EndInput => needs(declares.input, Gap::Input)?,
            Ask::Interrupt => needs(declares.interrupt, Gap::Interrupt)?,
        }
        let is_waiting = self.record.requests.values().any(|it| it.method == Method::Wait && it.reply.is_none());
        // A tool that is only named for waiting may hold its caller up, as any plain function does.
        if is_waiting && self.properties.sources.contains_key("wait") {
            needs(declares.parallel, Gap::Parallel)?;
        }
        if ask == Ask::Kill && self.record.calls[id].status().is_some_and(|status| status != CallStatus::Running) {
            self.judge().needs_real_kill("the job had ended")?;
        }
        if ask != Ask::Cancel {
            self.decide(|judge| judge.job(id).map(drop)).await?;
            self.session_name(self.record.calls[id].session, None).await?;
        }
        self.record.note(Asked::About(id, ask));
        self.send_about(id, ask)
    }

    pub fn send_about(&mut self, id: CallId, ask: Ask) -> Flow<RequestId> {
        let call = &self.record.calls[id];
        let session = self.record.sessions[call.session].name.clone().unwrap_or_default();
        let to = JobRef { session, job: call.job.clone().unwrap_or_default() };
        let request = match ask {
            Ask::Cancel if call.is_job() => return misuse("cancelled a job, which takes `kill`"),
            Ask::Cancel => Request::Cancel { session: to.session, call: call.name.clone() },
            Ask::Read => Request::Read(to),
            Ask::Kill => Request::Kill(to),
            Ask::Wait => Request::Wait(to),
            Ask::Interrupt => Request::Interrupt(to),
            Ask::Write(text) => Request::Write(Write { text: self.spelled(text)? + "\n", to, eof: false }),
            Ask::EndInput => Request::Write(Write { text: String::new(), to, eof: true }),
        };
        self.send(request, About::Call(id))
    }

    pub async fn ask(&mut self, call: u32, ask: Ask) -> Flow<Answer> {
        let id = self.record.calls.check(call)?;
        self.charge(Limit::RunnerCalls, 1)?;
        let request = self.request(id, ask).await?;
        self.decide(|judge| judge.reply(request)).await
    }

    pub async fn begin_wait(&mut self, call: u32) -> Flow {
        let id = self.record.calls.check(call)?;
        self.charge(Limit::RunnerCalls, 1)?;
        self.record.calls[id].awaited = Some(self.request(id, Ask::Wait).await?);
        Ok(())
    }

    pub async fn peek(&mut self, call: u32) -> Flow<Option<Answer>> {
        let Some(request) = self.record.calls.get(call)?.awaited else { return Ok(None) };
        self.decide(|judge| {
            judge.runner_is_up()?;
            judge.record.reply(request).map(|_| judge.reply(request)).transpose()
        })
        .await
    }

    pub async fn finish(&mut self, call: u32) -> Flow<Answer> {
        let id = self.record.calls.check(call)?;
        self.record.note(Asked::Result(id));
        self.decide(|judge| judge.finish(id)).await
    }

    pub fn unknown_job(&mut self, session: u32) -> Flow<u32> {
        self.charge(Limit::Handles, 1)?;
        let call = Call::new(self.record.sessions.check(session)?, token(), Way::Job, Instant::now());
        // Never a number: a runner that names jobs by pid would signal a stranger.
        Ok(self.record.calls.add(Call { job: Some(token()), ..call }).into())
    }
}
