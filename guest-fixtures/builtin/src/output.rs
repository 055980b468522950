//! Output that fits: none of it may be lost.

use crate::arrange::*;
use crate::sdk::*;

pub fn rules() -> Vec<Rule> {
    topic(
        "Output",
        [
            output_before_exit(),
            output_after_kill(),
            both_streams(),
            both_pipes_drained(),
            streams_as_promised(),
            stream_order(),
            dev_stdout(),
            progress_frames(),
        ],
    )
}

fn output_before_exit() -> Rule {
    // Freezing the runner makes it wake to find the output and the exit both waiting.
    let burst = |way: Way, bytes: u64, unseen: bool| {
        let [out, err] = [0; 2].map(|_| flood(Shape::Lines, within_limit(bytes)));
        let last = token();
        let writer = probe("writer").idle().pour(Stderr, err).pour(Stdout, out).print(last);
        let call = call(as_leader(writer)).by(way).send();
        if unseen {
            writer.go_on_unseen()
        } else {
            writer.go_on()
        }
        call.finish();
        if way == Way::Job && !holds(call.shows(last)) {
            // Where the streams are merged, the last line may fall in the part that a limit cuts out.
            excuse_undeclared_limit(call, way);
            expect(call.shows(last));
        }
        expect_whole(call, way, Stdout, out);
        expect_whole(call, way, Stderr, err);
    };
    must("output-before-exit", "All that was written before the exit arrives, from both streams.")
        .because("The last lines are the test summary and the error message.")
        .likely("The result is built at the exit event, before the readers have caught up.")
        .fix("After the exit, read what is still in the pipes before returning.")
        .seen_in(&["anomalyco/opencode#30001"])
        .builds_on(&["job-reads-add-up", "both-streams"])
        .owns(&["lost-output at-exit"])
        .ways("a burst while the runner is not looking", RUN_OR_JOB, move |way| burst(way, 12 * KIB, true))
        .race("a burst larger than a pipe", 3, move |_| burst(Way::Foreground, 96 * KIB, false))
        .race("one short line on each stream", 10, |_| {
            let (out, err) = (token(), token());
            let call = run(as_leader(probe("writer").eprint(err).print(out)));
            expect(call.shows(out));
            expect(call.shows(err));
        })
}

fn output_after_kill() -> Rule {
    must("output-after-kill", "Output from before a deadline or a kill is kept.")
        .because("It is the only clue to where the command got stuck.")
        .likely("The timeout path returns a fixed message, and drops what was captured.")
        .fix("Capture into a buffer that outlives the wait, and return it with the status.")
        .seen_in(&["NousResearch/hermes-agent#3868", "withastro/flue#630"])
        .builds_on(&[
            "detach-gives-handle",
            "both-streams",
            "timeout-child-pipe",
            "timeout-fires",
            "finished-job-readable",
            "job-reads-add-up",
        ])
        .owns(&["lost-output stopped", "job-lost kill"])
        .revision(2)
        .ways("", &[Way::AnyStop, Way::Job, Way::JobDeadline, Way::Detach], |way| {
            let (out, err) = (token(), token());
            let call = stopped(way, as_leader(probe("the command").print(out).eprint(err).pause().idle()));
            expect(call.shows(out));
            expect(call.shows(err));
        })
        .race("stopped just after it has printed", 2, |_| {
            let text = token();
            expect(stopped(Way::Job, as_leader(probe("the command").print(text).idle())).shows(text));
        })
}

fn both_streams() -> Rule {
    let printed = |(channels, code): (&[Channel], u8)| {
        let texts: Vec<(Channel, Text)> = channels.iter().map(|&channel| (channel, token())).collect();
        let command = texts
            .iter()
            .fold(probe("the command"), |command, &(channel, text)| command.write(channel, text, Part::Line));
        let call = run(command.pause().exit(code));
        texts.into_iter().for_each(|(_, text)| expect(call.shows(text)));
    };
    must("both-streams", "Stdout and stderr are both returned, on success and on failure.")
        .because("Warnings come on stderr with exit code 0, and test failures on stdout with exit code 1.")
        .likely("The result holds one stream or the other, by the exit code or by which is empty.")
        .fix("Always return both.")
        .seen_in(&["mastra-ai/mastra#23679", "yvgude/lean-ctx#1127"])
        .owns(&["lost-output"])
        .each(
            &[("both, on success", (&[Stdout, Stderr][..], 0)), ("both, on failure", (&[Stdout, Stderr], 3))],
            printed,
        )
        .each(
            &[("stderr alone, on success", (&[Stderr][..], 0)), ("stdout alone, on failure", (&[Stdout], 3))],
            printed,
        )
}

