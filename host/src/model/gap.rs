//! Gaps: what a run did not judge, although it could have.

use super::kind::{Circumstance, Kind, Symptom};

/// Something whose lack kept a rule from being judged. Most are named as the declaration that would supply it. A rule
/// that could never apply to a runner, such as one for another protocol, has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "camelCase")]
pub enum Gap {
    Refused,
    Status,
    Timeout,
    Jobs,
    Cancel,
    Wait,
    List,
    KillAll,
    Input,
    Interrupt,
    JobTimeout,
    CwdPerCall,
    EnvPerCall,
    StdinPerCall,
    Tty,
    Parallel,
    Keeps,
    Streams,
    InheritsEnv,
    Ampersand,
    OutputLimitBytes,
    ProjectElsewhere,
    /// The adapter has no way to ask the runner for it.
    Unsendable,
    /// The host cannot see or do it where this runner's commands run.
    OutOfReach,
}

impl Gap {
    /// The gap that a fixture's reason names in backticks.
    pub fn named_in(reason: &str) -> Option<Self> {
        reason.split('`').skip(1).step_by(2).find_map(|name| name.parse().ok())
    }

    /// Whether it is one of the things that can be done with a job.
    pub fn is_about_a_job(self) -> bool {
        (Self::Wait..=Self::JobTimeout).contains(&self)
    }

    /// What was not judged, and what would get it judged.
    pub fn in_words(self) -> (&'static str, &'static str) {
        const JOB_TOOL: &str = "give the suite the tool for that, or declare it in your adapter";
        const PARAMETER: &str = "if the tool takes one, name it with --option cwd=, env=, stdin= or tty=";
        const PROMISE: &str = "declare what the runner promises, with --option declares=JSON";
        match self {
            Self::Refused => ("commands that the runner refused", "let it run any command while it is judged"),
            Self::Status => (
                "how commands end",
                "name the result's field for the exit code with --option exit-code=FIELD, or have it say `exit code N`, or else name the signal",
            ),
            Self::Timeout => (
                "timeouts",
                r#"name its parameter with --option timeout=NAME, or make it two minutes or less; if there is none, say so with --option declares='{"timeout":"none"}'"#,
            ),
            Self::Jobs => (
                "background jobs",
                "name the whole object or list of tools, or give --option read-tool= and kill-tool=",
            ),
            Self::Cancel => (
                "cancelling",
                "make the function async in Python, take an AbortSignal in JavaScript, or declare `cancel` in an adapter",
            ),
            Self::Wait => ("waiting for a job", JOB_TOOL),
            Self::List => ("listing jobs", JOB_TOOL),
            Self::KillAll => ("killing all jobs", JOB_TOOL),
            Self::Input => ("writing to a job", JOB_TOOL),
            Self::Interrupt => ("interrupting a job", JOB_TOOL),
            Self::CwdPerCall => ("a call's own folder", PARAMETER),
            Self::EnvPerCall => ("a call's own variables", PARAMETER),
            Self::StdinPerCall => ("a call's own stdin", PARAMETER),
            Self::Tty => ("terminals", PARAMETER),
            Self::JobTimeout => ("a job's timeout (jobTimeout)", PROMISE),
            Self::Parallel => ("calls that overlap (parallel)", PROMISE),
            Self::Keeps => ("what lasts between calls (keeps)", PROMISE),
            Self::Streams => ("the two streams (streams)", PROMISE),
            Self::InheritsEnv => ("inherited variables (inheritsEnv)", PROMISE),
            Self::Ampersand => ("what `&` leaves (ampersand)", PROMISE),
            Self::OutputLimitBytes => ("a promised output limit (outputLimitBytes or outputLimitChars)", PROMISE),
            Self::ProjectElsewhere => (
                "files left in the project",
                r#"start the product for each session, with `project = "session"` in a profile"#,
            ),
            Self::Unsendable => ("what the runner cannot be asked for", "--verbose says why for each rule"),
            Self::OutOfReach => (
                "what the suite cannot see from here",
                "judge the runner as a library, on this machine and with no terminal",
            ),
        }
    }
}

/// Whether a rule that owns this kind is part of the least that exit code 0 claims: that commands run, that their
/// output and status come back, and that a deadline ends them.
pub fn is_essential(kind: &Kind) -> bool {
    match kind.symptom {
        Symptom::NotStarted | Symptom::LostOutput | Symptom::WrongStatus => kind.circumstances.is_empty(),
        Symptom::Survivor => kind.circumstances.iter().eq(&[Circumstance::Deadline]),
        _ => false,
    }
}
