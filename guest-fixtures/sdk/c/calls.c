// Opening sessions and sending commands.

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
    return (sc_call){runner_launch(session.id, command.id, &launch)};
}
