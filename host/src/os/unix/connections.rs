//! Linux: cuts the connections that a runner's processes have opened.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};

use nix::sys::socket::{Shutdown, SockType, SockaddrStorage, getpeername, getsockname, getsockopt, shutdown, sockopt};

use super::kernel;
use crate::os::Entry;

/// Both ends of a connection that was made to an address, which nothing listens on any longer.
pub fn connection() -> io::Result<(File, File)> {
    let address = SocketAddr::from_abstract_name(format!("shell-contract-{}", fastrand::u128(..)))?;
    let listener = UnixListener::bind_addr(&address)?;
    let (near, (far, _)) = (UnixStream::connect_addr(&address)?, listener.accept()?);
    if getsockopt(&far, sockopt::PeerCredentials)?.pid().cast_unsigned() != std::process::id() {
        return Err(io::Error::other("another process took the connection"));
    }
    Ok((OwnedFd::from(near).into(), OwnedFd::from(far).into()))
}

/// Shuts down each stream that one of these processes has opened to an address outside them, as a failing network
/// would, and returns how many. A process that listens may be carrying other people's streams, so it keeps its own.
pub fn cut_connections(processes: &[Entry]) -> io::Result<usize> {
    let held = processes.iter().map(streams_of).collect::<io::Result<Vec<_>>>()?;
    let listens = |socket: &OwnedFd| getsockopt(socket, sockopt::AcceptConn) == Ok(true);
    let served: Vec<String> =
        held.iter().flatten().filter(|it| listens(it)).filter_map(|it| name(getsockname(it.as_raw_fd()))).collect();
    let leads_outside = |socket: &&OwnedFd| {
        let [own, peer] = [getsockname, getpeername].map(|address_of| name(address_of(socket.as_raw_fd())));
        peer.is_some() && ![own, peer].iter().flatten().any(|address| served.contains(address))
    };
    let clients = held.iter().filter(|sockets| !sockets.iter().any(listens));
    // One end going down would hide the other's address.
    let chosen: Vec<&OwnedFd> = clients.flatten().filter(leads_outside).collect();
    Ok(chosen.iter().filter(|socket| shutdown(socket.as_raw_fd(), Shutdown::Both).is_ok()).count())
}

/// A port or a path. A socket of a pair has neither.
fn name(address: nix::Result<SockaddrStorage>) -> Option<String> {
    let address = address.ok()?;
    let port = address.as_sockaddr_in().map(|it| it.port()).or(address.as_sockaddr_in6().map(|it| it.port()));
    let path = address.as_unix_addr().filter(|it| !it.is_unnamed()).map(ToString::to_string);
    port.map(|port| port.to_string()).or(path)
}

/// Copies of a process's stream sockets.
fn streams_of(entry: &Entry) -> io::Result<Vec<OwnedFd>> {
    let watch = kernel::exit_watch(entry.pid);
    // Looking again, after the watch was opened, shows that the pid is still the same process.
    if kernel::entry(entry.pid).is_none_or(|now| now.started != entry.started || now.zombie) {
        return Ok(Vec::new());
    }
    let watch = watch.ok_or_else(|| io::Error::other("this kernel has no pidfd"))?;
    let mut streams = Vec::new();
    for listed in std::fs::read_dir(format!("/proc/{}/fd", entry.pid)).into_iter().flatten().flatten() {
        let is_socket = listed.path().read_link().is_ok_and(|target| target.to_string_lossy().starts_with("socket:"));
        let (true, Ok(number)) = (is_socket, listed.file_name().to_string_lossy().parse::<i32>()) else {
            continue;
        };
        // SAFETY: pidfd_getfd takes no pointer, and returns a new descriptor that nothing else owns.
        let copy = unsafe {
            let fd = libc::syscall(libc::SYS_pidfd_getfd, watch.as_raw_fd(), number, 0);
            if fd < 0 { Err(io::Error::last_os_error()) } else { Ok(OwnedFd::from_raw_fd(fd as i32)) }
        };
        match copy {
            Ok(copy) => streams.extend((getsockopt(&copy, sockopt::SockType) == Ok(SockType::Stream)).then_some(copy)),
            Err(error) if matches!(error.raw_os_error(), Some(libc::EBADF | libc::ESRCH)) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(streams)
}
