/* This is the layout of what the tracer places in a host. The tracer and the code that runs there share it. A
 * later mextop takes over what an earlier one left, so a change that moves code or fields needs a new
 * ARENA_MAGIC. Additions keep it, since a guarded heap is taken over only from arenas with today's number.
 *
 * An arena is executable memory within a jump's reach of the patched code. It starts with the common code of
 * inject/arch/stub.S, and the rest is slots. A slot serves one patch. It has a descriptor, a few instructions
 * that lead to the common code, then the instructions that the patch displaced and a jump back. */
#pragma once

#define ARENA_MAGIC 0x3430706f7478656d
/* Only the top byte changes. The slots of older arenas have the same descriptors, but their code differs. */
#define OLDEST_ARENA_MAGIC 0x3230706f7478656d
#define ARENA_SIZE 0x10000
#define ARENA_CONTROL 0x08  /* This word holds the address of the control page, or 0. */
#define ARENA_GUARDING 0x10 /* A struct guarding lies here. */
#define ARENA_FIRST_SLOT 0x4c0

#define SLOT_SIZE 0xc0
/* The code here saves two registers, and enters the common code with the slot's address. */
#define SLOT_PROLOGUE 0x30
#define SLOT_PASS 0x3f  /* The code here restores them, and falls through to SLOT_MOVED. */
#define SLOT_MOVED 0x42 /* The displaced instructions start here. */
#define SLOT_ROLE 0x08
#define SLOT_STACK_ARGUMENTS 0x14
#define SLOT_IGNORED 0x18
#define SLOT_ASKING 0x2e
#define MOST_STACK_ARGUMENTS 64

/* The wrapper saves the arguments, the slot and later the result, this many words above the return address
 * that it pushes. */
#define WRAPPER_ARGUMENTS (1 + MOST_STACK_ARGUMENTS)
#define WRAPPER_SLOT (WRAPPER_ARGUMENTS + 7)
#define WRAPPER_RESULT (WRAPPER_ARGUMENTS + 9)
#define WRAPPER_RETURN_ADDRESS (WRAPPER_RESULT + 2) /* The wrapper's own lies here. */

#define ROLE_LOADER 1 /* The dynamic loader calls this function whenever its list of modules changes. */
#define ROLE_EXEC 2   /* The patch is on execve. */
#define ROLE_ENTRY 3
#define ROLE_LONGJMP 4
#define ROLE_CATCH 5       /* The patch is on __cxa_begin_catch. */
#define ROLE_RETURN 6      /* An entry returns to this place. */
#define ROLE_UNCONFIRMED 7 /* This becomes ROLE_ENTRY once the tracer has seen a call that counts. */
#define ROLE_LOOKUP 8      /* The patch is on dlsym, in a host that looks its routines up by name. */
#define ROLE_REGISTER 9    /* Extensions register their routines with the host through this function. */
#define ROLE_HEAP 10       /* The function allocates or frees memory. */
#define ROLE_ERROR 11      /* An entry reports an error through this function, and then returns. */
#define ROLE_IDLE 12       /* The patch only passes calls on. */

/* agent_enter tells the wrapper to do one of these with a call. */
#define CALL_PASS 0
#define CALL_WRAP 1
#define CALL_ASK 2

/* The control page says what a probe does. The kernel wipes it in a forked child, so that the child asks for
 * a channel of its own. In any state but the two below, a probe asks the tracer. */
#define CONTROL_STATE 0x00
#define CONTROL_HANDLER 0x08
#define CONTROL_LOOKUPS 0x800 /* The hashes of the names that the tracer has been told of start here. */
#define LOOKUP_COUNT 256
#define STATE_COUNTING 1
#define STATE_PASSING 2

/* The tracer's answer to an entry that asks lies at the thread's stack pointer, with these offsets. */
#define ANSWER_PATH 0x00
#define ANSWER_DLOPEN 0x38
#define ANSWER_ERRNO 0x40
#define ANSWER_HAS_XSAVE 0x48
#define ANSWER_GIVEN 0x49
#define ANSWER_SIZE 0x50
#define ASKING_SCRATCH 0x40
#define ASKING_ROLE (ANSWER_SIZE + ASKING_SCRATCH - 1)

/* Both the agent and the channel come as files in memory of this name. */
#define STUB_FILE_NAME "mextop"
#define STUB_FILE_PATH "/memfd:" STUB_FILE_NAME
/* An attach looks for the agents that an earlier mextop left, so a change to what they share with the tracer
 * needs new names here. */
#define AGENT_HANDLER mextop_agent_05
#define FULL_AGENT_HANDLER mextop_deep_agent_04
/* This variable holds its own address once dlopen has finished with the agent. A half-mapped copy may show
 * any bytes of its file there, so a plain flag would not do. */
