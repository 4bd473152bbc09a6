/* This is what is known of R without a live process. Which of a library's functions are routines shows only
 * as R runs; see tracer/hosts/r_routines.h. */
#pragma once

#include "symbols/hosts/host.h"

extern const struct host r_host;

/* Tells whether the library is one of those that come with R itself. */
bool r_is_base_library(const char *path);

/* Tells whether R could be asked to call an exported function of this name. */
bool r_may_call(const char *symbol);

/* Tells whether a call that reaches a library straight from this function of R's is a .Call or its kin.
 * Any other is a callback, such as a finalizer or an optimiser's objective. */
bool r_dispatches_from(const char *exported_function);

bool r_has_fortran(struct image *image);

/* Gives the name by which R code calls the routine that is exported as `symbol`. The caller frees it. */
char *r_routine_name(const char *symbol, bool has_fortran);
