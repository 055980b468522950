//! How quickly the runner is starting commands, and so how many cases it can take at once.
//!
//! A runner that is starved of the processor misses bounds through no fault of its own. So the number
//! of cases in progress grows only while commands start about as fast as they do alone, and the
//! bounds grow when they do not.

use std::sync::Mutex;
use std::time::Duration;

use tokio::sync::Notify;

use crate::model::locked;

/// What a start may take beyond twice the quickest, and still count as prompt.
const SLACK: Duration = Duration::from_millis(250);
/// No one start counts for more, so that a runner's own stall cannot widen the bounds without end.
const SLOWEST: Duration = Duration::from_secs(5);

pub struct Pace {
    state: Mutex<State>,
    fewest: usize,
    pub widened: Notify,
}

struct State {
    preflight: Duration,
    quickest: Duration,
    recent: Duration,
    window: usize,
    most: usize,
}

impl Pace {
    pub fn new(cores: usize) -> Self {
        let (fewest, unknown) = (cores * 2, Duration::ZERO);
        let state =
            State { preflight: unknown, quickest: Duration::MAX, recent: unknown, window: fewest, most: fewest };
        Self { state: Mutex::new(state), fewest, widened: Notify::new() }
    }

    pub fn begin(&self, preflight: Duration, most_cases: usize) {
        let mut state = locked(&self.state);
        (state.preflight, state.most) = (preflight, most_cases);
    }

    /// Notes the time from a request to its probe's check-in.
    pub(super) fn note(&self, start: Duration) {
        let (mut state, start) = (locked(&self.state), start.min(SLOWEST));
        state.quickest = state.quickest.min(start);
        state.recent = (state.recent * 7 + start) / 8;
        if start <= state.quickest * 2 + SLACK {
            state.window = (state.window + 1).min(state.most);
            self.widened.notify_one();
        } else {
            state.window = (state.window * 3 / 4).max(self.fewest);
        }
    }

    /// The most cases that should be in progress now.
    pub fn window(&self) -> usize {
        locked(&self.state).window
    }

    /// What a start takes. Every bound grows with it.
    pub fn latency(&self) -> Duration {
        let state = locked(&self.state);
        state.preflight.max(state.recent.saturating_sub(SLACK))
    }
}
