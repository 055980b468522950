//! What is accepted as a pack, and how far the cache is trusted.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;

use crate::guests::{Guest, REACHED_THE_END, guest};
use crate::support::{Sandbox, assert_has};

fn refusal(bytes: impl AsRef<[u8]>) -> String {
    let sandbox = Sandbox::cold();
    let message = sandbox.refused(&["run", "--pack", &sandbox.file("pack.wasm", bytes)]);
    assert_has(&message, &["pack.wasm"]);
    message
}

fn entries(sandbox: &Sandbox) -> Vec<PathBuf> {
    fs::read_dir(sandbox.cache.join("shell-contract")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn only_a_component_of_this_world_is_a_pack() {
    let whole = guest("").build();
    assert_has(&refusal(""), &["not WebAssembly"]);
    assert_has(&refusal("(component)"), &["not WebAssembly"]);
    assert_has(&refusal(wat::parse_str("(module)").unwrap()), &["core WebAssembly module"]);
    assert_has(&refusal(wat::parse_str("(component)").unwrap()), &["another world"]);
    assert_has(&refusal(&whole[..whole.len() / 2]), &["cut short"]);
    assert_has(&Sandbox::cold().refused(&["run", "--pack", "/dev/zero"]), &["not a file"]);
    assert_has(&Sandbox::cold().refused(&["run", "--pack", "absent.wasm"]), &["absent.wasm", "No such file"]);
}

#[test]
fn a_precompiled_artefact_is_refused() {
    assert_has(&refusal(fs::read(&entries(&Sandbox::new())[0]).unwrap()), &["precompiled"]);
}

#[test]
fn a_refused_import_is_named() {
    assert_has(&refusal(guest("{handle}").build()), &["wasi:http/outgoing-handler@0.2.0"]);
}

#[test]
fn a_pack_for_a_newer_wit_is_told_both_versions() {
    let newer = wat::parse_str(r#"(component (import "shell-contract:suite/events@1.7.0" (instance)))"#).unwrap();
    assert_has(&refusal(newer), &["1.7.0", "1.1.0", "Upgrade"]);
}

#[test]
fn features_that_no_guest_language_needs_are_off() {
    for fields in ["(func $f (return_call $f))", "(memory 1 1 shared)", "(memory i64 1)", "(type (struct))"] {
        assert_has(&refusal(Guest { fields: fields.into(), ..guest("") }.build()), &["switched off"]);
    }
    let own_resource = "(component (type $r (resource (rep i32))) (core func (canon resource.new $r)))";
    assert_has(&refusal(wat::parse_str(own_resource).unwrap()), &["resources of its own"]);
}

#[test]
fn describe_can_neither_reach_the_host_nor_crash_it() {
    assert_has(&refusal(Guest { describe: "{new-folder}".into(), ..guest("") }.build()), &["only `run` may"]);
    assert_has(&refusal(Guest { describe: "unreachable".into(), ..guest("") }.build()), &["crashed"]);
}

#[test]
fn bad_ids_are_refused_with_what_to_change() {
    let with_ids =
        |ids: &[&str]| refusal(Guest { ids: ids.iter().map(|&id| id.into()).collect(), ..guest("") }.build());
    assert_has(&with_ids(&["twin", "twin"]), &["two fixtures have the id `twin`"]);
    assert_has(&with_ids(&["../Up"]), &["`../Up` is malformed"]);
    assert_has(&with_ids(&[]), &["no fixtures"]);
    assert_has(&refusal(Guest { name: "a/b".into(), ..guest("") }.build()), &["`a/b` is malformed"]);
}

/// Runs a pack, and says whether it had to be compiled.
fn compiles(sandbox: &Sandbox) -> bool {
    let report = sandbox.run(&["--pack", &sandbox.file("pack.wasm", guest(REACHED_THE_END).build())]);
    report.assert("evil/attack", "skip", "reached the end");
    report.shown.contains("Compiling")
}

#[test]
fn a_pack_is_compiled_once_into_a_private_folder() {
    let sandbox = Sandbox::cold();
    assert!(compiles(&sandbox));
    assert!(!compiles(&sandbox));
    assert_eq!(fs::metadata(sandbox.cache.join("shell-contract")).unwrap().mode() & 0o077, 0);
}

#[test]
fn a_doubtful_cache_costs_a_recompile() {
    let other_packs_entry = fs::read(&entries(&Sandbox::new())[0]).unwrap();
    let chmod = |path: &std::path::Path, mode| fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    let spoilers: [&dyn Fn(&PathBuf); 7] = [
        &|entry| fs::write(entry, "").unwrap(),
        &|entry| {
            let mut bytes = fs::read(entry).unwrap();
            bytes[5000] ^= 1;
            fs::write(entry, bytes).unwrap();
        },
        &|entry| fs::write(entry, &other_packs_entry).unwrap(),
        &|entry| chmod(entry, 0o666),
        &|entry| chmod(entry.parent().unwrap(), 0o777),
        &|entry| {
            fs::remove_file(entry).unwrap();
            chmod(entry.parent().unwrap(), 0o500);
        },
        &|entry| {
            fs::remove_dir_all(entry.parent().unwrap()).unwrap();
            fs::write(entry.parent().unwrap(), "a file in the folder's place").unwrap();
        },
    ];
    for (index, spoil) in spoilers.iter().enumerate() {
        let sandbox = Sandbox::cold();
        compiles(&sandbox);
        spoil(&entries(&sandbox)[0]);
        assert!(compiles(&sandbox), "spoiler {index} was trusted");
    }
}

#[test]
fn a_cache_that_cannot_be_used_is_explained_once() {
    let sandbox = Sandbox::cold();
    fs::write(&sandbox.cache, "a file in the folder's place").unwrap();
    let pack = sandbox.file("pack.wasm", guest("").build());
    let finished = sandbox.cli(&["fixtures", "--pack", &pack, "--pack", "builtin"]);
    assert_eq!((finished.code, finished.stderr.matches("the cache cannot be used").count()), (Some(0), 1));
    assert_has(&finished.stderr, &["Not a directory", "XDG_CACHE_HOME"]);
}

#[test]
fn an_abandoned_draft_goes_and_one_that_is_being_written_stays() {
    let sandbox = Sandbox::new();
    let [abandoned, live] =
        [".tmpAbc123", ".tmpDef456"].map(|name| sandbox.file(&format!("cache/shell-contract/{name}"), "x"));
    let writer = fs::File::open(&live).unwrap();
    writer.lock().unwrap();
    assert!(compiles(&sandbox));
    assert_eq!([abandoned, live].map(|draft| fs::exists(draft).unwrap()), [false, true]);
}
