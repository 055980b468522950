//! Everyday commands: the syntax, programs and text that agents really send.
//!
//! These do redirect to files. Every such name is quoted, so a command that is cut within it is a syntax error, and it
//! starts with [`OWN`], so a command that loses its quotes or its folder still finds no file but the suite's own.

#[cfg(test)]
mod tests;
pub mod vocabulary;

use self::vocabulary::{Body, Entry, Quoting, Rank, Setting};
use super::{Form, Unsayable, Word, posix};
use crate::model::declares::Dialect;
use crate::scratch::everyday::{NOTES_FILE, OWN, SUBFOLDER};

#[derive(Clone, Debug, PartialEq)]
pub struct Phrase {
    pub entry: &'static Entry,
    pub parts: Vec<Form>,
    pub text: String,
    pub quoting: Quoting,
    /// The words that start the witness, or the path of the file that may not be executed.
    pub helper: Vec<String>,
}

impl Phrase {
    /// The part that its text ends with, if that counts towards its rank.
    pub(super) fn closing_part(&self) -> Option<&Form> {
        self.parts.last().filter(|_| matches!(self.entry.body, Body::Template(_, Rank::AsLastPart, _)))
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
        let Form::Everyday(phrase) = form else { return posix::write(form, self.dialect) };
        let template = match (&phrase.entry.body, self.plainly) {
            (Body::Template(template, ..), _) => template.to_string(),
            (Body::Words(words), _) => {
                let is_placeholder = |word: &str| word.len() > 2 && word.starts_with('{');
                let word = |word: &&str| if is_placeholder(word) { word.to_string() } else { posix::quote(word) };
                words.iter().map(word).collect::<Vec<_>>().join(" ")
            }
            (Body::Witness(_), Some(Some(look))) => look.to_owned(),
            (Body::Witness("read"), Some(None)) => "cat{<}".into(),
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
                [digit @ (b'0' | b'1'), manner @ ..] => {
                    let part = &phrase.parts[usize::from(digit - b'0')];
                    Some(fitted(self.text(part, inside)?, posix::rank(part), manner))
                }
                _ => self.placeholder(key, phrase, file, place),
            };
            rest = if filled.is_some() { beyond } else { after };
            out += filled.as_deref().unwrap_or("{");
        }
        Ok(out + rest)
    }

    fn placeholder(&self, key: &str, phrase: &Phrase, file: u32, place: Place) -> Option<String> {
        let text = phrase.text.clone();
        Some(match key {
            "w" => match phrase.quoting {
                Quoting::Single => posix::word(&Word::Quoted(text)),
                Quoting::Double => posix::word(&Word::DoubleQuoted(text)),
                Quoting::Backslashed => posix::word(&Word::Escaped(text)),
            },
            "t" => text,
            "e" => text.replace('\\', "\\\\").replace('$', "\\$").replace('`', "\\`"),
            "2" => if place.avoids_stderr { "" } else { " >&2" }.into(),
            "<" => if place.is_stdin_open { " <'/dev/null'" } else { "" }.into(),
            "inert" if self.plainly.is_some() => format!("./{NOTES_FILE}"),
            "inert" | "helper" => phrase.helper.iter().map(|word| posix::quote(word)).collect::<Vec<_>>().join(" "),
            _ => format!("'{}'", name_of(&format!("{{{key}}}"), file)?),
        })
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
fn fitted(text: String, rank: Rank, manner: &[u8]) -> String {
    match manner {
        b";" => text + rank.separator(),
        b"|" if rank > Rank::Command => format!("{{ {text}{}}}", rank.separator()),
        b"&" if rank > Rank::Pipeline => format!("{{ {text}{}}}", rank.separator()),
        b"'" => posix::quote(&text),
        _ => text,
    }
}
