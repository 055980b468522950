//! Which of a server's tools runs commands, and which argument is which: from options, or from its schemas.

use serde_json::{Map, Value, json};

use super::names::{NAMES, plain};
use crate::model::declares::{AtDeadline, CallEnv, Declares, Dialect};
use crate::model::protocol::{Launch, Options};
use crate::model::text::suggestion;

pub const OPTIONS: [&str; 13] = [
    "tool",
    "command",
    "args",
    "timeout",
    "timeout-unit",
    "cwd",
    "env",
    "background",
    "read-tool",
    "kill-tool",
    "arguments",
    "output",
    "exit-code",
];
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
    /// The command is a program, and this holds its arguments.
    args: Option<String>,
    timeout: Option<Timeout>,
    pub cwd: Option<String>,
    env: Option<String>,
    background: Option<String>,
    fixed: Map<String, Value>,
    /// Fields of a result that the user has named: each one's usual name, and its path.
    pub fields: Vec<(&'static str, String)>,
    /// The tools that read and kill a job.
    pub jobs: Option<[JobTool; 2]>,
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
}

struct Tool<'a>(&'a Value);

fn has_type(schema: &Value, kind: &str) -> bool {
    let mut alternatives = ["anyOf", "oneOf"].iter().filter_map(|key| schema[key].as_array()).flatten();
    schema["type"] == kind
        || schema["type"].as_array().is_some_and(|kinds| kinds.contains(&kind.into()))
        || alternatives.any(|other| has_type(other, kind))
}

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
        Some(JobTool { name: self.name().into(), handle, takes_number, gives_only_news, wait })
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
        arguments
    }
}

impl Mapping {
    pub fn new(tools: &[Value], options: &Options) -> Result<Self, String> {
        let takes_command = |tool: &Tool<'_>| tool.parameter("command", options).is_ok_and(|found| found.is_some());
        let starts_jobs =
            |tool: &Tool<'_>| takes_command(tool) && STARTS.iter().any(|word| plain(tool.name()).contains(word));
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
        let job_tool = |option: &str, words: &[&str]| {
            let found = choose(tools, options.get(option), words, |other| {
                other.name() != tool.name() && other.for_jobs().is_some()
            })?;
            let lacks_handle =
                || format!("--option {option}: that tool has no parameter for a job, such as `pid` or `id`");
            found.map(|found| found.for_jobs().ok_or_else(lacks_handle)).transpose()
        };
        let fixed = options.get("arguments").map_or(Ok(Map::new()), |text| serde_json::from_str(text));
        let mut mapping = Self {
            tool: tool.name().into(),
            takes_argv: !has_type(tool.schema(&command), "string") && has_type(tool.schema(&command), "array"),
            args: tool.parameter("args", options)?.filter(|args| *args != command),
            timeout: tool.parameter("timeout", options)?.map(|name| tool.timeout(name, unit)).transpose()?,
            cwd: tool.parameter("cwd", options)?,
            // Whether it adds to the environment or replaces it is not in a schema, so it is never inferred.
            env: tool.parameter("env", options)?,
            background: tool.parameter("background", options)?,
            fixed: fixed.map_err(|error| format!("--option arguments= takes a JSON object: {error}"))?,
            fields: [("stdout", "output"), ("exitCode", "exit-code")]
                .into_iter()
                .filter_map(|(name, option)| Some((name, options.get(option)?.clone())))
                .collect(),
            jobs: job_tool("read-tool", &READS)?.zip(job_tool("kill-tool", &KILLS)?).map(Into::into),
            command,
        };
        // Job tools may belong to a second tool that starts jobs, and then say nothing about this one's timeout.
        let has_rival = !options.contains_key("read-tool")
            && tools.iter().map(Tool).any(|other| other.name() != tool.name() && starts_jobs(&other));
        let handles_differ =
            mapping.jobs.as_ref().is_some_and(|[read, kill]| plain(&read.handle) != plain(&kill.handle));
        if handles_differ || mapping.background.is_none() && (mapping.timeout.is_none() || has_rival) {
            mapping.jobs = None;
        }
        let sent = mapping.arguments(&Launch { timeout_ms: Some(1), ..Launch::default() }, Some(""), false);
        let mut required = tool.0["inputSchema"]["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        match required.find(|name| sent.get(name).is_none()) {
            None => Ok(mapping),
            Some(name) => Err(format!(
                "`{}` also needs `{name}`. Give it with --option arguments='{{\"{name}\":\"...\"}}'",
                mapping.tool
            )),
        }
    }

    /// With job tools and no flag for the background, the timeout can only be how long a call waits.
    pub fn declares(&self) -> Declares {
        let detaches = self.jobs.is_some() && self.background.is_none();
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
            jobs: self.jobs.is_some(),
            cwd_per_call: self.cwd.is_some(),
            env_per_call: if self.env.is_some() { CallEnv::Merge } else { CallEnv::None },
            ..Declares::default()
        }
    }

    /// What was chosen, as the options that would choose it.
    pub fn describe(&self) -> String {
        let unit = self.timeout.as_ref().map(|timeout| if timeout.in_seconds { "s" } else { "ms" });
        let job_tool = |index: usize| self.jobs.as_ref().map(|tools| tools[index].name.as_str());
        let values = [
            Some(self.tool.as_str()),
            Some(&self.command),
            self.args.as_deref(),
            self.timeout.as_ref().map(|timeout| timeout.name.as_str()),
            unit,
            self.cwd.as_deref(),
            self.env.as_deref(),
            self.background.as_deref(),
            job_tool(0),
            job_tool(1),
        ];
        let pairs: Vec<_> =
            OPTIONS.iter().zip(values).filter_map(|(key, value)| Some(format!("{key}={}", value?))).collect();
        format!("Inferred from the server's schemas, unless given with --option: {}", pairs.join(", "))
    }

    pub fn arguments(&self, launch: &Launch, cwd: Option<&str>, is_job: bool) -> Value {
        let mut arguments = Value::from(self.fixed.clone());
        let argv = launch.argv.as_deref().unwrap_or_default();
        match &self.args {
            Some(args) => (arguments[&self.command], arguments[args]) = (json!(argv.first()), json!(argv.get(1..))),
            None if self.takes_argv => arguments[&self.command] = json!(argv),
            None => arguments[&self.command] = json!(launch.command),
        }
        // Without a flag, a job is a call that waits as little as it can.
        let timeout_ms = if is_job && self.background.is_none() { Some(1) } else { launch.timeout_ms };
        if let Some((timeout, ms)) = self.timeout.as_ref().zip(timeout_ms) {
            arguments[&timeout.name] = timeout.value(ms);
        }
        for (name, value) in
            [(&self.cwd, json!(cwd)), (&self.env, json!(launch.env)), (&self.background, json!(is_job))]
        {
            if let Some(name) = name {
                arguments[name] = value;
            }
        }
        arguments
    }
}
