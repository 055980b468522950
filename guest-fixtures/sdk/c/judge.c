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

void sc_check_race(bool is_right, const char *expected, const char *observed) {
    if (!is_right) SC_END(LATE, .val.late = {SC_STRING(expected), SC_STRING(observed)})
    SC_CONCLUDE(HELD, );
}

static void missed(sc_call c, const char *kind, const char *expected, const char *observed, bool step) {
    events_finding_t finding = {SC_STRING(expected), SC_STRING(observed)};
    findings_miss_t miss = {.finding = finding, .kind = SC_STRING(kind), .call = {true, c.id}, .step = step};
    findings_missed(&miss);
}

void sc_check_call(sc_call c, const char *kind, bool is_right, const char *expected, const char *observed) {
    if (!is_right) missed(c, kind, expected, observed, false);
    SC_CONCLUDE(HELD, );
}

void sc_check_step(sc_call c, const char *kind, bool is_right, const char *expected, const char *observed) {
    if (!is_right) missed(c, kind, expected, observed, true);
}
