//! Sessions and calls.

use std::sync::OnceLock;

use super::host::events::{CallCode, CallStatus, CallText};
use super::host::runner::{self, LaunchOptions, Request, SessionRequest};
use super::host::{figures, output};
use super::{Answer, Claim, Command, Flood, Folder, Remains, Size, Source, Status, Text, Variable, Way, workspace};

#[derive(Clone, Copy)]
pub struct Session(u32);

/// A command that the runner has been given, in the foreground or as a job.
#[derive(Clone, Copy)]
pub struct Call(pub(super) u32);

/// A call that has not been sent yet.
#[must_use = "nothing happens until it is sent"]
pub struct Draft {
    session: Option<Session>,
    command: Command,
    options: LaunchOptions,
}

/// The session that calls go to unless they name another. It is in the workspace.
pub fn session() -> Session {
    static USUAL: OnceLock<Session> = OnceLock::new();
    *USUAL.get_or_init(|| Session::open(workspace()))
}

/// Sends a command to run in the foreground, and returns at once.
pub fn run(command: impl Into<Command>) -> Call {
    call(command).send()
}

/// Starts a job.
pub fn start(command: impl Into<Command>) -> Call {
    call(command).by(Way::Job).send()
}

/// Sends a command, lets all its probes come to rest, and has the runner stop it.
pub fn stopped(way: Way, command: impl Into<Command>) -> Call {
    call(command).by(way).send().stop()
}

/// A call with options.
pub fn call(command: impl Into<Command>) -> Draft {
    let options = LaunchOptions { way: Way::Foreground, cwd: None, env: Vec::new(), tty: false, timeout_ms: None };
    Draft { session: None, command: command.into(), options }
}

fn handles(variables: &[Variable]) -> Vec<u32> {
    variables.iter().map(|variable| variable.0).collect()
}

impl Draft {
    pub fn by(mut self, way: Way) -> Self {
        self.options.way = way;
        self
    }

    pub fn in_session(mut self, session: Session) -> Self {
        self.session = Some(session);
        self
    }

    pub fn cwd(mut self, folder: Folder) -> Self {
        self.options.cwd = Some(folder.0);
        self
    }

    pub fn env(mut self, variables: &[Variable]) -> Self {
        self.options.env = handles(variables);
        self
    }

    pub fn on_terminal(mut self) -> Self {
        self.options.tty = true;
        self
    }

    pub fn timeout_ms(mut self, ms: u64) -> Self {
        self.options.timeout_ms = Some(ms);
        self
    }

    pub fn send(self) -> Call {
        Call(runner::launch(self.session.unwrap_or_else(session).0, self.command.0, &self.options))
    }
}

impl Session {
    pub fn open(cwd: Folder) -> Self {
        Self::open_with(cwd, &[])
    }

    pub fn open_with(cwd: Folder, env: &[Variable]) -> Self {
        Self(runner::open(cwd.0, &handles(env)))
    }

    pub fn run(self, command: impl Into<Command>) -> Call {
        call(command).in_session(self).send()
    }

    pub fn start(self, command: impl Into<Command>) -> Call {
        call(command).in_session(self).by(Way::Job).send()
    }

    /// Asks for the list of jobs, which [`Call::listed`] then looks in.
    pub fn list(self) -> Answer {
        runner::ask_session(self.0, SessionRequest::ListJobs)
    }

    pub fn kill_all(self) -> Answer {
        runner::ask_session(self.0, SessionRequest::KillAll)
    }

    pub fn close(self) -> Answer {
        runner::ask_session(self.0, SessionRequest::Close)
    }

    /// A handle to a job that the runner never started.
    pub fn unknown_job(self) -> Call {
        Call(runner::unknown_job(self.0))
    }
}

/// Requests.
impl Call {
    /// Lets all its probes come to rest, and has the runner end it in the way that it was sent for.
    pub fn stop(self) -> Self {
        runner::stop(self.0);
        self
    }

    /// Waits for its end.
    pub fn finish(self) -> Answer {
        runner::finish(self.0)
    }

    pub fn read(self) -> Answer {
        runner::ask(self.0, Request::Read)
    }

    pub fn kill(self) -> Answer {
        runner::ask(self.0, Request::Kill)
    }

    pub fn cancel(self) -> Answer {
        runner::ask(self.0, Request::Cancel)
    }

    pub fn write(self, line: Text) -> Answer {
        runner::ask(self.0, Request::Write(line.0))
    }

    pub fn end_input(self) -> Answer {
        runner::ask(self.0, Request::EndInput)
    }

    pub fn interrupt(self) -> Answer {
        runner::ask(self.0, Request::Interrupt)
    }

    /// Sends `wait`. [`Call::finish`] collects the reply.
    pub fn begin_wait(self) {
        runner::begin_wait(self.0);
    }

    /// The reply, if it has come.
    pub fn peek(self) -> Option<Answer> {
        runner::peek(self.0)
    }

    pub fn listed(self) -> Option<Status> {
        runner::listed(self.0)
    }
}

/// Measures of its output.
impl Call {
    pub fn size(self, source: Source) -> Size {
        output::measure(self.0, source)
    }

    pub fn remains(self, flood: Flood) -> Remains {
        self.remains_in(Source::Anywhere, flood)
    }

    pub fn remains_in(self, source: Source, flood: Flood) -> Remains {
        output::remains_of(self.0, source, flood.0)
    }

    /// A number that the host measures of the result, by its name in the WIT.
    pub fn figure(self, name: &str) -> u64 {
        figures::of_call(self.0, name)
    }

    /// Where the text is in the output, each time that it is.
    pub fn find(self, text: Text) -> Vec<u64> {
        output::find(self.0, Source::Anywhere, text.0)
    }
}

/// Claims, for `expect`, `assume` and `holds`. The WIT says what each means.
impl Call {
    pub fn returns(self) -> Claim {
        Claim::Returns(self.0)
    }

    pub fn exits(self, code: u8) -> Claim {
        Claim::Exits(CallCode { call: self.0, code })
    }

    pub fn is(self, status: Status) -> Claim {
        Claim::HasStatus(CallStatus { call: self.0, status })
    }

    pub fn shows(self, text: Text) -> Claim {
        self.shows_in(Source::Anywhere, text)
    }

    pub fn shows_in(self, source: Source, text: Text) -> Claim {
        Claim::Shows(CallText { call: self.0, source, text: text.0 })
    }

    pub fn omits(self, text: Text) -> Claim {
        self.omits_in(Source::Anywhere, text)
    }

    pub fn omits_in(self, source: Source, text: Text) -> Claim {
        Claim::Omits(CallText { call: self.0, source, text: text.0 })
    }
}

impl std::fmt::Display for Answer {
    /// Such as "`failed`, exit code 3", to follow "the runner said".
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.error, self.status) {
            (Some(kind), _) => write!(f, "the error `{}`", protocol_word(kind))?,
            (None, Some(status)) => write!(f, "`{}`", protocol_word(status))?,
            (None, None) => f.write_str("that it had succeeded")?,
        }
        self.exit_code.iter().try_for_each(|code| write!(f, ", exit code {code}"))?;
        f.write_str(if self.signalled { ", with a signal" } else { "" })
    }
}

/// A status or an error kind as the adapter protocol spells it.
pub fn protocol_word(value: impl std::fmt::Debug) -> String {
    let name = format!("{value:?}");
    let letters = name.rsplit(':').next().unwrap_or("").chars();
    let spaced: String =
        letters.flat_map(|c| c.is_uppercase().then_some('_').into_iter().chain(c.to_lowercase())).collect();
    spaced.trim_start_matches('_').into()
}
