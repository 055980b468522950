//! A product's own processes: starting them in scratch, passing signals on, and sharing their fate.

use std::path::{Path, PathBuf};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use super::Answer;
use crate::adapter::catalogue::Product;
use crate::model::contract::types::Signal;
use crate::model::declares::{Declares, Hosting};
use crate::model::protocol::{self, ErrorKind, Identity, Refusal};
use crate::model::{locked, text};
use crate::os::{self, Exit, Process, actor};
use crate::scratch::Scratch;

/// How long a product may take to come up. It is less than the suite allows an adapter.
pub const START: Duration = Duration::from_secs(80);
/// How often a wait for a product's start looks whether it has died.
pub const GLANCE: Duration = Duration::from_millis(20);

static RUNNING: Mutex<Vec<Arc<Running>>> = Mutex::new(Vec::new());

/// A product as the user named it.
#[derive(Clone)]
pub struct Installation {
    product: Product,
    pub program: PathBuf,
    pub arguments: Vec<String>,
    /// The program that commands will start.
    pub probe: String,
}

pub fn home() -> PathBuf {
    env::var_os("HOME").map(PathBuf::from).or_else(env::home_dir).unwrap_or_default()
}

/// Writes a file under the scratch home.
pub fn configure(name: &str, content: &str) -> Answer<()> {
    let path = home().join(name);
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, content));
    written.map_err(|error| ErrorKind::Adapter.because(format!("cannot write {}: {error}", path.display())))
}

/// Sets the variables that the user has not set with `--env`.
pub fn set_defaults<'a>(command: &mut Command, variables: impl IntoIterator<Item = (&'a str, &'a str)>) {
    command.envs(variables.into_iter().filter(|(name, _)| env::var_os(name).is_none()));
}

impl Installation {
    pub fn new(product: Product, command: &[String], probe: String) -> Answer<Self> {
        let (program, arguments) = command.split_first().ok_or_else(|| ErrorKind::Adapter.because("no program"))?;
        // The product's configuration is written there.
        if !Path::new(&probe).parent().is_some_and(|scratch| home().starts_with(scratch)) {
            return Err(ErrorKind::Adapter.because("a product must have a scratch home. Leave out --env HOME"));
        }
        Ok(Self { product, program: program.into(), arguments: arguments.to_vec(), probe })
    }

    /// The user's command, with all its web traffic sent to `loopback`.
    pub fn command(&self, cwd: &Path, loopback: &str) -> Command {
        let mut command = Command::new(&self.program);
        command.args(self.arguments.iter().map(|word| word.replace("{probe}", &self.probe))).current_dir(cwd);
        let with_probe = env::vars_os().filter_map(|(name, value)| Some((name, value.into_string().ok()?)));
        for (name, value) in with_probe.filter(|(_, value)| value.contains("{probe}")) {
            command.env(name, value.replace("{probe}", &self.probe));
        }
        let proxies = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"].map(|name| (name, loopback));
        // A run starts a product hundreds of times, and Node would compile its source for each.
        command.env("NODE_COMPILE_CACHE", Path::new(&self.probe).with_file_name("node-cache"));
        let direct = ["NO_PROXY", "no_proxy"].map(|name| (name, "127.0.0.1,localhost"));
        set_defaults(
            &mut command,
            proxies.into_iter().chain(direct).chain([
                ("NODE_USE_ENV_PROXY", "1"),
                ("NODE_NO_WARNINGS", "1"),
                ("DO_NOT_TRACK", "1"),
            ]),
        );
        command
    }

    /// The first version number in what `command --version` prints.
    pub fn version(&self, mut command: Command) -> Answer<String> {
        let output = command.arg("--version").stdin(Stdio::null()).output();
        let output = output.map_err(|error| self.broken(format!("cannot start it: {error}")))?;
        let said = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).join(" ");
        let is_version = |word: &&str| word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('.');
        let version = said.split_whitespace().map(|word| word.trim_start_matches('v')).find(is_version);
        version
            .filter(|_| output.status.success())
            .map(str::to_owned)
            .ok_or_else(|| self.unreadable("--version", &said))
    }

    pub fn identity(&self, name: &str, version: String, surface: &str, declares: Declares) -> Identity {
        Identity {
            protocol: protocol::VERSION,
            name: name.into(),
            version,
            surface: Some(surface.into()),
            runtime: Some(runtime_of(&self.program)),
            declares: Declares { hosting: Hosting::Product, ..declares },
            notes: Vec::new(),
        }
    }

    /// The adapter's own error: nothing here is held against the runner.
    pub fn broken(&self, problem: impl std::fmt::Display) -> Refusal {
        ErrorKind::Adapter.because(format!(
            "{}: {problem}. This adapter is known to work with {}",
            self.program.display(),
            self.product.known()
        ))
    }

    pub fn unreadable(&self, what: &str, raw: impl std::fmt::Display) -> Refusal {
        self.broken(format!("cannot read its reply to `{what}`: {}", text::shorten(raw.to_string().trim(), 1000)))
    }

    pub fn start(&self, mut command: Command) -> Answer<(Arc<Running>, Option<ChildStdin>, Option<ChildStdout>)> {
        let mut all = locked(&RUNNING);
        let mut child = command.spawn().map_err(|error| self.broken(format!("cannot start it: {error}")))?;
        let running =
            Arc::new(Running { process: Process::open(child.id()), serving: false.into(), exit: OnceLock::new() });
        all.push(Arc::clone(&running));
        let (stdin, stdout, watched) = (child.stdin.take(), child.stdout.take(), Arc::clone(&running));
        thread::spawn(move || watched.has_ended(child.wait().map_or(Exit::Code(1), os::command::exit_of)));
        Ok((running, stdin, stdout))
    }
}

