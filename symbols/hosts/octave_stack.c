#include "symbols/hosts/octave_stack.h"

#include "base/memory.h"
#include "symbols/exports.h"

#include <string.h>

/* Each row was taken from that release's headers, and scripts/test-versions proves it. */
static const struct {
    const char *soname;
    unsigned name_offset, file_offset;
} releases[] = {
    {"liboctinterp.so.10", 0x58, 0xc8}, /* Octave 7 */
    {"liboctinterp.so.11", 0x58, 0xc8}, /* Octave 8 */
    {"liboctinterp.so.12", 0x60, 0xd0}, /* Octave 9 */
    {"liboctinterp.so.13", 0x60, 0xd0}, /* Octave 10 */
};

/* These are the same in all of those releases. */
enum {
    CALL_STACK_IN_EVALUATOR = 0x128,
    LARGEST_INTERPRETER = 8192,
    LARGEST_FUNCTION = 0x100,
    FRAMES_IN_BLOCK = 32,
};

struct stack_frame {
    uint64_t class, evaluator;
    int32_t is_closure, line;
    uint64_t other[12];
    uint64_t function; /* A frame of a script or of compiled code has it here. */
    uint64_t variables[8];
    uint64_t user_function;
};

_Static_assert(offsetof(struct stack_frame, function) == 0x78 &&
                   offsetof(struct stack_frame, user_function) == 0xc0,
               "the frame is laid out as in stack-frame.cc");

struct shared_pointer {
    uint64_t object, counts;
};

struct call_stack {
    uint64_t evaluator, map, map_size;
    struct {
        uint64_t current, first, last, block;
    } start, finish;
};

struct cxx_string {
    uint64_t text, size;
    char short_text[16];
};

struct octave_reader {
    struct script_reader base;
    struct octave_layout layout;
};

/* The object has been copied already, and a short string lies inside it. */
struct copied_object {
    struct host_reader memory;
    uint64_t address;
    uint8_t bytes[LARGEST_FUNCTION];
    size_t size;
};

static bool read_from_copy(void *context, uint64_t address, void *bytes, size_t size)
{
    const struct copied_object *object = context;
    uint64_t offset = address - object->address;
    if (offset > object->size || size > object->size - offset)
        return object->memory.read(object->memory.context, address, bytes, size);
    memcpy(bytes, object->bytes + offset, size);
    return true;
}

static const char *string_in(const struct octave_reader *reader, struct copied_object *object,
                             unsigned offset)
{
    struct cxx_string string;
    memcpy(&string, object->bytes + offset, sizeof string);
    return script_reader_text(&reader->base, (struct host_reader){read_from_copy, object}, string.text,
                              string.size);
}

static bool describe_function(const struct octave_reader *reader, struct host_reader memory, uint64_t address,
                              struct script_frame *frame)
{
    const struct octave_layout *layout = &reader->layout;
    bool is_compiled = frame->landmark == LANDMARK_COMPILED_CALL;
    struct copied_object object = {.memory = memory,
                                   .address = address,
                                   .size = (is_compiled ? layout->name_offset : layout->file_offset) +
                                           sizeof(struct cxx_string)};
    uint64_t class;
    if (!memory.read(memory.context, address, object.bytes, object.size))
        return false;
    memcpy(&class, object.bytes, sizeof class);
    if (is_compiled ? class != layout->built_in : class != layout->script && class != layout->user_function)
        return is_compiled;
    const char *name = string_in(reader, &object, layout->name_offset);
    const char *file = is_compiled ? "" : string_in(reader, &object, layout->file_offset);
    if (!name || !file)
        return false;
    /* The script that Octave was started with is named by its path. */
    frame->function = *name ? text_file_name(name) : "@<anonymous>";
    frame->file = *file ? file : NULL;
    frame->package = is_compiled ? "Octave" : NULL;
    return true;
}

