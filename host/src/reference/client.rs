//! The reference runner at a site. For each command it starts a client, which stands in for that command here: it passes
//! on stdio and signals, and ends as the command does. If the client is killed, its stream closes, and the carrier at the
//! site ends the command.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio, exit};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::styles::Design;
use super::{DESIGN, Fault, design, has, locked};
use crate::adapter::catalogue::REFERENCE_MODE;
use crate::adapter::spec::{USERS_SURROUNDINGS, UsersSurroundings};
use crate::model::contract::types::{Channel, Signal};
use crate::model::declares::Streams;
use crate::os::{self, Isolation, actor};
use crate::shell::quote;
use crate::site::frames::{self, Frame, Order, Word};

pub const MODE: &str = "client";
/// As ssh has it.
const STREAM_LOST: i32 = 255;
/// An HTTP library's usual limit on a silence.
const READ_TIMEOUT: Duration = Duration::from_secs(5);

/// The helper's path at the site.
pub static HELPER: OnceLock<String> = OnceLock::new();

#[derive(Serialize, Deserialize)]
struct Errand {
    entrance: String,
    helper: String,
    fault: Option<String>,
    env: Vec<(String, String)>,
    cwd: PathBuf,
    merges_streams: bool,
}

/// The client that runs this command at the site.
pub fn standing_in_for(command: &Command, entrance: &str) -> io::Result<Command> {
    let text = |word: &std::ffi::OsStr| word.to_string_lossy().into_owned();
    let errand = Errand {
        entrance: entrance.into(),
        helper: HELPER.get().cloned().unwrap_or_default(),
        fault: design().fault.map(|fault| fault.to_string()),
        env: command.get_envs().filter_map(|(name, value)| Some((text(name), text(value?)))).collect(),
        cwd: command.get_current_dir().map(Into::into).unwrap_or_default(),
        merges_streams: design().declares.streams == Some(Streams::Ordered),
    };
    let mut client = Command::new(std::env::current_exe()?);
    client.args([REFERENCE_MODE, MODE, &serde_json::to_string(&errand)?]);
    client.arg(command.get_program()).args(command.get_args());
    Ok(client)
}

/// With no arguments it takes over a stream, on its stdin, for what a command has left running.
pub fn main(arguments: &[String]) -> ExitCode {
    let ended = match arguments.split_first() {
        Some((errand, argv)) => serde_json::from_str(errand).map_err(Into::into).and_then(|it| run(&it, argv)),
        None => actor::input().and_then(|stream| Line::new(stream)?.relay()).map(|_| Ok(0)),
    };
    match ended {
        Ok(Ok(code)) => return code.into(),
        Ok(Err(signal)) => actor::die(signal),
        Err(error) => drop(writeln!(io::stderr(), "{error}")),
    }
    exit(STREAM_LOST)
}

type Ended = Result<u8, Signal>;

fn run(errand: &Errand, argv: &[String]) -> io::Result<Ended> {
    DESIGN.get_or_init(|| Design { fault: errand.fault.as_ref().and_then(|it| it.parse().ok()), ..Design::default() });
    let order = Order {
        argv: argv.to_vec(),
        env: errand.env.clone(),
        cwd: errand.cwd.clone(),
        merges_streams: errand.merges_streams,
        ends_with_stream: !has(Fault::OnlyClientStopped),
        reaps: !has(Fault::ZombiesUnderInit),
    };
    let attempt = || {
        let mut stream = enter(errand)?;
        frames::say(&mut stream, &Word::Start(order.clone()))?;
        let line = Line::new(stream)?;
        line.pass_on_stdin()?;
        line.relay()
    };
    match attempt()? {
        None if has(Fault::LostStreamRetried) => attempt()?,
        None if has(Fault::LostStreamSucceeds) => Some(Ok(0)),
        ended => ended,
    }
    .ok_or_else(|| io::Error::other("the connection to the site was lost, so the command's status is unknown"))
}

