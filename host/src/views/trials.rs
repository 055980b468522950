//! What `pack check` found, for a terminal.

use super::terminal::Terminal;
use crate::model::redaction::Redacted;
use crate::model::report::{Report, Rule, RuleResult, Status, Trial};
use crate::model::text;

type Facts = Vec<(&'static str, String)>;

/// The facts about one rule, from its result in each trial.
fn facts(rule: &Rule, results: &[(&Trial, &Redacted<Report>, &RuleResult)]) -> Facts {
    let styles_with = |status: Status| {
        results.iter().filter_map(move |(trial, _, result)| match trial {
            Trial::Style(name) if result.status == status => {
                Some((name.as_deref().unwrap_or("the default style"), *result))
            }
            _ => None,
        })
    };
    let (passed, aside) = (
        styles_with(Status::Pass).count(),
        styles_with(Status::Unsupported).count() + styles_with(Status::Skip).count(),
    );
    let mut facts = vec![("styles", format!("{passed} pass, and it does not apply to {aside}"))];
    for (status, label) in [(Status::Fail, "ACCUSES"), (Status::Error, "ERROR")] {
        if let Some((first, result)) = styles_with(status).next() {
            let names: Vec<&str> = styles_with(status).map(|(name, _)| name).collect();
            facts.push((
                label,
                format!(
                    "{}\nWith {first}: {}\n{}",
                    names.join(", "),
                    result.summary,
                    result.rerun.as_deref().unwrap_or("")
                ),
            ));
        }
    }
    // What fails on the correct runner too has caught nothing.
    let is_sound =
        !results.iter().any(|(trial, _, result)| **trial == Trial::Style(None) && result.status == Status::Fail);
    let failed = || results.iter().filter(|(.., result)| is_sound && result.status == Status::Fail);
    let faults: Vec<&str> = failed()
        .filter_map(|(trial, ..)| if let Trial::Fault(name) = trial { Some(name.as_str()) } else { None })
        .collect();
    facts.push(("catches", faults.join(", ")));
    let given = results.iter().find(|(trial, ..)| **trial == Trial::Given);
    facts.extend(given.map(|(_, report, result)| {
        ("runner", format!("{}: {}, {}", report.runner.title(), result.status, result.summary))
    }));

    let texts =
        [("reason", rule.reason.is_empty()), ("likely cause", rule.likely.is_empty()), ("fix", rule.fix.is_empty())];
    let lacking: Vec<&str> = texts.iter().filter(|(_, is_lacking)| *is_lacking).map(|(name, _)| *name).collect();
    let warnings = [
        (
            failed().all(|(trial, ..)| matches!(trial, Trial::Style(_))),
            "it catches nothing. If no built-in fault has the bug, name a runner that does after the file".into(),
        ),
        (
            given.is_some_and(|(.., result)| result.status != Status::Fail),
            "it does not fail the runner that you named. If that runner has the bug, the fixture misses it".into(),
        ),
        (passed == 0, "no style passes it, so nothing shows that a runner can".into()),
        (!lacking.is_empty(), format!("its reports will have no {}", lacking.join(", "))),
    ];
    facts.extend(warnings.into_iter().filter(|(applies, _)| *applies).map(|(_, warning)| ("warning", warning)));
    facts
}

impl Terminal {
    /// The text, and the number of warnings in it.
    pub fn trials(self, rules: &[&Rule], trials: &[(Trial, Redacted<Report>)]) -> (String, usize) {
        let mut out = String::new();
        let mut labels = Vec::new();
        for &rule in rules {
            let of_rule =
                trials.iter().filter_map(|(trial, report)| Some((trial, report, report.result(&rule.fixture)?)));
            let facts: Facts = facts(rule, &of_rule.collect::<Vec<_>>())
                .into_iter()
                .map(|(label, words)| (label, text::defang(&words)))
                .collect();
            labels.extend(facts.iter().map(|(label, _)| *label));
            let facts: Vec<(&str, &str)> = facts.iter().map(|(label, words)| (*label, words.as_str())).collect();
            out += &(self.entry(&rule.fixture, &text::defang(&rule.rule), &facts) + "\n");
        }
        out.extend(
            trials
                .iter()
                .flat_map(|(_, report)| &report.leftovers)
                .map(|leftover| self.wrap(leftover, "Left behind: ", "  ")),
        );
        let number = |label: &str| labels.iter().filter(|known| **known == label).count();
        let count = |label: &str, noun: &str| text::count(number(label), noun);
        let (fixtures, runners) = (text::count(rules.len(), "fixture"), text::count(trials.len(), "runner"));
        let found =
            [count("ACCUSES", "false accusation"), count("ERROR", "error"), count("warning", "warning")].join(", ");
        (out + &self.wrap(&format!("{fixtures}, tried on {runners}: {found}"), "", "  "), number("warning"))
    }
}
