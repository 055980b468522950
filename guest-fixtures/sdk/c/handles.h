/// @file
/// What stands for things in the host, and the macros that the other headers are written with.
#pragma once

#include <string.h>

#include "bindings/fixture_pack.h"

#define SC_API static inline __attribute__((unused))
#define SC_STRING(text) ((fixture_pack_string_t){(uint8_t *)(text), strlen(text)})
#define SC_COUNT(array) (sizeof(array) / sizeof *(array))
/// The body of a function that returns what a binding writes through its last argument, `&out`.
#define SC_OUT(type, call) { type out; call; return out; }

/// Text that the host made, which cannot appear by chance.
typedef struct { uint32_t id; } sc_text;
/// A large amount of output.
typedef struct { uint32_t id; } sc_flood;
/// An environment variable.
typedef struct { uint32_t id; } sc_variable;
/// A place in the case's scratch folder.
typedef struct { uint32_t id; } sc_folder;
/// A trusted process, which can be started once.
typedef struct { uint32_t id; } sc_probe;
/// A piece of shell, which can be used once.
typedef struct { uint32_t id; } sc_command;
/// One of the runner's sessions.
typedef struct { uint32_t id; } sc_session;
/// A command that the runner has been given, in the foreground or as a job.
typedef struct { uint32_t id; } sc_call;
/// Something that the host can check. It does nothing until it is given to sc_expect, sc_assume or sc_holds.
typedef events_claim_t sc_claim;
