//! One shell for a whole session, where a marker line shows the end of each command.

use std::io::{self, Read, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

use super::capture::Capture;
use super::outcome::{End, outcome};
use super::spawning::{self, Order, Spawned, spawn_error};
use super::tree::{Cause, Tree};
use super::{Fault, has};
use crate::model::protocol::{Launch, Outcome, Refusal};
use crate::os::{self, Exit};
use crate::scratch::token;
use crate::shell::quote;

const POLL: Duration = Duration::from_millis(5);
const SCROLLBACK_BYTES: u64 = 64 * 10_000;

#[derive(Default)]
pub struct Shell {
    process: Option<Spawned>,
    /// What shells that have exited left running.
    former: Vec<Tree>,
    marker: String,
    /// The exported variables, the folder among them, for the shell that replaces this one.
    state: Option<NamedTempFile>,
    /// Each call's capture, kept for its spill file.
    captures: Vec<Capture>,
    /// Output that may turn out to be the start of the marker.
    held: Vec<u8>,
}

impl Shell {
    fn start(&mut self, order: &Order<'_>) -> Result<Spawned, Refusal> {
        let mut command = spawning::shell();
        spawning::set_environment(command.current_dir(&order.cwd), order, false);
        let mut process = spawning::start(command, false, false, true).map_err(spawn_error)?;
        self.marker = token();
        self.state = self.state.take().or_else(|| NamedTempFile::new().ok());
        let (first, second) = self.marker.split_at(6);
        let saved = self.state.as_ref().and_then(|state| std::fs::read_to_string(state).ok()).unwrap_or_default();
        let rc =
            if has(Fault::RcFilesBreakCommands) { super::spawning::reading("~/.bashrc") + "\n" } else { String::new() };
        send(&mut process, &format!("exec 3>&1; PS1={first}''{second}\n{saved}\ncd \"$PWD\" 2>/dev/null\n{rc}"))
            .map_err(spawn_error)?;
        // As a runner waits for the first prompt.
        if has(Fault::RcFilesBreakCommands) {
            std::thread::sleep(POLL * 10);
        }
        Ok(process)
    }

    /// The command in `eval`, so that no syntax error reaches what follows, and then the marker, in
    /// two halves so that no echo of this line looks like it.
    fn script(&self, text: &str) -> String {
        let (first, second) = self.marker.split_at(6);
        let stdin = if has(Fault::StdinEatsControlLines) { "" } else { "</dev/null" };
        let run = if has(Fault::IncompleteSyntaxHangs) {
            format!("{{ {text}\n}} {stdin} 3>&-")
        } else {
            format!(
                "command eval {} {stdin}{}",
                quote(text),
                if has(Fault::MarkerOnStolenDescriptor) { "" } else { " 3>&-" }
            )
        };
        let run = match has(Fault::ExportsRestoredUnquoted) {
            true => format!("eval \"$(env | sed -n 's/^SC_PAST=.*/export \"&\"/p')\" 2>/dev/null; {run}"),
            false => run,
        };
        let quiet = if has(Fault::MarkerFalseOrLeaked) { "" } else { "set +vx;" };
        let save = self.state.as_ref().map_or(":".into(), |state| {
            format!("{{ export PWD; export -p; }} >|{}", quote(&state.path().display().to_string()))
        });
        let fresh_line = if has(Fault::MarkerMissedWithoutNewline) { "" } else { "\\n" };
        let marker = match super::design().fault {
            Some(Fault::MarkerFalseOrLeaked) => self.marker.clone(),
            Some(Fault::PromptBreaksCompletion) => "\"$PS1\"".into(),
            _ => format!("{first}''{second}"),
        };
        format!(
            "{run}; {{ __code=$?; {quiet} set +eu; {save}; }} 2>/dev/null; exec 1>&3 2>&3; printf '{fresh_line}%s %s\\n' {marker} $__code\n"
        )
    }

    /// `order` says how to start a shell, if there is none.
    pub fn run<'a>(
        &mut self,
        order: impl FnOnce() -> Result<Order<'a>, Refusal>,
        root: &Path,
        launch: &Launch,
        is_called_off: impl Fn() -> bool,
        deadline: Option<Duration>,
    ) -> Result<Outcome, Refusal> {
        let text = launch.command.as_deref().unwrap_or("");
        if text.contains('\0') {
            return Err(spawn_error(io::ErrorKind::InvalidInput.into()));
        }
        let mut process = match self.process.take() {
            Some(process) => process,
            None => self.start(&order()?)?,
        };
        let mut capture = Capture::new(root);
        if !has(Fault::LateOutputBleeds) {
            (0..64).take_while(|_| !read(&process, Duration::ZERO).is_empty()).count();
        }
        if !has(Fault::OutputBleedsIntoNextCall) {
            self.held.clear();
        }
        // A shell that has gone is noticed below.
        let _ = send(&mut process, &self.script(text));
        let (start, mut end) = (Instant::now(), End { settled: true, exit: None, stopped_by: None, is_job: false });
        let mut seen = Vec::new();
        loop {
            let exit = process.child.try_wait().ok().flatten();
            let gone = if has(Fault::ShellExitWedgesSession) { None } else { exit };
            let chunk = read(&process, POLL);
            if has(Fault::OutputBleedsIntoNextCall) && seen.len() < 4096 {
                seen.extend_from_slice(&chunk);
            }
            if let Some(code) = self.scan(&chunk, &mut capture) {
                end.exit = Some(Exit::Code(code));
                self.process = Some(process);
                break;
            }
            if is_called_off() {
                end.stopped_by = Some(Cause::Cancel);
            } else if deadline.is_some_and(|deadline| start.elapsed() >= deadline) {
                end.stopped_by = Some(Cause::Deadline);
            } else if gone.is_none() {
                continue;
            }
            match end.stopped_by {
                Some(cause) => process.tree.end(cause),
                None => process.tree.note_stragglers(),
            }
            end.exit = process.child.wait().ok().map(os::command::exit_of);
            let rest: Vec<u8> = (0..64)
                .map(|_| read(&process, Duration::ZERO))
                .take_while(|chunk| !chunk.is_empty())
                .flatten()
                .collect();
            capture.push(&[std::mem::replace(&mut self.held, seen), rest].concat());
            self.former.extend(end.stopped_by.is_none().then_some(process.tree));
            break;
        }
        let outcome = outcome(end, std::iter::once(&mut capture), false);
        self.captures.push(capture);
        outcome
    }

    /// Passes output on to the capture, and returns the exit code once the marker line is whole.
    fn scan(&mut self, chunk: &[u8], capture: &mut Capture) -> Option<i32> {
        self.held.extend_from_slice(chunk);
        let needle =
            if has(Fault::MarkerFalseOrLeaked) { format!("{} ", self.marker) } else { format!("\n{} ", self.marker) };
        if has(Fault::MarkerMissedWithoutNewline)
            && capture.total() == 0
            && self.held.starts_with(&needle.as_bytes()[1..])
        {
            self.held.insert(0, b'\n');
        }
        let is_lost = has(Fault::ScrollbackRollover) && capture.total() > SCROLLBACK_BYTES;
        // The standard library's search for one byte is fast even in a debug build.
        let may_be_there = !is_lost && self.held.contains(&self.marker.as_bytes()[0]);
        let Some(start) = may_be_there.then(|| memchr::memmem::find(&self.held, needle.as_bytes())).flatten() else {
            capture.push(self.held.drain(..self.held.len().saturating_sub(needle.len())).as_slice());
            return None;
        };
        let (code, _) =
            self.held[start + needle.len()..].split_at(memchr::memchr(b'\n', &self.held[start + needle.len()..])?);
        let code = String::from_utf8_lossy(code).trim().parse().unwrap_or(0);
        capture.push(&self.held[..start]);
        self.held.clear();
        Some(code)
    }

    pub fn close(&mut self) {
        let Self { process, former, .. } = std::mem::take(self);
        former.iter().for_each(|tree| tree.end(Cause::Close));
        if let Some(mut process) = process {
            process.tree.end(Cause::Close);
            let _ = process.child.wait();
        }
    }
}

fn send(process: &mut Spawned, text: &str) -> io::Result<()> {
    process.input.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(text.as_bytes())
}

fn read(process: &Spawned, patience: Duration) -> Vec<u8> {
    let mut chunk = Vec::new();
    if let Some(mut pipe) = process.outputs.first().filter(|pipe| os::command::is_readable(pipe, patience)) {
        chunk = vec![0; 64 * 1024];
        let length = pipe.read(&mut chunk).unwrap_or(0);
        chunk.truncate(length);
        if length == 0 {
            // At the end of the pipe there is nothing to wait on but the clock.
            std::thread::sleep(patience);
        }
    }
    chunk
}
