//! A case's part of the site: its folder, and its probes' lines and processes.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout};

use super::Case;
use crate::case::handles::ProbeId;
use crate::case::record::LARGEST_REPLY;
use crate::case::verdict::{Flow, Verdict};
use crate::model::contract::types::Signal;
use crate::model::gap::Gap;
use crate::os::Process;
use crate::probe::link::{Link, Sighting};
use crate::probe::watched::{AFTER_KILL, State, Watched};
use crate::probe::wire::Order;
use crate::scratch::token;
use crate::site::Site;
use crate::site::chores::Chore;
use crate::site::far::Far;
use crate::site::talk::Ask;

pub const WORKSPACE: &str = "work";

type Seen = (ProbeId, Sighting, Instant);

#[derive(Default)]
struct Line {
    address: PathBuf,
    /// The far end holds the line and the process. Otherwise the next two fields do.
    is_far: bool,
    link: Option<Link>,
    probe: Option<Watched>,
    is_up: bool,
    /// The loss of the process that started it would tell something.
    watches_parent: bool,
}

pub struct AtSite {
    /// Known once the case has needed it.
    reached: Option<Arc<Site>>,
    folder: String,
    is_laid_out: bool,
    lines: BTreeMap<ProbeId, Line>,
    pub sightings: mpsc::UnboundedReceiver<Seen>,
    reporter: mpsc::UnboundedSender<Seen>,
}

impl Case {
    /// The case's site, where its folder has been made. A runner that has a site of its own is started for that.
    pub async fn reach_site(&mut self) -> Flow<Arc<Site>> {
        if let Some(site) = &self.site.reached {
            return Ok(Arc::clone(site));
        }
        let site = match self.stage.launcher.common_site() {
            Some(site) => Arc::clone(site),
            None => Arc::clone(&self.live_runner().await?.site),
        };
        self.site.reached = Some(Arc::clone(&site));
        site.perform::<()>(&self.site.folder, Chore::MakeFolder(WORKSPACE.into())).await?;
        Ok(site)
    }

    pub async fn folder(&mut self) -> Flow<PathBuf> {
        Ok(self.reach_site().await?.root().join(&self.site.folder))
    }

    /// The same, with the files that everyday commands expect.
    pub async fn everyday_folder(&mut self) -> Flow<PathBuf> {
        if !std::mem::replace(&mut self.site.is_laid_out, true) {
            self.chore::<()>(Chore::LayOut(WORKSPACE.into())).await??;
        }
        self.folder().await
    }

    /// The inner error is the chore's own.
    pub async fn chore<T: DeserializeOwned>(&mut self, chore: Chore) -> Flow<io::Result<T>> {
        Ok(self.reach_site().await?.perform(&self.site.folder, chore).await)
    }

    pub async fn write_file(&mut self, name: impl Into<PathBuf>, text: impl Into<String>) -> Flow {
        Ok(self.chore(Chore::Write(name.into(), text.into())).await??)
    }

    /// Ends the case if commands run elsewhere. `what` is what the suite cannot do there.
    pub fn only_here(&self, what: &str) -> Flow {
        match self.stage.site_name {
            Some(_) => {
                Err(Verdict::lacking(Gap::OutOfReach, format!("commands run at a site, where the suite cannot {what}")))
            }
            None => Ok(()),
        }
    }

    /// A file that the runner names, if it is in the case's folder or in the runner's own.
    pub async fn read_reported(&mut self, path: &Path) -> Flow<Option<String>> {
        if let Ok(inside) = path.strip_prefix(self.folder().await?) {
            let unread = |error| Verdict::unsupported(format!("the suite cannot read the file that it names: {error}"));
            return self.chore(Chore::Read(inside.into(), LARGEST_REPLY as u64)).await?.map_err(unread);
        }
        let bytes = self.runner.live.as_ref().and_then(|it| it.folder.read_reported(path, LARGEST_REPLY as u64));
        if bytes.is_none() && !path.starts_with(self.stage.launcher.root.path()) {
            self.only_here("read a file outside its own folder")?;
        }
        Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }
}

impl AtSite {
    pub fn new() -> Self {
        let (reporter, sightings) = mpsc::unbounded_channel();
        Self { reached: None, folder: token(), is_laid_out: false, lines: BTreeMap::new(), sightings, reporter }
    }

    pub fn far(&self) -> Option<&Far> {
        self.reached.as_ref()?.far()
    }

    pub fn loss(&self) -> Option<String> {
        self.far()?.loss()
    }

