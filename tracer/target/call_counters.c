#include "tracer/target/call_counters.h"

#include "base/clock.h"
#include "base/memory.h"
#include "wire/channel_calls.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

void counters_inherit(struct call_counters *counters, const struct call_counters *parent)
{
    *counters = (struct call_counters){0};
    for (size_t i = 0; i < parent->count; i++)
        *APPEND(counters->rows, counters->count) =
            (struct counter_row){.entry = parent->rows[i].entry, .entry_id = parent->rows[i].entry_id};
}

void counters_done(struct call_counters *counters)
{
    if (counters->channel)
        munmap(counters->channel, sizeof *counters->channel);
    for (size_t i = 0; i < counters->count; i++)
        free(counters->rows[i].reported_buckets);
    free(counters->rows);
}

bool counters_open_channel(struct call_counters *counters, int fd)
{
    int flags = fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE : MAP_SHARED;
    struct channel *channel = mmap(NULL, sizeof *channel, PROT_READ | PROT_WRITE, flags, fd, 0);
    if (channel == MAP_FAILED)
        return false;
    channel->magic = CHANNEL_MAGIC;
    channel->calls_listed = CHANNEL_FIRST_CALLS;
    counters->channel = channel;
    counters->began = clock_now();
    return true;
}

int counters_index_of(struct call_counters *counters, const struct entry *entry)
{
    for (size_t i = 0; i < counters->count; i++)
        if (counters->rows[i].entry_id == entry->id)
            return (int)i;
    if (counters->count == CHANNEL_ENTRIES)
        return -1;
    *APPEND(counters->rows, counters->count) = (struct counter_row){.entry = entry, .entry_id = entry->id};
    return (int)counters->count - 1;
}

/* Returns the first thread in use at or after `*at`. */
static struct channel_thread *next_thread(const struct call_counters *counters, unsigned *at)
{
    struct channel *channel = counters->channel;
    for (unsigned i = *at; channel && i < CHANNEL_THREADS; i++) {
        if (CHANNEL_READ(channel->owners[i]) > CHANNEL_RELEASED) {
            *at = i + 1;
            return &channel->threads[i];
        }
    }
    return NULL;
}

static struct channel_thread *find_thread(const struct call_counters *counters, pid_t tid)
{
    unsigned at = 0;
    struct channel_thread *thread;
    while ((thread = next_thread(counters, &at)) && CHANNEL_READ(thread->tid) != (uint32_t)tid) {
    }
    return thread;
}

bool counters_has_thread(const struct call_counters *counters, pid_t tid)
{
    return find_thread(counters, tid);
}

uint64_t counters_threads_hash(const struct call_counters *counters)
{
    uint64_t hash = 0;
    unsigned at = 0;
    for (const struct channel_thread *thread; (thread = next_thread(counters, &at));)
        hash = hash * 31 + CHANNEL_READ(thread->tid);
    return hash;
}

bool counters_has_call_at(const struct call_counters *counters, pid_t tid, remote_address stack)
{
    const struct channel_call *open = channel_innermost(find_thread(counters, tid));
    return open && open->stack == stack;
}

static uint64_t call_id(uint32_t tid, uint32_t serial)
{
    return (uint64_t)tid << 32 | serial;
}

static struct open_calls calls_of(const struct call_counters *counters, const struct channel_thread *thread)
{
    uint32_t depth = channel_depth(thread);
    uint32_t index = depth ? CHANNEL_READ(thread->calls[depth - 1].entry) : CHANNEL_ENTRIES;
    if (index >= counters->count || counters->rows[index].damaged)
        return (struct open_calls){0};
    const struct channel_call *call = &thread->calls[depth - 1];
    return (struct open_calls){.entry = counters->rows[index].entry->id,
                               .called = counters->rows[index].entry,
                               .id = call_id(thread->tid, call->serial),
                               .start_ns = call->start_ns,
                               .innermost_stack = call->stack,
                               .outermost_stack = thread->calls[0].stack};
}

