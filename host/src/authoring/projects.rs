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
}

pub struct Project(Vec<(PathBuf, &'static [u8])>);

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
            SHIMS.iter().filter(|(name, _)| *name == library).map(|(name, text)| (name.into(), text.as_bytes()));
        Self(library.collect()).with(&TEMPLATES, template, "")
    }

    pub fn pack(language: PackLanguage) -> Self {
        let (template, sdk, sdk_place) = match language {
            PackLanguage::Rust => ("pack/rust", "rust", "src/sdk"),
            PackLanguage::Python => ("pack/python", "python", ""),
            PackLanguage::Js => ("pack/js", "ts", "sdk"),
            PackLanguage::Ts => ("pack/ts", "ts", "sdk"),
            PackLanguage::C => ("pack/c", "c", "sdk"),
        };
        Self(Vec::new()).with(&TEMPLATES, template, "").with(&SDKS, sdk, sdk_place).with(&WIT, "", "wit")
    }

    fn with(mut self, dir: &'static Dir<'_>, folder: &str, place: &str) -> Self {
        for file in files_in(dir) {
            let Ok(inside) = file.path().strip_prefix(folder) else { continue };
            // Under their real names, cargo and git would act on these inside this crate.
            let path = match inside.file_name().and_then(|name| name.to_str()) {
                Some("gitignore") => inside.with_file_name(".gitignore"),
                Some("Cargo.toml.in") => inside.with_extension(""),
                _ => inside.to_owned(),
            };
            self.0.push((Path::new(place).join(path), file.contents()));
        }
        self
    }

    pub fn write(&self, folder: &Path) -> Result<(), String> {
        let name = folder.display();
        if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(format!("{name} is not empty, and nothing in it was changed. Name a new or empty folder"));
        }
        let write = |(path, content): &(PathBuf, &[u8])| {
            let path = folder.join(path);
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            std::io::Write::write_all(&mut fs::File::create_new(path)?, content)
        };
        self.0
            .iter()
            .try_for_each(write)
            .map_err(|error| format!("cannot write to {name}: {error}. Name a folder that you can create"))
    }
}
