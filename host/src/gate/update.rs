//! Rewrites a baseline to match a run, keeping what its owner wrote.

use std::collections::{BTreeSet, HashMap};

use toml_edit::{Array, ArrayOfTables, Item, RawString, Table, Value, value};

use super::baseline::{Baseline, FORMAT, SHA256, id_in, key_of};
use crate::model::report::{BUILTIN, Report, Rule, Status};

const HEADING: &str = "\
# The failures that `shell-contract run --baseline` lets pass. Under a `[[failure]]` you may add
# `reason = \"...\"`, which reports show, `system = \"linux\"` (or \"macos\" or \"windows\"), and
# `intermittent = true` for a race, which may then pass or fail.
# An entry excuses only its `findings`. `--update-baseline` writes those, and keeps reasons and comments.
";
const ABOVE_SEEN: &str = "\n# How every rule stood. This shows which rules are newer, and which no longer apply.\n";
const WIDTH: usize = 110;

/// Several to a line, to keep the file short.
fn wrapped(keys: &BTreeSet<String>) -> Array {
    let mut list = Array::from_iter(keys);
    let mut column = WIDTH;
    for (key, item) in keys.iter().zip(list.iter_mut()) {
        let breaks = column + key.len() + 4 > WIDTH;
        column = if breaks { 0 } else { column } + key.len() + 4;
        item.decor_mut().set_prefix(if breaks { "\n  " } else { " " });
    }
    list.set_trailing_comma(!keys.is_empty());
    list.set_trailing(if keys.is_empty() { "" } else { "\n" });
    list
}

fn listed(keys: &BTreeSet<String>) -> Array {
    if keys.len() == 1 { Array::from_iter(keys) } else { wrapped(keys) }
}

/// Replaces a list, and keeps the comments in it and after it.
fn replace(item: &mut Item, mut list: Array) {
    if let Some(old) = item.as_array() {
        let inside =
            old.iter().flat_map(|value| [value.decor().prefix(), value.decor().suffix()]).chain([Some(old.trailing())]);
        let lines = inside.flatten().filter_map(RawString::as_str).flat_map(str::lines);
        let comments: String =
            lines.filter(|line| line.contains('#')).map(|line| format!("  {}\n", line.trim())).collect();
        if !comments.is_empty() {
            list.set_trailing(format!("\n{comments}"));
        }
        *list.decor_mut() = old.decor().clone();
    }
    *item = Item::Value(list.into());
}

/// Takes the comments above a table that a blank line sets apart from it.
fn take_remarks(table: &mut Table) -> String {
    let above = table.decor().prefix().and_then(RawString::as_str).unwrap_or("").to_owned();
    let (remarks, own) = above.rsplit_once("\n\n").unwrap_or(("", above.trim_start()));
    table.decor_mut().set_prefix(format!("\n{own}"));
    if remarks.trim().is_empty() { String::new() } else { format!("{}\n\n", remarks.trim()) }
}

