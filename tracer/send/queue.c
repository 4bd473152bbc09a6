#include "tracer/send/queue.h"

#include "base/clock.h"
#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* This holds about a second of one thread's deepest copied stacks. */
enum {
    QUEUE_BYTES = 16 << 20
};

void queue_init(struct queue *queue)
{
    *queue = (struct queue){.lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&queue->news, &attributes);
    pthread_condattr_destroy(&attributes);
}

bool queue_has_room(const struct queue *queue)
{
    return queue->bytes < QUEUE_BYTES;
}

struct job *job_new(job_function *run, size_t size)
{
    struct job *job = memory_resize(NULL, sizeof *job + size);
    *job = (struct job){.run = run, .size = size};
    return job;
}

void queue_add(struct queue *queue, struct job *job, bool is_urgent)
{
    pthread_mutex_lock(&queue->lock);
    if (!queue->is_urgent && (is_urgent || queue->bytes > QUEUE_BYTES / 4)) {
        queue->is_urgent = true;
        pthread_cond_signal(&queue->news);
    }
    *(queue->last ? &queue->last->next : &queue->first) = job;
    queue->last = job;
    queue->bytes += sizeof *job + job->size;
    pthread_mutex_unlock(&queue->lock);
}

static void send_event(void *payload, struct outbox *outbox)
{
    outbox_add(outbox, payload, event_tail(payload));
}

void queue_event(struct queue *queue, struct event head, const void *tail, size_t tail_size)
{
    head.tail_size = (uint32_t)tail_size;
    head.time = head.time ?: clock_now();
    struct job *job = job_new(send_event, sizeof head + tail_size);
    memcpy(job->payload, &head, sizeof head);
    if (tail_size)
        memcpy(job->payload + sizeof head, tail, tail_size);
    bool is_routine = head.type == EVENT_THREAD || head.type == EVENT_TOTALS || head.type == EVENT_CALL;
    queue_add(queue, job, !is_routine);
}

void queue_event_strings(struct queue *queue, struct event head, const char *const *strings, size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += strlen(strings[i]) + 1;
    AUTO_FREE char *tail = memory_resize(NULL, size);
    char *end = tail;
    for (size_t i = 0; i < count; i++)
        end = stpcpy(end, strings[i]) + 1;
    queue_event(queue, head, tail, size);
}

void queue_warning(struct queue *queue, const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    queue_event(queue, (struct event){.type = EVENT_WARNING}, text, strlen(text) + 1);
}

struct file_job {
    struct event event;
    int fd;
};

static void send_file(void *payload, struct outbox *outbox)
{
    const struct file_job *job = payload;
    outbox_add_with_file(outbox, job->event, job->fd);
    outbox_close_when_sent(outbox, job->fd);
}

void queue_event_with_file(struct queue *queue, struct event event, int fd)
{
    struct job *job = job_new(send_file, sizeof(struct file_job));
    *(struct file_job *)(void *)job->payload = (struct file_job){event, fd};
    queue_add(queue, job, true);
}

void queue_close(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->closed = true;
    pthread_cond_signal(&queue->news);
    pthread_mutex_unlock(&queue->lock);
}

struct batch queue_take_all(struct queue *queue, uint64_t shortest_wait_ns, uint64_t longest_wait_ns)
{
    uint64_t start = clock_now();
    pthread_mutex_lock(&queue->lock);
    for (int cause = 0; !queue->closed && !cause;) {
        struct timespec deadline =
            clock_to_timespec(start + (queue->is_urgent ? shortest_wait_ns : longest_wait_ns));
        cause = pthread_cond_timedwait(&queue->news, &queue->lock, &deadline);
    }
    struct batch batch = {queue->first, queue->is_urgent, queue->closed};
    queue->first = queue->last = NULL;
    queue->bytes = 0;
    queue->is_urgent = false;
    pthread_mutex_unlock(&queue->lock);
    return batch;
}
