#include "base/table.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

uint64_t table_hash(const void *bytes, size_t size, uint64_t seed)
{
    const char *next = bytes;
    uint64_t hash = seed ^ size;
    while (size > 0) {
        uint64_t word = 0;
        size_t taken = MIN(size, sizeof word);
        memcpy(&word, next, taken);
        hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
        next += taken;
        size -= taken;
    }
    return hash;
}

void table_init(struct table *table, size_t key_size, size_t row_size)
{
    *table = (struct table){.key_size = key_size, .row_size = row_size};
}

void table_done(struct table *table)
{
    free(table->rows);
    free(table->slots);
    table_init(table, table->key_size, table->row_size);
}

static uint32_t *slot_for(const struct table *table, const void *key)
{
    for (size_t at = table_hash(key, table->key_size, 0);; at++) {
        uint32_t *slot = &table->slots[at & (table->slot_count - 1)];
        if (!*slot || memcmp(table_row(table, *slot - 1), key, table->key_size) == 0)
            return slot;
    }
}

static void double_slots(struct table *table)
{
    free(table->slots);
    table->slot_count = table->slot_count ? table->slot_count * 2 : 16;
    table->slots = memory_zeroed(table->slot_count * sizeof *table->slots);
    for (uint32_t number = 0; number < table->count; number++)
        *slot_for(table, table_row(table, number)) = number + 1;
}

uint32_t table_find(const struct table *table, const void *key)
{
    return table->count ? *slot_for(table, key) - 1 : TABLE_NONE;
}

uint32_t table_intern(struct table *table, const void *key)
{
    if (table->count * 2 >= table->slot_count)
        double_slots(table);
    uint32_t *slot = slot_for(table, key);
    if (!*slot) {
        memcpy(memory_append(&table->rows, &table->count, table->row_size), key, table->key_size);
        *slot = (uint32_t)table->count;
    }
    return *slot - 1;
}
