//! The messages of the adapter protocol, version 1.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::contract::types as wit;
use super::declares::{Declares, Sources, words};

pub const VERSION: u32 = 1;

pub type Env = BTreeMap<String, String>;
pub type Options = BTreeMap<String, String>;

/// A request from the suite, without its JSON-RPC envelope.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr)]
#[serde(tag = "method", content = "params", rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum Request {
    Initialize(Initialize),
    Open(Open),
    Close { session: String },
    Run(Launch),
    Cancel { session: String, call: String },
    Start(Launch),
    Read(JobRef),
    Kill(JobRef),
    Wait(JobRef),
    List { session: String },
    KillAll { session: String },
    Write(Write),
    Interrupt(JobRef),
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Initialize {
    pub protocol: u32,
    /// The program that commands will start.
    pub probe: String,
    pub options: Options,
    /// The folder that the runner's sandbox must mount at the same path, under `--share`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub share: Option<String>,
    /// What this run's first runner answered. An adapter that is slow to find that out may repeat it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier: Option<Box<Identity>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Open {
    pub cwd: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub env: Option<Env>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
    /// For an adapter that has left something unknown: its declarations with what has been measured so far.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub declares: Option<Box<Declares>>,
    /// The options of its guesses that have proved right, or of the one that is being tried.
    #[serde(default, skip_serializing_if = "Options::is_empty")]
    pub options: Options,
}

/// The parameters of `run` and `start`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Launch {
    pub session: String,
    /// Only for `run`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// In place of `command`, when `shell` is `none`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub argv: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub env: Option<Env>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tty: Option<bool>,
    /// All of the command's input. Only for `run`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stdin: Option<String>,
    /// The caller has cancelled the call before making it. Only for `run`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cancelled: bool,
}

impl Launch {
    /// A command of plain words, for a runner of any kind.
    pub fn of_words(words: &[&str]) -> Self {
        let argv = words.iter().map(|&word| word.to_owned()).collect();
        Self { command: Some(words.join(" ")), argv: Some(argv), ..Self::default() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct JobRef {
    pub session: String,
    pub job: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Write {
    #[serde(flatten)]
    pub to: JobRef,
    pub text: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub eof: bool,
}

/// The result of `initialize`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Identity {
    pub protocol: u32,
    pub name: String,
    pub version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub surface: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runtime: Option<String>,
    #[serde(default)]
    pub declares: Declares,
    /// Where each of `declares` comes from, unless it is a promise of the runner's.
    #[serde(default, skip_serializing_if = "Sources::is_empty")]
    pub sources: Sources,
    /// Things that the user should know, such as what an adapter inferred.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The options that would choose what the adapter has inferred.
    #[serde(default, skip_serializing_if = "Options::is_empty")]
    pub options: Options,
    /// Ways to drive the runner that the adapter cannot choose between. The suite tries them in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub guesses: Vec<Guess>,
    /// What a call of the runner looks like, to show if the first one fails.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
    /// For a runner that has started a sandbox of its own: the command that enters it, as `--via` takes one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub via: Option<String>,
}

/// Options and declarations that hold if a trial bears them out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Guess {
    /// The trial. `shell`: a command starts. `timeout`: it fires on time. `status`: only a failure gets a code. `folder`: a
    /// command starts in the session's. `cd`: it starts elsewhere. `syntax`: no shell reads it. `jobs`: no job can be read.
    pub about: String,
    pub options: Options,
    pub declares: serde_json::Map<String, Value>,
}

impl Guess {
    pub fn new<const N: usize>(about: &str, options: [(&str, String); N], declares: Value) -> Self {
        let options = options.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
        Self { about: about.into(), options, declares: declares.as_object().cloned().unwrap_or_default() }
    }
}

/// The result of `open`.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Opened {
    pub session: String,
}

/// The result of `start`.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Started {
    pub job: String,
}

/// The result of `list` and `close`.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Listing {
    pub jobs: Option<Vec<Listed>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Listed {
    pub job: String,
    pub status: CallStatus,
}

