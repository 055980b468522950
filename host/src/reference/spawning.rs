//! Turns a request into a process: its text, its environment, its stdio and its isolation.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use super::tree::Tree;
use super::{Fault, client, design, has, watchdog};
use crate::model::contract::types::Signal;
use crate::model::declares::{CallEnv, Dialect, Stdin, Streams, Tty};
use crate::model::protocol::{Env, ErrorKind, Launch, Refusal};
use crate::os::command::{Child, Group};
use crate::os::{self, Grouping, Isolation};
use crate::shell::quote;

const ALLOWED_VARIABLES: [&str; 9] = [
    "PATH",
    "PATHEXT",
    "HOME",
    "LANG",
    "TMPDIR",
    "SYSTEMROOT",
    "COMSPEC",
    "PSMODULEANALYSISCACHEPATH",
    "MSYS2_ARG_CONV_EXCL",
];
/// cmd takes 8,191 characters, its own name and options among them.
const CMD_LINE: usize = 8000;
const PIPE_BYTES: usize = 64 << 10;
const THREAD_RETIRES: Duration = Duration::from_millis(700);

/// What to start.
pub struct Order<'a> {
    pub launch: &'a Launch,
    pub is_job: bool,
    pub cwd: PathBuf,
    pub root: &'a Path,
    pub session_env: Env,
    /// Where the shell is to write the folder that it ends in.
    pub cwd_file: Option<&'a Path>,
}

pub struct Spawned {
    pub child: Child,
    pub tree: Tree,
    pub input: Option<File>,
    /// Stdout, and stderr if that is apart.
    pub outputs: Vec<File>,
    pub on_terminal: bool,
}

impl Spawned {
    fn new(child: Child, group: Group, input: Option<File>, outputs: Vec<File>, on_terminal: bool) -> Self {
        if design().declares.crash_safe {
            watchdog::watch(child.id());
        }
        Self { tree: Tree::new(child.id(), group), child, input, outputs, on_terminal }
    }
}

pub fn spawn(order: &Order<'_>) -> io::Result<Spawned> {
    let declares = &design().declares;
    let on_terminal =
        declares.tty == Some(Tty::Always) || order.launch.tty == Some(true) && !has(Fault::PtyVsPipeUndeclared);
    let runs_nothing = has(Fault::MissingShellSucceeds) && which::which("sh").is_err();
    let mut command = if runs_nothing { Command::new("/usr/bin/true") } else { program(order)? };
    let is_left_to_cd = has(Fault::CdPrefixInBackground) && order.launch.cwd.is_some();
    command.current_dir(if is_left_to_cd { order.root } else { &order.cwd });
    set_environment(&mut command, order, on_terminal);
    if let Some(entrance) = &design().entrance {
        command = client::standing_in_for(&command, entrance)?;
    }
    let is_unguarded = has(Fault::StdinLeftOpen)
        || has(Fault::StdinGuardOffAfterRedirect)
            && order.launch.command.as_ref().is_some_and(|text| text.contains('<'));
    let wants_input = if order.is_job {
        declares.input || has(Fault::JobStdinLeftOpen)
    } else {
        declares.stdin == Stdin::Open || is_unguarded
    };
    let mut spawned = start(command, order.is_job, on_terminal, wants_input || order.launch.stdin.is_some())?;
    if let Some((text, mut pipe)) = order.launch.stdin.clone().and_then(|text| Some((text, spawned.input.take()?))) {
        let length = if has(Fault::InputCutShort) { text.len().min(PIPE_BYTES) } else { text.len() };
        thread::spawn(move || pipe.write_all(&text.as_bytes()[..length]));
    }
    Ok(spawned)
}

pub fn shell() -> Command {
    let chosen = match std::env::var("SHELL") {
        Ok(login) if has(Fault::UsesLoginShell) => vec![login],
        _ if has(Fault::WrongShellDialect) => vec!["sh".into()],
        _ => design().shell.clone(),
    };
    let mut command = Command::new(chosen.first().map_or("sh", String::as_str));
    command.args(chosen.iter().skip(1));
    command
}