static bool add_frame(const struct octave_reader *reader, struct host_reader memory, uint64_t address,
                      struct script_stack *stack)
{
    const struct octave_layout *layout = &reader->layout;
    struct stack_frame frame;
    /* The smaller kinds of frame may end where their mapping does. */
    bool is_whole = memory.read(memory.context, address, &frame, sizeof frame);
    if (!is_whole && !memory.read(memory.context, address, &frame, offsetof(struct stack_frame, variables)))
        return false;
    bool is_function = is_whole && frame.class == layout->function_frame,
         is_compiled = frame.class == layout->compiled_frame;
    if (!is_function && !is_compiled && frame.class != layout->script_frame)
        return frame.class == layout->scope_frame;
    struct script_frame *added = &stack->frames[stack->count++];
    *added = (struct script_frame){.landmark = is_compiled ? LANDMARK_COMPILED_CALL : LANDMARK_SCRIPT_CALL};
    if (!describe_function(reader, memory, is_function ? frame.user_function : frame.function, added))
        return false;
    added->line = added->file && frame.line > 0 ? (uint32_t)frame.line : 0;
    /* Until its first statement, a call is still its caller's work. */
    if (!is_compiled && frame.line <= 0)
        added->function = NULL;
    /* Only a script file needs no caller. Anything else was called from the prompt or from --eval. */
    if (stack->count == 2 && frame.class == layout->script_frame && added->function)
        stack->frames[0].function = NULL;
    return true;
}

static bool read_stack(struct script_reader *base, struct host_reader memory, struct script_stack *stack)
{
    const struct octave_reader *reader = (const struct octave_reader *)base;
    struct call_stack calls;
    struct shared_pointer block[FRAMES_IN_BLOCK];
    if (!memory.read(memory.context, reader->layout.call_stack, &calls, sizeof calls) ||
        calls.start.current != calls.start.first ||
        calls.finish.current - calls.finish.first >= sizeof block ||
        calls.finish.block - calls.start.block > UINT16_MAX)
        return false;
    size_t count = (calls.finish.block - calls.start.block) / sizeof(uint64_t) * FRAMES_IN_BLOCK +
                   (calls.finish.current - calls.finish.first) / sizeof *block;
    stack->evaluator = 0;
    stack->frames[0] = (struct script_frame){.function = SCRIPT_TOP_LEVEL, .address = UINT64_MAX};
    stack->count = 1;
    /* The first frame is the base workspace. */
    for (size_t i = 0; i < MIN(count, MOST_SCRIPT_CALLS); i++) {
        uint64_t next = i % FRAMES_IN_BLOCK ? 0
                        : i ? host_read_word(memory, calls.start.block + i / FRAMES_IN_BLOCK * sizeof next)
                            : calls.start.first;
        if ((i % FRAMES_IN_BLOCK == 0 && !memory.read(memory.context, next, block, sizeof block)) ||
            (i && !add_frame(reader, memory, block[i % FRAMES_IN_BLOCK].object, stack)))
            return false;
    }
    return count > 0;
}

struct script_reader *octave_stack_new(const struct octave_layout *layout, struct string_pool *strings)
{
    struct octave_reader *reader = memory_zeroed(sizeof *reader);
    *reader = (struct octave_reader){
        {.read = read_stack,
         .strings = strings,
         .top_variable = layout->call_stack + offsetof(struct call_stack, finish.current)},
        *layout};
    return &reader->base;
}

/* An object points past the two words at the start of its class's table. */
static uint64_t class_named(struct image *image, uint64_t bias, const char *mangled)
{
    AUTO_FREE char *symbol = text_format("_ZTV%s", mangled);
    struct address_range table;
    return image_find_symbol(image, symbol, &table) ? bias + table.start + 2 * sizeof(uint64_t) : 1;
}

/* The evaluator's place in the interpreter depends on how Octave was configured. The call stack proves the
 * find, since it points back to the evaluator and begins with the base workspace. */
