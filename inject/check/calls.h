/* This keeps a record of each open call under --check, with what is needed to check its inputs and outputs.
 */
#pragma once

#include "inject/check/inputs.h"
#include "inject/heap/hook.h"

enum {
    CHECKED_INPUTS = 16
};

/* The entry gets a guarded copy in place of the host's list of outputs or of inputs. */
struct guarded_list {
    struct guarded_block *copy; /* It is NULL if the entry has the list itself. */
    uint64_t *original;
    uint32_t count;
};

struct checked_call {
    uint64_t thread, stack; /* These are the thread's key, and where the entry's return address lies. */
    uint64_t frame;         /* The entry starts here. */
    uint32_t entry;         /* This is its id in events. */
    enum caller_style style;
    struct guarded_list outputs, inputs;
    uint64_t seen_inputs; /* This has a bit for each whose data has been handed out. */
    uint32_t input_count;
    struct checked_input data[CHECKED_INPUTS];
};

struct host_checker {
    /* `registers` hold the entry's first arguments, and may be changed. `more` has the rest. */
    void (*begin)(struct shared_tables *tables, struct checked_call *call, uint64_t registers[6],
                  const uint64_t *more, uint32_t count);
    /* These two may be NULL. The second gives the size of an argument's data, or 0. */
    void (*check_outputs)(struct shared_tables *tables, const struct checked_call *call);
    uint64_t (*size_of_input)(const struct shared_tables *tables, uint64_t array);
    /* This has a bit for each enum heap_function whose every call during an entry may be for the extension.
     */
    uint32_t followed;
};

/* inject/hosts/hosts.c has one for each enum caller_style. */
extern const struct host_checker host_checkers[STYLE_COUNT];

/* These have a bit for each record that is in use, and for each whose call is being checked now. */
extern uint32_t checked_calls_in_use, check_open_calls;

/* The host's own calls of a function pass unseen, unless it has a bit here. */
extern uint32_t check_followed;

#define FOLLOW_MALLOC (1U << HEAP_MALLOC | 1U << HEAP_CALLOC)
#define FOLLOW_NEW (1U << HEAP_NEW | 1U << HEAP_NEW_ARRAY)

/* Calls a hooked function of the host's, and guards what that allocates through the `followed` functions. */
uint64_t checked_forward(const struct hook *hook, uint32_t followed);

void checked_call_begin(struct shared_tables *tables, const struct channel_call *begun);

/* In the next two, `tables` is NULL once mextop has gone. The first gives the host its outputs even then. */
void checked_call_return(struct shared_tables *tables, uint64_t stack);

/* A call that seems to have been left may only have switched stacks, so this keeps its record. */
void checked_call_abandon(struct shared_tables *tables, uint64_t stack);

/* A new call is beginning at this place, so any earlier one there is over for certain. */
void checked_call_forget(uint64_t stack);

/* Returns this thread's innermost call, or NULL. */
struct checked_call *checked_call_of(const struct hook *hook);

/* Finds how the extension has reached the hooked function. Between calls, no host works on its behalf. */
static inline enum route checked_route(const struct hook *hook, unsigned most_of_host,
                                       struct short_stack *stack)
{
    return stack_walk_to_watched(hook->tables, hook->call, channel_innermost(heap_this_thread(hook->control)),
                                 check_open_calls ? most_of_host : 0, stack);
}

/* Returns the address that the entry is to be given in place of the list's. */
uint64_t checked_call_guard_list(struct shared_tables *tables, const struct checked_call *call,
                                 struct guarded_list *list, enum block_family family);
