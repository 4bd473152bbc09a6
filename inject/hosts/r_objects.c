#include "inject/hosts/r_objects.h"

#include "inject/calls/readable.h"
#include "inject/heap/arrays.h"

uint64_t r_word_of(uint64_t node, unsigned index)
{
    bool is_plausible = node >= 4096 && node % sizeof node == 0;
    return is_plausible && readable_word(node + index * sizeof node) ? ((const uint64_t *)node)[index] : 0;
}

static bool is_linked(uint64_t node)
{
    return node && r_word_of(r_word_of(node, NEXT_NODE_WORD), PREVIOUS_NODE_WORD) == node &&
           r_word_of(r_word_of(node, PREVIOUS_NODE_WORD), NEXT_NODE_WORD) == node;
}

/* Every object is in a doubly linked list, and so are its attributes. A free block of malloc's is too, but
 * has its size in their place. */
bool r_is_object(uint64_t word)
{
    uint64_t attributes = is_linked(word) ? r_word_of(word, ATTRIBUTES_WORD) : 0;
    if (!is_linked(attributes))
        return false;
    uint64_t type = TYPE_IN_FLAGS(r_word_of(attributes, FLAGS_WORD));
    return type == NIL_TYPE || type == PAIRLIST_TYPE;
}

/* A weak reference is a vector whose first element is its key. */
uint64_t host_object_to_finalize(uint64_t argument)
{
    return r_word_of(argument, DATA_WORD);
}
