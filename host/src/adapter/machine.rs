//! The user's machine as an input: start-up files, folders and variables that a runner is started among.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use crate::model::contract::runner::Preset;
use crate::os;
use crate::scratch::Scratch;
use crate::shell::quote;

const PROFILES: &[&str] = &[".profile", ".bash_profile", ".zprofile"];
const ALL: &[&str] = &[".profile", ".bash_profile", ".zprofile", ".bashrc", ".zshrc"];
const SHELLS: [&str; 6] = ["sh", "bash", "dash", "zsh", "ash", "ksh"];

/// One way in which real machines differ from a clean one. Start-up files get them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString, strum::EnumIter)]
#[strum(serialize_all = "kebab-case")]
pub enum Quirk {
    Banner,
    ReadsStdin,
    Noclobber,
    Nounset,
    CdAlias,
    Aliases,
    Functions,
    HiddenPrograms,
    PromptHook,
    ExitTrap,
    ChangesFolder,
    ResetsPath,
    ReturnsEarly,
    AwkwardHome,
    AwkwardPath,
    CLocale,
    MissingLocale,
    PosixLoginShell,
    ForeignLoginShell,
    ExitsEarly,
    ExecsShell,
    MissingShell,
}

#[derive(Clone, Debug, Default)]
pub struct Machine {
    pub has_terminal: bool,
    /// The runner is no fork, so it shares nothing that an import chose at random.
    pub has_own_import: bool,
    pub quirks: std::collections::BTreeSet<Quirk>,
}

impl Quirk {
    /// A correct runner may be unable to run any command there, and then says so.
    pub fn may_stop_commands(self) -> bool {
        self >= Self::ForeignLoginShell
    }

    /// What it adds to which start-up files. Nothing here writes a file.
    pub fn start_up_text(self) -> Option<(&'static [&'static str], &'static str)> {
        let text = match self {
            Self::Banner => "echo 'Welcome back.'\n",
            Self::ReadsStdin => "[ -t 0 ] || read -r _answer\n",
            Self::Noclobber => "set -C\n",
            Self::Nounset => "set -u\n",
            Self::CdAlias => "_private_cd() { \\cd \"$@\"; }\nalias cd=_private_cd\n",
            Self::Aliases => "alias ..='cd ..' say='echo \"it'\\''s\"' lines='echo a\necho b' ls='ls -F' rm='rm -i'\n",
            Self::Functions => concat!(
                "_note() {\n  cat <<'EOF'\n}\nEOF\n}\n",
                "_kind() ( case ${1-} in (a|b) echo '#' ;; esac )\n",
                "if [ -n \"${BASH_VERSION-}\" ]; then\n  shopt -s extglob\n",
                "  eval 'git-short() { case ${1-} in +(a|b)) : ;; esac; }; export -f _kind'\nfi\n",
            ),
            Self::HiddenPrograms => "cat() { command cat -n \"$@\"; }\ngrep() { command grep -n \"$@\"; }\n",
            Self::PromptHook => concat!(
                "PS1=\"$(printf '\\033[1;32m')demo $(printf '\\033[0m\\n\\342\\235\\257') \"\n",
                "PROMPT_COMMAND='printf \"\\033]0;demo\\007\"'\n",
            ),
            Self::ExitTrap => "trap 'echo Goodbye.' EXIT\n",
            Self::ChangesFolder => "cd \"$HOME\"\n",
            Self::ResetsPath => return Some((PROFILES, "export PATH=/usr/local/bin:/usr/bin:/bin\n")),
            Self::ReturnsEarly => "case $- in *i*) ;; *) return 1 ;; esac\n",
            Self::ExitsEarly => "case $- in *i*) ;; *) exit ;; esac\n",
            Self::ExecsShell => return Some((PROFILES, "exec /bin/sh\n")),
            _ => return None,
        };
        Some((ALL, text))
    }

    /// Its start-up text, if a shell that has read that gives some everyday command another result.
    pub fn changing_results(self) -> Option<&'static str> {
        let changes =
            matches!(self, Self::ReadsStdin | Self::Noclobber | Self::Nounset | Self::Aliases | Self::HiddenPrograms);
        if changes { Some(self.start_up_text()?.1) } else { None }
    }

    pub fn variable(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::CLocale => Some(("LC_ALL", "C")),
            Self::MissingLocale => Some(("LC_ALL", "xx_XX.UTF-8")),
            Self::PosixLoginShell => Some(("SHELL", "/bin/sh")),
            _ => None,
        }
    }
}

