//! Serves shell-contract's adapter protocol: JSON-RPC on stdin and stdout, one object to a line.

use std::io::{self, Write};
use std::thread;

use serde_json::{Value, json};

/// An error reply.
pub struct Refusal {
    /// One of the protocol's: spawn, refused, unknown_job, runner, ...
    pub kind: &'static str,
    pub message: String,
}

/// Each request gets a thread, so that a `cancel` can be answered while its `run` goes on. The tool must print nothing
/// to stdout.
pub fn serve(answer: fn(&str, &Value) -> Result<Value, Refusal>) -> io::Result<()> {
    for line in io::stdin().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        thread::spawn(move || {
            let mut reply = json!({"jsonrpc": "2.0", "id": request["id"]});
            match answer(request["method"].as_str().unwrap_or_default(), &request["params"]) {
                Ok(result) => reply["result"] = result,
                Err(Refusal { kind, message }) => {
                    reply["error"] = json!({"code": -32000, "message": message, "data": {"kind": kind}});
                }
            }
            // A command that inherited stdout may have left half a line there.
            io::stdout().write_all(format!("\n{reply}\n").as_bytes())
        });
    }
    Ok(())
}
