//! The record in words, for findings.

use tokio::time::Instant;

use super::{Probe, Record};
use crate::case::handles::{CallId, ProbeId, TextId};
use crate::model::contract::output::Source;
use crate::model::contract::types::Channel;
use crate::model::protocol::ErrorKind;
use crate::model::text;

const MOST_NUMBERED: usize = 99;

impl Record {
    /// Someone else's words, made fit for one line of a report.
    pub fn redacted(&self, words: &str) -> String {
        text::line(&self.redactor.apply(words), 400)
    }

    /// Text in quotes, with its white space made plain to see.
    pub fn quoted(&self, text: &str) -> String {
        self.redacted(&format!("{:?}", text::shorten(&self.redactor.apply(text), 100)))
    }

    /// Which probes were alive at a moment.
    pub fn survivors(&self, at: Instant) -> String {
        let alive = self.probes.iter().filter(|probe| probe.call.is_some() && probe.was_alive(at));
        match alive.map(|probe| probe.name.as_str()).collect::<Vec<_>>().split_last() {
            None => "no probe was running".into(),
            Some((only, [])) => format!("{only} was still running"),
            Some((last, others)) => format!("{} and {last} were still running", others.join(", ")),
        }
    }

    /// Where a probe stands that is not where it should be.
    pub fn state_of(&self, id: ProbeId) -> String {
        let probe = &self.probes[id];
        let trouble = probe.trouble.as_ref().map_or_else(String::new, |trouble| format!(" ({trouble})"));
        match probe.ended {
            Some(_) if probe.has_finished() => format!("{} had already exited{trouble}", probe.name),
            Some(_) => format!("{} was ended while it was {}{trouble}", probe.name, probe.doing()),
            None => format!("{} was still {}{trouble}", probe.name, probe.doing()),
        }
    }

    /// What can be said of a probe that has not checked in. While its call goes on, it still might.
    pub fn absence_of(&self, id: ProbeId, now: Instant) -> String {
        // A reply that came only once the host had ended the probes is the host's doing.
        if let (Some(call), Some(released)) = (self.probes[id].call.map(|call| &self.calls[call]), self.runner.released)
            && let Some(request) = call.awaited.and_then(|request| self.requests.get(&request))
            && request.reply.as_ref().is_none_or(|reply| reply.at >= released.at)
        {
            let waited = text::seconds(released.at - call.sent);
            return format!(
                "{} had not started after {waited}, and the runner had not replied by then",
                self.probes[id].name
            );
        }
        let absence = match self.probes[id].call.map(|call| &self.calls[call]).filter(|call| !call.is_over()) {
            Some(call) => format!("had not started after {}", text::seconds(now - call.sent)),
            None => "never started".into(),
        };
        let said = self.probes[id].call.map_or_else(String::new, |call| format!("; {}", self.account_of(call)));
        format!("{} {absence}{said}", self.probes[id].name)
    }

    /// The runner's latest word on a call.
    pub fn account_of(&self, id: CallId) -> String {
        match &self.calls[id].latest {
            None if self.calls[id].job.is_some() => "the runner said that the job had started".into(),
            None => "the runner had not replied".into(),
            Some(Err(error)) if error.kind == ErrorKind::Runner => {
                format!("the call ended with an error: {}", self.redacted(&error.message))
            }
            Some(Err(error)) => {
                format!("the runner answered with the error `{}`: {}", error.kind, self.redacted(&error.message))
            }
            Some(Ok(outcome)) if outcome.is_adapters_own() => "the cancelled call gave no result".into(),
            Some(Ok(outcome)) => {
                let code = outcome.exit_code.map_or_else(String::new, |code| format!(", exit code {code}"));
                let signal = outcome.signal.as_ref().map(|signal| format!(", signal {}", self.redacted(signal)));
                // Some tools mark only a failure, so a code that was read from their text may not be in it.
                let verb = if outcome.from_text { "'s reply reads as" } else { " said" };
                format!("the runner{verb} `{}`{code}{}", outcome.status, signal.unwrap_or_default())
            }
        }
    }

    /// A remark on the fields of a call's result that the adapter could not read, or nothing.
    pub fn unread_in(&self, id: CallId) -> String {
        let unread = self.calls[id].outcome().map(|outcome| &outcome.unread).filter(|unread| !unread.is_empty());
        unread.map_or_else(String::new, |unread| {
            format!("; the result also had fields that the adapter did not read: {}", self.redacted(&unread.join(", ")))
        })
    }

    /// For a random word that a probe prints: the probe, and which of its lines that is if it has several.
    fn origin_of(&self, text: TextId) -> Option<(&Probe, String)> {
        let printer = self.probes.iter().find(|probe| probe.does_print(text))?;
        let mut lines: Vec<TextId> = printer.prints.iter().map(|&(line, ..)| line).collect();
        lines.dedup();
        let place = lines.iter().position(|&line| line == text)?;
        let line = if lines.len() == 1 { "line".into() } else { format!("line {}", place + 1) };
        text::is_token(&self.spelling(text)).then_some((printer, line))
    }

    pub fn description_of(&self, text: TextId) -> String {
        let is_on_stderr = |probe: &Probe| probe.prints.iter().any(|it| it.0 == text && it.1 == Some(Channel::Stderr));
        let spelled = || self.quoted(&self.with_words_numbered(&self.spelling(text), ""));
        match (self.origin_of(text), self.probes.iter().find(|probe| probe.does_print(text))) {
            (Some((printer, line)), _) => {
                let stream = if is_on_stderr(printer) { " to stderr" } else { "" };
                let article = if line == "line" { "the " } else { "" };
                format!("{article}{line} that {} printed{stream}", printer.name)
            }
            (None, Some(printer)) => format!("{}, which {} printed", spelled(), printer.name),
            (None, None) => spelled(),
        }
    }

    /// Random words mean nothing to a reader, so each is replaced by what it is.
    pub(super) fn with_lines_named(&self, output: &str) -> String {
        let named = |output: String, text: TextId| match self.origin_of(text) {
            Some((printer, line)) => output.replace(&*self.spelling(text), &format!("‹{}'s {line}›", printer.name)),
            None => output,
        };
        self.with_words_numbered(&self.material.texts.ids().fold(output.to_owned(), named), "")
    }

    /// For the random words inside longer texts. Each has the same number wherever the case shows it. Those in `others` get
    /// the numbers that follow.
    pub fn with_words_numbered(&self, output: &str, others: &str) -> String {
        let texts: Vec<_> = self.material.texts.ids().map(|text| self.spelling(text)).collect();
        let own = texts.iter().flat_map(|text| text::tokens_in(text)).take(MOST_NUMBERED);
        text::with_plain_words(output, own.chain(text::tokens_in(others)))
    }

    /// The start and end of a call's output.
    pub fn excerpt(&self, id: CallId, source: Source) -> String {
        let parts: Vec<String> =
            self.texts_of(id, source).iter().map(|text| self.redactor.excerpt(text, 1000)).collect();
        match text::abridge(&self.redacted(&self.with_lines_named(&parts.join(" "))), 120) {
            nothing if nothing.is_empty() => "it was empty".into(),
            something => format!("it held \"{something}\""),
        }
    }
}
