//! The scripted model: a server on loopback that speaks Chat Completions, Responses, Messages and Gemini's API.
//!
//! It holds each request open until the adapter has the next tool call, and answers with that. The
//! request after it carries the result. It is the product's proxy too, and refuses everything else.

mod answers;
mod offers;

use std::convert::Infallible;
use std::net::Ipv4Addr;

use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, LazyLock, Mutex};

use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::{Method, Request, Response, StatusCode, header};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use tokio::sync::oneshot;

use self::answers::Said;
use super::{Answer, schema};
use crate::adapter::reader::parse_damaged;
use crate::adapter::reading::Got;
use crate::model::locked;
use crate::model::protocol::ErrorKind;

#[derive(Clone, Copy)]
enum Api {
    Responses,
    Messages,
    Chat,
    Gemini,
}

pub struct ToolCall {
    pub id: String,
    pub name: String,
    pub arguments: Value,
    /// The `type` that the tool was offered with.
    kind: String,
    namespace: Option<String>,
}

impl ToolCall {
    pub fn new(id: String, name: &str, arguments: Value) -> Self {
        Self { id, name: name.into(), arguments, kind: String::new(), namespace: None }
    }
}

/// What the model has been sent so far.
#[derive(Clone, Default)]
pub struct Heard {
    /// A request has come for a turn of the model.
    pub was_asked: bool,
    /// The method and the path of a request that was meant for it, and that it has no answer to.
    pub unspoken: Option<String>,
}

/// A request that offers tools. Dropping it answers with text, which ends the product's turn.
pub struct Turn {
    api: Api,
    request: Value,
    answer: oneshot::Sender<ToolCall>,
}

/// Dropping it stops the server.
pub struct Model {
    pub url: String,
    accepting: tokio::task::JoinHandle<()>,
    heard: Arc<Mutex<Heard>>,
}

impl Drop for Model {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}

impl Model {
    pub fn start() -> Answer<(Self, Receiver<Turn>)> {
        static RUNTIME: LazyLock<std::io::Result<Runtime>> =
            LazyLock::new(|| tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_io().build());
        let failed = |error: &std::io::Error| ErrorKind::Adapter.because(format!("cannot listen on loopback: {error}"));
        let runtime = RUNTIME.as_ref().map_err(failed)?;
        let listener = runtime
            .block_on(tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)))
            .map_err(|error| failed(&error))?;
        let url = format!("http://{}", listener.local_addr().map_err(|error| failed(&error))?);
        let ((turns, taken), heard) = (mpsc::channel(), Arc::<Mutex<Heard>>::default());
        let asked = Arc::clone(&heard);
        let accepting = runtime.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (turns, asked) = (turns.clone(), Arc::clone(&asked));
                let service =
                    hyper::service::service_fn(move |request| respond(request, turns.clone(), Arc::clone(&asked)));
                let _ = stream.set_nodelay(true);
                // Some products open a connection for each request and keep it, which would look like a leak in their runner.
                let mut server = hyper::server::conn::http1::Builder::new();
                tokio::spawn(server.keep_alive(false).serve_connection(TokioIo::new(stream), service));
            }
        });
        Ok((Self { url, accepting, heard }, taken))
    }

    pub fn heard(&self) -> Heard {
        locked(&self.heard).clone()
    }

    /// For a product that needs no model, and whose other traffic must go nowhere.
    pub fn sink() -> Answer<Self> {
        Ok(Self::start()?.0)
    }
}

const ENDINGS: [(&str, Api); 5] = [
    ("/responses", Api::Responses),
    ("/messages", Api::Messages),
    ("/chat/completions", Api::Chat),
    (":generateContent", Api::Gemini),
    (":streamGenerateContent", Api::Gemini),
];

async fn respond(
    request: Request<Incoming>,
    turns: Sender<Turn>,
    heard: Arc<Mutex<Heard>>,
) -> Result<Response<Full<Bytes>>, Infallible> {
    let (head, body) = request.into_parts();
    let (path, body) = (head.uri.path(), body.collect().await.ok().and_then(|body| parse_damaged(&body.to_bytes())));
    let api = ENDINGS.into_iter().find(|(ending, _)| head.method == Method::POST && path.ends_with(ending));
    let (Some((_, api)), Some(request)) = (api, body) else {
        // A request that names a host has come to the proxy.
        let aside = if head.uri.host().is_none() { answers::aside(path) } else { None };
        return Ok(match aside {
            Some(answer) => response("application/json", answer.to_string()),
            None => {
                if head.uri.host().is_none()
                    && (head.method == Method::POST || head.headers.contains_key(header::UPGRADE))
                {
                    locked(&heard).unspoken.get_or_insert(format!("{} {path}", head.method));
                }
                Response::builder().status(StatusCode::NOT_FOUND).body(Full::default()).unwrap_or_default()
            }
        });
    };
    locked(&heard).was_asked = true;
    let is_streamed = request["stream"] == true || head.uri.query().is_some_and(|query| query.contains("alt=sse"));
    let (text, (answer, call)) = (text_for(&request), oneshot::channel());
    let _ = Some(Turn { api, request, answer }).filter(|turn| !turn.tools().is_empty()).map(|turn| turns.send(turn));
    let call = call.await.ok();
    let said = call.as_ref().map_or(Said::Text(&text), Said::Call);
    Ok(if is_streamed {
        response("text/event-stream", api.stream(&said))
    } else if path.ends_with(":streamGenerateContent") {
        response("application/json", json!([api.whole(&said)]).to_string())
    } else {
        response("application/json", api.whole(&said).to_string())
    })
}

