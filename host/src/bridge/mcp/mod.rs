//! The shell tool of any MCP server.

pub mod client;
mod mapping;
mod names;
mod reading;
mod servers;

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use self::client::Client;
use self::mapping::{JobTool, Mapping};
use self::reading::Reading;
use super::product::{Installation, home};
use super::spare::{Headcount, Spare};
use super::{Answer, Bridge, Session, absolute_cwd, cannot_ask_about, lacking};
use crate::model::declares::{Declares, Reads};
use crate::model::locked;
use crate::model::protocol::{CallStatus, ErrorKind, Identity, Launch, Open, Options, Outcome};

pub struct AnyServer {
    installed: Installation,
    options: Options,
    version: Option<String>,
    mapping: OnceLock<Mapping>,
    spare: Arc<Spare<Arc<Client>>>,
}

struct Shell {
    client: Arc<Client>,
    mapping: Mapping,
    cwd: String,
    jobs: Mutex<HashMap<String, Job>>,
    /// Where the server goes at the close, if it was not started for this session.
    shared: Option<(Arc<Spare<Arc<Client>>>, Headcount)>,
}

#[derive(Default)]
struct Job {
    /// What the server said when it started the job, until the first read.
    opening: String,
    /// For a tool that may give all the output every time: what it gave last, on each stream.
    last_read: [String; 2],
    killed: bool,
    /// A handle may be a pid, which is a stranger's once the job is over.
    is_over: bool,
}

impl AnyServer {
    pub fn new(installed: Installation, given: &mut Options) -> Answer<Self> {
        servers::prepare_home()?;
        let options = mapping::OPTIONS.iter().filter_map(|key| given.remove_entry(*key)).collect();
        let spare = Arc::new(Spare::new());
        Ok(Self { installed, options, version: given.remove("version"), mapping: OnceLock::new(), spare })
    }

    fn start(&self, cwd: &Path) -> Answer<(Arc<Client>, &Mapping)> {
        let client = Client::start(&self.installed, |url| {
            let mut command = self.installed.command(cwd, url);
            servers::set_up(&mut command, &self.installed.probe, url);
            command
        })?;
        // Every start asks, as a real client does: some servers finish setting up only then.
        let mapping = Mapping::new(&client.tools()?, &self.options);
        let mapping = mapping.map_err(|problem| {
            ErrorKind::Adapter.because(format!("{}: {problem}", self.installed.program.display()))
        })?;
        Ok((Arc::new(client), self.mapping.get_or_init(|| mapping)))
    }
}

/// A server that is given a folder with each call, and has no jobs, can serve one session after another.
fn is_shared(declares: &Declares) -> bool {
    declares.cwd_per_call && !declares.jobs
}

impl Bridge for AnyServer {
    fn identify(&self) -> Answer<Identity> {
        let (client, mapping) = self.start(&home())?;
        client.end();
        let said = |key: &str| client.server[key].as_str().unwrap_or("unknown").to_owned();
        let (name, inferred) = (said("name"), mapping.declares());
        let version = self.version.clone().or_else(|| servers::installed_version(&self.installed.program, &name));
        let mut notes = vec![mapping.describe()];
        let declares = servers::declares(&name, inferred.clone()).unwrap_or_else(|| {
            notes.push(r#"A schema does not show a grace period or an output limit. Declare any, as in --option declares='{"killGraceMs":2000}'"#.into());
            Declares { reads: Reads::Incremental, ..inferred }
        });
        let version = version.unwrap_or_else(|| said("version"));
        Ok(Identity { notes, ..self.installed.identity(&name, version, &format!("MCP {}", mapping.tool), declares) })
    }

    fn open(&self, open: &Open) -> Answer<Arc<dyn Session>> {
        let shares = self.mapping.get().is_some_and(|mapping| is_shared(&mapping.declares()));
        let (client, mapping) = match self.spare.take().zip(self.mapping.get()) {
            Some(kept) => kept,
            None if shares => self.start(&home())?,
            None => self.start(Path::new(&open.cwd))?,
        };
        let shared = shares.then(|| (Arc::clone(&self.spare), Headcount::now()));
        Ok(Arc::new(Shell { client, mapping: mapping.clone(), cwd: open.cwd.clone(), jobs: Mutex::default(), shared }))
    }

    fn end(&self) {
        self.spare.take().inspect(|client| client.end());
    }
}

impl Shell {
    fn launch(&self, launch: &Launch, is_job: bool) -> Answer<(Outcome, Option<String>)> {
        let cwd = self.mapping.cwd.as_ref().map(|_| absolute_cwd(launch, &self.cwd)).transpose()?;
        let reading = Reading::of(self.client.call(&self.mapping.tool, self.mapping.arguments(launch, cwd, is_job))?)
            .with_fields(&self.mapping.fields);
        let handle = self.mapping.jobs.as_ref().and_then(|[tool, _]| reading.handle(&tool.handle));
        Ok((reading.outcome(CallStatus::Ended)?, handle))
    }

