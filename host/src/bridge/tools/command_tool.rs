//! A tool that runs a command: which of its parameters is which, and the arguments for one call.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::offered::{Parameter, Tool};
use super::roles::{self, STARTS};
use crate::adapter::reading::names::{is_usual, plain};
use crate::model::protocol::{Launch, Options};
use crate::shell::quote;

/// The option that says how the command is given.
pub const FORM: &str = "command-form";
/// A timeout for a call that must have one and is not meant to reach it. In milliseconds it is still enough for a start.
const AMPLE: u64 = 5000;
/// Nobody gives a command less than this many milliseconds by default, so such a default is in seconds.
const SHORTEST_DEFAULT_MS: f64 = 1000.0;

#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Form {
    Text,
    /// A program and its arguments.
    Argv,
    /// A list of whole commands.
    List,
}

/// What a parameter is for, named as its option.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "kebab-case")]
pub enum Use {
    Args,
    Cwd,
    Env,
    Stdin,
    Tty,
    Signal,
    Background,
    /// The opposite of `Background`.
    Block,
    Restart,
}

#[derive(Clone, Debug)]
pub struct Timeout {
    pub parameter: Parameter,
    /// `None` if nothing says.
    pub in_seconds: Option<bool>,
}

#[derive(Clone, Debug)]
pub struct CommandTool {
    pub tool: Tool,
    pub command: Parameter,
    pub form: Form,
    pub timeout: Option<Timeout>,
    pub parameters: BTreeMap<Use, Parameter>,
    fixed: Map<String, Value>,
    /// What a job is started with besides.
    for_jobs: Map<String, Value>,
}

pub fn object_in(options: &Options, key: &str) -> Result<Map<String, Value>, String> {
    let object = options.get(key).map_or(Ok(Map::new()), |text| serde_json::from_str(text));
    object.map_err(|error| format!("--option {key}= takes a JSON object: {error}"))
}

impl Timeout {
    pub fn of(parameter: Parameter, unit: Option<&String>) -> Result<Self, String> {
        let (name, described) =
            (plain(parameter.name()), parameter.schema["description"].as_str().unwrap_or("").to_lowercase());
        let in_seconds = match unit.map(String::as_str) {
            Some("s") => Some(true),
            Some("ms") => Some(false),
            Some(other) => return Err(format!("--option timeout-unit={other} is not one of: s, ms")),
            _ if name.ends_with("ms")
                || name.contains("milli")
                || ["milli", "(ms)", " in ms"].iter().any(|it| described.contains(it)) =>
            {
                Some(false)
            }
            _ if name == "timeouts" || name.contains("sec") || described.contains("second") => Some(true),
            _ => parameter.schema["default"]
                .as_f64()
                .is_some_and(|it| 0.0 < it && it < SHORTEST_DEFAULT_MS)
                .then_some(true),
        };
        Ok(Self { parameter, in_seconds })
    }

    /// The timeouts that it can take are multiples of this.
    pub fn step_ms(&self) -> u64 {
        let least = self.parameter.schema["minimum"].as_f64().unwrap_or(0.0);
        match self.in_seconds {
            // A tool that does not say that it takes fractions may round them down.
            Some(true) if !self.parameter.is("number") || least >= 1.0 => 1000 * (least as u64).max(1),
            Some(false) => (least as u64).max(1),
            _ => 1,
        }
    }

    /// Where a number must be given and its unit is not known, 1 is short in either.
    pub fn least(&self) -> Value {
        if self.in_seconds.is_none() && self.parameter.is_required { 1.into() } else { self.value(Some(1)) }
    }

    pub fn value(&self, ms: Option<u64>) -> Value {
        match (ms, self.in_seconds) {
            (Some(ms), Some(false)) => ms.into(),
            (Some(ms), Some(true)) if self.step_ms() > 1 => ms.div_ceil(1000).into(),
            (Some(ms), Some(true)) => (ms as f64 / 1000.0).into(),
            _ if !self.parameter.is_required => Value::Null,
            (_, in_seconds) => {
                let ample = match in_seconds {
                    Some(true) => 120,
                    Some(false) => 120_000,
                    None => AMPLE,
                };
                ample.min(self.parameter.schema["maximum"].as_f64().map_or(u64::MAX, |most| most as u64)).into()
            }
        }
    }
}

impl Use {
    fn fits(self, parameter: &Parameter) -> bool {
        match self {
            Self::Args => parameter.may_be("array"),
            Self::Cwd | Self::Stdin => parameter.may_be("string"),
            Self::Env => parameter.may_be("object"),

            Self::Tty | Self::Background | Self::Block | Self::Restart => parameter.may_be("boolean"),
            Self::Signal => parameter.is_untyped(),
        }
    }
}