/// "native", or the interpreter that the program's first line names, with its version.
fn runtime_of(program: &Path) -> String {
    use std::io::Read;
    let mut head = Vec::new();
    let _ = fs::File::open(program).and_then(|file| file.take(1024).read_to_end(&mut head));
    let head = String::from_utf8_lossy(&head);
    let first_line = head.strip_prefix("#!").and_then(|rest| rest.lines().next()).unwrap_or("");
    let named = first_line.split_whitespace().map(Path::new).chain([program]);
    let describe = |interpreter: &Path| {
        let name = interpreter.file_name()?.to_str()?;
        let (_, label) = [("node", "Node "), ("python", "")].into_iter().find(|(word, _)| name.starts_with(word))?;
        let said = Command::new(interpreter).arg("--version").stdin(Stdio::null()).output().ok()?.stdout;
        Some(format!("{label}{}", String::from_utf8_lossy(&said).trim().trim_start_matches('v')))
    };
    named
        .into_iter()
        .find_map(describe)
        .unwrap_or_else(|| if first_line.is_empty() { "native" } else { "script" }.into())
}

/// One process of a product.
pub struct Running {
    process: Option<Process>,
    /// It has come up, and has not been asked to go.
    serving: AtomicBool,
    exit: OnceLock<Exit>,
}

impl Running {
    /// From now on its end is the adapter's end too, so that the suite sees it.
    pub fn is_up(&self) {
        self.serving.store(true, Ordering::SeqCst);
    }

    /// Asks it to go, in the product's own way, and waits for as long as that takes.
    pub fn leave(&self, ask: impl FnOnce()) {
        self.serving.store(false, Ordering::SeqCst);
        ask();
        self.exit.wait();
    }

    pub fn exit(&self) -> Option<Exit> {
        self.exit.get().copied()
    }

    fn exit_within(&self, patience: Duration) -> Option<Exit> {
        let start = Instant::now();
        while self.exit().is_none() && start.elapsed() < patience {
            thread::sleep((start.elapsed() / 4).clamp(Duration::from_millis(1), GLANCE));
        }
        self.exit()
    }

    /// Signals it, unless it exits first.
    pub fn signal_after(&self, patience: Duration, signal: Signal) {
        if let (None, Some(process)) = (self.exit_within(patience), &self.process) {
            let _ = process.signal(signal);
        }
    }

    /// Says why it has stopped talking. If that is its death, the adapter ends during this call.
    pub fn silence(&self) -> String {
        self.exit_within(Duration::from_secs(2)).map_or("it closed its output".into(), |exit| format!("it {exit}"))
    }

    fn has_ended(self: Arc<Self>, exit: Exit) {
        if self.serving.load(Ordering::SeqCst) {
            match exit {
                Exit::Code(code) => std::process::exit(code),
                Exit::Signal(number) => {
                    let named = Signal::ALL.into_iter().find(|signal| signal.name() == os::signal_name(number));
                    named.into_iter().for_each(actor::die);
                    std::process::exit(128 + number);
                }
            }
        }
        locked(&RUNNING).retain(|other| !Arc::ptr_eq(other, &self));
        let _ = self.exit.set(exit);
    }
}

/// Makes a signal to the adapter reach the product.
pub fn pass_signals_on() {
    let Ok(caught) = actor::caught_signals() else { return };
    // A terminal's hang-up goes to the whole group, and a second one could cut the product's cleanup short.
    let shares_terminal = actor::controlling_terminal().is_ok();
    [Signal::Terminate, Signal::Hangup].into_iter().filter(|&signal| os::has_signal(signal)).for_each(actor::catch);
    thread::spawn(move || {
        for signal in caught {
            let all = locked(&RUNNING);
            if all.is_empty() {
                actor::die(signal);
            }
            let processes = all.iter().filter_map(|running| running.process.as_ref());
            for process in processes.filter(|_| signal != Signal::Hangup || !shares_terminal) {
                let _ = process.signal(signal);
            }
        }
    });
}

/// Keeps a product that is slow to start for the next session. That suits one that is given a folder
/// with each call and keeps nothing between calls, and only while its teardown would have nothing to do.
pub struct Spare<T>(Mutex<Option<T>>);

/// How many processes and temp files the runner had when a session began.
#[derive(Clone, Copy)]
pub struct Headcount {
    processes: usize,
    files: u32,
}

impl Headcount {
    pub fn now() -> Self {
        let table = os::process_table();
        let warden = table.iter().find(|entry| entry.pid == std::process::id()).map_or(0, |own| own.parent);
        let processes = os::family_of(&table, warden).iter().filter(|entry| !entry.zombie).count();
        Self { processes, files: Scratch::open(&env::temp_dir()).map_or(0, |temp| temp.contents(".").files) }
    }
}

impl<T> Spare<T> {
    pub fn new() -> Self {
        Self(Mutex::new(None))
    }

    pub fn take(&self) -> Option<T> {
        locked(&self.0).take()
    }

    /// Keeps the product, or gives it back to be ended.
    pub fn offer(&self, product: T, before: Headcount) -> Option<T> {
        let now = Headcount::now();
        if now.processes > before.processes || now.files > before.files {
            Some(product)
        } else {
            locked(&self.0).replace(product)
        }
    }
}
