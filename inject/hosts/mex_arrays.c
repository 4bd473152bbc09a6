/* This works out which of the MEX API's arrays the host will free, and how large they are. */
#include "inject/heap/arrays.h"
#include "inject/heap/blocks.h"
#include "inject/hosts/mex_arguments.h"

enum {
    DEEPEST_CELL = 8
};

/* Returns the size of the array's data, as `whos` gives it. */
static uint64_t size_of_array(const struct shared_tables *tables, uint64_t array)
{
    const char *class_name = (const char *)CALL_HOST(tables, mxGetClassName, array) ?: "";
    uint64_t element = CALL_HOST(tables, mxGetElementSize, array);
    bool is_one_part = element == (*class_name == 'd'   ? sizeof(double)
                                   : *class_name == 's' ? sizeof(float)
                                                        : 0);
    element *= is_one_part && (uint8_t)CALL_HOST(tables, mxIsComplex, array) ? 2 : 1;
    if ((uint8_t)CALL_HOST(tables, mxIsSparse, array))
        return CALL_HOST(tables, mxGetNzmax, array) * (element + 8) +
               (CALL_HOST(tables, mxGetN, array) + 1) * 8;
    return CALL_HOST(tables, mxGetNumberOfElements, array) * element;
}

/* Returns 0 unless the array is a cell or a struct. A look into one of Octave's own converts it, so use this
 * only on arrays that the extension has made or copied. */
/* A cell array counts as having one. */
static uint64_t count_fields(const struct shared_tables *tables, uint64_t array)
{
    return (uint8_t)CALL_HOST(tables, mxIsStruct, array)
               ? (uint32_t)CALL_HOST(tables, mxGetNumberOfFields, array)
               : (uint8_t)CALL_HOST(tables, mxIsCell, array) != 0;
}

static uint64_t count_elements(const struct shared_tables *tables, uint64_t array)
{
    uint64_t fields = count_fields(tables, array);
    return fields ? fields * CALL_HOST(tables, mxGetNumberOfElements, array) : 0;
}

static uint64_t element_of(const struct shared_tables *tables, uint64_t array, uint64_t number)
{
    if ((uint8_t)CALL_HOST(tables, mxIsCell, array))
        return CALL_HOST(tables, mxGetCell, array, number);
    uint64_t fields = (uint32_t)CALL_HOST(tables, mxGetNumberOfFields, array);
    return fields ? CALL_HOST(tables, mxGetFieldByNumber, array, number / fields, number % fields) : 0;
}

/* Returns the size of the elements, less those that count as live by themselves. With `only_tracked`, it
 * follows nothing that may have been destroyed. */
static uint64_t size_of_contents(struct shared_tables *tables, uint64_t array, int depth, bool only_tracked)
{
    uint64_t size = 0;
    for (uint64_t i = depth ? count_elements(tables, array) : 0; i-- > 0;) {
        uint64_t inner = element_of(tables, array, i);
        struct heap_block block;
        bool is_tracked = heap_find_block(&tables->heap, inner, &block);
        if (inner && (!is_tracked || block.is_hosts) && (!only_tracked || (is_tracked && block.place)))
            size += size_of_array(tables, inner) + size_of_contents(tables, inner, depth - 1, only_tracked);
    }
    return size;
}

/* The host may free the elements without any function that is hooked. */
static void release_with_elements(struct shared_tables *tables, uint64_t array, uint64_t key, int depth)
{
    struct heap_block block;
    if (!heap_release_block(tables, array, key, &block) || block.is_hosts)
        return;
    for (uint64_t i = depth ? count_elements(tables, array) : 0; i-- > 0;)
        release_with_elements(tables, element_of(tables, array, i), key, depth - 1);
}

static void destroy_array(struct shared_tables *tables, uint64_t array, uint64_t key)
{
    release_with_elements(tables, array, key, DEEPEST_CELL);
}

static void measure_again(struct shared_tables *tables, struct heap_block *block, bool only_tracked)
{
    uint64_t before = block->size;
    block->size = size_of_array(tables, block->address) +
                  size_of_contents(tables, block->address, DEEPEST_CELL, only_tracked);
    heap_note_resizing(&tables->heap, block, before);
}

