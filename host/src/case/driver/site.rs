//! Where a case's commands run: its folder, its probes' lines and processes, and their ports.
//!
//! This is all that the driver knows of that place, so a site on another machine would stand in for this file alone.

use std::collections::BTreeMap;
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout};

use crate::adapter::launcher::Runner;
use crate::case::handles::ProbeId;
use crate::case::judge::CLEANUP;
use crate::case::record::{LARGEST_REPLY, Lineage, Look, ProbeEvent};
use crate::case::stage::Stage;
use crate::model::contract::types::Signal;
use crate::oracle::effects;
use crate::os::{self, Process};
use crate::probe::link::{Link, Sighting};
use crate::probe::wire::Order;
use crate::scratch::{Scratch, token};

pub const WORKSPACE: &str = "work";
/// How long a killed probe may take to go.
const AFTER_KILL: Duration = Duration::from_secs(2);
/// More processes than any runner puts between itself and a command.
const LONGEST_ANCESTRY: usize = 32;

type Seen = (ProbeId, Sighting, Instant);

#[derive(Default)]
struct Line {
    link: Option<Link>,
    process: Option<Arc<Process>>,
    /// The process that started it, where its loss would tell something.
    parent: Option<Process>,
}

pub struct Site {
    stage: Arc<Stage>,
    folder: Option<Scratch>,
    is_laid_out: bool,
    lines: BTreeMap<ProbeId, Line>,
    pub sightings: mpsc::UnboundedReceiver<Seen>,
    reporter: mpsc::UnboundedSender<Seen>,
}

fn parent_of(process: &Process) -> Option<Process> {
    Process::open(process.entry()?.parent)
}

impl Site {
    pub fn new(stage: Arc<Stage>) -> Self {
        let (reporter, sightings) = mpsc::unbounded_channel();
        Self { stage, folder: None, is_laid_out: false, lines: BTreeMap::new(), sightings, reporter }
    }

    /// The case's folder, made when it is first needed.
    pub fn scratch(&mut self) -> io::Result<&Scratch> {
        let folder = match self.folder.take() {
            Some(folder) => folder,
            None => {
                let folder = self.stage.launcher.root.child(token())?;
                folder.dir().create_dir(WORKSPACE)?;
                folder
            }
        };
        Ok(self.folder.insert(folder))
    }

    /// The same, with the files that everyday commands expect.
    pub fn everyday_scratch(&mut self) -> io::Result<&Scratch> {
        let is_new = !std::mem::replace(&mut self.is_laid_out, true);
        let scratch = self.scratch()?;
        if is_new {
            effects::lay_out(scratch, WORKSPACE.as_ref())?;
        }
        Ok(scratch)
    }

    pub fn free_port(&self) -> io::Result<u16> {
        Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port())
    }

    /// Gets ready for a probe to check in.
    pub fn open_line(&mut self, id: ProbeId, address: &Path) -> io::Result<()> {
        let (reporter, line) = (self.reporter.clone(), self.lines.entry(id).or_default());
        line.link = Some(Link::open(address, move |sighting| drop(reporter.send((id, sighting, Instant::now()))))?);
        Ok(())
    }

    /// Turns what came down a line into an event. With `watches_parent`, a later look can tell whether the process that
    /// started the probe has gone.
    pub fn event_of(
        &mut self,
        id: ProbeId,
        sighting: Sighting,
        runner: Option<&Runner>,
        watches_parent: bool,
    ) -> ProbeEvent {
        match sighting {
            Sighting::Said(note) => ProbeEvent::Said(note),
            Sighting::Ended => ProbeEvent::Ended,
            Sighting::Up(process) => {
                let own = runner.and_then(|runner| runner.warden.runner());
                let shares_stdin = own.is_some_and(|own| self.shares_stdin(&process, own));
                let line = self.lines.entry(id).or_default();
                line.parent = watches_parent.then(|| parent_of(&process)).flatten();
                line.process = Some(process);
                ProbeEvent::Up(Lineage { shares_stdin })
            }
        }
    }

    /// Behind an adapter for a whole product, the runner is that adapter's child, which has a stdin of its own.
    fn shares_stdin(&self, probe: &Process, adapter: &Process) -> bool {
        let is_product = |process: &Process| process.entry().is_some_and(|entry| entry.parent == adapter.pid());
        let product = || std::iter::successors(parent_of(probe), parent_of).take(LONGEST_ANCESTRY).find(is_product);
        os::share_stdin(probe.pid(), adapter.pid())
            || self.stage.launcher.is_bridge() && product().is_some_and(|it| os::share_stdin(probe.pid(), it.pid()))
    }

    pub fn process(&self, id: ProbeId) -> Option<&Process> {
        self.lines.get(&id)?.process.as_deref()
    }

    pub fn processes(&self) -> impl Iterator<Item = &Process> + Clone {
        self.lines.values().filter_map(|line| line.process.as_deref())
    }

    pub fn send(&self, id: ProbeId, order: Order) {
        if let Some(Line { link: Some(link), process: Some(_), .. }) = self.lines.get(&id) {
            link.send(order);
        }
    }

    pub fn look_at(&self, id: ProbeId) -> Look {
        let parent = self.lines.get(&id).and_then(|line| line.parent.as_ref());
        Look {
            at: Instant::now(),
            is_suspended: self.process(id).and_then(Process::entry).is_some_and(|entry| entry.stopped),
            has_lost_parent: parent.is_some_and(|parent| !parent.is_alive()),
        }
    }

    /// Whether whatever listens on the port gives this greeting.
    pub async fn is_greeted(&mut self, port: u16, greeting: &str) -> bool {
        let visit = async move {
            let mut heard = vec![0; greeting.len()];
            TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await.ok()?.read_exact(&mut heard).await.ok()?;
            Some(heard == greeting.as_bytes())
        };
        timeout(CLEANUP, visit).await == Ok(Some(true))
    }

    /// A file that the runner names, if it is in the case's folder or in the runner's own.
    pub fn read_reported(&self, path: &str, runner: Option<&Runner>) -> Option<String> {
        let mut folders = self.folder.iter().chain(runner.map(|runner| &runner.folder));
        let is_ours = folders.any(|folder| Path::new(path).starts_with(folder.path())) && !path.contains("..");
        let bytes =
            is_ours.then(|| self.stage.launcher.root.read_reported(Path::new(path), LARGEST_REPLY as u64))??;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Ends every probe, which lets go of whatever they hold.
    pub fn end_probes(&mut self) {
        for line in self.lines.values_mut() {
            line.link = None;
            if let Some(process) = &line.process {
                // It fails only if the probe has gone.
                let _ = process.signal(Signal::Kill);
            }
        }
    }

    /// Waits for the probes to go, removes the folder, and returns how many lines there were.
    pub async fn clear_up(self) -> u64 {
        for process in self.lines.values().filter_map(|line| line.process.clone()).collect::<Vec<_>>() {
            if timeout(AFTER_KILL, process.ended()).await.is_err() {
                self.stage.report_leftover(format!("probe process {} could not be killed", process.pid()));
            }
        }
        // What stays is tried again with the whole root, and reported then.
        let _ = self.folder.map(Scratch::remove);
        self.lines.len() as u64
    }
}
