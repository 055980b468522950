//! How quickly the runner is starting commands and answering for them, and so how many cases it can take at once.
//!
//! A runner that is starved of the processor misses bounds through no fault of its own. So the number
//! of cases in progress grows only while both take about as long as they do alone, and the
//! bounds grow when they do not.

use std::sync::Mutex;
use std::time::Duration;

use tokio::sync::Notify;

use crate::model::locked;

/// What a step may take beyond twice the quickest, and still count as prompt.
const SLACK: Duration = Duration::from_millis(250);
/// No one step counts for more, so that a runner's own stall cannot widen the bounds without end.
const SLOWEST: Duration = Duration::from_secs(5);

pub struct Pace {
    state: Mutex<State>,
    fewest: usize,
    pub widened: Notify,
}

/// A part of a call in which only the runner is at work.
#[derive(Clone, Copy)]
pub(super) enum Step {
    /// From the request to the first probe's check-in.
    Start,
    /// From the last probe's exit to the reply.
    Answer,
}

struct State {
    preflight: Duration,
    runner_cost: Duration,
    /// For each step.
    quickest: [Duration; 2],
    recent: [Duration; 2],
    window: usize,
    most: usize,
}

impl Pace {
    pub fn new(cores: usize) -> Self {
        let (fewest, quickest, recent) = (cores * 2, [SLOWEST; 2], [Duration::ZERO; 2]);
        let state =
            State { preflight: Duration::ZERO, runner_cost: SLOWEST, quickest, recent, window: fewest, most: fewest };
        Self { state: Mutex::new(state), fewest, widened: Notify::new() }
    }

    pub fn begin(&self, preflight: Duration, runner_cost: Duration, most_cases: usize) {
        let mut state = locked(&self.state);
        state.preflight = preflight;
        state.runner_cost = runner_cost;
        state.most = most_cases;
    }

    /// What it takes to start a runner, open a session and run one command.
    pub(super) fn runner_cost(&self) -> Duration {
        locked(&self.state).runner_cost
    }

    pub(super) fn note(&self, step: Step, took: Duration) {
        let (mut state, step, took) = (locked(&self.state), step as usize, took.min(SLOWEST));
        state.quickest[step] = state.quickest[step].min(took);
        state.recent[step] = (state.recent[step] * 7 + took) / 8;
        if took <= state.quickest[step] * 2 + SLACK {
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

    /// What a start takes.
    pub fn latency(&self) -> Duration {
        let state = locked(&self.state);
        state.preflight.max(state.recent[Step::Start as usize].saturating_sub(SLACK))
    }

    /// What the slower of the two steps takes. Every bound grows with it.
    pub fn slowness(&self) -> Duration {
        let answer = locked(&self.state).recent[Step::Answer as usize];
        self.latency().max(answer.saturating_sub(SLACK))
    }
}
