//! A sandbox on Linux and macOS.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Child, Command};

use super::{Sandbox, binary, signal};

/// They name the temp folder, the home and the cache.
pub const FOLDER_VARIABLES: [&str; 3] = ["TMPDIR", "HOME", "XDG_CACHE_HOME"];

/// A shell's `&` leaves SIGINT ignored. A host would inherit that, and rightly ignore the tests' Ctrl-C.
pub fn prepare(_root: &Path) {
    // SAFETY: the default action runs none of this program's code.
    unsafe { libc::signal(libc::SIGINT, libc::SIG_DFL) };
}

pub fn make_private(path: &Path) {
    fs::set_permissions(path, fs::Permissions::from_mode(if path.is_dir() { 0o700 } else { 0o600 })).unwrap();
}

pub fn own_binary(_: &Sandbox) -> String {
    binary()
}

pub fn end_host(host: &mut Child, seed: u64) {
    signal(host, [libc::SIGINT, libc::SIGTERM, libc::SIGKILL][seed as usize % 3]);
}

/// Each has the sandbox in its environment or arguments.
pub fn processes(sandbox: &Sandbox) -> Vec<(i32, String)> {
    let mark = sandbox.temp.display().to_string();
    let mark = mark.split(|c: char| !c.is_ascii()).next().unwrap();
    let with_environment = if cfg!(target_os = "macos") { "axwwE" } else { "axwwe" };
    // In a UTF-8 locale it takes several times as long.
    let table = Command::new("ps").args([with_environment, "-o", "pid=,command="]).env("LC_ALL", "C").output().unwrap();
    assert!(table.status.success(), "these tests need `ps`");
    let table = String::from_utf8_lossy(&table.stdout).into_owned();
    let rows = table.lines().filter(|row| row.contains(mark)).map(|row| row.trim().split_once(' ').unwrap());
    rows.map(|(pid, command)| (pid.parse().unwrap(), command.to_owned())).collect()
}
