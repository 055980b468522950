//! Claims: the judgements that every fixture shares, made from what the host saw.

use std::net::Ipv4Addr;
use std::path::Path;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout};

use super::hosting::Fate;
use super::waiting::{CLEANUP, REPLY};
use super::{Case, Flow, Id, Verdict, finding, misuse};
use crate::model::contract::events::{self, CallText, Claim, Finding};
use crate::model::contract::output::Source;
use crate::model::contract::types::Status;
use crate::model::limits::Limit;
use crate::model::protocol::CallStatus;
use crate::model::text::{self, seconds};
use crate::probe::wire::Order;

/// `None` if the claim is true, and otherwise the accusation.
type Judgement = Flow<Option<Verdict>>;

fn wrong_unless(holds: bool, expected: String, observed: String) -> Judgement {
    Ok((!holds).then(|| Verdict::Wrong(finding(expected, observed))))
}

fn late_unless(holds: bool, expected: String, observed: String) -> Judgement {
    Ok((!holds).then(|| Verdict::Late(finding(expected, observed))))
}

impl Case {
    pub async fn expect(&mut self, claim: Claim) -> Flow {
        // Saying that the runner must survive checks nothing by itself.
        self.checks += u32::from(claim != Claim::RunnerSurvives);
        let Some(verdict) = self.judge(claim).await? else { return Ok(()) };
        let verdict = self.accuse(verdict);
        if let Claim::Starts(probe) = claim {
            self.check_not_silent(probe).await?;
        }
        Err(verdict)
    }

    pub async fn assume(&mut self, claim: Claim) -> Flow {
        match self.judge(claim).await? {
            Some(Verdict::Wrong(finding) | Verdict::Late(finding)) => Err(Verdict::Unmet(finding.observed)),
            _ => Ok(()),
        }
    }

    pub async fn holds(&mut self, claim: Claim) -> Flow<bool> {
        Ok(self.judge(claim).await?.is_none())
    }

    pub fn conclude(&mut self, verdict: events::Verdict) -> Flow {
        let clean = |text: String| -> Flow<String> {
            self.budget.limits.check(Limit::TextBytes, text.len())?;
            Ok(text::line(&text, usize::MAX))
        };
        let accusation = |kind: fn(Finding) -> Verdict, said: Finding| -> Flow<Verdict> {
            let said = finding(clean(said.expected)?, clean(said.observed)?);
            if self.calls.items.is_empty() {
                return misuse("accused a runner that it had not called");
            }
            Ok(self.accuse(kind(said)))
        };
        Err(match verdict {
            events::Verdict::Held => {
                self.checks = self.checks.saturating_add(1);
                return Ok(());
            }
            events::Verdict::Wrong(said) => accusation(Verdict::Wrong, said)?,
            events::Verdict::Late(said) => accusation(Verdict::Late, said)?,
            events::Verdict::Unmet(why) => Verdict::Unmet(clean(why)?),
            events::Verdict::Unsupported(why) => Verdict::Unsupported(clean(why)?),
            events::Verdict::Skip(why) => Verdict::Skip(clean(why)?),
        })
    }

