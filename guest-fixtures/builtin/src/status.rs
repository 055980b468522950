//! What the result says about how a command ended.

use crate::arrange::*;
use crate::sdk::*;

pub fn rules() -> Vec<Rule> {
    topic("Exit status", [exit_code(), signal_death(), missing_program(), not_executable(), spawn_failure()])
}

/// A result that the suite cannot read may still tell the two apart. One that is the same for both cannot.
fn expect_success_and_failure_to_differ(way: Way) {
    let [success, failure] = [0, 3].map(|code| {
        let command = probe("the command").print(token()).exit(code);
        let call = call(command).by(way).send();
        assume(command.starts());
        call.finish();
        call
    });
    if [success, failure].iter().all(|call| call.finish().status == Some(Status::Ended))
        && failure.figure("same-results") > 0
    {
        advise("The result holds only the output.", "Put the exit code in the result.");
        let expected = "a command that exits with 3 gets another result than one that exits with 0";
        failure.check("wrong-status failing", false, expected, "the two results were the same");
    }
}

fn exit_code() -> Rule {
    must("exit-code", "The result has the command's own exit code.")
        .because("It is the one sure sign of whether the command worked.")
        .likely("The code is a wrapper's, is reduced to success or failure, or is left out.")
        .fix("Save the status straight after the command, and return the number.")
        .seen_in(&["tontinton/maki#87", "anthropics/claude-code#90659"])
        .owns(&["wrong-status", "wrong-status failing"])
        .revision(2)
        .ways("", RUN_OR_JOB, |way| {
            expect_success_and_failure_to_differ(way);
            for (code, prints) in [(1, false), (0, true), (42, true), (0, false), (2, false), (127, true), (255, false)]
            {
                let command = probe("the command");
                let call = call(if prints { command.print(token()) } else { command }.exit(code)).by(way).send();
                // Some runners mention the code only when it is not 0.
                if code == 0 {
                    expect_exit_if_told(call, 0)
                } else {
                    expect(call.exits(code))
                }
                if code != 0 && call.finish().exit_code.is_none() {
                    check_status(call, "wrong-status", &format!("exit code {code}"), |_| false);
                }
            }
        })
}

fn signal_death() -> Rule {
    let signals = [("SIGKILL", Signal::Kill), ("SIGTERM", Signal::Terminate), ("SIGSEGV", Signal::Crash)];
    let dies = |way: Way, signal: Signal| {
        not_on_windows("death by a signal");
        let command = probe("the command").die(signal);
        let call = call(as_leader(command)).by(way).send();
        assume(command.starts());
        expect(call.returns());
        call.shown_by("no-success").shown_by("no-timeout");
        check_status(call, "wrong-status", "it is reported as a failure", |answer| {
            !matches!(answer.status, Some(Status::Done | Status::TimedOut))
        });
    };
    must("signal-death", "Death by a signal is reported promptly, and never as a success.")
        .because("A crash or the out-of-memory killer must not pass for a clean run.")
        .likely("There is no exit code then, and the missing value counts as 0 or as not yet ended.")
        .fix("Report the signal, or 128 plus its number.")
        .seen_in(&["earendil-works/pi#9577", "Kilo-Org/kilocode#12698"])
        .builds_on(&["exit-code"])
        .owns(&["wrong-status signal"])
        .owns(&["never-ends signal"])
        .each(&signals, move |signal| dies(Way::Foreground, signal))
        .ways("SIGKILL", &[Way::Job], move |way| dies(way, Signal::Kill))
}

fn missing_program() -> Rule {
    must(
        "missing-program",
        "A program that does not exist gives an error, or a failure and words that say so, and the runner goes on.",
    )
    .because("Models try tools that are not installed all the time.")
    .revision(2)
    .likely("The spawn's error is not handled, or is swallowed.")
    .fix("Return the shell's 127, or a `spawn` error.")
    .seen_in(&["generalaction/emdash#3196", "LodyAI/Lody#645"])
    .builds_on(&["both-streams", "exit-code"])
    .scenario("an unknown name", || {
        expect_failure_to_start("lost-output stderr", || Canned::MissingProgram.into());
    })
}

fn spawn_failure() -> Rule {
    must("spawn-failure", "A command that the system refuses to start gets a prompt answer, and the runner goes on.")
        .because("The error belongs to the model, which can correct the command.")
        .likely("This error of the spawn is not caught.")
        .fix("Catch them all, in Node also the child's `error` event, and return them as the call's result.")
        .seen_in(&["pydantic/pydantic-ai-harness#622", "generalaction/emdash#3196"])
        .owns(&["dead-runner unstarted"])
        .each(&[("a NUL in the command", false), ("a missing folder", true)], |by_folder| {
            only_if(!by_folder || declared().cwd_per_call, "the runner does not declare `cwdPerCall`");
            expect(runner_survives());
            warm_up();
            let draft =
                if by_folder { call(probe("the command")).cwd(Folder::missing()) } else { call(Canned::NulByte) };
            expect(draft.send().returns());
            expect_next_command_to_work();
        })
}

fn not_executable() -> Rule {
    must("not-executable", "A file that may not be executed gives an error, or a failure, and the runner goes on.")
        .because("Models write a script and run it, and forget `chmod`.")
        .likely("The error from the spawn is not the one that is handled, or the code 126 has a meaning of its own.")
        .fix("Return the shell's 126, or a `spawn` error.")
        .builds_on(&["exit-code", "missing-program"])
        .scenario("a file without the right to execute", || {
            // This form sends the shell's complaint nowhere, so only the code can say why.
            expect_failure_to_start("wrong-status failing", || say("not-executable", [], &[]));
        })
}

/// `kind` is that of the finding if the result does not say why.
fn expect_failure_to_start(kind: &str, command: fn() -> Command) {
    expect(runner_survives());
    warm_up();
    let call = run(command());
    expect(call.returns());
    check_status(call.shown_by("no-success"), "wrong-status failing", "a failure or an error", |answer| {
        answer.error.is_some() || answer.status == Some(Status::Failed)
    });
    let answer = call.finish();
    // A shell's own code says it well enough.
    if answer.error.is_none() && !matches!(answer.exit_code, Some(126 | 127 | 9009)) {
        let is_told = call.figure("own-words") + call.figure("unread-fields") > 0;
        let observed = format!("the runner said {answer}, and gave no text");
        call.check(kind, is_told, "the result says why the program did not start", &observed);
    }
    expect_next_command_to_work();
}
