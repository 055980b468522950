//! Decides a case from all its attempts, or asks for another. It is a pure function.

use crate::case::{Ending, Miss, Plan, Verdict};
use crate::model::kind::{Circumstance, Symptom};

/// The attempts that a miss earns if it does not recur at once, and the most that may show nothing.
const MOST_ATTEMPTS: usize = 5;
const STALLED: &str = "the host itself was stopped or stalled, so what it saw means nothing";

#[derive(Debug, PartialEq)]
pub enum Next {
    Again(Plan),
    Decided(Decision),
}

#[derive(Debug, PartialEq)]
pub struct Decision {
    /// The attempt whose verdict and evidence speak for the case.
    pub attempt: usize,
    pub certainty: Certainty,
}

/// What that verdict stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Certainty {
    /// The case's own verdict.
    Settled,
    /// A missed bound that never came again, in a case that passes.
    SeenOnce,
    /// Wrong content on a runner that had been used, and never on a fresh one, where the case passes.
    OnlyOnUsedRunner,
    /// Every attempt missed, and no two in the same way.
    NeverAlike,
}

/// An attempt's verdict, once what the host cannot vouch for has been taken out of it.
pub fn trusted(ending: &Ending) -> Verdict {
    match &ending.verdict {
        Verdict::Pass | Verdict::Skip(_) | Verdict::PackError(_) | Verdict::Awaits => ending.verdict.clone(),
        _ if ending.was_stalled => Verdict::Unmet(STALLED.into()),
        verdict => verdict.clone(),
    }
}

/// Findings that have no kind of their own are told apart by what was expected, numbers aside.
pub fn is_same_miss(one: &Miss, other: &Miss) -> bool {
    let words = |miss: &Miss| miss.expected.replace(|c: char| c.is_ascii_digit(), "");
    one.kind.symptom == other.kind.symptom
        && one.role == other.role
        && (one.kind.symptom != Symptom::Other || words(one) == words(other))
}

/// `attempts` are in the order in which they began. `plan` is that of the latest.
pub fn decide(attempts: &[&Ending], plan: Plan) -> Next {
    let verdicts: Vec<Verdict> = attempts.iter().map(|ending| trusted(ending)).collect();
    let Some(last) = verdicts.len().checked_sub(1) else { return Next::Again(plan) };
    let decided = |attempt, certainty| Next::Decided(Decision { attempt, certainty });
    let misses = || verdicts.iter().enumerate().filter_map(|(index, verdict)| Some((index, verdict.miss()?)));
    let is_fresh = |index: usize| attempts[index].earlier.is_none();
    let passed = verdicts.iter().position(|verdict| *verdict == Verdict::Pass);

    let recurred = misses().find(|&(index, miss)| misses().any(|(other, it)| other < index && is_same_miss(miss, it)));
    if let Some((index, _)) = recurred {
        return decided(index, Certainty::Settled);
    }
    // What a stop does to later calls may be left over from an earlier case, and then this one can still be judged.
    let may_be_inherited = |index: usize, miss: &Miss| !is_fresh(index) && miss.kind.has(Circumstance::AfterStop);
    if let Some((index, _)) = misses().find(|&(index, miss)| miss.is_cut_short && !may_be_inherited(index, miss)) {
        return decided(index, Certainty::Settled);
    }
    let is_unmet = |verdict: &&Verdict| matches!(verdict, Verdict::Unmet(_));
    let unmet = verdicts.iter().filter(is_unmet).count();
    // A stall alone is no reason for longer deadlines, which would only give the next one more time to come.
    let stretch = attempts.iter().map(|ending| &ending.verdict).filter(is_unmet).count() as u32;
    let is_worth_repeating = match verdicts[last] {
        Verdict::Pass | Verdict::Miss(_) => misses().next().is_some() && verdicts.len() < MOST_ATTEMPTS + unmet,
        Verdict::Unmet(_) => {
            stretch <= Plan::MAX_STRETCH && unmet < MOST_ATTEMPTS && (passed.is_none() || misses().next().is_some())
        }
        // What an earlier case did to the runner is not this one's to answer for.
        Verdict::Error(_) => !is_fresh(last),
        _ => false,
    };
    // Wrong content on a fresh runner needs no confirming. One more attempt shows whether it comes every time.
    let certain = misses().find(|&(index, miss)| !miss.is_late && is_fresh(index));
    match (certain, misses().next(), passed) {
        (Some((index, _)), ..) if verdicts.len() > 1 => decided(index, Certainty::Settled),
        _ if is_worth_repeating => Next::Again(Plan { fresh: true, stretch, ..plan }),
        (_, Some((index, miss)), Some(_)) if miss.is_late => decided(index, Certainty::SeenOnce),
        (_, Some((index, _)), Some(_)) => decided(index, Certainty::OnlyOnUsedRunner),
        (_, None, Some(index)) => decided(index, Certainty::Settled),
        _ if verdicts[last].miss().is_some() => decided(last, Certainty::NeverAlike),
        _ => decided(last, Certainty::Settled),
    }
}

