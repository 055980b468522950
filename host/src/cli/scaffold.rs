//! `new`, `pack build` and `pack update`.

use std::path::Path;

use super::arguments::PackArguments;
use super::console::Console;
use super::destination::Destination;
use super::{Exit, Outcome, browse};
use crate::authoring::building;
use crate::authoring::projects::{AdapterLanguage, PackLanguage, Project, UNNAMED};
use crate::model::contract::types::System;
use crate::model::text;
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
    // `.` has a name too.
    let whole = std::path::absolute(folder).unwrap_or_else(|_| folder.into());
    let name = whole.file_name().and_then(|name| wasm::name_like(&name.to_string_lossy()));
    let name = name.as_deref().unwrap_or(UNNAMED);
    Project::pack(language, name).write(folder)?;
    Console::default().say(&format!(
        "Wrote the pack {name} to {}. It has one fixture, which works as it is:\n\n    \
         shell-contract pack build {} --out {name}.wasm\n    \
         shell-contract run --pack {name}.wasm --fault timeout-leaves-tree\n\nIts README says where to add your own.\n",
        folder.display(),
        quote(&folder.display().to_string())
    ));
    Ok(Exit::Conforms)
}

pub fn update(folder: &Path) -> Outcome {
    let sdk = Project::sdk(PackLanguage::of_project(folder)?);
    let written: Vec<String> = sdk.update(folder)?.iter().map(|path| format!("    {}\n", path.display())).collect();
    Console::default().say(&match written.len() {
        0 => format!("The SDK in {} is up to date.\n", folder.display()),
        count => format!("Updated {} in {}:\n\n{}", text::count(count, "file"), folder.display(), written.concat()),
    });
    Ok(Exit::Conforms)
}

pub async fn build(folder: &Path, out: &Path) -> Outcome {
    let destination = Destination::check(out)?;
    let built = building::build(folder)?;
    let bytes = std::fs::read(&built).map_err(|error| format!("the build left no {}: {error}", built.display()))?;
    let rules = browse::load(&PackArguments::of(built), &[]).await?;
    destination.write(&bytes)?;
    let name = quote(&out.display().to_string());
    Console { on_stderr: true }.say(&format!(
        "Wrote {name} ({}, {} KiB). `shell-contract pack check {name}` tries it out\n",
        text::count(rules.len(), "rule"),
        bytes.len().div_ceil(1024)
    ));
    Ok(Exit::Conforms)
}
