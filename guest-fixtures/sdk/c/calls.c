// Opening sessions, and making and sending commands.

#include "shell_contract.h"

// A handle holds its index and nothing else, so an array of them is a list of indices.
static runner_list_variable_t indices(const sc_variable *env, size_t count) {
    return (runner_list_variable_t){(runner_variable_t *)env, count};
}

sc_session sc_open(sc_folder cwd, const sc_variable *env, size_t env_count) {
    runner_list_variable_t variables = indices(env, env_count);
    return (sc_session){runner_open(cwd.id, &variables)};
}

sc_session sc_usual_session(void) {
    static sc_session usual;
    static bool is_open;
    if (!is_open) usual = sc_open(sc_workspace(), NULL, 0);
    is_open = true;
    return usual;
}

sc_call sc_launch(sc_command command, sc_options options) {
    runner_launch_options_t launch = {
        .way = options.way,
        .cwd = {options.cwd != NULL, options.cwd ? options.cwd->id : 0},
        .env = indices(options.env, options.env_count),
        .tty = options.tty,
        .timeout_ms = {options.timeout_ms != NULL, options.timeout_ms ? *options.timeout_ms : 0},
    };
    sc_session session = options.session ? *options.session : sc_usual_session();
    if (options.without_timeout) everyday_next_call(&SC_STRING("no-timeout"), NULL);
    if (options.already_cancelled) everyday_next_call(&SC_STRING("cancelled"), NULL);
    if (options.input) everyday_next_call(&SC_STRING("stdin"), &(uint32_t){options.input->id});
    return (sc_call){runner_launch(session.id, command.id, &launch)};
}

#define MOST_WORDS 32

static fixture_pack_list_string_t strings(const char *const *words, fixture_pack_string_t room[MOST_WORDS]) {
    size_t count = 0;
    for (; words && words[count]; count++) {
        if (count == MOST_WORDS) __builtin_trap();
        room[count] = SC_STRING(words[count]);
    }
    return (fixture_pack_list_string_t){room, count};
}

sc_name sc_pick_name(const char *group) {
    fixture_pack_list_string_t names = sc_names(group);
    sc_only_if(names.len > 0, "the runner takes nothing of that group");
    fixture_pack_string_t picked = names.ptr[sc_choose(names.len)];
    sc_name name = {0};
    memcpy(name.text, picked.ptr, picked.len < sizeof name.text ? picked.len : sizeof name.text - 1);
    return name;
}

sc_command sc_say(const char *name, const sc_command *parts, size_t count, const char *const *words) {
    fixture_pack_string_t room[MOST_WORDS];
    fixture_pack_list_string_t listed = strings(words, room);
    return (sc_command){everyday_say(&SC_STRING(name), &(everyday_list_command_t){(uint32_t *)parts, count}, &listed)};
}

void sc_compare(sc_command command, const char *const *sending) {
    fixture_pack_string_t room[MOST_WORDS];
    fixture_pack_list_string_t listed = strings(sending, room);
    everyday_compare(command.id, &listed);
}
