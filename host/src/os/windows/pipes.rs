//! Anonymous pipes.

use std::fs::File;
use std::os::windows::io::AsRawHandle;
use std::time::{Duration, Instant};
use std::{io, ptr};

use windows_sys::Win32::System::Pipes::{CreatePipe, PeekNamedPipe};

use super::{check, owned};

const PIPE_BYTES: u32 = 64 << 10;

/// The end to read and the end to write.
pub fn pipe() -> io::Result<(File, File)> {
    let (mut reader, mut writer) = (ptr::null_mut(), ptr::null_mut());
    // SAFETY: the call makes two new handles.
    unsafe {
        check(CreatePipe(&mut reader, &mut writer, ptr::null(), PIPE_BYTES))?;
        Ok((owned(reader)?.into(), owned(writer)?.into()))
    }
}

/// Node's pipes are ordinary ones here.
pub fn socket_pipe() -> io::Result<(File, File)> {
    pipe()
}

/// How much can be read at once. It fails when the other end has closed and nothing is left.
pub(super) fn waiting_bytes(pipe: &impl AsRawHandle) -> io::Result<u32> {
    let (mut waiting, none) = (0, ptr::null_mut());
    // SAFETY: the handle is open, and the call writes one number.
    check(unsafe { PeekNamedPipe(pipe.as_raw_handle(), ptr::null_mut(), 0, none, &mut waiting, none) })?;
    Ok(waiting)
}

/// Waits until a read would not block. An anonymous pipe has no event for that.
pub fn is_readable(pipe: &File, patience: Duration) -> bool {
    let start = Instant::now();
    while matches!(waiting_bytes(pipe), Ok(0)) {
        if start.elapsed() >= patience {
            return false;
        }
        std::thread::sleep((start.elapsed() / 2).min(Duration::from_millis(50)).min(patience));
    }
    true
}
