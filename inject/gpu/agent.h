/* The GPU agent's files share these declarations. The agent is plain C on libc and prints nothing. It never
 * frees its own state, since CUPTI's threads call it while the process exits. It holds no lock across a call
 * of CUPTI. */
#pragma once

#include "base/clock.h"
#include "inject/gpu/cupti.h"
#include "wire/gpu.h"

#include <stdbool.h>

extern struct cupti cupti;

/* link.c keeps the socket, and a bounded queue in front of it. It waits only when it is given a time. */
bool link_open(const char *name, char *candidates, size_t size);
void link_close(void);

/* Returns false in a forked child too. */
bool link_is_open(void);

/* `name` may be NULL. */
void link_send(struct gpu_message message, const char *name);
void link_send_text(struct gpu_message message, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Sends until the socket has taken nothing for that long. With `rests`, it sends and waits for just that
 * long, and returns false as soon as mextop has gone or asked to stop. */
bool link_push(uint64_t wait_ns, bool rests);

/* records.c turns CUPTI's records into messages. */
void records_match_clocks(void);
void records_give_buffer(uint8_t **buffer, size_t *size, size_t *most_records);
void records_take_buffer(void *context, uint32_t stream, uint8_t *buffer, size_t size, size_t used);
bool records_have_begun(void);

/* Leaves out the work from before now, which belongs to an earlier attach. */
void records_start_afresh(void);

/* Tells whether no kernel or copy has come for a while. It says so only once in that while. */
bool records_are_overdue(void);

/* library.c loads CUPTI. This fills `cupti` and returns the file's path, or tells mextop why it cannot. */
const char *library_load(char *candidates);

/* Tells whether CUPTI was in the process before the agent looked for it. */
bool library_is_the_hosts(void);

/* waits.c has the subscriber called around each API call that waits for the GPU. */
void waits_subscribe(void *subscriber);
bool waits_include(uint32_t domain, uint32_t id);

/* finalizer.c takes over the subscription when tracing has stopped. It shuts CUPTI down at the end of the
 * host's next API call, or else unsubscribes and tells mextop why. */
void finalizer_note_thread(uint32_t tid);
void finalizer_watch(void *subscriber); /* Call this before the records stop, so that no thread is missed. */
void finalizer_begin(void *subscriber);
void finalizer_see_call(bool may_finalize);
void finalizer_cancel(void);