    /// Gets ready for a probe to check in. A bystander's line is on this machine, wherever the others are.
    pub async fn open_line(&mut self, id: ProbeId, address: &Path) -> io::Result<()> {
        let (reporter, site) = (self.reporter.clone(), self.reached.clone());
        let report = move |sighting| drop(reporter.send((id, sighting, Instant::now())));
        let site = site.filter(|site| address.starts_with(site.root()));
        let far = site.as_ref().and_then(|site| site.far());
        let line = Line { address: address.to_owned(), is_far: far.is_some(), ..Line::default() };
        let line = self.lines.entry(id).or_insert(line);
        match far {
            Some(far) => far.open_line(address, report).await?,
            None => line.link = Some(Link::open(address, report)?),
        }
        site.inspect(|site| site.note_new_files(&self.folder));
        Ok(())
    }

    pub fn note_up(&mut self, id: ProbeId, process: Option<Arc<Process>>, watches_parent: bool) {
        if let Some(line) = self.lines.get_mut(&id) {
            line.probe = process.map(|process| Watched::new(process, watches_parent));
            line.is_up = true;
            line.watches_parent = watches_parent;
        }
    }

    /// The probe's process, if it is on this machine.
    pub fn process(&self, id: ProbeId) -> Option<&Process> {
        Some(&self.lines.get(&id)?.probe.as_ref()?.process)
    }

    pub fn processes(&self) -> impl Iterator<Item = &Process> + Clone {
        self.lines.keys().filter_map(|&id| self.process(id))
    }

    fn far_line(&self, id: ProbeId) -> Option<(&Far, PathBuf)> {
        self.far().zip(self.lines.get(&id).filter(|line| line.is_far && line.is_up).map(|line| line.address.clone()))
    }

    pub fn send(&self, id: ProbeId, order: Order) {
        if let Some((far, address)) = self.far_line(id) {
            far.tell(Ask::Send(address, order));
        } else if let Some(Line { link: Some(link), is_up: true, .. }) = self.lines.get(&id) {
            link.send(order);
        }
    }

    /// It fails only where the probe is another user's.
    pub async fn signal(&self, id: ProbeId, signal: Signal) -> io::Result<()> {
        if let Some((far, address)) = self.far_line(id)
            && far.ask(Ask::Signal(address, signal)).await.unwrap_or(false)
        {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        match self.process(id).map(|process| process.signal(signal)) {
            Some(Err(error)) if error.kind() == io::ErrorKind::PermissionDenied => Err(error),
            _ => Ok(()),
        }
    }

    pub async fn state_of(&self, id: ProbeId) -> State {
        let state = match self.far_line(id) {
            Some((far, address)) => far.ask(Ask::Look(address)).await.ok().flatten(),
            None => self.lines.get(&id).and_then(|line| Some(line.probe.as_ref()?.state())),
        };
        let (state, is_watched) = (state.unwrap_or_default(), self.lines.get(&id).is_some_and(|it| it.watches_parent));
        State { has_lost_parent: state.has_lost_parent && is_watched, ..state }
    }

    /// Ends every probe, which lets go of whatever they hold, and returns the pids of those that would not go.
    pub async fn end_probes(&mut self) -> Vec<u32> {
        self.lines.values_mut().for_each(|line| line.link = None);
        // It fails if the probe has gone, or is another user's. That one ends itself, now that its line is closed.
        self.processes().for_each(|process| drop(process.signal(Signal::Kill)));
        let addresses: Vec<PathBuf> = self.lines.values().filter(|it| it.is_far).map(|it| it.address.clone()).collect();
        let mut survivors: Vec<u32> = match self.far() {
            Some(far) if !addresses.is_empty() => far.ask(Ask::End(addresses)).await.unwrap_or_default(),
            _ => Vec::new(),
        };
        for process in
            self.lines.values().filter_map(|line| line.probe.as_ref()).map(|it| &it.process).collect::<Vec<_>>()
        {
            survivors.extend(timeout(AFTER_KILL, process.ended()).await.err().map(|_| process.pid()));
        }
        survivors
    }

    /// Removes the folder, and returns how many lines there were.
    pub async fn clear_up(self) -> u64 {
        self.far().into_iter().for_each(|far| self.lines.values().for_each(|line| far.forget_line(&line.address)));
        if let Some(site) = &self.reached {
            // What stays is tried again with the whole root, and reported then.
            let _ = site.perform::<()>(&self.folder, Chore::RemoveAll).await;
        }
        self.lines.len() as u64
    }
}
