//! What ends, and what must not, when the runner stops a command.

use crate::arrange::*;
use crate::sdk::*;

pub fn rules() -> Vec<Rule> {
    topic(
        "Stopping a command",
        [
            timeout_process_tree(),
            timeout_orphaned_child(),
            stop_ends_line(),
            timeout_child_pipe(),
            kill_child_pipe(),
            runner_survives_timeout(),
            runner_survives_kill(),
            kill_escalates(),
            kill_escalates_to_children(),
            kill_suspended_process(),
            kill_is_polite_first(),
            escapee_ends(),
            daemon_ends(),
        ],
    )
}

const SIGNAL_THE_GROUP: &str = "Start each command, or the lasting shell, in a session of its own (on Windows, a job object). At a deadline, a cancel or a kill, signal its whole group, in the end with SIGKILL.";
/// A runner that cannot end a plain tree fails the harder cases for the same reason.
const PLAIN_TREES: &[&str] = &["timeout-process-tree", "cancel-ends-tree", "background-server-lifecycle"];

fn timeout_process_tree() -> Rule {
    must("timeout-process-tree", "When a deadline ends a command, its children and grandchildren end too.")
        .because("What survives a timeout holds ports, locks and the processor, and no one has a handle to it.")
        .likely("Only the shell is signalled.")
        .fix(SIGNAL_THE_GROUP)
        .seen_in(&["openai/codex#4337", "openai/codex#5229", "anthropics/claude-code#79902"])
        .owns(&["survivor stopped descendant"])
        .ways("a chain of processes", &[Way::AnyStop], |way| {
            let grandchild = probe("grandchild").idle();
            let child = probe("child").spawn(grandchild).idle();
            let parent = probe("parent").spawn(child).idle();

            stopped(way, parent);

            expect(grandchild.ends());
            expect(child.ends());
            expect(parent.ends());
        })
        .ways("a pipeline", &[Way::AnyStop], |way| {
            let (writer, reader) = (probe("writer").idle(), probe("reader").idle());
            stopped(way, writer.pipe(reader));
            expect(writer.ends());
            expect(reader.ends());
        })
}

fn timeout_orphaned_child() -> Rule {
    must(
        "timeout-orphaned-child",
        "A descendant that is still in the command's group ends with it, even if its own parent has gone.",
    )
    .because("Launchers such as `npm run` exit and leave the real work running.")
    .likely("Descendants are found by following parent ids, which misses an orphan.")
    .fix(SIGNAL_THE_GROUP)
    .seen_in(&["AaronCQL/pim-agent#7"])
    .builds_on(PLAIN_TREES)
    .owns(&["survivor stopped descendant orphan"])
    .ways("", &[Way::AnyStop, Way::Job], |way| {
        not_on_windows("process groups; see windows-tree-termination");
        let orphan = probe("orphan").idle();
        stopped(way, probe("parent").spawn_as(Placement::Orphan, orphan).idle());
        expect(orphan.ends());
    })
}

/// The holder is out of any group's reach, so the call must return without it.
fn stop_returns_despite_holder(way: Way) {
    let holder = stubborn("holder");
    let call = stopped(way, probe("parent").spawn_as(Placement::Daemon, holder).idle());
    expect(call.returns());
}

fn timeout_child_pipe() -> Rule {
    must("timeout-child-pipe", "A timed-out call returns although a descendant holds its pipe.")
        .because("A deadline that can hang is no deadline: the agent's turn never ends.")
        .likely("After the kill, the runner reads the pipes to their end, and a survivor keeps them open.")
        .fix("After the kill, read what is already in the pipes and return. Put a bound on any further wait.")
        .seen_in(&["openai/codex#4337", "anomalyco/opencode#47350"])
        .owns(&["no-reply deadline", "never-ends deadline"])
        .ways("a daemon holds the pipes", &[Way::AnyStop], stop_returns_despite_holder)
        .ways("a child holds the pipes", &[Way::AnyStop], |way| {
            let call = stopped(way, probe("parent").spawn(probe("holder").idle()).idle());
            expect(call.returns());
        })
}

