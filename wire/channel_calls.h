/* These record the start and end of calls in the channel. Every kind of probe uses them, so all count
 * alike. */
#pragma once

#include "wire/channel.h"

#include <stdbool.h>
#include <stddef.h>

/* The ring takes an entry's first calls, and then those that are slow or set a record: a loop of tiny
 * calls would only flush it. */
enum {
    CHANNEL_FIRST_CALLS = 1024,
    CHANNEL_SLOW_NS = 20000
};

/* An interpreter pushes the agent out of the branch predictor between calls, so the usual path, a call that
 * is not nested, is laid out as a straight line. */
#define USUALLY(condition) __builtin_expect(!!(condition), 1)
#define RARELY(condition) __builtin_expect(!!(condition), 0)

/* The full agent defines this, to hear of each end of a call, whatever its cause. */
#ifndef CHANNEL_ON_CALL_END
#define CHANNEL_ON_CALL_END(channel, thread, depth, duration, failed)
#endif

/* The agents define this, to map more of a part when they need it. The tracer has all of the channel mapped.
 */
#ifndef CHANNEL_MAKE_ROOM
#define CHANNEL_MAKE_ROOM(part, item) true
#endif

static inline unsigned channel_home_of(uint64_t key)
{
    return (unsigned)((key * UINT64_C(0x9e3779b97f4a7c15)) >> 40) % CHANNEL_THREADS;
}

static inline struct channel_thread *channel_find_thread(struct channel *channel, uint64_t key)
{
    uint16_t *hint = &channel->hints[channel_home_of(key)];
    unsigned at = CHANNEL_READ(*hint) % CHANNEL_THREADS;
    if (USUALLY(CHANNEL_READ(channel->owners[at]) == key))
        return &channel->threads[at];
    for (at = 0; at < CHANNEL_THREADS && CHANNEL_READ(channel->owners[at]) != CHANNEL_NEVER_OWNED; at++)
        if (CHANNEL_READ(channel->owners[at]) == key)
            return &channel->threads[at];
    return NULL;
}

static inline struct channel_thread *channel_add_thread(struct channel *channel, uint64_t key, uint32_t tid)
{
    for (unsigned at = 0; at < CHANNEL_THREADS; at++) {
        uint64_t owner = CHANNEL_READ(channel->owners[at]);
        if (owner > CHANNEL_RELEASED)
            continue;
        if (!CHANNEL_MAKE_ROOM(PART_THREADS, &channel->threads[at]))
            break;
        if (__atomic_compare_exchange_n(&channel->owners[at], &owner, key, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE)) {
            CHANNEL_WRITE(channel->threads[at].depth, 0);
            CHANNEL_WRITE(channel->threads[at].tid, tid);
            CHANNEL_WRITE(channel->hints[channel_home_of(key)], (uint16_t)at);
            return &channel->threads[at];
        }
    }
    return NULL;
}

static inline uint32_t channel_depth(const struct channel_thread *thread)
{
    uint32_t depth = thread ? CHANNEL_READ(thread->depth) : 0;
    return depth <= CHANNEL_DEPTH ? depth : 0;
}

static inline struct channel_call *channel_innermost(struct channel_thread *thread)
{
    uint32_t depth = channel_depth(thread);
    return depth ? &thread->calls[depth - 1] : NULL;
}

/* Tells whether the call at `depth` lies inside another call of its own entry, whose time covers it. */
static inline bool channel_is_recursive(const struct channel_thread *thread, uint32_t depth)
{
    for (uint32_t outer = 0; RARELY(outer < depth); outer++)
        if (thread->calls[outer].entry == thread->calls[depth].entry)
            return true;
    return false;
}

