/* This reads DWARF, for the line of an address and the chain of inlined functions that leads to it. */
#pragma once

#include "symbols/image.h"
#include "symbols/source_frame.h"

#include <elfutils/libdw.h>

struct debug_info;

/* Names and paths are kept in `strings`. */
struct debug_info *debug_info_open(Dwarf *dwarf, const struct image *image, struct string_pool *strings);
void debug_info_close(struct debug_info *info);

/* Fills `frames`, the innermost first, and returns their number, which is 0 if DWARF does not cover the
 * address. The last one is the function that was not inlined, and its name may be NULL. */
size_t debug_info_resolve(struct debug_info *info, uint64_t address, struct source_frame *frames);

bool debug_info_is_fortran(Dwarf_Die *unit);

const char *debug_info_unit_source(struct debug_info *info, size_t index);

/* Sets the innermost file and line alone, which is much quicker. */
void debug_info_find_line(struct debug_info *info, uint64_t address, struct source_frame *frame);

/* Several lines may begin at one address. This sets the first of them, whereas debug_info_find_line sets the
 * last. */
void debug_info_find_first_line(struct debug_info *info, uint64_t address, struct source_frame *frame);
