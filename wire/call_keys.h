/* A dispatcher is one function that serves many entries. Its first argument tells which is meant, and the
 * agent turns that argument into a key by the slot's recipe. The tracer keeps a table in the host with the
 * entry of each key, and the agent asks it about a key that is missing. */
#pragma once

#include <stdint.h>

enum key_kind {
    KEY_NONE,
    KEY_OF_ADDRESS, /* The field holds the address of the function that is to be called. */
    /* The field points to the function's name. That is a part of the key, since another function may later be
     * made at the same address. */
    KEY_OF_NAME,
};

struct key_recipe {
    uint8_t kind;
    uint8_t
        record; /* The argument has a pointer to a record at this offset. With 0, it is the record itself. */
    uint8_t field; /* This is an offset in the record. */
};

/* A word of the table has a key in its upper bits, and the entry's index in the channel below them. */
enum {
    KEY_PLACES = 8192,
    KEY_INDEX_MASK = 0xffff,
    KEY_IS_UNCOUNTED = KEY_INDEX_MASK,
    KEY_NAME_LENGTH = 16 /* Only the start of a name is used. */
};

/* `word` is the field for KEY_OF_ADDRESS, and the record for KEY_OF_NAME. `name` may be NULL. */
static inline uint64_t call_key_of(uint64_t site, uint64_t word, const char *name)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t text = 0;
    for (unsigned i = 0; name && i < KEY_NAME_LENGTH && name[i]; i++)
        text = (text << 7 | text >> 57) ^ (uint8_t)name[i];
    uint64_t hash = (site * odd ^ word) * odd;
    hash = (hash ^ hash >> 32 ^ text) * odd;
    return (hash | (KEY_INDEX_MASK + 1)) & ~(uint64_t)KEY_INDEX_MASK;
}

/* Returns the place of the key's word, or else of the empty word where it belongs. The table is never full.
 */
static inline unsigned call_key_place(const uint64_t *table, uint64_t key)
{
    unsigned at = (key >> 48) % KEY_PLACES;
    for (uint64_t word;
         (word = __atomic_load_n(&table[at], __ATOMIC_RELAXED)) && (word ^ key) > KEY_INDEX_MASK;)
        at = (at + 1) % KEY_PLACES;
    return at;
}
