#include "tracer/send/reporter.h"

#include "base/clock.h"
#include "base/memory.h"

#include <stdatomic.h>
#include <stdlib.h>

/* Working in batches wakes this thread and the view far less often than the host is sampled. After urgent
 * news the batches start short, since more usually follows. */
#define SHORTEST_BATCH (20 * MILLISECOND)
#define LONGEST_BATCH (200 * MILLISECOND)

static void report_losses(struct queue *queue, struct outbox *outbox)
{
    uint64_t lost = atomic_exchange(&queue->lost_samples, 0);
    if (lost)
        outbox_add(outbox, &(struct event){.type = EVENT_LOST, .time = clock_now(), .lost = {lost}}, NULL);
    static const char note[] =
        "mextop fell behind, so some calls are missing from the timeline and from the lists of "
        "slowest calls. The counts and times of the entries are still exact.";
    if (atomic_exchange(&queue->has_lost_calls, false) || outbox->has_lost_calls)
        outbox_add(outbox,
                   &(struct event){.type = EVENT_WARNING, .tail_size = sizeof note, .time = clock_now()},
                   note);
    outbox->has_lost_calls = false;
}

void reporter_run(struct queue *queue, struct outbox *outbox)
{
    uint64_t wait_ns = SHORTEST_BATCH;
    for (struct batch batch = {0}; !batch.is_last;) {
        batch = queue_take_all(queue, SHORTEST_BATCH, wait_ns);
        for (struct job *job = batch.first, *next; job; job = next) {
            next = job->next;
            job->run(job->payload, outbox);
            free(job);
        }
        outbox_send(outbox);
        queue->view_is_behind = outbox_is_crowded(outbox);
        if (!queue->view_is_behind || batch.is_last)
            report_losses(queue, outbox);
        wait_ns =
            batch.was_urgent || outbox->size ? SHORTEST_BATCH : MIN(wait_ns + wait_ns / 2, LONGEST_BATCH);
    }
}

void reporter_finish(struct outbox *outbox)
{
    outbox_add(outbox, &(struct event){.type = EVENT_ENDED, .time = clock_now()}, NULL);
    outbox_send_all(outbox);
}
