//! The start-up files that a preset puts in a runner's scratch home.

use std::io;

use crate::model::contract::runner::Preset;
use crate::scratch::Scratch;

const PROFILES: &[&str] = &[".profile", ".bash_profile", ".zprofile"];
const ALL: &[&str] = &[".profile", ".bash_profile", ".zprofile", ".bashrc", ".zshrc"];

const NOISY: &str = r#"echo 'Welcome back.'
[ -t 0 ] || read -r _answer
set -C
_private_cd() { \cd "$@"; }
alias cd=_private_cd
"#;
const FANCY_PROMPT: &str = r#"PS1="$(printf '\033[1;32m')demo $(printf '\033[0m\n\342\235\257') "
PROMPT_COMMAND='printf "\033]0;demo\007"'
"#;

pub fn install(preset: Preset, home: &Scratch) -> io::Result<()> {
    let (files, text) = match preset {
        Preset::NoisyRc => (ALL, NOISY),
        Preset::RcChangesFolder => (ALL, "cd \"$HOME\"\n"),
        Preset::ProfileResetsPath => (PROFILES, "export PATH=/usr/local/bin:/usr/bin:/bin\n"),
        Preset::FancyPrompt => (ALL, FANCY_PROMPT),
        Preset::Terminal | Preset::ForeignLoginShell => return Ok(()),
    };
    files.iter().try_for_each(|file| {
        let before = home.dir().read_to_string(file).unwrap_or_default();
        home.dir().write(file, before + text)
    })
}
