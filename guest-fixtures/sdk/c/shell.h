/// @file
/// Shell forms, which the host writes in the runner's dialect. The macros that take a command take a probe too.
///
/// ```c
/// sc_text text = sc_token();
/// sc_probe reader = sc_read_line(sc_new_probe("reader"));
/// sc_finish(sc_run(sc_pipe(sc_print(sc_new_probe("writer"), text), reader)));
/// sc_expect(sc_reads(reader, text));
/// ```
#pragma once

#include "handles.h"

#define SC_FORM(name, ...) ((sc_command){script_compose(&(script_form_t){SCRIPT_FORM_##name, __VA_ARGS__})})
#define SC_WORD(name, member, value) ((script_argument_t){SCRIPT_ARGUMENT_##name, .val.member = (value).id})
/// The text in the dialect's strongest quotes.
SC_API script_argument_t sc_quoted(sc_text t) { return SC_WORD(QUOTED, quoted, t); }
/// The text in double quotes.
SC_API script_argument_t sc_double_quoted(sc_text t) { return SC_WORD(DOUBLE_QUOTED, double_quoted, t); }
/// The text without quotes, and with each special character escaped.
SC_API script_argument_t sc_escaped(sc_text t) { return SC_WORD(ESCAPED, escaped, t); }
/// The variable's value, expanded by the shell.
SC_API script_argument_t sc_expanded(sc_variable v) { return SC_WORD(EXPANDED, expanded, v); }
/// A command that starts it with these arguments.
SC_API sc_command sc_with_arguments(sc_probe p, script_argument_t *words, size_t count) {
    return SC_FORM(RUN, .val.run = {p.id, {words, count}});
}
/// A command that starts it with this text in a here-document.
SC_API sc_command sc_with_heredoc(sc_probe p, sc_text t) { return SC_FORM(HEREDOC, .val.heredoc = {p.id, t.id}); }
/// A command that starts it by its path.
SC_API sc_command sc_by_path(sc_probe p) { return sc_with_arguments(p, NULL, 0); }
/// A command that starts it by a bare name, found on `PATH`.
SC_API sc_command sc_by_name(sc_probe p) { return SC_FORM(LOOK_UP, .val.look_up = p.id); }
/// A command that replaces the shell with it.
SC_API sc_command sc_by_exec(sc_probe p) { return SC_FORM(EXEC, .val.exec = p.id); }
/// A fixed piece of shell, such as `set -eu` or an unclosed quote.
SC_API sc_command sc_canned(script_canned_t form) { return SC_FORM(CANNED, .val.canned = form); }
/// A command that changes to this folder.
SC_API sc_command sc_cd(sc_folder f) { return SC_FORM(CD, .val.cd = f.id); }
/// A command that sets this variable.
SC_API sc_command sc_export(sc_variable v) { return SC_FORM(SET_VARIABLE, .val.set_variable = v.id); }
SC_API sc_command sc_as_is(sc_command command) { return command; }
#define SC_COMMAND(it) _Generic((it), sc_probe: sc_by_path, sc_command: sc_as_is)(it)
#define SC_PAIR(a, b) {(uint32_t[]){SC_COMMAND(a).id, SC_COMMAND(b).id}, 2}
/// `a; b`
#define sc_then(a, b) SC_FORM(SEQUENCE, .val.sequence = SC_PAIR(a, b))
/// One command and then another, each on a line of its own.
#define sc_then_line(a, b) SC_FORM(LINES, .val.lines = SC_PAIR(a, b))
/// `a | b`
#define sc_pipe(a, b) SC_FORM(PIPELINE, .val.pipeline = SC_PAIR(a, b))
/// `a &`
#define sc_in_background(a) SC_FORM(BACKGROUND, .val.background = SC_COMMAND(a).id)
/// `a # comment`
#define sc_commented(a) SC_FORM(COMMENTED, .val.commented = SC_COMMAND(a).id)
/// The command behind syntax that only the declared dialect has.
#define sc_in_dialect(a) SC_FORM(IN_DIALECT, .val.in_dialect = SC_COMMAND(a).id)
