//! The one engine for every set of tools: a library's, an MCP server's and, through the scripted model, an agent's.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use serde_json::{Value, json};

use super::conversation::Conversation;
use super::library::{Library, ToolSet};
use super::mcp::Client;
use super::product::{Installation, home, scratch_root};
use super::running::START;
use super::spare::Spare;
use super::tools::mapping::{Front, Mapping};
use super::tools::shell::{Known, Shell};
use super::tools::{Tools, command_tool, is_of_a_handle};
use super::{Answer, Bridge, Session, choice};
use crate::adapter::catalogue::Product;
use crate::adapter::profile::{Project, SILENCE_IS_SUCCESS, TOOL_KEYS};
use crate::adapter::reading::wording::Wording;
use crate::model::declares::{Declares, Hosting, Provenance, Reads};
use crate::model::locked;
use crate::model::protocol::{ErrorKind, Guess, Identity, Launch, Open, Options};
use crate::scratch::token;

/// How long the first start may take. Nothing else runs then, and a product that waits for a login would wait for ever.
const FIRST_START: Duration = Duration::from_secs(30);

pub struct Engine {
    installed: Installation,
    front: Front,
    /// The user's options about the tool, over the profile's.
    options: Options,
    wording: Wording,
    version: Option<String>,
    ignores_cancel: bool,
    /// As the first runner answered, with the user's own.
    declares: OnceLock<Declares>,
    /// The tools as they were first listed, with the methods of a job's handle.
    listed: OnceLock<Vec<Value>>,
    spare: Arc<Spare<Arc<dyn Tools>>>,
    imported: Mutex<Option<(Arc<Library>, Usage)>>,
}

/// What sessions have done to a library since its import.
#[derive(Clone, Copy)]
enum Usage {
    Unused,
    Used,
    Closed,
}

/// What a first look at the set shows.
#[derive(Default)]
struct Met {
    /// Its name, version and runtime, as far as it has said those.
    about: Value,
    has_teardown: bool,
}

impl Engine {
    pub fn new(installed: Installation, given: &mut Options, earlier: Option<&Identity>) -> Answer<Self> {
        let profile = &installed.profile;
        let front = match installed.product {
            Product::Library => Front::Library,
            Product::Agent if !profile.mcp => Front::Agent,
            _ => Front::Server,
        };
        let mut options = profile.tool_options();
        options.extend(TOOL_KEYS.iter().filter_map(|key| given.remove_entry(*key)));
        let mut wording = profile.results.clone();
        wording.output = given.remove("output").or(wording.output);
        wording.exit_code = given.remove("exit-code").or(wording.exit_code);
        Ok(Self {
            front,
            ignores_cancel: installed.product != Product::Mcp
                || choice(given, "cancel", &["stops", "ignored"])? == "ignored",
            options,
            wording,
            version: given.remove("version"),
            declares: earlier.map_or_else(OnceLock::new, |earlier| earlier.declares.clone().into()),
            listed: OnceLock::new(),
            spare: Arc::new(Spare::new()),
            imported: Mutex::default(),
            installed,
        })
    }

    fn map(&self, listed: &[Value], options: &Options) -> Result<Mapping, String> {
        let is_complete = self.installed.profile.known.is_some() && self.front != Front::Library;
        Mapping::new(listed, options, self.front, is_complete)
    }

    fn mapping(&self, options: &Options) -> Answer<Mapping> {
        let listed = self.listed.get().map_or(&[][..], Vec::as_slice);
        self.map(listed, options)
            .map_err(|problem| ErrorKind::Adapter.because(format!("{}: {problem}", self.installed.title())))
    }

    fn start_server(&self, cwd: &Path) -> Answer<Client> {
        let client = Client::start(&self.installed, |url| self.installed.command_with_arguments(cwd, url))?;
        // Every start asks, as a real client does: some servers finish setting up only then.
        let listed = client.tools()?;
        self.listed.get_or_init(|| listed);
        Ok(client)
    }

    fn start_agent(&self, cwd: &Path, patience: Duration) -> Answer<Conversation> {
        let command = |url: &str| self.installed.command_with_arguments(cwd, url);
        let map = |tools: &[Value]| self.map(tools, &self.options).inspect(|_| drop(self.listed.set(tools.to_vec())));
        Conversation::start(&self.installed, (self.wording.event.clone(), patience), command, map)
    }

