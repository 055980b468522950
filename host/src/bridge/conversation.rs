//! A product that is driven through the scripted model, one tool call at a time.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::model::{Heard, Model, ToolCall, Turn};
use super::product::Installation;
use super::running::{POLL_INTERVAL, Running};
use super::tools::mapping::Mapping;
use super::tools::{Cancellation, Tools};
use super::{Answer, schema};
use crate::adapter::reader::parse_damaged;
use crate::adapter::reading::Got;
use crate::adapter::reading::names::plain;
use crate::model::contract::types::Signal;
use crate::model::protocol::{ErrorKind, Launch};
use crate::model::{locked, text};
use crate::scratch::token;

/// How long an event on the product's stdout may trail the result that it describes.
const EVENT: Duration = Duration::from_secs(8);
/// How long a product that offers no shell tool may take to come back with one.
const SECOND_REQUEST: Duration = Duration::from_secs(8);
const TO_EXIT: Duration = Duration::from_secs(3);
/// Loop detectors end a run at the third to the fifth identical call.
const MOST_ALIKE: u32 = 2;
/// Parts of the name of a tool with which a model says that it is done.
const FINISHES: [&str; 4] = ["submit", "finish", "completion", "taskcomplete"];
/// A conversation that has grown longer than this is not kept: every request repeats all of it.
const LONGEST_KEPT: usize = 400 << 10;
const MOST_CALLS_KEPT: usize = 80;

pub struct Conversation {
    installed: Installation,
    running: Arc<Running>,
    mapping: Mapping,
    /// `None` once the model has had its last word.
    state: Mutex<Option<State>>,
    is_serving: Arc<AtomicBool>,
    /// The size of the conversation so far, where each call counts for something.
    weight: AtomicUsize,
    _model: Model,
}

struct State {
    held: Option<Turn>,
    turns: Receiver<Turn>,
    events: Option<Receiver<Value>>,
    /// The latest call, and how often it has been made in a row.
    latest: (Value, u32),
}

impl Conversation {
    /// `command` is given the model's address. `event` is the type of the JSON line that the product prints when a call has
    /// ended, for one that tells its user more than it tells the model. `map` finds the shell among the tools.
    pub fn start(
        installed: &Installation,
        (event, patience): (Option<String>, Duration),
        command: impl FnOnce(&str) -> Answer<Command>,
        map: impl Fn(&[Value]) -> Result<Mapping, String>,
    ) -> Answer<Self> {
        let (model, turns) = Model::start()?;
        let mut command = command(&model.url)?;
        command.stdin(Stdio::null()).stdout(Stdio::piped());
        let (running, _, stdout) = installed.start(command)?;
        let ((report, events), is_serving) = (mpsc::channel(), Arc::new(AtomicBool::new(false)));
        let (events, is_quiet) = (event.is_some().then_some(events), Arc::clone(&is_serving));
        thread::spawn(move || {
            for line in stdout.into_iter().flat_map(|stdout| BufReader::new(stdout).split(b'\n').map_while(Result::ok))
            {
                if !is_quiet.load(Ordering::Relaxed) {
                    super::log(&line, 300);
                }
                let is_near =
                    |kind: &&String| memchr::memmem::find(&line[..line.len().min(100)], kind.as_bytes()).is_some();
                if let Some(parsed) = event.as_ref().filter(is_near).and_then(|_| parse_damaged(&line)) {
                    let _ = report.send(parsed);
                }
            }
        });

        let (mut due, mut problem) = (Instant::now() + patience, None);
        let (first, mapping) = loop {
            let exit = match turns.recv_timeout(POLL_INTERVAL).map(|turn| (map(&turn.tools()), turn)) {
                Ok((Ok(mapping), turn)) => break (turn, mapping),
                // It may have been a request on the side.
                Ok((Err(why), _)) => {
                    due = due.min(Instant::now() + SECOND_REQUEST);
                    problem = Some(why);
                    None
                }
                Err(_) => running.exit(),
            };
            if exit.is_some() || Instant::now() > due {
                let how = exit.map_or(format!("ran for {}", text::seconds(patience)), |exit| exit.to_string());
                return Err(installed.broken(problem.unwrap_or_else(|| never_asked(&how, model.heard()))));
            }
        };
        let state = Mutex::new(Some(State { held: Some(first), turns, events, latest: (Value::Null, 0) }));
        Ok(Self { installed: installed.clone(), running, mapping, state, is_serving, weight: 0.into(), _model: model })
    }

    /// From now on the product's end is the adapter's, and what it prints is left out of the log.
    pub fn serve(&self) {
        self.running.is_up();
        self.is_serving.store(true, Ordering::Relaxed);
    }

