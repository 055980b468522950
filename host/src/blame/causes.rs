//! Decides which of one pack's findings are causes, and which rule each of the others is put down to.
//!
//! The findings are taken from the simplest up. One that no earlier cause explains becomes a cause itself. So the
//! simplest failure with a symptom is the cause of the others with that symptom.

use std::cmp::Reverse;

use crate::model::finding::{Found, Place};
use crate::model::kind::{Circumstance, Kind, Symptom};

/// What matters here of one of a pack's rules. Rules are named by their place in the pack.
pub struct Owner<'a> {
    pub owns: &'a [Kind],
    pub builds_on: Vec<usize>,
    pub is_selected: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Finding<'a> {
    /// The rule that was running.
    pub rule: usize,
    pub kind: &'a Kind,
    pub place: Place,
    /// Its scenario also passed.
    pub is_intermittent: bool,
    /// How many commands its case had sent.
    pub calls: usize,
    pub observed: &'a str,
}

impl<'a> Finding<'a> {
    pub fn of(rule: usize, found: &'a Found) -> Self {
        let (kind, calls, observed) = (&found.miss.kind, found.miss.calls, &found.miss.observed);
        Self { rule, kind, place: found.place, is_intermittent: found.intermittent.is_some(), calls, observed }
    }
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

pub fn is_about(owns: &[Kind], kind: &Kind) -> bool {
    specificity(owns, kind).is_some()
}

/// How narrowly a rule is about this kind, if it is at all.
fn specificity(owns: &[Kind], kind: &Kind) -> Option<usize> {
    owns.iter().filter(|owned| owned.covers(kind)).map(|owned| owned.circumstances.len()).max()
}

/// The place of the rule that is most narrowly about this kind. Among equals it is the first.
pub fn owner_of<'a>(owns_of_each: impl Iterator<Item = &'a [Kind]>, kind: &Kind) -> Option<usize> {
    let ranks = owns_of_each.enumerate().filter_map(|(index, owns)| Some((specificity(owns, kind)?, Reverse(index))));
    ranks.max().map(|(_, Reverse(index))| index)
}

/// A process that lives on breaks the claim that it ends, whatever the reason. Output or a status that goes missing anyway
/// says nothing about what the rule adds.
pub fn fails_anyway(is_claim: bool, kind: &Kind) -> bool {
    is_claim && kind.symptom == Symptom::Survivor
}

/// Whether this is a claim of the rule that sends nothing but plain commands.
fn is_of_plain_commands(rules: &[Owner<'_>], finding: &Finding<'_>) -> bool {
    finding.place == Place::Claim && rules[finding.rule].owns.contains(&Symptom::Damage.into())
}

/// That rule's first two commands are alike. So if the second always fails, it is for being the second, unless a fresh
/// runner's first command has failed in just that way too. Then a race has hit the second by chance.
fn breaks_second_call(rules: &[Owner<'_>], all: &[Finding<'_>], finding: &Finding<'_>) -> bool {
    let is_same_in_first_call = |it: &Finding<'_>| it.calls == 1 && it.place == Place::Claim && it.kind == finding.kind;
    let is_steady_in_second_call = finding.calls == 2 && !finding.is_intermittent;
    is_of_plain_commands(rules, finding) && is_steady_in_second_call && !all.iter().any(is_same_in_first_call)
}

/// Whether a claim failed in the race between a command's last output and its exit. The rule about that may have been lucky,
/// so it is enough that two others lost such output, and one of them only now and then.
fn lost_race_with_exit(rules: &[Owner<'_>], all: &[Finding<'_>], finding: &Finding<'_>) -> bool {
    let is_such_a_loss = |it: &Finding<'_>| it.place == Place::Claim && it.kind.has(Circumstance::AtExit);
    let mut others = all.iter().filter(|it| it.rule != finding.rule && is_such_a_loss(it));
    is_such_a_loss(finding)
        && !is_about(rules[finding.rule].owns, finding.kind)
        && !breaks_second_call(rules, all, finding)
        && others.any(|it| it.is_intermittent || finding.is_intermittent)
}

/// Simpler findings come first. Only two that differ in their words alone are equal in this.
fn simplicity(rules: &[Owner<'_>], all: &[Finding<'_>], finding: &Finding<'_>) -> impl Ord + use<> {
    let Finding { rule, kind, place, is_intermittent, calls, .. } = *finding;
    let owned = specificity(rules[rule].owns, kind);
    let has_no_owner = owned.is_none() && !lost_race_with_exit(rules, all, finding);
    let standing =
        (!breaks_second_call(rules, all, finding), place == Place::CutShort, place != Place::Claim, has_no_owner);
    (standing, kind.circumstances.len(), Reverse(owned), rule, (place, is_intermittent, calls, kind.to_string()))
}

/// A finding that nothing explains, as it stands against a rule.
struct Cause<'a> {
    rule: usize,
    kind: Kind,
    breaks_second_call: bool,
    /// The error that a plain command was answered with.
    plain_error: Option<&'a str>,
}

