//! Scratch folders. A run has one root, and each runner and each case has a folder in it.

pub mod everyday;
#[cfg(not(helper))]
pub mod root;

use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, File, Metadata};

use crate::os;

/// A random word that cannot appear by chance, and that no shell gives a meaning.
pub fn token() -> String {
    let mut token = String::from("sc");
    token.extend(std::iter::repeat_with(|| fastrand::digit(36)).take(10));
    token
}

/// A folder that nothing can lead out of: not `..`, and not a link that a runner left in it.
#[derive(Debug)]
pub struct Scratch {
    dir: Dir,
    path: PathBuf,
}

/// A summary of the files under a folder.
#[derive(Clone, Copy, Debug, Default)]
pub struct Contents {
    pub files: u32,
    pub open_to_others: u32,
    pub largest_bytes: u64,
}

impl Scratch {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self { dir: Dir::open_ambient_dir(path, ambient_authority())?, path: path.to_owned() })
    }

    /// Makes a folder, with any missing parents, and opens it.
    pub fn child(&self, name: impl AsRef<Path>) -> io::Result<Self> {
        self.dir.create_dir_all(&name)?;
        Ok(Self { dir: self.dir.open_dir(&name)?, path: self.path.join(name) })
    }

    pub fn dir(&self) -> &Dir {
        &self.dir
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        self.path.join(name)
    }

    /// Opens a file that a runner named, if it is a plain file in here.
    fn open_reported(&self, reported: &Path) -> Option<File> {
        let inside = reported.strip_prefix(&self.path).ok()?;
        // Opening a FIFO would block.
        self.dir.metadata(inside).ok().filter(Metadata::is_file)?;
        self.dir.open(inside).ok()
    }

    /// The first `cap` bytes of a file that a runner named.
    pub fn read_reported(&self, reported: &Path, cap: u64) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open_reported(reported)?.take(cap).read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }

    /// The last `cap` bytes of such a file, and how many come before them.
    pub fn read_end_of(&self, reported: &Path, cap: u64) -> Option<(Vec<u8>, u64)> {
        let (mut file, mut bytes) = (self.open_reported(reported)?, Vec::new());
        let before = file.metadata().ok()?.len().saturating_sub(cap);
        file.seek(io::SeekFrom::Start(before)).and_then(|_| file.take(cap).read_to_end(&mut bytes)).ok()?;
        Some((bytes, before))
    }

    pub fn contents(&self, name: &str) -> Contents {
        let mut contents = Contents::default();
        if let Ok(dir) = self.dir.open_dir(name) {
            contents.add(&dir, true, 0);
        }
        contents
    }

    /// Lets every user write to all that is in here, as far as this one may.
    pub fn open_to_all(&self) {
        fn open(dir: &Dir, depth: u32) {
            os::files::open_to_all(dir, ".".as_ref(), true);
            for entry in dir.entries().into_iter().flatten().flatten() {
                match entry.file_type() {
                    Ok(kind) if kind.is_dir() && depth < Contents::MAX_DEPTH => {
                        entry.open_dir().iter().for_each(|inner| open(inner, depth + 1));
                    }
                    Ok(kind) if !kind.is_symlink() => os::files::open_to_all(dir, entry.file_name().as_ref(), false),
                    _ => {}
                }
            }
        }
        open(&self.dir, 0);
    }

    pub fn remove(self) -> io::Result<()> {
        let Self { dir, path } = self;
        drop(dir);
        remove_tree(&path)
    }
}

impl Contents {
    const MAX_DEPTH: u32 = 16;

    fn add(&mut self, dir: &Dir, reachable: bool, depth: u32) {
        for entry in dir.entries().into_iter().flatten().flatten() {
            let Ok(metadata) = entry.metadata() else { continue };
            let open = reachable && os::files::is_open_to_others(&metadata);
            if metadata.is_file() {
                self.files += 1;
                self.open_to_others += u32::from(open && metadata.len() > 0);
                self.largest_bytes = self.largest_bytes.max(metadata.len());
            } else if metadata.is_dir()
                && depth < Self::MAX_DEPTH
                && let Ok(inner) = entry.open_dir()
            {
                self.add(&inner, open, depth + 1);
            }
        }
    }
}

/// Deletes a tree, also where a runner has taken away the permission to. It follows no link.
fn remove_tree(path: &Path) -> io::Result<()> {
    fn unlock(folder: &Path) {
        os::files::make_removable(folder);
        for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                unlock(&entry.path());
            }
        }
    }
    match std::fs::remove_dir_all(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            unlock(path);
            std::fs::remove_dir_all(path)
        }
        _ => Ok(()),
    }
}
