//! Cancelling a foreground call.

use crate::arrange::*;
use crate::sdk::*;

pub fn rules() -> Vec<Rule> {
    topic(
        "Cancelling",
        [
            cancel_ends_tree(),
            cancel_races_spawn(),
            cancel_before_call(),
            cancel_status(),
            cancel_keeps_output(),
            cancel_spares_other_calls(),
            next_call_after_stop(),
        ],
    )
}

fn cancel_ends_tree() -> Rule {
    must("cancel-ends-tree", "Cancelling a call ends the command and its children, and frees their ports.")
        .because("After the stop button, the next attempt finds its port taken.")
        .likely("The cancel abandons the wait, or signals only the shell.")
        .fix("Stop a cancelled command as you do one that has timed out. Do so too if the cancel came before the spawn, or during it (in asyncio, spawn under `shield`).")
        .seen_in(&["aaif-goose/goose#1062", "openai/codex#25772"])
        .builds_on(&["timeout-process-tree"])
        .owns(&["survivor cancel"])
        .revision(2)
        .scenario("a grandchild listens on a port", || {
            let server = probe("server").listen().idle();
            let parent = probe("parent").spawn(probe("child").spawn(server).idle()).idle();
            let call = call(parent).by(Way::Cancel).send();
            assume(server.lives());
            call.stop();
            expect(server.ends());
            expect(parent.ends());
        })
}

fn cancel_races_spawn() -> Rule {
    const DELAYS_MS: [u32; 10] = [0, 1, 2, 3, 4, 5, 8, 13, 25, 50];
    /// A round makes this many tries however slow they are, or a busy machine would pass what an idle one fails.
    const FEWEST_TRIES: usize = 5;
    const ROUND_MS: u64 = 2000;
    must("cancel-races-spawn", "A cancel that lands while the command is being started still stops it.")
        .because("Users cancel the moment that they see the wrong command.")
        .likely("The cancel lands during the spawn, when nothing listens for it yet, or there is no process to kill yet.")
        .fix("Be ready for a cancel before the spawn, and let the spawn finish (in asyncio, under `shield`). Then kill its group if a cancel has come.")
        .seen_in(&["griffinwork40/agent-afk#349"])
        .builds_on(&["cancel-before-call", "cancel-ends-tree", "next-call-after-stop", "timeout-orphaned-child"])
        .revision(2)
        .race("cancelled as it starts", DELAYS_MS.len() as u32, |round| {
            only_if(declared().cancel, "the runner does not declare `cancel`");
            warm_up();
            // The gap may be the first millisecond, or the time that a sandbox takes to set itself up. So the shortest delays
            // take turns with longer ones and with tenths of what a whole command takes, and go on while that is cheap.
            let start_ms = run(probe("a quick command")).finish().elapsed_ms.min(LONGEST_START_MS) as u32;
            let tenths = |turn: u32| start_ms * ((round + 3 * turn) % 10) / 10;
            let longer = [DELAYS_MS[round as usize]].into_iter().chain((0..5).map(tenths));
            let delays = longer.zip(round..).flat_map(|(ms, turn)| [turn % 3, ms]);

            let (mut commands, mut spent_ms) = (Vec::new(), 0);
            for delay_ms in delays {
                let command = probe(&format!("command {}", commands.len() + 1)).idle();
                let call = call(command).by(Way::Cancel).send();
                linger(delay_ms);
                if call.cancel().error.is_some() {
                    break;
                }
                expect(call.returns());
                commands.push(command);
                spent_ms += call.finish().elapsed_ms;
                if spent_ms > ROUND_MS && commands.len() >= FEWEST_TRIES {
                    break;
                }
            }
            only_if(!commands.is_empty(), "the runner said that it could not cancel the call yet");

            linger(start_ms.max(100));
            commands.iter().filter(|command| holds(command.starts())).for_each(|command| expect(command.ends()));
        })
}