fn kill_child_pipe() -> Rule {
    must("kill-child-pipe", "A kill or a cancel completes although a descendant holds the command's pipe.")
        .because("The user's stop button has to work on exactly the commands that misbehave.")
        .likely("The kill waits for the readers to finish, and a survivor keeps the pipes open.")
        .fix("Wait for the process, not for the pipes.")
        .seen_in(&["charmbracelet/crush#3528"])
        .builds_on(&["timeout-child-pipe"])
        .owns(&["no-reply stopped", "never-ends stopped"])
        .ways("", &[Way::Job, Way::Cancel, Way::JobDeadline], stop_returns_despite_holder)
}

fn stop_spares_runner(way: Way) {
    expect(runner_survives());
    let bystander = stubborn("bystander").start_beside_runner();

    // No survivor may hold a pipe, since a hang is another rule's to report.
    let parent = probe("parent").spawn_holding(&[], Placement::SameGroup, probe("child").idle()).idle();
    stopped(way, as_leader(parent)).finish();

    expect(bystander.lives());
    expect(bystander.undisturbed());
    // Only a runner that lives can answer.
    session().close();
    linger(50);
}

fn runner_survives_timeout() -> Rule {
    must("runner-survives-timeout", "A deadline ends neither the runner nor a bystander.")
        .because("An agent that signals its own group dies mid-task, and takes its editor or terminal with it.")
        .likely("The command's group is signalled, and the command was never given one of its own.")
        .fix("Create the command's session in the spawn itself, and signal only that group.")
        .seen_in(&["anthropics/claude-code#45717"])
        .owns(&["dead-runner deadline"])
        .ways("", &[Way::AnyStop], stop_spares_runner)
}

fn runner_survives_kill() -> Rule {
    must("runner-survives-kill", "A kill or a cancel ends neither the runner nor a bystander.")
        .because("Stopping a dev server must not stop the agent.")
        .likely("Jobs share the runner's group, or the kill looks the group up before the child has left it.")
        .fix("Create the command's session in the spawn itself, and use its pid as the group's id.")
        .seen_in(&["anthropics/claude-code#16135"])
        .builds_on(&["runner-survives-timeout"])
        .owns(&["dead-runner stopped"])
        .ways("", &[Way::Job, Way::Cancel], stop_spares_runner)
        .race("killed straight after its start", 5, |_| {
            only_if(declared().jobs, "the runner does not declare `jobs`");
            expect(runner_survives());
            warm_up();
            start(probe("job").idle()).kill();
            expect_next_command_to_work();
        })
}

fn kill_escalates() -> Rule {
    must("kill-escalates", "A command that ignores the polite signal is ended by force.")
        .because("Stuck programs are the ones that get stopped, and they often cannot act on a signal.")
        .likely("One SIGTERM is sent, and nothing follows it.")
        .fix("After a bounded grace period, send SIGKILL to the group. Do so at a deadline, a cancel and a kill alike.")
        .seen_in(&["ahmadrosid/nakama#526", "bensons/mcp-exec#25"])
        .builds_on(PLAIN_TREES)
        .owns(&["survivor stopped stubborn"])
        .ways("", EVERY_STOP, |way| {
            not_on_windows("polite signal");
            let command = stubborn("the command");
            stopped(way, as_leader(command));
            expect(command.ends());
        })
}

fn kill_escalates_to_children() -> Rule {
    must(
        "kill-escalates-to-children",
        "A child that ignores the polite signal is ended by force, even if its parent obeys.",
    )
    .because("The shell always obeys. The program under it is the one that may not.")
    .likely("The shell has gone and its child has not, and SIGKILL is sent only while the shell is there, or never.")
    .fix("Escalate while any member of the group is alive, not only the leader.")
    .builds_on(&["kill-escalates"])
    .builds_on(PLAIN_TREES)
    .owns(&["survivor stopped stubborn descendant"])
    .ways("", EVERY_STOP, |way| {
        not_on_windows("polite signal");
        let child = stubborn("child");
        stopped(way, probe("parent").spawn_holding(&[], Placement::SameGroup, child).idle());
        expect(child.ends());
    })
}

fn kill_suspended_process() -> Rule {
    must("kill-suspended-process", "A suspended child ends with its command.")
        .because("A program that touched the terminal from the background is suspended, and cannot act on SIGTERM.")
        .likely("Only SIGTERM is sent, or a stopped process is taken for one that has ended.")
        .fix("Always follow up with SIGKILL.")
        .builds_on(&["kill-escalates", "kill-escalates-to-children"])
        .builds_on(PLAIN_TREES)
        .ways("", &[Way::AnyStop], |way| {
            let child = stubborn("child");
            let call = call(probe("parent").spawn(child).idle()).by(way).send();
            assume(child.rests());
            child.signal(Signal::Stop);
            call.stop();
            expect(child.ends());
        })
}

