/* This turns the stack of a thread that has done wrong into the frames of an event. */
#pragma once

#include "tracer/sample/capture.h"

/* Leaves out our own frames, and tells the view of the others' modules. `frames` needs room for them all. */
size_t fault_frames(struct tracees *tracees, const struct thread *thread, const struct native_stack *stack,
                    size_t first, struct event_frame *frames);

/* Returns the call that the thread is in, or else the one that it may be working for. */
struct open_calls fault_call_of(const struct thread *thread);

/* This is the agent's record of a block, and where that lies in the host. */
struct found_block {
    remote_address record;
    struct guarded_block block;
};

/* Reports that the stack has touched an address in or near the block. */
void fault_report_problem(struct tracees *tracees, const struct thread *thread,
                          const struct native_stack *stack, const struct found_block *found,
                          remote_address address, bool is_write);
