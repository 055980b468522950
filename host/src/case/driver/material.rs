//! Host-made data: texts, floods, variables and folders.

use std::path::Path;

use tokio::time::Instant;

use super::Case;
use super::site::WORKSPACE;
use crate::case::record::{Asked, Folder, Text, Variable};
use crate::case::verdict::{Flow, Verdict, misuse};
use crate::model::contract::scratch::{Place, Planted, Sample, Shape};
use crate::model::gap::Gap;
use crate::model::limits::Limit;
use crate::os;
use crate::probe::flood::Flood;
use crate::scratch::token;
use crate::shell::sample;
use crate::site::chores::Chore;

/// What one entry in scratch counts for.
pub const ENTRY_BYTES: u64 = 4096;

impl Case {
    pub async fn new_text(&mut self, kind: Sample) -> Flow<u32> {
        self.charge(Limit::Handles, 1)?;
        let mut bytes = sample::instance(kind);
        if kind == Sample::Prompts
            && let marker = self.end_marker().await
            && !marker.is_empty()
        {
            bytes.extend(format!("\n{marker}\n{}", token()).bytes());
        }
        Ok(self.add_text(bytes, sample::is_typeable(kind)))
    }

    pub fn new_filler(&mut self, bytes: u32, multi_line: bool) -> Flow<u32> {
        self.charge(Limit::Handles, 1)?;
        self.charge(Limit::CommandBytes, bytes.into())?;
        Ok(self.add_text(sample::filler(bytes as usize, multi_line).into(), true))
    }

    fn add_text(&mut self, bytes: Vec<u8>, typeable: bool) -> u32 {
        self.record.material.texts.add(Text { bytes, typeable, typed: false }).into()
    }

    /// A text on its way to the runner. One text can be used many times, so each use counts.
    pub fn spelled(&mut self, text: u32) -> Flow<String> {
        let material = &mut self.record.material;
        let id = material.texts.check(text)?;
        let text = &mut material.texts[id];
        if !text.typeable {
            return misuse("gave the runner a sample that is for output only");
        }
        text.typed = true;
        material.bytes_typed += text.bytes.len();
        self.budget.limits.check(Limit::CommandBytes, material.bytes_typed)?;
        Ok(String::from_utf8_lossy(&text.bytes).into_owned())
    }

    pub fn new_flood(&mut self, shape: Shape, bytes: u64) -> Flow<u32> {
        self.charge(Limit::Handles, 1)?;
        Ok(self.record.material.floods.add(Flood::new(shape, bytes)).into())
    }

    fn typeable_sample(kind: Sample) -> Flow<String> {
        if !sample::is_typeable(kind) {
            return misuse("named something with a sample that is for output only");
        }
        Ok(String::from_utf8_lossy(&sample::instance(kind)).into_owned())
    }

    pub fn add_variable(&mut self, name: String, value: String) -> Flow<u32> {
        self.charge(Limit::Handles, 1)?;
        Ok(self.record.material.variables.add(Variable { name, value }).into())
    }

    pub fn new_variable(&mut self, value: Sample) -> Flow<u32> {
        self.add_variable(token().to_uppercase(), Self::typeable_sample(value)?)
    }

    pub fn rebind(&mut self, variable: u32) -> Flow<u32> {
        self.add_variable(self.record.material.variables.get(variable)?.name.clone(), token())
    }

    pub async fn planted_variable(&mut self, kind: Planted) -> Flow<u32> {
        if kind == Planted::Dotenv {
            let text = self.stage.launcher.dotenv();
            self.write_file(Path::new(WORKSPACE).join(".env"), text).await?;
        }
        let (name, value) = self.stage.launcher.planted(kind).clone();
        let place = if kind == Planted::Dotenv { "a file .env in its folder" } else { "its environment" };
        self.record.note(Asked::ByHand(format!("Start the runner with {name}={value} in {place}.")));
        self.add_variable(name, value)
    }

    pub async fn new_folder(&mut self, place: Place) -> Flow<u32> {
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
                self.record.material.folders.get(other)?.inside.clone()
            }
        };
        let scratch = self.folder().await?;
        let unable = |what: &str, error| Verdict::Skip(format!("this system cannot make {what}: {error}"));
        let mut named = scratch.join(&real);
        if matches!(place, Place::Inside(_)) && named.as_os_str().len() > os::files::LONGEST_FOLDER {
            return Err(Verdict::Skip("the temp folder's path is too long for a process to start this far in".into()));
        }
        match place {
            Place::Workspace | Place::Missing => {}
            Place::File => self.write_file(&real, "").await?,
            Place::Outside | Place::Sibling | Place::Inside(Sample::Plain) => {
                self.chore(Chore::MakeFolder(real.clone())).await??
            }
            Place::Inside(_) => self
                .chore(Chore::MakeFolder(real.clone()))
                .await?
                .map_err(|error| unable("a folder with such a name", error))?,
            Place::LinkTo(_) => {
                let name = workspace.join(token());
                named = scratch.join(&name);
                self.chore::<()>(Chore::Link { name, folder: real.clone() })
                    .await?
                    .map_err(|error| unable("a link", error))?;
            }
            Place::Relative(_) => named = from_workspace(&real),
            Place::ThroughWorkspace(_) => named = scratch.join(workspace).join(from_workspace(&real)),
        }
        let from_project = match named.strip_prefix(&scratch) {
            Ok(_) if place == Place::Workspace => ".".into(),
            Ok(inside) => from_workspace(inside),
            Err(_) => named.clone(),
        };
        let folder = Folder { named, from_project, place, real: scratch.join(&real), inside: real };
        Ok(self.record.material.folders.add(folder).into())
    }

    pub async fn remove(&mut self, folder: u32) -> Flow {
        self.needs_own_folder()?;
        let folder = self.record.material.folders.check(folder)?;
        self.record.note(Asked::Removal(folder));
        let real = self.record.material.folders[folder].inside.clone();
        let removed = self.chore(Chore::RemoveFolder(real)).await?;
        removed.map_err(|error| Verdict::Skip(format!("this system cannot remove the folder now: {error}")))
    }

    pub async fn strays(&mut self) -> Flow<u32> {
        self.needs_own_folder()?;
        let mut strays: Vec<String> = self.chore(Chore::List(WORKSPACE.into())).await??;
        let is_ours = |name: &str| {
            name == ".env"
                || self.record.material.folders.iter().any(|folder| folder.named.file_name() == Some(name.as_ref()))
        };
        strays.retain(|name| !is_ours(name));
        if let Some(first) = strays.first() {
            self.record.host_did(Instant::now(), format!("found {first} in the workspace"));
        }
        if strays.is_empty() && self.record.declares.project_elsewhere {
            return Err(Verdict::lacking(
                Gap::ProjectElsewhere,
                "the product's own project folder is not the session's",
            ));
        }
        Ok(strays.len() as u32)
    }

    pub fn folder_name(&self, folder: u32) -> Flow<String> {
        Ok(self.record.material.folders.get(folder)?.named.display().to_string())
    }
}
