//! A view of a case's record: what was asked of the runner, as steps in plain shell that need no part of the suite.
//!
//! [`expectations`] turns claims into what a person can see, and [`scripts`] turns probes into shell text. All of that text
//! is the host's own, so a pack supplies no shell here either.

mod expectations;
mod scripts;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use self::scripts::{Gate, Script, is_inside_flood};
use super::handles::{CallId, FolderId, ProbeId, SessionId};
use super::record::{Asked, Awaiting, Fate, Record};
use crate::model::contract::probes::Part;
use crate::model::contract::runner::{Ending, Request, SessionRequest, Way};
use crate::model::contract::scratch::Place;
use crate::model::declares::Dialect;
use crate::model::finding::Miss;
use crate::model::protocol::Env;
use crate::model::text;
use crate::scratch::token;
use crate::shell::quote;

/// More than this is too much to do by hand, so the steps in the middle are left out.
const MOST_STEPS: usize = 16;
const LONGEST_COMMAND: usize = 6000;
const OVERLAPS: &str = " Take the next step while it runs.";

/// How a repro is to be written.
#[derive(Clone, Copy)]
pub struct Style {
    pub dialect: Dialect,
    /// The pack is the suite's own. A stranger's words stay out of what is pasted into an agent.
    pub has_packs_words: bool,
}

enum Doing {
    Call(CallId),
    Text(String),
    /// A command for the person's own shell.
    Chore(String),
    /// Sees which of these probes are running.
    Check(Vec<ProbeId>),
    Read(CallId),
    Nothing,
}

struct Step {
    instruction: String,
    doing: Doing,
    expected: Vec<String>,
}

struct Writer<'a> {
    record: &'a Record,
    style: Style,
    /// Keeps this repro's files apart from any other's.
    mark: String,
    steps: Vec<Step>,
    scripts: BTreeMap<ProbeId, Script>,
    /// Foreground calls whose reply has not been waited for. A person can do nothing else meanwhile.
    open_calls: BTreeSet<CallId>,
    waited_jobs: BTreeSet<CallId>,
    /// What the steps call each session. The person's own has an empty name.
    sessions: BTreeMap<SessionId, String>,
}

/// The steps, up to the miss if there was one. `None` if there is nothing that a person could check.
pub fn write(record: &Record, style: Style, miss: Option<&Miss>) -> Option<String> {
    let dialect = if style.dialect == Dialect::Cmd { Dialect::Powershell } else { style.dialect };
    let mut writer = Writer {
        record,
        style: Style { dialect, ..style },
        mark: token()[2..8].into(),
        steps: Vec::new(),
        scripts: record.probes.ids().map(|id| (id, Script::default())).collect(),
        open_calls: BTreeSet::new(),
        waited_jobs: BTreeSet::new(),
        sessions: BTreeMap::new(),
    };
    for (index, asked) in record.asked.iter().enumerate() {
        writer.add(asked, miss.is_some(), index + 1 == record.asked.len());
    }
    writer.wind_up(miss);
    if miss.is_none() && writer.steps.iter().all(|step| step.expected.is_empty()) {
        return None;
    }
    let mut out = record.machine.plain_steps() + &writer.folders_to_make() + &writer.numbered();
    if style.has_packs_words
        && let Some(miss) = miss
    {
        out += &format!("# The suite expected: {}\n", text::line(&miss.expected, 400));
    }
    let prints_halves = record.probes.iter().flat_map(|probe| &probe.prints).any(|print| print.2 == Part::FirstHalf);
    let out = record.redactor.apply(&out);
    Some(text::block(&if prints_halves { out } else { record.with_words_numbered(&out, &out) }, 40_000))
}

/// A value as an instruction gives it: bare if it is a word, and otherwise as a JSON string.
fn spelled_out(value: &str) -> String {
    let is_word = value.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '/'));
    if is_word { value.into() } else { serde_json::Value::from(text::shorten(value, 200)).to_string() }
}

