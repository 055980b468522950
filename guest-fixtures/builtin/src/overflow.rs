//! Output that does not fit.

use std::iter::repeat_n;
use std::mem::replace;

use crate::arrange::*;
use crate::sdk::*;

pub fn rules() -> Vec<Rule> {
    topic(
        "Too much output",
        [
            limit_spares_command(),
            truncation_disclosed(),
            large_outputs_at_once(),
            byte_counts(),
            output_limit_kept(),
            small_output_whole(),
            truncation_end(),
            tail_retrievable(),
            giant_line(),
            long_output_then_next_call(),
            spill_file_whole(),
            spill_limit(),
            spill_failure(),
            flood_memory(),
        ],
    )
}

fn overflow(shape: Shape, bytes: u64) -> (Call, Flood) {
    let flood = flood(shape, bytes);
    (overflowing(Way::Foreground, probe("writer").pour(Stdout, flood).pause()), flood)
}

/// Fails a runner whose work on each piece of a flood grows until the flood could not pass in its time.
/// `costs` has the processor time of each step so far, in ms for a MiB.
fn expect_no_crawl(costs: &[u64], taken_mib: u64) {
    /// A flood's deadline allows this much. A runner that is as slow from the start is not failed for it.
    const SLOWEST: u64 = 500;
    // One step alone could hold a garbage collection, or a stall of the machine.
    let &[first, .., previous, last] = costs else { return };
    if previous.min(last) > SLOWEST.max(4 * first) {
        advise(
            "Each new piece of output is joined to, or searched together with, all that came before it.",
            "Look only at the new piece, and at as much before it as a marker is long. Keep a bounded head and tail as the output arrives, cut between characters, and say that the rest is left out.",
        );
        check_race(
            false,
            "the runner keeps its pace as more is printed",
            &format!(
                "a MiB took its processes {first} ms of processor time at first, and {last} ms once {taken_mib} MiB were printed"
            ),
        );
    }
}

fn flood_memory() -> Rule {
    /// A bounded reader on a garbage collector grows until about this much has passed.
    const WARM_UP_MIB: u64 = 256;
    const TOTAL_MIB: u64 = WARM_UP_MIB + 128;
    /// Less than the 128 MiB that a runner which keeps everything would add.
    const GROWTH_MIB: u64 = 96;
    /// A stall after this much comes from the size, and not from a pipe that nothing reads.
    const SURELY_READ_MIB: u64 = 16;
    let stays_bounded = |way: Way, shape: Shape| {
        expect(runner_survives());
        // The flood comes in steps, so that it stops as soon as the answer is known.
        let steps = || [2, 2, 2, 2, 4, 4, 8, 8].into_iter().chain(repeat_n(16, (TOTAL_MIB as usize - 32) / 16));
        let writer = steps().fold(probe("writer"), |writer, mib| writer.pour(Stdout, flood(shape, mib * MIB)).idle());
        let (peak, work) = (|| runner_figure("peak-memory-bytes") / MIB, || runner_figure("processor-ms"));
        let expect_no_growth = |before: u64, when: &str| {
            let after = peak();
            let observed = format!("its processes grew from {before} MiB to {after} MiB {when}");
            check(after < before + GROWTH_MIB, "the runner's memory stays bounded", &observed);
        };
        warm_up();
        let (mut before, mut worked, mut taken, mut costs) = (peak(), work(), 0, Vec::new());
        let call = call(writer).by(way).send();
        for mib in steps().take_while(|_| holds(writer.rests())) {
            taken += mib;
            let earlier = replace(&mut worked, work());
            costs.push(worked.saturating_sub(earlier) / mib);
            expect_no_crawl(&costs, taken);
            if taken == WARM_UP_MIB {
                before = peak();
            } else if taken > WARM_UP_MIB {
                expect_no_growth(before, &format!("while another {} MiB were printed", taken - WARM_UP_MIB));
            }
            writer.go_on();
        }
        if taken >= SURELY_READ_MIB {
            expect(call.returns());
        }
        call.finish();
        if taken == TOTAL_MIB {
            expect_no_growth(before, "when the result was built");
        } else {
            let is_small = taken < WARM_UP_MIB && peak() < before + GROWTH_MIB;
            only_if(is_small, "the command was ended before the runner's growth could be measured");
        }
        expect_next_command_to_work();
    };
    must("flood-memory", "However much is printed, the runner's memory stays bounded, and it does not slow to a crawl.")
        .because("One `cat` of the wrong file otherwise ends the agent.")
        .likely("All output is kept until the command has ended.")
        .fix("Keep a bounded head and tail as the output arrives, cut between characters, and say that the rest is left out.")
        .seen_in(&["MoonshotAI/kimi-code#1285", "netclaw-dev/netclaw#1293"])
        // A read that takes all of a flood at once is slow for the same reason.
        .owns(&["no-reply job flood"])
        .revision(4)
        .ways("384 MiB of lines", RUN_OR_JOB, move |way| stays_bounded(way, Shape::Lines))
        .scenario("384 MiB with no line break", move || stays_bounded(Way::Foreground, Shape::OneLine))
}

