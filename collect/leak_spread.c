#include "collect/leak_spread.h"

#include "base/memory.h"
#include "profile/model/sites.h"

#include <stdlib.h>

struct leaking_line {
    const char *allocator;
    uint32_t line, entry; /* The key ends here. */
    uint64_t calls;
    bool is_told;
};

bool leak_spread_init(struct leak_spread *spread, struct model *model, struct heap_sum **sums,
                      size_t site_count)
{
    *spread = (struct leak_spread){.line_of_site = memory_zeroed(site_count * sizeof *spread->line_of_site),
                                   .sums = sums,
                                   .site_count = site_count};
    table_init(&spread->lines, offsetof(struct leaking_line, calls), sizeof(struct leaking_line));
    table_init(&spread->pairs, 2 * sizeof(uint64_t), 2 * sizeof(uint64_t));
    for (size_t i = 0; i < site_count; i++) {
        if (!sums[i] || sums[i]->verdict <= HEAP_UNLOADED)
            continue;
        struct site site = site_of_stack(model, sums[i]->stack);
        struct leaking_line key = {site.called, site.line, sums[i]->entry, 0, false};
        spread->line_of_site[i] = table_intern(&spread->lines, &key) + 1;
    }
    return spread->lines.count;
}

void leak_spread_done(struct leak_spread *spread)
{
    table_done(&spread->lines);
    table_done(&spread->pairs);
    free(spread->line_of_site);
    free(spread->sums);
}

void leak_spread_add_block(struct leak_spread *spread, const struct heap_block *block, bool has_failed)
{
    uint32_t line = spread->line_of_site[block->site];
    struct heap_sum *sum = spread->sums[block->site];
    if (!line || (sum->verdict == HEAP_LOST_ON_ERROR && !has_failed))
        return;
    size_t known = spread->pairs.count;
    sum->counts.leaked_allocations++;
    ((struct leaking_line *)table_row(&spread->lines, line - 1))->calls +=
        table_intern(&spread->pairs, (uint64_t[]){line, block->call}) == known;
}

/* This is the entry's module, since an object may hold blocks that another package has made for it. */
static uint64_t extension_of(const struct shared_tables *tables, const struct heap_site *site)
{
    return site->entry ? tables->entries[(site->entry - 1) % CHANNEL_ENTRIES].frame >> HEAP_ADDRESS_BITS : 0;
}

struct uncollected {
    uint64_t module, objects;
};

/* An object with a finalizer may own what one call of each line has allocated. */
void leak_spread_finish(struct leak_spread *spread, const struct shared_tables *tables,
                        const uint64_t *finished)
{
    const struct heap_table *heap = &tables->heap;
    CLEANUP(table_done) struct table modules;
    table_init(&modules, sizeof(uint64_t), sizeof(struct uncollected));
    for (const struct heap_site *site = heap->sites; site < heap->sites + spread->site_count; site++)
        if (site->resource == RESOURCE_FINALIZER)
            ((struct uncollected *)table_intern_row(&modules, &(uint64_t){extension_of(tables, site)}))
                ->objects += site->live_allocations;
    for (size_t i = 0; i < spread->site_count; i++) {
        if (!spread->line_of_site[i])
            continue;
        struct leaking_line *line = table_row(&spread->lines, spread->line_of_site[i] - 1);
        struct heap_sum *sum = spread->sums[i];
        const struct uncollected *owners =
            table_intern_row(&modules, &(uint64_t){extension_of(tables, &heap->sites[i])});
        if (sum->verdict == HEAP_GROWS && line->calls <= owners->objects) {
            heap_sum_hand_over(sum);
        } else if (!line->is_told) {
            sum->counts.leaking_calls = line->calls;
            sum->counts.calls = finished[heap->sites[i].entry % (CHANNEL_ENTRIES + 1)];
            line->is_told = true;
        }
    }
}
