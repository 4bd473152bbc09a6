#include "inject/hosts/mex_callers.h"

#include "inject/calls/readable.h"

enum {
    MOST_ARGUMENTS = 12,
    MOST_DIMENSIONS = 8,
};

static void describe_array(const struct shared_tables *tables, uint64_t array, struct answer *answer)
{
    struct text_buffer *text = &answer->arguments;
    bool is_sparse = (uint8_t)CALL_HOST(tables, mxIsSparse, array);
    text_put(text, is_sparse ? "sparse " : "");
    text_put(text, (uint8_t)CALL_HOST(tables, mxIsComplex, array) ? "complex " : "");
    text_put(text, (const char *)CALL_HOST(tables, mxGetClassName, array));
    uint64_t count = CALL_HOST(tables, mxGetNumberOfDimensions, array);
    const uint64_t *dimensions = (const uint64_t *)CALL_HOST(tables, mxGetDimensions, array);
    for (uint64_t i = 0; dimensions && i < count && i < MOST_DIMENSIONS; i++) {
        text_put(text, i ? "x" : " ");
        text_put_number(text, dimensions[i]);
    }
    text_put(text, count > MOST_DIMENSIONS ? "x..\n" : "\n");
    uint64_t elements =
        is_sparse ? CALL_HOST(tables, mxGetNzmax, array) : CALL_HOST(tables, mxGetNumberOfElements, array);
    answer->elements = elements > answer->elements ? elements : answer->elements;
}

/* Decodes the double from its bits, since we use no vector register. Returns 0 unless it is at least 1. */
static uint64_t line_of(const struct shared_tables *tables, uint64_t stack, uint64_t index)
{
    uint64_t field = CALL_HOST(tables, mxGetField, stack, index, (uint64_t) "line");
    const uint64_t *bits = field ? (const uint64_t *)CALL_HOST(tables, mxGetData, field) : NULL;
    uint64_t exponent = bits ? (*bits >> 52) - 1023 : UINT64_MAX;
    return exponent < 32 ? (*bits << 11 | UINT64_C(1) << 63) >> (63 - exponent) : 0;
}

static void put_field(const struct shared_tables *tables, uint64_t stack, uint64_t index, const char *name,
                      struct text_buffer *text)
{
    char value[1024];
    uint64_t field = CALL_HOST(tables, mxGetField, stack, index, (uint64_t)name);
    *value = '\0';
    if (field && CALL_HOST(tables, mxGetNumberOfElements, field) &&
        (int)CALL_HOST(tables, mxGetString, field, (uint64_t)value, sizeof value) == 0)
        text_put(text, value);
    text_end_string(text);
}

bool ask_mex_host(const struct shared_tables *tables, const struct caller_entry *entry,
                  const uint64_t registers[6], uint64_t result, struct answer *answer)
{
    (void)result;
    static bool has_refused; /* The host refuses in a pool of threads, for example. */
    if (has_refused || !tables->host_functions[HOST_mexCallMATLABWithTrap] ||
        !tables->host_functions[HOST_mxGetField])
        return false;
    uint64_t stack = 0, option = CALL_HOST(tables, mxCreateString, (uint64_t) "-completenames");
    uint64_t failure = CALL_HOST(tables, mexCallMATLABWithTrap, 1, (uint64_t)&stack, 1, (uint64_t)&option,
                                 (uint64_t) "dbstack");
    CALL_HOST(tables, mxDestroyArray, option);
    has_refused = failure || !stack;
    if (has_refused)
        return false;
    uint64_t depth = CALL_HOST(tables, mxGetNumberOfElements, stack);
    for (uint64_t i = 0; i < depth && i < CALLER_FRAMES; i++) {
        uint64_t line = line_of(tables, stack, i);
        if (!line) /* Octave lists compiled functions too. */
            continue;
        put_field(tables, stack, i, "name", &answer->stack);
        put_field(tables, stack, i, "file", &answer->stack);
        text_put_number(&answer->stack, line);
        text_end_string(&answer->stack);
    }
    CALL_HOST(tables, mxDestroyArray, stack);

    bool is_fortran = entry->style == STYLE_FORTRAN_MEX;
    int count = !is_fortran                   ? (int)registers[2]
                : readable_word(registers[2]) ? *(const int *)registers[2]
                                              : 0;
    const uint64_t *arrays = (const uint64_t *)registers[3];
    for (int i = 0; i < count && i < MOST_ARGUMENTS && readable_word((uint64_t)&arrays[i]); i++)
        if (readable_word(arrays[i]))
            describe_array(tables, arrays[i], answer);
    return true;
}