impl Writer<'_> {
    fn add(&mut self, asked: &Asked, has_missed: bool, is_last: bool) {
        match *asked {
            Asked::Launch(call) => self.launch(call),
            Asked::Deadline(call) if !self.record.calls[call].is_job() => self.expect_reply(call),
            Asked::About(call, request) => self.ask(call, request),
            Asked::OfSession(session, SessionRequest::Close) => self.close(session),
            Asked::OfSession(_, SessionRequest::KillAll) => self.tell("Stop every job at once."),
            Asked::OfSession(_, SessionRequest::ListJobs) => self.tell("List the jobs."),
            Asked::Result(call) => self.finished(call),
            Asked::Gate(probe) => self.open_gate(probe),
            Asked::Removal(folder) => {
                let remove = format!("rmdir {}", quote(&self.path_of(folder)));
                self.step("Run this yourself, in the project's folder.", Doing::Chore(remove));
            }
            Asked::RunnersEnd(ending) => self.end_runner(ending),
            Asked::ByHand(ref instruction) => self.tell(instruction),
            Asked::Claim(claim) => drop(self.expect(claim)),
            Asked::Precondition(claim) if has_missed && is_last => drop(self.expect(claim)),
            Asked::Flood(call, flood) => self.expect_flood(call, flood),
            Asked::Sign(sign, call, probe) => drop(self.expect_sign(sign, call, probe, has_missed)),
            Asked::Deadline(_) | Asked::Precondition(_) => {}
        }
    }

    fn step(&mut self, instruction: impl Into<String>, doing: Doing) {
        self.steps.push(Step { instruction: instruction.into(), doing, expected: Vec::new() });
    }

    fn tell(&mut self, instruction: impl Into<String>) {
        self.step(instruction, Doing::Nothing);
    }

    fn step_of(&self, call: CallId) -> Option<usize> {
        self.steps.iter().position(|step| matches!(step.doing, Doing::Call(it) if it == call))
    }

    fn job_in_words(&self, call: CallId) -> String {
        self.step_of(call).map_or("a job with a made-up id".into(), |step| format!("the job of step {}", step + 1))
    }

    /// A folder as the runner was given it, from the project's folder.
    fn path_of(&self, folder: FolderId) -> String {
        self.record.material.folders[folder].from_project.display().to_string()
    }

    /// Such as ", with the folder set to a, with the variable B=c".
    fn setting(&self, cwd: Option<&String>, env: &Env) -> String {
        let folders = &self.record.material.folders;
        let folder = folders.ids().find(|&id| cwd.is_some_and(|cwd| folders[id].named == Path::new(cwd)));
        let path = folder.map(|folder| self.path_of(folder)).filter(|path| path != ".");
        let variables = env.iter().map(|(name, value)| format!(", with the variable {name}={}", spelled_out(value)));
        path.map(|path| format!(", with the folder set to {}", spelled_out(&path)))
            .into_iter()
            .chain(variables)
            .collect()
    }

    /// The words that put a step in this session, which this begins if need be.
    fn enter(&mut self, id: SessionId) -> String {
        if !self.sessions.contains_key(&id) {
            let setting = self.setting(Some(&self.record.sessions[id].cwd), &self.record.sessions[id].env);
            let is_own = setting.is_empty() && self.sessions.values().all(|name| !name.is_empty());
            let name = if is_own { String::new() } else { format!("s{}", u32::from(id) + 1) };
            if !is_own {
                self.tell(format!("Begin another session, called {name}{setting}."));
            }
            self.sessions.insert(id, name);
        }
        if self.sessions[&id].is_empty() { String::new() } else { format!(", in the session {}", self.sessions[&id]) }
    }

    fn close(&mut self, id: SessionId) {
        self.go_on_beside_open_calls();
        match self.sessions.remove(&id).as_deref() {
            Some("") => self.tell("End the session, and begin a new one."),
            Some(name) => self.tell(format!("End the session {name}.")),
            None => {}
        }
    }

    fn go_on_beside_open_calls(&mut self) {
        for call in std::mem::take(&mut self.open_calls) {
            self.step_of(call).into_iter().for_each(|step| self.steps[step].instruction += OVERLAPS);
        }
    }

    fn launch(&mut self, id: CallId) {
        let (call, declares) = (&self.record.calls[id], &self.record.declares);
        self.go_on_beside_open_calls();
        let mut instruction = if call.is_job() { "Run this in the background" } else { "Run this" }.to_owned();
        instruction += &match (call.asked_ms, call.fires_at()) {
            (_, Some(_)) if declares.fixed_timeout().is_some() => ", until the runner's own timeout".into(),
            (Some(ms), _) => format!(", with a timeout of {ms} ms"),
            (None, Some(_)) => ", with a timeout of 3 seconds".into(),
            _ if call.deadline.is_none() && !call.is_job() && declares.has_timeout_for_a_call() => {
                ", with no timeout given".into()
            }
            _ => String::new(),
        };
        instruction += &self.enter(call.session);
        instruction.extend(call.launch.tty.map(|_| ", on a terminal"));
        instruction.extend(call.launch.cancelled.then_some(", already cancelled"));
        instruction.extend(call.launch.stdin.as_ref().map(|text| format!(", with the stdin {}", spelled_out(text))));
        instruction += &self.setting(call.launch.cwd.as_ref(), &call.launch.env.clone().unwrap_or_default());
        self.open_calls.extend((call.way == Way::Foreground).then_some(id));
        self.step(instruction + ".", Doing::Call(id));
    }

    fn ask(&mut self, call: CallId, request: Request) {
        let job = self.job_in_words(call);
        match request {
            Request::Cancel => {
                self.step_of(call)
                    .into_iter()
                    .for_each(|step| self.steps[step].instruction += " Cancel it after 3 seconds.");
                self.expect_reply(call);
            }
            Request::Kill => self.tell(format!("Kill {job}.")),
            Request::Read => drop(self.step_that_shows(call)),
            Request::Wait => drop(self.waited_jobs.insert(call)),
            Request::Write(text) => self.tell(format!("Write the line {} to {job}.", spelled_out(&self.text(text)))),
            Request::EndInput => self.tell(format!("End the input of {job}.")),
            Request::Interrupt => self.tell(format!("Send Ctrl-C to {job}.")),
        }
    }

    fn open_gate(&mut self, id: ProbeId) {
        let (call, actions) = (self.record.probes[id].call, self.record.probes[id].own_actions());
        let mut gates = (0..actions.len()).filter(|&index| actions[index].1 == Some(Awaiting::Gate));
        let gate = gates.nth(self.script(id).gates_opened);
        self.script(id).gates_opened += 1;
        if gate.is_some_and(|index| is_inside_flood(actions, index)) {
            return;
        }
        let cannot_be_told =
            call.is_none_or(|call| self.open_calls.contains(&call) || self.waited_jobs.contains(&call));
        if cannot_be_told {
            return self.script(id).gates.push(Gate::Brief);
        }
        self.script(id).gates.push(Gate::UntilTold);
        self.step(format!("Run this, to let {} go on.", self.name_of(id)), Doing::Text(self.telling(id)));
    }

    fn end_runner(&mut self, ending: Ending) {
        self.go_on_beside_open_calls();
        let how = match ending {
            Ending::EndOfInput => "Have the runner exit in its usual way",
            Ending::Terminate => "Send SIGTERM to the runner",
            Ending::HangUp => "Close the runner's terminal, or send it SIGHUP",
            Ending::Kill => "Send SIGKILL to the runner",
        };
        self.tell(format!("{how}. Then start it again."));
    }

    fn wind_up(&mut self, miss: Option<&Miss>) {
        // The suite leaves such a call running at its verdict. A person has to get the runner back.
        for call in std::mem::take(&mut self.open_calls) {
            let is_waited_for =
                |id: &&ProbeId| self.record.probes[**id].parent.is_none() && !self.record.probes[**id].trails;
            for &probe in self.record.calls[call].probes.iter().filter(is_waited_for).collect::<Vec<_>>() {
                self.script(probe).gates.push(Gate::Brief);
            }
            if miss.is_some_and(|miss| miss.is_late) {
                self.expect_reply(call);
            }
        }
        if self.record.runner.fate == Fate::MustSurvive || self.record.runner.down.is_some() && miss.is_some() {
            self.step("Run this, to see that the runner has survived.", Doing::Text("echo still-there".into()));
            self.steps.last_mut().into_iter().for_each(|step| step.expected.push(expectations::has("still-there")));
        }
    }

    fn folders_to_make(&self) -> String {
        let folders = &self.record.material.folders;
        let making = |id: FolderId| {
            let path = quote(&self.path_of(id));
            match folders[id].place {
                Place::Inside(_) | Place::Outside | Place::Sibling => Some(format!("mkdir {path}")),
                Place::File => Some(format!("touch {path}")),
                Place::LinkTo(other) => {
                    Some(format!("ln -s {} {path}", quote(&self.path_of(folders.check(other).ok()?))))
                }
                _ => None,
            }
        };
        let commands: Vec<String> = folders.ids().filter_map(making).collect();
        if commands.is_empty() {
            return String::new();
        }
        format!("# First run this yourself, in an empty project's folder.\n{}\n", commands.join("; "))
    }

    fn numbered(&self) -> String {
        let written = |(index, step): (usize, &Step)| {
            let command = match &step.doing {
                Doing::Call(call) => Some(self.command_of(*call)),
                Doing::Check(probes) => Some(self.for_the_runner(self.checking(probes))),
                Doing::Chore(text) => Some(text.clone()),
                Doing::Text(text) => Some(self.for_the_runner(text.clone())),
                Doing::Read(_) | Doing::Nothing => None,
            };
            let command = command.map(|text| text::shorten(&text.replace('\0', "\\0"), LONGEST_COMMAND) + "\n");
            let expected: String = step.expected.iter().map(|expected| format!("#    Expect: {expected}\n")).collect();
            format!("# {}. {}\n{}{expected}", index + 1, step.instruction, command.unwrap_or_default())
        };
        let mut steps: Vec<String> = self.steps.iter().enumerate().map(written).collect();
        if steps.len() > MOST_STEPS {
            let left_out = MOST_STEPS / 2..steps.len() - MOST_STEPS / 2;
            let note =
                format!("# The suite took {} here, much like these.\n", text::count(left_out.len(), "more step"));
            steps.splice(left_out, [note]);
        }
        steps.concat()
    }
}
