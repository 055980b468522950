//! One running command: reading it, noticing its end, and stopping it.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::capture::{self, Capture};
use super::outcome::{End, outcome};
use super::spawning::Spawned;
use super::tree::{Cause, Tree, wait_while};
use super::{Fault, design, has, locked};
use crate::model::declares::Ampersand;
use crate::model::protocol::{CallStatus, Outcome, Refusal};
use crate::os::command::Child;
use crate::os::{self, Exit, Process};

const CHUNK: usize = 64 * 1024;
/// More than any pipe holds, so a drain of this much has all that was written before it began.
const DRAIN_BYTES: u64 = 1 << 20;
const LATE_RESIZE: Duration = Duration::from_secs(2);
const FOR_EVER: Duration = Duration::MAX;

pub struct Execution {
    pub tree: Tree,
    pub is_job: bool,
    input: Mutex<Option<File>>,
    on_terminal: bool,
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    streams: Vec<Stream>,
    exit: Option<Exit>,
    stopped_by: Option<Cause>,
    /// The result is final. What arrives after this is read and dropped, so that no writer blocks.
    settled: bool,
    was_told: bool,
    last_output: Instant,
    /// Only for the fault that shares a decoder.
    undecoded: Vec<u8>,
}

struct Stream {
    pipe: Option<Arc<File>>,
    capture: Capture,
}

impl Execution {
    pub fn supervise(spawned: Spawned, is_job: bool, workspace: &Path) -> Arc<Self> {
        let Spawned { child, tree, input, outputs, on_terminal } = spawned;
        let pipes: Vec<Arc<File>> = outputs.into_iter().map(Arc::new).collect();
        let streams = pipes
            .iter()
            .map(|pipe| Stream { pipe: Some(Arc::clone(pipe)), capture: Capture::new(workspace) })
            .collect();
        let state = State {
            streams,
            exit: None,
            stopped_by: None,
            settled: false,
            was_told: false,
            last_output: Instant::now(),
            undecoded: Vec::new(),
        };
        let execution = Arc::new(Self {
            tree,
            is_job,
            input: Mutex::new(input),
            on_terminal,
            state: Mutex::new(state),
            changed: Condvar::new(),
        });
        for (index, pipe) in pipes.into_iter().enumerate() {
            let reader = Arc::clone(&execution);
            thread::spawn(move || reader.read_to_end(index, &pipe));
        }
        if on_terminal && has(Fault::ResizeAfterExit) {
            let resizer = Arc::clone(&execution);
            thread::spawn(move || {
                if resizer.await_state(LATE_RESIZE, |state| state.exit.is_some()).exit.is_some() {
                    thread::sleep(LATE_RESIZE / 20);
                    std::process::exit(1);
                }
            });
        }
        let waiter = Arc::clone(&execution);
        thread::spawn(move || waiter.await_exit(child));
        execution
    }

