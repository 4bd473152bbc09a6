/* This is what is known of other people's code: where it is installed, and what its files and names look
 * like.
 */
#pragma once

#include <stdbool.h>

/* Tells whether a package manager keeps its files there. */
bool library_is_system_path(const char *path);

/* Tells whether the file is a compiler's runtime or a numerical library that people often build themselves.
 */
bool library_is_well_known(const char *file_name);

/* Tells whether the file is the part of C or C++ that every program uses, such as libc or libm. */
bool library_is_runtime(const char *file_name);

/* Tells whether a source file that was compiled into the module belongs to a library. */
bool library_has_source(const char *path, const char *module_path);

/* Tells the same from a function's name, as demangle_bare gives it. This needs no debug information. */
bool library_has_function(const char *bare_name);

/* Tells whether an inlined function is so slight that people read it as an operator of the language. `path`
 * may be NULL. */
bool library_function_is_slight(const char *bare_name, const char *path);

bool library_is_mpi(const char *file_name);

/* Returns what follows the folder that pip installs into, or NULL if the path is in none. */
const char *library_path_among_packages(const char *path);
