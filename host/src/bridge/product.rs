//! A product as it is installed: its program, its scratch configuration and its version.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::{env, fs};

use super::Answer;
use super::model::Model;
use crate::adapter::catalogue::Product;
use crate::adapter::profile::{Profile, reference_to, references_in};
use crate::adapter::spec::{PROFILE, known_to_work};
use crate::model::declares::{Declares, Hosting};
use crate::model::protocol::{self, ErrorKind, Identity, Options, Refusal};
use crate::model::text;
use crate::scratch::root;

/// A product as the user named it.
#[derive(Clone)]
pub struct Installation {
    pub product: Product,
    pub program: PathBuf,
    pub arguments: Vec<String>,
    /// The program that commands will start.
    pub probe: String,
    pub profile: Arc<Profile>,
    /// The value of each of the profile's own options.
    chosen: Options,
}

pub fn scratch_root() -> PathBuf {
    let home = home();
    root::around(&home).unwrap_or(&home).to_owned()
}

pub fn home() -> PathBuf {
    env::var_os("HOME").map(PathBuf::from).or_else(env::home_dir).unwrap_or_default()
}

/// Writes a file under the scratch home.
fn configure(name: &str, content: &str) -> Answer<()> {
    let path = home().join(name);
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, content));
    written.map_err(|error| ErrorKind::Adapter.because(format!("cannot write {}: {error}", path.display())))
}

/// Sets the variables that the user has not set with `--env`.
fn set_defaults<'a>(command: &mut Command, variables: impl IntoIterator<Item = (&'a str, &'a str)>) {
    command.envs(variables.into_iter().filter(|(name, _)| env::var_os(name).is_none()));
}

impl Installation {
    pub fn new(product: Product, command: &[String], probe: String, options: &mut Options) -> Answer<Self> {
        let (program, arguments) = command.split_first().ok_or_else(|| ErrorKind::Adapter.because("no program"))?;
        // The product's configuration is written there.
        if product != Product::Library && root::around(&home()).is_none() {
            return Err(ErrorKind::Adapter.because("a product must have a scratch home. Leave out --env HOME"));
        }
        let whole = options.remove(PROFILE).and_then(|json| json.parse().ok()).unwrap_or(serde_json::json!({}));
        let (profile, chosen) = Profile::with_options(whole, options).map_err(|it| ErrorKind::Adapter.because(it))?;
        Ok(Self {
            product,
            program: program.into(),
            arguments: arguments.to_vec(),
            probe,
            profile: profile.into(),
            chosen,
        })
    }

    /// What the user named: the program, or a library's target.
    pub fn title(&self) -> String {
        match self.arguments.last() {
            Some(target) if self.product == Product::Library => target.clone(),
            _ => self.program.display().to_string(),
        }
    }

    /// The same without a program's folder.
    pub fn short_title(&self) -> String {
        match self.program.file_name() {
            Some(name) if self.product != Product::Library => name.display().to_string(),
            _ => self.title(),
        }
    }

    pub fn runtime(&self) -> String {
        runtime_of(&self.program)
    }

    /// A Python server that names no version reports its SDK's, so the installed package is asked first.
    pub fn version_of_package(&self, name: &str) -> Option<String> {
        let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let prefix = format!("{}-", name.to_lowercase().replace('-', "_"));
        entries(&self.program.parent()?.parent()?.join("lib"))
            .flat_map(|python| entries(&python.join("site-packages")))
            .find_map(|package| {
                Some(package.file_name()?.to_str()?.strip_prefix(&prefix)?.strip_suffix(".dist-info")?.to_owned())
            })
    }

    fn fill(&self, text: &str, url: &str) -> String {
        let [home, temp] = [home(), env::temp_dir()].map(|folder| folder.display().to_string());
        let scratch = serde_json::json!(scratch_root()).to_string();
        let own =
            [("url", url), ("probe", &self.probe), ("home", &home), ("temp", &temp), ("quoted-scratch", &scratch)];
        let values = self.chosen.iter().map(|(name, value)| (name.as_str(), value.as_str())).chain(own);
        let with_variable = |text: String, name| text.replace(&reference_to(name), &env::var(name).unwrap_or_default());
        let text = references_in(text).fold(text.to_owned(), with_variable);
        values.fold(text, |text, (name, value)| text.replace(&format!("{{{name}}}"), value))
    }

    /// Fills the placeholders in the variables that the user gave with `--env`.
    pub fn fill_variables(&self, command: &mut Command, loopback: &str) {
        let own =
            env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        for (name, value) in own.filter(|(_, value)| value.contains("{probe}") || value.contains("{url}")) {
            // An SDK that has no key does not send a request at all. `GOOGLE_GEMINI_BASE_URL` goes with `GEMINI_API_KEY`.
            if let (Some(provider), Product::Agent) = (name.strip_suffix("_BASE_URL"), self.product) {
                let last_word = provider.rsplit('_').next().unwrap_or(provider);
                let keys = [provider, last_word].map(|start| format!("{start}_API_KEY"));
                set_defaults(command, keys.iter().map(|key| (key.as_str(), "none")));
            }
            command.env(name, self.fill(&value, loopback));
        }
    }

