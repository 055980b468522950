//! The one reader of results. It makes an outcome of whatever a function, an MCP server or an agent's tool gave back.

mod fields;
mod listing;
pub mod names;
mod prose;
#[cfg(test)]
mod tests;
pub mod wording;

use serde::Deserialize;
use serde_json::Value;

use self::fields::Fields;
pub use self::listing::status_in_list;
use self::prose::Prose;
pub use self::prose::speaks_of_an_unknown_job;
use self::wording::{Meaning, Source, Told, Wording};
use crate::model::protocol::{CallStatus, Captured, ErrorKind, Outcome, Refusal};

/// What a call gave back, as it was.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Got {
    pub value: Value,
    /// The protocol that carried it has marked it as an error.
    pub is_error: bool,
    pub thrown: Option<Thrown>,
    /// The call had lasted as long as its timeout.
    pub is_overdue: bool,
    /// It was given no timeout, and has lasted long enough for one of the runner's own.
    pub may_be_overdue: bool,
    pub was_cancelled: bool,
    /// The shim's name for a result that it has kept, since that may be a job's handle.
    pub handle: Option<String>,
    /// What the product printed about the call for its user.
    pub event: Value,
    /// How the function's own language shows it.
    pub shown: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Thrown {
    /// Its class, and those that it derives from.
    pub classes: Vec<String>,
    pub message: String,
    pub is_from_system: bool,
}

/// What the result is about.
#[derive(Clone, Copy)]
pub struct About<'a> {
    pub wording: &'a Wording,
    pub command: &'a str,
    /// The name of the job tools' parameter for a job, if there are any.
    pub handle: Option<&'a str>,
    pub source: Source,
}

pub struct Reading {
    pub outcome: Outcome,
    /// The file that a job writes to.
    pub file: Option<String>,
}

