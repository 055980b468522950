//! When a deadline fires, and what the result then says.

use crate::arrange::*;
use crate::sdk::*;

/// How long a probe's `pause` lasts.
const PAUSE_MS: u64 = 50;

pub fn rules() -> Vec<Rule> {
    topic(
        "Deadlines",
        [
            timeout_fires(),
            timeout_not_early(),
            timeout_omitted(),
            timeout_status(),
            exit_124_is_not_timeout(),
            timeout_zero(),
            timeout_huge(),
            timeout_under_flood(),
            timeout_spares_later_call(),
            detach_gives_handle(),
            job_timeout(),
        ],
    )
}

fn only_if_deadline_counts_all_time() {
    only_if(!runner_declares("timeoutCountsSilence"), "the runner's deadline counts only silence");
}

fn timeout_fires() -> Rule {
    must("timeout-fires", "A command that outlasts its deadline is ended then, whatever it is doing.")
        .because("The deadline is the agent's only defence against a command that never ends.")
        .likely("The call only gives up at the deadline, or the timeout is ignored, is read in the wrong unit, or starts again with each piece of output.")
        .fix("Start each command, or the lasting shell, in a session of its own, and kill that whole group at the deadline. Let nothing reset the timer.")
        .seen_in(&["anthropics/claude-code#28408", "everruns/bashkit#1872"])
        .builds_on(&["timeout-process-tree"])
        .owns(&["survivor deadline"])
        .scenario("a silent command", || {
            let command = probe("the command").idle();
            stopped(Way::Deadline, as_leader(command));
            expect(command.ends_on_time());
        })
        .scenario("a command that keeps printing", || {
            only_if_deadline_counts_all_time();
            let command = probe("the command").chatter(Pace::Steady);
            stopped(Way::Deadline, as_leader(command));
            expect(command.ends_on_time());
        })
}

/// Exit codes from 124 up are those of `timeout`, and of a shell whose command got a signal.
fn looks_killed(answer: Answer) -> bool {
    answer.signalled || answer.exit_code.is_some_and(|code| !(0..124).contains(&code))
}

/// Whether the reply leaves open how the command ended. If a tool names only the codes of failures, any message of its own
/// reads as a success, but has other words than it gives for a command that really succeeded in silence.
fn has_no_status(call: Call) -> bool {
    let is_unusual = || call.figure("own-words") != run(probe("a silent command")).figure("own-words");
    match call.finish().status {
        Some(Status::Done) => call.figure("from-text") > 0 && is_unusual(),
        status => status == Some(Status::Ended),
    }
}

/// A tool that answers in prose alone refuses in prose too. With no words it refuses nothing.
fn was_refused(call: Call, command: Probe) -> bool {
    let answer = call.finish();
    let is_told = || call.figure("own-words") + call.figure("unread-fields") > 0;
    let is_failure = || answer.status == Some(Status::Failed) || has_no_status(call) && is_told();
    answer.error.is_some() || !looks_killed(answer) && !holds(command.starts()) && is_failure()
}

/// Lets a timeout fire, and expects the reply no sooner. Returns the timeout that the runner was really given, and whether
/// the command was seen to live for most of `ms`, and well past its last whole second.
fn try_timeout(session: Session, ms: u64) -> (u64, bool) {
    let way = if declared().timeout == AtDeadline::Detaches { Way::Detach } else { Way::Deadline };
    let life = ms - (ms / 5).min(ms % 1000 / 2);
    let command = (0..life / PAUSE_MS).fold(probe("the command"), |command, _| command.pause()).idle();
    let call = call(command).in_session(session).by(way).timeout_ms(ms).send().shown_by("full-time");
    let has_lasted = holds(command.starts()) && holds(command.rests());
    let answer = call.finish();
    only_if(!was_refused(call, command), "the runner does not take this timeout");
    let given = answer.timeout_ms.unwrap_or(ms);
    let is_timed_out = matches!(answer.status, Some(Status::TimedOut | Status::Running));
    // A kill can come so early that the command has not got as far as to report.
    if is_timed_out || holds(command.starts()) || looks_killed(answer) {
        call.check(
            if is_timed_out { "other" } else { "ended-early" },
            answer.elapsed_ms >= given * 9 / 10,
            &format!("the command is given its {given} ms"),
            &format!("the runner said {answer} after {} ms", answer.elapsed_ms),
        );
    }
    assume(command.starts());
    // A single terminal refuses the next command until it has seen this one end. How it reports that is not judged here.
    if has_lasted && answer.status == Some(Status::Running) && !declared().parallel {
        command.go_on();
        holds(call.exits(0));
    }
    (given, has_lasted)
}

