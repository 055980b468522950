//! Starts runners, each from a clean slate.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{env, io};

use tokio::time::{sleep, timeout};

use super::catalogue::{KILL_PRODUCT, Product, SHIMS};
use super::connection::{Connection, Down, Incoming, Trace, labelled};
use super::forks::Forks;
use super::machine::Machine;
use super::spec::{Argument, RunnerSpec};
use crate::model::contract::scratch::Planted;
use crate::model::contract::types::{Signal, System};
use crate::model::declares::{Dialect, Provenance, TimeoutScope};
use crate::model::protocol::{self, Identity, Initialize, Request};
use crate::os::{self, Exit, FileId, Program, Terminal};
use crate::scratch::{Scratch, token};
use crate::shell::everyday::vocabulary::{INHERITED, awkward_variables};
use crate::site::Site;
use crate::site::entering::{self, Entrance};
use crate::warden::handle::{Custody, Pipes, Started, Warden};

/// How long a runner may take to answer `initialize` or `open`. Some products need ten seconds when idle.
pub const START: Duration = Duration::from_secs(90);
/// The name of a runner's temp folder in its scratch folder.
pub const TEMP: &str = "tmp";
/// The exit code with which Windows says that there is no such program.
const NOT_INSTALLED: i32 = 9009;

/// A runner that has answered `initialize`. Dropping it ends it.
pub struct Runner {
    /// Its label in the trace.
    pub name: String,
    pub connection: Connection,
    pub warden: Warden,
    pub identity: Identity,
    pub folder: Scratch,
    pub terminal: Option<Terminal>,
    pub stdin: Option<FileId>,
    pub site: Arc<Site>,
}

#[derive(Debug, thiserror::Error)]
#[error("{problem}")]
pub struct StartError {
    pub problem: String,
    pub log: String,
}

impl From<io::Error> for StartError {
    fn from(error: io::Error) -> Self {
        Self { problem: format!("cannot start the runner: {error}"), log: String::new() }
    }
}

pub struct Launcher {
    spec: RunnerSpec,
    custody: Custody,
    descriptor_limit: Option<u64>,
    trace: Option<Trace>,
    started: AtomicU32,
    identity: OnceLock<Identity>,
    planted: [(String, String); 3],
    pub root: Scratch,
    /// The probe on this machine.
    pub probe: PathBuf,
    /// The site that the user named, or else this machine.
    site: Arc<Site>,
    /// Two bare names of the probe in the first folder of every runner's `PATH`: of the program, and of a wrapper.
    stubs: [String; 2],
    foreign_shell: PathBuf,
    forks: OnceLock<Arc<Forks>>,
}

impl Launcher {
    pub fn new(
        spec: RunnerSpec,
        root: Scratch,
        named_site: Option<Site>,
        custody: Custody,
        descriptor_limit: Option<u64>,
        trace: Option<Trace>,
    ) -> io::Result<Self> {
        let stubs = [token(), token()];
        let here = Site::here(Scratch::open(root.path())?, &custody.binary)?;
        let (probe, site) = (here.probe.clone(), Arc::new(named_site.unwrap_or(here)));
        os::files::link_program(&probe, &root.child("bin")?.join(&stubs[0]))?;
        os::files::wrap_program(&probe, &root.join("bin").join(&stubs[1]))?;
        // Under another name this program refuses `-c`, as a shell of another language would refuse the text.
        let foreign_shell = os::files::link_program(&probe, &root.join("fish"))?;
        if spec.arguments.iter().any(|argument| matches!(argument, Argument::Shim(_))) {
            let shims = root.child("shims")?;
            SHIMS.iter().try_for_each(|(name, source)| shims.dir().write(name, source))?;
        }
        let variable = |suffix: &str| (token().to_uppercase() + suffix, token());
        let planted = [variable(""), variable("_API_KEY"), variable("")];
        let (started, identity) = (AtomicU32::new(0), OnceLock::new());
        Ok(Self {
            spec,
            custody,
            descriptor_limit,
            trace,
            started,
            identity,
            planted,
            root,
            probe,
            site,
            stubs,
            foreign_shell,
            forks: OnceLock::new(),
        })
    }

