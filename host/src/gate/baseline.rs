//! A baseline: the failures that a team lives with, and how every rule stood when it was written.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use toml_edit::{Document, DocumentMut, Item, TableLike};

use crate::model::finding_key::Known;
use crate::model::redaction::Redactor;
use crate::model::report::{Report, Rule, Standing, Status, Versus};
use crate::model::text::{self, suggestion};
use crate::saved::line_at;

pub(super) const FORMAT: i64 = 1;
/// What stands before a pack's hash.
pub(super) const SHA256: &str = "sha256:";
const SYSTEMS: [&str; 3] = ["linux", "macos", "windows"];

#[derive(Default)]
pub struct Baseline {
    /// The file as its owner wrote it, comments and all.
    pub(super) document: DocumentMut,
    pub(super) entries: Vec<Entry>,
    pub(super) seen: BTreeMap<String, Seen>,
    /// The hash of each outside pack, by its name.
    pub(super) packs: BTreeMap<String, String>,
    pub(super) has_crlf: bool,
    text: String,
}

pub(super) struct Entry {
    pub fixture: String,
    pub system: Option<String>,
    /// A race, which may pass or fail.
    pub is_intermittent: bool,
    /// The keys of the findings that it excuses. Without them it excuses every one.
    pub findings: Option<BTreeSet<String>>,
    reason: Option<String>,
    /// Where it is in the file's text.
    offset: usize,
}

/// The rules that were judged on one system, each as `id`, or as `id@revision` after its first.
#[derive(Default)]
pub(super) struct Seen {
    pub passed: BTreeSet<String>,
    pub other: BTreeSet<String>,
}

pub(super) fn key_of(rule: &Rule) -> String {
    if rule.revision == 1 { rule.fixture.clone() } else { format!("{}@{}", rule.fixture, rule.revision) }
}

pub(super) fn id_in(key: &str) -> &str {
    key.split('@').next().unwrap_or(key)
}

fn pack_of(id: &str) -> Option<&str> {
    id.split_once('/').map(|(pack, _)| pack)
}

impl Entry {
    pub fn covers(&self, fixture: &str, system: &str) -> bool {
        self.fixture == fixture && self.system.as_ref().is_none_or(|only| only == system)
    }
}

struct Source<'a>(&'a str);

impl Source<'_> {
    fn line(&self, span: Option<std::ops::Range<usize>>) -> usize {
        line_at(self.0, span.map_or(0, |span| span.start))
    }

    fn wrong<T>(&self, item: &Item, problem: impl std::fmt::Display) -> Result<T, String> {
        Err(format!("line {}: {problem}", self.line(item.span())))
    }

    fn text(&self, table: &dyn TableLike, key: &str) -> Result<Option<String>, String> {
        let read = |item: &Item| {
            item.as_str()
                .map_or_else(|| self.wrong(item, format!("`{key}` must be text in quotes")), |text| Ok(text.into()))
        };
        table.get(key).map(read).transpose()
    }

    fn list(&self, item: &Item, key: &str) -> Result<BTreeSet<String>, String> {
        let texts =
            item.as_array().and_then(|list| list.iter().map(|value| value.as_str().map(str::to_owned)).collect());
        texts.map_or_else(|| self.wrong(item, format!("`{key}` must be a list of texts in quotes")), Ok)
    }

    /// A file from before hashes were noted may use the key for something of its owner's.
    fn hashes(item: Option<&Item>) -> BTreeMap<String, String> {
        let entries = item.and_then(Item::as_table_like).into_iter().flat_map(TableLike::iter);
        let hash = |item: &Item| Some(item.as_str()?.strip_prefix(SHA256)?.to_ascii_lowercase());
        entries.filter_map(|(name, item)| Some((name.to_owned(), hash(item)?))).collect()
    }

    fn entry(&self, table: &toml_edit::Table) -> Result<Entry, String> {
        let span = table.get("fixture").map_or(table.span(), Item::span);
        let fixture = self
            .text(table, "fixture")?
            .ok_or_else(|| format!("line {}: a `[[failure]]` needs `fixture = \"ID\"`", self.line(span.clone())))?;
        // Other keys are left alone, but a misspelt `system` would excuse the failure everywhere.
        let is_near = |key: &str| {
            key != "system" && (["os", "platform"].contains(&key) || strsim::levenshtein(key, "system") <= 2)
        };
        if let Some((key, item)) = table.iter().find(|(key, _)| is_near(key)) {
            return self.wrong(
                item,
                format!("a failure has no `{key}`. Write `system = \"NAME\"`, with one entry for each system"),
            );
        }
        let system = self.text(table, "system")?;
        if let Some(unknown) = system.as_ref().filter(|system| !SYSTEMS.contains(&system.as_str())) {
            return self.wrong(
                &table["system"],
                format!("there is no system `{unknown}`. Write one of: {}", SYSTEMS.join(", ")),
            );
        }
        let is_intermittent = match table.get("intermittent") {
            None => false,
            Some(item) => item
                .as_bool()
                .map_or_else(|| self.wrong(item, "`intermittent` must be true or false, with no quotes"), Ok)?,
        };
        // A file from before findings were listed may use the key for a note of its owner's.
        let findings =
            table.get("findings").filter(|item| item.is_array()).map(|item| self.list(item, "findings")).transpose()?;
        let offset = span.map_or(0, |span| span.start);
        Ok(Entry { fixture, system, is_intermittent, findings, reason: self.text(table, "reason")?, offset })
    }
}

