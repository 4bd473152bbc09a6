#include "symbols/hosts/r_stack.h"

#include "base/memory.h"
#include "symbols/arch/reference.h"
#include "symbols/hosts/r_code.h"

#include <stdlib.h>
#include <string.h>

/* R's machine code shows where a context's source reference and its last field lie, and that tells these
 * layouts apart. scripts/test-versions proves each. */
static const struct {
    unsigned reference_offset, last_offset;
} releases[] = {
    {0x168, 0x188}, /* R 3.6 */
    {0x170, 0x190}, /* R 4.0 to 4.3 */
    {0x180, 0x1a8}, /* R 4.4 to 4.6 */
};

enum {
    FIRST_WITH_INDEX =
        0x180, /* From this layout on, a context holds the index of its caller's instruction. */
    LARGEST_STACK = 64 << 20,
};

enum context_flag {
    OF_FUNCTION = 4,
    OF_GENERIC = 20,
    OF_BUILT_IN = 64,
};

struct context {
    uint64_t next;
    int32_t flags, padding;
    uint64_t jump_buffer[25], depths, arguments;
    uint64_t closure, calling_environment, call, environment;
    uint64_t other[6];
    uint64_t body, instruction_variable, index; /* These describe the caller's byte code. */
    uint64_t rest[7]; /* The pending promise is the second of these, or the third if there is an index. */
};

_Static_assert(offsetof(struct context, closure) == 0xe8 && offsetof(struct context, body) == 0x138 &&
                   sizeof(struct context) == 0x188,
               "the context is laid out as in Defn.h");

/* This is what a context says of the call that made it. */
struct call {
    uint64_t address; /* This is its place on the native stack. */
    uint64_t environment, calling_environment;
    uint64_t promise; /* This is the innermost argument that was being evaluated, or 0. */
    bool is_generic;
    struct r_place from;
    struct r_function function;
    size_t frame; /* This is the innermost frame that has a line of the function. */
};

struct r_reader {
    struct script_reader base;
    struct r_layout layout;
    uint64_t body_variable, instruction_variable;
    struct call calls[MOST_SCRIPT_CALLS]; /* The innermost comes first. */
    size_t call_count;
    struct r_code code;
};

/* Only the right pair has one variable lead to an instruction of the other's byte code. */
static void find_hidden_variables(struct r_reader *reader)
{
    struct host_reader memory = reader->code.memory;
    const uint64_t *first = reader->layout.candidates, *end = first + reader->layout.candidate_count;
    for (const uint64_t *body = first; body < end; body++) {
        struct address_range code = r_code_instructions(&reader->code, host_read_word(memory, *body));
        for (const uint64_t *place = first; code.end && place < end; place++) {
            if (range_holds(code, host_read_word(memory, host_read_word(memory, *place)))) {
                reader->body_variable = *body;
                reader->instruction_variable = *place;
            }
        }
    }
}

static struct r_place current_place(struct r_reader *reader, struct script_stack *stack)
{
    struct host_reader memory = reader->code.memory;
    uint64_t reference = host_read_word(memory, reader->layout.reference_variable);
    if (reference != reader->layout.in_byte_code)
        return r_code_place(&reader->code, reference);
    if (!reader->body_variable)
        find_hidden_variables(reader);
    stack->evaluator = host_read_word(memory, reader->instruction_variable);
    return r_code_place_in(&reader->code, host_read_word(memory, reader->body_variable), 0, stack->evaluator,
                           0);
}

