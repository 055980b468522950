//! Which of a product's tools runs commands, and which argument is which: from options, or from its schemas.

use serde_json::{Map, Value, json};

use crate::adapter::profile::TOOL_KEYS;
use crate::adapter::reading::names::{NAMES, plain};
use crate::bridge::schema::{self, has_type};
use crate::model::declares::{AtDeadline, CallEnv, Declares, Dialect};
use crate::model::protocol::{Launch, Options};
use crate::model::text::suggestion;

/// Words in a tool's name, the most telling first.
const RUNS: [&str; 8] = ["shell", "bash", "terminal", "exec", "command", "cmd", "run", "process"];
const STARTS: [&str; 4] = ["start", "background", "spawn", "async"];
const READS: [&str; 5] = ["output", "read", "poll", "check", "status"];
/// `kill` is last: a tool of that name may take any process of the machine.
const KILLS: [&str; 3] = ["terminate", "stop", "kill"];

#[derive(Clone)]
pub struct Mapping {
    pub tool: String,
    command: String,
    /// The command is a list.
    takes_argv: bool,
    /// The parameter is a list of whole commands.
    takes_several: bool,
    /// The command is a program, and this holds its arguments.
    args: Option<String>,
    timeout: Option<Timeout>,
    pub cwd: Option<String>,
    env: Option<String>,
    tty: Option<String>,
    background: Option<String>,
    fixed: Map<String, Value>,
    /// What a job is started with besides.
    for_jobs: Map<String, Value>,
    /// The other parameters that a call must have, with their schemas.
    fillers: Vec<(String, Value)>,
    /// A job may have no tool to read it, if it writes to a file.
    pub read: Option<JobTool>,
    pub kill: Option<JobTool>,
    pub interrupt: Option<JobTool>,
}

#[derive(Clone)]
struct Timeout {
    name: String,
    in_seconds: bool,
    is_whole: bool,
}

#[derive(Clone)]
pub struct JobTool {
    pub name: String,
    pub handle: String,
    pub takes_number: bool,
    /// Its description says that a read gives only new output.
    pub gives_only_news: bool,
    wait: Option<Timeout>,
    fixed: Map<String, Value>,
    fillers: Vec<(String, Value)>,
}

struct Tool<'a>(&'a Value);

impl Tool<'_> {
    fn name(&self) -> &str {
        self.0["name"].as_str().unwrap_or("")
    }

    fn parameters(&self) -> impl Iterator<Item = &str> {
        self.0["inputSchema"]["properties"].as_object().into_iter().flat_map(|all| all.keys().map(String::as_str))
    }

    fn schema(&self, parameter: &str) -> &Value {
        &self.0["inputSchema"]["properties"][parameter]
    }

    /// The parameter that has one of the usual names for this role.
    fn usual(&self, role: &str) -> Option<String> {
        let names = NAMES[role].as_array()?.iter().filter_map(Value::as_str);
        names.into_iter().find_map(|name| self.parameters().find(|known| plain(known) == name)).map(str::to_owned)
    }

    /// The same, unless an option names one. An empty option means none.
    fn parameter(&self, role: &str, options: &Options) -> Result<Option<String>, String> {
        match options.get(role) {
            None => Ok(self.usual(role)),
            Some(none) if none.is_empty() => Ok(None),
            Some(name) if self.parameters().any(|known| known == name) => Ok(Some(name.clone())),
            Some(name) => Err(format!(
                "--option {role}={name}: the tool `{}` has no such parameter. It has: {}",
                self.name(),
                self.parameters().collect::<Vec<_>>().join(", ")
            )),
        }
    }

    fn timeout(&self, name: String, unit: Option<&str>) -> Result<Timeout, String> {
        let schema = self.schema(&name);
        let (word, described) = (plain(&name), schema["description"].as_str().unwrap_or("").to_lowercase());
        let says_ms =
            word.ends_with("ms") || word.contains("milli") || described.contains("milli") || described.contains("(ms)");
        let in_seconds = match (unit, schema["default"].as_f64()) {
            (Some("s"), _) => true,
            (Some("ms"), _) => false,
            (Some(other), _) => return Err(format!("--option timeout-unit={other} is not one of: s, ms")),
            _ if says_ms => false,
            _ if word.ends_with('s') || word.contains("sec") || described.contains("second") => true,
            (_, Some(default)) if default > 0.0 => default < 1000.0,
            _ => {
                return Err(format!(
                    "its schema does not give the unit of `{name}`. Add --option timeout-unit=s or ms"
                ));
            }
        };
        Ok(Timeout {
            in_seconds,
            is_whole: !has_type(schema, "number") || schema["minimum"].as_f64() >= Some(1.0),
            name,
        })
    }

    fn for_jobs(&self) -> Option<JobTool> {
        let handle = self.usual("handle")?;
        let takes_number = !has_type(self.schema(&handle), "string");
        let wait = self.usual("timeout").and_then(|name| self.timeout(name, None).ok());
        let described = self.0["description"].as_str().unwrap_or("").to_lowercase();
        let gives_only_news =
            ["new output", "since the last", "since last", "incremental"].iter().any(|sign| described.contains(sign));
        let (name, fillers) = (self.name().into(), self.required());
        Some(JobTool { name, handle, takes_number, gives_only_news, wait, fixed: Map::new(), fillers })
    }

    fn required(&self) -> Vec<(String, Value)> {
        // A description may be needed only for some calls, which a schema cannot say.
        let described = self.parameters().filter(|name| plain(name) == "description");
        let names = schema::required(&self.0["inputSchema"]).chain(described);
        names.map(|name| (name.into(), self.schema(name).clone())).collect()
    }

    /// A parameter of which one value starts a job, with that value.
    fn mode_for_jobs(&self) -> Map<String, Value> {
        let mode = |name: &str| {
            let values = self.schema(name)["enum"].as_array()?;
            Some((name.to_owned(), values.iter().find(|it| STARTS.iter().any(|word| *it == word))?.clone()))
        };
        self.parameters().filter_map(mode).take(1).collect()
    }
}

