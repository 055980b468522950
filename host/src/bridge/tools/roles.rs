//! Which tool is for what. A tool is called only if its name says that it runs or controls commands, since any other
//! may delete things.

use super::offered::{Parameter, Tool, words_of};
use crate::adapter::reading::names::{is_usual, plain};
use crate::model::protocol::Options;
use crate::model::text::suggestion;

pub const SHELLS: [&str; 6] = ["bash", "shell", "zsh", "sh", "terminal", "powershell"];
const RUNS: [&str; 9] = ["exec", "execute", "command", "commands", "cmd", "run", "process", "spawn", "call"];
pub const STARTS: [&str; 7] = ["start", "background", "bg", "spawn", "launch", "async", "detached"];
/// What a tool for jobs may be about.
const JOBS: [&str; 18] = [
    "job",
    "jobs",
    "session",
    "sessions",
    "task",
    "tasks",
    "shells",
    "processes",
    "proc",
    "pty",
    "terminals",
    "handle",
    "output",
    "stdin",
    "stdout",
    "input",
    "status",
    "id",
];
const FILLERS: [&str; 15] =
    ["get", "tool", "tools", "local", "a", "the", "to", "with", "for", "of", "from", "in", "by", "force", "running"];
/// With one of these in its name, a tool that takes a command does something else with it.
const OTHER_DEEDS: [&str; 24] = [
    "delete", "remove", "clear", "drop", "purge", "reset", "is", "can", "check", "validate", "explain", "parse",
    "format", "add", "set", "save", "allow", "block", "approve", "python", "sql", "query", "file", "history",
];

/// Something that can be done with jobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "kebab-case")]
pub enum Role {
    Read,
    Kill,
    Wait,
    Write,
    EndInput,
    Interrupt,
    List,
    KillAll,
}

impl Role {
    /// The words that name it, the most telling first.
    fn verbs(self) -> &'static [&'static str] {
        match self {
            Self::Read => &["output", "read", "logs", "log", "poll", "check", "view", "status", "state"],
            // `kill` is last: a tool of that name may take any process of the machine.
            Self::Kill | Self::KillAll => &["terminate", "stop", "cancel", "abort", "kill"],
            Self::Wait => &["wait", "await", "join"],
            Self::Write => &["write", "send", "interact", "feed"],
            Self::EndInput => &["close", "end"],
            Self::Interrupt => &["interrupt", "sigint"],
            Self::List => &["list"],
        }
    }

    pub fn is_about_one_job(self) -> bool {
        !matches!(self, Self::List | Self::KillAll)
    }

    fn fits(self, tool: &Tool, run: &Tool) -> bool {
        let is_known = |word: &String| {
            let lists: [&[&str]; 6] = [self.verbs(), &SHELLS, &RUNS, &STARTS, &JOBS, &FILLERS];
            lists.iter().any(|list| list.contains(&word.as_str()))
                || run.words.contains(word)
                || word == "all" && !self.is_about_one_job()
        };
        let handle = if self.is_about_one_job() { handle_of(tool) } else { None };
        let text = if self == Self::Write { tool.usual("text", |it| it.may_be("string")) } else { None };
        let pause = if self == Self::Read { pause_of(tool) } else { None };
        let is_given = |it: &Parameter| [handle, text, pause].iter().flatten().any(|given| given.path == it.path);
        let has_what_it_needs = match self {
            Self::Write => handle.is_some() && text.is_some(),
            Self::EndInput => handle.is_some() && tool.has_word(&["stdin", "input"]),
            Self::List => tool.words.len() > 1 || run.name.contains('.'),
            Self::KillAll => tool.has_word(&["all"]),
            _ => handle.is_some(),
        };
        tool.has_word(self.verbs())
            && tool.words.iter().all(is_known)
            && has_what_it_needs
            && tool.parameters.iter().all(|it| !it.is_required || is_given(it) || can_be_made_up(it))
    }
}

/// Whether any value of its type will do for a parameter that a call must have.
pub fn can_be_made_up(parameter: &Parameter) -> bool {
    let has_choice = ["const", "default", "enum"].iter().any(|key| !parameter.schema[key].is_null());
    has_choice
        || parameter.is("boolean")
        || ["label", "context", "timeout"].iter().any(|it| is_usual(parameter.name(), it))
}

pub fn handle_of(tool: &Tool) -> Option<&Parameter> {
    let is_id = |it: &&Parameter| it.is_required && plain(it.name()).ends_with("id");
    tool.usual("handle", |_| true).or_else(|| tool.parameters.iter().find(is_id))
}

/// How long a tool that reads a job waits before it does so.
pub fn pause_of(tool: &Tool) -> Option<&Parameter> {
    tool.usual("pause", |it| it.is_required && (it.may_be("number") || it.is("integer")))
}

/// `bash.send_signal` is not: a member that is called `bash` may as well be the shell's process.
fn is_itself_named_for_running(tool: &Tool) -> bool {
    let says_so = |word: &String| [&SHELLS[..], &RUNS, &STARTS].concat().contains(&word.as_str());
    tool.name.rsplit_once('.').is_none_or(|(_, own_name)| words_of(own_name).iter().any(says_so))
}

