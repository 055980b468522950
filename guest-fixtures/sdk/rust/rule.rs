//! Rules, their scenarios, and the pack that exports them.

use super::host::findings;
use super::{Way, log};
use crate::exports::shell_contract::suite::fixtures::{Fixture, Level, Pack, Scenario};

/// One rule, and the scenarios that try it.
pub struct Rule {
    fixture: Fixture,
    owns: Vec<String>,
    bodies: Vec<Box<dyn Fn(u32)>>,
}

/// A rule that is wrong to break in every runner that it applies to.
pub fn must(id: &str, rule: &str) -> Rule {
    Rule::new(id, rule, Level::Must)
}

/// Good practice.
pub fn should(id: &str, rule: &str) -> Rule {
    Rule::new(id, rule, Level::Should)
}

fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|&text| text.into()).collect()
}

impl Rule {
    fn new(id: &str, rule: &str, level: Level) -> Self {
        let fixture = Fixture {
            id: id.into(),
            revision: 1,
            topic: String::new(),
            level,
            rule: rule.into(),
            reason: String::new(),
            likely: String::new(),
            fix: String::new(),
            sources: Vec::new(),
            builds_on: Vec::new(),
            scenarios: Vec::new(),
        };
        Self { fixture, owns: Vec::new(), bodies: Vec::new() }
    }

    /// Raise it whenever the rule changes what it accepts.
    pub fn revision(mut self, revision: u32) -> Self {
        self.fixture.revision = revision;
        self
    }

    /// Why the rule matters.
    pub fn because(mut self, reason: &str) -> Self {
        self.fixture.reason = reason.into();
        self
    }

    /// The usual cause of a failure.
    pub fn likely(mut self, cause: &str) -> Self {
        self.fixture.likely = cause.into();
        self
    }

    pub fn fix(mut self, remedy: &str) -> Self {
        self.fixture.fix = remedy.into();
        self
    }

    /// Public reports, as `owner/repo#number`.
    pub fn seen_in(mut self, reports: &[&str]) -> Self {
        self.fixture.sources = strings(reports);
        self
    }

    /// Kinds of finding that this rule is about, such as `"survivor deadline"`. If a step of another rule goes wrong in
    /// such a way, that rule is blocked, and the finding is this one's.
    pub fn owns(mut self, kinds: &[&str]) -> Self {
        self.owns.extend(strings(kinds));
        self
    }

    /// Rules of this pack whose failure, if it is of the same kind, would explain a failure of this one.
    pub fn builds_on(mut self, ids: &[&str]) -> Self {
        self.fixture.builds_on.extend(strings(ids));
        self
    }

    pub fn scenario(self, name: &str, body: impl Fn() + 'static) -> Self {
        self.race(name, 1, move |_| body())
    }

    /// A scenario for a race that cannot be forced. The body is given the round, from 0.
    pub fn race(mut self, name: &str, rounds: u32, body: impl Fn(u32) + 'static) -> Self {
        self.fixture.scenarios.push(Scenario { name: name.into(), rounds });
        self.bodies.push(Box::new(body));
        self
    }

    /// A scenario for each named value.
    pub fn each<T: Copy + 'static>(self, values: &[(&str, T)], body: impl Fn(T) + Copy + 'static) -> Self {
        values.iter().fold(self, |rule, &(name, value)| rule.scenario(name, move || body(value)))
    }

    /// A scenario for each way to run or stop a command. The name may be empty.
    pub fn ways(self, name: &str, ways: &[Way], body: impl Fn(Way) + Copy + 'static) -> Self {
        ways.iter().fold(self, |rule, &way| {
            let how = match way {
                Way::Foreground => "in the foreground",
                Way::Job => "as a job",
                Way::Deadline => "at a deadline",
                Way::Cancel => "on a cancel",
                Way::JobDeadline => "at a job's deadline",
                Way::Detach => "detached at a deadline",
                Way::AnyStop => "at a deadline (failing that, a cancel or a kill)",
            };
            rule.scenario(format!("{name}, {how}").trim_start_matches(", "), move || body(way))
        })
    }
}

/// Rules under one heading.
pub fn topic(name: &str, rules: impl IntoIterator<Item = Rule>) -> Vec<Rule> {
    let mut rules: Vec<Rule> = rules.into_iter().collect();
    rules.iter_mut().for_each(|rule| rule.fixture.topic = name.into());
    rules
}

fn report_panics() {
    std::panic::set_hook(Box::new(|panic| log(&panic.to_string())));
}

#[doc(hidden)]
pub fn describe(name: &str, rules: fn() -> Vec<Rule>) -> Pack {
    report_panics();
    let rules = rules();
    rules.iter().for_each(|rule| rule.owns.iter().for_each(|kind| findings::owns(&rule.fixture.id, kind)));
    Pack { name: name.into(), fixtures: rules.into_iter().map(|rule| rule.fixture).collect() }
}

#[doc(hidden)]
pub fn run_case(rules: fn() -> Vec<Rule>, fixture: u32, scenario: u32, round: u32) {
    report_panics();
    let rules = rules();
    rules[fixture as usize].bodies[scenario as usize](round);
    // The instance is thrown away whole.
    std::mem::forget(rules);
}

/// Exports a pack, given its name and a function that returns its rules.
macro_rules! pack {
    ($name:literal, $rules:path) => {
        struct Exported;

        impl exports::shell_contract::suite::fixtures::Guest for Exported {
            fn describe() -> exports::shell_contract::suite::fixtures::Pack {
                sdk::describe($name, $rules)
            }

            fn run(fixture: u32, scenario: u32, round: u32) {
                sdk::run_case($rules, fixture, scenario, round);
            }
        }

        export!(Exported);
    };
}
pub(crate) use pack;
