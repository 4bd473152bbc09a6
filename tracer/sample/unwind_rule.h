/* A rule says how to get from a frame to its caller's. libunwind works it out once for each address, and
 * applying it then takes a few additions and reads. */
#pragma once

#include "tracer/sample/stack.h"

/* The registers are indexed by their numbers in unwind tables. */
struct frame_registers {
    uint64_t values[ARCH_DWARF_REGISTERS];
    uint32_t known; /* This has a bit for each register. */
};

typedef bool stack_reader(void *context, remote_address address, uint64_t *word);

enum unwind_step {
    STEP_FAILED,
    STEP_TO_CALLER,
    STEP_OUT_OF_SIGNAL, /* The next frame was interrupted by a signal, and made no call. */
    STEP_OUTERMOST,     /* The table says that there is no caller. */
    STEP_NEVER_CALLED,  /* The frame is only a return address that makecontext planted. */
};

struct unwind_rules;

struct unwind_rules *unwind_rules_new(void);
void unwind_rules_free(struct unwind_rules *rules);

/* Turns `frame` into its caller's. If `is_caller`, its pc must lie inside the call instruction. */
enum unwind_step unwind_rules_step(struct unwind_rules *rules, const struct layout *layout,
                                   struct frame_registers *frame, bool is_caller, stack_reader *read,
                                   void *context);
