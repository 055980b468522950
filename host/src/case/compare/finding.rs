//! A difference from the shell as a finding, with the commands that show it.

use super::manner::Manner;
use crate::case::{Case, Draws, Miss};
use crate::model::contract::runner::Way;
use crate::model::declares::Dialect;
use crate::model::kind::{Circumstance, Kind};
use crate::model::report::Forms;
use crate::model::text;
use crate::oracle::difference::{Difference, Look};
use crate::scratch::everyday::{NOTES, NOTES_FILE, SUBFOLDER};
use crate::shell::everyday::vocabulary::{Lasting, Sending};
use crate::shell::everyday::{Place, Writer};
use crate::shell::{Form, quote};

const SEND: &str = "# Send this";

/// Makes the folders and files that the commands use, and no others.
fn set_up(forms: &[&Form], folders: usize, dialect: Dialect) -> String {
    let uses = |placeholder| {
        let count = |form: &&Form| form.phrases().iter().filter(|phrase| phrase.entry.uses(placeholder)).count();
        forms.iter().map(count).max().unwrap_or(0)
    };
    let path = |depth: usize| ["."].into_iter().chain(vec![SUBFOLDER; depth]).collect::<Vec<_>>().join("/");
    let (depth, reads_notes) = (folders + uses("{sub}"), uses("{notes}") + uses(&NOTES_FILE[..8]) > 0);
    let folder = (depth > 0).then(|| format!("mkdir {}{}", if dialect.is_posix() { "-p " } else { "" }, path(depth)));
    let depths_with_notes = if reads_notes { folders..depth + 1 } else { 0..0 };
    let notes = depths_with_notes.map(|depth| match dialect {
        Dialect::Cmd | Dialect::Powershell => format!("# Put {NOTES:?} in {}/{NOTES_FILE}", path(depth)),
        _ => format!("printf {} >{}/{NOTES_FILE}", quote(&NOTES.replace('\n', "\\n")), path(depth)),
    });
    let commands: String = folder.into_iter().chain(notes).map(|command| command + "\n").collect();
    if commands.is_empty() { commands } else { format!("# First, in an empty folder:\n{commands}") }
}

fn plain_text(form: &Form, manner: &Manner, dialect: Dialect, in_place_of_witness: Option<&str>) -> String {
    let place = Place::with_open_stdin(manner.is_stdin_open);
    Writer::plain(dialect, in_place_of_witness).text(form, place).unwrap_or_default()
}

/// What stands for a witness that prints these texts to stdout and stderr, and exits with this code.
pub fn printing([stdout, stderr]: [&str; 2], code: i64, dialect: Dialect) -> Form {
    Form::Verbatim(if dialect.is_posix() {
        let streams = [(stdout, ""), (stderr, " >&2")].into_iter().filter(|(text, _)| !text.is_empty());
        let prints = streams.map(|(text, to)| format!("printf %s {}{to}; ", quote(text)));
        prints.chain([format!("(exit {code})")]).collect()
    } else {
        format!("# Any command that prints {stdout:?}, and {stderr:?} to stderr, and exits with {code}")
    })
}

/// The comments that go above a command.
fn how_to_send(manner: &Manner, dialect: Dialect) -> String {
    let mut out = format!("{SEND}{}:\n", manner.in_words());
    out.extend((dialect == Dialect::None).then_some("# Give these words as a list of arguments.\n"));
    out.extend(manner.cwd.as_ref().map(|_| format!("#   folder: {SUBFOLDER}\n")));
    let variables = manner.env.iter().filter(|(name, _)| *name != "PATH");
    out.extend(variables.map(|(name, value)| format!("#   {name}: {value:?}\n")));
    out.extend(manner.stdin.as_ref().map(|text| format!("#   stdin: {text:?}\n")));
    out
}

