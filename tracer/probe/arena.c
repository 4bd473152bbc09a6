#include "tracer/probe/arena.h"

#include "base/memory.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

enum {
    /* This is half a jump's reach. The other half is for what moved instructions refer to. */
    REACH = 1 << 30,
    LOWEST_ADDRESS = 1 << 20,
    STACK_MARGIN = 100 << 20,
};

static uint64_t distance(remote_address a, remote_address b)
{
    return a > b ? a - b : b - a;
}

/* A host such as R raises its own stack limit, so this leaves a margin beyond the present one. */
uint64_t arena_room_for_stack(pid_t tid)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    prlimit(tid, RLIMIT_STACK, NULL, &limit);
    return MIN(limit.rlim_cur, UINT64_C(1) << 40) + STACK_MARGIN;
}

/* Finds the nearest end of a gap that nothing grows into. The heap takes the bottom of its gap, and the stack
 * the top. Hundreds of thread stacks may fill all that is in reach below the loader. */
static remote_address find_gap(const struct address_space *space, pid_t tid, remote_address site)
{
    CLEANUP(maps_done) struct maps maps;
    maps_read(&maps, tid);
    remote_address best = 0, gap_start = LOWEST_ADDRESS, heap = procfs_heap_start(tid);
    for (size_t i = 0; i < maps.count; gap_start = MAX(gap_start, maps.lines[i].end), i++) {
        const struct map_line *above = &maps.lines[i];
        bool is_stacks = strcmp(above->path, "[stack]") == 0, is_heaps = heap < above->start;
        if (above->start < gap_start + ARENA_SIZE + (is_stacks ? arena_room_for_stack(tid) : 0))
            continue;
        heap = is_heaps ? UINT64_MAX : heap;
        remote_address ends[] = {is_stacks ? 0 : above->start - ARENA_SIZE, is_heaps || !i ? 0 : gap_start};
        for (size_t end = 0; end < COUNT_OF(ends); end++)
            if (ends[end] && !layout_find(space->layout, ends[end]) &&
                (!best || distance(ends[end], site) < distance(best, site)))
                best = ends[end];
    }
    return distance(best, site) < REACH ? best : 0;
}

void arena_set_control(struct address_space *space, remote_address control)
{
    space->agent.control = control;
    space->revision++;
    const struct guarding *guarding = &space->agent.guarding;
    for (size_t i = 0; i < space->patches.arena_count; i++) {
        remote_address arena = space->patches.arenas[i].address;
        remote_write(space->memory, arena + ARENA_CONTROL, &control, sizeof control);
        const size_t mark = offsetof(struct guarding, is_set);
        if (guarding->is_set && remote_write(space->memory, arena + ARENA_GUARDING, guarding, mark))
            remote_write(space->memory, arena + ARENA_GUARDING + mark, &guarding->is_set,
                         sizeof guarding->is_set);
    }
}

static enum outcome map_at(struct thread *thread, remote_address *address, struct error *error)
{
    const uint64_t call[] = {
        SYS_mmap, *address, ARENA_SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, (uint64_t)-1, 0};
    return remote_syscall(thread, call, address, error);
}

/* Reading the memory map takes a millisecond. The kernel's own choice of address is usually near a library
 * that it has just placed. */
static enum outcome map_near(struct thread *thread, remote_address site, remote_address *address,
                             struct error *error)
{
    const struct address_space *space = thread->process->space;
    *address = 0;
    if (space->sync.loading_since && space->patches.arena_count > 1) {
        enum outcome outcome = map_at(thread, address, error);
        if (outcome != OUTCOME_DONE ||
            (distance(*address, site) < REACH && !layout_find(space->layout, *address)))
            return outcome;
        remote_syscall(thread, (uint64_t[7]){SYS_munmap, *address, ARENA_SIZE}, address, error);
    }
    *address = find_gap(space, thread->tid, site);
    return *address ? map_at(thread, address, error) : OUTCOME_DONE;
}

static enum outcome map_arena(struct thread *thread, remote_address site, struct error *error)
{
    struct address_space *space = thread->process->space;
    remote_address address;
    enum outcome outcome = map_near(thread, site, &address, error);
    if (outcome != OUTCOME_DONE)
        return outcome;
    if (!address || distance(address, site) >= REACH ||
        !remote_write(space->memory, address, stub_arena, (size_t)(stub_arena_end - stub_arena))) {
        fail(error, "there is no free memory near it for a probe");
        return OUTCOME_REFUSED;
    }
    address_space_add_arena(space, address);
    arena_set_control(space, space->agent.control);
    return OUTCOME_DONE;
}

static remote_address earlier_slot(const struct patch_set *set, struct slot_use use)
{
    for (const struct arena *arena = set->arenas; arena < set->arenas + set->arena_count; arena++)
        for (size_t i = 0; range_holds(arena->sites, use.site) && i < ARENA_SLOTS; i++)
            if (arena->slots[i].site == use.site && arena->slots[i].patch_size == use.patch_size)
                return arena_slot(arena, i);
    return 0;
}

static remote_address claim_free_slot(struct patch_set *set, struct slot_use use)
{
    for (struct arena *arena = set->arenas; arena < set->arenas + set->arena_count; arena++) {
        while (arena->first_free < ARENA_SLOTS && arena->slots[arena->first_free].site)
            arena->first_free++;
        if (arena->first_free < ARENA_SLOTS && distance(arena->address, use.site) < REACH) {
            arena_use_slot(arena, arena->first_free, use);
            return arena_slot(arena, arena->first_free);
        }
    }
    return 0;
}

enum outcome arena_take_slot(struct thread *thread, remote_address site, uint8_t patch_size,
                             remote_address *slot, struct error *error)
{
    struct address_space *space = thread->process->space;
    struct slot_use use = {site, patch_size};
    /* The site's earlier slot gets the same code again, so a thread that is still in it comes to no harm. */
    *slot = earlier_slot(&space->patches, use) ?: claim_free_slot(&space->patches, use);
    if (*slot)
        return OUTCOME_DONE;
    enum outcome outcome = map_arena(thread, site, error);
    *slot = claim_free_slot(&space->patches, use);
    return outcome;
}
