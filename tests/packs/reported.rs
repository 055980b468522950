//! Eight public bug reports that no built-in rule cites, each written as an outside pack's rule.

wit_bindgen::generate!({ path: "wit", world: "fixture-pack" });

mod sdk;

use sdk::*;

pack!("reported", rules);

/// A little more than the cap in the report.
const PAST_THE_CAP_MS: u32 = 275_000;

fn rules() -> Vec<Rule> {
    vec![
        must("no-hidden-cap", "A command that keeps printing gets the whole of its timeout.")
            .seen_in(&["mpfaffenberger/code_puppy#444"])
            .scenario("275 s of 600", || {
                let build = probe("build").chatter(Pace::Steady);
                call(build).timeout_ms(600_000).send();
                assume(build.rests());
                for _ in 0..PAST_THE_CAP_MS / 5000 {
                    linger(5000);
                    expect(build.lives());
                }
            }),
        must(
            "server-job-times-out",
            "A server that is started as a job with a timeout gives a result at that timeout.",
        )
        .seen_in(&["anthropics/claude-code#15153"])
        .scenario("a server", || {
            let server = probe("server").listen().idle();
            let job = stopped(Way::JobDeadline, server);
            expect(server.ends_on_time());
            expect(job.is(Status::TimedOut));
        }),
        must("quick-pipeline-output", "The output of a pipeline that ends at once is all there.")
            .seen_in(&["RooCodeInc/Roo-Code#2180"])
            .race("two programs", 10, |_| {
                let found = token();
                let filter = probe("filter").read_to_end().print(found);
                expect(run(probe("finder").print(token()).pipe(filter)).shows(found));
            }),
        must("status-with-fish", "Exit codes are right when the user's login shell speaks no POSIX.")
            .seen_in(&["github/copilot-cli#3619"])
            .scenario("a success, then a failure", || {
                use_preset(Preset::ForeignLoginShell);
                let success = probe("success");
                let call = run(success);
                expect(success.starts());
                expect(call.exits(0));
                expect(run(probe("failure").exit(3)).exits(3));
            }),
        must("hosts-path", "A command finds the programs on the PATH that the runner was started with.")
            .seen_in(&["agentclientprotocol/claude-agent-acp#633"])
            .scenario("a program by its name", || {
                let program = probe("program");
                run(program.by_name());
                expect(program.starts());
            }),
        must("folder-covers-the-list", "A call's folder applies to every command in its list.")
            .seen_in(&["openai/openai-agents-python#4914"])
            .scenario("after a background command", || {
                let folder = subfolder();
                let last = probe("last");
                call(probe("first").in_background().then(Canned::Wait).then(last)).cwd(folder).send();
                expect(last.starts_in(folder));
            })
            .scenario("a folder that is missing", || {
                // That nothing starts means something only in a runner that starts other commands.
                assume(run(probe("a plain command")).exits(0));
                let last = probe("last");
                call(probe("first").then(last)).cwd(Folder::missing()).send();
                expect(last.never_starts());
            }),
        must("not-equal-in-quotes", "`!=` in single quotes reaches the program unchanged.")
            .seen_in(&["anthropics/claude-code#10335"])
            .scenario("a filter", || {
                let program = probe("jq");
                run(program.with_arguments(&[Argument::Quoted(sample(Sample::Bang))]));
                expect(program.arguments_intact());
            }),
        must(
            "stdin-is-not-inherited",
            "A command does not get the runner's own stdin, where `cat` would wait for ever.",
        )
        .seen_in(&["neuml/txtai#1209"])
        .scenario("a command's stdin", || {
            let cat = probe("cat");
            run(cat);
            assume(cat.starts());
            check(!cat.facts().shares_runner_stdin, "it has a stdin of its own", "it has the runner's");
        }),
    ]
}
