//! What the reference runner needs to start, read and stop a command.

use std::fs::File;
use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::os::windows::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation, WAIT_TIMEOUT};
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, GenerateConsoleCtrlEvent};
use windows_sys::Win32::System::JobObjects::JOB_OBJECT_LIMIT_BREAKAWAY_OK;
use windows_sys::Win32::System::Threading::{
    CREATE_NEW_CONSOLE, CREATE_NEW_PROCESS_GROUP, CREATE_SUSPENDED, GetExitCodeProcess, GetProcessId, INFINITE,
    TerminateProcess, WaitForSingleObject,
};

use super::job::Job;
pub use super::pipes::{is_readable, pipe, socket_pipe};
use super::process::KILLED;
use super::pseudoconsole::Pseudoconsole;
use super::{Process, check, is_wine, keep_stdio_private, ntdll};
use crate::model::contract::types::Signal;
use crate::model::declares::Dialect;
use crate::os::{Entry, Exit, Grouping, Isolation, Screen};

pub const DEFAULT_SHELL: &str = "cmd";
/// A pseudoconsole sends a picture of its screen, and not the bytes that were written to it.
pub const TERMINALS_PASS_BYTES: bool = false;
/// Ctrl-Z, on a line of its own.
pub const END_OF_INPUT: &[u8] = b"\x1a\r";

pub struct Child {
    process: OwnedHandle,
    console: Option<Pseudoconsole>,
}

impl Child {
    pub fn id(&self) -> u32 {
        // SAFETY: the handle is open.
        unsafe { GetProcessId(self.process.as_raw_handle()) }
    }

    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        self.wait_ms(0)
    }

    pub fn wait(&mut self) -> io::Result<ExitStatus> {
        self.wait_ms(INFINITE)?.ok_or_else(|| io::ErrorKind::TimedOut.into())
    }

    fn wait_ms(&mut self, ms: u32) -> io::Result<Option<ExitStatus>> {
        let (process, mut code) = (self.process.as_raw_handle(), 0);
        // SAFETY: the handle is open, and the second call writes one number.
        unsafe {
            if WaitForSingleObject(process, ms) == WAIT_TIMEOUT {
                return Ok(None);
            }
            check(GetExitCodeProcess(process, &mut code))?;
        }
        // Its last output comes only when it closes.
        self.console = None;
        Ok(Some(ExitStatus::from_raw(code)))
    }
}

/// The job that a command was started in, and its group on the runner's console.
#[derive(Debug)]
pub struct Group {
    job: Job,
    /// 0 is the runner's own. A command on another console has none.
    on_console: Option<u32>,
}

impl Group {
    pub fn signal(&self, signal: Signal) {
        if let Some(group) = self.on_console.filter(|&group| signal == Signal::Interrupt || group == 0) {
            // On Windows only Ctrl-Break can be aimed at a group. Wine 8 has only Ctrl-C.
            let event = if is_wine() { CTRL_C_EVENT } else { CTRL_BREAK_EVENT };
            // SAFETY: the call takes no pointer.
            unsafe { GenerateConsoleCtrlEvent(event, group) };
        }
        if signal == Signal::Kill {
            self.job.terminate();
        }
    }

    /// The members that are alive.
    pub fn members(&self) -> Vec<Entry> {
        self.job.members().iter().filter_map(Process::entry).collect()
    }
}

