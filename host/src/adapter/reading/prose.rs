//! Guesses how a command ended from a runner's words, where no profile says what those are.

use std::sync::LazyLock;

use regex_lite::{Regex, RegexBuilder};

use super::fields::Fields;
use super::names::plain;
use super::wording::{Meaning, Source, Told};
use super::{About, Got};

/// A runner's own words stand this near to the start or the end of a result.
const EDGE: usize = 300;
/// A result that repeats its command is searched for it only if it is smaller than this.
const LARGEST_ECHO: usize = 1 << 20;

type Pattern = LazyLock<Option<Regex>>;

fn pattern(source: &str) -> Option<Regex> {
    RegexBuilder::new(source).case_insensitive(true).multi_line(true).build().ok()
}

macro_rules! patterns {
    ($($name:ident = $source:literal;)+) => { $(static $name: Pattern = LazyLock::new(|| pattern($source));)+ };
}

patterns! {
    CODE = r"(?:exit(?:ed with)?|return|failed with)[ _]?(?:code|status)\W{0,3}?(-?\d+)|[\[(]exit(?:ed)?:? (-?\d+)[\])]";
    SIGNAL = r"\bsignal\W{0,3}(SIG[A-Z0-9]+|[1-9]\d*)|\b(?:killed|terminated|ended|died) (?:by|with|of|from)\W{1,3}(SIG[A-MO-Z][A-Z0-9]*)";
    CANCELLED = r"\b(?:cancell?ed|aborted|interrupted)\b";
    NOT_CANCELLED = r"\b(?:cancell?ed|aborted|interrupted)\W+(?:false|no)\b";
    TIMED_OUT = r"timed[ _-]?out|exceed(?:ed|ing) (?:the |its )?time-?out|time-?out (?:after|exceeded|expired|reached|of)|^\W*(?:error\W+)?timeout\W*$|ETIMEDOUT";
    RAN_OUT = r"deadline|time limit|too long|took longer|ran out of time|(?:not|n't) (?:finish|complete|return)\w* (?:in|within|after)|(?:killed|terminated|stopped|aborted|exceeded|cancell?ed) (?:after )?\d[\d.]* ?m?s|\btime-?out\b";
    NOT_TIMED_OUT = r"time\w*[ _-]?out\W+(?:false|no)\b";
    STATE = r"^\W*(?:status|state)\W+([a-z_]+)";
    RUNNING = r"\b(?:is|still) running|running in (?:the )?background|(?:moved to|continu\w+ in|goes on in) (?:the )?background|backgrounded|keeps running|left running|waiting for input";
    OVER = r"\b(?:has finished|completed with|has exited|terminated|was (?:already )?stopped)\b";
    REFUSED = r"not allowed|not permitted|denied|rejected|blocked|forbidden|unsafe|unexpected shell|validation|requires (?:\w+ )?(?:approval|permission|confirmation)";
    TOOL_ERROR = r"\A\W*error (?:executing|running|calling|invoking) (?:the )?tool\b";
    JOB = r#"\b(?:job|task|session|shell|process|id)[\s:=#'"`]+([\w-]*\d[\w-]*)|\b([a-z]+[-_]\d+)\b"#;
    UNKNOWN = r"not found|no such|unknown|no (?:active )?(?:session|job|process)";
}

/// Whether an error is about an exit or a timeout. If a profile has not understood it, the wording has changed.
pub fn speaks_of_an_end(error: &str) -> bool {
    ["exit", "timed out"].iter().any(|word| error.to_lowercase().contains(word))
}

pub fn speaks_of_an_unknown_job(text: &str) -> bool {
    UNKNOWN.as_ref().is_some_and(|unknown| unknown.is_match(&edges_of(text)))
}

pub struct Prose<'a> {
    /// The ends of every text in which the runner may have spoken.
    edges: String,
    command: &'a str,
    is_overdue: bool,
    was_cancelled: bool,
    has_code: bool,
}

fn edges_of(text: &str) -> String {
    let (head, tail) = (text.floor_char_boundary(EDGE), text.ceil_char_boundary(text.len().saturating_sub(EDGE)));
    if head < tail { format!("{}\n{}\n", &text[..head], &text[tail..]) } else { format!("{text}\n") }
}