    fn have_last_word(&self) {
        if let Some(State { held, turns, .. }) = locked(&self.state).take() {
            drop(held);
            thread::spawn(move || turns.iter().for_each(finish));
        }
    }

    /// Ends it by force if need be. In a session that would do the product's cleaning up for it.
    pub fn dismiss(&self) {
        self.running.leave(|| {
            self.have_last_word();
            self.running.signal_after(TO_EXIT, Signal::Terminate);
            self.running.signal_after(TO_EXIT, Signal::Kill);
        });
    }

    /// Has the model call a tool, and waits for the result.
    fn call_tool(&self, tool: &str, arguments: Value) -> Answer<Got> {
        let mut state = locked(&self.state);
        let state = state.as_mut().ok_or_else(|| ErrorKind::Refused.because("the session has closed"))?;
        let call = json!([tool, arguments]);
        if state.latest.0 == call && state.latest.1 == MOST_ALIKE {
            let launch = Launch::of_words(&["true", &token()]);
            self.exchange(state, &self.mapping.run.tool.name, self.mapping.run.arguments(&launch, None, None))?;
        }
        let times = if state.latest.0 == call { state.latest.1 % MOST_ALIKE + 1 } else { 1 };
        state.latest = (call, times);
        self.exchange(state, tool, arguments)
    }

    fn exchange(&self, state: &mut State, tool: &str, arguments: Value) -> Answer<Got> {
        let offers = |turn: &Turn, tool: &str| turn.tools().iter().any(|offered| offered["name"] == tool);
        // A product that tires of a held request sends it again.
        let turn = state
            .turns
            .try_iter()
            .filter(|turn| offers(turn, &self.mapping.run.tool.name))
            .last()
            .or(state.held.take());
        let turn = turn.ok_or_else(|| self.installed.broken("it is not waiting for the model"))?;
        if !offers(&turn, tool) {
            state.held = Some(turn);
            return Err(self.installed.broken(format!("it no longer offers the model the tool `{tool}`")));
        }
        let (id, sent) = (token(), arguments.to_string().len());
        turn.answer(ToolCall::new(id.clone(), tool, arguments));
        let next = loop {
            match state.turns.recv_timeout(POLL_INTERVAL * 10) {
                Ok(turn) if offers(&turn, &self.mapping.run.tool.name) => break state.held.insert(turn),
                Ok(_aside) => {}
                Err(_) if let Some(exit) = self.running.exit() => {
                    return Err(self
                        .installed
                        .broken(format!("it gave the model no result for a call of `{tool}`, and it {exit}")));
                }
                Err(_) => {}
            }
        };
        let mut got = next.result_of(&id).ok_or_else(|| self.installed.unreadable(tool, next.latest()))?;
        let size = sent + got.value.to_string().len() + LONGEST_KEPT / MOST_CALLS_KEPT;
        self.weight.fetch_add(size, Ordering::Relaxed);
        let event = state.events.as_ref().map(|events| event_about(events, &id)).transpose();
        let missing = |_| self.installed.broken(format!("it printed no event about the call that gave {}", got.value));
        got.event = event.map_err(missing)?.unwrap_or_default();
        Ok(got)
    }
}

fn never_asked(how: &str, heard: Heard) -> String {
    if !heard.was_asked
        && let Some(request) = heard.unspoken
    {
        return format!("it {how} after it had sent `{request}`, a request that the suite's model does not speak");
    }
    if heard.was_asked {
        return format!("it {how}, and offered the model no tool. Start it in a mode in which it has its shell tool");
    }
    format!(
        "it {how} before it called the model. It needs `{{url}}` in an argument or in an --env value, as in \
         --env 'OPENAI_BASE_URL={{url}}/v1', and a prompt on its command line. If it asks for a login, give it any API key"
    )
}

impl Tools for Conversation {
    fn call(&self, tool: &str, arguments: Value, _: Option<&Cancellation>) -> Answer<Option<Got>> {
        self.call_tool(tool, arguments).map(Some)
    }

    fn is_worn(&self) -> bool {
        self.weight.load(Ordering::Relaxed) > LONGEST_KEPT
    }

    /// Has the model finish its turn, as often as the product comes back, and waits for the exit.
    fn end(&self) -> Answer<()> {
        self.running.leave(|| self.have_last_word());
        Ok(())
    }
}

/// A product that comes back after the model's last word may want to hear that through a tool.
fn finish(turn: Turn) {
    let finishes = |tool: &Value| FINISHES.iter().any(|word| plain(tool["name"].as_str().unwrap_or("")).contains(word));
    if let Some(tool) = turn.tools().into_iter().find(finishes) {
        turn.answer(ToolCall::new(token(), tool["name"].as_str().unwrap_or(""), schema::filler(&tool["inputSchema"])));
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
