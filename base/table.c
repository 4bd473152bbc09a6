#include "base/table.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

/* A copy of a constant size is one instruction, while any other is a call. */
uint64_t table_hash(const void *bytes, size_t size, uint64_t seed)
{
    const uint8_t *next = bytes;
    uint64_t hash = seed ^ size, word;
    for (; size >= sizeof word; next += sizeof word, size -= sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = mix(hash, word);
    }
    word = 0;
    for (size_t i = 0; i < size; i++)
        word |= (uint64_t)next[i] << 8 * i;
    return size ? mix(hash, word) : hash;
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
    for (uint32_t number = 0; number < table->count; number++) {
        size_t at = table_hash(table_row(table, number), table->key_size, 0);
        while (table->slots[at & (table->slot_count - 1)])
            at++;
        table->slots[at & (table->slot_count - 1)] = number + 1;
    }
}

uint32_t table_find(const struct table *table, const void *key)
{
    return table->count ? *slot_for(table, key) - 1 : TABLE_NONE;
}

uint32_t table_append(struct table *table, const void *key)
{
    memcpy(memory_append(&table->rows, &table->count, table->row_size), key, table->key_size);
    return (uint32_t)table->count - 1;
}

uint32_t table_intern(struct table *table, const void *key)
{
    if (table->count * 2 >= table->slot_count)
        double_slots(table);
    uint32_t *slot = slot_for(table, key);
    if (!*slot)
        *slot = table_append(table, key) + 1;
    return *slot - 1;
}
