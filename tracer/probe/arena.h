/* An arena is executable memory of ours in the host (see wire/stub.h). It is never unmapped, since a thread
 * may be running in it. A later attach finds it and uses it again. */
#pragma once

#include "tracer/probe/remote_syscall.h"

/* Takes a slot within a jump's reach of `site`. It may map another arena, by a remote system call on the
 * thread. */
enum outcome arena_take_slot(struct thread *thread, remote_address site, uint8_t patch_size,
                             remote_address *slot, struct error *error);

/* Tells every arena where the control page is. */
void arena_set_control(struct address_space *space, remote_address control);

/* Returns how much of the gap below the main stack must stay free. */
uint64_t arena_room_for_stack(pid_t tid);
