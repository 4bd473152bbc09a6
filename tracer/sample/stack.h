/* These describe a stack that is to be unwound, and the frames that are found in it. */
#pragma once

#include "tracer/arch/registers.h"
#include "tracer/target/layout.h"

/* Deeper stacks keep their innermost frames and count as truncated. */
#define MOST_FRAMES 1024

struct stack_view {
    struct layout *layout;
    registers registers;
    bool only_sp_and_pc;   /* The thread is blocked, and we do not stop it. */
    remote_address end;    /* The walk stops here, or at the outermost frame if this is 0. */
    bool ends_at_entry;    /* The return address of a call lies at `end`. */
    remote_address enough; /* Unless this is 0, the frames above it are not needed. */

    const uint8_t *copy; /* If this is NULL, the stack is read from a thread that is standing still. */
    remote_address copy_start;
    size_t copy_size;
    bool copies_inner_part; /* The rest is left out on purpose, since the thread is in no call. */
    pid_t tid;
    int memory;
    bool is_stopped;        /* The thread waits for the walk, and ptrace can read its stack. */
    bool is_read_by_ptrace; /* No quicker way is tried first. */
};

struct native_frame {
    remote_address pc; /* For a caller, this lies inside the call instruction. */
    remote_address sp;
    bool interrupted; /* A signal struck here, and the frames before this one belong to its handler. */
};

/* A walk may start from this point instead of the view's registers. */
struct resume_point {
    remote_address pc, sp;
    remote_address frame_pointer; /* This is 0 if it is not known. */
};

struct native_stack {
    struct resume_point beyond_entry; /* The walk ended at an entry, and could go on from here. */
    bool truncated, repaired;
    bool is_glimpse;      /* Only its inner part was copied, and the walk got to the end of that. */
    bool is_of_coroutine; /* It ends where makecontext began it, and not in the thread's own stack. */
    size_t count;
    struct native_frame frames[MOST_FRAMES]; /* The innermost comes first. */
};
