// Generated scenarios, and everyday commands.

#include "shell_contract.h"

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
    fixture_pack_list_string_t names;
    everyday_names(&SC_STRING(group), &names);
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
