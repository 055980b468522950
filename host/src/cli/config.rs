//! The settings file. Its keys are the long flags, so this turns it into flags and leaves the rest to clap.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, CommandFactory, Parser};
use toml_edit::{Document, Item, Value};

use super::arguments::Cli;
use crate::model::text::{self, nearest};
use crate::{os, saved};

pub const FOLDER: &str = ".config";
const NAME: &str = "shell-contract.toml";
/// The commands that read the file. Each takes the keys that it has flags for.
const COMMANDS: [&str; 3] = ["run", "explore", "detect"];
/// The key for what follows `--`.
const PROGRAM: &str = "program";
/// A flag that names another runner sets aside all that the file says of its own.
const NAMES_A_RUNNER: [&str; 5] = ["adapter", "python", "node", "fault", "style"];
const OF_THE_RUNNER: [&str; 6] = [PROGRAM, "option", "env", "via", "share", "helper"];
/// Each flag of these adds to the file's list, and wins for its own name. Any other flag replaces the key.
const BY_NAME: [&str; 3] = ["option", "env", "limit"];

/// The file that a command has taken settings from.
pub struct Config {
    pub file: PathBuf,
    /// The folder that its paths start from: the one that holds `.config`, or else the file's own.
    pub project: PathBuf,
    /// It names the runner, which therefore starts in `project`.
    pub names_runner: bool,
    /// The command line alone. With the file, that is enough to run the same again.
    pub typed: Cli,
    pub was_named: bool,
}

/// One key of the file, as words for the command line.
struct Setting {
    key: String,
    words: Vec<String>,
}

fn key_of(argument: &Arg) -> Option<&str> {
    let key = argument.get_long().or(argument.is_last_set().then_some(PROGRAM));
    key.filter(|key| !["config", "help"].contains(key))
}

fn nearest_file() -> Option<PathBuf> {
    let here = std::env::current_dir().ok()?;
    here.ancestors().map(|folder| folder.join(FOLDER).join(NAME)).find(|file| file.symlink_metadata().is_ok())
}

/// A value as the text of a flag.
fn spelled(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.value().clone()),
        Value::Integer(number) => Some(number.value().to_string()),
        Value::Boolean(truth) => Some(truth.value().to_string()),
        _ => None,
    }
}

/// The values that a key gives its flag. A table is a list of `NAME=VALUE`, in which a nested table is JSON.
fn values_of(item: &Item, key: &str, takes_many: bool) -> Option<Vec<String>> {
    if BY_NAME.contains(&key)
        && let Some(table) = item.as_table_like()
    {
        let json = |item: &Item| {
            let value = item.clone().into_value().ok()?.to_string();
            let value = value.trim().parse::<toml_edit::de::ValueDeserializer>().ok()?;
            <serde_json::Value as serde::Deserialize>::deserialize(value).ok().map(|json| json.to_string())
        };
        let pair = |(name, item): (&str, &Item)| {
            Some(format!("{name}={}", item.as_value().and_then(spelled).or_else(|| json(item))?))
        };
        return table.iter().map(pair).collect();
    }
    match item.as_value()? {
        Value::Array(values) if takes_many => values.iter().map(spelled).collect(),
        Value::Boolean(_) => None,
        value => Some(vec![spelled(value)?]),
    }
}

