/* This works out why a thread has crashed, from its signal, its registers and its stack. */
#pragma once

#include "tracer/sample/stack.h"
#include "tracer/target/tracees.h"

struct crash_scene {
    const struct thread *thread;
    const siginfo_t *info;
    const struct native_stack *stack;
    size_t first; /* This frame took the signal. Any before it are a handler's. */
    const char *message;
};

/* Returns what libc said before it aborted, or "". The caller frees it. */
char *crash_abort_message(const struct address_space *space);

/* Sets the cause, and what goes with it. */
void crash_find_cause(const struct crash_scene *scene, struct crash_facts *facts);
