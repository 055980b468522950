//! One session with a product's shell tool and its tools for jobs.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::mapping::{JobTool, Mapping};
use super::{Cancellation, Tools};
use crate::adapter::reading::names::plain;
use crate::adapter::reading::wording::{Source, Wording};
use crate::adapter::reading::{self, About, Got, Reading};
use crate::bridge::product::{Installation, home};
use crate::bridge::spare::{Headcount, Spare};
use crate::bridge::{Answer, Session, absolute_cwd, cannot_ask_about, lacking, outcome};
use crate::model::declares::{AtDeadline, Declares, Reads, Streams};
use crate::model::protocol::{CallStatus, ErrorKind, Launch, Outcome};
use crate::model::{locked, text};
use crate::scratch::{Scratch, token};

/// The most of a job's file that one read gives. The model would read it in pages.
const PAGE: u64 = 256 << 10;
/// A timer may fire a moment early.
const TIMER_SLACK: f64 = 0.95;

/// All that is known of a product.
pub struct Known {
    pub installed: Installation,
    pub mapping: Mapping,
    pub wording: Wording,
    pub declares: Declares,
    /// The product's own folder is not the session's.
    pub always_names_folder: bool,
    pub has_guessed_no_deadline: bool,
    /// A job's id that is safe to ask about, and that the product never gives.
    pub unknown_job: Option<String>,
}

type SharedSpare = Arc<Spare<Arc<dyn Tools>>>;

pub struct Shell {
    tools: Arc<dyn Tools>,
    known: Known,
    cwd: String,
    jobs: Mutex<HashMap<String, Job>>,
    calls: Mutex<HashMap<String, Arc<Cancellation>>>,
    /// Where the product goes at the close, if it was not started for this session.
    shared: Option<(SharedSpare, Headcount)>,
}

#[derive(Default)]
struct Job {
    /// What the product has said of the job, and no read has had yet.
    unread: String,
    /// For a tool that may give all the output every time: what it gave last, on each stream.
    last_read: [String; 2],
    file: Option<PathBuf>,
    killed: bool,
    /// A handle may be a pid, which is a stranger's once the job is over.
    end: Option<Outcome>,
    /// The product no longer knows it, or never gave it a name.
    is_forgotten: bool,
}

/// The lines of `text` that are not in `other`.
fn lines_not_in(text: &str, other: &str) -> String {
    let known: HashSet<&str> = other.lines().collect();
    text.split_inclusive('\n').filter(|line| !known.contains(line.trim_end_matches(['\r', '\n']))).collect()
}

impl Shell {
    pub fn new(tools: Arc<dyn Tools>, known: Known, cwd: String, spare: Option<SharedSpare>) -> Self {
        let shared = spare.map(|spare| (spare, Headcount::now()));
        Self { tools, known, cwd, jobs: Mutex::default(), calls: Mutex::default(), shared }
    }

    fn reading(&self, got: Got, command: &str, source: Source) -> Answer<Reading> {
        let Known { wording, mapping, declares, installed, .. } = &self.known;
        let handle = mapping.kill.as_ref().filter(|_| declares.jobs).map(|tool| tool.handle.as_str());
        let mut reading = reading::read(got, About { wording, command, handle, source })
            .map_err(|refusal| if refusal.kind == ErrorKind::Adapter { installed.broken(refusal) } else { refusal })?;
        if declares.streams == Some(Streams::Merged) {
            reading.outcome.stdout.text.extend(reading.outcome.stderr.take().map(|stderr| stderr.text));
        }
        Ok(reading)
    }

    /// `None` if it was cancelled.
    fn launch(&self, launch: &Launch, is_job: bool) -> Answer<Option<Reading>> {
        let Known { mapping, declares, .. } = &self.known;
        let is_named = self.known.always_names_folder && mapping.cwd.is_some();
        let cwd = if is_named { Some(absolute_cwd(launch, &self.cwd)?) } else { launch.cwd.as_deref() };
        let cancellation = launch.call.as_ref().and_then(|call| locked(&self.calls).get(call).cloned());
        let start = Instant::now();
        let got = self.tools.call(&mapping.tool, mapping.arguments(launch, cwd, is_job), cancellation.as_deref());
        launch.call.as_ref().map(|call| locked(&self.calls).remove(call));
        let Some(mut got) = got? else { return Ok(None) };
        let deadline = launch.timeout_ms.filter(|&ms| ms > 0).map(Duration::from_millis).or(declares.fixed_timeout());
        got.is_overdue = deadline.is_some_and(|deadline| start.elapsed() >= deadline.mul_f64(TIMER_SLACK));
        self.reading(got, launch.command.as_deref().unwrap_or(""), Source::Result).map(Some)
    }

