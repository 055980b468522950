//! Enters a site through a command, uploads the helper, and says what is wrong if that fails.
//!
//! Some commands take a list of arguments and others join theirs for a shell, so the only one that is added is `sh`. All
//! else goes through its stdin.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::far::{Entered, Far};
use super::talk::{self, Greeting, News};
use super::{PROBE, Site, helpers};
use crate::model::locked;
use crate::model::text::{self, seconds};
use crate::os::Program;
use crate::probe::wire;
use crate::scratch::{Scratch, token};
use crate::warden::handle::{Custody, Warden};

/// How long the command may take to reach a shell.
const TO_ENTER: Duration = Duration::from_secs(30);
const TO_UPLOAD: Duration = Duration::from_secs(120);
/// How long a message on stderr may trail the end of stdout.
const LAST_WORDS: Duration = Duration::from_millis(500);
const LOG_BYTES: usize = 2000;

/// It is one line, since a shell reads ahead. An empty file shows whether a folder lets programs run.
const SCRIPT: &str = r#"m=MARK; s() { echo "$m:$*"; };
if [ -t 0 ] || [ -t 1 ]; then s terminal; exit; fi;
s system "$(uname -sm)"; read -r n || exit;
for p in "${TMPDIR:-/tmp}" /tmp /var/tmp /dev/shm; do d=$p/shell-contract-$m;
if ! e=$(mkdir -m 700 "$d" 2>&1); then s unusable "$p: ${e##*: }"; continue; fi;
trap 'rm -rf "$d"' EXIT; trap exit HUP INT TERM PIPE; f=$d/PROBE; : >"$f"; chmod 700 "$f";
if "$f" 2>/dev/null; then s ready; head -c "$n" >"$f" && "$f" MODE "$d"; exit; fi;
rm -rf "$d"; s unusable "$p: it is mounted noexec"; done; exit"#;

/// A command that enters a site, with the variables and the folder that it needs.
pub struct Entrance {
    pub command: String,
    pub env: Vec<(String, String)>,
    pub cwd: PathBuf,
    pub descriptor_limit: Option<u64>,
    pub helper: Option<PathBuf>,
    /// The site is a runner's own, and goes with it, so nothing can stay there.
    pub is_runners: bool,
}

#[derive(Debug, PartialEq)]
enum Trouble {
    Ended,
    Silent,
    Terminal,
    Password,
    Banner(String),
    NoFolder(Vec<String>),
    NoStart,
    Said(String),
}

struct Dialogue {
    mark: String,
    stdin: ChildStdin,
    stdout: BufReader<ChildStdout>,
}

pub async fn enter(entrance: Entrance, folder: Scratch, custody: Custody) -> Result<Site, String> {
    let shown = text::line(&entrance.command, 200);
    let failed = |why: String| format!("cannot enter the site with `{shown}`: {why}");
    let program = Program {
        path: "/bin/sh".into(),
        arguments: vec!["-c".into(), format!("{} sh", entrance.command)],
        env: entrance.env,
        cwd: entrance.cwd,
        terminal: None,
        descriptor_limit: entrance.descriptor_limit,
    };
    let leftovers = custody.leftovers.clone();
    let (warden, pipes) = Warden::launch(program, folder, custody).await.map_err(|error| failed(error.to_string()))?;
    let (log, prompted) = (Arc::new(Mutex::default()), Arc::new(Notify::new()));
    let logging = tokio::spawn(read_log(pipes.stderr, Arc::clone(&log), Arc::clone(&prompted)));
    let mut dialogue = Dialogue { mark: token(), stdin: pipes.stdin, stdout: BufReader::new(pipes.stdout) };

    let introduced = tokio::select! {
        uname = dialogue.introduce() => uname,
        () = prompted.notified() => Err(Trouble::Password),
        () = sleep(TO_ENTER) => Err(Trouble::Silent),
    };
    let started = async {
        let uname = introduced?;
        let helper = helpers::for_site(&uname, entrance.helper.as_deref()).map_err(Trouble::Said)?;
        warden.allow_time_to_end();
        Ok::<_, Trouble>((timeout(TO_UPLOAD, dialogue.upload(&helper)).await.unwrap_or(Err(Trouble::Silent))?, uname))
    };
    let (greeting, uname) = match started.await {
        Ok(started) => started,
        Err(trouble) => {
            drop(dialogue);
            let _ = timeout(LAST_WORDS, logging).await;
            return Err(failed(trouble.explained(&String::from_utf8_lossy(&locked(&log)))));
        }
    };
    let entered = Entered { warden, stdin: dialogue.stdin, stdout: dialogue.stdout, greeting };
    let report = move |what| drop((!entrance.is_runners).then(|| leftovers.send(what)));
    let far = Far::attend(entered, report).await.map_err(|error| failed(error.to_string()))?;
    let uname = text::line(&uname, 60);
    let name =
        if entrance.is_runners { format!("the runner's own sandbox ({uname})") } else { format!("{shown} ({uname})") };
    Ok(Site::beyond(far, name))
}

/// Whether the text ends in a question for a secret.
fn is_prompt(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text).to_lowercase();
    let last = text.rsplit('\n').next().unwrap_or("");
    last.trim_end().ends_with(':') && ["password", "passphrase", "passcode"].iter().any(|word| last.contains(word))
}

async fn read_log(mut stderr: ChildStderr, log: Arc<Mutex<Vec<u8>>>, prompted: Arc<Notify>) {
    let mut chunk = [0; LOG_BYTES];
    while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
        let mut log = locked(&log);
        log.extend(&chunk[..length]);
        let excess = log.len().saturating_sub(LOG_BYTES);
        log.drain(..excess);
        if is_prompt(&log) {
            prompted.notify_one();
        }
    }
}

