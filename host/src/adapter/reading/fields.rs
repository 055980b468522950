//! Takes a result apart by its shape and the names of its fields.

use serde_json::{Map, Value, json};

use super::names::{NAMES, plain};
use super::wording::{Meaning, Source};
use super::{About, Got};
use crate::adapter::reader::parse_damaged;
use crate::model::text;

/// The most of one text that is kept as evidence.
const RAW_BYTES: usize = 3000;

type Object = Map<String, Value>;

#[derive(Default)]
pub struct Fields {
    /// The result as text, if it came as that.
    pub text: Option<String>,
    /// The fields were found in that text, so they could be a command's output.
    pub is_from_text: bool,
    pub stdout: Option<String>,
    pub stderr: String,
    pub has_output: bool,
    pub code: Option<i64>,
    pub signal: Option<String>,
    pub timed_out: Option<bool>,
    pub truncated: Option<bool>,
    pub is_error: bool,
    pub meaning: Option<Meaning>,
    pub job: Option<String>,
    pub file: Option<String>,
    pub spill: Option<String>,
    /// The names of the other fields that hold something, and the texts among them.
    pub unread: Vec<String>,
    pub remarks: Vec<String>,
    excerpt: Value,
}

/// A string, or the text of a list of content blocks.
fn text_of(content: &Value) -> Option<String> {
    content.as_str().map(str::to_owned).or_else(|| text_of_blocks(content.as_array()?))
}

fn text_of_blocks(blocks: &[Value]) -> Option<String> {
    let is_block =
        |block: &Value| block["type"].is_string() || block.as_object().is_some_and(|it| it.keys().eq(["text"]));
    let texts = blocks.iter().filter_map(|block| block["text"].as_str().or(block["resource"]["text"].as_str()));
    blocks.iter().all(is_block).then(|| texts.collect::<Vec<_>>().join("\n"))
}

fn has_role(key: &str, role: &str) -> bool {
    NAMES["result"][role].as_array().is_some_and(|names| names.contains(&plain(key).into()))
}

fn holds_something(value: &Value) -> bool {
    ![Value::Null, json!(false), json!(0), json!(0.0), json!(""), json!([]), json!({})].contains(value)
}

fn excerpt_of(value: &Value) -> Value {
    match value {
        Value::String(text) => text::shorten(text, RAW_BYTES / 4).into(),
        Value::Array(items) => items.iter().take(10).map(excerpt_of).collect(),
        Value::Object(all) => excerpt_of_fields(all),
        other => other.clone(),
    }
}

fn excerpt_of_fields(all: &Object) -> Value {
    all.iter().map(|(key, value)| (key.clone(), excerpt_of(value))).collect()
}

/// The runner's own JSON in a text. A command can print JSON too, so one field that could be output is not enough.
fn object_in(text: &str, about: About<'_>) -> Option<Object> {
    let text = Some(text.trim()).filter(|text| text.starts_with(['{', '[']) && !about.command.contains(text))?;
    let object = match parse_damaged(text.as_bytes())? {
        Value::Array(mut items) if items.len() == 1 => items.pop()?,
        other => other,
    };
    let Value::Object(object) = object else { return None };
    let has = |role: &str| object.keys().any(|key| has_role(key, role));
    let has_status = ["code", "timedOut", "stderr", "error", "state", "succeeded", "signal"].into_iter().any(has);
    (has_status || !has("stdout") || about.wording.output.is_some()).then_some(object)
}

/// The runner's own JSON between lines of its remarks. That it repeats the command shows it to be the runner's.
fn object_among_lines(text: &str, about: About<'_>) -> Option<Object> {
    let mut values = serde_json::Deserializer::from_str(&text[text.find("\n{")?..]).into_iter::<Object>();
    let mut object = values.next()?.ok().filter(|it| it.values().any(|value| value == about.command))?;
    // The remarks may be about a later cut, of which the JSON knows nothing.
    object.retain(|key, value| !has_role(key, "truncated") || *value != false);
    Some(object)
}

