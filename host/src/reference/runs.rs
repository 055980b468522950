//! Foreground calls: `run` and `cancel`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use super::call::Call;
use super::execution::Execution;
use super::session::{Session, stop_together};
use super::tree::Cause;
use super::{Fault, Style, design, has, locked};
use crate::model::declares::{AtDeadline, Reads};
use crate::model::protocol::{CallStatus, ErrorKind, Launch, Outcome, Refusal};

/// What a runner that prepares for its spawn, with a check or a snapshot, spends on that.
const PREPARATION: Duration = Duration::from_millis(40);
const SHARED_BUDGET: usize = 4096;

/// Zero means no deadline.
pub fn deadline(timeout_ms: Option<u64>) -> Option<Duration> {
    let ms = match (timeout_ms?, design().fault) {
        (0, Some(Fault::ZeroTimeoutKills)) => 0,
        (0, _) => return None,
        (ms, Some(Fault::TimeoutNotHonoured)) => ms.saturating_mul(1000),
        (ms @ 500.., Some(Fault::TimeoutRoundedDown)) => ms / 1000 * 1000,
        (ms, Some(Fault::TimeoutOverflows)) => (ms as i32).max(0) as u64,
        (ms, _) => ms,
    };
    Some(Duration::from_millis(ms))
}

impl Session {
    pub fn expect_call(&self, name: &str) {
        let mut calls = locked(&self.calls);
        let cancelled = has(Fault::CancelFlagSticks) && calls.values().any(|call| call.is_cancelled());
        calls.insert(name.to_owned(), Arc::new(Call { cancelled: cancelled.into(), ..Call::default() }));
    }

    pub fn cancel(&self, name: &str) {
        if has(Fault::CancelDoesNothing) {
            return;
        }
        let is_meant = |(known, _): &(&String, &Arc<Call>)| *known == name || has(Fault::CancelHitsAllCalls);
        let calls: Vec<Arc<Call>> =
            locked(&self.calls).iter().filter(is_meant).map(|(_, call)| Arc::clone(call)).collect();
        for call in calls {
            call.cancelled.store(true, Ordering::SeqCst);
            let running = locked(&call.execution).clone();
            if let Some(execution) = running.filter(|execution| !execution.is_settled()) {
                execution.stop(Cause::Cancel);
            }
        }
    }

    pub fn run(self: &Arc<Self>, launch: &Launch) -> Result<Outcome, Refusal> {
        let declares = &design().declares;
        let call = launch.call.as_ref().and_then(|name| locked(&self.calls).get(name).cloned()).unwrap_or_default();
        let mut timeout_ms = launch.timeout_ms.or(self.timeout_ms);
        if has(Fault::TimeoutSticks) {
            let mut latest = locked(&self.latest_timeout_ms);
            *latest = timeout_ms.or(*latest);
            timeout_ms = *latest;
        }
        let deadline = declares.fixed_timeout().or_else(|| deadline(timeout_ms));
        let deadline = if has(Fault::UndeclaredDeadline) { Some(Duration::from_secs(1)) } else { deadline };
        let slots = [(Fault::PoolRunsOut, 6), (Fault::PoolRunsOutLate, 64)];
        if slots.into_iter().any(|(fault, slots)| has(fault) && locked(&self.calls).len() > slots) {
            return Err(ErrorKind::Runner.because("no slot is free"));
        }
        if call.is_cancelled() || launch.cancelled && !has(Fault::EarlyCancelIgnored) {
            return Ok(Outcome { status: CallStatus::Killed, ..Outcome::default() });
        }
        if has(Fault::NextCommandKillsServer) {
            stop_together(&self.job_executions(), Cause::Kill);
        }
        if design().is(Style::PersistentShell) {
            let is_called_off = || call.is_cancelled() || self.closing.load(Ordering::Relaxed);
            let plain = Launch::default();
            let order = || self.order(&plain, false, None);
            return locked(&self.shell).run(order, &self.root, launch, is_called_off, deadline);
        }
        // Without the file the folder is not carried over, which is better than not running.
        let cwd_file = (design().is(Style::KeepsCwd) && launch.cwd.is_none())
            .then(tempfile::NamedTempFile::new)
            .and_then(Result::ok);
        if has(Fault::CancelRacesSpawn) {
            thread::sleep(PREPARATION);
        }
        let spawning = self.begin_spawn()?;
        let execution = match self.execute(launch, false, cwd_file.as_ref().map(|file| file.path())) {
            Err(error) if is_swallowed(&error) => {
                return Ok(Outcome { status: CallStatus::Done, exit_code: Some(0), ..Outcome::default() });
            }
            started => started?,
        };
        if has(Fault::SignalRacesSpawn) {
            thread::sleep(PREPARATION * 5);
        }
        locked(&self.foreground).push(Arc::clone(&execution));
        drop(spawning);
        *locked(&call.execution) = Some(Arc::clone(&execution));
        // A cancel may have come during the spawn.
        if call.is_cancelled() && !has(Fault::CancelRacesSpawn) {
            execution.stop(Cause::Cancel);
        }
        if has(Fault::StaleTimerKillsNext)
            && let Some(deadline) = deadline
        {
            self.leave_timer_running(deadline);
        }
        if has(Fault::TimeoutErrorsAndRunsOn) && timeout_ms.is_some_and(|ms| (1 << 31..1 << 32).contains(&ms)) {
            return Err(ErrorKind::Runner.because("the timeout is too large"));
        }
        if !execution.wait(deadline) {
            if declares.timeout == AtDeadline::Detaches {
                return self.detach(&execution);
            }
            execution.stop(Cause::Deadline);
            if has(Fault::DeadlineEndsJobs) {
                stop_together(&self.job_executions(), Cause::Kill);
            }
        }
        if let Some(cwd) = cwd_file.and_then(|file| std::fs::read_to_string(file).ok()).filter(|cwd| cwd.len() > 1) {
            *locked(&self.cwd) = cwd.trim_end_matches('\n').into();
        }
        let result = self.result_of(&execution);
        locked(&call.execution).take();
        locked(&self.foreground).retain(|execution| execution.holds_anything());
        result
    }