pub fn read(mut got: Got, about: About<'_>) -> Result<Reading, Refusal> {
    let mut fields = Fields::of(&mut got, about);
    let (raw, is_error) = (fields.raw(), got.is_error || fields.is_error);
    let is_structured = fields.stdout.is_some() || fields.text.is_none();
    let has_content = fields.text.is_some() || fields.says_anything();
    // JSON that says only how a job stands is no output.
    let is_only_news_of_a_job =
        fields.is_from_text && (fields.job.is_some() || about.source != Source::Result && fields.meaning.is_some());
    if is_only_news_of_a_job {
        fields.text = None;
    }
    let mut stdout = fields.stdout.take().or(fields.text.take()).unwrap_or_default();
    let told = if about.wording.says.is_empty() {
        Prose::of(&stdout, &fields, &got, about)
            .told(is_error || got.thrown.is_some() && !fields.says_anything(), about)
    } else {
        let source = match about.source {
            _ if is_error => Source::Error,
            Source::Start => Source::Result,
            source => source,
        };
        about.wording.told(&mut stdout, source)
    };

    // Beside a field that says that the command is running, words about an end are its own output.
    let told = if fields.meaning == Some(Meaning::Running) && fields.has_output {
        Told { code: None, signal: None, meaning: None, ..told }
    } else {
        told
    };
    let (code, signal) = (fields.code.or(told.code), fields.signal.clone().or(told.signal.clone()));
    let job = fields.job.clone().or(told.job.clone());
    let meaning = match (fields.timed_out, fields.meaning.or(told.meaning)) {
        (_, Some(Meaning::Running)) if code.is_none() && about.source == Source::Result => Some(Meaning::Running),
        (Some(true), _) => Some(Meaning::TimedOut),
        (Some(false), Some(Meaning::TimedOut)) => None,
        (None, _) if told.meaning == Some(Meaning::TimedOut) => told.meaning,
        (_, Some(Meaning::Failed)) if matches!(told.meaning, Some(Meaning::Refused | Meaning::UnknownJob)) => {
            told.meaning
        }
        (_, meaning) => meaning,
    };
    let has_ended = code.is_some() || signal.is_some();
    let refusal = |kind: ErrorKind| Err(kind.because(raw.as_str()));
    let unreadable = || Err(ErrorKind::Adapter.because(format!("cannot read the tool's result, {raw}")));
    let status = match (meaning, &got.thrown) {
        (Some(Meaning::TimedOut), _) => CallStatus::TimedOut,
        (_, Some(thrown)) if !(has_ended && (fields.has_output || thrown.is_about_a_process())) => {
            let kind = match meaning {
                Some(Meaning::Refused) if !thrown.is_from_system => ErrorKind::Refused,
                Some(Meaning::UnknownJob) => ErrorKind::UnknownJob,
                _ if thrown.is_from_system => ErrorKind::Spawn,
                _ => ErrorKind::Runner,
            };
            return Err(kind.because(thrown.words()));
        }
        (Some(Meaning::Killed), _) => CallStatus::Killed,
        _ if code == Some(0) && signal.is_none() => CallStatus::Done,
        _ if has_ended => CallStatus::Failed,
        (Some(Meaning::Running), _) => CallStatus::Running,
        (Some(Meaning::Done), _) => CallStatus::Done,
        (Some(Meaning::Failed), _) => CallStatus::Failed,
        (Some(Meaning::Ended), _) => CallStatus::Ended,
        (Some(Meaning::Refused), _) => return refusal(ErrorKind::Refused),
        (Some(Meaning::NotStarted), _) => return refusal(ErrorKind::Spawn),
        (Some(Meaning::UnknownJob), _) => return refusal(ErrorKind::UnknownJob),
        (Some(Meaning::Error), _) => return refusal(ErrorKind::Runner),
        (Some(Meaning::Unreadable), _) => return unreadable(),
        _ if is_error && !about.wording.says.is_empty() && prose::speaks_of_an_end(&stdout) => return unreadable(),
        _ if is_error && (about.source == Source::Job || !about.wording.says.is_empty()) => {
            return refusal(ErrorKind::Runner);
        }
        _ if is_error => CallStatus::Failed,
        _ if !has_content && !got.shown.is_empty() && about.source == Source::Result => {
            return Err(ErrorKind::Adapter.because(format!("cannot read the function's result, {}", got.shown)));
        }
        _ if about.source != Source::Result || fields.job.is_some() && about.wording.job.is_some() => {
            CallStatus::Running
        }
        // Words that were not understood may be those for a timeout.
        _ if about.wording.silence_is_success && !(got.is_overdue && about.wording.says.is_empty()) => CallStatus::Done,
        _ => CallStatus::Ended,
    };

    // A field that was not read may be the one that says that the deadline fired.
    let may_have_timed_out = got.is_overdue && fields.timed_out.is_none() && !fields.unread.is_empty();
    let is_in_doubt = told.is_in_doubt || may_have_timed_out && status != CallStatus::TimedOut;
    let doubts = [("status", is_in_doubt), ("exitCode", told.is_in_doubt)];
    let Told { spill, file, .. } = told;
    let outcome = Outcome {
        status,
        exit_code: if signal.is_none() { code } else { None }.or((status == CallStatus::Done).then_some(0)),
        signal,
        job,
        stdout: Captured {
            text: stdout,
            truncated: fields.truncated,
            spill_path: fields.spill.or(spill),
            ..Captured::default()
        },
        stderr: is_structured.then(|| Captured { text: fields.stderr, ..Captured::default() }),
        raw: Some(raw.into()),
        inferred: doubts.into_iter().filter(|(_, applies)| *applies).map(|(field, _)| field.into()).collect(),
        unread: fields.unread,
        from_text: fields.code.is_none()
            || fields.is_from_text
            || status == CallStatus::TimedOut && fields.timed_out.is_none(),
    };
    Ok(Reading { outcome, file: fields.file.or(file) })
}

impl Thrown {
    fn words(&self) -> String {
        format!("{}: {}", self.classes.first().map_or("Error", String::as_str), self.message)
    }

    fn is_about_a_process(&self) -> bool {
        self.classes.iter().any(|class| class.contains("Process"))
    }
}
