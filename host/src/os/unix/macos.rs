//! macOS: libproc and kqueue. There is no /proc, no pidfd and no subreaper.

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::time::Duration;
use std::{io, mem, ptr};

use nix::sys::signal::Signal as Native;
use nix::unistd::getsid;

use super::to_pid;
use crate::model::contract::types::System;
use crate::os::{Entry, Holdings};

pub const SYSTEM: System = System::Macos;
pub const DESCRIPTORS: &str = "/dev/fd";
pub const CACHE_FOLDER: &str = "Library/Caches";

/// From `sys/proc_info.h`, as is [`PipeInfo`].
const PROC_PIDFDPIPEINFO: i32 = 6;

/// `struct pipe_fdinfo`.
#[repr(C)]
struct PipeInfo {
    _file: [u64; 3],
    _stat: libc::vinfo_stat,
    handle: u64,
    _peer: u64,
    _status: [i32; 2],
}

/// Has libproc fill in a structure, and returns that if it came whole.
///
/// # Safety
/// `T` must be plain data, and `fill` must write no more than the size that it is given.
unsafe fn filled<T>(fill: impl FnOnce(*mut libc::c_void, i32) -> i32) -> Option<T> {
    // SAFETY: zero is valid for plain data.
    let mut value: T = unsafe { mem::zeroed() };
    (fill((&raw mut value).cast(), size_of::<T>() as i32) == size_of::<T>() as i32).then_some(value)
}

/// The same for a list. With no buffer, `fill` says how many bytes it needs.
///
/// # Safety
/// As for [`filled`].
unsafe fn listed<T>(fill: impl Fn(*mut libc::c_void, i32) -> i32) -> Vec<T> {
    // The list may grow between the two calls.
    let room = usize::try_from(fill(ptr::null_mut(), 0)).unwrap_or(0) / size_of::<T>() + 64;
    // SAFETY: zero is valid for plain data.
    let mut list: Vec<T> = std::iter::repeat_with(|| unsafe { mem::zeroed() }).take(room).collect();
    let bytes = fill(list.as_mut_ptr().cast(), size_of_val(&list[..]) as i32);
    list.truncate(usize::try_from(bytes).unwrap_or(0) / size_of::<T>());
    list
}

/// Only this user's processes can be read.
pub fn entry(pid: u32) -> Option<Entry> {
    // SAFETY: this flavour fills in a `proc_bsdinfo`. An argument of 1 makes it find zombies too.
    let info: libc::proc_bsdinfo =
        unsafe { filled(|into, size| libc::proc_pidinfo(pid.cast_signed(), libc::PROC_PIDTBSDINFO, 1, into, size)) }?;
    Some(Entry {
        pid,
        parent: info.pbi_ppid,
        group: info.pbi_pgid,
        // A zombie has no session to read.
        session: getsid(Some(to_pid(pid))).map_or(0, |session| session.as_raw().cast_unsigned()),
        started: info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec,
        zombie: info.pbi_status == libc::SZOMB,
        stopped: info.pbi_status == libc::SSTOP,
    })
}

pub fn is_init(pid: u32) -> bool {
    pid == 1
}

pub fn pids() -> impl Iterator<Item = u32> {
    const PROC_ALL_PIDS: u32 = 1;
    // SAFETY: the call fills in a list of pids.
    let pids: Vec<u32> = unsafe { listed(|into, size| libc::proc_listpids(PROC_ALL_PIDS, 0, into, size)) };
    pids.into_iter().filter(|&pid| pid > 0)
}

pub fn holdings(pid: u32) -> Holdings {
    let pid = pid.cast_signed();
    // SAFETY: the first call fills in the plain data of its flavour, or fails and leaves it. The second fills in
    // a list of `proc_fdinfo`.
    let (usage, descriptors) = unsafe {
        let mut usage: libc::rusage_info_v4 = mem::zeroed();
        libc::proc_pid_rusage(pid, libc::RUSAGE_INFO_V4, (&raw mut usage).cast());
        (usage, listed::<libc::proc_fdinfo>(|into, size| libc::proc_pidinfo(pid, libc::PROC_PIDLISTFDS, 0, into, size)))
    };
    Holdings {
        peak_memory_bytes: Some(usage.ri_lifetime_max_phys_footprint).filter(|&bytes| bytes > 0),
        descriptors: Some(descriptors.len() as u32).filter(|&count| count > 0),
        cpu: from_ticks(
            usage.ri_user_time + usage.ri_system_time + usage.ri_child_user_time + usage.ri_child_system_time,
        ),
        arguments: arguments(pid).unwrap_or_default(),
    }
}

