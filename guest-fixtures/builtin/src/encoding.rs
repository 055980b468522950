//! Turning bytes into text.

use crate::arrange::*;
use crate::sdk::*;

pub fn rules() -> Vec<Rule> {
    topic(
        "Encoding",
        [
            utf8_split(),
            utf8_split_job_reads(),
            utf8_two_streams(),
            truncation_on_character(),
            invalid_bytes(),
            nul_in_output(),
        ],
    )
}

/// A busy reader may take both halves in one read, so there are several characters.
fn expect_halves_joined(channel: Channel, between: fn(Probe) -> Probe) {
    let texts = [0; 6].map(|_| sample(Sample::Emoji));
    let split = |writer: Probe, text| {
        between(writer.write(channel, text, Part::FirstHalf)).write(channel, text, Part::SecondHalf)
    };
    let plain = token();
    let call = run(texts.into_iter().fold(probe("writer"), split).write(channel, plain, Part::Line).pause());
    // A strict decoder raises an error at half a character, which is this rule's to judge.
    if call.finish().error.is_none() {
        assume(call.shows(plain));
    }
    texts.into_iter().for_each(|text| expect(call.shows(text)));
}

fn utf8_split() -> Rule {
    must("utf8-split", "A character that is split over two writes arrives intact.")
        .because("Pipes cut wherever they like, so any non-ASCII text is damaged now and then.")
        .likely("Each chunk is decoded by itself.")
        .fix("Join the bytes before decoding, or use a streaming decoder.")
        .seen_in(&["earendil-works/pi#433", "Kilo-Org/kilocode#6883"])
        .revision(2)
        .builds_on(&["both-streams"])
        .each(&[("on stdout", Stdout), ("on stderr", Stderr)], |channel| {
            expect_halves_joined(channel, Probe::pause);
        })
}

fn utf8_split_job_reads() -> Rule {
    must("utf8-split-job-reads", "A read of a job that falls inside a character does not damage it.")
        .because("Reads come at any moment.")
        .likely("Each read decodes up to the last byte, and moves on.")
        .fix("Hold an unfinished character back until the next read.")
        .builds_on(&["utf8-split", "job-output-live"])
        .scenario("read between the halves", || {
            let (text, end) = (sample(Sample::Emoji), token());
            let writer = probe("job")
                .write(Stdout, text, Part::FirstHalf)
                .pause()
                .idle()
                .write(Stdout, text, Part::SecondHalf)
                .print(end)
                .idle();
            let job = start(writer);
            assume(writer.rests());
            job.read();
            writer.go_on();
            assume(job.shows(end));
            // A notice may stand between the two reads, so the character is looked for alone.
            let intact = job.shown_by("no-damage").remains(flood(Shape::FourByte, 4)).units_kept;
            check(intact > 0, "the character arrives whole in a later read", "it was damaged or lost");
        })
}

fn utf8_two_streams() -> Rule {
    must(
        "utf8-two-streams",
        "With separate streams, bytes on one cannot damage a character that is under way on the other.",
    )
    .because("Programs write to both at once.")
    .likely("Both streams go through one decoder.")
    .fix("Give each stream its own.")
    .seen_in(&["anomalyco/opencode#36655"])
    .builds_on(&["utf8-split", "streams-as-promised"])
    .scenario("a line on stderr between the halves", || {
        only_if(declared().streams == Some(Streams::Separate), "the runner does not promise separate streams");
        expect_halves_joined(Stdout, |writer| writer.pause().eprint(token()).pause());
    })
}

fn truncation_on_character() -> Rule {
    // Whatever the limit, at least one of the shifts puts each cut inside a character.
    let shifts = [
        ("three-byte characters", (Shape::ThreeByte, 0)),
        ("three-byte characters, shifted by one", (Shape::ThreeByte, 1)),
        ("four-byte characters, shifted by one", (Shape::FourByte, 1)),
        ("four-byte characters, shifted by two", (Shape::FourByte, 2)),
    ];
    must("truncation-on-character", "Output is cut between characters.")
        .because("Half a surrogate pair makes every later request to the model fail, and slicing inside a character panics in Rust.")
        .likely("The cut is made at a count of bytes or UTF-16 units.")
        .fix("Move each edge of the cut to the nearest character boundary.")
.seen_in(&["mofa-org/mofa#1064"])
        .builds_on(&["acp-output-limit", "utf8-split"])
        .each(&shifts, |(shape, shift): (Shape, u64)| {
            expect(runner_survives());
            let bytes = declared().output_limit_chars.map_or(past_limit(), |_| past_limit() * 2) / 12 * 12 + shift;
            let writer = probe("writer").pour(Stdout, flood(shape, bytes)).pour(Stdout, flood(shape, shift)).print(token());
            let damaged = overflowing(Way::Foreground, writer.pause()).shown_by("no-damage").size(Source::Anywhere).damaged_chars;
            check(damaged == 0, "the text has no damaged character", &format!("the output had {damaged} damaged characters (U+FFFD, or half of a surrogate pair)"));
        })
}

fn invalid_bytes() -> Rule {
    must("invalid-bytes", "Bytes that are not UTF-8 cost only themselves.")
        .because("One Latin-1 file name or one `cat` of an image must not cost the output, or the session.")
        .likely("Output is decoded strictly.")
        .fix("Decode with replacement, after joining the bytes or with a streaming decoder.")
        .seen_in(&["PrimeIntellect-ai/nano-rlm#61", "NorthlandPositronics/Cogtrix#2298", "andrewyng/aisuite#395"])
        .builds_on(&["both-streams"])
        .ways("", RUN_OR_JOB, |way| {
            expect(runner_survives());
            let (before, after) = (token(), token());
            let call = call(probe("writer").print(before).print(sample(Sample::InvalidBytes)).print(after).pause())
                .by(way)
                .send();
            expect(call.shows(before));
            expect(call.shows(after));
            expect_exit_if_told(call, 0);
            expect_next_command_to_work();
        })
}

fn nul_in_output() -> Rule {
    must("nul-in-output", "Output with a NUL byte comes whole, or with a notice that it is binary.")
        .because("`find -print0` and `git -z` are everyday commands.")
        .likely("The output is treated as a C string.")
        .fix("Carry a length, and escape or drop the NUL.")
        .scenario("a NUL between two lines", || {
            expect(runner_survives());
            let usual = run(probe("a plain writer").print(token()).pause()).figure("own-words");
            let (before, after) = (token(), token());
            let call = run(probe("writer").print(before).print(sample(Sample::Nul)).print(after).pause());
            // A cut at the NUL leaves one token that the host does not know for one.
            expect(call.returns());
            let stray = u64::from(holds(call.shows(before)));
            if call.size(Source::Anywhere).truncated != Some(true) && call.figure("own-words") <= usual + stray {
                expect(call.shows(after));
            }
            expect_next_command_to_work();
        })
}
