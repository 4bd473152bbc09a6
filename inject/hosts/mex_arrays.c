/* Which of the MEX API's arrays the host will free, and how large they are. */
#include "inject/full_agent.h"

enum {
    DEEPEST_CELL = 8
};

/* Of its data, as `whos` gives it. */
uint64_t heap_size_of_array(const struct annex *annex, uint64_t array)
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

/* 0 unless it is a cell or a struct. Only for arrays made through the API: to look into Octave's own would
 * convert them. */
static uint64_t count_elements(const struct annex *annex, uint64_t array)
{
    uint64_t fields = (uint8_t)CALL_HOST(annex, mxIsStruct, array)
                          ? (uint32_t)CALL_HOST(annex, mxGetNumberOfFields, array)
                          : (uint8_t)CALL_HOST(annex, mxIsCell, array) != 0;
    return fields ? fields * CALL_HOST(annex, mxGetNumberOfElements, array) : 0;
}

static uint64_t element_of(const struct annex *annex, uint64_t array, uint64_t number)
{
    if ((uint8_t)CALL_HOST(annex, mxIsCell, array))
        return CALL_HOST(annex, mxGetCell, array, number);
    uint64_t fields = (uint32_t)CALL_HOST(annex, mxGetNumberOfFields, array);
    return fields ? CALL_HOST(annex, mxGetFieldByNumber, array, number / fields, number % fields) : 0;
}

/* Less what is live in its own right. With `only_tracked`, nothing is followed that may have been destroyed.
 */
static uint64_t size_of_contents(struct annex *annex, uint64_t array, int depth, bool only_tracked)
{
    uint64_t size = 0;
    for (uint64_t i = depth ? count_elements(annex, array) : 0; i-- > 0;) {
        uint64_t inner = element_of(annex, array, i);
        struct heap_block block;
        bool is_tracked = heap_find_block(&annex->heap, inner, &block);
        if (inner && (!is_tracked || block.is_hosts) && (!only_tracked || (is_tracked && block.place)))
            size +=
                heap_size_of_array(annex, inner) + size_of_contents(annex, inner, depth - 1, only_tracked);
    }
    return size;
}

/* The host may free the elements without any function that is hooked. */
static void release_with_elements(struct annex *annex, uint64_t array, uint64_t key, int depth)
{
    struct heap_block block;
    if (!heap_release_block(annex, array, key, &block) || block.is_hosts)
        return;
    for (uint64_t i = depth ? count_elements(annex, array) : 0; i-- > 0;)
        release_with_elements(annex, element_of(annex, array, i), key, depth - 1);
}

void heap_destroy_array(struct annex *annex, uint64_t array, uint64_t key)
{
    release_with_elements(annex, array, key, DEEPEST_CELL);
}

static void measure_again(struct annex *annex, struct heap_block *block, bool only_tracked)
{
    uint64_t before = block->size;
    block->size = heap_size_of_array(annex, block->address) +
                  size_of_contents(annex, block->address, DEEPEST_CELL, only_tracked);
    CHANNEL_ADD(annex->heap.sites[block->site % HEAP_SITES].bytes, block->size - before);
}

/* It stays with the line that made it, if that was seen. */
void heap_make_persistent(struct annex *annex, const struct hooked_call *call, uint64_t key)
{
    struct heap_block block = {.address = call->arguments[0], .call = key};
    bool is_array = call->slot->entry == HEAP_KEEP_ARRAY && block.address;
    struct walked_stack stack;
    if (heap_take_block(&annex->heap, block.address, &block)) {
        if (is_array)
            measure_again(annex, &block, false);
        block.is_hosts = block.place = 0;
        heap_add_block(&annex->heap, block);
    } else if (is_array && (stack_walk(annex, call, &stack) || stack_of_entry(annex, call, key, &stack))) {
        block.size = heap_size_of_array(annex, block.address);
        heap_add_allocation(annex, &stack, block);
    }
}

/* One that has been put elsewhere since, as in a swap, still has an owner. */
static void disown(struct annex *annex, uint64_t array, uint16_t place)
{
    struct heap_block block;
    if (!heap_take_block(&annex->heap, array, &block))
        return;
    if (block.place == place && block.is_hosts) {
        block.is_hosts = false;
        measure_again(annex, &block, true);
    }
    heap_add_block(&annex->heap, block);
}

static void adopt(struct annex *annex, uint64_t array, uint16_t place, bool is_hosts)
{
    struct heap_block block;
    if (!heap_take_block(&annex->heap, array, &block))
        return;
    bool is_persistent = !block.is_hosts && !block.place;
    if (!is_persistent) {
        if (block.is_hosts && !is_hosts)
            measure_again(annex, &block, true);
        block.is_hosts = is_hosts;
        block.place = place;
    }
    heap_add_block(&annex->heap, block);
}

/* The host forgets an element that is replaced. One setter may call another, so this must bear repeating. */
void heap_set_element(struct annex *annex, const struct hooked_call *call)
{
    enum heap_function setter = call->slot->entry;
    bool is_cell = setter == HEAP_SET_CELL;
    uint64_t holder = call->arguments[0], index = call->arguments[1];
    struct heap_block known;
    if (!heap_find_block(&annex->heap, holder, &known) ||
        !(uint8_t)(is_cell ? CALL_HOST(annex, mxIsCell, holder) : CALL_HOST(annex, mxIsStruct, holder)) ||
        index >= CALL_HOST(annex, mxGetNumberOfElements, holder))
        return;
    uint32_t field = is_cell ? 0
                     : setter == HEAP_SET_FIELD
                         ? (uint32_t)CALL_HOST(annex, mxGetFieldNumber, holder, call->arguments[2])
                         : (uint32_t)call->arguments[2];
    if (!is_cell && field >= (uint32_t)CALL_HOST(annex, mxGetNumberOfFields, holder))
        return;
    const uint64_t mixer = UINT64_C(0x9e3779b97f4a7c15);
    uint16_t place = (uint16_t)(((holder * mixer + index) * mixer + field) * mixer >> 49) ?: 1;
    disown(annex,
           is_cell ? CALL_HOST(annex, mxGetCell, holder, index)
                   : CALL_HOST(annex, mxGetFieldByNumber, holder, index, field),
           place);
    adopt(annex, call->arguments[is_cell ? 2 : 3], place, known.is_hosts);
}
