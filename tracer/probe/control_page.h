/* The control page in a host tells its probes whether to count, to pass, or to ask the tracer. See
 * wire/stub.h. */
#pragma once

#include "tracer/probe/remote_syscall.h"

/* Maps the page unless it is there. Every probe that leads to the agent reads it, and so does the one on
 * dlsym. */
enum outcome control_page_prepare(struct thread *thread, struct error *error);

uint8_t control_page_state(const struct address_space *space);

/* Tells the probes where the agent and its memory lie. */
bool control_page_start_counting(const struct address_space *space, const struct control_page *control);

/* Makes the next call ask again. */
void control_page_reset(const struct address_space *space);

/* Makes the next dlsym of any name stop for us again. */
void control_page_forget_lookups(const struct address_space *space);

/* Makes calls pass uncounted, and those under way end unrecorded. */
void control_page_stop_counting(const struct address_space *space);
