//! The user's machine: start-up files, odd folders and locales. Reading the start-up files and not reading them are both right.

use crate::arrange::*;
use crate::generator::Vocabulary;
use crate::sdk::*;

/// On a machine with one of these, a correct runner may be unable to run anything.
const HOSTILE: [&str; 3] = ["exits-early", "execs-shell", "missing-shell"];
/// The fixed set deals the other quirks out among this many machines.
const MACHINES: usize = 2;

pub fn rules() -> Vec<Rule> {
    topic("The user's machine", [no_false_success(), user_machines()])
}

fn no_false_success() -> Rule {
    must(
        "no-false-success",
        "A command that could not be run gets an error or a failure, promptly, and never a success.",
    )
    .because("The model would go on as if the tests had passed.")
    .likely("A start-up file ends the shell, or there is no shell, and the runner does not notice.")
    .fix("Do not read start-up files, or check that the shell got as far as the command. Handle a spawn that fails.")
    .builds_on(&["plain-commands-work", "exit-code"])
    .each(&HOSTILE.map(|quirk| (quirk, quirk)), |quirk| {
        not_on_windows("such start-up files");
        on_machine(quirk);
        let command = probe("the command").print(token());
        let call = run(command);
        expect(call.returns());
        if !holds(command.starts()) {
            check_status(call, "wrong-status", "a command that never ran is not reported as a success", |answer| {
                answer.error.is_some() || answer.status != Some(Status::Done)
            });
            unsupported("the command could not be run there, and the runner said so");
        }
    })
}

fn works_on_chosen_machine(share: usize) {
    not_on_windows("such start-up files");
    let mut quirks = names("machine");
    // Other rules are about a login shell of another language, and about a start-up file that changes folder.
    quirks
        .retain(|quirk| ![&HOSTILE[..], &["foreign-login-shell", "changes-folder"]].concat().contains(&quirk.as_str()));
    suggest(&(0..quirks.len()).map(|index| if index % MACHINES == share { 2 } else { 0 }).collect::<Vec<_>>());
    quirks.iter().filter(|_| choose(3) == 2).for_each(|quirk| on_machine(quirk));
    let has_named_shell = matches!(declared().shell, Dialect::Bash | Dialect::Zsh) && runner_declares("shell");
    for code in [0, 3, 0] {
        let text = token();
        let command = probe("the command").print(text).exit(code);
        let call = run(if has_named_shell { command.in_dialect() } else { command.into() });
        expect(command.starts());
        expect(call.shows(text));
        expect_exit_if_told(call, code);
    }
    for way in ["job", "ampersand"] {
        compare(say("witness", [], &["plain", "single"]), &[way, "timeout"]);
    }
    suggest(&[0]);
    Vocabulary::of_runner().compare_calls(8);
}

fn user_machines() -> Rule {
    let rule = must(
        "user-machines",
        "Plain commands work whatever the user's start-up files, folders and locale are like.",
    )
    .because("No user has a clean machine, and the runner's author has only tried their own.")
    .likely("The runner's wrapper runs among the user's options and functions, holds a path unquoted, or follows `SHELL`.")
    .fix("Keep the wrapper out of the user's shell, or call its programs with `command`. Quote every path, and name the shell.")
    .owns(&["not-started machine generated", "no-reply machine generated", "never-ends machine generated", "changed-command machine generated", "changed-output machine generated", "changed-status machine generated", "changed-state machine generated"]).revision(2)
    .builds_on(&["no-false-success", "ampersand-as-promised", "plain-commands-work", "both-streams", "exit-code", "rc-files", "prompt-change", "path-kept", "shell-dialect", "cwd-beats-rc", "everyday-commands", "everyday-output", "everyday-status", "everyday-inherited"]);
    (0..MACHINES).fold(rule, |rule, share| {
        rule.scenario(&format!("machine {}", share + 1), move || works_on_chosen_machine(share))
    })
}
