//! Runs smaller forms of a generated finding, and confirms the smallest as any case is confirmed.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::Instant;

use super::attempts::Assignment;
use super::shrinker::Shrinker;
use super::tally::Tally;
use crate::case::{Draws, Miss, Plan, Purpose};
use crate::model::finding::{Found, Place};
use crate::model::limits::Budget;

/// Shrinking stops after this long, and as long again as this many of the runner's commands take to start.
const TIME: Duration = Duration::from_secs(20);
const SLOW_COMMANDS: u32 = 100;
/// Shrinking that was misled starts again from its last sound form, and runs this many times at most.
const PASSES: u32 = 2;

impl Assignment {
    fn replaying(&self, numbers: &[u32], miss: &Miss, is_trial: bool) -> Self {
        let purpose = Purpose {
            draws: Draws::Replayed(numbers.into()),
            sought: vec![miss.kind.symptom.into()],
            is_trial,
            spares_stdin: self.purpose.spares_stdin,
            ..Purpose::default()
        };
        Self { purpose, budget: Budget::unspent(&self.budget.limits), ..self.clone() }
    }

    /// The numbers that a trial used, if it gave a finding of the same symptom. A bound need not be sat out here: a wait
    /// that has grown long counts, since the result is confirmed in full afterwards.
    async fn recurs(&self, numbers: Vec<u32>, miss: &Miss, sendings: &mut Option<HashSet<String>>) -> Option<Vec<u32>> {
        let overdue = Arc::new(Notify::new());
        let unwanted = if miss.is_late { Arc::clone(&overdue) } else { Arc::default() };
        match self.replaying(&numbers, miss, true).attempt(Plan::default(), overdue, &unwanted).await {
            None => Some(numbers),
            Some((ending, _)) => {
                let again = ending.verdict.miss().filter(|it| it.kind.symptom == miss.kind.symptom)?;
                let calls = again.forms.iter().flat_map(|forms| &forms.calls);
                let used: HashSet<String> = calls.flat_map(|call| call.sending.clone()).collect();
                // Dropping numbers shifts the rest, which can turn on a way of sending. That is no simpler.
                sendings.as_ref().is_none_or(|so_far| used.is_subset(so_far)).then(|| {
                    *sendings = Some(used);
                    ending.drawn.numbers
                })
            }
        }
    }

    /// The finding that these numbers give when they are judged in full, if it has the same symptom.
    async fn confirmed(&self, numbers: &[u32], miss: &Miss) -> Option<Found> {
        let mut tally = Tally::of_one_case(&self.selected);
        tally.add(self.replaying(numbers, miss, false).judge().await?);
        tally.findings().into_iter().find(|it| {
            it.is_confirmed
                && !matches!(it.place, Place::UsedRunner { .. })
                && it.miss.kind.symptom == miss.kind.symptom
        })
    }

    /// The finding's own numbers, and each smaller form of them that a trial accepted before the time was up.
    async fn forms(&self, found: &Found, until: Instant) -> Vec<Vec<u32>> {
        let mut shrinker = Shrinker::new(&found.drawn);
        let (mut forms, mut sendings) = (vec![shrinker.best().to_vec()], None);
        while Instant::now() < until
            && !*self.interrupted.borrow()
            && let Some(numbers) = shrinker.next()
        {
            if let Some(used) = self.recurs(numbers, &found.miss, &mut sendings).await {
                shrinker.accept(used);
                forms.push(shrinker.best().to_vec());
            }
        }
        forms.dedup();
        forms
    }

    /// The smallest form of a finding that is seen to recur. That may be the finding itself.
    pub async fn shrunk(self, mut found: Found) -> Found {
        if found.drawn.numbers.is_empty() || matches!(found.place, Place::UsedRunner { .. }) {
            return found;
        }
        for _ in 0..PASSES {
            let mut forms = self.forms(&found, Instant::now() + TIME + self.stage.latency() * SLOW_COMMANDS).await;
            // On a busy machine a trial can take slowness for a hang, and every form after that one is then wrong.
            let mut was_misled = false;
            found = loop {
                if *self.interrupted.borrow() {
                    return found;
                }
                let Some(form) = forms.pop() else { return found };
                match self.confirmed(&form, &found.miss).await {
                    Some(smaller) => break Found { place: found.place, ..smaller },
                    None => was_misled = true,
                }
            };
            if !was_misled {
                break;
            }
        }
        found
    }
}
