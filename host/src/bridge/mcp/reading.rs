//! Makes an outcome of whatever a server's shell tool returns: fields where it has them, or else prose.

use regex_lite::RegexBuilder;
use serde_json::Value;

use super::names::{NAMES, field, plain};
use crate::adapter::reader::parse_damaged;
use crate::bridge::model::ToolResult;
use crate::bridge::{Answer, exited, outcome};
use crate::model::protocol::{CallStatus, Captured, ErrorKind, Outcome};

/// A server's own words stand this near to the start or the end of a result.
const EDGE: usize = 300;
const STATE: &str = r"^\W*(?:status|state)\W+([a-z_]+)";
const RUNNING: &str = r"\b(?:is|still) running|running in (?:the )?background|waiting for input";
const OVER: &str = r"\b(?:has finished|completed with|has exited|terminated)\b";
const SIGNAL: &str = r"\bsignal\W{0,3}(SIG[A-Z0-9]+|[1-9]\d*)";
const NOT_TIMED_OUT: &str = r"time\w*[ _-]?out\W+(?:false|no)\b";
const REFUSED: &str = r"not allowed|not permitted|denied|rejected|blocked|forbidden|unsafe|unexpected shell|validation";
const UNKNOWN: &str = r"not found|no such|unknown|no (?:active )?(?:session|job|process)";

pub struct Reading {
    fields: Value,
    text: String,
    is_error: bool,
    /// Both ends of the server's own words.
    edges: String,
}

impl Reading {
    pub fn of((ToolResult { text, is_error }, structured): (ToolResult, Value)) -> Self {
        // Python's SDK wraps a tool's plain string in an object.
        let is_wrapper = structured.as_object().is_some_and(|all| all.len() == 1) && structured["result"].is_string();
        let fields =
            Some(structured).filter(|all| all.is_object() && !is_wrapper).or_else(|| parse_damaged(text.as_bytes()));
        let mut reading = Self { fields: fields.unwrap_or_default(), text, is_error, edges: String::new() };
        let prose = match reading.text_field("stdout") {
            None => reading.text.as_str(),
            Some(_) => reading.text_field("error").or(reading.text_field("stderr")).unwrap_or(""),
        };
        let (start, end) =
            (prose.floor_char_boundary(EDGE), prose.ceil_char_boundary(prose.len().saturating_sub(EDGE)));
        reading.edges = format!("{}\n{}", &prose[..start], &prose[end..]);
        reading
    }

    /// Reads the fields at these dotted paths as if they had these names.
    pub fn with_fields(mut self, named: &[(&str, String)]) -> Self {
        for (name, path) in named {
            if let Some(value) = self
                .fields
                .pointer(&format!("/{}", path.replace('.', "/")))
                .cloned()
                .filter(|_| self.fields.is_object())
            {
                self.fields[*name] = value;
                self.edges.clear();
            }
        }
        self
    }

    fn text_field(&self, role: &str) -> Option<&str> {
        field(&self.fields, &NAMES["result"][role], Value::as_str)
    }

    /// The last group of a pattern's first match.
    fn said(&self, pattern: &str) -> Option<String> {
        let pattern = RegexBuilder::new(pattern).case_insensitive(true).multi_line(true).build().ok()?;
        Some(pattern.captures(&self.edges)?.iter().flatten().last()?.as_str().to_owned())
    }

