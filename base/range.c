#include "base/range.h"

#include "base/memory.h"

void *range_search(const void *items, size_t count, size_t item_size, uint64_t address)
{
    const struct address_range *last_before = NULL;
    for (size_t low = 0, high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const struct address_range *range = (const void *)((const char *)items + middle * item_size);
        if (range->start <= address) {
            last_before = range;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return last_before && range_holds(*last_before, address) ? (void *)last_before : NULL;
}

int range_compare(const void *a, const void *b)
{
    const struct address_range *left = a, *right = b;
    return COMPARE(left->start, right->start);
}
