//! A background job's life, status and output.

use crate::arrange::*;
use crate::sdk::*;

pub fn rules() -> Vec<Rule> {
    topic(
        "Jobs",
        [
            background_server_lifecycle(),
            server_survives_next_command(),
            job_outlives_deadline(),
            job_starts_promptly(),
            job_status(),
            job_settles_once(),
            job_code_or_signal(),
            job_output_live(),
            job_reads_add_up(),
            finished_job_readable(),
            job_output_by_end(),
            kill_spares_other_jobs(),
            kill_after_leader_exit(),
            kill_races_exit(),
        ],
    )
}

/// A job that serves on a port, once it is known to answer.
fn running_server() -> (Probe, Call) {
    let server = probe("server").listen().print(token()).idle();
    let job = start(server);
    assume(server.lives());
    (server, job)
}

fn background_server_lifecycle() -> Rule {
    must("background-server-lifecycle", "A job's server starts, answers and can be read, and after `kill` it is gone and its port is free.")
        .because("A job that is shown as killed and still holds its port defeats every later attempt to start it.")
        .likely("The kill reaches only the job's shell.")
        .fix("Start each job in a session of its own (on Windows, a job object), signal the whole group, and wait until it is empty.")
.seen_in(&["anthropics/claude-code#8865", "anthropics/claude-code#84464"])
        .builds_on(&["timeout-process-tree"])
.owns(&["survivor kill"])
        .scenario("the server is the job's grandchild", || {
            let ready = token();
            let server = probe("server").listen().print(ready).idle();
            let launcher = probe("launcher").spawn(probe("wrapper").spawn(server).idle()).idle();

            let job = start(launcher);
            assume(server.lives());
            assume(job.shows(ready));
            assume(job.is(Status::Running));

            job.stop();
            expect(server.ends());
            expect(launcher.ends());
        })
}

fn server_survives_next_command() -> Rule {
    must("server-survives-next-command", "Later commands leave a running job alone.")
        .because("The next command is the test that needs the server.")
        .likely("The job's terminal is reused, or clean-up after a command reaches every process.")
        .fix("Give each job its own process group and its own terminal or pipes.")
        .seen_in(&["microsoft/vscode#275242"])
        .owns(&["ended-early job later-call"])
        .scenario("a success, a failure and another job", || {
            let (server, job) = running_server();
            for code in [0, 3] {
                let command = probe("a later command").exit(code);
                let call = run(command);
                assume(command.starts());
                call.finish();
            }
            if declared().max_jobs != Some(1) {
                start(probe("a later job")).finish();
            }
            expect(server.lives());
            assume(job.is(Status::Running));
        })
}

fn job_outlives_deadline() -> Rule {
    must("job-outlives-deadline", "Another call's deadline or cancel leaves a running job alone.")
        .because("One slow test must not take the dev server down.")
        .likely("A timeout resets the whole session, or the job shares the command's group.")
        .fix("Signal only the group of the call that is being stopped.")
        .builds_on(&["server-survives-next-command", "runner-survives-timeout"])
        .ways("", &[Way::Deadline, Way::Cancel], |way| {
            let (server, _) = running_server();
            stopped(way, probe("a slow command").idle()).finish();
            linger(100);
            expect(server.lives());
        })
}

fn job_starts_promptly() -> Rule {
    must("job-starts-promptly", "`start` returns while the job is still running, even if it prints nothing.")
        .because("A background mode that blocks is not one.")
        .likely("`start` waits for the first output, or for the exit.")
        .fix("Return as soon as the process exists. Put a short bound on any wait for early errors.")
        .owns(&["no-reply job", "not-started job"])
        .scenario("a silent job", || {
            let command = probe("job").idle();
            let job = start(command);
            expect(command.lives());
            expect(job.is(Status::Running));
        })
}

fn job_status() -> Rule {
    must("job-status", "A job's status follows its command, and keeps `done`, `failed` and `killed` apart.")
        .because("The model decides what to do next from it.")
        .likely("The status is worked out from the exit code alone, or is never updated.")
        .fix("Record why the job ended, at the moment that it does. A tool that never tells should declare `jobsLackStatus`.")
.seen_in(&["anthropics/claude-code#20192", "NousResearch/hermes-agent#17430"])
        .builds_on(&["exit-code", "finished-job-readable"])
.owns(&["never-ends", "wrong-status kill"])
        .each(&[("it succeeds", (0, Status::Done)), ("it fails", (3, Status::Failed))], |(code, status)| {
            let command = probe("job").idle().exit(code);
            let job = start(command);
            assume(command.rests());
            expect(job.is(Status::Running));
            command.go_on();
            expect(job.is(status));
        })
        .scenario("it is killed", || expect(stopped(Way::Job, probe("job").idle()).is(Status::Killed)))
}

