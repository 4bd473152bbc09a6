/* These describe a stack that is to be unwound, and the frames that are found in it. */
#pragma once

#include "tracer/arch/registers.h"
#include "tracer/target/layout.h"

/* Deeper stacks keep their innermost frames and count as truncated. */
#define MOST_FRAMES 1024

struct stack_view {
    struct layout *layout;
    registers registers;
    bool only_sp_and_pc; /* a blocked thread, which we do not stop */
    remote_address end;  /* where to stop, or 0 to go on to the outermost frame */
    bool ends_at_entry;  /* `end` holds the return address of a call */

    const uint8_t *copy; /* NULL to read a thread that is standing still */
    remote_address copy_start;
    size_t copy_size;
    pid_t tid;
    int memory;
};

struct native_frame {
    remote_address pc; /* inside the call instruction, for a caller */
    remote_address sp;
    bool interrupted; /* by a signal, whose handler the frames before it belong to */
};

struct native_stack {
    bool truncated, repaired;
    size_t count;
    struct native_frame frames[MOST_FRAMES]; /* innermost first */
};
