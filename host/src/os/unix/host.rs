//! What the host and its workers do to their own process.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::task::Poll;

use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{SigHandler, SigSet, Signal as Native};
use tokio::signal::unix::{SignalKind, signal};

use crate::os::FileId;

pub const PYTHON: &str = "python3";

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

/// The most cases to have in progress. The limit on processes counts threads too, and does not hold for root.
pub fn most_cases() -> usize {
    const THREADS_PER_CASE: libc::rlim_t = 48;
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: the call fills in `limit`, or fails and leaves it.
    unsafe { libc::getrlimit(libc::RLIMIT_NPROC, &mut limit) };
    let fit = usize::try_from(limit.rlim_cur / THREADS_PER_CASE).unwrap_or(usize::MAX);
    if nix::unistd::geteuid().is_root() { usize::MAX } else { fit }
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

fn is_ignored(number: libc::c_int) -> bool {
    // SAFETY: with no new action, the call only fills in `action`, which is plain data.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(number, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Starts to listen for requests to stop. The future gives the status to exit with. A signal that is ignored, as
/// under `nohup`, stays so.
pub fn interruption() -> io::Result<impl Future<Output = u8> + Send + use<>> {
    let heeded = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP].into_iter().filter(|&number| !is_ignored(number));
    let mut listeners = heeded.map(|it| Ok((it, signal(SignalKind::from_raw(it))?))).collect::<io::Result<Vec<_>>>()?;
    Ok(std::future::poll_fn(move |context| {
        let mut arrivals =
            listeners.iter_mut().map(|(number, listener)| listener.poll_recv(context).map(|_| 128 + *number as u8));
        arrivals.find(Poll::is_ready).unwrap_or(Poll::Pending)
    }))
}

/// The pipe that the host writes a runner's requests to.
pub fn pipe_id(pipe: &tokio::process::ChildStdin) -> Option<FileId> {
    let metadata = std::fs::File::from(pipe.as_fd().try_clone_to_owned().ok()?).metadata().ok()?;
    Some(FileId(metadata.dev(), metadata.ino()))
}