impl Cause<'_> {
    /// `kind` is that of the finding, or `damage` if it came only on a used runner.
    fn explains(&self, rules: &[Owner<'_>], finding: &Finding<'_>, kind: &Kind) -> bool {
        let (owns, is_claim) = (rules[self.rule].owns, finding.place == Place::Claim);
        // A rule that owns nothing would otherwise follow the rules that build on it.
        let is_foundation = rules[finding.rule].owns.is_empty()
            && rules[self.rule].builds_on.contains(&finding.rule)
            && *finding.kind == self.kind;
        if is_claim && (finding.rule == self.rule || is_foundation && !finding.is_intermittent) {
            return false;
        }
        // A step that only now and then goes wrong just as some claim has, has met that claim's bug by chance.
        let is_by_chance = !is_claim && finding.is_intermittent && !self.kind.circumstances.is_empty();
        let is_simpler = (is_about(owns, &self.kind) || is_by_chance) && self.kind.covers(finding.kind);
        let is_same_damage = self.kind.symptom == Symptom::Damage && self.kind == *kind;
        // What a fresh runner does too is no damage from an earlier case.
        let comes_when_fresh = matches!(finding.place, Place::UsedRunner { .. }) && self.kind.covers(finding.kind);
        let needs_second_call = self.breaks_second_call && finding.calls >= 2 && kind.symptom != Symptom::Survivor;
        let is_about_both = |owned: &Kind| {
            // A kind with no circumstances is too vague to explain another rule's claim.
            let is_too_vague = is_claim && owned.circumstances.is_empty();
            owned.covers(&self.kind) && owned.covers(finding.kind) && !is_too_vague
        };
        let is_rules_own_subject = is_claim && is_about(rules[finding.rule].owns, finding.kind);
        let has_same_owner = owns.iter().any(is_about_both) && !is_rules_own_subject;
        let spoils_step = !is_claim
            && can_spoil(&self.kind, finding.kind.symptom)
            && self.kind.circumstances.is_subset(&finding.kind.circumstances);
        // A stopped command has failed too. Only the very same words show that the stop was not what raised the error.
        let is_same_error = self.plain_error == Some(finding.observed) && kind.has(Circumstance::Stopped);
        let is_seen_again = is_same_damage || is_same_error || comes_when_fresh;
        is_simpler || spoils_step || is_seen_again || needs_second_call || has_same_owner
    }
}

