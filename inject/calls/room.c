#include "inject/calls/room.h"

#include "inject/arch/machine.h"
#include "wire/shared_memory.h"

#include <asm/unistd.h>
#include <sys/mman.h>

enum {
    /* This takes a second or so. The lock's holder may be this very thread, under a signal handler. */
    MOST_YIELDS = 1 << 21
};

struct control_page *agent_control;

static long map_inaccessible(uint64_t start, uint64_t size, long flags)
{
    return arch_map_anonymous((long)start, (long)size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | flags);
}

static void unmap(uint64_t start, uint64_t size)
{
    arch_system_call(__NR_munmap, (long)start, (long)size, 0, 0);
}

/* Reserving the addresses first shows that they are free, and puts the new guard in place. */
static bool grow(uint64_t start, uint64_t end, uint64_t new_end)
{
    long reserved = map_inaccessible(end + GUARD_SIZE, new_end - end, 0);
    if (reserved != (long)end + GUARD_SIZE) {
        if (reserved >= 0)
            unmap((uint64_t)reserved, new_end - end);
        return false;
    }
    unmap(end, new_end - end);
    if (arch_system_call(__NR_mremap, (long)start, (long)(end - start), (long)(new_end - start), 0) ==
        (long)start)
        return true;
    unmap(new_end, GUARD_SIZE);
    map_inaccessible(end, GUARD_SIZE, 0);
    return false;
}

__attribute__((noinline, cold)) bool room_extend(enum part part, uint64_t end)
{
    for (unsigned tries = 0; __atomic_exchange_n(&agent_control->is_growing, true, __ATOMIC_ACQUIRE);
         tries++) {
        if (tries > MOST_YIELDS)
            return false;
        arch_system_call(__NR_sched_yield, 0, 0, 0, 0);
    }
    uint64_t *mapped = room_end_of(part, end), offset = (end - (uint64_t)agent_control) % BANK_SIZE,
             bank = end - offset, new_end = bank + part_end_for(part, offset);
    /* A fork wipes the ends, and the child then maps nothing until the tracer has answered it. */
    if (*mapped && end > *mapped && grow(bank + part_places[part].start, *mapped, new_end))
        __atomic_store_n(mapped, new_end, __ATOMIC_RELEASE);
    __atomic_store_n(&agent_control->is_growing, false, __ATOMIC_RELEASE);
    return room_reaches(part, end);
}
