use proptest::prelude::*;

use super::causes::*;
use crate::model::finding::Place;
use crate::model::kind::Kind;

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
        let (is_intermittent, calls) = (place.starts_with("sometimes"), if place == "second" { 2 } else { 1 });
        let place = match place {
            "claim" | "sometimes" | "second" => Place::Claim,
            "step" | "sometimes-in-step" => Place::Step,
            "cut-short" => Place::CutShort,
            _ => Place::UsedRunner { had_stop: true },
        };
        let rule = pack.iter().position(|it| it.0 == rule).unwrap();
        Finding { rule, kind, place, is_intermittent, calls, observed: "" }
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
        &[("bytes cut-short: no-reply pipe-held", "blocked by held"), ("held claim: no-reply pipe-held", "cause")],
        &[("bytes cut-short: no-reply pipe-held", "left out held")],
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
        // A cancel is missed only while the command starts.
        &[
            ("held sometimes-in-step: survivor stopped cancel descendant", "blocked by bytes"),
            ("bytes claim: survivor stopped cancel", "cause"),
        ],
        &[
            ("held step: survivor stopped cancel descendant", "charged to tree"),
            ("bytes claim: survivor stopped cancel", "cause"),
        ],
        &[("streams used: wrong-status", "charged to next"), ("bytes used: lost-output", "blocked by next")],
        &[("bytes used: lost-output", "blocked by streams"), ("streams claim: lost-output", "cause")],
        &[("streams used: wrong-status job", "blocked by bytes"), ("bytes claim: ended-early", "cause")],
        &[("held used: stray-output", "blocked by bytes"), ("bytes claim: stray-output", "cause")],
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
    let twice = "kill claim: lost-output no-newline";
    assert_eq!(blamed(&pack, &[plain, twice]), ["cause"; 2]);
    assert_eq!(
        blamed(&pack, &[plain, twice, "code sometimes: lost-output"]),
        ["cause", "follows plain", "follows plain"]
    );
}

#[test]
fn a_race_that_two_rules_meet_goes_to_the_rule_about_it_although_that_one_passed() {
    let pack: [(&str, &[&str], &[usize]); 5] = [
        ("hundred", &[], &[]),
        ("line", &["lost-output no-newline"], &[]),
        ("tail", &["lost-output at-exit"], &[]),
        ("streams", &["lost-output"], &[]),
        ("everyday", &[], &[2]),
    ];
    let hundred = "hundred claim: lost-output at-exit";
    let [always, sometimes] = ["claim", "sometimes"].map(|how| format!("line {how}: lost-output no-newline at-exit"));
    assert_eq!(blamed(&pack, &[hundred, &sometimes]), ["charged to tail", "blocked by tail"]);
    let generated = "everyday claim: changed-output generated";
    assert_eq!(blamed(&pack, &[hundred, &sometimes, generated])[2], "follows tail");
    assert_eq!(blamed(&pack, &[hundred, &always]), ["cause"; 2]);
    assert_eq!(blamed(&pack, &["hundred sometimes: lost-output at-exit"]), ["cause"]);
}

#[test]
fn a_reader_that_gets_the_runners_own_lines_is_one_cause_whether_it_then_waits_or_not() {
    let pack: [(&str, &[&str], &[usize]); 2] = [("spares", &[], &[]), ("eof", &[], &[0])];
    assert_eq!(blamed(&pack, &["spares claim: wrong-input", "eof claim: stuck"]), ["cause", "follows spares"]);
}

#[test]
fn a_generated_finding_follows_only_what_could_have_brought_it_about() {
    let pack: [(&str, &[&str], &[usize]); 3] =
        [("line", &["no-reply no-newline"], &[]), ("everyday", &[], &[0]), ("machine", &[], &[0, 1])];
    let (line, everyday) = ("line claim: no-reply no-newline", "everyday claim: changed-command generated");
    assert_eq!(blamed(&pack, &[line, everyday]), ["cause"; 2]);
    assert_eq!(blamed(&pack, &[line, &format!("{everyday} no-newline")]), ["cause", "follows line"]);
    assert_eq!(blamed(&pack, &[everyday, "machine claim: not-started machine generated"]), ["cause"; 2]);
    let ended = "machine claim: ended-early";
    assert_eq!(blamed(&pack, &[ended, "everyday claim: wrong-status generated"]), ["cause"; 2]);
    assert_eq!(blamed(&pack, &[ended, "everyday sometimes: wrong-status generated"]), ["cause", "follows machine"]);
    let folder = "line claim: wrong-folder machine";
    assert_eq!(blamed(&pack, &[folder, "machine claim: not-started machine generated"]), ["cause"; 2]);
    assert_eq!(blamed(&pack, &[folder, "machine step: never-ends job machine generated"]), ["cause", "follows line"]);
    assert_eq!(
        blamed(&pack, &[everyday, "machine claim: changed-output machine generated"]),
        ["cause", "follows everyday"]
    );
}

