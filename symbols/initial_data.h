/* This gives a file's variables as the loader leaves them, before any of its code has run. The tables in them
 * can then be found by their shape, also in a stripped file. */
#pragma once

#include "symbols/image.h"

/* A word that holds an address has this bit set, beside the address in the file's own terms. An address in
 * another file has only the bit. */
#define IS_POINTER (UINT64_C(1) << 63)

struct initial_data {
    uint64_t start;
    uint64_t *words;
    size_t count;
};

void initial_data_init(struct initial_data *data, struct image *image);
void initial_data_done(struct initial_data *data);

/* A word outside the data reads as 0. */
static inline uint64_t initial_word(const struct initial_data *data, uint64_t address)
{
    uint64_t index = (address - data->start) / sizeof *data->words;
    return address % sizeof *data->words == 0 && index < data->count ? data->words[index] : 0;
}

/* Returns where the word points in this file, or 0. */
static inline uint64_t initial_pointer(const struct initial_data *data, uint64_t address)
{
    uint64_t word = initial_word(data, address);
    return word & IS_POINTER ? word & ~IS_POINTER : 0;
}
