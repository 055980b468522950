//! What the reference runner needs to start, read and stop a command.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
pub use std::process::Child;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::sys::signal::{SigHandler, SigSet, killpg};
use nix::unistd;

use super::{Terminal, kernel, native, poll_readable, to_pid};
use crate::model::contract::types::Signal;
use crate::model::declares::Dialect;
use crate::os::{Entry, Exit, Grouping, Isolation, Screen};

pub const DEFAULT_SHELL: &str = "sh";
/// What a command writes to a terminal comes out as it was, but for its line ends.
pub const TERMINALS_PASS_BYTES: bool = true;
/// Ctrl-D.
pub const END_OF_INPUT: &[u8] = b"\x04";

/// The process group that a command was started in.
#[derive(Debug)]
pub struct Group(u32);

impl Group {
    pub fn signal(&self, signal: Signal) {
        let _ = killpg(to_pid(self.0), native(signal));
    }

    /// The members that are alive.
    pub fn members(&self) -> Vec<Entry> {
        if killpg(to_pid(self.0), None).is_err() {
            return Vec::new();
        }
        // To ask for a process's group costs far less than to read its entry.
        let is_elsewhere = |pid| nix::unistd::getpgid(Some(to_pid(pid))).is_ok_and(|group| group != to_pid(self.0));
        let entries = kernel::pids().filter(|&pid| !is_elsewhere(pid)).filter_map(kernel::entry);
        entries.filter(|entry| entry.group == self.0 && !entry.zombie).collect()
    }
}

/// Adds the arguments that make a shell run `text`.
pub fn shell_arguments(shell: &mut Command, dialect: Dialect, text: &str) {
    match dialect {
        Dialect::Powershell => shell.args(["-NoProfile", "-NonInteractive", "-Command", text]),
        _ => shell.args(["-c", text]),
    };
}

pub fn find_shell(name: &str) -> Option<std::path::PathBuf> {
    which::which(name).ok()
}

pub fn spawn(command: Command, isolation: Isolation) -> io::Result<(Child, Group)> {
    spawn_isolated(command, isolation, false)
}

/// Starts a command on a new terminal of this many rows and columns.
pub fn spawn_on_terminal(
    mut command: Command,
    size: (u16, u16),
    isolation: Isolation,
) -> io::Result<(Child, Group, Screen)> {
    let (master, device) = Terminal::open(size.0, size.1)?.into_sides();
    command.stdin(device.try_clone()?).stdout(device.try_clone()?).stderr(device);
    let screen = Screen { input: master.try_clone()?, output: master };
    spawn_isolated(command, isolation, true).map(|(child, group)| (child, group, screen))
}

fn spawn_isolated(mut command: Command, isolation: Isolation, stdin_is_terminal: bool) -> io::Result<(Child, Group)> {
    let inherits_group = isolation.grouping == Grouping::Inherit;
    // SAFETY: the closure makes only async-signal-safe calls, and installs no handler.
    unsafe {
        command.pre_exec(move || {
            match isolation.grouping {
                Grouping::Inherit => {}
                Grouping::Group => unistd::setpgid(to_pid(0), to_pid(0))?,
                Grouping::Session => drop(unistd::setsid()?),
            }
            if stdin_is_terminal {
                libc::ioctl(0, libc::TIOCSCTTY as _, 0);
            }
            if isolation.adopts_orphans {
                kernel::adopt_orphans();
            }
            if isolation.tied_to_thread {
                kernel::tie_to_parent_thread();
            }
            if let Some(signal) = isolation.ignoring {
                nix::sys::signal::signal(native(signal), SigHandler::SigIgn)?;
            }
            if let Some(signal) = isolation.blocking {
                SigSet::from(native(signal)).thread_block()?;
            }
            Ok(())
        });
    }
    let child = command.spawn()?;
    let group = if inherits_group { unistd::getpgrp().as_raw().cast_unsigned() } else { child.id() };
    Ok((child, Group(group)))
}

pub fn exit_of(status: ExitStatus) -> Exit {
    status.signal().map_or_else(|| Exit::Code(status.code().unwrap_or(1)), Exit::Signal)
}

/// The end to read and the end to write.
pub fn pipe() -> io::Result<(File, File)> {
    let (reader, writer) = io::pipe()?;
    Ok((OwnedFd::from(reader).into(), OwnedFd::from(writer).into()))
}

/// The same over a socket, as Node makes them.
pub fn socket_pipe() -> io::Result<(File, File)> {
    let (reader, writer) = UnixStream::pair()?;
    Ok((OwnedFd::from(reader).into(), OwnedFd::from(writer).into()))
}

/// Waits until a read would not block.
pub fn is_readable(pipe: &File, patience: Duration) -> bool {
    poll_readable(pipe.as_fd(), patience)
}

/// Lets every later child inherit the file.
pub fn make_inheritable(file: &File) {
    let _ = fcntl(file, FcntlArg::F_SETFD(FdFlag::empty()));
}
