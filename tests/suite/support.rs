//! Drives the real binary in a private temp folder, and checks that each run leaves nothing.

// The benchmarks use a part of this.
#![allow(dead_code)]

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

#[cfg_attr(unix, path = "support/unix.rs")]
#[cfg_attr(windows, path = "support/windows.rs")]
mod system;
#[path = "support/tools.rs"]
mod tools;

#[allow(unused_imports)]
pub use self::tools::tool;

/// A folder with copies of the binary, `wit` and `tests`, for a user who cannot enter the checkout.
const COPY: &str = "SHELL_CONTRACT_TEST_COPY";

pub fn binary() -> String {
    std::env::var(COPY).map_or(env!("CARGO_BIN_EXE_shell-contract").into(), |copy| format!("{copy}/shell-contract"))
}

/// The path of a file of the project's.
pub fn in_checkout(path: &str) -> String {
    format!("{}/{path}", std::env::var(COPY).unwrap_or(env!("CARGO_MANIFEST_DIR").into()))
}

/// Only a test that is already failing waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Sandbox {
    root: TempDir,
    /// Long, with spaces and non-ASCII letters, so that every test shows that such a path works.
    pub temp: PathBuf,
    pub home: PathBuf,
    pub cache: PathBuf,
}

#[derive(Debug)]
pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub struct Report {
    pub code: Option<i32>,
    pub json: Value,
    /// What a person would have seen.
    pub shown: String,
}

impl Sandbox {
    /// With an empty cache.
    pub fn cold() -> Self {
        let root = tempfile::Builder::new().prefix("sc-test-").tempdir().unwrap();
        let temp = root.path().join(format!("tëmp földer 日本 {}", "long ".repeat(22).trim()));
        let home = root.path().join("home");
        fs::create_dir(&temp).unwrap();
        fs::create_dir(&home).unwrap();
        system::prepare(root.path());
        Self { cache: root.path().join("cache"), root, temp, home }
    }

    /// With the built-in pack already compiled.
    pub fn new() -> Self {
        static ENTRIES: std::sync::LazyLock<Vec<(std::ffi::OsString, Vec<u8>)>> = std::sync::LazyLock::new(|| {
            let first = Sandbox::cold();
            first.cli(&["fixtures"]);
            let entries = fs::read_dir(first.cache.join("shell-contract")).unwrap().map(Result::unwrap);
            entries.map(|entry| (entry.file_name(), fs::read(entry.path()).unwrap())).collect()
        });
        let own = Self::cold();
        let folder = own.cache.join("shell-contract");
        fs::create_dir_all(&folder).unwrap();
        system::make_private(&folder);
        for (name, bytes) in ENTRIES.iter() {
            fs::write(folder.join(name), bytes).unwrap();
            system::make_private(&folder.join(name));
        }
        own
    }

