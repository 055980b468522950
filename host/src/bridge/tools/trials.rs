//! Finds out, with a few harmless commands, what an agent's schema does not say.

use std::fs;
use std::path::PathBuf;
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::adapter::reading::wording::{Source, Wording};
use crate::adapter::reading::{self, About};
use crate::bridge::Answer;
use crate::bridge::conversation::Conversation;
use crate::bridge::product::{Installation, home, scratch_root};
use crate::model::contract::types::System;
use crate::model::protocol::{CallStatus, ErrorKind, Launch, Outcome};
use crate::os;
use crate::scratch::token;
use crate::shell::quote;

const TIMEOUT: Duration = Duration::from_secs(2);
/// Longer than the half minute that some products wait whatever they are told.
const LONG_SLEEP: u64 = 34;
/// A deadline that comes later than this is not the one that was asked for, and takes too long to try again.
const PROMPT: Duration = Duration::from_secs(10);
const TICKS_A_SECOND: u64 = 4;
/// The longest grace period that is looked for.
const LONGEST_GRACE: u64 = 7;
/// What a call may take beyond its command.
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Default, Serialize, Deserialize)]
pub struct Learned {
    pub declares: Map<String, Value>,
    /// It names a code for a failure, and none for a success.
    pub silence_is_success: bool,
    /// It starts a command in a folder that it is given, so one process can serve every session.
    pub takes_any_folder: bool,
}

fn file() -> PathBuf {
    scratch_root().join("learned.json")
}

impl Learned {
    /// Only the first runner tries, and the others read what it found.
    pub fn keep(&self) {
        let _ = fs::write(file(), json!(self).to_string());
    }

    pub fn recall() -> Self {
        fs::read(file()).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    pub fn describe(&self) -> Option<String> {
        (!self.declares.is_empty()).then(|| {
            let found = Value::from(self.declares.clone());
            format!("Found by trying, and not promised by the product: {found}. --option declares=JSON changes that.")
        })
    }

    fn declare(&mut self, key: &str, value: impl Into<Value>) {
        self.declares.insert(key.into(), value.into());
    }
}

struct Trial<'a> {
    agent: &'a Conversation,
    wording: &'a Wording,
}

/// What a command came to.
struct Tried {
    outcome: Answer<Outcome>,
    /// It got to its last word.
    has_finished: bool,
    took: Duration,
}

impl Trial<'_> {
    /// `{end}` in the command prints a word that the command's own text does not hold.
    fn run(&self, command: &str, timeout: Option<Duration>, cwd: Option<&str>, lasts: u64) -> Answer<Tried> {
        let (mapping, word) = (&self.agent.mapping, token());
        let command = command.replace("{end}", &format!("echo {}''{}", &word[..4], &word[4..]));
        let launch = Launch {
            argv: Some(vec!["sh".into(), "-c".into(), command.clone()]),
            command: Some(command.clone()),
            timeout_ms: timeout.map(|timeout| timeout.as_millis() as u64),
            ..Launch::default()
        };
        let (start, patience) = (Instant::now(), PATIENCE + Duration::from_secs(lasts));
        let mut got = self.agent.call_within(&mapping.tool, mapping.arguments(&launch, cwd, false), patience)?;
        let (took, has_finished) = (start.elapsed(), got.value.to_string().contains(&word));
        got.is_overdue = took >= TIMEOUT;
        let handle = Some(mapping.kill.as_ref().map_or("id", |tool| &tool.handle));
        let about = About { wording: self.wording, command: &command, handle, source: Source::Result };
        Ok(Tried { outcome: reading::read(got, about).map(|it| it.outcome), has_finished, took })
    }

    fn find_timeout(&self, learned: &mut Learned) -> Answer<()> {
        let mapping = &self.agent.mapping;
        let silent = self.run(&format!("true && sleep {LONG_SLEEP} && {{end}}"), Some(TIMEOUT), None, LONG_SLEEP)?;
        let outcome = silent.outcome.unwrap_or_default();
        let is_cut_short = !silent.has_finished && (1..LONG_SLEEP).contains(&silent.took.as_secs());
        if !is_cut_short {
            // If the schema has a timeout, the rules say what is wrong with it.
            return Ok(());
        }
        let detaches = outcome.status == CallStatus::Running && outcome.raw.is_some();
        learned.declare("timeout", if detaches { "detaches" } else { "kills" });
        if let Some((tool, job)) = mapping.kill.as_ref().zip(outcome.job.filter(|_| detaches)) {
            self.agent.call_within(&tool.name, tool.arguments(&job), PATIENCE)?;
        }
        // The call's own work adds a second or so to the deadline.
        let step = if silent.took > PROMPT { 5 } else { 1 };
        let whole_ms = silent.took.as_secs() / step * step * 1000;
        if !mapping.has_timeout() {
            learned.declare("timeoutScope", "fixed");
            learned.declare("fixedTimeoutMs", whole_ms);
        } else if silent.took > PROMPT * 2 {
            learned.declare("timeoutStepMs", whole_ms);
        }
        if !detaches && silent.took < PROMPT {
            let deadline = if mapping.has_timeout() { TIMEOUT.as_secs() } else { silent.took.as_secs() };
            let talking = format!("{}; {{end}}", ticking("echo .", deadline + 2));
            if self.run(&talking, Some(TIMEOUT), None, deadline + 2)?.has_finished {
                learned.declare("timeoutCountsSilence", true);
            }
            self.find_grace(learned, deadline)?;
        }
        Ok(())
    }

    /// A command that ignores SIGTERM counts into a file until it is killed.
    fn find_grace(&self, learned: &mut Learned, deadline: u64) -> Answer<()> {
        let (file, lasts) = (home().join(token()), deadline + LONGEST_GRACE);
        let counting = ticking(&format!("echo . >>{}", quote(&file.display().to_string())), lasts);
        self.run(&format!("trap '' TERM; {counting}"), Some(TIMEOUT), None, lasts)?;
        let ticks = || fs::metadata(&file).map_or(0, |file| file.len() / 2);
        let mut seen = u64::MAX;
        while std::mem::replace(&mut seen, ticks()) != seen {
            sleep(Duration::from_secs(1));
        }
        let grace = (seen / TICKS_A_SECOND).saturating_sub(deadline);
        if seen < lasts * TICKS_A_SECOND && grace > 0 {
            learned.declare("killGraceMs", (grace + 1) * 1000);
        }
        Ok(())
    }
}

