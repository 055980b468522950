//! What the result says about how a command ended.

use crate::arrange::*;
use crate::sdk::*;

pub fn rules() -> Vec<Rule> {
    topic("Exit status", [exit_code(), signal_death(), missing_program(), spawn_failure()])
}

fn exit_code() -> Rule {
    must("exit-code", "The result has the command's own exit code.")
        .because("It is the one sure sign of whether the command worked.")
        .likely("The code is a wrapper's, is reduced to success or failure, or is left out.")
        .fix("Save the status straight after the command, and return the number.")
        .seen_in(&["tontinton/maki#87", "anthropics/claude-code#90659"])
        .owns(&["wrong-status", "wrong-status failing"])
        .ways("", RUN_OR_JOB, |way| {
            for (code, prints) in [(1, false), (0, true), (42, true), (0, false), (2, false), (127, true), (255, false)]
            {
                let command = probe("the command");
                let call = call(if prints { command.print(token()) } else { command }.exit(code)).by(way).send();
                // Some runners mention the code only when it is not 0.
                if code == 0 { expect_exit_if_told(call, 0) } else { expect(call.exits(code)) }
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
        check_status(call, "wrong-status", "it is reported as a failure", |answer| {
            !matches!(answer.status, Some(Status::Done | Status::TimedOut))
        });
    };
    must("signal-death", "Death by a signal is reported promptly, and never as a success.")
        .because("A crash or the out-of-memory killer must not pass for a clean run.")
        .likely("There is no exit code then, and the missing value counts as 0 or as not yet ended.")
        .fix("Report the signal, or 128 plus its number.")
        .seen_in(&["earendil-works/pi#9577", "Kilo-Org/kilocode#12698"])
        .owns(&["wrong-status signal"])
        .owns(&["never-ends signal"])
        .each(&signals, move |signal| dies(Way::Foreground, signal))
        .ways("SIGKILL", &[Way::Job], move |way| dies(way, Signal::Kill))
}

fn missing_program() -> Rule {
    must("missing-program", "A program that does not exist gives a failure or an error, and the runner goes on.")
        .because("Models try tools that are not installed all the time.")
        .likely("The spawn's error is not handled, or is swallowed.")
        .fix("Return the shell's 127, or a `spawn` error.")
        .seen_in(&["generalaction/emdash#3196", "LodyAI/Lody#645"])
        .builds_on(&["exit-code"])
        .scenario("an unknown name", || {
            expect(runner_survives());
            warm_up();
            let call = run(Canned::MissingProgram);
            expect(call.returns());
            check_status(call, "wrong-status failing", "a failure or an error", |answer| {
                answer.error.is_some() || answer.status == Some(Status::Failed)
            });
            expect_next_command_to_work();
        })
}

fn spawn_failure() -> Rule {
    must("spawn-failure", "A command that the system refuses to start gets a prompt answer, and the runner goes on.")
        .because("The error belongs to the model, which can correct the command.")
        .likely("Only some of the spawn's errors are caught.")
        .fix("Catch them all, and return them as the call's result.")
        .seen_in(&["pydantic/pydantic-ai-harness#622", "generalaction/emdash#3196"])
        .owns(&["dead-runner unstarted"])
        .each(&[("a NUL in the command", false), ("a missing folder", true)], |by_folder| {
            only_if(!by_folder || declared().cwd_per_call, "the runner does not declare cwdPerCall");
            expect(runner_survives());
            warm_up();
            let draft =
                if by_folder { call(probe("the command")).cwd(Folder::missing()) } else { call(Canned::NulByte) };
            expect(draft.send().returns());
            expect_next_command_to_work();
        })
}
