/* This finds the functions that --entry names. */
#pragma once

#include "symbols/exports.h"
#include "symbols/module_role.h"

/* Tells whether a user who gives `wanted` means `symbol`. The user may give the symbol itself, or a C++ or
 * Fortran name with or without its scope and parameters. A whole copy that the compiler made of the function
 * matches too. */
bool named_entry_matches(const char *wanted, const char *symbol);

/* Adds the image's functions of these names to the role's entries. Each entry carries the name that found
 * it. */
void named_entries_find(struct image *image, char *const *names, size_t name_count, unsigned stack_arguments,
                        struct module_role *role);

/* Returns how many words the parameters of the function at the address take, or 0 if the file does not
 * say. */
uint64_t named_entry_parameter_words(struct image *image, uint64_t address);
