#include "inject/hosts/r_check.h"

#include "inject/check/api.h"
#include "inject/check/budget.h"
#include "inject/check/damage.h"
#include "inject/check/watch.h"
#include "inject/hosts/r_objects.h"

enum {
    HEADER_SIZE = DATA_WORD * sizeof(uint64_t),
    LARGEST_POOLED = 128, /* R takes smaller vectors from pages of its own, and larger ones from malloc. */
    MOST_HOST_FRAMES = 4, /* Functions such as allocMatrix and duplicate get to the allocator within these. */
    POOLED_ALIGNMENT = 8,
};

/* Returns 0 for a type whose data is not plain numbers. */
static uint64_t size_of_number(uint64_t type)
{
    return type == LOGICAL_TYPE || type == INTEGER_TYPE ? sizeof(int)
           : type == REAL_TYPE                          ? sizeof(double)
           : type == COMPLEX_TYPE                       ? 2 * sizeof(double)
                                                        : type == RAW_TYPE;
}

/* .Call passes an object, while .C and .Fortran pass the data of a copy that the routine is meant to change.
 * A vector that nothing refers to may be changed too. */
static void check_argument(struct check_table *check, struct checked_call *call, uint64_t word,
                           unsigned argument)
{
    uint64_t began = agent_clock();
    bool is_object = r_is_object(word), is_data = !is_object && r_is_object(word - HEADER_SIZE);
    budget_charge(EXPENSE_INPUTS, agent_clock() - began);
    if (!is_object && !is_data)
        return;
    uint64_t object = is_object ? word : word - HEADER_SIZE;
    uint64_t flags = r_word_of(object, FLAGS_WORD),
             size = IS_ALTREP(flags) ? 0 : size_of_number(TYPE_IN_FLAGS(flags));
    struct input_order order = {object + HEADER_SIZE, size * r_word_of(object, LENGTH_WORD),   argument,
                                call->entry,          is_object && REFERENCES_IN_FLAGS(flags), true,
                                {{call->frame}}};
    if (order.size)
        input_begin(check, &call->data[call->input_count++], &order);
}

void r_check_begin(struct shared_tables *tables, struct checked_call *call, uint64_t registers[6],
                   const uint64_t *more, uint32_t count)
{
    for (unsigned i = 0; i < count && i < CHECKED_INPUTS; i++)
        if (input_is_affordable(&tables->check, call->frame, i + 1))
            check_argument(&tables->check, call, i < 6 ? registers[i] : more[i - 6], i + 1);
}

/* This is R's R_allocator_t. R keeps a copy in front of each vector that it was used for. */
struct allocator {
    void *(*allocate)(struct allocator *allocator, uint64_t size);
    void (*release)(struct allocator *allocator, void *block);
    void *reserved, *data;
};

struct vector_order {
    struct shared_tables *tables;
    struct guard_order order;
};

/* R raises an error if this fails, so malloc stands by. `data` then changes to the function that frees. */
static void *allocate(struct allocator *allocator, uint64_t size)
{
    struct vector_order *vector = allocator->data;
    struct shared_tables *tables = vector->tables;
    allocator->data = (void *)tables->host_functions[HOST_FREE];
    vector->order.size = size;
    struct guarded_block *block = guard_allocate(&tables->check, &vector->order);
    CHANNEL_ADD(tables->check.coverage[block ? COVERAGE_GUARDED : COVERAGE_UNCHECKED], 1);
    if (!block)
        return (void *)call_host(tables, HOST_MALLOC, (const uint64_t[5]){size});
    damage_note_new_block(block);
    return (void *)block->address;
}

/* Guarded blocks are freed through the hook on free, like any others. */
static void release(struct allocator *allocator, void *block)
{
    ((void (*)(void *))allocator->data)(block);
}

bool host_allocate_vector(const struct hook *hook)
{
    struct shared_tables *tables = hook->tables;
    struct hooked_call *call = hook->call;
    uint64_t type = (uint32_t)call->arguments[0], length = call->arguments[1], number = size_of_number(type);
    uint64_t size = length * (type == STRING_TYPE || type == LIST_TYPE ? sizeof(void *) : number);
    bool is_pooled = size <= LARGEST_POOLED;
    /* R takes a single number from its pool whatever allocator it is given. */
    if (!size || call->arguments[2] || (is_pooled && (!number || (length == 1 && type <= REAL_TYPE))))
        return false;
    struct vector_order vector = {
        tables, {HEADER_SIZE + size, POOLED_ALIGNMENT, false, FAMILY_HOST_VECTOR, 0, {{0}}}};
    if (!checked_route(hook, MOST_HOST_FRAMES, &vector.order.stack))
        return false;
    vector.order.entry = heap_entry_id(tables, hook_call_key(hook));
    struct allocator allocator = {allocate, release, NULL, &vector};
    if (is_pooled) {
        if (!guard_has_room(&tables->check, &vector.order) || !tables->host_functions[HOST_MALLOC] ||
            !tables->host_functions[HOST_FREE]) {
            CHANNEL_ADD(tables->check.coverage[COVERAGE_UNCHECKED], 1);
            return false;
        }
        call->arguments[2] = (uint64_t)&allocator;
    }
    call->result = checked_forward(hook, is_pooled ? 0 : FOLLOW_MALLOC);
    struct guarded_block *block = guard_block_at(call->result);
    if (block) {
        block->family = FAMILY_HOST_VECTOR;
        guard_narrow(block, call->result + HEADER_SIZE, size);
        if (number)
            watch_guarded(&tables->check, block, PRIORITY_USUAL);
    }
    return true;
}
