//! The suite's end of the adapter protocol. One case at a time holds a connection.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep, timeout};

use super::reader::{Line, Reader};
use crate::model::locked;
use crate::model::protocol::{Refusal, Request};
use crate::os::Exit;
use crate::probe::wire;
use crate::warden::handle::Pipes;

/// The cap on a reply when no flood is on the way.
pub const ORDINARY_REPLY: usize = 2 << 20;
const LOG_BYTES: usize = 4000;
/// How long the end of the adapter's output, and the news of its exit, may trail each other.
const TRAILING: Duration = Duration::from_millis(300);

#[derive(Debug)]
pub enum Incoming {
    Reply {
        id: u64,
        result: Result<Value, Refusal>,
        at: Instant,
    },
    Oversized,
    /// Nothing follows this.
    Down(Down),
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Down {
    #[error("the runner's process {0}")]
    Exited(Exit),
    #[error("the adapter closed its stdout")]
    Closed,
    #[error("the adapter broke the protocol: {0}")]
    Protocol(String),
    #[error("the suite could not keep a long reply in the temp folder: {0}. Make room there")]
    Unkept(String),
}

/// Where `--trace` writes.
pub type Trace = Arc<dyn Fn(&str) + Send + Sync>;

/// A trace that starts each line with the name of a runner or a scenario.
pub fn labelled(trace: Trace, label: String) -> Trace {
    Arc::new(move |line: &str| trace(&format!("[{label}] {line}")))
}

#[derive(Clone)]
struct Log {
    tail: Arc<Mutex<Vec<u8>>>,
    trace: Option<Trace>,
}

impl Log {
    fn add(&self, bytes: &[u8]) {
        self.trace("log", || String::from_utf8_lossy(bytes).into_owned());
        let mut tail = locked(&self.tail);
        tail.extend(bytes);
        if let excess @ 1.. = tail.len().saturating_sub(LOG_BYTES) {
            // The end of a word that is cut could be the end of a secret, which nothing would recognise.
            let rest_of_word = tail[excess..].iter().position(u8::is_ascii_whitespace).unwrap_or(0);
            tail.drain(..excess + rest_of_word);
        }
    }

    fn trace(&self, direction: &str, message: impl FnOnce() -> String) {
        if let Some(trace) = &self.trace {
            trace(&format!("{direction} {}", message()));
        }
    }
}

pub struct Connection {
    requests: Option<mpsc::UnboundedSender<Vec<u8>>>,
    incoming: mpsc::Receiver<Incoming>,
    unanswered: HashSet<u64>,
    last_id: u64,
    cap: Arc<AtomicUsize>,
    log: Log,
}

impl Connection {
    pub fn new(pipes: Pipes, exit: watch::Receiver<Option<Exit>>, trace: Option<Trace>) -> Self {
        let Pipes { mut stdin, stdout, stderr } = pipes;
        let log = Log { tail: Arc::default(), trace };
        let cap = Arc::new(AtomicUsize::new(ORDINARY_REPLY));
        let (requests, mut queue) = mpsc::unbounded_channel::<Vec<u8>>();
        let (arrivals, incoming) = mpsc::channel(4);
        tokio::spawn(async move {
            while let Some(line) = queue.recv().await {
                let _ = stdin.write_all(&line).await;
            }
        });
        tokio::spawn(read_log(stderr, log.clone()));
        tokio::spawn(read_replies(stdout, exit, arrivals, Arc::clone(&cap), log.clone()));
        Self { requests: Some(requests), incoming, unanswered: HashSet::new(), last_id: 0, cap, log }
    }

    /// Sends a request, and returns the id that its reply will have.
    pub fn send(&mut self, request: &Request) -> u64 {
        #[derive(serde::Serialize)]
        struct Envelope<'a> {
            jsonrpc: &'static str,
            id: u64,
            #[serde(flatten)]
            request: &'a Request,
        }
        self.last_id += 1;
        let line = wire::encode(&Envelope { jsonrpc: "2.0", id: self.last_id, request });
        self.log.trace("-->", || String::from_utf8_lossy(&line).into_owned());
        if let Some(requests) = &self.requests {
            let _ = requests.send(line);
        }
        self.unanswered.insert(self.last_id);
        self.last_id
    }

    /// The next thing that happens. It is safe to abandon this wait.
    pub async fn next(&mut self) -> Incoming {
        match self.incoming.recv().await {
            Some(Incoming::Reply { id, .. }) if !self.unanswered.remove(&id) => {
                let problem = if (1..=self.last_id).contains(&id) { "was already answered" } else { "was never sent" };
                Incoming::Down(Down::Protocol(format!("it replied to request {id}, which {problem}")))
            }
            Some(incoming) => incoming,
            None => std::future::pending().await,
        }
    }

    pub fn is_idle(&self) -> bool {
        self.unanswered.is_empty()
    }

    pub fn set_reply_cap(&self, bytes: usize) {
        self.cap.store(bytes, Ordering::Relaxed);
    }

    pub fn close_input(&mut self) {
        self.requests = None;
    }

    /// The end of what the adapter has logged.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&locked(&self.log.tail)).trim_end().to_owned()
    }

    pub fn clear_log(&self) {
        locked(&self.log.tail).clear();
    }
}

async fn read_log(mut stderr: impl AsyncRead + Unpin, log: Log) {
    let mut chunk = vec![0; 32 * 1024];
    while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
        log.add(&chunk[..length]);
        // An endless log must not take the processor from the cases.
        sleep(Duration::from_millis(1)).await;
    }
}

async fn read_replies(
    mut stdout: impl AsyncRead + Unpin,
    exit: watch::Receiver<Option<Exit>>,
    arrivals: mpsc::Sender<Incoming>,
    cap: Arc<AtomicUsize>,
    log: Log,
) {
    let exited = |mut exit: watch::Receiver<Option<Exit>>| async move { *exit.wait_for(Option::is_some).await.ok()? };
    let read = async {
        let (mut reader, mut chunk) = (Reader::default(), vec![0; 32 * 1024]);
        while let Ok(length @ 1..) = stdout.read(&mut chunk).await {
            let mut logged = 0;
            for line in reader.feed(&chunk[..length], cap.load(Ordering::Relaxed)) {
                let incoming = match line {
                    Line::Reply { id, result } => {
                        log.trace("<--", || match &result {
                            Ok(result) => format!("{id} {result}"),
                            Err(refusal) => format!("{id} error {}: {refusal}", refusal.kind),
                        });
                        Incoming::Reply { id, at: Instant::now(), result }
                    }
                    Line::Oversized => Incoming::Oversized,
                    Line::Unkept(problem) => Incoming::Down(Down::Unkept(problem)),
                    Line::Malformed(problem) => Incoming::Down(Down::Protocol(problem)),
                    Line::Log(line) => {
                        log.add(line.as_bytes());
                        logged += 1;
                        continue;
                    }
                };
                let _ = arrivals.send(incoming).await;
            }
            if logged > 100 {
                sleep(Duration::from_millis(5)).await;
            }
        }
    };
    let ended = tokio::select! {
        () = read => timeout(TRAILING * 3, exited(exit.clone())).await.ok().flatten(),
        // A command may still hold the dead adapter's stdout.
        ended = async { let ended = exited(exit.clone()).await; sleep(TRAILING).await; ended } => ended,
    };
    let _ = arrivals.send(Incoming::Down(ended.map_or(Down::Closed, Down::Exited))).await;
}