    /// A tool is never sent a number that the product did not give.
    fn ask(&self, tool: Option<&JobTool>, handle: &str) -> Answer<Got> {
        let Some(tool) = tool else { return lacking() };
        let is_unfit = tool.takes_number && handle.parse::<u64>().is_err();
        let handle =
            if is_unfit { self.known.unknown_job.as_deref().ok_or_else(|| cannot_ask_about(handle))? } else { handle };
        self.tools.call(&tool.name, tool.arguments(handle), None).map(Option::unwrap_or_default)
    }

    fn poll(&self, tool: Option<&JobTool>, handle: &str) -> Answer<Outcome> {
        Ok(self.reading(self.ask(tool, handle)?, "", Source::Job)?.outcome)
    }

    /// For a product that tells the model to read the job's file.
    fn read_file(&self, file: &std::path::Path) -> Answer<Outcome> {
        let runners_folder = home().parent().and_then(|folder| Scratch::open(folder).ok());
        let (bytes, dropped) = runners_folder
            .and_then(|folder| folder.read_end_of(file, PAGE))
            .ok_or_else(|| ErrorKind::Adapter.because(format!("cannot read the job's file {}", file.display())))?;
        let start = if dropped > 0 { bytes.iter().take(3).take_while(|&&byte| byte & 0xc0 == 0x80).count() } else { 0 };
        let value = String::from_utf8_lossy(&bytes[start..text::whole_length(&bytes).max(start)]).into();
        let mut outcome = self.reading(Got { value, ..Got::default() }, "", Source::File)?.outcome;
        if dropped > 0 {
            outcome.stdout.truncated = Some(true);
            outcome.stdout.spill_path = Some(file.display().to_string());
        }
        Ok(outcome)
    }

    /// Calls a tool of a product that forgets jobs, and keeps what it says for the next read.
    fn ask_and_keep(&self, tool: Option<&JobTool>, handle: &str, job: &mut Job) -> Answer<()> {
        if !job.is_forgotten {
            let mut outcome = self.poll(tool, handle)?;
            job.unread += &std::mem::take(&mut outcome.stdout.text);
            job.is_forgotten = outcome.status != CallStatus::Running;
            job.end = job.is_forgotten.then_some(outcome);
        }
        Ok(())
    }

    fn newest(&self, handle: &str, job: &mut Job) -> Answer<Outcome> {
        let tool = self.known.mapping.read.as_ref();
        if job.is_forgotten || self.known.installed.profile.forgets_jobs {
            // A poll may take seconds, so output that has already come is given first.
            if job.unread.is_empty() {
                self.ask_and_keep(tool, handle, job)?;
            }
            let mut outcome = job.end.clone().unwrap_or_default();
            outcome.stdout.text = std::mem::take(&mut job.unread);
            return Ok(outcome);
        }
        let Some(tool) = tool else {
            return self.read_file(job.file.as_ref().ok_or_else(|| cannot_ask_about(handle))?);
        };
        let mut outcome = self.poll(Some(tool), handle)?;
        // Some products give a job's first output again, and some only when it starts.
        let unrepeated = lines_not_in(&std::mem::take(&mut job.unread), &outcome.stdout.text);
        outcome.stdout.text.insert_str(0, &unrepeated);
        let is_guessed = !tool.gives_only_news && !self.known.installed.profile.declared().contains_key("reads");
        if is_guessed && self.known.declares.reads == Reads::Incremental {
            for (stream, last) in
                std::iter::once(&mut outcome.stdout).chain(&mut outcome.stderr).zip(&mut job.last_read)
            {
                let news = lines_not_in(&stream.text, last);
                *last = std::mem::replace(&mut stream.text, news);
            }
        }
        Ok(outcome)
    }
}

impl Session for Shell {
    fn expect_call(&self, call: &str) {
        locked(&self.calls).insert(call.into(), Arc::default());
    }

    fn cancel(&self, call: &str) -> Answer<()> {
        if let Some(cancellation) = locked(&self.calls).get(call) {
            std::mem::replace(&mut *locked(cancellation), (true, None)).1.into_iter().for_each(|cancel| cancel());
        }
        Ok(())
    }

