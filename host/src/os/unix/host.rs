//! What the host and its workers do to their own process.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{SigHandler, SigSet, Signal as Native};
use tokio::signal::unix::{SignalKind, signal};

use crate::os::FileId;

/// The variables that a runner is given from the user's environment.
pub const PASSED_VARIABLES: [&str; 6] = ["PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "LD_LIBRARY_PATH"];

/// The variables that send a runner to its scratch folders, and settle what the user's would not.
pub fn scratch_variables(home: &Path, temp: &Path) -> Vec<(&'static str, String)> {
    let shell = if Path::new("/bin/bash").exists() { "/bin/bash" } else { "/bin/sh" };
    vec![
        ("HOME", home.display().to_string()),
        ("TMPDIR", temp.display().to_string()),
        ("SHELL", shell.to_owned()),
        // As under a user's shell. Without it bash takes Node's pipes, which are sockets, for a remote login, and reads
        // `.bashrc` for every command.
        ("SHLVL", "1".to_owned()),
        ("TERM", "xterm".to_owned()),
    ]
}

pub fn user_name() -> Option<String> {
    let user = nix::unistd::User::from_uid(nix::unistd::getuid()).ok().flatten();
    user.map(|user| user.name).or_else(|| std::env::var("USER").ok())
}

/// The system sets no bound of its own on the cases in progress.
pub fn most_cases() -> usize {
    usize::MAX
}

/// Caps this process's memory. macOS accepts the limit and does not enforce it for mapped memory.
pub fn cap_memory(bytes: u64) {
    let _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
    let _ = setrlimit(Resource::RLIMIT_DATA, bytes, bytes);
}

pub fn thread_cpu_time() -> std::time::Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call fills in `time`, or fails and leaves it.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    std::time::Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Undoes what a parent may have left that would hide a child's end, or a Ctrl-C.
pub fn reclaim_signals() {
    // SAFETY: the default action runs none of our code.
    let _ = unsafe { nix::sys::signal::signal(Native::SIGCHLD, SigHandler::SigDfl) };
    let _ = SigSet::empty().thread_set_mask();
}

/// Starts to listen for requests to stop. The future gives the status to exit with.
pub fn interruption() -> io::Result<impl Future<Output = u8> + Send + use<>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    Ok(async move {
        let number = tokio::select! {
            _ = interrupt.recv() => libc::SIGINT,
            _ = terminate.recv() => libc::SIGTERM,
            _ = hangup.recv() => libc::SIGHUP,
        };
        128 + number as u8
    })
}

/// The pipe that the host writes a runner's requests to.
pub fn pipe_id(pipe: &tokio::process::ChildStdin) -> Option<FileId> {
    let metadata = std::fs::File::from(pipe.as_fd().try_clone_to_owned().ok()?).metadata().ok()?;
    Some(FileId(metadata.dev(), metadata.ino()))
}
