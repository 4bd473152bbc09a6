#include "inject/hosts/r_callers.h"

#include "inject/callers/script_stream.h"
#include "inject/calls/readable.h"
#include "inject/hosts/r_objects.h"

#define R(name, ...) CALL_HOST(tables, name, __VA_ARGS__)
#define SYMBOL(name) R(Rf_install, (uint64_t)(name))

enum {
    /* With more contexts than this, R may be so near a limit that our question would raise an error. */
    DEEPEST = 400,
    MOST_ARGUMENTS = 12,
};

static int type_of(const struct shared_tables *tables, uint64_t object)
{
    return (int)R(TYPEOF, object);
}

static const char *first_string(const struct shared_tables *tables, uint64_t object)
{
    bool is_text = type_of(tables, object) == STRING_TYPE && R(Rf_xlength, object);
    return is_text ? (const char *)R(R_CHAR, R(STRING_ELT, object, 0)) : NULL;
}

static void describe_object(const struct shared_tables *tables, uint64_t object, struct answer *answer)
{
    struct text_buffer *text = &answer->arguments;
    int type = type_of(tables, object);
    uint64_t dimensions = R(Rf_getAttrib, object, SYMBOL("dim")), elements = R(Rf_xlength, object);
    uint64_t count = type_of(tables, dimensions) == INTEGER_TYPE ? R(Rf_xlength, dimensions) : 0;
    text_put(text, first_string(tables, R(Rf_getAttrib, object, SYMBOL("class")))
                       ?: (const char *)R(Rf_type2char, (uint64_t)type));
    for (uint64_t i = 0; type != NIL_TYPE && i < (count ?: 1) && i < 8; i++) {
        text_put(text, i ? "x" : " ");
        text_put_number(text, count ? (uint32_t)R(INTEGER_ELT, dimensions, i) : elements);
    }
    text_put(text, "\n");
    answer->elements = elements > answer->elements ? elements : answer->elements;
}

static void describe_arguments(const struct shared_tables *tables, uint32_t count,
                               const uint64_t registers[6], struct answer *answer)
{
    /* .External passes all its arguments in one list. */
    if (count == 1 && r_is_object(*registers) && type_of(tables, *registers) == PAIRLIST_TYPE) {
        uint64_t rest = R(CDR, *registers);
        for (int i = 0; i < MOST_ARGUMENTS && type_of(tables, rest) != NIL_TYPE; i++, rest = R(CDR, rest))
            describe_object(tables, R(CAR, rest), answer);
        return;
    }
    for (uint32_t i = 0; i < count && i < 6 && r_is_object(registers[i]); i++)
        describe_object(tables, registers[i], answer);
}

static const char *name_called_by(const struct shared_tables *tables, uint64_t call)
{
    uint64_t function = R(CAR, call);
    if (type_of(tables, function) == CALL_TYPE &&
        (R(CAR, function) == SYMBOL("::") || R(CAR, function) == SYMBOL(":::") ||
         R(CAR, function) == SYMBOL("$")))
        function = R(CAR, R(CDR, R(CDR, function)));
    return type_of(tables, function) == SYMBOL_TYPE ? (const char *)R(R_CHAR, R(PRINTNAME, function))
                                                    : "(anonymous)";
}

/* This and the next two functions return a source reference, or 0. */
static uint64_t checked(const struct shared_tables *tables, uint64_t reference)
{
    return type_of(tables, reference) == INTEGER_TYPE && R(Rf_xlength, reference) >= 4 ? reference : 0;
}

static uint64_t reference_of(const struct shared_tables *tables, uint64_t call)
{
    return checked(tables, R(Rf_getAttrib, call, SYMBOL("srcref")));
}

/* Outside byte code, R hides the line from a foreign call. The nearest reference that R knows is the call's
 * own, unless it equals that of a caller. */
static uint64_t hidden_reference(const struct shared_tables *tables, uint64_t callers)
{
    uint64_t nearest = checked(tables, R(R_GetCurrentSrcref, 0));
    bool is_callers =
        nearest && callers &&
        R(Rf_getAttrib, nearest, SYMBOL("srcfile")) == R(Rf_getAttrib, callers, SYMBOL("srcfile"));
    for (uint64_t i = 0; is_callers && i < 4; i++)
        is_callers = (int)R(INTEGER_ELT, nearest, i) == (int)R(INTEGER_ELT, callers, i);
    return is_callers ? 0 : nearest;
}

