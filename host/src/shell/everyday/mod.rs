//! Everyday commands: the syntax, programs and text that agents really send.
//!
//! These do redirect to files. Every such name is quoted, so a command that is cut within it is a syntax error, and it
//! starts with [`OWN`], so a command that loses its quotes or its folder still finds no file but the suite's own.

mod cmd;
mod posix;
mod powershell;
pub mod reference;
#[cfg(test)]
mod tests;
pub mod texts;
pub mod vocabulary;

pub use self::posix::LEFT_BEHIND;
use self::vocabulary::{Body, Effect, Entry, Group, Quoting, Setting};
use super::{Form, Rank, Unsayable, Word, quoting};
use crate::model::declares::Dialect;
use crate::scratch::everyday::{NOTES_FILE, OWN, SUBFOLDER};

pub fn forms(group: Group, dialect: Dialect) -> &'static [Entry] {
    let [of_sh, of_powershell, of_cmd] = match group {
        Group::Program => [posix::PROGRAMS, powershell::PROGRAMS, cmd::PROGRAMS],
        Group::Statement => [posix::STATEMENTS, powershell::STATEMENTS, cmd::STATEMENTS],
        Group::Syntax => [posix::SYNTAX, powershell::SYNTAX, cmd::SYNTAX],
        Group::Joiner => [posix::JOINERS, powershell::JOINERS, cmd::JOINERS],
        Group::History => [posix::HISTORY, powershell::HISTORY, cmd::HISTORY],
        Group::Text | Group::Quoting | Group::Sending | Group::Machine => return &[],
    };
    match dialect {
        Dialect::Powershell => of_powershell,
        Dialect::Cmd => of_cmd,
        _ => of_sh,
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Phrase {
    pub entry: &'static Entry,
    pub parts: Vec<Form>,
    pub text: String,
    pub quoting: Quoting,
    /// The words that start the witness, or the path of the file that may not be executed.
    pub helper: Vec<String>,
}

impl From<Phrase> for Form {
    fn from(phrase: Phrase) -> Self {
        Self::Everyday(phrase.into())
    }
}

impl Form {
    /// Its everyday forms, from the outside in.
    pub fn phrases(&self) -> Vec<&Phrase> {
        let Self::Everyday(phrase) = self else { return Vec::new() };
        [&**phrase].into_iter().chain(phrase.parts.iter().flat_map(Self::phrases)).collect()
    }

    pub fn has_effect(&self, effect: Effect) -> bool {
        self.phrases().iter().any(|phrase| phrase.entry.effect == Some(effect))
    }

    /// Some texts make a file too, if a runner has them evaluated.
    pub fn may_make_files(&self) -> bool {
        self.phrases().iter().any(|phrase| phrase.entry.uses("{f}") || phrase.text.contains(OWN))
    }
}

impl Phrase {
    pub fn of(entry: &'static Entry, parts: Vec<Form>) -> Self {
        Self { entry, parts, text: String::new(), quoting: Quoting::Single, helper: Vec::new() }
    }

    /// The part that its text ends with, if that counts towards its rank.
    pub(super) fn closing_part(&self) -> Option<&Form> {
        if let Body::Template(_, Rank::AsLastPart, _) = self.entry.body { self.parts.last() } else { None }
    }

    pub(super) fn own_rank(&self) -> Rank {
        match self.entry.body {
            Body::Template(_, Rank::AsLastPart, _) => Rank::List,
            Body::Template(_, rank, _) => rank,
            _ if self.reads() => Rank::Redirected,
            _ => Rank::Command,
        }
    }

    /// Whether it is the witness that reads its stdin.
    pub fn reads(&self) -> bool {
        self.entry.body == Body::Witness("read")
    }

    pub fn argv(&self) -> Result<Vec<String>, Unsayable> {
        let word = |word: &str| match word {
            "{w}" => self.text.clone(),
            word => name_of(word, 1).unwrap_or_else(|| word.to_owned()),
        };
        match self.entry.body {
            Body::Words(words) => Ok(words.iter().copied().map(word).collect()),
            Body::Witness(verb) if self.reads() => Ok([&self.helper[..], &[verb.into()]].concat()),
            Body::Witness(verb) => Ok([&self.helper[..], &[verb.into(), self.text.clone()]].concat()),
            Body::Template(..) => Err(super::NO_SHELL),
        }
    }
}

/// Where a part stands.
#[derive(Clone, Copy, Default)]
pub struct Place {
    /// Its stdin may never end.
    is_stdin_open: bool,
    is_merged: bool,
    /// What it wrote to stderr would race with its stdout.
    avoids_stderr: bool,
}

impl Place {
    pub fn with_open_stdin(is_stdin_open: bool) -> Self {
        Self { is_stdin_open, ..Self::default() }
    }

    fn within(self, setting: Setting) -> Self {
        match setting {
            Setting::Same => self,
            Setting::Fed => Self { is_stdin_open: false, ..self },
            Setting::Detached => Self { is_stdin_open: true, ..self },
            Setting::Merged => Self { is_merged: true, ..self },
            Setting::Piped => Self { avoids_stderr: self.is_merged, ..self },
        }
    }
}

/// Writes one command.
pub struct Writer<'a> {
    dialect: Dialect,
    /// For a command that needs no part of the suite: what is to stand in for a witness, if not its own output.
    plainly: Option<Option<&'a str>>,
    files: u32,
}

