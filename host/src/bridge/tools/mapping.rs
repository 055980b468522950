//! What each tool of a set is for: from options, or else from the tools' names and schemas.

use std::collections::BTreeMap;

use serde_json::{Map, Value};
use strum::IntoEnumIterator;

use super::command_tool::{CommandTool, FORM, Form, Timeout, Use, object_in};
use super::is_of_a_handle;
use super::offered::{Parameter, Tool};
use super::roles::{self, Choice, Role};
use crate::adapter::reading::names::plain;
use crate::model::protocol::Options;

/// How the set is reached, which decides how much may be guessed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Front {
    Library,
    Server,
    /// An agent's tools are described for a model, which makes up whatever else they need.
    Agent,
}

#[derive(Clone, Debug)]
pub struct JobTool {
    pub tool: Tool,
    pub handle: Option<Parameter>,
    fixed: Map<String, Value>,
}

#[derive(Clone, Debug)]
pub struct Mapping {
    pub run: CommandTool,
    /// A second tool, which starts jobs.
    pub start: Option<CommandTool>,
    /// A job may have no tool to read it, if it writes to a file.
    pub jobs: BTreeMap<Role, JobTool>,
}

impl JobTool {
    pub fn handle_name(&self) -> &str {
        self.handle.as_ref().map_or("id", Parameter::name)
    }

    /// Its description says that a read gives only new output.
    pub fn gives_only_news(&self) -> bool {
        ["new output", "since the last", "since last", "incremental"]
            .iter()
            .any(|sign| self.tool.description.contains(sign))
    }

    /// Such a tool is never sent a number that the runner did not give.
    pub fn takes_number(&self) -> bool {
        self.handle.as_ref().is_some_and(|it| !it.may_be("string") || it.is_untyped() && plain(it.name()) == "pid")
    }

    pub fn can_end_input(&self) -> bool {
        self.tool.usual("eof", |it| it.may_be("boolean")).is_some()
    }

    /// `more` has values for the parameters of these usual roles. It waits as little as it can, unless it is there to wait.
    pub fn arguments(&self, role: Role, handle: Value, more: &[(&str, Value)]) -> Value {
        let usual = |role: &str, kind: &str| {
            self.tool.usual(role, |it| it.may_be(kind) || kind == "number" && it.is("integer"))
        };
        let wait = usual("timeout", "number")
            .or(roles::pause_of(&self.tool))
            .and_then(|it| Timeout::of(it.clone(), None).ok());
        let mut given: Vec<_> = self.handle.iter().map(|parameter| (parameter, handle.clone())).collect();
        let is_brief = role == Role::Read || !self.fixed.is_empty();
        given.extend(wait.iter().map(|wait| (&wait.parameter, if is_brief { wait.least() } else { wait.value(None) })));
        if role == Role::Read {
            given.extend(usual("block", "boolean").map(|it| (it, false.into())));
        }
        let kind_of = |value: &Value| if value.is_boolean() { "boolean" } else { "string" };
        given.extend(more.iter().filter_map(|(role, value)| Some((usual(role, kind_of(value))?, value.clone()))));
        self.tool.completed(given, &self.fixed)
    }
}

