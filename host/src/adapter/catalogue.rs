//! The built-in adapters, and how the user's arguments become a program to start.

use std::path::PathBuf;

use crate::model::protocol::{Env, Options};
use crate::model::text::suggestion;

/// The first argument of the reference runner.
pub const REFERENCE_MODE: &str = "__reference";

macro_rules! shims {
    ($($name:literal),+ $(,)?) => { &[$(($name, include_str!(concat!("../../shims/", $name)))),+] };
}

/// The scripts that the binary carries, by file name.
pub const SHIMS: &[(&str, &str)] = shims!["shell_contract.py", "harness_shim.py", "backend_shim.py"];

#[derive(Clone, Copy, Debug)]
enum Kind {
    Reference,
    /// A script that the user's Python runs.
    Python(&'static str),
}

#[derive(Debug)]
pub struct Adapter {
    pub name: &'static str,
    pub drives: &'static str,
    /// What follows `--`.
    pub program: &'static str,
    pub options: &'static str,
    kind: Kind,
}

pub const ADAPTERS: &[Adapter] = &[
    Adapter {
        name: "reference",
        drives: "The suite's own runner: correct, unless --fault says otherwise",
        program: "",
        options: "shell=NAME",
        kind: Kind::Reference,
    },
    Adapter {
        name: "pydantic-ai-harness",
        drives: "Pydantic AI Harness's Shell tools",
        program: "python3",
        options: "",
        kind: Kind::Python("harness_shim.py"),
    },
    Adapter {
        name: "pydantic-ai-backend",
        drives: "LocalBackend, in pydantic-ai-backend up to 0.2.29",
        program: "python3",
        options: "surface=sync|async",
        kind: Kind::Python("backend_shim.py"),
    },
];

#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    Text(String),
    /// The path of one of [`SHIMS`].
    Shim(&'static str),
}

/// What to start, and with what.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RunnerSpec {
    /// `None` is the suite's own binary.
    pub program: Option<PathBuf>,
    pub arguments: Vec<Argument>,
    /// `None` is the runner's scratch home.
    pub cwd: Option<PathBuf>,
    pub options: Options,
    pub env: Env,
}

impl RunnerSpec {
    /// A program that speaks the protocol itself. It starts in the user's folder, so that its
    /// relative paths mean what the user meant.
    pub fn program(command: &[String]) -> Result<Self, String> {
        let (program, arguments) = command.split_first().ok_or("no program follows `--`")?;
        Ok(Self {
            program: Some(find_program(program)?),
            arguments: texts(arguments).collect(),
            cwd: Some(std::env::current_dir().map_err(|error| format!("cannot read the current folder: {error}"))?),
            ..Self::default()
        })
    }

    pub fn built_in(name: &str, command: &[String]) -> Result<Self, String> {
        let adapter = ADAPTERS.iter().find(|adapter| adapter.name == name).ok_or_else(|| {
            let hint = suggestion(name, ADAPTERS.iter().map(|adapter| adapter.name));
            format!("there is no adapter `{name}`{hint}. `shell-contract adapters` lists them")
        })?;
        let default = [adapter.program.to_owned()];
        let given = if command.is_empty() { &default } else { command };
        Ok(match adapter.kind {
            Kind::Reference if command.is_empty() => {
                Self { arguments: vec![Argument::Text(REFERENCE_MODE.into())], ..Self::default() }
            }
            Kind::Reference => return Err("the reference runner takes no program after `--`".into()),
            Kind::Python(shim) => Self::program(given)?.with_shim(shim),
        })
    }

    fn with_shim(mut self, shim: &'static str) -> Self {
        self.arguments.push(Argument::Shim(shim));
        self
    }
}

fn texts(words: &[String]) -> impl Iterator<Item = Argument> {
    words.iter().cloned().map(Argument::Text)
}

/// Links are left unresolved: a virtual environment's Python is one.
fn find_program(name: &str) -> Result<PathBuf, String> {
    let found = which::which(name).ok().and_then(|path| std::path::absolute(path).ok());
    found.ok_or_else(|| {
        if std::path::Path::new(name).is_file() {
            format!("`{name}` cannot be run as a program. Name its interpreter first, as in `-- python3 {name}`")
        } else {
            format!("cannot find the program `{name}`. Install it, or give its path after `--`")
        }
    })
}
