//! The files that commands write: checked before any work, and replaced whole or not at all.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::console::Console;
use crate::model::contract::types::System;
use crate::os;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;
/// A runner may import any file of its project, so no report replaces one with such a name.
const SOURCE_EXTENSIONS: [&str; 11] = ["py", "js", "mjs", "cjs", "ts", "mts", "cts", "rs", "go", "sh", "toml"];

pub enum Destination {
    Stdout,
    Stderr,
    File(PathBuf),
    /// Something that can only be added to, such as `/dev/null`, a pipe or an open descriptor.
    Stream(PathBuf),
}

fn unwritable(path: &Path, why: impl std::fmt::Display) -> String {
    format!("cannot write {}: {why}. Name a file in a folder that exists and that you can write to", path.display())
}

fn draft_beside(path: &Path) -> io::Result<NamedTempFile> {
    let old = fs::metadata(path).ok();
    let mut builder = tempfile::Builder::new();
    builder.prefix(".shell-contract-");
    if old.is_none()
        && let Some(permissions) = os::files::ordinary_permissions()
    {
        builder.permissions(permissions);
    }
    // The error would name the draft, which means nothing to the user.
    let draft = builder.tempfile_in(path.parent().unwrap_or(Path::new("."))).map_err(|error| error.kind())?;
    old.inspect(|old| os::files::inherit_access(draft.as_file(), old));
    Ok(draft)
}

/// The one spelling of the file that a path leads to, which need not exist yet. It stops at an open descriptor.
fn locate(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let (folder, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::IsADirectory)?;
        let folder = os::files::resolve(folder)?;
        path = folder.join(name);
        match fs::read_link(&path) {
            Ok(target) if !is_descriptor(&path) => path = folder.join(target),
            _ => return Ok(path),
        }
    }
    Err(io::Error::other("it leads through too many links"))
}

fn is_descriptor(path: &Path) -> bool {
    os::files::resolve(Path::new("/dev/fd")).is_ok_and(|descriptors| path.parent() == Some(&descriptors))
}

/// Only Linux usually tells names apart by their case.
fn is_same_name(one: &Path, other: &Path) -> bool {
    one == other || os::SYSTEM != System::Linux && one.as_os_str().eq_ignore_ascii_case(other)
}

fn write_to(mut stream: impl Write, name: &str, content: &[u8]) -> Result<(), String> {
    match stream.write_all(content).and_then(|()| stream.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(format!("cannot write to {name}: {error}")),
        _ => Ok(()),
    }
}

impl Destination {
    pub fn check(path: &Path) -> Result<Self, String> {
        if path == Path::new("-") {
            return Ok(Self::Stdout);
        }
        let target = locate(path);
        if let Some(descriptor) = target.as_ref().ok().filter(|target| is_descriptor(target)) {
            return match descriptor.file_name().and_then(|number| number.to_str()) {
                Some("1") => Ok(Self::Stdout),
                Some("2") => Ok(Self::Stderr),
                _ => fs::metadata(path).map(|_| Self::Stream(path.to_owned())).map_err(|error| unwritable(path, error)),
            };
        }
        match fs::metadata(path) {
            Ok(existing) if existing.is_dir() => return Err(unwritable(path, "it is a folder")),
            Ok(existing) if !existing.is_file() => return Ok(Self::Stream(path.to_owned())),
            Ok(_) => drop(fs::OpenOptions::new().append(true).open(path).map_err(|error| unwritable(path, error))?),
            Err(_) if path.as_os_str().to_string_lossy().ends_with(std::path::is_separator) => {
                return Err(unwritable(path, "it names a folder"));
            }
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(unwritable(path, error)),
            Err(_) => {}
        }
        target
            .and_then(|target| draft_beside(&target).map(|_| Self::File(target)))
            .map_err(|error| unwritable(path, error))
    }

    pub fn write(&self, content: impl AsRef<[u8]>) -> Result<(), String> {
        let content = content.as_ref();
        match self {
            Self::Stdout => write_to(io::stdout(), "stdout", content),
            Self::Stderr => write_to(io::stderr(), "stderr", content),
            Self::Stream(path) => {
                let stream = fs::OpenOptions::new().append(true).open(path);
                stream.and_then(|mut stream| stream.write_all(content)).map_err(|error| unwritable(path, error))
            }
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
        let inputs: Vec<PathBuf> = inputs.iter().filter_map(|input| locate(input).ok()).collect();
        let mut outputs: Vec<(Destination, F)> = Vec::new();
        for (path, format) in named {
            let Some(path) = path else { continue };
            let destination = Destination::check(path)?;
            let is_taken = |(other, _): &(Destination, F)| match (&destination, other) {
                (Destination::File(file), Destination::File(other)) => is_same_name(file, other),
                pair => matches!(pair, (Destination::Stdout, Destination::Stdout)),
            };
            let file = if let Destination::File(file) = &destination { Some(file) } else { None };
            if outputs.iter().any(is_taken) || file.is_some_and(|file| inputs.iter().any(|it| is_same_name(file, it))) {
                return Err(format!(
                    "{} is named twice, so one file would replace another. Give each its own name",
                    path.display()
                ));
            }
            let is_source = |file: &PathBuf| {
                file.extension().is_some_and(|it| SOURCE_EXTENSIONS.iter().any(|known| it == *known)) && file.exists()
            };
            if file.is_some_and(is_source) {
                return Err(format!(
                    "{} looks like a source file, and is not written over. Give the output another name",
                    path.display()
                ));
            }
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
