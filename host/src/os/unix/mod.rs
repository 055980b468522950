//! What Linux and macOS share. What they do not is in `kernel`, a file for each.

pub mod actor;
#[cfg(not(helper))]
pub mod command;
#[cfg(not(helper))]
#[cfg_attr(target_os = "macos", path = "../no_connections.rs")]
pub mod connections;
pub mod containment;
pub mod files;
#[cfg(helper)]
pub mod helper;
#[cfg(not(helper))]
pub mod host;
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(not(target_os = "macos"), path = "linux.rs")]
mod kernel;
pub mod line;
mod process;
#[cfg(not(helper))]
mod terminal;

use nix::sys::signal::Signal as Native;
use nix::unistd::Pid;

#[cfg(not(helper))]
pub use kernel::time_queued;
pub use kernel::{SYSTEM, holdings, is_init, share_stdin};
pub use process::Process;
#[cfg(not(helper))]
pub use terminal::Terminal;

use crate::model::contract::types::Signal;

fn native(signal: Signal) -> Native {
    match signal {
        Signal::Hangup => Native::SIGHUP,
        Signal::Interrupt => Native::SIGINT,
        Signal::Quit => Native::SIGQUIT,
        Signal::Terminate => Native::SIGTERM,
        Signal::Kill => Native::SIGKILL,
        Signal::BrokenPipe => Native::SIGPIPE,
        Signal::Crash => Native::SIGSEGV,
        Signal::User => Native::SIGUSR1,
        Signal::Stop => Native::SIGSTOP,
        Signal::Resume => Native::SIGCONT,
    }
}

pub fn signal_name(number: i32) -> String {
    Native::try_from(number).map_or_else(|_| format!("signal {number}"), |signal| signal.as_str().to_owned())
}

fn to_pid(pid: u32) -> Pid {
    Pid::from_raw(pid.cast_signed())
}

/// The numbers of this process's open descriptors above 2.
fn extra_descriptors() -> Vec<i32> {
    let listed: Vec<i32> = match std::fs::read_dir(kernel::DESCRIPTORS) {
        Ok(entries) => entries.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect(),
        Err(_) => (0..1024).collect(),
    };
    // SAFETY: F_GETFD only reads a flag. It fails for the listing's own descriptor, now closed.
    listed.into_iter().filter(|&fd| fd > 2 && unsafe { libc::fcntl(fd, libc::F_GETFD) } != -1).collect()
}

/// Gives every signal its default action and unblocks it. It is safe between fork and exec.
fn reset_signals() {
    for number in 1..=64 {
        // SAFETY: the default action runs none of our code. Numbers that cannot be set only fail.
        unsafe { libc::signal(number, libc::SIG_DFL) };
    }
    let _ = nix::sys::signal::SigSet::empty().thread_set_mask();
}

/// Waits until a read of `fd` would not block.
fn poll_readable(fd: std::os::fd::BorrowedFd<'_>, patience: std::time::Duration) -> bool {
    use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
    let timeout = PollTimeout::try_from(patience).unwrap_or(PollTimeout::MAX);
    poll(&mut [PollFd::new(fd, PollFlags::POLLIN)], timeout).is_ok_and(|ready| ready > 0)
}

/// Raises the limit on descriptors as far as is useful. Returns the old limit and the new.
pub fn raise_descriptor_limit() -> Option<(u64, u64)> {
    use nix::sys::resource::{Resource, getrlimit, setrlimit};
    let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE).ok()?;
    // macOS refuses more than this, whatever the hard limit says.
    let wanted = hard.min(10_240).max(soft);
    let raised = setrlimit(Resource::RLIMIT_NOFILE, wanted, hard).is_ok();
    Some((soft, if raised { wanted } else { soft }))
}

pub fn has_signal(_: Signal) -> bool {
    true
}

pub fn is_wine() -> bool {
    false
}

pub fn can_send(_: Signal) -> bool {
    true
}

#[cfg(not(helper))]
pub fn has_preset(_: crate::model::contract::runner::Preset) -> bool {
    true
}

pub fn process_table() -> Vec<crate::os::Entry> {
    kernel::pids().filter_map(kernel::entry).collect()
}
