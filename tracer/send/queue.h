/* This bounded queue leads from the wait loop to the reporter, which unwinds and talks to the view. Adding to
 * it never waits for the reporter. */
#pragma once

#include "tracer/send/outbox.h"

#include <pthread.h>

/* The reporter thread calls this to do a job. */
typedef void job_function(void *payload, struct outbox *outbox);

struct job {
    struct job *next;
    job_function *run;
    size_t size;
    _Alignas(16) char payload[];
};

struct queue {
    pthread_mutex_t lock;
    pthread_cond_t news; /* This is signalled when the queue becomes urgent, or is closed. */
    struct job *first, *last;
    _Atomic size_t bytes;
    bool is_urgent, closed;
    _Atomic uint64_t lost_samples;
    _Atomic bool has_lost_calls;
    _Atomic bool view_is_behind; /* While this is set, the wait loop holds back what can be sent later. */
};

void queue_init(struct queue *queue);

bool queue_has_room(const struct queue *queue);

/* The payload is not cleared. */
struct job *job_new(job_function *run, size_t size);

/* An urgent job cuts the reporter's sleep short. */
void queue_add(struct queue *queue, struct job *job, bool is_urgent);

/* A zero `time` means now. */
void queue_event(struct queue *queue, struct event head, const void *tail, size_t tail_size);
void queue_event_strings(struct queue *queue, struct event head, const char *const *strings, size_t count);
void queue_warning(struct queue *queue, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Sends a file beside the event, and closes it afterwards. */
void queue_event_with_file(struct queue *queue, struct event event, int fd);

void queue_close(struct queue *queue);

struct batch {
    struct job *first; /* This is the oldest job. */
    bool was_urgent, is_last;
};

/* Sleeps for the longest wait, or for the shortest if a job is urgent, or until the queue is closed. Then it
 * hands over every job. */
struct batch queue_take_all(struct queue *queue, uint64_t shortest_wait_ns, uint64_t longest_wait_ns);
