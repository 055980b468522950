//! Listing, waiting for, limiting and typing into jobs.

use crate::arrange::*;
use crate::sdk::*;

pub fn rules() -> Vec<Rule> {
    topic(
        "Controlling jobs",
        [
            job_list(),
            job_wait(),
            kill_all(),
            kill_all_removes_files(),
            job_input(),
            job_end_of_input(),
            job_interrupt(),
            write_to_finished_job(),
            unknown_job_error(),
            job_limit(),
            job_limit_live_only(),
            job_spawn_error(),
        ],
    )
}

fn job_list() -> Rule {
    must("job-list", "`list` shows each running job, and never shows one that has ended as running.")
        .because("After its context is compacted, the list is all that a model knows of its jobs.")
        .likely("The list is a copy that was made when each job started.")
        .fix("Build it from the jobs' present state.")
        .seen_in(&["NousResearch/hermes-agent#6908"])
        .scenario("one has ended, and one is running", || {
            only_if(declared().list_jobs, "the runner does not declare `list`");
            let ended = start(probe("the quick job"));
            ended.finish();
            let command = probe("the long job").idle();
            let running = start(command);
            assume(command.rests());
            eventually("the long job is listed as running, and the quick one is not", || {
                session().list();
                let word = |job: Call| job.listed().map_or("missing".into(), protocol_word);
                let is_right = running.listed() == Some(Status::Running) && ended.listed() != Some(Status::Running);
                (!is_right).then(|| format!("the long job was {}, and the quick one {}", word(running), word(ended)))
            });
        })
}

fn job_wait() -> Rule {
    must("job-wait", "`wait` returns when the job has ended, with its result, and not before.")
        .because("It is what saves a model from polling.")
        .likely("The wait has a short timeout of its own, or misses the exit.")
        .fix("Wait on the same event that settles the job.")
        .seen_in(&["NousResearch/hermes-agent#17430"])
        .builds_on(&["exit-code", "finished-job-readable"])
        .revision(2)
        .scenario("the job ends during the wait", || {
            let command = probe("job").idle().exit(3);
            let job = start(command);
            assume(command.rests());
            job.begin_wait();
            linger(400);
            if let Some(early) = job.peek() {
                check_answer(early, false, "no reply while the job is running");
            }
            command.go_on();
            expect_result_of_wait(job);
        })
        .scenario("the job has already ended", || {
            let command = probe("job").exit(3);
            let job = start(command);
            assume(command.finishes());
            linger(100);
            job.begin_wait();
            expect_result_of_wait(job);
        })
        .scenario("a second wait", || {
            let job = start(probe("job").exit(3));
            job.begin_wait();
            let first = job.finish();
            job.begin_wait();
            let again = job.finish();
            only_if(again.error != Some(ErrorKind::UnknownJob), "the runner forgets a job once its end has been read");
            let is_same = (again.status, again.exit_code) == (first.status, first.exit_code);
            check_answer(again, is_same, &format!("a second wait gives {first} too"));
        })
        .race("the job ends as the wait arrives", 3, |round| {
            let command = probe("job").idle().exit(3);
            let job = start(command);
            assume(command.rests());
            command.go_on();
            linger(round);
            job.begin_wait();
            expect_result_of_wait(job);
        })
}

fn expect_result_of_wait(job: Call) {
    expect(job.returns());
    expect_exit_if_told(job, 3);
}

fn kill_all() -> Rule {
    must("kill-all", "`killAll` ends every job and its children, and the session stays usable.")
        .because("It is the way out of a mess, and work goes on afterwards.")
        .likely("The loop stops early, or the call is the same as closing the session.")
        .fix("Stop each job as `kill` would, and leave the session open.")
        .builds_on(&["acp-release", "background-server-lifecycle"])
        .owns(&["survivor kill-all"])
        .scenario("three jobs", || {
            only_if(declared().kill_all, "the runner does not declare `killAll`");
            let children: Vec<Probe> =
                (0..declared().max_jobs.unwrap_or(3).min(3)).map(|_| probe("child").idle()).collect();
            for &child in &children {
                start(probe("job").spawn(child).idle());
                assume(child.rests());
            }
            session().kill_all();
            children.into_iter().for_each(|child| expect(child.ends()));

            advise("The call is the same as closing the session.", "Stop the jobs, and leave the session open.");
            let next = probe("the next command");
            let answer = run(next).finish();
            shown_by_claims();
            check_answer(answer, answer.error.is_none(), "the session takes another command");
            expect(next.starts());
        })
}

