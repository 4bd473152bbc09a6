#include "inject/check/damage.h"

#include "inject/check/problems.h"

enum {
    RECENT = 256,
    WATCHES_FOR_A_SUSPECT = 8,
};

/* Results outlive their call, and some are never freed. */
static struct guarded_block *recent[RECENT];
static uint64_t noted, inspected;

void damage_note_new_block(struct guarded_block *block)
{
    recent[CHANNEL_ADD(noted, 1) % RECENT] = block;
}

/* The block must have been seized. */
static void inspect(struct shared_tables *tables, struct guarded_block *block)
{
    for (enum problem_kind side = PROBLEM_OVERFLOW; side <= PROBLEM_UNDERFLOW; side++) {
        uint64_t address = guard_mend_canary(block, side);
        if (!address || block->reported_writes >> side & 1)
            continue;
        guard_origin_of(block)->suspicion = WATCHES_FOR_A_SUSPECT;
        struct problem problem = {side, ACTION_UNSEEN_WRITE,
                                  .entry = block->run == tables->check.run ? block->entry : 0};
        problem_report_about(tables, problem, block, address, NULL);
    }
}

void damage_inspect_recent(struct shared_tables *tables)
{
    uint64_t end = CHANNEL_READ(noted), first = __atomic_exchange_n(&inspected, end, __ATOMIC_RELAXED);
    for (uint64_t i = end - first > RECENT ? end - RECENT : first; i < end; i++) {
        struct guarded_block *block = recent[i % RECENT];
        if (block && CHANNEL_READ(block->state) == BLOCK_LIVE && guard_seize(block)) {
            inspect(tables, block);
            guard_let_go(block);
        }
    }
}

void damage_inspect_and_free(struct shared_tables *tables, struct guarded_block *block,
                             const struct short_stack *stack)
{
    if (!guard_seize(block))
        return;
    if (tables)
        inspect(tables, block);
    if (tables && stack)
        block->freed = *stack;
    else
        block->freed.frames[0] = 0;
    guard_free(tables && stack && !tables->check.has_lost_tracer ? &tables->check : NULL, block);
}