struct open_calls counters_calls_of_thread(const struct call_counters *counters, pid_t tid)
{
    const struct channel_thread *thread = find_thread(counters, tid);
    struct open_calls calls = calls_of(counters, thread);
    uint32_t last = thread && !calls.entry ? CHANNEL_READ(thread->calls[0].entry) : CHANNEL_ENTRIES;
    if (last < counters->count && counters->rows[last].entry->point.kind == ENTRY_GATEWAY)
        calls.last_gateway = counters->rows[last].entry->id;
    return calls;
}

void counters_list_entries(const struct call_counters *counters, pid_t tid, struct open_entries *list)
{
    const struct channel_thread *thread = find_thread(counters, tid);
    list->count = 0;
    for (uint32_t depth = channel_depth(thread); depth-- > 0 && list->count < COUNT_OF(list->calls);) {
        struct channel_call call = thread->calls[depth];
        if (call.entry < counters->count)
            list->calls[list->count++] = (struct open_entry){counters->rows[call.entry].entry, call.stack};
    }
}

struct open_calls counters_newest_call(const struct call_counters *counters)
{
    struct open_calls newest = {0};
    unsigned at = 0;
    for (const struct channel_thread *thread; (thread = next_thread(counters, &at));) {
        struct open_calls calls = calls_of(counters, thread);
        if (calls.start_ns > newest.start_ns)
            newest = calls;
    }
    return newest;
}

uint32_t counters_last_entry(const struct call_counters *counters)
{
    uint64_t latest = 0;
    uint32_t entry = 0;
    unsigned at = 0;
    for (const struct channel_thread *thread; (thread = next_thread(counters, &at));) {
        struct channel_call call = thread->calls[0];
        if (call.start_ns > latest && call.entry < counters->count) {
            latest = call.start_ns;
            entry = counters->rows[call.entry].entry_id;
        }
    }
    return entry;
}

/* Adds the time so far of a thread's open calls to `sums`, which has a place for each row. */
static void add_open_calls(const struct call_counters *counters, const struct channel_thread *thread,
                           uint64_t now, struct event_totals *sums)
{
    uint64_t inner_ns = 0;
    for (uint32_t depth = channel_depth(thread); depth-- > 0;) {
        uint32_t index = CHANNEL_READ(thread->calls[depth].entry);
        uint64_t start = CHANNEL_READ(thread->calls[depth].start_ns);
        if (index >= counters->count || start + SECOND < counters->began)
            continue;
        uint64_t elapsed = clock_between(start, now);
        sums[index].open++;
        sums[index].total_ns += channel_is_recursive(thread, depth) ? 0 : (int64_t)elapsed;
        sums[index].self_ns += (int64_t)clock_between(thread->calls[depth].nested_ns + inner_ns, elapsed);
        inner_ns = elapsed;
    }
}

static void add_times(struct event_totals *sum, const struct event_totals *more)
{
    sum->open += more->open;
    sum->total_ns += more->total_ns;
    sum->self_ns += more->self_ns;
}

static void end_thread(struct call_counters *counters, struct channel_thread *thread)
{
    if (!thread)
        return;
    AUTO_FREE struct event_totals *open = memory_zeroed(counters->count * sizeof *open);
    add_open_calls(counters, thread, clock_now(), open);
    for (size_t i = 0; i < counters->count; i++)
        add_times(&counters->rows[i].stranded, &open[i]);
    CHANNEL_WRITE(thread->tid, 0);
    CHANNEL_WRITE(counters->channel->owners[thread - counters->channel->threads], CHANNEL_RELEASED);
}

void counters_end_thread(struct call_counters *counters, pid_t tid)
{
    end_thread(counters, find_thread(counters, tid));
}

void counters_end_thread_with_key(struct call_counters *counters, uint64_t key)
{
    if (counters->channel && key > CHANNEL_RELEASED)
        end_thread(counters, channel_find_thread(counters->channel, key));
}