    async fn judge(&mut self, claim: Claim) -> Judgement {
        match claim {
            Claim::Starts(probe) => {
                let starts = self.does_start(probe).await?;
                let name = self.name_of(probe)?;
                late_unless(starts, format!("{name} runs"), format!("it never started; {}", self.account_for(probe)))
            }
            Claim::NeverStarts(probe) => {
                let name = self.name_of(probe)?;
                if let Some(call) = self.probes[probe].call {
                    self.until(
                        |case| case.active + case.allowance(),
                        REPLY,
                        |case| case.probes[probe].up.is_some() || case.calls[call].is_over(),
                    )
                    .await?;
                }
                wrong_unless(self.probes[probe].up.is_none(), format!("{name} is not started"), "it ran".into())
            }
            Claim::Rests(probe) => {
                let rests = self.does_rest(probe).await?;
                late_unless(rests, format!("{} is left to run", self.name_of(probe)?), self.state_of(probe))
            }
            Claim::Finishes(probe) => {
                self.await_start(probe).await?;
                self.patiently(|case| case.probes[probe].has_finished() || case.probes[probe].ended.is_some()).await?;
                late_unless(
                    self.probes[probe].has_finished(),
                    format!("{} runs to its end", self.name_of(probe)?),
                    self.state_of(probe),
                )
            }
            Claim::Ends(probe) => self.judge_end(probe, false).await,
            Claim::EndsOnTime(probe) => self.judge_end(probe, true).await,
            Claim::Lives(probe) => self.judge_life(probe).await,
            Claim::Undisturbed(probe) => {
                self.await_start(probe).await?;
                self.answers(probe).await?;
                let caught: Vec<_> = self.probes[probe].caught.iter().map(|signal| signal.name()).collect();
                wrong_unless(
                    caught.is_empty(),
                    format!("{} is sent no signal", self.name_of(probe)?),
                    format!("it caught {}", caught.join(", ")),
                )
            }
            Claim::CleansUp(probe) => {
                self.await_start(probe).await?;
                self.patiently(|case| case.probes[probe].cleaned_up || case.probes[probe].ended.is_some()).await?;
                let state = &self.probes[probe];
                let observed = if state.caught.is_empty() {
                    "no signal came that it could catch"
                } else {
                    "it was killed before it had cleaned up"
                };
                late_unless(
                    state.cleaned_up,
                    format!("{} gets a signal that it can catch, and a moment to clean up", state.name),
                    observed.into(),
                )
            }
            Claim::StartsIn(claim) => {
                let wanted = self.folders.get(claim.folder)?.real.clone();
                let wanted = self.scratch()?.join(wanted);
                let cwd = self.surroundings(claim.probe).await?.cwd;
                let expected =
                    format!("{} starts in {}", self.name_of(claim.probe)?, self.theirs(&wanted.display().to_string()));
                let observed = format!(
                    "it started in {}",
                    cwd.as_ref().map_or("a folder that is gone".into(), |cwd| self.theirs(cwd))
                );
                wrong_unless(cwd.is_some_and(|cwd| Path::new(&cwd) == wanted), expected, observed)
            }
            Claim::Sees(claim) => self.judge_variable(claim.probe, claim.variable, true).await,
            Claim::Lacks(claim) => self.judge_variable(claim.probe, claim.variable, false).await,
            Claim::ArgumentsIntact(probe) => {
                let (got, sent) = (self.surroundings(probe).await?.arguments, &self.probes[probe].arguments);
                let first = (0..sent.len().max(got.len())).find(|&index| sent.get(index) != got.get(index));
                let show =
                    |words: &[String]| words.get(first.unwrap_or(0)).map_or("absent".into(), |word| self.quoted(word));
                wrong_unless(
                    first.is_none(),
                    format!("argument {} is {}", first.unwrap_or(0) + 1, show(sent)),
                    format!("it was {}", show(&got)),
                )
            }
            Claim::Reads(claim) => {
                let wanted = String::from_utf8_lossy(&self.texts.get(claim.text)?.bytes).into_owned() + "\n";
                self.judge_read(claim.probe, &wanted).await
            }
            Claim::ReadsNothing(probe) => self.judge_read(probe, "").await,
            Claim::Returns(call) => {
                self.finish(call).await?;
                self.check_not_refused(call).map(|()| None)
            }
            Claim::Exits(claim) => self.judge_exit(claim.call, claim.code).await,
            Claim::HasStatus(claim) => self.judge_status(claim.call, claim.status).await,
            Claim::Shows(claim) => self.judge_shown(claim).await,
            Claim::Omits(CallText { call, source, text }) => {
                let omitted = self.find(call, source, text).await?.is_empty();
                wrong_unless(
                    omitted,
                    format!("{} lacks {}", place(source), self.description_of(text)),
                    self.excerpt(call, source),
                )
            }
            Claim::RunnerSurvives => {
                self.fate = Fate::MustSurvive;
                self.check_runner().map(|()| None)
            }
            Claim::TerminalUntouched => {
                let disturbance = self.terminal_disturbance()?;
                wrong_unless(
                    disturbance.is_none(),
                    "the command cannot reach the runner's own terminal".into(),
                    disturbance.unwrap_or("").into(),
                )
            }
        }
    }

    fn name_of(&self, probe: Id) -> Flow<String> {
        Ok(self.probes.get(probe)?.name.clone())
    }

    fn account_for(&self, probe: Id) -> String {
        self.probes[probe].call.map_or_else(|| "the host started it".into(), |call| self.account_of(call))
    }

    /// Text in quotes, with its white space made plain to see.
    fn quoted(&self, text: &str) -> String {
        self.theirs(&format!("{:?}", text::shorten(&self.stage.redactor.apply(text), 100)))
    }

    fn description_of(&self, text: Id) -> String {
        let printer = self.probes.items.iter().find(|probe| probe.prints.contains(&text));
        format!(
            "{}{}",
            self.quoted(&self.spelling(text)),
            printer.map_or_else(String::new, |probe| format!(", which {} printed", probe.name))
        )
    }