/// A late reply proves nothing by itself, since the time may have gone on starting the command.
fn expect_full_time(mut ms: u64) {
    // A busy moment must not make the rule `unsupported`. An early timeout fails it in any of the tries.
    const MOST_SHORT_LIVES: usize = 3;
    // On a busy machine an early kill can land so late that the command seems to have had its time.
    const PROOFS: usize = 2;
    // Beyond this, a lost part of a second is too small a share of the timeout to be held against the runner.
    const LONGEST_MS: u64 = 5000;
    let (runner, mut session) = (declared(), session());
    let takes_fractions = runner.timeout_scope != TimeoutScope::Fixed && runner.timeout_step_ms < 1000;
    let (mut proofs, mut short_lives) = (0, 0);
    // A lasting shell may still be busy after a timeout, which is for another rule to judge.
    let mut is_spent = false;
    // A fixed timeout is the same in both scenarios, so each gives one of the proofs.
    while proofs < if runner.timeout_scope == TimeoutScope::Fixed { 1 } else { PROOFS } {
        let is_measurable = short_lives <= MOST_SHORT_LIVES && ms <= LONGEST_MS;
        only_if(is_measurable, "the runner takes too long to start a command for this to be measured");
        if std::mem::replace(&mut is_spent, runner.keeps_env == Some(true)) {
            session.close();
            session = Session::open(workspace());
        }
        match try_timeout(session, ms) {
            // The host lengthens a timeout for a runner that starts slowly, and may hit on a whole number of seconds.
            (given, _) if takes_fractions && given >= ms + runner.timeout_step_ms.max(1) => {
                ms += (given - ms).next_multiple_of(1000);
                is_spent |= runner.timeout_scope == TimeoutScope::Session;
            }
            (_, true) => proofs += 1,
            (_, false) => short_lives += 1,
        }
    }
}

fn timeout_not_early() -> Rule {
    must("timeout-not-early", "A command is given all the time that its timeout allows.")
        .revision(3)
        .because("A command that is cut off early looks too slow, and the model asks for ever longer timeouts.")
        .likely("The timeout is rounded down, read in the wrong unit, or capped without a word.")
        .fix("Keep the timeout in milliseconds. If the tool counts in seconds, declare `timeoutStepMs`.")
        .seen_in(&["anthropics/claude-code#34138"])
        .each(&[("under a second", 700), ("not a whole number of seconds", 1490)], expect_full_time)
}

fn timeout_status() -> Rule {
    must("timeout-status", "A command that its deadline ended is reported as timed out, whatever it exits with.")
        .because("A model that is told of success builds on work that was never finished.")
        .likely("The status comes from the exit code, and the command exited with 0 on SIGTERM.")
        .fix("Record that the deadline fired, and say so in the result: with a field such as `timed_out`, or in words.")
        .seen_in(&["anthropics/claude-code#90616", "anthropics/claude-code#34266"])
        .builds_on(&["timeout-fires", "timeout-child-pipe"])
        .owns(&["wrong-status deadline"])
        .scenario("it is killed", || expect(stopped(Way::Deadline, probe("the command").idle()).is(Status::TimedOut)))
        .ways("it exits with 0 on SIGTERM", &[Way::Deadline, Way::JobDeadline], |way| {
            let command = probe("the command").trap(Signal::Terminate, Reaction::Exit(0)).idle();
            expect(stopped(way, as_leader(command)).is(Status::TimedOut));
        })
}

fn exit_124_is_not_timeout() -> Rule {
    must("exit-124-is-not-timeout", "A command that exits with 124 by itself is not reported as timed out.")
        .because("The model would wait longer for a command that failed at once.")
        .likely("The runner uses `timeout`'s exit code as its only sign of a deadline.")
        .fix("Carry a flag for the deadline beside the exit code.")
        .each(&[("exit code 124", 124), ("exit code 137", 137), ("exit code 143", 143)], |code| {
            let command = probe("the command").exit(code);
            let call = run(command);
            assume(command.starts());
            call.shown_by("no-timeout");
            check_status(call, "wrong-status", "no timeout is reported", |it| it.status != Some(Status::TimedOut));
        })
}

