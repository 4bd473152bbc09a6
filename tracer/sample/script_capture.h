/* This adds the script stack to a sample of an interpreter's thread, while that thread stands still. */
#pragma once

#include "tracer/sample/raw_sample.h"
#include "tracer/target/tracees.h"

struct script_capture {
    struct string_pool strings; /* Queued samples point into this. */
    uint64_t cost_ns;           /* The slowest reading since this was cleared took this long. */
    bool has_warned;
    struct page_cache cache;
    struct script_stack stack;
};

/* Tells whether the thread runs scripts that can be read. */
static inline bool thread_runs_scripts(const struct thread *thread)
{
    const struct script_state *script = &thread->process->space->script;
    return script->reader && (script->tid ? script->tid == thread->tid : thread->script.has_stack);
}

/* This also holds for a thread that has not been seen to run a script, but may be next. */
bool thread_may_run_scripts(const struct thread *thread);

/* Tells whether a thread that sleeps on a futex at this address waits for its host's global lock. */
bool script_capture_is_global_lock(const struct thread *thread, remote_address futex);

/* Says in the sample whether the thread works for another thread's script or call, as far as that is known.
 */
void script_capture_note_role(const struct thread *thread, struct raw_sample *sample);

/* The sample's script is valid until the next call. Its data is used as scratch space of `room` bytes. */
void script_capture_take(struct script_capture *capture, const struct tracees *tracees, struct thread *thread,
                         struct raw_sample *sample, size_t room);
