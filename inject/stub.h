/* The layout of what the tracer places in a host, shared by the tracer and the code that runs there.
 * A later mextop takes over what an earlier one left, so any change here needs a new ARENA_MAGIC.
 *
 * An arena is executable memory within a jump's reach of the patched code. It starts with the common code
 * of stub.S and is otherwise slots. A slot serves one patch: a descriptor, a few instructions that lead to
 * the common code, then the instructions that the patch displaced and a jump back. */
#pragma once

#define ARENA_MAGIC 0x3130706f7478656d
#define ARENA_SIZE 0x10000
#define ARENA_CONTROL 0x08 /* holds the address of the control page, or 0 */
#define ARENA_FIRST_SLOT 0x400

#define SLOT_SIZE 0xc0
#define SLOT_PROLOGUE 0x30 /* pushes r11 and rax, and enters the common code with the slot in r11 */
#define SLOT_PASS 0x3f     /* pops them, and falls into... */
#define SLOT_MOVED 0x42    /* ...the displaced instructions */
#define SLOT_ROLE 0x08
#define SLOT_STACK_ARGUMENTS 0x14
#define MOST_STACK_ARGUMENTS 64

#define ROLE_LOADER 1 /* the dynamic loader's rendezvous */
#define ROLE_EXEC 2   /* execve */
#define ROLE_ENTRY 3
#define ROLE_LONGJMP 4
#define ROLE_CATCH 5  /* __cxa_begin_catch */
#define ROLE_RETURN 6 /* where an entry returns to */

/* The control page says what a probe does. The kernel wipes it in a forked child, which so asks for a
 * channel of its own. Any other state than these two means: ask the tracer. */
#define CONTROL_STATE 0x00
#define CONTROL_HANDLER 0x08
#define STATE_COUNTING 1
#define STATE_PASSING 2

/* The tracer's answer to an entry that asks, at the thread's stack pointer. */
#define ANSWER_PATH 0x00
#define ANSWER_DLOPEN 0x38
#define ANSWER_ERRNO 0x40
#define ANSWER_HAS_XSAVE 0x48
#define ANSWER_GIVEN 0x49
#define ANSWER_SIZE 0x50

/* Both the agent and the channel come as files in memory of this name. */
#define STUB_FILE_NAME "mextop"
#define AGENT_HANDLER mextop_agent_01

/* The syscall gadget's place: this far before the end of a page of code. */
#define GADGET_ROOM 48

#ifndef __ASSEMBLER__

#include <stddef.h>
#include <stdint.h>

struct slot_descriptor {
    uint64_t site;
    uint8_t role;
    uint8_t patch_size;
    uint8_t original[6];
    uint32_t entry; /* index in the channel */
    uint32_t stack_arguments;
    uint64_t module_start, module_end; /* a caller in here makes no call */
};

struct control_page {
    uint8_t state; /* written last, and alone */
    uint64_t handler, channel, clock_gettime;
    uint64_t
        cycle_ns; /* nanoseconds for each time-stamp cycle, times 2^32; 0 if that counter is not to be used */
};

struct stub_answer {
    char path[ANSWER_DLOPEN]; /* of the agent */
    uint64_t dlopen;          /* 0 if there is nothing to load */
    uint64_t errno_location;
    uint8_t has_xsave;
    uint8_t given;
};

_Static_assert(offsetof(struct control_page, handler) == CONTROL_HANDLER, "stub.S reads it");
_Static_assert(offsetof(struct stub_answer, given) == ANSWER_GIVEN, "stub.S reads it");
_Static_assert(offsetof(struct slot_descriptor, stack_arguments) == SLOT_STACK_ARGUMENTS,
               "the agent reads it");
_Static_assert(offsetof(struct slot_descriptor, role) == SLOT_ROLE, "stub.S reads it");
_Static_assert(sizeof(struct slot_descriptor) <= SLOT_PROLOGUE, "code follows it");

/* Labels in stub.S. */
extern const uint8_t stub_gadget[], stub_gadget_called[], stub_gadget_end[];
extern const uint8_t stub_arena[], stub_count[], stub_notify[], stub_notified[], stub_arena_end[];
extern const uint8_t stub_finish[], stub_finished[];

/* The agent's file, from agent_image.S. */
extern const uint8_t agent_image[], agent_image_end[];

#endif
