//! Comparing a run with what came before: a baseline, or an earlier report.

pub mod baseline;
pub mod diff;
mod update;
