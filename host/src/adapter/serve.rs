//! The adapter's end of the protocol, for the adapters that are part of this binary.

use std::io::{self, BufRead, Write};
use std::sync::Arc;
use std::thread;

use serde::Serialize;
use serde_json::{Value, json};

use crate::model::protocol::{ErrorKind, Refusal, Request};
use crate::probe::wire;

pub type Reply = Result<Value, Refusal>;

pub trait Service: Send + Sync + 'static {
    /// Sees each request in the order sent, before any of them is handled. It must not block.
    fn admit(&self, _request: &Request) {}

    /// Handles a request on a thread of its own.
    fn handle(&self, request: Request) -> Reply;
}

pub fn reply(result: impl Serialize) -> Reply {
    serde_json::to_value(result).map_err(|error| ErrorKind::Adapter.because(error))
}

pub fn nothing() -> Reply {
    Ok(json!({}))
}

/// Serves requests from stdin until it ends.
pub fn serve(service: &Arc<impl Service>) {
    for line in io::stdin().lock().split(b'\n').map_while(Result::ok) {
        let Ok(message) = serde_json::from_slice::<Value>(&line) else { continue };
        let id = message["id"].clone();
        match serde_json::from_value(message) {
            Ok(request) => {
                service.admit(&request);
                let service = Arc::clone(service);
                thread::spawn(move || answer(&id, service.handle(request)));
            }
            Err(error) => answer(&id, Err(ErrorKind::Unsupported.because(error))),
        }
    }
}

fn answer(id: &Value, reply: Reply) {
    let mut message = json!({"jsonrpc": "2.0", "id": id});
    match reply {
        Ok(result) => message["result"] = result,
        Err(Refusal { kind, message: text }) => {
            message["error"] = json!({"code": -32000, "message": text, "data": {"kind": kind}});
        }
    }
    let mut stdout = io::stdout().lock();
    let _ = stdout.write_all(&wire::encode(&message)).and_then(|()| stdout.flush());
}
