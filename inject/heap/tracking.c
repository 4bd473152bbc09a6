#include "inject/heap/tracking.h"

#include "inject/heap/arrays.h"
#include "inject/heap/blocks.h"
#include "inject/heap/resources.h"

static bool release(const struct hook *hook, struct heap_block *block)
{
    return RARELY(CHANNEL_READ(hook->tables->heap.chains[heap_chain_of(hook->arguments[0])])) &&
           heap_release_block(hook->tables, hook->arguments[0], hook_call_key(hook), block);
}

static uint64_t size_of_result(const struct hook *hook, uint64_t address)
{
    uint64_t size = 0;
    switch (hook->function) {
    case HEAP_HOST_STRING:
        while (((const char *)address)[size++]) {
        }
        return size;
    case HEAP_HOST_CREATE:
    case HEAP_HOST_DUPLICATE:
        return host_arrays.size(hook->tables, address);
    default:
        return hook_size(hook);
    }
}

static bool track_allocation(const struct hook *hook)
{
    struct heap_block old;
    struct walked_stack stack;
    bool had_block = HEAP_RESIZES(hook->function) && release(hook, &old);
    if (!hook_walk(hook, &stack))
        return false;
    struct heap_block block = {.call = hook_call_key(hook),
                               .is_hosts = HEAP_IS_HOSTS(hook->function) && (!had_block || old.is_hosts)};
    hook->allocate(hook, &block);
    block.address = hook_new_block(hook);
    if (!block.address) {
        if (had_block && hook_size(hook))
            heap_add_block(&hook->tables->heap, old);
        return true;
    }
    block.size = size_of_result(hook, block.address);
    heap_add_allocation(hook->tables, &stack, block);
    if (hook->function == HEAP_HOST_DUPLICATE)
        host_arrays.add_elements(hook->tables, &stack, block);
    return true;
}

bool heap_track(const struct hook *hook)
{
    enum heap_function function = hook->function;
    if (HEAP_IS_ALLOCATORS(function) || HEAP_IS_HOSTS(function))
        return track_allocation(hook);
    if (HEAP_IS_BETWEEN(function, HEAP_OPEN, HEAP_RUN_FINALIZER))
        return heap_track_resource(hook);
    if (HEAP_FREES(function)) {
        release(hook, &(struct heap_block){0});
        stack_walk_note_free(hook->tables, hook->call->return_address);
    } else if (function == HEAP_DESTROY_ARRAY) {
        host_arrays.destroy(hook->tables, hook->arguments[0], hook_call_key(hook));
    } else if (HEAP_IS_BETWEEN(function, HEAP_SET_CELL, HEAP_SET_FIELD_BY_NUMBER)) {
        host_arrays.set_element(hook->tables, function, hook->arguments);
    } else if (HEAP_IS_BETWEEN(function, HEAP_KEEP_MEMORY, HEAP_KEEP_ARRAY)) {
        host_arrays.make_persistent(hook);
    }
    return false;
}
