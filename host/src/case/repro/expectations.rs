//! Turns claims into what a person can see at each step. `None` stands for a claim that plain shell cannot show.

use super::scripts::{CAUGHT, CLEANED_UP, END_OF_INPUT, FLOOD_LINE_BYTES, Gate};
use super::{Doing, Writer};
use crate::case::handles::{CallId, FloodId, ProbeId};
use crate::case::record::Awaiting;
use crate::model::contract::events::{Claim, ProbeText};
use crate::model::contract::output::Source;
use crate::model::contract::scratch::Shape;
use crate::model::contract::types::Status;
use crate::model::declares::Dialect;
use crate::model::kind::Sign;
use crate::probe::actor::RUNTIME_VARIABLES;
use crate::probe::wire::Action;

const RETURNS: &str = "the call returns within 15 seconds";
/// A longer line of output is not looked for.
const LONGEST_LINE: usize = 200;
const SIGNALS: &str = r#"perl -MPOSIX -e 'sigprocmask(SIG_BLOCK, POSIX::SigSet->new, $m = POSIX::SigSet->new); for (1..31) { print "signal $_ is blocked\n" if $m->ismember($_) } for (qw(INT TERM PIPE)) { print "$_ is ignored\n" if $SIG{$_} }'"#;
const DESCRIPTORS: &str = r#"perl -e 'for (3..255) { print "descriptor $_ is open\n" if -e "/dev/fd/$_" }'"#;

pub fn has(text: &str) -> String {
    format!("the output has \"{text}\"")
}

fn lacks(text: &str) -> String {
    format!("the output lacks \"{text}\"")
}

fn reported(is_so: bool, status: Status) -> String {
    let words = match status {
        Status::Running => "running",
        Status::Done => "a success",
        Status::Failed => "a failure",
        Status::Killed => "killed",
        Status::TimedOut => "timed out",
        Status::Ended => "ended",
    };
    format!("it is {}reported as {words}", if is_so { "" } else { "not " })
}

