/* What the GPU agent's files share. It is plain C on libc, prints nothing, and never frees its own state,
 * since CUPTI's threads call it while the process exits. No lock of ours is held across a call of CUPTI's. */
#pragma once

#include "base/clock.h"
#include "inject/gpu/cupti.h"
#include "wire/gpu.h"

#include <stdbool.h>

extern struct cupti cupti;

/* link.c: the socket, and a bounded queue before it. Nothing here waits unless it is given a time. */
bool link_open(const char *name, char *candidates, size_t size);
void link_close(void);

/* False in a forked child too. */
bool link_is_open(void);

/* `name` may be NULL. */
void link_send(struct gpu_message message, const char *name);
void link_send_text(struct gpu_message message, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Sends until the socket has taken nothing for that long. With `rests`, it sends and waits for just that
 * long, and returns false as soon as mextop has gone or asked to stop. */
bool link_push(uint64_t wait_ns, bool rests);

/* records.c */
void records_match_clocks(void);
void records_give_buffer(uint8_t **buffer, size_t *size, size_t *most_records);
void records_take_buffer(void *context, uint32_t stream, uint8_t *buffer, size_t size, size_t used);
bool records_have_begun(void);

/* Work from before now is an earlier attach's, and is left out. */
void records_start_afresh(void);

/* Whether no kernel or copy has come for a while. It says so only once in that while. */
bool records_are_overdue(void);

/* library.c: fills `cupti`, and returns the file's path; or tells mextop why not. */
const char *library_load(char *candidates);
