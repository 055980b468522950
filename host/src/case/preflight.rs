//! The one command, before any case, that shows that a probe can check in.

use std::time::Duration;

use super::{Case, Flow, Verdict};
use crate::model::contract::runner::{LaunchOptions, Way};
use crate::model::contract::scratch::Place;
use crate::model::contract::script::{Form, Invocation};

impl Case {
    /// Returns how long the runner took to start a probe. It judges nothing else: that is for the rules.
    pub async fn preflight(&mut self) -> Flow<Duration> {
        let workspace = self.new_folder(Place::Workspace)?;
        let session = self.open(workspace, Vec::new())?;
        let probe = self.new_probe("the probe".into())?;
        let command = self.compose(Form::Run(Invocation { probe, arguments: Vec::new() }))?;
        let options = LaunchOptions { way: Way::Foreground, cwd: None, env: Vec::new(), tty: false, timeout_ms: None };
        let call = self.launch(session, command, options).await?;
        // Some products do their slowest start-up work in their first command.
        for _ in 0..3 {
            self.does_start(probe).await?;
            if let Some(up) = self.probes[probe].up {
                let _ = self.until(|_| up, Duration::from_secs(2), |case| case.calls[call].is_over()).await;
                return Ok(up - self.calls[call].sent);
            }
            if self.calls[call].is_over() {
                break;
            }
            self.touch();
        }
        Err(Verdict::Unmet(format!("the probe never checked in; {}", self.account_of(call))))
    }
}
