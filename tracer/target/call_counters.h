/* The tracer's side of a channel: reads calls out of it and reports what has changed.
 * It trusts nothing that it reads there. */
#pragma once

#include "tracer/os/remote_memory.h"
#include "tracer/send/queue.h"
#include "tracer/target/module.h"
#include "wire/channel.h"

/* A thread's counted calls. */
struct open_calls {
    uint32_t entry; /* of the innermost, or 0 */
    uint64_t id, start_ns;
    remote_address outermost_stack;
    uint32_t last_gateway; /* with none open: the entry last called, if it is a MEX file's */
};

struct counter_row {
    const struct entry *entry;
    struct event_totals reported; /* so far */
    struct event_totals stranded; /* calls whose threads ended inside them */
    uint64_t *reported_buckets;
    bool untimed_noted, damaged;
};

struct call_counters {
    struct channel *channel;  /* NULL until the first call */
    struct counter_row *rows; /* by index in the channel */
    size_t count;
    uint64_t ring_tail, began, blocked_since;
    bool lists_every_call, has_lost_calls;
};

void counters_inherit(struct call_counters *counters, const struct call_counters *parent);
void counters_done(struct call_counters *counters);

/* Maps the channel from `fd`, or with -1 from memory of our own. */
bool counters_open_channel(struct call_counters *counters, int fd, size_t offset);

/* The entry's index in the channel, or -1 if that is full. */
int counters_index_of(struct call_counters *counters, const struct entry *entry);

/* Thread ids here are those that the host sees. */
bool counters_has_thread(const struct call_counters *counters, pid_t tid);
bool counters_has_call_at(const struct call_counters *counters, pid_t tid, remote_address stack);
struct open_calls counters_calls_of_thread(const struct call_counters *counters, pid_t tid);
struct open_calls counters_newest_call(const struct call_counters *counters);

/* Its open calls stay open, and their time stops. */
void counters_end_thread(struct call_counters *counters, pid_t tid);
void counters_end_thread_with_key(struct call_counters *counters, uint64_t key);

void counters_report_totals(struct call_counters *counters, pid_t pid, struct queue *queue);

/* The next finished call in the ring, as an event. */
bool counters_next_call(struct call_counters *counters, struct event *event);

/* A call that the thread is in, from the outermost at depth 0, as an event. */
bool counters_open_call(const struct call_counters *counters, pid_t tid, uint32_t depth, struct event *event);

/* GPU work is matched to calls by their times, so none may be left out of the ring. */
void counters_list_every_call(struct call_counters *counters);
