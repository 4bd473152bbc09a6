#include "collect/gpu_join.h"

#include "base/memory.h"
#include "collect/call_index.h"
#include "collect/intervals.h"

#include <stdlib.h>
#include <string.h>

/* A record cannot wait for ever, since a process that has ended reports no more calls. */
#define CALLS_TIMEOUT (5 * SECOND)
#define ISSUER_TIMEOUT (60 * SECOND)

/* An allocation and its release must be taken in their true order. */
#define REORDERING_DELAY SECOND

enum {
    MOST_WAITING = 1 << 19,
    /* This is far fewer than the ids, so none is met twice when they wrap. */
    ISSUERS_IN_GENERATION = 1 << 19,
    CUDA_NOT_READY = 600, /* This is an answer, not an error. */
};

struct waiting {
    struct gpu_message record;
    const char *name;
    uint64_t since;
};

struct waiting_list {
    struct waiting *items;
    size_t count;
};

/* An issuer is the API call behind a correlation id. */
struct issuer {
    uint32_t correlation, tid;
    uint64_t time;
    struct indexed_call call;
};

struct keyed_intervals {
    uint64_t key;
    struct intervals intervals;
};

struct allocation {
    uint64_t address;
    uint64_t bytes; /* It is 0 once the memory is released. */
    uint32_t sum, context;
};

struct gpu_join {
    struct model *model;
    int32_t pid;
    struct call_index calls;
    struct waiting_list for_calls, for_issuers, memory;
    struct table issuers[2];     /* The newer table comes first. */
    struct table api_intervals;  /* Each thread has its outermost API calls here, tagged with their sums. */
    struct table busy_intervals; /* Each entry has the times here in which its work ran. */
    struct table allocations;
    uint64_t live_bytes;
};

struct gpu_join *gpu_join_new(struct model *model, int32_t pid)
{
    struct gpu_join *join = memory_zeroed(sizeof *join);
    *join = (struct gpu_join){.model = model, .pid = pid};
    call_index_init(&join->calls);
    table_init(&join->issuers[0], sizeof(uint32_t), sizeof(struct issuer));
    table_init(&join->issuers[1], sizeof(uint32_t), sizeof(struct issuer));
    table_init(&join->api_intervals, sizeof(uint64_t), sizeof(struct keyed_intervals));
    table_init(&join->busy_intervals, sizeof(uint64_t), sizeof(struct keyed_intervals));
    table_init(&join->allocations, sizeof(uint64_t), sizeof(struct allocation));
    return join;
}

static void free_intervals(struct table *table)
{
    for (size_t i = 0; i < table->count; i++)
        free(((struct keyed_intervals *)table_row(table, i))->intervals.intervals);
    table_done(table);
}

void gpu_join_free(struct gpu_join *join)
{
    call_index_done(&join->calls);
    free(join->for_calls.items);
    free(join->for_issuers.items);
    free(join->memory.items);
    table_done(&join->issuers[0]);
    table_done(&join->issuers[1]);
    free_intervals(&join->api_intervals);
    free_intervals(&join->busy_intervals);
    table_done(&join->allocations);
    free(join);
}

static struct intervals *intervals_for(struct table *table, uint64_t key)
{
    return &((struct keyed_intervals *)table_intern_row(table, &key))->intervals;
}

static uint32_t sum_for(const struct gpu_join *join, enum gpu_sum_kind kind, const char *name, uint8_t memory,
                        struct indexed_call call)
{
    name = name ?: string_pool_add(&join->model->strings, "");
    return table_intern(&join->model->gpu.sums,
                        &(struct gpu_sum_key){name, call.entry, (uint8_t)kind, memory, call.is_first});
}

static struct gpu_sum *sum_at(const struct gpu_join *join, uint32_t id)
{
    return table_row(&join->model->gpu.sums, id);
}

static struct gpu_sum *add_to_sum(const struct gpu_join *join, uint32_t id, uint64_t ns, uint64_t bytes)
{
    struct gpu_sum *sum = sum_at(join, id);
    sum->count++;
    sum->ns += ns;
    sum->max_ns = MAX(sum->max_ns, ns);
    sum->bytes += bytes;
    return sum;
}

void gpu_join_add_call(struct gpu_join *join, const struct event *event)
{
    if (call_index_apply(&join->calls, event) && event->time >= join->model->reset_at)
        add_to_sum(join,
                   sum_for(join, SUM_CALL, NULL, 0,
                           (struct indexed_call){.entry = event->call.entry, .is_first = true}),
                   event->call.duration_ns, 0);
}