/// A runner that starts the command, and kills only its shell on the error, wins or loses a race with that shell. One call
/// would give a verdict by chance, so the value is sent for as long as that is cheap.
fn refused_again(ms: u64, ms_for_each: u64) -> Vec<Probe> {
    const MOST_CALLS: u64 = 100;
    const BUDGET_MS: u64 = 4000;
    let refused = |_| {
        let command = probe("the command");
        call(command).timeout_ms(ms).send().finish();
        command
    };
    (0..MOST_CALLS.min(BUDGET_MS / ms_for_each.max(1))).map(refused).collect()
}

fn odd_timeout_is_no_instant_kill(ms: u64) {
    const LEFT_UNSTARTED: &str = "a call that cannot take its timeout leaves the command unstarted";
    expect(runner_survives());
    let command = probe("the command").pause().pause();
    let call = call(command).timeout_ms(ms).send().shown_by("no-timeout");
    let answer = call.finish();
    if was_refused(call, command) {
        // Refusing the value is fine, as long as the command is not left to run.
        let commands = [vec![command], refused_again(ms, answer.elapsed_ms)].concat();
        linger(300);
        let ran = commands.iter().any(|command| holds(command.starts()) && holds(command.finishes()));
        // A tool may have said in prose that it does not wait, and then its command can start well after that reply.
        if was_refused(call, command) {
            check_race(!ran, LEFT_UNSTARTED, "the call did not succeed, and the command ran anyway");
            session().close();
            return expect_command_to_work_in(Session::open(workspace()));
        }
    }
    let is_instant = match answer.status {
        Some(Status::Done) => false,
        Some(Status::TimedOut) => answer.elapsed_ms < 900,
        // The kill can come before the command has got as far as to report.
        _ => !holds(command.starts()),
    };
    check_answer(answer, !is_instant, "a command of a tenth of a second is left to finish");
    expect(command.starts());
    expect(command.finishes());
    // Whatever its words, a reply this early is not the command's result. Only zero can be taken to mean "do not wait".
    let gave_up = ms > 0 && answer.elapsed_ms < 2 * PAUSE_MS && has_no_status(call);
    check_race(!gave_up, LEFT_UNSTARTED, "the call returned at once with no result, and the command ran anyway");
    // Over MCP an error and a failure look alike.
    check_answer(
        answer,
        answer.status != Some(Status::Failed),
        "a command that is left to run is not called a failure",
    );
}

fn timeout_zero() -> Rule {
    should("timeout-zero", "A timeout of zero means no deadline, or is refused. It never kills at once.")
        .because("Models pass 0 to mean that there is no limit.")
        .likely("The value goes straight to a timer.")
        .fix("Treat 0 as no deadline or as the default, or refuse it with a message.")
        .seen_in(&["huiliyi37/Tianshu-harness#187"])
        .revision(3)
        .scenario("0 ms", || odd_timeout_is_no_instant_kill(0))
}

fn timeout_huge() -> Rule {
    must("timeout-huge", "A huge timeout is honoured, capped or refused. It never kills at once.")
        .because("Models pass a huge number to mean that there is no limit.")
        .revision(4)
        .likely("The timer holds 32 bits, and overflows.")
        .fix("Cap the value before it reaches the timer, at 24 days or less.")
        .seen_in(&["earendil-works/pi#6181"])
        .each(
            &[("just over 31 bits", 2_147_484_000), ("just over 32 bits", (1 << 32) + 1)],
            odd_timeout_is_no_instant_kill,
        )
        // A runner's death counts only in a case where it has been seen to work.
        .scenario("after a plain call", || {
            only_if(declared().timeout_scope == TimeoutScope::Call, "the runner has no deadline for each call");
            let first = probe("the first command");
            run(first).finish();
            assume(first.starts());
            odd_timeout_is_no_instant_kill((1 << 32) + 1);
        })
}

