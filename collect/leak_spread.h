/* A line may leak by several stacks. This counts the calls in which each line has leaked, and clears the
 * lines whose blocks may belong to objects that the host has yet to collect. */
#pragma once

#include "profile/model/model.h"
#include "wire/shared_tables.h"

struct leak_spread {
    struct table lines, pairs;
    uint32_t *line_of_site; /* Each is a row of `lines` plus 1, or 0 if the site does not leak. */
    struct heap_sum **sums; /* There is one for each site, or NULL. */
    size_t site_count;
};

/* Takes over `sums`. Returns whether any site leaks. */
bool leak_spread_init(struct leak_spread *spread, struct model *model, struct heap_sum **sums,
                      size_t site_count);
void leak_spread_done(struct leak_spread *spread);

void leak_spread_add_block(struct leak_spread *spread, const struct heap_block *block, bool has_failed);

/* `finished` counts the calls of each entry, by the index that a site has. */
void leak_spread_finish(struct leak_spread *spread, const struct shared_tables *tables,
                        const uint64_t *finished);
