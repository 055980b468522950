//! Shell forms. The host writes them out in the runner's dialect.
//!
//! ```no_run
//! let text = token();
//! let reader = probe("reader").read_line();
//! run(probe("writer").print(text).pipe(reader)).finish();
//! expect(reader.reads(text));
//! ```

use super::host::script::{self, Form, Heredoc, Invocation};
use super::{Canned, Folder, Probe, Text, Variable};

/// A piece of shell, which can be used once.
pub struct Command(pub(super) u32);

/// A word for [`Probe::with_arguments`].
#[derive(Clone, Copy)]
pub enum Argument {
    /// The text in the dialect's strongest quotes.
    Quoted(Text),
    /// The text in double quotes.
    DoubleQuoted(Text),
    /// The text without quotes, and with each special character escaped.
    Escaped(Text),
    /// The variable's value, expanded by the shell.
    Expanded(Variable),
}

fn compose(form: Form) -> Command {
    Command(script::compose(&form))
}

impl From<Probe> for Command {
    fn from(probe: Probe) -> Self {
        probe.with_arguments(&[])
    }
}

impl From<Canned> for Command {
    fn from(canned: Canned) -> Self {
        compose(Form::Canned(canned))
    }
}

/// A command that changes to this folder.
pub fn cd(folder: Folder) -> Command {
    compose(Form::Cd(folder.0))
}

/// A command that sets this variable.
pub fn export(variable: Variable) -> Command {
    compose(Form::SetVariable(variable.0))
}

/// Ways to start a probe other than by its path alone.
impl Probe {
    /// A command that starts it with these arguments.
    pub fn with_arguments(self, arguments: &[Argument]) -> Command {
        let argument = |argument: &Argument| match *argument {
            Argument::Quoted(text) => script::Argument::Quoted(text.0),
            Argument::DoubleQuoted(text) => script::Argument::DoubleQuoted(text.0),
            Argument::Escaped(text) => script::Argument::Escaped(text.0),
            Argument::Expanded(variable) => script::Argument::Expanded(variable.0),
        };
        compose(Form::Run(Invocation { probe: self.0, arguments: arguments.iter().map(argument).collect() }))
    }

    /// A command that starts it with this text in a here-document.
    pub fn with_heredoc(self, body: Text) -> Command {
        compose(Form::Heredoc(Heredoc { probe: self.0, body: body.0 }))
    }

    /// By a bare name, found on `PATH`.
    pub fn by_name(self) -> Command {
        compose(Form::LookUp(self.0))
    }

    /// A command that replaces the shell with it.
    pub fn by_exec(self) -> Command {
        compose(Form::Exec(self.0))
    }
}

/// Joins probes, canned forms and commands.
pub trait Compose: Into<Command> {
    /// `self; next`
    fn then(self, next: impl Into<Command>) -> Command {
        compose(Form::Sequence(vec![self.into().0, next.into().0]))
    }

    /// One command and then another, each on a line of its own.
    fn then_line(self, next: impl Into<Command>) -> Command {
        compose(Form::Lines(vec![self.into().0, next.into().0]))
    }

    /// `self | next`
    fn pipe(self, next: impl Into<Command>) -> Command {
        compose(Form::Pipeline(vec![self.into().0, next.into().0]))
    }

    /// `self &`
    fn in_background(self) -> Command {
        compose(Form::Background(self.into().0))
    }

    /// `self # comment`
    fn commented(self) -> Command {
        compose(Form::Commented(self.into().0))
    }

    /// Behind syntax that only the declared dialect has.
    fn in_dialect(self) -> Command {
        compose(Form::InDialect(self.into().0))
    }
}

impl<T: Into<Command>> Compose for T {}
