//! Profiles: how a product is started, which of its tools is the shell, and how it words a result.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::reading::wording::Wording;
use crate::model::declares::{Declares, Key};
use crate::model::protocol::{Env, Options};
use crate::model::redaction::LONGEST_PLAIN_VALUE;
use crate::model::text::{self, suggestion};
use crate::saved;

macro_rules! profiles {
    ($($name:literal),+) => { &[$(($name, include_str!(concat!("../../profiles/", $name, ".toml")))),+] };
}

const BUILT_IN: &[(&str, &str)] = profiles![
    "claude-headless",
    "claude-mcp",
    "cline",
    "codex-exec",
    "continue",
    "copilot",
    "desktop-commander",
    "gemini",
    "mcp-shell-server",
    "pydantic-ai-backend",
    "kimi",
    "opencode",
    "pi",
    "qwen",
    "vibe"
];

const REFERENCE: &str = "{variable:";

/// The keys of a profile's `[tool]`, which are options too.
pub const TOOL_KEYS: [&str; 36] = [
    "tool",
    "command",
    "command-form",
    "args",
    "timeout",
    "timeout-unit",
    "cwd",
    "env",
    "stdin",
    "tty",
    "signal",
    "background",
    "block",
    "restart",
    "start-tool",
    "read-tool",
    "kill-tool",
    "wait-tool",
    "write-tool",
    "end-input-tool",
    "interrupt-tool",
    "list-tool",
    "kill-all-tool",
    "arguments",
    "job-arguments",
    "read-arguments",
    "kill-arguments",
    "wait-arguments",
    "write-arguments",
    "end-input-arguments",
    "interrupt-arguments",
    "list-arguments",
    "kill-all-arguments",
    "unknown-job",
    "warm-up",
    SILENCE_IS_SUCCESS,
];
pub const SILENCE_IS_SUCCESS: &str = "silence-is-success";

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct Profile {
    /// A built-in profile that this one changes.
    extends: Option<String>,
    pub name: Option<String>,
    pub surface: Option<String>,
    pub notes: Vec<String>,
    /// The package and version that it was written for.
    pub known: Option<String>,
    pub program: Option<String>,
    /// For a built-in library: what `--python` would name.
    python: Option<String>,
    pub arguments: Vec<String>,
    pub version_arguments: Option<Vec<String>>,
    /// The product is an MCP server, and needs no model.
    pub mcp: bool,
    pub project: Option<Project>,
    /// Each answer about a job brings its new output, and the product forgets a job once it has told its end.
    pub forgets_jobs: bool,
    pub env: Env,
    pub files: BTreeMap<InHome, String>,
    tool: BTreeMap<ToolKey, Value>,
    pub results: Wording,
    declares: BTreeMap<DeclaredKey, Value>,
    options: BTreeMap<String, Choices>,
    /// What changes where an option, written as `name=value`, is chosen.
    when: BTreeMap<String, Self>,
}

/// The folder that the product starts in. From any but the session's, one process serves one session after another.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Project {
    Session,
    Home,
    /// The one that holds every session's.
    Scratch,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "an option takes its default, or a list of its values")]
enum Choices {
    Any(String),
    OneOf(Vec<String>),
}

/// Declares a key that is checked as it is read, so that its error has a line.
macro_rules! checked_key {
    ($name:ident, $check:expr) => {
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub struct $name(pub String);

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(text: D) -> Result<Self, D::Error> {
                let key = String::deserialize(text)?;
                $check(&key).map(|()| Self(key.clone())).map_err(serde::de::Error::custom)
            }
        }
    };
}

checked_key!(ToolKey, |key: &str| one_of(key, &TOOL_KEYS));
checked_key!(DeclaredKey, |key: &str| one_of(key, &Key::all().iter().map(String::as_str).collect::<Vec<_>>()));
checked_key!(InHome, |key: &str| {
    let is_inside = Path::new(key).components().all(|part| matches!(part, Component::Normal(_)));
    is_inside.then_some(()).ok_or("a file is named from the scratch home, with no `..` and no leading `/`")
});

fn one_of(key: &str, known: &[&str]) -> Result<(), String> {
    if known.contains(&key) { Ok(()) } else { Err(text::nearest(key, known.iter().copied())) }
}

/// Tables are merged, and anything else is replaced.
fn merge(base: &mut Value, changes: Value) {
    match (base, changes) {
        (Value::Object(base), Value::Object(changes)) => {
            changes.into_iter().for_each(|(key, change)| merge(base.entry(key).or_insert(Value::Null), change));
        }
        (base, change) => *base = change,
    }
}

/// Checks a profile's text, and gives it as JSON, with all that it extends.
fn parse(source: &str) -> Result<Value, String> {
    let explain = |error: toml_edit::de::Error| {
        let line = saved::line_at(source, error.span().map_or(0, |span| span.start));
        let names: Vec<&str> = error.message().split('`').skip(1).step_by(2).collect();
        let unknown = if error.message().starts_with("unknown field") { names.split_first() } else { None };
        let problem = unknown.and_then(|(key, known)| one_of(key, known).err());
        format!("line {line}: {}", text::line(&problem.unwrap_or(error.message().into()), 300))
    };
    let source_is = toml_edit::de::from_str::<Profile>(source).map_err(explain)?;
    serde_path_to_error::deserialize::<_, Declares>(Value::from(source_is.declared()))
        .map_err(|error| format!("declares.{error}"))?;
    let mut whole = source_is.extends.as_deref().map_or(Ok(Value::Null), built_in)?;
    merge(&mut whole, toml_edit::de::from_str(source).map_err(explain)?);
    Ok(whole)
}

