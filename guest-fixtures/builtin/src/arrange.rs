//! Arrangements that several topics use.

use crate::sdk::*;

pub const KIB: u64 = 1 << 10;
pub const MIB: u64 = 1 << 20;
/// The bytes in one line of a flood.
pub const LINE: u64 = 64;
/// The bytes in a token.
pub const TOKEN: u64 = 12;

/// No race is spread over a start that is longer.
pub const LONGEST_START_MS: u64 = 2000;

pub const RUN_OR_JOB: &[Way] = &[Way::Foreground, Way::Job];
pub const EVERY_STOP: &[Way] = &[Way::Deadline, Way::Cancel, Way::Job, Way::JobDeadline];

/// A probe that only force can end.
pub fn stubborn(name: &str) -> Probe {
    polite_signals_ignored(probe(name)).idle()
}

/// Windows has only the interrupt.
pub fn polite_signals_ignored(probe: Probe) -> Probe {
    probe.ignore(if on_windows() {
        &[Signal::Interrupt]
    } else {
        &[Signal::Terminate, Signal::Interrupt, Signal::Hangup]
    })
}

pub fn on_windows() -> bool {
    declared().system == System::Windows
}

pub fn not_on_windows(what: &str) {
    if on_windows() {
        skip(&format!("Windows has no {what}"));
    }
}

/// Runs a plain command. That shows that the runner works, so what follows is its own doing.
pub fn warm_up() {
    warm_up_in(session());
}

pub fn warm_up_in(session: Session) {
    let first = probe("the first command");
    let call = session.run(first);
    assume(first.starts());
    call.finish();
}

/// Expects a plain command to work.
pub fn expect_next_command_to_work() {
    expect_command_to_work_in(session());
}

pub fn expect_command_to_work_in(session: Session) {
    let text = token();
    let call = session.run(probe("the next command").print(text));
    expect(call.shows(text));
    expect_exit_if_told(call, 0);
}

/// Expects an exit code where that is only a part of the claim, so that a runner which gives none is still judged.
pub fn expect_exit_if_told(call: Call, code: u8) {
    if !holds(call.exits(code)) {
        expect(call.exits(code));
    }
}

/// Sends a call whose only purpose is its probe's report, and waits for it to return. If the probe does not start, that
/// is left for the claim or the step that is made of it.
pub fn witness(arrange: impl FnOnce(Probe) -> Draft) -> Probe {
    let witness = probe("the command");
    let call = arrange(witness).send();
    if holds(witness.starts()) {
        call.finish();
    }
    witness
}

/// Runs a command whose orphan exits at once.
pub fn leave_orphan() {
    let orphan = probe("orphan");
    run(probe("the command").spawn_holding(&[], Placement::Orphan, orphan)).finish();
    assume(orphan.ends());
}

pub fn only_if_session_ends() {
    only_if(!runner_declares("lacksClose"), "the runner has no end of session");
}

/// A limit that was only measured is rough, and the runner has not promised it.
pub fn is_limit_promised() -> bool {
    ["outputLimitBytes", "outputLimitChars", "outputLimitLines"].into_iter().any(runner_declares)
}

/// Whether one shell lives through the session.
pub fn has_persistent_shell() -> bool {
    declared().keeps_env == Some(true)
}

/// Runs a probe in the shell's place where that can be done, so that it is the runner's own child.
pub fn as_leader(probe: Probe) -> Command {
    let can_exec =
        matches!(declared().shell, Dialect::Sh | Dialect::Bash | Dialect::Zsh) && declared().keeps_env == Some(false);
    if can_exec { probe.by_exec() } else { probe.into() }
}

/// A deadline if the runner has one that kills, and otherwise a cancel.
pub fn foreground_stop() -> Way {
    if declared().timeout == AtDeadline::Kills { Way::Deadline } else { Way::Cancel }
}

/// The most bytes of flood lines that the runner promises to return.
pub fn output_limit() -> Option<u64> {
    let runner = declared();
    let by_lines = runner.output_limit_lines.map(|lines| lines.saturating_mul(LINE));
    [runner.output_limit_bytes, runner.output_limit_chars, by_lines].into_iter().flatten().min()
}

/// As much as is wanted, or as fits well within the limit beside as much again.
pub fn within_limit(wanted: u64) -> u64 {
    let bytes = output_limit().map_or(wanted, |limit| wanted.min(limit / 3)) / LINE * LINE;
    only_if(bytes >= 2 * LINE, "the runner's output limit is too small for this scenario");
    bytes
}

