/* An address space: its modules, our patches in it, and its calls. A vfork child shares its parent's. */
#pragma once

#include "tracer/probe/table_link.h"
#include "tracer/target/call_counters.h"
#include "tracer/target/layout.h"
#include "wire/stub.h"

enum {
    ARENA_SLOTS = (ARENA_SIZE - ARENA_FIRST_SLOT) / SLOT_SIZE
};

struct arena {
    remote_address address;
    struct slot_use {
        remote_address site; /* 0 if free */
        uint8_t patch_size;
    } slots[ARENA_SLOTS];
};

/* Where one of stub.S's labels lies in an arena. */
static inline remote_address arena_label(const struct arena *arena, const uint8_t *label)
{
    return arena->address + (remote_address)(label - stub_arena);
}

struct patch {
    struct slot_descriptor descriptor;
    enum probe_kind kind;   /* PROBE_NONE records that the site was refused */
    unsigned foreign_calls; /* of a suspect */
    struct entry *entry;    /* if that is what it is for */
    remote_address slot;
    struct moved_code moved;
    bool loops_to_start; /* its function jumps back to it */
    bool dismissed;      /* removed again, as no entry to count */
    bool left_over;      /* from an earlier mextop */
};

struct address_space {
    unsigned users;
    int memory;
    struct layout *layout;
    struct arena *arenas;
    size_t arena_count;
    struct patch *patches; /* sorted by site */
    size_t patch_count;
    struct call_counters counters;
    struct table_link table_link;
    bool misses_frees;
    remote_address control;    /* the control page, or 0 */
    const char *agent_failure; /* why the call agent cannot be used here, or NULL */

    struct loader_progress {
        remote_address state, last_link; /* the loader's _r_debug, and the end of its list; or 0 */
        bool is_adding;
        bool is_outrun; /* a scan has found modules and armed none */
    } loader;

    unsigned revision; /* goes up whenever we change its memory, or see its modules change */
    bool surveyed;     /* for what an earlier mextop left */
    bool needs_sync;
    bool waits_for_a_stop; /* that sync is not worth a stop of its own */

    uint64_t next_search; /* for the module of a sample that fell in none */
    bool has_uncounted_entries;
    bool needs_r_list;      /* R may have loaded libraries unseen */
    remote_address r_list;  /* where R keeps its list of them, or 0 */
    unsigned foreign_calls; /* of all suspects */
};

struct address_space *address_space_new(pid_t tid);

/* The space of a forked child: the same modules and patches, and no calls yet. If the parent's has been
 * revised since `revision`, the fork may have come before or after that, so the child's must be surveyed. */
struct address_space *address_space_copy(const struct address_space *parent, pid_t child, unsigned revision);

void address_space_release(struct address_space *space);

/* Brings the layout up to date with `maps`, and forgets the patches of modules that have gone. */
void address_space_scan(struct address_space *space, struct module_registry *registry, pid_t tid,
                        const struct maps *maps, struct queue *queue);

struct arena *address_space_add_arena(struct address_space *space, remote_address address);

/* Without a scan, on the loader's word. */
void address_space_add_module(struct address_space *space, struct module *module, remote_address bias);

/* After a module in it has become watched or gained entries. */
void address_space_renew_layout(struct address_space *space);

void space_add_patch(struct address_space *space, const struct patch *patch);
void space_drop_patch(struct address_space *space, size_t index);
struct patch *space_patch_at(const struct address_space *space, remote_address site);
struct patch *space_patch_with_slot(const struct address_space *space, remote_address address_in_slot);
const struct arena *space_arena_at(const struct address_space *space, remote_address address);
bool space_is_at_stub(const struct address_space *space, remote_address pc, const uint8_t *label);
bool space_has_patch(const struct address_space *space, uint8_t role);
