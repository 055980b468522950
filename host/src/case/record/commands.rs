//! Says what a command does, since its text is only the paths of probes.

use std::path::Path;

use super::{Call, Probe, Record};
use crate::case::handles::ProbeId;
use crate::model::contract::probes::{Part, Reaction};
use crate::model::contract::scratch::Place;
use crate::model::contract::types::Channel;
use crate::model::declares::Dialect;
use crate::model::kind::Circumstance;
use crate::model::text;
use crate::probe::wire::Action;
use crate::shell::{self, Form, Invocation, Word};

/// More than this is no longer read at a glance.
const MOST_CLAUSES: usize = 3;

fn size_in_words(bytes: u64) -> String {
    if bytes < 2 << 20 { format!("{} KiB", bytes.div_ceil(1 << 10)) } else { format!("{} MiB", bytes >> 20) }
}

impl Record {
    /// What its command does, and what is unusual in how it was sent or stopped.
    pub(super) fn call_in_words(&self, call: &Call) -> Option<String> {
        let cwd = call.launch.cwd.as_deref().map(Path::new);
        let place = match self.material.folders.iter().find(|it| cwd == Some(&it.named)).map(|it| it.place) {
            Some(Place::Missing) => ", sent with a folder that does not exist",
            Some(Place::File) => ", sent with a file as its folder",
            _ => "",
        };
        let is_cancelled = call.stop.is_some_and(|stop| stop.by == Circumstance::Cancel);
        Some(
            self.what_it_does(call.form.as_ref()?)? + place + if is_cancelled { "; the call is cancelled" } else { "" },
        )
    }

    /// Such as "parent, which starts child". `None` if the command starts no probe, and so speaks for itself.
    fn what_it_does(&self, form: &Form) -> Option<String> {
        let part = |form: &Form| {
            let text =
                || shell::write(form, Dialect::Sh).map_or_else(|_| "a command".into(), |text| format!("`{text}`"));
            self.what_it_does(form).unwrap_or_else(text)
        };
        let joined = |forms: &[Form], joiner: &str| {
            let has_probe = forms.iter().any(|form| self.what_it_does(form).is_some());
            has_probe.then(|| forms.iter().map(part).collect::<Vec<_>>().join(joiner))
        };
        match form {
            Form::Run(run) => self.invocation_in_words(run),
            Form::Exec(run) => Some(format!("with `exec`, {}", self.invocation_in_words(run)?)),
            Form::Heredoc { reader, .. } => Some(format!("a heredoc for {}", self.invocation_in_words(reader)?)),
            Form::Sequence(forms) => joined(forms, "; then "),
            Form::Lines(forms) => joined(forms, "; then, on the next line, "),
            Form::Pipeline(forms) => joined(forms, ", piped into "),
            Form::Background(form) => Some(format!("with `&`, {}", self.what_it_does(form)?)),
            Form::Commented(form) => Some(format!("{}; then a comment", self.what_it_does(form)?)),
            Form::InDialect(form) => Some(format!("after the shell's own syntax, {}", self.what_it_does(form)?)),
            Form::Cd(_) | Form::SetVariable { .. } | Form::Canned(..) | Form::Everyday(_) | Form::Verbatim(_) => None,
        }
    }

    /// The probe, and its own arguments.
    pub fn probe_started_by<'a>(&self, run: &'a Invocation) -> Option<(ProbeId, &'a [Word])> {
        let [_, Word::Quoted(line), arguments @ ..] = &run.arguments[..] else { return None };
        Some((self.probes.ids().find(|&id| self.probes[id].line.as_deref() == Some(Path::new(line)))?, arguments))
    }

    fn invocation_in_words(&self, run: &Invocation) -> Option<String> {
        let (probe, arguments) = self.probe_started_by(run)?;
        let words = self.probe_in_words(&self.probes[probe]);
        let arguments = arguments.iter().map(shell::posix_word).collect::<Vec<_>>().join(" ");
        Some(if arguments.is_empty() { words } else { format!("{words}, with the arguments {arguments}") })
    }

    fn printed_in_words(&self, bytes: &[u8]) -> String {
        match str::from_utf8(bytes) {
            Err(_) => "bytes that are not UTF-8".into(),
            Ok(printed) if text::is_token(printed) => "a word, with no line break after it".into(),
            Ok(printed) if text::is_token(printed.trim_end()) => "a line".into(),
            Ok(printed) => self.quoted(&self.with_words_numbered(printed, "")),
        }
    }

    fn probe_in_words(&self, probe: &Probe) -> String {
        let stream = |channel| if channel == Channel::Stderr { " to stderr" } else { "" };
        let mut children = probe.children.iter().map(|&child| &self.probes[child]);
        let prints_halves = probe.prints.iter().any(|&(.., part)| part == Part::SecondHalf);
        let mut clauses: Vec<String> = Vec::new();
        for (action, _) in probe.own_actions() {
            let clause = match *action {
                Action::Spawn { keeps_stdout, keeps_stderr, .. } => {
                    let how = if keeps_stdout || keeps_stderr { "" } else { ", with its output closed," };
                    children.next().map(|child| format!("starts{how} {}", self.probe_in_words(child)))
                }
                Action::Write { .. } if prints_halves => Some("prints lines in two writes each".into()),
                Action::Write { ref bytes, channel, by_path: true } => {
                    let name = if channel == Channel::Stderr { "stderr" } else { "stdout" };
                    Some(format!("prints {} to /dev/{name}", self.printed_in_words(bytes)))
                }
                Action::Write { ref bytes, channel, .. } => {
                    Some(format!("prints {}{}", self.printed_in_words(bytes), stream(channel)))
                }
                Action::Pour(channel, _) => {
                    Some(format!("prints {}{}", size_in_words(probe.flood_bytes), stream(channel)))
                }
                Action::Chatter(_) => Some("keeps printing".into()),
                Action::Prompt(_) => Some("writes to /dev/tty".into()),
                Action::CloseOutput => Some("closes its output".into()),
                Action::Trap(_, Reaction::CarryOn) => Some("ignores polite signals".into()),
                Action::Trap(..) => Some("exits on a polite signal".into()),
                Action::Listen { .. } => Some("listens on a port".into()),
                Action::Read { .. } => Some("reads stdin".into()),
                Action::TakeTerminal => Some("takes the terminal's foreground".into()),
                Action::Page => Some("pages as git does".into()),
                Action::Edit => Some("opens an editor as git does".into()),
                Action::Exit(code) => Some(format!("exits with {code}")),
                Action::Die(signal) => Some(format!("dies by {}", signal.name())),
                Action::Hold | Action::Pause => None,
            };
            clauses.extend(clause.filter(|clause| !clauses.contains(clause)));
        }
        clauses.truncate(MOST_CLAUSES);
        if clauses.is_empty() { probe.name.clone() } else { format!("{}, which {}", probe.name, clauses.join(" and ")) }
    }
}
