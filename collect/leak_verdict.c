#include "collect/leak_verdict.h"

#include "base/memory.h"

enum {
    CALLS_TO_FILL_A_TABLE = 100 /* Growth over fewer calls than this may be a table that was filling. */
};

void live_blocks_add(struct live_blocks *blocks, uint64_t number, uint64_t size)
{
    blocks->bytes += size;
    blocks->oldest = blocks->call_count ? MIN(blocks->oldest, number) : number;
    if (number != blocks->newest)
        blocks->second_newest = MAX(blocks->second_newest, MIN(blocks->newest, number));
    blocks->newest = MAX(blocks->newest, number);
    unsigned at = 0;
    while (at < blocks->call_count && blocks->calls[at] != number)
        at++;
    if (at == blocks->call_count && at < HEAP_CALLS_FOR_GROWTH)
        blocks->calls[blocks->call_count++] = number;
}

/* A ring or a replaced buffer frees its oldest block after about as many calls as it did before. */
static bool keeps_the_old(const struct heap_site *site, const struct live_blocks *blocks)
{
    return !site->longest_stay || site->live_allocations * 4 > site->allocations * 3 ||
           (blocks->newest - blocks->oldest) / 2 > site->longest_stay;
}

/* What is set up once may happen to be set up in a call that fails, or on the way to its error. Such a stack
 * has kept nothing since, and is not seen to free its blocks in calls that return. */
static bool may_be_set_up_once(const struct heap_site *site, const struct leak_evidence *evidence)
{
    return evidence->failed.call_count == 1 && evidence->failed.oldest == CALL_NUMBER(site->first_call) &&
           evidence->last_has_failed;
}

enum heap_verdict leak_verdict_of(const struct heap_site *site, const struct leak_evidence *evidence,
                                  uint64_t calls)
{
    const struct live_blocks *returned = &evidence->returned, *failed = &evidence->failed;
    /* Where blocks are replaced, the newest may only be waiting for its turn. */
    uint64_t newest = site->longest_stay ? returned->second_newest : returned->newest;
    if (returned->call_count >= HEAP_CALLS_FOR_GROWTH && keeps_the_old(site, returned))
        return newest * 2 > calls || newest - returned->oldest >= MAX(CALLS_TO_FILL_A_TABLE, calls / 10)
                   ? HEAP_GROWS
                   : HEAP_SETTLED;
    if (returned->call_count < HEAP_CALLS_FOR_GROWTH && failed->call_count &&
        (!site->longest_stay || (failed->call_count > 1 && keeps_the_old(site, failed))) &&
        !may_be_set_up_once(site, evidence))
        return HEAP_LOST_ON_ERROR;
    return returned->call_count || failed->call_count ? HEAP_CACHE
           : site->live_allocations                   ? HEAP_IN_USE
                                                      : HEAP_FREED;
}