    /// The first runner's answer, with the user's declarations.
    pub fn identity(&self) -> Option<&Identity> {
        self.identity.get()
    }

    /// Whether the user has declared this key.
    pub fn is_users(&self, key: &str) -> bool {
        self.spec.declares.as_ref().is_some_and(|given| given.contains_key(key))
    }

    /// This program.
    pub fn binary(&self) -> &std::path::Path {
        &self.custody.binary
    }

    /// The site of every runner, unless each has its own.
    pub fn common_site(&self) -> Option<&Arc<Site>> {
        Some(&self.site).filter(|site| site.name.is_some() || self.identity.get().is_none_or(|it| it.via.is_none()))
    }

    /// The bare name that starts the probe. Only Windows' own shells are sure to find a wrapper.
    pub fn stub(&self, dialect: Dialect) -> &str {
        &self.stubs[usize::from(matches!(dialect, Dialect::Cmd | Dialect::Powershell))]
    }

    /// A planted variable's name and value.
    pub fn planted(&self, kind: Planted) -> &(String, String) {
        &self.planted[kind as usize]
    }

    /// The text of a `.env` file.
    pub fn dotenv(&self) -> String {
        let (name, value) = self.planted(Planted::Dotenv);
        format!("{name}={value}\n")
    }

    /// What to send a runner's process so that the runner's own program gets `signal`.
    pub fn carrier_of(&self, signal: Signal) -> Signal {
        if signal == Signal::Kill && self.is_bridge() && os::can_send(KILL_PRODUCT) { KILL_PRODUCT } else { signal }
    }

    /// Whether the adapter starts a whole product as its child.
    pub fn is_bridge(&self) -> bool {
        self.spec.product().is_some()
    }

    /// Whether the adapter finds the output by itself in results of any shape, and can be told where it is.
    pub fn reads_any_result(&self) -> bool {
        matches!(self.spec.product(), Some(Product::Mcp | Product::Agent | Product::Library))
    }

    /// Whether the user gave runners this variable.
    pub fn passes(&self, name: &str) -> bool {
        self.spec.env.contains_key(name)
    }

    /// Has later runners forked from one import, if this is a Python runner for which that changes nothing.
    pub async fn import_once(&self) -> Option<()> {
        let is_python_shim = |argument: &Argument| matches!(argument, Argument::Shim(name) if name.ends_with(".py"));
        let shim = self.spec.arguments.iter().position(is_python_shim)?;
        // A bridge fills placeholders in as it starts its shim.
        let has_placeholder = self.spec.env.values().any(|value| value.contains('{'));
        if os::SYSTEM != System::Linux || self.spec.may_start_site || has_placeholder {
            return None;
        }
        let folder = self.root.child("importer").ok()?;
        let program = self.program(&folder, &Machine::default()).ok()?;
        let forks = Forks::start(program, (shim, self.is_bridge()), &self.spec.options, (folder, self.custody.clone()));
        self.forks.set(timeout(START, forks).await.ok()??.into()).ok()
    }