    fn await_state(&self, patience: Duration, done: impl Fn(&State) -> bool) -> MutexGuard<'_, State> {
        self.changed
            .wait_timeout_while(locked(&self.state), patience, |state| !done(state))
            .unwrap_or_else(PoisonError::into_inner)
            .0
    }

    fn update(&self, change: impl FnOnce(&mut State)) {
        change(&mut locked(&self.state));
        self.changed.notify_all();
    }

    fn read_to_end(self: Arc<Self>, index: usize, pipe: &File) {
        if index == 1 && !self.is_job && has(Fault::PipeFullDeadlock) {
            drop(self.await_state(FOR_EVER, |state| state.exit.is_some()));
        }
        let mut chunk = vec![0; CHUNK];
        loop {
            os::command::is_readable(pipe, Duration::from_secs(1));
            let mut state = locked(&self.state);
            state.read_ready(index, &mut chunk);
            let is_over_limit = state.streams[index].capture.total() > capture::limit() as u64;
            if is_over_limit && has(Fault::CapKillsCommand) || state.settled && has(Fault::ClosesPipeOnReturn) {
                state.streams[index].pipe = None;
            }
            if state.streams[index].pipe.is_none() {
                break;
            }
            if is_over_limit && design().declares.kills_at_output_limit && state.stopped_by.is_none() {
                drop(state);
                self.stop(Cause::OutputLimit);
            } else if is_over_limit && has(Fault::LongLineStopsReader) && !chunk.contains(&b'\n') {
                drop(state);
                drop(self.await_state(FOR_EVER, |state| state.exit.is_some()));
            } else if has(Fault::TailLostAtExit) && (1024..128 << 10).contains(&state.streams[index].capture.total()) {
                // The loop has other work. Without it, a reader on the writer's own core would never fall behind.
                drop(state);
                std::thread::sleep(Duration::from_micros(200));
            }
        }
        self.changed.notify_all();
        if has(Fault::EofMeansExit) && index == 0 {
            let mut state = self.await_state(Duration::from_millis(20), |state| state.exit.is_some());
            state.settled |= state.exit.is_none();
            self.changed.notify_all();
        }
    }

    fn await_exit(self: Arc<Self>, mut child: Child) {
        if has(Fault::ZombiesUnreaped) {
            wait_while(&|| self.tree.leader().is_some_and(Process::is_alive), FOR_EVER);
            if locked(&self.state).stopped_by.is_some() {
                return self.update(|state| state.exit = Some(Exit::Code(1)));
            }
        }
        let exit = child.wait().map_or(Exit::Code(1), os::command::exit_of);
        let mut is_being_stopped = false;
        self.update(|state| (state.exit, is_being_stopped) = (Some(exit), state.stopped_by.is_some()));
        if is_being_stopped {
            return;
        }
        self.tree.note_stragglers();
        self.linger_on_pipes();
        let promised_end =
            design().declares.ampersand == Some(Ampersand::Ends) && !has(Fault::AmpersandOutlivesPromise);
        if !self.is_job && (promised_end || has(Fault::AmpersandJobDiesOnReturn)) {
            self.tree.end(Cause::Close);
        }
        self.settle(!has(Fault::TailLostAtExit));
    }

    /// A correct runner has nothing to wait for here: all that the command wrote is already in the pipes.
    fn linger_on_pipes(&self) {
        if has(Fault::PipeHeldAfterExit) {
            self.await_pipes(0);
        } else if has(Fault::WaitsForStderr) {
            self.await_pipes(1);
        } else if has(Fault::ChattyHolderNeverDrains) {
            let is_open = |state: &State| state.streams.iter().any(|stream| stream.pipe.is_some());
            wait_while(
                &|| {
                    Some(locked(&self.state)).is_some_and(|state| {
                        is_open(&state) && state.last_output.elapsed() < Duration::from_millis(300)
                    })
                },
                FOR_EVER,
            );
        }
    }

    fn await_pipes(&self, from: usize) {
        drop(self.await_state(FOR_EVER, |state| state.streams.iter().skip(from).all(|stream| stream.pipe.is_none())));
    }

    fn settle(&self, drain: bool) {
        self.update(|state| {
            let mut chunk = vec![0; CHUNK];
            let drained = if drain { state.streams.len() } else { 0 };
            for index in 0..drained {
                let before = state.streams[index].capture.total();
                let within_bound = |state: &State| state.streams[index].capture.total() - before < DRAIN_BYTES;
                while !state.settled && within_bound(state) && state.read_ready(index, &mut chunk) {}
            }
            state.settled = true;
        });
        locked(&self.input).take();
    }

    /// Ends the command, or what it has left behind. One that has already ended keeps its status.
    pub fn stop(&self, cause: Cause) {
        let mut state = locked(&self.state);
        let was_running = state.exit.is_none() && state.stopped_by.is_none();
        let ended_by_itself = state.stopped_by.is_none();
        if was_running || cause == Cause::Kill && has(Fault::KillOverwritesStatus) {
            state.stopped_by = Some(cause);
        }
        drop(state);
        if !was_running {
            drop(self.await_state(Duration::from_secs(5), |state| state.settled));
            if ended_by_itself && !(cause == Cause::Kill && has(Fault::KillSkipsFinishedJob)) {
                self.tree.end(cause);
            }
            return;
        }
        self.tree.end(cause);
        drop(self.await_state(Duration::from_secs(1), |state| state.exit.is_some()));
        if has(if cause == Cause::Deadline { Fault::EscapedHolderBlocksKill } else { Fault::KillWaitsForPipe }) {
            self.await_pipes(0);
        }
        if has(Fault::FdOrPtyLeak) {
            std::mem::forget(os::command::pipe());
        }
        self.settle(true);
    }

    /// Waits for the end, and says whether it came before the deadline.
    pub fn wait(&self, deadline: Option<Duration>) -> bool {
        let Some(deadline) = deadline else { return self.await_state(FOR_EVER, |state| state.settled).settled };
        let mut state = self.await_state(deadline, |state| state.settled);
        let quiet_needed = match design().fault {
            Some(Fault::TimeoutResetsOnOutput) => deadline,
            Some(Fault::FloodStarvesTimeout) if state.streams[0].capture.total() >= 4096 => deadline,
            _ => return state.settled,
        };
        while !state.settled && state.last_output.elapsed() < quiet_needed {
            drop(state);
            state = self.await_state(Duration::from_millis(7), |state| state.settled);
        }
        state.settled
    }

    /// Whether this has been asked before, for the faults that tell a job's end only once.
    pub fn was_told(&self) -> bool {
        std::mem::replace(&mut locked(&self.state).was_told, true)
    }

    pub fn is_settled(&self) -> bool {
        locked(&self.state).settled
    }

    /// Whether the session's close will have something to do for it.
    pub fn holds_anything(&self) -> bool {
        let has_spilled = locked(&self.state).streams.iter().any(|stream| stream.capture.has_spill_file());
        has_spilled || !self.is_settled() || self.tree.has_stragglers()
    }

    pub fn has_output(&self) -> bool {
        locked(&self.state).streams.iter().any(|stream| stream.capture.total() > 0)
    }

    pub fn status(&self) -> CallStatus {
        locked(&self.state).end(self.is_job).status()
    }

    pub fn outcome(&self, consume: bool) -> Result<Outcome, Refusal> {
        let mut state = locked(&self.state);
        outcome(state.end(self.is_job), state.streams.iter_mut().map(|stream| &mut stream.capture), consume)
    }

    pub fn remove_spill_files(&self) {
        locked(&self.state).streams.iter_mut().for_each(|stream| stream.capture.remove_spill_file());
    }

    pub fn write(&self, text: &str, then_close: bool) -> io::Result<()> {
        let mut input = locked(&self.input);
        let pipe = input.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        pipe.write_all(text.as_bytes())?;
        match then_close {
            true if self.on_terminal => pipe.write_all(os::command::END_OF_INPUT)?,
            true => *input = None,
            false => {}
        }
        Ok(())
    }
}

