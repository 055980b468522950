//! The control: a hidden mode of this binary that runs commands directly. It lives under a warden and starts from the
//! same clean slate, as a runner does.

use std::io::{self, BufReader, Write};
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStdin, ChildStdout};
use tokio::time::timeout;

use crate::adapter::launcher::Launcher;
use crate::model::protocol::Env;
use crate::probe::wire;
use crate::warden::handle::Warden;

pub const MODE: &str = "__control";
/// No everyday command takes this long, even on a busy machine.
const PATIENCE: Duration = Duration::from_secs(30);
/// More than this is the business of the rules about floods.
const MOST_OUTPUT: usize = 32 << 10;

#[derive(Clone, Serialize, Deserialize)]
pub struct Order {
    pub argv: Vec<String>,
    pub cwd: PathBuf,
    pub env: Env,
    pub replaces_env: bool,
    pub stdin: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ran {
    pub stdout: String,
    pub stderr: String,
    pub code: i64,
}

pub fn main() -> ExitCode {
    let mut orders = BufReader::new(io::stdin());
    while let Some(order) = wire::receive(&mut orders) {
        if wire::send(&mut io::stdout(), &run(&order).map_err(|error| error.to_string())).is_err() {
            break;
        }
    }
    ExitCode::SUCCESS
}

fn run(order: &Order) -> io::Result<Ran> {
    let mut command = Command::new(order.argv.first().map_or("", String::as_str));
    if order.replaces_env {
        command.env_clear();
    }
    command.args(order.argv.iter().skip(1)).envs(&order.env).current_dir(&order.cwd);
    let stdin = if order.stdin.is_some() { Stdio::piped() } else { Stdio::null() };
    let mut child = command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    if let Some((mut pipe, text)) = child.stdin.take().zip(order.stdin.as_ref()) {
        // It fails only if the command has ended without reading.
        let _ = pipe.write_all(text.as_bytes());
    }
    let output = child.wait_with_output()?;
    let code = output.status.code().ok_or_else(|| io::Error::other("it was ended by a signal"))?;
    if output.stdout.len() + output.stderr.len() > MOST_OUTPUT {
        return Err(io::Error::other("it prints too much to compare"));
    }
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ok(Ran { stdout: text(&output.stdout), stderr: text(&output.stderr), code: code.into() })
}

/// The host's end. Dropping it ends the control and all that it started.
pub struct Control {
    orders: ChildStdin,
    results: tokio::io::BufReader<ChildStdout>,
    _warden: Warden,
}

impl Control {
    pub async fn start(launcher: &Launcher) -> io::Result<Self> {
        let (warden, pipes) = launcher.start_own(MODE).await?;
        Ok(Self { orders: pipes.stdin, results: tokio::io::BufReader::new(pipes.stdout), _warden: warden })
    }

    /// The inner error is about this command. After the outer one the control is of no more use.
    pub async fn run(&mut self, order: &Order) -> io::Result<Result<Ran, String>> {
        self.orders.write_all(&wire::encode(order)).await?;
        let result = timeout(PATIENCE, wire::receive_async(&mut self.results, &mut Vec::new())).await;
        result.ok().flatten().ok_or_else(|| io::Error::other("the shell, run directly, gave no result"))
    }
}
