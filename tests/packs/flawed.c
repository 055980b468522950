// For `pack check`: one sound fixture, one that accuses a legitimate design, and one that catches nothing.

#include "sdk/shell_contract.h"

static void stderr_arrives(void) {
    sc_text text = sc_token();
    sc_expect(sc_shows(sc_run(sc_eprint(sc_new_probe("writer"), text)), text));
}

static void stderr_is_apart(void) {
    sc_text text = sc_token();
    sc_call call = sc_run(sc_eprint(sc_new_probe("writer"), text));
    sc_expect(sc_omits_in(call, text, OUTPUT_SOURCE_STDOUT));
}

static void anything_goes(void) {
    sc_probe command = sc_new_probe("the command");
    sc_run(command);
    sc_assume(sc_starts(command));
    sc_check(true, "anything", "something");
}

static const sc_rule rules[] = {
    {.id = "sound", .rule = "Stderr arrives.", .scenarios = {{"one line", stderr_arrives}}},
    {.id = "accusing", .rule = "Stderr is kept apart.", .scenarios = {{"one line", stderr_is_apart}}},
    {.id = "idle", .rule = "Anything goes.", .scenarios = {{"one command", anything_goes}}},
};

SC_PACK("flawed", rules);