    /// The job's handle, for tools that take it in a parameter of this name. Nothing but a pid is taken for a pid.
    pub fn handle(&self, parameter: &str) -> Option<String> {
        let name = plain(parameter);
        let value = |id: &Value| id.as_u64().map(|id| id.to_string()).or(id.as_str().map(str::to_owned));
        let (names, spelled) = match name.strip_suffix("id") {
            Some("p") => (vec![name.as_str()], "pid".into()),
            Some("") | None => (vec!["id", "jobid", "taskid", "sessionid"], r"(?:\w+_)?id".into()),
            Some(kind) => (vec![name.as_str(), "id"], format!("(?:{kind}[ _]?)?id")),
        };
        field(&self.fields, &names.into(), value).or_else(|| self.said(&format!(r#"\b{spelled}\b[\s:=#'"]+([\w-]+)"#)))
    }

    fn code(&self) -> Option<i64> {
        let in_text = || self.said(NAMES["codeInText"].as_str()?)?.parse().ok();
        field(&self.fields, &NAMES["result"]["code"], Value::as_i64).or_else(in_text)
    }

    fn signal(&self) -> Option<String> {
        match &self.fields["signal"] {
            Value::String(name) => Some(name.clone()).filter(|name| !name.is_empty()),
            Value::Number(number) => Some(number.to_string()).filter(|number| number != "0"),
            _ => self.said(SIGNAL),
        }
    }

    fn has_timed_out(&self, state: &str) -> bool {
        field(&self.fields, &NAMES["result"]["timedOut"], Value::as_bool)
            .or(self.fields["timeout"].as_bool())
            .unwrap_or_else(|| {
                let is_said = NAMES["timeoutInText"].as_str().and_then(|pattern| self.said(pattern)).is_some();
                state.starts_with("time") || is_said && self.said(NOT_TIMED_OUT).is_none()
            })
    }

    /// The outcome of a read. One that says nothing of an end is of a job that still runs.
    pub fn of_job(self) -> Answer<Outcome> {
        if self.is_error && self.code().is_none() && self.signal().is_none() {
            return Err(
                if self.said(UNKNOWN).is_some() { ErrorKind::UnknownJob } else { ErrorKind::Runner }.because(self.text)
            );
        }
        self.outcome(CallStatus::Running)
    }

    /// Where the result does not say how the command stands, `unsaid` is assumed.
    pub fn outcome(&self, unsaid: CallStatus) -> Answer<Outcome> {
        let state = self.fields["status"].as_str().or(self.fields["state"].as_str()).map(str::to_owned);
        let state = state.or_else(|| self.said(STATE)).unwrap_or_default().to_lowercase();
        let (code, signal, output) = (self.code(), self.signal(), self.text_field("stdout").unwrap_or(&self.text));
        let is_running = state == "running" || self.fields["running"] == true || self.said(RUNNING).is_some();
        let mut outcome = match (code, &signal, state.as_str()) {
            (None, None, _) if is_running => outcome(CallStatus::Running, output),
            _ if self.has_timed_out(&state) => outcome(CallStatus::TimedOut, output),
            (.., "killed" | "stopped" | "terminated" | "cancelled" | "canceled") => outcome(CallStatus::Killed, output),
            (_, Some(_), _) => outcome(CallStatus::Failed, output),
            (Some(code), ..) => exited(code, output),
            _ if self.is_error && self.said(REFUSED).is_some() => return Err(ErrorKind::Refused.because(&self.text)),
            _ if self.is_error || ["failed", "error"].contains(&state.as_str()) => outcome(CallStatus::Failed, output),
            (.., "done" | "completed" | "finished" | "exited") => outcome(CallStatus::Ended, output),
            _ if self.fields["running"] == false || self.said(OVER).is_some() => outcome(CallStatus::Ended, output),
            _ => outcome(unsaid, output),
        };
        let stderr =
            self.text_field("stderr").or(self.text_field("error")).filter(|_| self.text_field("stdout").is_some());
        outcome.stderr = stderr.map(|text| Captured { text: text.into(), ..Captured::default() });
        outcome.stdout.truncated = field(&self.fields, &NAMES["result"]["truncated"], Value::as_bool);
        let has_field = |role: &str| field(&self.fields, &NAMES["result"][role], |it| Some(it.clone())).is_some();
        Ok(Outcome {
            exit_code: code.filter(|_| signal.is_none()),
            signal,
            from_text: outcome.status == CallStatus::TimedOut && !has_field("timedOut") || !has_field("code"),
            raw: Some(self.text.as_str().into()),
            ..outcome
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn reading(text: &str, structured: Value) -> Reading {
        Reading::of((ToolResult { text: text.into(), is_error: false }, structured))
    }

    #[test]
    fn the_usual_ways_to_say_how_a_command_ended_are_understood() {
        let results = [
            ("x\nExit code: 3", json!({"result": "x\nExit code: 3"}), CallStatus::Failed),
            ("Exit code: 0\nTimed out: false", Value::Null, CallStatus::Done),
            ("Error: exceeded timeout (1s)", Value::Null, CallStatus::TimedOut),
            (r#"{"stdout": "", "exit_code": -1, "timeout": true}"#, Value::Null, CallStatus::TimedOut),
            ("", json!({"output": "", "exit_code": 0, "signal": ""}), CallStatus::Done),
            ("", json!({"output": "", "signal": 9}), CallStatus::Failed),
            ("", json!({"output": "", "status": "killed", "exit_code": null}), CallStatus::Killed),
            ("Status: stopped\nx", Value::Null, CallStatus::Killed),
            ("x", Value::Null, CallStatus::Running),
        ];
        for (text, structured, status) in results {
            assert_eq!(reading(text, structured.clone()).of_job().unwrap().status, status, "{text} {structured}");
        }
    }

    #[test]
    fn a_handle_is_the_one_that_the_job_tools_take() {
        let both = reading("", json!({"pid": 4242, "job_id": 3}));
        assert_eq!([both.handle("job_id"), both.handle("pid")], [Some("3".into()), Some("4242".into())]);
        let prose = reading("Started job id: 7", Value::Null);
        assert_eq!([prose.handle("jobId"), prose.handle("pid")], [Some("7".into()), None]);
    }
}