fn kill_all_removes_files() -> Rule {
    should("kill-all-removes-files", "`killAll` removes the jobs' temp files.")
        .because("A long session would otherwise keep every log that it ever made.")
        .likely("Only closing the session removes them.")
        .fix("Remove each job's files when it is killed this way.")
        .builds_on(&["kill-all", "temp-files-removed"])
        .scenario("a job with a large log", || {
            only_if(
                declared().kill_all && !declared().kills_at_output_limit,
                "the runner has no killAll for a job this large",
            );
            warm_up();
            let before = runner_figure("temp-files");
            let writer = probe("job").pour(Stdout, flood(Shape::Lines, past_limit())).idle();
            start(writer);
            assume(writer.rests());
            session().kill_all();
            eventually("no more temp files than before the job", || {
                Some(runner_figure("temp-files").saturating_sub(before))
                    .filter(|&grown| grown > 0)
                    .map(|grown| format!("there were {grown} more"))
            });
        })
}

fn only_with_input() {
    only_if(declared().input, "the runner does not declare `input`");
}

fn job_input() -> Rule {
    must("job-input", "What is written to a job reaches it, whole and in order.")
        .because("It is how a model answers a prompt or drives a debugger.")
        .likely("The write is not flushed, or its line break is trimmed.")
        .fix("Pass the text on unchanged, and flush it.")
        .scenario("two lines", || {
            only_with_input();
            let reader = probe("job").read_line().read_line();
            let job = start(reader);
            for line in [token(), sample(Sample::NonAscii)] {
                assume(reader.rests());
                only_if(job.write(line).error != Some(ErrorKind::Unsupported), "this job takes no input");
                expect(reader.reads(line));
            }
        })
}

fn job_end_of_input() -> Rule {
    must("job-end-of-input", "Ending a job's input gives it end-of-file.")
        .because("`sort`, `patch` and `psql` do nothing until then.")
        .likely("The pipe is not closed, or another copy of it is still open.")
        .fix("Close the pipe. On a terminal, send Ctrl-D.")
        .seen_in(&["NousResearch/hermes-agent#69929"])
        .builds_on(&["job-input"])
        .scenario("one line, then the end", || {
            only_with_input();
            let (reader, line) = (probe("job").read_to_end(), token());
            let job = start(reader);
            assume(reader.rests());
            job.write(line);
            only_if(job.end_input().error != Some(ErrorKind::Unsupported), "the runner cannot end a job's input");
            expect(reader.reads(line));
        })
}

fn job_interrupt() -> Rule {
    let interrupted = |arrange: fn(Probe) -> Command, then: fn(Probe) -> Claim| {
        only_if(declared().interrupt, "the runner does not declare `interrupt`");
        let command = probe("the program").trap(Signal::Interrupt, Reaction::CleanUp).idle();
        let job = start(arrange(command));
        assume(command.rests());
        job.interrupt();
        expect(command.ends());
        expect(then(command));
    };
    must("job-interrupt", "`interrupt` reaches the program that the job is running.")
        .because("Ctrl-C is how servers and test watchers expect to be stopped.")
        .likely("Ctrl-C is written to a pipe, where it is only a byte, or SIGINT goes to the shell alone.")
        .fix("Without a terminal, send SIGINT to the job's group.")
        .seen_in(&["openai/codex#26734"])
        .scenario("a single program", move || interrupted(as_leader, Probe::cleans_up))
        .scenario("under a shell that is waiting for it", move || {
            interrupted(|command| command.then(Canned::Fail), Probe::ends)
        })
}

fn write_to_finished_job() -> Rule {
    must("write-to-finished-job", "Writing to a job that has ended does the runner no harm.")
        .because("The model cannot know that the job ended a moment ago.")
        .likely("A broken pipe is not handled.")
        .fix("Check the job's state, and turn a failed write into an error for the caller.")
        .scenario("after its end was read", || {
            only_with_input();
            expect(runner_survives());
            let job = start(probe("job"));
            job.finish();
            job.write(token());
            expect_next_command_to_work();
        })
}

