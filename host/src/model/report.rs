//! The JSON report: the one document that a run produces.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::declares::{Declares, Dialect, Provenance, Sources, words};
pub use super::evidence::{CallRecord, Evidence, Happening, Moment, ProcessRecord};
pub use super::generated::{Alike, Compared, Exploration, Forms, NamedForm};

pub const FORMAT: u32 = 1;
/// The name of the pack that ships in the binary. No other pack may take it.
pub const BUILTIN: &str = "builtin";

words!(Level {
    #[default]
    Must,
    Should
});
words!(Status {
    Pass,
    Fail,
    Unsupported,
    Skip,
    #[default]
    Error
});

/// The results of one run of the suite against one runner.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// The version of this document's format.
    pub format: u32,
    pub suite: Suite,
    pub system: System,
    pub runner: Runner,
    /// The run was interrupted or lost its site, so some rules have no verdict.
    #[serde(default)]
    pub partial: bool,
    /// When the run began, in UTC, as in RFC 3339.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started_at: Option<String>,
    #[serde(default)]
    pub duration_ms: u64,
    /// Only in a report of `explore`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exploration: Option<Exploration>,
    /// Processes and files that could not be removed.
    pub leftovers: Vec<String>,
    /// The ids of the failed rules that no other failure explains, in the order in which to fix them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub causes: Option<Vec<String>>,
    pub results: Vec<RuleResult>,
    /// The name of the file that it was read from, which tells it from other runs of the same runner.
    #[serde(skip)]
    pub file_name: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Suite {
    pub version: String,
    pub packs: Vec<PackRecord>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PackRecord {
    pub name: String,
    pub sha256: String,
    /// The hash that the baseline notes for this pack, if that is another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline_sha256: Option<String>,
}

/// What a pack says about itself. Nothing checks that it is true.
#[derive(Clone, Debug, Default, Serialize)]
pub struct About {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub authors: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub license: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub homepage: Option<String>,
}

impl About {
    /// Each statement beside its label, and last the pack's hash. What was not stated is empty.
    pub fn facts(&self, record: &PackRecord) -> [(&'static str, String); 5] {
        let stated = |value: &Option<String>| value.clone().unwrap_or_default();
        [
            ("version", stated(&self.version)),
            ("authors", self.authors.join(", ")),
            ("licence", stated(&self.license)),
            ("home page", stated(&self.homepage)),
            ("sha256", record.sha256.clone()),
        ]
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct System {
    pub os: String,
    pub arch: String,
    pub shell: Dialect,
    /// Where commands ran, if that was not this machine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub site: Option<String>,
}

/// The runner, in its adapter's words.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Runner {
    pub name: String,
    pub version: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub surface: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runtime: Option<String>,
    pub declares: Declares,
    /// Where each of `declares` comes from, unless it was declared.
    #[serde(default, skip_serializing_if = "Sources::is_empty")]
    pub sources: Sources,
    /// The options that were found by measuring, such as the unit of its timeout.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub measured_options: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// A rule, as its pack describes it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rule {
    /// The id. An outside pack's ids read `pack/fixture`.
    pub fixture: String,
    pub revision: u32,
    pub level: Level,
    #[serde(default)]
    pub topic: String,
    #[serde(default)]
    pub rule: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub likely: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub fix: String,
    #[serde(default)]
    pub sources: Vec<String>,
    /// Rules whose failure, if it is of the same kind, would explain a failure of this one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub builds_on: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RuleResult {
    #[serde(flatten)]
    pub rule: Rule,
    pub status: Status,
    pub summary: String,
    pub duration_ms: u64,
    /// The failed rules that kept this one from being judged. Its status is then `unsupported`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blocked_by: Vec<String>,
    /// The failed rule that most likely explains this failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub follows_from: Option<String>,
    /// The finding did not come in every attempt. On a `pass`, it came once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub intermittent: Option<Intermittent>,
    /// What kept it, or some of its scenarios, from being judged, such as `jobs` or `refused`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gap: Option<String>,
    /// It was not judged, and a run cannot conform without it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lacks_evidence: bool,
    /// The keys by which a baseline lists its findings.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<String>,
    /// The finding's symptom, and then its circumstances.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// The scenario that the evidence comes from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scenario: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed: Option<String>,
    #[serde(flatten)]
    pub evidence: Evidence,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attempts: Vec<Attempt>,
    /// Plain shell that shows the finding, and needs no part of the suite.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repro: Option<String>,
    /// For a generated finding: the token for `explore --replay`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replay: Option<String>,
    /// For a difference from the shell: what was sent, by name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub forms: Option<Forms>,
    /// Further findings of `explore` that belong to this rule.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub alike: Vec<Alike>,
    #[serde(default, skip_serializing_if = "Compared::is_empty")]
    pub compared: Compared,
    /// A command that runs this rule again. It is absent if it would need a value that reports leave out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rerun: Option<String>,
    /// How it stands to the run's baseline, unless that is as expected and no failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Versus>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Intermittent {
    pub seen: u32,
    /// The attempts at the scenario that were judged.
    pub of: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Versus {
    pub standing: Standing,
    /// The reason in the baseline's entry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

words!(Standing {
    /// A failure that the baseline lists.
    Known,
    /// A failure that it does not.
    #[default]
    New,
    /// A known failure that now passes.
    Fixed,
    /// A pass that has become unsupported or blocked.
    Lost,
    /// A rule, or a revision of one, that is newer than the baseline, and does not fail.
    Newer,
    /// A failure that it does not list, which came only now and then, and not again when its rule was repeated.
    Unconfirmed
});

/// What a run comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conclusion {
    Conforms,
    Fails,
    /// Nothing failed, but something could not be judged or was left behind.
    Inconclusive,
}

/// How one rule's result differs between two reports. The gravest come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    Broken,
    NoLongerSupported,
    NotJudged,
    RuleChanged,
    Fixed,
    NewlySupported,
    Added,
    Other,
    NotRun,
}

pub struct Difference<'a> {
    pub change: Change,
    pub old: Option<&'a RuleResult>,
    pub new: Option<&'a RuleResult>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    pub scenario: String,
    pub status: Status,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub summary: String,
    pub duration_ms: u64,
}

/// A runner that `pack check` tries a pack on.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trial {
    /// The reference runner, in its default style or in a named one.
    Style(Option<String>),
    Fault(String),
    /// The user's own.
    Given,
}

/// What `detect` found.
#[derive(Clone, Debug)]
pub struct Detection {
    pub runner: Runner,
    /// The options that would choose all that was inferred or measured.
    pub choices: BTreeMap<String, String>,
    pub observations: Vec<Observation>,
    pub leftovers: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Observation {
    /// A key of the declarations.
    pub key: String,
    pub declared: Option<String>,
    /// The value that was seen, or why none could be.
    pub observed: Result<String, String>,
}

impl Rule {
    /// Whether the rule's texts are a stranger's.
    pub fn is_outside(&self) -> bool {
        self.fixture.contains('/')
    }

    pub fn pack(&self) -> &str {
        self.fixture.split_once('/').map_or(BUILTIN, |(pack, _)| pack)
    }
}

impl Standing {
    pub fn fails_the_run(self) -> bool {
        matches!(self, Self::New | Self::Fixed | Self::Lost)
    }
}

impl Change {
    pub fn is_regression(self) -> bool {
        self <= Self::NoLongerSupported
    }
}

impl RuleResult {
    pub fn standing(&self) -> Option<Standing> {
        self.baseline.as_ref().map(|versus| versus.standing)
    }

    pub fn is_blocked(&self) -> bool {
        self.status == Status::Unsupported && !self.blocked_by.is_empty()
    }

    /// Its finding came from a case that was made from choices.
    pub fn is_generated(&self) -> bool {
        self.kind.as_ref().is_some_and(|kind| kind.ends_with(" generated"))
    }

    /// It passes, although one attempt missed.
    pub fn failed_once(&self) -> bool {
        self.status == Status::Pass && self.intermittent.is_some()
    }

    /// Whether fixing the rule of this id should clear this one, or let it be judged.
    pub fn is_put_down_to(&self, id: &str) -> bool {
        self.follows_from.as_deref() == Some(id) || self.blocked_by.iter().any(|blocker| blocker == id)
    }
}

impl Runner {
    pub fn measured_declarations(&self) -> serde_json::Map<String, serde_json::Value> {
        let mut all = serde_json::json!(self.declares).as_object().cloned().unwrap_or_default();
        all.retain(|key, _| self.sources.get(key) == Some(&Provenance::Measured));
        all
    }

    /// The rules that it has declared itself exempt from.
    pub fn exceptions(&self) -> Vec<String> {
        let is_declared = |exception: &String| !self.sources.contains_key(exception.split('=').next().unwrap_or(""));
        self.declares.exceptions().into_iter().filter(is_declared).collect()
    }

    /// Such as "pydantic-ai-backend 0.2.29 (sync)".
    pub fn title(&self) -> String {
        let surface = self.surface.as_ref().map_or_else(String::new, |surface| format!(" ({surface})"));
        format!("{} {}{surface}", self.name, self.version)
    }
}

impl Report {
    pub fn with_status(&self, status: Status) -> impl Iterator<Item = &RuleResult> {
        self.results.iter().filter(move |result| result.status == status)
    }

    pub fn results_other_than(&self, status: Status) -> impl Iterator<Item = &RuleResult> {
        self.results.iter().filter(move |result| result.status != status)
    }

    pub fn count(&self, status: Status) -> usize {
        self.with_status(status).count()
    }

    pub fn result(&self, id: &str) -> Option<&RuleResult> {
        self.results.iter().find(|result| result.rule.fixture == id)
    }

    /// The failed rule that this failure most likely follows from. A report with no `causes` has only `buildsOn` to go by.
    pub fn cause_of(&self, failure: &RuleResult) -> Option<&RuleResult> {
        let is_foundation = |other: &&RuleResult| failure.rule.builds_on.contains(&other.rule.fixture);
        match &self.causes {
            _ if failure.status != Status::Fail => None,
            Some(_) => self.result(failure.follows_from.as_ref()?),
            None => self.with_status(Status::Fail).find(is_foundation),
        }
    }

    /// The failures: the causes in their order, and then the rest. Those that a baseline lists come last.
    pub fn failures(&self) -> Vec<&RuleResult> {
        let mut failures: Vec<_> = self.with_status(Status::Fail).collect();
        failures.sort_by_cached_key(|failure| {
            (
                failure.standing() == Some(Standing::Known),
                self.cause_of(failure).is_some(),
                self.causes.iter().flatten().position(|id| *id == failure.rule.fixture),
                failure.rule.level == Level::Should,
            )
        });
        failures
    }

    /// The rules that a cause blocks, or that fail because of it.
    pub fn cleared_by(&self, cause: &RuleResult) -> Vec<&RuleResult> {
        let id = &cause.rule.fixture;
        let is_cleared =
            |it: &&RuleResult| it.is_put_down_to(id) || self.cause_of(it).is_some_and(|its| its.rule.fixture == *id);
        self.results.iter().filter(is_cleared).collect()
    }

    /// The same without the runner's log, which may hold anything that the runner knows.
    pub fn without_logs(mut self) -> Self {
        self.results.iter_mut().for_each(|result| result.evidence.log.clear());
        self
    }

    /// Some rule has a meaning on this system, and none passed or failed.
    pub fn judged_nothing(&self) -> bool {
        self.count(Status::Pass) + self.count(Status::Fail) == 0 && self.count(Status::Skip) < self.results.len()
    }

    /// With `strict`, a `should` rule counts as a `must` rule does.
    pub fn conclusion(&self, strict: bool) -> Conclusion {
        let counts = |result: &RuleResult| strict || result.rule.level == Level::Must;
        let fails = |result: &RuleResult| match result.standing() {
            Some(standing) => standing.fails_the_run(),
            None => result.status == Status::Fail && counts(result),
        };
        let is_excused = |id: &String| self.result(id).is_some_and(|blocker| blocker.baseline.is_some());
        let is_unjudged = |it: &RuleResult| {
            it.status == Status::Error || it.lacks_evidence || counts(it) && !it.blocked_by.iter().all(is_excused)
        };
        if self.results.iter().any(fails) {
            Conclusion::Fails
        } else if self.results.iter().any(is_unjudged) || self.judged_nothing() || !self.leftovers.is_empty() {
            Conclusion::Inconclusive
        } else {
            Conclusion::Conforms
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_published_schema_is_current() {
        crate::assert_published("docs/report.schema.json", schemars::schema_for!(super::Report).as_value());
    }
}
