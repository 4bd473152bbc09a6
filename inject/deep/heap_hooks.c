/* What each hooked function means for the books. A block leaves them before it is freed, since another thread
 * may be given its address at once. An allocator that calls another is seen once: the inner walk meets our
 * frame. */
#include "inject/deep/deep.h"

static bool release(const struct control_page *control, struct annex *annex, uint64_t address,
                    struct heap_block *block)
{
    if (USUALLY(!CHANNEL_READ(annex->heap.chains[heap_chain_of(address)])) ||
        !heap_take_block(&annex->heap, address, block))
        return false;
    if (block->call != deep_current_call(control, annex))
        CHANNEL_ADD(annex->heap.sites[block->site % HEAP_SITES].freed_later, 1);
    return true;
}

/* Of its data, as `whos` gives it. */
static uint64_t size_of_array(const struct annex *annex, uint64_t array)
{
    const char *class_name = (const char *)CALL_HOST(annex, mxGetClassName, array) ?: "";
    uint64_t element = CALL_HOST(annex, mxGetElementSize, array);
    bool is_one_part = element == (*class_name == 'd'   ? sizeof(double)
                                   : *class_name == 's' ? sizeof(float)
                                                        : 0);
    element *= is_one_part && (uint8_t)CALL_HOST(annex, mxIsComplex, array) ? 2 : 1;
    if ((uint8_t)CALL_HOST(annex, mxIsSparse, array))
        return CALL_HOST(annex, mxGetNzmax, array) * (element + 8) +
               (CALL_HOST(annex, mxGetN, array) + 1) * 8;
    return CALL_HOST(annex, mxGetNumberOfElements, array) * element;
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
        block->size = call->result ? size_of_array(annex, call->result) : 0;
        break;
    default:
        block->size = arguments[1];
    }
}

static void add_allocation(struct annex *annex, struct walked_stack *stack, struct heap_block block)
{
    if (!block.address || !heap_site_for(annex, stack, block.call, &block.site))
        return;
    CHANNEL_ADD(annex->heap.sites[block.site].allocations, 1);
    CHANNEL_ADD(annex->heap.sites[block.site].bytes, block.size);
    heap_add_block(&annex->heap, block);
}

/* Only for arrays made through the API: to look into Octave's own would convert them. */
static uint64_t size_of_contents(const struct annex *annex, uint64_t array, int depth)
{
    bool is_cell = (uint8_t)CALL_HOST(annex, mxIsCell, array),
         is_struct = (uint8_t)CALL_HOST(annex, mxIsStruct, array);
    uint64_t fields = is_struct ? (uint32_t)CALL_HOST(annex, mxGetNumberOfFields, array) : is_cell, size = 0;
    for (uint64_t i = depth ? fields * CALL_HOST(annex, mxGetNumberOfElements, array) : 0; i-- > 0;) {
        uint64_t inner = is_cell ? CALL_HOST(annex, mxGetCell, array, i)
                                 : CALL_HOST(annex, mxGetFieldByNumber, array, i / fields, i % fields);
        size += inner ? size_of_array(annex, inner) + size_of_contents(annex, inner, depth - 1) : 0;
    }
    return size;
}

/* It stays with the line that made it, if that was seen. */
static void make_persistent(const struct control_page *control, struct annex *annex,
                            const struct hooked_call *call)
{
    enum {
        DEEPEST_CELL = 8
    };
    struct heap_block block = {.address = call->arguments[0], .call = deep_current_call(control, annex)};
    bool is_known = heap_take_block(&annex->heap, block.address, &block),
         is_array = call->slot->entry == HEAP_KEEP_ARRAY && block.address;
    uint64_t size_as_made = block.size;
    if (is_array)
        block.size = size_of_array(annex, block.address) +
                     size_of_contents(annex, block.address, is_known ? DEEPEST_CELL : 0);
    block.is_hosts = false;
    struct walked_stack stack;
    if (is_known) {
        CHANNEL_ADD(annex->heap.sites[block.site % HEAP_SITES].bytes, block.size - size_as_made);
        heap_add_block(&annex->heap, block);
    } else if (is_array &&
               (stack_walk(annex, call, &stack) || stack_of_entry(annex, call, block.call, &stack))) {
        add_allocation(annex, &stack, block);
    }
}

bool heap_intercept(struct hooked_call *call, const struct control_page *control)
{
    struct annex *annex = annex_of(control);
    enum heap_function function = call->slot->entry;
    if (RARELY(!annex || !annex->wants_heap))
        return false;
    struct heap_block old;
    bool resizes = function == HEAP_REALLOC || function == HEAP_MX_REALLOC;
    bool had_block = (function == HEAP_FREE || resizes) && release(control, annex, call->arguments[0], &old);
    if (function == HEAP_FREE) {
        stack_walk_note_free(annex, call->return_address);
        return false;
    }
    struct walked_stack stack;
    if (function >= HEAP_KEEP_MEMORY)
        make_persistent(control, annex, call);
    if (function >= HEAP_KEEP_MEMORY || !stack_walk(annex, call, &stack))
        return false;

    call->result = DEEP_FORWARDER(call);
    struct heap_block block = {.call = deep_current_call(control, annex),
                               .is_hosts = function >= HEAP_MX_MALLOC && (!had_block || old.is_hosts)};
    describe_result(annex, call, &block);
    if (had_block && !block.address && block.size)
        heap_add_block(&annex->heap, old);
    add_allocation(annex, &stack, block);
    return true;
}
