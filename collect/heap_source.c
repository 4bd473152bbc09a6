#include "collect/heap_source.h"

#include "base/memory.h"
#include "collect/heap_scan.h"

#include <stdlib.h>
#include <sys/mman.h>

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

/* Blocks that find no room in our own address space count as lost. */
static void scan_heap(struct heap_scan *scan, struct mapped_tables *mapped, struct model *model, bool is_last)
{
    const size_t start = offsetof(struct shared_tables, heap.blocks);
    size_t count = MIN(CHANNEL_READ(mapped->tables->heap.block_count), HEAP_BLOCKS - 1) + 1;
    size_t size = MAX(mapped->size, start + count * sizeof(struct heap_block));
    const void *tables = mremap((void *)mapped->tables, mapped->size, size, MREMAP_MAYMOVE);
    if (tables != MAP_FAILED) {
        mapped->tables = tables;
        mapped->size = size;
    }
    scan->block_count = (mapped->size - start) / sizeof(struct heap_block);
    scan->unmapped_blocks = (size - mapped->size) / sizeof(struct heap_block);
    heap_scan_run(scan, mapped->tables, model, is_last);
    if (model->settings->check)
        problem_scan_run(&scan->problems, &mapped->tables->check, model, is_last);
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
        scan_heap(scan_of(heap, &collection->mapped[i]), &collection->mapped[i], &collection->model, false);
    return heap->next_scan = start + MAX(SCAN_INTERVAL, 20 * (clock_now() - start));
}

static void see(void *state, struct collection *collection, const struct event *event, int fd)
{
    (void)fd;
    struct heap_state *heap = state;
    if (event->type != EVENT_TABLES_DONE || !collection->options.settings->heap)
        return;
    for (size_t i = 0; i < collection->mapped_count; i++) {
        struct mapped_tables *mapped = &collection->mapped[i];
        if (mapped->id != event->module.id)
            continue;
        struct heap_scan *scan = scan_of(heap, mapped);
        scan_heap(scan, mapped, &collection->model, true);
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
