//! The probe: a hidden mode of this binary that acts out a script, and the host's line to it.

pub mod actor;
pub mod flood;
pub mod link;
pub mod wire;

/// The first argument of a probe. The second is the address of its line.
pub const MODE: &str = "__probe";
