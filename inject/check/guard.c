#include "inject/check/guard.h"

#include "inject/arch/machine.h"
#include "inject/calls/agent.h"
#include "inject/check/budget.h"
#include "inject/check/canary.h"

#include <sys/mman.h>

enum {
    ORIGINS = 4096,
    FIRST_OF_ORIGIN = 16,
    FRONT_CANARY = 32,
    /* Once half of a class is in use, an origin with this many live blocks leaves the rest to others. */
    FAIR_SHARE = 32,
    /* A freed slot of the first class waits for this many others before it is used again. */
    QUARANTINE = 256,
    SHORTEST_QUARANTINE = 2,
    MOST_KEPT_PAGES = 1 << 15, /* Freed slots keep 128 MB, which spares their next blocks the page faults. */
    FRUGALITY = 16,            /* Where address space is scarce, the limits are this many times lower. */
    PAGE_FAULT_NS = 1000,
    MOST_TRIES = 1 << 10,
};

static struct size_class {
    uint32_t is_locked;
    uint32_t count;                 /* This many slots have been used. */
    uint32_t freed, oldest, newest; /* The freed ones form a queue. */
} __attribute__((aligned(64))) classes[GUARDED_CLASSES];

uint64_t guard_heap;
static struct origin origins[ORIGINS];
static uint64_t last_serial, kept_pages, scarcity = 1;

static struct guarded_block *record_of(unsigned class, uint32_t index)
{
    return (struct guarded_block *)guarded_record_of(guard_heap, (struct guarded_slot){class, index});
}

struct guarded_block *guard_block_at(uint64_t address)
{
    struct guarded_slot slot;
    if (!guarded_slot_at(guard_heap, address, &slot) || slot.index >= CHANNEL_READ(classes[slot.class].count))
        return NULL;
    struct guarded_block *block = record_of(slot.class, slot.index);
    return block->address ? block : NULL;
}

struct origin *guard_origin_of(const struct guarded_block *block)
{
    return &origins[block->origin % ORIGINS];
}

static uint32_t origin_number(const struct short_stack *stack)
{
    uint64_t hash = 0;
    for (unsigned i = 0; i < PROBLEM_FRAMES && stack->frames[i]; i++)
        hash = (hash + stack->frames[i]) * UINT64_C(0x9e3779b97f4a7c15);
    return (uint32_t)(hash >> 40) % ORIGINS;
}

static bool lock(struct size_class *class)
{
    for (unsigned tries = 0; __atomic_exchange_n(&class->is_locked, true, __ATOMIC_ACQUIRE); tries++) {
        if (tries == MOST_TRIES)
            return false;
        if (tries > MOST_TRIES / 2)
            arch_system_call(__NR_sched_yield, 0, 0, 0, 0);
    }
    return true;
}

static void unmap(uint64_t start, uint64_t size)
{
    arch_system_call(__NR_munmap, (long)start, (long)size, 0, 0);
}

/* The address is only a hint, so that nothing of the host's is ever replaced. */
static bool map(uint64_t start, uint64_t size)
{
    long got =
        arch_map_anonymous((long)start, (long)size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);
    if (got >= 0 && got != (long)start)
        unmap((uint64_t)got, size);
    return got == (long)start;
}

static bool protect(uint64_t middle, uint64_t pages, int access)
{
    uint64_t size = pages * GUARDED_PAGE;
    return !arch_system_call(__NR_mprotect, (long)(middle - size), (long)size, access, 0);
}

static uint64_t pages_for(const struct guard_order *order)
{
    return (((order->size + order->alignment - 1) & -order->alignment) + FRONT_CANARY + GUARDED_PAGE - 1) /
           GUARDED_PAGE;
}

static unsigned class_for(uint64_t pages)
{
    return pages > 1 ? 64 - (unsigned)__builtin_clzl(pages - 1) : 0;
}

static uint32_t most_slots(unsigned class)
{
    return (uint32_t)(guarded_slots_of_class(class) / scarcity);
}