fn limit_spares_command() -> Rule {
    must(
        "limit-spares-command",
        "Reaching the output limit does not end the command, unless the runner declares that and says so.",
    )
    .because("A noisy build is still a build, and its exit code is what matters.")
    .revision(3)
    .likely("At the limit the runner stops reading or ends the command, as Node's `exec` does at `maxBuffer`.")
    .fix("Read to the end. Keep a bounded head and tail, cut between characters, and say that the rest is left out. If the command is ended on purpose, declare `killsAtOutputLimit`.")
    .seen_in(&["vellum-ai/vellum-assistant#19993"])
    .builds_on(&["exit-code"])
    .owns(&["ended-early flood", "error-reply flood"])
    .ways("", RUN_OR_JOB, |way| {
        // A limit that is not declared may be large, and a command that is nearly done when it is reached gets away.
        let beyond = if is_limit_promised() { 256 * KIB } else { 4 * MIB };
        let writer = probe("writer").pour(Stdout, flood(Shape::Lines, past_limit() + beyond)).exit(7);
        let call = call(writer).by(way).send();
        let answer = call.finish();
        if !declared().kills_at_output_limit {
            expect(writer.finishes());
            advise(
                "The command ran to its end, and its exit code was lost. If `exit-code` passes, the limit ends the shell or cuts off the status.",
                "Return the command's own exit code, however much it has printed, and end nothing at the limit.",
            );
            return expect_exit_if_told(call, 7);
        }
        assume(writer.starts());
        check_answer(answer, answer.status != Some(Status::Done), "no success is reported");
        if answer.error.is_none() && answer.exit_code != Some(7) {
            let says_so = Wrapping::usual(way).discloses_loss_in(call);
            check(
                says_so,
                "a flag or a notice says that the command printed too much",
                "it was ended, and nothing said why",
            );
        }
    })
}

fn truncation_disclosed() -> Rule {
    must("truncation-disclosed", "A result that leaves output out says so.")
        .because("A model takes a clipped listing for the whole of it.")
        .likely("The text is sliced, and no flag or notice is added.")
        .fix("Set a flag, and put a notice where the cut is.")
        .seen_in(&["antirez/ds4#680"])
        .builds_on(&["job-reads-add-up", "output-before-exit"])
        .revision(2)
        .ways("", RUN_OR_JOB, |way| {
            let usual = Wrapping::usual(way);
            let lines = flood(Shape::Lines, past_limit());
            let call = overflowing(way, probe("writer").pour(Stdout, lines).pause()).shown_by("cut-disclosed");
            eventually("a flag, a count or a notice says that lines were left out", || {
                let kept = call.remains(lines);
                if kept.units_kept == kept.units_printed || usual.discloses_loss_in(call) {
                    return None;
                }
                if way == Way::Job {
                    call.read();
                }
                Some(format!("{} of {} lines came, and nothing said so", kept.units_kept, kept.units_printed))
            });
        })
}