words!(CallStatus => wit::Status { #[default] Running, Done, Failed, Killed, TimedOut, Ended });

/// The result of `run`, `read` and `wait`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    pub status: CallStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signal: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job: Option<String>,
    pub stdout: Captured,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stderr: Option<Captured>,
    /// The runner's own reply, shown as evidence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raw: Option<Value>,
    /// The fields that the adapter guessed, and the runner did not state. None is held for or against the runner.
    /// With `output` among them, the runner gave no result at all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inferred: Vec<String>,
    /// The names of the fields in the runner's own reply that hold something, and that the adapter could not read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unread: Vec<String>,
    /// The adapter found the status in a text that holds the command's output too, so that output could mislead it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub from_text: bool,
}

impl Outcome {
    /// The call was cancelled and returned nothing, so the adapter has answered for it.
    pub fn is_adapters_own(&self) -> bool {
        self.inferred.iter().any(|field| field == "output")
    }

    /// Only what the runner itself has said.
    pub fn without_inferences(mut self) -> Self {
        for field in &self.inferred {
            match field.as_str() {
                "status" if self.status != CallStatus::Running => self.status = CallStatus::Ended,
                "exitCode" => self.exit_code = None,
                "signal" => self.signal = None,
                _ => {}
            }
        }
        self
    }
}

impl From<wit::Status> for CallStatus {
    fn from(status: wit::Status) -> Self {
        match status {
            wit::Status::Running => Self::Running,
            wit::Status::Done => Self::Done,
            wit::Status::Failed => Self::Failed,
            wit::Status::Killed => Self::Killed,
            wit::Status::TimedOut => Self::TimedOut,
            wit::Status::Ended => Self::Ended,
        }
    }
}

/// One stream of an outcome.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Captured {
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub truncated: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dropped_bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spill_path: Option<String>,
}

words!(ErrorKind {
    Spawn,
    Refused,
    UnknownJob,
    JobLimit,
    Unsupported,
    Runner,
    #[default]
    Adapter
});

/// A JSON-RPC error, reduced to what the protocol gives a meaning.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub kind: ErrorKind,
    pub message: String,
}

impl ErrorKind {
    pub fn because(self, message: impl std::fmt::Display) -> Refusal {
        Refusal { kind: self, message: message.to_string() }
    }

    /// `None` for the adapter's own fault, which no fixture gets to judge.
    pub fn for_guest(self) -> Option<wit::ErrorKind> {
        Some(match self {
            Self::Spawn => wit::ErrorKind::Spawn,
            Self::Refused => wit::ErrorKind::Refused,
            Self::UnknownJob => wit::ErrorKind::UnknownJob,
            Self::JobLimit => wit::ErrorKind::JobLimit,
            Self::Unsupported => wit::ErrorKind::Unsupported,
            Self::Runner => wit::ErrorKind::Runner,
            Self::Adapter => return None,
        })
    }
}

/// Reads a result into its type. The error names the field and what was expected there.
pub fn decode<T: DeserializeOwned>(method: &str, result: Value) -> Result<T, String> {
    serde_path_to_error::deserialize(result).map_err(|error| {
        let place = match error.path().to_string() {
            root if root == "." => String::new(),
            path => format!(" at `{path}`"),
        };
        format!("the result of `{method}` is wrong{place}: {}", error.inner())
    })
}

#[cfg(test)]
mod tests {
    use schemars::generate::SchemaSettings;
    use serde_json::json;

    use super::*;

    #[test]
    fn the_published_schema_is_current() {
        let mut types = SchemaSettings::draft2020_12().into_generator();
        let results = [
            types.subschema_for::<Identity>(),
            types.subschema_for::<Opened>(),
            types.subschema_for::<Started>(),
            types.subschema_for::<Outcome>(),
            types.subschema_for::<Listing>(),
        ];
        let data =
            json!({"type": "object", "required": ["kind"], "properties": {"kind": types.subschema_for::<ErrorKind>()}});
        let schema = json!({
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "title": "One message of shell-contract's adapter protocol, version 1",
            "type": "object",
            "required": ["jsonrpc", "id"],
            "properties": {"jsonrpc": {"const": "2.0"}, "id": {"type": "integer"}},
            "oneOf": [
                types.subschema_for::<Request>(),
                {"required": ["result"], "properties": {"result": {"anyOf": results}}},
                {"required": ["error"], "properties": {"error": {"type": "object", "required": ["data"], "properties": {"data": data}}}},
            ],
            "$defs": types.take_definitions(true),
        });
        crate::assert_published("docs/adapter-protocol.schema.json", &schema);
    }
}
