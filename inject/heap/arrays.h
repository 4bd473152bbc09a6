/* A host may have arrays of its own that extensions create through its API. Its file in inject/hosts/ fills
 * in this table of operations on them. */
#pragma once

#include "inject/arch/hooked_call.h"

/* `key` is that of the call in which the hooked function runs. */
struct array_api {
    uint64_t (*size)(const struct shared_tables *tables, uint64_t array);
    void (*make_persistent)(struct shared_tables *tables, const struct hooked_call *call, uint64_t key);
    void (*destroy)(struct shared_tables *tables, uint64_t array, uint64_t key);
    void (*set_element)(struct shared_tables *tables, const struct hooked_call *call);
};

extern const struct array_api host_arrays;
