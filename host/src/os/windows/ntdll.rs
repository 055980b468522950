//! The calls that only ntdll has, and the leading fields of what they return on a 64-bit system.

use std::ffi::c_void;

use windows_sys::Win32::Foundation::{HANDLE, NTSTATUS, STATUS_INFO_LENGTH_MISMATCH};

const PROCESS_BASIC_INFORMATION: u32 = 0;
const SYSTEM_PROCESS_INFORMATION: u32 = 5;
const SYSTEM_EXTENDED_HANDLE_INFORMATION: u32 = 64;

#[link(name = "ntdll", kind = "raw-dylib")]
unsafe extern "system" {
    pub fn NtSuspendProcess(process: HANDLE) -> NTSTATUS;
    pub fn NtResumeProcess(process: HANDLE) -> NTSTATUS;
    fn NtQueryInformationProcess(process: HANDLE, class: u32, into: *mut c_void, size: u32, used: *mut u32)
    -> NTSTATUS;
    fn NtQuerySystemInformation(class: u32, into: *mut c_void, size: u32, needed: *mut u32) -> NTSTATUS;
}

#[derive(Default)]
#[repr(C)]
pub struct Basics {
    _exit_status: usize,
    /// The address of its process environment block.
    pub peb: usize,
    _scheduling: [usize; 2],
    _pid: usize,
    pub parent: usize,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct ProcessRow {
    next_offset: u32,
    pub threads: u32,
    _counters: [u64; 3],
    pub created: u64,
    _times: [u64; 2],
    _name: [usize; 2],
    _priority: i32,
    pub pid: usize,
    pub parent: usize,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct HandleRow {
    _object: usize,
    pub pid: usize,
    pub handle: usize,
    _access: u32,
    _trace: u16,
    /// The same number for all objects of one type.
    pub kind: u16,
    _attributes: [u32; 2],
}

pub fn basics(process: HANDLE) -> Option<Basics> {
    let (mut basics, size) = (Basics::default(), size_of::<Basics>() as u32);
    // SAFETY: the call writes at most `size` bytes of plain data.
    let status = unsafe {
        NtQueryInformationProcess(process, PROCESS_BASIC_INFORMATION, (&raw mut basics).cast(), size, &mut 0)
    };
    (status >= 0).then_some(basics)
}

pub fn processes() -> Vec<ProcessRow> {
    let bytes = system_information(SYSTEM_PROCESS_INFORMATION);
    // SAFETY: a row is only integers.
    let at = |offset: usize| Some((offset, unsafe { read::<ProcessRow>(&bytes, offset) }?));
    let next = |(offset, row): &(usize, ProcessRow)| {
        if row.next_offset > 0 { at(offset + row.next_offset as usize) } else { None }
    };
    std::iter::successors(at(0), next).map(|(_, row)| row).collect()
}

/// Every open handle of every process.
pub fn handles() -> Vec<HandleRow> {
    let bytes = system_information(SYSTEM_EXTENDED_HANDLE_INFORMATION);
    // SAFETY: the count and the rows are only integers.
    unsafe {
        let offset = |index: usize| 2 * size_of::<usize>() + index * size_of::<HandleRow>();
        (0..read::<usize>(&bytes, 0).unwrap_or(0)).map_while(|index| read(&bytes, offset(index))).collect()
    }
}

/// # Safety
/// Any bytes must be a valid `T`.
unsafe fn read<T>(words: &[u64], offset: usize) -> Option<T> {
    let fits = offset + size_of::<T>() <= size_of_val(words);
    // SAFETY: it lies within the slice.
    fits.then(|| unsafe { words.as_ptr().byte_add(offset).cast::<T>().read_unaligned() })
}

/// In words, for their alignment. It is empty if the system refuses.
fn system_information(class: u32) -> Vec<u64> {
    let mut size: u32 = 256 << 10;
    loop {
        let (mut words, mut needed) = (vec![0u64; size.div_ceil(8) as usize], 0);
        // SAFETY: the call writes at most `size` bytes.
        match unsafe { NtQuerySystemInformation(class, words.as_mut_ptr().cast(), size, &mut needed) } {
            0.. => return words,
            STATUS_INFO_LENGTH_MISMATCH if size < 1 << 30 => size = size.max(needed).saturating_mul(2),
            _ => return Vec::new(),
        }
    }
}