impl CommandTool {
    /// `infers` says which parameters may be found by their names. Any may be named by an option.
    pub fn new(tool: &Tool, options: &Options, infers: impl Fn(Use, &Parameter) -> bool) -> Result<Self, String> {
        let chosen = |role: &str, usual: Option<&Parameter>| match options.get(role) {
            None => Ok(usual.cloned()),
            Some(none) if none.is_empty() => Ok(None),
            Some(label) => tool.named(label).map(Some).ok_or_else(|| {
                format!(
                    "--option {role}={label}: the tool `{}` has no such parameter. It has: {}",
                    tool.name,
                    tool.labels()
                )
            }),
        };
        let command = chosen("command", roles::command_of(tool))?.ok_or_else(|| {
            format!("name the command's parameter of `{}` with --option command=NAME: {}", tool.name, tool.labels())
        })?;
        let mut parameters = BTreeMap::new();
        for role in <Use as strum::IntoEnumIterator>::iter() {
            let usual =
                tool.usual(&role.to_string(), |it| it.path != command.path && role.fits(it) && infers(role, it));
            parameters.extend(chosen(&role.to_string(), usual)?.map(|parameter| (role, parameter)));
        }
        let has_args = parameters.get(&Use::Args).is_some_and(|args| args.schema["x-guessed"] != true);
        let is_list =
            command.is("array") && !command.is("string") || command.is_untyped() && is_usual(command.name(), "args");
        let form = match options.get(FORM) {
            Some(form) => {
                form.parse().map_err(|_| format!("--option {FORM}={form} is not one of: text, argv, list"))?
            }
            None if is_list && ["commands", "cmds"].contains(&command.name()) => Form::List,
            None if is_list || has_args => Form::Argv,
            None => Form::Text,
        };
        let timeout = chosen("timeout", tool.usual("timeout", |it| it.may_be("number") || it.is("integer")))?;
        Ok(Self {
            timeout: timeout.map(|parameter| Timeout::of(parameter, options.get("timeout-unit"))).transpose()?,
            fixed: object_in(options, "arguments")?,
            for_jobs: if options.contains_key("job-arguments") {
                object_in(options, "job-arguments")?
            } else {
                mode_for_jobs(tool)
            },
            tool: tool.clone(),
            command,
            form,
            parameters,
        })
    }

    pub fn has(&self, role: Use) -> bool {
        self.parameters.contains_key(&role)
    }

    pub fn has_flag_for_jobs(&self) -> bool {
        self.has(Use::Background) || self.has(Use::Block) || !self.for_jobs.is_empty()
    }

    /// The parameters that the suite has no use for.
    pub fn others(&self) -> impl Iterator<Item = &Parameter> {
        let used =
            || self.parameters.values().chain([&self.command]).chain(self.timeout.iter().map(|it| &it.parameter));
        self.tool
            .parameters
            .iter()
            .filter(move |it| used().all(|used| used.path != it.path) && !self.fixed.contains_key(&it.path[0]))
    }

    /// A parameter with which the caller gives a job its name.
    pub fn job_name(&self) -> Option<&Parameter> {
        self.others().find(|it| it.is_required && is_usual(it.name(), "handle") && it.may_be("string"))
    }

    /// `job` is the name for a job, if this call starts one.
    pub fn arguments(&self, launch: &Launch, cwd: Option<&str>, job: Option<&str>) -> Value {
        let (argv, args) = (launch.argv.as_deref().unwrap_or_default(), self.parameters.get(&Use::Args));
        let text = text_of(launch);
        let mut given = match (self.form, args) {
            (Form::Argv, Some(args)) => vec![(&self.command, json!(argv.first())), (args, json!(argv.get(1..)))],
            (Form::Argv, None) => vec![(&self.command, json!(argv))],
            (Form::List, _) => vec![(&self.command, json!([text]))],
            (Form::Text, _) => vec![(&self.command, json!(text))],
        };
        given.extend(self.timeout.iter().map(|timeout| (&timeout.parameter, timeout.value(launch.timeout_ms))));
        given.extend(self.job_name().map(|parameter| (parameter, json!(job))));
        for (role, parameter) in &self.parameters {
            let value = match role {
                Use::Cwd => json!(cwd),
                Use::Env => json!(launch.env),
                Use::Stdin if parameter.is_required => json!(launch.stdin.as_deref().unwrap_or("")),
                Use::Stdin => json!(launch.stdin),
                Use::Tty if parameter.schema["default"] == true => json!(launch.tty == Some(true)),
                Use::Tty => json!(launch.tty),
                Use::Signal if job.is_none() => json!({"$signal": true}),
                Use::Background => json!(job.is_some()),
                Use::Block => json!(job.is_none()),
                Use::Signal | Use::Args | Use::Restart => continue,
            };
            given.push((parameter, value));
        }
        let for_jobs = job.is_some().then_some(&self.for_jobs).into_iter().flatten();
        self.tool.completed(
            given,
            &self.fixed.iter().chain(for_jobs).map(|(name, value)| (name.clone(), value.clone())).collect(),
        )
    }
}

/// A parameter of which one value starts a job, with that value.
fn mode_for_jobs(tool: &Tool) -> Map<String, Value> {
    let mode = |parameter: &Parameter| {
        let starts = parameter.schema["enum"].as_array()?.iter().find(|it| STARTS.iter().any(|word| *it == word))?;
        (parameter.path.len() == 1).then(|| (parameter.label(), starts.clone()))
    };
    tool.parameters.iter().filter_map(mode).take(1).collect()
}

/// The command as shell text, however it was given.
pub fn text_of(launch: &Launch) -> String {
    let words = || launch.argv.iter().flatten().map(|word| quote(word)).collect::<Vec<_>>().join(" ");
    launch.command.clone().unwrap_or_else(words)
}
