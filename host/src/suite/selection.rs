//! Picks fixtures and scenarios by glob.

use std::sync::Arc;

use wildmatch::WildMatch;

use crate::model::kind::Circumstance;
use crate::model::text::{self, suggestion};
use crate::wasm::{Fixture, Pack};

#[derive(Clone)]
pub struct Selected {
    pub pack: Arc<Pack>,
    pub index: usize,
    /// The scenarios to run, if not all of them.
    pub scenarios: Option<Vec<u32>>,
}

impl Selected {
    pub fn fixture(&self) -> &Fixture {
        &self.pack.fixtures[self.index]
    }

    pub fn includes(&self, scenario: u32) -> bool {
        self.scenarios.as_ref().is_none_or(|chosen| chosen.contains(&scenario))
    }

    /// Whether it is about commands that are made from choices.
    pub fn generates(&self) -> bool {
        self.fixture().owns.iter().any(|kind| kind.has(Circumstance::Generated))
    }

    /// Each case, as its scenario and round.
    pub fn cases(&self) -> impl Iterator<Item = (u32, u32)> + '_ {
        let scenarios = self.fixture().scenarios.iter().zip(0..).filter(|(_, index)| self.includes(*index));
        scenarios.flat_map(|(scenario, index)| (0..scenario.rounds).map(move |round| (index, round)))
    }

    /// An outside pack's fixture also answers to its id without the pack's name.
    fn matches(&self, glob: &str) -> bool {
        let (glob, id) = (WildMatch::new(glob), &self.fixture().rule.fixture);
        glob.matches(id) || id.split_once('/').is_some_and(|(_, bare)| glob.matches(bare))
    }
}

/// The fixtures that match any of the globs, in the packs' order. No glob means all of them.
pub fn select(packs: &[Arc<Pack>], globs: &[String]) -> Result<Vec<Selected>, String> {
    let in_pack = |pack: &Arc<Pack>| {
        (0..pack.fixtures.len())
            .map(|index| Selected { pack: Arc::clone(pack), index, scenarios: None })
            .collect::<Vec<_>>()
    };
    let mut all: Vec<Selected> = packs.iter().flat_map(in_pack).collect();
    check_globs(&all, globs)?;
    all.retain(|selected| globs.is_empty() || globs.iter().any(|glob| selected.matches(glob)));
    Ok(all)
}

/// A glob that matches nothing is most likely misspelt.
fn check_globs(all: &[Selected], globs: &[String]) -> Result<(), String> {
    let Some(glob) = globs.iter().find(|glob| !all.iter().any(|selected| selected.matches(glob))) else {
        return Ok(());
    };
    let hint = suggestion(glob, all.iter().map(|selected| selected.fixture().rule.fixture.as_str()));
    Err(format!("no rule matches `{glob}`{hint}. `shell-contract fixtures` lists them"))
}

/// Takes out the fixtures that match any of the globs.
pub fn exclude(selected: &mut Vec<Selected>, globs: &[String]) -> Result<(), String> {
    let mut packs: Vec<Arc<Pack>> = selected.iter().map(|selected| Arc::clone(&selected.pack)).collect();
    packs.dedup_by(|a, b| Arc::ptr_eq(a, b));
    check_globs(&select(&packs, &[])?, globs)?;
    selected.retain(|selected| !globs.iter().any(|glob| selected.matches(glob)));
    if selected.is_empty() { Err("--exclude leaves no rule to run".into()) } else { Ok(()) }
}

/// Keeps only the scenarios that one of the patterns names, by a glob or by a number from 1.
pub fn narrow(selected: &mut Vec<Selected>, patterns: &[String]) -> Result<(), String> {
    let named = |rule: &Selected, pattern: &String| -> Vec<u32> {
        let scenarios = rule.fixture().scenarios.iter().zip(0..);
        let is_named =
            |name: &str, index: u32| pattern.parse() == Ok(index + 1) || WildMatch::new(pattern).matches(name);
        scenarios.filter(|(scenario, index)| is_named(&scenario.name, *index)).map(|(_, index)| index).collect()
    };
    if let Some(pattern) = patterns.iter().find(|pattern| selected.iter().all(|rule| named(rule, pattern).is_empty())) {
        let known = match &selected[..] {
            [rule] => rule
                .fixture()
                .scenarios
                .iter()
                .zip(1..)
                .map(|(it, number)| format!("\n  {number}. {}", it.name))
                .collect(),
            _ => " `shell-contract explain RULE` lists a rule's".to_owned(),
        };
        return Err(format!("no scenario matches `{pattern}`.{}", text::defang(&known)));
    }
    if !patterns.is_empty() {
        for rule in selected.iter_mut() {
            rule.scenarios = Some(patterns.iter().flat_map(|pattern| named(rule, pattern)).collect());
        }
    }
    selected.retain(|rule| rule.cases().next().is_some());
    Ok(())
}
