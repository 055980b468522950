//! Runs a fixture against the reference runner, only for the repro of what it asks and claims.

use std::sync::Arc;

use tokio::sync::watch;

use super::selection::Selected;
use super::{SetUpError, Settings, set_up};
use crate::case::slot::Slot;
use crate::case::{Case, Plan, Purpose, Verdict};
use crate::model::declares::Dialect;
use crate::model::limits::Budget;
use crate::wasm::{Instance, Need};

/// A scenario's repro if it has one, or why it did not pass.
pub type Rehearsed = Result<Option<String>, Verdict>;

/// One result for each of these scenarios, or none if it was interrupted.
pub async fn rehearse(
    settings: &Settings,
    (selected, scenarios): (&Selected, &[u32]),
    dialect: Dialect,
    interrupted: watch::Receiver<bool>,
) -> Result<Vec<Rehearsed>, SetUpError> {
    let mut stop = interrupted.clone();
    let (rehearsed, _) = set_up::staged(settings, interrupted, async |prepared| {
        let budget = Budget::unspent(selected.pack.limits());
        let purpose = Purpose { is_builtin: !selected.fixture().rule.is_outside(), ..Purpose::default() };
        let one = async |&scenario: &u32| {
            let mut plan = Plan::default();
            loop {
                let room = selected.pack.room_for(Need::Most).await;
                let case =
                    Case::new(Arc::clone(&prepared.stage), plan, Slot::new(None), Arc::default(), Arc::clone(&budget));
                let mut instance = Instance::new(&selected.pack, room, case.with_purpose(purpose.clone()), None);
                let verdict = instance.run(selected.index as u32, scenario, 0).await;
                let Some(case) = instance.into_case() else { return Err(verdict) };
                let repro = case.repro(dialect, None);
                case.end(verdict.clone(), &selected.fixture().rule.fixture).await;
                match verdict {
                    Verdict::Pass => return Ok(repro),
                    Verdict::Unmet(_) if plan.stretch < Plan::MAX_STRETCH => plan.stretch += 1,
                    verdict => return Err(verdict),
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