impl Mapping {
    /// A profile that `is_complete` was written for this very product, and names whatever it wants driven beyond the basics.
    pub fn new(listed: &[Value], options: &Options, front: Front, is_complete: bool) -> Result<Self, String> {
        let tools = Tool::all_in(listed);
        let choice = Choice { tools: &tools, options };
        let infers = |role: Use, parameter: &Parameter| match role {
            // To an agent, `detach` means that the job is to outlive it. To Node it means a group of its own.
            Use::Background => !plain(parameter.name()).starts_with("detach") || front == Front::Server,
            Use::Signal => front == Front::Library,
            Use::Args | Use::Cwd => true,
            Use::Env | Use::Stdin | Use::Tty | Use::Block | Use::Restart => !is_complete,
        };
        let run = CommandTool::new(choice.run(front == Front::Agent)?, options, infers)?;
        let lacked = run.others().find(|it| it.is_required && front != Front::Agent && !roles::can_be_made_up(it));
        if let Some(name) = lacked.map(Parameter::label) {
            return Err(format!(
                "`{}` needs `{name}`. Give it with --option arguments='{{\"{name}\":\"...\"}}'",
                run.tool.name
            ));
        }
        let is_wanted = |option: &str| !is_complete || options.contains_key(option);
        let starter = choice.start(&run.tool)?;
        let starter = if !run.has_flag_for_jobs() && is_wanted("start-tool") { starter } else { None };
        let start = starter.map(|tool| CommandTool::new(tool, &options_that_fit(tool, options), infers)).transpose()?;

        let mut jobs = BTreeMap::new();
        for role in Role::iter() {
            let fixed = object_in(options, &format!("{role}-arguments"))?;
            let tool = match jobs.get(&Role::Kill) {
                Some(JobTool { tool, .. }) if role == Role::Interrupt && !fixed.is_empty() => Some(tool.clone()),
                _ if role > Role::Kill && !is_wanted(&format!("{role}-tool")) => None,
                _ => choice.for_jobs(role, &run.tool)?.cloned(),
            };
            let Some(tool) = tool else { continue };
            let handle = if role.is_about_one_job() { roles::handle_of(&tool).cloned() } else { None };
            if handle.is_none() && role.is_about_one_job() {
                return Err(format!(
                    "--option {role}-tool: that tool has no parameter for a job, such as `pid` or `id`"
                ));
            }
            jobs.insert(role, JobTool { tool, handle, fixed });
        }
        // All of them must be about the same kind of thing.
        let kind = jobs.get(&Role::Read).or(jobs.get(&Role::Kill)).map(|tool| plain(tool.handle_name()));
        jobs.retain(|role, tool| !role.is_about_one_job() || Some(plain(tool.handle_name())) == kind);
        // A list names jobs by ids of the runner's, which a handle does not show.
        if jobs.get(&Role::Kill).is_some_and(|kill| is_of_a_handle(&kill.tool.name)) {
            jobs.remove(&Role::List);
        }
        let mut mapping = Self { run, start, jobs };
        let can_follow = mapping.jobs.contains_key(&Role::Read) || options.contains_key("kill-tool");
        if !(can_follow
            && mapping.jobs.contains_key(&Role::Kill)
            && (mapping.starts_jobs() || mapping.run.timeout.is_some()))
        {
            mapping.jobs.clear();
        }
        Ok(mapping)
    }

    /// Without a flag or a tool for that, a job can only be a call that has outlasted its timeout.
    pub fn starts_jobs(&self) -> bool {
        self.start.is_some() || self.run.has_flag_for_jobs()
    }

    pub fn starter(&self) -> &CommandTool {
        self.start.as_ref().unwrap_or(&self.run)
    }

    /// What was chosen, as the options that would choose it.
    pub fn choices(&self) -> Vec<(String, String)> {
        let run = &self.run;
        let mut all = vec![("tool".to_owned(), run.tool.name.clone()), ("command".into(), run.command.label())];
        all.extend((run.form == Form::List).then(|| (FORM.into(), run.form.to_string())));
        if let Some(Timeout { parameter, in_seconds }) = &run.timeout {
            all.push(("timeout".into(), parameter.label()));
            all.extend(
                in_seconds.map(|in_seconds| ("timeout-unit".into(), if in_seconds { "s" } else { "ms" }.into())),
            );
        }
        let used = run.parameters.iter().filter(|(role, _)| **role != Use::Args || run.form == Form::Argv);
        all.extend(used.map(|(role, parameter)| (role.to_string(), parameter.label())));
        if !self.jobs.is_empty() {
            all.extend(self.start.iter().map(|it| ("start-tool".into(), it.tool.name.clone())));
        }
        all.extend(self.jobs.iter().map(|(role, it)| (format!("{role}-tool"), it.tool.name.clone())));
        all
    }
}

/// Options name the parameters of the main tool. A second one has them only if it has the same.
fn options_that_fit(tool: &Tool, options: &Options) -> Options {
    let names_a_parameter =
        |key: &str| ["command", "timeout"].contains(&key) || Use::iter().any(|role| role.to_string() == key);
    let fits =
        |(key, value): &(&String, &String)| !names_a_parameter(key) || value.is_empty() || tool.named(value).is_some();
    options.iter().filter(fits).map(|(key, value)| (key.clone(), value.clone())).collect()
}
