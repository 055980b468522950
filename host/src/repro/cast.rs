//! All that a scenario has made, by handle: texts, variables, folders, probes and commands.

use super::Lack;
use crate::model::contract::probes::{Reaction, Step};
use crate::model::contract::scratch::{Place, Sample, Shape};
use crate::model::contract::script::Form;
use crate::scratch::token;
use crate::shell::{quote, sample};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Syntax {
    Sh,
    Powershell,
}

/// One thing that a probe does.
pub enum Act {
    Step(Step),
    /// A gate that a later step opens.
    WaitToBeTold,
    /// A gate in a foreground call, during which a person can take no other step.
    WaitBriefly,
    /// Prints the probe's name and these words.
    Say(&'static str),
    ShowFolder,
    ShowVariable(u32),
    ShowTerminal,
    /// A command that only `sh` has.
    Posix(String),
}

pub struct Probe {
    pub name: String,
    pub acts: Vec<Act>,
    /// It says so when it catches a signal, where it would otherwise ignore that.
    pub reports_signals: bool,
}

#[derive(Default)]
pub struct Folder {
    /// As a call is given it, from the project's folder.
    pub path: String,
    /// The last name in its real path. The project's own folder has none.
    pub real_name: Option<String>,
    /// The commands that make it and remove it.
    pub make_and_remove: Option<(String, String)>,
}

pub enum Command {
    Form(Form),
    Posix(&'static str),
}

#[derive(Default)]
pub struct Cast {
    /// Keeps this repro's files apart from any other's.
    pub mark: String,
    pub texts: Vec<Vec<u8>>,
    pub floods: Vec<(Shape, u64)>,
    pub variables: Vec<(String, String)>,
    pub folders: Vec<Folder>,
    pub probes: Vec<Probe>,
    pub commands: Vec<Command>,
}

pub fn spelled(sample: Sample) -> String {
    String::from_utf8_lossy(&sample::instance(sample)).into_owned()
}

impl Probe {
    pub fn has_step(&self, is_wanted: impl Fn(&Step) -> bool) -> bool {
        self.acts.iter().any(|act| matches!(act, Act::Step(step) if is_wanted(step)))
    }

    /// Whether it stays alive for as long as nothing ends it.
    pub fn idles(&self) -> bool {
        self.has_step(|step| matches!(step, Step::Gate | Step::Chatter(_)))
            || self.acts.iter().any(|act| matches!(act, Act::WaitToBeTold))
    }

    /// Whether the runner's shell would get in the way, by taking a signal or by holding open what the probe closes.
    pub fn needs_own_shell(&self) -> bool {
        let reacts = |step: &Step| match step {
            Step::Trap(trap) => trap.reaction != Reaction::CarryOn,
            step => matches!(step, Step::Die(_)),
        };
        let ends_in_silence =
            self.has_step(|step| *step == Step::CloseOutput) && self.has_step(|step| matches!(step, Step::Exit(_)));
        self.reports_signals || self.has_step(reacts) || ends_in_silence
    }

    pub fn first_closed_gate(&self) -> Option<usize> {
        self.acts.iter().position(|act| matches!(act, Act::Step(Step::Gate)))
    }
}

impl Cast {
    pub fn text(&self, text: u32) -> String {
        String::from_utf8_lossy(&self.texts[text as usize]).into_owned()
    }

    pub fn add_probe(&mut self, name: Option<&str>) {
        let words = name.unwrap_or("process").split(|c: char| !c.is_ascii_alphanumeric());
        let words = words.filter(|word| !["", "the", "a"].contains(word)).collect::<Vec<_>>().join("-");
        let is_taken = name.is_none() || self.probes.iter().any(|probe| probe.name == words);
        let name = if is_taken { format!("{words}-{}", self.probes.len() + 1) } else { words };
        self.probes.push(Probe { name, acts: Vec::new(), reports_signals: false });
    }

    pub fn add_folder(&mut self, place: Place, syntax: Syntax) -> Result<(), Lack> {
        let is_plain =
            matches!(place, Place::Workspace | Place::Missing | Place::Relative(_) | Place::Inside(Sample::Plain));
        let made = |path: String, real_name: Option<String>, make: &str, remove: &str| Folder {
            make_and_remove: Some((format!("{make} {}", quote(&path)), format!("{remove} {}", quote(&path)))),
            path,
            real_name,
        };
        let folder = match place {
            _ if !is_plain && syntax != Syntax::Sh => None,
            Place::Workspace => Some(Folder { path: ".".into(), ..Folder::default() }),
            Place::Missing => Some(Folder { path: token(), ..Folder::default() }),
            Place::File => Some(made(token(), None, "touch", "rm")),
            Place::Inside(name) => Some(spelled(name)).map(|name| made(name.clone(), Some(name), "mkdir", "rmdir")),
            Place::LinkTo(other) => {
                let other = &self.folders[other as usize];
                Some(made(token(), other.real_name.clone(), &format!("ln -s {}", quote(&other.path)), "rm"))
            }
            Place::Relative(other) => {
                let Folder { path, real_name, .. } = &self.folders[other as usize];
                Some(Folder { path: format!("./{path}"), real_name: real_name.clone(), make_and_remove: None })
            }
            Place::Outside | Place::Sibling | Place::ThroughWorkspace(_) => None,
        };
        self.folders.push(folder.ok_or("needs folders that are laid out in a special way")?);
        Ok(())
    }

    fn family(&self, probe: u32) -> Vec<u32> {
        let children = self.probes[probe as usize].acts.iter().filter_map(|act| match act {
            Act::Step(Step::Spawn(spawn)) => Some(spawn.child),
            _ => None,
        });
        std::iter::once(probe).chain(children.flat_map(|child| self.family(child))).collect()
    }

    /// With `in_foreground`, only those that the shell itself waits for.
    pub fn probes_in(&self, command: u32, in_foreground: bool) -> Vec<u32> {
        let Command::Form(form) = &self.commands[command as usize] else { return Vec::new() };
        let started = |probe: u32| if in_foreground { vec![probe] } else { self.family(probe) };
        match form {
            Form::Run(run) => started(run.probe),
            Form::Heredoc(heredoc) => started(heredoc.probe),
            Form::Exec(probe) => started(*probe),
            Form::Background(_) if in_foreground => Vec::new(),
            Form::Background(part) | Form::Commented(part) => self.probes_in(*part, in_foreground),
            Form::Sequence(parts) | Form::Lines(parts) | Form::Pipeline(parts) => {
                parts.iter().flat_map(|&part| self.probes_in(part, in_foreground)).collect()
            }
            _ => Vec::new(),
        }
    }
}
