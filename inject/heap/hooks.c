#include "inject/heap/hooks.h"

#include "inject/heap/arrays.h"
#include "inject/heap/blocks.h"
#include "inject/heap/open_calls.h"

static bool release(const struct control_page *control, struct shared_tables *tables, uint64_t address,
                    struct heap_block *block)
{
    return RARELY(CHANNEL_READ(tables->heap.chains[heap_chain_of(address)])) &&
           heap_release_block(tables, address, heap_current_call(control, tables), block);
}

static void describe_result(const struct shared_tables *tables, const struct hooked_call *call,
                            const uint64_t *arguments, struct heap_block *block)
{
    block->address = call->result;
    switch (HEAP_FUNCTION_OF(call->slot->entry)) {
    case HEAP_MALLOC:
    case HEAP_HOST_MALLOC:
        block->size = arguments[0];
        break;
    case HEAP_CALLOC:
    case HEAP_HOST_CALLOC:
        block->size = arguments[0] * arguments[1];
        break;
    case HEAP_POSIX_MEMALIGN:
        block->address = (int)call->result ? 0 : *(const uint64_t *)arguments[0];
        block->size = arguments[2];
        break;
    case HEAP_HOST_STRING:
        for (const char *text = (const char *)call->result; text && text[block->size++];) {
        }
        break;
    case HEAP_HOST_CREATE:
        block->size = call->result ? host_arrays.size(tables, call->result) : 0;
        break;
    default:
        block->size = arguments[1];
    }
}

bool heap_intercept(struct hooked_call *call, struct control_page *control)
{
    agent_note_control(control);
    struct shared_tables *tables = tables_of(control);
    enum heap_function function = HEAP_FUNCTION_OF(call->slot->entry);
    if (RARELY(!tables || !tables->wants_heap))
        return false;
    const uint64_t *arguments = call->arguments;
    struct plain_arguments plain;
    if (RARELY(function != call->slot->entry)) {
        if (!host_arrays.read_arguments(call, &plain))
            return false;
        arguments = plain.words;
    }
    if (function == HEAP_DESTROY_ARRAY) {
        host_arrays.destroy(tables, arguments[0], heap_current_call(control, tables));
        return false;
    }
    struct heap_block old;
    bool resizes = function == HEAP_REALLOC || function == HEAP_HOST_REALLOC;
    bool had_block = (function == HEAP_FREE || resizes) && release(control, tables, arguments[0], &old);
    if (function == HEAP_FREE) {
        stack_walk_note_free(tables, call->return_address);
        return false;
    }
    struct walked_stack stack;
    if (function >= HEAP_SET_CELL)
        host_arrays.set_element(tables, function, arguments);
    else if (function >= HEAP_KEEP_MEMORY)
        host_arrays.make_persistent(tables, call, arguments[0], heap_current_call(control, tables));
    if (function >= HEAP_KEEP_MEMORY || !stack_walk(tables, call, &stack))
        return false;

    call->result = HEAP_FORWARDER(call);
    struct heap_block block = {.call = heap_current_call(control, tables),
                               .is_hosts = function >= HEAP_HOST_MALLOC && (!had_block || old.is_hosts)};
    describe_result(tables, call, arguments, &block);
    if (had_block && !block.address && block.size)
        heap_add_block(&tables->heap, old);
    heap_add_allocation(tables, &stack, block);
    return true;
}
