/* The call counters are the tracer's side of a channel. They read calls out of it and report what has
 * changed, and trust nothing that they read there. */
#pragma once

#include "tracer/os/remote_memory.h"
#include "tracer/send/queue.h"
#include "tracer/target/module.h"
#include "wire/channel.h"

/* This describes the counted calls that a thread is in. */
struct open_calls {
    uint32_t entry; /* The innermost call is of this entry. It is 0 if no call is open. */
    const struct entry *called;
    uint64_t id, start_ns;
    remote_address innermost_stack, outermost_stack; /* The calls' return addresses lie here. */
    /* With no call open, this is the entry that was called last, if that is a gateway. */
    uint32_t last_gateway;
};

enum {
    MOST_LISTED_CALLS = 8
};

/* This lists a thread's innermost calls, from the inside out. */
struct open_entries {
    struct open_entry {
        const struct entry *entry;
        remote_address stack;
    } calls[MOST_LISTED_CALLS];
    size_t count;
};

struct counter_row {
    const struct entry *entry;
    uint32_t entry_id;            /* A search of the rows would otherwise touch every entry. */
    struct event_totals reported; /* The view has been told this much so far. */
    struct event_totals stranded; /* This sums the calls whose threads ended inside them. */
    uint64_t *reported_buckets;
    uint64_t finished;                                               /* This is the sum of those buckets. */
    uint64_t sums[sizeof(struct channel_totals) / sizeof(uint64_t)]; /* These were read last. */
    bool untimed_noted, damaged;
};

struct call_counters {
    struct channel *channel;  /* This is NULL until the first call. */
    struct counter_row *rows; /* These have the same indexes as the entries in the channel. */
    size_t count;
    uint64_t ring_tail, began, blocked_since;
    bool lists_every_call, has_lost_calls;
};

void counters_inherit(struct call_counters *counters, const struct call_counters *parent);
void counters_done(struct call_counters *counters);

/* Maps the channel from `fd`, or with -1 from memory of our own. */
bool counters_open_channel(struct call_counters *counters, int fd);

/* Returns the entry's index in the channel, or -1 if the channel is full. */
int counters_index_of(struct call_counters *counters, const struct entry *entry);

/* Thread ids here are those that the host sees. */
bool counters_has_thread(const struct call_counters *counters, pid_t tid);
bool counters_has_call_at(const struct call_counters *counters, pid_t tid, remote_address stack);
struct open_calls counters_calls_of_thread(const struct call_counters *counters, pid_t tid);
void counters_list_entries(const struct call_counters *counters, pid_t tid, struct open_entries *list);
struct open_calls counters_newest_call(const struct call_counters *counters);

/* Returns the entry of the outermost call that began last, or 0. */
uint32_t counters_last_entry(const struct call_counters *counters);

/* This changes when a thread makes its first call, or ends. */
uint64_t counters_threads_hash(const struct call_counters *counters);

/* These forget a thread. Its open calls stay open, and their time stops. */
void counters_end_thread(struct call_counters *counters, pid_t tid);
void counters_end_thread_with_key(struct call_counters *counters, uint64_t key);

void counters_report_totals(struct call_counters *counters, pid_t pid, struct queue *queue);

/* Gives the next finished call in the ring as an event. Returns false if there is none. */
bool counters_next_call(struct call_counters *counters, struct event *event);

/* Gives a call that the thread is in as an event. The outermost call has depth 0. */
bool counters_open_call(const struct call_counters *counters, pid_t tid, uint32_t depth, struct event *event);

/* GPU work is matched to calls by their times, so none may be left out of the ring. */
void counters_list_every_call(struct call_counters *counters);
