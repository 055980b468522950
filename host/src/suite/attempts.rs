//! Runs the attempts at one case, for as long as the decision asks for more.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::{Notify, watch};
use tokio::time::Instant;

use super::decision::{Certainty, Decision, Next, decide, trusted};
use super::selection::Selected;
use super::set_up::{Prepared, loss_of_binary};
use super::vouching::{Voucher, shortage_of_room};
use crate::adapter::connection::labelled;
use crate::blame::early;
use crate::case::slot::Slots;
use crate::case::stage::Stage;
use crate::case::{Case, Draws, Ending, Miss, Plan, Purpose, Role, Verdict};
use crate::model::kind::Kind;
use crate::model::limits::Budget;
use crate::model::text;
use crate::wasm::{Instance, Need, Source};

/// One case to judge.
#[derive(Clone)]
pub struct Assignment {
    pub stage: Arc<Stage>,
    pub voucher: Option<Arc<Voucher>>,
    pub selected: Selected,
    pub scenario: u32,
    pub round: u32,
    pub purpose: Purpose,
    pub budget: Arc<Budget>,
    pub slots: Arc<Slots>,
    /// A confirmation may start before the attempt that it confirms has ended.
    pub may_overlap: bool,
    pub interrupted: watch::Receiver<bool>,
}

type Tried = (Ending, Duration);

/// Every attempt at one case, and what they come to.
pub struct Judged {
    pub scenario: u32,
    pub round: u32,
    pub attempts: Vec<Tried>,
    pub decision: Decision,
}

impl Judged {
    /// It has to be run again once more is known of the runner.
    pub fn awaits(&self) -> bool {
        self.verdict() == Some(Verdict::Awaits)
    }

    /// The verdict that speaks for the case, or `None` where it passes although it failed once.
    fn verdict(&self) -> Option<Verdict> {
        (self.decision.certainty != Certainty::SeenOnce).then(|| trusted(&self.attempts[self.decision.attempt].0))
    }

    fn into_error(mut self, why: String) -> Self {
        self.attempts[self.decision.attempt].0.verdict = Verdict::Error(why);
        self.decision.certainty = Certainty::Settled;
        self
    }
}

impl Assignment {
    /// The first round of a scenario, with a budget of its own.
    pub fn new(prepared: &Prepared, rule: &Selected, scenario: u32, interrupted: watch::Receiver<bool>) -> Self {
        Self {
            stage: Arc::clone(&prepared.stage),
            voucher: prepared.voucher.clone(),
            selected: rule.clone(),
            scenario,
            round: 0,
            purpose: Purpose { sought: rule.fixture().owns.clone(), ..Purpose::default() },
            budget: Budget::unspent(rule.pack.limits()),
            slots: Arc::clone(&prepared.slots),
            may_overlap: prepared.jobs > 1,
            interrupted,
        }
    }

    /// `None` if the run was interrupted.
    pub async fn judge(self) -> Option<Judged> {
        let judged = self.attempts().await?;
        let doubt = match (judged.verdict(), loss_of_binary(self.stage.launcher.binary())) {
            (Some(Verdict::Miss(_) | Verdict::Unmet(_) | Verdict::Error(_)), Some(loss)) => Some(loss),
            // A miss that was cut short only repeats a failure that the machine has vouched for.
            (Some(Verdict::Miss(miss)), _) if !miss.is_cut_short && self.selected.pack.source == Source::Builtin => {
                let mut interrupted = self.interrupted.clone();
                tokio::select! {
                    biased;
                    _ = interrupted.wait_for(|interrupted| *interrupted) => return None,
                    trouble = Box::pin(self.trouble_of_machine(&judged)) => trouble.map(|trouble| {
                        format!("the suite cannot judge this here, since {}", self.stage.redactor.apply(&trouble))
                    }),
                }
            }
            _ => None,
        };
        Some(match doubt {
            Some(why) => judged.into_error(why),
            None => judged,
        })
    }

    async fn trouble_of_machine(&self, judged: &Judged) -> Option<String> {
        match shortage_of_room(&self.stage) {
            None => Some(format!("its own correct runner fails it too: {}", self.trouble_of_reference(judged).await?)),
            shortage => shortage,
        }
    }

    /// What goes wrong when the reference runner is given the same case.
    async fn trouble_of_reference(&self, judged: &Judged) -> Option<String> {
        let stage = match self.voucher.as_ref()?.stage().await {
            Ok(stage) => stage,
            Err(problem) => return Some(problem.to_string()),
        };
        let draws = Draws::Replayed(judged.attempts[judged.decision.attempt].0.drawn.numbers[..].into());
        let purpose = Purpose { draws, ..Purpose::default() };
        let budget = Budget::unspent(&self.budget.limits);
        match (Self { stage, purpose, budget, ..self.clone() }).attempts().await?.verdict()? {
            verdict @ (Verdict::Miss(_) | Verdict::Unmet(_) | Verdict::Error(_)) => Some(verdict.into_reason()),
            _ => None,
        }
    }

