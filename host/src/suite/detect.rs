//! `detect`: each measurement in a case of its own, beside what the runner declares.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use strum::IntoEnumIterator;
use tokio::sync::watch;

use super::{SetUpError, Settings, measuring, set_up};
use crate::case::properties::{GRACE, Stopping, TIMEOUT};
use crate::case::stage::Stage;
use crate::case::{Case, Flow, Plan, Trait, Verdict};
use crate::model::declares::AtDeadline;
use crate::model::report::{Detection, Observation};

const AT_ONCE: usize = 4;

/// `None` if it was interrupted.
pub async fn detect(settings: &Settings, interrupted: watch::Receiver<bool>) -> Result<Option<Detection>, SetUpError> {
    let mut stop = interrupted.clone();
    let (detection, leftovers) = set_up::staged(settings, interrupted, async |prepared| {
        let stage = &prepared.stage;
        let all = async {
            let stopping = stopping(stage).await;
            let one = |which: Trait| async move {
                row(stage, &which.to_string(), tried(stage, async |case| case.observe(which).await).await)
            };
            [stopping, stream::iter(Trait::iter()).map(one).buffered(AT_ONCE).collect().await].concat()
        };
        let observations = tokio::select! {
            observations = measuring::beside(stage, all) => observations,
            _ = stop.wait_for(|interrupted| *interrupted) => return None,
        };
        Some(Detection {
            runner: prepared.runner_as_known(),
            choices: stage.choices(),
            observations,
            leftovers: Vec::new(),
        })
    })
    .await?;
    Ok(detection.flatten().map(|detection| Detection { leftovers, ..detection }))
}

async fn tried<T>(stage: &Arc<Stage>, observe: impl AsyncFn(&mut Case) -> Flow<T>) -> Flow<T> {
    let mut plan = Plan::default();
    loop {
        let mut case = measuring::trial(stage, &stage.properties(), plan);
        let observed = observe(&mut case).await;
        case.end(observed.as_ref().err().cloned().unwrap_or(Verdict::Pass), "a measurement").await;
        match observed {
            Err(Verdict::Unmet(_)) if plan.stretch < Plan::MAX_STRETCH => plan.stretch += 1,
            observed => return observed,
        }
    }
}

/// The rows for the timeout and the grace period.
async fn stopping(stage: &Arc<Stage>) -> Vec<Observation> {
    if stage.properties().is_unknown(TIMEOUT) {
        stage.want(Stopping::Deadline);
        let _ = stage.known.subscribe().wait_for(|known| !known.is_measuring()).await;
    }
    let declares = stage.declares();
    let by_deadline = tried(stage, async |case| {
        let (sent, shown) = case.try_stopping(Stopping::Deadline).await?;
        Ok((shown, case.grace_of(sent).await?))
    });
    let none = |what: &str| Verdict::unsupported(format!("the runner has no {what}"));
    let by_deadline = if declares.timeout == AtDeadline::None { Err(none("timeout")) } else { by_deadline.await };
    let other =
        [(declares.cancel, Stopping::Cancel), (declares.jobs, Stopping::Kill)].into_iter().find(|(has, _)| *has);
    let grace = match (&by_deadline, other) {
        (Ok((_, grace)), _) if declares.timeout == AtDeadline::Kills => Ok(*grace),
        (_, Some((_, way))) => tried(stage, async |case| measuring::stopping(case, way, |_| true).await).await,
        _ => Err(none("way to end a command")),
    };
    let grace = grace.map(|grace| grace.map_or("it is never forced".into(), |ms| json!({GRACE: ms})));
    vec![row(stage, TIMEOUT, by_deadline.map(|(shown, _)| shown)), row(stage, GRACE, grace)]
}

fn row(stage: &Stage, key: &str, observed: Flow<Value>) -> Observation {
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let shown = |observed: Value| match &observed {
        Value::String(remark) => format!("({remark})"),
        Value::Object(all) if all.is_empty() => "(nothing happens)".into(),
        Value::Object(all) if all.len() == 1 && all.contains_key(key) => plain(&observed[key]),
        _ => observed.to_string(),
    };
    let declared = if stage.is_said(key) { json!(*stage.declares()).get(key).map(plain) } else { None };
    Observation { key: key.into(), declared, observed: observed.map(shown).map_err(Verdict::into_reason) }
}
