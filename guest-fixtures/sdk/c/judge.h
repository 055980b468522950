/// @file
/// Claims, expecting and assuming them, and the other ways for a case to end.
///
/// ```c
/// sc_text text = sc_token();
/// sc_call printed = sc_run(sc_print(sc_new_probe("writer"), text));
/// sc_assume(sc_returns(printed));
/// sc_advise("Output is read twice.", "Keep one reader for each pipe.");
/// size_t times = sc_find(printed, text, OUTPUT_SOURCE_ANYWHERE).len;
/// sc_check_call(printed, "stray-output", times < 2, "the text comes once", "it came again");
/// ```
#pragma once

#include "handles.h"

#define SC_CLAIM SC_API __attribute__((warn_unused_result)) sc_claim
#define SC_THAT(name, ...) { return (sc_claim){.tag = EVENTS_CLAIM_##name, __VA_ARGS__}; }
/// The claim that it starts.
SC_CLAIM sc_starts(sc_probe p) SC_THAT(STARTS, .val.starts = p.id)
/// The claim that it has not started by the time that its call returns.
SC_CLAIM sc_never_starts(sc_probe p) SC_THAT(NEVER_STARTS, .val.never_starts = p.id)
/// The claim that it comes to rest, alive: in an idle step, or in one that blocks.
SC_CLAIM sc_rests(sc_probe p) SC_THAT(RESTS, .val.rests = p.id)
/// The claim that it gets through all its steps.
SC_CLAIM sc_finishes(sc_probe p) SC_THAT(FINISHES, .val.finishes = p.id)
/// The claim that its process is gone, and its port free, soon after the runner has replied.
SC_CLAIM sc_ends(sc_probe p) SC_THAT(ENDS, .val.ends = p.id)
/// The claim that it is gone soon after its call's deadline, whenever the reply comes.
SC_CLAIM sc_ends_on_time(sc_probe p) SC_THAT(ENDS_ON_TIME, .val.ends_on_time = p.id)
/// The claim that it still answers, on its port too if it has one.
SC_CLAIM sc_lives(sc_probe p) SC_THAT(LIVES, .val.lives = p.id)
/// The claim that it has caught no signal.
SC_CLAIM sc_undisturbed(sc_probe p) SC_THAT(UNDISTURBED, .val.undisturbed = p.id)
/// The claim that it completes its clean-up after a signal.
SC_CLAIM sc_cleans_up(sc_probe p) SC_THAT(CLEANS_UP, .val.cleans_up = p.id)
/// The claim that it starts in this folder.
SC_CLAIM sc_starts_in(sc_probe p, sc_folder f) SC_THAT(STARTS_IN, .val.starts_in = {p.id, f.id})
/// The claim that it has this variable, with this value.
SC_CLAIM sc_sees(sc_probe p, sc_variable v) SC_THAT(SEES, .val.sees = {p.id, v.id})
/// The claim that it does not have this variable.
SC_CLAIM sc_lacks(sc_probe p, sc_variable v) SC_THAT(LACKS, .val.lacks = {p.id, v.id})
/// The claim that it got its arguments byte for byte.
SC_CLAIM sc_arguments_intact(sc_probe p) SC_THAT(ARGUMENTS_INTACT, .val.arguments_intact = p.id)
/// The claim that it reads this text, and a line break, from stdin.
SC_CLAIM sc_reads(sc_probe p, sc_text t) SC_THAT(READS, .val.reads = {p.id, t.id})
/// The claim that its read of stdin returns with nothing.
SC_CLAIM sc_reads_nothing(sc_probe p) SC_THAT(READS_NOTHING, .val.reads_nothing = p.id)
/// The claim that the call comes to an end, and not by a deadline that was not meant to fire.
SC_CLAIM sc_returns(sc_call c) SC_THAT(RETURNS, .val.returns = c.id)
/// The claim that the reply gives this exit code. If it gives none, the claim is not judged.
SC_CLAIM sc_exits(sc_call c, uint8_t code) SC_THAT(EXITS, .val.exits = {c.id, code})
/// The claim that the runner reports this status.
SC_CLAIM sc_has_status(sc_call c, types_status_t status) SC_THAT(HAS_STATUS, .val.has_status = {c.id, status})
/// The claim that the text is in this part of the output.
SC_CLAIM sc_shows_in(sc_call c, sc_text t, output_source_t in) SC_THAT(SHOWS, .val.shows = {c.id, in, t.id})
/// The claim that the text is not in this part of the output.
SC_CLAIM sc_omits_in(sc_call c, sc_text t, output_source_t in) SC_THAT(OMITS, .val.omits = {c.id, in, t.id})
/// The claim that the text is in the output.
SC_CLAIM sc_shows(sc_call c, sc_text t) { return sc_shows_in(c, t, OUTPUT_SOURCE_ANYWHERE); }
/// The claim that the text is not in the output.
SC_CLAIM sc_omits(sc_call c, sc_text t) { return sc_omits_in(c, t, OUTPUT_SOURCE_ANYWHERE); }
/// The claim that the runner's process stays alive from here on.
SC_CLAIM sc_runner_survives(void) SC_THAT(RUNNER_SURVIVES, )
/// The claim that nothing of the case has reached the runner's own terminal.
SC_CLAIM sc_terminal_untouched(void) SC_THAT(TERMINAL_UNTOUCHED, )

