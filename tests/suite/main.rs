//! Every integration test, in one binary. They drive the real program, real components and real runners.

// They need a POSIX system. Those for Windows are in `tests/windows.rs`.
#![cfg(unix)]

mod agents;
mod authoring;
mod bad_runners;
mod blame;
mod cleanup;
mod command_line;
mod contract;
mod docs;
mod evidence;
mod explore;
mod forks;
mod fronts;
mod gate;
mod guest_bytes;
mod guests;
mod hostile_packs;
mod library;
mod limits;
mod loading;
mod machines;
mod measured;
mod outputs;
mod own_runners;
#[cfg(target_os = "linux")]
mod places;
mod platforms;
mod real_runners;
mod reports;
mod repros;
mod sdks;
mod secrets;
mod selecting;
mod settings;
mod sharing;
mod sites;
mod stored;
mod support;
mod targets;
mod undeclared;
