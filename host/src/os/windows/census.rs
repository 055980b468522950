//! What processes there are, and what each holds.

use std::collections::HashMap;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::time::Duration;
use std::{io, ptr};

use windows_sys::Win32::Foundation::{CompareObjectHandles, DUPLICATE_SAME_ACCESS, DuplicateHandle};
use windows_sys::Win32::System::Diagnostics::Debug::ReadProcessMemory;
use windows_sys::Win32::System::ProcessStatus::{K32GetProcessMemoryInfo, PROCESS_MEMORY_COUNTERS};
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, PROCESS_DUP_HANDLE, PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_VM_READ,
};

use super::process::{open, times};
use super::{check, ntdll, owned};
use crate::os::{Entry, Holdings};

/// Where the process environment block points to the start-up parameters, and where those hold stdin.
const PARAMETERS_OFFSET: usize = 0x20;
const STDIN_OFFSET: usize = 0x20;

pub fn process_table() -> Vec<Entry> {
    let rows: Vec<_> = ntdll::processes().into_iter().filter(|row| row.threads > 0).collect();
    let created: HashMap<usize, u64> = rows.iter().map(|row| (row.pid, row.created)).collect();
    let entry = |row: &ntdll::ProcessRow| {
        // An orphan keeps its parent's number, which a younger stranger may have by now.
        let has_parent = created.get(&row.parent).is_some_and(|&parents| parents <= row.created);
        super::process::entry(row.pid as u32, if has_parent { row.parent as u32 } else { 0 }, row.created)
    };
    rows.iter().map(entry).collect()
}

pub fn holdings(pid: u32) -> Holdings {
    let Ok(process) = open(pid, PROCESS_QUERY_LIMITED_INFORMATION) else { return Holdings::default() };
    let mut memory = PROCESS_MEMORY_COUNTERS::default();
    // SAFETY: the call fills in `memory`, or fails and leaves it.
    unsafe { K32GetProcessMemoryInfo(process.as_raw_handle(), &mut memory, size_of_val(&memory) as u32) };
    Holdings {
        peak_memory_bytes: Some(memory.PeakWorkingSetSize as u64).filter(|&bytes| bytes > 0),
        descriptors: open_files(pid),
        cpu: times(&process).map(|times| times.cpu).unwrap_or_default(),
        arguments: Vec::new(),
    }
}

/// This is not measured here, so no bound grows by it.
pub fn time_queued(_: u32) -> Duration {
    Duration::ZERO
}

/// Counts handles to files and pipes. Those to threads and events come and go with a runtime's pools.
fn open_files(pid: u32) -> Option<u32> {
    let (sample, _) = io::pipe().ok()?;
    let handles = ntdll::handles();
    let own = (std::process::id() as usize, sample.as_raw_handle().addr());
    let file = handles.iter().find(|row| (row.pid, row.handle) == own)?.kind;
    Some(handles.iter().filter(|row| row.pid == pid as usize && row.kind == file).count() as u32)
}

/// Whether two live processes have the very same stdin. Asking the pipe itself would wait behind a blocked read.
pub fn share_stdin(one: u32, other: u32) -> bool {
    let Some((one, other)) = stdin_of(one).zip(stdin_of(other)) else { return false };
    // SAFETY: both handles are open.
    unsafe { CompareObjectHandles(one.as_raw_handle(), other.as_raw_handle()) != 0 }
}

fn stdin_of(pid: u32) -> Option<OwnedHandle> {
    let process = open(pid, PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_VM_READ | PROCESS_DUP_HANDLE).ok()?;
    let process = process.as_raw_handle();
    let word_at = |address: usize| {
        let (mut word, address) = (0usize, ptr::without_provenance(address));
        // SAFETY: the call writes one word here, and checks the address there.
        check(unsafe { ReadProcessMemory(process, address, (&raw mut word).cast(), size_of::<usize>(), &mut 0) })
            .ok()?;
        Some(word)
    };
    let parameters = word_at(ntdll::basics(process)?.peb + PARAMETERS_OFFSET)?;
    let theirs = ptr::without_provenance_mut(word_at(parameters.checked_add(STDIN_OFFSET)?)?);
    let mut copy = ptr::null_mut();
    // SAFETY: the call checks their handle, and the copy is ours alone.
    unsafe {
        check(DuplicateHandle(process, theirs, GetCurrentProcess(), &mut copy, 0, 0, DUPLICATE_SAME_ACCESS)).ok()?;
        owned(copy).ok()
    }
}
