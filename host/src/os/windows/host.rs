//! What the host and its workers do to their own process.

use std::io;
use std::path::Path;
use std::time::Duration;

use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};
use windows_sys::Win32::Foundation::FILETIME;
use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;
use windows_sys::Win32::System::Threading::{GetCurrentThread, GetThreadTimes};

use super::job::Job;
use super::keep_stdio_private;
use super::process::Times;
use crate::os::{FileId, cores};

/// A virtual environment has no `python3`, and that name may be a stub that opens the Store.
pub const PYTHON: &str = "python";

/// The variables that a runner is given from the user's environment.
pub const PASSED_VARIABLES: [&str; 16] = [
    "PATH",
    "PATHEXT",
    "COMSPEC",
    "SYSTEMROOT",
    "SYSTEMDRIVE",
    "WINDIR",
    "PROGRAMDATA",
    "PROGRAMFILES",
    "PROGRAMFILES(X86)",
    "PROGRAMW6432",
    "OS",
    "PROCESSOR_ARCHITECTURE",
    "NUMBER_OF_PROCESSORS",
    "TZ",
    // Without these PowerShell reads every module again, which can take longer than a bound.
    "PSMODULEANALYSISCACHEPATH",
    "PSMODULEPATH",
];

/// The variables that send a runner to its scratch folders, and settle what the user's would not.
pub fn scratch_variables(home: &Path, temp: &Path) -> Vec<(&'static str, String)> {
    let homes = ["HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"].map(|name| (name, home));
    let temps = ["TEMP", "TMP"].map(|name| (name, temp));
    let folders = homes.into_iter().chain(temps).map(|(name, folder)| (name, folder.display().to_string()));
    // Git Bash would rewrite a probe's arguments that look like paths, whatever the runner does.
    folders.chain([("MSYS2_ARG_CONV_EXCL", "*".to_owned())]).collect()
}

pub fn user_name() -> Option<String> {
    std::env::var("USERNAME").ok()
}

/// The most cases to have in progress. A process is dear to start here, so a case that looks idle often is not.
pub fn most_cases() -> usize {
    cores().max(2) * 2
}

/// Caps this process's memory. The job lasts for as long as it has a member.
pub fn cap_memory(bytes: u64) {
    let _ = Job::create(None, 0).and_then(|job| job.cap_memory(bytes as usize).and_then(|()| job.join()));
}

pub fn thread_cpu_time() -> Duration {
    let mut times = [FILETIME::default(); 4];
    let [started, ended, kernel, user] = &mut times;
    // SAFETY: the call fills in the four times, or fails and leaves them.
    unsafe { GetThreadTimes(GetCurrentThread(), started, ended, kernel, user) };
    Times::new(times).cpu
}

/// Undoes what a parent may have left that would hide a Ctrl-C, or hand the user's pipes to a runner.
pub fn reclaim_signals() {
    keep_stdio_private();
    // SAFETY: with no handler, the call only clears the flag that ignores Ctrl-C.
    unsafe { SetConsoleCtrlHandler(None, 0) };
}

/// Starts to listen for requests to stop. The future gives the status to exit with.
pub fn interruption() -> io::Result<impl Future<Output = u8> + Send + use<>> {
    let (mut interrupt, mut break_key, mut close) = (ctrl_c()?, ctrl_break()?, ctrl_close()?);
    Ok(async move {
        // The statuses of SIGINT and SIGHUP elsewhere.
        tokio::select! {
            _ = interrupt.recv() => 130,
            _ = break_key.recv() => 130,
            _ = close.recv() => 129,
        }
    })
}

/// A pipe has no identity here that its other end shares. `share_stdin` compares handles instead.
pub fn pipe_id(_: &tokio::process::ChildStdin) -> Option<FileId> {
    None
}
