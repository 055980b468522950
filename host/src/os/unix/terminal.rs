//! A pseudo-terminal, held by its master side.

use std::fs::{File, OpenOptions};
use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use nix::fcntl::OFlag;
use nix::pty;

use super::poll_readable;
use crate::model::locked;

#[derive(Debug)]
pub struct Terminal {
    master: File,
    /// macOS keeps a size only while this side is open.
    device: File,
    path: PathBuf,
}

impl Terminal {
    pub fn open(rows: u16, columns: u16) -> io::Result<Self> {
        static PTSNAME: Mutex<()> = Mutex::new(());
        let master = pty::posix_openpt(OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC)?;
        pty::grantpt(&master)?;
        pty::unlockpt(&master)?;
        let path = {
            let _turn = locked(&PTSNAME);
            // SAFETY: ptsname's static buffer is copied out while the lock is held.
            unsafe { pty::ptsname(&master) }?
        };
        let device = OpenOptions::new().read(true).write(true).custom_flags(libc::O_NOCTTY).open(&path)?;
        let size = libc::winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
        // SAFETY: the descriptor is open, and `size` outlives the call.
        unsafe { libc::ioctl(device.as_raw_fd(), libc::TIOCSWINSZ, &size) };
        Ok(Self { master: std::os::fd::OwnedFd::from(master).into(), device, path: path.into() })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Hangs up on whoever has it as a controlling terminal.
    pub fn close(self) {}

    /// The master, and the side that a command gets.
    pub(super) fn into_sides(self) -> (File, File) {
        (self.master, self.device)
    }

    /// What has been written to the terminal since the last look.
    pub fn drain(&self) -> Vec<u8> {
        let mut shown = Vec::new();
        let mut chunk = [0; 4096];
        while shown.len() < 1 << 20 && poll_readable(self.master.as_fd(), Duration::ZERO) {
            match (&self.master).read(&mut chunk) {
                Ok(length @ 1..) => shown.extend(&chunk[..length]),
                _ => break,
            }
        }
        shown
    }

    /// The process group that has the terminal's foreground.
    pub fn foreground(&self) -> Option<u32> {
        u32::try_from(nix::unistd::tcgetpgrp(&self.master).ok()?.as_raw()).ok()
    }
}
