//! What ends when a call, a session or the runner does.

use crate::arrange::*;
use crate::sdk::*;

pub fn rules() -> Vec<Rule> {
    topic(
        "Lifetimes",
        [
            jobs_end_with_session(),
            close_spares_other_sessions(),
            jobs_end_with_runner(),
            commands_end_on_sigterm(),
            commands_end_on_hangup(),
            crash_safe(),
            ampersand_as_promised(),
            ampersand_may_print(),
            ampersand_ends_with_session(),
            no_spurious_signals(),
        ],
    )
}

fn only_if_jobs_are_owned() {
    only_if_session_ends();
    only_if(!declared().jobs_outlive_session, "the runner leaves jobs running on purpose");
}

fn jobs_end_with_session() -> Rule {
    let closed_with = |make_child: fn() -> Probe| {
        only_if_jobs_are_owned();
        let child = make_child();
        let job = probe("job").spawn(child).idle();
        start(job);
        assume(job.rests());

        session().close();

        expect(child.ends());
        expect(job.ends());
    };
    must("jobs-end-with-session", "Closing the session ends its jobs and their children.")
        .because("Dev servers and watchers otherwise outlive the agent, and pile up for days.")
        .likely("The teardown forgets jobs, signals only their shells, or does not wait to escalate.")
        .fix("At close, stop every job as `kill` would, and wait for that. If they stay on purpose, declare `jobsOutliveSession`.")
        .seen_in(&["anthropics/claude-code#43944"])
        .builds_on(&["background-server-lifecycle", "kill-escalates", "kill-escalates-to-children"])
        .owns(&["survivor close"])
        .scenario("a job with a child", move || closed_with(|| probe("child").idle()))
        .scenario("the child ignores SIGTERM", move || closed_with(|| stubborn("child")))
}

fn close_spares_other_sessions() -> Rule {
    must("close-spares-other-sessions", "Closing one session leaves another's jobs running.")
        .because("Sub-agents finish while their parent's server is still needed.")
        .likely("All sessions share one table of jobs.")
        .fix("Keep each job with the session that started it.")
        .scenario("two sessions", || {
            only_if(declared().parallel, "the runner does not declare `parallel`");
            let (other, job) = (Session::open(workspace()), probe("the other session's job").idle());
            other.start(job);
            assume(job.rests());
            warm_up();
            session().close();
            linger(100);
            expect(job.lives());
        })
}

/// Ends the runner while a command runs, and expects the command to go with it.
fn command_ends_with_runner(way: Way, ending: Ending) {
    only_if(
        declared().product || ending == Ending::Kill,
        "the runner is a library, so its program's end is not its own",
    );
    if way == Way::Job {
        only_if_jobs_are_owned();
    }
    let child = probe("child").idle();
    let parent = probe("parent").spawn(child).idle();
    call(parent).by(way).send();
    assume(parent.rests());

    only_if(end_runner(ending), "the runner stays up while a command is running");

    expect(child.ends());
    expect(parent.ends());
}

fn jobs_end_with_runner() -> Rule {
    must("jobs-end-with-runner", "A runner that exits in order takes its jobs with it.")
        .because("Most sessions end by the client going away, not by a request to close.")
        .likely("Only an explicit close runs the teardown.")
        .fix("Run the same teardown at the end of input, before exiting.")
        .seen_in(&["anthropics/claude-code#43944"])
        .builds_on(&["jobs-end-with-session"])
        .scenario("its stdin closes", || command_ends_with_runner(Way::Job, Ending::EndOfInput))
}

fn commands_end_on_sigterm() -> Rule {
    must("commands-end-on-sigterm", "A runner that SIGTERM ends takes its commands with it.")
        .because("Editors, CI systems and service managers all stop an agent this way.")
        .likely("Commands have sessions of their own, and the runner has no handler for SIGTERM.")
        .fix("Handle SIGTERM: stop every command, then exit.")
        .seen_in(&["earendil-works/pi#3057"])
        .builds_on(&["jobs-end-with-session"])
        .revision(2)
        .ways("", RUN_OR_JOB, |way| command_ends_with_runner(way, Ending::Terminate))
        .race("signalled while the command is being started", 3, |round| {
            only_if(declared().product, "the runner is a library, so its program's end is not its own");
            warm_up();
            let start_ms = run(probe("a quick command")).finish().elapsed_ms.min(LONGEST_START_MS) as u32;
            let command = probe("the command").idle();
            run(command);
            linger(start_ms * (round + 1) / 4);

            only_if(end_runner(Ending::Terminate), "the runner stays up while a command is running");

            advise(
                "The handler runs between the spawn and the moment that the command is noted.",
                "Make the handler wait for spawns that are under way, and refuse new ones.",
            );
            linger(start_ms.max(100));
            expect(if holds(command.starts()) { command.ends() } else { command.never_starts() });
        })
}

fn terminal_closes(way: Way) {
    use_preset(Preset::Terminal);
    command_ends_with_runner(way, Ending::HangUp);
}

