//! A sandbox on Windows.

use std::fs;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::path::Path;
use std::process::Child;

use windows_sys::Win32::Foundation::WAIT_TIMEOUT;
use windows_sys::Win32::System::ProcessStatus::K32EnumProcesses;
use windows_sys::Win32::System::Threading::{
    OpenProcess, PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_SYNCHRONIZE, QueryFullProcessImageNameW,
    WaitForSingleObject,
};

use super::{Sandbox, binary};

/// They name the temp folder, the home and the cache.
pub const FOLDER_VARIABLES: [&str; 3] = ["TMP", "USERPROFILE", "LOCALAPPDATA"];

const PROGRAM: &str = "shell-contract.exe";

/// Each sandbox has its own copy of the program, so that a process's file says whose it is.
pub fn prepare(root: &Path) {
    fs::copy(binary(), root.join(PROGRAM)).unwrap();
}

/// The temp folder is this user's alone.
pub fn make_private(_: &Path) {}

pub fn own_binary(sandbox: &Sandbox) -> String {
    sandbox.path(PROGRAM).display().to_string()
}

pub fn end_host(host: &mut Child, _seed: u64) {
    host.kill().unwrap();
}

/// Hosts, wardens, reference runners and probes. A shell shows by keeping its folder from being removed.
pub fn processes(sandbox: &Sandbox) -> Vec<(i32, String)> {
    let mark = sandbox.root.path().file_name().unwrap().to_str().unwrap();
    let (mut pids, mut bytes) = (vec![0u32; 1 << 16], 0);
    // SAFETY: the call writes no more than it is told that there is room for.
    assert_ne!(unsafe { K32EnumProcesses(pids.as_mut_ptr(), size_of_val(&pids[..]) as u32, &mut bytes) }, 0);
    let all = pids[..bytes as usize / 4].iter().filter_map(|&pid| Some((pid.cast_signed(), file_of(pid)?)));
    all.filter(|(_, file)| file.contains(mark)).collect()
}

fn file_of(pid: u32) -> Option<String> {
    let (mut name, mut length) = ([0u16; 1024], 1024);
    // SAFETY: the handle is new, and the call writes at most `length` units.
    let is_running = unsafe {
        let process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_SYNCHRONIZE, 0, pid);
        let process = OwnedHandle::try_from(HandleOrNull::from_raw_handle(process)).ok()?;
        QueryFullProcessImageNameW(process.as_raw_handle(), 0, name.as_mut_ptr(), &mut length) != 0
            && WaitForSingleObject(process.as_raw_handle(), 0) == WAIT_TIMEOUT
    };
    is_running.then(|| String::from_utf16_lossy(&name[..length as usize]))
}