fn program(order: &Order<'_>) -> io::Result<Command> {
    let text = match (&order.launch.argv, &order.launch.command) {
        (Some(argv), _) if !has(Fault::ArgvJoined) => return Ok(direct(argv.iter().map(String::as_str))),
        (None, Some(text)) if has(Fault::SimpleCommandSkipsShell) && !text.starts_with('"') => {
            return Ok(direct(text.split(' ').map(|word| word.trim_matches('"'))));
        }
        (Some(argv), _) => argv
            .iter()
            .map(|word| if word.contains('/') { quote(word) } else { word.clone() })
            .collect::<Vec<_>>()
            .join(" "),
        (None, text) => mangled(text.clone().unwrap_or_default(), order),
    };
    let mut command = shell();
    match order.cwd_file {
        // The text travels apart from the wrapper, so neither can disturb the other.
        Some(file) => {
            let only_on_success = if has(Fault::StatePersistenceMismatch) { "[ $? = 0 ] && " } else { "" };
            let save = quote(&format!(
                "{only_on_success}{{ pwd -P >{}; }} 2>/dev/null || :",
                quote(&file.display().to_string())
            ));
            command
                .args(["-c", &format!("__text=$__COMMAND; unset __COMMAND; trap {save} EXIT; eval \"$__text\"")])
                .env("__COMMAND", text);
        }
        None => match design().declares.shell {
            Dialect::Powershell => os::command::shell_arguments(&mut command, Dialect::Powershell, &with_status(&text)),
            Dialect::Cmd if text.contains('\n') => {
                return Err(io::Error::other("cmd would run only the first line. Join the commands with `&`"));
            }
            Dialect::Cmd if text.encode_utf16().count() > CMD_LINE => {
                return Err(io::Error::other("the command is too long for cmd"));
            }
            Dialect::Cmd if has(Fault::CmdQuotesEscaped) => drop(command.args(["/d", "/c", &text])),
            dialect => os::command::shell_arguments(&mut command, dialect, &text),
        },
    }
    Ok(command)
}

fn direct<'a>(mut words: impl Iterator<Item = &'a str>) -> Command {
    let mut command = Command::new(words.next().unwrap_or(""));
    command.args(words);
    command
}

/// PowerShell's `-Command` would turn every failing exit code into 1.
fn with_status(text: &str) -> String {
    match design().fault {
        Some(Fault::PowershellCodeFlattened) => text.to_owned(),
        Some(Fault::CmdletFailureLost) => format!("{text}\nexit $LASTEXITCODE"),
        _ => format!("{text}\nif (-not $?) {{ if ($LASTEXITCODE) {{ exit $LASTEXITCODE }} else {{ exit 1 }} }}"),
    }
}

/// Reads a start-up file, unless that would end the shell.
pub fn reading(file: &str) -> String {
    format!("[ -f {file} ] && (. {file}; exit 7) </dev/null >/dev/null; [ $? = 7 ] && . {file}")
}

