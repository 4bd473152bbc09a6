#include "collect/heap_source.h"

#include "base/memory.h"
#include "collect/heap_scan.h"

#include <stdlib.h>

#define SCAN_INTERVAL (400 * MILLISECOND)

struct heap_state {
    struct heap_scan *scans;
    size_t count;
    uint64_t next_scan;
};

static struct heap_scan *scan_of(struct heap_state *heap, const struct mapped_tables *mapped)
{
    for (size_t i = 0; i < heap->count; i++)
        if (heap->scans[i].tables_id == mapped->id)
            return &heap->scans[i];
    struct heap_scan *scan = APPEND(heap->scans, heap->count);
    scan->tables_id = mapped->id;
    return scan;
}

/* A large heap is scanned less often, so that scanning takes at most a twentieth of the time. */
static uint64_t keep_up(void *state, struct collection *collection)
{
    struct heap_state *heap = state;
    uint64_t start = collection->scans_began;
    if (!collection->options.settings->heap || !collection->mapped_count)
        return UINT64_MAX;
    if (start < heap->next_scan)
        return heap->next_scan;
    for (size_t i = 0; i < collection->mapped_count; i++)
        heap_scan_run(scan_of(heap, &collection->mapped[i]), collection->mapped[i].tables, &collection->model,
                      false);
    return heap->next_scan = start + MAX(SCAN_INTERVAL, 20 * (clock_now() - start));
}

static void see(void *state, struct collection *collection, const struct event *event, int fd)
{
    (void)fd;
    struct heap_state *heap = state;
    if (event->type != EVENT_TABLES_DONE || !collection->options.settings->heap)
        return;
    for (size_t i = 0; i < collection->mapped_count; i++) {
        const struct mapped_tables *mapped = &collection->mapped[i];
        if (mapped->id != event->module.id)
            continue;
        struct heap_scan *scan = scan_of(heap, mapped);
        heap_scan_run(scan, mapped->tables, &collection->model, true);
        heap_scan_done(scan);
        *scan = heap->scans[--heap->count];
    }
}

static void done(void *state)
{
    free(((struct heap_state *)state)->scans);
}

const struct source heap_source = {
    .state_size = sizeof(struct heap_state), .keep_up = keep_up, .see = see, .done = done};