static inline void channel_raise(uint64_t *record, uint64_t value)
{
    uint64_t seen = __atomic_load_n(record, __ATOMIC_RELAXED);
    while (RARELY(value > seen) &&
           !__atomic_compare_exchange_n(record, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
}

/* Counts a call, and returns whether it can be timed too. */
static inline bool channel_begin_call(struct channel *channel, struct channel_thread *thread, uint32_t entry,
                                      uint64_t stack, uint64_t now, uint8_t failure)
{
    struct channel_totals *totals = &channel->totals[entry % CHANNEL_ENTRIES];
    CHANNEL_ADD(totals->calls, 1);
    uint32_t depth = channel_depth(thread);
    if (RARELY(!thread || depth == CHANNEL_DEPTH)) {
        CHANNEL_ADD(totals->untimed, 1);
        return false;
    }
    thread->calls[depth] =
        (struct channel_call){stack, now, 0, (uint16_t)entry, false, failure, ++thread->serial};
    CHANNEL_WRITE(thread->depth, depth + 1);
    return true;
}

static inline void channel_add_interval(struct channel *channel, const struct channel_thread *thread,
                                        const struct channel_call *call, uint64_t duration, bool failed)
{
    uint64_t position = CHANNEL_ADD(channel->ring_head, 1);
    struct channel_interval *interval = &channel->ring[position % CHANNEL_RING];
    *interval = (struct channel_interval){0,           call->start_ns, duration, thread->tid, call->serial,
                                          call->entry, failed};
    CHANNEL_WRITE(interval->sequence, position + 1);
}

static inline void channel_end_innermost(struct channel *channel, struct channel_thread *thread, uint64_t now,
                                         bool failed)
{
    uint32_t depth = channel_depth(thread);
    if (RARELY(!depth--))
        return;
    const struct channel_call *call = &thread->calls[depth];
    struct channel_totals *totals = &channel->totals[call->entry % CHANNEL_ENTRIES];
    uint64_t duration = now > call->start_ns ? now - call->start_ns : 0;
    CHANNEL_WRITE(thread->depth, depth);

    CHANNEL_ADD(totals->sum_ns, duration);
    if (RARELY(channel_is_recursive(thread, depth)))
        CHANNEL_ADD(totals->recursive_ns, duration);
    if (RARELY(call->nested_ns))
        CHANNEL_ADD(totals->nested_ns, call->nested_ns < duration ? call->nested_ns : duration);
    if (RARELY(depth))
        thread->calls[depth - 1].nested_ns += duration;
    /* An entry that reports its errors by its result has not failed. Its thread has ended, or switched
     * stacks. */
    if (RARELY(failed && call->failure)) {
        CHANNEL_ADD(totals->untimed, 1);
        CHANNEL_ON_CALL_END(channel, thread, depth, duration, false);
        return;
    }
    uint64_t *bucket = &channel->histograms[call->entry % CHANNEL_ENTRIES][latency_bucket(duration)];
    CHANNEL_ADD(*(USUALLY(CHANNEL_MAKE_ROOM(PART_HISTOGRAMS, bucket)) ? bucket : &totals->untimed), 1);
    failed |= call->has_failed != 0;
    if (RARELY(failed))
        CHANNEL_ADD(totals->errors, 1);
    if (RARELY(duration >= CHANNEL_SLOW_NS) || RARELY(duration > CHANNEL_READ(totals->max_ns)) ||
        RARELY(CHANNEL_READ(totals->calls) <= CHANNEL_READ(channel->calls_listed)))
        channel_add_interval(channel, thread, call, duration, failed);
    channel_raise(&totals->inverted_min_ns, ~duration);
    channel_raise(&totals->max_ns, duration);
    CHANNEL_ON_CALL_END(channel, thread, depth, duration, failed);
}

/* Marks the innermost call as one that is going to return with an error. */
static inline void channel_note_error(struct channel_thread *thread)
{
    struct channel_call *call = channel_innermost(thread);
    if (call)
        call->has_failed = true;
}

/* Does the same for the call whose return address lay at `stack`, which may have begun before the channel. */
static inline void channel_note_failure(struct channel_thread *thread, uint64_t stack)
{
    for (uint32_t depth = channel_depth(thread); depth-- > 0;)
        thread->calls[depth].has_failed |= thread->calls[depth].stack == stack;
}

/* The thread's stack pointer is now `stack`, so the calls below it have left without returning. Ends them. */
static inline void channel_abandon_below(struct channel *channel, struct channel_thread *thread,
                                         uint64_t stack, uint64_t now)
{
    for (const struct channel_call *call; RARELY((call = channel_innermost(thread)) && call->stack < stack);)
        channel_end_innermost(channel, thread, now, true);
}

/* Ends the call whose return address lay at `stack`. An entry that jumped to another shares that address. */
static inline void channel_return(struct channel *channel, struct channel_thread *thread, uint64_t stack,
                                  uint64_t now)
{
    if (USUALLY(channel_depth(thread) == 1 && thread->calls[0].stack == stack)) {
        channel_end_innermost(channel, thread, now, false);
        return;
    }
    channel_abandon_below(channel, thread, stack, now);
    for (const struct channel_call *call; (call = channel_innermost(thread)) && call->stack == stack;)
        channel_end_innermost(channel, thread, now, false);
}
