//! A product's own processes: starting them, passing signals on, and sharing their fate.

use std::fs::File;
use std::process::{ChildStdin, ChildStdout, Command};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use super::Answer;
use super::product::Installation;
use crate::adapter::catalogue::KILL_PRODUCT;
use crate::adapter::forks::STARTED_SHIM;
use crate::model::contract::types::Signal;
use crate::model::locked;
use crate::os::{self, Exit, Process, actor};

/// How long a product may take to come up. It is less than the suite allows an adapter.
pub const START: Duration = Duration::from_secs(80);
/// How often a wait for a product's start looks whether it has died.
pub const POLL_INTERVAL: Duration = Duration::from_millis(20);

static RUNNING: Mutex<Vec<Arc<Running>>> = Mutex::new(Vec::new());

impl Installation {
    pub fn start(&self, mut command: Command) -> Answer<(Arc<Running>, Option<ChildStdin>, Option<ChildStdout>)> {
        let mut all = locked(&RUNNING);
        let mut child = command.spawn().map_err(|error| self.broken(format!("cannot start it: {error}")))?;
        let (stdin, stdout) = (child.stdin.take(), child.stdout.take());
        let running =
            Running::watch(&mut all, child.id(), move || child.wait().map_or(Exit::Code(1), os::command::exit_of));
        Ok((running, stdin, stdout))
    }
}

/// The shim that was forked beside this bridge, if there is one and it has not been taken: its output and its input.
pub fn take_started_shim() -> Option<(Arc<Running>, File, File)> {
    static IS_TAKEN: AtomicBool = AtomicBool::new(false);
    if IS_TAKEN.swap(true, Ordering::SeqCst) {
        return None;
    }
    let said = std::env::var(STARTED_SHIM).ok()?;
    let [pid, output, input] = said.split(' ').flat_map(str::parse).collect::<Vec<i32>>()[..] else { return None };
    let (output, input, wait) = os::containment::inherit_child(pid.cast_unsigned(), [output, input])?;
    Some((Running::watch(&mut locked(&RUNNING), pid.cast_unsigned(), wait), output, input))
}

/// One process of a product.
pub struct Running {
    process: Option<Process>,
    /// It has come up, and has not been asked to go.
    serving: AtomicBool,
    exit: OnceLock<Exit>,
}

impl Running {
    fn watch(all: &mut Vec<Arc<Self>>, pid: u32, wait: impl FnOnce() -> Exit + Send + 'static) -> Arc<Self> {
        let running = Arc::new(Self { process: Process::open(pid), serving: false.into(), exit: OnceLock::new() });
        all.push(Arc::clone(&running));
        let watched = Arc::clone(&running);
        thread::spawn(move || watched.has_ended(wait()));
        running
    }

    /// From now on its end is the adapter's end too, so that the suite sees it.
    pub fn is_up(&self) {
        self.serving.store(true, Ordering::SeqCst);
    }

    /// Asks it to go, in the product's own way, and waits for as long as that takes.
    pub fn leave(&self, ask: impl FnOnce()) {
        self.serving.store(false, Ordering::SeqCst);
        ask();
        self.exit.wait();
    }

    pub fn exit(&self) -> Option<Exit> {
        self.exit.get().copied()
    }

    fn exit_within(&self, patience: Duration) -> Option<Exit> {
        let start = Instant::now();
        while self.exit().is_none() && start.elapsed() < patience {
            thread::sleep((start.elapsed() / 4).clamp(Duration::from_millis(1), POLL_INTERVAL));
        }
        self.exit()
    }

    /// Signals it, unless it exits first.
    pub fn signal_after(&self, patience: Duration, signal: Signal) {
        if let (None, Some(process)) = (self.exit_within(patience), &self.process) {
            let _ = process.signal(signal);
        }
    }

    /// Says why it has stopped talking. If that is its death, the adapter ends during this call.
    pub fn silence(&self) -> String {
        self.exit_within(Duration::from_secs(2)).map_or("it closed its output".into(), |exit| format!("it {exit}"))
    }

    fn has_ended(self: Arc<Self>, exit: Exit) {
        if self.serving.load(Ordering::SeqCst) {
            match exit {
                Exit::Code(code) => std::process::exit(code),
                Exit::Signal(number) => {
                    let named = Signal::ALL.into_iter().find(|signal| signal.name() == os::signal_name(number));
                    named.into_iter().for_each(actor::die);
                    std::process::exit(128 + number);
                }
            }
        }
        locked(&RUNNING).retain(|other| !Arc::ptr_eq(other, &self));
        let _ = self.exit.set(exit);
    }
}

/// Makes a signal to the adapter reach the product.
pub fn pass_signals_on() {
    let Ok(caught) = actor::caught_signals() else { return };
    // A terminal's hang-up goes to the whole group, and a second one could cut the product's cleanup short.
    let shares_terminal = actor::controlling_terminal().is_ok();
    let passed = [Signal::Terminate, Signal::Hangup, KILL_PRODUCT];
    passed.into_iter().filter(|&signal| os::has_signal(signal)).for_each(actor::catch);
    thread::spawn(move || {
        for signal in caught.map(|signal| if signal == KILL_PRODUCT { Signal::Kill } else { signal }) {
            let all = locked(&RUNNING);
            if all.is_empty() {
                actor::die(signal);
            }
            if signal == Signal::Hangup && shares_terminal {
                continue;
            }
            for process in all.iter().filter_map(|running| running.process.as_ref()) {
                let _ = process.signal(signal);
            }
        }
    });
}
