//! `new` and `pack build`.

use std::path::Path;

use super::arguments::PackArguments;
use super::console::Console;
use super::destination::Destination;
use super::{Exit, Outcome};
use crate::authoring::building;
use crate::authoring::projects::{AdapterLanguage, PackLanguage, Project};
use crate::model::contract::types::System;
use crate::os::{self, host::PYTHON};
use crate::shell::quote;
use crate::wasm;

pub fn adapter(language: AdapterLanguage, folder: &Path) -> Outcome {
    Project::adapter(language).write(folder)?;
    let inside = |name: &str| quote(&folder.join(name).display().to_string());
    let (run, place) = ("shell-contract run --", quote(&folder.display().to_string()));
    let (commands, adapter, tool) = match language {
        AdapterLanguage::Python => (format!("{run} {PYTHON} {}", inside("adapter.py")), "adapter.py", "tool.py"),
        AdapterLanguage::Js => (format!("{run} node {}", inside("adapter.mjs")), "adapter.mjs", "tool.mjs"),
        AdapterLanguage::Rust => (
            format!("cd {place}\n    cargo build --release --target-dir target\n    {run} target/release/adapter"),
            "src/main.rs",
            "src/tool.rs",
        ),
        AdapterLanguage::Go => {
            (format!("cd {place}\n    go build -o adapter\n    {run} ./adapter"), "main.go", "tool.go")
        }
    };
    let needs_unix = matches!(language, AdapterLanguage::Rust | AdapterLanguage::Go) && os::SYSTEM == System::Windows;
    let state =
        if needs_unix { "Its sample tool is for Linux and macOS, where these judge it" } else { "It works as it is" };
    Console::default().say(&format!(
        "Wrote an adapter to {}. {state}:\n\n    {commands}\n\nThen make {adapter} call your own tool in place of {tool}.\n",
        folder.display()
    ));
    Ok(Exit::Conforms)
}

pub fn pack(language: PackLanguage, folder: &Path) -> Outcome {
    Project::pack(language).write(folder)?;
    Console::default().say(&format!(
        "Wrote a pack to {}. It has one fixture, which works as it is:\n\n    shell-contract pack build {} --out my-pack.wasm\n    \
         shell-contract run --pack my-pack.wasm --fault timeout-leaves-tree\n\nIts README says where to add your own.\n",
        folder.display(),
        quote(&folder.display().to_string())
    ));
    Ok(Exit::Conforms)
}

pub fn build(folder: &Path, out: &Path) -> Outcome {
    let destination = Destination::check(out)?;
    let built = building::build(folder)?;
    let bytes = std::fs::read(&built).map_err(|error| format!("the build left no {}: {error}", built.display()))?;
    wasm::admission::check(&bytes, &PackArguments::default().limits())
        .map_err(|problem| format!("the build is no pack: {problem}"))?;
    destination.write(&bytes)?;
    let name = quote(&out.display().to_string());
    Console { on_stderr: true }.say(&format!(
        "Wrote {name} ({} KiB). `shell-contract pack check {name}` tries it out\n",
        bytes.len().div_ceil(1024)
    ));
    Ok(Exit::Conforms)
}