    /// The user's command, with the profile's arguments after its own.
    pub fn command_with_arguments(&self, cwd: &Path, loopback: &str) -> Answer<Command> {
        let mut command = self.command(cwd, loopback)?;
        command.args(self.profile.arguments.iter().map(|word| self.fill(word, loopback)));
        Ok(command)
    }

    /// The user's command, set up as its profile says, with all its web traffic sent to `loopback`.
    pub fn command(&self, cwd: &Path, loopback: &str) -> Answer<Command> {
        let mut command = Command::new(&self.program);
        command.args(self.arguments.iter().map(|word| self.fill(word, loopback)));
        // The folder may be only at a site.
        let home = home();
        command.current_dir(if cwd.is_dir() { cwd } else { &home });
        self.profile.files.iter().try_for_each(|(name, text)| configure(&name.0, &self.fill(text, loopback)))?;
        self.fill_variables(&mut command, loopback);
        command.envs(self.profile.env.iter().map(|(name, value)| (name, self.fill(value, loopback))));
        let proxies = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"].map(|name| (name, loopback));
        // A run starts a product hundreds of times, and Node would compile its source for each.
        command.env("NODE_COMPILE_CACHE", scratch_root().join("node-cache"));
        let direct = ["NO_PROXY", "no_proxy"].map(|name| (name, "127.0.0.1,localhost"));
        set_defaults(
            &mut command,
            proxies.into_iter().chain(direct).chain([
                ("NODE_USE_ENV_PROXY", "1"),
                ("NODE_NO_WARNINGS", "1"),
                ("DO_NOT_TRACK", "1"),
            ]),
        );
        Ok(command)
    }

    /// The first version number in what the product prints, given these arguments.
    pub fn version(&self, arguments: &[String]) -> Answer<String> {
        let sink = Model::sink()?;
        let output = self.command(&home(), &sink.url)?.args(arguments).stdin(Stdio::null()).output();
        let output = output.map_err(|error| self.broken(format!("cannot start it: {error}")))?;
        let said = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).join(" ");
        let is_version = |word: &&str| word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('.');
        let version =
            said.split_whitespace().map(|word| word.trim_start_matches('v').trim_end_matches('.')).find(is_version);
        match version {
            Some(version) if output.status.success() => Ok(version.into()),
            _ => Err(self.unreadable("--version", &said)),
        }
    }

    pub fn identity(&self, name: &str, version: String, surface: &str, declares: Declares) -> Identity {
        Identity {
            protocol: protocol::VERSION,
            name: name.into(),
            version,
            surface: Some(surface.into()),
            runtime: Some(runtime_of(&self.program)),
            declares: Declares { hosting: Hosting::Product, ..declares },
            ..Identity::default()
        }
    }

    /// The adapter's own error: nothing here is held against the runner.
    pub fn broken(&self, problem: impl std::fmt::Display) -> Refusal {
        let known = known_to_work(self.profile.known.as_deref().or(self.product.known()));
        ErrorKind::Adapter.because(format!("{}: {problem}{known}", self.title()))
    }

    pub fn unreadable(&self, what: &str, raw: impl std::fmt::Display) -> Refusal {
        self.broken(format!("cannot read its reply to `{what}`: {}", text::shorten(raw.to_string().trim(), 1000)))
    }
}

/// "native", or the interpreter that the program's first line names, with its version.
fn runtime_of(program: &Path) -> String {
    use std::io::Read;
    let mut head = Vec::new();
    let _ = fs::File::open(program).and_then(|file| file.take(1024).read_to_end(&mut head));
    let head = String::from_utf8_lossy(&head);
    let first_line = head.strip_prefix("#!").and_then(|rest| rest.lines().next()).unwrap_or("");
    let named = first_line.split_whitespace().map(Path::new).chain([program]);
    let describe = |interpreter: &Path| {
        let name = interpreter.file_name()?.to_str()?;
        let (_, label) = [("node", "Node "), ("python", "")].into_iter().find(|(word, _)| name.starts_with(word))?;
        let said = Command::new(interpreter).arg("--version").stdin(Stdio::null()).output().ok()?.stdout;
        Some(format!("{label}{}", String::from_utf8_lossy(&said).trim().trim_start_matches('v')))
    };
    named
        .into_iter()
        .find_map(describe)
        .unwrap_or_else(|| if first_line.is_empty() { "native" } else { "script" }.into())
}
