//! The record and the judge together, on scripted events and a made-up clock.

use std::sync::Arc;

use serde_json::{Value, json};

use super::*;
use crate::adapter::connection::Incoming;
use crate::case::handles::RequestId;
use crate::case::record::{About, Call, Lineage, Look, Method, Probe, ProbeEvent, RunnerLook, Session, Stop, Text};
use crate::model::contract::events::{CallCode, CallText, Claim};
use crate::model::contract::output::Source;
use crate::model::contract::probes::Part;
use crate::model::contract::runner::Way;
use crate::model::contract::types::Channel;
use crate::model::declares::Declares;
use crate::model::kind::Circumstance;
use crate::os::Exit;
use crate::probe::wire::{Action, Note};

/// Something that happens to the scene's one call, or to its one probe.
#[derive(Clone)]
enum Event {
    Up,
    Exits,
    IsEnded,
    /// The runner answers the `run` or the `start`.
    Replies(Value),
    Cancelled,
    DeadlineFires,
    RunnerDies,
}
use Event::*;

/// One call of one probe, which prints a text on stderr and waits. Errands succeed at once.
struct Scene {
    record: Record,
    start: Instant,
    /// What the runner says to each read of the job.
    read: Value,
    /// What it says once the host has ended the probes, if anything.
    after_release: Option<Value>,
    has_lost_shell: bool,
    /// The probe has exited, and the host hears of that only when it asks.
    has_exited_unheard: bool,
    /// The share of the time for which the runner waits for a processor.
    queued: f64,
}

const CALL: RequestId = RequestId(1);
const SHOWS: Claim = Claim::Shows(CallText { call: 0, source: Source::Anywhere, text: 0 });
const EXITS_3: Claim = Claim::Exits(CallCode { call: 0, code: 3 });

fn outcome(status: &str, more: Value) -> Value {
    let mut outcome = json!({"status": status, "stdout": {"text": ""}});
    outcome.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    outcome
}

fn says(status: &str) -> Event {
    Replies(outcome(status, Value::Null))
}

impl Scene {
    fn new(way: Way, deadline_ms: u64) -> Self {
        let start = Instant::now();
        let mut record = Record::new(Arc::new(Declares { jobs: true, ..Declares::default() }), Arc::default(), start);
        let text = record.material.texts.add(Text { bytes: b"token".into(), typeable: true, typed: false });
        let mut probe = Probe::named("the probe".into());
        probe.actions.push((Action::Hold, None));
        probe.prints.push((text, Some(Channel::Stderr), Part::Line));
        let (probe, session) = (record.probes.add(probe), record.sessions.add(Session::default()));
        let deadline = (deadline_ms > 0).then(|| Duration::from_millis(deadline_ms));
        let call = record.calls.add(Call { deadline, ..Call::new(session, "call".into(), way, start) });
        record.expect_family(probe, Some(call), false);
        let method = if record.calls[call].is_job() { Method::Start } else { Method::Run };
        record.sent(CALL, method, About::Call(call), start);
        Self {
            record,
            start,
            read: outcome("running", Value::Null),
            after_release: None,
            has_lost_shell: false,
            has_exited_unheard: false,
            queued: 0.0,
        }
    }

    fn ids(&self) -> (CallId, ProbeId) {
        (self.record.calls.check(0).unwrap(), self.record.probes.check(0).unwrap())
    }

    fn reply(&mut self, request: RequestId, result: Value, at: Instant) {
        self.record.received(Incoming::Reply { id: request.0, result: Ok(result), at }, at);
    }