fn timeout_under_flood() -> Rule {
    must("timeout-under-flood", "The deadline fires on time while a command prints as fast as it can.")
        .because("A runaway loop is what a deadline is for, and it usually prints.")
        .likely("The clock is looked at only when there is nothing to read.")
        .fix("Check the deadline at every turn of the read loop, or run the timer on a thread of its own.")
        .seen_in(&["MoonshotAI/kimi-code#1285"])
        .builds_on(&["timeout-fires", "timeout-process-tree"])
        .scenario("an endless writer", || {
            only_if_deadline_counts_all_time();
            let writer = probe("writer").chatter(Pace::FlatOut);
            stopped(Way::Deadline, as_leader(writer));
            expect(writer.ends_on_time());
        })
}

fn timeout_spares_later_call() -> Rule {
    must("timeout-spares-later-call", "The deadline of a call that has returned does not end a later one.")
        .because("The later command dies for no reason that anyone can see.")
        .likely("The timer is not cleared, and it stops whatever is running when it fires.")
        .fix("Clear the timer when the call returns, and tie it to that call's own process.")
        .builds_on(&["no-spurious-signals", "timeout-not-early"])
        .scenario("a quick command, then a long one", || {
            only_if(declared().timeout_scope == TimeoutScope::Call, "the runner has no deadline for each call");
            let first = call(probe("the first command")).by(Way::Deadline).timeout_ms(600).send().finish();
            if first.status == Some(Status::TimedOut) {
                unmet("the first command was not done before its deadline");
            }
            let later = probe("the later command").idle();
            run(later);
            assume(later.starts());
            linger(first.timeout_ms.unwrap_or(0).saturating_sub(first.elapsed_ms) as u32 + 300);
            expect(later.lives());
        })
}

fn detach_gives_handle() -> Rule {
    must(
        "detach-gives-handle",
        "A command that is moved to the background keeps running, under a handle that can read and stop it.",
    )
    .because("Otherwise it runs on for days, and nothing can reach it.")
    .likely("The call returns without recording the process as a job.")
    .fix("Register the job before replying, and return its id.")
    .builds_on(&["background-server-lifecycle"])
    .owns(&["job-lost deadline"])
    .scenario("read, then killed", || {
        let (text, child) = (token(), probe("child").idle());
        let parent = probe("parent").spawn(child).idle().print(text).idle();
        let call = call(parent).by(Way::Detach).send();

        expect(call.is(Status::Running));
        assume(parent.starts());
        expect(parent.lives());
        parent.go_on();
        assume(call.shows(text));

        call.kill();
        expect(child.ends());
    })
}

fn job_timeout() -> Rule {
    must("job-timeout", "A job that is given a timeout is ended then, with its children.")
        .because("No one is watching a job, so its timeout is all that bounds it.")
        .likely("Only the foreground path starts a timer.")
        .fix("Start the timer in the code that both paths share.")
        .builds_on(&["job-starts-promptly", "timeout-fires", "timeout-process-tree"])
        .owns(&["survivor job deadline"])
        .scenario("a job with a child", || {
            let child = probe("child").idle();
            let job = stopped(Way::JobDeadline, probe("parent").spawn(child).idle());
            expect(child.ends_on_time());
            assume(job.is(Status::TimedOut));
        })
}

fn timeout_omitted() -> Rule {
    must("timeout-omitted", "A call with no timeout gets the default, and not that of an earlier call.")
        .because("One quick check would otherwise cut short every build that follows it.")
        .likely(
            "A call's timeout is stored on the session and never put back, or the runner counts on being given one.",
        )
        .fix("Keep the timeout with the call, and give it a default.")
        .builds_on(&["no-spurious-signals", "timeout-spares-later-call"])
        .scenario("a short timeout, then none", || {
            only_if(declared().timeout_scope == TimeoutScope::Call, "the runner has no deadline for each call");
            let first = call(probe("the first command")).by(Way::Deadline).timeout_ms(500).send().finish();
            if first.status == Some(Status::TimedOut) {
                unmet("the first command was not done before its deadline");
            }
            expect(runner_survives());
            let later = probe("the later command").idle();
            call(later).without_timeout().send();
            assume(later.starts());
            linger(first.timeout_ms.unwrap_or(0) as u32 + 500);
            expect(later.lives());
        })
}
