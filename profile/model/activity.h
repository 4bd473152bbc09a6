/* An activity is what findings need to know about a function that is not the user's. */
#pragma once

#include <stdbool.h>

enum activity {
    ACTIVITY_OTHER,
    ACTIVITY_CALLBACK,
    ACTIVITY_COPYING, /* The host is converting a value for an extension. */
    ACTIVITY_THREADING,
    ACTIVITY_REFERENCE_BLAS,
    ACTIVITY_C_LIBRARY, /* Only a function has this. Its frames take their caller's activity. */
    ACTIVITIES
};

enum activity activity_of_function(const char *name, const char *module_path, bool is_hosts);
enum activity activity_below(enum activity callers, enum activity own);
