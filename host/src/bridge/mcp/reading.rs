//! Makes an outcome of whatever a server's shell tool returns: fields where it has them, or else prose.

use regex_lite::RegexBuilder;
use serde_json::Value;

use super::names::{NAMES, field};
use crate::adapter::reader::parse_damaged;
use crate::bridge::model::ToolResult;
use crate::bridge::{Answer, exited, outcome};
use crate::model::protocol::{CallStatus, Captured, ErrorKind, Outcome};

/// A server's own words stand this near to the start or the end of a result.
const EDGE: usize = 300;
const HANDLE: &str = r"\b(?:pid|(?:process|session|job|task|command)[ _]?id|id)\b[\s:=#]+([\w-]+)";
const RUNNING: &str = r"\b(?:is|still) running|running in (?:the )?background|waiting for input";
const OVER: &str = r"\b(?:has finished|completed with|has exited|terminated)\b";
const SIGNAL: &str = r"\bsignal\W{0,3}(SIG[A-Z0-9]+|\d+)";
const REFUSED: &str = r"not allowed|not permitted|denied|rejected|blocked|forbidden|unsafe|unexpected shell|validation";

/// What a result says. Where it does not say how the command stands, `unsaid` is assumed.
pub struct Reading {
    pub outcome: Outcome,
    pub handle: Option<String>,
}

pub fn read((ToolResult { text, is_error }, structured): (ToolResult, Value), unsaid: CallStatus) -> Answer<Reading> {
    let fields =
        Some(structured).filter(Value::is_object).or_else(|| parse_damaged(text.as_bytes())).unwrap_or_default();
    let names = &NAMES["result"];
    let stdout = field(&fields, &names["stdout"], Value::as_str);
    let stderr = field(&fields, &names["stderr"], Value::as_str);
    let prose = match stdout {
        None => text.as_str(),
        Some(_) => field(&fields, &names["error"], Value::as_str).or(stderr).unwrap_or(""),
    };
    let edges = format!(
        "{}\n{}",
        &prose[..prose.floor_char_boundary(EDGE)],
        &prose[prose.ceil_char_boundary(prose.len().saturating_sub(EDGE))..]
    );
    // The last group of a pattern's first match.
    let said = |pattern: &str| {
        let found =
            RegexBuilder::new(pattern).case_insensitive(true).multi_line(true).build().ok()?.captures(&edges)?;
        Some(found.iter().flatten().last()?.as_str().to_owned())
    };
    let said_as = |key: &str| said(NAMES[key].as_str()?);
    let state = fields["status"].as_str().or(fields["state"].as_str()).map(str::to_lowercase).unwrap_or_default();

    let code = field(&fields, &names["code"], Value::as_i64).or_else(|| said_as("codeInText")?.parse().ok());
    let signal = fields["signal"].as_str().map(str::to_owned).or_else(|| said(SIGNAL));
    let timed_out = field(&fields, &names["timedOut"], Value::as_bool)
        .unwrap_or_else(|| state.starts_with("time") || said_as("timeoutInText").is_some());
    let output = stdout.unwrap_or(&text);
    let mut outcome = match (code, &signal) {
        (None, None) if state == "running" || said(RUNNING).is_some() => outcome(CallStatus::Running, output),
        _ if timed_out => Outcome { exit_code: code, ..outcome(CallStatus::TimedOut, output) },
        (_, Some(_)) => Outcome { signal, ..outcome(CallStatus::Failed, output) },
        (Some(code), _) => exited(code, output),
        _ if is_error && said(REFUSED).is_some() => return Err(ErrorKind::Refused.because(text)),
        _ if is_error => outcome(CallStatus::Failed, output),
        _ if said(OVER).is_some() => outcome(CallStatus::Ended, output),
        _ => outcome(unsaid, output),
    };
    outcome.stderr = stderr.map(|text| Captured { text: text.into(), ..Captured::default() });
    outcome.stdout.truncated = field(&fields, &names["truncated"], Value::as_bool);
    let handle =
        field(&fields, &NAMES["handle"], |id| id.as_u64().map(|id| id.to_string()).or(id.as_str().map(str::to_owned)));
    Ok(Reading {
        handle: handle.or_else(|| said(HANDLE)),
        outcome: Outcome { raw: Some(text.as_str().into()), ..outcome },
    })
}