    /// Whether the probe answers the host now.
    async fn answers(&mut self, probe: Id) -> Flow<bool> {
        let (pongs, asked) = (self.probes[probe].pongs, Instant::now());
        self.probes[probe].send(Order::Ping);
        let is_stopped = self.is_stopped(probe);
        self.until(
            |_| asked,
            CLEANUP,
            |case| is_stopped || case.probes[probe].pongs > pongs || case.probes[probe].ended.is_some(),
        )
        .await?;
        Ok(self.probes[probe].pongs > pongs)
    }

    fn is_stopped(&self, probe: Id) -> bool {
        self.probes[probe].process.as_ref().and_then(|process| process.entry()).is_some_and(|entry| entry.stopped)
    }

    async fn serves(&self, probe: Id) -> bool {
        let state = &self.probes[probe];
        let Some((port, greeting)) = state.port.clone().filter(|_| state.listening) else { return false };
        let visit = async move {
            let mut heard = vec![0; greeting.len()];
            TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await.ok()?.read_exact(&mut heard).await.ok()?;
            Some(heard == greeting.as_bytes())
        };
        timeout(CLEANUP, visit).await == Ok(Some(true))
    }

    async fn judge_life(&mut self, probe: Id) -> Judgement {
        self.does_rest(probe).await?;
        let expected = format!("{} is still running", self.name_of(probe)?);
        if !self.answers(probe).await? {
            return match (self.probes[probe].is_alive(), self.is_stopped(probe)) {
                (true, false) => {
                    Err(Verdict::Unmet(format!("{} is alive but does not answer", self.probes[probe].name)))
                }
                (true, true) => wrong_unless(false, expected, "it had been suspended".into()),
                (false, _) => wrong_unless(false, expected, self.state_of(probe)),
            };
        }
        let serves = self.serves(probe).await;
        let was_reachable = self.probes[probe].reachable;
        self.probes[probe].reachable |= serves;
        late_unless(serves || !was_reachable, expected, "its port no longer answered".into())
    }

    async fn judge_end(&mut self, probe: Id, on_time: bool) -> Judgement {
        self.await_start(probe).await?;
        let stopped = self.probes[probe].call.and_then(|call| self.calls[call].stopped);
        let asked = Instant::now();
        let has_ended = |case: &Self| case.probes[probe].ended.is_some();
        let (from, after) = match stopped {
            Some((deadline, _)) if on_time => (deadline, "its deadline"),
            Some((at, Some(request))) => {
                self.until(|case| at + case.allowance(), REPLY, |case| has_ended(case) || case.has_reply(request))
                    .await?;
                match self.replied_at(request) {
                    Some(replied) => (replied.max(at), "the runner's reply"),
                    None => (at + REPLY - CLEANUP, "the time that the runner had to reply"),
                }
            }
            Some((deadline, None)) => (deadline, "its deadline"),
            None => (asked, "the runner's turn"),
        };
        let bound = seconds(CLEANUP + self.allowance());
        let expected = format!("{} ends within {bound} of {after}", self.name_of(probe)?);
        if self.until(|case| from + case.allowance(), CLEANUP, has_ended).await? {
            let lingers = self.probes[probe].reachable && self.serves(probe).await;
            return late_unless(!lingers, expected, "its port still answered".into());
        }
        if !self.answers(probe).await? && !self.is_stopped(probe) {
            let alive = self.probes[probe].is_alive();
            return if alive { Err(Verdict::Unmet("a probe neither ended nor answered".into())) } else { Ok(None) };
        }
        let request = stopped.and_then(|(_, request)| request);
        if let Some(request) = request.filter(|&request| self.refusal_of(request).is_some())
            && let refused @ Verdict::Unsupported(_) = self.verdict_on_refusal(request, "the request to stop it")
        {
            return Err(refused);
        }
        let is_job = self.probes[probe].call.is_some_and(|call| self.calls[call].job.is_some());
        let said = match request {
            Some(request) if is_job && self.has_reply(request) && self.refusal_of(request).is_none() => {
                "; the runner said that the kill had succeeded".into()
            }
            Some(request) if let Some(refusal) = self.refusal_of(request).filter(|_| is_job) => {
                format!("; the runner answered the kill with: {}", self.theirs(&refusal.message))
            }
            Some(_) if !is_job => format!("; {}", self.account_for(probe)),
            _ => String::new(),
        };
        late_unless(false, expected, self.survivors() + &said)
    }

