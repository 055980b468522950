//! Rules, their scenarios, and the pack that exports them.
//!
//! ```no_run
//! wit_bindgen::generate!({ world: "fixture-pack", path: "wit" });
//!
//! mod sdk;
//! use sdk::*;
//!
//! pack!("example", rules, version: "1.0.0", authors: &["The example project"], license: "MIT");
//!
//! fn rules() -> Vec<Rule> {
//!     let rule = must("code-kept", "A command's exit code is reported.");
//!     vec![rule.owns(&["wrong-status"]).builds_on(&["exit-code"]).scenario("exit 3", || {
//!         expect(run(probe("failing").exit(3)).exits(3));
//!     })]
//! }
//! ```

use super::host::{about, findings};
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

    /// The usual remedy.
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

    /// Rules, of this pack or built in, whose failure, if it is of the same kind, would explain a failure of this one.
    pub fn builds_on(mut self, ids: &[&str]) -> Self {
        self.fixture.builds_on.extend(strings(ids));
        self
    }

    /// Adds a scenario: one way to provoke the rule.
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

/// What a pack says about itself. `pack!` takes these fields after the rules.
#[derive(Default)]
pub struct About {
    /// The pack's own version.
    pub version: &'static str,
    /// Who wrote it.
    pub authors: &'static [&'static str],
    /// Its licence, such as `"MIT"`.
    pub license: &'static str,
    /// Where to find its source.
    pub homepage: &'static str,
}

#[doc(hidden)]
pub fn describe(name: &str, rules: fn() -> Vec<Rule>, About { version, authors, license, homepage }: About) -> Pack {
    report_panics();
    let facts = [("version", version), ("license", license), ("homepage", homepage)];
    let facts = facts.into_iter().chain(authors.iter().map(|author| ("author", *author)));
    facts.filter(|(_, value)| !value.is_empty()).for_each(|(key, value)| about::state(key, value));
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

/// Exports a pack, given its name, a function that returns its rules, and any fields of [`About`].
macro_rules! pack {
    ($name:literal, $rules:path $(, $key:ident: $value:expr)* $(,)?) => {
        struct Exported;

        impl exports::shell_contract::suite::fixtures::Guest for Exported {
            fn describe() -> exports::shell_contract::suite::fixtures::Pack {
                #[allow(clippy::needless_update)]
                sdk::describe($name, $rules, sdk::About { $($key: $value,)* ..Default::default() })
            }

            fn run(fixture: u32, scenario: u32, round: u32) {
                sdk::run_case($rules, fixture, scenario, round);
            }
        }

        export!(Exported);
    };
}
pub(crate) use pack;
