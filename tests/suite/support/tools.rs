//! Finds the tools that some tests need, and lists at the end what was left out for lack of them.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, Once};

use super::in_checkout;

/// The tests that were left out, under what they lacked.
static LEFT_OUT: Mutex<BTreeMap<String, Vec<String>>> = Mutex::new(BTreeMap::new());

/// A tool: the one that the variable names, or the one that `.ci/tools` installed, or the one on `PATH`. Without it the
/// test is listed as left out, and under CI it fails.
pub fn tool(variable: &str, what: &str) -> Option<String> {
    let name = variable.trim_start_matches("SHELL_CONTRACT_").to_lowercase();
    let found = std::env::var_os(variable).map(PathBuf::from).or_else(|| installed(&name)).or_else(|| on_path(&name));
    if found.is_none() {
        assert!(std::env::var_os("CI").is_none(), "this test needs {what}, which `.ci/tools` installs");
        note_left_out(what);
    }
    found.map(|path| path.display().to_string())
}

fn installed(name: &str) -> Option<PathBuf> {
    let target = std::env::var("CARGO_TARGET_DIR").unwrap_or_else(|_| in_checkout("target"));
    let tools =
        std::env::var_os("SHELL_CONTRACT_TOOLS").map_or_else(|| Path::new(&target).join("tools"), PathBuf::from);
    let place = match name {
        "runners" => return tools.join("mcp-sdk/.packages").exists().then_some(tools),
        "node" => "runtimes/bin/node",
        "schemas" => "schemas/bin/python",
        "junit_xsd" => "schemas/junit-10.xsd",
        "playwright" => "browser",
        "wasm_rust" if has_other_compilers() => "rust/bin",
        "old_python" => "python-3.9/bin/python",
        "pwsh" => "shells/bin/pwsh",
        "go" => "go/bin/go",
        "sites" | "frameworks" => name,
        _ => return None,
    };
    Some(tools.join(place)).filter(|path| path.exists())
}

fn on_path(name: &str) -> Option<PathBuf> {
    // A version manager's shim may need the user's own HOME, so a runtime is asked where it really is.
    let path_from =
        |program, arguments: &[&str]| output_of(program, arguments).map(PathBuf::from).filter(|it| it.exists());
    match name {
        "node" => path_from("node", &["-p", "process.features.typescript ? process.execPath : ''"]),
        "old_python" => path_from("python3.9", &["-c", "import sys; print(sys.executable)"]),
        "schemas" => path_from("python3", &["-c", "import sys, jsonschema, lxml; print(sys.executable)"]),
        "wasm_rust" if has_other_compilers() => {
            path_from("rustc", &["--print", "target-libdir", "--target", "wasm32-unknown-unknown"])?;
            Some(path_from("rustc", &["--print", "sysroot"])?.join("bin"))
        }
        "unshare" => output_of(name, &["--user", "--map-root-user", "true"]).and_then(|_| which::which(name).ok()),
        "dash" | "bash" | "zsh" | "busybox" | "pwsh" | "go" => which::which(name).ok(),
        _ => None,
    }
}

/// Whether packs in C and TypeScript can be built.
fn has_other_compilers() -> bool {
    let libc = output_of("clang", &["--target=wasm32-wasi", "-print-file-name=libc.a"]);
    libc.is_some_and(|file| Path::new(&file).is_absolute()) && which::which("npm").is_ok()
}

fn output_of(program: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().into())
}

fn note_left_out(what: &str) {
    unsafe extern "C" {
        fn atexit(callback: extern "C" fn()) -> std::ffi::c_int;
    }
    static REGISTER: Once = Once::new();
    // SAFETY: the callback only reads a static and writes to stderr.
    REGISTER.call_once(|| assert_eq!(unsafe { atexit(list_left_out) }, 0));
    let test = std::thread::current().name().unwrap_or("a part of a test").to_owned();
    LEFT_OUT.lock().unwrap().entry(what.into()).or_default().push(test);
}

extern "C" fn list_left_out() {
    let entry =
        |(what, tests): (&String, &Vec<String>)| format!("  For lack of {what}:\n    {}\n", tests.join("\n    "));
    let list: String = LEFT_OUT.lock().unwrap().iter().map(entry).collect();
    let _ =
        writeln!(std::io::stderr(), "NOT RUN, or run only in part:\n{list}Run `.ci/tools` to install all of these.");
}