    /// Tools that are not made for each session keep any state in the process, and then need a fresh one.
    fn open_library(&self, cwd: &Path, keeps_state: Option<bool>) -> Answer<(ToolSet, Met)> {
        let mut held = locked(&self.imported);
        let is_stale = |(library, use_so_far): &mut (Arc<Library>, Usage)| match (*use_so_far, keeps_state) {
            _ if library.about["isMade"] == true => false,
            (Usage::Unused, _) | (Usage::Used, Some(false)) => false,
            // Until that is known, only a fresh start that costs nothing is made.
            (Usage::Used, None) => {
                library.renew();
                false
            }
            _ => !library.renew(),
        };
        if let Some((stale, _)) = held.take_if(is_stale) {
            stale.end();
        }
        let library = match held.take() {
            Some((library, _)) => library,
            None => Library::start(&self.installed, self.wording.output.as_deref())?,
        };
        *held = Some((Arc::clone(&library), Usage::Unused));
        let tools = library.open(cwd)?;
        let (mut listed, has_teardown) = tools.listing()?;
        if self.listed.get().is_none() {
            listed.extend(self.methods_of_a_handle(&tools, &listed, cwd));
            self.listed.get_or_init(|| listed);
        }
        *held = Some((Arc::clone(&library), if has_teardown { Usage::Closed } else { Usage::Used }));
        Ok((tools, Met { about: library.about.clone(), has_teardown }))
    }

    /// Where a job can be started and no tool takes one, what starts it may give a handle. Only a job shows that.
    fn methods_of_a_handle(&self, tools: &ToolSet, listed: &[Value], cwd: &Path) -> Vec<Value> {
        let handle = || {
            let mapping = self.map(listed, &self.options).ok().filter(|it| it.starts_jobs() && it.jobs.is_empty())?;
            let arguments = mapping.starter().arguments(&Launch::of_words(&["echo"]), cwd.to_str(), Some(&token()));
            tools.start_job(&mapping.starter().tool.name, arguments).ok()??.handle
        };
        handle().and_then(|handle| tools.tools_of(&handle).ok()).unwrap_or_default()
    }

    fn start(&self, cwd: &Path, declares: &Declares) -> Answer<Arc<dyn Tools>> {
        let tools: Arc<dyn Tools> = match self.front {
            Front::Library => Arc::new(self.open_library(cwd, declares.keeps.as_ref().map(|kept| !kept.is_empty()))?.0),
            Front::Server => Arc::new(self.start_server(cwd)?),
            Front::Agent => Arc::new(self.start_agent(cwd, START).inspect(Conversation::serve)?),
        };
        if let Some(command) = self.options.get("warm-up") {
            let run = self.mapping(&self.options)?.run;
            tools.call(&run.tool.name, run.arguments(&Launch::of_words(&[command]), None, None), None)?;
        }
        Ok(tools)
    }

    /// The folder of a process that serves one session after another, if this product can do that.
    fn shared_project(&self, declares: &Declares) -> Option<PathBuf> {
        match (self.installed.profile.project, self.front) {
            (Some(Project::Home), _) | (None, Front::Server) if declares.project_elsewhere => Some(home()),
            _ => declares.project_elsewhere.then(scratch_root),
        }
    }

    /// Starts the set once, only to be looked at, where it can leave nothing in the user's project.
    fn meet(&self) -> Answer<Met> {
        match self.front {
            Front::Library => {
                let folder = tempfile::tempdir().map_err(|error| ErrorKind::Adapter.because(error))?.keep();
                let (tools, met) = self.open_library(&folder, None)?;
                tools.end().map(|()| met)
            }
            Front::Server => {
                let client = self.start_server(&home())?;
                client.end().map(|()| Met { about: client.server, has_teardown: true })
            }
            Front::Agent => {
                let is_at_home = self.installed.profile.project.is_some_and(|project| project != Project::Scratch);
                self.start_agent(&if is_at_home { home() } else { scratch_root() }, FIRST_START)?.dismiss();
                Ok(Met { has_teardown: true, ..Met::default() })
            }
        }
    }

    fn guesses(&self, mapping: &Mapping, met: &Met) -> Vec<Guess> {
        let is_javascript = met.about["runtime"].as_str().is_some_and(|runtime| runtime.starts_with("Node"));
        let mut all = [mapping.guesses_at_the_form(), mapping.guesses_at_the_timeout(is_javascript)].concat();
        // What the user has said is not guessed at.
        all.retain(|guess| {
            guess.options.iter().all(|(key, value)| self.options.get(key).is_none_or(|given| given == value))
        });
        if !mapping.is_named_as_a_shell() {
            all.push(Guess::new("syntax", [], json!({"shell": "none"})));
        }
        if mapping.jobs.values().any(|it| is_of_a_handle(&it.tool.name)) {
            all.push(Guess::new("jobs", [], json!({"jobs": false})));
        }
        if self.front != Front::Agent {
            all.push(Guess::new("cd", [], json!({})));
        }
        if self.wording.says.is_empty() && !self.wording.silence_is_success {
            all.push(Guess::new("status", [(SILENCE_IS_SUCCESS, "true".into())], json!({})));
        }
        if self.front == Front::Agent
            && mapping.run.has(command_tool::Use::Cwd)
            && self.installed.profile.project.is_none()
        {
            all.push(Guess::new("folder", [], json!({"projectElsewhere": true})));
        }
        all
    }
}

