/* A hook is one call of a hooked function, as --heap and --check pass it along. */
#pragma once

#include "inject/heap/open_calls.h"
#include "inject/heap/stack_walk.h"

struct hook {
    struct hooked_call *call;
    const struct control_page *control;
    struct shared_tables *tables; /* It is NULL once mextop has gone. */
    enum heap_function function;
    const uint64_t *arguments; /* These are as the function's C version with 64-bit sizes takes them. */

    /* This calls the function or does its work, and leaves the result in `call`. If `block` is not NULL, the
     * new block is going to be tracked with that record. */
    void (*allocate)(const struct hook *hook, struct heap_block *block);
};

static inline uint64_t hook_call_key(const struct hook *hook)
{
    return heap_current_call(hook->control, hook->tables);
}

/* Returns false unless the function was called by the extension, or by a library on its behalf. */
static inline bool hook_walk(const struct hook *hook, struct walked_stack *stack)
{
    return stack_walk(hook->tables, hook->call, channel_innermost(heap_this_thread(hook->control)), stack);
}

/* Returns how many bytes an allocating function is asked for, or 0 if its arguments do not tell. */
static inline uint64_t hook_size(const struct hook *hook)
{
    uint64_t product;
    switch (hook->function) {
    case HEAP_MALLOC:
    case HEAP_NEW:
    case HEAP_NEW_ARRAY:
    case HEAP_SPECIAL_MALLOC:
    case HEAP_HOST_MALLOC:
        return hook->arguments[0];
    case HEAP_CALLOC:
    case HEAP_HOST_CALLOC:
        return __builtin_mul_overflow(hook->arguments[0], hook->arguments[1], &product) ? UINT64_MAX
                                                                                        : product;
    case HEAP_REALLOC:
    case HEAP_HOST_REALLOC:
    case HEAP_MEMALIGN:
        return hook->arguments[1];
    case HEAP_POSIX_MEMALIGN:
        return hook->arguments[2];
    default:
        return 0;
    }
}

/* Returns the block that an allocating function has just made, or 0. */
static inline uint64_t hook_new_block(const struct hook *hook)
{
    if (hook->function != HEAP_POSIX_MEMALIGN)
        return hook->call->result;
    return (int)hook->call->result ? 0 : *(const uint64_t *)hook->arguments[0];
}
