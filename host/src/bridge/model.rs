//! The scripted model: a server on loopback that speaks the Responses, Messages and Chat APIs.
//!
//! It holds each request open until the adapter has the next tool call, and answers with that. The
//! request after it carries the result. It is the product's proxy too, and refuses everything else.

use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::sync::LazyLock;
use std::sync::mpsc::{self, Receiver, Sender};

use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::{Method, Request, Response, StatusCode, header};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use tokio::sync::oneshot;

use super::Answer;
use crate::adapter::reader::parse_damaged;
use crate::model::protocol::ErrorKind;
use crate::scratch::token;

#[derive(Clone, Copy)]
enum Api {
    Responses,
    Messages,
    Chat,
}

pub struct ToolCall {
    pub id: String,
    pub name: String,
    pub arguments: Value,
}

/// What a tool gave the model.
pub struct ToolResult {
    pub text: String,
    /// Only the Messages API says.
    pub is_error: bool,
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
        let (turns, taken) = mpsc::channel();
        let accepting = runtime.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let turns = turns.clone();
                let service = hyper::service::service_fn(move |request| respond(request, turns.clone()));
                let _ = stream.set_nodelay(true);
                tokio::spawn(
                    hyper::server::conn::http1::Builder::new().serve_connection(TokioIo::new(stream), service),
                );
            }
        });
        Ok((Self { url, accepting }, taken))
    }

    /// For a product that needs no model, and whose other traffic must go nowhere.
    pub fn sink() -> Answer<Self> {
        Ok(Self::start()?.0)
    }
}

async fn respond(request: Request<Incoming>, turns: Sender<Turn>) -> Result<Response<Full<Bytes>>, Infallible> {
    let api = [("/responses", Api::Responses), ("/messages", Api::Messages), ("/chat/completions", Api::Chat)]
        .into_iter()
        .find(|(ending, _)| request.method() == Method::POST && request.uri().path().ends_with(ending));
    let body = request.into_body().collect().await.ok().and_then(|body| parse_damaged(&body.to_bytes()));
    let mut response = Response::new(Full::default());
    let (Some((_, api)), Some(request)) = (api, body) else {
        *response.status_mut() = StatusCode::NOT_FOUND;
        return Ok(response);
    };
    let (answer, call) = oneshot::channel();
    let offers_tools = request["tools"].as_array().is_some_and(|tools| !tools.is_empty());
    let turn = Turn { api, request, answer };
    if offers_tools {
        drop(turns.send(turn))
    } else {
        drop(turn)
    }
    *response.body_mut() = api.stream(call.await.ok().as_ref()).into();
    response.headers_mut().insert(header::CONTENT_TYPE, header::HeaderValue::from_static("text/event-stream"));
    Ok(response)
}

impl Api {
    /// The server-sent events of one answer: a tool call, or else a word of text.
    fn stream(self, call: Option<&ToolCall>) -> String {
        let id = token();
        let events = match (self, call) {
            (Self::Responses, call) => {
                let text = json!({"type": "message", "role": "assistant", "id": id, "content": [{"type": "output_text", "text": "Done."}]});
                let item = call.map_or(text, |ToolCall { id, name, arguments }| {
                    json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments.to_string()})
                });
                vec![
                    json!({"type": "response.created", "response": {"id": id}}),
                    json!({"type": "response.output_item.done", "item": item}),
                    json!({"type": "response.completed", "response": {"id": id}}),
                ]
            }
            (Self::Messages, call) => {
                let (block, delta, stop) = match call {
                    Some(ToolCall { id, name, arguments }) => (
                        json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
                        json!({"type": "input_json_delta", "partial_json": arguments.to_string()}),
                        "tool_use",
                    ),
                    None => (
                        json!({"type": "text", "text": ""}),
                        json!({"type": "text_delta", "text": "Done."}),
                        "end_turn",
                    ),
                };
                let usage = json!({"input_tokens": 1, "output_tokens": 1});
                vec![
                    json!({"type": "message_start", "message": {"id": id, "type": "message", "role": "assistant", "model": "scripted", "content": [], "usage": usage}}),
                    json!({"type": "content_block_start", "index": 0, "content_block": block}),
                    json!({"type": "content_block_delta", "index": 0, "delta": delta}),
                    json!({"type": "content_block_stop", "index": 0}),
                    json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
                    json!({"type": "message_stop"}),
                ]
            }
            (Self::Chat, call) => {
                let (delta, stop) = match call {
                    Some(ToolCall { id, name, arguments }) => {
                        let function = json!({"name": name, "arguments": arguments.to_string()});
                        let calls = json!([{"index": 0, "id": id, "type": "function", "function": function}]);
                        (json!({"role": "assistant", "tool_calls": calls}), "tool_calls")
                    }
                    None => (json!({"role": "assistant", "content": "Done."}), "stop"),
                };
                vec![
                    json!({"id": id, "choices": [{"index": 0, "delta": delta}]}),
                    json!({"id": id, "choices": [{"index": 0, "delta": {}, "finish_reason": stop}]}),
                ]
            }
        };
        let frame = |event: &Value| match event["type"].as_str() {
            Some(name) => format!("event: {name}\ndata: {event}\n\n"),
            None => format!("data: {event}\n\n"),
        };
        events.iter().map(frame).chain(matches!(self, Self::Chat).then(|| "data: [DONE]\n\n".into())).collect()
    }
}

/// A string, or the text of a list of blocks.
pub fn text_of(content: &Value) -> Option<String> {
    let of_blocks = |blocks: &Vec<Value>| {
        blocks
            .iter()
            .filter_map(|block| block["text"].as_str().or(block["resource"]["text"].as_str()))
            .collect::<Vec<_>>()
            .join("\n")
    };
    content.as_str().map(str::to_owned).or_else(|| content.as_array().map(of_blocks))
}

fn items(list: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

impl Turn {
    pub fn tools(&self) -> Vec<&str> {
        items(&self.request["tools"])
            .filter_map(|tool| tool["name"].as_str().or(tool["function"]["name"].as_str()))
            .collect()
    }

    pub fn result_of(&self, call: &str) -> Option<ToolResult> {
        let messages = || items(&self.request["messages"]).rev();
        let (entry, field) = match self.api {
            Api::Responses => {
                let is_it = |item: &&Value| item["type"] == "function_call_output" && item["call_id"] == call;
                (items(&self.request["input"]).rfind(is_it)?, "output")
            }
            Api::Messages => (
                messages().flat_map(|message| items(&message["content"])).find(|block| block["tool_use_id"] == call)?,
                "content",
            ),
            Api::Chat => (messages().find(|message| message["tool_call_id"] == call)?, "content"),
        };
        Some(ToolResult { text: text_of(&entry[field])?, is_error: entry["is_error"] == true })
    }

    /// The last thing in the conversation, to show when it holds no result.
    pub fn latest(&self) -> String {
        let latest = items(&self.request["messages"]).chain(items(&self.request["input"])).next_back();
        latest.map_or_else(String::new, Value::to_string)
    }

    pub fn answer(self, call: ToolCall) {
        let _ = self.answer.send(call);
    }
}
