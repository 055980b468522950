//! The line between the host and a probe or a warden: a pair of FIFOs and a lock file.
//!
//! Sandboxes refuse sockets and hide pids, but a FIFO passes through them, and the owner of an
//! fcntl lock reads as the true pid.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::stat::Mode;
#[cfg(not(helper))]
use tokio::net::unix::pipe;

use super::Process;

/// The host's end. Dropping `down` tells the other end to go.
#[cfg(not(helper))]
pub struct Line {
    pub up: pipe::Receiver,
    pub down: pipe::Sender,
    pub caller: Caller,
}

/// Finds out who is at the other end.
pub struct Caller {
    lock: PathBuf,
    /// Keeps `up` from reading as ended before anyone has opened it.
    _placeholder: File,
}

/// The side to read and the side to write, neither of which blocks.
fn create(address: &Path) -> io::Result<(File, File, Caller)> {
    File::create_new(address)?;
    let [up, down] = ["up", "down"].map(|way| address.with_extension(way));
    for fifo in [&up, &down] {
        nix::unistd::mkfifo(fifo, Mode::S_IRUSR | Mode::S_IWUSR)?;
    }
    let receiver = open(&up, true, false)?;
    let caller = Caller { lock: address.to_owned(), _placeholder: open(&up, false, true)? };
    Ok((receiver, open(&down, true, true)?, caller))
}

#[cfg(helper)]
pub fn create_blocking(address: &Path) -> io::Result<(File, File, Caller)> {
    let (up, down, caller) = create(address)?;
    Ok((blocking(up)?, blocking(down)?, caller))
}

#[cfg(not(helper))]
impl Line {
    pub fn create(address: &Path) -> io::Result<Self> {
        let (up, down, caller) = create(address)?;
        Ok(Self {
            up: pipe::Receiver::from_file_unchecked(up)?,
            down: pipe::Sender::from_file_unchecked(down)?,
            caller,
        })
    }

    /// Returns when `up` can be read. A FIFO always can.
    pub async fn accept(&self) -> io::Result<()> {
        Ok(())
    }
}

/// What is still in the line of a process that has ended. It does not wait for the line's end, which macOS never reports.
#[cfg(not(helper))]
pub async fn last_words(up: &mut pipe::Receiver) -> Vec<u8> {
    /// More than any FIFO holds.
    const MOST_BYTES: usize = 1 << 20;
    let (mut words, mut chunk) = (Vec::new(), [0; 4096]);
    while let Ok(length @ 1..) = nix::unistd::read(&*up, &mut chunk)
        && words.len() < MOST_BYTES
    {
        words.extend(&chunk[..length]);
    }
    words
}

impl Caller {
    /// The process that has connected, or `None` if it has already gone.
    pub fn identify(self) -> Option<Process> {
        let lock = File::open(&self.lock).ok()?;
        let pid = lock_owner(&lock)?;
        let process = Process::open(pid)?;
        // Still the owner, so the pid was not reused in between.
        (lock_owner(&lock) == Some(pid)).then_some(process)
    }
}

/// Connects from the far end, and returns the side to read and the side to write.
pub fn connect(address: &Path) -> io::Result<(File, File)> {
    // A read lock needs no write access, which a sandbox may withhold.
    let lock = File::open(address)?;
    if lock_owner(&lock).is_some() {
        return Err(io::Error::new(io::ErrorKind::AddrInUse, "it is already running"));
    }
    fcntl(&lock, FcntlArg::F_SETLK(&whole_file(libc::F_RDLCK as _)))?;
    // The lock lasts as long as the descriptor.
    std::mem::forget(lock);
    let down = open(&address.with_extension("down"), true, false)?;
    let up = open(&address.with_extension("up"), false, true)?;
    Ok((blocking(down)?, blocking(up)?))
}

fn blocking(end: File) -> io::Result<File> {
    fcntl(&end, FcntlArg::F_SETFL(OFlag::empty()))?;
    Ok(end)
}

/// Opens a FIFO without waiting for its other end.
fn open(fifo: &Path, read: bool, write: bool) -> io::Result<File> {
    OpenOptions::new().read(read).write(write).custom_flags(libc::O_NONBLOCK).open(fifo)
}

fn whole_file(kind: libc::c_short) -> libc::flock {
    // SAFETY: `flock` is plain data, and zero for start and length means the whole file.
    let mut range: libc::flock = unsafe { std::mem::zeroed() };
    range.l_type = kind;
    range
}

fn lock_owner(lock: &File) -> Option<u32> {
    let mut range = whole_file(libc::F_WRLCK as _);
    fcntl(lock, FcntlArg::F_GETLK(&mut range)).ok()?;
    let held = range.l_type != libc::F_UNLCK as libc::c_short;
    u32::try_from(range.l_pid).ok().filter(|&pid| held && pid > 0)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    #[tokio::test]
    async fn last_words_are_read_though_the_line_never_ends() {
        let folder = tempfile::tempdir().unwrap();
        let mut line = super::Line::create(&folder.path().join("line")).unwrap();
        let mut writer = super::open(&folder.path().join("line.up"), false, true).unwrap();
        writer.write_all(&[b'x'; 5000]).unwrap();
        assert_eq!(super::last_words(&mut line.up).await, [b'x'; 5000]);
    }
}
