//! A session's jobs: starting one, and asking its tools about it.

use std::collections::HashSet;
use std::path::Path;

use serde_json::{Value, json};

use super::command_tool::{Form, Use, text_of};
use super::is_of_a_handle;
use super::job_table::Job;
use super::mapping::JobTool;
use super::roles::Role;
use super::shell::Shell;
use crate::adapter::reading::names::plain;
use crate::adapter::reading::wording::Source;
use crate::adapter::reading::{self, Got, Reading};
use crate::bridge::product::home;
use crate::bridge::{Answer, cannot_ask_about, lacking};
use crate::model::declares::Reads;
use crate::model::protocol::{CallStatus, ErrorKind, Launch, Listed, Outcome, Write};
use crate::model::{locked, text};
use crate::scratch::{Scratch, token};
use crate::shell::quote;

/// The most of a job's file that one read gives. The model would read it in pages.
const PAGE: u64 = 256 << 10;

/// The lines of `text` that are not in `other`.
fn lines_not_in(text: &str, other: &str) -> String {
    let known: HashSet<&str> = other.lines().collect();
    text.split_inclusive('\n').filter(|line| !known.contains(line.trim_end_matches(['\r', '\n']))).collect()
}

impl Shell {
    fn tool_for(&self, role: Role) -> Answer<&JobTool> {
        self.known.mapping.jobs.get(&role).map_or_else(lacking, Ok)
    }

    fn ask(&self, role: Role, handle: &str, more: &[(&str, Value)]) -> Answer<Got> {
        let tool = self.tool_for(role)?;
        let is_given_as_number =
            tool.handle.as_ref().is_some_and(|it| it.is_untyped()) && locked(&self.jobs.numbers).contains(handle);
        let handle = match handle.parse::<u64>() {
            Ok(number) if tool.takes_number() || is_given_as_number => json!(number),
            Err(_) if tool.takes_number() => {
                let safe = self.known.unknown_job.as_ref().and_then(|id| id.parse::<u64>().ok());
                json!(safe.ok_or_else(|| cannot_ask_about(handle))?)
            }
            _ => json!(handle),
        };
        self.tools.call(&tool.tool.name, tool.arguments(role, handle, more), None).map(Option::unwrap_or_default)
    }

    pub(super) fn poll(&self, role: Role, handle: &str, more: &[(&str, Value)]) -> Answer<Outcome> {
        Ok(self.reading(self.ask(role, handle, more)?, "", Source::Job)?.outcome)
    }

    /// Where only the tool for calls takes a folder, the tool for jobs may start in any of its own.
    fn in_folder_of_calls(&self, launch: &Launch) -> Answer<Launch> {
        let starter = self.known.mapping.starter();
        let needs_cd = cfg!(unix) && !starter.has(Use::Cwd) && starter.form == Form::Text;
        let (Some(folder), true) = (self.folder_for(launch)?, needs_cd) else { return Ok(launch.clone()) };
        Ok(Launch { command: Some(format!("cd {} || exit\n{}", quote(folder), text_of(launch))), ..launch.clone() })
    }

