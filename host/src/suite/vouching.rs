//! Lets the machine vouch for itself: a case that a runner misses is tried on the correct reference runner too.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use tokio::sync::{OnceCell, RwLock};

use super::invocation::Invocation;
use super::{SetUpError, Settings};
use crate::adapter::spec::RunnerSpec;
use crate::case::stage::Stage;
use crate::model::declares::Dialect;
use crate::os::files;
use crate::reference;
use crate::scratch::{Scratch, token};

/// Enough for a runner to keep the longest output that a rule expects to get back.
const LEAST_FREE_BYTES: u64 = 16 << 20;

type Starting = BoxFuture<'static, Result<Arc<Stage>, SetUpError>>;

/// The reference runner, which is started only when it is first needed.
pub struct Voucher {
    start: Box<dyn Fn() -> Starting + Send + Sync>,
    stage: OnceCell<Arc<Stage>>,
}

impl Voucher {
    /// There is none if commands run at a site, or in a shell that the reference runner cannot use here.
    pub fn beside(
        judged: &Arc<Stage>,
        settings: &Settings,
        prepare: impl Fn(Settings, Scratch, Arc<RwLock<()>>) -> Starting + Send + Sync + 'static,
    ) -> Option<Self> {
        if judged.site_name.is_some() {
            return None;
        }
        let runner = reference_like(judged, &settings.runner)?;
        let (judged, binary) = (Arc::clone(judged), settings.binary.clone());
        let start = move || -> Starting {
            let settings = Settings::new(binary.clone(), runner.clone(), Invocation::default());
            match judged.launcher.root.child(token()) {
                // The two share the lock that keeps floods away from cases that race a deadline.
                Ok(folder) => prepare(settings, folder, Arc::clone(&judged.flood_lock)),
                Err(error) => Box::pin(async move { Err(SetUpError(format!("cannot make its folder: {error}"))) }),
            }
        };
        Some(Self { start: Box::new(start), stage: OnceCell::new() })
    }

    pub async fn stage(&self) -> Result<Arc<Stage>, SetUpError> {
        self.stage.get_or_try_init(|| (self.start)()).await.cloned()
    }
}

/// Many correct runners keep output in files. The reference runner can do without, so it would not show this shortage.
pub fn shortage_of_room(stage: &Stage) -> Option<String> {
    let free = files::free_bytes(stage.launcher.root.path()).filter(|free| *free < LEAST_FREE_BYTES)?;
    Some(format!(
        "the temp folder has only {} KiB free. Make room, or point {} at another",
        free >> 10,
        files::TEMP_VARIABLE
    ))
}

/// The reference runner with no fault, on the shell of the runner that is being judged.
fn reference_like(judged: &Stage, runner: &RunnerSpec) -> Option<RunnerSpec> {
    let mut reference = RunnerSpec::built_in("reference", &[], &[]).ok()?;
    let shells: &[&str] = match (runner.options.get("shell"), judged.declares().shell) {
        (Some(chosen), _) if runner.arguments == reference.arguments => &[chosen],
        (_, Dialect::None) => return Some(reference),
        (_, Dialect::Sh) => &["sh"],
        (_, Dialect::Bash) => &["bash"],
        (_, Dialect::Zsh) => &["zsh"],
        (_, Dialect::Cmd) => &["cmd"],
        (_, Dialect::Powershell) => &["pwsh", "powershell"],
    };
    let mut options = shells.iter().map(|&shell| [("shell".to_owned(), shell.to_owned())].into());
    reference.options = options.find(|options| reference::check_options(options).is_ok())?;
    Some(reference)
}
