//! How the user's arguments become a program to start.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::catalogue::{ADAPTERS, BRIDGE_MODE, Kind, Product, REFERENCE_MODE};
use super::{exec, npm, profile};
use crate::model::contract::types::System;
use crate::model::declares::{Declares, Key};
use crate::model::protocol::{Env, Options};
use crate::model::text::suggestion;
use crate::os::{self, host::PYTHON};
use crate::site::{Choice, entering};

/// The variable in which the reference runner gets what the command that enters its site needs.
pub const USERS_SURROUNDINGS: &str = "SHELL_CONTRACT_SURROUNDINGS";
/// The reference runner's option for that command.
pub const ENTER: &str = "enter";

/// The option that names a profile's file. The adapter gets the profile itself in it, as JSON.
pub const PROFILE: &str = "profile";
/// The end of a message about a product that does not fit its adapter.
pub fn known_to_work(package: Option<&str>) -> String {
    package.map_or_else(String::new, |package| format!(". This adapter is known to work with {package}"))
}

/// The user's own variables and folder.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct UsersSurroundings {
    pub env: Vec<(String, String)>,
    pub cwd: PathBuf,
}

impl UsersSurroundings {
    pub fn here() -> Self {
        let text = |(name, value): (OsString, OsString)| Some((name.into_string().ok()?, value.into_string().ok()?));
        Self { env: std::env::vars_os().filter_map(text).collect(), cwd: std::env::current_dir().unwrap_or("/".into()) }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    Text(String),
    /// The path of one of the catalogue's shims.
    Shim(&'static str),
}

impl Argument {
    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }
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
    /// Declarations of the user's, over those that the adapter makes. `None` where the adapter is the user's too.
    pub declares: Option<serde_json::Map<String, serde_json::Value>>,
    pub site: Choice,
    /// A helper to use in place of those that the binary carries.
    pub helper: Option<PathBuf>,
    /// It may start a container before it has said so.
    pub may_start_site: bool,
}

impl RunnerSpec {
    /// A program that speaks the protocol itself. It starts in the user's folder, so that its
    /// relative paths mean what the user meant.
    pub fn program(command: &[String]) -> Result<Self, String> {
        let (program, arguments) = command.split_first().ok_or("no program follows `--`")?;
        let found = find_command(program)?;
        Ok(Self {
            program: found.first().map(Into::into),
            arguments: found.iter().skip(1).chain(arguments).cloned().map(Argument::Text).collect(),
            cwd: Some(std::env::current_dir().map_err(|error| format!("cannot read the current folder: {error}"))?),
            ..Self::default()
        })
    }