impl<'a> Writer<'a> {
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, plainly: None, files: 0 }
    }

    pub fn plain(dialect: Dialect, witness: Option<&'a str>) -> Self {
        Self { dialect, plainly: Some(witness), files: 0 }
    }

    pub fn text(&mut self, form: &Form, place: Place) -> Result<String, Unsayable> {
        let Form::Everyday(phrase) = form else { return super::text(form, self.dialect) };
        let template = match (&phrase.entry.body, self.plainly) {
            (Body::Template(template, ..), _) => template.to_string(),
            (Body::Words(words), _) => {
                let is_placeholder = |word: &str| word.len() > 2 && word.starts_with('{');
                let word = |word: &&str| if is_placeholder(word) { word.to_string() } else { quoting::quote(word) };
                words.iter().map(word).collect::<Vec<_>>().join(" ")
            }
            (Body::Witness(_), Some(Some(look))) => look.to_owned(),
            (Body::Witness("read"), Some(None)) => "cat{<}".into(),
            (Body::Witness(_), Some(None)) if self.dialect == Dialect::Powershell => "'[' + {w} + ']'".into(),
            (Body::Witness(_), Some(None)) if self.dialect == Dialect::Cmd => "echo [{e}]".into(),
            (Body::Witness(_), Some(None)) => "printf '[%s]\\n' show {w}".into(),
            (Body::Witness("read"), None) => "{helper} read{<}".into(),
            (Body::Witness(verb), None) => format!("{{helper}} {verb} {{w}}"),
        };
        let inside = if let Body::Template(.., setting) = phrase.entry.body { place.within(setting) } else { place };
        self.files += u32::from(template.contains("{f}"));
        let (file, mut out, mut rest) = (self.files, String::new(), template.as_str());
        while let Some((before, after)) = rest.split_once('{') {
            out += before;
            let (key, beyond) = after.split_once('}').unwrap_or_default();
            let filled = match key.as_bytes() {
                [digit @ (b'0' | b'1'), manner @ ..]
                    if let Some(part) = phrase.parts.get(usize::from(digit - b'0')) =>
                {
                    Some(fitted(self.text(part, inside)?, part.rank(), manner, self.dialect))
                }
                _ => self.placeholder(key, phrase, file, place)?,
            };
            rest = if filled.is_some() { beyond } else { after };
            out += filled.as_deref().unwrap_or("{");
        }
        Ok(out + rest)
    }

    fn quoted(&self, text: &str, quoting: Quoting) -> Result<String, Unsayable> {
        Ok(match (self.dialect, quoting) {
            (Dialect::Cmd, _) => super::cmd::quote(text)?,
            (Dialect::Powershell, Quoting::Double) => format!("\"{}\"", super::powershell::in_double_quotes(text)),
            (Dialect::Powershell, _) => super::powershell::quote(text),
            (_, Quoting::Single) => quoting::word(&Word::Quoted(text.into())),
            (_, Quoting::Double) => quoting::word(&Word::DoubleQuoted(text.into())),
            (_, Quoting::Backslashed) => quoting::word(&Word::Escaped(text.into())),
        })
    }

    /// `None` if the braces are the shell's own.
    fn placeholder(&self, key: &str, phrase: &Phrase, file: u32, place: Place) -> Result<Option<String>, Unsayable> {
        let (text, is_cmd) = (&phrase.text, self.dialect == Dialect::Cmd);
        let escaped = |escape: char, special: &str| {
            text.chars().flat_map(|c| special.contains(c).then_some(escape).into_iter().chain([c])).collect()
        };
        Ok(Some(match key {
            "w" => self.quoted(text, phrase.quoting)?,
            "t" => text.clone(),
            "e" if is_cmd => escaped('^', "^&|<>()"),
            "e" => escaped('\\', "\\$`"),
            "2" => if place.avoids_stderr { "" } else { " >&2" }.into(),
            "<" => if place.is_stdin_open { " <'/dev/null'" } else { "" }.into(),
            "inert" if self.plainly.is_some() => "/etc/passwd".into(),
            "inert" | "helper" => {
                let words = phrase.helper.iter().map(|word| self.quoted(word, Quoting::Single));
                let call = if self.dialect == Dialect::Powershell { "& " } else { "" };
                call.to_owned() + &words.collect::<Result<Vec<_>, _>>()?.join(" ")
            }
            _ => {
                let quote = if is_cmd { '"' } else { '\'' };
                return Ok(name_of(&format!("{{{key}}}"), file).map(|name| format!("{quote}{name}{quote}")));
            }
        }))
    }
}

fn name_of(placeholder: &str, file: u32) -> Option<String> {
    match placeholder {
        "{f}" => Some(format!("{OWN}{file}")),
        "{notes}" => Some(NOTES_FILE.into()),
        "{sub}" => Some(SUBFOLDER.into()),
        _ => None,
    }
}

/// A part, made fit for its place in a template.
fn fitted(text: String, rank: Rank, manner: &[u8], dialect: Dialect) -> String {
    let is_too_loose = manner == b"|" && rank > Rank::Command || manner == b"&" && rank > Rank::Pipeline;
    match (manner, dialect) {
        (_, Dialect::Cmd) if is_too_loose => format!("({text})"),
        (_, Dialect::Powershell) if is_too_loose => format!("& {{ {text}{}}}", rank.separator()),
        _ if is_too_loose => format!("{{ {text}{}}}", rank.separator()),
        (b";", _) => text + rank.separator(),
        (b"'", _) => quoting::quote(&text),
        _ => text,
    }
}
