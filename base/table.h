/* This is a hash table of fixed-size rows that begin with their key. Rows are numbered from 0 as they are
 * added and are never removed, so a row number can serve as an id. Adding a row may move all rows. Keys are
 * compared as bytes, so they must have no padding. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define TABLE_NONE UINT32_MAX

struct table {
    size_t key_size, row_size;
    char *rows;
    size_t count;
    uint32_t *slots; /* Each holds a row number plus 1, or 0 if it is empty. */
    size_t slot_count;
};

void table_init(struct table *table, size_t key_size, size_t row_size);
void table_done(struct table *table);

uint32_t table_find(const struct table *table, const void *key);

/* Returns the key's row number, and adds the row if it is missing. A new row is zero past the key. */
uint32_t table_intern(struct table *table, const void *key);

/* Adds a row faster, but a table that is filled this way can only be walked, and never searched. */
uint32_t table_append(struct table *table, const void *key);

static inline void *table_row(const struct table *table, size_t number)
{
    return table->rows + number * table->row_size;
}

static inline void *table_intern_row(struct table *table, const void *key)
{
    return table_row(table, table_intern(table, key));
}

uint64_t table_hash(const void *bytes, size_t size, uint64_t seed);
