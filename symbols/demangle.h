/* Linker names as their authors wrote them. */
#pragma once

/* Decodes C++ and Fortran module names, and drops symbol versions and the suffixes of the compiler's
 * copies of a function (.cold, .isra.0), so that the copies share a row. The caller frees the result. */
char *demangle(const char *symbol);

/* For lists: a long C++ name without its template arguments and result type, and then its parameters. The
 * caller frees it. */
char *demangle_shorten(const char *name);
