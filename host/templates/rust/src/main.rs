//! Connects a shell tool to shell-contract: `cargo build --release`, then `shell-contract run -- target/release/adapter`.
//!
//! Translate, and never help. A timeout, a kill or a redirect that is added here would hide the tool's bug.

mod protocol;
mod tool;

use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use serde_json::{Value, json};

use crate::protocol::Refusal;

/// Add `start`, `read` and `kill` if the tool has jobs, and its teardown to `close`.
fn answer(method: &str, params: &Value) -> Result<Value, Refusal> {
    let text = |name: &str| params[name].as_str().unwrap_or_default();
    match method {
        "initialize" => {
            // What the tool's documentation says. `shell-contract detect -- target/release/adapter` shows what it does.
            let declares = json!({
                "shell": "sh",
                "streams": "ordered",
                "tty": "never",
                "outputLimitBytes": tool::LIMIT,
                "truncation": "tail",
            });
            Ok(json!({"protocol": 1, "name": "my-tool", "version": "0.1.0", "declares": declares}))
        }
        // This tool keeps nothing between calls, so a session's folder can be its name.
        "open" => Ok(json!({"session": text("cwd")})),
        "close" => Ok(json!({})),
        "run" => {
            let timeout = params["timeoutMs"].as_u64().filter(|&ms| ms > 0).map(Duration::from_millis);
            let ran = tool::shell(text("command"), text("session"), timeout)
                .map_err(|error| Refusal { kind: "spawn", message: error.to_string() })?;
            let status = match ran.status {
                _ if ran.timed_out => "timed_out",
                status if status.success() => "done",
                _ => "failed",
            };
            let code = ran.status.code().or(ran.status.signal().map(|signal| 128 + signal));
            Ok(json!({"status": status, "exitCode": code, "stdout": {"text": ran.output, "truncated": ran.truncated}}))
        }
        _ => Err(Refusal { kind: "unsupported", message: format!("this adapter has no `{method}`") }),
    }
}

fn main() -> std::io::Result<()> {
    protocol::serve(answer)
}