/// The tool that an option names, or else the fitting one whose name says most.
fn choose<'a>(
    tools: &'a [Value],
    named: Option<&String>,
    words: &[&str],
    fits: impl Fn(&Tool<'_>) -> bool,
) -> Result<Option<Tool<'a>>, String> {
    let all = || tools.iter().map(Tool);
    match named {
        None => Ok(words.iter().find_map(|word| all().find(|tool| plain(tool.name()).contains(word) && fits(tool)))),
        Some(none) if none.is_empty() => Ok(None),
        Some(name) => all().find(|tool| tool.name() == name).map(Some).ok_or_else(|| {
            format!("it has no tool `{name}`{}. It has: {}", suggestion(name, names(tools)), names(tools).join(", "))
        }),
    }
}

/// Leaves out the arguments that are null, and makes up those that the tool requires.
fn filled(mut arguments: Value, fillers: &[(String, Value)]) -> Value {
    if let Some(all) = arguments.as_object_mut() {
        all.retain(|_, value| !value.is_null());
        for (name, wanted) in fillers {
            all.entry(name).or_insert_with(|| schema::filler(wanted));
        }
    }
    arguments
}

fn object_in(options: &Options, key: &str) -> Result<Map<String, Value>, String> {
    let object = options.get(key).map_or(Ok(Map::new()), |text| serde_json::from_str(text));
    object.map_err(|error| format!("--option {key}= takes a JSON object: {error}"))
}

