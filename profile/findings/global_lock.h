/* This rule finds script threads that take turns at their host's global lock, as Python's do at the GIL. */
#pragma once

#include "profile/findings/rule.h"

note_rule find_global_lock_contention;
