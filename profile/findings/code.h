/* These rules find faults in the user's code or set-up. Each gives its evidence and one thing to do. */
#pragma once

#include "profile/findings/rule.h"

note_rule find_nothing_watched, find_missing_debug_info, find_unoptimized, find_stale_builds, find_tiny_calls,
    find_host_copies, find_callbacks, find_worker_spin, find_reference_blas;
