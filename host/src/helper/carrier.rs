//! The carrier: the reference runner's end at a site. It runs one command, and ends it if the stream is lost.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use crate::model::contract::types::{Channel, Signal};
use crate::model::locked;
use crate::os::containment::{self, Containment};
use crate::os::{self, Exit, Process, actor};
use crate::site::frames::{self, Frame, Word};

const CHUNK: usize = 64 << 10;
/// More than any pipe holds.
const DRAIN_CHUNKS: usize = 16;
const A_WHILE: Duration = Duration::from_secs(1);

/// The stream to the client. Output is read only under this lock, so none can fall behind the news of the exit.
type Stream = Arc<Mutex<File>>;

pub fn main() -> ExitCode {
    let Ok(stream) = actor::output(Channel::Stdout).map(|file| Arc::new(Mutex::new(file))) else {
        return ExitCode::FAILURE;
    };
    say(&stream, &Word::Ready);
    if let Err(error) = carry(&stream) {
        let _ = frames::write(&mut *locked(&stream), frames::STDERR, format!("cannot start: {error}\n").as_bytes());
        say(
            &stream,
            &Word::Exited { exit: Ok(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }), is_last: true },
        );
    }
    ExitCode::SUCCESS
}

fn say(stream: &Stream, word: &Word) {
    // A stream that is lost is noticed by whoever reads it.
    let _ = frames::say(&mut *locked(stream), word);
}

fn living() -> Vec<Process> {
    containment::members(std::process::id()).iter().filter(|entry| !entry.zombie).filter_map(Process::of).collect()
}

fn carry(stream: &Stream) -> io::Result<()> {
    let mut input = actor::input()?;
    let Some(Frame::Word(Word::Start(order))) = frames::read(&mut input) else { return Ok(()) };
    Containment::new()?;
    let ((stdout, out_writer), (stderr, err_writer)) = (os::helper::pipe()?, os::helper::pipe()?);
    let mut command = Command::new(order.argv.first().map_or("", String::as_str));
    command.args(order.argv.iter().skip(1)).envs(order.env).current_dir(order.cwd).process_group(0);
    command.stderr(if order.merges_streams { out_writer.try_clone()? } else { err_writer });
    let leader = command.stdin(Stdio::piped()).stdout(out_writer).spawn()?;
    drop(command);
    let (group, mut stdin) = (leader.id(), leader.stdin);

    let (typed, queue) = mpsc::channel::<Vec<u8>>();
    thread::spawn(move || {
        queue.iter().take_while(|bytes| !bytes.is_empty()).try_for_each(|bytes| stdin.as_mut()?.write_all(&bytes).ok())
    });
    thread::spawn(move || {
        while let Some(frame) = frames::read(&mut input) {
            match frame {
                Frame::Bytes(_, bytes) => drop(typed.send(bytes)),
                Frame::Word(Word::Signal(signal)) => {
                    let is_in_group = |process: &&Process| process.entry().is_some_and(|it| it.group == group);
                    living().iter().filter(is_in_group).for_each(|process| drop(process.signal(signal)));
                }
                Frame::Word(_) => {}
            }
        }
        if order.ends_with_stream {
            containment::sweep_after(std::process::id());
        }
    });
    let pipes = [(frames::STDOUT, Arc::new(stdout)), (frames::STDERR, Arc::new(stderr))];
    for (kind, pipe) in pipes.clone() {
        let stream = Arc::clone(stream);
        thread::spawn(
            move || while !os::helper::is_readable(&pipe, A_WHILE) || pass_on(kind, &pipe, &stream) != Some(0) {},
        );
    }

    let exit = os::helper::await_child(group, order.reaps)?;
    for (kind, pipe) in &pipes {
        (0..DRAIN_CHUNKS).find(|_| pass_on(*kind, pipe, stream).is_none_or(|length| length == 0));
    }
    let mut others = living();
    say(stream, &Word::Exited { exit: named(exit), is_last: others.is_empty() });
    loop {
        if order.reaps {
            os::helper::reap_ended();
        }
        let Some(other) = others.pop() else { return Ok(()) };
        other.ends_within(A_WHILE);
        others = living();
    }
}

/// Sends what one read gives, and returns its length. `None` if a read would block.
fn pass_on(kind: u8, mut pipe: &File, stream: &Stream) -> Option<usize> {
    let (mut stream, mut chunk) = (locked(stream), [0; CHUNK]);
    let length = os::helper::is_readable(pipe, Duration::ZERO).then(|| pipe.read(&mut chunk).unwrap_or(0))?;
    let _ = frames::write(&mut *stream, kind, &chunk[..length]);
    Some(length)
}

/// A signal's number may be another at the client.
fn named(exit: Exit) -> Result<u8, Signal> {
    match exit {
        Exit::Code(code) => Ok(code as u8),
        Exit::Signal(number) => os::helper::signal_of(number).map_or(Ok(128 + number as u8), Err),
    }
}
