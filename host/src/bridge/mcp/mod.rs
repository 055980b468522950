//! The shell tool of any MCP server.

pub mod client;
mod mapping;
mod names;
mod reading;
mod servers;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use self::client::Client;
use self::mapping::Mapping;
use self::reading::{Reading, read};
use super::product::{Headcount, Installation, Spare, home};
use super::{Answer, Bridge, Session, absolute_cwd, lacking, no_such_job};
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
    fn launch(&self, launch: &Launch, is_job: bool) -> Answer<Reading> {
        let cwd = self.mapping.cwd.as_ref().map(|_| absolute_cwd(launch, &self.cwd)).transpose()?;
        let result = self.client.call(&self.mapping.tool, self.mapping.arguments(launch, cwd, is_job))?;
        read(result, CallStatus::Ended)
    }

    fn poll(&self, handle: &str) -> Answer<Outcome> {
        let Some([tool, _]) = &self.mapping.jobs else { return lacking() };
        let result = self.client.call(&tool.name, tool.arguments(handle))?;
        Ok(read(result, CallStatus::Running)?.outcome)
    }
}

impl Session for Shell {
    fn run(&self, launch: &Launch) -> Answer<Outcome> {
        let Reading { mut outcome, handle } = self.launch(launch, false)?;
        match (handle.filter(|_| self.mapping.jobs.is_some()), outcome.status) {
            (Some(handle), CallStatus::Running) => {
                locked(&self.jobs).insert(handle.clone(), Job::default());
                outcome.job = Some(handle);
            }
            // Such a server tells how a command ended only when it is read.
            (Some(handle), CallStatus::Ended) => {
                let Outcome { status, exit_code, signal, .. } = self.poll(&handle)?;
                if status != CallStatus::Running {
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
        let Reading { outcome, handle } = self.launch(launch, true)?;
        let handle = handle.ok_or_else(|| match outcome.status {
            CallStatus::Failed => ErrorKind::Spawn.because(&outcome.stdout.text),
            _ => self.client.installed().unreadable(&self.mapping.tool, &outcome.stdout.text),
        })?;
        locked(&self.jobs).insert(handle.clone(), Job { opening: outcome.stdout.text, ..Job::default() });
        Ok(handle)
    }

    fn read(&self, handle: &str) -> Answer<Outcome> {
        let mut jobs = locked(&self.jobs);
        let job = jobs.get_mut(handle).ok_or_else(|| no_such_job(handle))?;
        let mut outcome = self.poll(handle)?;
        // Some servers give a job's first output again, and some only when it starts.
        let opening = std::mem::take(&mut job.opening);
        let text = &mut outcome.stdout.text;
        let unrepeated: String = opening.split_inclusive('\n').filter(|line| !text.contains(line.trim_end())).collect();
        text.insert_str(0, &unrepeated);
        job.is_over = outcome.status != CallStatus::Running;
        if job.is_over && job.killed && (outcome.signal.is_some() || outcome.exit_code.is_none_or(|code| code > 128)) {
            outcome.status = CallStatus::Killed;
        }
        Ok(outcome)
    }

    fn kill(&self, handle: &str) -> Answer<()> {
        let Some([_, tool]) = &self.mapping.jobs else { return lacking() };
        let mut jobs = locked(&self.jobs);
        let job = jobs.get_mut(handle).ok_or_else(|| no_such_job(handle))?;
        job.killed |= !job.is_over;
        if job.is_over && names::plain(&tool.name).contains("kill") {
            return Err(ErrorKind::Unsupported
                .because("this tool may take any pid, so it is not sent that of a job that has ended"));
        }
        let (result, _) = self.client.call(&tool.name, tool.arguments(handle))?;
        if result.is_error { Err(ErrorKind::Runner.because(result.text)) } else { Ok(()) }
    }

    fn close(&self) {
        let client = Arc::clone(&self.client);
        let ending =
            self.shared.as_ref().map_or(Some(Arc::clone(&client)), |(spare, before)| spare.offer(client, *before));
        ending.inspect(|client| client.end());
    }
}