    fn happen(&mut self, event: Event, at: Instant) {
        let (call, probe) = self.ids();
        match event {
            Up => self.record.probe_event(probe, ProbeEvent::Up(Lineage::default()), at),
            Exits => {
                self.record.probe_event(probe, ProbeEvent::Said(Note::Reached(1)), at);
                self.happen(IsEnded, at);
            }
            IsEnded => self.record.probe_event(probe, ProbeEvent::Ended, at),
            Replies(result) => self.reply(CALL, result, at),
            Cancelled => self.record.sent(RequestId(2), Method::Cancel, About::Call(call), at),
            DeadlineFires => {
                self.record.calls[call].stop = Some(Stop { at, by: Circumstance::Deadline, request: Some(CALL) })
            }
            RunnerDies => self.record.received(Incoming::Down(Down::Exited(Exit::Code(1))), at),
        }
    }

    fn run(&mut self, errand: Errand, at: Instant) {
        let ((call, probe), queued) = (self.ids(), (at - self.start).mul_f64(self.queued));
        let look = RunnerLook { at, cpu: Duration::ZERO, queued, is_suspended: false };
        match errand {
            Errand::Ping(_) => {
                let look = Look { at, is_suspended: false, has_lost_parent: self.has_lost_shell };
                self.record.probe_event(probe, ProbeEvent::Pinged(look), at);
                if self.has_exited_unheard {
                    self.happen(Exits, at);
                } else if self.record.probes[probe].is_alive() {
                    self.record.probe_event(probe, ProbeEvent::Said(Note::Pong), at);
                }
            }
            Errand::ReadJob(_) => {
                let request = RequestId(self.record.requests.keys().next_back().unwrap().0 + 1);
                self.record.sent(request, Method::Read, About::Call(call), at);
                self.record.polled(call, request);
                self.reply(request, self.read.clone(), at);
            }
            Errand::EndProbes => {
                self.run(Errand::Ping(probe), at);
                self.record.runner.released = Some(look);
                if let Some(result) = self.after_release.take() {
                    self.reply(CALL, result, at);
                }
            }
            Errand::LookAtRunner => self.record.runner.last_look = Some(look),
            errand => panic!("no scene needs {errand:?}"),
        }
    }

    /// Plays the events, each at its time in milliseconds, until the claim is decided. Says how, and after how long.
    fn expect(mut self, claim: Claim, events: &[(u64, Event)]) -> String {
        let (start, mut events) = (self.start, events.iter().cloned().peekable());
        let (mut now, time) = (start, |ms: u64| start + Duration::from_millis(ms));
        let words = loop {
            let judge =
                Judge { record: &self.record, tempo: Tempo::default(), is_known: &|_| false, asked: start, now };
            let ruling = judge.expect(claim).and_then(|held| match held {
                Held::No(miss) => Err(miss.into()),
                held => Ok(held),
            });
            match ruling {
                Ok(Held::Unsaid(_)) => break "not judged".into(),
                Ok(_) => break "holds".into(),
                Err(Halt::Do(errand)) => self.run(errand, now),
                Err(Halt::Wait { until, .. }) => match events.next_if(|(ms, _)| time(*ms) <= until) {
                    Some((ms, event)) => {
                        now = time(ms);
                        self.happen(event, now);
                    }
                    None => now = until,
                },
                Err(Halt::End(verdict)) => match verdict.miss().cloned().map_or(verdict, |miss| judge.vet(miss)) {
                    Verdict::Miss(miss) => break format!("{:?}: {}", miss.role, miss.kind),
                    verdict => break format!("{verdict:?}").split('(').next().unwrap().to_owned(),
                },
            }
        };
        format!("{words}, at {} s", (now - start).as_secs())
    }
}

