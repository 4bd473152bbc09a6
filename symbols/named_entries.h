/* The functions that --entry names. */
#pragma once

#include "symbols/exports.h"
#include "symbols/module_role.h"

/* Whether a user who gives `wanted` means `symbol`: the symbol itself, a C++ or Fortran name with or without
 * its scope and parameters, or a whole copy that the compiler made of such a function. */
bool named_entry_matches(const char *wanted, const char *symbol);

/* Adds the image's functions of these names to the role's entries. All that one name finds carry that name.
 */
void named_entries_find(struct image *image, char *const *names, size_t name_count, unsigned stack_arguments,
                        struct module_role *role);

/* How many words the parameters of the function at the address take, or 0 if the file does not say. */
uint64_t named_entry_parameter_words(struct image *image, uint64_t address);
