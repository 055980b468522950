//! The verdict rules: when one attempt at a case is enough, and when it takes another.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, Semaphore, watch};
use tokio::time::Instant;

use super::selection::Selected;
use crate::case::slot::Slot;
use crate::case::stage::Stage;
use crate::case::{Case, Ending, Plan, Verdict};
use crate::model::limits::Budget;
use crate::wasm::Instance;

/// One case to judge.
pub struct Assignment {
    pub stage: Arc<Stage>,
    pub selected: Selected,
    pub scenario: u32,
    pub round: u32,
    pub budget: Arc<Budget>,
    pub processor: Arc<Semaphore>,
    /// A confirmation may start before the attempt that it confirms has ended.
    pub may_overlap: bool,
    pub interrupted: watch::Receiver<bool>,
}

pub struct Tried {
    pub ending: Ending,
    pub duration: Duration,
}

/// Every attempt at one case. The last decides.
pub struct Judged {
    pub scenario: u32,
    pub attempts: Vec<Tried>,
}

impl Assignment {
    /// `None` if the run was interrupted.
    pub async fn judge(self) -> Option<Judged> {
        let (mut plan, mut attempts, mut missed_before) = (Plan::default(), Vec::new(), false);
        let mut head_start = None;
        loop {
            let tried = match head_start.take() {
                Some(tried) => tried,
                None if missed_before || !self.may_overlap => {
                    self.attempt(plan, Arc::default(), &Notify::new()).await?
                }
                None => {
                    let (first, second) = self.attempt_with_confirmation(plan).await;
                    head_start = second;
                    first?
                }
            };
            let again = match tried.ending.verdict {
                Verdict::NeedsShortSessions => {
                    plan.short_sessions = true;
                    continue;
                }
                Verdict::Late(_) => !std::mem::replace(&mut missed_before, true),
                Verdict::Unmet(_) if plan.stretch < Plan::MAX_STRETCH => {
                    plan.stretch += 1;
                    true
                }
                // What an earlier case did to the runner is not this one's to answer for.
                Verdict::Error(_) => tried.ending.reused_runner,
                _ => false,
            };
            attempts.push(tried);
            if !again {
                return Some(Judged { scenario: self.scenario, attempts });
            }
            plan.fresh = true;
        }
    }

    /// A missed bound must recur on a fresh runner. So that the two waits overlap, the second attempt
    /// starts once the first is overdue, and is dropped unless the first turns out to need it.
    async fn attempt_with_confirmation(&self, plan: Plan) -> (Option<Tried>, Option<Tried>) {
        let (overdue, unwanted, never) = (Arc::new(Notify::new()), Notify::new(), Notify::new());
        let mut first = pin!(self.attempt(plan, Arc::clone(&overdue), &never));
        tokio::select! {
            biased;
            first = &mut first => return (first, None),
            () = overdue.notified() => {}
        }
        let first = async {
            let first = first.await;
            let wanted = first.as_ref().is_some_and(|first| match first.ending.verdict {
                Verdict::Late(_) => true,
                Verdict::Error(_) => first.ending.reused_runner,
                _ => false,
            });
            if !wanted {
                unwanted.notify_one();
            }
            (first, wanted)
        };
        let second = self.attempt(Plan { fresh: true, ..plan }, Arc::default(), &unwanted);
        let ((first, wanted), second) = tokio::join!(first, Box::pin(second));
        (first, second.filter(|_| wanted))
    }

    async fn attempt(&self, plan: Plan, overdue: Arc<Notify>, unwanted: &Notify) -> Option<Tried> {
        let mut interrupted = self.interrupted.clone();
        let mut called_off = pin!(async move {
            tokio::select! {
                _ = interrupted.wait_for(|interrupted| *interrupted) => {}
                () = unwanted.notified() => {}
            }
        });
        let slot = tokio::select! {
            biased;
            () = &mut called_off => return None,
            permit = Arc::clone(&self.processor).acquire_owned() => Slot::new(permit.ok()),
        };
        let start = Instant::now();
        let case = Case::new(Arc::clone(&self.stage), plan, Arc::clone(&slot), overdue, Arc::clone(&self.budget));
        let mut instance = Instance::new(&self.selected.pack, case, self.stage.trace.clone());
        let verdict = tokio::select! {
            verdict = instance.run(self.selected.index as u32, self.scenario, self.round) => Some(verdict),
            () = &mut called_off => None,
            never = slot.release_when_quiet() => never,
        };
        let case = instance.into_case()?;
        let ending = tokio::select! {
            ending = case.end(verdict.clone().unwrap_or(Verdict::Error(String::new()))) => ending,
            never = slot.release_when_quiet() => never,
        };
        verdict.map(|_| Tried { ending, duration: start.elapsed() })
    }
}
