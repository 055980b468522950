//! opencode's `bash` tool.

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::json;

use super::conversation::{Conversation, Said};
use super::model::Model;
use super::product::{Installation, home};
use super::spare::{Headcount, Spare};
use super::{Answer, Bridge, Session, absolute_cwd, exited, outcome};
use crate::model::declares::{Declares, Dialect, KeptEnd, Streams, Tty};
use crate::model::locked;
use crate::model::protocol::{CallStatus, ErrorKind, Identity, Launch, Open, Outcome};

/// A conversation that has grown longer than this is not kept: every request repeats all of it.
const LONGEST_KEPT: usize = 400 << 10;
const SWITCHED_OFF: [&str; 6] =
    ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "CLAUDE_CODE", "EXTERNAL_SKILLS"];

struct Process {
    conversation: Conversation,
    bytes: AtomicUsize,
}

pub struct Opencode {
    installed: Installation,
    spare: Arc<Spare<Arc<Process>>>,
}

struct Bash {
    process: Mutex<Option<Arc<Process>>>,
    cwd: String,
    before: Headcount,
    spare: Arc<Spare<Arc<Process>>>,
}

impl Opencode {
    pub fn new(installed: Installation) -> Self {
        Self { installed, spare: Arc::new(Spare::new()) }
    }

    fn command(&self, url: &str) -> Command {
        let provider = json!({
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": format!("{url}/v1"), "apiKey": "none"},
            "models": {"m": {"tool_call": true}},
        });
        let configuration = json!({
            "autoupdate": false,
            "share": "disabled",
            "snapshot": false,
            "model": "scripted/m",
            "enabled_providers": ["scripted"],
            "permission": {"bash": "allow", "external_directory": "allow", "doom_loop": "allow"},
            "provider": {"scripted": provider},
        });
        let mut command = self.installed.command(&home(), url);
        command.envs(SWITCHED_OFF.map(|feature| (format!("OPENCODE_DISABLE_{feature}"), "1")));
        command.env("OPENCODE_CONFIG_CONTENT", configuration.to_string()).env("npm_config_registry", url);
        command
    }

    fn start(&self) -> Answer<Arc<Process>> {
        let conversation = Conversation::start(&self.installed, Some("tool_use"), |url| {
            let mut command = self.command(url);
            command.args(["run", "--pure", "--title", "t", "--format", "json", "go"]);
            Ok(command)
        })?;
        // The first call loads a parser for shell text, which would otherwise count against a deadline.
        conversation.call("bash", json!({"command": "exit 0"}))?;
        Ok(Arc::new(Process { conversation, bytes: 0.into() }))
    }
}

impl Bridge for Opencode {
    fn identify(&self) -> Answer<Identity> {
        let declares = Declares {
            shell: Dialect::Bash,
            cwd_per_call: true,
            kill_grace_ms: 3000,
            streams: Some(Streams::Merged),
            tty: Some(Tty::Never),
            output_limit_bytes: Some(50 << 10),
            output_limit_lines: Some(2000),
            truncation: Some(KeptEnd::Tail),
            ..Declares::default()
        };
        let version = self.installed.version(self.command(&Model::sink()?.url))?;
        let note = "Exit codes are read from opencode's JSON events. The text that its model gets has none.";
        Ok(Identity { notes: vec![note.into()], ..self.installed.identity("opencode", version, "bash tool", declares) })
    }

    fn open(&self, open: &Open) -> Answer<Arc<dyn Session>> {
        let process = Mutex::new(Some(self.spare.take().map_or_else(|| self.start(), Ok)?));
        Ok(Arc::new(Bash { process, cwd: open.cwd.clone(), before: Headcount::now(), spare: Arc::clone(&self.spare) }))
    }

    fn end(&self) {
        self.spare.take().inspect(|process| process.conversation.end());
    }
}

impl Session for Bash {
    fn run(&self, launch: &Launch) -> Answer<Outcome> {
        let process = locked(&self.process);
        let process = process.as_ref().ok_or_else(|| ErrorKind::Refused.because("the session has closed"))?;
        let arguments = json!({"command": launch.command, "timeout": launch.timeout_ms, "workdir": absolute_cwd(launch, &self.cwd)?});
        process.bytes.fetch_add(arguments.to_string().len(), Ordering::Relaxed);
        let Said { result, event } = process.conversation.call("bash", arguments)?;
        let (text, state) = (result.text.as_str(), &event["part"]["state"]);
        process.bytes.fetch_add(text.len(), Ordering::Relaxed);
        let (output, note) = text.split_once("\n\n<shell_metadata>\n").unwrap_or((text, ""));
        let output = if output == "(no output)" { "" } else { output };
        let mut outcome = match (state["status"].as_str(), state["metadata"]["exit"].as_i64()) {
            (Some("error"), _) => return Err(ErrorKind::Runner.because(text)),
            (Some("completed"), _) if note.contains("exceeding timeout") => outcome(CallStatus::TimedOut, output),
            (Some("completed"), Some(code)) => exited(code, output),
            (Some("completed"), None) => outcome(CallStatus::Ended, output),
            _ => return Err(process.conversation.installed.unreadable("bash", event)),
        };
        outcome.stdout.truncated = state["metadata"]["truncated"].as_bool();
        outcome.stdout.spill_path = state["metadata"]["outputPath"].as_str().map(str::to_owned);
        Ok(Outcome { raw: Some(text.into()), ..outcome })
    }

    fn close(&self) {
        let ending = locked(&self.process).take().and_then(|process| match process.bytes.load(Ordering::Relaxed) {
            ..LONGEST_KEPT => self.spare.offer(process, self.before),
            _ => Some(process),
        });
        ending.inspect(|process| process.conversation.end());
    }
}
