//! Keeps a product that is slow to start for the next session. That suits one that is given a folder
//! with each call and keeps nothing between calls, and only while its teardown would have nothing to do.

use std::env;
use std::sync::Mutex;

use crate::model::locked;
use crate::os;
use crate::scratch::Scratch;

pub struct Spare<T>(Mutex<Option<T>>);

/// How many processes and temp files the runner had when a session began.
#[derive(Clone, Copy)]
pub struct Headcount {
    processes: usize,
    files: u32,
}

impl Headcount {
    pub fn now() -> Self {
        let table = os::process_table();
        let warden = table.iter().find(|entry| entry.pid == std::process::id()).map_or(0, |own| own.parent);
        let processes = os::family_of(&table, warden).iter().filter(|entry| !entry.zombie).count();
        Self { processes, files: Scratch::open(&env::temp_dir()).map_or(0, |temp| temp.contents(".").files) }
    }
}

impl<T> Spare<T> {
    pub fn new() -> Self {
        Self(Mutex::new(None))
    }

    pub fn take(&self) -> Option<T> {
        locked(&self.0).take()
    }

    /// Keeps the product, or gives it back to be ended.
    pub fn offer(&self, product: T, before: Headcount) -> Option<T> {
        let now = Headcount::now();
        if now.processes > before.processes || now.files > before.files {
            Some(product)
        } else {
            locked(&self.0).replace(product)
        }
    }
}
