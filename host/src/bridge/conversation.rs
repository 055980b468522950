//! A product that is driven through the scripted model, one tool call at a time.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::Answer;
use super::model::{Model, ToolCall, ToolResult, Turn};
use super::product::Installation;
use super::running::{GLANCE, Running, START};
use crate::adapter::reader::parse_damaged;
use crate::model::protocol::ErrorKind;
use crate::model::{locked, text};
use crate::scratch::token;

/// How long an event on the product's stdout may trail the result that it describes.
const EVENT: Duration = Duration::from_secs(8);

pub struct Conversation {
    pub installed: Installation,
    running: Arc<Running>,
    /// `None` once the model has had its last word.
    state: Mutex<Option<State>>,
    _model: Model,
}

struct State {
    held: Option<Turn>,
    turns: Receiver<Turn>,
    events: Option<Receiver<Value>>,
}

pub struct Said {
    pub result: ToolResult,
    /// The product's own event about the call, where one was asked for.
    pub event: Value,
}

impl Conversation {
    /// `command` is given the model's address. `event` is the type of the JSON line that the product
    /// prints when a call has ended, for one that tells its user more than it tells the model.
    pub fn start(
        installed: &Installation,
        event: Option<&'static str>,
        command: impl FnOnce(&str) -> Answer<Command>,
    ) -> Answer<Self> {
        let (model, turns) = Model::start()?;
        let mut command = command(&model.url)?;
        command.stdin(Stdio::null()).stdout(Stdio::piped());
        let (running, _, stdout) = installed.start(command)?;
        let (report, events) = mpsc::channel();
        let up = Arc::new(Mutex::new(false));
        let is_up = Arc::clone(&up);
        thread::spawn(move || {
            for line in stdout.into_iter().flat_map(|stdout| BufReader::new(stdout).split(b'\n').map_while(Result::ok))
            {
                if !*locked(&is_up) {
                    eprintln!("{}", text::shorten(&String::from_utf8_lossy(&line), 300));
                }
                let is_near =
                    |kind: &&str| memchr::memmem::find(&line[..line.len().min(100)], kind.as_bytes()).is_some();
                if let Some(parsed) = event.filter(is_near).and_then(|_| parse_damaged(&line)) {
                    let _ = report.send(parsed);
                }
            }
        });
        let start = Instant::now();
        let first = loop {
            match (turns.recv_timeout(GLANCE), running.exit()) {
                (Ok(turn), _) => break turn,
                (_, Some(exit)) => return Err(installed.broken(format!("it {exit} before it called the model"))),
                _ if start.elapsed() > START => return Err(installed.broken("it never called the model")),
                _ => {}
            }
        };
        running.is_up();
        *locked(&up) = true;
        let state = State { held: Some(first), turns, events: event.map(|_| events) };
        Ok(Self { installed: installed.clone(), running, state: Mutex::new(Some(state)), _model: model })
    }

    /// Has the model call a tool, and waits for as long as the product takes. Null arguments are left out.
    pub fn call(&self, tool: &str, mut arguments: Value) -> Answer<Said> {
        let mut state = locked(&self.state);
        let state = state.as_mut().ok_or_else(|| ErrorKind::Refused.because("the session has closed"))?;
        // A product that tires of a held request sends it again.
        let turn = state.turns.try_iter().last().or(state.held.take());
        let turn = turn.ok_or_else(|| self.installed.broken("it is not waiting for the model"))?;
        if !turn.tools().contains(&tool) {
            let problem = format!("it offers the model no tool `{tool}`, only {}", turn.tools().join(", "));
            state.held = Some(turn);
            return Err(self.installed.broken(problem));
        }
        if let Some(arguments) = arguments.as_object_mut() {
            arguments.retain(|_, value| !value.is_null());
        }
        let id = token();
        turn.answer(ToolCall { id: id.clone(), name: tool.into(), arguments });
        let next = state.turns.recv().map_err(|_| self.installed.broken(self.running.silence()))?;
        let next = state.held.insert(next);
        let result = next.result_of(&id).ok_or_else(|| self.installed.unreadable(tool, next.latest()))?;
        let event = state.events.as_ref().map(|events| event_about(events, &id)).transpose();
        let missing =
            |_| self.installed.broken(format!("it printed no event about the call that gave {}", result.text));
        Ok(Said { event: event.map_err(missing)?.unwrap_or_default(), result })
    }

    /// Has the model finish its turn, as often as the product comes back, and waits for the exit.
    pub fn end(&self) {
        let state = locked(&self.state).take();
        self.running.leave(|| drop(state));
    }
}

fn event_about(events: &Receiver<Value>, call: &str) -> Result<Value, RecvTimeoutError> {
    loop {
        let event = events.recv_timeout(EVENT)?;
        if event.to_string().contains(call) {
            return Ok(event);
        }
    }
}