    /// The tools that read and kill a job. They are never sent a number that the server did not give.
    fn tools_for(&self, handle: &str) -> Answer<&[JobTool; 2]> {
        let Some(tools) = &self.mapping.jobs else { return lacking() };
        if tools[0].takes_number && handle.parse::<u64>().is_err() { Err(cannot_ask_about(handle)) } else { Ok(tools) }
    }

    fn poll(&self, handle: &str) -> Answer<Outcome> {
        let [tool, _] = self.tools_for(handle)?;
        Reading::of(self.client.call(&tool.name, tool.arguments(handle))?).of_job()
    }
}

/// The lines of `text` that are not in `other`.
fn lines_not_in(text: &str, other: &str) -> String {
    let known: HashSet<&str> = other.lines().collect();
    text.split_inclusive('\n').filter(|line| !known.contains(line.trim_end_matches(['\r', '\n']))).collect()
}

impl Session for Shell {
    fn run(&self, launch: &Launch) -> Answer<Outcome> {
        let (mut outcome, handle) = self.launch(launch, false)?;
        match (handle, outcome.status) {
            (Some(handle), CallStatus::Running) => outcome.job = Some(handle),
            // Such a server tells how a command ended only when it is read.
            (Some(handle), CallStatus::Ended) => {
                if let Some(Outcome { status, exit_code, signal, .. }) =
                    self.poll(&handle).ok().filter(|read| read.status != CallStatus::Running)
                {
                    outcome = Outcome { status, exit_code, signal, ..outcome };
                }
            }
            (None, CallStatus::Running) => {
                let raw = outcome.raw.unwrap_or_default();
                return Err(self
                    .client
                    .installed()
                    .broken(format!("it left a command running, with no job to follow: {raw}")));
            }
            _ => {}
        }
        Ok(outcome)
    }

    fn start(&self, launch: &Launch) -> Answer<String> {
        let (outcome, handle) = self.launch(launch, true)?;
        let handle = handle.ok_or_else(|| match outcome.status {
            CallStatus::Failed => ErrorKind::Spawn.because(&outcome.stdout.text),
            _ => self.client.installed().unreadable(&self.mapping.tool, &outcome.stdout.text),
        })?;
        locked(&self.jobs).insert(handle.clone(), Job { opening: outcome.stdout.text, ..Job::default() });
        Ok(handle)
    }

    fn read(&self, handle: &str) -> Answer<Outcome> {
        let mut jobs = locked(&self.jobs);
        let (mut outcome, job) = (self.poll(handle)?, jobs.entry(handle.to_owned()).or_default());
        // Some servers give a job's first output again, and some only when it starts.
        let unrepeated = lines_not_in(&std::mem::take(&mut job.opening), &outcome.stdout.text);
        outcome.stdout.text.insert_str(0, &unrepeated);
        if !self.tools_for(handle)?[0].gives_only_news {
            for (stream, last) in
                std::iter::once(&mut outcome.stdout).chain(&mut outcome.stderr).zip(&mut job.last_read)
            {
                let news = lines_not_in(&stream.text, last);
                *last = std::mem::replace(&mut stream.text, news);
            }
        }
        job.is_over = outcome.status != CallStatus::Running;
        if job.is_over
            && job.killed
            && (outcome.signal.is_some() || outcome.exit_code.is_none_or(|code| !(0..=128).contains(&code)))
        {
            outcome.status = CallStatus::Killed;
        }
        Ok(outcome)
    }

    fn kill(&self, handle: &str) -> Answer<()> {
        let ([_, tool], mut jobs) = (self.tools_for(handle)?, locked(&self.jobs));
        let job = jobs.entry(handle.to_owned()).or_default();
        job.killed |= !job.is_over;
        if job.is_over && tool.takes_number && names::plain(&tool.name).contains("kill") {
            return Err(ErrorKind::Unsupported
                .because("this tool may take any pid, so it is not sent that of a job that has ended"));
        }
        let called = self.client.call(&tool.name, tool.arguments(handle))?;
        if called.0.is_error { Reading::of(called).of_job().map(drop) } else { Ok(()) }
    }

    fn close(&self) {
        let client = Arc::clone(&self.client);
        let ending =
            self.shared.as_ref().map_or(Some(Arc::clone(&client)), |(spare, before)| spare.offer(client, *before));
        ending.inspect(|client| client.end());
    }
}