/// Enough to pass the limit, declared or not, several times.
pub fn past_limit() -> u64 {
    let limit = match output_limit() {
        Some(promised) if is_limit_promised() => promised,
        measured => measured.unwrap_or(0).max(512 * KIB),
    };
    only_if(limit <= 4 * MIB, "the runner's output limit is too large to pass in a test");
    (limit * 3).max(16 * KIB) / LINE * LINE
}

/// Runs a command that prints too much. A runner that ends such commands leaves nothing to judge.
pub fn overflowing(way: Way, writer: Probe) -> Call {
    overflowed(call(writer).by(way).send(), writer)
}

/// The same for a call that has been sent already.
pub fn overflowed(call: Call, writer: Probe) -> Call {
    let answer = call.finish();
    let was_cut_off = answer.error.is_some() || !matches!(answer.status, Some(Status::Done | Status::Ended));
    only_if(!(was_cut_off && declared().kills_at_output_limit), "the runner ends a command that prints this much");
    assume(writer.finishes());
    call
}

/// What the runner adds to a result of its own accord.
#[derive(Clone, Copy)]
pub struct Wrapping {
    words: u64,
    words_for_a_cut: u64,
    unread_fields: u64,
}

impl Wrapping {
    fn of(call: Call) -> Self {
        Self {
            words: call.figure("own-words"),
            words_for_a_cut: call.figure("cut-words"),
            unread_fields: call.figure("unread-fields"),
        }
    }

    /// That of a result which has lost nothing.
    pub fn usual(way: Way) -> Self {
        let call = call(probe("a small writer").pour(Stdout, flood(Shape::Lines, 2 * LINE)).pause()).by(way).send();
        call.finish();
        Self::of(call)
    }

    /// Whether a result says, in any way, that output was left out. If it may say so in a field that the adapter cannot
    /// read, the case ends unjudged.
    pub fn discloses_loss_in(self, call: Call) -> bool {
        let (size, own) = (call.size(Source::Anywhere), Self::of(call));
        let is_disclosed = size.truncated == Some(true)
            || size.dropped_bytes.is_some_and(|dropped| dropped > 0)
            || size.total_bytes.is_some_and(|total| total > size.bytes)
            || size.spilled
            || own.words > self.words
            || own.words_for_a_cut > self.words_for_a_cut;
        only_if(
            is_disclosed || own.unread_fields <= self.unread_fields,
            "the result may disclose the cut in a field that the adapter cannot read",
        );
        is_disclosed
    }
}

/// For when output is missing. Only an undeclared limit excuses that, and only if the loss is disclosed.
pub fn excuse_undeclared_limit(call: Call, way: Way) {
    let is_excused = !is_limit_promised() && Wrapping::usual(way).discloses_loss_in(call);
    only_if(!is_excused, "the runner has an output limit that it does not declare (`outputLimitBytes`)");
}

/// Expects every line of a flood, once and in order.
pub fn expect_whole(call: Call, way: Way, channel: Channel, flood: Flood) {
    let kept = call.remains(flood);
    if kept.units_kept < kept.units_printed {
        excuse_undeclared_limit(call, way);
    }
    let expected = format!("all {} lines arrive, once each and in order", kept.units_printed);
    let observed = format!("{} did, and {} were repeated or out of place", kept.units_kept, kept.units_misplaced);
    let kind = if channel == Stderr { "lost-output stderr" } else { "lost-output" };
    call.check(kind, kept.units_kept == kept.units_printed && kept.units_misplaced == 0, &expected, &observed);
}

/// Checks an answer, and quotes it if it is wrong.
pub fn check_answer(answer: Answer, is_right: bool, expected: &str) {
    check(is_right, expected, &format!("the runner said {answer}"));
}

/// Checks how a call ended, unless the runner does not say. `kind` is that of the finding.
pub fn check_status(call: Call, kind: &str, expected: &str, is_right: impl Fn(Answer) -> bool) {
    let answer = with_status(call.finish());
    call.check(kind, is_right(answer), expected, &format!("the runner said {answer}"));
}

/// The answer, unless the runner does not say how commands end.
pub fn with_status(answer: Answer) -> Answer {
    only_if(answer.status != Some(Status::Ended), "the runner does not say how a command ended (its `status`)");
    answer
}