impl Bridge for Engine {
    fn identify(&self) -> Answer<Identity> {
        let (installed, profile) = (&self.installed, &self.installed.profile);
        let met = self.meet()?;
        let mapping = self.mapping(&self.options)?;
        let (mut declares, mut sources) = mapping.offers(self.front);
        declares.lacks_close = !met.has_teardown;
        declares.hosting = if self.front == Front::Library { Hosting::Library } else { Hosting::Product };
        declares.project_elsewhere = match profile.project {
            Some(project) => project != Project::Session,
            None => self.front == Front::Server && declares.cwd_per_call && !declares.jobs,
        };
        if self.front == Front::Server && self.ignores_cancel {
            (declares.cancel, declares.cancel_is_notice) = (false, false);
            sources.remove("cancel");
        }
        let is_plain_python =
            met.about["runtime"].as_str().is_some_and(|it| it.starts_with("Python")) && !mapping.run.tool.is_async;
        if is_plain_python {
            sources.remove("parallel");
        }
        // A profile for this very product says all that is promised, apart from what must be known to drive it.
        if profile.known.is_some() && self.front != Front::Library {
            sources.retain(|key, source| {
                *source == Provenance::Unknown && ["shell", "timeout", "reads"].contains(&key.as_str())
            });
            declares.shell = if declares.shell.takes_text() { Default::default() } else { declares.shell };
            sources.extend(declares.shell.takes_text().then(|| ("shell".into(), Provenance::Unknown)));
        }
        sources.retain(|key, _| !profile.declared().contains_key(key));
        let mut declares = declares.with(&profile.declared()).map_err(|error| ErrorKind::Adapter.because(error))?;
        if !declares.jobs {
            (declares.reads, declares.jobs_lack_status) = (Reads::Cumulative, false);
        }
        self.declares.get_or_init(|| declares.clone());

        let said = |key: &str| met.about[key].as_str().map(str::to_owned);
        let name = profile.name.clone().or(said("name")).unwrap_or_else(|| installed.short_title());
        let version = match (&self.version, &profile.version_arguments) {
            (Some(version), _) => version.clone(),
            (_, Some(arguments)) => installed.version(arguments)?,
            _ => installed.version_of_package(&name).or(said("version")).unwrap_or("unknown".into()),
        };
        let tool = &mapping.run.tool;
        let surface = match installed.product {
            Product::Mcp => Some(format!("MCP {}", tool.name)),
            _ => (!tool.is_named).then(|| tool.name.clone()),
        };
        let choices: Vec<String> = mapping.choices().iter().map(|(key, value)| format!("{key}={value}")).collect();
        let found = format!("Found by name, unless given with --option: {}", choices.join(", "));
        let example = Launch { timeout_ms: Some(12_000), ..Launch::of_words(&["COMMAND"]) };
        Ok(Identity {
            protocol: crate::model::protocol::VERSION,
            name,
            version,
            surface: profile.surface.clone().or(surface),
            runtime: said("runtime").or_else(|| Some(installed.runtime())),
            declares,
            sources,
            notes: profile.notes.iter().cloned().chain(profile.known.is_none().then_some(found)).collect(),
            options: mapping.choices().into_iter().collect(),
            guesses: if profile.known.is_some() && self.front != Front::Library {
                Vec::new()
            } else {
                self.guesses(&mapping, &met)
            },
            call: Some(format!("{}({})", tool.name, mapping.run.arguments(&example, Some("FOLDER"), None))),
            via: None,
        })
    }

    fn open(&self, open: &Open) -> Answer<Arc<dyn Session>> {
        let declares = open.declares.as_deref().or(self.declares.get()).cloned().unwrap_or_default();
        let options: Options = self.options.clone().into_iter().chain(open.options.clone()).collect();
        let project = self.shared_project(&declares);
        let tools = match project.as_ref().and_then(|_| self.spare.take()) {
            Some(tools) => tools,
            None => self.start(project.as_deref().unwrap_or(open.cwd.as_ref()), &declares)?,
        };
        let mut wording = self.wording.clone();
        wording.silence_is_success |= options.get(SILENCE_IS_SUCCESS).is_some_and(|it| it == "true");
        let known = Known {
            mapping: self.mapping(&options)?,
            front: self.front,
            is_in_sessions_folder: project.is_none() && Path::new(&open.cwd).is_dir(),
            unknown_job: options.get("unknown-job").cloned(),
            installed: self.installed.clone(),
            wording,
            declares,
        };
        Ok(Arc::new(Shell::new(tools, known, open.cwd.clone(), project.map(|_| Arc::clone(&self.spare)))))
    }

    fn end(&self) {
        self.spare.take().inspect(|tools| drop(tools.end()));
        locked(&self.imported).take().inspect(|(library, _)| library.end());
    }
}
