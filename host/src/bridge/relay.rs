//! The agent command that an ACP client starts. It only joins its stdio to the adapter, over loopback.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::process::ExitCode;
use std::thread;
use std::time::{Duration, Instant};

use super::Answer;
use super::product::Installation;
use super::running::{POLL_INTERVAL, Running, START};
use crate::model::protocol::ErrorKind;
use crate::scratch::token;

pub const MODE: &str = "__relay";

pub fn main(port: &str, password: &str) -> ExitCode {
    let relay = || {
        let mut from_adapter = TcpStream::connect((Ipv4Addr::LOCALHOST, port.parse().map_err(io::Error::other)?))?;
        from_adapter.set_nodelay(true)?;
        let mut to_adapter = from_adapter.try_clone()?;
        to_adapter.write_all(password.as_bytes())?;
        thread::spawn(move || {
            let _ = pass_on(io::stdin(), &mut to_adapter);
            let _ = to_adapter.shutdown(Shutdown::Both);
        });
        pass_on(&mut from_adapter, io::stdout())
    };
    if relay().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Copies with no buffer in between, which `io::copy` does not promise.
fn pass_on(mut from: impl Read, mut to: impl Write) -> io::Result<()> {
    let mut chunk = vec![0; 64 << 10];
    while let length @ 1.. = from.read(&mut chunk)? {
        to.write_all(&chunk[..length]).and_then(|()| to.flush())?;
    }
    Ok(())
}

/// The adapter's end.
pub struct Door {
    listener: TcpListener,
    password: String,
    /// The relay's command line.
    pub command: String,
}

impl Door {
    pub fn open() -> Answer<Self> {
        let open = || {
            let (listener, password) = (TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?, token());
            listener.set_nonblocking(true)?;
            let binary = std::env::current_exe()?.display().to_string();
            let command =
                format!("{} {MODE} {} {password}", crate::shell::quote(&binary), listener.local_addr()?.port());
            io::Result::Ok(Self { listener, password, command })
        };
        open().map_err(|error| ErrorKind::Adapter.because(format!("cannot listen on loopback: {error}")))
    }

    pub fn await_relay(self, installed: &Installation, client: &Running) -> Answer<TcpStream> {
        let admit = || {
            let (mut stream, mut said) = (self.listener.accept().ok()?.0, vec![0; self.password.len()]);
            stream.set_nonblocking(false).and_then(|()| stream.set_read_timeout(Some(Duration::from_secs(10)))).ok()?;
            stream.read_exact(&mut said).ok().filter(|()| said == self.password.as_bytes())?;
            stream.set_read_timeout(None).and_then(|()| stream.set_nodelay(true)).ok().map(|()| stream)
        };
        let start = Instant::now();
        loop {
            match (admit(), client.exit()) {
                (Some(stream), _) => return Ok(stream),
                (_, Some(exit)) => return Err(installed.broken(format!("it {exit} before it started the agent"))),
                _ if start.elapsed() > START => return Err(installed.broken("it never started the agent")),
                _ => thread::sleep(POLL_INTERVAL),
            }
        }
    }
}
