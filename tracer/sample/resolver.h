/* The resolver turns a raw sample into an event: it unwinds the stack, and works out which call the sample
 * belongs to. Its state belongs to the reporter thread, so the type is opaque. */
#pragma once

#include "tracer/sample/raw_sample.h"
#include "tracer/target/announcer.h"

struct resolver;

struct resolver *resolver_new(struct queue *queue, struct outbox *outbox, struct announcer *announcer,
                              enum probe_kind probes);
void resolver_free(struct resolver *resolver);

/* The wait loop calls this, to hand a copy of the sample to the reporter thread. */
void resolver_queue(struct resolver *resolver, const struct raw_sample *sample);
