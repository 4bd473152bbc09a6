#include "tracer/probe/host_memory.h"

#include "base/memory.h"
#include "tracer/probe/arena.h"
#include "wire/guarded.h"
#include "wire/shared_memory.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define END_OF_ADDRESSES (UINT64_C(1) << 47)
#define ROOMY_GAP (UINT64_C(8) << 30)

/* Addresses that are not mapped cost nothing, so the parts can grow in place if nothing else comes there. The
 * kernel gives out none between the libraries and the stack's limit, and the sanitizers allow them. Where
 * that gap is small, the middle of the widest one is as far from everything. */
static struct address_range find_quiet_gap(pid_t tid, uint64_t roomy)
{
    CLEANUP(maps_done) struct maps maps;
    maps_read(&maps, tid);
    struct address_range best = {0};
    for (size_t i = 0; i < maps.count && maps.lines[i].start < END_OF_ADDRESSES; i++) {
        struct address_range gap = {i ? maps.lines[i - 1].end : 0, maps.lines[i].start};
        bool is_stacks = strcmp(maps.lines[i].path, "[stack]") == 0;
        gap.end -= is_stacks ? MIN(arena_room_for_stack(tid), gap.end - gap.start) : 0;
        if (gap.end - gap.start > (is_stacks ? roomy : best.end - best.start))
            best = gap;
        if (is_stacks)
            break;
    }
    return best;
}

static remote_address middle_of(struct address_range gap, uint64_t alignment)
{
    return (gap.start + (gap.end - gap.start) / 2) & -alignment;
}

remote_address host_memory_place_guarded_heap(pid_t tid)
{
    const uint64_t size = UINT64_C(1) << GUARDED_HEAP_BITS;
    struct address_range gap = find_quiet_gap(tid, UINT64_MAX);
    return gap.end - gap.start >= 4 * size ? middle_of(gap, size) : 0;
}

/* Makes the range and a page on either side inaccessible. It fails if any of that is in use. */
static enum outcome reserve(struct thread *thread, struct address_range range, struct error *error)
{
    uint64_t start = range.start - GUARD_SIZE, size = range.end + GUARD_SIZE - start, got;
    const uint64_t map[] = {SYS_mmap, start, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, (uint64_t)-1, 0};
    enum outcome outcome = remote_syscall(thread, map, &got, error);
    if (outcome != OUTCOME_DONE || got == start)
        return outcome;
    remote_syscall(thread, (uint64_t[7]){SYS_munmap, got, size}, &got, error);
    fail(error, "the process has taken the addresses that mextop needs");
    return OUTCOME_REFUSED;
}

enum outcome host_memory_map_page(struct thread *thread, remote_address *page, struct error *error)
{
    *page = middle_of(find_quiet_gap(thread->tid, ROOMY_GAP), BANK_SIZE);
    enum outcome outcome = reserve(thread, (struct address_range){*page, *page + IMAGE_PAGE}, error);
    const uint64_t open_up[7] = {SYS_mprotect, *page, IMAGE_PAGE, PROT_READ | PROT_WRITE};
    return outcome == OUTCOME_DONE ? remote_syscall(thread, open_up, &(uint64_t){0}, error) : outcome;
}

static bool is_needed(enum part part, const struct tracer_options *options)
{
    return part < PART_CALLER_NOTES || options->heap || (part < PART_HEAP_SITES && options->callers);
}

/* Returns the end of what an earlier attach, the parent process or an unfinished try has left there, or 0. */
static remote_address end_of_old_part(const struct maps *maps, remote_address start, remote_address first_end)
{
    for (const struct map_line *line = maps->lines; line < maps->lines + maps->count; line++) {
        if (line->start == start && map_line_is_ours(line))
            return line->end;
        if (line->start == start - GUARD_SIZE && line->end == first_end + GUARD_SIZE && !line->inode)
            return first_end;
    }
    return 0;
}

/* An old part is replaced at its full size even if it is not needed. That frees its memory, and a thread that
 * is still using it comes to no harm. */
static size_t plan_parts(pid_t tid, const struct tracer_options *options, remote_address bank,
                         remote_address ends[PART_COUNT], bool is_new[PART_COUNT])
{
    CLEANUP(maps_done) struct maps maps;
    maps_read(&maps, tid);
    size_t file_size = 0;
    for (enum part part = 0; part < PART_COUNT; part++) {
        remote_address first_end = bank + part_end_for(part, part_places[part].array);
        remote_address old_end = end_of_old_part(&maps, bank + part_places[part].start, first_end);
        is_new[part] = !old_end;
        ends[part] = old_end ?: is_needed(part, options) ? first_end : 0;
        file_size = ends[part] ? part_places[part].limit : file_size;
    }
    return file_size;
}

enum outcome host_memory_map_parts(struct thread *thread, const struct tracer_options *options, int file,
                                   int number, struct control_page *control, const char **reason)
{
    remote_address page = thread->process->space->agent.control;
    remote_address bank = page + (control->channel == page + BANK_SIZE ? 2 : 1) * BANK_SIZE;
    remote_address *ends = control->part_ends[(bank - page) / BANK_SIZE % BANK_COUNT];
    bool is_new[PART_COUNT];
    *reason = "a limit on file size (ulimit -f) leaves no room for the call agent's counters" TRY_TRAPS;
    if (ftruncate(file, (off_t)plan_parts(thread->tid, options, bank, ends, is_new)) != 0)
        return OUTCOME_REFUSED;
    fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK); /* A host that shrank the file would give us SIGBUS. */

    *reason = NO_ADDRESS_SPACE;
    struct error ignored;
    enum outcome outcome = OUTCOME_DONE;
    for (enum part part = 0; part < PART_COUNT && outcome == OUTCOME_DONE; part++) {
        struct address_range range = {bank + part_places[part].start, ends[part]};
        if (range.end && is_new[part])
            outcome = reserve(thread, range, &ignored);
        const uint64_t map[] = {SYS_mmap,
                                range.start,
                                range.end - range.start,
                                PROT_READ | PROT_WRITE,
                                MAP_SHARED | MAP_FIXED,
                                (uint64_t)number,
                                range.start - bank};
        if (range.end && outcome == OUTCOME_DONE)
            outcome = remote_syscall(thread, map, &(uint64_t){0}, &ignored);
    }
    control->channel = bank;
    control->tables =
        is_needed(PART_CALLER_NOTES, options) ? bank + offsetof(struct shared_memory, tables) : 0;
    control->heap = options->heap ? bank + offsetof(struct shared_memory, tables.heap) : 0;
    return outcome;
}