impl State {
    fn end(&self, is_job: bool) -> End {
        End { settled: self.settled, exit: self.exit, stopped_by: self.stopped_by, is_job }
    }

    /// Reads once if that will not block, and says whether it got anything.
    fn read_ready(&mut self, index: usize, chunk: &mut [u8]) -> bool {
        let stream = &mut self.streams[index];
        let Some(pipe) = stream.pipe.as_deref().filter(|pipe| os::command::is_readable(pipe, Duration::ZERO)) else {
            return false;
        };
        // A loop that takes one small read at each turn, as event loops do.
        let size = if has(Fault::TailLostAtExit) { 1024 } else { chunk.len() };
        let Ok(length @ 1..) = { pipe }.read(&mut chunk[..size]) else {
            stream.pipe = None;
            return false;
        };
        self.last_output = Instant::now();
        if self.settled {
            return true;
        }
        if has(Fault::Utf8SplitAcrossReads) {
            stream.capture.push(String::from_utf8_lossy(&chunk[..length]).as_bytes());
        } else if has(Fault::Utf8SharedDecoder) {
            self.undecoded.extend_from_slice(&chunk[..length]);
            let rest = self.undecoded.split_off(crate::model::text::whole_length(&self.undecoded));
            stream.capture.push(&std::mem::replace(&mut self.undecoded, rest));
        } else {
            stream.capture.push(&chunk[..length]);
        }
        true
    }
}
