//! pi's `bash` tool.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use serde_json::json;

use super::conversation::{Conversation, Said};
use super::model::Model;
use super::product::{Installation, configure, home};
use super::{Answer, Bridge, Session, exited, outcome, speaks_of_an_end};
use crate::model::declares::{Declares, Dialect, KeptEnd, Streams, Tty};
use crate::model::protocol::{CallStatus, ErrorKind, Identity, Launch, Open, Outcome};

pub struct Pi(pub Installation);

struct Bash(Conversation);

impl Pi {
    fn command(&self, cwd: &Path, url: &str) -> Command {
        let mut command = self.0.command(cwd, url);
        command.envs([("PI_OFFLINE", "1"), ("PI_TELEMETRY", "0")]).env("PI_CODING_AGENT_DIR", home().join(".pi"));
        command
    }
}

impl Bridge for Pi {
    fn identify(&self) -> Answer<Identity> {
        let declares = Declares {
            shell: Dialect::Bash,
            streams: Some(Streams::Merged),
            tty: Some(Tty::Never),
            keeps: Some(Vec::new()),
            output_limit_bytes: Some(50 << 10),
            output_limit_lines: Some(2000),
            truncation: Some(KeptEnd::Tail),
            ..Declares::default()
        };
        let version = self.0.version(self.command(&home(), &Model::sink()?.url))?;
        Ok(self.0.identity("pi", version, "bash tool", declares))
    }

    fn open(&self, open: &Open) -> Answer<Arc<dyn Session>> {
        let conversation = Conversation::start(&self.0, Some("tool_execution_end"), |url| {
            let provider = json!({"baseUrl": format!("{url}/v1"), "api": "openai-completions", "apiKey": "none", "models": [{"id": "m"}]});
            configure(".pi/models.json", &json!({"providers": {"scripted": provider}}).to_string())?;
            let mut command = self.command(Path::new(&open.cwd), url);
            command.args(["--no-session", "--mode", "json", "--provider", "scripted", "--model", "m", "-p", "go"]);
            Ok(command)
        })?;
        Ok(Arc::new(Bash(conversation)))
    }
}

impl Session for Bash {
    fn run(&self, launch: &Launch) -> Answer<Outcome> {
        let seconds = launch.timeout_ms.map(|ms| ms as f64 / 1000.0);
        let Said { result, event } = self.0.call("bash", json!({"command": launch.command, "timeout": seconds}))?;
        let text = result.text.as_str();
        let (body, last) = text.rsplit_once("\n\n").unwrap_or(("", text));
        let code = last.strip_prefix("Command exited with code ").and_then(|code| code.parse().ok());
        let mut outcome = match (event["isError"].as_bool(), code) {
            (None, _) => return Err(self.0.installed.unreadable("bash", event)),
            (Some(false), _) => exited(0, text),
            (_, Some(code)) => exited(code, body),
            _ if last.starts_with("Command timed out") => outcome(CallStatus::TimedOut, body),
            _ if speaks_of_an_end(last) => return Err(self.0.installed.unreadable("bash", text)),
            _ => return Err(ErrorKind::Runner.because(text)),
        };
        let output = &mut outcome.stdout;
        if output.text == "(no output)" {
            output.text.clear();
        }
        let notice =
            output.text.rsplit_once("\n\n[Showing ").and_then(|(_, notice)| notice.split_once("Full output: "));
        output.spill_path = notice.and_then(|(_, path)| path.strip_suffix(']')).map(str::to_owned);
        Ok(Outcome { raw: Some(text.into()), ..outcome })
    }

    fn close(&self) {
        self.0.end();
    }
}
