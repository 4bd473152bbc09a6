/* The bounded queue from the wait loop to the reporter, which unwinds and talks to the view.
 * Adding never waits for the reporter. */
#pragma once

#include "wire/event.h"

#include <pthread.h>

enum job_kind {
    JOB_EVENT,  /* the payload is an event */
    JOB_MODULE, /* a pointer to a module to announce */
    JOB_SAMPLE, /* a struct raw_sample */
    JOB_TABLES, /* a struct tables_job */
};

struct tables_job {
    uint32_t id;
    int32_t pid;
    int file; /* the job's to close */
    uint64_t offset;
};

struct module;

struct job {
    struct job *next;
    enum job_kind kind;
    size_t size;
    _Alignas(16) char payload[];
};

struct queue {
    pthread_mutex_t lock;
    pthread_cond_t closing;
    struct job *first, *last;
    _Atomic size_t bytes;
    bool closed;
    _Atomic uint64_t lost_samples;
    _Atomic bool view_is_behind; /* hold back what can be sent later instead */
};

void queue_init(struct queue *queue);

bool queue_has_room(const struct queue *queue);

/* The payload is not cleared. */
struct job *job_new(enum job_kind kind, size_t size);
void queue_add(struct queue *queue, struct job *job);

/* A zero `time` means now. */
void queue_event(struct queue *queue, struct event head, const void *tail, size_t tail_size);
void queue_event_strings(struct queue *queue, struct event head, const char *const *strings, size_t count);
void queue_warning(struct queue *queue, const char *format, ...) __attribute__((format(printf, 2, 3)));

void queue_module(struct queue *queue, struct module *module);
void queue_tables(struct queue *queue, struct tables_job tables);

void queue_close(struct queue *queue);

/* Sleeps for `wait_ns` unless the queue is closed, then hands over every job, oldest first. */
struct job *queue_take_all(struct queue *queue, uint64_t wait_ns, bool *closed);
