//! What commands inherit from the runner, and what the runner keeps after them.

use crate::arrange::*;
use crate::sdk::*;

pub fn rules() -> Vec<Rule> {
    topic(
        "Inheritance and resources",
        [
            descriptor_leak(),
            zombies_reaped(),
            signal_state(),
            descriptors_not_inherited(),
            workspace_clean(),
            temp_files_removed(),
            temp_files_private(),
        ],
    )
}

/// One command, from its start to the runner's last word on it.
fn one_command(session: Session, way: Way) {
    let command = probe("the command");
    let call = call(if way == Way::Foreground { command } else { command.idle() }).in_session(session).by(way).send();
    assume(command.starts());
    if way != Way::Foreground {
        call.stop();
        assume(command.ends());
    }
    call.finish();
}

/// Judges by growth in two batches after a warm-up, so that pools and caches do not count.
fn descriptors_do_not_grow(size: u64, batch: impl Fn(u64)) {
    batch(1);
    let before = runner_figure("descriptors");
    batch(size);
    let between = runner_figure("descriptors");
    batch(size);
    eventually("the runner's descriptors return to where they were", || {
        let after = runner_figure("descriptors");
        (between >= before + size && after >= between + size)
            .then(|| format!("it held {before}, then {between}, then {after}, over two batches of {size} commands"))
    });
}

fn descriptor_leak() -> Rule {
    must("descriptor-leak", "The runner's descriptors do not grow with the commands that it has run.")
        .because(
            "After a few hundred commands nothing can be opened, and leaked terminals run out for the whole machine.",
        )
        .likely("The kill path or the error path skips the code that closes pipes and terminals.")
        .fix("Close them in one place that every path goes through.")
        .seen_in(&["google-gemini/gemini-cli#15945", "google-gemini/gemini-cli#21692"])
        .builds_on(&["timeout-process-tree", "timeout-fires"])
        .revision(2)
        .scenario("ordinary commands", || {
            descriptors_do_not_grow(4, |size| (0..size).for_each(|_| one_command(session(), Way::Foreground)));
        })
        .scenario("stopped commands", || {
            if declared().timeout_scope == TimeoutScope::Fixed {
                // Each stop takes the runner's whole timeout, so a plain command is the warm-up.
                let is_warm = std::cell::Cell::new(false);
                return descriptors_do_not_grow(1, |_| {
                    one_command(session(), if is_warm.replace(true) { foreground_stop() } else { Way::Foreground });
                });
            }
            descriptors_do_not_grow(2, |size| (0..size).for_each(|_| one_command(session(), foreground_stop())));
        })
        .scenario("killed jobs, in sessions that have closed", || {
            descriptors_do_not_grow(2, |size| {
                let session = Session::open(workspace());
                (0..size).for_each(|_| one_command(session, Way::Job));
                session.close();
            });
        })
        .scenario("commands that cannot start", || {
            only_if(declared().cwd_per_call, "the runner does not declare `cwdPerCall`");
            warm_up();
            let refused = |_| {
                call(probe("the command")).cwd(Folder::missing()).send().finish();
            };
            descriptors_do_not_grow(4, |size| (0..size).for_each(refused));
        })
}

fn zombies_reaped() -> Rule {
    must("zombies-reaped", "The runner reaps its children, those that it killed too.")
        .because("Each zombie keeps a process id until the agent exits.")
        .likely("The timeout path kills the child, and returns without waiting for it.")
        .fix("Wait for the child after every kill.")
        .seen_in(&["HKUDS/nanobot#2362"])
        .builds_on(&["timeout-process-tree", "timeout-fires"])
        .revision(2)
        .ways("", &[Way::Foreground, Way::AnyStop, Way::Job], |way| {
            not_on_windows("zombies");
            let before = runner_figure("zombies");
            // Each stop may take the runner's whole timeout.
            let commands = if way == Way::AnyStop && declared().timeout_scope == TimeoutScope::Fixed { 2 } else { 3 };
            (0..commands).for_each(|_| one_command(session(), way));
            // Some runtimes reap at the next spawn, so the latest zombie is allowed.
            eventually("no zombies pile up under the runner", || {
                let grown = runner_figure("zombies").saturating_sub(before);
                (grown >= 2).then(|| format!("{grown} remained after {commands} commands"))
            });
            if is_elsewhere() {
                leave_orphan();
                while runner_figure("zombies-under-init") > 0 {
                    only_if(keep_waiting(), "zombies gather under the site's first process: see site-reaps-orphans");
                }
            }
        })
}

