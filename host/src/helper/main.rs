//! The helper: one small static program for Linux that is the probe, the witness and a site's far end.
//!
//! It is a crate of its own, which `host/build.rs` builds. It shares the host's files, less what they mark with
//! `cfg(not(helper))`: all that needs tokio or wasmtime.

// The host uses more of the shared files than the helper does.
#![allow(dead_code, unused_imports)]

mod carrier;
mod far_end;
mod model;
#[path = "../oracle"]
mod oracle {
    pub mod control;
    pub mod effects;
    pub mod witness;
}
#[path = "../os/mod.rs"]
mod os;
#[path = "../probe/mod.rs"]
mod probe;
#[path = "../scratch/mod.rs"]
mod scratch;
#[path = "../site"]
mod site {
    pub mod chores;
    pub mod frames;
    pub mod talk;
}

use std::path::Path;
use std::process::ExitCode;

use oracle::{control, witness};

fn main() -> ExitCode {
    let words: Vec<String> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    match words.split_first().map(|(mode, rest)| (mode.as_str(), rest)) {
        Some((probe::MODE, [line, arguments @ ..])) => probe::actor::main(Path::new(line), arguments.to_vec()),
        Some((witness::MODE, [ledger, arguments @ ..])) => witness::main(Path::new(ledger), arguments),
        Some((control::MODE, [file])) => control::main_for_file(Path::new(file)),
        Some((site::talk::MODE, [root])) => far_end::main(Path::new(root)),
        Some((site::frames::MODE, [])) => carrier::main(),
        _ => {
            eprintln!("This is the helper of shell-contract {}. Only the suite starts it.", env!("CARGO_PKG_VERSION"));
            ExitCode::from(2)
        }
    }
}
