#include "inject/heap/blocks.h"

#include "inject/arch/machine.h"

#include <asm/unistd.h>

enum {
    /* This takes a second or so. The lock's holder may be this very thread, under a signal handler. */
    MOST_YIELDS = 1 << 21,
    SITES_WITH_WHOLE_STACKS = HEAP_SITES / 4 * 3,
};

/* An index may have been overwritten, and may then lead past what is mapped. */
static struct heap_site *site_at(struct heap_table *heap, uint32_t index)
{
    struct heap_site *site = &heap->sites[index % HEAP_SITES];
    return HAS_ROOM(PART_HEAP_SITES, site) ? site : heap->sites;
}

/* Returns 0, which ends a chain, for an index that cannot be a block's. */
static uint32_t checked(const struct heap_table *heap, uint32_t index)
{
    return index < HEAP_BLOCKS && HAS_ROOM(PART_HEAP_BLOCKS, &heap->blocks[index]) ? index : 0;
}

static bool take_lock(struct heap_table *heap, struct heap_lock *lock)
{
    for (unsigned tries = 0; RARELY(__atomic_exchange_n(&lock->is_held, true, __ATOMIC_ACQUIRE)); tries++) {
        if (tries > (CHANNEL_READ(heap->lost) ? 100 : MOST_YIELDS)) {
            CHANNEL_ADD(heap->lost, 1);
            return false;
        }
        arch_system_call(__NR_sched_yield, 0, 0, 0, 0);
    }
    return true;
}

static uint16_t *slot_of_site(struct heap_table *heap, uint64_t hash)
{
    uint16_t *slot = NULL;
    for (unsigned i = 0; i < 2 * HEAP_SITES; i++) {
        slot = &heap->site_slots[((hash >> 32) + i) % (2 * (uint64_t)HEAP_SITES)];
        uint16_t index = CHANNEL_READ(*slot);
        if (!index || site_at(heap, index - 1U)->hash == hash)
            break;
    }
    return slot;
}

static uint64_t hash_of(const struct walked_stack *stack, uint64_t call)
{
    uint64_t hash = call >> 48;
    for (uint32_t i = 0; i < stack->count; i++)
        hash = ((hash ^ hash >> 29) + stack->frames[i]) * UINT64_C(0x9e3779b97f4a7c15);
    return hash;
}

static void fill_site(struct shared_tables *tables, struct heap_site *site, const struct walked_stack *stack,
                      const struct heap_block *block)
{
    site->hash = hash_of(stack, block->call);
    site->entry = (uint32_t)(block->call >> 48);
    site->first_call = block->call;
    site->resource = (uint16_t)(block->address >> HEAP_RESOURCE_SHIFT);
    site->frame_count = (uint16_t)stack->count;
    for (uint32_t i = 0; i < stack->count; i++) {
        site->frames[i] = stack->frames[i];
        tables->is_in_use[(stack->frames[i] >> HEAP_ADDRESS_BITS) % LISTED_MODULE_IDS] = true;
    }
    CHANNEL_ADD(tables->modules_in_use, 1);
}

static bool find_site(struct shared_tables *tables, struct walked_stack *stack, struct heap_block *block)
{
    uint64_t call = block->call;
    struct heap_table *heap = &tables->heap;
    uint16_t index = CHANNEL_READ(*slot_of_site(heap, hash_of(stack, call)));
    /* Recursion makes endless stacks from few lines, so a table that is filling up takes shorter stacks. */
    if (RARELY(!index) && heap->site_count >= SITES_WITH_WHOLE_STACKS) {
        stack->count = stack->through_watched;
        index = CHANNEL_READ(*slot_of_site(heap, hash_of(stack, call)));
    }
    if (RARELY(!index) && take_lock(heap, &heap->site_lock)) {
        uint16_t *slot = slot_of_site(heap, hash_of(stack, call));
        uint32_t count = heap->site_count;
        if (!*slot && count < HEAP_SITES && MAKE_ROOM(PART_HEAP_SITES, &heap->sites[count])) {
            fill_site(tables, &heap->sites[count], stack, block);
            CHANNEL_WRITE(heap->site_count, count + 1);
            CHANNEL_WRITE(*slot, (uint16_t)(count + 1));
        }
        index = *slot;
        CHANNEL_ADD(heap->lost, !index);
        CHANNEL_WRITE(heap->site_lock.is_held, false);
    }
    block->site = (uint16_t)(site_at(heap, index - 1U) - heap->sites);
    return index;
}

static void count_live(struct heap_table *heap, const struct heap_block *block, uint64_t sign)
{
    struct heap_site *site = site_at(heap, block->site);
    uint64_t bytes = sign * (uint64_t)block->size;
    if (block->is_hosts)
        return;
    CHANNEL_ADD(site->live_allocations, sign);
    channel_raise(&site->peak_bytes, CHANNEL_ADD(site->live_bytes, bytes) + bytes);
    channel_raise(&heap->peak_bytes, CHANNEL_ADD(heap->live_bytes, bytes) + bytes);
}

static struct heap_lock *lock_of(struct heap_table *heap, uint32_t chain)
{
    return &heap->locks[(chain ^ chain >> 9) % HEAP_LOCKS];
}

/* Returns the link that leads to the block, or NULL. The chain's lock must be held. */
static uint32_t *link_to(struct heap_table *heap, uint32_t chain, uint64_t address)
{
    uint32_t *link = &heap->chains[chain];
    for (uint32_t steps = 0, index; steps < HEAP_BLOCKS && (index = checked(heap, *link)); steps++) {
        if (heap->blocks[index].address == address)
            return link;
        link = &heap->blocks[index].next;
    }
    return NULL;
}