    pub async fn start(&self, machine: &Machine) -> Result<Runner, StartError> {
        let number = self.started.fetch_add(1, Ordering::Relaxed) + 1;
        let name = format!("r{number}");
        let folder = self.root.child(&name)?;
        let terminal = machine.has_terminal.then(|| Terminal::open(24, 80)).transpose()?;
        let mut program = self.program(&folder, machine)?;
        program.terminal = terminal.as_ref().map(|terminal| terminal.path().to_owned());
        let forks = self.forks.get().filter(|forks| forks.suit(machine) && !machine.has_own_import).cloned();
        let (launched, own_folder, custody) = (program.clone(), self.root.child(&name)?, self.custody.clone());
        // A case can be called off at any moment, and the importer's answer must still be read.
        let launch = tokio::spawn(async move {
            let start = async |warden: [String; 3]| match &forks {
                Some(forks) if let Ok(forked) = forks.fork(&launched, warden.clone()).await => Ok(forked),
                _ => Started::spawn(&warden),
            };
            Warden::launch_by(launched.clone(), own_folder, custody, start).await
        });
        let (warden, pipes) = launch.await.map_err(io::Error::other)??;
        if self.identity.get().map_or(self.spec.may_start_site, |identity| identity.via.is_some()) {
            warden.allow_time_to_end();
        }
        let stdin = os::host::pipe_id(&pipes.stdin);
        let trace = self.trace.clone().map(|trace| labelled(trace, name.clone()));
        let mut connection = Connection::new(pipes, warden.exit(), trace);
        let started = async {
            let identity = self.initialize(&mut connection).await?;
            identity.via.iter().for_each(|_| warden.allow_time_to_end());
            Ok((self.site_of(&identity, program).await?, identity))
        };
        match started.await {
            Ok((site, identity)) => Ok(Runner { name, connection, warden, identity, folder, terminal, stdin, site }),
            Err(problem) => {
                // Its last words come on another pipe, and may be a moment behind.
                sleep(Duration::from_millis(50)).await;
                Err(StartError { problem, log: connection.log() })
            }
        }
    }

    /// A runner's own site is entered with that runner's variables.
    async fn site_of(&self, identity: &Identity, runner: Program) -> Result<Arc<Site>, String> {
        if let Some(site) = self.common_site() {
            return Ok(Arc::clone(site));
        }
        let entrance = Entrance {
            command: identity.via.clone().ok_or("`initialize` gave no `via`, as the first runner's did")?,
            env: runner.env,
            cwd: runner.cwd,
            descriptor_limit: runner.descriptor_limit,
            helper: self.spec.helper.clone(),
            is_runners: true,
        };
        let folder = self.root.child(token()).map_err(|error| error.to_string())?;
        entering::enter(entrance, folder, self.custody.clone()).await.map(Arc::new)
    }

    /// Starts a hidden mode of this binary just as a runner is started.
    pub async fn start_own(&self, mode: &str) -> io::Result<(Warden, Pipes)> {
        let folder = self.root.child(token())?;
        let program = Program {
            path: self.custody.binary.clone(),
            arguments: vec![mode.into()],
            ..self.program(&folder, &Machine::default())?
        };
        Warden::launch(program, folder, self.custody.clone()).await
    }

    /// Every runner's `PATH`.
    pub fn path(&self) -> io::Result<String> {
        let given = self.spec.env.get("PATH").cloned().or_else(|| env::var("PATH").ok()).unwrap_or_default();
        let path = env::join_paths(std::iter::once(self.root.join("bin")).chain(env::split_paths(&given)));
        Ok(path.map_err(io::Error::other)?.to_string_lossy().into_owned())
    }

    fn program(&self, folder: &Scratch, machine: &Machine) -> io::Result<Program> {
        let (home, temp) = (machine.home_in(folder)?, folder.child(TEMP)?);
        home.dir().write(".env", self.dotenv())?;

        let passed =
            os::host::PASSED_VARIABLES.iter().filter_map(|&name| Some((name.to_owned(), env::var(name).ok()?)));
        let mut env: BTreeMap<String, String> = passed.collect();
        env.extend(
            os::host::scratch_variables(home.path(), temp.path()).into_iter().map(|(name, value)| (name.into(), value)),
        );
        env.extend([Planted::Ordinary, Planted::Secret].map(|kind| self.planted(kind).clone()));
        if os::SYSTEM != System::Windows {
            env.extend(awkward_variables(INHERITED));
        }
        if self.is_bridge() {
            // By itself Node keeps compiled code in the temp folder, if at all, and each runner has a new one.
            env.insert("NODE_COMPILE_CACHE".into(), self.root.join("compiled").display().to_string());
        }
        env.extend(self.spec.env.clone());
        env.insert("PATH".into(), self.path()?);
        machine.adjust(&mut env, folder, &self.foreign_shell)?;

        let argument = |argument: &Argument| match argument {
            Argument::Text(text) => text.clone(),
            Argument::Shim(name) => self.root.join("shims").join(name).display().to_string(),
        };
        Ok(Program {
            path: self.spec.program.clone().unwrap_or_else(|| self.custody.binary.clone()),
            arguments: self.spec.arguments.iter().map(argument).collect(),
            env: env.into_iter().collect(),
            cwd: self.spec.cwd.clone().unwrap_or_else(|| home.path().to_owned()),
            terminal: None,
            descriptor_limit: self.descriptor_limit,
        })
    }