impl Baseline {
    /// The file's new text. A rule that was not judged keeps its entry. `rules` are all that there are today.
    pub fn updated(mut self, report: &Report, rules: &[&Rule]) -> String {
        let system = &report.system.os;
        let tables = self.document.remove("failure").and_then(|item| item.into_array_of_tables().ok());
        let mut failures: Vec<Table> = Vec::new();
        let others: Vec<&String> = self.seen.keys().filter(|other| *other != system).collect();
        // A comment that a blank line sets apart is about no one entry, so it moves to the top of the list.
        let mut remarks = String::new();
        let results: HashMap<&str, _> = report.results.iter().map(|it| (it.rule.fixture.as_str(), it)).collect();
        for (index, (entry, mut table)) in self.entries.iter().zip(tables.into_iter().flatten()).enumerate() {
            let result = if entry.covers(&entry.fixture, system) { results.get(entry.fixture.as_str()) } else { None };
            let is_race = result.is_some_and(|result| result.intermittent.is_some() && !result.is_blocked());
            if is_race && !entry.is_intermittent {
                table["intermittent"] = value(true);
            }
            if let Some(result) = result.filter(|result| result.status == Status::Fail) {
                // A race, or a finding on another system, may be among the old keys and not among this run's.
                let may_hold_more = entry.is_intermittent || is_race || entry.system.is_none() && !others.is_empty();
                let kept = if may_hold_more { entry.findings.as_ref() } else { None }.into_iter().flatten();
                if entry.findings.is_some() || entry.system.is_some() || others.is_empty() {
                    replace(&mut table["findings"], listed(&kept.chain(&result.findings).cloned().collect()));
                }
            }
            let is_outdated =
                result.is_some_and(|result| result.status == Status::Pass) && !is_race && !entry.is_intermittent;
            if is_outdated || index == 0 {
                remarks += &take_remarks(&mut table);
            }
            match (is_outdated, &entry.system) {
                (false, _) => failures.push(table),
                (true, Some(_)) => {}
                // It still stands for the other systems.
                (true, None) => failures.extend(others.iter().map(|&other| {
                    let mut narrowed = table.clone();
                    narrowed["system"] = value(other);
                    narrowed
                })),
            }
        }
        let known = self.known(system);
        for result in report.with_status(Status::Fail) {
            let fixture = &result.rule.fixture;
            if !known.0.contains_key(fixture) {
                let mut table = Table::new();
                table["fixture"] = value(fixture);
                if !others.is_empty() {
                    table["system"] = value(system);
                }
                if result.intermittent.is_some() {
                    table["intermittent"] = value(true);
                }
                table["findings"] = value(listed(&result.findings.iter().cloned().collect()));
                failures.push(table);
            }
        }
        failures.sort_by_cached_key(|table| {
            ["fixture", "system"].map(|key| table.get(key).and_then(Item::as_str).map(str::to_owned))
        });

        // A rule that this run left out or could not judge is not newer than the file.
        let is_first = self.seen.is_empty();
        let seen = self.seen.entry(system.clone()).or_default();
        let unjudged = report.with_status(Status::Error).map(|result| &result.rule);
        let listed_at_first = if is_first { rules } else { &[] };
        let keys = unjudged.chain(listed_at_first.iter().copied()).map(key_of);
        seen.other.extend(keys.filter(|key| !seen.passed.contains(key)));
        for list in [&mut seen.passed, &mut seen.other] {
            list.retain(|key| results.get(id_in(key)).is_none_or(|it| it.status == Status::Error));
        }
        for result in report.results.iter().filter(|result| result.status != Status::Error) {
            if result.status == Status::Pass { &mut seen.passed } else { &mut seen.other }.insert(key_of(&result.rule));
        }
        let outside = report.suite.packs.iter().filter(|pack| pack.name != BUILTIN);
        self.packs.extend(outside.map(|pack| (pack.name.clone(), pack.sha256.clone())));
        self.write(failures, &remarks)
    }

    fn write(mut self, mut failures: Vec<Table>, remarks: &str) -> String {
        let document = &mut self.document;
        let is_new = document.is_empty() && self.entries.is_empty();
        let has_heading = document.contains_key("format");
        document.entry("format").or_insert(value(FORMAT));
        replace(&mut document["systems"], Array::from_iter(self.seen.keys()));
        for (name, sha256) in &self.packs {
            // Dotted keys give each pack a line of its own, above the tables.
            let mut dotted = Table::new();
            dotted.set_dotted(true);
            if let Some(packs) = document.entry("packs").or_insert(Item::Table(dotted)).as_table_like_mut() {
                let mut hash = Value::from(format!("{SHA256}{sha256}"));
                let noted = packs.entry(name).or_insert(Item::None);
                *hash.decor_mut() = noted.as_value().map(|old| old.decor().clone()).unwrap_or_default();
                *noted = Item::Value(hash);
            }
        }
        // Tables are written in the order of these positions, whatever their order in the tree.
        let mut position = 1 << 20;
        let mut place = |table: &mut Table| {
            position += 1;
            table.set_position(Some(position));
        };
        failures.iter_mut().for_each(&mut place);
        document["failure"] = Item::ArrayOfTables(ArrayOfTables::from_iter(failures));
        let mut all = document.remove("seen").and_then(|item| item.into_table().ok()).unwrap_or_default();
        let is_first = all.is_empty();
        all.set_implicit(true);
        for (system, seen) in &self.seen {
            let mut table = all.remove(system).and_then(|item| item.into_table().ok()).unwrap_or_default();
            if is_first {
                table.decor_mut().set_prefix(ABOVE_SEEN);
            }
            replace(&mut table["passed"], wrapped(&seen.passed));
            replace(&mut table["other"], wrapped(&seen.other));
            place(&mut table);
            all[system] = Item::Table(table);
        }
        document["seen"] = Item::Table(all);
        let mut text = format!("{}{document}", if is_new { HEADING } else { "" });
        if !remarks.is_empty() {
            let above_tables = if has_heading { text.find("\n\n").map_or(0, |blank| blank + 2) } else { 0 };
            text.insert_str(above_tables, remarks);
        }
        if self.has_crlf { text.replace('\n', "\r\n") } else { text }
    }
}