/// Adds the arguments that make a shell run `text`.
pub fn shell_arguments(shell: &mut Command, dialect: Dialect, text: &str) {
    match dialect {
        // cmd does not undo the usual quoting of arguments. With `/s` it takes off the outer quotes and no others.
        Dialect::Cmd => shell.args(["/d", "/s", "/c"]).raw_arg(format!("\"{text}\"")),
        Dialect::Powershell => shell.args(["-NoProfile", "-NonInteractive", "-Command", text]),
        // MSYS2, and so Git Bash, cuts an argument at 8,186 characters and halves its doubled backslashes.
        _ => shell.args(["-c", r#"__text=$__COMMAND; unset __COMMAND; eval "$__text""#]).env("__COMMAND", text),
    };
}

/// Git's shells come first. The `bash` on `PATH` may be WSL's, whose commands run on another system.
pub fn find_shell(name: &str) -> Option<PathBuf> {
    choose_shell(name, &which::which("git").unwrap_or_default(), which::which_all(name).into_iter().flatten())
}

fn choose_shell(name: &str, git: &Path, on_path: impl Iterator<Item = PathBuf>) -> Option<PathBuf> {
    let of_git = git.ancestors().skip(2).take(2).map(|root| root.join("bin").join(name).with_extension("exe"));
    let is_wsls = |path: &PathBuf| {
        let folder = path.parent().and_then(Path::file_name).unwrap_or_default();
        name == "bash" && ["System32", "WindowsApps"].iter().any(|it| folder.eq_ignore_ascii_case(it))
    };
    of_git.filter(|path| path.is_file()).chain(on_path).find(|path| !is_wsls(path))
}

pub fn spawn(mut command: Command, isolation: Isolation) -> io::Result<(Child, Group)> {
    keep_stdio_private();
    let flags = match isolation.grouping {
        _ if isolation.own_window => CREATE_NEW_CONSOLE,
        Grouping::Inherit => 0,
        Grouping::Group | Grouping::Session => CREATE_NEW_PROCESS_GROUP,
    };
    let child = Child { process: command.creation_flags(flags | CREATE_SUSPENDED).spawn()?.into(), console: None };
    let on_console = (!isolation.own_window).then(|| if flags == 0 { 0 } else { child.id() });
    let job = release_in_job(&child, &isolation)?;
    Ok((child, Group { job, on_console }))
}

/// Starts a command on a new terminal of this many rows and columns.
pub fn spawn_on_terminal(
    command: Command,
    size: (u16, u16),
    isolation: Isolation,
) -> io::Result<(Child, Group, Screen)> {
    let (console, screen) = Pseudoconsole::open(size)?;
    let child = Child { process: console.start_suspended(&command)?, console: Some(console) };
    let job = release_in_job(&child, &isolation)?;
    Ok((child, Group { job, on_console: None }, screen))
}

/// Puts a suspended process in a job, and only then lets it run, so that it can start nothing outside.
fn release_in_job(child: &Child, isolation: &Isolation) -> io::Result<Job> {
    let process = child.process.as_raw_handle();
    let job = Job::create(None, if isolation.adopts_orphans { 0 } else { JOB_OBJECT_LIMIT_BREAKAWAY_OK });
    let job = job.and_then(|job| job.add(process).map(|()| job));
    // SAFETY: the handle is open.
    unsafe {
        if job.is_ok() && ntdll::NtResumeProcess(process) >= 0 {
            return job;
        }
        TerminateProcess(process, KILLED);
    }
    job.and(Err(io::Error::other("the new process could not be resumed")))
}

pub fn exit_of(status: ExitStatus) -> Exit {
    Exit::Code(status.code().unwrap_or(1))
}

/// Lets every later child inherit the file.
pub fn make_inheritable(file: &File) {
    // SAFETY: the handle is open.
    unsafe { SetHandleInformation(file.as_raw_handle(), HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT) };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gits_bash_comes_first_and_wsls_never() {
        let git = tempfile::tempdir().unwrap();
        let [wsl, other] = [r"C:\Windows\system32\bash.exe", r"C:\msys64\usr\bin\bash.exe"].map(PathBuf::from);
        let choose =
            || choose_shell("bash", &git.path().join(r"cmd\git.exe"), [wsl.clone(), other.clone()].into_iter());
        assert_eq!(choose(), Some(other.clone()));
        std::fs::create_dir(git.path().join("bin")).unwrap();
        std::fs::write(git.path().join(r"bin\bash.exe"), "").unwrap();
        assert_eq!(choose(), Some(git.path().join(r"bin\bash.exe")));
    }

    #[test]
    fn no_part_of_a_command_is_among_the_arguments_of_bash() {
        let (mut bash, text) = (Command::new("bash"), r"a\\b".repeat(5000));
        shell_arguments(&mut bash, Dialect::Bash, &text);
        assert!(bash.get_args().all(|word| word.len() < 8186 && !word.as_encoded_bytes().contains(&b'\\')));
        assert!(bash.get_envs().any(|(_, value)| value == Some(text.as_ref())));
    }
}
