//! Where one process cannot reach another's connections.

use std::fs::File;
use std::io;

use crate::os::{Entry, command};

/// Two ends that can each be read and written.
pub fn connection() -> io::Result<(File, File)> {
    command::socket_pipe()
}

pub fn cut_connections(_: &[Entry]) -> io::Result<usize> {
    Err(io::Error::other("that needs Linux"))
}
