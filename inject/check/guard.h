/* This allocates and frees the blocks of the guarded heap, which wire/guarded.h describes. It never waits
 * long for another thread, since that thread may have been left behind by a fork. */
#pragma once

#include "wire/check_table.h"
#include "wire/guarded.h"

/* The guarded heap starts here. This is 0 until its first block is made, and then never changes. */
extern uint64_t guard_heap;

/* Blocks from one stack have one origin. The first few of each get every check, whatever the budget. */
struct origin {
    uint32_t allocations, frees, watches;
    uint32_t suspicion; /* A canary was found damaged, so this many more blocks are to be watched first. */
};

struct guard_order {
    uint64_t size, alignment;
    bool is_zeroed;
    enum block_family family;
    uint32_t entry;
    struct short_stack stack;
};

/* Returns the record of the slot that the address lies in, or NULL if no block has ever been there. */
struct guarded_block *guard_block_at(uint64_t address);
struct origin *guard_origin_of(const struct guarded_block *block);

/* Tells whether the order is likely to be met. */
bool guard_has_room(const struct check_table *check, const struct guard_order *order);

/* Returns NULL if the block is not to be guarded. */
struct guarded_block *guard_allocate(struct check_table *check, const struct guard_order *order);

/* Says that the extension may touch only this part of a new block. What lies after it becomes a canary. */
void guard_narrow(struct guarded_block *block, uint64_t start, uint64_t size);

/* Makes the pages after a block accessible, and a freed block itself, so that the host can go on. */
void guard_open(struct guarded_block *block);

/* Makes a live block busy, so that no other thread frees it. Returns false if it is not live. */
bool guard_seize(struct guarded_block *block);
void guard_let_go(struct guarded_block *block);

/* Returns the address of the damage that is nearest to a seized block on one side, or 0, and mends it. */
uint64_t guard_mend_canary(const struct guarded_block *block, enum problem_kind side);

/* Frees a seized block. `check` is NULL if it need not become inaccessible. */
void guard_free(struct check_table *check, struct guarded_block *block);
