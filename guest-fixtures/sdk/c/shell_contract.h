// The C SDK for shell-contract fixtures.
//
// A scenario arranges probes, provokes the runner, and states what it expects. A call that settles the case does not
// return, so there are no errors to handle and nothing to release. Constants and records are those of the bindings,
// and so are the functions that need no wrapping: runner_use_preset, runner_end_runner, runner_break_temp,
// scratch_strays, events_linger and events_keep_waiting. The files in wit/ say what each name means.
#pragma once

#include <string.h>

#include "bindings/fixture_pack.h"

#define SC_API static inline __attribute__((unused))
#define SC_STRING(text) ((fixture_pack_string_t){(uint8_t *)(text), strlen(text)})
#define SC_COUNT(array) (sizeof(array) / sizeof *(array))
// The body of a function that returns what a binding writes through its last argument, `&out`.
#define SC_OUT(type, call) { type out; call; return out; }

typedef struct { uint32_t id; } sc_text;
typedef struct { uint32_t id; } sc_flood;
typedef struct { uint32_t id; } sc_variable;
typedef struct { uint32_t id; } sc_folder;
typedef struct { uint32_t id; } sc_probe;
typedef struct { uint32_t id; } sc_command;
typedef struct { uint32_t id; } sc_session;
typedef struct { uint32_t id; } sc_call;
typedef events_claim_t sc_claim;

// Rules. A list ends at its first empty entry.

#define SC_LIST_ITEMS 32

typedef struct {
    const char *name;
    void (*body)(void);
    uint32_t rounds; // More than 1 for a race that cannot be forced.
} sc_scenario;

typedef struct {
    const char *id, *rule, *topic, *because, *likely, *fix;
    bool should; // Good practice, not a must.
    uint32_t revision;
    const char *seen_in[SC_LIST_ITEMS], *builds_on[SC_LIST_ITEMS];
    sc_scenario scenarios[SC_LIST_ITEMS];
} sc_rule;

typedef struct { const char *name; const sc_rule *rules; size_t count; } sc_pack;
extern const sc_pack sc_exported;

// Exports a pack, given its name and an array of rules.
#define SC_PACK(name, rules) const sc_pack sc_exported = {name, rules, SC_COUNT(rules)}

// The round of a race, from 0.
uint32_t sc_round(void);

// Texts, floods, variables and folders. The host makes every byte of them.

#define SC_AT(...) ((sc_folder){scratch_new_folder(&(scratch_place_t){__VA_ARGS__})})
SC_API sc_text sc_sample(scratch_sample_t kind) { return (sc_text){scratch_new_text(kind)}; }
SC_API sc_text sc_token(void) { return sc_sample(SCRATCH_SAMPLE_PLAIN); }
SC_API sc_text sc_filler(uint32_t bytes, bool multi_line) { return (sc_text){scratch_new_filler(bytes, multi_line)}; }
SC_API sc_flood sc_new_flood(scratch_shape_t shape, uint64_t n) { return (sc_flood){scratch_new_flood(shape, n)}; }
SC_API sc_variable sc_new_variable(scratch_sample_t value) { return (sc_variable){scratch_new_variable(value)}; }
SC_API sc_variable sc_planted(scratch_planted_t kind) { return (sc_variable){scratch_planted_variable(kind)}; }
SC_API sc_variable sc_rebound(sc_variable v) { return (sc_variable){scratch_rebind(v.id)}; }
SC_API sc_folder sc_workspace(void) { return SC_AT(.tag = SCRATCH_PLACE_WORKSPACE); }
SC_API sc_folder sc_subfolder(scratch_sample_t name) { return SC_AT(SCRATCH_PLACE_INSIDE, .val.inside = name); }
SC_API sc_folder sc_missing(void) { return SC_AT(.tag = SCRATCH_PLACE_MISSING); }
SC_API sc_folder sc_file(void) { return SC_AT(.tag = SCRATCH_PLACE_FILE); }
SC_API sc_folder sc_outside(void) { return SC_AT(.tag = SCRATCH_PLACE_OUTSIDE); }
SC_API sc_folder sc_sibling(void) { return SC_AT(.tag = SCRATCH_PLACE_SIBLING); }
SC_API sc_folder sc_link(sc_folder f) { return SC_AT(SCRATCH_PLACE_LINK_TO, .val.link_to = f.id); }
SC_API sc_folder sc_relative(sc_folder f) { return SC_AT(SCRATCH_PLACE_RELATIVE, .val.relative = f.id); }
SC_API sc_folder sc_through_workspace(sc_folder f) {
    return SC_AT(SCRATCH_PLACE_THROUGH_WORKSPACE, .val.through_workspace = f.id);
}
SC_API void sc_remove(sc_folder f) { scratch_remove(f.id); }