bool guard_has_room(const struct check_table *check, const struct guard_order *order)
{
    if (!check->guarded_heap || check->has_lost_tracer || order->size >> GUARDED_CLASS_BITS ||
        order->alignment > GUARDED_PAGE || class_for(pages_for(order)) >= GUARDED_CLASSES)
        return false;
    unsigned class = class_for(pages_for(order));
    const struct origin *origin = &origins[origin_number(&order->stack)];
    uint32_t live = classes[class].count - classes[class].freed;
    return live < most_slots(class) &&
           (live < most_slots(class) / 2 || origin->allocations - origin->frees < FAIR_SHARE);
}

static bool take_slot(struct guarded_slot *slot, bool may_spend)
{
    struct size_class *class = &classes[slot->class];
    uint32_t quarantine = (uint32_t)(((uint64_t)QUARANTINE >> slot->class) / scarcity) + SHORTEST_QUARANTINE;
    if (!lock(class))
        return false;
    bool takes_new =
        may_spend && class->freed < quarantine && class->count < most_slots(slot->class) &&
        (class->count || map((uint64_t)record_of(slot->class, 0),
                             guarded_slots_of_class(slot->class) * sizeof(struct guarded_block)));
    bool takes_old = !takes_new && class->count && class->freed >= SHORTEST_QUARANTINE;
    slot->index = takes_new ? class->count : class->oldest;
    if (takes_new) {
        CHANNEL_WRITE(class->count, class->count + 1);
    } else if (takes_old) {
        class->oldest = record_of(slot->class, slot->index)->next % class->count;
        class->freed--;
    }
    CHANNEL_WRITE(class->is_locked, false);
    return takes_new || takes_old;
}

static void queue_slot(struct guarded_slot slot)
{
    struct size_class *class = &classes[slot.class];
    if (!lock(class))
        return;
    *(class->freed++ ? &record_of(slot.class, class->newest)->next : &class->oldest) = slot.index;
    class->newest = slot.index;
    CHANNEL_WRITE(class->is_locked, false);
}

static void unmap_slot(struct guarded_block *block, struct guarded_slot slot)
{
    uint64_t size = guarded_slot_size(slot.class);
    unmap(guarded_slot_middle(guard_heap, slot) - size / 2, size);
    block->pages = block->is_sealed = block->is_opened = 0;
}

enum pages {
    PAGES_REFUSED,
    PAGES_USED,
    PAGES_FRESH
};

static enum pages provide_pages(struct guarded_block *block, struct guarded_slot slot, uint64_t pages,
                                bool may_spend)
{
    bool fits = pages <= block->pages && !block->is_opened;
    if (fits && !block->is_sealed)
        return PAGES_USED;
    if (!fits && !may_spend)
        return PAGES_REFUSED;
    uint64_t began = agent_clock(), middle = guarded_slot_middle(guard_heap, slot);
    enum pages result = PAGES_USED;
    if (!fits || !protect(middle, block->pages, PROT_READ | PROT_WRITE)) {
        if (block->pages || block->is_opened)
            unmap_slot(block, slot);
        result = map(middle - pages * GUARDED_PAGE, pages * GUARDED_PAGE) ? PAGES_FRESH : PAGES_REFUSED;
        block->pages = result ? (uint32_t)pages : 0;
    }
    block->is_sealed = false;
    budget_charge(EXPENSE_PAGES, agent_clock() - began + (result == PAGES_FRESH) * pages * PAGE_FAULT_NS);
    return result;
}

static uint64_t end_of_slot(const struct guarded_block *block)
{
    return (block->start + block->size + GUARDED_PAGE - 1) & -(uint64_t)GUARDED_PAGE;
}

void guard_narrow(struct guarded_block *block, uint64_t start, uint64_t size)
{
    if (start < block->start || start + size > block->start + block->size)
        return;
    block->start = start;
    block->size = size;
    canary_lay(start + size, end_of_slot(block) - start - size);
}