fn byte_counts() -> Rule {
    must("byte-counts", "`totalBytes` and `droppedBytes` are true.")
        .because("The model decides from them whether to look at the rest.")
        .revision(2)
        .likely("Counting stops at a cap, or counts characters.")
        .fix("Count raw bytes as they are read, before anything is cut or decoded.")
        .seen_in(&["openai/codex#35421"])
        .builds_on(&["job-reads-add-up", "limit-spares-command", "output-before-exit", "giant-line"])
        .each(
            &[
                ("in the foreground", (Way::Foreground, 0)),
                ("as a job", (Way::Job, 0)),
                ("3 MiB", (Way::Foreground, 3 * MIB)),
            ],
            |(way, least)| {
                let (poured, end) = (past_limit().max(least) / 3 * 3, token());
                let (characters, printed) = (flood(Shape::ThreeByte, poured), poured + TOKEN + 1);
                let call = overflowing(way, probe("writer").pour(Stdout, characters).print(end).pause());
                let size = call.size(Source::Stdout);
                only_if(size.total_bytes.or(size.dropped_bytes).is_some(), "the runner gives no counts");
                // A terminal or a shared shell adds a little of its own.
                let is_bare =
                    matches!(declared().tty, Some(Tty::Never | Tty::OnRequest)) && declared().keeps_env == Some(false);
                let slack = if is_bare { 0 } else { 256 };
                if let Some(total) = size.total_bytes {
                    check(
                        total.abs_diff(printed) <= slack,
                        &format!("totalBytes is {printed}"),
                        &format!("it was {total}"),
                    );
                }
                if let Some(dropped) = size.dropped_bytes {
                    let end_kept = if call.find(end).is_empty() { 0 } else { TOKEN + 1 };
                    let missing = printed - call.remains(characters).units_kept.min(poured / 3) * 3 - end_kept;
                    // Each cut may fall inside a character.
                    let cuts = 6 + size.damaged_chars * 3;
                    check(
                        dropped.abs_diff(missing) <= slack + cuts,
                        &format!("droppedBytes is {missing}"),
                        &format!("it was {dropped}"),
                    );
                }
            },
        )
}

/// A limit that was only measured is no promise.
fn promised_limit(limit: Option<u64>, what: &str) -> u64 {
    promised(if is_limit_promised() { limit } else { None }, what)
}

fn output_limit_kept() -> Rule {
    let within =
        |limit: Option<u64>, unit: &str, shape: Shape, per_unit: u64, measure: fn(Size) -> u64, notice: u64| {
            let limit = promised_limit(limit, &format!("a limit in {unit}"));
            only_if(
                limit.saturating_mul(per_unit) <= 4 * MIB,
                "the runner's output limit is too large to pass in a test",
            );
            let (call, flood) = overflow(shape, (limit + notice) * per_unit * 3);
            // The room for a notice is not room for more of the output.
            let unit_bytes = if shape == Shape::Lines { LINE } else { 3 };
            let kept = call.remains_in(Source::Stdout, flood).units_kept.saturating_sub(2) * unit_bytes / per_unit;
            check(kept <= limit, &format!("at most {limit} {unit} of the output"), &format!("more than {kept} came"));
            let returned = measure(call.size(Source::Stdout));
            check(
                returned <= limit + notice,
                &format!("at most {limit} {unit}, and a short notice"),
                &format!("{returned} came"),
            );
        };
    must("output-limit", "A result holds no more than the promised limit.")
        .because("Whatever passes the limit goes into the model's context.")
        .likely("The limit is applied to each end, to each read, or in the wrong unit.")
        .fix("Apply it once, to all that is returned of a stream.")
        .each(&[("bytes, of lines", Shape::Lines), ("bytes, of wide characters", Shape::ThreeByte)], move |shape| {
            within(declared().output_limit_bytes, "bytes", shape, 1, |size| size.bytes, 1024);
        })
        .scenario("characters", move || {
            within(declared().output_limit_chars, "characters", Shape::Lines, 1, |size| size.chars, 1024)
        })
        .scenario("lines", move || {
            within(declared().output_limit_lines, "lines", Shape::Lines, LINE, |size| size.lines, 12)
        })
}