impl Baseline {
    /// An error gives the place and the cause.
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.trim_start().starts_with('{') {
            return Err("it is JSON, and a baseline is TOML. Name a new file, with --update-baseline".into());
        }
        let unix_text = text.replace("\r\n", "\n");
        let source = Source(&unix_text);
        let document = Document::parse(unix_text.clone()).map_err(|error| {
            let line = source.line(error.span());
            format!("line {line}: {}. It is cut short, or is not TOML: mend it, or restore it", error.message())
        })?;
        match document.get("format") {
            Some(format) if format.as_integer() == Some(FORMAT) => {}
            Some(format) if format.as_integer() > Some(FORMAT) => {
                return source.wrong(
                    format,
                    format!("its format is newer than {FORMAT}, which this version reads. Upgrade shell-contract"),
                );
            }
            None if document.contains_key("failure") => {}
            _ => {
                return Err(format!(
                    "line 1: it is not a baseline, which starts with `format = {FORMAT}`. Name another file"
                ));
            }
        }
        let entries = match document.get("failure") {
            None => Vec::new(),
            Some(Item::ArrayOfTables(tables)) => {
                tables.iter().map(|table| source.entry(table)).collect::<Result<_, _>>()?
            }
            Some(other) => return source.wrong(other, "write each known failure under a line `[[failure]]`"),
        };
        let mut seen = BTreeMap::new();
        // The list at the top is what shows that the tables at the end are missing.
        for system in document.get("systems").map(|list| source.list(list, "systems")).transpose()?.unwrap_or_default()
        {
            let list = |key: &str| match document.get("seen").and_then(|seen| seen.get(&system)?.get(key)) {
                Some(list) => source.list(list, key),
                None => Err(format!(
                    "line {}: it is cut short: `[seen.{system}]` has no `{key}`. Restore the file, or take \"{system}\" out of `systems`",
                    unix_text.lines().count()
                )),
            };
            let lists = Seen { passed: list("passed")?, other: list("other")? };
            seen.insert(system, lists);
        }
        let packs = Source::hashes(document.get("packs"));
        Ok(Self {
            document: document.into_mut(),
            entries,
            seen,
            packs,
            has_crlf: text.contains("\r\n"),
            text: unix_text,
        })
    }

    fn all_seen(&self) -> impl Iterator<Item = &String> {
        self.seen.values().flat_map(|seen| seen.passed.iter().chain(&seen.other))
    }

    /// Finds an entry for a rule that there has never been. `rules` are all those of the loaded packs.
    pub fn check_ids(&self, rules: &[&Rule]) -> Result<(), String> {
        let ids: HashSet<&str> = rules.iter().map(|rule| rule.fixture.as_str()).collect();
        let packs: HashSet<_> = ids.iter().map(|id| pack_of(id)).collect();
        let seen: HashSet<&str> = self.all_seen().map(|key| id_in(key)).collect();
        let is_misspelt = |id: &str| packs.contains(&pack_of(id)) && !ids.contains(id) && !seen.contains(id);
        self.entries.iter().find(|entry| is_misspelt(&entry.fixture)).map_or(
            Ok(()),
            |Entry { fixture, offset, .. }| {
                let (line, hint) = (line_at(&self.text, *offset), suggestion(fixture, ids.iter().copied()));
                Err(format!("line {line}: there is no fixture `{fixture}`{hint}"))
            },
        )
    }

    fn entries_for<'a>(&'a self, system: &'a str) -> impl DoubleEndedIterator<Item = &'a Entry> {
        self.entries.iter().filter(move |entry| entry.covers(&entry.fixture, system))
    }

    /// The findings that it excuses on this system.
    pub fn known(&self, system: &str) -> Known {
        let mut known = Known::default();
        for Entry { fixture, findings, .. } in self.entries_for(system) {
            match (known.0.entry(fixture.clone()).or_insert(Some(HashSet::new())), findings) {
                (Some(keys), Some(more)) => keys.extend(more.iter().cloned()),
                (keys, _) => *keys = None,
            }
        }
        known
    }

    /// Notes in each result how it stands to the baseline, where that is of interest.
    pub fn judge(&self, report: &mut Report) {
        for pack in &mut report.suite.packs {
            let noted = self.packs.get(&pack.name).filter(|noted| **noted != pack.sha256);
            pack.baseline_sha256 = noted.map(|noted| text::line(noted, 100));
        }
        let system = report.system.os.as_str();
        let mut redactor = Redactor::default();
        redactor.hide_home();
        let entries: HashMap<&str, &Entry> =
            self.entries_for(system).rev().map(|entry| (entry.fixture.as_str(), entry)).collect();
        let (known, all_seen) = (self.known(system), self.all_seen().collect::<HashSet<_>>());
        // An entry with no findings excuses its rule whole, and so also whatever that rule blocks.
        let is_held_to_its_findings =
            |id: &String| entries.get(id.as_str()).is_some_and(|it| !it.is_intermittent && it.findings.is_some());
        for result in &mut report.results {
            let (id, key) = (result.rule.fixture.as_str(), key_of(&result.rule));
            let entry = entries.get(id);
            let is_newer = !all_seen.is_empty() && !all_seen.contains(&key);
            // A system that the file has not seen is held to what passed on all that it has.
            let passed = |seen: &Seen| seen.passed.contains(&key);
            let has_passed =
                self.seen.get(system).map_or_else(|| !self.seen.is_empty() && self.seen.values().all(passed), passed);
            let standing = match (result.status, entry) {
                (Status::Fail, Some(_)) if result.findings.iter().all(|key| known.excuses(id, key)) => Standing::Known,
                (Status::Fail, _) => Standing::New,
                (Status::Pass, Some(entry)) if entry.is_intermittent || result.failed_once() => continue,
                (Status::Error, _) => continue,
                _ if is_newer => Standing::Newer,
                (Status::Pass, Some(_)) => Standing::Fixed,
                // A race blocks whichever rule it happens to hit, and a difference from the shell is listed under its own rule.
                _ if result.is_blocked() && (result.intermittent.is_some() || result.is_generated()) => continue,
                _ if result.is_blocked() && !result.blocked_by.iter().all(is_held_to_its_findings) => continue,
                (Status::Unsupported, _) if has_passed => Standing::Lost,
                _ => continue,
            };
            let reason = if standing == Standing::New { None } else { entry.and_then(|it| it.reason.as_ref()) };
            let reason = reason.map(|reason| text::line(&redactor.apply(reason), 1000));
            result.baseline = Some(Versus { standing, reason: reason.filter(|reason| !reason.is_empty()) });
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const WHOLE: &str = "format = 1\nsystems = [\"linux\"]\n\n[[failure]]\nfixture = \"a\"\nreason = \"é\"\n\n[seen.linux]\npassed = [\"b\"]\nother = [\"a\"]";

    #[test]
    fn a_cut_anywhere_after_the_heading_is_noticed() {
        assert_eq!(Baseline::parse(WHOLE).map(|baseline| baseline.entries.len()), Ok(1));
        for (end, _) in WHOLE.char_indices().skip("format = 1\ns".len()) {
            assert!(Baseline::parse(&WHOLE[..end]).is_err_and(|problem| problem.starts_with("line ")), "{end}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_damaged_baseline_is_read_or_refused_with_its_place(at: prop::sample::Index, damage in "[\\]\\[\"=.,#\n\r0-9a-z é]{0,3}") {
            let at = WHOLE.floor_char_boundary(at.index(WHOLE.len()));
            let damaged = format!("{}{damage}{}", &WHOLE[..at], &WHOLE[WHOLE.ceil_char_boundary(at + 1)..]);
            prop_assert!(Baseline::parse(&damaged).err().is_none_or(|problem| problem.starts_with("line ")));
        }
    }
}
