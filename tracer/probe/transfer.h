/* This works out what is left of a system call that was moving bytes when a stop cut it short. */
#pragma once

#include "tracer/arch/stubs.h"
#include "tracer/target/tracees.h"

/* `values` are the registers as the call returns. Puts the rest into the arguments of `next` and into the
 * frame. Returns how many bytes of the frame are in use, or 0 if the call is not to be continued. */
size_t transfer_find_rest(const struct thread *thread, const registers *values, registers *next,
                          struct detour_frame *frame);

/* Points the arguments at the frame, which is to lie at the stack pointer of `next`. */
void transfer_place_rest(const registers *values, registers *next, struct detour_frame *frame);
