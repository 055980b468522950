//! Claims about a probe: its life, its end, and what it found.

use std::net::Ipv4Addr;
use std::path::Path;

use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout};

use super::{Judgement, late_unless, wrong_unless};
use crate::case::waiting::{CLEANUP, REPLY};
use crate::case::{Case, Flow, Id, Verdict, misuse};
use crate::model::contract::types::Signal;
use crate::model::text::seconds;
use crate::probe::wire::Order;

impl Case {
    /// Whether the probe answers the host now.
    async fn answers(&mut self, probe: Id) -> Flow<bool> {
        let (pongs, asked) = (self.probes[probe].pongs, Instant::now());
        self.probes[probe].send(Order::Ping);
        let is_stopped = self.is_stopped(probe);
        self.until(
            |_| asked + CLEANUP,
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

    pub(super) async fn judge_life(&mut self, probe: Id) -> Judgement {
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

    pub(super) async fn judge_end(&mut self, probe: Id, on_time: bool) -> Judgement {
        self.await_start(probe).await?;
        let stopped = self.probes[probe].call.and_then(|call| self.calls[call].stopped);
        let asked = Instant::now();
        let has_ended = |case: &Self| case.probes[probe].ended.is_some();
        let (from, after) = match stopped {
            Some((deadline, _)) if on_time => (deadline, "its deadline"),
            Some((at, Some(request))) => {
                self.within(|case| at + case.allowance(), REPLY, |case| has_ended(case) || case.has_reply(request))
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
        if self.within(|case| from + case.allowance(), CLEANUP, has_ended).await? {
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
        if let Some(call) = self.probes[probe].call.filter(|_| is_job && request.is_some()) {
            if self.probes[probe].ignores(Signal::Interrupt) {
                self.needs_real_kill(&format!("{} ignores it", self.probes[probe].name))?;
            } else if self.calls[call].probes.first().is_some_and(|&first| self.probes[first].has_finished()) {
                self.needs_real_kill("the job had ended")?;
            }
        }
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

    pub(super) async fn judge_undisturbed(&mut self, probe: Id) -> Judgement {
        self.await_start(probe).await?;
        self.answers(probe).await?;
        let caught: Vec<_> = self.probes[probe].caught.iter().map(|signal| signal.name()).collect();
        let expected = format!("{} is sent no signal", self.name_of(probe)?);
        wrong_unless(caught.is_empty(), expected, format!("it caught {}", caught.join(", ")))
    }

    pub(super) async fn judge_clean_up(&mut self, probe: Id) -> Judgement {
        self.await_start(probe).await?;
        self.patiently(|case| case.probes[probe].cleaned_up || case.probes[probe].ended.is_some()).await?;
        let state = &self.probes[probe];
        let expected = format!("{} gets a signal that it can catch, and a moment to clean up", state.name);
        let observed = match state.caught[..] {
            [] => "no signal came that it could catch",
            _ => "it was killed before it had cleaned up",
        };
        late_unless(state.cleaned_up, expected, observed.into())
    }

    pub(super) async fn judge_folder(&mut self, probe: Id, folder: Id) -> Judgement {
        let wanted = self.folders.get(folder)?.real.clone();
        let wanted = self.scratch()?.join(wanted);
        let cwd = self.surroundings(probe).await?.cwd;
        let expected = format!("{} starts in {}", self.name_of(probe)?, self.theirs(&wanted.display().to_string()));
        let found = cwd.as_ref().map_or("a folder that is gone".into(), |cwd| self.theirs(cwd));
        wrong_unless(cwd.is_some_and(|cwd| Path::new(&cwd) == wanted), expected, format!("it started in {found}"))
    }

    pub(super) async fn judge_arguments(&mut self, probe: Id) -> Judgement {
        let (got, sent) = (self.surroundings(probe).await?.arguments, &self.probes[probe].arguments);
        let Some(first) = (0..sent.len().max(got.len())).find(|&index| sent.get(index) != got.get(index)) else {
            return Ok(None);
        };
        let show = |words: &[String]| words.get(first).map_or("absent".into(), |word| self.quoted(word));
        wrong_unless(false, format!("argument {} is {}", first + 1, show(sent)), format!("it was {}", show(&got)))
    }

    pub(super) async fn judge_variable(&mut self, probe: Id, id: Id, present: bool) -> Judgement {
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

    pub(super) async fn judge_read(&mut self, probe: Id, wanted: &str) -> Judgement {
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
}
