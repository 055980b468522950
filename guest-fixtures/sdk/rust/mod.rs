//! The Rust SDK for shell-contract fixtures.
//!
//! A scenario arranges probes, provokes the runner, and states what it expects. A call that settles
//! the case does not return, so there are no errors to handle and nothing to release.
//!
//! Each group has a module that opens with an example: [`rule`], [`data`], [`mod@probe`], [`shell`], [`mod@call`],
//! [`judge`] and [`generate`]. `use sdk::*` brings in all that they hold.

// No one pack uses all of it.
#![allow(dead_code, unused_imports)]

pub mod call;
pub mod data;
pub mod generate;
pub mod judge;
pub mod probe;
pub mod rule;
pub mod shell;

pub use self::{call::*, data::*, generate::*, judge::*, probe::*, rule::*, shell::*};
use crate::shell_contract::suite as host;
pub use host::events::{keep_waiting, linger, log};
pub use host::figures::{of_runner as runner_figure, runner_declares};
pub use host::findings::advise;
pub use host::output::{Remains, Size, Source};
pub use host::probes::{Facts, Pace, Part, Placement, Reaction};
pub use host::runner::{
    Answer, Census, Ending, Preset, Way, break_temp, declared, end_runner, take_census, use_preset,
};
pub use host::scratch::{Planted, Sample, Shape, strays};
pub use host::script::Canned;
pub use host::sites::{cut_connections, is_elsewhere};
pub use host::types::Channel::{self, Stderr, Stdout};
pub use host::types::{
    AtDeadline, CallEnv, Declarations, Dialect, ErrorKind, KeptEnd, Signal, Status, Streams, System, TimeoutScope, Tty,
};