static void put_place(const struct shared_tables *tables, uint64_t reference, struct text_buffer *text)
{
    uint64_t file = reference ? R(Rf_getAttrib, reference, SYMBOL("srcfile")) : 0;
    const char *name = file && type_of(tables, file) == ENVIRONMENT_TYPE
                           ? first_string(tables, R(Rf_findVarInFrame, file, SYMBOL("filename")))
                           : NULL;
    const char *folder = name && *name && *name != '/' && *name != '<'
                             ? first_string(tables, R(Rf_findVarInFrame, file, SYMBOL("wd")))
                             : NULL;
    text_put(text, folder);
    text_put(text, folder ? "/" : "");
    text_put(text, name);
    text_end_string(text);
    text_put_number(text, name && *name ? (uint32_t)R(INTEGER_ELT, reference, 0) : 0);
    text_end_string(text);
}

/* Evaluates `(function() sys.calls())()`. Its own call comes last in the list, and carries the line that we
 * want. */
static uint64_t list_calls(const struct shared_tables *tables)
{
    static uint64_t question, base;
    if (!question) {
        base = R(R_FindNamespace, R(Rf_protect, R(Rf_mkString, (uint64_t) "base")));
        uint64_t body = R(Rf_protect, R(Rf_lang1, SYMBOL("sys.calls")));
        uint64_t call = R(Rf_protect, R(Rf_lang1, R(Rf_lang3, SYMBOL("function"), R(CDR, body), body)));
        R(R_PreserveObject, call);
        R(Rf_unprotect, 3);
        question = call;
    }
    /* An interrupt or a time limit that fired in here would pass for an error of the entry's. */
    int *is_suspended = (int *)tables->host_functions[HOST_R_interrupts_suspended] ?: &(int){0};
    int before = *is_suspended;
    *is_suspended = true;
    uint64_t calls = R(Rf_eval, question, base);
    *is_suspended = before;
    return calls;
}

/* In every version of R, a context begins with a pointer to the one outside it. */
static bool is_too_deep(const struct shared_tables *tables)
{
    uint64_t context = r_word_of(tables->host_functions[HOST_R_GlobalContext], 0), end = readable_stack_end();
    int depth = 0;
    for (; context && depth < DEEPEST && readable_on_stack(context, (uint64_t)&depth, end); depth++)
        context = *(const uint64_t *)context;
    return depth == DEEPEST;
}

bool ask_r(const struct shared_tables *tables, const struct caller_entry *entry, const uint64_t registers[6],
           uint64_t result, struct answer *answer)
{
    for (int i = HOST_Rf_eval; i <= HOST_INTEGER_ELT; i++)
        if (!tables->host_functions[i])
            return false;
    if (is_too_deep(tables))
        return false;
    bool holds_result = result && r_is_object(result);
    if (holds_result)
        R(Rf_protect, result);
    uint64_t calls[CALLER_FRAMES + 1], count = 0, outermost = 0, last_reference = 0;
    for (uint64_t rest = R(Rf_protect, list_calls(tables)); type_of(tables, rest) == PAIRLIST_TYPE;
         rest = R(CDR, rest)) {
        calls[count++ % (CALLER_FRAMES + 1)] = R(CAR, rest);
        outermost = outermost ?: R(CAR, rest);
        last_reference = reference_of(tables, R(CAR, rest)) ?: last_reference;
    }

    /* The top level is kept however deep the stack is, since it may have the only line of the user's. */
    for (uint64_t i = count; i > 0; i = count - i + 2 < CALLER_FRAMES || i == 1 ? i - 1 : 1) {
        text_put(&answer->stack, i > 1 ? name_called_by(tables, calls[(i - 2) % (CALLER_FRAMES + 1)]) : "");
        text_end_string(&answer->stack);
        uint64_t reference = reference_of(tables, i > 1 ? calls[(i - 1) % (CALLER_FRAMES + 1)] : outermost);
        reference = reference || i < count ? reference : hidden_reference(tables, last_reference);
        if (reference || i > 1 || !script_stream_put_place(tables, &answer->stack))
            put_place(tables, reference, &answer->stack);
    }
    describe_arguments(tables, entry->argument_count, registers, answer);
    R(Rf_unprotect, 1 + (uint64_t)holds_result);
    return true;
}
