/* This reads R's objects in place. Their header has been the same since R 3.5. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    NIL_TYPE,
    SYMBOL_TYPE,
    PAIRLIST_TYPE,
    ENVIRONMENT_TYPE = 4,
    CALL_TYPE = 6,
    LOGICAL_TYPE = 10,
    INTEGER_TYPE = 13,
    REAL_TYPE,
    COMPLEX_TYPE,
    STRING_TYPE,
    LIST_TYPE = 19,
    RAW_TYPE = 24,
};

/* These are indexes of words in an object. */
enum {
    FLAGS_WORD,
    ATTRIBUTES_WORD,
    NEXT_NODE_WORD,
    PREVIOUS_NODE_WORD,
    LENGTH_WORD,
    DATA_WORD = 6,
};

#define TYPE_IN_FLAGS(flags) ((flags)&31)
#define IS_ALTREP(flags) ((flags) >> 7 & 1)
#define REFERENCES_IN_FLAGS(flags) ((uint16_t)((flags) >> 32))

/* Returns 0 if the word cannot be read. */
uint64_t r_word_of(uint64_t node, unsigned index);

/* Nothing says whether a routine was reached by .Call or by .C, so any word may be tested. */
bool r_is_object(uint64_t word);
