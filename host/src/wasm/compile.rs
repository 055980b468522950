//! Compiling in a worker process, so that a pack made to exhaust the compiler can be killed.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::model::limits::{Limit, Limits};
use crate::os;

pub const MODE: &str = "__compile";
const INVALID: u8 = 3;

pub(super) async fn in_worker(binary: &Path, pack: &[u8], limits: &Limits) -> Result<Vec<u8>, String> {
    let broken = |error: io::Error| format!("cannot run the compiler: {error}");
    let mut worker = Command::new(binary)
        .args([MODE.to_owned(), pack.len().to_string(), limits.get(Limit::CompileMemoryBytes).to_string()])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .map_err(broken)?;
    // It stays open to the end: its closing tells the worker that the host has gone.
    let mut lifeline = worker.stdin.take();
    let work = async {
        if let Some(stdin) = &mut lifeline {
            let _ = stdin.write_all(pack).await;
        }
        worker.wait_with_output().await
    };
    let output = tokio::time::timeout(Duration::from_millis(limits.get(Limit::CompileMs)), work).await;
    let output = output.map_err(|_| limits.exceeded(Limit::CompileMs).to_string())?.map_err(broken)?;
    let said = String::from_utf8_lossy(&output.stderr);
    let out_of_memory = ["memory allocation", "out of memory", "allocate memory", "Resource temporarily"]
        .iter()
        .any(|sign| said.contains(sign));
    match output.status.code() {
        Some(0) => Ok(output.stdout),
        Some(code) if !out_of_memory && code == i32::from(INVALID) => {
            Err(format!("it is not valid, or needs a WebAssembly feature that is switched off: {}", said.trim()))
        }
        code if out_of_memory || code.is_none() => Err(limits.exceeded(Limit::CompileMemoryBytes).to_string()),
        _ => Err(format!("the compiler failed: {}", said.trim())),
    }
}

/// The arguments are the pack's length and the cap on memory. The pack comes on stdin.
pub fn worker_main(arguments: &[String]) -> ExitCode {
    let numbers: Vec<u64> = arguments.iter().filter_map(|argument| argument.parse().ok()).collect();
    let [length, memory] = numbers[..] else { return ExitCode::FAILURE };
    os::containment::stand_apart();
    os::host::cap_memory(memory);
    let compile = || {
        let mut pack = Vec::new();
        io::stdin().take(length).read_to_end(&mut pack)?;
        std::thread::spawn(|| {
            let _ = io::stdin().read(&mut [0]);
            std::process::exit(1);
        });
        let artefact = super::engine(&Limits::default())?.precompile_component(&pack)?;
        io::stdout().write_all(&artefact)?;
        wasmtime::Result::Ok(io::stdout().flush()?)
    };
    compile().map_or_else(
        |error: wasmtime::Error| {
            let _ = writeln!(io::stderr(), "{error:#}");
            INVALID.into()
        },
        |()| ExitCode::SUCCESS,
    )
}
