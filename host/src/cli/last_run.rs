//! What failed the last time in a project, for `--failed`. It is kept in the user's cache, and not in the project.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::destination::{Destination, json};
use crate::model::report::{Report, RuleResult, Status};
use crate::os;

/// A project that has not been judged for this long is forgotten.
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);

#[derive(Default, Serialize, Deserialize)]
struct Record {
    runner: String,
    /// The ids of the rules that failed, were blocked or could not be judged.
    rules: BTreeSet<String>,
}

pub struct LastRun(Option<PathBuf>);

impl LastRun {
    pub fn of(project: &Path) -> Self {
        let digest = Sha256::digest(project.as_os_str().as_encoded_bytes());
        Self(
            os::files::cache_folder()
                .map(|caches| caches.join("shell-contract-failed").join(format!("{digest:x}.json"))),
        )
    }

    fn record(&self) -> Option<Record> {
        serde_json::from_slice(&fs::read(self.0.as_ref().filter(|file| file.is_file())?).ok()?).ok()
    }

    pub fn failed(&self) -> Result<BTreeSet<String>, String> {
        let none = "--failed: there is no record of an earlier run in this folder. Run once without --failed";
        self.record().map(|record| record.rules).ok_or(none.into())
    }

    /// A rule that this run left out keeps its place, and so does one that it ran only a part of.
    pub fn note(&self, report: &Report, is_narrowed: bool) -> Result<(), String> {
        let file = self.0.as_ref().ok_or("there is no cache folder")?;
        let mut rules = self.record().filter(|record| record.runner == report.runner.name).unwrap_or_default().rules;
        let is_open =
            |result: &&RuleResult| matches!(result.status, Status::Fail | Status::Error) || result.is_blocked();
        rules.retain(|id| is_narrowed || report.result(id).is_none());
        rules.extend(report.results.iter().filter(is_open).map(|result| result.rule.fixture.clone()));
        let folder = file.parent().unwrap_or(file);
        os::files::create_private_folder(folder)
            .and_then(|()| forget_old(folder))
            .map_err(|error| error.to_string())?;
        Destination::check(file)?.write(json(&Record { runner: report.runner.name.clone(), rules }))
    }
}

fn forget_old(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)?.flatten() {
        let age = entry.metadata().and_then(|metadata| metadata.modified()).ok().and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age > KEPT_FOR) {
            let _ = fs::remove_file(entry.path());
        }
    }
    Ok(())
}
