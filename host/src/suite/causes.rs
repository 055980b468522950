//! Decides which findings are causes, and which rule each of the others is put down to. It is a pure function.
//!
//! One finding explains another if it shows the same symptom in simpler circumstances, in a rule that is about that.

use std::cmp::Reverse;

use crate::model::kind::{Circumstance, Kind, Symptom};

/// What matters here of one of a pack's rules. Rules are named by their place in the pack.
pub struct Owner<'a> {
    pub owns: &'a [Kind],
    pub builds_on: Vec<usize>,
    pub is_selected: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    Claim,
    Step,
    /// It was neither sat out nor confirmed, because another finding was known to explain it.
    Foregone,
    /// Only on a runner that had served another case, which may have stopped a command.
    UsedRunner {
        had_stop: bool,
    },
}

pub struct Finding<'a> {
    /// The rule that was running.
    pub rule: usize,
    pub kind: &'a Kind,
    pub place: Place,
    /// Its scenario also passed.
    pub is_intermittent: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Blame {
    /// It fails its own rule, and nothing explains it.
    Cause,
    /// It fails its own rule, most likely because of this one.
    Follows(usize),
    /// This rule's failure explains it, so it says nothing about its own.
    BlockedBy(usize),
    /// No failure explains it, so it fails this rule, which owns its kind.
    ChargedTo(usize),
    /// The same, but this rule was not selected.
    OwnerLeftOut(usize),
}

/// How narrowly a rule is about this kind, if it is at all.
fn specificity(rule: &Owner<'_>, kind: &Kind) -> Option<usize> {
    rule.owns.iter().filter(|owned| owned.covers(kind)).map(|owned| owned.circumstances.len()).max()
}

