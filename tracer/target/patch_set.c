#include "tracer/target/patch_set.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

void patch_set_copy(struct patch_set *set, const struct patch_set *original)
{
    *set = (struct patch_set){0};
    for (size_t i = 0; i < original->arena_count; i++)
        *APPEND(set->arenas, set->arena_count) = original->arenas[i];
    for (size_t i = 0; i < original->count; i++)
        *APPEND(set->list, set->count) = original->list[i];
}

void patch_set_done(struct patch_set *set)
{
    free(set->arenas);
    free(set->list);
}

static size_t first_patch_from(const struct patch_set *set, remote_address site)
{
    size_t low = 0;
    for (size_t high = set->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (set->list[middle].descriptor.site > site)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int compare_sites(const void *a, const void *b)
{
    return COMPARE((*(const struct patch *const *)b)->descriptor.site,
                   (*(const struct patch *const *)a)->descriptor.site);
}

/* Merges from the end, so that no patch moves twice. */
void patch_set_add_all(struct patch_set *set, const struct patch *patches, size_t count)
{
    AUTO_FREE const struct patch **sorted = memory_zeroed(count * sizeof(const struct patch *));
    size_t old = set->count;
    for (size_t i = 0; i < count; i++) {
        sorted[i] = &patches[i];
        APPEND(set->list, set->count);
    }
    memory_sort(sorted, count, sizeof(const struct patch *), compare_sites);
    while (count--) {
        size_t at = first_patch_from(&(struct patch_set){.list = set->list, .count = old},
                                     sorted[count]->descriptor.site);
        memmove(set->list + at + count + 1, set->list + at, (old - at) * sizeof *patches);
        set->list[at + count] = *sorted[count];
        old = at;
    }
}

void patch_set_add(struct patch_set *set, const struct patch *patch)
{
    patch_set_add_all(set, patch, 1);
}

void patch_set_drop(struct patch_set *set, size_t index)
{
    set->count--;
    memmove(set->list + index, set->list + index + 1, (set->count - index) * sizeof *set->list);
}

void patch_set_forget_code(struct patch_set *set, struct address_range gone)
{
    for (size_t i = set->count; i-- > 0;)
        if (range_holds(gone, set->list[i].descriptor.site))
            patch_set_drop(set, i);
    for (size_t i = 0; i < set->arena_count; i++) {
        set->arenas[i].first_free = 0;
        for (size_t slot = 0; slot < ARENA_SLOTS; slot++)
            if (range_holds(gone, set->arenas[i].slots[slot].site))
                set->arenas[i].slots[slot].site = 0;
    }
}

struct patch *patch_set_at(const struct patch_set *set, remote_address site)
{
    size_t at = first_patch_from(set, site);
    return at < set->count && set->list[at].descriptor.site == site ? &set->list[at] : NULL;
}

struct patch *patch_set_with_slot(const struct patch_set *set, remote_address address_in_slot)
{
    const struct arena *arena = patch_set_arena_at(set, address_in_slot);
    size_t index = arena ? (address_in_slot - arena_slot(arena, 0)) / SLOT_SIZE : ARENA_SLOTS;
    struct patch *patch = index < ARENA_SLOTS ? patch_set_at(set, arena->slots[index].site) : NULL;
    return patch && patch->slot == arena_slot(arena, index) ? patch : NULL;
}

const struct arena *patch_set_arena_at(const struct patch_set *set, remote_address address)
{
    for (size_t i = 0; i < set->arena_count; i++)
        if (address - set->arenas[i].address < ARENA_SIZE)
            return &set->arenas[i];
    return NULL;
}

bool patch_set_is_at_stub(const struct patch_set *set, remote_address pc, const uint8_t *label)
{
    const struct arena *arena = patch_set_arena_at(set, pc);
    return arena && pc == arena_label(arena, label);
}

bool patch_set_has_role(const struct patch_set *set, uint8_t role)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->list[i].descriptor.role == role && set->list[i].kind != PROBE_NONE)
            return true;
    return false;
}