/// This is not measured here, so no bound grows by it.
pub fn time_queued(_: u32) -> Duration {
    Duration::ZERO
}

/// Times are in ticks, which are nanoseconds only on Intel processors.
fn from_ticks(ticks: u64) -> Duration {
    unsafe extern "C" {
        fn mach_timebase_info(ratio: *mut [u32; 2]) -> i32;
    }
    let mut ratio = [1, 1];
    // SAFETY: the call fills in a numerator and a denominator.
    unsafe { mach_timebase_info(&mut ratio) };
    Duration::from_nanos(ticks.saturating_mul(ratio[0].into()) / u64::from(ratio[1].max(1)))
}

/// The kernel gives a count, the program's path, padding, the arguments, and then the environment.
fn arguments(pid: i32) -> Option<Vec<String>> {
    let read = |into: *mut u8, mut size: usize| {
        let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid];
        // SAFETY: the call writes at most `size` bytes, and with no buffer only says how many it needs.
        (unsafe { libc::sysctl(name.as_mut_ptr(), 3, into.cast(), &mut size, ptr::null_mut(), 0) } == 0).then_some(size)
    };
    // A buffer with no room to spare can be given the wrong part.
    let mut bytes = vec![0; read(ptr::null_mut(), 0)? + 64];
    let length = read(bytes.as_mut_ptr(), bytes.len())?;
    let (count, text) = bytes.get(..length)?.split_first_chunk()?;
    let words = text.split(|&byte| byte == 0).skip(1).skip_while(|word| word.is_empty());
    Some(
        words
            .take(u32::from_ne_bytes(*count) as usize)
            .map(|word| String::from_utf8_lossy(word).into_owned())
            .collect(),
    )
}

/// Whether two live processes have the same pipe as stdin.
pub fn share_stdin(one: u32, other: u32) -> bool {
    let pipe_of = |pid: u32| {
        // SAFETY: this flavour fills in a `pipe_fdinfo`, and fails for anything but a pipe.
        unsafe { filled(|into, size| libc::proc_pidfdinfo(pid.cast_signed(), 0, PROC_PIDFDPIPEINFO, into, size)) }
            .map(|pipe: PipeInfo| pipe.handle)
    };
    pipe_of(one).is_some_and(|pipe| pipe != 0 && Some(pipe) == pipe_of(other))
}

/// A queue that becomes readable when the process ends, and stays so because its event is never taken.
/// A zombie cannot be watched.
pub fn exit_watch(pid: u32) -> Option<OwnedFd> {
    let exit = libc::kevent {
        ident: pid as usize,
        filter: libc::EVFILT_PROC,
        flags: libc::EV_ADD,
        fflags: libc::NOTE_EXIT,
        data: 0,
        udata: ptr::null_mut(),
    };
    // SAFETY: kqueue returns a new descriptor that nothing else owns, and kevent reads one change.
    unsafe {
        let queue = OwnedFd::from_raw_fd(Some(libc::kqueue()).filter(|&queue| queue >= 0)?);
        (libc::kevent(queue.as_raw_fd(), &exit, 1, ptr::null_mut(), 0, ptr::null()) == 0).then_some(queue)
    }
}

/// A queue cannot carry a signal, so the caller checks the start time and uses the pid.
pub fn signal_watched(_watch: &OwnedFd, _signal: Native) -> Option<io::Result<()>> {
    None
}

/// Orphans always go to launchd.
pub fn adopt_orphans() -> bool {
    false
}

/// There is no parent-death signal.
pub fn tie_to_parent_thread() {}

/// Ends this process at an age. One that is stopped by then ends when it is resumed.
pub fn expire_after(age: Duration) {
    std::thread::spawn(move || {
        std::thread::sleep(age);
        let _ = nix::sys::signal::kill(nix::unistd::getpid(), Native::SIGKILL);
    });
}

/// The warden's core limit of 0 is all that there is.
pub fn forbid_core_dump() {}

#[used]
#[unsafe(link_section = "__DATA,__mod_init_func")]
static BEFORE_MAIN: extern "C" fn() = super::actor::record_start;
