//! Runs a fixture against the reference runner, only to note what it asks of the host.

use std::sync::Arc;

use tokio::sync::watch;

use super::selection::Selected;
use super::{SetUpError, Settings, set_up};
use crate::case::slot::Slot;
use crate::case::{Case, Plan, Verdict};
use crate::model::limits::Budget;
use crate::wasm::{Instance, Need};

/// The calls that a scenario made, or why it did not pass.
pub type Rehearsed = Result<Vec<serde_json::Value>, String>;

/// One result for each of these scenarios, or none if it was interrupted.
pub async fn rehearse(
    settings: &Settings,
    selected: &Selected,
    scenarios: &[u32],
    interrupted: watch::Receiver<bool>,
) -> Result<Vec<Rehearsed>, SetUpError> {
    let mut stop = interrupted.clone();
    let (rehearsed, _) = set_up::staged(settings, interrupted, async |prepared| {
        let budget = Arc::new(Budget { limits: selected.pack.limits().clone(), ..Budget::default() });
        let one = async |&scenario: &u32| {
            let mut plan = Plan::default();
            loop {
                let room = selected.pack.room_for(Need::Most).await;
                let case =
                    Case::new(Arc::clone(&prepared.stage), plan, Slot::new(None), Arc::default(), Arc::clone(&budget));
                let mut instance = Instance::new(&selected.pack, room, case, None);
                let (verdict, journal) = instance.run_with_journal(selected.index as u32, scenario).await;
                if let Some(case) = instance.into_case() {
                    case.end(verdict.clone(), &selected.fixture().rule.fixture).await;
                }
                match verdict {
                    Verdict::Pass => return Ok(journal),
                    Verdict::Unmet(_) if plan.stretch < Plan::MAX_STRETCH => plan.stretch += 1,
                    verdict => return Err(verdict.into_reason()),
                }
            }
        };
        tokio::select! {
            rehearsed = futures_util::future::join_all(scenarios.iter().map(one)) => rehearsed,
            _ = stop.wait_for(|interrupted| *interrupted) => Vec::new(),
        }
    })
    .await?;
    Ok(rehearsed.unwrap_or_default())
}