fn response(kind: &'static str, body: String) -> Response<Full<Bytes>> {
    Response::builder().header(header::CONTENT_TYPE, kind).body(body.into()).unwrap_or_default()
}

/// What the model says when it calls no tool. A request for a title, a summary or a verdict may want that as JSON.
fn text_for(request: &Value) -> String {
    const SCHEMAS: [&str; 5] = [
        "/response_format/json_schema/schema",
        "/text/format/schema",
        "/output_config/format/schema",
        "/generationConfig/responseJsonSchema",
        "/generationConfig/responseSchema",
    ];
    match SCHEMAS.into_iter().find_map(|place| request.pointer(place)) {
        Some(wanted) => schema::filler(wanted).to_string(),
        None if request["response_format"]["type"] == "json_object" => "{}".into(),
        None => "Done.".into(),
    }
}

fn items(list: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

impl Turn {
    /// The tools on offer, as MCP would list them.
    pub fn tools(&self) -> Vec<Value> {
        items(&self.request["tools"]).flat_map(offers::listed).collect()
    }

    pub fn result_of(&self, call: &str) -> Option<Got> {
        let messages = || items(&self.request["messages"]).rev();
        let (value, is_error) = match self.api {
            Api::Responses => {
                let is_result = |item: &Value| item["type"].as_str().is_some_and(|kind| kind.ends_with("call_output"));
                let is_it = |item: &&Value| is_result(item) && (item["call_id"] == call || item["id"] == call);
                (&items(&self.request["input"]).rfind(is_it)?["output"], false)
            }
            Api::Messages => {
                let block =
                    messages().flat_map(|it| items(&it["content"])).find(|block| block["tool_use_id"] == call)?;
                (&block["content"], block["is_error"] == true)
            }
            Api::Chat => (&messages().find(|message| message["tool_call_id"] == call)?["content"], false),
            Api::Gemini => {
                let parts = items(&self.request["contents"]).rev().flat_map(|content| items(&content["parts"]).rev());
                // Not every client sends the id back. Only one call is ever open, so the latest result is then its own.
                let is_it = |result: &&Value| result["id"].as_str().is_none_or(|id| id.contains(call));
                let response = &parts
                    .filter_map(|part| part.get("functionResponse").or(part.get("function_response")))
                    .next()
                    .filter(is_it)?["response"];
                let response = only_field(response, "content").unwrap_or(response);
                let error = only_field(response, "error");
                (error.unwrap_or(response), error.is_some())
            }
        };
        Some(Got {
            value: if value.is_null() { "".into() } else { offers::flattened(value) },
            is_error,
            ..Got::default()
        })
    }

    /// The last thing in the conversation, to show when it holds no result.
    pub fn latest(&self) -> String {
        let mut all = ["messages", "input", "contents"].into_iter().flat_map(|list| items(&self.request[list]));
        all.next_back().map_or_else(String::new, Value::to_string)
    }

    pub fn answer(self, mut call: ToolCall) {
        if let Some(tool) = self.tools().iter().find(|tool| tool["name"] == call.name) {
            call.kind = tool["type"].as_str().unwrap_or("").into();
            call.namespace = tool["namespace"].as_str().map(str::to_owned);
        }
        let _ = self.answer.send(call);
    }
}

/// The value of this field, if the object has no other.
fn only_field<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    object.as_object().filter(|all| all.len() == 1)?.get(name)
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};

    use super::*;

    #[test]
    fn no_connection_is_kept_for_a_second_request() {
        let model = Model::sink().unwrap();
        let mut stream = std::net::TcpStream::connect(model.url.trim_start_matches("http://")).unwrap();
        stream.write_all(b"GET /v1/models HTTP/1.1\r\nHost: model\r\n\r\n").unwrap();
        let mut head = BufReader::new(stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        assert!(head.any(|line| line == "connection: close"));
    }
}
