/* The layout of what the tracer places in a host, shared by the tracer and the code that runs there.
 * A later mextop takes over what an earlier one left, so any change here needs a new ARENA_MAGIC.
 *
 * An arena is executable memory within a jump's reach of the patched code. It starts with the common code
 * of stub.S and is otherwise slots. A slot serves one patch: a descriptor, a few instructions that lead to
 * the common code, then the instructions that the patch displaced and a jump back. */
#pragma once

#define ARENA_MAGIC 0x3130706f7478656d
#define ARENA_SIZE 0x10000
#define ARENA_FIRST_SLOT 0x400

#define SLOT_SIZE 0xc0
#define SLOT_PROLOGUE 0x30 /* pushes r11 and rax, and enters the common code with the slot in r11 */
#define SLOT_PASS 0x3f     /* pops them, and falls into... */
#define SLOT_MOVED 0x42    /* ...the displaced instructions */
#define SLOT_ROLE 0x08

#define ROLE_LOADER 1 /* the dynamic loader's rendezvous */
#define ROLE_EXEC 2   /* execve */
#define ROLE_ENTRY 3
#define ROLE_LONGJMP 4
#define ROLE_CATCH 5  /* __cxa_begin_catch */
#define ROLE_RETURN 6 /* where an entry returns to */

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

_Static_assert(offsetof(struct slot_descriptor, role) == SLOT_ROLE, "stub.S reads it");
_Static_assert(sizeof(struct slot_descriptor) <= SLOT_PROLOGUE, "code follows it");

/* Labels in stub.S. */
extern const uint8_t stub_gadget[], stub_gadget_called[], stub_gadget_end[];
extern const uint8_t stub_arena[], stub_notify[], stub_notified[], stub_arena_end[];

#endif
