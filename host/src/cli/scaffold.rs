//! `new`: writes a project to start from.

use std::fs;
use std::path::Path;

use super::arguments::Language;
use super::console::Console;
use super::{Exit, Outcome};
use crate::shell::quote;

macro_rules! files {
    ($($folder:literal / $name:literal),+) => { &[$(($name, include_str!(concat!("../../", $folder, "/", $name)))),+] };
}

pub fn adapter(language: Language, folder: &Path) -> Outcome {
    let (files, program): (&[(&str, &str)], _) = match language {
        Language::Python => (
            files!["templates/python" / "adapter.py", "templates/python" / "tool.py", "shims" / "shell_contract.py"],
            "python3",
        ),
        Language::Js => (
            files!["templates/js" / "adapter.mjs", "templates/js" / "tool.mjs", "shims" / "shell_contract.mjs"],
            "node",
        ),
    };
    let name = folder.display();
    if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(format!("{name} is not empty, and nothing in it was changed. Name a new or empty folder"));
    }
    let write = || {
        fs::create_dir_all(folder)
            .and_then(|()| files.iter().try_for_each(|(file, text)| fs::write(folder.join(file), text)))
    };
    write().map_err(|error| format!("cannot write to {name}: {error}. Name a folder that you can create"))?;
    let adapter = quote(&folder.join(files[0].0).display().to_string());
    Console::default().say(&format!(
        "Wrote an adapter to {name}. It works as it is:\n\n    shell-contract run -- {program} {adapter}\n\nThen make {} call your own tool in place of {}.\n",
        files[0].0, files[1].0
    ));
    Ok(Exit::Conforms)
}
