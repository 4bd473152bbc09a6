#include "collect/heap_scan.h"

#include "base/memory.h"
#include "collect/leak_spread.h"
#include "collect/leak_verdict.h"
#include "profile/model/expand.h"
#include "profile/model/ownership.h"
#include "profile/update/faults.h"

#include <stdlib.h>
#include <string.h>

static bool has_failed(const struct heap_table *heap, uint64_t call)
{
    for (unsigned probe = 0; probe < HEAP_FAILURE_PROBES; probe++)
        if (heap->failed_calls[heap_failure_slot(call, probe)] == call)
            return true;
    return false;
}

/* This counts each entry's calls. One that begins during the scan has a number above `begun`. */
struct calls_seen {
    struct table open;
    /* The pauses between calls are at index 0. */
    uint64_t begun[CHANNEL_ENTRIES + 1], finished[CHANNEL_ENTRIES + 1];
};

static size_t entry_of(uint64_t call)
{
    return (call >> 48) % (CHANNEL_ENTRIES + 1);
}

static void read_calls(const struct shared_tables *tables, struct calls_seen *seen)
{
    table_init(&seen->open, sizeof(uint64_t), sizeof(uint64_t));
    for (uint64_t i = 0; i <= CHANNEL_ENTRIES; i++)
        seen->begun[i] = seen->finished[i] = shared_tables_calls_like(tables, i << 48);
    for (size_t depth = 0, before = SIZE_MAX; depth < CHANNEL_DEPTH && before != seen->open.count; depth++) {
        before = seen->open.count;
        for (size_t thread = 0; thread < CHANNEL_THREADS; thread++) {
            uint64_t call = CHANNEL_READ(tables->open_calls[depth][thread]);
            if (call && CALL_NUMBER(call) <= seen->begun[entry_of(call)]) {
                table_intern(&seen->open, &call);
                seen->finished[entry_of(call)] -= seen->finished[entry_of(call)] > 0;
            }
        }
    }
}

typedef void block_visitor(void *context, const struct heap_block *block, bool has_failed);

/* Visits the live blocks of calls that have ended. */
static void visit_blocks(const struct heap_scan *scan, const struct heap_table *heap,
                         const struct calls_seen *seen, block_visitor *visit, void *context)
{
    uint64_t last_call = UINT64_MAX;
    bool is_open = false, failed = false;
    for (size_t i = 1; i < scan->block_count; i++) {
        struct heap_block block = heap->blocks[i];
        if (!block.address || block.is_hosts || block.site >= scan->site_count)
            continue;
        if (block.call != last_call) {
            last_call = block.call;
            is_open = CALL_NUMBER(block.call) > seen->begun[entry_of(block.call)] ||
                      table_find(&seen->open, &block.call) != TABLE_NONE;
            failed = block.call && has_failed(heap, block.call);
        }
        if (!is_open)
            visit(context, &block, failed);
    }
}

static void add_evidence(void *context, const struct heap_block *block, bool has_failed)
{
    struct leak_evidence *evidence = (struct leak_evidence *)context + block->site;
    live_blocks_add(has_failed ? &evidence->failed : &evidence->returned, CALL_NUMBER(block->call),
                    block->size);
}

static void add_to_spread(void *spread, const struct heap_block *block, bool has_failed)
{
    leak_spread_add_block(spread, block, has_failed);
}

static bool is_unloaded(const struct shared_tables *tables, const struct model *model,
                        const struct heap_site *site)
{
    const struct listed_modules *loaded = &tables->modules[tables->epoch & 1];
    for (uint32_t i = 0; i < MIN(site->frame_count, HEAP_FRAMES); i++) {
        const struct model_module *module =
            model_module(model, (uint32_t)(site->frames[i] >> HEAP_ADDRESS_BITS));
        if (!module || !module->watched)
            continue;
        for (size_t j = 0; j < MIN(loaded->count, LISTED_MODULES); j++)
            if (loaded->sorted[j].id == module->id)
                return false;
        return true;
    }
    return false;
}

