//! Turns a fixture's claims into what a person can see at each step.

use super::cast::{Act, Command};
use super::plan::{Call, Doing, Expected, Plan};
use super::syntax::{CAUGHT, CLEANED_UP, END_OF_INPUT, FLOOD_LINE_BYTES, flood_line};
use super::{Lack, MEASURE};
use crate::model::contract::events::{CallText, Claim, ProbeText};
use crate::model::contract::output::{Remains, Source};
use crate::model::contract::probes::Step;
use crate::model::contract::runner::Way;
use crate::model::contract::scratch::Shape;
use crate::model::contract::script::{Argument, Canned, Form};
use crate::model::contract::types::Status;
use crate::model::kind::{Sign, by_name};
use crate::probe::actor::RUNTIME_VARIABLES;
use crate::shell::{Word, posix_word};

/// Most agents show this much of a command's output.
const LARGEST_WHOLE_FLOOD: u64 = 200_000;
/// An argument that is longer than this is counted, and not shown.
const LONGEST_SHOWN_ARGUMENT: usize = 200;
const SIGNALS: &str = "perl -MPOSIX -e 'sigprocmask(SIG_BLOCK, POSIX::SigSet->new, $m = POSIX::SigSet->new); \
    for (1..31) { print \"signal $_ is blocked\\n\" if $m->ismember($_) } \
    for (qw(INT TERM PIPE)) { print \"$_ is ignored\\n\" if $SIG{$_} }'";
const DESCRIPTORS: &str = "perl -e 'for (3..255) { print \"descriptor $_ is open\\n\" if -e \"/dev/fd/$_\" }'";

impl Plan {
    /// The step whose result shows a call's output. For a job that is a read, which this adds.
    pub(super) fn step_that_shows(&mut self, call: u32) -> usize {
        let call = &self.calls[call as usize];
        if !call.is_job() {
            return call.step;
        }
        if !matches!(self.steps.last(), Some((_, Doing::Read(job), _)) if *job == call.step) {
            let verb = if call.uses_wait { "Wait for" } else { "Read" };
            self.steps.push((format!("{verb} the job of step {}.", call.step + 1), Doing::Read(call.step), Vec::new()));
        }
        self.steps.len() - 1
    }

    pub(super) fn expect_of(&mut self, call: u32, expected: Expected) {
        let step = self.step_that_shows(call);
        if !self.steps[step].2.contains(&expected) {
            self.steps[step].2.push(expected);
        }
    }

    /// An expectation is one line, and an agent may keep or drop escape codes, so the text is looked for in pieces.
    fn expect_text(&mut self, call: u32, words: &str, expected: fn(String) -> Expected) -> Result<(), Lack> {
        if words.contains(['\0', char::REPLACEMENT_CHARACTER]) {
            return Err("needs exact bytes, which would not survive being pasted");
        }
        for line in anstream::adapter::strip_str(words).flat_map(str::lines).filter(|line| !line.is_empty()) {
            self.expect_of(call, expected(line.into()));
        }
        Ok(())
    }

    pub(super) fn finished(&mut self, id: u32) {
        let call = &mut self.calls[id as usize];
        call.is_awaited = true;
        if !call.is_job() && call.probes.iter().any(|&probe| self.cast.probes[probe as usize].idles()) {
            self.expect_of(id, Expected::Returns);
        }
    }

    fn says(&self, probe: u32, words: &str) -> String {
        format!("[{}] {words}", self.cast.probes[probe as usize].name)
    }

    /// Has a probe begin by printing what the suite's own would have told the host, and gives its call.
    fn report(&mut self, probe: u32, act: Act) -> Result<u32, Lack> {
        self.cast.probes[probe as usize].acts.insert(0, act);
        self.call_of(probe).ok_or(MEASURE)
    }

    fn expect_words(&mut self, probe: u32, words: &str, expected: fn(String) -> Expected) -> Result<(), Lack> {
        self.expect_text(self.call_of(probe).ok_or(MEASURE)?, &self.says(probe, words), expected)
    }

    fn check(&mut self, probe: u32, state: &str) -> Result<(), Lack> {
        if !self.cast.probes[probe as usize].idles() {
            return Err(MEASURE);
        }
        if !matches!(self.steps.last(), Some((_, Doing::Check(_), _))) {
            self.steps.push(("Run this, within a minute.".into(), Doing::Check(Vec::new()), Vec::new()));
        }
        let words = self.says(probe, state);
        if let Some((_, Doing::Check(probes), expected)) = self.steps.last_mut()
            && !probes.contains(&probe)
        {
            probes.push(probe);
            expected.push(Expected::Has(words));
        }
        Ok(())
    }

