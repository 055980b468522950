//! Checks what a pack says about itself, and makes it safe to show.

use crate::model::contract::fixtures::{self, Scenario};
use crate::model::kind::Kind;
use crate::model::limits::{Limit, Limits};
use crate::model::report::{BUILTIN, Level, Rule};
use crate::model::text;

const MAX_ID_BYTES: usize = 64;

#[derive(Clone, Debug)]
pub struct Fixture {
    pub rule: Rule,
    pub scenarios: Vec<Scenario>,
    /// The kinds of finding that it is about.
    pub owns: Vec<Kind>,
}

/// What `describe` gave, before it is checked.
pub struct Described {
    pub pack: fixtures::Pack,
    /// Each fixture's id beside a kind that it owns.
    pub owned: Vec<(String, String)>,
}

pub fn check(
    Described { pack, owned }: Described,
    is_builtin: bool,
    limits: &Limits,
) -> Result<(String, Vec<Fixture>), String> {
    check_id("the pack's name", &pack.name)?;
    if pack.name == BUILTIN && !is_builtin {
        return Err(format!("the name `{BUILTIN}` is the suite's own. Give the pack another"));
    }
    limits.check(Limit::Fixtures, pack.fixtures.len()).map_err(|exceeded| exceeded.to_string())?;
    if pack.fixtures.is_empty() {
        return Err("it has no fixtures. Return at least one from `describe`".into());
    }
    let prefix = if is_builtin { String::new() } else { format!("{}/", pack.name) };
    let ids: Vec<&str> = pack.fixtures.iter().map(|fixture| fixture.id.as_str()).collect();
    let mut checked = Vec::new();
    for (index, fixture) in pack.fixtures.iter().enumerate() {
        check_id("the fixture id", &fixture.id)?;
        if ids[..index].contains(&ids[index]) {
            return Err(format!("two fixtures have the id `{}`. Rename one", fixture.id));
        }
        checked.push(
            check_fixture(fixture, &prefix, &ids, limits)
                .map_err(|problem| format!("fixture `{}`: {problem}", fixture.id))?,
        );
    }
    for (id, kind) in owned {
        let index = ids.iter().position(|known| *known == id);
        let index =
            index.ok_or_else(|| format!("`owns` names `{}`, which is no fixture of this pack", text::line(&id, 80)))?;
        checked[index].owns.push(kind.parse().map_err(|problem| format!("fixture `{id}`: {problem}"))?);
    }
    Ok((pack.name, checked))
}

fn check_id(what: &str, id: &str) -> Result<(), String> {
    let is_word =
        |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
    if id.len() <= MAX_ID_BYTES && id.split('-').all(is_word) {
        return Ok(());
    }
    Err(format!(
        "{what} `{}` is malformed. Use lower-case letters and digits in words joined by hyphens, {MAX_ID_BYTES} bytes at most",
        text::line(id, 80)
    ))
}

fn check_fixture(fixture: &fixtures::Fixture, prefix: &str, ids: &[&str], limits: &Limits) -> Result<Fixture, String> {
    let within = |limit, amount: usize| limits.check(limit, amount).map_err(|exceeded| exceeded.to_string());
    let clean = |words: &String| within(Limit::TextBytes, words.len()).map(|()| text::line(words, usize::MAX));
    for length in [fixture.sources.len(), fixture.builds_on.len(), fixture.scenarios.len()] {
        within(Limit::ListItems, length)?;
    }
    within(Limit::CasesPerFixture, fixture.scenarios.iter().map(|scenario| scenario.rounds as usize).sum())?;
    if fixture.scenarios.is_empty() || fixture.scenarios.iter().any(|scenario| scenario.rounds == 0) {
        return Err("it needs at least one scenario, each of at least one round".into());
    }
    if let Some(unknown) = fixture.builds_on.iter().find(|id| !ids.contains(&id.as_str()) || **id == fixture.id) {
        return Err(format!("it builds on `{}`, which is no other fixture of this pack", text::line(unknown, 80)));
    }
    let rule = Rule {
        fixture: format!("{prefix}{}", fixture.id),
        revision: fixture.revision,
        level: if fixture.level == fixtures::Level::Must { Level::Must } else { Level::Should },
        topic: clean(&fixture.topic)?,
        rule: clean(&fixture.rule)?,
        reason: clean(&fixture.reason)?,
        likely: clean(&fixture.likely)?,
        fix: clean(&fixture.fix)?,
        sources: fixture.sources.iter().map(clean).collect::<Result<_, _>>()?,
        builds_on: fixture.builds_on.iter().map(|id| format!("{prefix}{id}")).collect(),
    };
    if rule.rule.is_empty() {
        return Err("it states no rule".into());
    }
    let scenario = |scenario: &Scenario| clean(&scenario.name).map(|name| Scenario { name, rounds: scenario.rounds });
    Ok(Fixture { rule, owns: Vec::new(), scenarios: fixture.scenarios.iter().map(scenario).collect::<Result<_, _>>()? })
}
