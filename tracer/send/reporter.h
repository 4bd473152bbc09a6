/* The reporter runs beside the wait loop, on the tracer's main thread. It does the slow work that no traced
 * thread may wait for. */
#pragma once

#include "tracer/send/queue.h"

/* Does the queued jobs, and returns when the queue is closed and empty. */
void reporter_run(struct queue *queue, struct outbox *outbox);

/* Tells the view that profiling is over, and waits until it has everything. */
void reporter_finish(struct outbox *outbox);
