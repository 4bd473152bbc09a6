#include "profile/heap_scan.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum {
    CALLS_FOR_GROWTH = 3, /* two blocks may be an old and a new one */
    CALLS_TO_FILL_A_TABLE = 100,
};

/* The live blocks of one site that come from finished calls of one outcome. */
struct holding {
    uint64_t bytes, oldest, newest;
    uint64_t calls[CALLS_FOR_GROWTH]; /* the first few that differ */
    unsigned call_count;
};

struct evidence {
    struct holding returned, failed;
    bool has_callless;
};

static void hold(struct holding *holding, const struct heap_block *block)
{
    uint64_t number = CALL_NUMBER(block->call);
    holding->bytes += block->size;
    holding->oldest = holding->call_count ? MIN(holding->oldest, number) : number;
    holding->newest = MAX(holding->newest, number);
    unsigned at = 0;
    while (at < holding->call_count && holding->calls[at] != number)
        at++;
    if (at == holding->call_count && at < CALLS_FOR_GROWTH)
        holding->calls[holding->call_count++] = number;
}

static bool has_failed(const struct annex_heap *heap, uint64_t call)
{
    for (unsigned probe = 0; probe < HEAP_FAILURE_PROBES; probe++)
        if (heap->failed_calls[heap_failure_slot(call, probe)] == call)
            return true;
    return false;
}

/* Counts each entry's finished calls. One that begins during the scan has a number above `begun`. */
struct calls_seen {
    struct table open;
    uint64_t begun[CHANNEL_ENTRIES], finished[CHANNEL_ENTRIES];
};

static size_t entry_of(uint64_t call)
{
    return ((call >> 48) - 1) % CHANNEL_ENTRIES;
}

static void look_at_calls(const struct annex *annex, struct calls_seen *seen)
{
    table_init(&seen->open, sizeof(uint64_t), sizeof(uint64_t));
    for (size_t i = 0; i < CHANNEL_ENTRIES; i++)
        seen->begun[i] = seen->finished[i] = CHANNEL_READ(annex->entries[i].calls);
    for (size_t depth = 0, before = SIZE_MAX; depth < CHANNEL_DEPTH && before != seen->open.count; depth++) {
        before = seen->open.count;
        for (size_t thread = 0; thread < CHANNEL_THREADS; thread++) {
            uint64_t call = CHANNEL_READ(annex->open_calls[depth][thread]);
            if (call && CALL_NUMBER(call) <= seen->begun[entry_of(call)]) {
                table_intern(&seen->open, &call);
                seen->finished[entry_of(call)] -= seen->finished[entry_of(call)] > 0;
            }
        }
    }
}

static void gather_evidence(const struct annex_heap *heap, const struct calls_seen *seen,
                            struct evidence *evidence, size_t site_count)
{
    uint64_t last_call = 0;
    bool is_open = false, failed = false;
    for (uint32_t i = 1, count = MIN(CHANNEL_READ(heap->block_count), HEAP_BLOCKS - 1); i <= count; i++) {
        struct heap_block block = heap->blocks[i];
        if (!block.address || block.is_hosts || block.site >= site_count)
            continue;
        if (block.call && block.call != last_call) {
            last_call = block.call;
            is_open = CALL_NUMBER(block.call) > seen->begun[entry_of(block.call)] ||
                      table_find(&seen->open, &block.call) != TABLE_NONE;
            failed = has_failed(heap, block.call);
        }
        if (!block.call)
            evidence[block.site].has_callless = true;
        else if (!is_open)
            hold(failed ? &evidence[block.site].failed : &evidence[block.site].returned, &block);
    }
}

static bool is_unloaded(const struct annex *annex, const struct model *model, const struct heap_site *site)
{
    const struct annex_modules *loaded = &annex->modules[annex->epoch & 1];
    for (uint32_t i = 0; i < MIN(site->frame_count, HEAP_FRAMES); i++) {
        const struct model_module *module =
            model_module(model, (uint32_t)(site->frames[i] >> HEAP_ADDRESS_BITS));
        if (!module || !module->watched)
            continue;
        for (size_t j = 0; j < MIN(loaded->count, ANNEX_MODULES); j++)
            if (loaded->sorted[j].id == module->id)
                return false;
        return true;
    }
    return false;
}

/* Octave's C++ arrays allocate in its headers, and count their references; the script may be keeping them. */
static bool is_octaves_array(struct model *model, uint32_t stack)
{
    for (uint32_t id = frames_of_stack(model, stack); id != NONE;
         id = frames_at(&model->frames, id)->caller) {
        uint32_t place = frames_at(&model->frames, id)->place;
        if (place != NONE && strstr(frames_place(&model->frames, place)->file, "/include/octave-"))
            return true;
        if (place != NONE && frames_place(&model->frames, place)->is_users)
            break;
    }
    return false;
}

