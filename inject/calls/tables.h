/* The full agent reaches the shared tables, and through them the host's own functions, with these. */
#pragma once

#include "inject/arch/machine.h"
#include "inject/calls/agent.h"
#include "wire/shared_tables.h"

/* Call this afresh at each step, since the process may have forked or the tracer detached. */
static inline struct shared_tables *tables_of(const struct control_page *control)
{
    return CHANNEL_READ(control->state) == STATE_COUNTING ? (struct shared_tables *)control->tables : NULL;
}

/* Returns the tables if --check is on, and otherwise NULL. */
static inline struct shared_tables *check_tables(struct shared_tables *tables)
{
    return tables && tables->wants_check ? tables : NULL;
}

/* All the host's functions that the agent needs take and return words. */
typedef uint64_t host_function(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);

/* Returns 0 if the host has no such function. */
static inline uint64_t call_host(const struct shared_tables *tables, enum host_function function,
                                 const uint64_t arguments[5])
{
    host_function *address = (host_function *)tables->host_functions[function];
    /* If the function faults, this tells the tracer that the call was ours. */
    volatile uint64_t *caller = (uint64_t *)&tables->host_caller;
    *caller = arch_thread_key();
    uint64_t result =
        address ? address(arguments[0], arguments[1], arguments[2], arguments[3], arguments[4]) : 0;
    *caller = 0;
    return result;
}

#define CALL_HOST(tables, name, ...) call_host(tables, HOST_##name, (const uint64_t[5]){__VA_ARGS__})
