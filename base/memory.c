#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *checked(void *block)
{
    if (!block) {
        fputs("mextop: out of memory\n", stderr);
        abort();
    }
    return block;
}

void *memory_zeroed(size_t size)
{
    return checked(calloc(1, size ? size : 1));
}

void *memory_resize(void *block, size_t size)
{
    return checked(realloc(block, size ? size : 1));
}

void *memory_append(void *items_variable, size_t *count, size_t item_size)
{
    char *items;
    memcpy(&items, items_variable, sizeof items);
    if ((*count & (*count - 1)) == 0) {
        items = memory_resize(items, (*count ? *count * 2 : 1) * item_size);
        memcpy(items_variable, &items, sizeof items);
    }
    return memset(items + (*count)++ * item_size, 0, item_size);
}

void memory_free_variable(void *pointer_variable)
{
    void *block;
    memcpy(&block, pointer_variable, sizeof block);
    free(block);
}

void memory_sort(void *items, size_t count, size_t item_size, int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, item_size, compare);
}

static int compare_numbers(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

void memory_sort_numbers(uint64_t *numbers, size_t count)
{
    memory_sort(numbers, count, sizeof *numbers, compare_numbers);
}
