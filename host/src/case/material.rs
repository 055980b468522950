//! Host-made data: texts, floods, variables and folders.

use std::path::{Path, PathBuf};

use super::{Case, Flow, Id, Verdict, misuse};
use crate::model::contract::scratch::{Place, Planted, Sample, Shape};
use crate::model::limits::Limit;
use crate::os;
use crate::probe::flood::Flood;
use crate::scratch::{Scratch, token};
use crate::shell::sample;

const WORKSPACE: &str = "work";
/// What one entry in scratch counts for.
pub const ENTRY_BYTES: u64 = 4096;

pub struct Text {
    pub bytes: Vec<u8>,
    /// It may go in a command, and not only in output.
    typeable: bool,
    /// It has been given to the runner, which could echo it back without running anything.
    pub typed: bool,
}

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub value: String,
}

pub struct Folder {
    /// As the runner is given it.
    pub named: PathBuf,
    /// Where that leads, from the case's folder.
    pub real: PathBuf,
}

impl Case {
    /// The case's folder, made when it is first needed.
    pub(super) fn scratch(&mut self) -> Flow<&Scratch> {
        let folder = match self.folder.take() {
            Some(folder) => folder,
            None => {
                let folder = self.stage.launcher.root.child(token())?;
                folder.dir().create_dir(WORKSPACE)?;
                folder
            }
        };
        Ok(self.folder.insert(folder))
    }

    pub fn new_text(&mut self, kind: Sample) -> Flow<Id> {
        self.charge(Limit::Handles, 1)?;
        Ok(self.texts.add(Text { bytes: sample::instance(kind), typeable: sample::is_typeable(kind), typed: false }))
    }

    pub fn new_filler(&mut self, bytes: u32, multi_line: bool) -> Flow<Id> {
        self.charge(Limit::Handles, 1)?;
        self.charge(Limit::CommandBytes, bytes.into())?;
        Ok(self.texts.add(Text {
            bytes: sample::filler(bytes as usize, multi_line).into(),
            typeable: true,
            typed: false,
        }))
    }

    /// A text that is about to be given to the runner.
    pub(super) fn typed(&mut self, id: Id) -> Flow<String> {
        if !self.texts.get(id)?.typeable {
            return misuse("gave the runner a sample that is for output only");
        }
        self.texts[id].typed = true;
        Ok(String::from_utf8_lossy(&self.texts[id].bytes).into_owned())
    }

    pub fn new_flood(&mut self, shape: Shape, bytes: u64) -> Flow<Id> {
        self.charge(Limit::Handles, 1)?;
        Ok(self.floods.add(Flood::new(shape, bytes)))
    }

    fn typeable_sample(kind: Sample) -> Flow<String> {
        if !sample::is_typeable(kind) {
            return misuse("named something with a sample that is for output only");
        }
        Ok(String::from_utf8_lossy(&sample::instance(kind)).into_owned())
    }

    fn add_variable(&mut self, name: String, value: String) -> Flow<Id> {
        self.charge(Limit::Handles, 1)?;
        Ok(self.variables.add(Variable { name, value }))
    }

    pub fn new_variable(&mut self, value: Sample) -> Flow<Id> {
        self.add_variable(token().to_uppercase(), Self::typeable_sample(value)?)
    }

    pub fn rebind(&mut self, variable: Id) -> Flow<Id> {
        self.add_variable(self.variables.get(variable)?.name.clone(), token())
    }

    pub fn planted_variable(&mut self, kind: Planted) -> Flow<Id> {
        if kind == Planted::Dotenv {
            let text = self.stage.launcher.dotenv();
            self.scratch()?.dir().write(Path::new(WORKSPACE).join(".env"), text)?;
        }
        let (name, value) = self.stage.launcher.planted(kind).clone();
        self.add_variable(name, value)
    }

    pub fn new_folder(&mut self, place: Place) -> Flow<Id> {
        self.charge(Limit::Handles, 1)?;
        self.charge(Limit::ScratchBytes, ENTRY_BYTES)?;
        let workspace = Path::new(WORKSPACE);
        let from_workspace = |real: &Path| {
            real.strip_prefix(workspace)
                .map_or_else(|_| Path::new("..").join(real), |inside| Path::new(".").join(inside))
        };
        let real = match place {
            Place::Workspace => workspace.to_owned(),
            Place::Inside(name) => workspace.join(Self::typeable_sample(name)?),
            Place::Missing | Place::File => workspace.join(token()),
            Place::Outside => token().into(),
            Place::Sibling => format!("{WORKSPACE}-{}", token()).into(),
            Place::LinkTo(other) | Place::Relative(other) | Place::ThroughWorkspace(other) => {
                self.folders.get(other)?.real.clone()
            }
        };
        let scratch = self.scratch()?;
        let unable = |what: &str, error| Verdict::Skip(format!("this system cannot make {what}: {error}"));
        let mut named = scratch.join(&real);
        if matches!(place, Place::Inside(_)) && named.as_os_str().len() > os::files::LONGEST_FOLDER {
            return Err(Verdict::Skip("the temp folder's path is too long for a process to start this far in".into()));
        }
        match place {
            Place::Workspace | Place::Missing => {}
            Place::File => scratch.dir().write(&real, "")?,
            Place::Outside | Place::Sibling | Place::Inside(Sample::Plain) => scratch.dir().create_dir(&real)?,
            Place::Inside(_) => {
                scratch.dir().create_dir(&real).map_err(|error| unable("a folder with such a name", error))?
            }
            Place::LinkTo(_) => {
                named = scratch.join(workspace).join(token());
                os::files::link_folder(&scratch.join(&real), &named).map_err(|error| unable("a link", error))?;
            }
            Place::Relative(_) => named = from_workspace(&real),
            Place::ThroughWorkspace(_) => named = scratch.join(workspace).join(from_workspace(&real)),
        }
        Ok(self.folders.add(Folder { named, real }))
    }

    pub fn remove(&mut self, folder: Id) -> Flow {
        let real = self.folders.get(folder)?.real.clone();
        let removed = self.scratch()?.dir().remove_dir_all(real);
        removed.map_err(|error| Verdict::Skip(format!("this system cannot remove the folder now: {error}")))
    }

    pub fn strays(&mut self) -> Flow<u32> {
        let entries = self.scratch()?.dir().read_dir(WORKSPACE)?;
        let is_ours = |name: &std::ffi::OsStr| {
            name == ".env" || self.folders.items.iter().any(|folder| folder.named.file_name() == Some(name))
        };
        let strays: Vec<_> = entries.flatten().map(|entry| entry.file_name()).filter(|name| !is_ours(name)).collect();
        if let Some(first) = strays.first() {
            self.note_host(format!("found {} in the workspace", first.display()));
        }
        Ok(strays.len() as u32)
    }

    pub(super) fn folder_name(&self, folder: Id) -> Flow<String> {
        Ok(self.folders.get(folder)?.named.display().to_string())
    }
}