/// The command's text, which only a fault changes.
fn mangled(text: String, order: &Order<'_>) -> String {
    let by_line = |change: fn(&str) -> Option<&str>| text.lines().filter_map(change).collect::<Vec<_>>().join("\n");
    let has_file = |name| std::env::home_dir().is_some_and(|home| home.join(name).exists());
    let has_rc = || has_file(".bashrc");
    let back = format!("cd {}", quote(&order.cwd.display().to_string()));
    match design().fault {
        Some(Fault::WrapperBreaksLastLine) => format!("{{ {text}; }}"),
        Some(Fault::MultilineCommandMangled) => by_line(|line| Some(line.trim()).filter(|line| !line.is_empty())),
        Some(Fault::FirstLineOnly) => text.lines().next().unwrap_or("").to_owned(),
        Some(Fault::CommandRequoted) => format!("eval \"{}\"", text.replace('"', "\\\"")),
        Some(Fault::BangExpandedOrEscaped) => text.replace('!', "\\!"),
        Some(Fault::LongCommandPtyLimit) => by_line(|line| Some(&line[..line.floor_char_boundary(4095)])),
        Some(Fault::WrapperMatchesOwnPattern) => format!("eval {}; exit $?", quote(&text)),
        Some(Fault::CwdUnquoted) => format!("cd \"{}\" && {{ {text}\n}}", order.cwd.display()),
        Some(Fault::AppendsNullStdin) if text.contains(" | cat") && !text.contains('\n') => {
            format!("{text} </dev/null")
        }
        Some(Fault::BracesAroundAndList) => text.replace("&& true & ", "&& { true & } "),
        Some(Fault::CdPrefixInBackground) if order.launch.cwd.is_some() => {
            format!("cd {} && {}", quote(&order.cwd.display().to_string()), text.trim_start())
        }
        Some(Fault::SplitsAtOperators) => match text.split_once(" || ") {
            Some((first, rest)) => format!("sh -c {} || sh -c {}", quote(first), quote(rest)),
            None => text,
        },
        Some(Fault::UndeclaredPipefail) => format!("set -o pipefail\n{text}"),
        Some(Fault::UmaskReachesCommands) => format!("umask 077\n{text}"),
        Some(Fault::RedirectsToNul) => format!("command -v chcp >nul 2>nul\n{text}"),
        Some(Fault::RcMovesCommand) if has_rc() => {
            format!("{}\n{text}", reading("~/.bashrc"))
        }
        Some(Fault::PathResetOrMissing) => {
            format!("{}\n{back}\n{text}", reading("~/.profile"))
        }
        Some(Fault::RcExitIsSuccess) if has_rc() => format!(". ~/.bashrc\n{back}\n{text}"),
        Some(Fault::WrapperUsesHiddenProgram) if has_rc() => {
            format!("{}\n{back}\neval \"$(printf %s {} | cat)\"", reading("~/.bashrc"), quote(&text))
        }
        Some(Fault::ProfileExecIsSuccess) if has_file(".profile") => {
            format!("{{ [ -n \"$(grep '^exec' ~/.profile)\" ] && . ~/.profile; }} </dev/null\n{text}")
        }
        Some(Fault::LeadingCdHandledItself) if text.starts_with("cd ") => {
            text.split_once(" && ").map_or(&*text, |(_, rest)| rest).into()
        }
        Some(Fault::PowershellQuotesDoubled) if text.starts_with("Write") => text.replace('\'', "''"),
        Some(Fault::CmdCaretsDropped) => text.replace('^', ""),
        Some(Fault::LastStageDropped) => match text.rsplit_once(" | head -n") {
            Some((rest, count)) if count.parse::<u32>().is_ok() => rest.into(),
            _ => text,
        },
        Some(Fault::EnvValuesUnquoted) => {
            let variables = order.session_env.iter().chain(order.launch.env.iter().flatten());
            variables.map(|(name, value)| format!("export {name}=\"{value}\"\n")).collect::<String>() + &text
        }
        _ => text,
    }
}

pub fn set_environment(command: &mut Command, order: &Order<'_>, on_terminal: bool) {
    let declares = &design().declares;
    let replaced =
        declares.env_per_call == CallEnv::Replace && order.launch.env.is_some() && !has(Fault::ReplaceMerges);
    let filtered = declares.inherits_env == Some(false) && !(order.is_job && has(Fault::SecretsInherited))
        || has(Fault::EnvNotInherited);
    if replaced || filtered {
        let is_allowed = |name: &str| {
            ALLOWED_VARIABLES.contains(&name.to_uppercase().as_str())
                && (!replaced || name.eq_ignore_ascii_case("SYSTEMROOT"))
        };
        for (name, _) in std::env::vars_os().filter(|(name, _)| !name.to_str().is_some_and(is_allowed)) {
            command.env_remove(name);
        }
    }
    if on_terminal {
        let unattended = [("GIT_PAGER", "cat", Fault::PagerBlocks), ("GIT_EDITOR", "false", Fault::EditorBlocks)];
        command.envs(
            unattended.into_iter().filter(|(.., forgotten)| !has(*forgotten)).map(|(name, value, _)| (name, value)),
        );
    }
    if has(Fault::RunnerEnvPollutesChild) {
        command.env("ELECTRON_RUN_AS_NODE", "1");
    }
    if has(Fault::LoadsDotenv) {
        command
            .envs(std::fs::read_to_string(".env").unwrap_or_default().lines().filter_map(|line| line.split_once('=')));
    }
    if !replaced && !has(Fault::SessionEnvIgnored) {
        command.envs(&order.session_env);
    }
    command.envs(order.launch.env.iter().flatten());
}

