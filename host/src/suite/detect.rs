//! `detect`: each observation in a case of its own, beside what the runner declares.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use strum::IntoEnumIterator;
use tokio::sync::watch;

use super::{SetUpError, Settings, set_up};
use crate::case::slot::Slot;
use crate::case::stage::Stage;
use crate::case::{Case, Plan, Trait, Verdict};
use crate::model::report::{Detection, Observation};

const AT_ONCE: usize = 4;

/// `None` if it was interrupted.
pub async fn detect(settings: &Settings, interrupted: watch::Receiver<bool>) -> Result<Option<Detection>, SetUpError> {
    let mut stop = interrupted.clone();
    let (detection, leftovers) = set_up::staged(settings, interrupted, async |prepared| {
        let observations =
            stream::iter(Trait::iter()).map(|which| observe(&prepared.stage, which)).buffered(AT_ONCE).collect();
        tokio::select! {
            observations = observations => Some(((*prepared.runner).clone(), observations)),
            _ = stop.wait_for(|interrupted| *interrupted) => None,
        }
    })
    .await?;
    Ok(detection.flatten().map(|(runner, observations)| Detection { runner, observations, leftovers }))
}

async fn observe(stage: &Arc<Stage>, which: Trait) -> Observation {
    let key = which.to_string();
    let declared = match &serde_json::json!(*stage.declares)[&key] {
        serde_json::Value::Null => None,
        value => Some(value.as_str().map_or_else(|| value.to_string(), str::to_owned)),
    };
    let mut plan = Plan::default();
    loop {
        let mut case = Case::new(Arc::clone(stage), plan, Slot::new(None), Arc::default(), Arc::default());
        let observed = case.observe(which).await;
        case.end(observed.clone().err().unwrap_or(Verdict::Pass), &key).await;
        match observed {
            Err(Verdict::Unmet(_)) if plan.stretch < Plan::MAX_STRETCH => plan.stretch += 1,
            observed => return Observation { key, declared, observed: observed.map_err(Verdict::into_reason) },
        }
    }
}
