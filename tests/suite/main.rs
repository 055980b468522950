//! Every integration test, in one binary. They drive the real program, real components and real runners.

mod authoring;
mod bad_runners;
mod cleanup;
mod command_line;
mod contract;
mod gate;
mod guest_bytes;
mod guests;
mod hostile_packs;
mod library;
mod limits;
mod loading;
mod measured;
mod own_runners;
mod real_runners;
mod reports;
mod repros;
mod stored;
mod support;