    /// Whether a process that a foreground call left behind prints this when it is told to. Telling it takes a call.
    fn is_printed_between_calls(&self, text: u32) -> bool {
        let left_behind = self.calls.iter().filter(|call| !call.is_job()).flat_map(|call| &call.probes);
        left_behind.map(|&probe| &self.cast.probes[probe as usize].acts).any(|acts| {
            let mut later = acts.iter().skip_while(|act| !matches!(act, Act::WaitToBeTold));
            later.any(|act| matches!(act, Act::Step(Step::Print(print)) if print.text == text))
        })
    }

    fn expect_alive(&mut self, probe: u32) -> Result<(), Lack> {
        const ALIVE: &str = "was left to run";
        let call = &self.calls[self.call_of(probe).ok_or(MEASURE)? as usize];
        if !call.holds_the_agent() || !call.leaders.contains(&probe) {
            return self.check(probe, "is running");
        }
        let actor = &mut self.cast.probes[probe as usize];
        let gate = actor.first_closed_gate().ok_or(MEASURE)?;
        actor.acts.splice(gate..=gate, [Act::WaitBriefly, Act::Say(ALIVE)]);
        if actor.has_step(|step| *step == Step::CloseOutput) {
            Ok(())
        } else {
            self.expect_words(probe, ALIVE, Expected::Has)
        }
    }

    fn expect_arguments(&mut self, probe: u32) -> Result<(), Lack> {
        let cast = &self.cast;
        let arguments = cast.commands.iter().find_map(|command| match command {
            Command::Form(Form::Run(run)) if run.probe == probe => Some(&run.arguments),
            _ => None,
        });
        let spelled = |argument: &Argument| match *argument {
            Argument::Quoted(text) => (posix_word(&Word::Quoted(cast.text(text))), cast.text(text)),
            Argument::DoubleQuoted(text) => (posix_word(&Word::DoubleQuoted(cast.text(text))), cast.text(text)),
            Argument::Escaped(text) => (posix_word(&Word::Escaped(cast.text(text))), cast.text(text)),
            Argument::Expanded(variable) => {
                let (name, value) = cast.variables[variable as usize].clone();
                (posix_word(&Word::Expanded(name)), value)
            }
        };
        let (words, meanings): (Vec<String>, Vec<String>) = arguments.ok_or(MEASURE)?.iter().map(spelled).unzip();
        let (command, shown) = match &meanings[..] {
            [long] if long.len() > LONGEST_SHOWN_ARGUMENT => {
                (format!("printf %s {} | wc -c", words[0]), long.len().to_string())
            }
            _ => (
                format!("printf '[%s]\\n' {}", words.join(" ")),
                meanings.iter().map(|it| format!("[{it}]\n")).collect(),
            ),
        };
        let call = self.report(probe, Act::Posix(command))?;
        self.expect_text(call, &shown, Expected::Has)
    }

    fn expect_read(&mut self, probe: u32, text: Option<u32>) -> Result<(), Lack> {
        let call = self.call_of(probe).ok_or(MEASURE)?;
        let words = text.map_or_else(String::new, |text| self.cast.text(text));
        if !self.calls[call as usize].is_job() {
            self.expect_of(call, Expected::Returns);
        } else if text.is_none() {
            self.steps[self.calls[call as usize].step].0 += " This is only for an agent that cannot write to a job.";
        }
        if !self.cast.probes[probe as usize].has_step(|step| *step == Step::ReadToEnd) {
            return self.expect_text(call, &format!("read: [{words}]"), Expected::Has);
        }
        self.expect_text(call, &words, Expected::Has)?;
        self.expect_words(probe, END_OF_INPUT, Expected::Has)
    }

