//! A client of the Model Context Protocol, over stdio.

use std::process::Command;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::bridge::Answer;
use crate::bridge::model::{Model, ToolResult, text_of};
use crate::bridge::peer::{Heard, Peer};
use crate::bridge::product::Installation;

/// The revisions that begin with `initialize`, newest first. Tools are called alike in all of them.
const REVISIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const MAX_PAGES: usize = 100;

pub struct Client {
    peer: Arc<Peer>,
    /// The server's name and version, in its own words.
    pub server: Value,
    _sink: Model,
}

impl Client {
    /// `command` is given an address on loopback for the server's web traffic.
    pub fn start(installed: &Installation, command: impl FnOnce(&str) -> Command) -> Answer<Self> {
        let sink = Model::sink()?;
        let hear =
            |message: &Value| if message["method"] == "ping" { Heard::Answer(json!({})) } else { Heard::Unknown };
        let peer = Peer::over_stdio(installed, command(&sink.url), hear)?;
        let own = json!({"name": "shell-contract", "version": env!("CARGO_PKG_VERSION")});
        let greeting =
            peer.greet("initialize", json!({"protocolVersion": REVISIONS[0], "capabilities": {}, "clientInfo": own}))?;
        if !REVISIONS.iter().any(|revision| greeting["protocolVersion"] == *revision) {
            return Err(
                installed.broken(format!("it speaks none of the MCP revisions {}: {greeting}", REVISIONS.join(", ")))
            );
        }
        peer.notify("notifications/initialized");
        peer.running.is_up();
        Ok(Self { peer, server: greeting["serverInfo"].clone(), _sink: sink })
    }

    pub fn installed(&self) -> &Installation {
        &self.peer.installed
    }

    pub fn tools(&self) -> Answer<Vec<Value>> {
        let (mut tools, mut params) = (Vec::new(), json!({}));
        for _ in 0..MAX_PAGES {
            let page = self.peer.greet("tools/list", params)?;
            tools.extend(
                page["tools"].as_array().cloned().ok_or_else(|| self.installed().unreadable("tools/list", &page))?,
            );
            match &page["nextCursor"] {
                Value::Null => return Ok(tools),
                cursor => params = json!({"cursor": cursor}),
            }
        }
        Err(self.installed().broken(format!("its list of tools goes on for more than {MAX_PAGES} pages")))
    }

    /// The result, and its structured content. Null arguments are left out.
    pub fn call(&self, tool: &str, mut arguments: Value) -> Answer<(ToolResult, Value)> {
        if let Some(arguments) = arguments.as_object_mut() {
            arguments.retain(|_, value| !value.is_null());
        }
        let result = self.peer.ask("tools/call", json!({"name": tool, "arguments": arguments}))?;
        let structured = result["structuredContent"].clone();
        let text = text_of(&result["content"]).or_else(|| structured.is_object().then(String::new));
        let text = text.ok_or_else(|| self.installed().unreadable(tool, &result))?;
        Ok((ToolResult { text, is_error: result["isError"] == true }, structured))
    }

    pub fn end(&self) {
        self.peer.shut_down();
    }
}
