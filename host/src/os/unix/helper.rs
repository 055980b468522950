//! What only the helper needs. It has threads where the host has tokio.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};

use super::{native, poll_readable, to_pid};
use crate::model::contract::types::Signal;
use crate::os::Exit;

/// False where /proc is missing, or is that of another PID namespace.
pub fn sees_own_processes() -> bool {
    std::fs::read_link("/proc/self").is_ok_and(|pid| pid.as_os_str() == std::process::id().to_string().as_str())
}

pub fn is_readable(pipe: &File, patience: Duration) -> bool {
    poll_readable(pipe.as_fd(), patience)
}

pub fn pipe() -> io::Result<(File, File)> {
    io::pipe().map(|(reader, writer)| (OwnedFd::from(reader).into(), OwnedFd::from(writer).into()))
}

pub fn limit_descriptors(command: &mut Command, limit: Option<u64>) {
    let Some((soft, (_, hard))) = limit.zip(getrlimit(Resource::RLIMIT_NOFILE).ok()) else { return };
    // SAFETY: setrlimit is one system call, and allocates nothing.
    unsafe { command.pre_exec(move || Ok(setrlimit(Resource::RLIMIT_NOFILE, soft, hard)?)) };
}

pub fn signal_of(number: i32) -> Option<Signal> {
    Signal::ALL.into_iter().find(|&signal| native(signal) as i32 == number)
}

/// Waits for one child, and may reap the others as they end.
pub fn await_child(child: u32, reaps_others: bool) -> io::Result<Exit> {
    loop {
        match waitpid((!reaps_others).then(|| to_pid(child)), None) {
            Ok(WaitStatus::Exited(pid, code)) if pid == to_pid(child) => return Ok(Exit::Code(code)),
            Ok(WaitStatus::Signaled(pid, signal, _)) if pid == to_pid(child) => return Ok(Exit::Signal(signal as i32)),
            Ok(_) | Err(Errno::EINTR) => {}
            Err(error) => return Err(error.into()),
        }
    }
}

pub fn reap_ended() {
    while waitpid(None, Some(WaitPidFlag::WNOHANG)).is_ok_and(|status| status != WaitStatus::StillAlive) {}
}