#[test]
fn a_stopped_probe_must_end_in_time_and_for_the_right_reason() {
    let fired = [(10, Up), (250, DeadlineFires)];
    let (cancelled, early) = ([(10, Up), (20, Cancelled)], [(10, Up), (100, says("failed"))]);
    let table = [
        (Way::Deadline, 250, &fired, vec![(260, IsEnded)], "holds, at 0 s"),
        (Way::Deadline, 250, &fired, vec![(260, says("timed_out")), (3100, IsEnded)], "holds, at 3 s"),
        (Way::Deadline, 250, &fired, vec![(260, says("timed_out"))], "Claim: survivor stopped deadline, at 3 s"),
        (Way::Deadline, 250, &fired, vec![(260, says("failed"))], "Claim: survivor stopped deadline, at 3 s"),
        // Something else has killed the shell.
        (Way::Deadline, 250, &early, vec![(250, DeadlineFires)], "Precondition: ended-early, at 3 s"),
        (Way::Deadline, 250, &fired, vec![], "Claim: survivor stopped deadline, at 10 s"),
        (Way::Deadline, 250, &fired, vec![(260, RunnerDies)], "Step: dead-runner stopped deadline, at 0 s"),
        (Way::Cancel, 3000, &cancelled, vec![(30, IsEnded)], "holds, at 0 s"),
        // The deadline is no cancel.
        (Way::Cancel, 3000, &cancelled, vec![(3005, IsEnded)], "Claim: survivor stopped cancel, at 3 s"),
        // Nor is a cancel to blame that had no time to work.
        (Way::Cancel, 30, &cancelled, vec![(35, IsEnded)], "Unmet, at 0 s"),
    ];
    for (way, deadline_ms, before, after, expected) in table {
        assert_eq!(Scene::new(way, deadline_ms).expect(Claim::Ends(0), &[&before[..], &after].concat()), expected);
    }
}

#[test]
fn a_probe_that_an_undeclared_timeout_has_ended_is_put_down_to_that() {
    for (status, expected) in [("timed_out", "Step: false-declaration"), ("failed", "Claim: ended-early")] {
        let mut scene = Scene::new(Way::Foreground, 0);
        Arc::make_mut(&mut scene.record.declares).timeout = crate::model::declares::AtDeadline::None;
        let events = [(0, Up), (0, IsEnded), (20, says(status))];
        assert_eq!(scene.expect(Claim::Lives(0), &events), format!("{expected}, at 0 s"));
    }
}

#[test]
fn a_result_is_judged_by_what_the_runner_itself_said() {
    let table = [
        (EXITS_3, outcome("failed", json!({"exitCode": 3})), "holds"),
        (EXITS_3, outcome("failed", json!({"exitCode": 1})), "Claim: wrong-status succeeding"),
        (EXITS_3, outcome("done", Value::Null), "Claim: wrong-status succeeding"),
        (EXITS_3, outcome("failed", Value::Null), "not judged"),
        (EXITS_3, outcome("ended", Value::Null), "not judged"),
        (EXITS_3, outcome("failed", json!({"exitCode": 1, "inferred": ["exitCode"]})), "not judged"),
        (EXITS_3, outcome("failed", json!({"exitCode": 3, "inferred": ["exitCode"]})), "not judged"),
        (SHOWS, outcome("done", json!({"stderr": {"text": "to\u{1b}[0mken\r\n"}})), "holds"),
        (SHOWS, outcome("done", Value::Null), "Claim: lost-output stderr succeeding"),
        (SHOWS, json!({"status": "sideways"}), "Error"),
    ];
    for (claim, result, expected) in table {
        let events = [(10, Up), (20, Exits), (30, Replies(result))];
        assert_eq!(Scene::new(Way::Foreground, 12_000).expect(claim, &events), format!("{expected}, at 0 s"));
    }
}

#[test]
fn a_finding_is_of_one_kind_whether_or_not_the_reply_overtakes_the_probe() {
    let events = [(10, Up), (20, Replies(outcome("failed", json!({"exitCode": 1}))))];
    let table = [
        (Action::CloseOutput, false, "succeeding"),
        (Action::Pause, true, "succeeding"),
        (Action::Pause, false, "running"),
    ];
    for (first, has_exited_unheard, expected) in table {
        let mut scene = Scene { has_exited_unheard, ..Scene::new(Way::Foreground, 12_000) };
        let (_, probe) = scene.ids();
        scene.record.probes[probe].actions[0].0 = first;
        assert_eq!(scene.expect(EXITS_3, &events), format!("Claim: wrong-status {expected}, at 0 s"));
    }
}

