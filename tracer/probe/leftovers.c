#include "tracer/probe/leftovers.h"

#include "base/memory.h"
#include "tracer/probe/arena.h"
#include "tracer/probe/control_page.h"
#include "tracer/probe/patch.h"
#include "tracer/probe/stop_all.h"

#include <string.h>

/* Neighbouring arenas show as one mapping. A larger mapping than this is a JIT compiler's. */
enum {
    LARGEST_RUN = 64 * ARENA_SIZE
};

/* `arena` is NULL if it is a retired one, whose slots are not used again. */
static void adopt_slot(struct address_space *space, struct arena *arena, remote_address address, size_t index,
                       const uint8_t *content)
{
    size_t offset = ARENA_FIRST_SLOT + index * SLOT_SIZE;
    struct patch patch = {.slot = address + offset, .left_over = true};
    memcpy(&patch.descriptor, content + offset, sizeof patch.descriptor);
    uint8_t size = patch.descriptor.patch_size;
    if ((size != ARCH_TRAP_SIZE && size != ARCH_JUMP_SIZE) ||
        !layout_find_code(space->layout, patch.descriptor.site))
        return;
    if (arena)
        arena_use_slot(arena, index, (struct slot_use){patch.descriptor.site, size});
    patch.kind = size == ARCH_TRAP_SIZE ? PROBE_TRAP : PROBE_JUMP;
    if (patch_is_in_place(space, &patch))
        patch_set_add(&space->patches, &patch);
}

static bool adopt(struct address_space *space, remote_address address)
{
    uint64_t magic;
    if (!remote_read(space->memory, address, &magic, sizeof magic) || magic < OLDEST_ARENA_MAGIC ||
        magic > ARENA_MAGIC || magic << 8 != (uint64_t)ARENA_MAGIC << 8)
        return false;
    AUTO_FREE uint8_t *content = memory_resize(NULL, ARENA_SIZE);
    if (!remote_read(space->memory, address, content, ARENA_SIZE))
        return false;
    struct arena *arena = magic == ARENA_MAGIC ? address_space_add_arena(space, address) : NULL;
    if (arena)
        arena->lacks_loader_stub = content[stub_loader - stub_arena] != *stub_loader;
    if (arena && !space->agent.control)
        memcpy(&space->agent.control, content + ARENA_CONTROL, sizeof space->agent.control);
    if (arena && !space->agent.guarding.is_set)
        memcpy(&space->agent.guarding, content + ARENA_GUARDING, sizeof space->agent.guarding);
    for (size_t i = 0; i < ARENA_SLOTS; i++)
        adopt_slot(space, arena, address, i, content);
    return true;
}

static void adopt_all(struct address_space *space, const struct maps *maps)
{
    for (const struct map_line *line = maps->lines; line < maps->lines + maps->count; line++) {
        if (!line->executable || *line->path || line->end - line->start > LARGEST_RUN)
            continue;
        for (remote_address at = line->start; at + ARENA_SIZE <= line->end;)
            at += adopt(space, at) ? ARENA_SIZE : IMAGE_PAGE;
    }
    arena_set_control(space, space->agent.control);
    for (struct patch *patch = space->patches.list; patch < space->patches.list + space->patches.count;
         patch++)
        patch->left_over &= !patch_must_stay(space, patch);
}

void leftovers_adopt(struct address_space *space, const struct maps *maps)
{
    if (space->sync.has_adopted_leftovers)
        return;
    adopt_all(space, maps);
    control_page_reset(space);
    control_page_forget_lookups(space);
    space->sync.has_adopted_leftovers = true;
}

bool leftovers_remove(struct tracees *tracees, struct address_space *space)
{
    bool are_held = false;
    for (size_t i = space->patches.count; i-- > 0;) {
        if (!space->patches.list[i].left_over)
            continue;
        are_held = are_held || stop_all_threads(tracees, space);
        if (!are_held)
            return false;
        patch_remove(space, &space->patches.list[i]);
        patch_set_drop(&space->patches, i);
    }
    return true;
}
