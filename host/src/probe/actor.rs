//! The probe's own side: it checks in, then does what its script says.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio, exit};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{env, thread};

use super::wire::{self, Action, Note, Order, Surroundings};
use crate::model::contract::probes::{Pace, Reaction};
use crate::model::contract::types::{Channel, Signal};
use crate::model::locked;
use crate::os::{self, Inherited, actor};

/// No probe lives longer, whatever happens to the host.
pub const MAX_AGE: Duration = Duration::from_secs(600);
/// The exit code of a probe that has lost its line, or never had one.
const DISMISSED: u8 = 125;
const PAUSE: Duration = Duration::from_millis(50);
const CLEAN_UP: Duration = Duration::from_millis(20);
const MAX_READ: u64 = 1 << 20;

/// Variables that a runtime or a server sets for itself, and that break other programs.
pub const RUNTIME_VARIABLES: [&str; 15] = [
    "PYTHONPATH",
    "ELECTRON_RUN_AS_NODE",
    "NODE_CHANNEL_FD",
    "NODE_OPTIONS",
    "NODE_PATH",
    "NODE_ENV",
    "NEXT_RUNTIME",
    "PORT",
    "NODE_UNIQUE_ID",
    "BUN_BE_BUN",
    "PYTHONHOME",
    "_MEIPASS2",
    "_PYI_APPLICATION_HOME_DIR",
    "_PYI_ARCHIVE_FILE",
    "LD_LIBRARY_PATH_ORIG",
];

#[derive(Clone)]
struct Voice(Arc<Mutex<File>>);

impl Voice {
    fn say(&self, note: &Note) {
        if wire::send(&mut *locked(&self.0), note).is_err() {
            exit(DISMISSED.into());
        }
    }
}

type Reactions = Arc<Mutex<Vec<(Signal, Reaction)>>>;

struct Actor {
    voice: Voice,
    go: Receiver<()>,
    reactions: Option<Reactions>,
}

pub fn main(address: &Path, arguments: Vec<String>) -> ExitCode {
    actor::leave_if_go_between();
    let inherited = actor::restore_inherited();
    actor::expire_after(MAX_AGE);
    // One byte for each start, so that the host can count them. A sandbox may not allow it.
    let counted = File::options().append(true).open(address).and_then(|mut line| line.write_all(b"."));
    let is_folder_read_only = counted.is_err_and(|error| error.kind() == io::ErrorKind::ReadOnlyFilesystem);
    let (down, up) = match os::line::connect(address) {
        Ok(line) => line,
        Err(error) => {
            let _ =
                writeln!(io::stderr(), "shell-contract probe: cannot reach the host at {}: {error}", address.display());
            return DISMISSED.into();
        }
    };
    let voice = Voice(Arc::new(Mutex::new(up)));
    let mut down = BufReader::new(down);
    voice.say(&Note::Hello);
    let Some(Order::Act { actions, variables }) = wire::receive(&mut down) else { return DISMISSED.into() };
    voice.say(&Note::Found(Box::new(Surroundings {
        is_folder_read_only,
        ..look_around(inherited, arguments, variables)
    })));

    let (let_go, go) = mpsc::channel();
    let answering = voice.clone();
    // A blocking read, because kqueue is reported to miss the end of a FIFO.
    thread::spawn(move || {
        while let Some(order) = wire::receive(&mut down) {
            match order {
                Order::Go => drop(let_go.send(())),
                Order::Ping => answering.say(&Note::Pong),
                Order::Act { .. } => break,
            }
        }
        exit(DISMISSED.into());
    });

    let mut actor = Actor { voice, go, reactions: None };
    for (index, action) in actions.into_iter().enumerate() {
        actor.voice.say(&Note::Reached(index));
        let is_flood = matches!(action, Action::Pour(..));
        if let Err(error) = actor.act(action) {
            actor.voice.say(&Note::Trouble(error.to_string()));
            // Real programs stop here too. No SIGPIPE comes from a socket that was reset, or on Windows.
            if is_flood {
                return ExitCode::FAILURE;
            }
        }
    }
    ExitCode::SUCCESS
}

fn look_around(inherited: Inherited, arguments: Vec<String>, names: Vec<String>) -> Surroundings {
    let value = |name: String| Some((env::var_os(&name)?.to_string_lossy().into_owned(), name));
    Surroundings {
        cwd: env::current_dir().and_then(|cwd| os::files::resolve(&cwd)).ok().map(|cwd| cwd.display().to_string()),
        arguments,
        variables: names.into_iter().filter_map(value).map(|(value, name)| (name, value)).collect(),
        runtime_variables: runtime_variables(),
        terminals: actor::terminals(),
        has_window: actor::has_window(),
        terminal_cells: actor::terminal_cells(),
        stdin: actor::stdin_id(),
        is_folder_read_only: false,
        inherited,
    }
}

pub fn runtime_variables() -> Vec<String> {
    RUNTIME_VARIABLES.into_iter().filter(|name| env::var_os(name).is_some()).map(Into::into).collect()
}