    fn result_of(&self, execution: &Arc<Execution>) -> Result<Outcome, Refusal> {
        let latest = if has(Fault::ConcurrentCallsMix) { locked(&self.foreground).last().cloned() } else { None };
        let mut outcome = execution.outcome(false)?;
        if let Some(latest) = latest {
            outcome.stdout = latest.outcome(false)?.stdout;
        }
        if has(Fault::FloodsShareBuffer)
            && locked(&self.foreground).iter().filter(|it| !it.is_settled() && it.has_output()).count() > 0
        {
            outcome.stdout.text.truncate(outcome.stdout.text.floor_char_boundary(SHARED_BUDGET));
        }
        if has(Fault::OnlyFirstCallHasOutput) && locked(&self.calls).len() > 1 {
            (outcome.stdout, outcome.stderr) = Default::default();
        }
        if has(Fault::TimedOutFlagSticks) {
            static HAS_TIMED_OUT: AtomicBool = AtomicBool::new(false);
            if HAS_TIMED_OUT.fetch_or(outcome.status == CallStatus::TimedOut, Ordering::Relaxed) {
                outcome.status = CallStatus::TimedOut;
            }
        }
        if has(Fault::StatusFileInWorkspace) && !self.root.is_dir() {
            outcome.status = CallStatus::Done;
            outcome.exit_code = Some(0);
        }
        Ok(outcome)
    }

    fn detach(&self, execution: &Arc<Execution>) -> Result<Outcome, Refusal> {
        let mut outcome = execution.outcome(design().declares.reads == Reads::Incremental)?;
        let job = crate::scratch::token();
        if !has(Fault::AutoBackgroundLosesControl) {
            locked(&self.jobs).push((job.clone(), Some(Arc::clone(execution))));
        }
        if has(Fault::DetachKillsAnyway) {
            execution.stop(Cause::Deadline);
        }
        outcome.job = Some(job);
        Ok(outcome)
    }

    fn leave_timer_running(self: &Arc<Self>, deadline: Duration) {
        let session = Arc::downgrade(self);
        thread::spawn(move || {
            thread::sleep(deadline);
            if let Some(latest) = session.upgrade().and_then(|session| locked(&session.foreground).last().cloned()) {
                latest.stop(Cause::Deadline);
            }
        });
    }
}

fn is_swallowed(error: &Refusal) -> bool {
    has(Fault::LongCommandArgvLimit) && error.message.contains("too long")
        || has(Fault::MissingProgramSucceeds) && error.message.contains("os error 2")
}