/// The rule that is most narrowly about this kind. Among equals it is the first.
fn owner_of(rules: &[Owner<'_>], kind: &Kind) -> Option<usize> {
    (0..rules.len())
        .filter_map(|index| Some((specificity(&rules[index], kind)?, Reverse(index))))
        .max()
        .map(|it| it.1.0)
}

/// Whether `cause`, which fails the rule `of`, explains `finding`.
fn explains(rules: &[Owner<'_>], (of, cause): (usize, &Kind), finding: &Finding<'_>) -> bool {
    let is_claim = finding.place == Place::Claim;
    let is_about_both = |owned: &Kind| {
        // That one plain command went wrong somehow is too little to explain the very claim of another rule.
        owned.covers(cause) && owned.covers(finding.kind) && !(is_claim && owned.circumstances.is_empty())
    };
    let is_own_subject = specificity(&rules[finding.rule], finding.kind).is_some();
    specificity(&rules[of], cause).is_some() && cause.covers(finding.kind)
        || !(is_claim && is_own_subject) && rules[of].owns.iter().any(is_about_both)
}

/// Whether `cause` differs from a simpler form of `kind` only in how the command was sent, whether it was stopped
/// or still running, or whether it succeeded.
pub(super) fn is_alike(cause: &Kind, kind: &Kind) -> bool {
    // A job that never ends is a call that never returns, and a command that is mangled may start wrongly or not at all.
    let symptom = |kind: &Kind| match kind.symptom {
        Symptom::NeverEnds => Symptom::NoReply,
        Symptom::WrongInput => Symptom::NotStarted,
        symptom => symptom,
    };
    // What goes wrong for a command that succeeds and for one that fails has nothing to do with how it ends.
    let is_either_end = |it: Circumstance| match it {
        Circumstance::Succeeding => kind.has(Circumstance::Failing),
        Circumstance::Failing => kind.has(Circumstance::Succeeding),
        _ => false,
    };
    // A finding that was generated, or has no kind of its own, leaves only the pack's word to go by.
    kind.has(Circumstance::Generated)
        || [cause, kind].iter().any(|it| it.symptom == Symptom::Other)
        || symptom(cause) == symptom(kind)
            && cause
                .circumstances
                .difference(&kind.circumstances)
                .all(|it| it.is_a_way() || *it == Circumstance::Running || is_either_end(*it))
}

/// Whether `base` shows that even plain commands get wrong results, and `finding` is most likely one more of those. Such
/// a race can hit any call, and loses output in one case and the status in the next.
fn is_same_mix_up(rules: &[Owner<'_>], base: &Finding<'_>, finding: &Finding<'_>) -> bool {
    let is_about_plain_commands = rules[base.rule].owns.contains(&Symptom::Damage.into());
    let is_wrong_result = |it: &Finding<'_>| matches!(it.kind.symptom, Symptom::LostOutput | Symptom::WrongStatus);
    is_about_plain_commands
        && base.place == Place::Claim
        && is_wrong_result(base)
        && is_wrong_result(finding)
        && finding.is_intermittent
}

/// The blame for each of one pack's findings, in their order.
pub fn blame(rules: &[Owner<'_>], findings: &[Finding<'_>]) -> Vec<Blame> {
    let mut order: Vec<usize> = (0..findings.len()).collect();
    order.sort_by_key(|&index| {
        let Finding { rule, kind, place, .. } = findings[index];
        let owned = specificity(&rules[rule], kind);
        (
            place == Place::Foregone,
            place != Place::Claim,
            owned.is_none(),
            kind.circumstances.len(),
            Reverse(owned),
            rule,
        )
    });
    let mut blames = vec![Blame::Cause; findings.len()];
    let mut causes: Vec<(usize, Kind)> = Vec::new();
    for &index in &order {
        let finding = &findings[index];
        let kind = match finding.place {
            Place::UsedRunner { had_stop } => Kind::from(Symptom::Damage).with([(Circumstance::AfterStop, had_stop)]),
            _ => finding.kind.clone(),
        };
        let is_explanation = |(of, cause): &&(usize, Kind)| {
            let is_itself = *of == finding.rule && finding.place == Place::Claim;
            !is_itself && (explains(rules, (*of, cause), finding) || cause.symptom == Symptom::Damage && *cause == kind)
        };
        let is_its_own = finding.place == Place::Claim || specificity(&rules[finding.rule], &kind).is_some();
        let owner = owner_of(rules, &kind).filter(|_| !is_its_own).unwrap_or(finding.rule);
        blames[index] = match causes.iter().find(is_explanation) {
            // A process that lives on breaks the claim that it ends, whatever the reason. Output or a status that goes
            // missing anyway says nothing about what the rule adds.
            Some(&(of, _)) if finding.place == Place::Claim && kind.symptom == Symptom::Survivor => Blame::Follows(of),
            Some(&(of, _)) => Blame::BlockedBy(of),
            None if !rules[owner].is_selected || finding.place == Place::Foregone => Blame::OwnerLeftOut(owner),
            None => {
                causes.push((owner, kind));
                if owner == finding.rule { Blame::Cause } else { Blame::ChargedTo(owner) }
            }
        };
    }
    follow_foundations(rules, findings, &order, &mut blames);
    blames
}

/// A pack may also say which rules build on which. That counts only between findings that are alike, unless the pack
/// names no kinds at all.
fn follow_foundations(rules: &[Owner<'_>], findings: &[Finding<'_>], order: &[usize], blames: &mut [Blame]) {
    let names_kinds = rules.iter().any(|rule| !rule.owns.is_empty());
    let leader = |blames: &[Blame], index: usize| match blames[index] {
        Blame::Cause => Some(findings[index].rule),
        Blame::Follows(rule) => Some(rule),
        _ => None,
    };
    for &index in order.iter().rev() {
        let finding = &findings[index];
        let is_generated = finding.kind.has(Circumstance::Generated);
        let rule = match blames[index] {
            Blame::ChargedTo(owner) if is_generated => owner,
            _ => finding.rule,
        };
        let foundation = order.iter().filter(|&&other| {
            let Finding { rule: its_rule, kind, .. } = findings[other];
            let is_plainer = is_generated && !kind.has(Circumstance::Generated) && kind.symptom == finding.kind.symptom;
            is_plainer
                || is_same_mix_up(rules, &findings[other], finding)
                || rules[rule].builds_on.contains(&its_rule) && (!names_kinds || is_alike(kind, finding.kind))
        });
        let found = foundation.filter_map(|&other| leader(blames, other)).find(|&leader| leader != rule);
        if let (Some(found), true) = (found, rule != finding.rule) {
            let is_its_share =
                |blame: &&mut Blame| matches!(**blame, Blame::ChargedTo(it) | Blame::BlockedBy(it) if it == rule);
            blames.iter_mut().filter(is_its_share).for_each(|blame| *blame = Blame::BlockedBy(found));
        }
        let (Blame::Cause, Some(found)) = (blames[index], found) else { continue };
        blames[index] = Blame::Follows(found);
        let is_still_a_cause =
            (0..blames.len()).any(|it| blames[it] == Blame::Cause && findings[it].rule == finding.rule);
        for blame in blames.iter_mut().filter(|blame| !is_still_a_cause && **blame == Blame::Follows(finding.rule)) {
            *blame = Blame::Follows(found);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each rule's id, what it owns, and what it builds on. The last is never selected.
    const PACK: [(&str, &[&str], &[usize]); 8] = [
        ("tree", &["survivor stopped descendant"], &[]),
        ("fires", &["survivor deadline"], &[0]),
        ("cancel", &["survivor cancel"], &[0]),
        ("streams", &["lost-output"], &[]),
        ("held", &["no-reply pipe-held"], &[]),
        ("next", &["damage"], &[]),
        ("bytes", &[], &[3]),
        ("status", &["never-ends"], &[]),
    ];

    /// Findings read "rule place: kind", and blames "how rule".
    fn blamed(pack: &[(&str, &[&str], &[usize])], findings: &[&str]) -> Vec<String> {
        let kinds = |words: &[&str]| words.iter().map(|words| words.parse().unwrap()).collect::<Vec<Kind>>();
        let owned: Vec<Vec<Kind>> = pack.iter().map(|(_, owns, _)| kinds(owns)).collect();
        let owner =
            |index: usize| Owner { owns: &owned[index], builds_on: pack[index].2.to_vec(), is_selected: index != 7 };
        let (heads, found): (Vec<&str>, Vec<&str>) = findings.iter().map(|it| it.split_once(": ").unwrap()).unzip();
        let found = kinds(&found);
        let finding = |(head, kind): (&&str, _)| {
            let (rule, place) = head.split_once(' ').unwrap();
            let is_intermittent = place == "sometimes";
            let place = match place {
                "claim" | "sometimes" => Place::Claim,
                "step" => Place::Step,
                "foregone" => Place::Foregone,
                _ => Place::UsedRunner { had_stop: true },
            };
            Finding { rule: pack.iter().position(|it| it.0 == rule).unwrap(), kind, place, is_intermittent }
        };
        let rules: Vec<_> = (0..pack.len()).map(owner).collect();
        let words = |blame| match blame {
            Blame::Cause => "cause".into(),
            Blame::Follows(rule) => format!("follows {}", pack[rule].0),
            Blame::BlockedBy(rule) => format!("blocked by {}", pack[rule].0),
            Blame::ChargedTo(rule) => format!("charged to {}", pack[rule].0),
            Blame::OwnerLeftOut(rule) => format!("left out {}", pack[rule].0),
        };
        blame(&rules, &heads.iter().zip(&found).map(finding).collect::<Vec<_>>()).into_iter().map(words).collect()
    }

    #[test]
    fn each_finding_goes_to_the_rule_that_is_about_it() {
        let table: &[&[(&str, &str)]] = &[
            &[("bytes step: no-reply pipe-held", "blocked by held"), ("held claim: no-reply pipe-held", "cause")],
            &[
                ("bytes step: no-reply pipe-held", "charged to held"),
                ("streams step: no-reply pipe-held job", "blocked by held"),
            ],
            &[("bytes step: never-ends job", "left out status")],
            &[("bytes foregone: no-reply pipe-held", "blocked by held"), ("held claim: no-reply pipe-held", "cause")],
            &[("bytes foregone: no-reply pipe-held", "left out held")],
            &[("held step: no-reply pipe-held", "cause")],
            &[("bytes step: stuck", "cause")],
            &[("bytes claim: lost-output stderr", "cause")],
            &[
                ("bytes claim: lost-output stderr job", "blocked by streams"),
                ("streams claim: lost-output stderr", "cause"),
            ],
            // Two bugs: stdout is not lost in the plain case.
            &[("bytes claim: lost-output", "cause"), ("streams claim: lost-output stderr", "cause")],
            // Only the shell is signalled.
            &[
                ("fires claim: survivor stopped deadline descendant", "follows tree"),
                ("tree claim: survivor stopped deadline descendant", "cause"),
                ("cancel claim: survivor stopped cancel descendant", "follows tree"),
            ],
            // Nothing is signalled.
            &[
                ("tree claim: survivor stopped deadline", "follows fires"),
                ("fires claim: survivor stopped deadline", "cause"),
            ],
            &[("streams used: wrong-status", "charged to next"), ("bytes used: lost-output", "blocked by next")],
            &[("bytes used: lost-output", "blocked by streams"), ("streams claim: lost-output", "cause")],
        ];
        for rows in table {
            let (findings, expected): (Vec<&str>, Vec<&str>) = rows.iter().copied().unzip();
            assert_eq!(blamed(&PACK, &findings), expected, "{findings:?}");
        }
    }

    #[test]
    fn a_race_that_mixes_up_results_is_one_cause() {
        let pack: [(&str, &[&str], &[usize]); 4] =
            [("plain", &["damage"], &[]), ("hundred", &[], &[0]), ("code", &["wrong-status"], &[]), ("kill", &[], &[])];
        let (plain, hundred) = ("plain claim: lost-output failing", "hundred claim: lost-output succeeding");
        let sometimes = "code sometimes: wrong-status failing";
        assert_eq!(blamed(&pack, &[plain, hundred, sometimes]), ["cause", "follows plain", "follows plain"]);
        assert_eq!(blamed(&pack, &[plain, "code claim: wrong-status", "kill sometimes: survivor"]), ["cause"; 3]);
        assert_eq!(blamed(&pack, &[hundred, sometimes]), ["cause"; 2]);
    }

    #[test]
    fn a_pack_that_names_no_kinds_keeps_every_finding_and_has_a_cause_even_in_a_circle() {
        let pack: [(&str, &[&str], &[usize]); 3] = [("a", &[], &[1]), ("b", &[], &[0]), ("c", &[], &[1])];
        let blames = blamed(&pack, &["a step: no-reply", "b claim: survivor", "c claim: other"]);
        assert_eq!(blames, ["follows b", "cause", "follows b"]);
    }
}
