//! How the runner tells that a command is over.

use crate::arrange::*;
use crate::sdk::*;

pub fn rules() -> Vec<Rule> {
    topic(
        "Finding the end of a command",
        [pipe_held_after_exit(), chatty_holder(), closed_output_is_not_exit(), unterminated_output()],
    )
}

const WAIT_FOR_THE_PROCESS: &str = "Wait for the process alone: `Popen.wait()`, Node's `exit` event, or in asyncio a poll of `returncode`. \
    Then read what is already in the pipes and return, and go on draining them in the background.";

/// The host keeps the holder alive, so a reply shows that the runner did not wait for it.
fn expect_return_despite_holder(arrange: impl FnOnce(Probe, Probe) -> Command) {
    let (holder, text) = (probe("holder").idle(), token());
    let call = run(arrange(probe("the command").print(text), holder));
    assume(holder.starts());
    expect(call.returns());
    assume(call.exits(0));
    assume(call.shows(text));
}

fn pipe_held_after_exit() -> Rule {
    must("pipe-held-after-exit", "A call returns when its shell has exited, although `cmd &` holds the pipe.")
        .because("Starting a server with `&` is everyday work, and must not cost the whole timeout.")
        .likely("The runner waits for the end of the pipes, as `communicate()`, Node's `close` event and in many versions asyncio's `wait()` do. So does a wrapper such as `| cat`.")
        .fix(WAIT_FOR_THE_PROCESS)
        .seen_in(&["anomalyco/opencode#20902", "openai/codex#7846"])
        .owns(&["no-reply pipe-held", "never-ends pipe-held"])
        .scenario("`cmd &` holds both pipes", || {
            expect_return_despite_holder(|command, holder| holder.in_background().then(command.after(holder)));
        })
        .each(&[("a child holds stdout", Stdout), ("a child holds stderr", Stderr)], |pipe| {
            expect_return_despite_holder(|command, holder| {
                command.spawn_holding(&[pipe], Placement::SameGroup, holder).into()
            });
        })
}

fn chatty_holder() -> Rule {
    must("chatty-holder", "A call returns when its shell has exited, although a leftover child never stops printing.")
        .because("A dev server logs all the time.")
        .likely("After the exit the runner reads until the pipes go quiet, with no bound on the whole wait.")
        .fix("Give the wait after the exit a fixed end.")
        .seen_in(&["anomalyco/opencode#22012", "anomalyco/opencode#42524"])
        .builds_on(&["pipe-held-after-exit"])
        .scenario("a child prints every 20 ms", || {
            let holder = probe("holder").chatter(Pace::Steady);
            let call = run(probe("the command").spawn(holder));
            assume(holder.starts());
            expect(call.returns());
        })
}

fn closed_output_is_not_exit() -> Rule {
    must("closed-output-is-not-exit", "A command that closes its output is still waited for.")
        .because("`exec >log 2>&1` is a common first line, and the work comes after it.")
        .likely("The end of the pipes is taken for the end of the command.")
        .fix(WAIT_FOR_THE_PROCESS)
        .seen_in(&["NousResearch/hermes-agent#111464"])
        .builds_on(&["exit-code"])
        .scenario("it exits later, with 7", || {
            only_if(declared().tty != Some(Tty::Always), "closing a terminal's last descriptor hangs it up");
            let command = probe("the command").close_output().idle().exit(7);
            let call = run(as_leader(command));
            assume(command.starts());
            linger(200);
            expect(command.lives());
            command.go_on();
            expect_exit_if_told(call, 7);
        })
}

fn unterminated_output() -> Rule {
    must("unterminated-output", "Output with no final newline arrives, and the call returns at once.")
        .because("`printf`, `curl` and many files end without one.")
        .likely("The runner reads whole lines, or looks for its end marker at the start of a line.")
        .fix("Read bytes. Print a line break of your own before any marker.")
        .seen_in(&["alibaba/spring-ai-alibaba#4744", "langchain-ai/langchain#37837"])
        .builds_on(&["both-streams"])
        .owns(&["no-reply no-newline", "lost-output no-newline"])
        .each(&[("on stdout", Stdout), ("on stderr", Stderr)], |channel| {
            let text = token();
            let call = run(probe("the command").write(channel, text, Part::Bare));
            expect(call.returns());
            expect(call.shows(text));
            assume(call.exits(0));
        })
}
