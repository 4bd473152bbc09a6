/* The tracer's second thread: does the slow work that no traced thread may wait for. */
#pragma once

#include "tracer/sample/raw_sample.h"
#include "tracer/send/outbox.h"
#include "tracer/send/queue.h"

struct reporter {
    struct queue *queue;
    struct outbox outbox;
    struct unwinder *unwinder;
    struct native_stack stack;
    struct event_frame frames[MOST_FRAMES];
    struct shared_thread **in_uncounted_calls;
    size_t in_uncounted_count;
    int *own_files; /* until they have been sent */
    size_t own_file_count;
};

struct reporter *reporter_new(struct queue *queue, int socket);

/* Returns when the queue is closed and empty. */
void reporter_run(struct reporter *reporter);

/* Tells the view that profiling is over, waits until it has everything, and frees the reporter. */
void reporter_finish(struct reporter *reporter);

void reporter_announce_module(struct reporter *reporter, struct module *module);

/* Unwinds the sample and works out which call it belongs to. */
void reporter_add_sample(struct reporter *reporter, struct raw_sample *sample);