    /// `options` are looked at only for a profile.
    pub fn built_in(name: &str, command: &[String], options: &[(String, String)]) -> Result<Self, String> {
        let adapter = ADAPTERS.iter().find(|adapter| adapter.name == name).ok_or_else(|| {
            let hint = suggestion(name, ADAPTERS.iter().map(|adapter| adapter.name));
            format!("there is no adapter `{name}`{hint}. `shell-contract adapters` lists them")
        })?;
        let default: Vec<String> = adapter.program.split(' ').map(str::to_owned).collect();
        let given = if command.is_empty() { &default } else { command };
        let lacks_program = || format!("the {name} adapter needs {} after `--`", adapter.program);
        Ok(match adapter.kind {
            Kind::Reference if command.is_empty() => Self {
                arguments: vec![Argument::Text(REFERENCE_MODE.into())],
                declares: Some(Default::default()),
                ..Self::default()
            },
            Kind::Reference => return Err("the reference runner takes no program after `--`".into()),
            Kind::Python(shim) => Self::program(given)?.with_shim(shim),
            Kind::LibraryOrContained(_)
                if !options.iter().any(|(key, value)| key == "surface" && value == "docker") =>
            {
                let whole = profile::built_in(name)?;
                let mut spec = Self::library(whole["python"].as_str().unwrap_or(""), PYTHON, "tools_shim.py", command)?;
                spec.options.insert(PROFILE.into(), whole.to_string());
                spec
            }
            Kind::Contained(shim) | Kind::LibraryOrContained(shim) => {
                Self { may_start_site: true, ..Self::program(given)?.with_shim(shim) }
            }
            Kind::Exec => {
                exec::check_template(command)?;
                Self::own(&[exec::MODE], command)?
            }
            Kind::Bridge(product) | Kind::Profiled(product, _) => {
                let whole = match (options.iter().rfind(|(key, _)| key == PROFILE), adapter.kind) {
                    (Some((_, file)), _) => profile::from_file(file)?,
                    (None, Kind::Profiled(_, name)) => profile::built_in(name)?,
                    _ => serde_json::json!({}),
                };
                let mut given = match whole["program"].as_str() {
                    Some(program) if command.is_empty() => vec![program.to_owned()],
                    None if command.is_empty() && product != Product::Acp => return Err(lacks_program()),
                    _ => given.to_vec(),
                };
                if product == Product::Acp && !given.iter().any(|word| word.contains("{agent}")) {
                    if given.len() > 1 {
                        return Err(format!("the client's arguments need `{{agent}}`, as in `-- {}`", adapter.program));
                    }
                    given.extend_from_slice(&default[1..]);
                }
                let own = Self::own(&[BRIDGE_MODE, &product.to_string()], &given);
                let known = whole["known"].as_str().or(product.known());
                let mut spec = own.map_err(|problem| problem + &known_to_work(known))?;
                spec.options.insert(PROFILE.into(), whole.to_string());
                spec
            }
            Kind::NodeSource(shim) => {
                let (folder, node) =
                    command.split_last().filter(|(last, _)| Path::new(last).is_dir()).ok_or_else(lacks_program)?;
                let default = ["node".to_owned()];
                let mut spec = Self::program(if node.is_empty() { &default } else { node })?.with_shim(shim);
                spec.arguments.push(Argument::Text(folder.clone()));
                spec
            }
        })
    }

    /// A mode of the suite's own binary that starts the user's command.
    fn own(mode: &[&str], command: &[String]) -> Result<Self, String> {
        // The command starts in scratch, where the user's relative paths would mean nothing.
        let rooted = |word: &String| {
            let path =
                std::path::absolute(word).ok().filter(|path| path.is_file() || word.contains('/') && path.is_dir());
            path.map_or_else(|| word.clone(), |path| path.display().to_string())
        };
        let (program, arguments) = command.split_first().ok_or("no program follows `--`")?;
        let program = find_command(program)?;
        let words = mode.iter().map(|&word| word.to_owned()).chain(program).chain(arguments.iter().map(rooted));
        Ok(Self {
            arguments: words.map(Argument::Text).collect(),
            declares: Some(Default::default()),
            ..Self::default()
        })
    }

    /// A library's tools, as `place:name`, that `interpreter` (or `command`, if that is given) runs through a shim.
    pub fn library(target: &str, interpreter: &str, shim: &'static str, command: &[String]) -> Result<Self, String> {
        if !target.split_once(':').is_some_and(|(place, name)| !place.is_empty() && !name.is_empty()) {
            return Err(format!(
                "`{target}` names no function. Write its module or file, a colon and its name, as in `tools:shell`"
            ));
        }
        let default = [interpreter.to_owned()];
        let mut spec = Self::program(if command.is_empty() { &default } else { command })?.with_shim(shim);
        let interpreter = spec.program.take().unwrap_or_default().display().to_string();
        spec.arguments.splice(..0, [BRIDGE_MODE.into(), Product::Library.to_string(), interpreter].map(Argument::Text));
        spec.arguments.push(Argument::Text(target.to_owned()));
        Ok(spec)
    }

