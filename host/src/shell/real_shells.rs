//! Property tests of the quoting for cmd and PowerShell, against those shells.

use std::process::{Command, Stdio};
use std::{env, fs};

use proptest::prelude::*;
use proptest::test_runner::TestRunner;

use super::{Form, Invocation, Word, write};
use crate::model::declares::Dialect;
use crate::os;

/// Set when the test is itself the program that the shell starts. It names the file for its arguments.
const ARGUMENTS_TO: &str = "SHELL_CONTRACT_ARGUMENTS_TO";
/// Every sign, and no letters that spell a command.
const TEXT: &str = "[qzj0 -/:-@\\[-`{-~\t\né日😀‘’“”]{0,10}";

/// Has the shell start this test again with awkward arguments, and compares what arrives.
fn check_words(test: &str, shell: impl FnOnce() -> Option<String>, dialect: Dialect) {
    if let Some(file) = env::var_os(ARGUMENTS_TO) {
        let words: Vec<String> = env::args().skip_while(|word| word != "--").skip(1).collect();
        return fs::write(file, serde_json::to_vec(&words).unwrap()).unwrap();
    }
    let Some(shell) = shell() else { return };
    let program = env::current_exe().unwrap().display().to_string();
    let run = |words: Vec<Word>| {
        let own = ["--exact", &format!("shell::real_shells::{test}"), "--"].map(|word| Word::Quoted(word.into()));
        write(
            &Form::Run(Invocation { program: program.clone(), arguments: own.into_iter().chain(words).collect() }),
            dialect,
        )
    };
    let property = |mut texts: Vec<String>| {
        texts.retain(|text| run(vec![Word::Quoted(text.clone())]).is_ok());
        let kinds = [Word::Quoted as fn(String) -> Word, Word::DoubleQuoted, Word::Escaped];
        let text =
            run(texts.iter().flat_map(|text| kinds.map(|kind| kind(text.clone()))).collect()).unwrap().to_string();
        let expected: Vec<String> = texts.iter().flat_map(|text| kinds.map(|_| text.clone())).collect();
        prop_assert!(texts.len() > 10);
        prop_assert_eq!(arguments_from(&shell, dialect, &text), Some(expected), "{}", text);
        Ok(())
    };
    let config = ProptestConfig { cases: 8, max_shrink_iters: 0, ..crate::seeded() };
    TestRunner::new(config).run(&prop::collection::vec(TEXT, 60), property).unwrap();
}

fn arguments_from(shell: &str, dialect: Dialect, text: &str) -> Option<Vec<String>> {
    let folder = tempfile::tempdir().unwrap();
    let (file, mut command) = (folder.path().join("arguments"), Command::new(shell));
    os::command::shell_arguments(&mut command, dialect, text);
    command.envs(os::host::scratch_variables(folder.path(), folder.path())).env(ARGUMENTS_TO, &file);
    command.current_dir(&folder).stdin(Stdio::null()).output().unwrap();
    serde_json::from_slice(&fs::read(file).ok()?).ok()
}

#[test]
#[cfg_attr(not(target_os = "windows"), ignore = "only Windows has cmd")]
fn cmd_reads_every_word_as_written() {
    check_words("cmd_reads_every_word_as_written", || Some("cmd".into()), Dialect::Cmd);
}

#[test]
fn powershell_reads_every_word_as_written() {
    let pwsh = || {
        let installed = concat!(env!("CARGO_MANIFEST_DIR"), "/target/tools/shells/bin/pwsh");
        let places = env::var("SHELL_CONTRACT_PWSH").into_iter().chain([installed.into(), "pwsh".into()]);
        let found = places.filter_map(|place| which::which(place).ok()).map(|path| path.display().to_string()).next();
        if found.is_none() {
            let message = "NOT RUN: this test needs PowerShell 7, which `.ci/tools` installs.\n";
            assert!(env::var_os("CI").is_none(), "{message}");
            std::io::Write::write_all(&mut std::io::stderr(), message.as_bytes()).unwrap();
        }
        found
    };
    check_words("powershell_reads_every_word_as_written", pwsh, Dialect::Powershell);
}
