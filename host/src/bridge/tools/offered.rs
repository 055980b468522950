//! A tool as its schema offers it: the words of its name, and its parameters however deeply they are nested.

use serde_json::{Map, Value};

use crate::adapter::reading::names::{is_usual, plain, usual};
use crate::bridge::schema::{self, has_type};

/// Deeper than any tool's parameters are, so that a schema which refers to itself ends.
const DEEPEST: usize = 3;
/// A parameter of one of these names chooses between several things that one tool can do.
const SELECTORS: [&str; 4] = ["action", "operation", "op", "subcommand"];

#[derive(Clone, Debug)]
pub struct Parameter {
    /// Its name, after those of the objects that hold it.
    pub path: Vec<String>,
    pub schema: Value,
    pub is_required: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Tool {
    pub name: String,
    /// The words of its name, in lower case.
    pub words: Vec<String>,
    /// In lower case.
    pub description: String,
    pub parameters: Vec<Parameter>,
    /// The objects that hold its other parameters. Some must be there even when they are empty.
    pub holders: Vec<Parameter>,
    /// What every call of it has.
    pub fixed: Map<String, Value>,
    pub is_async: bool,
    /// The user named this very function.
    pub is_named: bool,
}

impl Parameter {
    pub fn name(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    /// As an option names it.
    pub fn label(&self) -> String {
        self.path.join(".")
    }

    pub fn is(&self, kind: &str) -> bool {
        has_type(&self.schema, kind)
    }

    pub fn is_untyped(&self) -> bool {
        !["string", "integer", "number", "boolean", "array", "object"].iter().any(|kind| self.is(kind))
    }

    /// Whether it is known to take such a value, or might.
    pub fn may_be(&self, kind: &str) -> bool {
        self.is(kind) || self.is_untyped()
    }

    pub fn place_in<'a>(&self, arguments: &'a mut Value) -> &'a mut Value {
        self.path.iter().fold(arguments, |holder, name| {
            if !holder.is_object() {
                *holder = Map::new().into();
            }
            &mut holder[name]
        })
    }
}

pub fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (letter, before) in name.chars().zip([' '].into_iter().chain(name.chars())) {
        spaced.extend((letter.is_uppercase() && before.is_lowercase()).then_some(' '));
        spaced.push(if letter.is_alphabetic() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

impl Tool {
    /// The tools of a list such as MCP gives. One that does several things counts once for each.
    pub fn all_in(listed: &[Value]) -> Vec<Self> {
        listed.iter().map(Self::of).flat_map(Self::one_for_each_action).collect()
    }

    fn of(listed: &Value) -> Self {
        let (name, root) = (listed["name"].as_str().unwrap_or(""), &listed["inputSchema"]);
        let mut tool = Self {
            name: name.into(),
            words: words_of(name),
            description: listed["description"].as_str().unwrap_or("").to_lowercase(),
            is_async: listed["isAsync"] == true,
            is_named: listed["isNamed"] == true,
            ..Self::default()
        };
        tool.add_holder(Parameter { path: Vec::new(), schema: schema::resolved(root, root), is_required: true }, root);
        tool
    }

    fn add_holder(&mut self, holder: Parameter, root: &Value) {
        for (name, inner) in holder.schema["properties"].as_object().into_iter().flatten() {
            let parameter = Parameter {
                path: [&holder.path[..], std::slice::from_ref(name)].concat(),
                schema: schema::resolved(inner, root),
                is_required: holder.is_required && schema::required(&holder.schema).any(|it| it == name),
            };
            // JavaScript shows no types, and `command.length` makes no object of a command.
            let mut keys = parameter.schema["properties"].as_object().into_iter().flat_map(Map::keys).peekable();
            let is_object = parameter.is("object") && (keys.peek().is_some() || parameter.schema["x-open"] == true);
            let has_usual_key =
                keys.any(|key| ["command", "timeout", "cwd", "handle"].iter().any(|it| is_usual(key, it)));
            if (is_object || has_usual_key) && !is_usual(name, "env") && parameter.path.len() < DEEPEST {
                self.add_holder(parameter, root);
            } else {
                self.parameters.push(parameter);
            }
        }
        self.holders.push(holder);
    }

    fn one_for_each_action(self) -> Vec<Self> {
        let selects =
            |it: &Parameter| it.path.len() == 1 && SELECTORS.contains(&it.name()) && it.schema["enum"].is_array();
        let Some(place) = self.parameters.iter().position(selects) else { return vec![self] };
        let mut rest = self;
        let selector = rest.parameters.remove(place);
        let with = |action: &str| Self {
            words: [rest.words.clone(), words_of(action)].concat(),
            fixed: [(selector.label(), action.into())].into_iter().collect(),
            ..rest.clone()
        };
        selector.schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str).map(with).collect()
    }

    pub fn has_word(&self, among: &[&str]) -> bool {
        self.rank_among(among).is_some()
    }

    /// The place of the earliest of these words that is in its name. A long one may be run together with others.
    pub fn rank_among(&self, words: &[&str]) -> Option<usize> {
        words.iter().position(|word| self.words.iter().any(|own| own == word || word.len() > 4 && own.ends_with(word)))
    }

    /// The parameter that has one of the usual names for this role, and fits.
    pub fn usual(&self, role: &str, fits: impl Fn(&Parameter) -> bool) -> Option<&Parameter> {
        let named = |name| {
            self.parameters.iter().filter(|it| plain(it.name()) == name && fits(it)).min_by_key(|it| it.path.len())
        };
        usual(role).find_map(named)
    }

    /// The parameter that an option names. An object that takes more than it lists may be given any.
    pub fn named(&self, label: &str) -> Option<Parameter> {
        let listed = self.parameters.iter().find(|it| it.label() == label);
        let unlisted = || {
            let path: Vec<String> = label.split('.').map(str::to_owned).collect();
            let is_taken = self.open_holders().any(|holder| holder.path == path[..path.len() - 1]);
            is_taken.then_some(Parameter { path, schema: Value::Null, is_required: false })
        };
        listed.or_else(|| self.parameters.iter().find(|it| it.name() == label)).cloned().or_else(unlisted)
    }

    pub fn open_holders(&self) -> impl Iterator<Item = &Parameter> {
        self.holders.iter().filter(|holder| holder.schema["x-open"] == true)
    }

    pub fn labels(&self) -> String {
        self.parameters.iter().map(Parameter::label).collect::<Vec<_>>().join(", ")
    }

    /// Leaves out the arguments that are null, and makes up those that the tool requires.
    pub fn completed(&self, given: Vec<(&Parameter, Value)>, fixed: &Map<String, Value>) -> Value {
        let mut arguments = Value::from(self.fixed.clone());
        for (parameter, value) in given.into_iter().filter(|(_, value)| !value.is_null()) {
            *parameter.place_in(&mut arguments) = value;
        }
        fixed.iter().for_each(|(name, value)| arguments[name] = value.clone());
        // A description may be needed only for some calls, which a schema cannot say.
        let is_needed =
            |it: &&Parameter| it.is_required || it.name() == "description" && it.schema["default"].is_null();
        for parameter in self.parameters.iter().chain(&self.holders).filter(is_needed) {
            let is_context = is_usual(parameter.name(), "context") && !parameter.is("string");
            if let (place @ Value::Null, false) = (parameter.place_in(&mut arguments), is_context) {
                *place = schema::filler(&parameter.schema);
            }
        }
        arguments
    }
}
