/* This is the whole of the file that a host shares with us, and says where its parts lie. */
#pragma once

#include "wire/shared_tables.h"

#include <stddef.h>

struct shared_memory {
    struct channel channel;
    BETWEEN_PARTS(before_tables);
    struct shared_tables tables;
};
_Static_assert(sizeof(struct shared_memory) < BANK_SIZE, "it lies in one bank");

/* These are offsets in the file. The array lies between the last two. */
struct part_place {
    uint64_t start, array, limit;
};

#define AT(member) offsetof(struct shared_memory, member)
static const struct part_place part_places[PART_COUNT] = {
    [PART_THREADS] = {0, AT(channel.threads), AT(channel.before_histograms)},
    [PART_HISTOGRAMS] = {AT(channel.histograms), AT(channel.histograms), AT(before_tables)},
    [PART_CALLER_NOTES] = {AT(tables), AT(tables.callers.notes), AT(tables.callers.before_text)},
    [PART_CALLER_TEXT] = {AT(tables.callers.text), AT(tables.callers.text), AT(tables.before_heap)},
    [PART_HEAP_SITES] = {AT(tables.heap), AT(tables.heap.sites), AT(tables.heap.before_blocks)},
    [PART_HEAP_BLOCKS] = {AT(tables.heap.blocks), AT(tables.heap.blocks), sizeof(struct shared_memory)},
};
#undef AT

/* Returns where the part's mapping is to end so that it holds all before the offset `needed`. */
static inline uint64_t part_end_for(enum part part, uint64_t needed)
{
    uint64_t end = (needed + PART_STEP) & -(uint64_t)GUARD_SIZE;
    return end < part_places[part].limit ? end : part_places[part].limit;
}
