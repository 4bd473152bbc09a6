/* This turns linker names back into what their authors wrote. */
#pragma once

/* Decodes C++ and Fortran module names, and drops symbol versions and the suffixes of the compiler's
 * copies of a function (.cold, .isra.0), so that the copies share a row. The caller frees the result. */
char *demangle(const char *symbol);

/* Shortens a long C++ name for a list. It drops the template arguments and the result type, and then if need
 * be the parameters. The caller frees the result. */
char *demangle_shorten(const char *name);
