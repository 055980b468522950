//! Turns a fixture's calls to the host into steps for a person.

use super::cast::{Act, Cast, Command, Syntax, spelled};
use super::{HostCall, Lack, MEASURE, SPECIAL_START, TIMING, TOO_LONG};
use crate::model::contract::events::{Claim, Verdict};
use crate::model::contract::probes::Step as ProbeStep;
use crate::model::contract::runner::{Ending, LaunchOptions, Preset, Request, SessionRequest, Way};
use crate::model::contract::scratch::{Place, Sample};
use crate::model::contract::types::Status;
use crate::scratch::token;
use crate::shell::sample;

/// More than this is too much to do by hand.
const MOST_STEPS: usize = 12;
/// The longest word that is worth pasting.
const LONGEST_FILLER: usize = 5000;
/// `awk` prints this much in about a second.
const LARGEST_FLOOD: u64 = 8 << 20;

/// What a correct runner does at a step.
#[derive(PartialEq, thiserror::Error, Debug)]
pub enum Expected {
    #[error("the output has \"{0}\"")]
    Has(String),
    #[error("the output lacks \"{0}\"")]
    Lacks(String),
    #[error("the output names the project's folder")]
    ProjectFolder,
    #[error("the output has all {0} lines, or the result says that some are left out")]
    WholeOrSaysSo(u64),
    #[error("\"{0}\" does not appear on the agent's own terminal")]
    NotOnTerminal(String),
    #[error("the job of step {0} is {not}listed as running", not = if *.1 { "" } else { "not " })]
    Listed(usize, bool),
    #[error("the result says that the program was not found")]
    NotFound,
    #[error("the call returns within 15 seconds")]
    Returns,
    #[error("the call takes at least {0} ms")]
    Lasts(u64),
    #[error("the exit code is {0}")]
    Exits(u8),
    #[error("it is reported as {}", status_in_words(*.0))]
    Is(Status),
    #[error("it is not reported as {}", status_in_words(*.0))]
    IsNot(Status),
}

fn status_in_words(status: Status) -> &'static str {
    match status {
        Status::Running => "running",
        Status::Done => "a success",
        Status::Failed => "a failure",
        Status::Killed => "killed",
        Status::TimedOut => "timed out",
        Status::Ended => "ended",
    }
}

pub struct Step {
    pub instruction: String,
    pub command: Option<String>,
    pub expected: Vec<Expected>,
}

pub(super) enum Doing {
    Command(u32),
    Text(String),
    /// Sees which of these probes are running.
    Check(Vec<u32>),
    /// Reads the job that this step started.
    Read(usize),
    Nothing,
}

pub(super) struct Call {
    pub step: usize,
    pub options: LaunchOptions,
    pub probes: Vec<u32>,
    /// Those of them that its shell waits for.
    pub leaders: Vec<u32>,
    /// The fixture has waited for its reply.
    pub is_awaited: bool,
    /// Its result is collected with `wait`, and not with `read`.
    pub uses_wait: bool,
    /// How it ended on the reference runner.
    pub status: Option<Status>,
}

struct Session {
    /// How it differs from the one that a person already has.
    setting: String,
    /// What the steps call it, once it has been used. The person's own has an empty name.
    name: Option<String>,
}

pub struct Plan {
    syntax: Syntax,
    keeps_names: bool,
    is_race: bool,
    pub(super) cast: Cast,
    pub(super) steps: Vec<(String, Doing, Vec<Expected>)>,
    pub(super) calls: Vec<Call>,
    sessions: Vec<Session>,
    pub(super) bystanders: Vec<u32>,
    /// The fixture's own checks from here on are about something that the steps show.
    pub(super) shows_checks: bool,
    pub(super) runner_must_survive: bool,
    omits_timeout: bool,
}

impl Call {
    pub fn is_job(&self) -> bool {
        matches!(self.options.way, Way::Job | Way::JobDeadline)
    }

    /// A person can do nothing else while such a call goes on.
    pub fn holds_the_agent(&self) -> bool {
        self.options.way == Way::Foreground && !self.is_awaited
    }
}

/// A value as an instruction gives it: bare if it is a word, and otherwise as a JSON string.
fn spelled_out(value: &str) -> String {
    let is_word = value.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '/'));
    if is_word { value.into() } else { serde_json::Value::from(value).to_string() }
}

impl Plan {
    pub fn new(syntax: Syntax, keeps_names: bool, is_race: bool) -> Self {
        Self {
            syntax,
            keeps_names,
            is_race,
            cast: Cast { mark: token(), ..Cast::default() },
            steps: Vec::new(),
            calls: Vec::new(),
            sessions: Vec::new(),
            bystanders: Vec::new(),
            shows_checks: false,
            runner_must_survive: false,
            omits_timeout: false,
        }
    }

