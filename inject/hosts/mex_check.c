#include "inject/hosts/mex_check.h"

#include "inject/check/problems.h"

enum {
    /* Simulink passes an S-function counts that are no lengths, such as negative ones. */
    LONGEST_LIST = 250
};

static uint32_t count_in(const struct checked_call *call, uint64_t word)
{
    return call->style == STYLE_FORTRAN_MEX ? *(const uint32_t *)word : (uint32_t)word;
}

/* There is always room for one output, which becomes `ans`. */
void mex_check_begin(struct shared_tables *tables, struct checked_call *call, uint64_t registers[6],
                     const uint64_t *more, uint32_t count)
{
    (void)more, (void)count;
    uint32_t outputs = count_in(call, registers[0]), inputs = count_in(call, registers[2]);
    if (outputs > LONGEST_LIST || inputs > LONGEST_LIST || !registers[1] || (inputs && !registers[3]))
        return;
    call->outputs = (struct guarded_list){NULL, (uint64_t *)registers[1], outputs ?: 1};
    call->inputs = (struct guarded_list){NULL, (uint64_t *)registers[3], inputs};
    registers[1] = checked_call_guard_list(tables, call, &call->outputs, FAMILY_OUTPUT_LIST);
    registers[3] = checked_call_guard_list(tables, call, &call->inputs, FAMILY_INPUT_LIST);
}

/* An empty matrix takes the place of an output that has been destroyed, so that the script can go on. */
void mex_check_outputs(struct shared_tables *tables, const struct checked_call *call)
{
    for (uint32_t i = 0; i < call->outputs.count; i++) {
        const struct guarded_block *block = guard_block_at(call->outputs.original[i]);
        if (!block || block->state != BLOCK_FREED)
            continue;
        struct problem problem = {PROBLEM_USE_AFTER_FREE, ACTION_RETURN, .entry = call->entry};
        guarded_describe(block, tables->check.run, block->start, &problem);
        problem.argument = (uint8_t)(i + 1);
        problem_report(tables, &problem, &problem.freed);
        call->outputs.original[i] = CALL_HOST(tables, mxCreateDoubleMatrix, 0, 0, 0);
    }
}

uint64_t mex_size_of_input(const struct shared_tables *tables, uint64_t array)
{
    if ((uint8_t)CALL_HOST(tables, mxIsCell, array) || (uint8_t)CALL_HOST(tables, mxIsStruct, array))
        return 0;
    uint64_t elements = (uint8_t)CALL_HOST(tables, mxIsSparse, array)
                            ? CALL_HOST(tables, mxGetNzmax, array)
                            : CALL_HOST(tables, mxGetNumberOfElements, array);
    return elements * CALL_HOST(tables, mxGetElementSize, array);
}