    /// With a temp folder whose path is short and plain, which some third-party runners insist on.
    pub fn plain() -> Self {
        let sandbox = Self::new();
        let temp = sandbox.path("tmp");
        fs::rename(&sandbox.temp, &temp).unwrap();
        Self { temp, ..sandbox }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    /// Writes a file, and returns its path.
    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        fs::write(self.path(name), content).unwrap();
        self.path(name).display().to_string()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(&system::own_binary(self));
        command.args(arguments);
        command
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.root.path()).stdin(Stdio::null());
        command.envs(system::FOLDER_VARIABLES.into_iter().zip([&self.temp, &self.home, &self.cache]));
        command
    }

    pub fn finish(&self, command: &mut Command) -> Finished {
        let output = command.output().unwrap();
        self.assert_clean();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Finished { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    pub fn cli(&self, arguments: &[&str]) -> Finished {
        self.finish(&mut self.command(arguments))
    }

    pub fn run(&self, arguments: &[&str]) -> Report {
        self.report_of(&mut self.command(&[&["run", "--json", "-"], arguments].concat()))
    }

    pub fn explore(&self, arguments: &[&str]) -> Report {
        self.report_of(&mut self.command(&[&["explore", "--json", "-"], arguments].concat()))
    }

    pub fn report_of(&self, command: &mut Command) -> Report {
        let Finished { code, stdout, stderr } = self.finish(command);
        let json = serde_json::from_str(&stdout).unwrap_or_else(|_| panic!("no report, and exit {code:?}: {stderr}"));
        Report { code, json, shown: stderr }
    }

    /// Expects exit 2 before any case has run, and returns the message.
    pub fn refused(&self, arguments: &[&str]) -> String {
        let finished = self.cli(arguments);
        assert_eq!((finished.code, finished.stdout.as_str()), (Some(2), ""), "{}", finished.stderr);
        finished.stderr
    }

    /// The processes that a run from here started, with their commands.
    pub fn processes(&self) -> Vec<(i32, String)> {
        system::processes(self)
    }

    pub fn leftovers(&self) -> Vec<String> {
        let files = fs::read_dir(&self.temp).unwrap().map(|entry| entry.unwrap().path().display().to_string());
        self.processes().into_iter().map(|(_, command)| command.chars().take(300).collect()).chain(files).collect()
    }

    pub fn assert_clean(&self) {
        assert_eq!(self.leftovers(), [""; 0], "the run left something behind");
    }
}

impl Report {
    pub fn results(&self) -> &[Value] {
        self.json["results"].as_array().unwrap()
    }

    pub fn result(&self, fixture: &str) -> &Value {
        let found = self.results().iter().find(|result| result["fixture"] == fixture);
        found.unwrap_or_else(|| panic!("no result for {fixture}:\n{}", self.shown))
    }

    pub fn with(&self, status: &str) -> Vec<&str> {
        self.results()
            .iter()
            .filter(|result| result["status"] == status)
            .map(|result| text(&result["fixture"]))
            .collect()
    }

    pub fn causes(&self) -> Vec<&str> {
        self.json["causes"].as_array().unwrap().iter().map(text).collect()
    }

    /// The rules whose result has this field.
    pub fn having(&self, field: &str) -> Vec<&str> {
        self.results().iter().filter(|it| !it[field].is_null()).map(|it| text(&it["fixture"])).collect()
    }

    #[track_caller]
    pub fn assert(&self, fixture: &str, status: &str, summary_has: &str) {
        let result = self.result(fixture);
        assert!(result["status"] == status && text(&result["summary"]).contains(summary_has), "{result:#}");
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string"))
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}

pub fn wait_until(what: &str, mut happened: impl FnMut() -> bool) {
    let start = Instant::now();
    while !happened() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Signals a child that has not been waited for, so its pid is still its own.
#[cfg(unix)]
pub fn signal(child: &std::process::Child, signal: i32) {
    // SAFETY: kill takes no pointer.
    assert_eq!(unsafe { libc::kill(child.id().cast_signed(), signal) }, 0);
}

/// The reference runner's `styles` or `faults`.
pub fn catalogue(list: &str) -> Vec<Value> {
    let lists: Value = serde_json::from_str(&Sandbox::new().cli(&["adapters", "--json", "-"]).stdout).unwrap();
    lists[list].as_array().unwrap().clone()
}

/// The faults that need this system or shell, or that need none.
pub fn faults_needing(need: Option<&str>) -> Vec<Value> {
    catalogue("faults").into_iter().filter(|fault| fault["needs"].as_str() == need).collect()
}

/// Those that can be tried on this system, with its default shell.
pub fn faults_here() -> Vec<Value> {
    [faults_needing(None), faults_needing(Some(std::env::consts::OS))].concat()
}

/// The same few items in every run. Which ones depends on their names, so that a new item moves no others.
pub fn seeded_share(items: Vec<Value>, one_in: u8) -> Vec<Value> {
    use sha2::Digest;
    items.into_iter().filter(|item| sha2::Sha256::digest(text(&item["name"]))[0].is_multiple_of(one_in)).collect()
}

#[track_caller]
pub fn assert_conforms(report: &Report, least_passes: usize) {
    assert_eq!(
        [report.with("fail"), report.with("error"), report.having("intermittent")].concat(),
        [""; 0],
        "{}",
        report.shown
    );
    assert!(report.with("pass").len() >= least_passes, "{}", report.shown);
    assert_eq!(report.code, Some(0));
}

/// Maps over items on several threads, for work that mostly waits.
pub fn side_by_side<T: Send, R: Send>(threads: usize, items: Vec<T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    let queue = Mutex::new(items.into_iter());
    let next = || queue.lock().unwrap().next();
    std::thread::scope(|scope| {
        let workers: Vec<_> =
            (0..threads).map(|_| scope.spawn(|| std::iter::from_fn(next).map(&work).collect::<Vec<R>>())).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    })
}

/// The command for an adapter in `tests/adapters`.
pub fn adapter(script: &str) -> [String; 2] {
    // A version manager's shim would be slow, and may need the user's own HOME.
    static PYTHON: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| {
        let found = Command::new("python3").args(["-c", "import sys; print(sys.executable)"]).output();
        String::from_utf8(found.expect("these tests need python3").stdout).unwrap().trim().to_owned()
    });
    [PYTHON.clone(), in_checkout(&format!("tests/adapters/{script}"))]
}

/// Ends the host at one seeded moment, and returns how long its processes and files outlived it.
pub fn end_host_at_random(seed: u64) -> Duration {
    const FAULTS: [&str; 5] = [
        "timeout-leaves-tree",
        "no-sigkill-escalation",
        "pipe-held-after-exit",
        "runner-kills-itself",
        "orphans-after-clean-exit",
    ];
    let mut random = fastrand::Rng::with_seed(seed);
    let sandbox = Sandbox::new();
    let mut command =
        sandbox.command(if random.u8(..4) == 0 { &["explore", "--seconds", "30"] } else { &["run", "--repeat", "3"] });
    if random.u8(..4) == 0 && cfg!(target_os = "linux") {
        command.args(["--via", "env"]);
    }
    if random.bool() {
        command.args(["--fault", FAULTS[random.usize(..FAULTS.len())]]);
    }
    let mut host = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    // A quarter of the moments fall in the set-up, where the windows are narrowest.
    let window_us = if random.u8(..4) == 0 { 60_000 } else { 2_000_000 };
    std::thread::sleep(Duration::from_micros(random.u64(..window_us)));
    system::end_host(&mut host, seed);
    host.wait().unwrap();
    let ended = Instant::now();
    while !sandbox.leftovers().is_empty() && ended.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_millis(10));
    }
    assert_eq!(sandbox.leftovers(), [""; 0], "seed {seed} left something behind");
    ended.elapsed()
}

