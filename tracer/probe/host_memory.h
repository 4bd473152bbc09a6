/* This maps memory of ours into a host: far from the host's own, and between inaccessible pages. See
 * wire/parts.h. */
#pragma once

#include "tracer/probe/remote_syscall.h"

#define TRY_TRAPS "; --probes trap needs none"
#define NO_ADDRESS_SPACE "there is no address space (ulimit -v) for the call agent's counters" TRY_TRAPS

/* Maps a page for the control page, where the banks that follow it are free too. */
enum outcome host_memory_map_page(struct thread *thread, remote_address *page, struct error *error);

/* Maps the parts that the options need into the bank that is not in use, and notes in `control` where they
 * lie. `file` is our descriptor of the host's file, and `number` the host's own. */
enum outcome host_memory_map_parts(struct thread *thread, const struct tracer_options *options, int file,
                                   int number, struct control_page *control, const char **reason);

/* Returns where the guarded heap can start, or 0. Nothing is mapped there. */
remote_address host_memory_place_guarded_heap(pid_t tid);
