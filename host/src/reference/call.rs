//! A foreground call, as far as a cancel needs to know it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::execution::Execution;

#[derive(Default)]
pub struct Call {
    pub cancelled: AtomicBool,
    pub execution: Mutex<Option<Arc<Execution>>>,
}

impl Call {
    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::SeqCst)
    }
}
