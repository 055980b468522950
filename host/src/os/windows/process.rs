//! A stable identity for a process: while a handle is open, its id is not given to another.

use std::ffi::c_void;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{io, ptr};

use tokio::sync::Notify;
use windows_sys::Win32::Foundation::{FILETIME, HANDLE, INVALID_HANDLE_VALUE, WAIT_TIMEOUT};
use windows_sys::Win32::System::Threading::{
    GetProcessTimes, INFINITE, OpenProcess, PROCESS_QUERY_INFORMATION, PROCESS_QUERY_LIMITED_INFORMATION,
    PROCESS_SUSPEND_RESUME, PROCESS_SYNCHRONIZE, PROCESS_TERMINATE, RegisterWaitForSingleObject, TerminateProcess,
    UnregisterWaitEx, WT_EXECUTEINWAITTHREAD, WT_EXECUTEONLYONCE, WaitForSingleObject,
};

use super::{check, ntdll, owned};
use crate::model::contract::types::Signal;
use crate::os::Entry;

/// The exit code of a process that is ended by force, as `taskkill /f` gives it.
pub const KILLED: u32 = 1;
/// How often to look if the system will not say when a process ends.
const POLL: Duration = Duration::from_millis(5);

#[derive(Debug)]
pub struct Process {
    pid: u32,
    started: u64,
    handle: OwnedHandle,
    /// Suspensions add up, where a second SIGSTOP does nothing.
    suspended: AtomicBool,
}

impl Process {
    /// The caller must know that `pid` means the right process now, or check afterwards.
    pub fn open(pid: u32) -> Option<Self> {
        let watch = PROCESS_SYNCHRONIZE | PROCESS_QUERY_LIMITED_INFORMATION;
        let control = PROCESS_QUERY_INFORMATION | PROCESS_TERMINATE | PROCESS_SUSPEND_RESUME;
        let handle = open(pid, watch | control).or_else(|_| open(pid, watch)).ok()?;
        Some(Self { pid, started: times(&handle)?.started, handle, suspended: AtomicBool::new(false) })
    }

    /// The process of this row, unless it has gone and its pid is another's.
    pub fn of(entry: &Entry) -> Option<Self> {
        Self::open(entry.pid).filter(|process| process.started == entry.started)
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    pub(super) fn handle(&self) -> HANDLE {
        self.handle.as_raw_handle()
    }

    pub fn entry(&self) -> Option<Entry> {
        let parent = ntdll::basics(self.handle())?.parent as u32;
        let stopped = self.suspended.load(Ordering::Relaxed);
        self.is_alive().then(|| Entry { stopped, ..entry(self.pid, parent, self.started) })
    }

    pub fn is_alive(&self) -> bool {
        // SAFETY: the handle is open.
        unsafe { WaitForSingleObject(self.handle(), 0) == WAIT_TIMEOUT }
    }

    pub fn signal(&self, signal: Signal) -> io::Result<()> {
        let suspends = signal == Signal::Stop;
        let change = match signal {
            // SAFETY: the handle is open.
            Signal::Kill => return check(unsafe { TerminateProcess(self.handle(), KILLED) }),
            Signal::Stop => ntdll::NtSuspendProcess,
            Signal::Resume => ntdll::NtResumeProcess,
            _ => return Err(io::ErrorKind::Unsupported.into()),
        };
        // SAFETY: the handle is open.
        if self.suspended.load(Ordering::Relaxed) != suspends && unsafe { change(self.handle()) } < 0 {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        self.suspended.store(suspends, Ordering::Relaxed);
        Ok(())
    }

    pub async fn ended(&self) {
        if let Some(wait) = Wait::register(self) {
            wait.ended.notified().await;
        }
        while self.is_alive() {
            tokio::time::sleep(POLL).await;
        }
    }
}

/// A wait in the system's thread pool. It is never kept beyond the handle that it waits on.
struct Wait {
    registration: usize,
    ended: Box<Notify>,
}

impl Wait {
    fn register(process: &Process) -> Option<Self> {
        unsafe extern "system" fn notify(ended: *mut c_void, _timed_out: u8) {
            // SAFETY: the `Notify` is freed only once the wait is unregistered.
            unsafe { &*ended.cast::<Notify>() }.notify_one();
        }
        let (ended, mut registration) = (Box::new(Notify::new()), ptr::null_mut());
        let (context, flags) = ((&raw const *ended).cast(), WT_EXECUTEINWAITTHREAD | WT_EXECUTEONLYONCE);
        // SAFETY: the handle and the context outlive the registration.
        check(unsafe {
            RegisterWaitForSingleObject(&mut registration, process.handle(), Some(notify), context, INFINITE, flags)
        })
        .ok()?;
        Some(Self { registration: registration.expose_provenance(), ended })
    }
}

impl Drop for Wait {
    fn drop(&mut self) {
        // SAFETY: it is registered, and this value makes the call wait for a callback that is running.
        unsafe { UnregisterWaitEx(ptr::with_exposed_provenance_mut(self.registration), INVALID_HANDLE_VALUE) };
    }
}

/// Windows has no zombies, and no groups or sessions that another process can read.
pub fn entry(pid: u32, parent: u32, started: u64) -> Entry {
    Entry { pid, parent, group: pid, session: pid, started, zombie: false, stopped: false }
}

pub fn open(pid: u32, access: u32) -> io::Result<OwnedHandle> {
    // SAFETY: the call takes no pointer, and returns a new handle.
    unsafe { owned(OpenProcess(access, 0, pid)) }
}

pub struct Times {
    pub started: u64,
    pub cpu: Duration,
}

impl Times {
    /// From the four times that the system keeps for a process or a thread, in tenths of a microsecond.
    pub fn new(times: [FILETIME; 4]) -> Self {
        let [started, _, kernel, user] =
            times.map(|time| u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime));
        Self { started, cpu: Duration::from_micros((kernel + user) / 10) }
    }
}

pub fn times(process: &OwnedHandle) -> Option<Times> {
    let mut times = [FILETIME::default(); 4];
    let [started, ended, kernel, user] = &mut times;
    // SAFETY: the handle is open, and the call fills in the four times.
    check(unsafe { GetProcessTimes(process.as_raw_handle(), started, ended, kernel, user) }).ok()?;
    Some(Times::new(times))
}