/// The blame for each of one pack's findings, in their order.
pub fn blame(rules: &[Owner<'_>], findings: &[Finding<'_>]) -> Vec<Blame> {
    let mut order: Vec<usize> = (0..findings.len()).collect();
    order.sort_by_cached_key(|&index| simplicity(rules, findings, &findings[index]));
    let (mut blames, mut causes) = (vec![Blame::Cause; findings.len()], Vec::<Cause<'_>>::new());
    for &index in &order {
        let finding = &findings[index];
        let kind = match finding.place {
            Place::UsedRunner { had_stop } => Kind::from(Symptom::Damage).with([(Circumstance::AfterStop, had_stop)]),
            _ => finding.kind.clone(),
        };
        let is_own_claim = finding.place == Place::Claim && !lost_race_with_exit(rules, findings, finding);
        let owner = if is_own_claim || is_about(rules[finding.rule].owns, &kind) {
            finding.rule
        } else {
            owner_of(rules.iter().map(|rule| rule.owns), &kind).unwrap_or(finding.rule)
        };
        blames[index] = match causes.iter().find(|cause| cause.explains(rules, finding, &kind)) {
            Some(cause) if fails_anyway(finding.place == Place::Claim, &kind) => Blame::Follows(cause.rule),
            Some(cause) => Blame::BlockedBy(cause.rule),
            None if !rules[owner].is_selected || finding.place == Place::CutShort => Blame::OwnerLeftOut(owner),
            None => {
                let breaks_second_call = breaks_second_call(rules, findings, finding);
                let is_plain_error = is_of_plain_commands(rules, finding) && kind.symptom == Symptom::ErrorReply;
                let plain_error = is_plain_error.then_some(finding.observed);
                causes.push(Cause { rule: owner, kind, breaks_second_call, plain_error });
                if owner == finding.rule { Blame::Cause } else { Blame::ChargedTo(owner) }
            }
        };
    }
    for &index in order.iter().rev() {
        follow_foundation(rules, findings, &order, index, &mut blames);
    }
    blames
}

/// Whether one bug can show as `cause` in a plain case, and as `effect` in a case that does more.
fn can_show_as(cause: Symptom, effect: Symptom) -> bool {
    use Symptom::*;
    match (cause, effect) {
        // A job that never ends is a call that never returns.
        (NeverEnds, NoReply) | (NoReply, NeverEnds) => true,
        // A command that is mangled may start wrongly or not at all.
        (WrongInput, NotStarted) | (NotStarted, WrongInput) => true,
        // Input that is mangled may leave its reader waiting, or be read as it is.
        (Stuck, WrongInput) | (WrongInput, Stuck) => true,
        // Output that goes to the wrong place is missing from the right one.
        (StrayOutput, LostOutput) => true,
        (EndedEarly, LostOutput | WrongStatus) => true,
        _ => cause == effect,
    }
}

/// Whether a call that goes wrong like this can give this symptom in the steps of any rule that needs its command to run.
fn can_spoil(cause: &Kind, effect: Symptom) -> bool {
    match cause.symptom {
        Symptom::EndedEarly => can_show_as(Symptom::EndedEarly, effect) || effect == Symptom::Other,
        // A reader that has died of the error holds the command up, or ends it. A bare error is too vague to go by.
        Symptom::ErrorReply => !cause.circumstances.is_empty() && effect != Symptom::Survivor,
        _ => false,
    }
}

/// Whether `cause` differs from a simpler form of `kind` only in whether the command was stopped or still running, or
/// whether it succeeded.
pub fn is_alike(cause: &Kind, kind: &Kind) -> bool {
    // Jobs have code of their own, which the foreground never reaches. But a generated command is a job only by chance.
    let needs_a_job = cause.has(Circumstance::Job) && !cause.has(Circumstance::Generated);
    if needs_a_job && !kind.has(Circumstance::Job) && kind.symptom != Symptom::Other {
        return false;
    }
    let makes_no_difference = |circumstance: &Circumstance| match circumstance {
        Circumstance::Running => true,
        // What goes wrong for a command that succeeds, and for one that does not, has nothing to do with how it ends.
        Circumstance::Succeeding => kind.has(Circumstance::Failing) || kind.has(Circumstance::Stopped),
        Circumstance::Failing => kind.has(Circumstance::Succeeding) || kind.has(Circumstance::Signal),
        // A busy reader may not have caught up with a flood by the exit, although that came later.
        Circumstance::AtExit => kind.has(Circumstance::Flood) && !kind.has(Circumstance::Running),
        other => other.is_a_way(),
    };
    let needs_unended_line = cause.has(Circumstance::NoNewline) && !kind.has(Circumstance::NoNewline);
    // A generated command shows only that its result differed, or never came. What became of a probe is known exactly.
    let is_vague = kind.symptom.is_of_comparison() || matches!(kind.symptom, Symptom::NoReply | Symptom::NeverEnds);
    let could_change_a_result =
        kind.has(Circumstance::Generated) && is_vague && cause.symptom != Symptom::Survivor && !needs_unended_line;
    // Such findings cannot be compared, which leaves only the pack's word to go by.
    let is_opaque = could_change_a_result || [cause, kind].iter().any(|it| it.symptom == Symptom::Other);
    is_opaque
        || can_show_as(cause.symptom, kind.symptom)
            && cause.circumstances.difference(&kind.circumstances).all(makes_no_difference)
}

/// Whether a finding that stands against `rule` most likely follows from `base`, although their kinds do not show that.
fn rests_on(
    rules: &[Owner<'_>],
    all: &[Finding<'_>],
    (rule, finding): (usize, &Finding<'_>),
    base: &Finding<'_>,
) -> bool {
    // A case does the same in every attempt. If its finding comes and goes, it met some circumstance by chance.
    let is_chance_effect = finding.is_intermittent && can_show_as(base.kind.symptom, finding.kind.symptom);
    let is_said_to =
        rules[rule].builds_on.contains(&base.rule) && (is_alike(base.kind, finding.kind) || is_chance_effect);
    let is_generated = |it: &Finding<'_>| it.kind.has(Circumstance::Generated);
    let has_like_symptom = base.kind.symptom == finding.kind.symptom || is_chance_effect;
    let has_plainer_form = is_generated(finding) && !is_generated(base) && has_like_symptom;
    // A race that mixes up plain commands' results can hit any call. It loses output in one case and the status in the next.
    let is_wrong_result = |it: &Finding<'_>| matches!(it.kind.symptom, Symptom::LostOutput | Symptom::WrongStatus);
    // Where one case shows that the base's symptom comes and goes, another may well have met it twice in a row.
    let comes_and_goes = |symptom| all.iter().any(|it| it.is_intermittent && it.kind.symptom == symptom);
    let may_be_chance =
        finding.is_intermittent || finding.kind.symptom == base.kind.symptom && comes_and_goes(base.kind.symptom);
    let is_same_race =
        is_of_plain_commands(rules, base) && is_wrong_result(base) && is_wrong_result(finding) && may_be_chance;
    // If a command is ended for no reason just before its deadline, that never fires, and its children stay.
    let is_left_by_early_end = *base.kind == Symptom::EndedEarly.into()
        && finding.kind.has(Circumstance::Descendant)
        && all.iter().any(|it| it.rule == finding.rule && it.kind == base.kind);
    is_said_to || has_plainer_form || is_same_race || is_left_by_early_end
}

/// If a cause rests on another rule's failure, it and all that was put down to it move there.
fn follow_foundation(
    rules: &[Owner<'_>],
    findings: &[Finding<'_>],
    order: &[usize],
    index: usize,
    blames: &mut [Blame],
) {
    let finding = &findings[index];
    let rule = match blames[index] {
        Blame::ChargedTo(owner) if finding.kind.has(Circumstance::Generated) => owner,
        _ => finding.rule,
    };
    // Each failure as it stands against a rule, with its cause.
    let with_cause = |&other: &usize| match (findings[other], blames[other]) {
        (base, Blame::Cause) => Some((base, base.rule)),
        (base, Blame::Follows(cause)) => Some((base, cause)),
        (base, Blame::ChargedTo(owner)) if base.place == Place::Claim => Some((Finding { rule: owner, ..base }, owner)),
        _ => None,
    };
    let is_foundation = |(base, cause): &(_, usize)| *cause != rule && rests_on(rules, findings, (rule, finding), base);
    let Some((_, foundation)) = order.iter().filter_map(with_cause).find(is_foundation) else { return };
    if rule != finding.rule {
        let is_its_share = |blame: &&mut Blame| [Blame::ChargedTo(rule), Blame::BlockedBy(rule)].contains(blame);
        blames.iter_mut().filter(is_its_share).for_each(|blame| *blame = Blame::BlockedBy(foundation));
    } else if blames[index] == Blame::Cause {
        blames[index] = Blame::Follows(foundation);
        let is_still_a_cause = blames.iter().zip(findings).any(|(blame, it)| *blame == Blame::Cause && it.rule == rule);
        if !is_still_a_cause {
            for blame in blames {
                match *blame {
                    Blame::Follows(it) if it == rule => *blame = Blame::Follows(foundation),
                    Blame::BlockedBy(it) if it == rule => *blame = Blame::BlockedBy(foundation),
                    _ => {}
                }
            }
        }
    }
}