// Probes. Each step returns its probe, so that steps nest: sc_idle(sc_print(sc_new_probe("p"), text)).

#define SC_STEP(name, ...) (probes_add_step(p.id, &(probes_step_t){.tag = PROBES_STEP_##name, __VA_ARGS__}), p)
SC_API sc_probe sc_new_probe(const char *name) { return (sc_probe){probes_new_probe(&SC_STRING(name))}; }
SC_API sc_probe sc_print_part(sc_probe p, sc_text t, types_channel_t to, probes_part_t part) {
    return SC_STEP(PRINT, .val.print = {to, t.id, part});
}
SC_API sc_probe sc_print(sc_probe p, sc_text t) { return sc_print_part(p, t, TYPES_CHANNEL_STDOUT, PROBES_PART_LINE); }
SC_API sc_probe sc_eprint(sc_probe p, sc_text t) { return sc_print_part(p, t, TYPES_CHANNEL_STDERR, PROBES_PART_LINE); }
SC_API sc_probe sc_print_by_path(sc_probe p, sc_text t, types_channel_t to) {
    return SC_STEP(PRINT_BY_PATH, .val.print_by_path = {to, t.id, PROBES_PART_LINE});
}
SC_API sc_probe sc_prompt(sc_probe p, sc_text t) { return SC_STEP(PROMPT, .val.prompt = t.id); }
SC_API sc_probe sc_pour(sc_probe p, sc_flood f, types_channel_t to) { return SC_STEP(POUR, .val.pour = {to, f.id}); }
SC_API sc_probe sc_chatter(sc_probe p, probes_pace_t pace) { return SC_STEP(CHATTER, .val.chatter = pace); }
SC_API sc_probe sc_close_output(sc_probe p) { return SC_STEP(CLOSE_OUTPUT, ); }
SC_API sc_probe sc_spawn_as(sc_probe p, sc_probe child, probes_placement_t how, bool keeps_stdout, bool keeps_stderr) {
    return SC_STEP(SPAWN, .val.spawn = {child.id, how, keeps_stdout, keeps_stderr});
}
SC_API sc_probe sc_spawn(sc_probe p, sc_probe child) {
    return sc_spawn_as(p, child, PROBES_PLACEMENT_SAME_GROUP, true, true);
}
#define SC_TRAP(signal, ...) SC_STEP(TRAP, .val.trap = {signal, {.tag = PROBES_REACTION_##__VA_ARGS__}})
SC_API sc_probe sc_ignore(sc_probe p, types_signal_t s) { return SC_TRAP(s, CARRY_ON); }
SC_API sc_probe sc_clean_up_on(sc_probe p, types_signal_t s) { return SC_TRAP(s, CLEAN_UP); }
SC_API sc_probe sc_exit_on(sc_probe p, types_signal_t s, uint8_t code) { return SC_TRAP(s, EXIT, .val.exit = code); }
SC_API sc_probe sc_listen(sc_probe p) { return SC_STEP(LISTEN, ); }
SC_API sc_probe sc_read_line(sc_probe p) { return SC_STEP(READ_LINE, ); }
SC_API sc_probe sc_read_to_end(sc_probe p) { return SC_STEP(READ_TO_END, ); }
SC_API sc_probe sc_take_terminal(sc_probe p) { return SC_STEP(TAKE_TERMINAL, ); }
SC_API sc_probe sc_page(sc_probe p) { return SC_STEP(PAGE, ); }
SC_API sc_probe sc_edit(sc_probe p) { return SC_STEP(EDIT, ); }
SC_API sc_probe sc_idle(sc_probe p) { return SC_STEP(GATE, ); }
SC_API sc_probe sc_after(sc_probe p, sc_probe other) { return SC_STEP(AFTER, .val.after = other.id); }
SC_API sc_probe sc_pause(sc_probe p) { return SC_STEP(PAUSE, ); }
SC_API sc_probe sc_exit(sc_probe p, uint8_t code) { return SC_STEP(EXIT, .val.exit = code); }
SC_API sc_probe sc_die(sc_probe p, types_signal_t s) { return SC_STEP(DIE, .val.die = s); }

