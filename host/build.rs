//! Makes the debug binary quick to start.
//!
//! Each probe and warden is this binary again, so one run starts it thousands of times. Unoptimised, it has so many
//! relocations that they take most of each start. A release build stays position-independent, for address randomisation.

fn main() {
    let is = |name, value| std::env::var(name).is_ok_and(|actual| actual == value);
    if is("PROFILE", "debug") && is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    println!("cargo::rerun-if-changed=host/build.rs");
}
