//! Turns a fixture's deeds into steps for a person, each with what to look for.

use super::syntax::{Act, Cast, Part, Syntax};
use super::{Deed, Lack, MEASURE, TIMING};
use crate::model::contract::events::{CallText, Claim, Verdict};
use crate::model::contract::output::Source;
use crate::model::contract::probes::Step as Asked;
use crate::model::contract::runner::{LaunchOptions, Request, SessionRequest, Way};
use crate::model::contract::scratch::{Place, Sample, Shape};
use crate::model::contract::types::Status;
use crate::scratch::token;

const AWKWARD: Lack = "needs exact bytes, which would not survive being pasted";
/// More than this is no longer short.
const MAX_STEPS: usize = 8;

#[derive(PartialEq)]
pub enum Look {
    Has(String),
    Lacks(String),
    Returns,
    Exits(u8),
    TimesOut,
}

pub struct Step {
    pub instruction: String,
    pub command: Option<String>,
    pub looks: Vec<Look>,
}

enum Doing {
    Command(u32),
    /// Sees which of these probes are running.
    Check(Vec<u32>),
    /// Reads the job that this step started.
    Read(usize),
    Nothing,
}

struct Call {
    step: usize,
    options: LaunchOptions,
    probes: Vec<u32>,
    /// The fixture has waited for its reply.
    is_awaited: bool,
}

#[derive(Default)]
pub struct Plan {
    cast: Cast,
    keeps_names: bool,
    steps: Vec<(String, Doing, Vec<Look>)>,
    calls: Vec<Call>,
    bystanders: Vec<u32>,
    sessions: u32,
    /// The fixture's own check that comes next is about something that the steps show.
    shows_measure: bool,
    runner_must_survive: bool,
}

fn plain(sample: Sample) -> Result<String, Lack> {
    if sample == Sample::Plain { Ok(token()) } else { Err(AWKWARD) }
}

impl Plan {
    pub fn new(keeps_names: bool) -> Self {
        Self { keeps_names, cast: Cast { mark: token(), ..Cast::default() }, ..Self::default() }
    }

