// A process tree, a deadline and a terminal. The folders beside this one say the same in other languages.

#include "sdk/shell_contract.h"

static sc_probe ignoring(sc_probe probe, const types_signal_t *signals, size_t count) {
    for (size_t index = 0; index < count; index++) sc_ignore(probe, signals[index]);
    return probe;
}

static void tree_ends(const types_signal_t *ignored, size_t count) {
    types_declarations_t runner = sc_declared();
    if (runner.system == TYPES_SYSTEM_WINDOWS) sc_skip("Windows has no hang-up to ignore");
    sc_only_if(runner.tty.is_some, "the runner does not promise whether commands see a terminal");
    sc_only_if(runner.tty.val != TYPES_TTY_NEVER, "the runner gives no command a terminal");

    sc_text greeting = sc_token();
    sc_probe grandchild = sc_idle(sc_print(ignoring(sc_new_probe("grandchild"), ignored, count), greeting));
    sc_probe child = sc_idle(sc_spawn(ignoring(sc_new_probe("child"), ignored, count), grandchild));
    sc_probe parent = sc_idle(sc_spawn(sc_new_probe("parent"), child));

    sc_call call = sc_stopped(RUNNER_WAY_DEADLINE, parent, .tty = runner.tty.val == TYPES_TTY_ON_REQUEST);

    sc_check(sc_facts(grandchild).stdout_terminal, "the grandchild's stdout is a terminal", "it was not");
    sc_expect(sc_ends(grandchild));
    sc_expect(sc_ends(child));
    sc_expect(sc_ends(parent));
    sc_expect(sc_shows(call, greeting));
}

static void ignores_hang_up(void) {
    const types_signal_t ignored[] = {TYPES_SIGNAL_HANGUP};
    tree_ends(ignored, SC_COUNT(ignored));
}

static void ignores_polite_signals(void) {
    const types_signal_t ignored[] = {TYPES_SIGNAL_HANGUP, TYPES_SIGNAL_INTERRUPT, TYPES_SIGNAL_TERMINATE};
    tree_ends(ignored, SC_COUNT(ignored));
}

static const sc_rule rules[] = {
    {
        .id = "deadline-ends-terminal-tree",
        .rule = "A deadline ends a whole tree on a terminal, and keeps what it printed.",
        .topic = "Deadlines",
        .because = "Dev servers ask for a terminal, and their workers outlive its closing.",
        .likely = "The runner signals only the shell, and counts on the hang-up to end the rest.",
        .fix = "Signal the whole group, follow up with SIGKILL, and read the terminal before closing it.",
        .seen_in = {"openai/codex#4337"},
        .scenarios =
            {
                {"it ignores a hang-up", ignores_hang_up},
                {"it ignores every polite signal", ignores_polite_signals},
            },
    },
};

SC_PACK("showcase", rules);
