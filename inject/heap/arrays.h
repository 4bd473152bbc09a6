/* A host may have arrays of its own that extensions create through its API. Its file in inject/hosts/ fills
 * in this table of operations on them. */
#pragma once

#include "inject/heap/hook.h"

/* These are a hooked function's arguments as its C version with 64-bit sizes takes them. */
struct plain_arguments {
    uint64_t words[4];
    char name[64]; /* One of the words may point to this copy of a field's name. */
};

/* `key` is that of the call in which the hooked function runs. */
struct array_api {
    /* This serves the functions that take their arguments in another way. Returns false if it cannot. */
    bool (*read_arguments)(const struct hooked_call *call, struct plain_arguments *plain);
    uint64_t (*size)(const struct shared_tables *tables, uint64_t array);
    void (*make_persistent)(const struct hook *hook);
    /* Tracks what a new copy of a cell or struct holds. */
    void (*add_elements)(struct shared_tables *tables, struct walked_stack *stack, struct heap_block copy);
    void (*destroy)(struct shared_tables *tables, uint64_t array, uint64_t key);
    void (*set_element)(struct shared_tables *tables, enum heap_function setter, const uint64_t *arguments);
};

extern const struct array_api host_arrays;

/* Returns the object whose finalizer the host is about to run. */
uint64_t host_object_to_finalize(uint64_t argument);