#[test]
fn a_silence_is_a_claim_only_where_the_rule_is_about_it() {
    let (ran, fired) = (vec![(10, Up), (20, Exits)], vec![(10, Up), (250, DeadlineFires)]);
    let killed = [&fired[..], &[(260, IsEnded)]].concat();
    let table = [
        (Way::Foreground, SHOWS, &ran, true, "Claim: no-reply, at 10 s"),
        (Way::Deadline, SHOWS, &killed, true, "Step: no-reply stopped deadline, at 10 s"),
        (Way::Deadline, Claim::Returns(0), &killed, true, "Claim: no-reply stopped deadline, at 10 s"),
        // What holds the call up should itself have been ended.
        (Way::Deadline, SHOWS, &fired, true, "Step: survivor stopped deadline descendant, at 10 s"),
        // With no reply even once the probes have gone, it could as well be the adapter.
        (Way::Foreground, SHOWS, &ran, false, "Error, at 13 s"),
    ];
    for (way, claim, events, replies_at_last, expected) in table {
        let scene = Scene::new(way, if way == Way::Deadline { 250 } else { 0 });
        let status = if way == Way::Deadline { "timed_out" } else { "done" };
        let after_release = replies_at_last.then(|| outcome(status, Value::Null));
        assert_eq!(Scene { after_release, has_lost_shell: true, ..scene }.expect(claim, events), expected);
    }
}

#[test]
fn time_off_the_processor_does_not_count_against_a_reply_about_a_flood() {
    let table = [
        (160, 0.0, 30_000, "Error, at 23 s"),
        (160, 0.75, 70_000, "holds, at 70 s"),
        (160, 0.75, 90_000, "Error, at 83 s"),
        (0, 0.75, 30_000, "Error, at 13 s"),
    ];
    for (mib, queued, reply_ms, expected) in table {
        let mut scene = Scene { queued, ..Scene::new(Way::Foreground, 0) };
        let (_, probe) = scene.ids();
        scene.record.probes[probe].flood_bytes = mib << 20;
        assert_eq!(scene.expect(Claim::Returns(0), &[(10, Up), (20, Exits), (reply_ms, says("done"))]), expected);
    }
}

#[test]
fn a_job_is_read_until_its_bound() {
    let events = [(5, Replies(json!({"job": "job"}))), (10, Up), (20, Exits)];
    let table = [
        (EXITS_3, outcome("failed", json!({"exitCode": 3})), "holds, at 0 s"),
        (EXITS_3, outcome("running", Value::Null), "Step: never-ends job, at 10 s"),
        (SHOWS, outcome("running", Value::Null), "Claim: lost-output job stderr succeeding, at 3 s"),
    ];
    for (claim, read, expected) in table {
        assert_eq!(Scene { read, ..Scene::new(Way::Job, 0) }.expect(claim, &events), expected);
    }
}

#[test]
fn a_deadline_that_was_not_meant_to_fire_accuses_no_one() {
    let events = [(10, Up), (900, IsEnded), (905, says("timed_out"))];
    assert_eq!(Scene::new(Way::Foreground, 900).expect(SHOWS, &events), "Unmet, at 0 s");
}

#[test]
fn a_job_that_its_deadline_overtakes_is_not_waited_for() {
    let started = (5, Replies(json!({"job": "job"})));
    let overtaken = Scene::new(Way::JobDeadline, 250).expect(Claim::Rests(0), std::slice::from_ref(&started));
    assert_eq!(overtaken, "Unmet, at 0 s");
    assert_eq!(Scene::new(Way::JobDeadline, 250).expect(Claim::Starts(0), &[started, (200, Up)]), "holds, at 0 s");
}

#[test]
fn a_handle_from_nowhere_is_the_packs_error() {
    assert_eq!(Scene::new(Way::Foreground, 0).expect(Claim::Ends(7), &[]), "PackError, at 0 s");
}