/// Connects the command's stdio and starts it.
pub fn start(mut command: Command, is_job: bool, on_terminal: bool, wants_input: bool) -> io::Result<Spawned> {
    let isolation = isolation(is_job, on_terminal);
    if on_terminal {
        let size = if has(Fault::PtyHasNoSize) { (0, 0) } else { (40, 120) };
        let (child, group, screen) = os::command::spawn_on_terminal(command, size, isolation)?;
        return Ok(Spawned::new(child, group, Some(screen.input), vec![screen.output], true));
    }
    let (input, outputs) = attach_pipes(&mut command, wants_input)?;
    if has(Fault::FdsInheritedByChild) {
        outputs.iter().for_each(os::command::make_inheritable);
    }
    let (child, group) = if isolation.tied_to_thread {
        let (done, spawned) = mpsc::channel();
        thread::spawn(move || {
            let _ = done.send(os::command::spawn(command, isolation));
            thread::sleep(THREAD_RETIRES);
        });
        spawned.recv().map_err(io::Error::other)??
    } else {
        os::command::spawn(command, isolation)?
    };
    Ok(Spawned::new(child, group, input, outputs, false))
}

fn attach_pipes(command: &mut Command, wants_input: bool) -> io::Result<(Option<File>, Vec<File>)> {
    let pipe = if has(Fault::DevStdoutUnopenable) { os::command::socket_pipe } else { os::command::pipe };
    let merged = design().declares.streams == Some(Streams::Ordered) && !has(Fault::StreamOrderLost)
        || has(Fault::StreamsSecretlyMerged);
    let (stdout, writer) = pipe()?;
    let mut outputs = vec![stdout];
    if merged {
        command.stderr(writer.try_clone()?);
    } else {
        let (stderr, writer) = pipe()?;
        command.stderr(writer);
        outputs.push(stderr);
    }
    command.stdout(writer);
    if !wants_input {
        command.stdin(if has(Fault::StdinStealsProtocol) { Stdio::inherit() } else { Stdio::null() });
        return Ok((None, outputs));
    }
    let (reader, input) = os::command::pipe()?;
    command.stdin(reader);
    Ok((Some(input), outputs))
}

fn isolation(is_job: bool, on_terminal: bool) -> Isolation {
    let grouping = match design().fault {
        _ if on_terminal => Grouping::Session,
        Some(Fault::RunnerKillsItself | Fault::SignalsOwnGroup | Fault::TtyJobControlStopsHost) if !is_job => {
            Grouping::Inherit
        }
        Some(Fault::JobSharesRunnerGroup) if is_job => Grouping::Inherit,
        Some(Fault::DevTtyPrompt) if !is_job => Grouping::Group,
        Some(Fault::JobsShareTerminal) if is_job => Grouping::Group,
        _ => Grouping::Session,
    };
    Isolation {
        grouping,
        own_window: has(Fault::ConsoleWindowShown),
        adopts_orphans: design().declares.kills_escapees && !has(Fault::DoubleForkEscapes),
        tied_to_thread: has(Fault::SpuriousSignalKillsChild) && !on_terminal,
        ignoring: has(Fault::SignalStateInherited).then_some(Signal::BrokenPipe),
        blocking: has(Fault::SignalMaskInherited).then_some(Signal::Terminate),
    }
}

pub fn spawn_error(error: io::Error) -> Refusal {
    if has(Fault::SpawnFailureEscapes) {
        std::process::exit(1);
    }
    ErrorKind::Spawn.because(format!("the command could not start: {error}"))
}
