//! Expecting, assuming, and the other ways for a case to end.
//!
//! ```no_run
//! let text = token();
//! let printed = run(probe("writer").print(text));
//! assume(printed.returns());
//! advise("Output is read twice.", "Keep one reader for each pipe.");
//! printed.check("stray-output", printed.find(text).len() < 2, "the text comes once", "it came again");
//! ```

pub use super::host::events::Claim;
use super::host::events::{self, Finding, Verdict};
use super::host::findings::{self, Miss};
use super::{Call, Probe, keep_waiting};

/// Fails the rule unless the claim is true.
pub fn expect(claim: Claim) {
    events::expect(claim);
}

/// A step on the way. If it is false the rule is not judged, and the finding goes to the rule that owns its kind.
pub fn assume(claim: Claim) {
    events::assume(claim);
}

/// Whether the claim is true. It settles nothing.
pub fn holds(claim: Claim) -> bool {
    events::holds(claim)
}

/// Fails the rule unless something that the fixture has worked out itself is true.
pub fn check(is_right: bool, expected: &str, observed: &str) {
    events::conclude(&if is_right { Verdict::Held } else { Verdict::Wrong(finding(expected, observed)) });
}

/// Like `check`, for what a race decides: it fails the rule only if it happens again on a fresh runner.
pub fn check_race(is_right: bool, expected: &str, observed: &str) {
    events::conclude(&if is_right { Verdict::Held } else { Verdict::Late(finding(expected, observed)) });
}

/// Says that the checks which follow need no step of their own in a repro, because the claims show the same.
pub fn shown_by_claims() {
    findings::shown_by("implied", None, None);
}

impl Probe {
    /// Says how a person can see what the checks which follow are about, such as `"own-stdin"`, for a repro.
    pub fn shown_by(self, sign: &str) -> Self {
        findings::shown_by(sign, None, Some(self.0));
        self
    }
}

/// As [`check`], for what may take a moment. `look` returns what is wrong, or `None` once nothing is.
pub fn eventually(expected: &str, mut look: impl FnMut() -> Option<String>) {
    while let Some(observed) = look() {
        if !keep_waiting() {
            events::conclude(&Verdict::Late(finding(expected, &observed)));
        }
    }
    events::conclude(&Verdict::Held);
}

/// Checks of the fixture's own that say what kind of finding they are, so that one cause can explain several.
impl Call {
    /// As [`check`], for a finding about this call. `kind` is a symptom such as `"lost-output"`.
    pub fn check(self, kind: &str, is_right: bool, expected: &str, observed: &str) {
        if !is_right {
            self.missed(kind, expected, observed, false);
        }
        events::conclude(&Verdict::Held);
    }

    /// Says how a person can see what the checks which follow are about, such as `"no-success"`, for a repro.
    pub fn shown_by(self, sign: &str) -> Self {
        findings::shown_by(sign, Some(self.0), None);
        self
    }

    /// As [`Call::check`], for a step towards the rule's own claims.
    pub fn check_step(self, kind: &str, is_right: bool, expected: &str, observed: &str) {
        if !is_right {
            self.missed(kind, expected, observed, true);
        }
    }

    fn missed(self, kind: &str, expected: &str, observed: &str, step: bool) {
        let finding = finding(expected, observed);
        findings::missed(&Miss { finding, kind: kind.into(), call: Some(self.0), late: false, step });
    }
}

/// Ends the case as `unsupported`, with this reason, unless the scenario applies to the runner.
pub fn only_if(applies: bool, otherwise: &str) {
    if !applies {
        unsupported(otherwise);
    }
}

/// The value of a promise, or `unsupported` if the runner did not make it.
pub fn promised<T>(promise: Option<T>, key: &str) -> T {
    promise.unwrap_or_else(|| unsupported(&format!("the runner does not promise {key}")))
}

/// Ends the case because it does not apply to this runner.
pub fn unsupported(why: &str) -> ! {
    end(Verdict::Unsupported(why.into()))
}

/// The rule has no meaning on this system.
pub fn skip(why: &str) -> ! {
    end(Verdict::Skip(why.into()))
}

/// The set-up did not hold.
pub fn unmet(why: &str) -> ! {
    end(Verdict::Unmet(why.into()))
}

fn end(verdict: Verdict) -> ! {
    events::conclude(&verdict);
    unreachable!("the host ends the case")
}

fn finding(expected: &str, observed: &str) -> Finding {
    Finding { expected: expected.into(), observed: observed.into() }
}

/// From here on, the runner's death fails the rule.
pub fn runner_survives() -> Claim {
    Claim::RunnerSurvives
}

/// Nothing of the case has reached the runner's own terminal.
pub fn terminal_untouched() -> Claim {
    Claim::TerminalUntouched
}
