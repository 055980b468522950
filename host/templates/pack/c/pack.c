// A pack of fixtures for shell-contract.

#include "sdk/shell_contract.h"

static void parent_and_child(void) {
    sc_probe child = sc_idle(sc_new_probe("child"));
    sc_probe parent = sc_idle(sc_spawn(sc_new_probe("parent"), child));

    sc_stopped(RUNNER_WAY_DEADLINE, parent);

    sc_expect(sc_ends(child));
    sc_expect(sc_ends(parent));
}

static const sc_rule rules[] = {
    {
        .id = "deadline-ends-children",
        .rule = "When a deadline ends a command, its children end too.",
        .topic = "Deadlines",
        .because = "A child that survives holds ports and locks, and no one has a handle to it.",
        .likely = "Only the shell is signalled.",
        .fix = "Start each command in a session of its own, and signal its whole group.",
        .seen_in = {"openai/codex#4337"},
        .scenarios = {{"a parent and its child", parent_and_child}},
    },
};

SC_PACK("my-pack", rules);