static enum heap_verdict judge(const struct heap_site *site, const struct evidence *evidence, uint64_t calls)
{
    const struct holding *returned = &evidence->returned, *failed = &evidence->failed;
    uint64_t first = CALL_NUMBER(site->first_call);
    /* A ring or a replaced buffer has let go of its oldest. */
    const struct holding *most = returned->call_count >= CALLS_FOR_GROWTH ? returned : failed;
    bool keeps_the_old = !site->freed_later || most->oldest <= first + clock_between(first, calls) / 4;
    if (most == returned && keeps_the_old)
        return returned->newest * 2 > calls ||
                       returned->newest - returned->oldest >= MAX(CALLS_TO_FILL_A_TABLE, calls / 10)
                   ? HEAP_GROWS
                   : HEAP_SETTLED;
    /* A cache may happen to be made in a first call that fails. */
    bool may_be_cache = failed->call_count == 1 && site->allocations == site->live_allocations &&
                        failed->oldest == 1 && calls > 1;
    if (most == failed && failed->call_count &&
        (!site->freed_later || (failed->call_count > 1 && keeps_the_old)) && !may_be_cache)
        return HEAP_LOST_ON_ERROR;
    return returned->call_count || failed->call_count || evidence->has_callless ? HEAP_CACHE
           : site->live_allocations                                             ? HEAP_IN_USE
                                                                                : HEAP_FREED;
}

static bool add_sum(struct heap_scan *scan, const struct annex *annex, struct model *model, size_t index,
                    bool is_last)
{
    const struct heap_site *site = &annex->heap.sites[index];
    struct event_frame frames[HEAP_FRAMES];
    size_t count = MIN(CHANNEL_READ(site->frame_count), HEAP_FRAMES);
    uint32_t entry = site->entry ? annex->entries[(site->entry - 1) % CHANNEL_ENTRIES].id : 0;
    bool knows_entry = table_find(&model->entries, &entry) != TABLE_NONE,
         knows_all = knows_entry || !site->entry;
    for (size_t i = 0; i < count; i++) {
        uint64_t frame = site->frames[i];
        bool is_known = model_module(model, (uint32_t)(frame >> HEAP_ADDRESS_BITS));
        frames[i] = is_known ? (struct event_frame){frame & ((UINT64_C(1) << HEAP_ADDRESS_BITS) - 1),
                                                    (uint32_t)(frame >> HEAP_ADDRESS_BITS), FRAME_NATIVE}
                             : (struct event_frame){0};
        knows_all &= is_known;
    }
    if (!count || (!knows_all && !is_last))
        return false;
    *APPEND(model->heap.sums, model->heap.count) =
        (struct heap_sum){.stack = stacks_intern(&model->stacks, frames, count, &(bool){false}),
                          .entry = knows_entry ? entry : 0,
                          .process = (int32_t)scan->annex_id};
    scan->sum_of_site[index] = (uint32_t)model->heap.count;
    return true;
}

static void update_sum(struct heap_sum *sum, const struct annex *annex, struct model *model,
                       const struct heap_site *site, const struct evidence *evidence, uint64_t calls)
{
    sum->counts = (struct heap_counts){
        site->allocations, site->bytes, site->live_allocations, site->live_bytes, site->peak_bytes, 0, 0};
    sum->verdict = judge(site, evidence, calls);
    if (sum->verdict >= HEAP_CACHE && is_octaves_array(model, sum->stack))
        sum->verdict = HEAP_HANDED_OVER;
    else if (sum->verdict > HEAP_UNLOADED && annex->heap.lost)
        sum->verdict = HEAP_CACHE;
    else if (sum->verdict >= HEAP_CACHE && sum->verdict < HEAP_UNLOADED && is_unloaded(annex, model, site))
        sum->verdict = HEAP_UNLOADED;
    if (sum->verdict > HEAP_UNLOADED) {
        sum->counts.leaked_bytes =
            evidence->failed.bytes + (sum->verdict == HEAP_GROWS ? evidence->returned.bytes : 0);
        sum->counts.growth_bytes = sum->counts.leaked_bytes / MAX(calls, 1);
    }
}

void heap_scan_run(struct heap_scan *scan, const struct annex *annex, struct model *model, bool is_last)
{
    const struct annex_heap *heap = &annex->heap;
    for (size_t count = MIN(CHANNEL_READ(heap->site_count), HEAP_SITES); scan->site_count < count;)
        APPEND(scan->sum_of_site, scan->site_count);
    AUTO_FREE struct evidence *evidence = memory_zeroed(scan->site_count * sizeof *evidence);
    AUTO_FREE struct calls_seen *seen = memory_zeroed(sizeof *seen);
    look_at_calls(annex, seen);
    gather_evidence(heap, seen, evidence, scan->site_count);
    table_done(&seen->open);
    for (size_t i = 0; i < scan->site_count; i++) {
        if (!scan->sum_of_site[i] && !add_sum(scan, annex, model, i, is_last))
            continue;
        update_sum(&model->heap.sums[scan->sum_of_site[i] - 1], annex, model, &heap->sites[i], &evidence[i],
                   seen->finished[entry_of(heap->sites[i].first_call)]);
    }
    uint64_t lost = heap->lost;
    model->heap.lost += lost - scan->lost;
    scan->lost = lost;
    model->heap.peak_bytes = MAX(model->heap.peak_bytes, heap->peak_bytes);
    model->heap.has_begun = true;
}

void heap_scan_done(struct heap_scan *scan)
{
    free(scan->sum_of_site);
}