    /// Adds an option. `declares` is the suite's own where the adapter is.
    pub fn set_option(&mut self, key: &str, value: &str) -> Result<(), String> {
        if key == PROFILE && self.product().is_some_and(|it| it != Product::Library) {
            return Ok(());
        }
        let ("declares", Some(declares)) = (key, self.declares.as_mut()) else {
            self.options.insert(key.to_owned(), value.to_owned());
            return Ok(());
        };
        let wrong = |problem: String| {
            format!("--option declares: {problem}. It takes a JSON object, such as '{{\"shell\":\"bash\"}}'")
        };
        let given: serde_json::Map<String, serde_json::Value> =
            serde_json::from_str(value).map_err(|error| wrong(error.to_string()))?;
        serde_path_to_error::deserialize::<_, Declares>(serde_json::Value::from(given.clone()))
            .map_err(|error| wrong(error.to_string()))?;
        let keys = Key::all();
        let known = || keys.iter().map(String::as_str);
        if let Some(unknown) = given.keys().find(|key| known().all(|known| known != *key)) {
            return Err(wrong(format!("there is no declaration `{unknown}`{}", suggestion(unknown, known()))));
        }
        declares.extend(given);
        Ok(())
    }

    /// What a bridge drives, if that is the adapter.
    pub fn product(&self) -> Option<Product> {
        match self.arguments.iter().filter_map(Argument::text).collect::<Vec<_>>()[..] {
            [BRIDGE_MODE, product, ..] => product.parse().ok(),
            _ => None,
        }
    }

    /// Passes on the user's variables that the profile refers to. Call it after `env` has been set.
    pub fn pass_referenced_variables(&mut self) -> Result<(), String> {
        for name in self.options.get(PROFILE).into_iter().flat_map(|profile| profile::references_in(profile)) {
            if !self.env.contains_key(name) {
                let unset =
                    |_| format!("the profile refers to the variable {name}. Set it, or give --env {name}=VALUE");
                self.env.insert(name.into(), std::env::var(name).map_err(unset)?);
            }
        }
        Ok(())
    }

    /// Says where commands run. Call it after the options have been set.
    pub fn set_site(&mut self, site: Choice) -> Result<(), String> {
        let is_reference = self.arguments == [Argument::Text(REFERENCE_MODE.into())];
        match &site {
            Choice::Here if is_reference && self.options.contains_key(ENTER) => {
                return Err(format!("--option {ENTER} needs a site. Add `--share DIR`, or use `--via COMMAND` alone"));
            }
            Choice::Here => {}
            _ if os::SYSTEM == System::Windows => {
                return Err("--share and --via do not work from Windows. Run the suite in WSL".into());
            }
            Choice::Share(folder) => entering::check_share(folder)?,
            Choice::Via(command) if command.trim().is_empty() => {
                return Err("--via needs a command, such as 'docker exec -i box' or 'ssh box'".into());
            }
            Choice::Via(command) if is_reference => drop(self.options.entry(ENTER.into()).or_insert(command.clone())),
            Choice::Via(_) => {}
        }
        if is_reference && self.options.contains_key(ENTER) {
            self.env.insert(USERS_SURROUNDINGS.into(), serde_json::json!(UsersSurroundings::here()).to_string());
        }
        self.site = site;
        Ok(())
    }

    fn with_shim(mut self, shim: &'static str) -> Self {
        self.declares = Some(Default::default());
        self.arguments.push(Argument::Shim(shim));
        self
    }
}

/// A program's path, and any arguments that its launcher would add. Links are left unresolved: a virtual environment's
/// Python is one.
fn find_command(name: &str) -> Result<Vec<String>, String> {
    let found = which::which(name).ok().and_then(|path| std::path::absolute(path).ok());
    let found = found.map(|path| npm::behind(&path).unwrap_or_else(|| vec![path.display().to_string()]));
    found.ok_or_else(|| {
        if Path::new(name).is_file() {
            format!("`{name}` cannot be run as a program. Name its interpreter first, as in `-- {PYTHON} {name}`")
        } else {
            format!("cannot find the program `{name}`. Install it, or give its path after `--`")
        }
    })
}
