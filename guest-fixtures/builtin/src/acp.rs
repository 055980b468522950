//! The Agent Client Protocol's own rules for terminals. There `killAll` stands for `terminal/release`.

use crate::arrange::*;
use crate::sdk::*;

pub fn rules() -> Vec<Rule> {
    topic("ACP terminals", [acp_output_limit(), acp_kill_keeps_id(), acp_release()])
}

fn only_for_acp() {
    only_if(declared().acp, "the runner is not an ACP client");
}

fn acp_output_limit() -> Rule {
    let keeps_the_newest = |(shape, excess): (Shape, u64)| {
        only_for_acp();
        let limit = promised(declared().output_limit_bytes, "a limit in bytes");
        let (flood, ending) = (flood(shape, past_limit()), flood(Shape::FourByte, excess));
        // What follows the flood decides where in a character the cut falls.
        let writer = probe("writer").pour(Stdout, flood).pour(Stdout, ending).pause();
        let call = run(writer);

        let size = call.size(Source::Anywhere);
        check(size.bytes <= limit, &format!("at most {limit} bytes are kept"), &format!("{} were", size.bytes));
        check(size.damaged_chars == 0, "the cut falls between two characters", "it left a broken character");
        check(size.truncated == Some(true), "`truncated` is true", "it was not");
        let kept = call.remains(flood);
        check(kept.units_kept > 0, "the newest output is kept", "none of it was");
        check(shape != Shape::Lines || kept.has_last, "the newest output is kept", "the last line was missing");
    };
    must(
        "acp-output-limit",
        "An ACP terminal keeps the newest output that fits `outputByteLimit`, cut between characters, and says so.",
    )
    .because("The agent sets the limit to protect its context, and the end of the output holds the error.")
    .likely("The limit counts characters, drops the newest bytes, or cuts at a byte.")
    .fix("Drop bytes from the start until the rest fits, go on to the next character boundary, and set `truncated`.")
    .builds_on(&["output-limit"])
    .each(
        &[
            ("numbered lines", (Shape::Lines, 0)),
            ("three-byte characters", (Shape::ThreeByte, 0)),
            ("four-byte characters, then one more byte", (Shape::FourByte, 1)),
        ],
        keeps_the_newest,
    )
}

fn acp_kill_keeps_id() -> Rule {
    must("acp-kill-keeps-id", "After `terminal/kill`, the id still answers for the terminal's output and its exit.")
        .because("ACP has no timeout: an agent kills the command, and then reads what it had printed.")
        .likely("Kill and release share the code that forgets the terminal.")
        .fix("Forget a terminal only in `terminal/release`.")
        .builds_on(&["background-server-lifecycle"])
        .owns(&["job-lost stopped kill"])
        .scenario("killed, then waited for and read", || {
            only_for_acp();
            let (text, command) = (token(), probe("the command"));
            let job = start(as_leader(command.print(text).idle()));
            assume(job.shows(text));

            job.kill();

            expect(command.ends());
            job.begin_wait();
            for answer in [job.finish(), job.read()] {
                check_answer(answer, answer.error.is_none(), "the id is still valid");
            }
            expect(job.shows(text));
        })
}

fn acp_release() -> Rule {
    must("acp-release", "`terminal/release` ends a running command, and its id with it.")
        .because("It is an agent's last word on a terminal, so nothing else will stop the command or free its output.")
        .likely("Release only drops the handle, or only kills the command.")
        .fix("Kill the command as `terminal/kill` would, then forget the id.")
        .builds_on(&["background-server-lifecycle"])
        .scenario("a running command", || {
            only_for_acp();
            let command = probe("the command").idle();
            let job = start(as_leader(command));
            assume(command.rests());

            session().kill_all();

            expect(command.ends());
            let answer = job.read();
            check_answer(answer, answer.error.is_some(), "a read of the released id is an error");
        })
}