impl<'a> Prose<'a> {
    pub fn of(stdout: &str, fields: &Fields, got: &Got, about: About<'a>) -> Self {
        // Beside a code of 0 the streams are the command's alone, unless its deadline or a cancel has come.
        let has_said_all = fields.code == Some(0) && !got.is_overdue && !got.was_cancelled;
        let streams = if has_said_all { vec![] } else { vec![stdout, &fields.stderr] }.into_iter();
        let thrown = got.thrown.iter().map(|it| it.message.as_str());
        let without_echo = |text: &str| match about.command.trim() {
            command if command.contains(' ') && text.len() < LARGEST_ECHO => edges_of(&text.replace(command, "")),
            _ => edges_of(text),
        };
        let mut edges: String =
            streams.chain(thrown).chain(fields.remarks.iter().map(String::as_str)).map(without_echo).collect();
        if got.thrown.iter().flat_map(|thrown| &thrown.classes).any(|class| class.contains("Timeout")) {
            edges += "timed out";
        }
        Self {
            edges,
            command: about.command,
            is_overdue: got.is_overdue || got.may_be_overdue,
            was_cancelled: got.was_cancelled,
            has_code: fields.code.is_some(),
        }
    }

    /// The last group of each match, less one match for each that the command itself spells out.
    fn all(&self, pattern: &Option<Regex>) -> Vec<String> {
        let found = |text: &str| -> Vec<String> {
            let matches = pattern.iter().flat_map(|pattern| pattern.captures_iter(text));
            matches.filter_map(|groups| Some(groups.iter().flatten().last()?.as_str().to_lowercase())).collect()
        };
        let (mut said, command) = (found(&self.edges), &self.command[..self.command.floor_char_boundary(EDGE * 20)]);
        for own in found(command) {
            said.iter().position(|it| *it == own).map(|at| said.remove(at));
        }
        said
    }

    fn says(&self, pattern: &Option<Regex>) -> bool {
        !self.all(pattern).is_empty()
    }

    fn handle(&self, parameter: &str) -> Option<String> {
        let spelled = match plain(parameter).strip_suffix("id") {
            Some("p") => "pid".into(),
            Some("") | None => r"(?:\w+_)?id".into(),
            Some(kind) => format!("(?:{}[ _]?)?id", regex_lite::escape(kind)),
        };
        Some(pattern(&format!(r#"\b{spelled}\b[\s:=#'"]+([\w-]+)"#))?.captures(&self.edges)?[1].to_owned())
    }

    /// A job's id that does not follow its name, as in `Started job-1`. Nothing but a pid is taken for a pid.
    fn unnamed_handle(&self, parameter: &str, source: Source, meaning: Option<Meaning>) -> Option<String> {
        let words: Vec<&str> = self
            .edges
            .split(|it: char| !it.is_alphanumeric() && !"-_".contains(it))
            .filter(|it| !it.is_empty())
            .collect();
        match words[..] {
            [only] if source == Source::Start => Some(only.into()),
            _ if plain(parameter) == "pid" || source != Source::Start && meaning != Some(Meaning::Running) => None,
            _ => Some(JOB.as_ref()?.captures(&self.edges)?.iter().flatten().last()?.as_str().into()),
        }
    }

    pub fn told(&self, is_error: bool, about: About<'_>) -> Told {
        let codes = if self.has_code { Vec::new() } else { self.all(&CODE) };
        let code = codes.last().and_then(|code| code.parse().ok());
        let may_name_signal = !self.has_code && code != Some(0);
        let signal = if may_name_signal { self.all(&SIGNAL).pop().map(|it| it.to_uppercase()) } else { None };
        let has_ended = self.has_code || code.is_some() || signal.is_some();
        let may_be_running = !has_ended && (about.handle.is_some() || self.is_overdue);
        let state = if self.has_code { None } else { self.all(&STATE).iter().find_map(|it| Meaning::of_state(it)) };
        let meaning = match state {
            _ if may_be_running && (state == Some(Meaning::Running) || self.says(&RUNNING)) => Some(Meaning::Running),
            _ if (self.says(&TIMED_OUT) || self.is_overdue && self.says(&RAN_OUT)) && !self.says(&NOT_TIMED_OUT) => {
                Some(Meaning::TimedOut)
            }
            _ if self.was_cancelled && self.says(&CANCELLED) && !self.says(&NOT_CANCELLED) => Some(Meaning::Killed),
            _ if is_error && about.source == Source::Job && self.says(&UNKNOWN) => Some(Meaning::UnknownJob),
            _ if is_error && about.source != Source::Job && self.says(&REFUSED) => Some(Meaning::Refused),
            Some(state) if state != Meaning::Running && about.handle.is_some() => Some(state),
            // Some products mark their own errors in no other way.
            _ if !has_ended && about.source == Source::Result && self.says(&TOOL_ERROR) => Some(Meaning::Error),
            _ => (about.source == Source::Job && self.says(&OVER)).then_some(Meaning::Ended),
        };
        Told {
            code,
            signal,
            meaning,
            job: about.handle.and_then(|parameter| {
                self.handle(parameter).or_else(|| self.unnamed_handle(parameter, about.source, meaning))
            }),
            // One of them is the command's own output, and nothing says which.
            is_in_doubt: codes.iter().any(|other| Some(other) != codes.last()),
            ..Told::default()
        }
    }
}
