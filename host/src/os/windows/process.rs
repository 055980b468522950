//! A stable identity for a process: while a handle is open, its id is not given to another.

use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::sync::watch;
use windows_sys::Win32::Foundation::{FILETIME, HANDLE, WAIT_TIMEOUT};
use windows_sys::Win32::System::Threading::{
    GetProcessTimes, INFINITE, OpenProcess, PROCESS_QUERY_INFORMATION, PROCESS_QUERY_LIMITED_INFORMATION,
    PROCESS_SUSPEND_RESUME, PROCESS_SYNCHRONIZE, PROCESS_TERMINATE, TerminateProcess, WaitForSingleObject,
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
    watcher: OnceLock<watch::Receiver<()>>,
}

impl Process {
    /// The caller must know that `pid` means the right process now, or check afterwards.
    pub fn open(pid: u32) -> Option<Self> {
        let watch = PROCESS_SYNCHRONIZE | PROCESS_QUERY_LIMITED_INFORMATION;
        let control = PROCESS_QUERY_INFORMATION | PROCESS_TERMINATE | PROCESS_SUSPEND_RESUME;
        let handle = open(pid, watch | control).or_else(|_| open(pid, watch)).ok()?;
        Some(Self {
            pid,
            started: times(&handle)?.started,
            handle,
            suspended: AtomicBool::new(false),
            watcher: OnceLock::new(),
        })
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
        let _ = self.watcher.get_or_init(|| self.watch()).clone().changed().await;
        while self.is_alive() {
            tokio::time::sleep(POLL).await;
        }
    }

    /// The channel closes when the process ends, or at once if there is no thread to wait for that. The system's
    /// thread pool is not used, because Wine 8 crashes if a wait there is given up just as it ends.
    fn watch(&self) -> watch::Receiver<()> {
        let (alive, watcher) = watch::channel(());
        let _ = self.handle.try_clone().and_then(|handle| {
            std::thread::Builder::new().spawn(move || {
                // SAFETY: the handle is open.
                unsafe { WaitForSingleObject(handle.as_raw_handle(), INFINITE) };
                drop(alive);
            })
        });
        watcher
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

#[cfg(test)]
mod tests {
    use std::task::{Context, Waker};

    use windows_sys::Win32::System::Threading::{CreateEventW, SetEvent};

    use super::*;

    /// An event stands for the process, since it takes many ends for one to fall in that moment.
    #[tokio::test]
    async fn a_wait_can_be_given_up_just_as_the_process_ends() {
        for _ in 0..3000 {
            // SAFETY: the call needs neither pointer, and returns a new handle.
            let handle = unsafe { owned(CreateEventW(std::ptr::null(), 1, 0, std::ptr::null())) }.unwrap();
            let process = Process { handle, ..Process::open(std::process::id()).unwrap() };
            let mut wait = Box::pin(process.ended());
            assert!(wait.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
            // SAFETY: the handle is open.
            check(unsafe { SetEvent(process.handle()) }).unwrap();
            drop(wait);
            process.ended().await;
        }
    }
}
