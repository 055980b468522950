//! The witness: a hidden mode of this binary that notes how it was started, in a ledger of one line for each start.

use std::collections::BTreeMap;
use std::fs::{self, OpenOptions};
use std::io::{self, IsTerminal, Read, Write};
use std::path::Path;
use std::process::ExitCode;

use serde::{Deserialize, Serialize};

use crate::os;

pub const MODE: &str = "__witness";
/// How the names of the variables that it notes begin.
pub const PREFIX: &str = "SC_";
/// Prints the two files beside the ledger, and exits with the code that follows.
pub const REPLAY: &str = "replay";
pub const REPLAYED: [&str; 2] = ["stdout", "stderr"];

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Start {
    pub arguments: Vec<String>,
    pub stdin: Option<String>,
    pub folder: String,
    pub variables: BTreeMap<String, String>,
    pub umask: u32,
    /// Each soft limit, by its option of `ulimit`.
    pub limits: BTreeMap<char, u64>,
    pub is_on_terminal: bool,
}

pub fn main(ledger: &Path, arguments: &[String]) -> ExitCode {
    act(ledger, arguments).unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "the witness failed: {error}");
        ExitCode::FAILURE
    })
}

fn act(ledger: &Path, arguments: &[String]) -> io::Result<ExitCode> {
    let (verb, words) = arguments.split_first().map_or(("", arguments), |(verb, words)| (verb.as_str(), words));
    let mut input = Vec::new();
    if verb == "read" {
        io::stdin().read_to_end(&mut input)?;
    }
    let lossy = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
    let variables = std::env::vars_os().map(|(name, value)| (lossy(name), lossy(value)));
    let start = Start {
        arguments: arguments.to_vec(),
        stdin: (verb == "read").then(|| String::from_utf8_lossy(&input).into_owned()),
        folder: lossy(std::env::current_dir().unwrap_or_default().into()),
        variables: variables.filter(|(name, _)| name.starts_with(PREFIX)).collect(),
        umask: os::actor::umask(),
        limits: os::actor::limits().into_iter().collect(),
        is_on_terminal: io::stdout().is_terminal(),
    };
    // The host has made the ledger. A path that a runner has cut short must not become a file.
    OpenOptions::new().append(true).open(ledger)?.write_all((serde_json::to_string(&start)? + "\n").as_bytes())?;
    let mut stdout = io::stdout();
    match verb {
        REPLAY => {
            stdout.write_all(&fs::read(ledger.with_file_name(REPLAYED[0]))?)?;
            stdout.flush()?;
            io::stderr().write_all(&fs::read(ledger.with_file_name(REPLAYED[1]))?)?;
            return Ok(words.first().and_then(|code| code.parse::<u8>().ok()).unwrap_or(1).into());
        }
        "read" => stdout.write_all(&input)?,
        _ => words.iter().try_for_each(|word| writeln!(stdout, "[{word}]"))?,
    }
    stdout.flush().map(|()| ExitCode::SUCCESS)
}