    /// The host has already accepted every handle in these calls, so each can be used as an index.
    pub fn add(&mut self, asked: HostCall) -> Result<(), Lack> {
        let cast = &mut self.cast;
        match asked {
            HostCall::NewText { sample } => cast.texts.push(sample::instance(sample)),
            HostCall::NewFiller { bytes: bytes @ ..=LONGEST_FILLER, multi_line } => {
                cast.texts.push(sample::filler(bytes, multi_line).into());
            }
            HostCall::NewFiller { .. } => return Err(TOO_LONG),
            HostCall::NewFlood { shape, bytes: bytes @ ..=LARGEST_FLOOD } => cast.floods.push((shape, bytes)),
            HostCall::NewFlood { .. } => return Err("needs more output than an agent can show"),
            HostCall::NewVariable { value } => cast.variables.push((token().to_uppercase(), spelled(value))),
            HostCall::Rebind { variable } => {
                cast.variables.push((cast.variables[variable as usize].0.clone(), spelled(Sample::Plain)));
            }
            HostCall::NewFolder { place } => {
                cast.add_folder(place, self.syntax)?;
                if matches!(place, Place::Relative(_)) && self.steps.is_empty() {
                    self.tell(
                        "Start the agent outside the project's folder, if it can be given its project another way.",
                    );
                }
            }
            HostCall::Remove { folder } => self.remove(folder)?,
            HostCall::Compose { form } => cast.commands.push(Command::Form(form)),
            HostCall::Say { name } if name == "not-executable" => cast.commands.push(Command::Posix("/etc/passwd")),
            HostCall::Say { .. } => return Err(MEASURE),
            HostCall::NewProbe { name } => cast.add_probe(self.keeps_names.then_some(&name)),
            HostCall::AddStep { step: ProbeStep::Listen | ProbeStep::After(_), .. } | HostCall::Declared {} => {}
            HostCall::AddStep { probe, step } => cast.probes[probe as usize].acts.push(Act::Step(step)),
            HostCall::OpenGate { probe } => self.open_gate(probe)?,
            HostCall::StartBystander { probe } => self.bystanders.push(probe),
            HostCall::UsePreset { preset: Preset::Terminal } => self.tell("Start the agent from a terminal."),
            HostCall::UsePreset { .. } => return Err(SPECIAL_START),
            HostCall::Open { cwd, env } => {
                self.sessions.push(Session { setting: self.setting(Some(cwd), &env), name: None })
            }
            HostCall::NextCall { name } if name == "no-timeout" => self.omits_timeout = true,
            HostCall::NextCall { .. } => return Err("needs a call that few agents offer their model"),
            HostCall::Launch { session, command, options } => self.launch(session, command, options)?,
            HostCall::Stop { call } => self.stop(call),
            HostCall::Ask { call, request } => self.ask(call, request)?,
            HostCall::BeginWait { call } => self.calls[call as usize].uses_wait = true,
            HostCall::AskSession { session, request: SessionRequest::Close } => self.close(session),
            HostCall::AskSession { request: SessionRequest::KillAll, .. } => self.tell("Stop every job at once."),
            HostCall::AskSession { request: SessionRequest::ListJobs, .. } => self.tell("List the jobs."),
            HostCall::Listed { call, gave } => self.expect_listed(call, gave == Some(Status::Running))?,
            HostCall::EndRunner { ending } => self.end_runner(ending)?,
            HostCall::Finish { call, gave } => {
                self.calls[call as usize].status = gave.status;
                self.finished(call);
            }
            HostCall::Outcome { call } => self.finished_unless_job(call),
            HostCall::RemainsOf { call, source, flood, gave } => self.expect_remains(call, source, flood, gave),
            HostCall::ShownBy { sign, call, probe } => self.expect_sign(&sign, call, probe)?,
            HostCall::Conclude { verdict: Verdict::Held } if self.shows_checks => {}
            HostCall::Conclude { .. } => return Err(MEASURE),
            HostCall::Holds { claim: claim @ Claim::Exits(_) } | HostCall::Expect { claim } => self.expect(claim)?,
            HostCall::Holds { .. } => {}
        }
        Ok(())
    }

    fn tell(&mut self, instruction: impl Into<String>) {
        self.steps.push((instruction.into(), Doing::Nothing, Vec::new()));
    }

    fn have_run(&mut self, instruction: impl Into<String>, command: String) {
        self.steps.push((instruction.into(), Doing::Text(command), Vec::new()));
    }

