//! The root of a run's scratch, and the janitor: a process that makes the root and outlives the
//! host to remove it.
//!
//! The janitor and every warden hold a shared lock on the root's marker file. A root whose marker
//! can be locked alone is in use by nobody.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};
use std::time::{Duration, Instant};

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use super::{Scratch, remove_tree, token};
use crate::os;
use crate::os::files::TEMP_VARIABLE;
use crate::warden::handle::TIME_TO_END;

pub const JANITOR_MODE: &str = "__janitor";
const PREFIX: &str = "shell-contract-";
const MARKER: &str = "in-use";
/// Longer than a warden's wait for its runner and its sweep together.
const WAIT_FOR_WARDENS: Duration = TIME_TO_END.saturating_add(Duration::from_millis(2500));

pub struct Root {
    janitor: Child,
    path: PathBuf,
}

impl Root {
    /// It is made in `parent`, or else in the temp folder.
    pub async fn create(binary: &Path, parent: Option<&Path>) -> io::Result<(Self, Scratch)> {
        let mut command = Command::new(binary);
        command.envs(parent.map(|parent| (TEMP_VARIABLE, parent)));
        os::containment::set_apart(command.as_std_mut());
        let mut janitor =
            command.arg(JANITOR_MODE).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let mut answer = String::new();
        if let Some(stdout) = janitor.stdout.take() {
            BufReader::new(stdout).read_line(&mut answer).await?;
        }
        let made: Result<PathBuf, String> = serde_json::from_str(&answer)
            .map_err(|_| io::Error::other(format!("{} is not the shell-contract program", binary.display())))?;
        let path = made.map_err(io::Error::other)?;
        let scratch = Scratch::open(&path)?;
        Ok((Self { janitor, path }, scratch))
    }

    /// Removes the root, and returns its path if something in it would not go.
    pub async fn remove(mut self) -> Option<PathBuf> {
        // Waiting closes the janitor's stdin, which is its cue.
        let _ = self.janitor.wait().await;
        remove_tree(&self.path).err().map(|_| self.path)
    }
}

/// Keeps the root from being removed for as long as the file is open.
pub fn hold(root: &Path) -> io::Result<File> {
    let marker = File::open(root.join(MARKER))?;
    marker.lock_shared()?;
    Ok(marker)
}

/// The root that a path is in.
pub fn around(path: &Path) -> Option<&Path> {
    let is_named = |folder: &Path| folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with(PREFIX));
    path.ancestors().find(|folder| is_named(folder) && folder.join(MARKER).is_file())
}

pub fn janitor_main() -> ExitCode {
    os::containment::stand_apart();
    let temp = std::env::temp_dir();
    let made = check_temp(&temp).and_then(|()| {
        make_root(&temp).map_err(|error| {
            let temp = temp.display();
            format!("cannot make a folder in {temp}: {error}. Point {TEMP_VARIABLE} at one that you can write to")
        })
    });
    let answer = made.as_ref().map(|(root, _)| root);
    let answer = serde_json::to_string(&answer).unwrap_or_else(|_| {
        serde_json::json!({"Err": format!("the temp folder's path is not UTF-8. Point {TEMP_VARIABLE} at one that is")}).to_string()
    });
    let _ = writeln!(io::stdout(), "{answer}");
    let Ok((root, marker)) = made else { return ExitCode::FAILURE };
    // After a power cut, an empty marker would keep the root for ever.
    let _ = marker.sync_all();
    remove_abandoned(&temp);

    let _ = io::copy(&mut io::stdin(), &mut io::sink());
    let _ = marker.unlock();
    let start = Instant::now();
    while marker.try_lock().is_err() && start.elapsed() < WAIT_FOR_WARDENS {
        std::thread::sleep(Duration::from_millis(2));
    }
    drop(marker);
    // A process that is still dying may write one more file.
    let removed = (0..5).any(|_| {
        remove_tree(&root).is_ok() || {
            std::thread::sleep(Duration::from_millis(50));
            false
        }
    });
    if removed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn check_temp(temp: &Path) -> Result<(), String> {
    if temp.as_os_str().is_empty() {
        return Err(format!("{TEMP_VARIABLE} is set, but empty. Unset it, or point it at a folder"));
    }
    match os::files::resolve(temp) {
        Ok(temp) if std::env::join_paths([&temp]).is_err() => Err(format!(
            "the temp folder {} has a `:` in its path, so no folder in it can be put on a runner's PATH. Point \
             {TEMP_VARIABLE} at another",
            temp.display()
        )),
        _ => Ok(()),
    }
}

fn make_root(temp: &Path) -> io::Result<(PathBuf, File)> {
    let name = format!("{PREFIX}{}", token());
    let root = os::files::resolve(temp)?.join(&name);
    os::files::create_private_folder(&root)?;
    let mark = || {
        // The marker appears under its name only once it is whole and locked.
        let draft = root.join("draft");
        fs::write(&draft, &name)?;
        let marker = File::open(&draft)?;
        marker.lock_shared()?;
        fs::rename(draft, root.join(MARKER))?;
        Ok(marker)
    };
    match mark() {
        Ok(marker) => Ok((root, marker)),
        Err(error) => remove_tree(&root).and(Err(error)),
    }
}

/// Removes this user's roots that a power cut left. A folder counts as one only if its marker
/// holds the folder's own name, so a look-alike or a renamed copy stays.
fn remove_abandoned(temp: &Path) {
    for entry in fs::read_dir(temp).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let Some(name) = name.to_str().filter(|name| name.starts_with(PREFIX)) else { continue };
        let marker = entry.path().join(MARKER);
        let abandoned = entry.metadata().is_ok_and(|folder| folder.is_dir() && os::files::is_private(&folder))
            && fs::symlink_metadata(&marker).is_ok_and(|file| file.is_file() && file.len() == name.len() as u64)
            && fs::read(&marker).is_ok_and(|text| text == name.as_bytes())
            && File::open(&marker).is_ok_and(|file| file.try_lock().is_ok());
        if abandoned {
            let _ = remove_tree(&entry.path());
        }
    }
}
