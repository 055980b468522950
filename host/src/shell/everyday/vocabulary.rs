//! What an everyday form is made of. Each language has a file of its own forms.
//!
//! A template has these placeholders:
//!
//! - `{w}` is the text as a quoted word, `{t}` the text as it is, and `{e}` the text with its special characters escaped.
//! - `{f}` is a new file of this form's own, `{notes}` a file that is there, `{sub}` a folder that is there, and `{inert}`
//!   a file that may not be executed.
//! - `{2}` sends output to stderr, and `{<}` keeps a reader off a stdin that would never end.
//! - `{0}` and `{1}` are parts. After the digit, `;` ends the part as a list is ended, `|` makes it one command, `&` lets
//!   it be a pipeline, and `'` quotes it.

use crate::model::contract::runner::Way;
use crate::model::protocol::Env;
use crate::shell::Rank;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::EnumIter)]
#[strum(serialize_all = "kebab-case")]
pub enum Group {
    Program,
    Statement,
    Syntax,
    Joiner,
    Text,
    Quoting,
    Sending,
    Machine,
    History,
}

/// What a form does to the streams of its part.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Setting {
    Same,
    /// Its stdin comes to an end.
    Fed,
    /// Shells disagree on what its stdin is.
    Detached,
    /// Both its streams go to one place.
    Merged,
    /// Its stdout passes through another process, and so may be overtaken by its stderr.
    Piped,
}

#[derive(Debug, PartialEq)]
pub enum Body {
    /// A program and its arguments, which need no shell.
    Words(&'static [&'static str]),
    /// The suite's own witness, with this verb.
    Witness(&'static str),
    Template(&'static str, Rank, Setting),
}

#[derive(Debug, PartialEq)]
pub struct Entry {
    pub name: &'static str,
    pub body: Body,
    pub needs: Option<Need>,
    pub effect: Option<Effect>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    /// It prints something that a command inherits.
    ShowsState,
    /// It changes folder, which a shell that lasts has to be brought back from.
    Moves,
    Lasts(Lasting),
}

/// What a command of a session's history does to those that follow it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lasting {
    /// A runner may promise to keep these two.
    Folder,
    Variable,
    /// It may be kept or not.
    Shell,
    /// The same, and from then on any failure may end the shell.
    Strict,
    /// It adds to later results at most.
    Unseen,
    /// The runner may need a new shell afterwards.
    Restart,
    /// The same, for a command that runs until it is stopped in this way.
    Stopped(Way),
}

impl Entry {
    pub const fn that(self, effect: Effect) -> Self {
        Self { effect: Some(effect), ..self }
    }

    /// Whether its template has this placeholder.
    pub fn uses(&self, placeholder: &str) -> bool {
        match self.body {
            Body::Words(words) => words.contains(&placeholder),
            Body::Template(template, ..) => template.contains(placeholder),
            Body::Witness(_) => false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need {
    /// It sets or shows state that a shell which lives through the session rightly carries from call to call.
    FreshShell,
    Bash,
}

pub const fn words(name: &'static str, words: &'static [&'static str]) -> Entry {
    Entry { name, body: Body::Words(words), needs: None, effect: None }
}

pub const fn shell(name: &'static str, rank: Rank, template: &'static str) -> Entry {
    around(name, rank, Setting::Same, template)
}

pub const fn fresh(name: &'static str, template: &'static str) -> Entry {
    Entry { needs: Some(Need::FreshShell), ..shell(name, Rank::Command, template) }
}

pub const fn bash(name: &'static str, rank: Rank, template: &'static str) -> Entry {
    Entry { needs: Some(Need::Bash), ..shell(name, rank, template) }
}

pub const fn witness(name: &'static str, verb: &'static str) -> Entry {
    Entry { name, body: Body::Witness(verb), needs: None, effect: None }
}

pub const fn around(name: &'static str, rank: Rank, setting: Setting, template: &'static str) -> Entry {
    Entry { name, body: Body::Template(template, rank, setting), needs: None, effect: None }
}

pub const fn past(name: &'static str, lasting: Lasting, template: &'static str) -> Entry {
    shell(name, Rank::Open, template).that(Effect::Lasts(lasting))
}

#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString, strum::EnumIter)]
#[strum(serialize_all = "kebab-case")]
pub enum Quoting {
    Single,
    Double,
    Backslashed,
}

/// A way to send a command. Without any, it goes in the foreground, with no timeout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString, strum::EnumIter)]
#[strum(serialize_all = "kebab-case")]
pub enum Sending {
    Job,
    Folder,
    Variables,
    Stdin,
    Terminal,
    Timeout,
    /// As the first command of a new session.
    First,
    /// After a pause that outlasts a deadline which detaches.
    Detached,
    /// In the background of a call that returns first.
    Ampersand,
}

/// Variables with awkward values, by the ends of their names.
const AWKWARD_VALUES: [(&str, &str); 5] = [
    ("TEXT", "it's \"a\" $HOME \\n é"),
    ("LINES", "alpha\nSC_NOT_A_NAME=beta\n"),
    ("OPTIONS", " --key=a=b  c "),
    ("EMPTY", ""),
    ("lower", "007"),
];

/// How the names of those begin that the runner itself is started with.
pub const INHERITED: &str = "SC_INHERITED_";

pub fn awkward_variables(prefix: &str) -> Env {
    AWKWARD_VALUES.iter().map(|(name, value)| (format!("{prefix}{name}"), value.to_string())).collect()
}
