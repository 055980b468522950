//! Finds out what nobody has said of a runner. Quick things are tried before the cases, and slow ones beside them.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use strum::IntoEnumIterator;
use tokio::sync::watch;
use tokio::time::timeout;

use crate::case::properties::{CANCEL, GRACE, Properties, Stopping, TIMEOUT};
use crate::case::slot::Slot;
use crate::case::stage::Stage;
use crate::case::{Case, Flow, Plan, Trait, Verdict};
use crate::model::declares::{AtDeadline, Provenance};

/// A quick trial that takes longer than this has met a bug, which is for the rules to report.
const PATIENCE: Duration = Duration::from_secs(8);
const STATUS: &str = "status";
const TITLE: &str = "a measurement";

/// A case for a measurement, which takes these properties as settled.
pub fn trial(stage: &Arc<Stage>, properties: &Properties, plan: Plan) -> Case {
    Case::new(Arc::clone(stage), plan, Slot::new(None), Arc::default(), Arc::default()).assuming(properties.settled())
}

/// Ends a trial. Only one that went as planned leaves its runner fit for a case.
async fn end<T>(case: Case, result: &Flow<T>) {
    case.end(if result.is_ok() { Verdict::Pass } else { Verdict::Error(String::new()) }, TITLE).await;
}

/// Takes the first guess about this that its trial bears out.
async fn choose(stage: &Arc<Stage>, about: &str, holds: impl AsyncFn(&mut Case) -> Flow<bool>) -> bool {
    for guess in stage.guesses(about) {
        let assumed = stage.properties().assuming(guess);
        // With this guess taken, a result that says nothing could not be told from one that says 0.
        let tried_with = if about == STATUS { stage.properties() } else { assumed.clone() };
        let mut case = trial(stage, &tried_with, Plan::default());
        let result = holds(&mut case).await;
        end(case, &result).await;
        if result == Ok(true) {
            stage.known.send_replace(assumed);
            return true;
        }
    }
    false
}

/// What is right of an observation for a run to go by.
fn usable(stage: &Stage, observed: &Value) -> serde_json::Map<String, Value> {
    let (properties, is_allowed) = (stage.properties(), |about| stage.guesses(about).next().is_some());
    let mut values = observed.as_object().cloned().unwrap_or_default();
    values.retain(|key, value| match key.as_str() {
        // A tool that calls itself a shell is one, and tools that are named for jobs can read them.
        "shell" if value == "none" => is_allowed("syntax"),
        "jobs" => is_allowed("jobs"),
        _ => !stage.is_declared(key) && properties.sources.get(key) != Some(&Provenance::Offered),
    });
    values
}

pub async fn quick_things(stage: &Arc<Stage>) {
    choose(stage, "folder", async |case| case.starts_in_sessions_folder().await).await;
    choose(stage, STATUS, async |case| case.is_silent_on_success().await).await;

    let mut open: Option<Case> = None;
    for which in Trait::iter() {
        let properties = stage.properties();
        if !properties.is_unknown(&which.to_string()) || stage.has_limit() && which == Trait::OutputLimitChars {
            continue;
        }
        // One session serves them all, since a product may take seconds to open one.
        let mut case = open
            .take()
            .map_or_else(|| trial(stage, &properties, Plan::default()), |it| it.assuming(properties.settled()));
        let observed =
            timeout(PATIENCE + stage.latency() * 20, case.observe(which)).await.unwrap_or(Err(Verdict::Awaits));
        match &observed {
            Ok(observed) => {
                let values = usable(stage, observed);
                stage.known.send_modify(|known| known.learn(&values));
                open = Some(case);
            }
            Err(_) => end(case, &observed).await,
        }
    }
    if let Some(case) = open {
        end(case, &Ok(())).await;
    }

    // This comes last, since its probe can take the shell's place only once it is known that the shell does not last.
    let is_found = choose(stage, TIMEOUT, async |case| case.timeout_fires_on_time().await).await;
    // A parameter that is named as a timeout, and fires in neither unit, is for the rules to judge.
    if !is_found
        && stage.declares().has_timeout_for_a_call()
        && let Some(likeliest) = stage.guesses(TIMEOUT).next()
    {
        stage.known.send_modify(|known| *known = known.assuming(likeliest));
    }
}

/// Stops one command in this way. It tells `learn` what the timeout or the cancel does, and then gives the grace period.
pub async fn stopping(case: &mut Case, way: Stopping, learn: impl FnOnce(&Value) -> bool) -> Flow<Option<u64>> {
    let (sent, shown) = case.try_stopping(way).await?;
    if learn(&shown) { case.grace_of(sent).await } else { Ok(None) }
}

async fn measure(stage: &Arc<Stage>, way: Stopping, mut called_off: watch::Receiver<bool>) {
    let key = if way == Stopping::Deadline { TIMEOUT } else { CANCEL };
    let settle = |shown: &Value| {
        stage.known.send_modify(|known| {
            if way != Stopping::Kill && known.is_unknown(key) {
                known.sources.insert(key.into(), Provenance::Offered);
                // That a timeout ends the command is what its parameter offered.
                if *shown != json!({"timeout": "kills"}) || known.declares.timeout != AtDeadline::Kills {
                    known.learn(&shown.as_object().cloned().unwrap_or_default());
                }
            }
        });
        stage.properties().seeks_grace
    };
    for stretch in 0..=Plan::MAX_STRETCH {
        let mut assumed = stage.properties();
        if assumed.is_unknown(TIMEOUT) && assumed.declares.timeout == AtDeadline::Kills {
            // Only then is a reply read as saying that the command goes on.
            Arc::make_mut(&mut assumed.declares).timeout = AtDeadline::Detaches;
        }
        let mut case = trial(stage, &assumed, Plan { stretch, ..Plan::default() });
        let result = tokio::select! {
            result = stopping(&mut case, way, settle) => result,
            _ = called_off.wait_for(|is_called_off| *is_called_off) => Err(Verdict::Awaits),
        };
        let grace = result.clone().ok().flatten();
        let is_over = !matches!(result, Err(Verdict::Unmet(_))) || stretch == Plan::MAX_STRETCH;
        if is_over && result != Err(Verdict::Awaits) {
            settle(&json!({}));
            stage.known.send_modify(|known| {
                let longest = grace.map(|ms| ms.max(known.declares.kill_grace_ms));
                known.learn(&longest.into_iter().map(|ms| (GRACE.to_owned(), ms.into())).collect());
                known.measured.insert(way);
            });
        }
        end(case, &result).await;
        if is_over {
            break;
        }
    }
}

/// Does the work, and meanwhile measures each way of stopping that one of its cases asks about.
pub async fn beside<T>(stage: &Arc<Stage>, work: impl Future<Output = T>) -> T {
    let (call_off, called_off) = watch::channel(false);
    let on_demand = |way: Stopping| {
        let (mut known, mut called_off) = (stage.known.subscribe(), called_off.clone());
        async move {
            let is_wanted = tokio::select! {
                _ = known.wait_for(|known| known.wanted.contains(&way)) => true,
                _ = called_off.wait_for(|is_called_off| *is_called_off) => false,
            };
            if is_wanted {
                Box::pin(measure(stage, way, called_off)).await;
            }
        }
    };
    let work = async {
        let done = work.await;
        // The cases that needed a grace period have just seen it end, so its measurement is about to.
        let _ = timeout(Duration::from_secs(1), stage.known.subscribe().wait_for(|known| !known.is_measuring())).await;
        call_off.send_replace(true);
        done
    };
    tokio::join!(work, futures_util::future::join_all(Stopping::iter().map(on_demand))).0
}
