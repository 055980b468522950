//! The conformance suite for coding agents' shell runners.

// Each module depends only on those above it.
mod model;

mod os;

mod scratch;

mod shell;

mod probe;

mod warden;

mod adapter;

mod bridge;

mod reference;

mod case;

mod wasm;

mod suite;

mod views;

mod cli;

/// The whole program, for the binary's `main`.
#[doc(hidden)]
pub use cli::main;

/// Property tests try the same cases every time.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(20_261_225), failure_persistence: None, ..Config::default() }
}
