//! The line between the host and a probe or a warden: two named pipes, for this user only.
//!
//! One pipe would not do, because a blocked read holds up every write on the same handle.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::windows::io::{AsHandle, AsRawHandle, OwnedHandle};
use std::path::Path;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::net::windows::named_pipe::{NamedPipeServer, ServerOptions};
use windows_sys::Win32::System::Pipes::GetNamedPipeClientProcessId;

use super::pipes::waiting_bytes;
use super::security::Private;
use super::{Process, check};

/// The host's end. Dropping `down` tells the other end to go.
pub struct Line {
    pub up: NamedPipeServer,
    pub down: NamedPipeServer,
    pub caller: Caller,
}

/// Finds out who is at the other end.
pub struct Caller(OwnedHandle);

impl Line {
    pub fn create(address: &Path) -> io::Result<Self> {
        let mut private = Private::new()?;
        let mut options = ServerOptions::new();
        options.first_pipe_instance(true).max_instances(1).reject_remote_clients(true);
        // SAFETY: the attributes are valid, and outlive the call.
        let mut create = |way| unsafe {
            options.create_with_security_attributes_raw(pipe_name(address, way), (&raw mut private.0).cast())
        };
        let (up, down) = (create("up")?, create("down")?);
        Ok(Self { caller: Caller(up.as_handle().try_clone_to_owned()?), up, down })
    }

    /// Returns when `up` can be read.
    pub async fn accept(&self) -> io::Result<()> {
        self.down.connect().await?;
        self.up.connect().await
    }
}

/// What is still in the line of a process that has ended.
pub async fn last_words(up: &mut NamedPipeServer) -> Vec<u8> {
    /// The pipe's end comes at once, unless another process has got hold of it.
    const PATIENCE: Duration = Duration::from_millis(100);
    let mut words = Vec::new();
    let _ = tokio::time::timeout(PATIENCE, up.read_to_end(&mut words)).await;
    words
}

impl Caller {
    /// The process that has connected, or `None` if it has already gone.
    pub fn identify(self) -> Option<Process> {
        let mut pid = 0;
        // SAFETY: the handle is open, and the call writes one number.
        check(unsafe { GetNamedPipeClientProcessId(self.0.as_raw_handle(), &mut pid) }).ok()?;
        let process = Process::open(pid)?;
        // Still connected, so the pid was not reused in between.
        waiting_bytes(&self.0).is_ok().then_some(process)
    }
}

/// Connects from the far end, and returns the side to read and the side to write.
pub fn connect(address: &Path) -> io::Result<(File, File)> {
    let down = File::open(pipe_name(address, "down"))?;
    Ok((down, OpenOptions::new().write(true).open(pipe_name(address, "up"))?))
}

/// An address ends in the run's folder and two names in that, which the host made.
fn pipe_name(address: &Path, way: &str) -> String {
    let names: Vec<_> = address.iter().map(|name| name.to_string_lossy()).collect();
    format!(r"\\.\pipe\{}-{way}", names[names.len().saturating_sub(3)..].join("-"))
}
