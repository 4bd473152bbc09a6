/* The deep agent is the call agent with what --heap and --callers need. Its own code uses no vector register,
 * no thread-local storage and no allocator. This is what its files share. */
#pragma once

#include "inject/arch/heap_handler_layout.h"
#include "wire/shared_tables.h"
#include "wire/stub.h"

#include <stdbool.h>

/* calls.c; `depth` is the call's own. */
void observe_call_has_begun(struct channel *channel, struct channel_thread *thread);
void observe_call_has_ended(struct channel *channel, struct channel_thread *thread, uint32_t depth,
                            uint64_t duration, bool failed);

void observe_call_is_returning(struct channel_thread *thread, uint64_t stack, uint64_t now);

/* agent.c */
uint64_t agent_clock(void);

#define CHANNEL_ON_CALL_END(channel, thread, depth, duration, failed) \
    observe_call_has_ended(channel, thread, depth, duration, failed)

#include "wire/channel_calls.h"

extern const struct control_page *agent_control;

/* Read afresh at each step, like the channel. */
static inline struct shared_tables *tables_of(const struct control_page *control)
{
    return CHANNEL_READ(control->state) == STATE_COUNTING ? (struct shared_tables *)control->tables : NULL;
}

/* The key of the call that this thread is in or works for, or else of the pause. */
uint64_t heap_current_call(const struct control_page *control, const struct shared_tables *tables);

/* All that the agent needs of them take and return words. */
typedef uint64_t host_function(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);

static inline uint64_t call_host(const struct shared_tables *tables, enum host_function function,
                                 const uint64_t arguments[5])
{
    host_function *address = (host_function *)tables->host_functions[function];
    return address ? address(arguments[0], arguments[1], arguments[2], arguments[3], arguments[4]) : 0;
}

#define CALL_HOST(tables, name, ...) call_host(tables, HOST_##name, (const uint64_t[5]){__VA_ARGS__})

/* callers.c; each takes the call's depth. */
void callers_on_begin(struct shared_tables *tables, struct channel_thread *thread, uint32_t depth);
void callers_on_return(struct shared_tables *tables, const struct channel_thread *thread, uint32_t depth,
                       uint64_t now);
void callers_on_end(struct shared_tables *tables, const struct channel_thread *thread, uint32_t depth,
                    uint64_t duration);

/* What heap_handler.S lays out when a hooked function is entered. */
struct hooked_call {
    uint64_t arguments[6], xmm0, rbp;
    const struct slot_descriptor *slot;
    uint64_t result, pushed_r11, return_address;
};

uint64_t HEAP_FORWARDER(const struct hooked_call *call);

/* heap_hooks.c. False leaves the call to go on by itself. */
bool heap_intercept(struct hooked_call *call, const struct control_page *control);

/* stack_walk.c */
struct walked_stack {
    uint32_t count, through_watched; /* the second: up to the innermost frame in a watched module */
    uint64_t frames[HEAP_FRAMES];
};

/* False unless a watched module comes before any of the host's code. */
bool stack_walk(struct shared_tables *tables, const struct hooked_call *call, struct walked_stack *stack);

/* For a function that the entry has jumped to, leaving no frame of its own. */
bool stack_of_entry(struct shared_tables *tables, const struct hooked_call *call, uint64_t key,
                    struct walked_stack *stack);

/* The loader frees memory when it unloads, which tells of that even with no tracer left. */
void stack_walk_note_free(const struct shared_tables *tables, uint64_t caller);

/* Forgets the shortcuts if the modules have changed. */
void stack_walk_catch_up(const struct shared_tables *tables);

/* heap_arrays.c */
uint64_t heap_size_of_array(const struct shared_tables *tables, uint64_t array);
void heap_make_persistent(struct shared_tables *tables, const struct hooked_call *call, uint64_t key);
void heap_destroy_array(struct shared_tables *tables, uint64_t array, uint64_t key);
void heap_set_element(struct shared_tables *tables, const struct hooked_call *call);

/* heap_books.c. These give up, and count a lost event, rather than wait long. */
void heap_add_block(struct heap_table *heap, struct heap_block block);
void heap_add_allocation(struct shared_tables *tables, struct walked_stack *stack, struct heap_block block);
bool heap_find_block(struct heap_table *heap, uint64_t address, struct heap_block *block);
bool heap_take_block(struct heap_table *heap, uint64_t address, struct heap_block *block);

/* Takes a block that is being freed in the call `key`. */
bool heap_release_block(struct shared_tables *tables, uint64_t address, uint64_t key,
                        struct heap_block *block);
void heap_note_failure(struct heap_table *heap, uint64_t call);

/* Neighbours share a cache line, so that the host's own frees stay cheap. */
static inline uint32_t heap_chain_of(uint64_t address)
{
    return (uint32_t)((address >> 4) + (address >> 24) * CHAIN_MIXER) & CHAIN_MASK;
}

_Static_assert(CHAIN_MASK == HEAP_CHAINS - 1 && FUNCTION_FREE == HEAP_FREE &&
                   FUNCTION_CALLOC == HEAP_CALLOC &&
                   SLOT_FUNCTION == offsetof(struct slot_descriptor, entry) &&
                   CONTROL_TABLES == offsetof(struct control_page, tables) &&
                   TABLES_LOADER == offsetof(struct shared_tables, heap.loader_start) &&
                   TABLES_CHAINS == offsetof(struct shared_tables, heap.chains),
               "heap_handler.S reads these");
