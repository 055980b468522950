//! Shell forms to command text.
//!
//! The runner is assumed to be buggy, so quoting is not the defence. Every word here is host-made,
//! and only the [`everyday`] forms redirect to a path, so a command that is cut short or evaluated twice does no harm.

mod cmd;
pub mod everyday;
pub mod pasted;
mod posix;
mod powershell;
#[cfg(test)]
mod real_shells;
pub mod sample;

use crate::model::contract::script::Canned;
use crate::model::declares::Dialect;
use crate::model::protocol::Launch;

#[derive(Clone, Debug, PartialEq)]
pub enum Word {
    Quoted(String),
    DoubleQuoted(String),
    Escaped(String),
    /// The value of the variable of this name.
    Expanded(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Invocation {
    pub program: String,
    pub arguments: Vec<Word>,
}

/// A command, with every handle replaced by the host's own text.
#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    Run(Invocation),
    Exec(Invocation),
    Heredoc {
        reader: Invocation,
        body: String,
        end: String,
    },
    Sequence(Vec<Form>),
    Lines(Vec<Form>),
    Pipeline(Vec<Form>),
    Background(Box<Form>),
    Commented(Box<Form>),
    InDialect(Box<Form>),
    Cd(String),
    SetVariable {
        name: String,
        value: String,
    },
    /// The word is a token, for the forms that need a name.
    Canned(Canned, String),
    Everyday(Box<everyday::Phrase>),
}

/// A command as the adapter protocol carries it.
#[derive(Clone, Debug, PartialEq)]
pub enum Written {
    Text(String),
    Argv(Vec<String>),
}

/// The dialect has no way to say a form.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Unsayable(pub &'static str);

const NO_SHELL: Unsayable = Unsayable("the runner has no shell");
const ONLY_POSIX: Unsayable = Unsayable("the everyday commands are written for POSIX shells");

pub fn write(form: &Form, dialect: Dialect) -> Result<Written, Unsayable> {
    Ok(match dialect {
        Dialect::Sh | Dialect::Bash | Dialect::Zsh => Written::Text(posix::write(form, dialect)?),
        Dialect::Powershell => Written::Text(powershell::write(form)?),
        Dialect::Cmd => Written::Text(cmd::write(form)?),
        Dialect::None => Written::Argv(argv(form)?),
    })
}

/// One word for a POSIX shell, in its own kind of quotes.
pub fn posix_word(word: &Word) -> String {
    posix::word(word)
}

/// One word for a POSIX shell.
pub fn quote(word: &str) -> String {
    posix::quote(word)
}

fn argv(form: &Form) -> Result<Vec<String>, Unsayable> {
    match form {
        Form::Run(Invocation { program, arguments }) => {
            let literal = |word: &Word| match word {
                Word::Quoted(text) | Word::DoubleQuoted(text) | Word::Escaped(text) => Ok(text.clone()),
                Word::Expanded(_) => Err(NO_SHELL),
            };
            std::iter::once(Ok(program.clone())).chain(arguments.iter().map(literal)).collect()
        }
        Form::Canned(Canned::MissingProgram, token) => Ok(vec![token.clone()]),
        Form::Canned(Canned::NulByte, token) => Ok(vec![format!("{token}\0{token}")]),
        Form::Everyday(phrase) => phrase.argv(),
        _ => Err(NO_SHELL),
    }
}

/// Whether a word means itself in every dialect.
fn is_plain(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '/' | '_' | '-' | '.'))
}

/// Writes each form and joins the results.
fn join(
    forms: &[Form],
    separator: &str,
    write: impl Fn(&Form) -> Result<String, Unsayable>,
) -> Result<String, Unsayable> {
    Ok(forms.iter().map(write).collect::<Result<Vec<_>, _>>()?.join(separator))
}

impl Written {
    pub fn put_in(self, launch: &mut Launch) {
        match self {
            Self::Text(text) => launch.command = Some(text),
            Self::Argv(argv) => launch.argv = Some(argv),
        }
    }
}

impl std::fmt::Display for Written {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            Self::Argv(argv) => write!(f, "{}", serde_json::json!(argv)),
        }
    }
}
