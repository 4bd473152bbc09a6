/* A part is a model on its way into a merge. This turns its ids and strings into those of the merged model.
 */
#pragma once

#include "profile/merge/merger_state.h"

struct id_pair {
    uint32_t from, to;
};

struct merge_part {
    struct merger *merger;
    struct model *from, *to;
    uint32_t first_task; /* Its tasks start here in the merged model, so the first part has 0. */
    uint64_t shift;      /* This is added to its points in time. */
    struct table modules, entries, pids; /* These hold struct id_pair. */
    uint32_t *stacks, *threads;          /* These are indexed by its own ids. */
    bool *is_cut;                        /* The stack of this id has lost its callers, for want of room. */
};

static inline void part_map_id(struct table *pairs, uint32_t from, uint32_t to)
{
    ((struct id_pair *)table_intern_row(pairs, &from))->to = to;
}

/* Returns 0 for an id that stands for nothing. */
static inline uint32_t part_id(const struct table *pairs, uint32_t from)
{
    uint32_t row = table_find(pairs, &from);
    return row == TABLE_NONE ? 0 : ((const struct id_pair *)table_row(pairs, row))->to;
}

static inline uint32_t part_stack(const struct merge_part *part, uint32_t stack)
{
    return stack == NO_STACK ? NO_STACK : part->stacks[stack];
}

static inline const char *part_text(const struct merge_part *part, const char *text)
{
    return text ? string_pool_add(&part->to->strings, text) : NULL;
}

/* A time of 0 means that there is none. */
static inline uint64_t part_time(const struct merge_part *part, uint64_t time)
{
    return time ? time + part->shift : 0;
}

/* A process keeps its pid unless an earlier part has one with the same. */
int32_t part_pid(struct merge_part *part, int32_t pid);