impl Case {
    pub(super) fn miss_for(&self, (form, manner): (&Form, &Manner), difference: Difference) -> Miss {
        let (dialect, history) = (self.record.declares.shell, &self.comparing.past.history);
        let (in_place, afterwards) = match &difference.look {
            Some(Look::Folder) => (Some(if dialect == Dialect::Cmd { "cd" } else { "pwd" }), String::new()),
            Some(_) if matches!(dialect, Dialect::Cmd | Dialect::Powershell) => (None, String::new()),
            Some(Look::Instead(look)) => (Some(look.as_str()), String::new()),
            Some(Look::Afterwards(look)) => (None, format!("\n# Then see the file:\n{look}")),
            None => (None, String::new()),
        };
        let command = plain_text(form, manner, dialect, in_place);
        let earlier = history.iter().filter(|(text, _)| *text != command).map(|(text, lasting)| match lasting {
            Lasting::Stopped(Way::Cancel) => "sleep 60 # which is cancelled".into(),
            Lasting::Stopped(_) => "sleep 60 # which times out".into(),
            _ => text.clone(),
        });
        let earlier: Vec<String> = earlier.collect();
        let shown = |command: &str| format!("`{}`", text::shorten(&command.replace('\n', "⏎"), 200));
        let mut after: String = earlier.iter().map(|command| format!("after {}, ", shown(command))).collect();
        after += &match self.needed_commands() {
            [] => String::new(),
            [(form, manner)] => format!("after {}, ", shown(&plain_text(form, manner, dialect, None))),
            several => format!("after {} other commands, ", several.len()),
        };
        let observed = format!("{after}for {}{}, {}", shown(&command), manner.in_words(), difference.runner);
        let words = |words: &str| text::block(&self.record.redactor.apply(words), 1000);
        let kind = Kind::from(difference.symptom).with([
            (Circumstance::Generated, true),
            (Circumstance::Job, manner.makes_a_job()),
            (Circumstance::NoNewline, self.comparing.lacks_last_newline),
            (Circumstance::History, !history.is_empty()),
            (Circumstance::Machine, !self.record.machine.quirks.is_empty()),
        ]);
        let forms = self.is_shrunk().then(|| Forms {
            machine: self.record.machine.quirks.iter().map(ToString::to_string).collect(),
            calls: self.comparing.sent.clone(),
        });
        Miss {
            repro: Some(self.steps_before(form, manner, &earlier) + &command + &afterwards),
            compared: Some(format!("{after}{command}{}", manner.in_words())),
            calls: self.record.commands_sent(),
            forms,
            needs_earlier_call: !self.needed_commands().is_empty(),
            ..Miss::wrong(kind, words(&format!("as in the shell, {}", difference.shell)), words(&observed))
        }
    }

    /// Only a case that has been shrunk is short enough to keep whole.
    fn is_shrunk(&self) -> bool {
        matches!(self.purpose.draws, Draws::Replayed(_))
    }

    /// The earlier commands that shrinking could not drop. A history or an odd machine comes with some that it cannot try
    /// to drop, so those say nothing.
    fn needed_commands(&self) -> &[(Form, Manner)] {
        let is_plain = self.comparing.past.history.is_empty() && self.record.machine.quirks.is_empty();
        if self.is_shrunk() && is_plain { &self.comparing.steps[..self.comparing.earlier] } else { &[] }
    }

    /// Whatever a person must do before sending the command.
    fn steps_before(&self, form: &Form, manner: &Manner, history: &[String]) -> String {
        let (dialect, needed) = (self.record.declares.shell, self.needed_commands());
        let left_out = self.comparing.earlier - needed.len();
        let (forms, manners): (Vec<_>, Vec<_>) =
            needed.iter().map(|(form, manner)| (form, manner)).chain([(form, manner)]).unzip();
        let moves = self.comparing.past.history.iter().filter(|(_, lasting)| *lasting == Lasting::Folder).count();
        let folders = moves + usize::from(manners.iter().any(|manner| manner.has(Sending::Folder)));
        let mut out = self.record.machine.plain_steps() + &set_up(&forms, folders, dialect);
        if left_out > 0 {
            out += &format!("# The runner had been sent {} before this one.\n", text::count(left_out, "command"));
        }
        for (form, manner) in needed {
            out += &format!("{}{}\n", how_to_send(manner, dialect), plain_text(form, manner, dialect, None));
        }
        out.extend(history.iter().map(|command| format!("{SEND}:\n{command}\n")));
        let needs_no_words = out.is_empty() && manner.ways.is_empty() && dialect != Dialect::None;
        if needs_no_words { out } else { out + &how_to_send(manner, dialect) }
    }
}
