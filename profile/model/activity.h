/* What findings need to know about a function that is not the user's. */
#pragma once

#include <stdbool.h>

enum activity {
    ACTIVITY_OTHER,
    ACTIVITY_CALLBACK,
    ACTIVITY_COPYING, /* Octave, turning a value into an mxArray */
    ACTIVITY_THREADING,
    ACTIVITY_REFERENCE_BLAS,
    ACTIVITY_C_LIBRARY, /* only of a function: it does what its caller does */
    ACTIVITIES
};

enum activity activity_of_function(const char *name, const char *module_path, bool is_hosts);
enum activity activity_below(enum activity callers, enum activity own);
