/* With --check, the extension's blocks lie in the guarded heap: a range of addresses that is unmapped but for
 * the blocks themselves. Each has a slot of its own, and ends where the slot's mapped pages do.
 *
 *     | unmapped | canary, block, canary | unmapped |
 *     ^ slot                             ^ the middle of the slot
 *
 * Slots of one size form a class, so an address leads to its slot by arithmetic. The records of the slots
 * are in the host's private memory, which a fork copies along with the blocks. */
#pragma once

#include "wire/problem.h"

#include <stdbool.h>
#include <stddef.h>

enum {
    GUARDED_HEAP_BITS = 42, /* The range has this many bits, and is aligned to its size. */
    GUARDED_PAGE = 4096,
    GUARDED_CLASSES = 22, /* A slot of class N holds up to 2^N pages. */
    GUARDED_CLASS_BITS = 37,
    GUARDED_SLOT_BITS = 16, /* This is for the first class. */
    /* Each slot in use is a mapping, and a process may usually have 65,530. All classes together have a
     * little over twice the slots of the first. */
    GUARDED_MOST_SLOTS = 8192,
    GUARDED_FEWEST_SLOTS = 128,
    GUARDED_FURTHEST = 256 << 10, /* Code that gets this far out of a block is not going to stop. */
};

enum block_state {
    BLOCK_UNUSED,
    BLOCK_BUSY, /* A thread is changing or inspecting it. */
    BLOCK_LIVE,
    BLOCK_FREED,
};

/* The same record also describes an argument's data, which is not in the guarded heap. */
struct guarded_block {
    uint32_t state;
    uint8_t family, argument;
    uint8_t is_sealed, is_watched;

    /* The tracer writes these three too. */
    uint8_t reported_writes; /* This has a bit for each kind of problem, whose damage is then no news. */
    uint8_t is_opened;       /* Pages of the slot were made accessible, so that the host could go on. */
    uint16_t faults;

    uint32_t pages, next; /* This many pages are mapped. `next` links the freed slots of a class. */
    uint32_t origin, entry;
    uint64_t address;     /* The allocator returned this. */
    uint64_t start, size; /* The extension may touch these bytes. */
    uint64_t serial;
    uint64_t run; /* The stacks mean something only to the mextop that has this number. */
    struct short_stack allocated, freed;
};

static inline uint32_t guarded_slots_of_class(unsigned class)
{
    uint32_t wanted = GUARDED_MOST_SLOTS >> class,
             room = 1U << (GUARDED_CLASS_BITS - GUARDED_SLOT_BITS - class);
    wanted = wanted > GUARDED_FEWEST_SLOTS ? wanted : GUARDED_FEWEST_SLOTS;
    return wanted < room ? wanted : room;
}

static inline uint64_t guarded_slot_size(unsigned class)
{
    return UINT64_C(1) << (GUARDED_SLOT_BITS + class);
}

/* Faulty code may get this far from a slot's middle. The outermost pages always stay closed, so that nothing
 * runs on into the next slot. */
static inline uint64_t guarded_slot_reach(unsigned class)
{
    return guarded_slot_size(class) / 2 - GUARDED_PAGE;
}

struct guarded_slot {
    unsigned class;
    uint32_t index;
};

/* Returns the address at which the slot's mapped pages end. */
static inline uint64_t guarded_slot_middle(uint64_t heap, struct guarded_slot slot)
{
    return heap + ((uint64_t)slot.class << GUARDED_CLASS_BITS) + slot.index * guarded_slot_size(slot.class) +
           guarded_slot_size(slot.class) / 2;
}

/* The records of each class lie apart, after the last class. */
static inline uint64_t guarded_record_of(uint64_t heap, struct guarded_slot slot)
{
    return heap + ((uint64_t)GUARDED_CLASSES << GUARDED_CLASS_BITS) + ((uint64_t)slot.class << 30) +
           slot.index * sizeof(struct guarded_block);
}

/* Returns false if the address is in no slot. `heap` may be 0. */
static inline bool guarded_slot_at(uint64_t heap, uint64_t address, struct guarded_slot *slot)
{
    uint64_t offset = address - heap;
    if (!heap || offset >> GUARDED_CLASS_BITS >= GUARDED_CLASSES)
        return false;
    slot->class = (unsigned)(offset >> GUARDED_CLASS_BITS);
    slot->index = (uint32_t)(offset % (UINT64_C(1) << GUARDED_CLASS_BITS) / guarded_slot_size(slot->class));
    return slot->index < guarded_slots_of_class(slot->class);
}

/* Describes a problem with a block. `run` is the number of the present mextop. */
static inline void guarded_describe(const struct guarded_block *block, uint64_t run, uint64_t address,
                                    struct problem *problem)
{
    problem->family = block->family;
    problem->argument = block->argument;
    problem->offset = (int64_t)(address - block->start);
    problem->size = block->size;
    problem->serial = block->serial;
    /* An argument's number refers to its own call, though the code of an inner call may have touched it. */
    if (block->family == FAMILY_INPUT)
        problem->entry = block->entry;
    if (block->run == run)
        problem->allocated = block->allocated;
    if (block->run == run && block->state == BLOCK_FREED)
        problem->freed = block->freed;
}

/* No page can guard the bytes just before a block, or those up to its alignment. So the agent asks the tracer
 * to put the processor's watchpoints on some. It sends itself a signal, with this number in si_errno and the
 * request's address in si_value. */
#define WATCH_REQUEST_MARK 0x6d657874

struct watch_request {
    uint64_t block; /* This is the address of its record. */
    uint32_t count;
    uint8_t is_answered;
    struct wanted_watchpoint {
        uint64_t address;
        uint8_t size;
        uint8_t is_for_writes;
        uint8_t priority; /* It takes the place of none that has a higher one. */
    } wanted[5];
};
