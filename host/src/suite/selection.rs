//! Picks fixtures by glob.

use std::sync::Arc;

use wildmatch::WildMatch;

use crate::model::text::suggestion;
use crate::wasm::{Fixture, Pack};

#[derive(Clone)]
pub struct Selected {
    pub pack: Arc<Pack>,
    pub index: usize,
}

impl Selected {
    pub fn fixture(&self) -> &Fixture {
        &self.pack.fixtures[self.index]
    }

    /// Each case, as its scenario and round.
    pub fn cases(&self) -> impl Iterator<Item = (u32, u32)> + '_ {
        let scenarios = self.fixture().scenarios.iter().zip(0..);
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
        (0..pack.fixtures.len()).map(|index| Selected { pack: Arc::clone(pack), index }).collect::<Vec<_>>()
    };
    let mut all: Vec<Selected> = packs.iter().flat_map(in_pack).collect();
    if let Some(glob) = globs.iter().find(|glob| !all.iter().any(|selected| selected.matches(glob))) {
        let hint = suggestion(glob, all.iter().map(|selected| selected.fixture().rule.fixture.as_str()));
        return Err(format!("no fixture matches `{glob}`{hint}. `shell-contract fixtures` lists them"));
    }
    all.retain(|selected| globs.is_empty() || globs.iter().any(|glob| selected.matches(glob)));
    Ok(all)
}