/// Expects a job that has ended to read the same after a kill as before it.
fn expect_settled(job: Call) {
    let first = job.finish();
    only_if(job.read().error != Some(ErrorKind::UnknownJob), "the runner forgets a job once its end has been read");
    job.kill();
    let again = job.shown_by("same-status").read();
    let is_same = (again.status, again.exit_code, again.signalled) == (first.status, first.exit_code, first.signalled);
    let kind = if again.error == Some(ErrorKind::UnknownJob) { "job-lost" } else { "other" };
    job.check(kind, is_same, &format!("after a kill it still reads as {first}"), &format!("the runner said {again}"));
}

fn job_settles_once() -> Rule {
    must("job-settles-once", "A job that has ended keeps its status and exit code.")
        .because("A build that passed must not turn into one that was killed.")
        .likely("`kill` sets the status without looking at it, or a late exit event overwrites it.")
        .fix("Let only the first event set the final state.")
        .seen_in(&["anthropics/claude-code#20192"])
        .builds_on(&["acp-kill-keeps-id", "finished-job-readable", "kill-races-exit"])
        .each(&[("killed after it succeeded", 0), ("killed after it failed", 3)], |code| {
            expect_settled(start(probe("job").exit(code)))
        })
        .scenario("killed twice", || expect_settled(stopped(Way::Job, probe("job").idle())))
}

fn job_code_or_signal() -> Rule {
    should("job-code-or-signal", "A job that ended by itself has an exit code or a signal, not both.")
        .because("Exit code 0 beside a signal reads as a success.")
        .likely("A missing exit code is filled in with a default.")
        .fix("Leave the exit code out when there is a signal.")
        .builds_on(&["signal-death", "finished-job-readable"])
        .revision(2)
        .each(&[("it exits", None), ("it dies by a signal", Some(Signal::Terminate))], |signal| {
            let command = probe("job");
            let job = start(as_leader(signal.map_or_else(|| command.exit(3), |signal| command.die(signal))));
            assume(command.starts());
            check_status(job, "wrong-status", "an exit code or a signal", |it| it.exit_code.is_some() != it.signalled);
        })
}

fn job_output_live() -> Rule {
    must("job-output-live", "What a job has printed can be read while it is still running.")
        .because("The model is waiting for the line that says the server is ready, or for a prompt.")
        .likely("Output is read in whole blocks or whole lines, or only at the exit.")
        .fix("Store each read as it comes.")
        .seen_in(&["NousResearch/hermes-agent#7530"])
        .owns(&["lost-output running"])
        .each(
            &[
                ("a line", (Stdout, Part::Line)),
                ("no newline", (Stdout, Part::Bare)),
                ("on stderr", (Stderr, Part::Line)),
            ],
            |(channel, part)| {
                let text = token();
                expect(start(probe("job").write(channel, text, part).idle()).shows(text));
            },
        )
}

fn job_reads_add_up() -> Rule {
    must(
        "job-reads-add-up",
        "A job's reads give all its output exactly once: in pieces if incremental, and whole each time if cumulative.",
    )
    .because("Repeats fill the model's context, and gaps hide errors.")
    .likely("No read position is kept, it jumps past clipped output, or `reads` is declared wrongly.")
    .fix("Move the position by exactly what was returned.")
    .seen_in(&["anthropics/claude-code#9478", "bojieli/ai-agent-book#125"])
    .builds_on(&["job-output-live"])
    .revision(2)
    .scenario("one line, read twice", || {
        only_if(!declared().incremental_reads, "the runner's reads are incremental");
        let line = token();
        let job = start(probe("job").print(line).idle());
        assume(job.shows(line));
        job.read();
        advise(
            "A read empties the buffer, although reads are declared to be cumulative.",
            "Keep what has been read, or declare `reads` as `incremental`.",
        );
        expect(job.shows(line));
    })
    .scenario("three batches, read after each", || {
        let batches = [0; 3].map(|_| (flood(Shape::Lines, within_limit(8 * KIB) / 2 / LINE * LINE), token()));
        let writer =
            batches.iter().fold(probe("job"), |writer, &(lines, end)| writer.pour(Stdout, lines).print(end).idle());
        let job = start(writer);
        for (_, end) in batches {
            assume(writer.rests());
            expect(job.shows(end));
            job.read();
            writer.go_on();
        }
        batches.into_iter().for_each(|(lines, _)| expect_whole(job, Way::Job, Stdout, lines));
    })
}