/* Reads the ends of calls before their beginnings, so that a running host cannot make them disagree. */
static bool read_totals(const struct call_counters *counters, size_t index, struct event_totals *now,
                        struct event_bucket **changes, size_t *change_count)
{
    const struct channel_totals *totals = &counters->channel->totals[index];
    struct counter_row *row = &counters->rows[index];
    row->reported_buckets = row->reported_buckets ?: memory_zeroed(sizeof *counters->channel->histograms);
    uint64_t errors = CHANNEL_READ(totals->errors), longest = CHANNEL_READ(totals->max_ns);
    uint64_t recursive = CHANNEL_READ(totals->recursive_ns), nested = CHANNEL_READ(totals->nested_ns);
    uint64_t sum = CHANNEL_READ(totals->sum_ns), total = sum - recursive, self = sum - nested;
    uint64_t shortest = ~CHANNEL_READ(totals->inverted_min_ns), finished = 0;
    bool plausible = CHANNEL_READ(counters->channel->magic) == CHANNEL_MAGIC;
    for (unsigned bucket = 0; bucket < LATENCY_BUCKETS; bucket++) {
        uint64_t count = CHANNEL_READ(counters->channel->histograms[index][bucket]),
                 before = row->reported_buckets[bucket];
        plausible &= count >= before && !__builtin_add_overflow(finished, count, &finished);
        if (count != before)
            *APPEND(*changes, *change_count) = (struct event_bucket){bucket, count - before};
        row->reported_buckets[bucket] = count;
    }
    row->finished = finished;
    uint64_t calls = CHANNEL_READ(totals->calls), lifetime = clock_now() - counters->began + SECOND;
    uint64_t most_time = lifetime * CHANNEL_THREADS;
    *now = (struct event_totals){.calls = (int64_t)calls,
                                 .errors = (int64_t)errors,
                                 .total_ns = (int64_t)total,
                                 .self_ns = (int64_t)self,
                                 .min_ns = shortest == UINT64_MAX ? 0 : shortest,
                                 .max_ns = longest};
    return plausible && calls <= most_time && now->calls >= row->reported.calls && finished <= calls &&
           errors <= calls && total <= most_time && self <= most_time && longest <= lifetime &&
           now->min_ns <= lifetime;
}

static void warn_of_untimed_calls(const struct entry *entry, struct queue *queue)
{
    if (entry->point.failure)
        queue_warning(
            queue,
            "Some calls were not seen to return, as when greenlets switch or a thread is ended at exit. "
            "They are counted, but their errors and their full times are not.");
    else
        queue_warning(
            queue,
            "Some calls of %s are counted but not timed: they were nested over %d deep, came from "
            "more than %d threads, returned to code that cannot take a breakpoint, or found the process "
            "out of address space (`ulimit -v`).",
            entry->point.name, CHANNEL_DEPTH, CHANNEL_THREADS);
}

static void report_row(struct call_counters *counters, size_t index, const struct event_totals *open,
                       pid_t pid, struct queue *queue)
{
    struct counter_row *row = &counters->rows[index];
    const struct channel_totals *totals = &counters->channel->totals[index];
    /* A histogram is large, and most entries of a big package are at rest. */
    uint64_t sums[COUNT_OF(row->sums)];
    memcpy(sums, totals, sizeof sums);
    bool is_at_rest = row->finished == (uint64_t)row->reported.calls && !row->reported.open &&
                      memcmp(sums, row->sums, sizeof sums) == 0;
    if (row->damaged || is_at_rest)
        return;
    memcpy(row->sums, sums, sizeof sums);

    struct event_totals now;
    AUTO_FREE struct event_bucket *changes = NULL;
    size_t change_count = 0;
    if (!read_totals(counters, index, &now, &changes, &change_count)) {
        row->damaged = true;
        queue_warning(queue,
                      "Process %d wrote over mextop's call counters, which points to a stray pointer. The "
                      "calls of %s are counted only up to then.",
                      pid, row->entry->point.name);
        return;
    }
    add_times(&now, open);
    add_times(&now, &row->stranded);
    struct event event = {.type = EVENT_TOTALS, .pid = pid, .totals = now};
    event.totals.entry = row->entry->id;
    event.totals.calls -= row->reported.calls;
    event.totals.errors -= row->reported.errors;
    event.totals.open -= row->reported.open;
    event.totals.total_ns -= row->reported.total_ns;
    event.totals.self_ns -= row->reported.self_ns;
    if (change_count || event.totals.calls || event.totals.errors || event.totals.open ||
        event.totals.total_ns || now.min_ns != row->reported.min_ns || now.max_ns != row->reported.max_ns)
        queue_event(queue, event, changes, change_count * sizeof *changes);
    row->reported = now;

    if (CHANNEL_READ(totals->untimed) && !row->untimed_noted) {
        row->untimed_noted = true;
        warn_of_untimed_calls(row->entry, queue);
    }
}

