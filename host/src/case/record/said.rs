//! A call's result, as the comparison with the shell reads it.

use super::Record;
use super::output::words_for_a_cut;
use crate::case::handles::CallId;
use crate::model::contract::output::Source;
use crate::oracle::control::Ran;
use crate::oracle::difference::Said;
use crate::oracle::wrapping::spellings;

impl Record {
    /// `ran` is what the shell did with the command.
    pub fn said_of(&self, id: CallId, ran: &Ran) -> Said {
        let (call, declares) = (&self.calls[id], &self.declares);
        let echoes = spellings(call.command.trim());
        let stream = |source| {
            echoes.iter().fold(self.visible_text(id, source), |text, echo| {
                // A command of one word could as well be its own output.
                if echo.contains(' ') { text.replace(echo, "") } else { text }
            })
        };
        let mut streams = [Source::Stdout, Source::Stderr].map(stream);
        if let Some(error) = call.refusal() {
            streams[1] = self.redacted(&error.message);
        }
        let printed = ran.stdout.clone() + &ran.stderr;
        let limits = [
            (declares.output_limit_bytes.or(declares.output_limit_chars), printed.len()),
            (declares.output_limit_lines, printed.lines().count()),
        ];
        Said {
            is_cut: self.is_flagged_as_cut(id)
                || limits.iter().any(|(limit, used)| limit.is_some_and(|limit| limit < *used as u64 * 2))
                || words_for_a_cut(&streams.concat()) > words_for_a_cut(&printed),
            streams,
            status: call.status(),
            code: call.outcome().and_then(|outcome| outcome.exit_code),
            is_from_text: call.outcome().is_some_and(|outcome| outcome.from_text),
            is_paged: call.stdout.parts.max(call.stderr.parts) > 1,
            is_on_terminal: false,
            has_past: false,
            command: call.command.clone(),
            inherits: declares.inherits_env == Some(true),
        }
    }
}
