/* This reads the names of Python's files, and those that Cython makes. */
#pragma once

#include <stdbool.h>

/* Gives the name by which an extension is imported, without its package. The caller frees it. */
char *python_module_name(const char *path);

/* This is quick enough for the tracer to ask of each frame. */
bool python_is_installed_file(const char *path);

/* Gives "Tree.build" for __pyx_f_7sklearn_5_tree_4Tree_build, or NULL for a name that is not Cython's. The
 * caller frees it. */
char *python_name_in_source(const char *symbol, const char *module_path);
