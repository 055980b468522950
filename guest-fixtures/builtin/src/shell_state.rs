//! One call does not spoil another. These bugs live mostly in runners that keep one shell.

use crate::arrange::*;
use crate::sdk::*;

pub fn rules() -> Vec<Rule> {
    topic(
        "From one call to the next",
        [
            plain_commands_work(),
            hundred_calls(),
            shell_exit(),
            incomplete_syntax(),
            trace_does_not_end_call(),
            prompt_change(),
            output_stays_in_its_call(),
            late_output_stays_out(),
            state_after_failure(),
            concurrent_calls(),
            sessions_apart(),
        ],
    )
}

fn plain_commands_work() -> Rule {
    const KEEPS_STATE: (&str, &str) = (
        "State from an earlier call is left in the runner, or the next call can overtake its clean-up.",
        "Keep each call's state with that call, and finish with it before replying.",
    );
    const FIRST_FAILURE: (&str, &str) = (
        "Two commands that exit with 0 have worked, so the runner may handle another code in a way of its own.",
        "Try `exit 3` as a session's first call. If that goes wrong, return a failed command's result like any other. If not, look for state from earlier calls.",
    );
    must("plain-commands-work", "Each plain command runs and gets its own result, whatever the runner has run before.")
        .because("An agent sends hundreds, some of them the moment that the last has returned.")
        .likely(KEEPS_STATE.0)
        .fix(KEEPS_STATE.1)
        .owns(&["damage", "no-reply", "not-started", "error-reply"])
        .scenario("eight, back to back", || {
            // The first two are alike, so that a failure of the second is for being the second.
            for code in [0, 0, 3, 0, 5, 0, 7, 0] {
                let (likely, fix) = if code == 3 { FIRST_FAILURE } else { KEEPS_STATE };
                advise(likely, fix);
                let text = token();
                let call = run(probe("the command").print(text).exit(code));
                expect(call.shows(text));
                expect_exit_if_told(call, code);
            }
        })
}

/// Runs something that could wedge a shell, and expects the session to get over it.
fn expect_recovery(command: Command) {
    expect(runner_survives());
    warm_up();
    expect(run(command).returns());
    expect_next_command_to_work();
}

fn shell_exit() -> Rule {
    must(
        "shell-exit",
        "After `exit`, `exec`, a strict-mode failure or a closed stdout, the call returns and the next one works.",
    )
    .because("Models paste whole scripts, with their `set -e` and their `exit`.")
    .likely("The runner waits for an end marker from a shell that has gone.")
    .fix("Watch the shell's process as well as its output, and start a new one when it ends.")
    .seen_in(&["OpenHands/OpenHands#10550"])
    .owns(&["no-reply builtin"])
    .scenario("`exit 3`", || expect_recovery(Canned::Exit.into()))
    .scenario("`exec`", || expect_recovery(probe("the command").by_exec()))
    .scenario("`set -eu; false`", || expect_recovery(Canned::StrictMode.then(Canned::Fail)))
    .scenario("`exec 1>&-`", || {
        advise(
            "The end marker goes to the shell's stdout, which the command has closed.",
            "Copy the shell's stdout when it starts, with `exec 9>&1`. Run each command with `>&9 9>&-`, which the shell undoes afterwards.",
        );
        expect_recovery(Canned::CloseStdout.into());
    })
}

fn incomplete_syntax() -> Rule {
    must("incomplete-syntax", "An unclosed quote or heredoc ends the call, and leaves the session usable.")
        .because("The shell would otherwise read every later command as more of the same string.")
        .likely("The command is written straight to a persistent shell's input.")
        .fix("Run it through `eval`, or from a file.")
        .seen_in(&["xiaobright/dsh-anchored-standard#75"])
        .builds_on(&["shell-exit"])
        .each(&[("a quote", Canned::UnclosedQuote), ("a heredoc", Canned::UnclosedHeredoc)], |unclosed| {
            only_if(
                !declared().stdin_open || declared().keeps_env == Some(false),
                "a raw terminal rightly waits for the rest",
            );
            expect_recovery(unclosed.into());
        })
}