#define AGENT_LOADED mextop_loaded
#define HEAP_FORWARDER mextop_forward /* This function calls the hooked one, so it is the next frame out. */

/* The code for a remote system call goes this far before the end of a page of code. */
#define GADGET_ROOM 48

#ifndef __ASSEMBLER__

#include "wire/call_keys.h"
#include "wire/parts.h"

#include <stddef.h>
#include <stdint.h>

/* An entry of some hosts returns even when it has failed, and says so by its result. */
enum call_failure {
    FAILS_BY_LEAVING,
    FAILS_WITH_NULL,
    FAILS_WITH_NEGATIVE
};

static inline int call_has_failed(enum call_failure failure, uint64_t result)
{
    return failure == FAILS_WITH_NULL ? !result : failure == FAILS_WITH_NEGATIVE && (int32_t)result < 0;
}

struct slot_descriptor {
    uint64_t site;
    uint8_t role;
    uint8_t patch_size;
    uint8_t original[6];
    uint32_t entry; /* This is the entry's index in the channel, or for ROLE_HEAP an enum heap_function. */
    uint32_t stack_arguments;
    /* Calls from this range do not count. The range may wrap around. The loader's slot has the address of
     * the loader's state in its place, or 0. */
    uint64_t ignored_start, ignored_end;
    uint8_t is_lasting; /* The function may be given a guarded block, so its patch outlasts mextop. */
    uint8_t failure;
    struct key_recipe key; /* A dispatcher has this in place of an entry. */
    uint16_t asking;       /* stub_ask lies this far before the slot. */
};

/* Only the agent can free a block of the guarded heap. So once a process has one, its lasting patches lead to
 * that agent whatever the control page says, in forked children too. */
struct guarding {
    uint64_t handler, heap;
    uint8_t is_set; /* This is written last, and by itself. */
};

static inline int slot_ignores(const struct slot_descriptor *slot, uint64_t caller)
{
    return caller - slot->ignored_start < slot->ignored_end - slot->ignored_start;
}

struct control_page {
    uint8_t state; /* This is written last, and by itself. */
    uint64_t handler, channel, clock_gettime;
    /* A time-stamp cycle lasts this many 2^-32 ns. It is 0 if that counter is not to be used. */
    uint64_t cycle_ns;
    uint64_t tables, heap; /* These are the addresses of the shared tables and of their heap, or 0. */
    uint64_t main_stack_top;
    /* Each part is mapped up to here. These are kept out of the shared memory, where a stray pointer might
     * change them. */
    uint64_t part_ends[BANK_COUNT][PART_COUNT];
    uint32_t is_growing;       /* A thread is making one of the parts larger. */
    const uint64_t *call_keys; /* This is the dispatchers' table, or NULL. */
};

struct stub_answer {
    char path[ANSWER_DLOPEN]; /* This names the agent's file, or the GPU agent's socket. */
    uint64_t dlopen; /* The thread calls this function on `path`. It is 0 if there is nothing to do. */
    uint64_t errno_location;
    uint8_t has_xsave;
    uint8_t given;
};

_Static_assert(offsetof(struct slot_descriptor, ignored_start) == SLOT_IGNORED, "stub.S reads it");
_Static_assert(offsetof(struct slot_descriptor, asking) == SLOT_ASKING, "the agent reads it");
_Static_assert(offsetof(struct control_page, handler) == CONTROL_HANDLER, "stub.S reads it");
_Static_assert(offsetof(struct stub_answer, given) == ANSWER_GIVEN, "stub.S reads it");
_Static_assert(offsetof(struct slot_descriptor, stack_arguments) == SLOT_STACK_ARGUMENTS,
               "the agent reads it");
_Static_assert(offsetof(struct slot_descriptor, role) == SLOT_ROLE, "stub.S reads it");
_Static_assert(sizeof(struct control_page) <= CONTROL_LOOKUPS, "the hashes follow it");
_Static_assert(sizeof(struct slot_descriptor) <= SLOT_PROLOGUE, "code follows it");

/* These are labels in inject/arch/stub.S. */
extern const uint8_t stub_gadget[], stub_gadget_called[], stub_gadget_end[];
extern const uint8_t stub_arena[], stub_count[], stub_ask[], stub_lasting[], stub_lookup[], stub_loader[],
    stub_notify[], stub_notified[], stub_arena_end[];
extern const uint8_t stub_finish[], stub_finished[];

/* inject/images.S embeds the agents' files under these names. */
extern const uint8_t agent_image[], agent_image_end[], full_agent_image[], full_agent_image_end[];

#endif
