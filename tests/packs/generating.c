// A pack that only chooses.

#include "sdk/shell_contract.h"

static void texts(void) {
    while (sc_choose(8)) {
        sc_name text = sc_pick_name("text");
        sc_compare(sc_say("echo", NULL, 0, (const char *[]){text.text, "single", NULL}), NULL);
    }
}

static const sc_rule rules[] = {{.id = "echoes", .rule = "Text comes back.", .scenarios = {{"texts", texts}}}};

SC_PACK("generating", rules);
