//! The far end: it does the host's work at a site, and clears up there once its line has closed.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::thread;
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use crate::model::contract::types::Signal;
use crate::model::locked;
use crate::oracle::control;
use crate::os::containment::Containment;
use crate::os::line::{self, Caller};
use crate::os::{self, Process, actor};
use crate::probe::actor::{MAX_AGE, runtime_variables};
use crate::probe::watched::{AFTER_KILL, Watched};
use crate::probe::wire::{self, Note, Order};
use crate::scratch::Scratch;
use crate::site::chores;
use crate::site::talk::{Ask, Greeting, News, Question};

/// How soon a line that no probe has come to is let go of, once the host has closed it.
const CLOSED_LINE_LINGERS: Duration = Duration::from_millis(200);

/// One probe's line. Dropping it closes that, and the probe ends itself.
struct Line {
    orders: Sender<Order>,
    probe: OnceLock<Watched>,
}

struct FarEnd {
    root: Scratch,
    lines: Mutex<HashMap<PathBuf, Arc<Line>>>,
    /// The limit that a command of the site's own would have.
    descriptor_limit: Option<u64>,
}

fn tell(news: &News) {
    // If the host has gone, stdin ends too.
    let _ = wire::send(&mut io::stdout().lock(), news);
}

fn answer(id: u64, result: io::Result<impl Serialize>) {
    let value = result.and_then(|done| Ok(serde_json::to_value(done)?)).map_err(|error| error.to_string());
    let fits = |value: &Value| value.to_string().len() < wire::MAX_LINE / 2;
    tell(&News::Answer(
        id,
        value.and_then(|it| if fits(&it) { Ok(it) } else { Err("it is too large to send".into()) }),
    ));
}

pub fn main(root: &Path) -> ExitCode {
    let (far_end, containment) = match set_up(root) {
        Ok(ready) => ready,
        Err(error) => {
            eprintln!("{error}");
            return ExitCode::FAILURE;
        }
    };
    let (events, queue) = mpsc::channel();
    if let Ok(mut caught) = actor::caught_signals() {
        [Signal::Hangup, Signal::Interrupt, Signal::Terminate].into_iter().for_each(actor::catch);
        let events = events.clone();
        thread::spawn(move || caught.next().map(|_| events.send(None)));
    }
    thread::spawn(move || {
        let mut stdin = io::stdin().lock();
        std::iter::from_fn(|| wire::receive(&mut stdin)).for_each(|question| drop(events.send(Some(question))));
        events.send(None)
    });
    tell(&News::Greeting(Greeting {
        version: env!("CARGO_PKG_VERSION").into(),
        root: far_end.root.path().to_owned(),
        runtime_variables: runtime_variables(),
    }));
    // The host pings all the time, so a long silence is a connection that died without a word.
    while let Ok(Some(question)) = queue.recv_timeout(MAX_AGE) {
        far_end.handle(question);
    }

    let addresses: Vec<PathBuf> = locked(&far_end.lines).keys().cloned().collect();
    let survivors = [far_end.end(&addresses), containment.sweep()].concat();
    let is_removed = Scratch::open(root).and_then(Scratch::remove).is_ok();
    tell(&News::Farewell { survivors, is_removed });
    ExitCode::SUCCESS
}

fn set_up(root: &Path) -> io::Result<(Arc<FarEnd>, Containment)> {
    if !os::helper::sees_own_processes() {
        return Err(io::Error::other("/proc does not show the site's processes. Mount it there"));
    }
    let root = Scratch::open(&os::files::resolve(root)?)?;
    let descriptor_limit = os::raise_descriptor_limit().map(|(own, _)| own);
    Ok((Arc::new(FarEnd { root, lines: Mutex::default(), descriptor_limit }), Containment::new()?))
}

impl FarEnd {
    fn handle(self: &Arc<Self>, Question { id, ask }: Question) {
        let line = |address: &PathBuf| locked(&self.lines).get(address).cloned();
        let own = Arc::clone(self);
        match ask {
            Ask::Ping => answer(id, Ok(())),
            Ask::Chore(folder, chore) if chore.may_wait() => {
                thread::spawn(move || answer(id, chores::perform(&own.root, &folder, chore)));
            }
            Ask::Chore(folder, chore) => answer(id, chores::perform(&self.root, &folder, chore)),
            Ask::Open(address) => answer(id, self.open(address)),
            Ask::Send(address, order) => drop(line(&address).map(|line| line.orders.send(order))),
            Ask::Signal(address, signal) => {
                let error = line(&address).and_then(|line| line.probe.get()?.process.signal(signal).err());
                answer(id, Ok(error.is_some_and(|it| it.kind() == io::ErrorKind::PermissionDenied)));
            }
            Ask::Look(address) => answer(id, Ok(line(&address).and_then(|line| Some(line.probe.get()?.state())))),
            Ask::End(addresses) => drop(thread::spawn(move || answer(id, Ok(own.end(&addresses))))),
            Ask::Control(order) => drop(thread::spawn(move || {
                let limit = |command: &mut _| os::helper::limit_descriptors(command, own.descriptor_limit);
                answer(id, Ok(control::run(&order, limit)));
            })),
        }
    }

    fn open(&self, address: PathBuf) -> io::Result<()> {
        let (up, mut down, caller) = line::create_blocking(&address)?;
        let (orders, queue) = mpsc::channel();
        let line = Arc::new(Line { orders, probe: OnceLock::new() });
        let (name, weak) = (address.clone(), Arc::downgrade(&line));
        thread::Builder::new().spawn(move || queue.iter().try_for_each(|order| wire::send(&mut down, &order)))?;
        thread::Builder::new().spawn(move || listen(name, up, caller, &weak))?;
        locked(&self.lines).insert(address, line);
        Ok(())
    }

    /// Closes these lines, ends their probes, and returns the pids of any that would not go.
    fn end(&self, addresses: &[PathBuf]) -> Vec<u32> {
        let lines = addresses.iter().filter_map(|address| locked(&self.lines).remove(address));
        let probes: Vec<Arc<Process>> = lines.filter_map(|line| Some(Arc::clone(&line.probe.get()?.process))).collect();
        probes.iter().for_each(|probe| drop(probe.signal(Signal::Kill)));
        probes.iter().filter(|probe| !probe.ends_within(AFTER_KILL)).map(|probe| probe.pid()).collect()
    }
}

/// Passes on all that happens on one line.
fn listen(address: PathBuf, up: File, caller: Caller, line: &Weak<Line>) -> Option<()> {
    while !os::helper::is_readable(&up, CLOSED_LINE_LINGERS) {
        line.upgrade()?;
    }
    let mut up = BufReader::new(up);
    wire::receive::<Note>(&mut up).filter(|note| *note == Note::Hello)?;
    let process = Arc::new(caller.identify()?);
    line.upgrade()?.probe.set(Watched::new(Arc::clone(&process), true)).ok()?;
    tell(&News::Up(address.clone()));
    std::iter::from_fn(|| wire::receive(&mut up)).for_each(|note| tell(&News::Said(address.clone(), note)));
    process.ends_within(MAX_AGE).then(|| tell(&News::Ended(address)))
}
