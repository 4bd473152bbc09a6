/* This turns the C names that Cython makes back into those that the user wrote. */
#pragma once

/* Gives "Tree.build" for __pyx_f_7sklearn_5_tree_4Tree_build, or NULL for a name that is not Cython's. The
 * caller frees it. */
char *python_name_in_source(const char *symbol, const char *module_path);