void gpu_join_add_record(struct gpu_join *join, const struct gpu_message *record, const char *name)
{
    uint8_t kind = record->kind;
    if (kind == GPU_DEVICE) {
        struct gpu_sum *device = sum_at(join, sum_for(join, SUM_DEVICE, name, 0, (struct indexed_call){0}));
        device->count = (uint64_t)record->result;
        device->bytes = record->bytes;
        return;
    }
    struct waiting_list *list =
        kind == GPU_KERNEL || kind == GPU_COPY || kind == GPU_MEMSET                ? &join->for_issuers
        : kind == GPU_ALLOCATION || kind == GPU_RELEASE || kind == GPU_CONTEXT_GONE ? &join->memory
                                                                                    : &join->for_calls;
    *APPEND(list->items, list->count) = (struct waiting){*record, name, clock_now()};
}

/* Returns a moment just after the record's start, since two clocks agree only to within a microsecond. */
static uint64_t moment_of(const struct gpu_message *record)
{
    return record->start + MIN((record->end - record->start) / 2, 5 * MICROSECOND);
}

static void remember_issuer(struct gpu_join *join, const struct gpu_message *record, struct indexed_call call)
{
    if (join->issuers[0].count == ISSUERS_IN_GENERATION) {
        struct table emptied = join->issuers[1];
        table_done(&emptied);
        join->issuers[1] = join->issuers[0];
        join->issuers[0] = emptied;
    }
    *(struct issuer *)table_intern_row(&join->issuers[0], &record->correlation) =
        (struct issuer){record->correlation, record->tid, moment_of(record), call};
}

static const struct issuer *find_issuer(const struct gpu_join *join, const struct gpu_message *record)
{
    for (int i = 0; i < (record->other_correlation ? 4 : 2); i++) {
        const struct table *issuers = &join->issuers[i % 2];
        uint32_t row = table_find(issuers, i < 2 ? &record->correlation : &record->other_correlation);
        if (row != TABLE_NONE)
            return table_row(issuers, row);
    }
    return NULL;
}

static void take_back(const struct gpu_join *join, const struct interval *inner)
{
    struct gpu_sum *sum = sum_at(join, inner->tag);
    sum->count -= sum->count > 0;
    sum->errors -= MIN(inner->more, sum->errors);
    sum->ns -= MIN(inner->end - inner->start, sum->ns);
}

/* The runtime calls the driver, and only the outer call counts, whichever record comes first. */
static void count_api(struct gpu_join *join, const struct waiting *item, struct indexed_call call)
{
    const struct gpu_message *record = &item->record;
    struct intervals *intervals = intervals_for(&join->api_intervals, record->tid);
    size_t first, last = intervals_touching(intervals, record->start, record->end, &first);
    for (size_t i = first; record->is_driver && i < last; i++)
        if (intervals->intervals[i].start <= record->start && intervals->intervals[i].end >= record->end &&
            intervals->intervals[i].end > record->start)
            return;
    while (first < last && intervals->intervals[first].start < record->start)
        first++;
    size_t inner_end = first;
    for (; !record->is_driver && inner_end < last && intervals->intervals[inner_end].end <= record->end &&
           !text_starts_with(sum_at(join, intervals->intervals[inner_end].tag)->key.name, "cuda");
         inner_end++)
        take_back(join, &intervals->intervals[inner_end]);

    uint32_t id = sum_for(join, SUM_API, item->name, 0, call),
             failed = record->result && record->result != CUDA_NOT_READY;
    add_to_sum(join, id, record->end - record->start, 0)->errors += failed;
    if (record->start)
        intervals_replace(intervals, first, inner_end,
                          (struct interval){record->start, record->end, id, failed});
}

static bool settle_by_time(struct gpu_join *join, const struct waiting *item, uint64_t now, bool must)
{
    const struct gpu_message *record = &item->record;
    if (!must && record->start > join->calls.known_until && now < item->since + CALLS_TIMEOUT)
        return false;
    struct indexed_call call = record->start ? call_index_find(&join->calls, record->tid, moment_of(record))
                                             : (struct indexed_call){.entry = UNKNOWN_ENTRY};
    if (record->kind == GPU_API && (record->start || !find_issuer(join, record)))
        remember_issuer(join, record, call);
    if (record->start && record->start < join->model->reset_at)
        return true;
    if (record->kind == GPU_API)
        count_api(join, item, call);
    else
        add_to_sum(
            join,
            sum_for(join, record->kind == GPU_OVERHEAD ? SUM_OVERHEAD : SUM_CONTEXT, item->name, 0, call),
            record->end - record->start, 0);
    return true;
}

