/* What can be told about R and its libraries from their files. Which of their functions are routines shows
 * only as R runs: see tracer/hosts/r_routines.h. */
#pragma once

#include "symbols/hosts/hosts.h"

/* Whether it is one of the libraries that come with R itself. */
bool r_is_base_library(const char *path);

/* Whether R could be asked to call an exported function of this name. */
bool r_may_call(const char *symbol);

/* Whether a call that reaches a library straight from this function of R's is a .Call or its kin, and no
 * callback such as a finalizer or an optimiser's objective. */
bool r_dispatches_from(const char *exported_function);

bool r_has_fortran(struct image *image);

/* What R code calls the routine that is exported as `symbol`. The caller frees it. */
char *r_routine_name(const char *symbol, bool has_fortran);