fn commands_end_on_hangup() -> Rule {
    must("commands-end-on-hangup", "A runner that loses its terminal takes its commands with it.")
        .because("Closing the terminal window is how most people quit.")
        .likely("Commands have sessions of their own, and the runner has no handler for SIGHUP, or exits before that is done.")
        .fix("Handle SIGHUP as you do SIGTERM: stop every command, and exit only after that.")
        .seen_in(&["earendil-works/pi#3057"])
        .builds_on(&["jobs-end-with-session", "commands-end-on-sigterm"])
        .revision(2)
        // A runner's handler may race with its own exit, or with that of a launcher which got the same signal.
        .race("its terminal closes, in the foreground", 3, |_| terminal_closes(Way::Foreground))
        .scenario("its terminal closes, as a job", || terminal_closes(Way::Job))
        .race("it is sent SIGHUP, in the foreground", 3, |_| command_ends_with_runner(Way::Foreground, Ending::HangUp))
}

fn crash_safe() -> Rule {
    must("crash-safe", "A runner that promises to be crash-safe leaves no command behind when it is killed outright.")
        .because("No handler runs after SIGKILL or the out-of-memory killer.")
        .likely("A parent-death signal reaches the shell, and not its children.")
        .fix("Use a watchdog process, a PID namespace, or a job object that kills on close.")
        .seen_in(&["openai/codex#1626", "anthropics/claude-code#93996"])
        .ways("", RUN_OR_JOB, |way| {
            only_if(declared().crash_safe, "the runner does not promise crashSafe");
            command_ends_with_runner(way, Ending::Kill);
        })
}

/// Runs `helper >/dev/null 2>&1 &` to its return.
fn left_in_background() -> Probe {
    let helper = probe("helper").close_output().idle();
    let call = run(helper.in_background().then(probe("the command").after(helper)));
    assume(helper.starts());
    call.finish();
    helper
}

fn ampersand_as_promised() -> Rule {
    must(
        "ampersand-as-promised",
        "What a command leaves in the background survives the call, or ends with it, as promised.",
    )
    .because("Models start servers with `&`, and need to know whether they will be there.")
    .likely("Clean-up on return, or a terminal's hang-up, differs from what the runner says.")
    .fix("Make the behaviour and the declaration agree.")
    .builds_on(&["no-spurious-signals"])
    .scenario("a helper with its output closed", || {
        let survives = promised(declared().ampersand_survives, "what becomes of `cmd &` (`ampersand`)");
        let helper = left_in_background();
        if !survives {
            return expect(helper.ends());
        }
        warm_up();
        linger(200);
        expect(helper.lives());
    })
}

fn ampersand_may_print() -> Rule {
    must(
        "ampersand-may-print",
        "If what a command leaves in the background survives the call, it survives printing too.",
    )
    .because("A server that was started with `&` seems to be up, and dies at the first request that it logs.")
    .likely("The runner closes its end of the pipe when the call returns, so the next write brings SIGPIPE.")
    .fix("Go on reading the pipe after the call has returned, and throw away what comes.")
    .builds_on(&["no-spurious-signals", "ampersand-as-promised"])
    .scenario("one helper prints, and one does not", || {
        not_on_windows("SIGPIPE");
        let silent = probe("a silent helper").close_output().idle();
        let helper = probe("helper").idle().print(token()).pause().print(token()).idle();
        let command = probe("the command").after(silent).after(helper);
        let call = run(silent.in_background().then(helper.in_background()).then(command));
        assume(helper.starts());
        call.finish();
        linger(300);
        let ends_anyway = "what a command leaves in the background ends with the call";
        only_if(holds(helper.lives()), ends_anyway);

        helper.go_on();

        if !holds(helper.lives()) {
            linger(300);
            only_if(holds(silent.lives()), ends_anyway);
        }
        expect(helper.lives());
    })
}

fn ampersand_ends_with_session() -> Rule {
    should("ampersand-ends-with-session", "What a command left in the background ends when the session closes.")
        .because("It is in no list of jobs, so nothing else will ever end it.")
        .likely("Closing ends only the shell, or a call's process group is forgotten when the call returns.")
        .fix("Remember every group that still has members, and end them at close.")
        .seen_in(&["anthropics/claude-code#93794"])
        .builds_on(&["jobs-end-with-session"])
        .scenario("a helper with its output closed", || {
            only_if_jobs_are_owned();
            let helper = left_in_background();
            session().close();
            expect(helper.ends());
        })
}

fn no_spurious_signals() -> Rule {
    must("no-spurious-signals", "A healthy command gets no signal that nobody asked for.")
        .because("It dies part-way, and the failure looks like the command's own.")
        .likely("A parent-death signal fires when the spawning thread retires, or a terminal is closed too soon.")
        .fix("Spawn from a thread that lives as long as the runner, and hold the terminal until the command ends.")
        .seen_in(&["google-gemini/gemini-cli#16248", "anthropics/claude-code#84464"])
        .owns(&["ended-early"])
        .ways("", RUN_OR_JOB, |way| {
            let command = polite_signals_ignored(probe("the command")).idle();
            call(as_leader(command)).by(way).send();
            assume(command.starts());
            linger(1500);
            expect(command.undisturbed());
            expect(command.lives());
        })
}
