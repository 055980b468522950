//! Windows: job objects, process handles, named pipes and consoles.

pub mod actor;
mod census;
pub mod command;
#[path = "../no_connections.rs"]
pub mod connections;
pub mod containment;
pub mod files;
pub mod host;
mod job;
pub mod line;
mod ntdll;
mod pipes;
mod process;
mod pseudoconsole;
mod security;
mod terminal;

use std::ffi::OsStr;
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{FromRawHandle, OwnedHandle};

pub use census::{holdings, process_table, share_stdin, time_queued};
pub use process::Process;
pub use terminal::Terminal;
use windows_sys::Win32::Foundation::{HANDLE, HANDLE_FLAG_INHERIT, INVALID_HANDLE_VALUE, SetHandleInformation};
use windows_sys::Win32::System::Console::{GetStdHandle, STD_ERROR_HANDLE, STD_INPUT_HANDLE, STD_OUTPUT_HANDLE};
use windows_sys::Win32::System::LibraryLoader::{GetModuleHandleW, GetProcAddress};
use windows_sys::core::BOOL;

use crate::model::contract::runner::Preset;
use crate::model::contract::types::{Signal, System};

pub const SYSTEM: System = System::Windows;

/// An interrupt is Ctrl-C or Ctrl-Break, a kill is `TerminateProcess`, and a stop suspends every thread.
pub fn has_signal(signal: Signal) -> bool {
    signal == Signal::Interrupt || can_send(signal)
}

/// A console's events go to a whole group, so the host cannot interrupt one process.
pub fn can_send(signal: Signal) -> bool {
    matches!(signal, Signal::Kill | Signal::Stop | Signal::Resume)
}

/// A console is no controlling terminal: a runner has to share its own with a command to interrupt that.
pub fn has_preset(preset: Preset) -> bool {
    preset != Preset::Terminal
}

/// Wine lacks a few things that a case may ask for, and a runner is not to blame for that.
pub fn is_wine() -> bool {
    // SAFETY: both names end in a NUL, and ntdll is always loaded.
    unsafe { GetProcAddress(GetModuleHandleW(wide("ntdll.dll").as_ptr()), c"wine_get_version".as_ptr().cast()) }
        .is_some()
}

/// There is no limit on handles that a run could reach.
pub fn raise_descriptor_limit() -> Option<(u64, u64)> {
    None
}

/// Orphans have no parent here.
pub fn is_init(_: u32) -> bool {
    false
}

pub fn signal_name(number: i32) -> String {
    format!("signal {number}")
}

fn check(succeeded: BOOL) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Takes what a call has just returned: a new handle, or either of the values for failure.
///
/// # Safety
/// Nothing else may own the handle.
unsafe fn owned(handle: HANDLE) -> io::Result<OwnedHandle> {
    if handle.is_null() || handle == INVALID_HANDLE_VALUE {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: it is open, and the caller gives it up.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

/// Text as the system takes it, with a NUL at the end.
fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

/// A child inherits every inheritable handle, whatever its own stdio is. After this it gets ours only if it is given them.
fn keep_stdio_private() {
    for stream in [STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE] {
        // SAFETY: clearing a flag does not affect whoever owns the handle, and fails if there is none.
        unsafe { SetHandleInformation(GetStdHandle(stream), HANDLE_FLAG_INHERIT, 0) };
    }
}
