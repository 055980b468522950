//! Claude Code's `Bash` tool, as its model calls it under `-p`, and as `claude mcp serve` offers it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::conversation::Conversation;
use super::mcp::client::Client;
use super::model::{Model, ToolResult};
use super::product::{Installation, home};
use super::{Answer, Bridge, Session, cannot_ask_about, choice, exited, outcome, speaks_of_an_end};
use crate::model::declares::{AtDeadline, Declares, Dialect, Streams, Tty};
use crate::model::protocol::{CallStatus, ErrorKind, Identity, Launch, Open, Options, Outcome};
use crate::model::{locked, text};
use crate::scratch::Scratch;

const SWITCHED_OFF: [&str; 4] =
    ["DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER", "DISABLE_ERROR_REPORTING", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"];
/// The most of a job's file that one read gives. The model would read it in pages.
const PAGE: usize = 256 << 10;

pub struct Claude {
    installed: Installation,
    /// `None` is `mcp serve`, which asks for no permission.
    permission_mode: Option<String>,
    has_background: bool,
}

enum Surface {
    Headless(Conversation),
    Mcp(Client),
}

struct Bash {
    installed: Installation,
    surface: Surface,
    /// The file that each job writes to.
    jobs: Mutex<HashMap<String, PathBuf>>,
}

impl Claude {
    pub fn over_mcp(installed: Installation, options: &mut Options) -> Answer<Self> {
        Ok(Self {
            installed,
            permission_mode: None,
            has_background: choice(options, "background", &["on", "off"])? == "on",
        })
    }

    pub fn headless(installed: Installation, options: &mut Options) -> Answer<Self> {
        let permission_mode = Some(options.remove("permission-mode").unwrap_or_else(|| "dontAsk".into()));
        Ok(Self { permission_mode, ..Self::over_mcp(installed, options)? })
    }

    fn command(&self, cwd: &Path, url: &str) -> Command {
        let mut command = self.installed.command(cwd, url);
        command
            .envs(SWITCHED_OFF.map(|name| (name, "1")))
            .envs([("ANTHROPIC_BASE_URL", url), ("ANTHROPIC_API_KEY", "none")]);
        command.env("CLAUDE_CONFIG_DIR", home().join(".claude")).env("CLAUDE_CODE_TMPDIR", std::env::temp_dir());
        command.envs((!self.has_background).then_some(("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1")));
        command
    }
}

impl Bridge for Claude {
    fn identify(&self) -> Answer<Identity> {
        // `cd` carries over only after a success inside the project, which `keeps` cannot say.
        let declares = Declares {
            shell: Dialect::Bash,
            timeout: if self.has_background { AtDeadline::Detaches } else { AtDeadline::Kills },
            jobs: self.has_background,
            jobs_lack_status: self.has_background && self.permission_mode.is_none(),
            kill_grace_ms: 1500,
            streams: Some(Streams::Merged),
            tty: Some(Tty::Never),
            ..Declares::default()
        };
        let surface = if self.permission_mode.is_some() { "Bash under -p" } else { "Bash under mcp serve" };
        let surface = if self.has_background { surface.into() } else { format!("{surface}, background off") };
        let version = self.installed.version(self.command(&home(), &Model::sink()?.url))?;
        Ok(self.installed.identity("claude-code", version, &surface, declares))
    }

    fn open(&self, open: &Open) -> Answer<Arc<dyn Session>> {
        let command = |url: &str, arguments: &[&str]| {
            let mut command = self.command(Path::new(&open.cwd), url);
            command.args(arguments);
            command
        };
        let surface = match &self.permission_mode {
            None => Surface::Mcp(Client::start(&self.installed, |url| command(url, &["mcp", "serve"]))?),
            Some(mode) => Surface::Headless(Conversation::start(&self.installed, None, |url| {
                let mut command = command(url, &["-p", "go", "--no-session-persistence", "--permission-mode", mode]);
                command.args(["--tools", "Bash,TaskStop,Read", "--allowedTools", "Bash", "TaskStop"]);
                Ok(command)
            })?),
        };
        Ok(Arc::new(Bash { installed: self.installed.clone(), surface, jobs: Mutex::default() }))
    }
}

/// The text between two marks.
fn between<'a>(text: &'a str, before: &str, after: &str) -> Option<&'a str> {
    Some(text.rsplit_once(before)?.1.split_once(after)?.0)
}

/// A failure reads the same on both surfaces. `None` for one that speaks of an exit in other words.
fn failure(text: &str) -> Option<Answer<Outcome>> {
    let (first, output) = text.split_once('\n').unwrap_or((text, ""));
    let Some(code) = first.strip_prefix("Exit code ").and_then(|code| code.parse().ok()) else {
        let signs = ["ermission", "requires approval", "InputValidationError", "schema validation", "Blocked"];
        let is_denial = signs.iter().any(|sign| text.contains(sign));
        let kind = if is_denial { ErrorKind::Refused } else { ErrorKind::Runner };
        return (is_denial || !speaks_of_an_end(text)).then(|| Err(kind.because(text)));
    };
    let is_timeout = output.lines().next().is_some_and(|line| line.starts_with("Command timed out after "));
    Some(Ok(Outcome {
        status: if is_timeout { CallStatus::TimedOut } else { CallStatus::Failed },
        ..exited(code, output)
    }))
}

