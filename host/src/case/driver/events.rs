//! The case's event loop: it feeds the record, and runs the judge's errands until there is a ruling.

use std::path::PathBuf;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::{Instant, sleep_until};

use super::{Case, Plan};
use crate::adapter::connection::Incoming;
use crate::case::handles::{ProbeId, RequestId};
use crate::case::judge::LONGEST_POLL;
use crate::case::judge::{Errand, Halt, Judge, Ruling, Tempo};
use crate::case::pace::Step;
use crate::case::properties::LONGEST_GRACE;
use crate::case::record::{Look, Method, ProbeEvent};
use crate::case::slot::Slot;
use crate::case::stage::ROUND_TRIPS;
use crate::case::verdict::{Flow, Miss, Verdict};
use crate::model::contract::runner::{Request, Way};
use crate::model::contract::types::Status;
use crate::model::kind::Kind;
use crate::model::limits::Limit;
use crate::probe::link::Sighting;
use crate::site::chores::Chore;

/// A pause of this length is worth giving the processor to another case for.
const LONG_PAUSE: Duration = Duration::from_millis(100);

impl Case {
    fn judge_since(&self, asked: Instant) -> Judge<'_> {
        let tempo = Tempo {
            allowance: self.allowance(),
            runner_cost: self.stage.pace.runner_cost(),
            is_last_stretch: self.plan.stretch == Plan::MAX_STRETCH,
        };
        Judge { record: &self.record, tempo, is_known: &|_| false, asked, now: Instant::now() }
    }

    pub fn judge(&self) -> Judge<'_> {
        self.judge_since(Instant::now())
    }

    /// What every bound grows by for this runner: its grace period, and its own slowness.
    pub fn allowance(&self) -> Duration {
        let known = self.learned.borrow();
        let has_stop = || {
            self.record
                .calls
                .ids()
                .any(|id| self.record.stop_of(id).is_some() || self.record.calls[id].fires_at().is_some())
        };
        // Until the grace period is known, no stop is late.
        let is_unsure = self.properties.seeks_grace && known.is_measuring_grace() && has_stop();
        self.slowness() + if is_unsure { LONGEST_GRACE * 2 } else { known.declares.grace() }
    }

    pub fn slowness(&self) -> Duration {
        (self.stage.pace.slowness() + self.stage.site_delay * ROUND_TRIPS) * 3
    }

    /// Puts a question to the judge, again after each event and errand, until it is answered or the case is settled.
    pub async fn decide<T>(&mut self, question: impl Fn(&Judge<'_>) -> Ruling<T>) -> Flow<T> {
        let asked = Instant::now();
        loop {
            // The time is read first, so that no bound is missed by an event that is already waiting.
            let now = Instant::now();
            self.absorb_all();
            self.site.loss().map_or(Ok(()), |loss| Err(Verdict::Error(loss)))?;
            let bugs = self.known_bugs.borrow_and_update().clone();
            let (pack, owns) = (self.purpose.pack.as_deref(), &self.purpose.sought);
            let is_known = |kind: &Kind| bugs.iter().any(|bug| bug.is_late && bug.explains(pack, owns, kind));
            let halt = match question(&Judge { now, is_known: &is_known, ..self.judge_since(asked) }) {
                Ok(answer) => return Ok(answer),
                Err(halt) => halt,
            };
            match halt {
                Halt::End(Verdict::Miss(miss)) => return Err(self.accuse(*miss)),
                Halt::End(verdict) => return Err(verdict),
                Halt::Do(errand) => self.run_errand(errand).await?,
                Halt::Wait { until, overdue } => {
                    if overdue.is_some_and(|overdue| overdue <= now) {
                        self.overdue.notify_one();
                    }
                    self.next_event(overdue.filter(|overdue| *overdue > now).map_or(until, |it| it.min(until))).await;
                    // The gap between two polls is no bound.
                    let is_bound = overdue.is_some() && until > now + LONGEST_POLL;
                    if is_bound
                        && until <= Instant::now()
                        && let Some(trace) = &self.trace
                    {
                        trace("has waited for a bound to pass");
                    }
                }
            }
        }
    }

    /// The verdict for a miss, with the fixture's advice.
    pub fn accuse(&self, miss: Miss) -> Verdict {
        self.judge().vet(Miss { advice: self.progress.advice.clone(), calls: self.record.commands_sent(), ..miss })
    }

    async fn run_errand(&mut self, errand: Errand) -> Flow {
        let now = Instant::now();
        match errand {
            Errand::ReadJob(call) | Errand::ReadPage(call) => {
                let request = self.send_about(call, Request::Read)?;
                self.record.polled(call, request);
                if errand == Errand::ReadPage(call) {
                    let call = &mut self.record.calls[call];
                    call.paging_since.get_or_insert(now);
                    call.stdout.has_more = false;
                    call.stderr.has_more = false;
                }
            }
            Errand::ReadSpills(call) => {
                let mut texts = Vec::new();
                for path in self.record.spill_paths(call).into_iter().map(PathBuf::from).collect::<Vec<_>>() {
                    texts.extend(self.read_reported(&path).await?);
                }
                self.record.calls[call].spills = Some((now, texts));
            }
            Errand::Cancel(call) => drop(self.send_about(call, Request::Cancel)?),
            Errand::Ping(probe) => {
                // What started it is looked at too, since that tells how much of the command has been ended.
                let parents = std::iter::successors(Some(probe), |&it| Some(self.record.probes[it].parent?.0));
                self.ping(parents.collect()).await;
            }
            Errand::VisitPort(probe) => {
                let (port, greeting) = self.record.probes[probe].port.clone().unwrap_or_default();
                let was_greeted = self.chore(Chore::Visit(port, greeting)).await??;
                self.record.probe_event(probe, ProbeEvent::Visited(was_greeted), now);
            }
            Errand::EndProbes => {
                self.ping(self.record.probes.ids().collect()).await;
                let look = self.look_at_runner();
                self.record.freeze(look.at);
                self.record.host_did(look.at, "ends the probes, to see whether the reply then comes");
                self.record.runner.released = Some(look);
                // One that will not go is reported when the case ends.
                self.site.end_probes().await;
            }
            Errand::LookAtRunner => self.record.runner.last_look = Some(self.look_at_runner()),
            Errand::LookAtTerminal => self.record.runner.terminal = Some((now, self.terminal_disturbance()?)),
        }
        Ok(())
    }

    async fn ping(&mut self, probes: Vec<ProbeId>) {
        for probe in probes {
            let state = self.site.state_of(probe).await;
            let look =
                Look { at: Instant::now(), is_suspended: state.is_suspended, has_lost_parent: state.has_lost_parent };
            self.record.probe_event(probe, ProbeEvent::Pinged(look), look.at);
            self.deliver();
        }
    }

    async fn next_event(&mut self, limit: Instant) {
        let runner = if self.record.runner.down.is_none() { self.runner.live.as_mut() } else { None };
        tokio::select! {
            Some((id, sighting, at)) = self.site.sightings.recv() => self.absorb_sighting(id, sighting, at),
            Some(incoming) = async { Some(runner?.connection.next().await) } => self.absorb_incoming(incoming),
            Ok(()) = self.known_bugs.changed() => {}
            Ok(()) = self.learned.changed() => {}
            () = sleep_until(limit) => {}
        }
    }

    pub fn absorb_sightings(&mut self) {
        while let Ok((id, sighting, at)) = self.site.sightings.try_recv() {
            self.absorb_sighting(id, sighting, at);
        }
    }

    fn absorb_all(&mut self) {
        self.absorb_sightings();
        while self.record.runner.down.is_none()
            && let Some(runner) = self.runner.live.as_mut()
            && let Some(incoming) = runner.connection.next().now_or_never()
        {
            self.absorb_incoming(incoming);
        }
    }

    fn absorb_sighting(&mut self, id: ProbeId, sighting: Sighting, at: Instant) {
        let probe = &self.record.probes[id];
        let call = if probe.parent.is_none() { probe.call.map(|call| &self.record.calls[call]) } else { None };
        if let (Sighting::Up(_), Some(call)) = (&sighting, call)
            && call.probes.first() == Some(&id)
        {
            self.stage.pace.note(Step::Start, at - call.sent);
        }
        let may_be_stopped = call.is_some_and(|call| call.way != Way::Foreground);
        let event = match sighting {
            Sighting::Said(note) => ProbeEvent::Said(note),
            Sighting::Ended => ProbeEvent::Ended,
            Sighting::Up(process) => {
                self.site.note_up(id, process, may_be_stopped);
                ProbeEvent::Up(self.lineage_of(id))
            }
        };
        self.recording(|case| case.record.probe_event(id, event, at));
    }

    fn absorb_incoming(&mut self, incoming: Incoming) {
        let replied = if let Incoming::Reply { id, .. } = incoming { Some(RequestId(id)) } else { None };
        self.runner.is_spent |= matches!(incoming, Incoming::Oversized);
        self.recording(|case| case.record.received(incoming, Instant::now()));
        if let Some(took) = replied.and_then(|request| self.time_to_answer(request)) {
            self.stage.pace.note(Step::Answer, took);
        }
    }

    /// Only a `run` whose probes all ended by themselves shows how quickly the runner answers.
    fn time_to_answer(&self, request: RequestId) -> Option<Duration> {
        let request = self.record.requests.get(&request).filter(|request| request.method == Method::Run)?;
        let reply =
            request.reply.as_ref().filter(|it| matches!(it.answer.status, Some(Status::Done | Status::Failed)))?;
        let ends =
            self.record.probes_of(request.call()?).map(|probe| if probe.has_finished() { probe.ended } else { None });
        Some(reply.at - ends.collect::<Option<Vec<Instant>>>()?.into_iter().max()?)
    }

    /// Changes the record, passes on what that has for probes, and keeps the slot if it was a sign of life.
    pub fn recording(&mut self, change: impl FnOnce(&mut Self)) {
        let before = self.record.active;
        change(self);
        self.deliver();
        if self.record.active > before {
            self.slot.busy_for(Slot::QUIET + self.stage.latency() * 2);
        }
    }

    fn deliver(&mut self) {
        self.record.outbox.drain(..).for_each(|(probe, order)| self.site.send(probe, order));
    }

    /// Notes in the timeline something that the host does, which counts as a sign of life.
    pub fn host_does(&mut self, what: impl Into<String>) {
        self.record.host_did(Instant::now(), what);
        self.touch();
    }

    pub fn touch(&mut self) {
        self.recording(|case| case.record.touch(Instant::now()));
    }

    pub async fn linger(&mut self, ms: u32) -> Flow {
        self.charge(Limit::WallMs, ms.into())?;
        let (now, pause) = (Instant::now(), Duration::from_millis(ms.into()));
        self.record.busy_until(now, now + pause);
        if pause >= LONG_PAUSE {
            self.slot.release();
        }
        self.decide(|judge| judge.until(now + pause, false).map(drop)).await
    }

    pub async fn keep_waiting(&mut self) -> Flow<bool> {
        self.decide(|judge| judge.keeps_waiting()).await
    }
}