SC_API void sc_go_on(sc_probe p) { probes_open_gate(p.id); }
SC_API void sc_go_on_unseen(sc_probe p) { probes_open_gate_unseen(p.id); }
SC_API sc_probe sc_start_beside_runner(sc_probe p) { return probes_start_bystander(p.id), p; }
SC_API void sc_signal(sc_probe p, types_signal_t s) { probes_send_signal(p.id, s); }
SC_API probes_facts_t sc_facts(sc_probe p) SC_OUT(probes_facts_t, probes_inspect(p.id, &out))

// Shell forms. The macros that take a command take a probe too.

#define SC_FORM(name, ...) ((sc_command){script_compose(&(script_form_t){SCRIPT_FORM_##name, __VA_ARGS__})})
#define SC_WORD(name, member, value) ((script_argument_t){SCRIPT_ARGUMENT_##name, .val.member = (value).id})
SC_API script_argument_t sc_quoted(sc_text t) { return SC_WORD(QUOTED, quoted, t); }
SC_API script_argument_t sc_double_quoted(sc_text t) { return SC_WORD(DOUBLE_QUOTED, double_quoted, t); }
SC_API script_argument_t sc_escaped(sc_text t) { return SC_WORD(ESCAPED, escaped, t); }
SC_API script_argument_t sc_expanded(sc_variable v) { return SC_WORD(EXPANDED, expanded, v); }
SC_API sc_command sc_with_arguments(sc_probe p, script_argument_t *words, size_t count) {
    return SC_FORM(RUN, .val.run = {p.id, {words, count}});
}
SC_API sc_command sc_with_heredoc(sc_probe p, sc_text t) { return SC_FORM(HEREDOC, .val.heredoc = {p.id, t.id}); }
SC_API sc_command sc_by_path(sc_probe p) { return sc_with_arguments(p, NULL, 0); }
SC_API sc_command sc_by_name(sc_probe p) { return SC_FORM(LOOK_UP, .val.look_up = p.id); }
SC_API sc_command sc_by_exec(sc_probe p) { return SC_FORM(EXEC, .val.exec = p.id); }
SC_API sc_command sc_canned(script_canned_t form) { return SC_FORM(CANNED, .val.canned = form); }
SC_API sc_command sc_cd(sc_folder f) { return SC_FORM(CD, .val.cd = f.id); }
SC_API sc_command sc_export(sc_variable v) { return SC_FORM(SET_VARIABLE, .val.set_variable = v.id); }
SC_API sc_command sc_as_is(sc_command command) { return command; }
#define SC_COMMAND(it) _Generic((it), sc_probe: sc_by_path, sc_command: sc_as_is)(it)
#define SC_PAIR(a, b) {(uint32_t[]){SC_COMMAND(a).id, SC_COMMAND(b).id}, 2}
#define sc_then(a, b) SC_FORM(SEQUENCE, .val.sequence = SC_PAIR(a, b))
#define sc_then_line(a, b) SC_FORM(LINES, .val.lines = SC_PAIR(a, b))
#define sc_pipe(a, b) SC_FORM(PIPELINE, .val.pipeline = SC_PAIR(a, b))
#define sc_in_background(a) SC_FORM(BACKGROUND, .val.background = SC_COMMAND(a).id)
#define sc_commented(a) SC_FORM(COMMENTED, .val.commented = SC_COMMAND(a).id)
#define sc_in_dialect(a) SC_FORM(IN_DIALECT, .val.in_dialect = SC_COMMAND(a).id)

// Sessions and calls.

typedef struct {
    runner_way_t way;
    const sc_session *session;
    const sc_folder *cwd;
    const sc_variable *env;
    size_t env_count;
    bool tty;
    const uint64_t *timeout_ms;
} sc_options;

