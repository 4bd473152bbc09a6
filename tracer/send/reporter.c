#include "tracer/send/reporter.h"

#include "base/clock.h"

#include <stdatomic.h>
#include <stdlib.h>

/* Working in batches wakes this thread and the view far less often than the host is sampled. */
#define BATCH_INTERVAL (25 * MILLISECOND)

static void report_losses(struct queue *queue, struct outbox *outbox)
{
    uint64_t lost = atomic_exchange(&queue->lost_samples, 0);
    if (lost)
        outbox_add(outbox, &(struct event){.type = EVENT_LOST, .time = clock_now(), .lost = {lost}}, NULL);
}

void reporter_run(struct queue *queue, struct outbox *outbox)
{
    for (bool closed = false; !closed;) {
        for (struct job *job = queue_take_all(queue, BATCH_INTERVAL, &closed), *next; job; job = next) {
            next = job->next;
            job->run(job->payload, outbox);
            free(job);
        }
        outbox_send(outbox);
        queue->view_is_behind = outbox_is_crowded(outbox);
        if (!queue->view_is_behind || closed)
            report_losses(queue, outbox);
    }
}

void reporter_finish(struct outbox *outbox)
{
    outbox_add(outbox, &(struct event){.type = EVENT_ENDED, .time = clock_now()}, NULL);
    outbox_send_all(outbox);
}