fn cancel_status() -> Rule {
    must("cancel-status", "A cancelled command is never reported as a success.")
        .because("A model that is told of success builds on work that was never finished.")
        .likely("The status comes from the exit code, and the command exited with 0 on the signal.")
        .fix("Record the cancel, and let that decide the status.")
        .builds_on(&["cancel-ends-tree", "kill-child-pipe"])
        .scenario("it exits with 0 on the signal", || {
            not_on_windows("polite signal");
            let command = probe("the command")
                .trap(Signal::Terminate, Reaction::Exit(0))
                .trap(Signal::Interrupt, Reaction::Exit(0));
            let call = stopped(Way::Cancel, as_leader(command.idle())).shown_by("no-success");
            check_status(call, "wrong-status", "the call does not read as `done`", |it| {
                it.status != Some(Status::Done)
            });
        })
}

fn cancel_keeps_output() -> Rule {
    must("cancel-keeps-output", "Output from before a cancel is in the result.")
        .because("It is usually why the user cancelled, and the model needs to see it.")
        .likely("The cancel path returns a fixed message.")
        .fix("Return what has been captured, with the status.")
        .seen_in(&["google-gemini/gemini-cli#20501", "google-gemini/gemini-cli#11309"])
        .builds_on(&["output-after-kill"])
        .owns(&["lost-output stopped cancel"])
        .revision(2)
        .scenario("one line, then idle", || {
            let text = token();
            expect(stopped(Way::Cancel, as_leader(probe("the command").print(text).pause().idle())).shows(text));
        })
}

fn cancel_spares_other_calls() -> Rule {
    must("cancel-spares-other-calls", "Stopping one call leaves the others running.")
        .because("Agents run tools in parallel.")
        .likely("The runner keeps one current process, or one cancel signal, for all calls.")
        .fix("Keep the process and the signal with the call.")
        .builds_on(&["runner-survives-timeout", "runner-survives-kill"])
        .ways("", &[Way::Cancel, Way::Deadline], |way| {
            let runner = declared();
            only_if(runner.parallel && !has_persistent_shell(), "the runner does not run calls side by side");
            only_if(
                way == Way::Cancel || runner.timeout_scope == TimeoutScope::Call,
                "the runner has no deadline for each call",
            );
            let (other, stopped) = (probe("the other call").idle(), probe("the stopped call").idle());
            run(other);
            assume(other.rests());
            let quick = probe("a quick call");
            run(quick);
            only_if(holds(quick.starts()) && holds(other.lives()), "the runner queues calls");
            call(stopped).by(way).send().stop().finish();
            linger(100);
            expect(other.lives());
        })
}

fn next_call_after_stop() -> Rule {
    must("next-call-after-stop", "After a timeout or a cancel, the next command works.")
        .because("One slow command must not cost the session.")
        .likely("A cancelled flag stays set, or the shell is still busy with the old command.")
        .fix("Keep such a flag with its call, and restart a shell that does not come back.")
        .seen_in(&["OpenMinis/OpenMinis#358"])
        .builds_on(&[
            "timeout-fires",
            "timeout-child-pipe",
            "runner-survives-timeout",
            "timeout-process-tree",
            "cancel-ends-tree",
        ])
        .owns(&[
            "damage after-stop",
            "no-reply after-stop",
            "not-started after-stop",
            "error-reply after-stop",
            "wrong-status after-stop",
            "lost-output after-stop",
        ])
        .ways("", &[Way::Deadline, Way::Cancel], |way| {
            stopped(way, probe("the stopped command").idle()).finish();
            expect_next_command_to_work();
        })
}

fn cancel_before_call() -> Rule {
    must("cancel-before-call", "A call that was cancelled before it was made leaves nothing running.")
        .because("When the user stops a turn, the calls that were still queued get a signal that has already fired.")
        .likely("The runner listens for the cancel, and never looks whether it has come already.")
        .fix("Check the signal before the spawn, and again after it if anything was awaited in between.")
        .owns(&["survivor already-cancelled"])
        .builds_on(&["cancel-ends-tree"])
        .scenario("the signal has already fired", || {
            warm_up();
            let command = probe("the command").idle();
            let call = call(command).already_cancelled().send();
            linger(300);
            if holds(command.starts()) {
                expect(command.ends());
            }
            expect(call.returns());
        })
}
