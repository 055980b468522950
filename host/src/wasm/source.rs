//! Where a pack comes from, as `--pack` names it.

use std::path::{Path, PathBuf};

use crate::model::report::BUILTIN;
use crate::model::text;

const PIN: &str = "@sha256:";
const SHA256_DIGITS: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Builtin,
    File {
        path: PathBuf,
        /// The hash that its bytes must have, as the user typed it.
        sha256: Option<String>,
    },
}

impl Source {
    /// Reads `builtin`, `FILE` or `FILE@sha256:HEX`.
    pub fn named(name: &Path) -> Self {
        match name.to_str().and_then(|name| name.rsplit_once(PIN)) {
            Some((path, sha256)) => Self::File { path: path.into(), sha256: Some(sha256.into()) },
            None if name == Path::new(BUILTIN) => Self::Builtin,
            None => Self::File { path: name.into(), sha256: None },
        }
    }

    pub fn file(&self) -> Option<&Path> {
        match self {
            Self::Builtin => None,
            Self::File { path, .. } => Some(path),
        }
    }

    /// What to give `--pack` to get the same pack again.
    pub fn argument(&self) -> String {
        match self {
            Self::File { sha256: Some(sha256), .. } => format!("{self}{PIN}{sha256}"),
            _ => self.to_string(),
        }
    }

    /// Refuses bytes with another hash than the one that was asked for.
    pub(super) fn check_hash(&self, actual: &str) -> Result<(), String> {
        let Self::File { sha256: Some(asked), .. } = self else { return Ok(()) };
        if asked.len() != SHA256_DIGITS || !asked.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            let asked = text::line(asked, 100);
            Err(format!(
                "`{asked}` is not a SHA-256 hash, which has {SHA256_DIGITS} hex digits. The file has sha256:{actual}"
            ))
        } else if !asked.eq_ignore_ascii_case(actual) {
            Err(format!(
                "it has sha256:{actual}, and not the sha256:{asked} that was asked for. Nothing of it was compiled or \
                 run. Get the right file, or ask for the new hash if you trust the change"
            ))
        } else {
            Ok(())
        }
    }
}

impl std::fmt::Display for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.file().unwrap_or(Path::new(BUILTIN)).display().fmt(f)
    }
}