/// The text and the fields that a value of any shape holds.
fn shape_of(mut value: Value, is_error: &mut bool, is_start: bool) -> (Option<String>, Option<Object>) {
    if let Value::Object(object) = &mut value {
        // An exit code of null tells a reader something. Any other null is a field that was not used.
        object.retain(|key, value| !value.is_null() || has_role(key, "code"));
    }
    match value {
        Value::String(text) => (Some(text), None),
        Value::Number(number) if is_start => (Some(number.to_string()), None),
        Value::Array(mut items) => match text_of_blocks(&items) {
            Some(text) => (Some(text), None),
            None if items.len() == 1 && items[0].is_object() => shape_of(items.remove(0), is_error, is_start),
            None => {
                let (mut names, mut code) = (["stdout", "stderr"].into_iter(), Some("code"));
                let name = |(at, item): (usize, Value)| match item {
                    Value::String(_) => Some((names.next()?.to_owned(), item)),
                    Value::Number(_) => Some((code.take()?.to_owned(), item)),
                    _ => Some((format!("[{at}]"), item)),
                };
                (None, Some(items.into_iter().enumerate().filter_map(name).collect()))
            }
        },
        Value::Object(mut object) => match object.get("content").filter(|it| it.is_array()).and_then(text_of) {
            Some(text) => {
                object.shift_remove("content");
                *is_error |= ["isError", "is_error"].iter().any(|key| object.shift_remove(*key) == Some(true.into()));
                let structured = object.shift_remove("structuredContent").filter(Value::is_object);
                object.retain(|key, _| !["_meta", "resultType"].contains(&key.as_str()));
                // The specification asks for the same JSON as text, for older clients.
                let is_copy = structured.is_some() && serde_json::from_str(&text).ok() == structured;
                match shape_of(structured.unwrap_or(object.into()), is_error, is_start) {
                    (Some(wrapped), _) if text.is_empty() || is_copy => (Some(wrapped), None),
                    (_, object) => (Some(text), object.filter(|object| !object.is_empty())),
                }
            }
            // Python's SDK for MCP wraps a plain string so, and Gemini's API every result.
            None if object.len() == 1 && object.iter().all(|(key, it)| has_role(key, "stdout") && it.is_string()) => {
                shape_of(object.into_values().next().unwrap_or_default(), is_error, is_start)
            }
            None => (None, Some(object)),
        },
        _ => (None, None),
    }
}

/// Takes the field at a path, with dots between its names. What stands beside a nested one is read too.
fn take_path(object: &mut Object, path: &str) -> Option<Value> {
    let Some((outer, _)) = path.split_once('.') else { return object.shift_remove(path) };
    let (holder, name) = path.rsplit_once('.')?;
    let pointer = holder[outer.len()..].replace('.', "/");
    let mut beside = std::mem::take(object.get_mut(outer)?.pointer_mut(&pointer)?.as_object_mut()?);
    let value = beside.shift_remove(name);
    object.shift_remove(outer);
    object.extend(beside);
    value
}

/// Takes every field that has one of a role's usual names and a value of the wanted kind, and gives the first.
fn take_role<T>(object: &mut Object, role: &str, read: impl Fn(&mut Value) -> Option<T>) -> Option<T> {
    let mut found = None;
    for name in NAMES["result"][role].as_array()? {
        object.retain(|key, value| {
            let taken = (*name == plain(key)).then(|| read(value)).flatten();
            let stays = taken.is_none();
            found = found.take().or(taken);
            stays
        });
    }
    found
}

fn string(value: &mut Value) -> Option<String> {
    if let Value::String(text) = value { Some(std::mem::take(text)) } else { None }
}

fn word(value: &Value) -> Option<String> {
    value.as_u64().map(|number| number.to_string()).or(value.as_str().map(str::to_owned)).filter(|it| !it.is_empty())
}

impl Fields {
    pub fn of(got: &mut Got, about: About<'_>) -> Self {
        let mut own = Self::default();
        let (text, object) = shape_of(got.value.take(), &mut own.is_error, about.source == Source::Start);
        let mut object = object.unwrap_or_default();
        let has_own_result = object.keys().any(|key| ["stdout", "code"].iter().any(|role| has_role(key, role)));
        let may_be_json = !has_own_result && (about.wording.says.is_empty() || about.wording.output.is_some());
        let find = |text| object_in(text, about).or_else(|| object_among_lines(text, about));
        let in_text = if may_be_json { text.as_deref().and_then(find) } else { None };
        own.is_from_text = in_text.is_some();
        object.extend(in_text.unwrap_or_default());
        own.excerpt = text
            .as_deref()
            .filter(|it| !it.is_empty() || object.is_empty())
            .map_or_else(|| excerpt_of_fields(&object), |it| text::shorten(it, RAW_BYTES).into());
        own.text = text;
        own.take_named(&mut object, &got.event, about);
        own.take_usual(&mut object, got.is_overdue || got.may_be_overdue, about);
        object.retain(|key, value| {
            holds_something(value) && !NAMES["asides"].as_array().is_some_and(|it| it.contains(&plain(key).into()))
        });
        own.remarks.extend(object.values_mut().filter_map(string));
        own.unread = object.into_iter().map(|(key, _)| key).collect();
        own
    }