fn kill_is_polite_first() -> Rule {
    should("kill-is-polite-first", "A runner that declares a grace period lets a command clean up before it forces it.")
        .because("Clean-up handlers remove lock files and stop containers.")
        .likely("SIGKILL comes first, or straight after SIGTERM.")
        .fix("Send SIGTERM to the group, wait until it is empty or the grace is over, and only then send SIGKILL.")
        .seen_in(&["OpenHands/software-agent-sdk#3120", "anthropics/claude-code#42532"])
        .builds_on(PLAIN_TREES)
        .scenario("a job, or failing that a call", || {
            only_if(
                declared().kill_grace_ms >= 100 && runner_declares("killGraceMs"),
                "the runner declares no grace period",
            );
            // Some runners are polite to jobs only, and the declaration does not say to what.
            let way = if declared().jobs { Way::Job } else { Way::AnyStop };
            let polite = [Signal::Terminate, Signal::Interrupt, Signal::Hangup];
            let command =
                polite.into_iter().fold(probe("the command"), |it, signal| it.trap(signal, Reaction::CleanUp));
            stopped(way, command.idle());
            expect(command.cleans_up());
        })
}

fn escapee_ends_with_command(way: Way, placement: Placement) {
    only_if(declared().kills_escapees, "the runner does not promise killsEscapees");
    let escapee = probe("escapee").idle();
    stopped(way, probe("parent").spawn_holding(&[], placement, escapee).idle());
    expect(escapee.ends());
}

fn escapee_ends() -> Rule {
    must("escapee-ends", "A runner that promises to end escapees ends a child in another group or session.")
        .because("Test runners and watchers move their workers into groups of their own.")
        .likely("Only the command's group is signalled.")
        .fix("List the descendants before the first signal, and signal each as well as the group.")
        .seen_in(&["NousResearch/hermes-agent#94187"])
        .builds_on(PLAIN_TREES)
        .owns(&["survivor stopped descendant escaped"])
        .ways("a new group", &[Way::AnyStop], |way| escapee_ends_with_command(way, Placement::NewGroup))
        .ways("a new session", &[Way::AnyStop, Way::Job], |way| escapee_ends_with_command(way, Placement::NewSession))
}

fn daemon_ends() -> Rule {
    should("daemon-ends", "A runner that promises to end escapees also ends one that has daemonised.")
        .because("A double fork leaves no parent to follow, and such daemons pile up over a long session.")
        .likely("Descendants are found by following parent ids.")
        .fix("Make the command's first process a subreaper, or run it in a cgroup, a PID namespace or a job object.")
        .seen_in(&["generalaction/emdash#2110"])
        .builds_on(&["escapee-ends"])
        .builds_on(PLAIN_TREES)
        .ways("", &[Way::AnyStop], |way| {
            if declared().system == System::Macos {
                skip("macOS gives a runner no way to follow a daemon");
            }
            escapee_ends_with_command(way, Placement::Daemon);
        })
}

fn rest_of_line_never_runs(way: Way) {
    let (first, rest) = (probe("the first program").idle(), probe("the rest of the line").idle());
    let call = call(first.then(rest)).by(way).send();
    assume(first.rests());
    if way == Way::Cancel {
        call.cancel();
    }
    call.finish();
    assume(first.ends());
    linger(300);
    expect(rest.never_starts());
}

fn stop_ends_line() -> Rule {
    must("stop-ends-line", "Once a command has been stopped, the rest of its line does not run.")
        .because("In `make test; make deploy`, the second half must not start when the first is cut off.")
        .likely("Only the running program is ended, or it is ended before the shell, which goes on to the next.")
        .fix("Signal the shell together with its group. In a shell that stays, drop what is left of the command.")
        .builds_on(&["timeout-process-tree", "timeout-fires", "cancel-ends-tree"])
        // A shell that is signalled just after its child only sometimes gets as far as the next command.
        .race("at a deadline", 4, |_| rest_of_line_never_runs(Way::Deadline))
        .race("on a cancel", 4, |_| rest_of_line_never_runs(Way::Cancel))
}
