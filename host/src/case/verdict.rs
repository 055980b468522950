//! How one attempt at a case can end.

pub use crate::model::finding::{Advice, Miss, Role};
use crate::model::gap::Gap;
use crate::model::limits::Exceeded;

/// Every capability returns a verdict as its error, which stops the fixture.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("the case has a verdict")]
pub enum Verdict {
    Pass,
    Miss(Box<Miss>),
    /// The set-up did not hold, through no fault that can be laid on the runner.
    Unmet(String),
    Unsupported(Unjudged),
    Skip(String),
    /// The adapter or the host went wrong.
    Error(String),
    /// The pack went wrong, and would again.
    PackError(String),
    /// The fixture wants a short deadline in a session that was opened with a long one.
    NeedsShortSessions,
    /// The case needs something of the runner's that is still being measured.
    Awaits,
}

pub type Flow<T = ()> = Result<T, Verdict>;

/// Why a case says nothing about its rule.
#[derive(Clone, Debug, PartialEq)]
pub struct Unjudged {
    pub why: String,
    pub gap: Option<Gap>,
}

impl<T: Into<String>> From<T> for Unjudged {
    fn from(why: T) -> Self {
        Self { why: why.into(), gap: None }
    }
}

impl Verdict {
    /// The rule does not apply.
    pub fn unsupported(why: impl Into<String>) -> Self {
        Self::Unsupported(why.into().into())
    }

    /// The rule could be judged, but for this gap.
    pub fn lacking(gap: Gap, why: impl Into<String>) -> Self {
        Self::Unsupported(Unjudged { why: why.into(), gap: Some(gap) })
    }

    pub fn miss(&self) -> Option<&Miss> {
        if let Self::Miss(miss) = self { Some(miss) } else { None }
    }

    /// Why the case ended, for work that judges nothing.
    pub fn into_reason(self) -> String {
        match self {
            Self::Miss(miss) => miss.observed,
            Self::Unsupported(unjudged) => unjudged.why,
            Self::Unmet(why) | Self::Skip(why) | Self::Error(why) | Self::PackError(why) => why,
            Self::Pass | Self::NeedsShortSessions | Self::Awaits => "it did not finish".into(),
        }
    }
}

impl From<Miss> for Verdict {
    fn from(miss: Miss) -> Self {
        Self::Miss(miss.into())
    }
}

impl From<Exceeded> for Verdict {
    fn from(exceeded: Exceeded) -> Self {
        Self::PackError(exceeded.to_string())
    }
}

impl From<std::io::Error> for Verdict {
    fn from(error: std::io::Error) -> Self {
        Self::Error(format!("the host could not set the case up: {error}"))
    }
}

pub(super) fn misuse<T>(what: impl std::fmt::Display) -> Flow<T> {
    Err(Verdict::PackError(format!("the fixture {what}")))
}

pub(super) fn needs(declared: bool, feature: Gap) -> Flow {
    if declared { Ok(()) } else { Err(Verdict::lacking(feature, format!("the runner does not declare `{feature}`"))) }
}

/// For a rule that a runner of this design can never be held to.
pub(super) fn applies(is_fit: bool, lacked: &str) -> Flow {
    if is_fit { Ok(()) } else { Err(Verdict::unsupported(format!("the runner does not declare {lacked}"))) }
}
