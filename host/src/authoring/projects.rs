//! The files of a new adapter or a new pack.

use std::fs;
use std::path::{Path, PathBuf};

use include_dir::{Dir, DirEntry, include_dir};

use crate::adapter::catalogue::SHIMS;

static TEMPLATES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/host/templates");
static SDKS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/guest-fixtures/sdk");
static WIT: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/wit");

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum AdapterLanguage {
    Python,
    Js,
    Rust,
    Go,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum PackLanguage {
    Rust,
    Python,
    Js,
    Ts,
    C,
    Go,
}

impl PackLanguage {
    /// The language of a project from `new pack`, by the file that its build starts from.
    pub fn of_project(folder: &Path) -> Result<Self, String> {
        let marks = [
            ("Cargo.toml", Self::Rust),
            ("build.py", Self::Python),
            ("go.mod", Self::Go),
            // A JavaScript project has the same SDK, and is built in the same way.
            ("package.json", Self::Ts),
            ("build_flags.txt", Self::C),
        ];
        let found = marks.into_iter().find(|(mark, _)| folder.join(mark).is_file() && folder.join("wit").is_dir());
        found.map(|(_, language)| language).ok_or_else(|| {
            format!(
                "{} is not a pack's project. `shell-contract new pack --lang LANGUAGE DIR` writes one",
                folder.display()
            )
        })
    }

    /// Its template, its SDK, and where the SDK goes in a project.
    fn folders(self) -> [&'static str; 3] {
        match self {
            Self::Rust => ["pack/rust", "rust", "src/sdk"],
            Self::Python => ["pack/python", "python", ""],
            Self::Js => ["pack/js", "ts", "sdk"],
            Self::Ts => ["pack/ts", "ts", "sdk"],
            Self::C => ["pack/c", "c", "sdk"],
            Self::Go => ["pack/go", "go", "sdk"],
        }
    }
}

/// The name that the templates give their pack.
pub const UNNAMED: &str = "my-pack";

pub struct Project(Vec<(PathBuf, Vec<u8>)>);

fn files_in(dir: &'static Dir<'_>) -> Vec<&'static include_dir::File<'static>> {
    let inside = |entry: &'static DirEntry<'_>| match entry {
        DirEntry::Dir(dir) if dir.path().ends_with("__pycache__") => Vec::new(),
        DirEntry::Dir(dir) => files_in(dir),
        DirEntry::File(file) => vec![file],
    };
    dir.entries().iter().flat_map(inside).collect()
}

impl Project {
    pub fn adapter(language: AdapterLanguage) -> Self {
        let (template, library) = match language {
            AdapterLanguage::Python => ("python", "shell_contract.py"),
            AdapterLanguage::Js => ("js", "shell_contract.mjs"),
            AdapterLanguage::Rust => ("rust", ""),
            AdapterLanguage::Go => ("go", ""),
        };
        let library =
            SHIMS.iter().filter(|(name, _)| *name == library).map(|(name, text)| (name.into(), text.as_bytes().into()));
        Self(library.collect()).with(&TEMPLATES, template, "")
    }

    pub fn pack(language: PackLanguage, name: &str) -> Self {
        let [template, ..] = language.folders();
        let mut project = Self(Vec::new()).with(&TEMPLATES, template, "");
        for (_, content) in &mut project.0 {
            *content = String::from_utf8_lossy(content).replace(UNNAMED, name).into_bytes();
        }
        project.0.extend(Self::sdk(language).0);
        project
    }

    /// The files of a pack's project that are not its author's.
    pub fn sdk(language: PackLanguage) -> Self {
        let [_, sdk, place] = language.folders();
        Self(Vec::new()).with(&SDKS, sdk, place).with(&WIT, "", "wit")
    }

    fn with(mut self, dir: &'static Dir<'_>, folder: &str, place: &str) -> Self {
        for file in files_in(dir) {
            let Ok(inside) = file.path().strip_prefix(folder) else { continue };
            // Under their real names, cargo and git would act on these inside this crate.
            let path = match inside.file_name().and_then(|name| name.to_str()) {
                Some("gitignore") => inside.with_file_name(".gitignore"),
                Some("Cargo.toml.in" | "go.mod.in") => inside.with_extension(""),
                _ => inside.to_owned(),
            };
            self.0.push((Path::new(place).join(path), file.contents().into()));
        }
        self
    }

    pub fn write(&self, folder: &Path) -> Result<(), String> {
        let name = folder.display();
        if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(format!("{name} is not empty, and nothing in it was changed. Name a new or empty folder"));
        }
        let write = |(path, content): &(PathBuf, Vec<u8>)| {
            let path = folder.join(path);
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            std::io::Write::write_all(&mut fs::File::create_new(path)?, content)
        };
        self.0
            .iter()
            .try_for_each(write)
            .map_err(|error| format!("cannot write to {name}: {error}. Name a folder that you can create"))
    }

    /// Writes the files that differ from those in the folder, and returns their names.
    pub fn update(&self, folder: &Path) -> Result<Vec<&Path>, String> {
        // A checkout may have changed the line ends.
        let differs = |(path, content): &&(PathBuf, Vec<u8>)| {
            !fs::read_to_string(folder.join(path))
                .is_ok_and(|old| old.lines().eq(String::from_utf8_lossy(content).lines()))
        };
        let outdated: Vec<_> = self.0.iter().filter(differs).collect();
        let is_link = |part: &Path| !part.as_os_str().is_empty() && folder.join(part).is_symlink();
        if let Some(link) = outdated.iter().flat_map(|(path, _)| path.ancestors()).find(|part| is_link(part)) {
            return Err(format!(
                "{} is a link, which may lead to files of your own, so nothing was changed. Remove it, and try again",
                folder.join(link).display()
            ));
        }
        for (path, content) in &outdated {
            let path = folder.join(path);
            fs::create_dir_all(path.parent().unwrap_or(folder))
                .and_then(|()| fs::write(&path, content))
                .map_err(|error| format!("cannot write {}: {error}. Put that right, and try again", path.display()))?;
        }
        Ok(outdated.iter().map(|(path, _)| path.as_path()).collect())
    }
}
