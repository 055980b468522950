//! What a probe does to itself.

use std::fs::{File, OpenOptions};
use std::io::{self, IsTerminal, Read};
use std::os::fd::{AsFd, AsRawFd, IntoRawFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};

use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal as Native, sigaction};
use nix::unistd;

pub use super::kernel::expire_after;
use super::{extra_descriptors, kernel, native, reset_signals};
use crate::model::contract::probes::Placement;
use crate::model::contract::types::{Channel, Signal};
use crate::os::{FileId, Inherited};

static PIPE_WAS_IGNORED: AtomicBool = AtomicBool::new(false);
static CAUGHT: AtomicI32 = AtomicI32::new(-1);

/// Runs before `main`, where Rust's runtime starts to ignore SIGPIPE.
pub(super) extern "C" fn record_start() {
    PIPE_WAS_IGNORED.store(is_ignored(Native::SIGPIPE), Ordering::Relaxed);
}

fn is_ignored(signal: Native) -> bool {
    // SAFETY: with a null new action, sigaction only fills in the old one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal as i32, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

fn set_action(signal: Native, handler: SigHandler) {
    // SAFETY: the only handler ever passed is `on_signal`, which is async-signal-safe.
    let _ = unsafe { sigaction(signal, &SigAction::new(handler, SaFlags::SA_RESTART, SigSet::empty())) };
}

/// A fork makes the parent in between here, so this program never has that part.
pub fn leave_if_go_between() {}

/// Undoes what Rust's runtime did before `main`, and describes the state that the runner left.
pub fn restore_inherited() -> Inherited {
    if !PIPE_WAS_IGNORED.load(Ordering::Relaxed) {
        set_action(Native::SIGPIPE, SigHandler::SigDfl);
    }
    set_action(Native::SIGSEGV, SigHandler::SigDfl);
    let mask = SigSet::thread_get_mask().unwrap_or_else(|_| SigSet::empty());
    let those =
        |test: &dyn Fn(Native) -> bool| Signal::ALL.into_iter().filter(|&signal| test(native(signal))).collect();
    Inherited {
        ignored: those(&is_ignored),
        blocked: those(&|signal| mask.contains(signal)),
        extra_descriptors: extra_descriptors().len() as u32,
    }
}

extern "C" fn on_signal(number: i32) {
    let (byte, errno) = (number as u8, nix::errno::Errno::last_raw());
    // SAFETY: write is async-signal-safe, and the descriptor is never closed.
    unsafe { libc::write(CAUGHT.load(Ordering::Relaxed), (&raw const byte).cast(), 1) };
    nix::errno::Errno::set_raw(errno);
}

/// The signals that were passed to [`catch`], as they arrive. Call it once, first.
pub fn caught_signals() -> io::Result<impl Iterator<Item = Signal> + Send> {
    let (reader, writer) = io::pipe()?;
    CAUGHT.store(writer.into_raw_fd(), Ordering::Relaxed);
    let numbers = io::BufReader::new(reader).bytes().map_while(Result::ok);
    Ok(numbers.filter_map(|number| Signal::ALL.into_iter().find(|&signal| native(signal) as u8 == number)))
}

pub fn catch(signal: Signal) {
    set_action(native(signal), SigHandler::Handler(on_signal));
}

pub fn die(signal: Signal) {
    kernel::forbid_core_dump();
    reset_signals();
    let _ = nix::sys::signal::raise(native(signal));
}

/// An unbuffered handle to stdout or stderr.
pub fn output(channel: Channel) -> io::Result<File> {
    let copy = match channel {
        Channel::Stdout => io::stdout().as_fd().try_clone_to_owned(),
        Channel::Stderr => io::stderr().as_fd().try_clone_to_owned(),
    };
    copy.map(File::from)
}

/// The same, opened by name as a shell's `>` would.
pub fn output_by_path(channel: Channel) -> io::Result<File> {
    let path = match channel {
        Channel::Stdout => "/dev/stdout",
        Channel::Stderr => "/dev/stderr",
    };
    OpenOptions::new().write(true).truncate(true).open(path)
}

/// An unbuffered handle to stdin.
pub fn input() -> io::Result<File> {
    io::stdin().as_fd().try_clone_to_owned().map(File::from)
}

/// Stdin, if that is a pipe or a socket.
pub fn stdin_id() -> Option<FileId> {
    let stdin = input().ok()?.metadata().ok()?;
    (stdin.file_type().is_fifo() || stdin.file_type().is_socket()).then(|| FileId(stdin.dev(), stdin.ino()))
}

/// Lets go of stdout and stderr, leaving their numbers taken.
pub fn close_output() -> io::Result<()> {
    let null = OpenOptions::new().write(true).open("/dev/null")?;
    unistd::dup2_stdout(&null)?;
    Ok(unistd::dup2_stderr(&null)?)
}

/// Whether stdin, stdout and stderr are terminals.
pub fn terminals() -> [bool; 3] {
    [io::stdin().is_terminal(), io::stdout().is_terminal(), io::stderr().is_terminal()]
}

pub fn controlling_terminal() -> io::Result<File> {
    OpenOptions::new().read(true).write(true).open("/dev/tty")
}

pub fn keyboard() -> io::Result<File> {
    controlling_terminal()
}

/// Starting a process opens no window here.
pub fn has_window() -> bool {
    false
}

pub fn take_terminal() -> io::Result<()> {
    let terminal = controlling_terminal()?;
    set_action(Native::SIGTTOU, SigHandler::SigIgn);
    // A session's leader cannot change group, and already has one of its own.
    let _ = unistd::setpgid(unistd::Pid::from_raw(0), unistd::Pid::from_raw(0));
    Ok(unistd::tcsetpgrp(&terminal, unistd::getpgrp())?)
}

/// Rows times columns of the terminal on stdout.
pub fn terminal_cells() -> u32 {
    let mut size = libc::winsize { ws_row: 0, ws_col: 0, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: the call fills in `size`, or fails and leaves it.
    unsafe { libc::ioctl(io::stdout().as_raw_fd(), libc::TIOCGWINSZ, &mut size) };
    u32::from(size.ws_row) * u32::from(size.ws_col)
}

/// Starts a child that the probe never waits for.
pub fn spawn(mut command: Command, placement: Placement) -> io::Result<()> {
    let new_session = matches!(placement, Placement::NewSession | Placement::Daemon);
    let orphan = matches!(placement, Placement::Orphan | Placement::Daemon);
    if placement == Placement::NewGroup {
        command.process_group(0);
    }
    if new_session || orphan {
        // SAFETY: setsid, fork and _exit are async-signal-safe.
        unsafe {
            command.pre_exec(move || {
                if new_session {
                    unistd::setsid()?;
                }
                if orphan && unistd::fork()?.is_parent() {
                    libc::_exit(0);
                }
                Ok(())
            });
        }
    }
    let mut child = command.spawn()?;
    if orphan {
        child.wait()?;
    }
    Ok(())
}

/// Only for a process that has one thread.
pub fn umask() -> u32 {
    let mask = nix::sys::stat::umask(nix::sys::stat::Mode::empty());
    nix::sys::stat::umask(mask);
    // The type is narrower on macOS.
    #[allow(clippy::useless_conversion)]
    mask.bits().into()
}

/// Each soft limit that a command could run into, by its option of `ulimit`.
pub fn limits() -> Vec<(char, u64)> {
    use nix::sys::resource::Resource::*;
    let resources = [
        ('d', RLIMIT_DATA),
        ('f', RLIMIT_FSIZE),
        ('n', RLIMIT_NOFILE),
        ('s', RLIMIT_STACK),
        ('t', RLIMIT_CPU),
        ('v', RLIMIT_AS),
    ];
    let soft = |(option, resource)| Some((option, nix::sys::resource::getrlimit(resource).ok()?.0));
    resources.into_iter().filter_map(soft).collect()
}