/* This tells where a stack leaves the user's source, and whether it may have made one of a host's C++ arrays,
 * such as Octave's. Those count their references, so the script may be keeping them. */
struct origin {
    uint32_t line; /* It is NONE if the stack has no line of the user's. */
    bool is_array, may_be_array;
};

static struct origin origin_of(struct model *model, uint32_t stack)
{
    struct origin origin = {.line = NONE};
    bool is_by_new = false;
    for (uint32_t id = frames_of_stack(model, stack); id != NONE;
         id = frames_at(&model->frames, id)->caller) {
        const struct frame *frame = frames_at(&model->frames, id);
        const struct function *function = table_row(&model->stacks.functions, frame->function);
        const struct model_module *module = model_module(model, function->module);
        const struct place *place = frame->place == NONE ? NULL : frames_place(&model->frames, frame->place);
        if (place && place_is_of_interest(place)) {
            origin.line = frame->line;
            break;
        }
        is_by_new |= text_starts_with(function->name, "operator new");
        origin.is_array |= place && hosts_recognise(NAME_OF_ARRAY_HEADER, place->file);
        origin.may_be_array |=
            !place && is_by_new && module && hosts_recognise(NAME_OF_ARRAY_USER, module->name);
    }
    return origin;
}

static bool add_sum(struct heap_scan *scan, const struct shared_tables *tables, struct model *model,
                    size_t index, bool is_last)
{
    const struct heap_site *site = &tables->heap.sites[index];
    struct event_frame frames[HEAP_FRAMES];
    uint32_t entry = site->entry ? tables->entries[(site->entry - 1) % CHANNEL_ENTRIES].id : 0;
    bool knows_entry = table_find(&model->entries, &entry) != TABLE_NONE,
         knows_all = knows_entry || !site->entry;
    size_t count = faults_convert_frames(
        model, site->frames, MIN(CHANNEL_READ(site->frame_count), HEAP_FRAMES), frames, &knows_all);
    if (!count || site->resource >= RESOURCE_FINALIZER || (!knows_all && !is_last))
        return false;
    *APPEND(model->heap.sums, model->heap.count) =
        (struct heap_sum){.stack = stacks_intern(&model->stacks, frames, count, &(bool){false}),
                          .entry = knows_entry ? entry : 0,
                          .process = (int32_t)scan->tables_id,
                          .resource = site->resource};
    scan->sum_of_site[index] = (uint32_t)model->heap.count;
    return true;
}

static void update_sum(struct heap_sum *sum, const struct shared_tables *tables, struct model *model,
                       const struct heap_site *site, struct leak_evidence *evidence, uint64_t calls,
                       bool has_lost)
{
    sum->counts = (struct heap_counts){.allocations = site->allocations,
                                       .bytes = site->bytes,
                                       .live_allocations = site->live_allocations,
                                       .live_bytes = site->live_bytes,
                                       .peak_bytes = site->peak_bytes};
    evidence->last_has_failed = has_failed(&tables->heap, site->last_call);
    sum->verdict = leak_verdict_of(site, evidence, calls);
    if (sum->verdict > HEAP_UNLOADED && has_lost)
        sum->verdict = HEAP_CACHE;
    else if (sum->verdict >= HEAP_CACHE && sum->verdict < HEAP_UNLOADED && is_unloaded(tables, model, site))
        sum->verdict = HEAP_UNLOADED;
    if (sum->verdict > HEAP_UNLOADED) {
        sum->counts.leaked_bytes =
            evidence->failed.bytes + (sum->verdict == HEAP_GROWS ? evidence->returned.bytes : 0);
        sum->counts.growth_bytes = sum->counts.leaked_bytes / MAX(calls, 1);
    }
}

/* What a constructor has allocated may belong to an object until the host exits. What a package has allocated
 * may do so even then, since a cache or a daemon thread keeps some objects for good. */