/// The fixtures that every runner's author starts with.
pub const FIRST_TWELVE: [&str; 12] = [
    "timeout-process-tree",
    "timeout-child-pipe",
    "pipe-held-after-exit",
    "runner-survives-timeout",
    "output-before-exit",
    "output-after-kill",
    "background-server-lifecycle",
    "server-survives-next-command",
    "jobs-end-with-session",
    "cwd-isolation",
    "env-boundary",
    "pty-detection",
];

pub fn only<'a>(fixtures: &[&'a str]) -> Vec<&'a str> {
    fixtures.iter().flat_map(|fixture| ["--fixture", fixture]).collect()
}

/// Builds a project with the user's own home, where the package managers keep their settings.
pub fn build_pack(sandbox: &Sandbox, folder: &str, out: &str, rust: &str) -> Finished {
    let path = std::env::join_paths(
        [rust.into()].into_iter().chain(std::env::split_paths(&std::env::var_os("PATH").unwrap())),
    )
    .unwrap();
    let mut command = Command::new(binary());
    command.arg("pack").arg("build").arg(sandbox.path(folder)).arg("--out").arg(sandbox.path(out));
    command
        .env("PATH", path)
        .env("XDG_CACHE_HOME", &sandbox.cache)
        .env("CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER", "cc")
        .env_remove("RUSTC")
        .env_remove("CARGO");
    sandbox.finish(&mut command)
}