#[test]
fn a_bug_that_shows_only_in_jobs_explains_nothing_in_the_foreground() {
    let pack: [(&str, &[&str], &[usize]); 3] = [("close", &[], &[]), ("sigterm", &[], &[0]), ("everyday", &[], &[0])];
    let close = "close claim: survivor job stopped close";
    assert_eq!(blamed(&pack, &[close, "sigterm claim: survivor stopped runner-ended"]), ["cause"; 2]);
    assert_eq!(blamed(&pack, &[close, "sigterm claim: survivor job stopped runner-ended"]), ["cause", "follows close"]);
    let generated = "everyday claim: changed-output generated";
    assert_eq!(blamed(&pack, &["close claim: lost-output job", generated]), ["cause"; 2]);
    let as_job = format!("{generated} job");
    assert_eq!(blamed(&pack, &["close claim: lost-output job", &as_job]), ["cause", "follows close"]);
}

#[test]
fn children_that_stay_follow_from_an_early_end_only_in_a_rule_that_met_one() {
    let pack: [(&str, &[&str], &[usize]); 2] =
        [("tree", &["survivor descendant"], &[]), ("quiet", &["ended-early"], &[])];
    let (ended, child) = ("quiet claim: ended-early", "tree claim: survivor descendant");
    assert_eq!(blamed(&pack, &[ended, child]), ["cause"; 2]);
    assert_eq!(
        blamed(&pack, &[ended, child, "tree step: ended-early"]),
        ["cause", "follows quiet", "blocked by quiet"]
    );
}

#[test]
fn a_tail_that_is_lost_at_the_exit_explains_a_lost_flood_once_its_command_has_ended() {
    let tail = "streams claim: lost-output flood at-exit";
    assert_eq!(blamed(&PACK, &[tail, "bytes claim: lost-output flood succeeding"]), ["cause", "follows streams"]);
    assert_eq!(blamed(&PACK, &[tail, "bytes claim: lost-output flood running"]), ["cause"; 2]);
}

#[test]
fn a_second_call_that_always_fails_explains_all_that_makes_one() {
    let findings = [
        "streams second: lost-output",
        "next second: lost-output succeeding",
        "bytes second: other",
        "held claim: no-reply pipe-held",
    ];
    assert_eq!(blamed(&PACK, &findings), ["blocked by next", "cause", "blocked by next", "cause"]);
    let by_chance = ["streams claim: lost-output succeeding", "next second: lost-output succeeding"];
    assert_eq!(blamed(&PACK, &by_chance), ["cause", "blocked by streams"]);
}

#[test]
fn rules_that_build_on_each_other_in_a_circle_still_have_a_cause() {
    let pack: [(&str, &[&str], &[usize]); 3] = [("a", &[], &[1]), ("b", &[], &[0]), ("c", &[], &[1])];
    let blames = blamed(&pack, &["a step: other", "b claim: other", "c claim: other"]);
    assert_eq!(blames, ["follows b", "cause", "follows b"]);
}

fn any_finding() -> impl Strategy<Value = String> {
    let rules: Vec<&str> = PACK[..7].iter().map(|rule| rule.0).collect();
    let places = ["claim", "sometimes", "second", "step", "cut-short", "used"];
    let symptoms = ["survivor", "lost-output", "no-reply", "never-ends", "wrong-status", "other"];
    let circumstances = ["stopped", "deadline", "cancel", "descendant", "pipe-held", "job", "generated"];
    let pick = |all: &[&'static str]| prop::sample::select(all.to_vec());
    (pick(&rules), pick(&places), pick(&symptoms), prop::sample::subsequence(circumstances.to_vec(), 0..4))
        .prop_map(|(rule, place, symptom, rest)| format!("{rule} {place}: {symptom} {}", rest.join(" ")))
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_order_of_the_findings_gives_the_same_blame(
        (findings, shuffled) in prop::collection::vec(any_finding(), 0..12)
            .prop_flat_map(|all| (Just(all.clone()), Just(all).prop_shuffle())),
    ) {
        let outcome = |findings: &[String]| {
            let blames = blamed(&PACK, &findings.iter().map(String::as_str).collect::<Vec<_>>());
            let mut pairs: Vec<_> = findings.iter().cloned().zip(blames).collect();
            pairs.sort();
            pairs
        };
        prop_assert_eq!(outcome(&findings), outcome(&shuffled));
    }
}