    async fn attempts(&self) -> Option<Judged> {
        let (mut plan, mut attempts) = (Plan::default(), Vec::<Tried>::new());
        loop {
            let has_missed = attempts.iter().any(|(ending, _)| ending.verdict.miss().is_some());
            let (first, second) = if has_missed || !self.may_overlap {
                (self.attempt(plan, Arc::default(), &Notify::new()).await?, None)
            } else {
                self.attempt_with_confirmation(plan).await?
            };
            if first.0.verdict == Verdict::NeedsShortSessions {
                plan.short_sessions = true;
                continue;
            }
            if first.0.verdict == Verdict::Awaits {
                let decision = Decision { attempt: 0, certainty: Certainty::Settled };
                return Some(Judged { scenario: self.scenario, round: self.round, attempts: vec![first], decision });
            }
            attempts.extend([first].into_iter().chain(second));
            match decide(&attempts.iter().map(|(ending, _)| ending).collect::<Vec<_>>(), plan) {
                Next::Again(next) => plan = next,
                Next::Decided(decision) => {
                    return Some(Judged { scenario: self.scenario, round: self.round, attempts, decision });
                }
            }
        }
    }

    /// A missed bound must recur on a fresh runner. So that the two waits overlap, the second attempt starts once the
    /// first is overdue. It is called off only if neither turns out to be heading for a miss.
    async fn attempt_with_confirmation(&self, plan: Plan) -> Option<(Tried, Option<Tried>)> {
        let [overdue, second_overdue] = [(); 2].map(|()| Arc::new(Notify::new()));
        let (unwanted, never) = (Notify::new(), Notify::new());
        let mut first = pin!(self.attempt(plan, Arc::clone(&overdue), &never));
        tokio::select! {
            biased;
            first = &mut first => return Some((first?, None)),
            () = overdue.notified() => {}
        }
        let first = async {
            let first = first.await;
            let needs_another = first.as_ref().is_some_and(|(ending, _)| match ending.verdict {
                Verdict::Pass => second_overdue.notified().now_or_never().is_some(),
                Verdict::Error(_) => ending.earlier.is_some(),
                _ => ending.verdict.miss().is_some_and(|miss| !miss.is_cut_short),
            });
            if !needs_another {
                unwanted.notify_one();
            }
            first
        };
        let second = self.attempt(Plan { fresh: true, ..plan }, Arc::clone(&second_overdue), &unwanted);
        let (first, second) = tokio::join!(first, Box::pin(second));
        Some((
            first?,
            second.filter(|(ending, _)| ![Verdict::NeedsShortSessions, Verdict::Awaits].contains(&ending.verdict)),
        ))
    }

    fn owned(&self) -> impl Iterator<Item = &Kind> {
        self.selected.pack.fixtures.iter().flat_map(|fixture| &fixture.owns)
    }

    /// Settles a miss whose blame is certain already.
    fn settled_early(&self, verdict: Verdict) -> Verdict {
        let Verdict::Miss(miss) = verdict else { return verdict };
        let (pack, owns) = (self.purpose.pack.as_deref(), &self.purpose.sought);
        if self.stage.known_bugs.borrow().iter().any(|bug| bug.blocks(pack, owns, &miss)) {
            return Miss { is_cut_short: true, ..*miss }.into();
        }

        match (early::accuses_nobody(self.owned(), &miss), miss.role) {
            (true, Role::Precondition) => Verdict::Unmet(miss.observed),
            (true, _) => Verdict::Error(miss.observed),
            (false, _) => Verdict::Miss(miss),
        }
    }

    pub(super) async fn attempt(&self, plan: Plan, overdue: Arc<Notify>, unwanted: &Notify) -> Option<Tried> {
        let mut interrupted = self.interrupted.clone();
        let mut called_off = pin!(async move {
            tokio::select! {
                _ = interrupted.wait_for(|interrupted| *interrupted) => {}
                () = unwanted.notified() => {}
            }
        });
        let fixture = self.selected.fixture();
        let title = format!("{} ({})", fixture.rule.fixture, fixture.scenarios[self.scenario as usize].name);
        let trace = self.stage.trace.clone().map(|trace| labelled(trace, text::defang(&title)));
        let is_new = !plan.fresh && !matches!(self.purpose.draws, Draws::Replayed(_));
        let mut need = Need::Usual;
        loop {
            let admitted = async {
                let room = self.selected.pack.room_for(need).await;
                (room, self.slots.take(is_new).await)
            };
            let (room, slot) = tokio::select! {
                biased;
                () = &mut called_off => return None,
                admitted = admitted => admitted,
            };
            let start = Instant::now();
            let case = Case::new(
                Arc::clone(&self.stage),
                plan,
                Arc::clone(&slot),
                Arc::clone(&overdue),
                Arc::clone(&self.budget),
            );
            let case = case
                .with_purpose(Purpose { is_builtin: !fixture.rule.is_outside(), ..self.purpose.clone() })
                .with_trace(trace.clone());
            let mut instance = Instance::new(&self.selected.pack, room, case, trace.clone());
            let verdict = tokio::select! {
                verdict = instance.run(self.selected.index as u32, self.scenario, self.round) => Some(verdict),
                () = &mut called_off => None,
                never = slot.release_when_quiet() => never,
            };
            let lacked_room = instance.lacked_room();
            let mut case = instance.into_case()?;
            let verdict = verdict.map(|last| self.settled_early(case.first_finding_or(last)));
            let last = verdict.clone().unwrap_or_else(|| Verdict::Unmet("the attempt was called off".into()));
            let mut ending = tokio::select! {
                ending = case.end(last, &title) => ending,
                never = slot.release_when_quiet() => never,
            };
            ending.aside.take_if(|aside| early::accuses_nobody(self.owned(), &aside.miss));
            if !lacked_room || verdict.is_none() {
                return verdict.map(|_| (ending, start.elapsed()));
            }
            // To wait in mid-case would spoil its deadlines, so it starts again once there is room for all that it may use.
            need = Need::Most;
        }
    }
}
