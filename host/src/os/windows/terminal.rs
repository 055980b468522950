//! A runner's controlling terminal, which Windows does not have.

use std::io;
use std::path::Path;

#[derive(Debug)]
pub enum Terminal {}

impl Terminal {
    pub fn open(_rows: u16, _columns: u16) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn path(&self) -> &Path {
        match *self {}
    }

    pub fn close(self) {
        match self {}
    }

    pub fn drain(&self) -> Vec<u8> {
        match *self {}
    }

    pub fn foreground(&self) -> Option<u32> {
        match *self {}
    }
}
