//! Turns Ctrl-C and its kin into a request to clean up.

use std::sync::{Arc, OnceLock};

use tokio::sync::watch;

use super::Exit;
use crate::os;

pub struct Interruption {
    pub flag: watch::Receiver<bool>,
    status: Arc<OnceLock<u8>>,
}

impl Interruption {
    pub fn listen() -> Result<Self, String> {
        let signal = os::host::interruption().map_err(|error| format!("cannot listen for Ctrl-C: {error}"))?;
        let ((raise, flag), status) = (watch::channel(false), Arc::new(OnceLock::new()));
        let seen = Arc::clone(&status);
        tokio::spawn(async move {
            let _ = seen.set(signal.await);
            raise.send_replace(true);
        });
        Ok(Self { flag, status })
    }

    /// The work's result, unless the interruption comes first.
    pub async fn unless<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut flag = self.flag.clone();
        tokio::select! {
            result = work => Some(result),
            _ = flag.wait_for(|interrupted| *interrupted) => None,
        }
    }

    pub fn exit(&self) -> Option<Exit> {
        self.status.get().copied().map(Exit::Interrupted)
    }
}