/// A model would choose between several shells, so the user must.
fn check_only_one(tools: &[Value], is_shell: impl Fn(&Tool<'_>) -> bool) -> Result<(), String> {
    let is_named_so = |tool: &Tool<'_>| RUNS.iter().any(|word| plain(tool.name()).contains(word));
    let shells: Vec<Value> = tools.iter().filter(|it| is_named_so(&Tool(it)) && is_shell(&Tool(it))).cloned().collect();
    match names(&shells)[..] {
        [] | [_] => Ok(()),
        ref several => {
            Err(format!("it offers several shell tools. Name one with --option tool=NAME: {}", several.join(", ")))
        }
    }
}

fn names(tools: &[Value]) -> Vec<&str> {
    tools.iter().filter_map(|tool| tool["name"].as_str()).collect()
}

impl Timeout {
    fn value(&self, ms: u64) -> Value {
        match (self.in_seconds, self.is_whole) {
            (false, _) => ms.into(),
            (true, true) => ms.div_ceil(1000).into(),
            (true, false) => (ms as f64 / 1000.0).into(),
        }
    }
}

impl JobTool {
    pub fn arguments(&self, handle: &str) -> Value {
        let number = handle.parse::<u64>().ok().filter(|_| self.takes_number);
        let mut arguments = json!({&self.handle: number.map_or_else(|| json!(handle), Value::from)});
        if let Some(wait) = &self.wait {
            arguments[&wait.name] = wait.value(1);
        }
        self.fixed.iter().for_each(|(name, value)| arguments[name] = value.clone());
        filled(arguments, &self.fillers)
    }
}

impl Mapping {
    /// An agent has many tools that are no shell, and their descriptions are for a model, so more is guessed for one.
    pub fn new(tools: &[Value], options: &Options, is_agent: bool) -> Result<Self, String> {
        let is_code = |name: &String| is_agent && plain(name) == "code" && !options.contains_key("command");
        let takes_command =
            |tool: &Tool<'_>| tool.parameter("command", options).is_ok_and(|it| it.is_some_and(|it| !is_code(&it)));
        let starts_jobs =
            |tool: &Tool<'_>| takes_command(tool) && STARTS.iter().any(|word| plain(tool.name()).contains(word));
        if is_agent && !options.contains_key("tool") {
            check_only_one(tools, |tool| takes_command(tool) && !starts_jobs(tool))?;
        }
        let foreground = choose(tools, options.get("tool"), &RUNS, |tool| takes_command(tool) && !starts_jobs(tool))?;
        let tool = foreground.or(choose(tools, None, &RUNS, takes_command)?).ok_or_else(|| {
            format!(
                "none of its tools looks like a shell. Name one with --option tool=NAME: {}",
                names(tools).join(", ")
            )
        })?;
        let command = tool.parameter("command", options)?.ok_or_else(|| {
            let parameters = tool.parameters().collect::<Vec<_>>().join(", ");
            format!("name the command's parameter of `{}` with --option command=NAME: {parameters}", tool.name())
        })?;
        let unit = options.get("timeout-unit").map(String::as_str);
        let job_tool = |option: &str, words: &[&str], arguments: &str| -> Result<Option<JobTool>, String> {
            let found = choose(tools, options.get(option), words, |other| {
                other.name() != tool.name() && other.for_jobs().is_some()
            })?;
            let lacks_handle =
                || format!("--option {option}: that tool has no parameter for a job, such as `pid` or `id`");
            let (found, fixed) =
                (found.map(|it| it.for_jobs().ok_or_else(lacks_handle)), object_in(options, arguments)?);
            Ok(found.transpose()?.map(|found| JobTool { fixed, ..found }))
        };
        let is_list = !has_type(tool.schema(&command), "string") && has_type(tool.schema(&command), "array");
        let takes_several = is_list && plain(&command) == "commands";
        let wait = tool.usual("wait").filter(|_| is_agent && !options.contains_key("timeout"));
        let mut mapping = Self {
            tool: tool.name().into(),
            takes_argv: is_list && !takes_several,
            takes_several,
            args: tool.parameter("args", options)?.filter(|args| *args != command),
            timeout: tool.parameter("timeout", options)?.or(wait).map(|name| tool.timeout(name, unit)).transpose()?,
            cwd: tool.parameter("cwd", options)?,
            // Whether it adds to the environment or replaces it is not in a schema, so it is never inferred.
            env: tool.parameter("env", options)?,
            tty: tool.parameter("tty", options)?,
            background: tool.parameter("background", options)?,
            fixed: object_in(options, "arguments")?,
            for_jobs: if is_agent && !options.contains_key("job-arguments") {
                tool.mode_for_jobs()
            } else {
                object_in(options, "job-arguments")?
            },
            fillers: if is_agent { tool.required() } else { Vec::new() },
            read: job_tool("read-tool", &READS, "read-arguments")?,
            kill: job_tool("kill-tool", &KILLS, "kill-arguments")?,
            interrupt: job_tool("kill-tool", &KILLS, "interrupt-arguments")?.filter(|tool| !tool.fixed.is_empty()),
            command,
        };
        // To an agent, `detach` means that the job is to outlive it.
        mapping.background.take_if(|name| is_agent && plain(name) == "detach" && !options.contains_key("background"));
        // Job tools may belong to a second tool that starts jobs, and then say nothing about this one's timeout.
        let has_rival = !options.contains_key("read-tool")
            && tools.iter().map(Tool).any(|other| other.name() != tool.name() && starts_jobs(&other));
        let do_not_fit = match (&mapping.read, &mapping.kill) {
            (Some(read), Some(kill)) => plain(&read.handle) != plain(&kill.handle),
            _ => mapping.kill.is_none() || !options.contains_key("kill-tool"),
        };
        if do_not_fit || !mapping.has_flag_for_jobs() && (mapping.timeout.is_none() || has_rival) {
            mapping.read = None;
            mapping.kill = None;
        }
        let sent = mapping.arguments(&Launch { timeout_ms: Some(1), ..Launch::of_words(&["true"]) }, Some(""), false);
        let is_sent = |name: &str| sent.get(name).is_some() || mapping.env.as_deref() == Some(name);
        match schema::required(&tool.0["inputSchema"]).find(|name| !is_sent(name)) {
            None => Ok(mapping),
            Some(name) => Err(format!(
                "`{}` also needs `{name}`. Give it with --option arguments='{{\"{name}\":\"...\"}}'",
                mapping.tool
            )),
        }
    }

    pub fn has_flag_for_jobs(&self) -> bool {
        self.background.is_some() || !self.for_jobs.is_empty()
    }

    pub fn has_timeout(&self) -> bool {
        self.timeout.is_some()
    }

    /// With job tools and no flag for the background, the timeout can only be how long a call waits.
    pub fn declares(&self) -> Declares {
        let detaches = self.kill.is_some() && !self.has_flag_for_jobs();
        Declares {
            shell: if self.takes_argv || self.args.is_some() { Dialect::None } else { Dialect::Sh },
            timeout: match &self.timeout {
                None => AtDeadline::None,
                Some(_) if detaches => AtDeadline::Detaches,
                Some(_) => AtDeadline::Kills,
            },
            timeout_step_ms: self
                .timeout
                .as_ref()
                .filter(|timeout| timeout.in_seconds && timeout.is_whole)
                .map(|_| 1000),
            jobs: self.kill.is_some(),
            cwd_per_call: self.cwd.is_some(),
            env_per_call: if self.env.is_some() { CallEnv::Merge } else { CallEnv::None },
            ..Declares::default()
        }
    }

    /// What was chosen, as the options that would choose it.
    pub fn choices(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let unit = self.timeout.as_ref().map(|timeout| if timeout.in_seconds { "s" } else { "ms" });
        let values = [
            Some(self.tool.as_str()),
            Some(&self.command),
            self.args.as_deref(),
            self.timeout.as_ref().map(|timeout| timeout.name.as_str()),
            unit,
            self.cwd.as_deref(),
            self.env.as_deref(),
            self.background.as_deref(),
            self.read.as_ref().map(|tool| tool.name.as_str()),
            self.kill.as_ref().map(|tool| tool.name.as_str()),
        ];
        TOOL_KEYS.into_iter().zip(values).filter_map(|(key, value)| Some((key, value?)))
    }

    pub fn describe(&self) -> String {
        let pairs: Vec<_> = self.choices().map(|(key, value)| format!("{key}={value}")).collect();
        format!("Inferred from its schemas, unless given with --option: {}", pairs.join(", "))
    }

    pub fn arguments(&self, launch: &Launch, cwd: Option<&str>, is_job: bool) -> Value {
        let mut arguments = Value::from(self.fixed.clone());
        let argv = launch.argv.as_deref().unwrap_or_default();
        match &self.args {
            Some(args) => (arguments[&self.command], arguments[args]) = (json!(argv.first()), json!(argv.get(1..))),
            None if self.takes_argv => arguments[&self.command] = json!(argv),
            None if self.takes_several => arguments[&self.command] = json!([launch.command]),
            None => arguments[&self.command] = json!(launch.command),
        }
        // Without a flag, a job is a call that waits as little as it can.
        let timeout_ms = if is_job && !self.has_flag_for_jobs() { Some(1) } else { launch.timeout_ms };
        if let Some((timeout, ms)) = self.timeout.as_ref().zip(timeout_ms) {
            arguments[&timeout.name] = timeout.value(ms);
        }
        for (name, value) in [
            (&self.cwd, json!(cwd)),
            (&self.env, json!(launch.env)),
            (&self.tty, json!(launch.tty)),
            (&self.background, json!(is_job)),
        ] {
            if let Some(name) = name {
                arguments[name] = value;
            }
        }
        self.for_jobs.iter().filter(|_| is_job).for_each(|(name, value)| arguments[name] = value.clone());
        filled(arguments, &self.fillers)
    }
}