    /// The host has already accepted every handle in these deeds, so each can be used as an index.
    pub fn add(&mut self, deed: Deed) -> Result<(), Lack> {
        let cast = &mut self.cast;
        match deed {
            Deed::NewText { sample } => cast.texts.push(plain(sample)?),
            Deed::NewFlood { shape: Shape::Lines, bytes: bytes @ 64..200_000 } => cast.floods.push(bytes / 64),
            Deed::NewFlood { .. } => return Err("needs more output than an agent can show"),
            Deed::NewVariable { value } => cast.variables.push((token().to_uppercase(), plain(value)?)),
            Deed::NewFolder { place: Place::Workspace } => cast.folders.push(None),
            Deed::NewFolder { place: Place::Inside(name) } => cast.folders.push(Some(plain(name)?)),
            Deed::NewFolder { .. } => return Err("needs folders that are laid out in a special way"),
            Deed::Compose { form } => cast.forms.push(form),
            Deed::NewProbe { name } => {
                let words =
                    name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !["", "the", "a"].contains(word));
                let name = if self.keeps_names { words.collect::<Vec<_>>().join("-") } else { "process".into() };
                let is_taken = !self.keeps_names || cast.parts.iter().any(|part| part.name == name);
                let name = if is_taken { format!("{name}-{}", cast.parts.len() + 1) } else { name };
                cast.parts.push(Part { name, acts: Vec::new() });
            }
            Deed::AddStep { step: Asked::Listen | Asked::Pause | Asked::After(_), .. } | Deed::Declared {} => {}
            Deed::AddStep { probe, step } => cast.parts[probe as usize].acts.push(Act::Step(step)),
            // A gate that opens as soon as the command is sent only lets the host get ready.
            Deed::OpenGate { probe }
                if self.call_of(probe).is_some_and(|call| self.was_just_sent(&self.calls[call as usize])) =>
            {
                let acts = &mut self.cast.parts[probe as usize].acts;
                acts.remove(
                    acts.iter()
                        .position(|act| matches!(act, Act::Step(Asked::Gate)))
                        .filter(|&at| at == 0)
                        .ok_or(TIMING)?,
                );
            }
            Deed::OpenGate { .. } => return Err(TIMING),
            Deed::StartBystander { probe } => self.bystanders.push(probe),
            Deed::Open { env } if env.is_empty() && self.sessions == 0 => self.sessions += 1,
            Deed::Open { .. } => return Err("needs sessions of its own making"),
            Deed::Launch { command, options } => self.launch(command, options)?,
            Deed::Stop { call } => self.stop(call),
            Deed::Ask { call, request: Request::Kill } => self.stop(call),
            Deed::Ask { request: Request::Read, .. } => {}
            Deed::AskSession { request: SessionRequest::Close } if self.runner_must_survive => {}
            Deed::AskSession { request: SessionRequest::Close } => self.tell("End the session, and begin a new one."),
            Deed::Ask { .. } | Deed::AskSession { .. } => return Err("needs a call that few agents offer their model"),
            Deed::Finish { call } => self.returns(call),
            Deed::Inspect { probe } => {
                let call = self.call_of(probe).filter(|&call| self.calls[call as usize].options.tty).ok_or(MEASURE)?;
                self.report(probe, Act::ShowTerminal, Look::Has("terminal: yes".into()));
                self.look(call, Look::Lacks("size: 0 0".into()));
                self.shows_measure = true;
            }
            Deed::RemainsOf { call, source: Source::Anywhere, flood, gave }
                if gave.units_kept == gave.units_printed =>
            {
                self.look(call, Look::Has(format!("flood {flood} line {}", gave.units_printed)));
                self.shows_measure = true;
            }
            Deed::Conclude { verdict: Verdict::Held } if self.shows_measure => {}
            Deed::Holds { claim: Claim::Starts(_) } => {}
            Deed::Holds { claim: claim @ Claim::Exits(_) } => self.expect(claim)?,
            Deed::RemainsOf { .. } | Deed::Conclude { .. } | Deed::Holds { .. } => return Err(MEASURE),
            Deed::Expect { claim } => self.expect(claim)?,
        }
        Ok(())
    }

    fn was_just_sent(&self, call: &Call) -> bool {
        call.step + 1 == self.steps.len() && !call.is_awaited
    }

    fn tell(&mut self, instruction: impl Into<String>) {
        self.steps.push((instruction.into(), Doing::Nothing, Vec::new()));
    }

    fn launch(&mut self, command: u32, options: LaunchOptions) -> Result<(), Lack> {
        let is_pending = |call: &Call| call.options.way == Way::Foreground && self.steps[call.step].2.is_empty();
        if self.calls.last().is_some_and(|call| self.was_just_sent(call) && is_pending(call)) {
            return Err("needs several calls at once");
        }
        let mut instruction = match (options.way, options.timeout_ms) {
            (Way::Foreground | Way::Cancel, None) => "Run this".to_owned(),
            (Way::Job, None) => "Run this in the background".into(),
            (Way::Deadline | Way::AnyStop, None) => "Run this with a timeout of 3 seconds".into(),
            _ => return Err("needs a deadline of a particular kind"),
        };
        instruction.extend(options.tty.then_some(", on a terminal"));
        let folder = options.cwd.and_then(|folder| self.cast.folders[folder as usize].as_ref());
        instruction.extend(folder.map(|name| format!(", with the folder set to {name}")));
        let variables = options.env.iter().map(|&variable| &self.cast.variables[variable as usize]);
        instruction.extend(variables.map(|(name, value)| format!(", with the variable {name}={value}")));
        self.calls.push(Call {
            step: self.steps.len(),
            options,
            probes: self.cast.probes_in(command),
            is_awaited: false,
        });
        self.steps.push((instruction + ".", Doing::Command(command), Vec::new()));
        Ok(())
    }

    fn stop(&mut self, call: u32) {
        let Call { step, options, .. } = &self.calls[call as usize];
        match options.way {
            Way::Job => self.tell(format!("Kill the job of step {}.", step + 1)),
            Way::Cancel => self.steps[*step].0 = "Run this, and cancel it after 3 seconds.".into(),
            _ => {}
        }
    }

    fn call_of(&self, probe: u32) -> Option<u32> {
        self.calls.iter().position(|call| call.probes.contains(&probe)).map(|call| call as u32)
    }

    fn returns(&mut self, call: u32) {
        self.calls[call as usize].is_awaited = true;
        let Call { options, probes, .. } = &self.calls[call as usize];
        if options.way != Way::Job && probes.iter().any(|&probe| self.cast.idles(probe)) {
            self.look(call, Look::Returns);
        }
    }

    fn look(&mut self, call: u32, look: Look) {
        let Call { mut step, ref options, .. } = self.calls[call as usize];
        if options.way == Way::Job {
            if !matches!(self.steps.last(), Some((_, Doing::Read(job), _)) if *job == step) {
                self.steps.push((
                    format!("Read the output of the job of step {}.", step + 1),
                    Doing::Read(step),
                    Vec::new(),
                ));
            }
            step = self.steps.len() - 1;
        }
        self.look_at_step(step, look);
    }

    fn look_at_step(&mut self, step: usize, look: Look) {
        if !self.steps[step].2.contains(&look) {
            self.steps[step].2.push(look);
        }
    }

    /// Has a probe print what the suite's own would have told the host.
    fn report(&mut self, probe: u32, act: Act, look: Look) {
        self.cast.parts[probe as usize].acts.insert(0, act);
        if let Some(call) = self.call_of(probe) {
            self.look(call, look);
        }
    }

    fn check(&mut self, probe: u32, state: &str) -> Result<(), Lack> {
        if !self.cast.idles(probe) {
            return Err(MEASURE);
        }
        if !matches!(self.steps.last(), Some((_, Doing::Check(_), _))) {
            self.steps.push(("Run this, within a minute.".into(), Doing::Check(Vec::new()), Vec::new()));
        }
        if let Some((_, Doing::Check(probes), looks)) = self.steps.last_mut() {
            probes.push(probe);
            looks.push(Look::Has(format!("[{}] {state}", self.cast.parts[probe as usize].name)));
        }
        Ok(())
    }

    fn expect(&mut self, claim: Claim) -> Result<(), Lack> {
        match claim {
            Claim::Lives(probe) | Claim::Undisturbed(probe) if self.bystanders.contains(&probe) => {}
            Claim::Ends(probe) | Claim::EndsOnTime(probe) => self.check(probe, "has ended")?,
            Claim::Lives(probe) => self.check(probe, "is running")?,
            Claim::Starts(probe) => {
                let started = Look::Has(format!("[{}] has started", self.cast.parts[probe as usize].name));
                self.report(probe, Act::ShowStart, started);
            }
            Claim::StartsIn(claim) => {
                let look = match &self.cast.folders[claim.folder as usize] {
                    Some(name) => Look::Has(name.clone()),
                    None => Look::Lacks(self.cast.folders.iter().flatten().next().ok_or(MEASURE)?.clone()),
                };
                self.report(claim.probe, Act::ShowFolder, look);
            }
            Claim::Sees(about) | Claim::Lacks(about) => {
                let value = self.cast.variables[about.variable as usize].1.clone();
                let look = if matches!(claim, Claim::Sees(_)) { Look::Has(value) } else { Look::Lacks(value) };
                self.report(about.probe, Act::ShowVariable(about.variable), look);
            }
            Claim::Returns(call) => self.returns(call),
            Claim::Exits(claim) => {
                self.returns(claim.call);
                self.look(claim.call, Look::Exits(claim.code));
            }
            Claim::HasStatus(claim) if claim.status == Status::TimedOut => self.look(claim.call, Look::TimesOut),
            // Only a call that has returned can say so.
            Claim::HasStatus(claim) if claim.status == Status::Running => {
                self.look_at_step(self.calls[claim.call as usize].step, Look::Returns);
            }
            Claim::Shows(CallText { call, source: Source::Anywhere, text }) => {
                self.look(call, Look::Has(self.cast.texts[text as usize].clone()));
            }
            Claim::Omits(CallText { call, source: Source::Anywhere, text }) => {
                self.look(call, Look::Lacks(self.cast.texts[text as usize].clone()));
            }
            Claim::RunnerSurvives => self.runner_must_survive = true,
            _ => return Err(MEASURE),
        }
        Ok(())
    }

    pub fn finish(self, syntax: Syntax) -> Result<Vec<Step>, Lack> {
        let Self { cast, mut steps, runner_must_survive, .. } = self;
        let folders: Vec<&str> = cast.folders.iter().flatten().map(String::as_str).collect();
        let watched: Vec<u32> = steps
            .iter()
            .flat_map(|(_, doing, _)| if let Doing::Check(probes) = doing { &probes[..] } else { &[] })
            .copied()
            .collect();
        if steps.iter().all(|(.., looks)| looks.is_empty()) && !runner_must_survive {
            return Err(MEASURE);
        }
        // Once the command has other things to show, they are proof enough that it started.
        let is_start = |look: &Look| matches!(look, Look::Has(text) if text.ends_with("has started"));
        for (.., looks) in &mut steps {
            if looks.iter().any(|look| matches!(look, Look::Has(_)) && !is_start(look)) {
                looks.retain(|look| !is_start(look));
            }
        }
        let mut written = Vec::new();
        for (instruction, doing, looks) in steps {
            let command = match doing {
                Doing::Command(form) => Some(syntax.command(&cast, form, &watched)?),
                Doing::Check(probes) => Some(syntax.check(&cast, &probes)),
                Doing::Read(_) | Doing::Nothing => None,
            };
            written.push(Step { instruction, command, looks });
        }
        if runner_must_survive {
            let looks = vec![Look::Has("still-there".into())];
            written.push(Step {
                instruction: "Run this, to see that the agent has survived.".into(),
                command: Some("echo still-there".into()),
                looks,
            });
        }
        if !folders.is_empty() {
            written[0]
                .instruction
                .insert_str(0, &format!("Make the empty folder {} in the project. ", folders.join(" and ")));
            written.push(Step {
                instruction: format!("Remove the folder {}.", folders.join(" and ")),
                command: None,
                looks: Vec::new(),
            });
        }
        if written.len() > MAX_STEPS { Err("takes too many steps to do by hand") } else { Ok(written) }
    }
}
