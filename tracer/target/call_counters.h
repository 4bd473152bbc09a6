/* The tracer's side of a channel: reads calls out of it and reports what has changed.
 * It trusts nothing that it reads there. */
#pragma once

#include "tracer/sample/raw_sample.h"
#include "tracer/send/queue.h"
#include "wire/channel.h"

struct tally_row {
    const struct entry *entry;
    struct event_totals reported; /* so far */
    struct event_totals stranded; /* calls whose threads ended inside them */
    uint64_t *reported_buckets;
    bool untimed_noted, damaged;
};

struct tally {
    struct channel *channel; /* NULL until the first call */
    struct tally_row *rows;  /* by index in the channel */
    size_t count;
    uint64_t ring_tail, began, blocked_since;
    bool lists_every_call, has_lost_calls;
};

void tally_inherit(struct tally *tally, const struct tally *parent);
void tally_done(struct tally *tally);

/* Maps the channel from `fd`, or with -1 from memory of our own. */
bool tally_open_channel(struct tally *tally, int fd, size_t offset);

/* The entry's index in the channel, or -1 if that is full. */
int tally_index_of(struct tally *tally, const struct entry *entry);

/* Thread ids here are those that the host sees. */
bool tally_has_thread(const struct tally *tally, pid_t tid);
bool tally_has_call_at(const struct tally *tally, pid_t tid, remote_address stack);
struct open_calls tally_calls_of_thread(const struct tally *tally, pid_t tid);
struct open_calls tally_newest_call(const struct tally *tally);

/* Its open calls stay open, and their time stops. */
void tally_end_thread(struct tally *tally, pid_t tid);
void tally_end_thread_with_key(struct tally *tally, uint64_t key);

void tally_report_totals(struct tally *tally, pid_t pid, struct queue *queue);

/* The next finished call in the ring, as an event. */
bool tally_next_call(struct tally *tally, struct event *event);

/* A call that the thread is in, from the outermost at depth 0, as an event. */
bool tally_open_call(const struct tally *tally, pid_t tid, uint32_t depth, struct event *event);

/* GPU work is matched to calls by their times, so none may be left out of the ring. */
void tally_list_every_call(struct tally *tally);