    fn with_users_declarations(&self, result: serde_json::Value) -> Result<Identity, String> {
        let says_grace = !result["declares"]["killGraceMs"].is_null();
        let mut identity: Identity = protocol::decode("initialize", result)?;
        let given = self.spec.declares.clone().unwrap_or_default();
        let declares = identity.declares.with(&given).map_err(|error| error.to_string())?;
        let may_have_timeout = identity.guesses.iter().any(|guess| guess.about == "timeout");
        // An adapter that says where its declarations come from has offered all that it can act on.
        if let Some(key) = declares.beyond(&identity.declares)
            && !identity.sources.is_empty()
            && (key != "timeout" || !may_have_timeout)
        {
            let advice = "Leave that out, or name the tool or the parameter for it with --option";
            return Err(format!("`{key}` is declared, but no way to send that to this runner was found. {advice}"));
        }
        identity.declares = declares;
        identity.sources.extend((!says_grace).then(|| ("killGraceMs".into(), Provenance::Unknown)));
        identity.sources.retain(|key, _| !given.contains_key(key));
        identity.guesses.retain(|guess| {
            guess.about == "timeout"
                && identity.declares.timeout_scope != TimeoutScope::Fixed
                && given.get("timeout").is_none_or(|it| it != "none")
                || guess.declares.keys().all(|key| !given.contains_key(key))
        });
        Ok(identity)
    }

    async fn initialize(&self, connection: &mut Connection) -> Result<Identity, String> {
        connection.send(&Request::Initialize(Initialize {
            protocol: protocol::VERSION,
            probe: self.site.probe.display().to_string(),
            options: self.spec.options.clone(),
            share: if self.site.is_shared() {
                self.site.root().parent().map(|it| it.display().to_string())
            } else {
                None
            },
            earlier: self.identity.get().map(|first| Box::new(Identity { via: None, ..first.clone() })),
        }));
        let identity: Identity = match timeout(START, connection.next()).await {
            Ok(Incoming::Reply { result: Ok(result), .. }) => self.with_users_declarations(result)?,
            Ok(Incoming::Reply { result: Err(refusal), .. }) => return Err(format!("`initialize` failed: {refusal}")),
            Ok(Incoming::Oversized) => return Err("the reply to `initialize` is far too long".into()),
            Ok(Incoming::Down(Down::Exited(Exit::Code(NOT_INSTALLED)))) => {
                return Err(format!(
                    "the program exited with code {NOT_INSTALLED}, as the Microsoft Store's stand-in for Python does. \
                     Install the program, or give its path after `--`"
                ));
            }
            Ok(Incoming::Down(down)) => return Err(format!("{down} before it answered `initialize`")),
            Err(_) => {
                return Err(format!(
                    "no reply to `initialize` in {} s. Is stdout flushed after each line?",
                    START.as_secs()
                ));
            }
        };
        if identity.protocol != protocol::VERSION {
            return Err(format!(
                "the adapter speaks protocol {}, and this suite speaks {}",
                identity.protocol,
                protocol::VERSION
            ));
        }
        identity.declares.check()?;
        self.identity.get_or_init(|| identity.clone());
        Ok(identity)
    }
}