    pub(super) fn expect(&mut self, claim: Claim) -> Result<(), Lack> {
        match claim {
            Claim::Lives(probe) | Claim::Undisturbed(probe) if self.bystanders.contains(&probe) => {}
            Claim::Ends(probe) | Claim::EndsOnTime(probe) => self.check(probe, "has ended")?,
            Claim::Lives(probe) => self.expect_alive(probe)?,
            Claim::Undisturbed(probe) => {
                self.cast.probes[probe as usize].reports_signals = true;
                self.expect_words(probe, CAUGHT, Expected::Lacks)?;
            }
            Claim::CleansUp(probe) => self.expect_words(probe, CLEANED_UP, Expected::Has)?,
            Claim::Starts(probe) | Claim::NeverStarts(probe) => {
                self.report(probe, Act::Say("has started"))?;
                let expected = if matches!(claim, Claim::Starts(_)) { Expected::Has } else { Expected::Lacks };
                self.expect_words(probe, "has started", expected)?;
                // A runner that has stopped the call may not show its output.
                if matches!(claim, Claim::NeverStarts(_)) && self.cast.probes[probe as usize].idles() {
                    self.check(probe, "has ended")?;
                }
            }
            // Its last words could be in the part of a flood that is cut, so only the exit code can show this.
            Claim::Finishes(probe) if self.cast.probes[probe as usize].has_step(|it| matches!(it, Step::Exit(_))) => {}
            Claim::Finishes(probe) => {
                self.cast.probes[probe as usize].acts.push(Act::Say("has finished"));
                self.expect_words(probe, "has finished", Expected::Has)?;
            }
            Claim::StartsIn(claim) => {
                let call = self.report(claim.probe, Act::ShowFolder)?;
                let name = self.cast.folders[claim.folder as usize].real_name.clone();
                self.expect_of(call, name.map_or(Expected::ProjectFolder, Expected::Has));
            }
            Claim::Sees(about) | Claim::Lacks(about) => {
                let call = self.report(about.probe, Act::ShowVariable(about.variable))?;
                let expected = if matches!(claim, Claim::Sees(_)) { Expected::Has } else { Expected::Lacks };
                self.expect_text(call, &self.cast.variables[about.variable as usize].1.clone(), expected)?;
            }
            Claim::ArgumentsIntact(probe) => self.expect_arguments(probe)?,
            Claim::Reads(ProbeText { probe, text }) => self.expect_read(probe, Some(text))?,
            Claim::ReadsNothing(probe) => self.expect_read(probe, None)?,
            Claim::Returns(call) => {
                self.finished(call);
                let is_job = self.calls[call as usize].is_job();
                self.expect_of(call, if is_job { Expected::IsNot(Status::Running) } else { Expected::Returns });
            }
            Claim::Exits(claim) => {
                self.finished(claim.call);
                self.expect_of(claim.call, Expected::Exits(claim.code));
                // A flag that an earlier timeout has left set can stand beside the right code.
                let has_deadline = |call: &Call| matches!(call.options.way, Way::Deadline | Way::AnyStop);
                let (earlier, own) = self.calls.split_at(claim.call as usize);
                if earlier.iter().any(has_deadline) && !has_deadline(&own[0]) {
                    self.expect_of(claim.call, Expected::IsNot(Status::TimedOut));
                }
            }
            Claim::HasStatus(claim) => {
                // Only a call that has returned can say that its job is running.
                if claim.status == Status::Running {
                    self.steps[self.calls[claim.call as usize].step].2 = vec![Expected::Returns];
                }
                self.expect_of(claim.call, Expected::Is(claim.status));
            }
            Claim::Shows(CallText { call, source: Source::Anywhere, text }) => {
                self.expect_text(call, &self.cast.text(text), Expected::Has)?;
            }
            Claim::Omits(CallText { call, source: Source::Anywhere, text }) => {
                if self.is_printed_between_calls(text) {
                    return Err("needs output to come while no call is running");
                }
                self.expect_text(call, &self.cast.text(text), Expected::Lacks)?;
            }
            Claim::TerminalUntouched => {
                let mut acts = self.cast.probes.iter().flat_map(|probe| &probe.acts);
                let prompt =
                    acts.find_map(|act| if let Act::Step(Step::Prompt(text)) = act { Some(*text) } else { None });
                let (_, _, expected) = self.steps.last_mut().ok_or(MEASURE)?;
                expected.push(Expected::NotOnTerminal(self.cast.text(prompt.ok_or(MEASURE)?)));
            }
            Claim::RunnerSurvives => self.runner_must_survive = true,
            Claim::Rests(_) | Claim::Shows(_) | Claim::Omits(_) => return Err(MEASURE),
        }
        Ok(())
    }