impl Actor {
    fn act(&mut self, action: Action) -> io::Result<()> {
        match action {
            Action::Write { channel, bytes, by_path } => {
                let out = if by_path { actor::output_by_path(channel) } else { actor::output(channel) };
                Patient(out?).write_all(&bytes)?;
            }
            Action::Prompt(bytes) => actor::controlling_terminal()?.write_all(&bytes)?,
            Action::Pour(channel, flood) => {
                flood.pour(&mut Patient(actor::output(channel)?), || self.voice.say(&Note::Progress))?;
            }
            Action::Chatter(pace) => self.chatter(pace)?,
            Action::CloseOutput => actor::close_output()?,
            Action::Spawn { line, placement, keeps_stdout, keeps_stderr } => {
                let stream = |keeps| if keeps { Stdio::inherit() } else { Stdio::null() };
                let mut child = Command::new(
                    env::current_exe().or_else(|error| env::args_os().next().map(Into::into).ok_or(error))?,
                );
                child.arg(super::MODE).arg(line);
                child.stdin(Stdio::null()).stdout(stream(keeps_stdout)).stderr(stream(keeps_stderr));
                actor::spawn(child, placement)?;
            }
            Action::Trap(signal, reaction) => self.trap(signal, reaction)?,
            Action::Listen { port, greeting } => {
                let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
                thread::spawn(move || {
                    for mut visitor in listener.incoming().map_while(Result::ok) {
                        let _ = visitor.write_all(greeting.as_bytes());
                    }
                });
                self.voice.say(&Note::Listening);
            }
            Action::Read { to_end } => {
                self.voice.say(&Note::Blocking);
                let text = actor::input().map_or_else(|_| String::new(), |stdin| read(stdin, to_end));
                self.voice.say(&Note::Read(text));
            }
            Action::TakeTerminal => actor::take_terminal()?,
            Action::Page if actor::terminals()[1] => self.await_key(&["GIT_PAGER", "PAGER"], &["", "cat"])?,
            Action::Edit if actor::terminals()[0] => {
                self.await_key(&["GIT_EDITOR", "VISUAL", "EDITOR"], &[":", "true", "false", "cat"])?;
            }
            Action::Page | Action::Edit => {}
            Action::Hold => drop(self.go.recv()),
            Action::Pause => thread::sleep(PAUSE),
            Action::Exit(code) => exit(code.into()),
            Action::Die(signal) => actor::die(signal),
        }
        Ok(())
    }

    fn chatter(&self, pace: Pace) -> io::Result<()> {
        const LINE: &[u8] = b"===============================================================\n";
        const BURST_WRITES: u64 = 8192;
        let mut out = Patient(actor::output(Channel::Stdout)?);
        let burst = LINE.repeat(64);
        for writes in 0u64.. {
            let (text, gap_ms) = match (pace, writes / BURST_WRITES) {
                (Pace::FlatOut, 0) => (&burst[..], 0),
                (Pace::FlatOut, 1) => (&burst[..], 1),
                _ => (LINE, 20),
            };
            out.write_all(text)?;
            if writes == 0 {
                self.voice.say(&Note::Blocking);
            }
            thread::sleep(Duration::from_millis(gap_ms));
        }
        Ok(())
    }

    /// Waits at the terminal, unless the first of `names` that is set names a program that would not.
    fn await_key(&self, names: &[&str], unattended: &[&str]) -> io::Result<()> {
        let chosen = names.iter().find_map(|name| env::var(name).ok());
        let program = chosen.as_deref().map(|command| command.split(' ').next().unwrap_or(""));
        if !program.is_some_and(|path| unattended.contains(&path.rsplit('/').next().unwrap_or(""))) {
            let terminal = actor::keyboard().or_else(|_| actor::input())?;
            self.voice.say(&Note::Blocking);
            read(terminal, false);
        }
        Ok(())
    }

    fn trap(&mut self, signal: Signal, reaction: Reaction) -> io::Result<()> {
        let reactions = match &self.reactions {
            Some(reactions) => reactions,
            None => {
                let (reactions, voice, caught) = (Reactions::default(), self.voice.clone(), actor::caught_signals()?);
                let shared = Arc::clone(&reactions);
                thread::spawn(move || caught.for_each(|signal| react(signal, &shared, &voice)));
                self.reactions.insert(reactions)
            }
        };
        locked(reactions).insert(0, (signal, reaction));
        actor::catch(signal);
        Ok(())
    }
}

fn react(signal: Signal, reactions: &Reactions, voice: &Voice) {
    voice.say(&Note::Caught(signal));
    let chosen = locked(reactions).iter().find(|trap| trap.0 == signal).copied();
    match chosen {
        Some((_, Reaction::Exit(code))) => exit(code.into()),
        Some((_, Reaction::CleanUp)) => {
            thread::sleep(CLEAN_UP);
            voice.say(&Note::CleanedUp);
            exit(0);
        }
        Some((_, Reaction::CarryOn)) | None => {}
    }
}

/// Reads a line, and not a byte more, or reads to the end.
fn read(source: File, to_end: bool) -> String {
    let mut source = Patient(source).take(MAX_READ);
    let mut bytes = Vec::new();
    if to_end {
        let _ = source.read_to_end(&mut bytes);
    } else {
        let mut byte = [0];
        while bytes.last() != Some(&b'\n') && source.read_exact(&mut byte).is_ok() {
            bytes.push(byte[0]);
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Waits where a runner has left a descriptor non-blocking.
struct Patient(File);

impl Patient {
    fn retry<T>(mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
        loop {
            match attempt() {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => thread::sleep(Duration::from_millis(1)),
                result => return result,
            }
        }
    }
}

impl Write for Patient {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Self::retry(|| self.0.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Read for Patient {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Self::retry(|| self.0.read(buffer))
    }
}
