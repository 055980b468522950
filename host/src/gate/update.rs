//! Rewrites a baseline to match a run, keeping what its owner wrote.

use std::collections::BTreeSet;

use toml_edit::{Array, ArrayOfTables, Item, Table, value};

use super::baseline::{Baseline, FORMAT, id_in, key_of};
use crate::model::report::{Report, Status};

const HEADING: &str = "\
# The failures that `shell-contract run --baseline` lets pass. Under a `[[failure]]` you may add
# `reason = \"...\"`, which reports show, and `system = \"linux\"` (or \"macos\" or \"windows\").
# `--update-baseline` keeps reasons and comments.
";
const ABOVE_SEEN: &str = "\n# How every rule stood. This shows which rules are newer, and which no longer apply.\n";
const WIDTH: usize = 110;

/// Several to a line, to keep the file short.
fn wrapped(keys: &BTreeSet<String>) -> Item {
    let (mut list, mut column) = (Array::from_iter(keys), WIDTH);
    for (key, item) in keys.iter().zip(list.iter_mut()) {
        let breaks = column + key.len() + 4 > WIDTH;
        column = if breaks { 0 } else { column } + key.len() + 4;
        item.decor_mut().set_prefix(if breaks { "\n  " } else { " " });
    }
    list.set_trailing_comma(!keys.is_empty());
    list.set_trailing(if keys.is_empty() { "" } else { "\n" });
    value(list)
}

impl Baseline {
    /// The file's new text. A rule that was not judged keeps its entry.
    pub fn updated(mut self, report: &Report) -> String {
        let system = &report.system.os;
        let tables = self.document.remove("failure").and_then(|item| item.into_array_of_tables().ok());
        let mut failures: Vec<Table> = Vec::new();
        let status_of =
            |id: &str| report.results.iter().find(|result| result.rule.fixture == id).map(|result| result.status);
        let others: Vec<&String> = self.seen.keys().filter(|other| *other != system).collect();
        for (entry, table) in self.entries.iter().zip(tables.into_iter().flatten()) {
            let is_outdated = entry.covers(&entry.fixture, system)
                && matches!(status_of(&entry.fixture), Some(Status::Pass | Status::Unsupported));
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
        for result in report.with_status(Status::Fail) {
            let fixture = &result.rule.fixture;
            if !self.entries.iter().any(|entry| entry.covers(fixture, system)) {
                let mut table = Table::new();
                table["fixture"] = value(fixture);
                if !others.is_empty() {
                    table["system"] = value(system);
                }
                failures.push(table);
            }
        }
        failures.sort_by_key(|table| {
            ["fixture", "system"].map(|key| table.get(key).and_then(Item::as_str).map(str::to_owned))
        });

        let seen = self.seen.entry(system.clone()).or_default();
        for result in report.results.iter().filter(|result| result.status != Status::Error) {
            for list in [&mut seen.passed, &mut seen.other] {
                list.retain(|key| id_in(key) != result.rule.fixture);
            }
            if result.status == Status::Pass { &mut seen.passed } else { &mut seen.other }.insert(key_of(&result.rule));
        }
        self.write(failures)
    }

    fn write(mut self, mut failures: Vec<Table>) -> String {
        let document = &mut self.document;
        let is_new = document.is_empty() && self.entries.is_empty();
        document.entry("format").or_insert(value(FORMAT));
        let decor = document.get("systems").and_then(Item::as_value).map(|old| old.decor().clone());
        document["systems"] = value(Array::from_iter(self.seen.keys()));
        if let Some((new, decor)) = document["systems"].as_value_mut().zip(decor) {
            *new.decor_mut() = decor;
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
            (table["passed"], table["other"]) = (wrapped(&seen.passed), wrapped(&seen.other));
            place(&mut table);
            all[system] = Item::Table(table);
        }
        document["seen"] = Item::Table(all);
        let text = format!("{}{document}", if is_new { HEADING } else { "" });
        if self.has_crlf { text.replace('\n', "\r\n") } else { text }
    }
}