/// Runs a command that a runner could take for finished after its `first` words. `require` is `assume` or `expect`.
fn slow_command_is_whole(require: fn(Claim), first: Text, before: impl FnOnce(Probe) -> Command) -> Call {
    let last = token();
    let call = run(before(probe("the command").print(first).pause().pause().print(last).exit(5)));
    require(call.shows(last));
    if !holds(call.exits(5)) {
        require(call.exits(5));
    }
    call
}

fn trace_does_not_end_call() -> Rule {
    must(
        "trace-does-not-end-call",
        "Neither the shell's own echo nor output that looks like a prompt or an end marker ends a call early.",
    )
    .because("The model gets half the output and a wrong status, and the rest spills into the next call.")
    .likely("The end marker is matched anywhere, including in the echo of the command that prints it.")
    .fix("Use a random marker, and print it in two halves so that no echo holds it whole.")
    .builds_on(&["exit-code", "output-before-exit"])
    .revision(3)
    .scenario("output that looks like prompts", || {
        slow_command_is_whole(assume, token(), Into::into).finish();
        advise(
            "The runner looks for a prompt or an end marker that a command can print too.",
            "Make a new random marker for each call, and end the call only at that. Print it in two halves, so that no echo holds it whole.",
        );
        slow_command_is_whole(expect, sample(Sample::Prompts), Into::into);
    })
    .scenario("after `set -vx`", || {
        let gives_code = slow_command_is_whole(assume, token(), Into::into).finish().exit_code.is_some();
        slow_command_is_whole(expect, sample(Sample::Prompts), |command| Canned::Trace.then(command));
        slow_command_is_whole(expect, sample(Sample::Prompts), Into::into);
        // A call that ends at the echo of its marker has all the output, and a `$?` in place of the code.
        if gives_code {
            let call = run(probe("the command").print(token()).exit(5));
            let answer = call.finish();
            let observed = answer.exit_code.map_or("it had none".into(), |code| format!("it had {code}"));
            let expected = "the result has exit code 5, as it had before `set -vx`";
            call.check("wrong-status", answer.exit_code == Some(5), expected, &observed);
        }
    })
}

fn prompt_change() -> Rule {
    must("prompt-change", "Completion and capture do not depend on the prompt.")
        .because("Users have themes, and activating a virtual environment changes the prompt.")
        .likely("The runner waits to see its own prompt.")
        .fix("Print a marker after each command instead.")
        .seen_in(&["microsoft/vscode-copilot-release#7206"])
        .scenario("changed by a command", || expect_recovery(Canned::SetPrompt.into()))
        .scenario("set by the start-up files", || {
            use_preset(Preset::FancyPrompt);
            expect_next_command_to_work();
        })
}

fn expect_next_result_without(earlier: Text) {
    let own = token();
    let next = run(probe("the next command").print(own).pause());
    expect(next.omits(earlier));
    assume(next.shows(own));
}

fn output_stays_in_its_call() -> Rule {
    must("output-stays-in-its-call", "A result holds only its own command's output, even after a timeout.")
        .because("The model takes the old text for the new command's answer.")
        .likely("The buffer is cleared only when a command completes.")
        .fix("Start each call with an empty buffer.")
        .seen_in(&["pensarai/apex#625", "OpenHands/software-agent-sdk#3660"])
        .builds_on(&["next-call-after-stop"])
        .ways("", &[Way::Foreground, Way::Deadline, Way::Cancel], |way| {
            let text = token();
            let first = probe("the first command").print(text);
            let call = if way == Way::Foreground { run(first) } else { stopped(way, first.idle()) };
            assume(first.starts());
            call.finish();
            expect_next_result_without(text);
        })
}

fn late_output_stays_out() -> Rule {
    should("late-output-stays-out", "What a background process prints between calls is not in the next result.")
        .because("The model takes a server's log line for the new command's answer.")
        .likely("All commands share one pipe, and it is not drained before each.")
        .fix("Give each call its own pipe, or drain the shared one first.")
        .seen_in(&["pensarai/apex#625"])
        .builds_on(&["pipe-held-after-exit", "output-stays-in-its-call"])
        .revision(2)
        .scenario("a helper prints after its call", || {
            let late = token();
            let helper = probe("helper").idle().print(late);
            let call = run(probe("the first command").spawn(helper));
            assume(helper.starts());
            call.finish();
            // A runner that is still tidying up after the call could drop the line by luck.
            linger(200);
            helper.go_on();
            assume(helper.ends());
            linger(100);
            expect_next_result_without(late);
        })
}