void counters_report_totals(struct call_counters *counters, pid_t pid, struct queue *queue)
{
    if (!counters->channel)
        return;
    AUTO_FREE struct event_totals *open = memory_zeroed(counters->count * sizeof *open);
    uint64_t now = clock_now();
    unsigned at = 0;
    for (const struct channel_thread *thread; (thread = next_thread(counters, &at));)
        add_open_calls(counters, thread, now, open);
    for (size_t i = 0; i < counters->count; i++)
        report_row(counters, i, &open[i], pid, queue);
}

bool counters_next_call(struct call_counters *counters, struct event *event)
{
    uint64_t head = counters->channel ? CHANNEL_READ(counters->channel->ring_head) : 0, now = clock_now();
    if (head - counters->ring_tail > CHANNEL_RING) {
        counters->ring_tail = head - CHANNEL_RING;
        counters->has_lost_calls = true;
    }
    while (counters->channel && counters->ring_tail != head) {
        const struct channel_interval *place = &counters->channel->ring[counters->ring_tail % CHANNEL_RING];
        /* The writer has taken this place and has yet to fill it, or has died. */
        if (CHANNEL_READ(place->sequence) <= counters->ring_tail) {
            counters->blocked_since = counters->blocked_since ?: now;
            if (now - counters->blocked_since < 20 * MILLISECOND)
                return false;
        }
        counters->blocked_since = 0;
        bool written = CHANNEL_READ(place->sequence) == ++counters->ring_tail;
        struct channel_interval call = *place;
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        bool is_lost = !written || CHANNEL_READ(place->sequence) != counters->ring_tail;
        counters->has_lost_calls |= is_lost;
        if (is_lost || call.entry >= counters->count || counters->rows[call.entry].damaged ||
            call.start_ns + SECOND < counters->began || call.duration_ns > clock_between(call.start_ns, now))
            continue;
        *event = (struct event){
            .type = EVENT_CALL,
            .time = call.start_ns,
            .tid = (int32_t)call.tid,
            .call = {counters->rows[call.entry].entry->id, call.failed, false, call_id(call.tid, call.serial),
                     call.duration_ns},
        };
        return true;
    }
    return false;
}

bool counters_open_call(const struct call_counters *counters, pid_t tid, uint32_t depth, struct event *event)
{
    const struct channel_thread *thread = find_thread(counters, tid);
    if (depth >= channel_depth(thread))
        return false;
    struct channel_call call = thread->calls[depth];
    if (call.entry >= counters->count || counters->rows[call.entry].damaged ||
        call.start_ns + SECOND < counters->began)
        return false;
    *event = (struct event){.type = EVENT_CALL,
                            .time = call.start_ns,
                            .call = {counters->rows[call.entry].entry->id, false, true,
                                     call_id(thread->tid, call.serial),
                                     clock_between(call.start_ns, clock_now())}};
    return true;
}

void counters_list_every_call(struct call_counters *counters)
{
    if (counters->channel && !counters->lists_every_call)
        CHANNEL_WRITE(counters->channel->calls_listed, UINT64_MAX);
    counters->lists_every_call = counters->channel;
}
