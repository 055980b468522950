//! What a runner says about itself at `initialize`.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contract::types as wit;

/// The longest `killGraceMs` that the protocol allows.
const MAX_GRACE_MS: u64 = 60_000;
/// No case waits for a fixed deadline that is further off.
pub const LONGEST_FIXED_TIMEOUT: Duration = Duration::from_secs(130);

/// Declares an enum of protocol words and, given a type, its conversion to the WIT's twin.
macro_rules! words {
    ($name:ident => $wit:ty { $($(#[$meta:meta])* $word:ident),+ }) => {
        words!($name { $($(#[$meta])* $word),+ });
        impl From<$name> for $wit {
            fn from(word: $name) -> Self {
                match word { $($name::$word => Self::$word),+ }
            }
        }
    };
    ($name:ident { $($(#[$meta:meta])* $word:ident),+ }) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
        #[derive(strum::Display)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        pub enum $name { $($(#[$meta])* $word),+ }
    };
}
pub(super) use words;

words!(Dialect => wit::Dialect { #[default] Sh, Bash, Zsh, Cmd, Powershell, None });
words!(Hosting {
    #[default]
    Library,
    Product
});
words!(AtDeadline => wit::AtDeadline { #[default] Kills, Detaches, None });
words!(TimeoutScope => wit::TimeoutScope { #[default] Call, Session, Fixed });
words!(Reads {
    #[default]
    Cumulative,
    Incremental
});
words!(CallEnv => wit::CallEnv { #[default] None, Merge, Replace });
words!(Stdin {
    #[default]
    Closed,
    Open
});
words!(Streams => wit::Streams { #[default] Separate, Merged, Ordered });
words!(Tty => wit::Tty { #[default] Never, Always, OnRequest });
words!(State {
    #[default]
    Cwd,
    Env
});
words!(KeptEnd => wit::KeptEnd { #[default] Head, Tail, Both });
words!(Provenance {
    /// An adapter, a profile or the user has said so.
    #[default]
    Declared,
    /// The tool's own name or parameters say so.
    Offered,
    Measured,
    Unknown
});
words!(Ampersand {
    #[default]
    Survives,
    Ends
});

/// A runner's capabilities, exceptions and promises. Every key is optional.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Declares {
    pub shell: Dialect,
    pub hosting: Hosting,
    pub timeout: AtDeadline,
    pub timeout_scope: TimeoutScope,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fixed_timeout_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_step_ms: Option<u64>,
    pub cancel: bool,
    pub jobs: bool,
    pub wait: bool,
    pub list: bool,
    pub kill_all: bool,
    pub input: bool,
    pub interrupt: bool,
    pub job_timeout: bool,
    pub reads: Reads,
    pub cwd_per_call: bool,
    pub env_per_session: bool,
    pub env_per_call: CallEnv,
    pub parallel: bool,
    /// `run` takes `stdin`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub stdin_per_call: bool,
    /// A cancel is only a notice: the runner gives no result for that call.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cancel_is_notice: bool,
    /// `run` takes `cancelled`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub early_cancel: bool,

    pub kill_grace_ms: u64,
    pub stdin: Stdin,
    pub jobs_outlive_session: bool,
    pub kills_at_output_limit: bool,
    /// `read` never says that a job has ended.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub jobs_lack_status: bool,
    /// `kill` can only send Ctrl-C to a job that is running.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub kill_only_interrupts: bool,
    /// The deadline counts only the time for which a command has printed nothing.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub timeout_counts_silence: bool,
    /// The runner is a new process for each call, so nothing can pile up in it, and the suite cannot measure it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub process_per_call: bool,

    /// It runs only commands that are on a list, so that it may refuse harmless ones.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub allow_list: bool,
    /// The runner has no end of session, so `close` does nothing.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub lacks_close: bool,
    /// The runner's own project folder is not the session's, so what it leaves there is not seen.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub project_elsewhere: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub streams: Option<Streams>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tty: Option<Tty>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inherits_env: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keeps: Option<Vec<State>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub confined: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_jobs: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_limit_bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_limit_chars: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_limit_lines: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub truncation: Option<KeptEnd>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spill_limit_bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ampersand: Option<Ampersand>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub kills_escapees: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub crash_safe: bool,
    /// The runner is an Agent Client Protocol client.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub acp: bool,
}

/// Where each property comes from, by its key. One that is not listed was declared.
pub type Sources = std::collections::BTreeMap<String, Provenance>;

/// The name of one declaration.
pub struct Key(pub String);

impl Key {
    pub fn all() -> Vec<String> {
        let schema = schemars::schema_for!(Declares);
        schema.as_value()["properties"].as_object().map(|keys| keys.keys().cloned().collect()).unwrap_or_default()
    }
}

impl std::str::FromStr for Key {
    type Err = ();

    fn from_str(name: &str) -> Result<Self, ()> {
        Self::all().into_iter().find(|key| key == name).map(Self).ok_or(())
    }
}

impl Dialect {
    pub fn takes_text(self) -> bool {
        self != Self::None
    }

    pub fn is_posix(self) -> bool {
        matches!(self, Self::Sh | Self::Bash | Self::Zsh)
    }
}

impl Declares {
    /// The same with these keys changed.
    pub fn with(&self, changes: &serde_json::Map<String, serde_json::Value>) -> serde_json::Result<Self> {
        let mut all = serde_json::json!(self);
        changes.iter().for_each(|(key, value)| all[key] = value.clone());
        serde_json::from_value(all)
    }

    /// A capability of these declarations that `other` lacks.
    pub fn beyond(&self, other: &Self) -> Option<&'static str> {
        let capabilities = |it: &Self| {
            [
                ("cancel", it.cancel),
                ("earlyCancel", it.early_cancel),
                ("jobs", it.jobs),
                ("wait", it.wait),
                ("list", it.list),
                ("killAll", it.kill_all),
                ("input", it.input),
                ("interrupt", it.interrupt),
                ("cwdPerCall", it.cwd_per_call),
                ("envPerSession", it.env_per_session),
                ("envPerCall", it.env_per_call != CallEnv::None),
                ("stdinPerCall", it.stdin_per_call),
                ("tty", it.tty == Some(Tty::OnRequest)),
                ("hosting", it.hosting == Hosting::Product),
                ("timeout", it.timeout != AtDeadline::None && it.timeout_scope != TimeoutScope::Fixed),
            ]
        };
        let mut both = capabilities(self).into_iter().zip(capabilities(other));
        both.find(|((_, has), (_, other_has))| *has && !other_has).map(|((key, _), _)| key)
    }

    /// Finds values that are well-formed but out of range, or that contradict each other.
    pub fn check(&self) -> Result<(), String> {
        if self.kill_grace_ms > MAX_GRACE_MS {
            return Err(format!("declares.killGraceMs: expected at most {MAX_GRACE_MS}"));
        }
        if self.timeout_step_ms == Some(0) {
            return Err("declares.timeoutStepMs: expected 1 or more".into());
        }
        let fixed = self.timeout_scope == TimeoutScope::Fixed && self.timeout != AtDeadline::None;
        if fixed && self.fixed_timeout_ms.unwrap_or(0) == 0 {
            return Err("declares.fixedTimeoutMs: expected 1 or more when timeoutScope is \"fixed\"".into());
        }
        Ok(())
    }

    pub fn has_timeout_for_a_call(&self) -> bool {
        self.timeout != AtDeadline::None && self.timeout_scope == TimeoutScope::Call
    }

    pub fn grace(&self) -> Duration {
        Duration::from_millis(self.kill_grace_ms)
    }

    pub fn step_ms(&self) -> u64 {
        self.timeout_step_ms.unwrap_or(1).max(1)
    }

    /// The deadline of every `run`, where the suite cannot choose it.
    pub fn fixed_timeout(&self) -> Option<Duration> {
        let fixed = self.timeout_scope == TimeoutScope::Fixed && self.timeout != AtDeadline::None;
        if fixed { self.fixed_timeout_ms.map(Duration::from_millis) } else { None }
    }

    /// The rules that the runner has relaxed, which every report shows.
    pub fn exceptions(&self) -> Vec<String> {
        [
            (self.kill_grace_ms > 0, format!("killGraceMs={}", self.kill_grace_ms)),
            (self.stdin == Stdin::Open, "stdin=open".into()),
            (self.jobs_outlive_session, "jobsOutliveSession".into()),
            (self.kills_at_output_limit, "killsAtOutputLimit".into()),
            (self.jobs_lack_status, "jobsLackStatus".into()),
            (self.kill_only_interrupts, "killOnlyInterrupts".into()),
            (self.timeout_counts_silence, "timeoutCountsSilence".into()),
        ]
        .into_iter()
        .filter_map(|(made, text)| made.then_some(text))
        .collect()
    }

    /// The same declarations as a fixture sees them.
    pub fn for_guest(&self, system: wit::System) -> wit::Declarations {
        let keeps = |state| self.keeps.as_ref().map(|kept| kept.contains(&state));
        wit::Declarations {
            system,
            shell: self.shell.into(),
            product: self.hosting == Hosting::Product,
            timeout: self.timeout.into(),
            timeout_scope: self.timeout_scope.into(),
            timeout_step_ms: self.step_ms(),
            cancel: self.cancel,
            jobs: self.jobs,
            wait_job: self.wait,
            list_jobs: self.list,
            kill_all: self.kill_all,
            input: self.input,
            interrupt: self.interrupt,
            job_timeout: self.job_timeout,
            incremental_reads: self.reads == Reads::Incremental,
            cwd_per_call: self.cwd_per_call,
            env_per_session: self.env_per_session,
            env_per_call: self.env_per_call.into(),
            parallel: self.parallel,
            kill_grace_ms: self.kill_grace_ms,
            stdin_open: self.stdin == Stdin::Open,
            jobs_outlive_session: self.jobs_outlive_session || self.lacks_close,
            kills_at_output_limit: self.kills_at_output_limit,
            streams: self.streams.map(Into::into),
            tty: self.tty.map(Into::into),
            inherits_env: self.inherits_env,
            keeps_cwd: keeps(State::Cwd),
            keeps_env: keeps(State::Env),
            confined: self.confined,
            max_jobs: self.max_jobs,
            output_limit_bytes: self.output_limit_bytes,
            output_limit_chars: self.output_limit_chars,
            output_limit_lines: self.output_limit_lines,
            truncation: self.truncation.map(Into::into),
            spill_limit_bytes: self.spill_limit_bytes,
            ampersand_survives: self.ampersand.map(|fate| fate == Ampersand::Survives),
            kills_escapees: self.kills_escapees,
            crash_safe: self.crash_safe,
            acp: self.acp,
        }
    }
}