/// Does something several times a second. It has no substitution, which some products refuse.
fn ticking(something: &str, seconds: u64) -> String {
    let ticks: String = (0..seconds * TICKS_A_SECOND).map(|_| " x").collect();
    format!("for tick in{ticks}; do {something}; sleep {}; done", 1.0 / TICKS_A_SECOND as f64)
}

/// Tries only what the profile leaves open.
pub fn run(agent: &Conversation, installed: &Installation, wording: &Wording) -> Answer<Learned> {
    let (trial, declared, mut learned) = (Trial { agent, wording }, installed.profile.declared(), Learned::default());
    let plain = trial.run(r#"echo "bash=$BASH_VERSION zsh=$ZSH_VERSION $SHELLOPTS"; {end}"#, None, None, 0)?;
    let said = plain.outcome.as_ref().map_or_else(ToString::to_string, |it| it.stdout.text.clone());
    let is_refused = plain.outcome.as_ref().is_err_and(|refusal| refusal.kind == ErrorKind::Refused)
        || ["permission", "approv", "confirm", "denied", "not allowed"]
            .iter()
            .any(|it| said.to_lowercase().contains(it));
    if is_refused && !plain.has_finished {
        let said = crate::model::text::line(&said, 300);
        return Err(installed.broken(format!(
            "it asks for permission to run a command. Add its flag for allowing every tool. It told the model: {said}"
        )));
    }
    let has_version = |shell: &&str| (0..10).any(|digit| said.contains(&format!("{shell}={digit}")));
    let shell = ["bash", "zsh"].into_iter().find(has_version);
    // A Mac's `sh` is bash in its POSIX mode, which does not behave as bash does.
    if let Some(shell) = shell.filter(|_| !declared.contains_key("shell") && !said.contains(":posix")) {
        learned.declare("shell", shell);
    }
    // The other trials are written for a POSIX shell, and another's complaint would be taken for a deadline.
    if os::SYSTEM == System::Windows && shell.is_none() {
        return Ok(learned);
    }
    if wording.says.is_empty() && plain.outcome.is_ok_and(|it| it.status == CallStatus::Ended) {
        let failure = trial.run("sh -c 'echo no >&2; exit 3'", None, None, 0)?;
        learned.silence_is_success = failure.outcome.is_ok_and(|it| it.exit_code == Some(3));
    }
    if agent.mapping.cwd.is_some() && installed.profile.project.is_none() {
        let mark = token();
        let folder = fs::write(home().join(&mark), "").map(|()| home().display().to_string()).unwrap_or_default();
        learned.takes_any_folder =
            trial.run(&format!("test -f {mark} && {{end}}"), None, Some(&folder), 0)?.has_finished;
    }
    if !declared.contains_key("timeout") {
        trial.find_timeout(&mut learned)?;
    }
    Ok(learned)
}
