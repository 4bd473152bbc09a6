#include "inject/hosts/oct_check.h"

#include "inject/calls/readable.h"
#include "inject/check/budget.h"

enum {
    MOST_OUTPUTS = 1 << 16,
    VIRTUAL_FUNCTIONS_AT = 16, /* An object points this far into its class's table. */
};

static uint64_t word_at(uint64_t address)
{
    uint64_t began = agent_clock();
    bool is_readable = address && address % sizeof address == 0 && readable_word(address);
    budget_charge(EXPENSE_INPUTS, agent_clock() - began);
    return is_readable ? *(const uint64_t *)address : 0;
}

/* The first register is for the result. A function takes the list of arguments and the number of outputs, and
 * may take the interpreter before them. The list starts with a std::vector of pointers to values. */
void oct_check_begin(struct shared_tables *tables, struct checked_call *call, uint64_t registers[6],
                     const uint64_t *more, uint32_t count)
{
    (void)more, (void)count;
    uint64_t class = tables->host_functions[HOST__ZTV13octave_matrix];
    if (!class || !input_is_affordable(&tables->check, call->frame, 0))
        return;
    uint64_t list = registers[2] < MOST_OUTPUTS ? registers[1] : registers[2];
    uint64_t first = word_at(list), given = (word_at(list + sizeof list) - first) / sizeof first;
    for (unsigned i = 0; i < given && i < CHECKED_INPUTS; i++) {
        uint64_t value = word_at(first + i * sizeof first);
        if (word_at(value) != class + VIRTUAL_FUNCTIONS_AT)
            continue;
        struct input_order order = {
            CALL_HOST(tables, _ZNK18octave_base_matrixI7NDArrayE12mex_get_dataEv, value),
            CALL_HOST(tables, _ZNK18octave_base_matrixI7NDArrayE9byte_sizeEv, value),
            i + 1,
            call->entry,
            true,
            false,
            {{call->frame}}};
        order.stands_alone = order.start && input_fills_its_block(order.start, order.size);
        if (order.start && order.size)
            input_begin(&tables->check, &call->data[call->input_count++], &order);
    }
}