static void count_work(struct gpu_join *join, const struct waiting *item, struct indexed_call call)
{
    const struct gpu_message *record = &item->record;
    struct gpu *gpu = &join->model->gpu;
    uint64_t ns = record->end - record->start;
    uint32_t id =
        sum_for(join, record->kind == GPU_KERNEL ? SUM_KERNEL : SUM_COPY, item->name, record->memory, call);
    struct gpu_sum *sum = sum_at(join, id);
    sum->geometry_varies |=
        sum->count && memcmp(&sum->geometry, &record->geometry, sizeof sum->geometry) != 0;
    if (ns >= sum->max_ns)
        sum->geometry = record->geometry;
    add_to_sum(join, id, ns, record->bytes);
    gpu->untimed += !record->start;
    if (!record->start)
        return;
    sum->outlived_ns += call.end ? clock_between(MAX(call.end, record->start), record->end) : 0;
    uint32_t busy = sum_for(join, SUM_BUSY, NULL, 0, call);
    sum_at(join, busy)->ns +=
        intervals_cover(intervals_for(&join->busy_intervals, call.entry), record->start, record->end);
    timeline_add(&gpu->timeline, (struct timed_call){0, record->start, ns, call.entry, join->pid,
                                                     (int32_t)record->stream, CALL_RETURNED, item->name, id});
}

static bool settle_by_issuer(struct gpu_join *join, const struct waiting *item, uint64_t now, bool must)
{
    const struct issuer *issuer = find_issuer(join, &item->record);
    if (!must && (!issuer || item->record.end > join->calls.known_until) &&
        now < item->since + (issuer ? CALLS_TIMEOUT : ISSUER_TIMEOUT))
        return false;
    struct indexed_call call = issuer ? issuer->call : (struct indexed_call){.entry = UNKNOWN_ENTRY};
    /* The call may have ended since. */
    if (issuer && call.end == UINT64_MAX)
        call.end = call_index_find(&join->calls, issuer->tid, issuer->time).end;
    if (!item->record.start || item->record.start >= join->model->reset_at)
        count_work(join, item, call);
    return true;
}

static void release(struct gpu_join *join, struct allocation *allocation)
{
    if (!allocation->bytes)
        return;
    struct gpu_sum *sum = sum_at(join, allocation->sum);
    sum->live_count--;
    sum->live_bytes -= allocation->bytes;
    join->live_bytes -= sum->key.memory == GPU_MEMORY_OTHER ? allocation->bytes : 0;
    allocation->bytes = 0;
}

static bool settle_memory(struct gpu_join *join, const struct waiting *item, uint64_t now, bool must)
{
    const struct gpu_message *record = &item->record;
    const struct issuer *issuer = find_issuer(join, record);
    bool lacks_issuer = record->kind == GPU_ALLOCATION && !issuer;
    if (!must && now < item->since + (lacks_issuer ? CALLS_TIMEOUT : REORDERING_DELAY))
        return false;
    if (record->kind == GPU_CONTEXT_GONE) {
        for (size_t i = 0; i < join->allocations.count; i++) {
            struct allocation *allocation = table_row(&join->allocations, i);
            if (!record->context || allocation->context == record->context)
                release(join, allocation);
        }
        return true;
    }
    struct allocation *allocation = table_intern_row(&join->allocations, &record->address);
    release(join, allocation);
    if (record->kind == GPU_ALLOCATION) {
        /* What the driver allocates by itself has no API call. */
        struct indexed_call call = issuer ? issuer->call : call_index_find(&join->calls, 0, record->start);
        *allocation =
            (struct allocation){record->address, record->bytes,
                                sum_for(join, SUM_MEMORY, NULL, record->memory, call), record->context};
        add_to_sum(join, allocation->sum, 0, record->bytes)->live_bytes += record->bytes;
        sum_at(join, allocation->sum)->live_count += record->bytes > 0;
        join->live_bytes += record->memory == GPU_MEMORY_OTHER ? record->bytes : 0;
        join->model->gpu.peak_bytes = MAX(join->model->gpu.peak_bytes, join->live_bytes);
    }
    return true;
}

typedef bool settler(struct gpu_join *join, const struct waiting *item, uint64_t now, bool must);

static void settle_list(struct gpu_join *join, struct waiting_list *list, settler *settle, uint64_t now,
                        bool is_last)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        bool must = is_last || list->count - i > MOST_WAITING, is_blocked = kept && list == &join->memory;
        if (is_blocked || !settle(join, &list->items[i], now, must))
            list->items[kept++] = list->items[i];
    }
    list->count = kept;
}

static int compare_times(const void *a, const void *b)
{
    const struct gpu_message *left = a, *right = b;
    return COMPARE(left->start, right->start) ?: COMPARE(left->correlation, right->correlation);
}

void gpu_join_settle(struct gpu_join *join, uint64_t now, bool is_last)
{
    settle_list(join, &join->for_calls, settle_by_time, now, is_last);
    settle_list(join, &join->for_issuers, settle_by_issuer, now, is_last);
    memory_sort(join->memory.items, join->memory.count, sizeof(struct waiting), compare_times);
    settle_list(join, &join->memory, settle_memory, now, is_last);
}
