/* pybind11, nanobind and numpy's ufuncs send all calls through a few dispatchers, which stand in no table.
 * Whichever function makes the callable objects must put a dispatcher's address into them. So the candidates
 * are the functions whose address it takes, and their first call shows which of them are dispatchers. */
#pragma once

#include "symbols/initial_data.h"

/* `is_of_cython` spares the search for a library that Cython does not use. The caller frees the addresses. */
uint64_t *python_dispatchers_find(struct image *image, const struct initial_data *data, const char *module,
                                  bool is_of_cython, size_t *count);
