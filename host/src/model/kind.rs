//! The kinds of finding: what went wrong, and in which circumstances.

use std::collections::BTreeSet;

use super::text;

/// What was seen to go wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::EnumIter)]
#[strum(serialize_all = "kebab-case")]
pub enum Symptom {
    NoReply,
    /// A job goes on reading as `running` after its command has ended.
    NeverEnds,
    /// The runner no longer knows a job whose end it has not reported.
    JobLost,
    /// An error came where a result was due.
    ErrorReply,
    NotStarted,
    /// A process is alive, and does not get any further.
    Stuck,
    /// A process was ended although nobody had asked for that.
    EndedEarly,
    Survivor,
    LostOutput,
    /// Output is in a result or a stream where it does not belong.
    StrayOutput,
    WrongStatus,
    WrongFolder,
    WrongVariable,
    /// A program's arguments or its stdin were not as they were sent.
    WrongInput,
    DeadRunner,
    /// A command was started more than once.
    Repeated,
    /// Something went wrong only on a runner that had served an earlier case.
    Damage,
    FalseDeclaration,
    /// The four ways in which a command can come out otherwise than in the shell itself.
    ChangedCommand,
    ChangedOutput,
    ChangedStatus,
    ChangedState,
    /// The runner openly turned a harmless command down.
    Refused,
    /// Anything else that a fixture checks for itself.
    Other,
}

impl Symptom {
    pub fn is_of_comparison(self) -> bool {
        matches!(self, Self::ChangedCommand | Self::ChangedOutput | Self::ChangedStatus | Self::ChangedState)
    }
}

/// Something that sets a case apart from one plain command in the foreground.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString, strum::EnumIter)]
#[strum(serialize_all = "kebab-case")]
pub enum Circumstance {
    Job,
    /// The call had been cancelled before it was made.
    AlreadyCancelled,
    /// The runner was to end the command, in one of the six ways that follow.
    Stopped,
    Deadline,
    Cancel,
    Kill,
    KillAll,
    Close,
    RunnerEnded,
    /// Another call of the case had been stopped.
    AfterStop,
    /// Another call had been sent after this one.
    LaterCall,
    /// Commands run at a site, the runner had replied, and nothing showed that the stop had reached the site.
    Abandoned,
    /// The suite had cut the runner's connection to the site.
    CutOff,
    /// What started the process had been ended.
    Descendant,
    Orphan,
    /// The process had left the command's group.
    Escaped,
    /// It goes on through SIGTERM.
    Stubborn,
    Suspended,
    /// It never stops printing.
    Chatty,
    /// The command had ended, and something that it started had not.
    PipeHeld,
    Flood,
    Stderr,
    NoNewline,
    /// A read of the output could end inside a character.
    SplitCharacter,
    /// The output was the last thing before the exit.
    AtExit,
    /// The command had not ended.
    Running,
    Succeeding,
    Failing,
    /// The command died by a signal.
    Signal,
    /// No process of the command was ever seen.
    Unstarted,
    /// The command starts none of the suite's programs, and is for the shell itself.
    Builtin,
    /// The command's stdin is the runner's own.
    SharedStdin,
    /// The runner was started on a machine with some quirk.
    Machine,
    /// An earlier command of the session had changed the shell's state.
    History,
    /// The command is more than one program and its arguments.
    Syntax,
    Folder,
    Variables,
    Terminal,
    /// The case was made from choices.
    Generated,
}

impl Circumstance {
    /// Whether it only says how a command was sent or stopped.
    pub fn is_a_way(self) -> bool {
        self <= Self::RunnerEnded
    }
}

/// How a person can see what a fixture checks for itself. `wit/findings.wit` says what each means.
#[derive(Clone, Copy, PartialEq, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Sign {
    Implied,
    SameStatus,
    NoSuccess,
    NoTimeout,
    FullTime,
    CutDisclosed,
    SomeOutput,
    NoDamage,
    OwnStdin,
    Terminal,
    DefaultSignals,
    OnlyStdio,
    NoRuntimeVariables,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Kind {
    pub symptom: Symptom,
    pub circumstances: BTreeSet<Circumstance>,
}

impl From<Symptom> for Kind {
    fn from(symptom: Symptom) -> Self {
        Self { symptom, circumstances: BTreeSet::new() }
    }
}

impl Kind {
    pub fn has(&self, circumstance: Circumstance) -> bool {
        self.circumstances.contains(&circumstance)
    }

    /// Adds each circumstance that applies.
    pub fn with(mut self, circumstances: impl IntoIterator<Item = (Circumstance, bool)>) -> Self {
        self.circumstances.extend(circumstances.into_iter().filter(|(_, applies)| *applies).map(|(which, _)| which));
        self
    }

    /// Whether `other` has this symptom, in at least these circumstances.
    pub fn covers(&self, other: &Self) -> bool {
        self.symptom == other.symptom && self.circumstances.is_subset(&other.circumstances)
    }
}

/// Looks up a name that a pack gave. The error says which release of the suite would know it.
pub fn by_name<T: std::str::FromStr>(name: &str) -> Result<T, String> {
    name.split('@').next().unwrap_or(name).parse().map_err(|_| unknown_name(name))
}

pub fn unknown_name(name: &str) -> String {
    let (name, since) = name.split_once('@').map_or((name, None), |(name, since)| (name, Some(since)));
    let needed = since.map_or("a later release".into(), |since| format!("version {}", text::line(since, 20)));
    let (name, this) = (text::line(name, 60), env!("CARGO_PKG_VERSION"));
    format!("the pack asks for `{name}`, which shell-contract {this} does not know. It needs {needed}")
}

impl std::str::FromStr for Kind {
    type Err = String;

    fn from_str(words: &str) -> Result<Self, String> {
        let mut words = words.split_whitespace();
        let symptom = by_name(words.next().unwrap_or(""))?;
        Ok(Self { symptom, circumstances: words.map(by_name).collect::<Result<_, _>>()? })
    }
}

impl TryFrom<String> for Kind {
    type Error = String;

    fn try_from(words: String) -> Result<Self, String> {
        words.parse()
    }
}

impl From<Kind> for String {
    fn from(kind: Kind) -> Self {
        kind.to_string()
    }
}

impl std::fmt::Display for Kind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.symptom.fmt(f)?;
        self.circumstances.iter().try_for_each(|circumstance| write!(f, " {circumstance}"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use strum::IntoEnumIterator;

    use super::*;

    #[test]
    fn an_unknown_name_says_which_release_is_needed() {
        assert!("survivor levitating@7.1".parse::<Kind>().unwrap_err().ends_with("It needs version 7.1"));
        assert_eq!("survivor@0.1".parse(), Ok(Kind::from(Symptom::Survivor)));
    }

    #[test]
    fn the_manual_lists_every_word() {
        let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/verdicts.md")).unwrap();
        let words = Symptom::iter().map(|it| it.to_string()).chain(Circumstance::iter().map(|it| it.to_string()));
        assert_eq!(words.filter(|word| !manual.contains(&format!("`{word}`"))).collect::<Vec<_>>(), [""; 0]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_kind_reads_back_as_it_was_written(
            symptom in prop::sample::select(Symptom::iter().collect::<Vec<_>>()),
            circumstances in prop::collection::btree_set(prop::sample::select(Circumstance::iter().collect::<Vec<_>>()), 0..5),
        ) {
            let kind = Kind { symptom, circumstances };
            prop_assert_eq!(kind.to_string().parse(), Ok(kind));
        }
    }
}