pub fn built_in(name: &str) -> Result<Value, String> {
    let hint = || suggestion(name, BUILT_IN.iter().map(|(name, _)| *name));
    let found = BUILT_IN.iter().find(|(known, _)| *known == name);
    parse(found.ok_or_else(|| format!("there is no built-in profile `{}`{}", text::line(name, 60), hint()))?.1)
}

/// Whether a built-in profile has this very value, which is then no secret.
pub fn is_built_in_value(value: &str) -> bool {
    BUILT_IN
        .iter()
        .any(|(_, source)| ['"', '\''].iter().any(|quote| source.contains(&format!("{quote}{value}{quote}"))))
}

/// Whether a variable's value cannot be a secret: it is very short, or a placeholder with at most a plain path after it.
pub fn is_plain_value(value: &str) -> bool {
    let is_short = |part: &str| part.len() <= LONGEST_PLAIN_VALUE;
    let path = ["{url}", "{probe}"].iter().find_map(|placeholder| value.strip_prefix(placeholder));
    is_short(value)
        || path.is_some_and(|path| {
            path.split('/').all(|part| is_short(part) || part.bytes().all(|it| it.is_ascii_lowercase()))
        })
}

/// What stands in a profile for the user's variable of this name.
pub fn reference_to(variable: &str) -> String {
    format!("{REFERENCE}{variable}}}")
}

/// The names of the variables that a profile's text refers to.
pub fn references_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(REFERENCE).skip(1).filter_map(|rest| Some(rest.split_once('}')?.0))
}

pub fn from_file(file: &str) -> Result<Value, String> {
    let parsed = saved::read_text(file.as_ref()).and_then(|source| parse(&source.replace("\r\n", "\n")));
    parsed.map_err(|problem| format!("cannot use the profile {file}: {problem}"))
}

impl Profile {
    /// Takes the profile's own options out of `given`, and gives it as they make it, with the value of each.
    pub fn with_options(mut whole: Value, given: &mut Options) -> Result<(Self, Options), String> {
        let read = |whole: &Value| Self::deserialize(whole).map_err(|error| error.to_string());
        let mut chosen = Options::new();
        for (name, choices) in read(&whole)?.options {
            let value = match (given.remove(&name), choices) {
                (Some(value), Choices::OneOf(values)) if !values.contains(&value) => {
                    return Err(format!("--option {name}={value} is not one of: {}", values.join(", ")));
                }
                (Some(value), _) | (None, Choices::Any(value)) => value,
                (None, Choices::OneOf(values)) => values.into_iter().next().unwrap_or_default(),
            };
            if let Some(changes) = whole["when"].get(format!("{name}={value}")).cloned() {
                merge(&mut whole, changes);
            }
            chosen.insert(name, value);
        }
        Ok((read(&whole)?, chosen))
    }

    pub fn declared(&self) -> serde_json::Map<String, Value> {
        self.declares.iter().map(|(key, value)| (key.0.clone(), value.clone())).collect()
    }

    /// `[tool]`, as the options that would say the same.
    pub fn tool_options(&self) -> Options {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        self.tool.iter().map(|(key, value)| (key.0.clone(), text(value))).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn every_built_in_profile_is_sound_and_names_its_package() {
        for (name, _) in BUILT_IN {
            let (profile, _) = Profile::with_options(built_in(name).unwrap(), &mut Options::new()).unwrap();
            assert!(profile.known.is_some() && profile.program.is_some(), "{name}");
        }
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        let mistakes = [
            ("\n\nargumets = []", "line 3: there is no key `argumets`. The nearest is `arguments`"),
            ("[tool]\ntimeot = 'x'", "line 2: there is no key `timeot`. The nearest is `timeout`"),
            ("[declares]\n\nkillGrace = 1", "line 3: there is no key `killGrace`. The nearest is `killGraceMs`"),
            ("[[results.says]]\nend = 'x'", "line 2: there is no key `end`. The nearest is `ends`"),
            ("[[results.says]]\nends = '('", "line 2: this is no regular expression"),
            ("[files]\n'../x' = ''", "line 2: a file is named from the scratch home"),
            ("[declares]\nshell = 'fish'", "declares.shell: unknown variant"),
            ("extends = 'qwem'", "there is no built-in profile `qwem` (did you mean `qwen`?)"),
        ];
        for (source, expected) in mistakes {
            assert!(parse(source).as_ref().is_err_and(|it| it.starts_with(expected)), "{:?}", parse(source));
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_profile_that_is_cut_anywhere_is_read_or_refused(which: prop::sample::Index, cut: prop::sample::Index) {
            let source = which.get(BUILT_IN).1;
            if let Ok(whole) = parse(&source[..source.floor_char_boundary(cut.index(source.len()))]) {
                prop_assert!(Profile::with_options(whole, &mut Options::new()).is_ok());
            }
        }
    }
}
