//! How one product words its results, as a profile or an option says.

use regex_lite::Regex;
use serde::{Deserialize, Deserializer};

/// A saying is looked for this near to the start or the end of a result.
const EDGE: usize = 4000;

/// Each field is a path, with dots between nested names. One that begins `event.` is in the product's own event.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct Wording {
    pub output: Option<String>,
    pub exit_code: Option<String>,
    pub error: Option<String>,
    /// A field that is there only when the command failed, in place of its exit code.
    pub failed: Option<String>,
    pub truncated: Option<String>,
    pub spill: Option<String>,
    pub job: Option<String>,
    pub file: Option<String>,
    /// The type of the JSON line that the product prints when a call has ended.
    pub event: Option<String>,
    /// A result that says nothing of an end is one of exit code 0.
    pub silence_is_success: bool,
    pub says: Vec<Saying>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Meaning {
    Running,
    Done,
    Failed,
    Ended,
    Killed,
    TimedOut,
    Refused,
    NotStarted,
    UnknownJob,
    Error,
    /// The product has changed its wording, which is the profile's fault and not the runner's.
    Unreadable,
}

/// Where a text comes from.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    Result,
    /// A result that is marked as an error.
    Error,
    /// The result of a call that was to start a job. A profile's sayings take it for any other result.
    #[serde(skip)]
    Start,
    /// The result of a tool that is asked about a job.
    Job,
    /// The file that a job writes to.
    File,
}

/// Something that a product says. The groups `code`, `signal`, `job`, `file` and `spill` are read.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Saying {
    /// What matches either of these two is taken out of the output.
    #[serde(default, deserialize_with = "at_start")]
    starts: Option<Regex>,
    #[serde(default, deserialize_with = "at_end")]
    ends: Option<Regex>,
    #[serde(default, deserialize_with = "anywhere")]
    has: Option<Regex>,
    means: Option<Meaning>,
    only: Option<Source>,
}

/// What a text says of a command.
#[derive(Default)]
pub struct Told {
    pub code: Option<i64>,
    pub signal: Option<String>,
    pub meaning: Option<Meaning>,
    pub job: Option<String>,
    pub file: Option<String>,
    pub spill: Option<String>,
    pub is_in_doubt: bool,
}

fn regex<'de, D: Deserializer<'de>>(text: D, before: &str, after: &str) -> Result<Option<Regex>, D::Error> {
    let source = String::deserialize(text)?;
    let whole = Regex::new(&source).and_then(|_| Regex::new(&format!("{before}(?:{source}){after}")));
    whole.map(Some).map_err(|error| serde::de::Error::custom(format!("this is no regular expression: {error}")))
}

fn at_start<'de, D: Deserializer<'de>>(text: D) -> Result<Option<Regex>, D::Error> {
    regex(text, r"\A", "")
}

fn at_end<'de, D: Deserializer<'de>>(text: D) -> Result<Option<Regex>, D::Error> {
    regex(text, "", r"\z")
}

fn anywhere<'de, D: Deserializer<'de>>(text: D) -> Result<Option<Regex>, D::Error> {
    regex(text, "", "")
}

impl Meaning {
    pub fn of_state(word: &str) -> Option<Self> {
        Some(match word.to_lowercase().as_str() {
            "running" | "started" | "backgrounded" | "background" | "detached" | "pending" => Self::Running,
            "killed" | "stopped" | "terminated" | "cancelled" | "canceled" => Self::Killed,
            "failed" | "error" => Self::Failed,
            "done" | "completed" | "finished" | "exited" | "ended" => Self::Ended,
            word if word.starts_with("time") => Self::TimedOut,
            _ => return None,
        })
    }
}

impl Wording {
    /// Tries each saying in turn, and takes the product's own words out of the text. The first to say a thing decides it.
    pub fn told(&self, text: &mut String, source: Source) -> Told {
        let mut told = Told::default();
        for saying in self.says.iter().filter(|saying| saying.only.is_none_or(|only| only == source)) {
            let places = [
                (&saying.starts, false, true),
                (&saying.ends, true, true),
                (&saying.has, false, false),
                (&saying.has, true, false),
            ];
            for (pattern, is_at_end, is_taken_out) in places {
                let tail = text.ceil_char_boundary(text.len().saturating_sub(EDGE));
                let edge = match pattern {
                    _ if is_at_end => tail..text.len(),
                    // It is tried at one place, so it may read on as far as it likes.
                    Some(pattern) if pattern.as_str().starts_with(r"(?:\A") => 0..text.len(),
                    _ => 0..text.floor_char_boundary(EDGE),
                };
                let Some(groups) = pattern.as_ref().and_then(|it| it.captures_at(&text[..edge.end], edge.start)) else {
                    continue;
                };
                let group = |name: &str| groups.name(name).map(|it| it.as_str().to_owned());
                told.code = told.code.or(group("code").and_then(|code| code.parse().ok()));
                told.meaning = told.meaning.or(saying.means);
                let texts = [
                    (&mut told.signal, "signal"),
                    (&mut told.job, "job"),
                    (&mut told.file, "file"),
                    (&mut told.spill, "spill"),
                ];
                texts.into_iter().for_each(|(known, name)| *known = known.take().or(group(name)));
                if is_taken_out && let Some(range) = groups.get(0).map(|all| all.range()) {
                    text.replace_range(range, "");
                }
            }
        }
        told
    }
}
