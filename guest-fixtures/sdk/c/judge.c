// Verdicts on what a fixture has worked out itself.

#include "shell_contract.h"

void sc_check(bool is_right, const char *expected, const char *observed) {
    if (!is_right) SC_END(WRONG, .val.wrong = {SC_STRING(expected), SC_STRING(observed)})
    SC_CONCLUDE(HELD, );
}

void sc_eventually(const char *expected, const char *(*look)(void *context), void *context) {
    for (const char *observed; (observed = look(context));) {
        if (!events_keep_waiting()) SC_END(LATE, .val.late = {SC_STRING(expected), SC_STRING(observed)})
    }
    SC_CONCLUDE(HELD, );
}
