//! The host's end of the line to a site's far end.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep, timeout};

use super::talk::{Ask, Greeting, News, Question};
use crate::model::locked;
use crate::model::text::seconds;
use crate::probe::link::Sighting;
use crate::probe::wire;
use crate::warden::handle::{TIME_TO_END, Warden};

const BETWEEN_PINGS: Duration = Duration::from_millis(250);
/// A ping that takes this much longer than usual means that news came too late to judge by.
const STALL: Duration = Duration::from_secs(1);
/// A line that answers no ping for this many times [`STALL`] has dropped.
const STALLS_TO_LOSS: u32 = 20;

type Listener = Box<dyn Fn(Sighting) + Send>;

#[derive(Default)]
struct State {
    last_id: u64,
    waiting: HashMap<u64, oneshot::Sender<Result<Value, String>>>,
    listeners: HashMap<PathBuf, Listener>,
    loss: Option<String>,
    stall_ended: Option<Instant>,
}

#[derive(Clone)]
struct Asker {
    questions: mpsc::UnboundedSender<Vec<u8>>,
    state: Arc<Mutex<State>>,
}

/// Dropping it closes the line, and the far end clears up.
pub struct Far {
    asker: Asker,
    _keeps_open: oneshot::Sender<()>,
    pub greeting: Greeting,
    pub delay: Duration,
}

/// A command that has entered the site, and started the far end there.
pub struct Entered {
    pub warden: Warden,
    pub stdin: ChildStdin,
    pub stdout: BufReader<ChildStdout>,
    pub greeting: Greeting,
}

impl Asker {
    fn send(&self, ask: Ask, answer: Option<oneshot::Sender<Result<Value, String>>>) {
        let mut state = locked(&self.state);
        state.last_id += 1;
        let id = state.last_id;
        if state.loss.is_none() {
            state.waiting.extend(answer.map(|answer| (id, answer)));
            let _ = self.questions.send(wire::encode(&Question { id, ask }));
        }
    }

    async fn ask<T: DeserializeOwned>(&self, ask: Ask) -> io::Result<T> {
        let (answer, answered) = oneshot::channel();
        self.send(ask, Some(answer));
        let loss = |_| Err(locked(&self.state).loss.clone().unwrap_or_default());
        Ok(serde_json::from_value(answered.await.unwrap_or_else(loss).map_err(io::Error::other)?)?)
    }

    /// Returns only when the line has gone silent. Waits are counted, so that a pause of the host is not the line's.
    async fn keep_pinging(&self) {
        let mut quickest = Duration::MAX;
        loop {
            let (sent, mut stalls) = (Instant::now(), 0);
            let mut pong = std::pin::pin!(self.ask::<()>(Ask::Ping));
            while timeout(STALL, &mut pong).await.is_err() {
                stalls += 1;
                if stalls == STALLS_TO_LOSS {
                    return;
                }
            }
            quickest = quickest.min(sent.elapsed());
            if sent.elapsed() > quickest + STALL {
                locked(&self.state).stall_ended = Some(Instant::now());
            }
            sleep(BETWEEN_PINGS).await;
        }
    }

    /// Returns the farewell, or `None` if the line ended without one.
    async fn listen(&self, mut stdout: BufReader<ChildStdout>) -> Option<(Vec<u32>, bool)> {
        loop {
            let (address, sighting) = match wire::receive_async(&mut stdout, &mut Vec::new()).await? {
                News::Answer(id, answer) => {
                    let _ = locked(&self.state).waiting.remove(&id).map(|waiting| waiting.send(answer));
                    continue;
                }
                News::Up(address) => (address, Sighting::Up(None)),
                News::Said(address, note) => (address, Sighting::Said(note)),
                News::Ended(address) => (address, Sighting::Ended),
                News::Farewell { survivors, is_removed } => return Some((survivors, is_removed)),
                News::Greeting(_) => return None,
            };
            if let Some(listener) = locked(&self.state).listeners.get(&address) {
                listener(sighting);
            }
        }
    }

