//! The one command, before any case, that shows that a probe can check in.

use std::time::Duration;

use super::{Case, Flow, Verdict};
use crate::model::contract::runner::Way;

impl Case {
    /// Returns how long the runner took to start a probe, and the memory that it then held. It judges
    /// nothing else: that is for the rules.
    pub async fn preflight(&mut self) -> Flow<(Duration, u64)> {
        let probe = self.probe_that(&[])?;
        let call = self.send_probe(probe, Way::Foreground, Vec::new(), None).await?;
        // Some products do their slowest start-up work in their first command.
        for _ in 0..3 {
            self.does_start(probe).await?;
            if let Some(up) = self.probes[probe].up {
                let _ = self.until(|_| up + Duration::from_secs(2), |case| case.calls[call].is_over()).await;
                let memory = self.take_census().await.map_or(0, |census| census.peak_memory_bytes);
                return Ok((up - self.calls[call].sent, memory));
            }
            if self.calls[call].is_over() {
                break;
            }
            self.touch();
        }
        Err(Verdict::Unmet(format!("the probe never checked in; {}", self.account_of(call))))
    }
}