sc_session sc_open(sc_folder cwd, const sc_variable *env, size_t env_count);
// The session that calls go to unless they name another. It is in the workspace.
sc_session sc_usual_session(void);
sc_call sc_launch(sc_command command, sc_options options);
// Each takes options after the command: sc_start(server, .tty = true, .cwd = &folder).
#define sc_run_by(how, command, ...) sc_launch(SC_COMMAND(command), (sc_options){.way = (how), __VA_ARGS__})
#define sc_run(...) sc_run_by(RUNNER_WAY_FOREGROUND, __VA_ARGS__)
#define sc_start(...) sc_run_by(RUNNER_WAY_JOB, __VA_ARGS__)
// Sends a command, lets all its probes come to rest, and has the runner stop it.
#define sc_stopped(how, ...) sc_stop(sc_run_by(how, __VA_ARGS__))

#define SC_ASK(...) \
    SC_OUT(runner_answer_t, runner_ask(c.id, &(runner_request_t){.tag = RUNNER_REQUEST_##__VA_ARGS__}, &out))
#define SC_ASK_SESSION(name) SC_OUT(runner_answer_t, runner_ask_session(s.id, RUNNER_SESSION_REQUEST_##name, &out))
SC_API types_declarations_t sc_declared(void) SC_OUT(types_declarations_t, runner_declared(&out))
SC_API runner_census_t sc_take_census(void) SC_OUT(runner_census_t, runner_take_census(&out))
SC_API runner_answer_t sc_list_jobs(sc_session s) SC_ASK_SESSION(LIST_JOBS)
SC_API runner_answer_t sc_kill_all(sc_session s) SC_ASK_SESSION(KILL_ALL)
SC_API runner_answer_t sc_close(sc_session s) SC_ASK_SESSION(CLOSE)
SC_API sc_call sc_unknown_job(sc_session s) { return (sc_call){runner_unknown_job(s.id)}; }
SC_API sc_call sc_stop(sc_call c) { return runner_stop(c.id), c; }
SC_API runner_answer_t sc_finish(sc_call c) SC_OUT(runner_answer_t, runner_finish(c.id, &out))
SC_API runner_answer_t sc_read(sc_call c) SC_ASK(READ)
SC_API runner_answer_t sc_kill(sc_call c) SC_ASK(KILL)
SC_API runner_answer_t sc_wait(sc_call c) SC_ASK(WAIT)
SC_API runner_answer_t sc_cancel(sc_call c) SC_ASK(CANCEL)
SC_API runner_answer_t sc_write(sc_call c, sc_text line) SC_ASK(WRITE, .val.write = line.id)
SC_API runner_answer_t sc_end_input(sc_call c) SC_ASK(END_INPUT)
SC_API runner_answer_t sc_interrupt(sc_call c) SC_ASK(INTERRUPT)
SC_API void sc_begin_wait(sc_call c) { runner_begin_wait(c.id); }
SC_API bool sc_peek(sc_call c, runner_answer_t *answer) { return runner_peek(c.id, answer); }
SC_API bool sc_listed(sc_call c, types_status_t *status) { return runner_listed(c.id, status); }
SC_API output_size_t sc_size(sc_call c, output_source_t in) SC_OUT(output_size_t, output_measure(c.id, in, &out))
SC_API output_remains_t sc_remains(sc_call c, sc_flood f, output_source_t in)
    SC_OUT(output_remains_t, output_remains_of(c.id, in, f.id, &out))
SC_API fixture_pack_list_u64_t sc_find(sc_call c, sc_text t, output_source_t in)
    SC_OUT(fixture_pack_list_u64_t, output_find(c.id, in, t.id, &out))

// Claims, for sc_expect, sc_assume and sc_holds.

#define SC_CLAIM SC_API __attribute__((warn_unused_result)) sc_claim
#define SC_THAT(name, ...) { return (sc_claim){.tag = EVENTS_CLAIM_##name, __VA_ARGS__}; }
SC_CLAIM sc_starts(sc_probe p) SC_THAT(STARTS, .val.starts = p.id)
SC_CLAIM sc_never_starts(sc_probe p) SC_THAT(NEVER_STARTS, .val.never_starts = p.id)
SC_CLAIM sc_rests(sc_probe p) SC_THAT(RESTS, .val.rests = p.id)
SC_CLAIM sc_finishes(sc_probe p) SC_THAT(FINISHES, .val.finishes = p.id)
SC_CLAIM sc_ends(sc_probe p) SC_THAT(ENDS, .val.ends = p.id)
SC_CLAIM sc_ends_on_time(sc_probe p) SC_THAT(ENDS_ON_TIME, .val.ends_on_time = p.id)
SC_CLAIM sc_lives(sc_probe p) SC_THAT(LIVES, .val.lives = p.id)
SC_CLAIM sc_undisturbed(sc_probe p) SC_THAT(UNDISTURBED, .val.undisturbed = p.id)
SC_CLAIM sc_cleans_up(sc_probe p) SC_THAT(CLEANS_UP, .val.cleans_up = p.id)
SC_CLAIM sc_starts_in(sc_probe p, sc_folder f) SC_THAT(STARTS_IN, .val.starts_in = {p.id, f.id})
SC_CLAIM sc_sees(sc_probe p, sc_variable v) SC_THAT(SEES, .val.sees = {p.id, v.id})
SC_CLAIM sc_lacks(sc_probe p, sc_variable v) SC_THAT(LACKS, .val.lacks = {p.id, v.id})
SC_CLAIM sc_arguments_intact(sc_probe p) SC_THAT(ARGUMENTS_INTACT, .val.arguments_intact = p.id)
SC_CLAIM sc_reads(sc_probe p, sc_text t) SC_THAT(READS, .val.reads = {p.id, t.id})
SC_CLAIM sc_reads_nothing(sc_probe p) SC_THAT(READS_NOTHING, .val.reads_nothing = p.id)
SC_CLAIM sc_returns(sc_call c) SC_THAT(RETURNS, .val.returns = c.id)
SC_CLAIM sc_exits(sc_call c, uint8_t code) SC_THAT(EXITS, .val.exits = {c.id, code})
SC_CLAIM sc_has_status(sc_call c, types_status_t status) SC_THAT(HAS_STATUS, .val.has_status = {c.id, status})
SC_CLAIM sc_shows_in(sc_call c, sc_text t, output_source_t in) SC_THAT(SHOWS, .val.shows = {c.id, in, t.id})
SC_CLAIM sc_omits_in(sc_call c, sc_text t, output_source_t in) SC_THAT(OMITS, .val.omits = {c.id, in, t.id})
SC_CLAIM sc_shows(sc_call c, sc_text t) { return sc_shows_in(c, t, OUTPUT_SOURCE_ANYWHERE); }
SC_CLAIM sc_omits(sc_call c, sc_text t) { return sc_omits_in(c, t, OUTPUT_SOURCE_ANYWHERE); }
SC_CLAIM sc_runner_survives(void) SC_THAT(RUNNER_SURVIVES, )
SC_CLAIM sc_terminal_untouched(void) SC_THAT(TERMINAL_UNTOUCHED, )

// Judging.

#define SC_CONCLUDE(name, ...) events_conclude(&(events_verdict_t){.tag = EVENTS_VERDICT_##name, __VA_ARGS__})
#define SC_END(...) { SC_CONCLUDE(__VA_ARGS__); __builtin_trap(); }
SC_API void sc_expect(sc_claim claim) { events_expect(&claim); }
SC_API void sc_assume(sc_claim claim) { events_assume(&claim); }
SC_API bool sc_holds(sc_claim claim) { return events_holds(&claim); }
// Fails the rule unless something that the fixture has worked out itself is true.
void sc_check(bool is_right, const char *expected, const char *observed);
// The same for what may take a moment. `look` returns what is wrong, or NULL once nothing is.
void sc_eventually(const char *expected, const char *(*look)(void *context), void *context);
SC_API _Noreturn void sc_unsupported(const char *why) SC_END(UNSUPPORTED, .val.unsupported = SC_STRING(why))
SC_API _Noreturn void sc_skip(const char *why) SC_END(SKIP, .val.skip = SC_STRING(why))
SC_API _Noreturn void sc_unmet(const char *why) SC_END(UNMET, .val.unmet = SC_STRING(why))
SC_API void sc_only_if(bool applies, const char *otherwise) { if (!applies) sc_unsupported(otherwise); }
SC_API void sc_log(const char *line) { events_log(&SC_STRING(line)); }

// Generated scenarios, and everyday commands. A list of words ends in NULL, and NULL itself is an empty one.

typedef struct { char text[64]; } sc_name;
SC_API uint32_t sc_choose(uint32_t below) { return choices_choose(below); }
// Chooses one of the names in a group of the everyday vocabulary.
sc_name sc_pick_name(const char *group);
sc_command sc_say(const char *name, const sc_command *parts, size_t count, const char *const *words);
// Expects the runner to do with the command what its shell does.
void sc_compare(sc_command command, const char *const *sending);