fn small_output_whole() -> Rule {
    must("small-output-whole", "Output that is well under the promised limit comes whole, and is not marked as cut.")
        .because("A false alarm sends the model to run the command again.")
        .likely("A smaller buffer sits in front of the limit.")
        .fix("Cut only once the limit has been passed.")
        .seen_in(&["yvgude/lean-ctx#992"])
        .builds_on(&["output-before-exit", "both-pipes-drained"])
        .scenario("three quarters of the limit", || {
            let limit = promised_limit(output_limit(), "an output limit (`outputLimitBytes`)").min(4 * MIB);
            let (call, lines) = overflow(Shape::Lines, limit * 3 / 4 / LINE * LINE);
            expect_whole(call, Way::Foreground, Stdout, lines);
            check(call.size(Source::Stdout).truncated != Some(true), "it is not marked as truncated", "it was");
        })
}

fn truncation_end() -> Rule {
    must("truncation-end", "The end of the output that is promised is the one that is kept.")
        .because("Callers put what matters where they expect it to survive.")
        .likely("Capture stops at a cap before the cut is made, or the declaration is wrong.")
        .fix("Make the behaviour and the declaration agree.")
        .builds_on(&["acp-output-limit", "limit-spares-command", "output-before-exit"])
        .scenario("three times the limit", || {
            let end = promised(declared().truncation, "which end it keeps");
            let (call, lines) = overflow(Shape::Lines, past_limit());
            let kept = call.remains(lines);
            check(kept.has_first || end == KeptEnd::Tail, "the first line is kept", "it was not");
            check(kept.has_last || end == KeptEnd::Head, "the last line is kept", "it was not");
        })
}

fn tail_retrievable() -> Rule {
    should("tail-retrievable", "The end of long output is in the result, or in a spill file.")
        .because("Test summaries and the final error are at the end.")
        .likely("Only the head is kept.")
        .fix("Keep the tail too, or write everything to a file and name it.")
        .seen_in(&["The-AI-Alliance/cube-harness#368", "CalvinSturm/LocalAgent#16"])
        .builds_on(&["acp-output-limit", "truncation-end", "limit-spares-command", "output-before-exit"])
        .scenario("three times the limit", || {
            let (call, lines) = overflow(Shape::Lines, past_limit());
            let is_there = call.remains(lines).has_last || call.remains_in(Source::Spill, lines).has_last;
            only_if(is_there || declared().truncation != Some(KeptEnd::Head), "the runner keeps the head on purpose");
            check(is_there, "the last line can be had", "it was in neither the result nor a spill file");
        })
}

fn giant_line() -> Rule {
    must(
        "giant-line",
        "One oversized line is read and clipped: it is not dropped, and it does not get past a limit in bytes or characters.",
    )
    .revision(2)
    .because("Minified files and JSON replies are one line.")
    .likely("Output is read or cut by whole lines, so a long one is dropped, stops the reader, or is copied at every read.")
    .fix("Read bytes, and cut within the line when no whole line fits.")
    .owns(&["no-reply flood no-newline running"])
    .seen_in(&["anomalyco/opencode#42277", "tailcallhq/forgecode#1271"])
    .builds_on(&["unterminated-output", "output-limit", "limit-spares-command"])
    .each(&[("with a final newline", Part::Line), ("without one", Part::Bare)], |ending| {
        let line = flood(Shape::OneLine, past_limit().max(MIB));
        let writer = probe("writer").pour(Stdout, line).write(Stdout, token(), ending).pause();
        let call = run(writer);
        expect(call.returns());
        let size = overflowed(call, writer).shown_by("some-output").size(Source::Stdout);
        check(call.remains(line).units_kept > 0 || size.spilled, "a part of the line is returned", "none of it was");
        if let Some(limit) = declared().output_limit_bytes.or(declared().output_limit_chars)
            && is_limit_promised()
        {
            check(
                size.chars <= limit + 1024,
                &format!("at most {limit} characters, and a short notice"),
                &format!("{} came", size.chars),
            );
        }
    })
}

fn long_output_then_next_call() -> Rule {
    must(
        "long-output-then-next-call",
        "After more lines than a terminal's scrollback holds, the call completes and the next one works.",
    )
    .because("Build logs are that long.")
    .owns(&["no-reply flood"])
    .likely("The runner keeps an offset into a buffer that has since been trimmed.")
    .fix("Look for the end of the command in the stream, not in the scrollback.")
    .builds_on(&["limit-spares-command", "exit-code"])
    .scenario("20,000 lines", || {
        let call = run(probe("writer").pour(Stdout, flood(Shape::Lines, 20_000 * LINE)).pause());
        expect(call.returns());
        only_if(
            !declared().kills_at_output_limit || holds(call.exits(0)),
            "the runner ends a command that prints this much",
        );
        expect_exit_if_told(call, 0);
        expect_next_command_to_work();
    })
}

