/* These rules find faults in how an entry uses the GPU. Their shares leave out the first call, which starts
 * CUDA. */
#pragma once

#include "profile/findings/rule.h"

note_rule find_context_resets, find_allocation_per_call, find_transfer_bound, find_launch_bound,
    find_outliving_work, find_ignored_errors, find_device_leaks;
