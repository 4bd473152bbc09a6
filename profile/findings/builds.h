/* These rules find faults in how the user's code is built and loaded. */
#pragma once

#include "profile/findings/rule.h"

note_rule find_nothing_watched, find_missing_debug_info, find_unoptimized, find_stale_builds,
    find_reference_blas;