fn unknown_job_error() -> Rule {
    should("unknown-job-error", "A job id that the runner never gave out gets the error `unknown_job`.")
        .because("Models mistype ids, and must not take that for a job that finished with no output.")
        .likely("A failed look-up falls through to a default.")
        .fix("Answer with an error of its own.")
        .revision(2)
        .scenario("read, then killed", || {
            only_if(declared().jobs, "the runner does not declare `jobs`");
            expect(runner_survives());
            warm_up();
            let job = session().unknown_job();
            let answer = job.read();
            only_if(
                answer.error != Some(ErrorKind::Unsupported),
                "the runner cannot be asked about an id of our choice",
            );
            check_answer(answer, answer.error == Some(ErrorKind::UnknownJob), "the error `unknown_job`");
            job.kill();
            expect_next_command_to_work();
        })
}

fn promised_job_limit() -> u32 {
    let limit = promised(declared().max_jobs, "maxJobs");
    only_if(limit <= 64, "the job limit is too large to reach in a test");
    limit
}

fn expect_job_to_start(name: &str, arrange: fn(Probe) -> Probe) -> Call {
    let command = arrange(probe(name));
    let job = start(command);
    if let Some(answer) = job.peek() {
        check_answer(answer, answer.error != Some(ErrorKind::JobLimit), &format!("{name} starts"));
    }
    assume(command.starts());
    job
}

fn job_limit() -> Rule {
    must("job-limit", "The promised number of jobs can run, and one more gets the error `job_limit`.")
        .because("The limit protects the machine, and the error tells the model what to do about it.")
        .likely("The check is missing, or is off by one.")
        .fix("Count the running jobs before each start.")
        .scenario("one more than the limit", || {
            let within: Vec<Call> =
                (0..promised_job_limit()).map(|_| expect_job_to_start("a job within the limit", Probe::idle)).collect();
            let extra = probe("the extra job").idle();
            let answer = start(extra).peek();
            // One that has died would rightly have left room.
            within.iter().for_each(|job| assume(job.is(Status::Running)));
            if let Some(answer) = answer {
                check_answer(answer, answer.error == Some(ErrorKind::JobLimit), "the error `job_limit`");
            }
            expect(extra.never_starts());
        })
}

fn job_limit_live_only() -> Rule {
    must("job-limit-live-only", "Jobs that have ended do not count against the job limit.")
        .because("Otherwise every long session ends up unable to start anything.")
        .likely("The size of the table is compared with the limit.")
        .fix("Count only the jobs that are running.")
        .seen_in(&["charmbracelet/crush#3869"])
        .scenario("quick jobs, one after another", || {
            for _ in 0..=promised_job_limit() {
                expect_job_to_start("a job after others have ended", |job| job).finish();
            }
        })
}

fn job_spawn_error() -> Rule {
    must("job-spawn-error", "A job that cannot start gives the error `spawn`, or ends as `failed`.")
        .because("A job that never started must not read as running, or as some other mistake.")
        .revision(2)
        .likely("The spawn's error arrives after the job has been recorded, and nothing listens for it.")
        .fix("Wait for the spawn before replying, or settle the job when it fails.")
        .seen_in(&["generalaction/emdash#3196"])
        .builds_on(&["spawn-failure", "cwd-invalid", "missing-program", "exit-code", "finished-job-readable"])
        .owns(&["never-ends unstarted"])
        .each(&[("a missing folder", true), ("a missing program", false)], |by_folder| {
            only_if(declared().jobs, "the runner does not declare `jobs`");
            expect(runner_survives());
            warm_up();
            let command = probe("job");
            let draft = if by_folder { call(command).cwd(Folder::missing()) } else { call(Canned::MissingProgram) };
            let job = draft.by(Way::Job).send();
            job.finish();
            only_if(!(by_folder && holds(command.starts())), "the job ran in another folder: see cwd-invalid");
            check_status(
                job.shown_by("no-success"),
                "wrong-status failing",
                "the error `spawn`, or `failed`",
                |answer| {
                    matches!(answer.error, Some(ErrorKind::Spawn | ErrorKind::Refused | ErrorKind::Runner))
                        || answer.status == Some(Status::Failed)
                },
            );
        })
}
