//! Chooses a failure's diagnosis. A rule's own was written for the symptom that the rule is about, and would mislead
//! about another.

use crate::model::finding::{Found, Place};
use crate::model::kind::{Circumstance, Kind, Symptom};
use crate::model::report::{Rule, RuleResult, Status};

/// What can be said from the symptom alone.
fn by_symptom(kind: &Kind) -> (&'static str, &'static str) {
    match kind.symptom {
        Symptom::ErrorReply if kind.has(Circumstance::Stopped) => (
            "The error that stops the command is passed on in place of a result.",
            "Catch it, and return what the command printed and why it ended.",
        ),
        Symptom::ErrorReply => (
            "Something in this command or its output makes the runner raise an error, which the reply names.",
            "Handle that case, and return the command's output and status.",
        ),
        Symptom::NoReply | Symptom::NeverEnds => (
            "The runner waits for something other than the command's own end.",
            "Return when the command's process has ended, and put a bound on every other wait.",
        ),
        _ => ("", ""),
    }
}

/// `is_own` is false for a finding that came while another rule was running.
pub fn fit(rule: &mut Rule, owns: &[Kind], found: &Found, is_own: bool) {
    let kind = &found.miss.kind;
    // That a rule owns a bare symptom only makes it the home of findings that have no better one.
    let is_written_for = |owned: &Kind| owned.symptom == kind.symptom && (is_own || !owned.circumstances.is_empty());
    let has_no_symptom_to_go_by = owns.is_empty() || kind.symptom == Symptom::Other || rule.is_outside();
    let is_damage = matches!(found.place, Place::UsedRunner { .. });
    let (likely, fix) = match (&found.miss.advice, by_symptom(kind)) {
        _ if is_damage => return,
        (Some(advice), _) if is_own => (advice.likely.as_str(), advice.fix.as_str()),
        _ if has_no_symptom_to_go_by || owns.iter().any(is_written_for) => return,
        (_, ("", _)) if is_own => return,
        (_, general) => general,
    };
    (rule.likely, rule.fix) = (likely.into(), fix.into());
}

/// A difference that shrinking could not show with one command is not that command's doing.
pub fn fit_to_shrunk(rule: &mut Rule, found: &Found) {
    if found.miss.needs_earlier_call && found.intermittent.is_none() {
        rule.likely =
            "The command did not show this by itself, so the runner keeps something from an earlier call.".into();
        rule.fix =
            "Give each call its own buffers and status, and read a call's output to its end before the next.".into();
    }
}

/// Advice on ending processes is written for this machine.
pub fn fit_to_a_site(result: &mut RuleResult) {
    let is_survivor = result.kind.as_ref().is_some_and(|kind| kind.starts_with("survivor"));
    if result.status == Status::Fail && is_survivor && !result.rule.fix.is_empty() {
        result.rule.fix += " This has to happen at the site: a signal or a process group on the runner's own machine \
                            reaches only the client.";
    }
}
