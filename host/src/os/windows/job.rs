//! A job object: a set of processes that their descendants are born into.

use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::{io, ptr};

use windows_sys::Win32::Foundation::{ERROR_ALREADY_EXISTS, GetLastError, HANDLE, SetLastError};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, IsProcessInJob, JOB_OBJECT_LIMIT, JOB_OBJECT_LIMIT_PROCESS_MEMORY,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectBasicProcessIdList, JobObjectExtendedLimitInformation,
    OpenJobObjectW, QueryInformationJobObject, SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::SystemServices::JOB_OBJECT_QUERY;
use windows_sys::Win32::System::Threading::GetCurrentProcess;

use super::process::KILLED;
use super::{Process, check, owned, wide};

/// More than any runner has at once.
const MAX_MEMBERS: usize = 4096;

#[derive(Debug)]
pub struct Job(OwnedHandle);

impl Job {
    pub fn create(name: Option<&str>, flags: JOB_OBJECT_LIMIT) -> io::Result<Self> {
        let name = name.map(wide);
        // SAFETY: the name outlives the call, which returns a new handle.
        let (job, existed) = unsafe {
            SetLastError(0);
            let job = owned(CreateJobObjectW(ptr::null(), name.as_ref().map_or(ptr::null(), Vec::as_ptr)))?;
            (Self(job), GetLastError() == ERROR_ALREADY_EXISTS)
        };
        if existed {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        job.limit(flags, 0).map(|()| job)
    }

    /// Opens another process's job, only to look at it.
    pub fn open(name: &str) -> io::Result<Self> {
        // SAFETY: the name outlives the call, which returns a new handle.
        unsafe { owned(OpenJobObjectW(JOB_OBJECT_QUERY, 0, wide(name).as_ptr())) }.map(Self)
    }

    pub fn cap_memory(&self, bytes: usize) -> io::Result<()> {
        self.limit(JOB_OBJECT_LIMIT_PROCESS_MEMORY, bytes)
    }

    fn limit(&self, flags: JOB_OBJECT_LIMIT, memory: usize) -> io::Result<()> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION { ProcessMemoryLimit: memory, ..Default::default() };
        limits.BasicLimitInformation.LimitFlags = flags;
        let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
        // SAFETY: the handle is open, and the call reads `size` bytes.
        check(unsafe { SetInformationJobObject(self.0.as_raw_handle(), class, (&raw const limits).cast(), size) })
    }

    pub fn add(&self, process: HANDLE) -> io::Result<()> {
        // SAFETY: the call checks both handles.
        check(unsafe { AssignProcessToJobObject(self.0.as_raw_handle(), process) })
    }

    /// Adds this process. If that is in a job already, this one nests inside it.
    pub fn join(&self) -> io::Result<()> {
        // SAFETY: the call only returns a constant.
        self.add(unsafe { GetCurrentProcess() })
    }

    pub fn terminate(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.0.as_raw_handle(), KILLED) };
    }

    /// Its live processes, those of nested jobs too.
    pub fn members(&self) -> Vec<Process> {
        #[repr(C)]
        struct List {
            _assigned: u32,
            listed: u32,
            pids: [usize; MAX_MEMBERS],
        }
        let mut list = List { _assigned: 0, listed: 0, pids: [0; MAX_MEMBERS] };
        let (class, size) = (JobObjectBasicProcessIdList, size_of::<List>() as u32);
        // SAFETY: the handle is open, and the call writes at most `size` bytes of plain data.
        unsafe { QueryInformationJobObject(self.0.as_raw_handle(), class, (&raw mut list).cast(), size, &mut 0) };
        let listed = list.pids.iter().take(list.listed as usize).filter_map(|&pid| Process::open(pid as u32));
        // A pid may have passed to a stranger since the list was made.
        listed.filter(|process| self.holds(process) && process.is_alive()).collect()
    }

    fn holds(&self, process: &Process) -> bool {
        let mut is_member = 0;
        // SAFETY: both handles are open.
        unsafe { IsProcessInJob(process.handle(), self.0.as_raw_handle(), &mut is_member) };
        is_member != 0
    }
}
