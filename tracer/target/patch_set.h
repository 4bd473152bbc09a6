/* These are the wait loop's records of our patches and arenas in one address space. */
#pragma once

#include "tracer/arch/relocate.h"
#include "tracer/target/module.h"
#include "wire/stub.h"

enum {
    ARENA_SLOTS = (ARENA_SIZE - ARENA_FIRST_SLOT) / SLOT_SIZE
};

struct arena {
    remote_address address;
    struct slot_use {
        remote_address site; /* This is 0 if the slot is free. */
        uint8_t patch_size;
    } slots[ARENA_SLOTS];
    struct address_range sites; /* The sites of its slots lie in here. */
    size_t first_free;          /* No earlier slot is free. */
    bool lacks_loader_stub;
};

/* Returns where one of stub.S's labels lies in an arena. */
static inline remote_address arena_label(const struct arena *arena, const uint8_t *label)
{
    return arena->address + (remote_address)(label - stub_arena);
}

static inline void arena_use_slot(struct arena *arena, size_t index, struct slot_use use)
{
    arena->slots[index] = use;
    arena->sites.start = arena->sites.end && arena->sites.start < use.site ? arena->sites.start : use.site;
    arena->sites.end = arena->sites.end > use.site ? arena->sites.end : use.site + 1;
}

static inline remote_address arena_slot(const struct arena *arena, size_t index)
{
    return arena->address + ARENA_FIRST_SLOT + index * SLOT_SIZE;
}

struct patch {
    struct slot_descriptor descriptor;
    enum probe_kind kind;   /* PROBE_NONE records that the site was refused. */
    unsigned foreign_calls; /* Code other than the interpreter has called the unconfirmed entry this often. */
    struct entry *entry;    /* This is NULL unless the patch is for an entry. */
    remote_address slot;
    struct moved_code moved;
    bool loops_to_start; /* The function jumps back to the patch. */
    bool dismissed;      /* The patch was removed again, since its entry is not to be counted. */
    bool left_over;      /* An earlier mextop made the patch. */
};

struct patch_set {
    struct arena *arenas;
    size_t arena_count;
    struct patch *list; /* The highest site comes first, since new libraries lie below old ones. */
    size_t count;
};

void patch_set_copy(struct patch_set *set, const struct patch_set *original);
void patch_set_done(struct patch_set *set);

/* Adding or dropping a patch may move the others. */
void patch_set_add(struct patch_set *set, const struct patch *patch);
void patch_set_add_all(struct patch_set *set, const struct patch *patches, size_t count);
void patch_set_drop(struct patch_set *set, size_t index);

/* Drops the patches in code that has been unloaded, and frees their slots. */
void patch_set_forget_code(struct patch_set *set, struct address_range gone);

/* These return NULL if there is none. */
struct patch *patch_set_at(const struct patch_set *set, remote_address site);
struct patch *patch_set_with_slot(const struct patch_set *set, remote_address address_in_slot);
const struct arena *patch_set_arena_at(const struct patch_set *set, remote_address address);

/* Tells whether `pc` is at this label of stub.S, in any arena. */
bool patch_set_is_at_stub(const struct patch_set *set, remote_address pc, const uint8_t *label);
bool patch_set_has_role(const struct patch_set *set, uint8_t role);
