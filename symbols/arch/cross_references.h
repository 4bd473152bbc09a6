/* This searches x86-64 code for references by their bytes, which is hundreds of times as fast as decoding it.
 * It misses none, but may list a few that are only a part of another instruction. The caller frees the lists.
 */
#pragma once

#include "symbols/image.h"

/* Lists the places that call through one of these pointers, directly or by way of a linker's stub. */
uint64_t *cross_references_to_imports(const struct image *image, const uint64_t *pointers,
                                      size_t pointer_count, size_t *count);

/* Lists the addresses that the code takes or loads from. */
uint64_t *cross_references_from(struct image *image, struct address_range code, size_t *count);

/* Lists where the code's far jumps lead, when that is to other code in the file. */
uint64_t *cross_references_of_branches(struct image *image, struct address_range code, size_t *count);