pub fn command_of(tool: &Tool) -> Option<&Parameter> {
    let is_text = |it: &Parameter| (it.may_be("string") || it.is("array")) && it.schema["enum"].is_null();
    let is_surely_a_shell = tool.is_named || tool.has_word(&SHELLS);
    let has_other_role =
        |it: &Parameter| ["label", "context", "timeout", "cwd"].iter().any(|role| is_usual(it.name(), role));
    // Code may be in any language.
    let usual = tool.usual("command", |it| is_text(it) && (is_surely_a_shell || it.name() != "code"));
    let first = tool.parameters.iter().find(|it| is_text(it) && !has_other_role(it));
    let is_plain_shell = tool.has_word(&SHELLS)
        && is_itself_named_for_running(tool)
        && tool.parameters.len() == 1
        && handle_of(tool).is_none();
    // In `run(program, args)`, it is the first that is the command.
    match (usual, first) {
        (Some(usual), Some(first)) if tool.is_named && is_usual(usual.name(), "args") => Some(first),
        (None, first) if tool.is_named || is_plain_shell => first,
        (usual, _) => usual,
    }
}

/// `async_execute` is the same as `execute`, and starts no job.
fn starts_jobs(tool: &Tool) -> bool {
    tool.words.iter().any(|word| STARTS.contains(&word.as_str()) && !(word == "async" && tool.is_async))
}

fn names(tools: &[&Tool]) -> String {
    let mut names: Vec<&str> = tools.iter().map(|tool| tool.name.as_str()).collect();
    names.dedup();
    names.join(", ")
}

pub struct Choice<'a> {
    pub tools: &'a [Tool],
    pub options: &'a Options,
}

impl<'a> Choice<'a> {
    /// The tool that an option names, or else the first that fits. An empty option means none.
    fn named_or(&self, option: &str, fitting: Vec<&'a Tool>) -> Result<Option<&'a Tool>, String> {
        let Some(name) = self.options.get(option) else { return Ok(fitting.first().copied()) };
        let found = fitting.into_iter().chain(self.tools).find(|tool| tool.name == *name);
        if found.is_none() && !name.is_empty() {
            let all: Vec<&Tool> = self.tools.iter().collect();
            let hint = suggestion(name, all.iter().map(|tool| tool.name.as_str()));
            return Err(format!("it has no tool `{name}`{hint}. It has: {}", names(&all)));
        }
        Ok(found)
    }

    /// The tools that run a command, the likeliest first.
    fn running(&self) -> Vec<&'a Tool> {
        let strange_words = |tool: &Tool| {
            let lists: [&[&str]; 5] = [&SHELLS, &RUNS, &STARTS, &JOBS, &FILLERS];
            tool.words.iter().filter(|word| !lists.iter().any(|list| list.contains(&word.as_str()))).count()
        };
        let takes_command = |tool: &Tool| match self.options.get("command") {
            Some(label) => tool.named(label).is_some(),
            None => command_of(tool).is_some(),
        };
        let is_surely_for_commands =
            |tool: &Tool| tool.has_word(&SHELLS) || tool.has_word(&["command", "commands", "cmd"]);
        let runs = |tool: &&Tool| {
            let is_named_so =
                is_surely_for_commands(tool) || (tool.has_word(&RUNS) || starts_jobs(tool)) && strange_words(tool) == 0;
            let is_for_a_job =
                [Role::Write, Role::Kill].iter().any(|role| tool.has_word(role.verbs())) && handle_of(tool).is_some();
            tool.is_named || is_named_so && takes_command(tool) && !tool.has_word(&OTHER_DEEDS) && !is_for_a_job
        };
        let mut found: Vec<&Tool> = self.tools.iter().filter(runs).collect();
        found.sort_by_key(|tool| {
            (
                !is_itself_named_for_running(tool),
                starts_jobs(tool),
                tool.rank_among(&SHELLS).is_none(),
                strange_words(tool),
                tool.words.len(),
                tool.rank_among(&RUNS),
            )
        });
        found
    }

    /// The tool for commands in the foreground. A model would choose between an agent's several shells, so the user must.
    pub fn run(&self, is_agent: bool) -> Result<&'a Tool, String> {
        let running = self.running();
        let shells: Vec<&Tool> = running.iter().copied().filter(|tool| !starts_jobs(tool)).collect();
        if is_agent && shells.iter().any(|it| it.name != shells[0].name) && !self.options.contains_key("tool") {
            let in_order: Vec<&Tool> =
                self.tools.iter().filter(|it| shells.iter().any(|shell| shell.name == it.name)).collect();
            return Err(format!(
                "it offers several shell tools. Name one with --option tool=NAME: {}",
                names(&in_order)
            ));
        }
        self.named_or("tool", running)?.ok_or_else(|| {
            let all: Vec<&Tool> = self.tools.iter().collect();
            format!("none of its tools looks like a shell. Name one with --option tool=NAME: {}", names(&all))
        })
    }

    /// A second tool, which starts jobs.
    pub fn start(&self, run: &Tool) -> Result<Option<&'a Tool>, String> {
        let mut starters = self.running();
        starters.retain(|tool| starts_jobs(tool) && tool.words != run.words);
        self.named_or("start-tool", starters)
    }

    pub fn for_jobs(&self, role: Role, run: &Tool) -> Result<Option<&'a Tool>, String> {
        let mut fitting: Vec<&Tool> =
            self.tools.iter().filter(|it| it.words != run.words && role.fits(it, run)).collect();
        // Such as `killForAbort` beside `kill`.
        let is_special = |tool: &Tool| {
            role == Role::Kill && tool.words.iter().filter(|word| role.verbs().contains(&word.as_str())).count() > 1
        };
        // A list of processes may be that of the whole machine.
        fitting.sort_by_key(|tool| {
            (is_special(tool), tool.rank_among(role.verbs()), tool.has_word(&["processes"]), tool.is_async)
        });
        self.named_or(&format!("{role}-tool"), fitting)
    }
}