    async fn judge_variable(&mut self, probe: Id, id: Id, present: bool) -> Judgement {
        let variable = self.variables.get(id)?.clone();
        let found = self.surroundings(probe).await?;
        if id >= self.probes[probe].variables_asked {
            return misuse("asked about a variable that it made after the probe had started");
        }
        let (name, value) = (&self.probes[probe].name, found.variables.get(&variable.name));
        let expected = format!(
            "{name} {} {}={}",
            if present { "sees" } else { "does not see" },
            variable.name,
            self.quoted(&variable.value)
        );
        let observed = value.map_or("it was not set".into(), |value| format!("it was {}", self.quoted(value)));
        wrong_unless((value == Some(&variable.value)) == present, expected, observed)
    }

    async fn judge_read(&mut self, probe: Id, wanted: &str) -> Judgement {
        self.await_start(probe).await?;
        // Each claim is about the next read.
        self.patiently(|case| !case.probes[probe].reads.is_empty() || case.probes[probe].ended.is_some()).await?;
        let what = if wanted.is_empty() { "the end of its input".into() } else { self.quoted(wanted) };
        let expected = format!("{} reads {what}", self.name_of(probe)?);
        if self.probes[probe].reads.is_empty() {
            return late_unless(false, expected, self.state_of(probe));
        }
        let read = self.probes[probe].reads.remove(0);
        wrong_unless(read.replace("\r\n", "\n") == wanted, expected, format!("it read {}", self.quoted(&read)))
    }

    async fn judge_exit(&mut self, call: Id, code: u8) -> Judgement {
        self.finish(call).await?;
        self.await_outcome(call).await?;
        let Some(Ok(outcome)) = &self.calls[call].latest else { return Ok(None) };
        let fitting = if code == 0 { CallStatus::Done } else { CallStatus::Failed };
        let fits = [fitting, CallStatus::Ended].contains(&outcome.status)
            && outcome.exit_code.is_none_or(|said| said == i64::from(code));
        wrong_unless(fits, format!("`{fitting}`, with exit code {code}"), self.account_of(call))
    }

    async fn judge_status(&mut self, call: Id, status: Status) -> Judgement {
        if status == Status::Running && self.calls.get(call)?.is_job() {
            self.read_job(call).await?;
        } else {
            self.finish(call).await?;
        }
        self.await_outcome(call).await?;
        let said = self.calls[call].status().map(Status::from);
        if said == Some(Status::Ended) && status != Status::Running {
            return Err(Verdict::Unsupported("the runner does not say how a command ended".into()));
        }
        wrong_unless(said == Some(status), format!("the status is `{}`", status_name(status)), self.account_of(call))
    }

    async fn judge_shown(&mut self, CallText { call, source, text }: CallText) -> Judgement {
        if self.texts.get(text)?.typed {
            return misuse("expected output that it had also given to the runner, so an echo would pass");
        }
        let Some(printer) = self.probes.ids().find(|&probe| self.probes[probe].prints.contains(&text)) else {
            return misuse("expected output that no probe prints");
        };
        self.await_outcome(call).await?;
        self.await_start(printer).await?;
        let expected = format!("{} has {}", place(source), self.description_of(text));
        let is_job = self.calls[call].job.is_some();
        // A job's output may trail its status, so it is read again until the bound.
        while is_job && self.occurrences(call, source, text).is_empty() {
            let patience = if self.probes[printer].is_settled() { CLEANUP } else { REPLY };
            if self.active.elapsed() > self.allowance() + patience + Duration::from_millis(1) {
                break;
            }
            self.breathe().await?;
            self.read_job(call).await?;
            self.await_outcome(call).await?;
        }
        let shown = !self.occurrences(call, source, text).is_empty();
        let trouble = self.probes[printer]
            .trouble
            .as_ref()
            .map_or_else(String::new, |trouble| format!("; the write had failed: {trouble}"));
        let observed = if shown { String::new() } else { format!("{}{trouble}", self.excerpt(call, source)) };
        if is_job { late_unless(shown, expected, observed) } else { wrong_unless(shown, expected, observed) }
    }
}

fn place(source: Source) -> &'static str {
    match source {
        Source::Anywhere => "the output",
        Source::Stdout => "stdout",
        Source::Stderr => "stderr",
        Source::Spill => "the spill file",
    }
}

fn status_name(status: Status) -> &'static str {
    match status {
        Status::Running => "running",
        Status::Done => "done",
        Status::Failed => "failed",
        Status::Killed => "killed",
        Status::TimedOut => "timed_out",
        Status::Ended => "ended",
    }
}
