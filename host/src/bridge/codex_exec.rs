//! The tools that Codex's model calls: `exec_command` and `write_stdin`.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::codex::Codex;
use super::conversation::Conversation;
use super::{Answer, Bridge, Session, exited, outcome};
use crate::model::declares::{AtDeadline, Declares, Dialect, Reads, Streams, Tty};
use crate::model::locked;
use crate::model::protocol::{CallStatus, ErrorKind, Identity, Launch, Open, Outcome};
use crate::scratch::token;

/// The shortest that `exec_command` waits.
const SHORTEST_YIELD_MS: u64 = 250;
/// How long Codex is asked to wait for a command to obey Ctrl-C. It answers at the exit.
const INTERRUPT_YIELD_MS: u64 = 3000;

pub struct Exec(pub Codex);

struct Tools {
    conversation: Conversation,
    /// Each job's latest outcome, with the output that no `read` has had yet.
    jobs: Mutex<HashMap<String, Outcome>>,
}

impl Bridge for Exec {
    fn identify(&self) -> Answer<Identity> {
        let declares = Declares {
            shell: Dialect::Bash,
            timeout: AtDeadline::Detaches,
            jobs: true,
            interrupt: true,
            kill_only_interrupts: true,
            reads: Reads::Incremental,
            cwd_per_call: true,
            streams: Some(Streams::Merged),
            tty: Some(Tty::OnRequest),
            keeps: Some(Vec::new()),
            ..Declares::default()
        };
        self.0.identity("exec_command", declares)
    }

    fn open(&self, open: &Open) -> Answer<Arc<dyn Session>> {
        let conversation = Conversation::start(&self.0.installed, None, |url| {
            let mut command = self.0.command(Path::new(&open.cwd), url)?;
            command.args(["exec", "--skip-git-repo-check", "--ephemeral", "--json", "go"]);
            Ok(command)
        })?;
        Ok(Arc::new(Tools { conversation, jobs: Mutex::default() }))
    }
}

impl Tools {
    /// A result is a few lines of facts, then the output.
    fn call(&self, tool: &str, arguments: Value) -> Answer<Outcome> {
        let text = self.conversation.call(tool, arguments)?.result.text;
        if text.starts_with(&format!("{tool} failed")) || text.starts_with("failed to parse") {
            let signs = [
                ("Unknown process", ErrorKind::UnknownJob),
                ("` rejected", ErrorKind::Refused),
                ("CreateProcess", ErrorKind::Spawn),
            ];
            let kind = signs.into_iter().find(|(sign, _)| text.contains(sign));
            return Err(kind.map_or(ErrorKind::Runner, |(_, kind)| kind).because(text));
        }
        let unreadable = || self.conversation.installed.unreadable(tool, &text);
        let (facts, output) = text.split_once("\nOutput:\n").ok_or_else(unreadable)?;
        let fact = |label: &str| facts.lines().find_map(|line| line.strip_prefix(label)?.parse::<i64>().ok());
        let outcome = match (fact("Process exited with code "), fact("Process running with session ID ")) {
            (Some(code), _) => exited(code, output),
            (_, Some(id)) => Outcome { job: Some(id.to_string()), ..outcome(CallStatus::Running, output) },
            _ => return Err(unreadable()),
        };
        Ok(Outcome { raw: Some(text.as_str().into()), ..outcome })
    }

    fn exec(&self, launch: &Launch, yield_ms: Option<u64>) -> Answer<Outcome> {
        let arguments =
            json!({"cmd": launch.command, "workdir": launch.cwd, "tty": launch.tty, "yield_time_ms": yield_ms});
        self.call("exec_command", arguments)
    }

    /// Writes to a job that is running, and notes what comes back. Codex forgets one whose end it has reported.
    fn write_stdin(&self, job: &str, chars: &str, yield_ms: Option<u64>) -> Answer<Option<CallStatus>> {
        let mut jobs = locked(&self.jobs);
        // Codex's ids have four digits or more, and are not pids.
        let latest =
            jobs.entry(job.to_owned()).or_insert_with(|| Outcome { job: Some("1".into()), ..Outcome::default() });
        let Some(id) = latest.job.as_ref().and_then(|id| id.parse::<i64>().ok()) else { return Ok(None) };
        let mut newer =
            self.call("write_stdin", json!({"session_id": id, "chars": chars, "yield_time_ms": yield_ms}))?;
        newer.stdout.text.insert_str(0, &latest.stdout.text);
        *latest = newer;
        Ok(Some(latest.status))
    }
}

impl Session for Tools {
    fn run(&self, launch: &Launch) -> Answer<Outcome> {
        let ran = self.exec(launch, launch.timeout_ms)?;
        if let Some(job) = &ran.job {
            locked(&self.jobs).insert(job.clone(), Outcome { job: ran.job.clone(), ..outcome(ran.status, "") });
        }
        Ok(ran)
    }

    fn start(&self, launch: &Launch) -> Answer<String> {
        let (job, started) = (token(), self.exec(launch, Some(SHORTEST_YIELD_MS))?);
        locked(&self.jobs).insert(job.clone(), started);
        Ok(job)
    }

    fn read(&self, job: &str) -> Answer<Outcome> {
        // A poll takes five seconds, so output that has already come is given first.
        if locked(&self.jobs).get(job).is_none_or(|latest| latest.stdout.text.is_empty()) {
            self.write_stdin(job, "", None)?;
        }
        let mut jobs = locked(&self.jobs);
        let latest = jobs.entry(job.to_owned()).or_default();
        Ok(Outcome { stdout: std::mem::take(&mut latest.stdout), ..latest.clone() })
    }

    fn kill(&self, job: &str) -> Answer<()> {
        if self.write_stdin(job, "\x03", Some(INTERRUPT_YIELD_MS))? == Some(CallStatus::Running) {
            return Err(ErrorKind::Unsupported.because("Codex's model can only send Ctrl-C, which the command ignored"));
        }
        if let Some(latest) = locked(&self.jobs).get_mut(job).filter(|latest| latest.exit_code == Some(130)) {
            latest.status = CallStatus::Killed;
        }
        Ok(())
    }

    fn interrupt(&self, job: &str) -> Answer<()> {
        self.write_stdin(job, "\x03", None).map(drop)
    }

    fn close(&self) {
        self.conversation.end();
    }
}