static uint64_t find_call_stack(struct image *image, uint64_t bias, struct host_reader memory,
                                uint64_t scope_frame)
{
    uint64_t variable =
        script_find_variable(image, bias, memory, "_ZN6octave11interpreter10m_instanceE")
            ?: script_find_variable(image, bias, memory, "_ZN6octave11interpreter10s_instanceE");
    uint64_t interpreter = host_read_word(memory, variable),
             class = class_named(image, bias, "N6octave14tree_evaluatorE");
    for (uint64_t at = interpreter; interpreter && at < interpreter + LARGEST_INTERPRETER; at += sizeof at) {
        struct call_stack calls;
        if (host_read_word(memory, at) == class &&
            memory.read(memory.context, at + CALL_STACK_IN_EVALUATOR, &calls, sizeof calls) &&
            calls.evaluator == at &&
            host_read_word(memory, host_read_word(memory, calls.start.current)) == scope_frame)
            return at + CALL_STACK_IN_EVALUATOR;
    }
    return 0;
}

struct script_reader *octave_stack_open(struct image *image, uint64_t bias, struct host_reader memory,
                                        struct string_pool *strings)
{
    char soname[64] = "";
    size_t release = 0;
    if (image->soname)
        image_read_name(image, image->soname, soname, sizeof soname);
    while (release < COUNT_OF(releases) && strcmp(releases[release].soname, soname) != 0)
        release++;
    if (release == COUNT_OF(releases))
        return NULL;
    struct octave_layout layout = {
        .scope_frame = class_named(image, bias, "N6octave17scope_stack_frameE"),
        .script_frame = class_named(image, bias, "N6octave18script_stack_frameE"),
        .function_frame = class_named(image, bias, "N6octave20user_fcn_stack_frameE"),
        .compiled_frame = class_named(image, bias, "N6octave24compiled_fcn_stack_frameE"),
        .script = class_named(image, bias, "18octave_user_script"),
        .user_function = class_named(image, bias, "20octave_user_function"),
        .built_in = class_named(image, bias, "14octave_builtin"),
        .name_offset = releases[release].name_offset,
        .file_offset = releases[release].file_offset};
    layout.call_stack = find_call_stack(image, bias, memory, layout.scope_frame);
    return layout.call_stack ? octave_stack_new(&layout, strings) : NULL;
}

enum landmark octave_landmark_of(const char *symbol)
{
    static const struct {
        const char *start;
        enum landmark landmark;
    } known[] = {
        {"6octave14tree_evaluator21execute_user_function", LANDMARK_SCRIPT_CALL},
        {"6octave14tree_evaluator19execute_user_script", LANDMARK_SCRIPT_CALL},
        {"15octave_function4call", LANDMARK_COMPILED_CALL},
        {"6octave14tree_evaluator15visit_statement", LANDMARK_STATEMENT},
        {"6octave14tree_evaluator19visit_while_command", LANDMARK_LOOP},
        {"6octave14tree_evaluator22visit_do_until_command", LANDMARK_LOOP},
        {"6octave14tree_evaluator24visit_simple_for_command", LANDMARK_LOOP},
        {"6octave14tree_evaluator25visit_complex_for_command", LANDMARK_LOOP},
        {"12octave_value", LANDMARK_EVALUATOR},
        {"17octave_value_list", LANDMARK_EVALUATOR},
        {"13octave_scalar", LANDMARK_EVALUATOR},
        {"6octave9binary_op", LANDMARK_EVALUATOR},
    };
    if (!text_starts_with(symbol, "_ZN"))
        return LANDMARK_NONE;
    const char *name = symbol + strlen("_ZN") + (symbol[strlen("_ZN")] == 'K');
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (text_starts_with(name, known[i].start))
            return known[i].landmark;
    if (!text_starts_with(name, "6octave"))
        return LANDMARK_NONE;
    name += strlen("6octave");
    name += strspn(name, "0123456789");
    static const char *const classes[] = {"tree_",    "call_stack",    "symbol_",    "fcn_info",
                                          "octave_l", "script_stack_", "user_fcn_s", "stack_frame"};
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (text_starts_with(name, classes[i]))
            return LANDMARK_EVALUATOR;
    return LANDMARK_NONE;
}