/* The block stays charged to the line that made it, if that was seen. */
static void make_persistent(const struct hook *hook)
{
    struct shared_tables *tables = hook->tables;
    struct heap_block block = {.address = hook->arguments[0], .call = hook_call_key(hook)};
    bool is_array = hook->function == HEAP_KEEP_ARRAY && block.address;
    struct walked_stack stack;
    if (heap_take_block(&tables->heap, block.address, &block)) {
        if (is_array)
            measure_again(tables, &block, false);
        block.is_hosts = block.place = 0;
        heap_add_block(&tables->heap, block);
    } else if (is_array && hook_walk(hook, &stack)) {
        block.size = size_of_array(tables, block.address);
        heap_add_allocation(tables, &stack, block);
    }
}

/* This is a hash of a cell or a field, and is never 0. */
static uint16_t place_of(uint64_t holder, uint64_t index, uint64_t field)
{
    const uint64_t mixer = UINT64_C(0x9e3779b97f4a7c15);
    return (uint16_t)(((holder * mixer + index) * mixer + field) * mixer >> 49) ?: 1;
}

static void add_elements_to_depth(struct shared_tables *tables, struct walked_stack *stack,
                                  struct heap_block holder, int depth)
{
    uint64_t fields = depth ? count_fields(tables, holder.address) : 0;
    if (!fields)
        return;
    uint64_t count = count_elements(tables, holder.address);
    for (uint64_t i = 0; i < count; i++) {
        struct heap_block element = {.address = element_of(tables, holder.address, i),
                                     .call = holder.call,
                                     .is_hosts = true,
                                     .place = place_of(holder.address, i / fields, i % fields) & 0x7fff};
        if (!element.address)
            continue;
        element.size = size_of_array(tables, element.address);
        heap_add_allocation(tables, stack, element);
        add_elements_to_depth(tables, stack, element, depth - 1);
    }
}

static void add_elements(struct shared_tables *tables, struct walked_stack *stack, struct heap_block copy)
{
    add_elements_to_depth(tables, stack, copy, DEEPEST_CELL);
}

/* An element that has been put elsewhere since, as in a swap, still has an owner. */
static void disown(struct shared_tables *tables, uint64_t array, uint16_t place)
{
    struct heap_block block;
    if (!heap_take_block(&tables->heap, array, &block))
        return;
    if (block.place == place && block.is_hosts) {
        block.is_hosts = false;
        measure_again(tables, &block, true);
    }
    heap_add_block(&tables->heap, block);
}

static void adopt(struct shared_tables *tables, uint64_t array, uint16_t place, bool is_hosts)
{
    struct heap_block block;
    if (!heap_take_block(&tables->heap, array, &block))
        return;
    bool is_persistent = !block.is_hosts && !block.place;
    if (!is_persistent) {
        if (block.is_hosts && !is_hosts)
            measure_again(tables, &block, true);
        block.is_hosts = is_hosts;
        block.place = place;
    }
    heap_add_block(&tables->heap, block);
}

/* The host forgets an element that is replaced. One setter may call another, so this must be safe to
 * repeat. */
static void set_element(struct shared_tables *tables, enum heap_function setter, const uint64_t *arguments)
{
    bool is_cell = setter == HEAP_SET_CELL;
    uint64_t holder = arguments[0], index = arguments[1];
    struct heap_block known;
    if (!heap_find_block(&tables->heap, holder, &known) ||
        !(uint8_t)(is_cell ? CALL_HOST(tables, mxIsCell, holder) : CALL_HOST(tables, mxIsStruct, holder)) ||
        index >= CALL_HOST(tables, mxGetNumberOfElements, holder))
        return;
    uint32_t field = is_cell ? 0
                     : setter == HEAP_SET_FIELD
                         ? (uint32_t)CALL_HOST(tables, mxGetFieldNumber, holder, arguments[2])
                         : (uint32_t)arguments[2];
    if (!is_cell && field >= (uint32_t)CALL_HOST(tables, mxGetNumberOfFields, holder))
        return;
    uint16_t place = place_of(holder, index, field);
    disown(tables,
           is_cell ? CALL_HOST(tables, mxGetCell, holder, index)
                   : CALL_HOST(tables, mxGetFieldByNumber, holder, index, field),
           place);
    adopt(tables, arguments[is_cell ? 2 : 3], place, known.is_hosts);
}

const struct array_api host_arrays = {
    .read_arguments = read_mex_arguments,
    .size = size_of_array,
    .make_persistent = make_persistent,
    .add_elements = add_elements,
    .destroy = destroy_array,
    .set_element = set_element,
};
