/// @file
/// Rules, their scenarios, and the pack that exports them.
///
/// ```c
/// #include "sdk/shell_contract.h"
///
/// static void exit_3(void) {
///     sc_expect(sc_exits(sc_run(sc_exit(sc_new_probe("failing"), 3)), 3));
/// }
///
/// static const sc_rule rules[] = {{
///     .id = "code-kept",
///     .rule = "A command's exit code is reported.",
///     .owns = {"wrong-status"},
///     .builds_on = {"exit-code"},
///     .scenarios = {{"exit 3", exit_3}},
/// }};
///
/// SC_PACK("example", rules, .version = "1.0.0", .authors = {"The example project"}, .license = "MIT");
/// ```
#pragma once

#include "handles.h"

#define SC_LIST_ITEMS 32

/// One way to provoke a rule.
typedef struct {
    const char *name;   ///< What reports call it.
    void (*body)(void); ///< Its code.
    uint32_t rounds;    ///< More than 1 for a race that cannot be forced.
} sc_scenario;

/// One rule, and the scenarios that try it. Each list ends at its first empty entry.
typedef struct {
    const char *id;                       ///< Lower-case words joined by hyphens.
    const char *rule;                     ///< The rule, in one sentence.
    const char *topic;                    ///< The heading that it is listed under.
    const char *because;                  ///< Why the rule matters.
    const char *likely;                   ///< The usual cause of a failure.
    const char *fix;                      ///< The usual remedy.
    bool should;                          ///< It is good practice, and not a must.
    uint32_t revision;                    ///< Raise it whenever the rule changes what it accepts.
    const char *seen_in[SC_LIST_ITEMS];   ///< Public reports, as `owner/repo#number`.
    const char *builds_on[SC_LIST_ITEMS]; ///< Rules, of this pack or built in, whose failure would explain this one's.
    sc_scenario scenarios[SC_LIST_ITEMS]; ///< The ways to try it.
    const char *owns[SC_LIST_ITEMS];      ///< Kinds of finding that it is about, such as `"survivor deadline"`.
} sc_rule;

/// A pack, and what it says about itself.
typedef struct {
    const char *name;                   ///< Lower-case words joined by hyphens.
    const sc_rule *rules;               ///< Its rules.
    size_t count;                       ///< How many there are.
    const char *version;                ///< The pack's own version.
    const char *authors[SC_LIST_ITEMS]; ///< Who wrote it.
    const char *license;                ///< Its licence, such as `"MIT"`.
    const char *homepage;               ///< Where to find its source.
} sc_pack;
extern const sc_pack sc_exported;

/// Exports a pack, given its name, an array of rules, and any other fields of sc_pack.
#define SC_PACK(its_name, its_rules, ...) \
    const sc_pack sc_exported = {.name = its_name, .rules = its_rules, .count = SC_COUNT(its_rules), __VA_ARGS__}

/// The round of a race, from 0.
uint32_t sc_round(void);