static struct call call_of(struct r_reader *reader, uint64_t address, const struct context *context)
{
    bool has_index = reader->layout.reference_offset >= FIRST_WITH_INDEX;
    uint64_t reference, caller = context->instruction_variable;
    memcpy(&reference, (const char *)context + reader->layout.reference_offset, sizeof reference);
    /* Since R 4.4, byte code calls byte code within one native frame, and keeps the context on the heap. */
    bool is_on_heap = has_index && caller && caller - address > LARGEST_STACK;
    struct call call = {.address = is_on_heap ? caller : address,
                        .environment = context->environment,
                        .calling_environment = context->calling_environment,
                        .promise = context->rest[1 + has_index],
                        .is_generic = context->flags == OF_GENERIC};
    if (context->flags & OF_FUNCTION)
        call.function = r_code_function(&reader->code, context->call, context->closure, context->environment);
    uint64_t mark = call.function.is_lasting ? context->call : call.function.name ? context->environment : 0;
    call.from =
        reference == reader->layout.in_byte_code
            ? r_code_place_in(&reader->code, context->body, has_index ? context->index : 0, caller, mark)
            : r_code_place(&reader->code, reference);
    return call;
}

static bool read_calls(struct r_reader *reader)
{
    struct host_reader memory = reader->code.memory;
    struct context context = {.next = host_read_word(memory, reader->layout.context_variable)};
    reader->call_count = 0;
    for (int i = 0; context.next && i < 2 * MOST_SCRIPT_CALLS && reader->call_count < MOST_SCRIPT_CALLS;
         i++) {
        uint64_t address = context.next;
        if (!memory.read(memory.context, address, &context, sizeof context) || context.flags & ~0xff)
            return false;
        if (context.flags & (OF_FUNCTION | OF_BUILT_IN))
            reader->calls[reader->call_count++] = call_of(reader, address, &context);
    }
    return true;
}

/* R evaluates an argument only when the callee uses it, so a line may belong to any function on the stack, or
 * to the top level of its file. It then gets a frame of its own, below the frames that have run it. The calls
 * from `first` on are outside the line. */
static void add_line(struct r_reader *reader, size_t first, struct r_place place, size_t *top_level,
                     struct script_stack *stack)
{
    struct call *owner = reader->calls + first, *end = reader->calls + reader->call_count;
    while (place.file && owner < end &&
           (owner->function.definition.file != place.file || place.line < owner->function.definition.line ||
            place.line > owner->function.definition.last_line))
        owner++;
    size_t *index = owner < end ? &owner->frame : top_level;
    if (!place.file || (stack->frames[*index].file == place.file && stack->frames[*index].line == place.line))
        return;
    if (owner == end || *index + 1 < stack->count || stack->frames[*index].line) {
        stack->frames[stack->count] = (struct script_frame){
            .function = owner < end ? owner->function.name : SCRIPT_TOP_LEVEL,
            .file = place.file,
            .address = first < reader->call_count ? reader->calls[first].address : UINT64_MAX};
        *index = stack->count++;
    }
    stack->frames[*index].line = place.line;
}

/* Returns the call whose code makes this one, or the end of the list for the top level, or NULL. A method is
 * called from where its generic was, but by the generic. */
static struct call *maker_of(struct r_reader *reader, struct call *call)
{
    struct call *end = reader->calls + reader->call_count;
    if (call + 1 < end && call[1].is_generic)
        return call + 1;
    for (struct call *outer = call + 1; outer < end; outer++)
        if (outer->function.name && outer->environment == call->calling_environment)
            return outer;
    return call->calling_environment == reader->layout.global ? end : NULL;
}

/* An argument with no braces has no source reference, so the line would seem to be the one that uses it. */
static void return_to_line(size_t *index, struct script_stack *stack)
{
    size_t inner = stack->count - 1;
    while (inner > *index && !stack->frames[inner].line)
        inner--;
    if (inner == *index || !stack->frames[*index].line)
        return;
    stack->frames[stack->count] = stack->frames[*index];
    stack->frames[stack->count].address = stack->frames[stack->count - 1].address;
    *index = stack->count++;
}