    fn lose(&self, why: &str) {
        let mut state = locked(&self.state);
        state.loss.get_or_insert_with(|| format!("the line to the site {why}"));
        state.waiting.clear();
        // A case that waits for a probe must wake, and finds the loss when it does.
        state.listeners.drain().for_each(|(_, listener)| listener(Sighting::Ended));
    }
}

impl Far {
    /// `leftovers` takes what may have stayed at the site.
    pub async fn attend(entered: Entered, leftovers: impl Fn(String) + Send + 'static) -> io::Result<Self> {
        let Entered { warden, mut stdin, stdout, greeting } = entered;
        let ((questions, mut queue), (keeps_open, closed)) = (mpsc::unbounded_channel::<Vec<u8>>(), oneshot::channel());
        let asker = Asker { questions, state: Arc::default() };
        let (own, root) = (asker.clone(), greeting.root.clone());
        tokio::spawn(async move {
            let speak = async move {
                while let Some(question) = queue.recv().await {
                    let _ = stdin.write_all(&question).await;
                }
            };
            let mut listen = std::pin::pin!(own.listen(stdout));
            let ended = tokio::select! {
                farewell = &mut listen => Some(farewell),
                () = own.keep_pinging() => {
                    own.lose(&format!("gave no answer for {}", seconds(STALL * STALLS_TO_LOSS)));
                    Some(None)
                }
                () = speak => None,
                _ = closed => None,
            };
            own.lose("dropped");
            let farewell = match ended {
                Some(farewell) => farewell,
                None => timeout(TIME_TO_END, listen).await.ok().flatten(),
            };
            what_stays(&root, farewell).into_iter().for_each(leftovers);
            drop(warden);
        });
        let mut delay = Duration::MAX;
        for _ in 0..3 {
            let sent = Instant::now();
            asker.ask::<()>(Ask::Ping).await?;
            delay = delay.min(sent.elapsed());
        }
        Ok(Self { asker, _keeps_open: keeps_open, greeting, delay })
    }

    pub async fn ask<T: DeserializeOwned>(&self, ask: Ask) -> io::Result<T> {
        self.asker.ask(ask).await
    }

    /// For what gets no answer.
    pub fn tell(&self, ask: Ask) {
        self.asker.send(ask, None);
    }

    /// Makes a probe's line at the site, and reports all that happens on it.
    pub async fn open_line(&self, address: &Path, report: impl Fn(Sighting) + Send + 'static) -> io::Result<()> {
        locked(&self.asker.state).listeners.insert(address.to_owned(), Box::new(report));
        self.ask(Ask::Open(address.to_owned())).await
    }

    pub fn forget_line(&self, address: &Path) {
        locked(&self.asker.state).listeners.remove(address);
    }

    pub fn loss(&self) -> Option<String> {
        locked(&self.asker.state).loss.clone()
    }

    /// Whether the line has stalled since then. It asks once more, since a stall is known only when it is over.
    pub async fn has_stalled_since(&self, start: Instant) -> bool {
        let sent = Instant::now();
        let _ = self.ask::<()>(Ask::Ping).await;
        sent.elapsed() > self.delay + STALL || locked(&self.asker.state).stall_ended.is_some_and(|ended| ended > start)
    }
}

fn what_stays(root: &Path, farewell: Option<(Vec<u32>, bool)>) -> Vec<String> {
    let root = root.display();
    let Some((survivors, is_removed)) = farewell else {
        return vec![format!(
            "perhaps the folder {root} at the site: the line dropped before the helper said that it had gone"
        )];
    };
    let processes = survivors.iter().map(|pid| format!("process {pid} at the site could not be killed"));
    processes.chain((!is_removed).then(|| format!("the folder {root} at the site could not be removed"))).collect()
}