#[cfg(test)]
mod tests {
    use super::Certainty::*;
    use super::*;
    use crate::case::pool::Served;
    use crate::model::kind::Kind;

    /// An attempt from words such as "used wrong": any of `used` and `stalled`, and then the verdict.
    fn attempt(words: &str) -> Ending {
        let verdict = match words.rsplit(' ').next().unwrap() {
            "pass" => Verdict::Pass,
            "wrong" => Miss::wrong(Symptom::WrongStatus, "", "").into(),
            "cut-short" => Miss { is_cut_short: true, ..Miss::late(Symptom::NoReply, "", "") }.into(),
            "cut-short-after-stop" => {
                let kind: Kind = "wrong-status after-stop".parse().unwrap();
                Miss { is_cut_short: true, ..Miss::wrong(kind, "", "") }.into()
            }
            "unmet" => Verdict::Unmet(String::new()),
            "error" => Verdict::Error(String::new()),
            "unsupported" => Verdict::unsupported(""),
            symptom => Miss::late(symptom.parse::<Symptom>().unwrap(), "", "").into(),
        };
        let earlier = words.contains("used").then(|| Served { title: String::new(), call: None, had_stop: false });
        Ending {
            verdict,
            further: Vec::new(),
            aside: None,
            evidence: Default::default(),
            earlier,
            was_stalled: words.contains("stalled"),
            drawn: Default::default(),
            compared: Default::default(),
            calls: 0,
        }
    }

    #[test]
    fn a_case_is_decided_from_all_its_attempts() {
        let again = |stretch| Next::Again(Plan { fresh: true, stretch, short_sessions: false });
        let by = |attempt, certainty| Next::Decided(Decision { attempt, certainty });
        let table = [
            ("used pass", by(0, Settled)),
            ("unsupported", by(0, Settled)),
            ("survivor", again(0)),
            ("used cut-short", by(0, Settled)),
            ("stalled cut-short", again(0)),
            ("cut-short-after-stop", by(0, Settled)),
            ("used cut-short-after-stop", again(0)),
            ("used cut-short-after-stop, cut-short-after-stop", by(1, Settled)),
            ("used cut-short-after-stop, pass, pass, pass, pass", by(0, OnlyOnUsedRunner)),
            ("used survivor, survivor", by(1, Settled)),
            ("survivor, pass", again(0)),
            ("survivor, pass, pass, survivor", by(3, Settled)),
            ("survivor, pass, pass, pass, pass", by(0, SeenOnce)),
            // The second attempt overlapped the first, and its finding counts.
            ("pass, survivor", again(0)),
            ("pass, unmet", by(0, Settled)),
            ("survivor, no-reply", again(0)),
            ("survivor, no-reply, stuck, never-ends, not-started", by(4, NeverAlike)),
            ("survivor, error", by(1, Settled)),
            ("wrong", again(0)),
            ("wrong, pass", by(0, Settled)),
            ("used wrong, wrong", by(1, Settled)),
            ("used wrong, pass", again(0)),
            ("used wrong, pass, pass, pass, pass", by(0, OnlyOnUsedRunner)),
            ("stalled wrong", again(0)),
            ("stalled wrong, pass", by(1, Settled)),
            ("stalled survivor, survivor", again(0)),
            ("stalled unmet", again(1)),
            ("unmet, stalled survivor, stalled survivor", again(1)),
            ("stalled wrong, stalled wrong, stalled wrong, stalled wrong, stalled wrong", by(4, Settled)),
            ("stalled pass", by(0, Settled)),
            ("unmet, unmet", again(2)),
            ("unmet, unmet, unmet", by(2, Settled)),
            ("used error", again(0)),
            ("used error, error", by(1, Settled)),
        ];
        for (attempts, expected) in table {
            let endings: Vec<Ending> = attempts.split(", ").map(attempt).collect();
            assert_eq!(decide(&endings.iter().collect::<Vec<_>>(), Plan::default()), expected, "{attempts}");
        }
    }

    #[test]
    fn a_stall_is_never_held_against_the_runner() {
        assert_eq!(trusted(&attempt("stalled wrong")), Verdict::Unmet(STALLED.into()));
    }
}
