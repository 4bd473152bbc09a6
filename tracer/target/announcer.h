/* The announcer tells the view of each module before an event refers to it. Its state belongs to the reporter
 * thread, so the type is opaque. */
#pragma once

#include "tracer/send/queue.h"
#include "tracer/target/module.h"

struct announcer;

struct announcer *announcer_new(void);
void announcer_free(struct announcer *announcer);

/* The reporter thread calls this. It does nothing if the view knows the module as it is now. */
void announcer_send(struct announcer *announcer, struct outbox *outbox, const struct module *module);

/* The wait loop calls this, to have the reporter thread do the same. */
void announcer_send_later(struct announcer *announcer, struct queue *queue, const struct module *module);

/* The wait loop tells of a provisional entry at its first call. The reporter calls this if it meets one on a
 * stack. */
void announcer_send_entry(struct announcer *announcer, struct outbox *outbox, const struct entry *entry,
                          enum probe_kind probes);