/// Under `-p` a result is prose. A job comes with the file that it writes to.
fn from_prose(text: &str) -> Option<(Outcome, Option<(&str, &str)>)> {
    let (output, notice) = text.rsplit_once('\n').unwrap_or(("", text));
    let id = between(notice, "background (ID: ", ")").or_else(|| between(notice, "background with ID: ", "."));
    if let Some(job) = id.zip(between(notice, "Output is being written to: ", ". You will be")) {
        return Some((outcome(CallStatus::Running, output), Some(job)));
    }
    let mut outcome = exited(0, if text == "(Bash completed with no output)" { "" } else { text });
    outcome.stdout.spill_path = between(text, "Full output saved to: ", "\n").map(str::to_owned);
    (!notice.contains("background")).then_some((outcome, None))
}

/// Under `mcp serve` it is JSON.
fn from_json(result: &Value) -> Option<(Outcome, Option<(&str, &str)>)> {
    let output = format!("{}{}", result["stdout"].as_str()?, result["stderr"].as_str().unwrap_or(""));
    let job = result["backgroundTaskId"].as_str().zip(result["backgroundOutputPath"].as_str());
    let mut outcome = if job.is_some() { outcome(CallStatus::Running, &output) } else { exited(0, &output) };
    outcome.stdout.spill_path = result["persistedOutputPath"].as_str().map(str::to_owned);
    Some((outcome, job))
}

impl Bash {
    fn call(&self, tool: &str, arguments: Value) -> Answer<ToolResult> {
        match &self.surface {
            Surface::Headless(conversation) => Ok(conversation.call(tool, arguments)?.result),
            Surface::Mcp(client) => Ok(client.call(tool, arguments)?.0),
        }
    }

    fn bash(&self, arguments: Value) -> Answer<Outcome> {
        let ToolResult { text, is_error } = self.call("Bash", arguments)?;
        let parsed = crate::adapter::reader::parse_damaged(text.as_bytes()).unwrap_or_default();
        let read = match &self.surface {
            _ if is_error => failure(&text).transpose()?.map(|outcome| (outcome, None)),
            Surface::Headless(_) => from_prose(&text),
            Surface::Mcp(_) => from_json(&parsed),
        };
        let (outcome, job) = read.ok_or_else(|| self.installed.unreadable("Bash", &text))?;
        locked(&self.jobs).extend(job.map(|(id, file)| (id.to_owned(), file.into())));
        Ok(Outcome { job: job.map(|(id, _)| id.to_owned()), raw: Some(text.as_str().into()), ..outcome })
    }
}

impl Session for Bash {
    fn run(&self, launch: &Launch) -> Answer<Outcome> {
        self.bash(json!({"command": launch.command, "timeout": launch.timeout_ms}))
    }

    fn start(&self, launch: &Launch) -> Answer<String> {
        let started = self.bash(json!({"command": launch.command, "run_in_background": true}))?;
        started.job.ok_or_else(|| ErrorKind::Spawn.because(started.stdout.text))
    }

    /// The tool tells the model to read the job's file, which under `-p` ends with how the job did.
    fn read(&self, job: &str) -> Answer<Outcome> {
        let file = locked(&self.jobs).get(job).cloned().ok_or_else(|| cannot_ask_about(job))?;
        let runners_folder = home().parent().and_then(|folder| Scratch::open(folder).ok());
        let (bytes, dropped) = runners_folder
            .and_then(|folder| folder.read_end_of(&file, PAGE as u64))
            .ok_or_else(|| ErrorKind::Adapter.because(format!("cannot read the job's file {}", file.display())))?;
        let start = if dropped > 0 { bytes.iter().take(3).take_while(|&&byte| byte & 0xc0 == 0x80).count() } else { 0 };
        let text = String::from_utf8_lossy(&bytes[start..text::whole_length(&bytes).max(start)]);
        let (output, last) = text.trim_end().rsplit_once('\n').unwrap_or(("", text.trim_end()));
        let mut outcome = match between(last, "[exited with code ", "]").and_then(|code| code.parse().ok()) {
            Some(code) => exited(code, output),
            None if last == "[killed]" => outcome(CallStatus::Killed, output),
            None => outcome(CallStatus::Running, &text),
        };
        if dropped > 0 {
            (outcome.stdout.truncated, outcome.stdout.spill_path) = (Some(true), Some(file.display().to_string()));
        }
        Ok(outcome)
    }

    fn kill(&self, job: &str) -> Answer<()> {
        let ToolResult { text, is_error } = self.call("TaskStop", json!({"task_id": job}))?;
        let is_known = locked(&self.jobs).contains_key(job);
        if is_error {
            Err(if is_known { ErrorKind::Runner } else { ErrorKind::UnknownJob }.because(text))
        } else {
            Ok(())
        }
    }

    fn close(&self) {
        match &self.surface {
            Surface::Headless(conversation) => conversation.end(),
            Surface::Mcp(client) => client.end(),
        }
    }
}