    /// Such as ", with the folder set to a, with the variable B=c".
    fn setting(&self, cwd: Option<u32>, env: &[u32]) -> String {
        let path = cwd.map(|folder| &self.cast.folders[folder as usize].path).filter(|path| *path != ".");
        let variables = env.iter().map(|&variable| &self.cast.variables[variable as usize]);
        (path.map(|path| format!(", with the folder set to {}", spelled_out(path))).into_iter())
            .chain(variables.map(|(name, value)| format!(", with the variable {name}={}", spelled_out(value))))
            .collect()
    }

    /// The words that put a step in this session, which this begins if need be.
    fn enter(&mut self, session: u32) -> String {
        let is_own_free = self.sessions.iter().all(|other| other.name.as_deref() != Some(""));
        let Session { setting, name } = &mut self.sessions[session as usize];
        let is_new = name.is_none();
        let is_own = is_own_free && setting.is_empty();
        let name = name.get_or_insert_with(|| if is_own { String::new() } else { format!("s{}", session + 1) }).clone();
        if name.is_empty() {
            return name;
        }
        if is_new {
            let instruction = format!("Begin another session, called {name}{setting}.");
            self.tell(instruction);
        }
        format!(", in the session {name}")
    }

    fn close(&mut self, session: u32) {
        match self.sessions[session as usize].name.take().as_deref() {
            Some("") if !self.runner_must_survive => self.tell("End the session, and begin a new one."),
            None | Some("") => {}
            Some(name) => self.tell(format!("End the session {name}.")),
        }
    }

    fn remove(&mut self, folder: u32) -> Result<(), Lack> {
        let made = self.cast.folders[folder as usize].make_and_remove.as_mut();
        let (_, remove) = made.ok_or("removes the project's own folder")?;
        let command = std::mem::take(remove);
        self.have_run("Run this yourself, in the project's folder.", command);
        Ok(())
    }

    fn launch(&mut self, session: u32, command: u32, options: LaunchOptions) -> Result<(), Lack> {
        let is_open = |call: &Call| call.holds_the_agent() && self.steps[call.step].2.is_empty();
        if self.calls.iter().any(is_open) {
            return Err("needs several calls at once");
        }
        let mut instruction = match (options.way, options.timeout_ms) {
            _ if std::mem::take(&mut self.omits_timeout) => "Run this with no timeout given".to_owned(),
            (Way::Foreground | Way::Cancel, None) => "Run this".into(),
            (Way::Job, None) => "Run this in the background".into(),
            (Way::JobDeadline, None) => "Run this in the background, with a timeout of 3 seconds".into(),
            (Way::Deadline | Way::AnyStop, None) => "Run this with a timeout of 3 seconds".into(),
            (Way::Foreground | Way::Deadline, Some(ms)) => {
                format!("Run this with a timeout of {ms} ms, unless that is refused")
            }
            _ => return Err("needs a deadline of a particular kind"),
        };
        instruction += &self.enter(session);
        instruction.extend(options.tty.then_some(", on a terminal"));
        instruction += &self.setting(options.cwd, &options.env);
        let [probes, leaders] = [false, true].map(|in_foreground| self.cast.probes_in(command, in_foreground));
        self.calls.push(Call {
            step: self.steps.len(),
            options,
            probes,
            leaders,
            is_awaited: false,
            uses_wait: false,
            status: None,
        });
        self.steps.push((instruction + ".", Doing::Command(command), Vec::new()));
        Ok(())
    }

    fn stop(&mut self, call: u32) {
        let Call { step, ref options, .. } = self.calls[call as usize];
        match options.way {
            Way::Job => return self.tell(format!("Kill the job of step {}.", step + 1)),
            Way::JobDeadline => return,
            Way::Cancel => self.steps[step].0 += " Cancel it after 3 seconds.",
            _ => {}
        }
        // A runner that hangs here returns once the processes have ended by themselves, and every later step then passes.
        self.expect_of(call, Expected::Returns);
    }

    fn ask(&mut self, call: u32, request: Request) -> Result<(), Lack> {
        let job = format!("the job of step {}", self.calls[call as usize].step + 1);
        match request {
            Request::Cancel if self.is_race => return Err(TIMING),
            Request::Kill | Request::Cancel => self.stop(call),
            Request::Read => drop(self.step_that_shows(call)),
            Request::Wait => self.calls[call as usize].uses_wait = true,
            Request::Write(text) => {
                self.tell(format!("Write the line {} to {job}.", spelled_out(&self.cast.text(text))))
            }
            Request::EndInput => self.tell(format!("End the input of {job}.")),
            Request::Interrupt => self.tell(format!("Send Ctrl-C to {job}.")),
        }
        Ok(())
    }

    pub(super) fn call_of(&self, probe: u32) -> Option<u32> {
        self.calls.iter().position(|call| call.probes.contains(&probe)).map(|call| call as u32)
    }