static bool may_belong_to_object(struct model *model, const struct shared_tables *tables,
                                 const struct heap_sum *sum)
{
    const struct model_entry *entry = model_entry(model, sum->entry);
    const struct host *host = model->host;
    if (!host || !host->is_constructor)
        return false;
    uint32_t frame = frames_of_stack(model, sum->stack), row = frames_at(&model->frames, frame)->watched;
    bool is_packages = row == NONE || owner_of_module(model, table_row(&model->modules, row)) != OWNER_USER;
    return is_packages || (!CHANNEL_READ(tables->is_exiting) && entry && host->is_constructor(entry->name));
}

/* An array is lost too if its line loses something else, as `new Matrix` does. With no lines to tell arrays
 * by, the verdict waits for the unloading, which comes after Octave has cleared its variables at exit. */
static void mark_handed_over_arrays(const struct heap_scan *scan, const struct shared_tables *tables,
                                    struct model *model)
{
    CLEANUP(table_done) struct table leaking;
    table_init(&leaking, 2 * sizeof(uint32_t), 2 * sizeof(uint32_t));
    for (int is_marking = 0; is_marking < 2; is_marking++) {
        for (size_t i = 0; i < scan->site_count; i++) {
            struct heap_sum *sum = scan->sum_of_site[i] ? &model->heap.sums[scan->sum_of_site[i] - 1] : NULL;
            if (!sum || sum->verdict < HEAP_CACHE)
                continue;
            struct origin origin = origin_of(model, sum->stack);
            const uint32_t key[] = {sum->entry, origin.line};
            bool is_array = origin.is_array || may_belong_to_object(model, tables, sum) ||
                            (origin.may_be_array && !is_unloaded(tables, model, &tables->heap.sites[i]));
            if (!is_marking && !is_array && origin.line != NONE && sum->counts.leaked_bytes)
                table_intern(&leaking, key);
            if (is_marking && is_array && table_find(&leaking, key) == TABLE_NONE)
                heap_sum_hand_over(sum);
        }
    }
}

static void count_leaking_calls(const struct heap_scan *scan, const struct shared_tables *tables,
                                const struct calls_seen *seen, struct model *model)
{
    struct heap_sum **sums = memory_zeroed(scan->site_count * sizeof(struct heap_sum *));
    for (size_t i = 0; i < scan->site_count; i++)
        sums[i] = scan->sum_of_site[i] ? &model->heap.sums[scan->sum_of_site[i] - 1] : NULL;
    CLEANUP(leak_spread_done) struct leak_spread spread;
    if (!leak_spread_init(&spread, model, sums, scan->site_count))
        return;
    visit_blocks(scan, &tables->heap, seen, add_to_spread, &spread);
    leak_spread_finish(&spread, tables, seen->finished);
}

void heap_scan_run(struct heap_scan *scan, const struct shared_tables *tables, struct model *model,
                   bool is_last)
{
    const struct heap_table *heap = &tables->heap;
    for (size_t count = MIN(CHANNEL_READ(heap->site_count), HEAP_SITES); scan->site_count < count;)
        APPEND(scan->sum_of_site, scan->site_count);
    AUTO_FREE struct leak_evidence *evidence = memory_zeroed(scan->site_count * sizeof *evidence);
    AUTO_FREE struct calls_seen *seen = memory_zeroed(sizeof *seen);
    read_calls(tables, seen);
    visit_blocks(scan, heap, seen, add_evidence, evidence);
    uint64_t lost = heap->lost + scan->unmapped_blocks;
    for (size_t i = 0; i < scan->site_count; i++) {
        if (!scan->sum_of_site[i] && !add_sum(scan, tables, model, i, is_last))
            continue;
        update_sum(&model->heap.sums[scan->sum_of_site[i] - 1], tables, model, &heap->sites[i], &evidence[i],
                   seen->finished[heap->sites[i].entry % (CHANNEL_ENTRIES + 1)], lost);
    }
    mark_handed_over_arrays(scan, tables, model);
    count_leaking_calls(scan, tables, seen, model);
    table_done(&seen->open);
    model->heap.lost += lost - scan->lost;
    scan->lost = lost;
    model->heap.peak_bytes = MAX(model->heap.peak_bytes, heap->peak_bytes);
    model->heap.has_begun = true;
}

void heap_scan_done(struct heap_scan *scan)
{
    free(scan->sum_of_site);
}