impl Dialogue {
    /// The script's next word, and whatever else was printed before it.
    async fn hear(&mut self) -> Result<(String, String), Trouble> {
        let (mark, mut heard) = (format!("{}:", self.mark), Vec::new());
        loop {
            let byte = self.stdout.read_u8().await;
            heard.extend(byte.iter());
            let text = || String::from_utf8_lossy(&heard).into_owned();
            match byte {
                Ok(b'\n') if let Some((before, word)) = text().split_once(&mark) => {
                    return Ok((word.trim_end().into(), before.into()));
                }
                Ok(b':') if is_prompt(&heard) => return Err(Trouble::Password),
                Ok(_) if heard.len() < LOG_BYTES * 4 => {}
                _ if heard.trim_ascii().is_empty() => return Err(Trouble::Ended),
                _ => return Err(Trouble::Banner(text())),
            }
        }
    }

    async fn say(&mut self, bytes: &[u8]) {
        // If it has ended, its stdout says so.
        let _ = self.stdin.write_all(bytes).await;
    }

    /// Returns the site's system and processor.
    async fn introduce(&mut self) -> Result<String, Trouble> {
        let script = SCRIPT.replace('\n', " ").replace("MARK", &self.mark).replace("PROBE", PROBE);
        self.say((script.replace("MODE", talk::MODE) + "\n").as_bytes()).await;
        match self.hear().await? {
            (word, _) if word == "terminal" => Err(Trouble::Terminal),
            (_, before) if !before.trim().is_empty() => Err(Trouble::Banner(before)),
            (word, _) => Ok(word.trim_start_matches("system").trim().into()),
        }
    }

    async fn upload(&mut self, helper: &[u8]) -> Result<Greeting, Trouble> {
        self.say(format!("{}\n", helper.len()).as_bytes()).await;
        let mut unusable = Vec::new();
        loop {
            match self.hear().await {
                Ok((word, _)) if word == "ready" => break,
                Ok((word, _)) => unusable.push(text::line(word.trim_start_matches("unusable "), 200)),
                Err(_) if !unusable.is_empty() => return Err(Trouble::NoFolder(unusable)),
                Err(trouble) => return Err(trouble),
            }
        }
        self.say(helper).await;
        let own = env!("CARGO_PKG_VERSION");
        match wire::receive_async(&mut self.stdout, &mut Vec::new()).await {
            Some(News::Greeting(greeting)) if greeting.version == own => Ok(greeting),
            Some(News::Greeting(Greeting { version, .. })) => Err(Trouble::Said(format!(
                "the helper is of version {}. Name one of {own} with `--helper FILE`",
                text::line(&version, 20)
            ))),
            _ => Err(Trouble::NoStart),
        }
    }
}

impl Trouble {
    /// `log` is the end of the command's stderr.
    fn explained(self, log: &str) -> String {
        let mentions = |words: &[&str]| words.iter().any(|word| log.to_lowercase().contains(word));
        let cause = match self {
            Self::Ended | Self::Silent if mentions(&["password", "passphrase", "askpass"]) => {
                return Self::Password.explained(log);
            }
            Self::Ended if mentions(&["not a tty", "not a terminal"]) && !mentions(&["ssh:"]) => {
                return Self::Terminal.explained(log);
            }
            Self::Ended if log.trim().is_empty() => {
                "it ended without running what it was sent. It must pass its stdin on, as `docker exec` does with `-i`"
                    .into()
            }
            Self::Ended => "it ended before a shell answered. Try it by hand, with `sh` after it".into(),
            Self::Silent => format!(
                "no shell answered in {}. With `sh` after it, it must start one that reads its stdin, and ask no question",
                seconds(TO_ENTER)
            ),
            Self::Terminal => {
                "it allocates a terminal, which changes the bytes that pass. Leave out `-t`, or give ssh `-T`".into()
            }
            Self::Password => {
                "it asks for a password, and nobody is there to type one. Use a key or an agent, or log in first".into()
            }
            Self::Banner(banner) => format!(
                "it prints a banner on stdout, which would mix with every command's output. Silence that, or send it to \
                 stderr. It began: {}",
                text::line(&banner, 200)
            ),
            Self::NoFolder(mut tried) => {
                tried.dedup();
                format!(
                    "it has no folder in which the helper can be written and run ({}). Mount one that is neither read-only \
                     nor noexec, and name it by ending the command with `env TMPDIR=FOLDER`",
                    tried.join("; ")
                )
            }
            Self::NoStart => {
                "the helper did not start there. It needs Linux, its own architecture, /proc and 2 MB of room".into()
            }
            Self::Said(problem) => problem,
        };
        let log = textwrap::indent(text::block(log, LOG_BYTES).trim(), "    ");
        if log.is_empty() { cause } else { format!("{cause}\nThe end of its stderr:\n{log}") }
    }
}

/// Finds what is wrong with a folder to share, as far as that shows from outside the sandbox.
pub fn check_share(folder: &Path) -> Result<(), String> {
    let problem = if !folder.is_dir() {
        "is not a folder. Make it, and mount it in the sandbox at the same path".into()
    } else if let Err(error) = tempfile::tempfile_in(folder) {
        format!("cannot be written to: {error}. Share one that is not read-only")
    } else if !crate::os::files::allows_programs(folder) {
        "is mounted noexec, and probes are started from it. Share one on another file system".into()
    } else {
        return Ok(());
    };
    Err(format!("--share: {} {problem}", folder.display()))
}