#define SC_CONCLUDE(name, ...) events_conclude(&(events_verdict_t){.tag = EVENTS_VERDICT_##name, __VA_ARGS__})
#define SC_END(...) { SC_CONCLUDE(__VA_ARGS__); __builtin_trap(); }
/// Fails the rule unless the claim is true.
SC_API void sc_expect(sc_claim claim) { events_expect(&claim); }
/// A step on the way. If it is false the rule is not judged, and the finding goes to the rule that owns its kind.
SC_API void sc_assume(sc_claim claim) { events_assume(&claim); }
/// Whether the claim is true. It settles nothing.
SC_API bool sc_holds(sc_claim claim) { return events_holds(&claim); }
/// Fails the rule unless something that the fixture has worked out itself is true.
void sc_check(bool is_right, const char *expected, const char *observed);
/// Like `check`, for what a race decides: it fails the rule only if it happens again on a fresh runner.
void sc_check_race(bool is_right, const char *expected, const char *observed);
/// As sc_check, for a finding about this call. `kind` is a symptom, such as `"lost-output"`.
void sc_check_call(sc_call c, const char *kind, bool is_right, const char *expected, const char *observed);
/// A check that is a step on the way. If it is false, the finding goes to the rule that owns its kind.
void sc_check_step(sc_call c, const char *kind, bool is_right, const char *expected, const char *observed);
/// Like `check`, for what may take a moment. `look` returns what is wrong, or nothing once all is well.
void sc_eventually(const char *expected, const char *(*look)(void *context), void *context);
/// Ends the case because it does not apply to this runner.
SC_API _Noreturn void sc_unsupported(const char *why) SC_END(UNSUPPORTED, .val.unsupported = SC_STRING(why))
/// Ends the case because the rule has no meaning on this system.
SC_API _Noreturn void sc_skip(const char *why) SC_END(SKIP, .val.skip = SC_STRING(why))
/// Ends the case because its set-up did not hold. It is tried again.
SC_API _Noreturn void sc_unmet(const char *why) SC_END(UNMET, .val.unmet = SC_STRING(why))
/// Ends the case as `unsupported`, with this reason, unless the scenario applies to the runner.
SC_API void sc_only_if(bool applies, const char *otherwise) { if (!applies) sc_unsupported(otherwise); }
/// Replaces the rule's likely cause and fix for the claims that follow.
SC_API void sc_advise(const char *likely, const char *fix) { findings_advise(&SC_STRING(likely), &SC_STRING(fix)); }
/// Says how a person can see what the next checks are about, such as `"no-success"`, for a repro.
SC_API void sc_call_shown_by(sc_call c, const char *sign) { findings_shown_by(&SC_STRING(sign), &c.id, NULL); }
/// Says how a person can see what the next checks are about, such as `"own-stdin"`, for a repro.
SC_API void sc_probe_shown_by(sc_probe p, const char *sign) { findings_shown_by(&SC_STRING(sign), NULL, &p.id); }
/// Says that the next checks need no step of their own in a repro, because the claims show the same.
SC_API void sc_shown_by_claims(void) { findings_shown_by(&SC_STRING("implied"), NULL, NULL); }
/// Watches for a while, to see that nothing happens.
SC_API void sc_linger(uint32_t ms) { events_linger(ms); }
/// For polling: waits a moment, and returns false once the runner has had long enough.
SC_API bool sc_keep_waiting(void) { return events_keep_waiting(); }
/// Writes a line that `--trace` shows, and that a crash is reported with.
SC_API void sc_log(const char *line) { events_log(&SC_STRING(line)); }
