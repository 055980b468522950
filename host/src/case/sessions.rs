//! Sessions: opening one when it is first used, asking about it, and closing it.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::deadlines::{LONGEST_FIXED, millis};
use super::replies::About;
use super::waiting::CLEANUP;
use super::{Case, Flow, Id, Verdict, misuse, needs};
use crate::adapter::launcher::START;
use crate::model::contract::runner::{Answer, SessionRequest};
use crate::model::contract::types::Status;
use crate::model::declares::{AtDeadline, TimeoutScope};
use crate::model::limits::Limit;
use crate::model::protocol::{Env, Listed, Open, Request};
use crate::model::text::seconds;

pub struct Session {
    cwd: String,
    env: Env,
    /// The runner's name for it, once it is open.
    pub name: Option<String>,
    pub deadline: Option<Duration>,
    pub closed: bool,
    pub listing: Vec<Listed>,
}

impl Case {
    pub fn open(&mut self, cwd: Id, env: Vec<Id>) -> Flow<Id> {
        self.charge(Limit::Handles, 1)?;
        needs(env.is_empty() || self.stage.declares.env_per_session, "envPerSession")?;
        let (cwd, env) = (self.folder_name(cwd)?, self.env_of(&env)?);
        if std::path::Path::new(&cwd).is_relative() {
            return misuse("opened a session in a relative folder");
        }
        Ok(self.sessions.add(Session { cwd, env, name: None, deadline: None, closed: false, listing: Vec::new() }))
    }

    pub(super) fn env_of(&self, variables: &[Id]) -> Flow<Env> {
        self.budget.limits.check(Limit::ListItems, variables.len())?;
        variables
            .iter()
            .map(|&id| self.variables.get(id).map(|variable| (variable.name.clone(), variable.value.clone())))
            .collect()
    }

    /// The runner's name for a session, which this opens if need be.
    pub(super) async fn session_name(&mut self, id: Id, deadline: Option<Duration>) -> Flow<String> {
        if let Some(name) = &self.sessions.get(id)?.name {
            return Ok(name.clone());
        }
        let another_is_open = self.sessions.items.iter().any(|other| other.name.is_some() && !other.closed);
        needs(!another_is_open || self.stage.declares.parallel, "parallel")?;
        let declares = &self.stage.declares;
        if declares.timeout_scope == TimeoutScope::Session && declares.timeout != AtDeadline::None {
            let usual = if self.plan.short_sessions {
                self.short_deadline().max(self.in_steps(Duration::from_secs(1)))
            } else {
                self.long_deadline()
            };
            self.sessions[id].deadline = Some(deadline.unwrap_or(usual));
        }
        let session = &self.sessions[id];
        let env = Some(session.env.clone()).filter(|env| !env.is_empty());
        let open = Open { cwd: session.cwd.clone(), env, timeout_ms: session.deadline.map(millis) };
        self.runner().await?;
        let request = self.send(Request::Open(open), About::Session(id))?;
        // An adapter may start a whole product for a session, and no rule is about how long that takes.
        let (slot, asked) = (Arc::clone(&self.slot), Instant::now());
        if !slot.keep_during(self.until(|_| asked + START, |case| case.has_reply(request))).await? {
            return Err(Verdict::Error(format!("no reply to `open` in {}", seconds(START))));
        }
        self.reply_to(request).await?;
        self.sessions[id].name.clone().ok_or_else(|| match self.verdict_on_refusal(request, "`open`") {
            // A runner may refuse an odd timeout in any way that it likes.
            Verdict::Error(said) if deadline.is_some_and(|asked| asked.is_zero() || asked > LONGEST_FIXED) => {
                Verdict::Unsupported(said)
            }
            verdict => verdict,
        })
    }

    pub async fn ask_session(&mut self, id: Id, ask: SessionRequest) -> Flow<Answer> {
        self.charge(Limit::RunnerCalls, 1)?;
        match ask {
            SessionRequest::ListJobs => needs(self.stage.declares.list, "list")?,
            SessionRequest::KillAll => needs(self.stage.declares.kill_all, "killAll")?,
            SessionRequest::Close => {}
        }
        let session = self.session_name(id, None).await?;
        let request = match ask {
            SessionRequest::ListJobs => Request::List { session },
            SessionRequest::KillAll => Request::KillAll { session },
            SessionRequest::Close => Request::Close { session },
        };
        self.sessions[id].closed |= ask == SessionRequest::Close;
        let request = self.send(request, About::Session(id))?;
        self.reply_to(request).await
    }

    pub fn listed(&mut self, id: Id) -> Flow<Option<Status>> {
        let call = self.calls.get(id)?;
        let row = self.sessions[call.session].listing.iter().find(|row| Some(&row.job) == call.job.as_ref());
        Ok(row.map(|row| row.status.into()))
    }

    /// Winds the runner down to where another case can have it, and says whether that worked.
    pub(super) async fn close_sessions(&mut self) -> bool {
        let is_idle = |case: &Self| case.runner.as_ref().is_some_and(|runner| runner.connection.is_idle());
        for id in self.sessions.ids() {
            let Some(session) = self.sessions[id].name.clone().filter(|_| !self.sessions[id].closed) else { continue };
            let limit = Instant::now() + self.allowance() + CLEANUP;
            let closing = self.until(|_| limit, is_idle).await == Ok(true);
            let Some(request) =
                closing.then(|| self.send(Request::Close { session }, About::Session(id)).ok()).flatten()
            else {
                return false;
            };
            if self.until(|_| limit, is_idle).await != Ok(true) || self.refusal_of(request).is_some() {
                return false;
            }
        }
        is_idle(self) && self.down.is_none()
    }
}
