//! The probe: a process that acts out a script, and the host's line to it.

pub mod actor;
pub mod flood;
#[cfg(not(helper))]
pub mod link;
pub mod watched;
pub mod wire;

/// The first argument of a probe. The second is the address of its line.
pub const MODE: &str = "__probe";
