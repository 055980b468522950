//! What a file must be, and may ask for, before it is compiled.

use wasmparser::{CanonicalFunction, ElementItems, ElementKind, Parser, Payload};

use crate::model::contract::{PACKAGE, VERSION};
use crate::model::limits::{Limit, Limits};
use crate::model::text;

const OWN_INTERFACES: &[&str] = &[
    "types", "scratch", "script", "probes", "runner", "output", "events", "findings", "figures", "choices", "everyday",
    "sites", "about",
];
/// Language runtimes import these whether or not they use them. They are linked to nothing.
const WASI_PACKAGES: [&str; 6] =
    ["wasi:cli", "wasi:clocks", "wasi:filesystem", "wasi:io", "wasi:random", "wasi:sockets"];

pub fn check(bytes: &[u8], limits: &Limits) -> Result<(), String> {
    if wasmtime::Engine::detect_precompiled(bytes).is_some() {
        return Err("it is precompiled machine code, which cannot be checked. Pass the .wasm component".into());
    }
    if Parser::is_core_wasm(bytes) {
        return Err("it is a core WebAssembly module, not a component. Build it with `pack build`, or link it with wasm-component-ld".into());
    }
    if !Parser::is_component(bytes) {
        return Err("it is not WebAssembly. A pack is the .wasm file that `pack build` writes".into());
    }
    let damaged = |error: wasmparser::BinaryReaderError| format!("it is damaged or cut short: {error}");
    let within_globals = |count: u64| limits.check(Limit::Globals, count).map_err(|exceeded| exceeded.to_string());
    let (mut imports, mut exports, mut depth) = (Vec::new(), Vec::new(), 0);
    for payload in Parser::new(0).parse_all(bytes) {
        match payload.map_err(damaged)? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ComponentImportSection(section) if depth == 1 => {
                for import in section {
                    imports.push(import.map_err(damaged)?.name.name);
                }
            }
            Payload::ComponentExportSection(section) if depth == 1 => {
                for export in section {
                    exports.push(export.map_err(damaged)?.name.name);
                }
            }
            // Each instance has its own copy of these, which the limits on memories and tables do not see.
            Payload::GlobalSection(section) => within_globals(section.count().into())?,
            Payload::ElementSection(section) => {
                let passive =
                    section.into_iter().flatten().filter(|segment| matches!(segment.kind, ElementKind::Passive));
                let count = |items| match items {
                    ElementItems::Functions(items) => items.count(),
                    ElementItems::Expressions(_, items) => items.count(),
                };
                within_globals(passive.map(|segment| u64::from(count(segment.items)) + 1).sum())?;
            }
            // Handles to a guest's own resources would live in the host, under no limit.
            Payload::ComponentCanonicalSection(section)
                if section.clone().into_iter().flatten().any(makes_resources) =>
            {
                return Err(
                    "it defines resources of its own, which a pack has no use for. Export only `fixtures`".into()
                );
            }
            _ => {}
        }
    }
    imports.iter().chain(&exports).try_for_each(|name| check_version(name))?;
    let refused: Vec<String> =
        imports.iter().filter(|name| !is_allowed(name)).take(8).map(|name| text::line(name, 100)).collect();
    if !refused.is_empty() {
        return Err(format!("it imports `{}`, which no pack may have. Build it without that", refused.join("`, `")));
    }
    if !exports
        .iter()
        .any(|name| parts(name).is_some_and(|(package, interface, _)| (package, interface) == (PACKAGE, "fixtures")))
    {
        return Err(format!(
            "it is a component of another world: it does not export `{PACKAGE}/fixtures`. Build it for the world `fixture-pack`"
        ));
    }
    Ok(())
}

fn makes_resources(function: CanonicalFunction) -> bool {
    matches!(function, CanonicalFunction::ResourceNew { .. })
}

/// Splits `package/interface@version`.
fn parts(name: &str) -> Option<(&str, &str, &str)> {
    let (path, version) = name.split_once('@')?;
    let (package, interface) = path.split_once('/')?;
    Some((package, interface, version))
}

fn is_allowed(name: &str) -> bool {
    parts(name).is_some_and(|(package, interface, version)| {
        package == PACKAGE && OWN_INTERFACES.contains(&interface)
            || WASI_PACKAGES.contains(&package) && version.starts_with("0.2.")
    })
}

fn check_version(name: &str) -> Result<(), String> {
    let numbers = |version: &str| {
        version.split('.').take(2).map(|number| number.parse().unwrap_or(u64::MAX)).collect::<Vec<u64>>()
    };
    match parts(name) {
        Some((PACKAGE, _, version)) if numbers(version) > numbers(VERSION) => Err(format!(
            "it was built for version {} of the WIT, and this host has version {VERSION}. Upgrade shell-contract",
            text::line(version, 40)
        )),
        _ => Ok(()),
    }
}
