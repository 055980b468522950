//! The files that commands write: checked before any work, and replaced whole or not at all.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::console::Console;
use crate::os;

pub enum Destination {
    Stdout,
    File(PathBuf),
    /// Something that cannot be replaced, such as `/dev/null` or a pipe.
    Device(PathBuf),
}

fn unwritable(path: &Path, why: impl std::fmt::Display) -> String {
    format!("cannot write {}: {why}. Name a file in a folder that exists and that you can write to", path.display())
}

fn draft_beside(path: &Path) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".shell-contract-");
    if let Some(permissions) =
        fs::metadata(path).ok().map(|old| old.permissions()).or_else(os::files::ordinary_permissions)
    {
        builder.permissions(permissions);
    }
    // The error would name the draft, which means nothing to the user.
    builder.tempfile_in(path.parent().unwrap_or(Path::new("."))).map_err(|error| error.kind().into())
}

impl Destination {
    pub fn check(path: &Path) -> Result<Self, String> {
        if path == Path::new("-") || path == Path::new("/dev/stdout") {
            return Ok(Self::Stdout);
        }
        match fs::metadata(path) {
            Ok(existing) if existing.is_dir() => return Err(unwritable(path, "it is a folder")),
            Ok(existing) if !existing.is_file() => return Ok(Self::Device(path.to_owned())),
            Ok(_) => drop(fs::OpenOptions::new().append(true).open(path).map_err(|error| unwritable(path, error))?),
            Err(_) if path.as_os_str().to_string_lossy().ends_with(std::path::is_separator) => {
                return Err(unwritable(path, "it names a folder"));
            }
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(unwritable(path, error)),
            Err(_) => {}
        }
        let target =
            os::files::resolve(path).or_else(|_| std::path::absolute(path)).map_err(|error| unwritable(path, error))?;
        draft_beside(&target).map_err(|error| unwritable(path, error))?;
        Ok(Self::File(target))
    }

    pub fn write(&self, content: impl AsRef<[u8]>) -> Result<(), String> {
        let content = content.as_ref();
        match self {
            Self::Stdout => match io::stdout().write_all(content).and_then(|()| io::stdout().flush()) {
                Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                    Err(format!("cannot write to stdout: {error}"))
                }
                _ => Ok(()),
            },
            Self::Device(path) => fs::write(path, content).map_err(|error| unwritable(path, error)),
            Self::File(path) => {
                let replace = || {
                    let mut draft = draft_beside(path)?;
                    draft.write_all(content)?;
                    draft.as_file().sync_all()?;
                    io::Result::Ok(draft.persist(path)?)
                };
                replace().map(drop).map_err(|error| unwritable(path, error))
            }
        }
    }
}

/// Each destination that the user named, with what goes there.
pub struct Outputs<F>(Vec<(Destination, F)>);

impl<F> Outputs<F> {
    /// `inputs` are files that the command reads, which it must not write over.
    pub fn check<'a>(
        named: impl IntoIterator<Item = (&'a Option<PathBuf>, F)>,
        inputs: &[PathBuf],
    ) -> Result<Self, String> {
        let mut taken: Vec<Option<PathBuf>> = inputs
            .iter()
            .filter_map(|input| os::files::resolve(input).or_else(|_| std::path::absolute(input)).ok())
            .map(Some)
            .collect();
        let mut outputs = Vec::new();
        for (path, format) in named {
            let Some(path) = path else { continue };
            let destination = Destination::check(path)?;
            let place = match &destination {
                Destination::Stdout => Some(None),
                Destination::File(file) => Some(Some(file.clone())),
                Destination::Device(_) => None,
            };
            if place.as_ref().is_some_and(|place| taken.contains(place)) {
                return Err(format!(
                    "{} is named twice, so one file would replace another. Give each its own name",
                    path.display()
                ));
            }
            taken.extend(place);
            outputs.push((destination, format));
        }
        Ok(Self(outputs))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn console(&self) -> Console {
        Console { on_stderr: self.0.iter().any(|(destination, _)| matches!(destination, Destination::Stdout)) }
    }

    /// Writes them all, even after one has failed.
    pub fn write(&self, render: impl Fn(&F) -> String) -> Result<(), String> {
        let written: Vec<_> = self.0.iter().map(|(destination, format)| destination.write(render(format))).collect();
        written.into_iter().collect()
    }
}

pub fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(value).unwrap_or_default() + "\n"
}