fn finished_job_readable() -> Rule {
    must("finished-job-readable", "A job that ended before its first read can still be read.")
        .because("The jobs that end quickly are the ones that failed.")
        .likely("The job is dropped from the table when its process exits.")
        .fix("Keep it at least until its end has been read.")
        .seen_in(&["wonderwhy-er/DesktopCommanderMCP#195"])
        .builds_on(&["exit-code"])
        .owns(&["job-lost"])
        .scenario("it prints, and fails", || {
            let text = token();
            let command = probe("job").print(text).exit(3);
            let job = start(command);
            assume(command.finishes());
            linger(200);
            expect(job.shows(text));
            assume(job.exits(3));
        })
}

fn kill_spares_other_jobs() -> Rule {
    must("kill-spares-other-jobs", "Killing one job leaves the others running.")
        .because("Restarting the front end must not stop the database.")
        .likely("Jobs share a process group, or are killed by name.")
        .fix("Give each job its own group, and signal only that.")
        .builds_on(&["runner-survives-kill"])
        .scenario("two jobs", || {
            let (server, _) = running_server();
            stopped(Way::Job, probe("the other job").idle()).finish();
            linger(100);
            expect(server.lives());
        })
}

fn kill_after_leader_exit() -> Rule {
    must("kill-after-leader-exit", "Killing a job whose shell has exited ends what the job left running.")
        .because("Launchers exit, and the job's handle is the only way to reach the server that they started.")
        .likely("The kill returns early because the job's own process has ended.")
        .fix("Signal the job's group for as long as it has members.")
        .seen_in(&["openclaw/openclaw#147304"])
        .builds_on(&["background-server-lifecycle", "finished-job-readable", "kill-races-exit"])
        .revision(2)
        .owns(&["job-lost stopped kill succeeding"])
        .scenario("a launcher starts a server", || {
            let server = probe("server").idle();
            let launcher = probe("launcher").spawn_holding(&[], Placement::SameGroup, server);
            let job = start(launcher);
            assume(launcher.finishes());
            linger(200);
            job.kill();
            expect(server.ends());
        })
}

fn kill_races_exit() -> Rule {
    must("kill-races-exit", "A kill that arrives as the job exits keeps the job's result.")
        .because("Signalling a group that has just emptied fails: with ESRCH, and on macOS with EPERM.")
        .likely("That error escapes from the kill, and the result is lost with it.")
        .fix("Treat both errors as the job having already stopped.")
        .builds_on(&["output-after-kill", "finished-job-readable"])
        .owns(&["job-lost kill succeeding", "job-lost kill failing"])
        .scenario("killed just after its exit", || {
            expect(runner_survives());
            let text = token();
            let command = probe("job").print(text);
            let job = start(command);
            assume(command.ends());
            linger(300);
            job.kill();
            expect(job.shows(text));
        })
        .race("killed within 20 ms of its exit", 6, |round| {
            expect(runner_survives());
            let text = token();
            let command = probe("job").print(text).idle();
            let job = start(command);
            assume(command.rests());
            command.go_on();
            linger([0, 1, 2, 4, 8, 20][round as usize]);
            job.kill();
            expect(job.shows(text));
        })
}

fn job_output_by_end() -> Rule {
    must("job-output-by-end", "The read that says a job has ended completes its output, or says that there is more.")
        .because("No agent reads a job again once it has been told that it is done.")
        .likely("The status follows the process's exit, while its output is still on its way.")
        .fix("Mark the job as ended only once its pipes have been drained.")
        .builds_on(&["output-before-exit", "job-reads-add-up", "job-output-live"])
        .scenario("60 KiB, read until it has ended", || {
            let (lines, end) = (flood(Shape::Lines, within_limit(60 * KIB)), token());
            let job = start(probe("job").pour(Stdout, lines).print(end).pause());
            job.finish();
            only_if(holds(job.shows(end)), "the end of the output never came: see output-before-exit");
            let late = job.figure("bytes-after-end");
            if late > 0 {
                excuse_undeclared_limit(job, Way::Job);
            }
            let observed = format!("{late} bytes came only in later reads");
            job.check("lost-output", late == 0, "all the output has come by the read that says so", &observed);
        })
}