fn signal_state() -> Rule {
    must(
        "signal-state",
        "A command starts with no signal blocked, and with SIGPIPE, SIGINT and SIGTERM at their defaults.",
    )
    .because("With SIGPIPE ignored `yes | head` never ends, and with SIGTERM blocked nothing stops politely.")
    .likely("The runner's runtime ignores or blocks the signal, and that is inherited across exec.")
    .fix("Reset the actions and the mask in the child, before exec.")
    .seen_in(&["Dicklesworthstone/pi_agent_rust#65"])
    // Shells start `cmd &` with SIGINT ignored, so only the foreground says anything.
    .scenario("in the foreground", || {
        not_on_windows("signals to inherit");
        let facts = witness(|command| call(as_leader(command))).shown_by("default-signals").facts();
        let matters = |signal: &&Signal| match signal {
            // PowerShell ignores it for itself and for all that it starts, whatever the runner does.
            Signal::BrokenPipe => declared().shell != Dialect::Powershell,
            _ => matches!(signal, Signal::Interrupt | Signal::Terminate),
        };
        let ignored: Vec<&str> = facts.ignored_signals.iter().filter(matters).map(signal_name).collect();
        check(ignored.is_empty(), "no signal is ignored", &format!("it was ignoring {}", ignored.join(", ")));
        let blocked: Vec<&str> = facts.blocked_signals.iter().map(signal_name).collect();
        check(blocked.is_empty(), "no signal is blocked", &format!("it was blocking {}", blocked.join(", ")));
    })
}

fn signal_name(signal: &Signal) -> &'static str {
    ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGKILL", "SIGPIPE", "SIGSEGV", "SIGUSR1", "SIGSTOP", "SIGCONT"]
        [*signal as usize]
}

fn descriptors_not_inherited() -> Rule {
    let has_only_stdio = || {
        not_on_windows("table of descriptors to list");
        let extra = witness(call).shown_by("only-stdio").facts().extra_descriptors;
        check(extra == 0, "the command has descriptors 0 to 2 and no others", &format!("it had {extra} more"));
    };
    must("descriptors-not-inherited", "A command gets no descriptor that belongs to the runner or to another job.")
        .because("It can read another command's terminal, and it keeps pipes open that should have closed.")
        .likely("Pipes or terminals are opened without close-on-exec.")
        .fix("Open every descriptor with close-on-exec, or close the others in the child.")
        .seen_in(&["kurrent-io/kcap-cli#485"])
        .scenario("alone", has_only_stdio)
        .scenario("while a job runs", move || {
            let job = probe("job").idle();
            start(job);
            assume(job.starts());
            has_only_stdio();
        })
}

/// A session of small commands and one that overflows.
fn busy_session() -> Session {
    let session = Session::open(workspace());
    (0..2).for_each(|_| warm_up_in(session));
    session.run(probe("writer").pour(Stdout, flood(Shape::Lines, past_limit()))).finish();
    session
}

fn workspace_clean() -> Rule {
    must("workspace-clean", "The runner leaves none of its own files in the project.")
        .because("They turn up in `git status`, and get committed.")
        .likely("Spill files or state files are made in the working folder, or `2>nul` is given to a POSIX shell.")
        .fix("Keep them in a private folder under the temp folder.")
        .seen_in(&["anthropics/claude-code#17645"])
        .scenario("after small and large output", || {
            busy_session().close();
            eventually("the workspace holds nothing new once the session has closed", || {
                Some(strays()).filter(|&count| count > 0).map(|count| format!("it held {count} new entries"))
            });
        })
}

fn temp_files_removed() -> Rule {
    should("temp-files-removed", "The runner's temp files go when the session closes.")
        .because("One file for each command fills the disk in the end.")
        .likely("Spill files and state files are never deleted.")
        .fix("Keep them in one folder for the session, and remove it at close.")
        .seen_in(&["anthropics/claude-code#9520"])
        .scenario("after small and large output", || {
            only_if_session_ends();
            warm_up();
            session().close();
            let before = runner_figure("temp-files");
            busy_session().close();
            eventually("no more temp files than before the session", || {
                Some(runner_figure("temp-files").saturating_sub(before))
                    .filter(|&grown| grown > 0)
                    .map(|grown| format!("there were {grown} more"))
            });
        })
}

fn temp_files_private() -> Rule {
    should("temp-files-private", "Other users cannot read the output that the runner keeps in temp files.")
        .because("Command output holds secrets, and the temp folder is shared.")
        .likely("The files are made with the default mode.")
        .fix("Create them with mode 0600, or in a folder with mode 0700.")
        .seen_in(&["anthropics/claude-code#26362"])
        .revision(2)
        .scenario("after large output", || {
            not_on_windows("shared temp folder");
            warm_up();
            session().close();
            let before = runner_figure("readable-temp-files");
            busy_session();
            let grown = runner_figure("readable-temp-files").saturating_sub(before);
            check(grown == 0, "its temp files are private", &format!("{grown} could be read by any user"));
        })
}
