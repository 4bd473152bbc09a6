/* This is the C side of heap_handler.S. */
#pragma once

#include "inject/arch/heap_handler_layout.h"
#include "wire/guarded.h"
#include "wire/shared_tables.h"
#include "wire/stub.h"

/* These are the registers' numbers in unwind tables. */
enum {
    ARCH_DWARF_FRAME_POINTER = 6,
    ARCH_DWARF_SP = 7,
    ARCH_DWARF_RETURN = 16,
};

/* heap_handler.S lays this out on the stack when a hooked function is entered. */
struct hooked_call {
    uint64_t arguments[6], float_argument, frame_pointer;
    const struct slot_descriptor *slot;
    uint64_t result, pushed_by_slot, return_address;
};

/* Calls the hooked function, and returns its result. --check may guard what a transparent call allocates, as
 * if the extension had called the function directly. It tells such a call by its return address, just above
 * which `call` lies. */
uint64_t HEAP_FORWARDER(const struct hooked_call *call, bool is_transparent);
extern const uint8_t after_transparent_call[];

/* heap_handler.S calls this. If it returns false, the call goes on by itself. */
bool agent_intercept(struct hooked_call *call, struct control_page *control);

/* Neighbouring blocks have chains in one cache line, so that the host's own frees stay cheap. */
static inline uint32_t heap_chain_of(uint64_t address)
{
    return (uint32_t)((address >> 4) + (address >> 24) * CHAIN_MIXER) & CHAIN_MASK;
}

_Static_assert(CHAIN_MASK == HEAP_CHAINS - 1 && LAST_THAT_FREES == HEAP_HOST_FREE &&
                   LAST_WITH_SHORTCUT == HEAP_HOST_VECTOR && GUARDED_BITS == GUARDED_HEAP_BITS &&
                   SLOT_FUNCTION == offsetof(struct slot_descriptor, entry) &&
                   CONTROL_HEAP == offsetof(struct control_page, heap) &&
                   HEAP_LOADER_AT == offsetof(struct heap_table, loader_start) &&
                   HEAP_CHAINS_AT == offsetof(struct heap_table, chains),
               "heap_handler.S reads these");
