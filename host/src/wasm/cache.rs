//! Compiled packs, kept by content and engine. Any doubt about an entry costs a recompile.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};
use wasmtime::Engine;

use crate::os::files;

const CHECKSUM_BYTES: usize = 32;
const MAX_ENTRY_BYTES: u64 = 1 << 30;
/// The oldest entries go when the cache has more than this.
const MAX_CACHE_BYTES: u64 = 512 << 20;
const DRAFT_PREFIX: &str = ".tmp";
/// A draft is locked before anything is written to it. One that is still empty after this long never will be.
const TIME_TO_LOCK: Duration = Duration::from_secs(60);

/// An entry is the artefact, then the SHA-256 of the entry's name and the artefact.
pub struct Slot {
    folder: Option<PathBuf>,
    name: String,
}

impl Slot {
    pub fn find(engine: &Engine, pack_sha256: &str) -> Self {
        let mut hasher = DefaultHasher::new();
        (engine.precompile_compatibility_hash(), env!("CARGO_PKG_VERSION")).hash(&mut hasher);
        let folder = files::cache_folder().map(|caches| caches.join("shell-contract"));
        Self { folder, name: format!("{pack_sha256}-{:016x}.cwasm", hasher.finish()) }
    }

    fn private_folder(&self) -> Option<&Path> {
        self.folder
            .as_deref()
            .filter(|folder| fs::metadata(folder).is_ok_and(|folder| folder.is_dir() && files::is_private(&folder)))
    }

    fn checksum(&self, mut artefact: impl Read) -> io::Result<[u8; CHECKSUM_BYTES]> {
        let (mut hash, mut chunk) = (Sha256::new().chain_update(&self.name), vec![0; 128 << 10]);
        while let length @ 1.. = artefact.read(&mut chunk)? {
            hash.update(&chunk[..length]);
        }
        Ok(hash.finalize().into())
    }

    /// The entry, if it is whole and this user's. It is only ever replaced, so an open one stays as it is.
    pub fn open(&self) -> Option<(File, PathBuf)> {
        let path = self.private_folder()?.join(&self.name);
        // Opening a FIFO would block.
        fs::symlink_metadata(&path).ok().filter(fs::Metadata::is_file)?;
        let mut file = File::open(&path).ok()?;
        let metadata = file.metadata().ok().filter(|file| files::is_private(file) && file.len() <= MAX_ENTRY_BYTES)?;
        let found = self.checksum((&file).take(metadata.len().checked_sub(CHECKSUM_BYTES as u64)?)).ok()?;
        let mut recorded = [0; CHECKSUM_BYTES];
        file.read_exact(&mut recorded).and_then(|()| file.rewind()).ok()?;
        let path = files::path_of_open(&file, &path);
        (found == recorded).then_some((file, path))
    }

    /// The error says why it could not be kept, and what to do.
    pub fn write(&self, artefact: &[u8]) -> Result<(), String> {
        let advice = format!("Point {} at a folder of your own", files::CACHE_VARIABLE);
        let folder = self.folder.as_deref().ok_or_else(|| format!("you have no home folder. {advice}"))?;
        let store = || {
            files::create_private_folder(folder)?;
            self.private_folder().ok_or_else(|| io::Error::other("it is another user's, or others can write to it"))?;
            remove_abandoned_drafts(folder);
            let mut draft = tempfile::NamedTempFile::with_prefix_in(DRAFT_PREFIX, folder).map_err(|it| it.kind())?;
            // Some network file systems have no locks, and then no draft is taken for abandoned.
            let _ = draft.as_file().lock();
            draft.as_file_mut().write_all(artefact)?;
            draft.as_file_mut().write_all(&self.checksum(artefact)?)?;
            let _ = draft.persist(folder.join(&self.name))?.unlock();
            io::Result::Ok(())
        };
        store().map(|()| prune(folder)).map_err(|error| format!("{}: {error}. {advice}", folder.display()))
    }
}

/// Removes what runs that were killed had begun to write.
fn remove_abandoned_drafts(folder: &Path) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    for draft in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(DRAFT_PREFIX)) {
        let was_locked = draft.metadata().is_ok_and(|file| {
            let age = file.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default();
            file.is_file() && (file.len() > 0 || age > TIME_TO_LOCK)
        });
        if was_locked && File::open(draft.path()).is_ok_and(|file| file.try_lock().is_ok()) {
            let _ = fs::remove_file(draft.path());
        }
    }
}

fn prune(folder: &Path) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut entries: Vec<_> = entries.filter_map(|entry| Some((entry.metadata().ok()?, entry.path()))).collect();
    entries.sort_by_key(|(metadata, _)| std::cmp::Reverse(metadata.modified().ok()));
    let mut total = 0;
    for (metadata, path) in entries {
        total += metadata.len();
        if total > MAX_CACHE_BYTES && path.extension().is_some_and(|extension| extension == "cwasm") {
            let _ = fs::remove_file(path);
        }
    }
}
