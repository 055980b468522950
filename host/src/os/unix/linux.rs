//! Linux: /proc, pidfd and the child subreaper.

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::time::Duration;
use std::{fs, io, ptr};

use nix::sys::prctl;
use nix::sys::signal::Signal as Native;

use crate::model::contract::types::System;
use crate::os::{Entry, FileId, Holdings};

pub const SYSTEM: System = System::Linux;
pub const DESCRIPTORS: &str = "/proc/self/fd";
pub const CACHE_FOLDER: &str = ".cache";

pub fn entry(pid: u32) -> Option<Entry> {
    use io::Read;
    let mut stat = [0; 1024];
    let length = fs::File::open(format!("/proc/{pid}/stat")).ok()?.read(&mut stat).ok()?;
    // The name before the last parenthesis is the process's own choice, and can hold anything.
    let after_name = memchr::memrchr(b')', &stat[..length])? + 1;
    let fields: Vec<&str> = str::from_utf8(&stat[after_name..length]).ok()?.split_whitespace().take(20).collect();
    Some(Entry {
        pid,
        parent: fields.get(1)?.parse().ok()?,
        group: fields.get(2)?.parse().ok()?,
        session: fields.get(3)?.parse().ok()?,
        started: fields.get(19)?.parse().ok()?,
        // A process whose first thread has gone reads as a zombie while the others run.
        zombie: matches!(fields[0], "Z" | "X") && matches!(fields[17], "0" | "1"),
        stopped: fields[0] == "T",
    })
}

pub fn pids() -> impl Iterator<Item = u32> {
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(|name| name.file_name().to_str()?.parse().ok())
}

pub fn holdings(pid: u32) -> Holdings {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let peak_kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
    let command_line = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    let times = stat.rsplit(')').next().unwrap_or("").split_whitespace().skip(11).take(4);
    // A process gives its memory back, and its arguments with that, well before it counts as ended.
    let is_exiting = !status.is_empty() && command_line.is_empty();
    Holdings {
        // In hundredths of a second, on every architecture that wasmtime supports.
        cpu: Duration::from_millis(times.filter_map(|ticks| ticks.parse::<u64>().ok()).sum::<u64>() * 10),
        peak_memory_bytes: peak_kib.map(|kib: u64| kib * 1024).or(is_exiting.then_some(0)),
        descriptors: fs::read_dir(format!("/proc/{pid}/fd")).ok().map(|entries| entries.count() as u32),
        arguments: String::from_utf8_lossy(&command_line).split('\0').map(str::to_owned).collect(),
    }
}

/// The longest that any one of its threads has waited, in all, for a processor to be free.
#[cfg(not(helper))]
pub fn time_queued(pid: u32) -> Duration {
    let of_thread = |thread: fs::DirEntry| {
        fs::read_to_string(thread.path().join("schedstat")).ok()?.split_whitespace().nth(1)?.parse().ok()
    };
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    Duration::from_nanos(threads.filter_map(of_thread).max().unwrap_or(0))
}

/// Whether it is the first process of its own PID namespace.
pub fn is_init(pid: u32) -> bool {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    pid == 1 || status.lines().any(|line| line.starts_with("NSpid:") && line.ends_with("\t1"))
}

/// Whether two live processes have the same pipe or socket as stdin.
pub fn share_stdin(one: u32, other: u32) -> bool {
    stdin_of(one).is_some_and(|stdin| Some(stdin) == stdin_of(other))
}

fn stdin_of(pid: u32) -> Option<FileId> {
    let stdin = fs::metadata(format!("/proc/{pid}/fd/0")).ok()?;
    (stdin.file_type().is_fifo() || stdin.file_type().is_socket()).then(|| FileId(stdin.dev(), stdin.ino()))
}

/// A descriptor that becomes readable when the process ends. Old kernels and some containers refuse it.
pub fn exit_watch(pid: u32) -> Option<OwnedFd> {
    // SAFETY: pidfd_open takes no pointer, and returns a new descriptor that nothing else owns.
    unsafe {
        let fd = libc::syscall(libc::SYS_pidfd_open, pid, 0);
        (fd >= 0).then(|| OwnedFd::from_raw_fd(fd as i32))
    }
}

/// Signals through the watch. `None` means that the system cannot, and the caller must use the pid.
pub fn signal_watched(watch: &OwnedFd, signal: Native) -> Option<io::Result<()>> {
    // SAFETY: the descriptor is open, and a null `info` is allowed.
    let sent = unsafe {
        libc::syscall(libc::SYS_pidfd_send_signal, watch.as_raw_fd(), signal as i32, ptr::null::<libc::siginfo_t>(), 0)
    };
    let error = io::Error::last_os_error();
    match (sent, error.raw_os_error()) {
        (0, _) => Some(Ok(())),
        (_, Some(libc::ENOSYS | libc::EPERM)) => None,
        _ => Some(Err(error)),
    }
}

/// Makes orphans among this process's descendants its own children, and says whether it could.
pub fn adopt_orphans() -> bool {
    prctl::set_child_subreaper(true).is_ok()
}

pub fn tie_to_parent_thread() {
    let _ = prctl::set_pdeathsig(Native::SIGTERM);
}

/// Has the kernel kill this process at an age, even if it is stopped by then.
pub fn expire_after(age: Duration) {
    // SAFETY: both structures are plain data, fully set, and outlive the calls.
    unsafe {
        let mut event: libc::sigevent = std::mem::zeroed();
        event.sigev_notify = libc::SIGEV_SIGNAL;
        event.sigev_signo = libc::SIGKILL;
        let mut when: libc::itimerspec = std::mem::zeroed();
        when.it_value.tv_sec = age.as_secs() as _;
        let mut timer: libc::timer_t = std::mem::zeroed();
        if libc::timer_create(libc::CLOCK_MONOTONIC, &mut event, &mut timer) == 0 {
            libc::timer_settime(timer, 0, &when, ptr::null_mut());
        } else {
            libc::alarm(age.as_secs() as u32);
        }
    }
}

/// Keeps a crash from reaching a core handler, which a core limit of 0 alone does not.
pub fn forbid_core_dump() {
    let _ = prctl::set_dumpable(false);
}

#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = super::actor::record_start;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_that_has_given_its_memory_back_holds_none() {
        let mut child = std::process::Command::new("true").spawn().unwrap();
        let flags = nix::sys::wait::WaitPidFlag::WEXITED | nix::sys::wait::WaitPidFlag::WNOWAIT;
        nix::sys::wait::waitid(nix::sys::wait::Id::Pid(nix::unistd::Pid::from_raw(child.id().cast_signed())), flags)
            .unwrap();
        assert_eq!(holdings(child.id()).peak_memory_bytes, Some(0));
        child.wait().unwrap();
        assert!(holdings(std::process::id()).peak_memory_bytes > Some(0));
    }
}