static bool read_stack(struct script_reader *base, struct host_reader memory, struct script_stack *stack)
{
    struct r_reader *reader = (struct r_reader *)base;
    reader->code.memory = memory;
    if (!read_calls(reader))
        return false;
    size_t top_level = 0;
    stack->evaluator = 0;
    stack->frames[0] = (struct script_frame){.function = SCRIPT_TOP_LEVEL, .address = UINT64_MAX};
    stack->count = 1;
    for (size_t i = reader->call_count; i-- > 0;) {
        struct call *call = &reader->calls[i];
        const struct r_function *function = &call->function;
        add_line(reader, i + 1, call->from, &top_level, stack);
        if (!function->name)
            continue;
        struct call *maker = maker_of(reader, call), *top = reader->calls + reader->call_count;
        if (maker && call + 1 < top && call->promise != call[1].promise)
            return_to_line(maker == top ? &top_level : &maker->frame, stack);
        call->frame = stack->count++;
        stack->frames[call->frame] = (struct script_frame){
            .function = function->name,
            .file = function->definition.file,
            .package = function->definition.file ? NULL : function->package,
            .address = call->address,
            .is_called_by_user = function->package && maker && (maker == top || !maker->function.package)};
    }
    add_line(reader, 0, current_place(reader, stack), &top_level, stack);
    return true;
}

struct script_reader *r_stack_new(const struct r_layout *layout, struct string_pool *strings)
{
    struct r_reader *reader = memory_zeroed(sizeof *reader);
    reader->base = (struct script_reader){
        .read = read_stack, .strings = strings, .top_variable = layout->context_variable};
    reader->layout = *layout;
    reader->code.reader = &reader->base;
    reader->code.nil = layout->nil;
    reader->code.global = layout->global;
    reader->code.base = layout->base;
    reader->code.base_namespace = layout->base_namespace;
    return &reader->base;
}

static uint64_t largest_offset(const struct memory_operand *operands, size_t count)
{
    uint64_t largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = MAX(largest, operands[i].offset);
    return largest;
}

struct script_reader *r_stack_open(struct image *image, uint64_t bias, struct host_reader memory,
                                   struct string_pool *strings)
{
    size_t filled_count, used_count;
    AUTO_FREE struct memory_operand *filled =
        reference_list_operands(image, "Rf_begincontext", &filled_count);
    AUTO_FREE struct memory_operand *used = reference_list_operands(image, "R_GetCurrentSrcref", &used_count);
    struct r_layout layout = {
        .context_variable = script_find_variable(image, bias, memory, "R_GlobalContext"),
        .reference_variable = script_find_variable(image, bias, memory, "R_Srcref"),
        .nil = host_read_word(memory, script_find_variable(image, bias, memory, "R_NilValue")),
        .global = host_read_word(memory, script_find_variable(image, bias, memory, "R_GlobalEnv")),
        .base = host_read_word(memory, script_find_variable(image, bias, memory, "R_BaseEnv")),
        .base_namespace =
            host_read_word(memory, script_find_variable(image, bias, memory, "R_BaseNamespace")),
        .in_byte_code =
            host_read_word(memory, script_find_variable(image, bias, memory, "R_InBCInterpreter"))};
    for (size_t i = 0; i < COUNT_OF(releases); i++)
        if (releases[i].reference_offset == largest_offset(used, used_count) &&
            releases[i].last_offset == largest_offset(filled, filled_count))
            layout.reference_offset = releases[i].reference_offset;
    for (size_t i = 0; i < filled_count && layout.candidate_count < MOST_R_CANDIDATES; i++)
        if (filled[i].address)
            layout.candidates[layout.candidate_count++] = bias + filled[i].address;
    bool is_proven = layout.reference_offset && layout.context_variable && layout.reference_variable &&
                     layout.nil && layout.global && layout.base_namespace && layout.in_byte_code;
    return is_proven ? r_stack_new(&layout, strings) : NULL;
}

enum landmark r_landmark_of(const char *symbol)
{
    return text_starts_with(symbol, "Rf_") &&
                   text_matches(symbol, "Rf_@(eval|findVar*|findFun*|applyClosure|defineVar|NewEnvironment|"
                                        "begincontext|endcontext)")
               ? LANDMARK_EVALUATOR
               : LANDMARK_NONE;
}
