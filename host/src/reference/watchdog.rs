//! A process that outlives the runner, to end its commands if it is killed outright.

use std::fs::File;
use std::io::{self, BufRead, Write};
use std::process::{Command, ExitCode, Stdio};
use std::sync::{Mutex, OnceLock};

use super::{Fault, has, locked};
use crate::adapter::catalogue::REFERENCE_MODE;
use crate::model::contract::types::Signal;
use crate::os::{self, Isolation, Process};

pub const MODE: &str = "watchdog";

/// Tells the watchdog, which this starts if need be, about a command.
pub fn watch(leader: u32) {
    static LINE: OnceLock<Option<Mutex<File>>> = OnceLock::new();
    let start = || {
        let mut command = Command::new(std::env::current_exe().ok()?);
        let (stdin, line) = os::command::pipe().ok()?;
        command.args([REFERENCE_MODE, MODE]).stdin(stdin).stdout(Stdio::null()).stderr(Stdio::null());
        os::command::spawn(command, Isolation::default()).ok().map(|_| Mutex::new(line))
    };
    if let Some(line) = LINE.get_or_init(start) {
        let _ = writeln!(locked(line), "{leader} {}", !has(Fault::OrphansAfterSigkill));
    }
}

pub fn main() -> ExitCode {
    let mut watched: Vec<(Process, bool)> = Vec::new();
    for line in io::stdin().lock().lines().map_while(Result::ok) {
        watched.retain(|(leader, _)| leader.is_alive());
        let parse = |(pid, with_family): (&str, &str)| Some((Process::open(pid.parse().ok()?)?, with_family == "true"));
        watched.extend(line.split_once(' ').and_then(parse));
    }
    let table = os::process_table();
    for (leader, with_family) in watched.into_iter().filter(|(leader, _)| leader.is_alive()) {
        let family = if with_family { os::family_of(&table, leader.pid()) } else { Vec::new() };
        family.iter().filter_map(Process::of).chain([leader]).for_each(|process| drop(process.signal(Signal::Kill)));
    }
    ExitCode::SUCCESS
}