/// Starts the carrier. The command that enters the site is out of reach of the signals that are meant for the client.
fn enter(errand: &Errand) -> io::Result<File> {
    let user: UsersSurroundings = serde_json::from_str(&std::env::var(USERS_SURROUNDINGS).unwrap_or_default())?;
    let ((mut stream, far), (mut log, log_writer)) = (os::connections::connection()?, os::command::pipe()?);
    let mut command = Command::new("/bin/sh");
    command.args(["-c", &format!("{} sh", errand.entrance)]).env_clear().envs(user.env).current_dir(user.cwd);
    command.stdin(far.try_clone()?).stdout(far).stderr(log_writer);
    os::command::spawn(command, Isolation::default())?;
    // If it has ended already, its log says why.
    let _ = writeln!(stream, "exec {} {}", quote(&errand.helper), frames::MODE);
    if frames::read(&mut stream) == Some(Frame::Word(Word::Ready)) {
        return Ok(stream);
    }
    drop(stream);
    let mut said = String::new();
    let _ = log.read_to_string(&mut said);
    Err(io::Error::other(format!("cannot start the command at the site: {}", said.trim_end())))
}

struct Line {
    stream: File,
    writer: Arc<Mutex<File>>,
    is_being_stopped: Arc<AtomicBool>,
}

impl Line {
    fn new(stream: File) -> io::Result<Self> {
        let line = Self { writer: Arc::new(stream.try_clone()?.into()), is_being_stopped: Arc::default(), stream };
        if !has(Fault::OnlyClientStopped) {
            let (caught, writer, flag) =
                (actor::caught_signals()?, Arc::clone(&line.writer), Arc::clone(&line.is_being_stopped));
            [Signal::Terminate, Signal::Interrupt].into_iter().for_each(actor::catch);
            thread::spawn(move || {
                for signal in caught {
                    flag.fetch_or(signal == Signal::Terminate, Ordering::SeqCst);
                    let _ = frames::say(&mut *locked(&writer), &Word::Signal(signal));
                }
            });
        }
        Ok(line)
    }

    fn pass_on_stdin(&self) -> io::Result<()> {
        let (mut stdin, writer, mut chunk) = (actor::input()?, Arc::clone(&self.writer), vec![0; 64 << 10]);
        thread::spawn(move || {
            loop {
                let length = stdin.read(&mut chunk).unwrap_or(0);
                if frames::write(&mut *locked(&writer), frames::STDIN, &chunk[..length]).is_err() || length == 0 {
                    return;
                }
            }
        });
        Ok(())
    }

    /// `None` if the stream ended with no word of the command's end.
    fn relay(mut self) -> io::Result<Option<Ended>> {
        let (mut outputs, mut ended) = ([actor::output(Channel::Stdout)?, actor::output(Channel::Stderr)?], None);
        loop {
            if has(Fault::TransportDeadline) && !os::command::is_readable(&self.stream, READ_TIMEOUT) {
                return Err(io::Error::other("the read timed out"));
            }
            match frames::read(&mut self.stream) {
                Some(Frame::Bytes(kind, bytes)) => {
                    let output = &mut outputs[usize::from(kind != frames::STDOUT)];
                    if has(Fault::FrameHeadersInOutput) && !bytes.is_empty() {
                        output.write_all(&frames::header(kind, &bytes))?;
                    }
                    output.write_all(&bytes)?;
                }
                Some(Frame::Word(Word::Exited { exit, is_last: true })) => return Ok(Some(exit)),
                // What is left gets its grace period, for as long as this process is seen to live.
                Some(Frame::Word(Word::Exited { exit, .. })) if self.is_being_stopped.load(Ordering::SeqCst) => {
                    ended = Some(exit);
                }
                Some(Frame::Word(Word::Exited { exit, .. })) => return self.hand_over().map(|()| Some(exit)),
                Some(Frame::Word(_)) => {}
                None => return Ok(ended),
            }
        }
    }

    /// Leaves a process in the group, to stand in for what is still running at the site.
    fn hand_over(self) -> io::Result<()> {
        // No half frame may be left on the stream.
        std::mem::forget(locked(&self.writer));
        Command::new(std::env::current_exe()?)
            .args([REFERENCE_MODE, MODE])
            .stdin(Stdio::from(self.stream))
            .spawn()
            .map(drop)
    }
}