fn both_pipes_drained() -> Rule {
    must("both-pipes-drained", "Both streams are read while the command runs.")
        .because("A command blocks when a pipe is full, and that looks like a timeout.")
        .likely("The runner leaves a stream unread, or goes over all the output so far for each new piece.")
        .fix("Read both at the same time, to their ends. Add each piece to a buffer, and search only what is new.")
        .seen_in(&["nearai/ironclaw#140", "agentscope-ai/agentscope-java#2839"])
        .builds_on(&["limit-spares-command"])
        .owns(&["no-reply flood running", "stuck flood"])
        .each(
            &[("stderr fills first", (Stderr, Stdout)), ("stdout fills first", (Stdout, Stderr))],
            |(first, second)| {
                advise(
                    "The runner waits for the exit first, or reads one stream to its end before the other.",
                    "Read both at the same time, from the start.",
                );
                let writer =
                    probe("writer").pour(first, flood(Shape::Lines, 512 * KIB)).write(second, token(), Part::Line);
                let call = run(writer);
                assume(writer.starts());
                expect(call.returns());
            },
        )
}

fn streams_as_promised() -> Rule {
    must("streams-as-promised", "Stdout and stderr are kept apart, or merged, as promised.")
        .because("A caller that parses stdout needs to know whether warnings are in it.")
        .likely("Stderr is redirected to stdout, or the declaration is wrong.")
        .fix("Make the behaviour and the declaration agree.")
        .builds_on(&["both-streams"])
        .ways("", RUN_OR_JOB, |way| {
            let streams = promised(declared().streams, "how `streams` are kept");
            let (out, err) = (token(), token());
            let call = call(probe("the command").print(out).eprint(err).pause()).by(way).send();
            [out, err].into_iter().for_each(|text| assume(call.shows(text)));
            expect(call.shows_in(Source::Stdout, out));
            if streams != Streams::Separate {
                return expect(call.shows_in(Source::Stdout, err));
            }
            expect(call.shows_in(Source::Stderr, err));
            expect(call.omits_in(Source::Stdout, err));
            expect(call.omits_in(Source::Stderr, out));
        })
}

fn stream_order() -> Rule {
    must("stream-order", "A runner that promises ordered streams keeps the order in which lines were written.")
        .because("An error belongs next to the step that caused it.")
        .likely("The streams are captured apart, and joined at the end.")
        .fix("Give the command one pipe for both.")
        .seen_in(&["anthropics/claude-code#2734", "dirge-code/dirge#85"])
        .builds_on(&["both-streams"])
        .scenario("alternating lines", || {
            only_if(declared().streams == Some(Streams::Ordered), "the runner does not promise ordered streams");
            let lines = [Stdout, Stderr, Stdout, Stderr].map(|channel| (channel, token()));
            let call = run(lines.iter().fold(probe("the command"), |command, &(channel, text)| {
                command.write(channel, text, Part::Line).pause()
            }));
            lines.iter().for_each(|&(_, text)| assume(call.shows(text)));
            let is_ordered = lines.map(|(_, text)| call.find(text)[0]).is_sorted();
            check(is_ordered, "the lines come in the order written", "they came in another order");
        })
}

fn dev_stdout() -> Rule {
    should("dev-stdout", "Writing through `/dev/stdout` or `/dev/stderr` works, and erases nothing.")
        .because("Scripts say `>/dev/stderr`, and tools take `/dev/stdout` as a file name.")
        .likely("The streams are sockets, which cannot be opened by name, or files, which that truncates.")
        .fix("Use real pipes, or a terminal. Node's `pipe` is a socket, so there give the command a FIFO that `mkfifo` has made.")
        .seen_in(&["nix-community/nix-direnv#753"])
        .builds_on(&["both-streams"])
        .scenario("a plain line, then one by each name", || {
            not_on_windows("/dev/stdout");
            let lines = [0; 3].map(|_| token());
            let call = run(probe("the command")
                .print(lines[0])
                .print_by_path(Stderr, lines[1])
                .print_by_path(Stdout, lines[2])
                .pause());
            lines.into_iter().for_each(|line| expect(call.shows(line)));
        })
}

fn progress_frames() -> Rule {
    should("progress-frames", "Redrawn progress lines and colour codes neither crowd out nor damage the final text.")
        .because("Installers draw thousands of frames, and the result comes after them.")
        .likely("Frames use up the limit, or escape codes are stripped by a pattern that takes too much.")
        .fix("Keep the end of the output, and strip codes with a real parser, after joining the reads.")
        .seen_in(&["anomalyco/opencode#36683"])
        .builds_on(&["acp-output-limit", "truncation-end", "tail-retrievable", "limit-spares-command"])
        .scenario("5,000 frames, then a result", || {
            // Which end a measured limit keeps is not known.
            let is_only_measured = output_limit().is_some() && !is_limit_promised();
            let keeps_head =
                declared().truncation == Some(KeptEnd::Head) || declared().kills_at_output_limit || is_only_measured;
            let frames = flood(Shape::Frames, if keeps_head { within_limit(5000 * LINE) } else { 5000 * LINE });
            let (gap, result, coloured) = (token(), token(), sample(Sample::Colour));
            let writer = probe("writer").pour(Stdout, frames).print(gap).print(result);
            let call =
                run(writer.write(Stdout, coloured, Part::FirstHalf).pause().write(Stdout, coloured, Part::SecondHalf));
            expect(call.shows(result));
            expect(call.shows(coloured));
        })
}
