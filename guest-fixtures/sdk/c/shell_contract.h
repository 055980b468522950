/// @mainpage The C SDK for shell-contract fixtures
///
/// A scenario arranges probes, provokes the runner, and states what it expects. A call that settles the case does not
/// return, so there are no errors to handle and nothing to release. Constants and records are those of
/// bindings/fixture_pack.h.
///
/// Each group has a header that opens with an example: rules.h, data.h, probes.h, shell.h, calls.h, judge.h and
/// generate.h. A pack includes them all through shell_contract.h.
#pragma once

#include "calls.h"
#include "data.h"
#include "generate.h"
#include "judge.h"
#include "probes.h"
#include "rules.h"
#include "shell.h"
