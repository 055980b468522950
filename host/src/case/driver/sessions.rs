//! Sessions: opening one when it is first used, asking about it, and closing it.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::Case;
use super::deadlines::millis;
use crate::adapter::launcher::START;
use crate::case::handles::SessionId;
use crate::case::judge::CLEANUP;
use crate::case::record::{About, Asked, Fate, Record, Session};
use crate::case::verdict::{Flow, Verdict, applies, misuse, needs};
use crate::model::contract::runner::{Answer, SessionRequest};
use crate::model::contract::types::Status;
use crate::model::declares::{AtDeadline, LONGEST_FIXED_TIMEOUT, State, TimeoutScope};
use crate::model::gap::Gap;
use crate::model::limits::Limit;
use crate::model::protocol::{Env, Open, Request};
use crate::model::text::seconds;
use crate::shell::{Written, quote};

/// How long a call has to return once its probes have been ended.
const MOMENT: Duration = Duration::from_millis(300);

impl Case {
    pub fn open(&mut self, cwd: u32, env: Vec<u32>) -> Flow<u32> {
        self.charge(Limit::Handles, 1)?;
        applies(env.is_empty() || self.record.declares.env_per_session, "envPerSession")?;
        let (cwd, env) = (self.folder_name(cwd)?, self.env_of(&env)?);
        if std::path::Path::new(&cwd).is_relative() {
            return misuse("opened a session in a relative folder");
        }
        Ok(self.record.sessions.add(Session { cwd, env, ..Session::default() }).into())
    }

    pub fn env_of(&self, variables: &[u32]) -> Flow<Env> {
        self.budget.limits.check(Limit::ListItems, variables.len())?;
        variables
            .iter()
            .map(|&id| {
                self.record.material.variables.get(id).map(|variable| (variable.name.clone(), variable.value.clone()))
            })
            .collect()
    }

    /// The command as it is sent: with a `cd` in front, if the runner has no other way into the session's folder.
    pub fn in_folder_of(&self, session: SessionId, written: &Written) -> Written {
        let is_kept = self.record.declares.keeps.as_ref().is_some_and(|kept| kept.contains(&State::Cwd))
            && self.record.calls.iter().any(|call| call.session == session);
        match written {
            Written::Text(text) if self.stage.needs_cd.get().is_some() && !is_kept => {
                Written::Text(format!("cd {} || exit; {text}", quote(&self.record.sessions[session].cwd)))
            }
            written => written.clone(),
        }
    }

    /// For what would judge the suite's own `cd`.
    pub fn needs_own_folder(&self) -> Flow {
        needs(self.stage.needs_cd.get().is_none(), Gap::CwdPerCall)
    }

    /// The runner's name for a session, which this opens if need be.
    pub async fn session_name(&mut self, id: SessionId, deadline: Option<Duration>) -> Flow<String> {
        if let Some(name) = &self.record.sessions[id].name {
            return Ok(name.clone());
        }
        let another_is_open = self.record.sessions.iter().any(|other| other.name.is_some() && other.closed.is_none());
        needs(!another_is_open || self.record.declares.parallel, Gap::Parallel)?;
        let declares = &self.record.declares;
        if declares.timeout_scope == TimeoutScope::Session && declares.timeout != AtDeadline::None {
            let usual = if self.plan.short_sessions {
                self.short_deadline().max(self.in_steps(Duration::from_secs(1)))
            } else {
                self.long_deadline()
            };
            self.record.sessions[id].deadline = Some(deadline.unwrap_or(usual));
        }
        let session = &self.record.sessions[id];
        let env = Some(session.env.clone()).filter(|env| !env.is_empty());
        let declares = self.stage.launcher.reads_any_result().then(|| Box::new((*self.record.declares).clone()));
        let (timeout_ms, options) = (session.deadline.map(millis), self.properties.options.clone());
        let open = Open { cwd: session.cwd.clone(), env, timeout_ms, declares, options };
        self.live_runner().await?;
        let request = self.send(Request::Open(open), About::Session(id))?;
        // An adapter may start a whole product for a session, and no rule is about how long that takes.
        let slot = Arc::clone(&self.slot);
        let opened = self.decide(|judge| judge.until(judge.asked + START, judge.record.reply(request).is_some()));
        if !slot.keep_during(opened).await? {
            return Err(Verdict::Error(format!("no reply to `open` in {}", seconds(START))));
        }
        self.decide(|judge| judge.reply(request)).await?;
        match self.judge().verdict_on_refusal(request, "`open`") {
            // A runner may refuse an odd timeout in any way that it likes.
            Some(Verdict::Error(said))
                if deadline.is_some_and(|asked| asked.is_zero() || asked > LONGEST_FIXED_TIMEOUT) =>
            {
                Err(Verdict::unsupported(said))
            }
            Some(verdict) => Err(verdict),
            None => Ok(self.record.sessions[id].name.clone().unwrap_or_default()),
        }
    }

    pub async fn ask_session(&mut self, session: u32, ask: SessionRequest) -> Flow<Answer> {
        let id = self.record.sessions.check(session)?;
        self.charge(Limit::RunnerCalls, 1)?;
        match ask {
            SessionRequest::ListJobs => needs(self.record.declares.list, Gap::List)?,
            SessionRequest::KillAll => needs(self.record.declares.kill_all, Gap::KillAll)?,
            SessionRequest::Close => {}
        }
        let session = self.session_name(id, None).await?;
        self.record.note(Asked::OfSession(id, ask));
        let request = match ask {
            SessionRequest::ListJobs => Request::List { session },
            SessionRequest::KillAll => Request::KillAll { session },
            SessionRequest::Close => Request::Close { session },
        };
        let request = self.send(request, About::Session(id))?;
        self.decide(|judge| judge.reply(request)).await
    }

    pub fn listed(&mut self, id: u32) -> Flow<Option<Status>> {
        let call = self.record.calls.get(id)?;
        let row = self.record.sessions[call.session].listing.iter().find(|row| Some(&row.job) == call.job.as_ref());
        Ok(row.map(|row| row.status.into()))
    }

    /// Winds the runner down to where another case can have it, and says whether that worked. After a case that went wrong
    /// an open call may never return, so it gets only a moment.
    pub async fn close_sessions(&mut self, went_well: bool) -> bool {
        if self.runner.live.is_none() || matches!(self.record.runner.fate, Fate::EndedOnPurpose(_)) {
            return false;
        }
        let is_idle = |record: &Record| record.requests.values().all(|request| request.reply.is_some());
        for id in self.record.sessions.ids() {
            let session = &self.record.sessions[id];
            let (Some(session), None) = (session.name.clone(), &session.closed) else { continue };
            let soon = Instant::now() + self.slowness() + MOMENT;
            let limit = Instant::now() + self.stage.declares().grace() + self.slowness() + CLEANUP;
            let returned_by = if went_well { limit } else { soon };
            if self.decide(|judge| judge.until(returned_by, is_idle(judge.record))).await != Ok(true) {
                return false;
            }
            let Ok(request) = self.send(Request::Close { session }, About::Session(id)) else { return false };
            let is_closed = self.decide(|judge| judge.until(limit, is_idle(judge.record))).await == Ok(true);
            if !is_closed || self.record.refusal_of(request).is_some() {
                return false;
            }
        }
        self.runner.live.as_ref().is_some_and(|runner| runner.connection.is_idle()) && self.record.runner.down.is_none()
    }
}