/// The quirks that a preset stands for.
pub fn quirks_of(preset: Preset) -> &'static [Quirk] {
    match preset {
        Preset::Terminal => &[],
        Preset::NoisyRc => &[Quirk::Banner, Quirk::ReadsStdin, Quirk::Noclobber, Quirk::CdAlias],
        Preset::RcChangesFolder => &[Quirk::ChangesFolder],
        Preset::ProfileResetsPath => &[Quirk::ResetsPath],
        Preset::FancyPrompt => &[Quirk::PromptHook],
        Preset::ForeignLoginShell => &[Quirk::ForeignLoginShell],
    }
}

impl Machine {
    pub fn is_clean(&self) -> bool {
        !self.has_terminal && self.quirks.is_empty()
    }

    /// Makes the home folder, with its start-up files.
    pub fn home_in(&self, folder: &Scratch) -> io::Result<Scratch> {
        let home = folder.child(if self.quirks.contains(&Quirk::AwkwardHome) { "it's (my) hôme" } else { "home" })?;
        for (files, text) in self.quirks.iter().filter_map(|quirk| quirk.start_up_text()) {
            for file in files {
                home.dir().write(file, home.dir().read_to_string(file).unwrap_or_default() + text)?;
            }
        }
        Ok(home)
    }

    /// Changes a runner's variables. `foreign_shell` is a program that refuses `-c`.
    pub fn adjust(
        &self,
        variables: &mut BTreeMap<String, String>,
        folder: &Scratch,
        foreign_shell: &Path,
    ) -> io::Result<()> {
        variables.extend(
            self.quirks.iter().filter_map(|quirk| quirk.variable()).map(|(name, value)| (name.into(), value.into())),
        );
        if self.quirks.contains(&Quirk::ForeignLoginShell) {
            variables.insert("SHELL".into(), foreign_shell.display().to_string());
        }
        let Some(path) = variables.get_mut("PATH") else { return Ok(()) };
        let mut folders: Vec<PathBuf> = env::split_paths(path).collect();
        if self.quirks.contains(&Quirk::MissingShell) {
            folders = without_shells(folders, &folder.child("programs")?);
        }
        if self.quirks.contains(&Quirk::AwkwardPath) {
            folders.push(folder.join("Program Files (x86)").join("it's bin"));
        }
        *path = env::join_paths(folders).map_err(io::Error::other)?.to_string_lossy().into_owned();
        Ok(())
    }

    /// To follow what was observed.
    pub fn in_words(&self) -> String {
        let names: Vec<String> = self.quirks.iter().map(|quirk| format!("`{quirk}`")).collect();
        if names.is_empty() { String::new() } else { format!("; that was on a machine with {}", names.join(", ")) }
    }

    /// How a person sets such a machine up.
    pub fn plain_steps(&self) -> String {
        let step = |quirk: &Quirk| match (quirk.start_up_text(), quirk.variable()) {
            (Some((files, text)), _) => {
                format!("# In a scratch HOME, add this to {}:\n{}", files.join(", "), textwrap::indent(text, "#   "))
            }
            (_, Some((name, value))) => format!("# Start the runner with {name}={}.\n", quote(value)),
            _ => format!(
                "# Start the runner with {}.\n",
                match quirk {
                    Quirk::AwkwardHome => "a HOME that has a quote, brackets and spaces in its name",
                    Quirk::AwkwardPath => "a folder on PATH that has a quote, brackets and spaces in its name",
                    Quirk::MissingShell => "a PATH that has no shell on it",
                    _ => "SHELL set to fish",
                }
            ),
        };
        let terminal = self.has_terminal.then(|| "# Start the runner from a terminal.\n".to_owned());
        terminal.into_iter().chain(self.quirks.iter().map(step)).collect()
    }
}

/// Puts `links` in the place of the folders that hold a shell, and links all their other programs there.
fn without_shells(folders: Vec<PathBuf>, links: &Scratch) -> Vec<PathBuf> {
    let replaced = |folder: PathBuf| {
        if !SHELLS.iter().any(|shell| folder.join(shell).exists()) {
            return folder;
        }
        let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
        for entry in entries.filter(|entry| !SHELLS.iter().any(|shell| entry.file_name() == *shell)) {
            // An earlier folder may have a program of this name, which then stays.
            let _ = os::files::link_program(&entry.path(), &links.join(entry.file_name()));
        }
        links.path().to_owned()
    };
    folders.into_iter().map(replaced).collect()
}
