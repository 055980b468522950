//! How a run was asked for, and from that the command that runs a part of it again.

use crate::model::text::{self, Redactor};
use crate::shell::quote;
use crate::wasm::Source;

/// A value of this length or less is ordinary text, such as `true`, and reports do not hide it.
pub const LONGEST_PLAIN_VALUE: usize = 5;

/// The flags that name the runner, and what follows `--`.
#[derive(Clone, Default)]
pub struct Invocation {
    pub flags: Vec<(&'static str, String)>,
    pub program: Vec<String>,
}

/// One word for a shell, with the home folder left for the shell to fill in. `None` if it holds something else that
/// reports leave out.
fn pasteable(word: &str, redactor: &Redactor) -> Option<String> {
    let mut home = Redactor::default();
    home.hide_home_as("\0");
    let word = home.apply(word);
    let parts: Vec<&str> = word.split('\0').collect();
    if parts.iter().any(|&part| text::block(&redactor.apply(part), usize::MAX) != part) {
        return None;
    }
    let quoted = |part: &&str| if part.is_empty() && parts.len() > 1 { String::new() } else { quote(part) };
    Some(match parts[..] {
        ["", rest] if rest.starts_with('/') => format!("~/{}", quoted(&&rest[1..])),
        _ => parts.iter().map(quoted).collect::<Vec<_>>().join("\"$HOME\""),
    })
}

/// The value of an `--env` flag. A report holds no variable's value, unless it cannot be a secret.
fn variable(given: &str) -> Option<String> {
    let Some((name, value)) = given.split_once('=') else { return Some(quote(given)) };
    if std::env::var(name).is_ok_and(|own| own == value) {
        return Some(quote(name));
    }
    let is_stand_in = ["{url}", "{url}/v1", "{probe}"].contains(&value);
    (is_stand_in || value.len() <= LONGEST_PLAIN_VALUE).then(|| quote(given))
}

impl Invocation {
    /// The command that runs these fixtures again, if it can be written so that it works.
    pub fn rerun(&self, redactor: &Redactor, pack: &Source, fixtures: &[&str]) -> Option<String> {
        self.command("run", fixtures.iter().map(|&id| ("--fixture", id.to_owned())).collect(), redactor, pack)
    }

    pub fn replay(&self, redactor: &Redactor, pack: &Source, token: &str) -> Option<String> {
        self.command("explore", vec![("--replay", token.into())], redactor, pack)
    }

    fn command(
        &self,
        name: &str,
        mut which: Vec<(&str, String)>,
        redactor: &Redactor,
        pack: &Source,
    ) -> Option<String> {
        if let Source::File(path) = pack {
            which.push(("--pack", path.display().to_string()));
        }
        let mut words = vec!["shell-contract".to_owned(), name.into()];
        for (flag, value) in self.flags.iter().chain(&which) {
            let word = if *flag == "--env" { variable(value) } else { pasteable(value, redactor) }?;
            // On its own, such a value would be taken for another flag.
            words.push(format!("{flag}{}{word}", if value.starts_with('-') { "=" } else { " " }));
        }
        words.extend((!self.program.is_empty()).then(|| "--".into()));
        for word in &self.program {
            words.push(pasteable(word, redactor)?);
        }
        Some(words.join(" "))
    }
}