bool heap_find_block(struct heap_table *heap, uint64_t address, struct heap_block *block)
{
    uint32_t chain = heap_chain_of(address);
    struct heap_lock *lock = lock_of(heap, chain);
    if (!address || !CHANNEL_READ(heap->chains[chain]) || !take_lock(heap, lock))
        return false;
    const uint32_t *link = link_to(heap, chain, address);
    if (link)
        *block = heap->blocks[checked(heap, *link)];
    CHANNEL_WRITE(lock->is_held, false);
    return link;
}

bool heap_take_block(struct heap_table *heap, uint64_t address, struct heap_block *taken)
{
    uint32_t chain = heap_chain_of(address);
    struct heap_lock *lock = lock_of(heap, chain);
    if (!address || !CHANNEL_READ(heap->chains[chain]) || !take_lock(heap, lock))
        return false;
    uint32_t *link = link_to(heap, chain, address);
    if (link) {
        uint32_t index = checked(heap, *link);
        struct heap_block *block = &heap->blocks[index];
        *taken = *block;
        *link = block->next;
        block->address = 0;
        block->next = lock->first_spare;
        lock->first_spare = index;
    }
    CHANNEL_WRITE(lock->is_held, false);
    if (link)
        count_live(heap, taken, UINT64_MAX);
    return link;
}

bool heap_release_block(struct shared_tables *tables, uint64_t address, uint64_t key,
                        struct heap_block *block)
{
    if (!heap_take_block(&tables->heap, address, block))
        return false;
    if (block->call != key)
        channel_raise(&site_at(&tables->heap, block->site)->longest_stay,
                      shared_tables_calls_like(tables, block->call) - CALL_NUMBER(block->call) ?: 1);
    return true;
}

/* An unused record goes back to the lock that it was freed under. So once no fresh ones are left, this takes
 * from other locks too. */
static uint32_t find_spare(struct heap_table *heap, struct heap_lock *own)
{
    /* Other threads may take records between the test and the addition. */
    uint32_t fresh = own->first_spare ? HEAP_BLOCKS : CHANNEL_READ(heap->block_count) + 1;
    if (fresh < HEAP_BLOCKS && MAKE_ROOM(PART_HEAP_BLOCKS, &heap->blocks[fresh])) {
        fresh = CHANNEL_ADD(heap->block_count, 1) + 1;
        return fresh < HEAP_BLOCKS && MAKE_ROOM(PART_HEAP_BLOCKS, &heap->blocks[fresh]) ? fresh : 0;
    }
    uint32_t index = 0;
    for (unsigned i = 0; !index && i < 8; i++) {
        struct heap_lock *lock = &heap->locks[((size_t)(own - heap->locks) + i) % HEAP_LOCKS];
        if (lock != own && __atomic_exchange_n(&lock->is_held, true, __ATOMIC_ACQUIRE))
            continue;
        index = checked(heap, lock->first_spare);
        lock->first_spare = index ? heap->blocks[index].next : 0;
        if (lock != own)
            CHANNEL_WRITE(lock->is_held, false);
    }
    return index;
}

void heap_add_block(struct heap_table *heap, struct heap_block block)
{
    /* The host may have freed an earlier block at this address without a hooked function. An object,
     * though, may be preserved several times over. */
    if (block.address >> HEAP_RESOURCE_SHIFT != RESOURCE_PRESERVED)
        heap_take_block(heap, block.address, &(struct heap_block){0});
    uint32_t chain = heap_chain_of(block.address);
    struct heap_lock *lock = lock_of(heap, chain);
    if (!take_lock(heap, lock))
        return;
    uint32_t index = find_spare(heap, lock);
    if (index) {
        block.next = heap->chains[chain];
        heap->blocks[index] = block;
        CHANNEL_WRITE(heap->chains[chain], index);
    }
    CHANNEL_WRITE(lock->is_held, false);
    if (index)
        count_live(heap, &block, 1);
    else
        CHANNEL_ADD(heap->lost, 1);
}

void heap_add_allocation(struct shared_tables *tables, struct walked_stack *stack, struct heap_block block)
{
    if (!block.address || !find_site(tables, stack, &block))
        return;
    tables->heap.sites[block.site].last_call = block.call;
    CHANNEL_ADD(tables->heap.sites[block.site].allocations, 1);
    CHANNEL_ADD(tables->heap.sites[block.site].bytes, block.size);
    heap_add_block(&tables->heap, block);
}

void heap_note_failure(struct heap_table *heap, uint64_t call)
{
    unsigned probe = 0;
    while (probe + 1 < HEAP_FAILURE_PROBES && heap->failed_calls[heap_failure_slot(call, probe)])
        probe++;
    heap->failed_calls[heap_failure_slot(call, probe)] = call;
}

void heap_note_resizing(struct heap_table *heap, const struct heap_block *block, uint64_t old_size)
{
    CHANNEL_ADD(site_at(heap, block->site)->bytes, (uint64_t)block->size - old_size);
}

void heap_stack_of_block(struct heap_table *heap, const struct heap_block *block, struct short_stack *stack)
{
    const struct heap_site *site = site_at(heap, block->site);
    for (unsigned i = 0; i < PROBLEM_FRAMES; i++)
        stack->frames[i] = i < site->frame_count ? site->frames[i] : 0;
}