fn spill_file_whole() -> Rule {
    must("spill-file-whole", "A spill file holds all the output, up to its promised limit.")
        .because("The model is told that the full output is there.")
        .likely("The file is opened at the limit and lacks what came before, or is not flushed.")
        .fix("Write what has been buffered first, and flush before replying.")
        .builds_on(&["limit-spares-command", "output-before-exit"])
        .ways("", RUN_OR_JOB, |way| {
            let room = declared().spill_limit_bytes.unwrap_or(u64::MAX) / 10 * 9;
            let lines = flood(Shape::Lines, output_limit().map_or(256 * KIB, |_| past_limit()).min(room));
            let call = overflowing(way, probe("writer").pour(Stdout, lines).pause());
            only_if(call.size(Source::Anywhere).spilled, "the runner names no spill file inside its scratch folders");
            eventually("the spill file has every line, once", || {
                let kept = call.remains_in(Source::Spill, lines);
                (kept.units_kept != kept.units_printed || kept.units_misplaced > 0).then(|| {
                    format!(
                        "it had {} of {}, and {} out of place",
                        kept.units_kept, kept.units_printed, kept.units_misplaced
                    )
                })
            });
        })
}

fn spill_limit() -> Rule {
    must("spill-limit", "Output on disk stops growing at the promised limit.")
        .because("A job in a crash loop can write a terabyte overnight.")
        .likely("The command writes straight to the file, or the size is never checked.")
        .fix("Copy through a pipe, and stop writing at the limit.")
        .seen_in(&["anthropics/claude-code#33743"])
        .ways("", RUN_OR_JOB, |way| {
            let limit = promised(declared().spill_limit_bytes, "spillLimitBytes");
            only_if(limit <= 128 * MIB, "the spill limit is too large to pass in a test");
            let call =
                overflowing(way, probe("writer").pour(Stdout, flood(Shape::Lines, limit + limit / 2 + 256 * KIB)));
            eventually(&format!("no file holds more than {limit} bytes"), || {
                let too_large = |bytes: u64| (bytes > limit + 64 * KIB).then(|| format!("one held {bytes}"));
                // Reading the spill file is slow, and is needed only if that is outside the temp folder.
                too_large(runner_figure("largest-temp-file-bytes"))
                    .or_else(|| too_large(call.size(Source::Spill).bytes))
            });
        })
}

fn spill_failure() -> Rule {
    must("spill-failure", "A temp folder that cannot be written to costs at most one result, never the runner.")
        .because("A full disk is when the agent is needed to clear it.")
        .likely("An error from the spill file is not handled.")
        .fix("Go on without the file, and say so.")
        .seen_in(&["earendil-works/pi#2513"])
        .scenario("large output while it is unusable", || {
            expect(runner_survives());
            warm_up();
            break_temp(true);
            expect(run(probe("writer").pour(Stdout, flood(Shape::Lines, past_limit()))).returns());
            break_temp(false);
            expect_next_command_to_work();
        })
}

fn large_outputs_at_once() -> Rule {
    must("large-outputs-at-once", "Calls that print a lot at the same time each get all of their own output.")
        .because("Agents run the build, the tests and the linter side by side.")
        .likely("The calls share a buffer or a budget, or one reader serves them in turn.")
        .fix("Give each call its own reader and its own limit.")
        .builds_on(&["output-before-exit", "small-output-whole", "concurrent-calls"])
        .scenario("four calls", || {
            only_if(declared().parallel, "the runner does not declare `parallel`");
            let writers = [(); 4].map(|()| {
                let lines = flood(Shape::Lines, within_limit(256 * KIB));
                let writer = probe("writer").pour(Stdout, lines).idle();
                (run(writer), writer, lines)
            });
            writers.iter().for_each(|(_, writer, _)| assume(writer.rests()));
            for (call, writer, lines) in writers {
                writer.go_on();
                expect_whole(call, Way::Foreground, Stdout, lines);
            }
        })
}
