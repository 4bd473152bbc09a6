/* What each hooked function means for the books. A block leaves them before it is freed, since another thread
 * may be given its address at once. An allocator that calls another is seen once: the inner walk meets our
 * frame. */
#include "inject/full_agent.h"

static bool release(const struct control_page *control, struct annex *annex, uint64_t address,
                    struct heap_block *block)
{
    return RARELY(CHANNEL_READ(annex->heap.chains[heap_chain_of(address)])) &&
           heap_release_block(annex, address, deep_current_call(control, annex), block);
}

static void describe_result(const struct annex *annex, const struct hooked_call *call,
                            struct heap_block *block)
{
    const uint64_t *arguments = call->arguments;
    block->address = call->result;
    switch (call->slot->entry) {
    case HEAP_MALLOC:
    case HEAP_MX_MALLOC:
        block->size = arguments[0];
        break;
    case HEAP_CALLOC:
    case HEAP_MX_CALLOC:
        block->size = arguments[0] * arguments[1];
        break;
    case HEAP_POSIX_MEMALIGN:
        block->address = (int)call->result ? 0 : *(const uint64_t *)arguments[0];
        block->size = arguments[2];
        break;
    case HEAP_MX_STRING:
        for (const char *text = (const char *)call->result; text && text[block->size++];) {
        }
        break;
    case HEAP_MX_CREATE:
        block->size = call->result ? heap_size_of_array(annex, call->result) : 0;
        break;
    default:
        block->size = arguments[1];
    }
}

bool heap_intercept(struct hooked_call *call, const struct control_page *control)
{
    struct annex *annex = annex_of(control);
    enum heap_function function = call->slot->entry;
    if (RARELY(!annex || !annex->wants_heap))
        return false;
    if (function == HEAP_DESTROY_ARRAY) {
        heap_destroy_array(annex, call->arguments[0], deep_current_call(control, annex));
        return false;
    }
    struct heap_block old;
    bool resizes = function == HEAP_REALLOC || function == HEAP_MX_REALLOC;
    bool had_block = (function == HEAP_FREE || resizes) && release(control, annex, call->arguments[0], &old);
    if (function == HEAP_FREE) {
        stack_walk_note_free(annex, call->return_address);
        return false;
    }
    struct walked_stack stack;
    if (function >= HEAP_SET_CELL)
        heap_set_element(annex, call);
    else if (function >= HEAP_KEEP_MEMORY)
        heap_make_persistent(annex, call, deep_current_call(control, annex));
    if (function >= HEAP_KEEP_MEMORY || !stack_walk(annex, call, &stack))
        return false;

    call->result = DEEP_FORWARDER(call);
    struct heap_block block = {.call = deep_current_call(control, annex),
                               .is_hosts = function >= HEAP_MX_MALLOC && (!had_block || old.is_hosts)};
    describe_result(annex, call, &block);
    if (had_block && !block.address && block.size)
        heap_add_block(&annex->heap, old);
    heap_add_allocation(annex, &stack, block);
    return true;
}