    pub(super) fn start_job(&self, launch: &Launch) -> Answer<String> {
        let (mapping, name) = (&self.known.mapping, token());
        let (starter, is_meant) = (mapping.starter(), mapping.starts_jobs());
        let asked =
            [(Use::Cwd, launch.cwd.is_some()), (Use::Env, launch.env.is_some()), (Use::Tty, launch.tty.is_some())];
        if let Some((role, _)) = asked.iter().find(|(role, is_asked)| *is_asked && !starter.has(*role)) {
            return Err(ErrorKind::Unsupported.because(format!("`{}` takes no {role}", starter.tool.name)));
        }
        // With no way to ask for one, a job is a call that waits as little as it can.
        let launch = &Launch { timeout_ms: if is_meant { launch.timeout_ms } else { Some(1) }, ..launch.clone() };
        let arguments = starter.arguments(&self.in_folder_of_calls(launch)?, self.folder_for(launch)?, Some(&name));
        let got = self.tools.start_job(&starter.tool.name, arguments)?.unwrap_or_default();
        let is_killed_by_handle = self.tool_for(Role::Kill).is_ok_and(|it| is_of_a_handle(&it.tool.name));
        let own_handle = if is_killed_by_handle { got.handle.clone() } else { None };
        let command = launch.command.as_deref().unwrap_or("");
        let Reading { mut outcome, file } =
            self.reading(got, command, if is_meant { Source::Start } else { Source::Result })?;
        let mut unread = std::mem::take(&mut outcome.stdout.text);
        let has_failed = outcome.status == CallStatus::Failed && outcome.exit_code.is_none();
        let given_name = (starter.job_name().is_some() && !has_failed).then(|| name.clone());
        let (handle, end) = match own_handle.or(given_name).or(outcome.job.take()) {
            Some(handle) => (handle, None),
            // A quick job may be over before it needs a name.
            None if outcome.exit_code.is_some() && !is_meant => (name, Some(outcome.clone())),
            None if outcome.status == CallStatus::Failed => return Err(ErrorKind::Spawn.because(unread)),
            None => return Err(self.known.installed.unreadable(&starter.tool.name, json!(outcome.raw))),
        };
        if end.is_none() && self.known.wording.says.is_empty() {
            // A read that gives everything needs no help, and the words with which a job is started are not its output.
            unread = if self.known.declares.reads == Reads::Cumulative {
                String::new()
            } else {
                unread.replace(command, "")
            };
        }
        let job = self.jobs.add(&handle, file, &outcome);
        let mut job = locked(&job);
        (job.unread, job.is_forgotten, job.end) = (unread, end.is_some(), end);
        Ok(handle)
    }

