/* The compiler moves a function's rare paths far away, and they jump back into it. This finds where the long
 * jumps of a module may land, a stretch of its code at a time, and remembers that in a table. */
#pragma once

#include "base/table.h"
#include "symbols/image.h"

void far_jumps_init(struct table *known);
void far_jumps_done(struct table *known);

/* This may wrongly say yes, which is the safe side. */
bool far_jumps_may_land_in(struct table *known, const struct image *image, struct address_range code);

/* Tells the same for a function that a compiler has made, of which `code` is the start. Only its own parts
 * can jump there, so this spares the search of a whole file. */
bool far_jumps_of_function_land_in(struct image *image, struct address_range function,
                                   struct address_range code);