fn setting(key: &str, item: &Item, project: &Path) -> Result<Setting, String> {
    let cli = Cli::command();
    let commands = || COMMANDS.iter().filter_map(|name| cli.find_subcommand(name));
    let arguments = || commands().flat_map(|command| command.get_arguments().map(move |argument| (command, argument)));
    let Some((command, argument)) = arguments().find(|(_, argument)| key_of(argument) == Some(key)) else {
        return Err(nearest(key, arguments().filter_map(|(_, argument)| key_of(argument))));
    };
    if matches!(argument.get_action(), ArgAction::SetTrue) {
        let is_set = item.as_bool().ok_or_else(|| format!("`{key}` must be true or false, with no quotes"))?;
        return Ok(Setting { key: key.into(), words: is_set.then(|| format!("--{key}")).into_iter().collect() });
    }
    let takes_many = matches!(argument.get_action(), ArgAction::Append);
    let wanted =
        if takes_many { "text in quotes, or a list of such texts" } else { "one number, or one text in quotes" };
    let values = values_of(item, key, takes_many).ok_or_else(|| format!("`{key}` must be {wanted}"))?;
    if key == PROGRAM {
        return Ok(Setting { key: key.into(), words: values });
    }
    let is_path = argument.get_value_names().is_some_and(|names| names[0] == "FILE" || names[0] == "DIR");
    let flag = |value: String| match value.as_str() {
        "-" | "builtin" => format!("--{key}={value}"),
        _ if is_path => format!("--{key}={}", project.join(value).display()),
        _ => format!("--{key}={value}"),
    };
    let words: Vec<String> = values.into_iter().map(flag).collect();
    match command.clone().no_binary_name(true).try_get_matches_from(&words) {
        Err(error) if matches!(error.kind(), ErrorKind::ValueValidation | ErrorKind::InvalidValue) => {
            let said = error.to_string();
            Err(said.lines().next().unwrap_or("").trim_start_matches("error: ").into())
        }
        _ => Ok(Setting { key: key.into(), words }),
    }
}

fn parse(source: &str, project: &Path) -> Result<Vec<Setting>, String> {
    let at = |span: Option<std::ops::Range<usize>>, problem: &str| {
        format!("line {}: {}", saved::line_at(source, span.map_or(0, |span| span.start)), text::line(problem, 400))
    };
    let document = Document::parse(source).map_err(|error| at(error.span(), error.message()))?;
    let read = |(key, item)| {
        setting(key, item, project).map_err(|problem| at(document.key(key).and_then(|key| key.span()), &problem))
    };
    document.iter().map(read).collect()
}

/// The file names programs to run, so whoever can write it can run anything as this user.
fn check_trust(file: &Path) -> Result<(), String> {
    let real = os::files::resolve(file).map_err(|error| error.to_string())?;
    if !real.is_file() {
        return Err("it is not a file".into());
    }
    for path in [file, &real].into_iter().flat_map(|path| path.ancestors().take(2)) {
        if let Some(why) = os::files::why_others_can_write(path).map_err(|error| error.to_string())? {
            return Err(format!(
                "it can name a program to run, and another user could have written it: {} {why}. Make it yours alone, as \
                 with `chmod go-w`, or name another file with --config",
                path.display()
            ));
        }
    }
    Ok(())
}

/// The settings that the command takes, and that no flag overrules.
fn applying(mut settings: Vec<Setting>, command: &clap::Command, typed: &ArgMatches) -> Vec<Setting> {
    let argument = |key: &str| command.get_arguments().find(|argument| key_of(argument) == Some(key));
    let is_typed = |key: &str| {
        argument(key).is_some_and(|it| typed.value_source(it.get_id().as_str()) == Some(ValueSource::CommandLine))
    };
    let is_other_runner = NAMES_A_RUNNER.iter().any(|key| is_typed(key));
    settings.retain(|Setting { key, .. }| {
        let key = key.as_str();
        let is_overruled = match key {
            _ if is_other_runner && (NAMES_A_RUNNER.contains(&key) || OF_THE_RUNNER.contains(&key)) => true,
            "via" | "share" => is_typed("via") || is_typed("share"),
            _ => is_typed(key) && !BY_NAME.contains(&key),
        };
        argument(key).is_some() && !is_overruled
    });
    settings
}

