#include "collect/call_index.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

/* A long kernel holds CUPTI's records back, so many calls may have passed when they come. */
enum {
    MOST_CALLS = 1 << 19
};

struct call_list {
    struct indexed_call *calls;
    size_t count;
};

struct indexed_thread {
    uint64_t tid;
    struct call_list ended; /* These are in the order of their ends. */
                            /* Both have the outermost call first. The second list is still arriving. */
    struct call_list open, opening;
    uint64_t forgotten_until;
};

struct first_call {
    uint64_t entry, id;
};

void call_index_init(struct call_index *index)
{
    *index = (struct call_index){0};
    table_init(&index->threads, sizeof(uint64_t), sizeof(struct indexed_thread));
    table_init(&index->first_calls, sizeof(uint64_t), sizeof(struct first_call));
}

void call_index_done(struct call_index *index)
{
    for (size_t i = 0; i < index->threads.count; i++) {
        struct indexed_thread *thread = table_row(&index->threads, i);
        free(thread->ended.calls);
        free(thread->open.calls);
        free(thread->opening.calls);
    }
    table_done(&index->threads);
    table_done(&index->first_calls);
    free(index->gaps.intervals);
}

static void add_ended(struct indexed_thread *thread, struct indexed_call call)
{
    struct call_list *ended = &thread->ended;
    if (ended->count == MOST_CALLS) {
        ended->count /= 2;
        thread->forgotten_until = ended->calls[ended->count - 1].end;
        memmove(ended->calls, ended->calls + ended->count, ended->count * sizeof call);
    }
    for (size_t i = ended->count; i-- > 0 && ended->calls[i].start >= call.start;)
        ended->calls[i].outer = ended->calls[i].outer ?: (uint32_t)(ended->count - i);
    *APPEND(ended->calls, ended->count) = call;
}

/* A lost call began after the last list of open calls was made, or is in that list. */
static void note_gap(struct call_index *index, uint64_t end)
{
    uint64_t start = index->known_until;
    if (end <= start)
        return;
    for (size_t i = 0; i < index->threads.count; i++) {
        const struct indexed_thread *thread = table_row(&index->threads, i);
        start = thread->open.count ? MIN(start, thread->open.calls[0].start) : start;
    }
    intervals_cover(&index->gaps, start, end);
}

bool call_index_apply(struct call_index *index, const struct event *event)
{
    if (event->type == EVENT_CALLS_KNOWN) {
        note_gap(index, event->calls_known.lost_until);
        index->known_until = event->time;
        for (size_t i = 0; i < index->threads.count; i++) {
            struct indexed_thread *thread = table_row(&index->threads, i);
            free(thread->open.calls);
            thread->open = thread->opening;
            thread->opening = (struct call_list){0};
        }
        return false;
    }
    struct first_call *first = table_intern_row(&index->first_calls, &(uint64_t){event->call.entry});
    first->id = first->id ?: event->call.id;
    struct indexed_thread *thread = table_intern_row(&index->threads, &(uint64_t){event->call.id >> 32});
    bool is_open = event->type == EVENT_OPEN_CALL;
    struct indexed_call call = {event->time, is_open ? UINT64_MAX : event->time + event->call.duration_ns,
                                event->call.entry, 0, first->id == event->call.id};
    if (is_open)
        *APPEND(thread->opening.calls, thread->opening.count) = call;
    else
        add_ended(thread, call);
    return call.is_first && !is_open;
}

static struct indexed_call find_in(const struct indexed_thread *thread, uint64_t time)
{
    const struct call_list *ended = &thread->ended;
    if (time <= thread->forgotten_until)
        return (struct indexed_call){.entry = UINT32_MAX};
    size_t at = 0;
    for (size_t end = ended->count; at < end;) {
        size_t middle = (at + end) / 2;
        if (ended->calls[middle].end < time)
            at = middle + 1;
        else
            end = middle;
    }
    for (; at < ended->count; at += ended->calls[at].outer ?: ended->count)
        if (ended->calls[at].start <= time)
            return ended->calls[at];
    /* A call that was open in the last list may have ended before `time`. It is then among the ended ones. */
    for (size_t i = thread->open.count; i-- > 0;) {
        const struct indexed_call *open = &thread->open.calls[i];
        bool has_ended = false;
        for (size_t j = ended->count; j-- > 0 && ended->calls[j].end >= open->start && ended->count - j < 64;)
            has_ended |= ended->calls[j].start == open->start;
        if (open->start <= time && !has_ended)
            return *open;
    }
    return (struct indexed_call){0};
}

struct indexed_call call_index_find(const struct call_index *index, uint32_t tid, uint64_t time)
{
    uint32_t own = table_find(&index->threads, &(uint64_t){tid});
    struct indexed_call found =
        own == TABLE_NONE ? (struct indexed_call){0} : find_in(table_row(&index->threads, own), time);
    if (found.entry)
        return found;
    for (size_t i = 0; i < index->threads.count; i++) {
        struct indexed_call other = find_in(table_row(&index->threads, i), time);
        found = other.entry && other.start >= found.start ? other : found;
    }
    size_t first, last = intervals_touching(&index->gaps, time, time, &first);
    return found.entry || first == last ? found : (struct indexed_call){.entry = UINT32_MAX};
}
