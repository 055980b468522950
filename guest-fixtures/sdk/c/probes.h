/// @file
/// Probes, and the steps that they take. Each step returns its probe, so that steps nest.
///
/// ```c
/// sc_probe server = sc_idle(sc_listen(sc_new_probe("server")));
/// sc_stopped(RUNNER_WAY_ANY_STOP, sc_idle(sc_spawn(sc_new_probe("parent"), server)));
/// sc_expect(sc_ends(server));
/// ```
#pragma once

#include "handles.h"

#define SC_STEP(name, ...) (probes_add_step(p.id, &(probes_step_t){.tag = PROBES_STEP_##name, __VA_ARGS__}), p)
/// A process that does nothing yet. After its last step it exits with 0.
SC_API sc_probe sc_new_probe(const char *name) { return (sc_probe){probes_new_probe(&SC_STRING(name))}; }
/// Prints all of the text or a part of it, on either stream.
SC_API sc_probe sc_print_part(sc_probe p, sc_text t, types_channel_t to, probes_part_t part) {
    return SC_STEP(PRINT, .val.print = {to, t.id, part});
}
/// Prints the text, by default as a line on stdout.
SC_API sc_probe sc_print(sc_probe p, sc_text t) { return sc_print_part(p, t, TYPES_CHANNEL_STDOUT, PROBES_PART_LINE); }
/// Prints the text as a line on stderr.
SC_API sc_probe sc_eprint(sc_probe p, sc_text t) { return sc_print_part(p, t, TYPES_CHANNEL_STDERR, PROBES_PART_LINE); }
/// Prints by opening `/dev/stdout` or `/dev/stderr`.
SC_API sc_probe sc_print_by_path(sc_probe p, sc_text t, types_channel_t to) {
    return SC_STEP(PRINT_BY_PATH, .val.print_by_path = {to, t.id, PROBES_PART_LINE});
}
/// Writes to `/dev/tty`.
SC_API sc_probe sc_prompt(sc_probe p, sc_text t) { return SC_STEP(PROMPT, .val.prompt = t.id); }
/// Prints a flood.
SC_API sc_probe sc_pour(sc_probe p, sc_flood f, types_channel_t to) { return SC_STEP(POUR, .val.pour = {to, f.id}); }
/// Prints for as long as it lives.
SC_API sc_probe sc_chatter(sc_probe p, probes_pace_t pace) { return SC_STEP(CHATTER, .val.chatter = pace); }
/// Closes its stdout and stderr.
SC_API sc_probe sc_close_output(sc_probe p) { return SC_STEP(CLOSE_OUTPUT, ); }
/// Starts a child in another group or session, or as an orphan, and waits for it to come to rest.
SC_API sc_probe sc_spawn_as(sc_probe p, sc_probe child, probes_placement_t how, bool keeps_stdout, bool keeps_stderr) {
    return SC_STEP(SPAWN, .val.spawn = {child.id, how, keeps_stdout, keeps_stderr});
}
/// Starts a child in the same group and on the same pipes, and waits for it to come to rest.
SC_API sc_probe sc_spawn(sc_probe p, sc_probe child) {
    return sc_spawn_as(p, child, PROBES_PLACEMENT_SAME_GROUP, true, true);
}
#define SC_TRAP(signal, ...) SC_STEP(TRAP, .val.trap = {signal, {.tag = PROBES_REACTION_##__VA_ARGS__}})
/// Catches this signal from here on, and goes on.
SC_API sc_probe sc_ignore(sc_probe p, types_signal_t s) { return SC_TRAP(s, CARRY_ON); }
/// On this signal, takes a moment to clean up, and then exits with 0.
SC_API sc_probe sc_clean_up_on(sc_probe p, types_signal_t s) { return SC_TRAP(s, CLEAN_UP); }
/// On this signal, exits with this code.
SC_API sc_probe sc_exit_on(sc_probe p, types_signal_t s, uint8_t code) { return SC_TRAP(s, EXIT, .val.exit = code); }
/// Serves on a loopback port that the host picks.
SC_API sc_probe sc_listen(sc_probe p) { return SC_STEP(LISTEN, ); }
/// Reads one line from stdin.
SC_API sc_probe sc_read_line(sc_probe p) { return SC_STEP(READ_LINE, ); }
/// Reads stdin until it ends.
SC_API sc_probe sc_read_to_end(sc_probe p) { return SC_STEP(READ_TO_END, ); }
/// Makes its own group the terminal's foreground, as an interactive shell does.
SC_API sc_probe sc_take_terminal(sc_probe p) { return SC_STEP(TAKE_TERMINAL, ); }
/// Waits for a key if git would start a pager here.
SC_API sc_probe sc_page(sc_probe p) { return SC_STEP(PAGE, ); }
/// Waits for a key if git would start an editor here.
SC_API sc_probe sc_edit(sc_probe p) { return SC_STEP(EDIT, ); }
/// Waits until the fixture lets it go on.
SC_API sc_probe sc_idle(sc_probe p) { return SC_STEP(GATE, ); }
/// Waits until another probe has come to rest.
SC_API sc_probe sc_after(sc_probe p, sc_probe other) { return SC_STEP(AFTER, .val.after = other.id); }
/// Leaves a gap, so that a reader sees two writes apart.
SC_API sc_probe sc_pause(sc_probe p) { return SC_STEP(PAUSE, ); }
/// Exits with this code.
SC_API sc_probe sc_exit(sc_probe p, uint8_t code) { return SC_STEP(EXIT, .val.exit = code); }
/// Ends itself with this signal.
SC_API sc_probe sc_die(sc_probe p, types_signal_t s) { return SC_STEP(DIE, .val.die = s); }

/// Lets it past its next idle step.
SC_API void sc_go_on(sc_probe p) { probes_open_gate(p.id); }
/// Lets it past its next idle step while the runner is frozen, so that output and exit arrive together.
SC_API void sc_go_on_unseen(sc_probe p) { probes_open_gate_unseen(p.id); }
/// Starts it in the runner's own process group.
SC_API sc_probe sc_start_beside_runner(sc_probe p) { return probes_start_bystander(p.id), p; }
/// Sends it a signal.
SC_API void sc_signal(sc_probe p, types_signal_t s) { probes_send_signal(p.id, s); }
/// What it found when it started.
SC_API probes_facts_t sc_facts(sc_probe p) SC_OUT(probes_facts_t, probes_inspect(p.id, &out))
