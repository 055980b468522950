//! The site: where commands run. It is this machine, a sandbox that mounts one folder, or whatever a command can enter.

pub mod chores;
pub mod entering;
pub mod far;
pub mod frames;
pub mod helpers;
pub mod talk;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde::de::DeserializeOwned;

use self::chores::Chore;
use self::far::Far;
use self::talk::Ask;
use crate::os;
use crate::scratch::Scratch;

/// The probe's name in a site's root.
const PROBE: &str = "probe";

/// The site that the user has named.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Choice {
    #[default]
    Here,
    Share(PathBuf),
    Via(String),
}

pub struct Site {
    root: PathBuf,
    /// The path that commands start a probe by. It says nothing about the user.
    pub probe: PathBuf,
    /// How reports name it, unless it is this machine.
    pub name: Option<String>,
    way: Way,
}

enum Way {
    Here(Scratch),
    Shared { scratch: Scratch, is_open_to_all: AtomicBool },
    Far(Far),
}

impl Site {
    /// The helper starts sooner than `binary` does, so it is the probe wherever it can run.
    pub fn here(scratch: Scratch, binary: &Path) -> io::Result<Self> {
        let probe = match helpers::for_this_machine() {
            Some(helper) if os::files::allows_programs(scratch.path()) => {
                os::files::write_program(&scratch.join(PROBE), helper)?
            }
            _ => os::files::place_program(binary, &scratch.join(PROBE))?,
        };
        Ok(Self { root: scratch.path().to_owned(), probe, name: None, way: Way::Here(scratch) })
    }

    /// `scratch` is in the shared folder.
    pub fn shared(scratch: Scratch, helper: &[u8]) -> io::Result<Self> {
        Ok(Self {
            root: scratch.path().to_owned(),
            probe: os::files::write_program(&scratch.join(PROBE), helper)?,
            name: Some("a sandbox that mounts a shared folder".into()),
            way: Way::Shared { scratch, is_open_to_all: false.into() },
        })
    }

    fn beyond(far: Far, name: String) -> Self {
        let root = far.greeting.root.clone();
        Self { probe: root.join(PROBE), root, name: Some(name), way: Way::Far(far) }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn is_shared(&self) -> bool {
        matches!(self.way, Way::Shared { .. })
    }

    pub fn far(&self) -> Option<&Far> {
        if let Way::Far(far) = &self.way { Some(far) } else { None }
    }

    /// What a round trip to the site takes.
    pub fn delay(&self) -> Duration {
        self.far().map_or(Duration::ZERO, |far| far.delay)
    }

    /// Why the site can no longer be reached, once that is so.
    pub fn loss(&self) -> Option<String> {
        self.far()?.loss()
    }

    /// For a shared folder whose sandbox runs commands as another user. False if there is nothing more to open.
    pub fn open_to_all(&self) -> bool {
        matches!(&self.way, Way::Shared { is_open_to_all, .. } if !is_open_to_all.swap(true, Ordering::Relaxed))
            && os::files::let_others_through(&self.root).is_ok()
    }

    /// Call it when something has been added to a case's folder.
    pub fn note_new_files(&self, folder: &str) {
        if let Way::Shared { scratch, is_open_to_all } = &self.way
            && is_open_to_all.load(Ordering::Relaxed)
            && let Ok(folder) = scratch.child(folder)
        {
            folder.open_to_all();
        }
    }

    /// Does a chore in a case's folder.
    pub async fn perform<T: DeserializeOwned>(&self, folder: &str, chore: Chore) -> io::Result<T> {
        let adds_files = matches!(chore, Chore::MakeFolder(_) | Chore::Write(..) | Chore::LayOut(_));
        let done = match &self.way {
            Way::Far(far) => return far.ask(Ask::Chore(folder.into(), chore)).await,
            _ if chore.may_wait() => {
                let (root, folder) = (Scratch::open(&self.root)?, folder.to_owned());
                tokio::task::spawn_blocking(move || chores::perform(&root, &folder, chore)).await??
            }
            Way::Here(scratch) | Way::Shared { scratch, .. } => chores::perform(scratch, folder, chore)?,
        };
        if adds_files {
            self.note_new_files(folder);
        }
        Ok(serde_json::from_value(done)?)
    }
}
