//! The two parsers, taken by path from the host, so that fuzzing need not build a WebAssembly compiler.

#![allow(dead_code, unused_imports)]

#[path = "../../../host/src/model/mod.rs"]
mod model;
#[path = "../../../host/src/os/mod.rs"]
mod os;
#[path = "../../../host/src/probe/mod.rs"]
pub mod probe;
#[path = "../../../host/src/adapter/reader.rs"]
pub mod reader;