    /// For a product that tells the model to read the job's file.
    fn read_file(&self, file: &Path) -> Answer<Outcome> {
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
    fn ask_and_keep(&self, role: Role, handle: &str, job: &mut Job) -> Answer<()> {
        if !job.is_forgotten {
            let mut outcome = self.poll(role, handle, &[])?;
            job.unread += &std::mem::take(&mut outcome.stdout.text);
            job.is_forgotten = outcome.status != CallStatus::Running;
            job.end = job.is_forgotten.then_some(outcome);
        }
        Ok(())
    }

    fn forgets(&self, job: &Job) -> bool {
        job.is_forgotten || self.known.installed.profile.forgets_jobs
    }

    fn newest(&self, handle: &str, job: &mut Job) -> Answer<Outcome> {
        if self.forgets(job) {
            // A poll may take seconds, so output that has already come is given first.
            if job.unread.is_empty() {
                self.ask_and_keep(Role::Read, handle, job)?;
            }
            let mut outcome = job.end.clone().unwrap_or_default();
            outcome.stdout.text = std::mem::take(&mut job.unread);
            return Ok(outcome);
        }
        if self.tool_for(Role::Read).is_err() {
            return self.read_file(job.file.as_ref().ok_or_else(|| cannot_ask_about(handle))?);
        }
        let mut outcome = match self.poll(Role::Read, handle, &[]) {
            // The kill has given the job's last word.
            Err(_) if job.killed && job.end.as_ref().is_some_and(|end| end.raw.is_some()) => {
                job.end.clone().unwrap_or_default()
            }
            read => read?,
        };
        // Some products give a job's first output again, and some only when it starts.
        let unrepeated = lines_not_in(&std::mem::take(&mut job.unread), &outcome.stdout.text);
        outcome.stdout.text.insert_str(0, &unrepeated);
        Ok(outcome)
    }

    pub(super) fn read_job(&self, handle: &str) -> Answer<Outcome> {
        let known = self.jobs.get(handle);
        let job = known.clone().unwrap_or_default();
        let mut job = locked(&job);
        let mut outcome = match self.newest(handle, &mut job) {
            Err(refusal) if refusal.kind == ErrorKind::Runner && known.is_none() => {
                return Err(ErrorKind::UnknownJob.because(refusal));
            }
            newest => Outcome { job: None, ..newest? },
        };
        // No command can have printed this, so it is the runner's own word, even if it is not marked as an error.
        let said = json!(outcome.raw).to_string();
        if known.is_none() && reading::speaks_of_an_unknown_job(&said) {
            return Err(ErrorKind::UnknownJob.because(said));
        }
        if outcome.status != CallStatus::Running {
            let is_by_signal =
                outcome.signal.is_some() || outcome.exit_code.is_none_or(|code| !(0..128).contains(&code));
            if job.killed && is_by_signal && outcome.status != CallStatus::TimedOut {
                outcome.status = CallStatus::Killed;
            }
            job.end.get_or_insert_default();
        }
        Ok(outcome)
    }

    /// A tool that waits may give up after a time of its own, and is then called again.
    pub(super) fn wait_for_job(&self, handle: &str) -> Answer<Outcome> {
        let started = std::time::Instant::now();
        let waited = self.poll(Role::Wait, handle, &[])?;
        if matches!(waited.status, CallStatus::Running | CallStatus::TimedOut) && started.elapsed().as_secs() >= 1 {
            return self.wait_for_job(handle);
        }
        let has_output = !waited.stdout.text.is_empty() && waited.status != CallStatus::Running;
        if has_output && let Some(job) = self.jobs.get(handle) {
            let mut job = locked(&job);
            let is_killed = job.killed && waited.exit_code.is_none_or(|code| !(0..128).contains(&code));
            job.end.get_or_insert_default();
            return Ok(Outcome {
                job: None,
                status: if is_killed { CallStatus::Killed } else { waited.status },
                ..waited
            });
        }
        self.read_job(handle)
    }

    pub(super) fn kill_job(&self, handle: &str) -> Answer<()> {
        let known = self.jobs.get(handle);
        let job = known.clone().unwrap_or_default();
        let mut job = locked(&job);
        job.killed |= job.end.is_none();
        if self.forgets(&job) {
            self.ask_and_keep(Role::Kill, handle, &mut job)?;
            if job.end.is_none() && self.known.declares.kill_only_interrupts {
                return Err(ErrorKind::Unsupported.because("the model can only send Ctrl-C, which the command ignored"));
            }
            return Ok(());
        }
        let tool = self.tool_for(Role::Kill)?;
        if job.end.is_some() && tool.takes_number() && plain(&tool.tool.name).contains("kill") {
            let why = "this tool may take any pid, so it is not sent that of a job that has ended";
            return Err(ErrorKind::Unsupported.because(why));
        }
        match self.poll(Role::Kill, handle, &[]) {
            Err(refusal) if refusal.kind == ErrorKind::Runner && known.is_none() => {
                Err(ErrorKind::UnknownJob.because(refusal))
            }
            Ok(last)
                if last.status != CallStatus::Running
                    && last.stderr.is_some()
                    && !last.stdout.text.is_empty()
                    && job.end.is_none() =>
            {
                job.end = Some(last);
                Ok(())
            }
            killed => killed.map(drop),
        }
    }

    pub(super) fn kill_all_jobs(&self) -> Answer<()> {
        for job in locked(&self.jobs.all).values().map(|job| locked(job)).collect::<Vec<_>>().iter_mut() {
            job.killed |= job.end.is_none();
        }
        self.poll(Role::KillAll, "", &[]).map(drop)
    }

    /// Calls a tool that acts on a job. Where a read gives only what is new, what this call has taken is kept for the next.
    pub(super) fn tell_job(&self, role: Role, handle: &str, more: &[(&str, Value)]) -> Answer<()> {
        let job = self.jobs.get(handle).unwrap_or_default();
        let mut job = locked(&job);
        if self.forgets(&job) && more.is_empty() {
            return self.ask_and_keep(role, handle, &mut job);
        }
        let said = self.poll(role, handle, more)?.stdout.text;
        job.unread.extend((self.known.declares.reads == Reads::Incremental).then_some(said));
        Ok(())
    }

    pub(super) fn write_to_job(&self, Write { to, text, eof }: &Write) -> Answer<()> {
        let ends_with_it = *eof && self.tool_for(Role::Write)?.can_end_input();
        if *eof && !ends_with_it {
            self.tool_for(Role::EndInput)?;
        }
        if !text.is_empty() || ends_with_it {
            self.tell_job(Role::Write, &to.job, &[("text", json!(text)), ("eof", json!(eof))])?;
        }
        if *eof && !ends_with_it { self.tell_job(Role::EndInput, &to.job, &[]) } else { Ok(()) }
    }

    pub(super) fn list_jobs(&self) -> Answer<Vec<Listed>> {
        let got = self.ask(Role::List, "", &[])?;
        let handles: Vec<String> = locked(&self.jobs.all).keys().cloned().collect();
        let row = |job: String| Some(Listed { status: reading::status_in_list(&got.value, &job)?, job });
        Ok(handles.into_iter().filter_map(row).collect())
    }
}