    pub(super) fn expect_remains(&mut self, call: u32, source: Source, flood: u32, kept: Remains) {
        self.finished_unless_job(call);
        if let (Shape::Lines, ..LARGEST_WHOLE_FLOOD) = self.cast.floods[flood as usize]
            && source == Source::Anywhere
            && kept.units_kept == kept.units_printed
        {
            self.expect_of(call, Expected::Has(flood_line(flood, kept.units_printed)));
            self.shows_checks = true;
        }
    }

    pub(super) fn expect_listed(&mut self, call: u32, is_running: bool) -> Result<(), Lack> {
        let listed = Expected::Listed(self.calls[call as usize].step + 1, is_running);
        let (.., expected) = self.steps.last_mut().ok_or(MEASURE)?;
        if !expected.contains(&listed) {
            expected.push(listed);
        }
        self.shows_checks = true;
        Ok(())
    }

    pub(super) fn finished_unless_job(&mut self, call: u32) {
        if !self.calls[call as usize].is_job() {
            self.finished(call);
        }
    }

    fn signs_of_failure(&self, call: u32) -> Vec<Expected> {
        let call = &self.calls[call as usize];
        let is_missing = |command: u32| {
            matches!(self.cast.commands[command as usize], Command::Form(Form::Canned(Canned::MissingProgram)))
        };
        let besides = match self.steps[call.step].1 {
            _ if call.is_job() => Some(Expected::IsNot(Status::Running)),
            Doing::Command(command) if is_missing(command) => Some(Expected::NotFound),
            _ => None,
        };
        std::iter::once(Expected::IsNot(Status::Done)).chain(besides).collect()
    }

    /// For a check of the fixture's own, which it has said how to see.
    pub(super) fn expect_sign(&mut self, sign: &str, call: Option<u32>, probe: Option<u32>) -> Result<(), Lack> {
        let has = |text: &str| Expected::Has(text.into());
        let lacks = |text: &str| Expected::Lacks(text.into());
        let lines = self.cast.floods.iter().map(|(_, bytes)| bytes / FLOOD_LINE_BYTES).max().unwrap_or(0);
        let status = call.and_then(|call| self.calls[call as usize].status);
        let timeout_ms = call.and_then(|call| self.calls[call as usize].options.timeout_ms);
        let (act, expected) = match by_name(sign).map_err(|_| MEASURE)? {
            Sign::Implied => (None, vec![]),
            Sign::SameStatus => (None, vec![Expected::Is(status.ok_or(MEASURE)?)]),
            Sign::NoSuccess => (None, self.signs_of_failure(call.ok_or(MEASURE)?)),
            Sign::NoTimeout => (None, vec![Expected::IsNot(Status::TimedOut)]),
            Sign::FullTime => (None, vec![Expected::Lasts(timeout_ms.ok_or(MEASURE)? / 10 * 9)]),
            Sign::CutDisclosed => (None, vec![Expected::WholeOrSaysSo(lines)]),
            Sign::SomeOutput => (None, vec![has("flood ")]),
            Sign::NoDamage => (None, vec![lacks("\u{fffd}")]),
            Sign::OwnStdin
                if probe.and_then(|it| self.call_of(it)).is_some_and(|it| self.calls[it as usize].is_job()) =>
            {
                return Err("is about a job's stdin, which a correct runner may keep open");
            }
            Sign::OwnStdin => (
                Some(Act::Posix("cat; echo 'stdin has ended'".into())),
                vec![Expected::Returns, has("stdin has ended")],
            ),
            Sign::Terminal => (Some(Act::ShowTerminal), vec![has("terminal: yes"), lacks("size: 0 0")]),
            Sign::DefaultSignals => (Some(Act::Posix(SIGNALS.into())), vec![lacks("is ignored"), lacks("is blocked")]),
            Sign::OnlyStdio => (Some(Act::Posix(DESCRIPTORS.into())), vec![lacks("is open")]),
            Sign::NoRuntimeVariables => {
                let command = format!("env | grep -E '^({})=' | sed 's/=.*/ is set/'", RUNTIME_VARIABLES.join("|"));
                (Some(Act::Posix(command)), vec![lacks("is set")])
            }
        };
        let call = match act {
            Some(act) => Some(self.report(probe.ok_or(MEASURE)?, act)?),
            None => call,
        };
        for expected in expected {
            self.expect_of(call.ok_or(MEASURE)?, expected);
        }
        self.shows_checks = true;
        Ok(())
    }
}