impl Writer<'_> {
    pub fn text(&self, text: u32) -> String {
        self.record.material.texts.get(text).map(|text| String::from_utf8_lossy(&text.bytes).into()).unwrap_or_default()
    }

    /// The step whose result shows a call's output. For a job that is a read, which this adds.
    pub fn step_that_shows(&mut self, call: CallId) -> usize {
        let is_job = self.record.calls[call].is_job() || self.record.calls[call].job.is_some();
        if let (Some(step), false) = (self.step_of(call), is_job) {
            return step;
        }
        if !self.steps.last().is_some_and(|step| matches!(step.doing, Doing::Read(job) if job == call)) {
            let verb = if self.waited_jobs.contains(&call) { "Wait for" } else { "Read" };
            self.step(format!("{verb} {}.", self.job_in_words(call)), Doing::Read(call));
        }
        self.steps.len() - 1
    }

    fn expect_of(&mut self, call: CallId, expected: String) {
        let step = self.step_that_shows(call);
        if !self.steps[step].expected.contains(&expected) {
            self.steps[step].expected.push(expected);
        }
    }

    /// A runner that hangs returns once the processes have ended by themselves, and every later step would then pass.
    pub fn expect_reply(&mut self, call: CallId) {
        self.open_calls.remove(&call);
        if let Some(step) = self.step_of(call).filter(|&step| !self.steps[step].expected.contains(&RETURNS.into())) {
            self.steps[step].expected.insert(0, RETURNS.into());
        }
    }

    pub fn finished(&mut self, call: CallId) {
        if !self.record.calls[call].is_job() {
            self.expect_reply(call);
        }
    }

    /// An expectation is one line, and a runner may keep or drop escape codes, so the text is looked for in pieces.
    fn expect_text(&mut self, call: CallId, words: &str, expected: fn(&str) -> String) {
        let pieces = anstream::adapter::strip_str(words).flat_map(|part| part.split(['\n', '\0', '\u{fffd}']));
        for piece in pieces.filter(|piece| (1..LONGEST_LINE).contains(&piece.len())) {
            self.expect_of(call, expected(piece));
        }
    }

    fn expect_words(&mut self, probe: ProbeId, words: &str, expected: fn(&str) -> String) -> Option<()> {
        self.expect_of(self.record.probes[probe].call?, expected(&self.says(probe, words)));
        Some(())
    }

    /// Has a probe begin by printing what the suite's own would have told the host, and gives its call.
    fn show(&mut self, probe: ProbeId, sh: &str, powershell: Option<&str>) -> Option<CallId> {
        let command = if self.style.dialect == Dialect::Powershell { powershell? } else { sh };
        self.script(probe).first.insert(command.into());
        self.record.probes[probe].call
    }

    fn check(&mut self, probe: ProbeId, state: &str) -> Option<()> {
        self.record.probes[probe].call?;
        let stays = |(action, awaiting): &(Action, _)| {
            *awaiting == Some(Awaiting::Gate) || matches!(action, Action::Chatter(_))
        };
        self.record.probes[probe].actions.iter().find(|step| stays(step))?;
        if !self.steps.last().is_some_and(|step| matches!(step.doing, Doing::Check(_))) {
            self.step("Run this, within a minute.", Doing::Check(Vec::new()));
        }
        self.script(probe).is_watched = true;
        let (expected, step) = (has(&self.says(probe, state)), self.steps.last_mut()?);
        if let (Doing::Check(probes), false) = (&mut step.doing, step.expected.contains(&expected)) {
            probes.push(probe);
            step.expected.push(expected);
        }
        Some(())
    }

    fn expect_alive(&mut self, id: ProbeId) -> Option<()> {
        let probe = &self.record.probes[id];
        if !self.open_calls.contains(&probe.call?) || probe.parent.is_some() || probe.trails {
            return self.check(id, "is running");
        }
        self.script(id).gates.push(Gate::Brief);
        self.expect_end(id, "was left to run")
    }

    /// Has a probe say that it has got to its end, if it can still print then.
    fn expect_end(&mut self, id: ProbeId, words: &'static str) -> Option<()> {
        let is_mute = |action: &Action| matches!(action, Action::CloseOutput | Action::Exit(_) | Action::Die(_));
        if self.record.probes[id].own_actions().iter().any(|(action, _)| is_mute(action)) {
            return None;
        }
        self.script(id).last_words.insert(words);
        self.expect_words(id, words, has)
    }

    fn expect_read(&mut self, probe: ProbeId, words: &str) -> Option<()> {
        let call = self.record.probes[probe].call?;
        self.finished(call);
        if self.record.calls[call].is_job() && !self.record.declares.input {
            let step = self.step_of(call)?;
            self.steps[step].instruction += " This is only for a runner that cannot write to a job.";
        }
        if !self.record.probes[probe].actions.iter().any(|(action, _)| *action == Action::Read { to_end: true }) {
            self.expect_text(call, &format!("read: [{words}]"), has);
            return Some(());
        }
        self.expect_text(call, words, has);
        self.expect_words(probe, END_OF_INPUT, has)
    }

    pub fn expect(&mut self, claim: Claim) -> Option<()> {
        let (record, material) = (self.record, &self.record.material);
        let probe = |number: u32| record.probes.check(number).ok();
        let call = |number: u32| record.calls.check(number).ok();
        let sign = |is_wanted: bool| if is_wanted { has } else { lacks };
        match claim {
            Claim::Ends(it) | Claim::EndsOnTime(it) => self.check(probe(it)?, "has ended")?,
            Claim::Lives(it) => self.expect_alive(probe(it)?)?,
            Claim::Undisturbed(it) => {
                self.script(probe(it)?).reports_signals = true;
                self.expect_words(probe(it)?, CAUGHT, lacks)?;
            }
            Claim::CleansUp(it) => self.expect_words(probe(it)?, CLEANED_UP, has)?,
            Claim::Starts(it) | Claim::NeverStarts(it) => {
                let echo = format!("echo \"{}\"", self.says(probe(it)?, "has started"));
                self.show(probe(it)?, &echo, Some(&echo))?;
                self.expect_words(probe(it)?, "has started", sign(matches!(claim, Claim::Starts(_))))?;
                // A runner that has stopped the call may not show its output.
                if matches!(claim, Claim::NeverStarts(_)) {
                    self.check(probe(it)?, "has ended");
                }
            }
            Claim::Finishes(it) => self.expect_end(probe(it)?, "has finished")?,
            Claim::StartsIn(it) => {
                let call = self.show(probe(it.probe)?, "pwd -P", Some("\"$PWD\""))?;
                let folder = material.folders.get(it.folder).ok()?;
                let name = if folder.inside.iter().count() > 1 { folder.inside.file_name() } else { None };
                let own = || "the output names the project's folder".into();
                self.expect_of(call, name.map_or_else(own, |name| has(&name.to_string_lossy())));
            }
            Claim::Sees(it) | Claim::Lacks(it) => {
                let variable = material.variables.get(it.variable).ok()?;
                let (sh, powershell) = (format!("printenv {}", variable.name), format!("$env:{}", variable.name));
                let call = self.show(probe(it.probe)?, &sh, Some(&powershell))?;
                self.expect_text(call, &variable.value, sign(matches!(claim, Claim::Sees(_))));
            }
            Claim::ArgumentsIntact(it) => {
                let call = self.show(probe(it)?, r#"printf "[%s]\n" "$@""#, None)?;
                let shown: String = record.probes[probe(it)?].arguments.iter().map(|it| format!("[{it}]\n")).collect();
                self.expect_text(call, &shown, has);
            }
            Claim::Reads(ProbeText { probe: it, text }) => self.expect_read(probe(it)?, &self.text(text))?,
            Claim::ReadsNothing(it) => self.expect_read(probe(it)?, "")?,
            Claim::Returns(it) if record.calls[call(it)?].is_job() => {
                self.expect_of(call(it)?, reported(false, Status::Running))
            }
            Claim::Returns(it) => self.expect_reply(call(it)?),
            Claim::Exits(it) => {
                self.finished(call(it.call)?);
                self.expect_of(call(it.call)?, format!("the exit code is {}", it.code));
                // A flag that an earlier timeout has left set can stand beside the right code.
                if record.calls.iter().take(it.call as usize).any(|earlier| earlier.fires_at().is_some()) {
                    self.expect_of(call(it.call)?, reported(false, Status::TimedOut));
                }
            }
            Claim::HasStatus(it) => {
                self.expect_reply(call(it.call)?);
                self.expect_of(call(it.call)?, reported(true, it.status));
            }
            Claim::Shows(it) | Claim::Omits(it) => {
                let is_wanted = matches!(claim, Claim::Shows(_));
                self.finished(call(it.call)?);
                // A person sees both streams at once.
                if it.source == Source::Anywhere || is_wanted && it.source != Source::Spill {
                    self.expect_text(call(it.call)?, &self.text(it.text), sign(is_wanted));
                }
            }
            Claim::TerminalUntouched => {
                let prompt = record.probes.iter().flat_map(|probe| &probe.prints).find(|print| print.1.is_none())?;
                let expected =
                    format!("\"{}\" does not appear on the runner's own terminal", self.text(prompt.0.into()));
                self.steps.last_mut()?.expected.push(expected);
            }
            Claim::Rests(_) | Claim::RunnerSurvives => {}
        }
        Some(())
    }

    pub fn expect_flood(&mut self, call: CallId, flood: FloodId) {
        let flood = self.record.material.floods[flood];
        self.finished(call);
        if flood.shape == Shape::Lines {
            let lines = flood.bytes / FLOOD_LINE_BYTES;
            self.expect_of(
                call,
                format!("the output has all {lines} lines, or the result says that some are left out"),
            );
        }
    }

    /// For a check of the fixture's own, which it has said how to see.
    pub fn expect_sign(
        &mut self,
        sign: Sign,
        call: Option<CallId>,
        probe: Option<ProbeId>,
        has_missed: bool,
    ) -> Option<()> {
        let about = call.map(|call| &self.record.calls[call]);
        let variables = format!("env | grep -E \"^({})=\" | sed \"s/=.*/ is set/\"", RUNTIME_VARIABLES.join("|"));
        let (shown_by, expected) = match sign {
            // The status that a broken runner gave is not the one to expect.
            Sign::SameStatus if !has_missed => (None, vec![reported(true, about?.status()?.into())]),
            Sign::SameStatus | Sign::Implied => return None,
            Sign::NoSuccess if about?.is_job() => {
                (None, vec![reported(false, Status::Done), reported(false, Status::Running)])
            }
            Sign::NoSuccess => (None, vec![reported(false, Status::Done)]),
            Sign::NoTimeout => (None, vec![reported(false, Status::TimedOut)]),
            Sign::FullTime => (None, vec![format!("the call takes at least {} ms", about?.asked_ms? / 10 * 9)]),
            Sign::CutDisclosed => {
                self.expect_flood(call?, self.record.material.floods.ids().next_back()?);
                return Some(());
            }
            Sign::SomeOutput => (None, vec![has("flood ")]),
            Sign::NoDamage => (None, vec![lacks("\u{fffd}")]),
            // A correct runner may keep a job's stdin open.
            Sign::OwnStdin if self.record.calls[self.record.probes[probe?].call?].is_job() => return None,
            Sign::OwnStdin => (Some("cat; echo \"stdin has ended\""), vec![RETURNS.into(), has("stdin has ended")]),
            Sign::Terminal => (
                Some(r#"[ -t 1 ] && echo "terminal: yes" && echo "size: $(stty size </dev/tty)""#),
                vec![has("terminal: yes"), lacks("size: 0 0")],
            ),
            Sign::DefaultSignals => (Some(SIGNALS), vec![lacks("is ignored"), lacks("is blocked")]),
            Sign::OnlyStdio => (Some(DESCRIPTORS), vec![lacks("is open")]),
            Sign::NoRuntimeVariables => (Some(variables.as_str()), vec![lacks("is set")]),
        };
        let powershell =
            (sign == Sign::Terminal).then_some("if (-not [Console]::IsOutputRedirected) { 'terminal: yes' }");
        let call = shown_by.map_or(call, |command| self.show(probe?, command, powershell))?;
        expected.into_iter().for_each(|expected| self.expect_of(call, expected));
        Some(())
    }
}
