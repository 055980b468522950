//! The host's own scenarios, which find out how a runner works and judge nothing.

mod marker;
mod preflight;
mod stops;
mod traits;

pub use self::traits::Trait;