    fn run(&self, launch: &Launch) -> Answer<Outcome> {
        let Some(Reading { mut outcome, file }) = self.launch(launch, false)? else {
            return Ok(outcome(CallStatus::Ended, ""));
        };
        let (declares, is_mcp) = (&self.known.declares, self.known.installed.is_any_server());
        match (outcome.job.take(), outcome.status) {
            (_, CallStatus::TimedOut | CallStatus::Running)
                if self.known.has_guessed_no_deadline && !outcome.from_text =>
            {
                return Err(ErrorKind::Unsupported.because("the product has a deadline that the suite did not find"));
            }
            (Some(handle), CallStatus::Running) => {
                locked(&self.jobs).insert(handle.clone(), Job { file: file.map(Into::into), ..Job::default() });
                outcome.job = Some(handle);
            }
            // Such a server tells how a command ended only when it is read.
            (Some(handle), CallStatus::Ended) if is_mcp => {
                let read = self.poll(self.known.mapping.read.as_ref(), &handle).ok();
                if let Some(Outcome { status, exit_code, signal, .. }) =
                    read.filter(|it| it.status != CallStatus::Running)
                {
                    outcome = Outcome { status, exit_code, signal, ..outcome };
                }
            }
            // These are then the command's own words.
            (None, CallStatus::Running) if declares.timeout != AtDeadline::Detaches && outcome.from_text => {
                outcome.status = CallStatus::Ended;
            }
            (None, CallStatus::Running) => {
                let raw = outcome.raw.unwrap_or_default();
                return Err(self
                    .known
                    .installed
                    .broken(format!("it left a command running, with no job to follow: {raw}")));
            }
            _ => {}
        }
        Ok(outcome)
    }

    fn start(&self, launch: &Launch) -> Answer<String> {
        let Some(Reading { mut outcome, file }) = self.launch(launch, true)? else { return lacking() };
        let mut job =
            Job { unread: std::mem::take(&mut outcome.stdout.text), file: file.map(Into::into), ..Job::default() };
        let handle = match (outcome.job.take(), outcome.status) {
            (Some(handle), _) => handle,
            // With no flag for the background, a quick job is over before it needs a name.
            (None, _) if outcome.exit_code.is_some() && !self.known.mapping.has_flag_for_jobs() => {
                job = Job { end: Some(outcome), is_forgotten: true, ..job };
                token()
            }
            (None, CallStatus::Failed) => return Err(ErrorKind::Spawn.because(job.unread)),
            _ => return Err(self.known.installed.unreadable(&self.known.mapping.tool, job.unread)),
        };
        locked(&self.jobs).insert(handle.clone(), job);
        Ok(handle)
    }

    fn read(&self, handle: &str) -> Answer<Outcome> {
        let mut jobs = locked(&self.jobs);
        let is_known = jobs.contains_key(handle);
        let job = jobs.entry(handle.to_owned()).or_default();
        let mut outcome = Outcome { job: None, ..self.newest(handle, job)? };
        // No command can have printed this, so it is the product's own word, even if it is not marked as an error.
        if !is_known && reading::speaks_of_an_unknown_job(&outcome.stdout.text) {
            return Err(ErrorKind::UnknownJob.because(outcome.stdout.text));
        }
        if outcome.status != CallStatus::Running {
            let is_by_signal =
                outcome.signal.is_some() || outcome.exit_code.is_none_or(|code| !(0..=128).contains(&code));
            if job.killed && is_by_signal && outcome.status != CallStatus::TimedOut {
                outcome.status = CallStatus::Killed;
            }
            job.end.get_or_insert_default();
        }
        Ok(outcome)
    }

    fn kill(&self, handle: &str) -> Answer<()> {
        let (tool, mut jobs) = (self.known.mapping.kill.as_ref(), locked(&self.jobs));
        let is_known = jobs.contains_key(handle);
        let job = jobs.entry(handle.to_owned()).or_default();
        job.killed |= job.end.is_none();
        if job.is_forgotten || self.known.installed.profile.forgets_jobs {
            self.ask_and_keep(tool, handle, job)?;
            if job.end.is_none() && self.known.declares.kill_only_interrupts {
                return Err(ErrorKind::Unsupported.because("the model can only send Ctrl-C, which the command ignored"));
            }
            return Ok(());
        }
        if job.end.is_some() && tool.is_some_and(|tool| tool.takes_number && plain(&tool.name).contains("kill")) {
            let why = "this tool may take any pid, so it is not sent that of a job that has ended";
            return Err(ErrorKind::Unsupported.because(why));
        }
        match self.poll(tool, handle) {
            Err(refusal) if refusal.kind == ErrorKind::Runner && !is_known => {
                Err(ErrorKind::UnknownJob.because(refusal))
            }
            killed => killed.map(drop),
        }
    }

    fn interrupt(&self, handle: &str) -> Answer<()> {
        let mut jobs = locked(&self.jobs);
        self.ask_and_keep(self.known.mapping.interrupt.as_ref(), handle, jobs.entry(handle.to_owned()).or_default())
    }

    fn close(&self) {
        let tools = Arc::clone(&self.tools);
        let ending = match self.shared.as_ref().filter(|_| !tools.is_worn()) {
            Some((spare, before)) => spare.offer(tools, *before),
            None => Some(tools),
        };
        ending.inspect(|tools| tools.end());
    }
}
