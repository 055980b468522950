//! The ways in which one everyday command is sent.

use std::collections::BTreeSet;

use crate::case::Case;
use crate::case::driver::site::WORKSPACE;
use crate::case::handles::SessionId;
use crate::case::record::Session;
use crate::case::verdict::Flow;
use crate::model::contract::runner::SessionRequest;
use crate::model::declares::{Ampersand, AtDeadline, CallEnv, Stdin, Tty};
use crate::model::protocol::Env;
use crate::scratch::everyday::{NOTES, SUBFOLDER};
use crate::shell::everyday::vocabulary::{Sending, awkward_variables};

const USUAL_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// How one command is sent.
#[derive(Clone)]
pub struct Manner {
    pub ways: BTreeSet<Sending>,
    pub session: SessionId,
    pub cwd: Option<String>,
    pub env: Env,
    pub replaces_env: bool,
    pub stdin: Option<String>,
    /// A program that read its stdin might wait for ever.
    pub is_stdin_open: bool,
    pub is_on_terminal: bool,
}

impl Manner {
    pub fn has(&self, way: Sending) -> bool {
        self.ways.contains(&way)
    }

    /// The command is started as a job, or becomes one.
    pub fn makes_a_job(&self) -> bool {
        self.has(Sending::Job) || self.has(Sending::Detached)
    }

    /// A runner may choose a command's folder differently on each of these routes.
    pub fn route(&self) -> usize {
        [Sending::Job, Sending::Folder, Sending::Terminal]
            .iter()
            .fold(0, |route, &way| route * 2 + usize::from(self.has(way)))
    }

    /// Such as " as a job, on a terminal".
    pub fn in_words(&self) -> String {
        let words = self.ways.iter().map(|way| match way {
            Sending::Job => " as a job",
            Sending::Folder => " with a folder",
            Sending::Variables => " with variables",
            Sending::Stdin => " with stdin",
            Sending::Terminal => " on a terminal",
            Sending::Timeout => " with a timeout",
            Sending::First => " first in a session",
            Sending::Detached => " with a deadline that detaches it",
            Sending::Ampersand => " with its output read later",
        });
        words.collect::<Vec<_>>().join(",")
    }

    /// In the same session, with nothing but a timeout.
    pub fn plainly(&self, has_timeout: bool) -> Self {
        let ways = has_timeout.then_some(Sending::Timeout).into_iter().collect();
        Self { ways, cwd: None, env: Env::new(), stdin: None, ..*self }
    }
}

impl Case {
    pub fn can_send(&self, sending: Sending) -> bool {
        let declares = &self.record.declares;
        match sending {
            Sending::Job => declares.jobs && !declares.jobs_lack_status,
            Sending::Folder => declares.cwd_per_call,
            Sending::Variables => declares.env_per_call != CallEnv::None,
            Sending::Stdin => declares.stdin_per_call || declares.input,
            // A ConPTY redraws what is printed.
            Sending::Terminal => declares.tty == Some(Tty::OnRequest) && !self.record.is_on_windows,
            Sending::Timeout => declares.has_timeout_for_a_call(),
            Sending::First => true,
            Sending::Detached => {
                let detaches = declares.timeout == AtDeadline::Detaches && declares.shell.is_posix();
                detaches && self.can_send(Sending::Timeout) && self.can_send(Sending::Job)
            }
            Sending::Ampersand => declares.ampersand == Some(Ampersand::Survives) && declares.shell.is_posix(),
        }
    }

    /// Leaves out the ways that the runner lacks, and opens the session.
    pub async fn manner(&mut self, names: &[String]) -> Flow<Manner> {
        let mut ways = names.iter().map(|name| self.named(name)).collect::<Flow<BTreeSet<Sending>>>()?;
        ways.retain(|&way| self.can_send(way));
        let declares = std::sync::Arc::clone(&self.record.declares);
        let is_job = ways.contains(&Sending::Job);
        let outlasts_its_call = ways.contains(&Sending::Ampersand) || ways.contains(&Sending::Detached);
        let is_on_terminal = ways.contains(&Sending::Terminal) || declares.tty == Some(Tty::Always);
        ways.retain(|way| match way {
            // A terminal would echo it.
            Sending::Ampersand | Sending::Detached if is_job || is_on_terminal => false,
            Sending::Stdin if outlasts_its_call => false,
            Sending::Stdin => !is_on_terminal && if is_job { declares.input } else { declares.stdin_per_call },
            Sending::Timeout => !is_job || declares.job_timeout,
            _ => true,
        });
        if self.can_send(Sending::Timeout)
            && !is_job
            && !ways.contains(&Sending::Timeout)
            && !self.takes_no_timeout().await
        {
            ways.insert(Sending::Timeout);
        }
        let workspace = self.everyday_folder().await?.join(WORKSPACE);
        let is_first = ways.contains(&Sending::First);
        let sessions = &self.record.sessions;
        // Not every runner can have two sessions open.
        let is_fixtures_own =
            |&id: &SessionId| sessions[id].closed.is_none() && workspace == std::path::Path::new(&sessions[id].cwd);
        self.comparing.session = self.comparing.session.or_else(|| sessions.ids().find(is_fixtures_own));
        // What was left in the background may still print, and that is another rule's business.
        let is_spent = std::mem::replace(&mut self.comparing.has_left_a_process, ways.contains(&Sending::Ampersand));
        if let Some(session) = self.comparing.session.take_if(|_| is_first || is_spent) {
            self.comparing.past.history.clear();
            self.ask_session(session.into(), SessionRequest::Close).await?;
        }
        let session = *self.comparing.session.get_or_insert_with(|| {
            let env = if is_first && declares.env_per_session { awkward_variables("SC_SESSION_") } else { Env::new() };
            self.record.sessions.add(Session { cwd: workspace.display().to_string(), env, ..Session::default() })
        });
        self.session_name(session, None).await?;
        let mut env = if ways.contains(&Sending::Variables) { awkward_variables("SC_") } else { Env::new() };
        let replaces_env = !env.is_empty() && declares.env_per_call == CallEnv::Replace;
        if replaces_env {
            let path = if self.stage.site_name.is_some() { USUAL_PATH.into() } else { self.stage.launcher.path()? };
            env.insert("PATH".into(), path);
        }
        let has_no_end = declares.stdin == Stdin::Open || self.purpose.spares_stdin;
        let stdin = ways.contains(&Sending::Stdin).then(|| NOTES.to_owned());
        Ok(Manner {
            session,
            cwd: ways.contains(&Sending::Folder).then(|| workspace.join(SUBFOLDER).display().to_string()),
            env,
            replaces_env,
            is_stdin_open: stdin.is_none() && (is_job || outlasts_its_call || is_on_terminal || has_no_end),
            stdin,
            is_on_terminal,
            ways,
        })
    }
}
