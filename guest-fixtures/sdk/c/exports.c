// What the host calls: it describes the rules that SC_PACK names, and runs their scenarios.

#include <stdio.h>
#include <stdlib.h>

#include "shell_contract.h"

static uint32_t current_round;

// The bindings refer to this. The linker reads the world from wit/, so there is nothing for it to bring in.
void __component_type_object_force_link_fixture_pack(void) {}

// The bindings free what `describe` returns, so all of it is on the heap. They skip what has no length.
static fixture_pack_string_t copy(const char *text) {
    return text && *text ? (fixture_pack_string_t){(uint8_t *)strdup(text), strlen(text)} : (fixture_pack_string_t){0};
}

static fixture_pack_list_string_t copy_list(const char *const *texts) {
    fixture_pack_list_string_t list = {calloc(SC_LIST_ITEMS, sizeof *list.ptr), 0};
    for (; list.len < SC_LIST_ITEMS && texts[list.len]; list.len++) list.ptr[list.len] = copy(texts[list.len]);
    return list;
}

static exports_fixtures_list_scenario_t copy_scenarios(const sc_scenario *scenarios) {
    exports_fixtures_list_scenario_t list = {calloc(SC_LIST_ITEMS, sizeof *list.ptr), 0};
    for (; list.len < SC_LIST_ITEMS && scenarios[list.len].body; list.len++) {
        sc_scenario scenario = scenarios[list.len];
        list.ptr[list.len] = (exports_fixtures_scenario_t){copy(scenario.name), scenario.rounds ? scenario.rounds : 1};
    }
    return list;
}

static void state(const char *key, const char *value) {
    if (value) about_state(&SC_STRING(key), &SC_STRING(value));
}

void exports_fixtures_describe(exports_fixtures_pack_t *pack) {
    state("version", sc_exported.version);
    state("license", sc_exported.license);
    state("homepage", sc_exported.homepage);
    for (size_t index = 0; index < SC_LIST_ITEMS; index++) state("author", sc_exported.authors[index]);
    pack->name = copy(sc_exported.name);
    pack->fixtures.len = sc_exported.count;
    pack->fixtures.ptr = calloc(sc_exported.count, sizeof *pack->fixtures.ptr);
    for (size_t index = 0; index < sc_exported.count; index++) {
        const sc_rule *rule = &sc_exported.rules[index];
        for (size_t kind = 0; kind < SC_LIST_ITEMS && rule->owns[kind]; kind++) {
            findings_owns(&SC_STRING(rule->id ? rule->id : ""), &SC_STRING(rule->owns[kind]));
        }
        pack->fixtures.ptr[index] = (exports_fixtures_fixture_t){
            .id = copy(rule->id),
            .revision = rule->revision ? rule->revision : 1,
            .topic = copy(rule->topic),
            .level = rule->should ? EXPORTS_FIXTURES_LEVEL_SHOULD : EXPORTS_FIXTURES_LEVEL_MUST,
            .rule = copy(rule->rule),
            .reason = copy(rule->because),
            .likely = copy(rule->likely),
            .fix = copy(rule->fix),
            .sources = copy_list(rule->seen_in),
            .builds_on = copy_list(rule->builds_on),
            .scenarios = copy_scenarios(rule->scenarios),
        };
    }
}

void exports_fixtures_run(uint32_t fixture, uint32_t scenario, uint32_t round) {
    // A host call that settles the case does not return, so nothing may wait in a buffer.
    setvbuf(stdout, NULL, _IONBF, 0);
    current_round = round;
    sc_exported.rules[fixture].scenarios[scenario].body();
}

uint32_t sc_round(void) { return current_round; }