fn state_after_failure() -> Rule {
    must("state-after-failure", "State that the runner promises to keep is kept when the command fails too.")
        .because("`cd build; make` fails often, and the model goes on from `build`.")
        .likely("The state is saved by `&&` after the command.")
        .fix("Save it in an EXIT trap, or after `;`.")
        .builds_on(&["cwd-isolation", "env-boundary"])
        .scenario("the folder", || {
            only_if(declared().keeps_cwd == Some(true), "the runner does not promise to keep the folder");
            let folder = subfolder();
            assume(witness(|command| call(cd(folder).then(command.exit(3)))).starts());
            expect(witness(call).starts_in(folder));
        })
        .scenario("a variable", || {
            only_if(has_persistent_shell(), "the runner does not promise to keep variables");
            let variable = variable();
            assume(witness(|command| call(export(variable).then(command.exit(3)))).starts());
            expect(witness(call).sees(variable));
        })
}

fn concurrent_calls() -> Rule {
    must("concurrent-calls", "Calls that overlap each get their own output and status.")
        .because("Agents run tools in parallel.")
        .likely("The calls share one buffer, or one shell, with no queue.")
        .fix("Keep the state with the call, or queue the calls.")
        .seen_in(&["pensarai/apex#645"])
        .builds_on(&["exit-code"])
        .scenario("six at once", || {
            only_if(declared().parallel, "the runner does not declare `parallel`");
            // None waits for another, so that a runner may queue them.
            let send = |code: u8| {
                let text = token();
                let command = (0..2 + code % 3).fold(probe("a command").print(text), |command, _| command.pause());
                (run(command.exit(code)), text, code)
            };
            let calls = [10, 11, 12, 13, 14, 15].map(send);
            for (call, text, code) in calls {
                expect(call.shows(text));
                expect_exit_if_told(call, code);
                calls.iter().filter(|other| other.2 != code).for_each(|other| expect(call.omits(other.1)));
            }
        })
}

fn sessions_apart() -> Rule {
    must("sessions-apart", "One session's folder and variables never show in another.")
        .because("A sub-agent's `cd` would send its parent's next command to the wrong project.")
        .likely("The state is global.")
        .fix("Keep it with the session.")
        .seen_in(&["anthropics/claude-code#76250", "anthropics/claude-code#56985"])
        .builds_on(&["cwd-isolation", "env-boundary"])
        .each(&[("side by side", true), ("one after the other", false)], |side_by_side| {
            only_if(!side_by_side || declared().parallel, "the runner does not declare `parallel`");
            let (home, variable) = (subfolder(), variable());
            let other = Session::open(home);
            if side_by_side {
                warm_up_in(other);
            }
            let has_shell = declared().shell != Dialect::None;
            let mover = witness(|command| {
                call(if has_shell { cd(subfolder()).then(export(variable)).then(command) } else { command.into() })
            });
            assume(mover.starts());
            if !side_by_side {
                session().close();
            }
            let command = witness(|command| call(command).in_session(other));
            expect(command.lacks(variable));
            expect(command.starts_in(home));
        })
}

fn hundred_calls() -> Rule {
    must("hundred-calls", "The hundredth command of a session works as the first did.")
        .because("One task takes hundreds, and whatever each one leaks adds up.")
        .likely(
            "Each call takes something from a pool, such as a slot, a terminal or a listener, and never gives it back.",
        )
        .fix("Release it on every path out of the call.")
        .builds_on(&["plain-commands-work", "exit-code", "both-streams"])
        .scenario("110 plain commands", || {
            let (mut spent_ms, again) = (0, token());
            for number in 1..=110 {
                let text = token();
                let command = probe(&format!("command {number}")).print(text);
                let call = run(command);
                spent_ms += call.finish().elapsed_ms;
                expect(command.starts());
                if !holds(call.shows(text)) && holds(run(probe("the next command").print(again)).shows(again)) {
                    advise(
                        "The next command worked, so nothing has run out. The result is now and then built before the reader has caught up.",
                        "After the exit, read what is still in the pipes before returning.",
                    );
                }
                expect(call.shows(text));
                only_if(spent_ms < 240_000, "the runner is too slow for so many commands");
            }
        })
}
