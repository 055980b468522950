//! What the cases of one run share: runners, the processor, and a watch on the host itself.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use tokio::sync::{OnceCell, RwLock, mpsc, watch};

use super::pace::Pace;
use super::pool::Pool;
use super::properties::{Properties, Stopping};
use super::stalls::Stalls;
use crate::adapter::connection::Trace;
use crate::adapter::launcher::Launcher;
use crate::blame::early::KnownBug;
use crate::model::declares::{Declares, Provenance};
use crate::model::protocol::{Guess, Options};
use crate::model::redaction::Redactor;
use crate::oracle::local::Control;

/// How many round trips to the site a step may need: a probe checks in, gets its script, and is let through a gate.
pub const ROUND_TRIPS: u32 = 4;

pub struct Stage {
    pub launcher: Launcher,
    pub pool: Pool,
    pub known: watch::Sender<Properties>,
    pub redactor: Arc<Redactor>,
    /// Why the census cannot see the runner's processes, if it cannot.
    pub out_of_sight: OnceLock<&'static str>,
    /// How reports name the site, unless commands run on this machine.
    pub site_name: Option<String>,
    /// What a round trip to the site takes.
    pub site_delay: Duration,
    /// Set if the runner has no way to start a command in a folder of its site, so that each must begin with a `cd`.
    pub needs_cd: OnceLock<()>,
    /// Set if commands get the runner's own stdin.
    pub shares_stdin: OnceLock<()>,
    pub trace: Option<Trace>,
    pub stalls: Arc<Stalls>,
    pub leftovers: mpsc::UnboundedSender<String>,
    /// Held alone by a large flood, and shared by cases that race a deadline.
    pub flood_lock: Arc<RwLock<()>>,
    pub pace: Pace,
    /// Set if the run has so few cases that they hardly wait for the processor.
    pub is_uncrowded: OnceLock<()>,
    pub known_bugs: watch::Sender<Arc<[KnownBug]>>,
    /// Whether the adapter takes a `run` with no timeout, once a case has wanted to know.
    pub takes_no_timeout: OnceCell<bool>,
    /// The marker that ends a command for the runner, once a case has wanted to print it.
    pub end_marker: OnceCell<String>,
    /// Controls that no case is using.
    pub controls: Mutex<Vec<Control>>,
    /// For each route that a call can take, whether one has been seen to start in the folder that it should.
    pub folder_is_right: [OnceLock<()>; 8],
}

impl Stage {
    pub fn properties(&self) -> Properties {
        self.known.borrow().clone()
    }

    pub fn declares(&self) -> Arc<Declares> {
        Arc::clone(&self.known.borrow().declares)
    }

    /// The adapter's guesses about one thing, the likeliest first.
    pub fn guesses(&self, about: &str) -> impl Iterator<Item = &Guess> {
        self.launcher.identity().into_iter().flat_map(|it| &it.guesses).filter(move |guess| guess.about == about)
    }

    /// The options that would choose all that the adapter has inferred, and the suite measured.
    pub fn choices(&self) -> Options {
        self.launcher
            .identity()
            .into_iter()
            .flat_map(|it| it.options.clone())
            .chain(self.properties().options)
            .collect()
    }

    pub fn is_declared(&self, key: &str) -> bool {
        self.launcher.is_users(key)
    }

    /// Whether someone, or the tool itself, has said what this key is.
    pub fn is_said(&self, key: &str) -> bool {
        !matches!(self.known.borrow().sources.get(key), Some(Provenance::Measured | Provenance::Unknown))
    }

    pub fn has_limit(&self) -> bool {
        let declares = self.declares();
        declares.output_limit_bytes.or(declares.output_limit_chars).or(declares.output_limit_lines).is_some()
    }

    /// Has this way of stopping measured, unless all about it is known.
    pub fn want(&self, way: Stopping) {
        self.known.send_if_modified(|known| known.is_open(way) && known.wanted.insert(way));
    }

    pub fn latency(&self) -> Duration {
        self.pace.latency() + self.site_delay * ROUND_TRIPS
    }

    /// Why the site that all runners use can no longer be reached, once that is so.
    pub fn loss_of_site(&self) -> Option<String> {
        self.launcher.common_site()?.loss()
    }

    pub(super) fn report_leftover(&self, what: String) {
        let _ = self.leftovers.send(what);
    }
}