    fn open_gate(&mut self, probe: u32) -> Result<(), Lack> {
        let call = &self.calls[self.call_of(probe).ok_or(TIMING)? as usize];
        let (holds_the_agent, is_waited_for) = (call.holds_the_agent(), call.uses_wait);
        let actor = &mut self.cast.probes[probe as usize];
        // The gate has been made a short wait already, if the fixture asked whether the probe lived there.
        let Some(gate) = actor.first_closed_gate() else { return Ok(()) };
        match (holds_the_agent, actor.acts[..gate].iter().any(|act| matches!(act, Act::Step(_)))) {
            // Such a gate only lets the host get ready.
            (true, false) => drop(actor.acts.remove(gate)),
            _ if self.is_race => return Err(TIMING),
            (true, true) => actor.acts[gate] = Act::WaitBriefly,
            (false, _) if is_waited_for => actor.acts[gate] = Act::WaitBriefly,
            (false, _) => {
                actor.acts[gate] = Act::WaitToBeTold;
                let instruction = format!("Run this, to let {} go on.", actor.name);
                self.have_run(instruction, self.syntax.tell_to_go_on(&self.cast, probe)?);
            }
        }
        Ok(())
    }

    fn end_runner(&mut self, ending: Ending) -> Result<(), Lack> {
        if self.is_race {
            return Err(TIMING);
        }
        for call in self.calls.iter_mut().filter(|call| call.holds_the_agent()) {
            self.steps[call.step].0 += " Take the next step while it runs.";
            call.is_awaited = true;
        }
        let how = match ending {
            Ending::EndOfInput => "Have the agent exit in its usual way",
            Ending::Terminate => "Send SIGTERM to the agent",
            Ending::HangUp => "Close the agent's terminal, or send it SIGHUP",
            Ending::Kill => "Send SIGKILL to the agent",
        };
        self.tell(format!("{how}. Then start it again."));
        Ok(())
    }

    pub fn finish(mut self) -> Result<Vec<Step>, Lack> {
        if self.steps.iter().all(|(.., expected)| expected.is_empty()) && !self.runner_must_survive {
            return Err(MEASURE);
        }
        // The suite leaves such a call running at its verdict. A person has to get the agent back.
        for &probe in self.calls.iter().filter(|call| call.holds_the_agent()).flat_map(|call| &call.leaders) {
            let acts = self.cast.probes[probe as usize].acts.iter_mut();
            acts.filter(|act| matches!(act, Act::Step(ProbeStep::Gate))).for_each(|gate| *gate = Act::WaitBriefly);
        }
        if self.runner_must_survive {
            let (instruction, command) = ("Run this, to see that the agent has survived.", "echo still-there");
            self.steps.push((
                instruction.into(),
                Doing::Text(command.into()),
                vec![Expected::Has("still-there".into())],
            ));
        }
        let Self { cast, steps, syntax, .. } = self;
        let checks =
            steps.iter().filter_map(|(_, doing, _)| if let Doing::Check(probes) = doing { Some(probes) } else { None });
        let watched: Vec<u32> = checks.flatten().copied().collect();
        let mut written = Vec::new();
        for (instruction, doing, mut expected) in steps {
            // Once the command has other things to show, they are proof enough that it started.
            let is_start = |it: &Expected| matches!(it, Expected::Has(text) if text.ends_with("has started"));
            let starts = expected.iter().filter(|it| is_start(it)).count();
            if starts == 1 && expected.iter().any(|it| matches!(it, Expected::Has(_)) && !is_start(it)) {
                expected.retain(|it| !is_start(it));
            }
            let command = match doing {
                Doing::Command(command) => Some(syntax.command(&cast, command, &watched)?),
                Doing::Check(probes) => Some(syntax.check(&cast, &probes)),
                Doing::Text(text) => Some(text),
                Doing::Read(_) | Doing::Nothing => None,
            };
            written.push(Step { instruction, command, expected });
        }
        let (make, mut remove): (Vec<String>, Vec<String>) =
            cast.folders.into_iter().filter_map(|folder| folder.make_and_remove).unzip();
        remove.retain(|command| !command.is_empty());
        // The steps already refer to each other by number, so this cannot be one of its own.
        if let Some(first) = written.first_mut().filter(|_| !make.is_empty()) {
            first.instruction =
                format!("First run `{}` yourself, in the project's folder. {}", make.join("; "), first.instruction);
        }
        if !remove.is_empty() {
            let instruction = "Run this yourself, in the project's folder.".into();
            written.push(Step { instruction, command: Some(remove.join("; ")), expected: Vec::new() });
        }
        if written.len() > MOST_STEPS { Err("takes too many steps to do by hand") } else { Ok(written) }
    }
}
