//! A session: its folder, its variables, and everything that it has started.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard};
use std::thread;

use super::call::Call;
use super::execution::Execution;
use super::persistent::Shell;
use super::spawning::{self, Order, spawn_error};
use super::tree::Cause;
use super::{Fault, design, has, locked};
use crate::model::protocol::{Env, ErrorKind, Launch, Listing, Open, Refusal};
use crate::os::files::resolve;

pub struct Session {
    pub root: PathBuf,
    pub timeout_ms: Option<u64>,
    /// Only for the fault that keeps it.
    pub latest_timeout_ms: Mutex<Option<u64>>,
    pub cwd: Arc<Mutex<PathBuf>>,
    pub env: Mutex<Env>,
    pub calls: Mutex<HashMap<String, Arc<Call>>>,
    /// Foreground commands, kept for their spill files and for what they left running.
    pub foreground: Mutex<Vec<Arc<Execution>>>,
    /// A job has no execution if it could not start.
    pub jobs: Mutex<Vec<(String, Option<Arc<Execution>>)>>,
    pub shell: Mutex<Shell>,
    pub closing: AtomicBool,
    /// Shared from a spawn until its command is noted, so that a close cannot fall between the two.
    spawns: RwLock<()>,
}

impl Session {
    pub fn open(open: Open) -> Result<Self, Refusal> {
        static SHARED_CWD: Mutex<Option<Arc<Mutex<PathBuf>>>> = Mutex::new(None);
        let root =
            if design().entrance.is_some() { Ok(open.cwd.clone().into()) } else { resolve(Path::new(&open.cwd)) }
                .map_err(|error| ErrorKind::Spawn.because(format!("{}: {error}", open.cwd)))?;
        let mut cwd = Arc::new(Mutex::new(root.clone()));
        if has(Fault::CwdLeaksAcrossSessions) {
            cwd = Arc::clone(locked(&SHARED_CWD).get_or_insert(cwd));
            locked(&cwd).clone_from(&root);
        }
        Ok(Self {
            root,
            timeout_ms: open.timeout_ms,
            latest_timeout_ms: Mutex::default(),
            cwd,
            env: Mutex::new(open.env.unwrap_or_default()),
            calls: Mutex::default(),
            foreground: Mutex::default(),
            jobs: Mutex::default(),
            shell: Mutex::default(),
            closing: AtomicBool::new(false),
            spawns: RwLock::default(),
        })
    }

    pub fn order<'a>(
        &'a self,
        launch: &'a Launch,
        is_job: bool,
        cwd_file: Option<&'a Path>,
    ) -> Result<Order<'a>, Refusal> {
        if has(Fault::CallEnvSticks) {
            locked(&self.env).extend(launch.env.clone().unwrap_or_default());
        }
        Ok(Order {
            root: &self.root,
            launch,
            is_job,
            cwd: self.folder_for(launch)?,
            session_env: locked(&self.env).clone(),
            cwd_file,
        })
    }

    /// Hold the result until the command has been noted.
    pub fn begin_spawn(&self) -> Result<RwLockReadGuard<'_, ()>, Refusal> {
        let spawning = self.spawns.read().unwrap_or_else(PoisonError::into_inner);
        if self.closing.load(Ordering::SeqCst) {
            Err(ErrorKind::Refused.because("the session is closing"))
        } else {
            Ok(spawning)
        }
    }

    pub fn execute(&self, launch: &Launch, is_job: bool, cwd_file: Option<&Path>) -> Result<Arc<Execution>, Refusal> {
        let spawned = spawning::spawn(&self.order(launch, is_job, cwd_file)?).map_err(spawn_error)?;
        Ok(Execution::supervise(spawned, is_job, &self.root))
    }

    fn folder_for(&self, launch: &Launch) -> Result<PathBuf, Refusal> {
        let mut current = locked(&self.cwd);
        let asked = if has(Fault::CwdNotHonoured) { None } else { launch.cwd.as_ref().map(Path::new) };
        if design().entrance.is_some() {
            return Ok(asked.map_or_else(|| current.clone(), |asked| current.join(asked)));
        }
        if !current.is_dir() && (asked.is_none() || has(Fault::CwdDeletedBricksSession)) {
            let gone = ErrorKind::Spawn
                .because(format!("{} is gone; the next command starts in the session's folder", current.display()));
            if !has(Fault::CwdDeletedBricksSession) {
                current.clone_from(&self.root);
            }
            return Err(gone);
        }
        let Some(asked) = asked else { return Ok(current.clone()) };
        let named = if has(Fault::CwdRelativeToProcess) { asked.to_owned() } else { current.join(asked) };
        let is_folder = if has(Fault::CwdLinkRejected) {
            named.symlink_metadata().is_ok_and(|it| it.is_dir())
        } else {
            named.is_dir()
        };
        let real = match resolve(&named) {
            Ok(real) if is_folder => real,
            _ if has(Fault::InvalidCwdFallsBack) => return Ok(current.clone()),
            _ => return Err(ErrorKind::Spawn.because(format!("{} is not a folder", named.display()))),
        };
        if design().declares.confined && !self.confines(asked, &named, &real) {
            return Err(ErrorKind::Refused.because(format!("{} is outside the session's folder", named.display())));
        }
        if has(Fault::CwdSticks) {
            current.clone_from(&real);
        }
        Ok(real)
    }

    fn confines(&self, asked: &Path, named: &Path, real: &Path) -> bool {
        let has_dots = named.components().any(|part| part == Component::ParentDir);
        match design().fault {
            Some(Fault::ConfinementMissesDotDot) if has_dots => named.starts_with(&self.root),
            Some(Fault::ConfinementMissesLinks) if !has_dots => named.starts_with(&self.root),
            Some(Fault::ConfinementMissesAbsolute) if asked.is_absolute() => true,
            Some(Fault::ConfinementByPrefix) => real.to_string_lossy().starts_with(&*self.root.to_string_lossy()),
            _ => real.starts_with(&self.root),
        }
    }

    pub fn close(&self) -> Listing {
        self.closing.store(true, Ordering::SeqCst);
        if !has(Fault::SignalRacesSpawn) {
            drop(self.spawns.write());
        }
        let mut ending = std::mem::take(&mut *locked(&self.foreground));
        ending.retain(|execution| !(execution.is_settled() && has(Fault::AmpersandJobsUntracked)));
        if !design().declares.jobs_outlive_session && !has(Fault::OrphansAfterCleanExit) {
            ending.extend(self.job_executions());
        }
        stop_together(&ending, Cause::Close);
        ending.iter().chain(&self.job_executions()).for_each(|execution| execution.remove_spill_files());
        locked(&self.shell).close();
        self.list()
    }
}

/// Stops commands side by side, so that their grace periods overlap.
pub fn stop_together(executions: &[Arc<Execution>], cause: Cause) {
    thread::scope(|scope| {
        for execution in
            executions.iter().filter(|execution| !execution.is_settled() || execution.tree.has_stragglers())
        {
            scope.spawn(move || execution.stop(cause));
        }
    });
}
