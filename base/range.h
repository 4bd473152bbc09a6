/* This handles ranges of addresses, and sorted arrays of structures that begin with one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct address_range {
    uint64_t start, end;
};

static inline bool range_holds(struct address_range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

/* Returns the item that holds the address, or NULL. Items begin with their range, and are sorted by its
 * start. */
void *range_search(const void *items, size_t count, size_t item_size, uint64_t address);

/* Compares two such items for qsort. */
int range_compare(const void *a, const void *b);
