/* An activity is what findings need to know about a function that is not the user's. A frame has a set of
 * them.
 */
#pragma once

#include <stdbool.h>

enum activity {
    /* These hold for all that the function calls, until the user's code runs again. */
    ACTIVITY_CALLBACK = 1 << 0,
    ACTIVITY_COPYING = 1 << 1,   /* The host is converting a value for an extension's API. */
    ACTIVITY_COERCING = 1 << 2,  /* An array is being converted to another type of number. */
    ACTIVITY_IMPORTING = 1 << 3, /* An argument is being turned into a C++ type. */
    ACTIVITY_APPENDING = 1 << 4,
    ACTIVITY_RESIZING = 1 << 5,
    ACTIVITY_RAISING = 1 << 6,
    ACTIVITY_COLLECTING = 1 << 7,
    ACTIVITY_ALLOCATING = 1 << 8,
    ACTIVITY_TAKING_GLOBAL_LOCK = 1 << 9,
    LASTING_ACTIVITIES = (1 << 10) - 1,

    /* These pass only into the C library and the OpenMP runtime. */
    ACTIVITY_OPENMP = 1 << 10,
    ACTIVITY_IDLING = 1 << 11, /* The thread is at a barrier, or waits for work. */
    ACTIVITY_LOCKING = 1 << 12,
    ACTIVITY_JOINING = 1 << 13,  /* The thread waits for others, or sleeps. */
    ACTIVITY_SLEEPING = 1 << 14, /* The wait ends by itself, or another process may end it. */
    ACTIVITY_UNLOCKING = 1 << 15,
    ACTIVITY_REFERENCE_BLAS = 1 << 16,

    /* These hold for one function alone. */
    ACTIVITY_SPINNING = 1 << 17,
    ACTIVITY_RUNTIME = 1 << 18, /* It is in the C or C++ library, which also start every thread. */
};

unsigned activities_of_module(const char *file_name);
unsigned activities_of_function(const char *bare_name, const char *module_path, bool is_hosts);
unsigned activities_below(unsigned callers, unsigned own);

/* A library of templates computes a whole expression in a constructor or an assignment, whose name does not
 * say what it computes. */
bool activity_name_is_vague(const char *bare_name);

/* Gives the job that users know a library's function by, such as "Eigen's matrix product", or NULL. The
 * caller frees it. */
char *activity_job_of(const char *bare_name);