    /// The fields that the user or a profile has named.
    fn take_named(&mut self, object: &mut Object, event: &Value, about: About<'_>) {
        let mut take = |path: &Option<String>| {
            let path = path.as_deref().filter(|path| !path.is_empty())?;
            match path.strip_prefix("event.") {
                Some(path) if !event.is_null() => event.pointer(&format!("/{}", path.replace('.', "/"))).cloned(),
                // A neighbour of an earlier path has been brought to the top.
                _ => take_path(object, path).or_else(|| object.shift_remove(path.rsplit('.').next()?)),
            }
        };
        let wording = about.wording;
        self.stdout = take(&wording.output).as_ref().and_then(text_of);
        self.code = take(&wording.exit_code).and_then(|code| code.as_i64());
        self.is_error |= take(&wording.error).is_some_and(|error| holds_something(&error));
        self.meaning = take(&wording.failed).filter(holds_something).map(|_| Meaning::Failed);
        self.truncated = take(&wording.truncated).and_then(|flag| flag.as_bool());
        [self.job, self.file, self.spill] = [&wording.job, &wording.file, &wording.spill].map(|it| word(&take(it)?));
    }

    fn take_usual(&mut self, object: &mut Object, is_overdue: bool, about: About<'_>) {
        let flag = |value: &mut Value| value.as_bool();
        self.stdout = self.stdout.take().or(take_role(object, "stdout", string));
        let errors = ["stderr", "error"].map(|role| take_role(object, role, string));
        self.has_output = self.stdout.is_some() || errors[0].is_some();
        self.stderr = errors.into_iter().flatten().collect();
        self.code = self.code.or(take_role(object, "code", |value| value.as_i64()));
        self.signal = take_role(object, "signal", |value| Some(word(value))).flatten().filter(|signal| signal != "0");
        // Node's `exec` marks its own timeout only with `killed`, and its own cut with a code that is no number.
        let is_killed = object.get("killed") == Some(&true.into()) && is_overdue;
        let node_code = object.get("code").and_then(Value::as_str).unwrap_or("");
        let (is_late, is_cut) = (is_killed || node_code == "ETIMEDOUT", node_code.ends_with("MAXBUFFER"));
        self.timed_out = take_role(object, "timedOut", flag).or(is_late.then_some(true));
        self.truncated = self.truncated.or(take_role(object, "truncated", flag)).max(is_cut.then_some(true));
        let state = take_role(object, "state", |value| Meaning::of_state(value.as_str()?));
        let running = take_role(object, "running", flag).map(|it| if it { Meaning::Running } else { Meaning::Ended });
        let running = running
            .or(take_role(object, "finished", flag).map(|it| if it { Meaning::Ended } else { Meaning::Running }));
        // A success may be only the tool's, so it says nothing of the command.
        self.is_error |= take_role(object, "succeeded", flag) == Some(false);
        self.meaning = self.meaning.or(state).or(running);
        for name in about.handle.map(handle_names).unwrap_or_default() {
            let key = object.keys().find(|key| plain(key) == name).cloned();
            self.job = self.job.take().or_else(|| word(&object.shift_remove(&key?)?));
        }
    }

    pub fn says_anything(&self) -> bool {
        self.has_output || !self.stderr.is_empty() || self.code.is_some() || self.timed_out.is_some()
    }

    pub fn raw(&self) -> String {
        self.excerpt.as_str().map_or_else(|| self.excerpt.to_string(), str::to_owned)
    }
}

/// The names that a job may have in a result, for tools that take it under this one. Nothing but a pid is taken for a pid.
fn handle_names(parameter: &str) -> Vec<String> {
    let name = plain(parameter);
    match name.strip_suffix("id") {
        Some("p") => vec![name],
        Some("") | None => ["id", "jobid", "taskid", "sessionid", "shellid", "processid", &name].map(Into::into).into(),
        Some(_) => vec![name, "id".into()],
    }
}
