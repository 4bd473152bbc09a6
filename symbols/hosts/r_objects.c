#include "symbols/hosts/r_objects.h"

enum {
    TYPE_BITS = 0x1f,
    IS_ALTREP = 0x80,
    LARGE_CLASS = 7, /* A vector of this class has a block of malloc's to itself. */
    SHORTEST = 1000, /* A shorter vector costs too little to matter. */
    MOST_CANDIDATES = 16,
};

struct header {
    uint32_t flags; /* The type is at the bottom, and the class is in the top three bits. */
    uint16_t references, unused;
    uint64_t attributes, next, previous, length;
};

static const struct {
    const char *name;
    unsigned element_size;
} types[TYPE_BITS + 1] = {[10] = {"logical", 4},  [13] = {"integer", 4},   [14] = {"double", 8},
                          [15] = {"complex", 16}, [16] = {"character", 8}, [24] = {"raw", 1}};

/* Every object is in a doubly linked list, which other data is most unlikely to imitate. */
static bool read_long_vector(struct host_reader reader, uint64_t address, struct header *header)
{
    uint64_t way_back;
    return address >= 4096 && address % 8 == 0 && address >> 47 == 0 &&
           reader.read(reader.context, address, header, sizeof *header) &&
           types[header->flags & TYPE_BITS].name && !(header->flags & IS_ALTREP) &&
           header->flags >> 29 == LARGE_CLASS && header->length >= SHORTEST &&
           reader.read(reader.context, header->next + offsetof(struct header, previous), &way_back,
                       sizeof way_back) &&
           way_back == address;
}

/* The two vectors are equally long, and nothing refers to the new one yet. */
bool r_describe_coercion(const uint64_t *words, size_t count, struct host_reader reader,
                         struct coercion *coercion)
{
    struct header found[MOST_CANDIDATES];
    size_t found_count = 0;
    for (size_t i = 0; i < count && found_count < MOST_CANDIDATES; i++)
        found_count += read_long_vector(reader, words[i], &found[found_count]);
    *coercion = (struct coercion){0};
    for (const struct header *old = found; old < found + found_count; old++) {
        for (const struct header *copy = found; copy < found + found_count; copy++) {
            unsigned from = old->flags & TYPE_BITS, to = copy->flags & TYPE_BITS;
            if (from == to || old->length != copy->length || !old->references || copy->references)
                continue;
            /* A word that an earlier call left on the stack could make a second pair. */
            if (coercion->bytes && (coercion->from != types[from].name || coercion->to != types[to].name))
                return false;
            *coercion =
                (struct coercion){types[from].name, types[to].name, copy->length * types[to].element_size};
        }
    }
    return coercion->bytes;
}
