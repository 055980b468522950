//! Runs smaller forms of a generated finding, and confirms the smallest as any case is confirmed.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::Instant;

use super::attempts::Assignment;
use super::causes::Place;
use super::shrinker::Shrinker;
use super::tally::{Found, Tally};
use crate::case::{Draws, Miss, Plan, Quest};
use crate::model::limits::Budget;

/// Shrinking stops after this long, and as long again as this many of the runner's commands take to start.
const TIME: Duration = Duration::from_secs(20);
const SLOW_COMMANDS: u32 = 100;

impl Assignment {
    fn replaying(&self, numbers: &[u32], miss: &Miss, is_trial: bool) -> Self {
        let quest = Quest {
            draws: Draws::Replayed(numbers.into()),
            sought: vec![miss.kind.symptom.into()],
            is_trial,
            ..Quest::default()
        };
        let budget = Arc::new(Budget { limits: self.budget.limits.clone(), ..Budget::default() });
        Self { quest, budget, ..self.clone() }
    }

    /// The numbers that a trial used, if it gave a finding of the same symptom. A bound need not be sat out here: a wait
    /// that has grown long counts, since the result is confirmed in full afterwards.
    async fn recurs(&self, numbers: Vec<u32>, miss: &Miss) -> Option<Vec<u32>> {
        let overdue = Arc::new(Notify::new());
        let unwanted = if miss.is_late { Arc::clone(&overdue) } else { Arc::default() };
        match self.replaying(&numbers, miss, true).attempt(Plan::default(), overdue, &unwanted).await {
            None => Some(numbers),
            Some((ending, _)) => {
                ending.verdict.miss().filter(|it| it.kind.symptom == miss.kind.symptom).map(|_| ending.drawn.numbers)
            }
        }
    }

    /// The smallest form of a finding that is seen to recur. That may be the finding itself.
    pub async fn shrunk(self, found: Found) -> Found {
        if found.drawn.numbers.is_empty() || matches!(found.place, Place::UsedRunner { .. }) {
            return found;
        }
        let until = Instant::now() + TIME + self.stage.latency() * SLOW_COMMANDS;
        let mut shrinker = Shrinker::new(&found.drawn);
        while let Some(numbers) = shrinker.next().filter(|_| Instant::now() < until && !*self.interrupted.borrow()) {
            if let Some(used) = self.recurs(numbers, &found.miss).await {
                shrinker.accept(used);
            }
        }
        let Some(judged) = self.replaying(shrinker.best(), &found.miss, false).judge().await else { return found };
        let mut tally = Tally::of_one_case(&self.selected);
        tally.add(judged);
        let is_the_same = |it: &Found| {
            it.is_confirmed
                && !matches!(it.place, Place::UsedRunner { .. })
                && it.miss.kind.symptom == found.miss.kind.symptom
        };
        tally.findings().into_iter().find(is_the_same).unwrap_or(found)
    }
}