struct guarded_block *guard_allocate(struct check_table *check, const struct guard_order *order)
{
    scarcity = check->is_frugal ? FRUGALITY : 1;
    if (!guard_has_room(check, order))
        return NULL;
    guard_heap = guard_heap ?: check->guarded_heap;
    uint32_t number = origin_number(&order->stack);
    bool may_spend = origins[number].allocations < FIRST_OF_ORIGIN || budget_allows(EXPENSE_PAGES);
    uint64_t pages = pages_for(order);
    struct guarded_slot slot = {class_for(pages), 0};
    if (!take_slot(&slot, may_spend))
        return NULL;
    struct guarded_block *block = record_of(slot.class, slot.index);
    CHANNEL_ADD(kept_pages, -(uint64_t)block->pages);
    enum pages provided = provide_pages(block, slot, pages, may_spend);
    if (!provided) {
        CHANNEL_ADD(kept_pages, block->pages);
        queue_slot(slot);
        return NULL;
    }

    block->family = (uint8_t)order->family;
    block->argument = block->is_watched = block->reported_writes = 0;
    block->faults = 0;
    block->origin = number;
    block->entry = order->entry;
    block->address = block->start = (guarded_slot_middle(guard_heap, slot) - order->size) & -order->alignment;
    block->size = order->size;
    block->serial = CHANNEL_ADD(last_serial, 1) + 1;
    block->run = check->run;
    block->allocated = order->stack;
    if (order->is_zeroed && provided == PAGES_USED)
        __builtin_memset((void *)block->address, 0, order->size);
    canary_lay(block->address - FRONT_CANARY, FRONT_CANARY);
    guard_narrow(block, block->start, block->size);
    CHANNEL_ADD(origins[number].allocations, 1);
    CHANNEL_WRITE(block->state, BLOCK_LIVE);
    return block;
}

void guard_open(struct guarded_block *block)
{
    struct guarded_slot slot = {0};
    guarded_slot_at(guard_heap, block->address, &slot);
    uint64_t middle = guarded_slot_middle(guard_heap, slot), reach = guarded_slot_reach(slot.class);
    uint64_t page = block->state == BLOCK_FREED ? block->address & -(uint64_t)GUARDED_PAGE : middle;
    block->is_opened = true;
    for (; page < middle + (reach < GUARDED_FURTHEST ? reach : GUARDED_FURTHEST); page += GUARDED_PAGE)
        if (!protect(page + GUARDED_PAGE, 1, PROT_READ | PROT_WRITE))
            map(page, GUARDED_PAGE);
}

bool guard_seize(struct guarded_block *block)
{
    for (unsigned tries = 0; tries < MOST_TRIES; tries++) {
        uint32_t state = BLOCK_LIVE;
        if (__atomic_compare_exchange_n(&block->state, &state, BLOCK_BUSY, false, __ATOMIC_ACQUIRE,
                                        __ATOMIC_ACQUIRE))
            return true;
        if (state != BLOCK_BUSY)
            break;
        arch_system_call(__NR_sched_yield, 0, 0, 0, 0);
    }
    return false;
}

void guard_let_go(struct guarded_block *block)
{
    CHANNEL_WRITE(block->state, BLOCK_LIVE);
}

uint64_t guard_mend_canary(const struct guarded_block *block, enum problem_kind side)
{
    uint64_t end = block->start + block->size;
    return side == PROBLEM_OVERFLOW ? canary_mend(end, end_of_slot(block) - end, side)
                                    : canary_mend(block->address - FRONT_CANARY, FRONT_CANARY, side);
}

void guard_free(struct check_table *check, struct guarded_block *block)
{
    struct guarded_slot slot = {0};
    guarded_slot_at(guard_heap, block->address, &slot);
    bool is_early = CHANNEL_ADD(guard_origin_of(block)->frees, 1) < FIRST_OF_ORIGIN;
    CHANNEL_WRITE(block->state, BLOCK_FREED);
    if (CHANNEL_READ(kept_pages) + block->pages > MOST_KEPT_PAGES / scarcity) {
        unmap_slot(block, slot);
    } else if (check && (is_early || budget_allows(EXPENSE_PAGES))) {
        uint64_t began = agent_clock();
        block->is_sealed = protect(guarded_slot_middle(guard_heap, slot), block->pages, PROT_NONE);
        budget_charge(EXPENSE_PAGES, agent_clock() - began);
    }
    if (check && block->pages && !block->is_sealed)
        CHANNEL_ADD(check->coverage[COVERAGE_UNSEALED], 1);
    CHANNEL_ADD(kept_pages, block->pages);
    queue_slot(slot);
}
