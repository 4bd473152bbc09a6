/* This turns linker names back into what their authors wrote. */
#pragma once

#include <stdbool.h>

/* Decodes C++ and Fortran module names, and drops symbol versions and the suffixes of the compiler's
 * copies of a function (.cold, .isra.0), so that the copies share a row. The caller frees the result. */
char *demangle(const char *symbol);

/* Shortens a long C++ name for a list. It drops the template arguments and the result type, and then if need
 * be the parameters. The caller frees the result. */
char *demangle_shorten(const char *name);

/* Gives the name as people say it, such as "std::vector::push_back": with no return type, template arguments
 * or parameters. The caller frees it. */
char *demangle_bare(const char *name);

/* Tells whether an address stands in for the name, as in "libm.so.6+0x1f780". */
bool demangle_is_address(const char *name);