/// The command line, with the settings of the file that it names or of the nearest. Wrong usage ends the program.
pub fn arguments() -> Result<(Cli, Option<Config>), String> {
    let words: Vec<OsString> = std::env::args_os().collect();
    // A flag may need another that only the file has, as --update-baseline needs --baseline.
    let lenient = COMMANDS.iter().fold(Cli::command(), |cli, name| {
        cli.mut_subcommand(name, |command| {
            command.mut_args(|argument| argument.requires(clap::builder::Resettable::Reset))
        })
    });
    let typed = lenient.clone().get_matches_from(&words);
    let Some((name, flags)) = typed.subcommand().filter(|(name, _)| COMMANDS.contains(name)) else {
        return Ok((Cli::parse(), None));
    };
    let named = flags.get_one::<PathBuf>("config");
    let Some((file, command)) = named.cloned().or_else(nearest_file).zip(lenient.find_subcommand(name)) else {
        return Ok((Cli::parse(), None));
    };

    let unusable = |problem: String| format!("cannot use the settings in {}: {problem}", file.display());
    let path = std::path::absolute(&file).map_err(|error| unusable(error.to_string()))?;
    let folder = path.parent().unwrap_or(&path);
    let project = if folder.ends_with(FOLDER) { folder.parent().unwrap_or(folder) } else { folder }.to_owned();
    let source = check_trust(&path).and_then(|()| saved::read_text(&path)).map_err(unusable)?;
    let settings = applying(parse(&source.replace("\r\n", "\n"), &project).map_err(unusable)?, command, flags);

    let names_runner = settings.iter().any(|it| NAMES_A_RUNNER.contains(&it.key.as_str()) || it.key == PROGRAM);
    let (program, flags): (Vec<Setting>, Vec<Setting>) =
        settings.into_iter().partition(|setting| setting.key == PROGRAM);
    let (start, rest) = words.split_at(2);
    let has_dashes = rest.iter().any(|word| word == "--");
    let all = (start.iter().cloned())
        .chain(flags.into_iter().flat_map(|setting| setting.words).map(OsString::from))
        .chain(rest.iter().cloned())
        .chain((!has_dashes && !program.is_empty()).then(|| "--".into()))
        .chain(program.into_iter().flat_map(|setting| setting.words).map(OsString::from));
    let with_file = |error: clap::Error| {
        let said = error.to_string();
        unusable(said.split("\n\n").next().unwrap_or("").trim_start_matches("error: ").into())
    };
    let cli = Cli::try_parse_from(all).map_err(with_file)?;
    let typed = clap::FromArgMatches::from_arg_matches(&typed).map_err(with_file)?;
    Ok((cli, Some(Config { file, project, names_runner, typed, was_named: named.is_some() })))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const WHOLE: &str = "python = 'a:b'\nstrict = true\njobs = 3\nfixture = ['x', 'y']\njson = '-'\nprogram = ['p', '-q']\n\
        [option]\ntimeout = 't'\ndeclares = { killGraceMs = 5 }\n";

    #[test]
    fn keys_become_flags() {
        let words: Vec<String> = parse(WHOLE, Path::new("")).unwrap().into_iter().flat_map(|it| it.words).collect();
        let expected = "--python=a:b --strict --jobs=3 --fixture=x --fixture=y --json=- p -q --option=timeout=t \
            --option=declares={\"killGraceMs\":5}";
        assert_eq!(words.join(" "), expected);
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        let mistakes = [
            ("\n\npyton = 'a:b'", "line 3: there is no key `pyton`. The nearest is `python`"),
            ("fail_fast = true", "line 1: there is no key `fail_fast`. The nearest is `fail-fast`"),
            ("strict = 'yes'", "line 1: `strict` must be true or false"),
            ("\njobs = 0", "line 2: invalid value '0' for '--jobs"),
            ("python = ['a', 'b']", "line 1: `python` must be one number, or one text"),
            ("\npython = ", "line 2: "),
        ];
        for (source, expected) in mistakes {
            let problem = parse(source, Path::new("")).err().unwrap_or_default();
            assert!(problem.starts_with(expected), "{problem}");
        }
    }

    proptest! {
        #![proptest_config(proptest::test_runner::Config { cases: 64, ..crate::seeded() })]

        #[test]
        fn a_damaged_file_is_read_or_refused_with_its_line(at: prop::sample::Index, damage in "[\\]\\[{}'=.,#\n0-9a-z é]{0,3}") {
            let at = at.index(WHOLE.len());
            let damaged = format!("{}{damage}{}", &WHOLE[..at], &WHOLE[at + 1..]);
            prop_assert!(parse(&damaged, Path::new("")).err().is_none_or(|problem| problem.starts_with("line ")));
        }
    }
}
