/* These lay out the memory of a small Octave, R and Python, for the unit tests and the fuzzer to damage. */
#pragma once

#include "symbols/hosts/octave_stack.h"
#include "symbols/hosts/python_stack.h"
#include "symbols/hosts/r_stack.h"

#include <string.h>

enum {
    HEAP_START = 0x10000,
    HEAP_WORDS = 2048,
    MADE_UP_TID = 77,
};

struct made_up_heap {
    uint64_t words[HEAP_WORDS];
    size_t used;
    size_t reads;
};

static inline bool read_made_up(void *context, uint64_t address, void *bytes, size_t size)
{
    struct made_up_heap *heap = context;
    uint64_t offset = address - HEAP_START;
    heap->reads++;
    if (offset > sizeof heap->words || size > sizeof heap->words - offset)
        return false;
    memcpy(bytes, (char *)heap->words + offset, size);
    return true;
}

static inline uint64_t *word_at(struct made_up_heap *heap, uint64_t address)
{
    return &heap->words[(address - HEAP_START) / sizeof address];
}

static inline uint64_t put_bytes(struct made_up_heap *heap, const void *bytes, size_t size, size_t room)
{
    uint64_t address = HEAP_START + heap->used * sizeof address;
    memcpy(&heap->words[heap->used], bytes, size);
    heap->used += room / sizeof address + 1;
    return address;
}

#define PUT(room, ...) put_bytes(heap, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}), room)

static inline void put_cxx_string(struct made_up_heap *heap, uint64_t address, const char *text)
{
    word_at(heap, address)[0] = put_bytes(heap, text, strlen(text), strlen(text));
    word_at(heap, address)[1] = strlen(text);
}

static inline uint64_t put_octave_frame(struct made_up_heap *heap, uint64_t frame_class,
                                        uint64_t function_class, const char *name, uint64_t line)
{
    uint64_t function = PUT(0xe8, function_class), frame = PUT(0xc8, frame_class, 0, line << 32);
    put_cxx_string(heap, function + 0x58, name);
    put_cxx_string(heap, function + 0xc8, "/job.m");
    *word_at(heap, frame + 0x78) = *word_at(heap, frame + 0xc0) = function;
    return frame;
}

/* Line 9 of job.m has called fit, whose line 3 has called the built-in sort. */
static inline struct script_reader *make_up_octave(struct made_up_heap *heap, struct string_pool *strings)
{
    struct octave_layout layout = {0, 1, 2, 3, 4, 5, 6, 7, 0x58, 0xc8};
    uint64_t base = PUT(0xc8, layout.scope_frame);
    uint64_t script = put_octave_frame(heap, layout.script_frame, layout.script, "job", 9);
    uint64_t function = put_octave_frame(heap, layout.function_frame, layout.user_function, "fit", 3);
    uint64_t built_in = put_octave_frame(heap, layout.compiled_frame, layout.built_in, "sort", 0);
    uint64_t block = PUT(512, base, 0, script, 0, function, 0, built_in), map = PUT(8, block);
    layout.call_stack =
        PUT(88, 0, map, 1, block, block, block + 512, map, block + 64, block, block + 512, map);
    return octave_stack_new(&layout, strings);
}

#define R_NIL HEAP_START
#define R_OBJECT(type, attributes, ...) PUT(64, type, attributes, 0, 0, __VA_ARGS__)

static inline uint64_t put_r_text(struct made_up_heap *heap, const char *text)
{
    uint64_t object = R_OBJECT(9, R_NIL, strlen(text));
    memcpy(word_at(heap, object + 48), text, strlen(text));
    return object;
}

static inline uint64_t put_r_symbol(struct made_up_heap *heap, const char *name)
{
    uint64_t text = put_r_text(heap, name);
    return R_OBJECT(1, R_NIL, text);
}

static inline uint64_t put_r_tagged(struct made_up_heap *heap, const char *name, uint64_t value)
{
    uint64_t tag = put_r_symbol(heap, name);
    return R_OBJECT(2, R_NIL, value, R_NIL, tag);
}

static inline uint64_t put_r_named_string(struct made_up_heap *heap, const char *name, const char *text)
{
    uint64_t characters = put_r_text(heap, text), string = R_OBJECT(16, R_NIL, 1, 0, characters);
    return put_r_tagged(heap, name, string);
}

static inline uint64_t put_r_context(struct made_up_heap *heap, uint64_t outer, const char *name,
                                     uint64_t closure, uint64_t reference)
{
    uint64_t symbol = put_r_symbol(heap, name), call = R_OBJECT(6, R_NIL, symbol, R_NIL),
             context = PUT(0x188, outer, 12);
    *word_at(heap, context + 0xe8) = closure;
    *word_at(heap, context + 0xf8) = call;
    *word_at(heap, context + 0x100) = context;
    *word_at(heap, context + 0x170) = reference;
    return context;
}

/* Line 9 of job.R has called stats' optim, which has called fit. That runs byte code of line 3. */
static inline struct script_reader *make_up_r(struct made_up_heap *heap, struct string_pool *strings)
{
    struct r_layout layout = {
        .nil = PUT(64, 0), .global = 8, .base_namespace = 16, .in_byte_code = 24, .reference_offset = 0x170};
    uint64_t name = put_r_named_string(heap, "filename", "/job.R"), buckets = R_OBJECT(19, R_NIL, 1, 0, name);
    uint64_t source = R_OBJECT(4, R_NIL, R_NIL, R_NIL, buckets),
             in_file = put_r_tagged(heap, "srcfile", source);
    uint64_t line_9 = R_OBJECT(13, in_file, 8, 0, 9, 9), line_3 = R_OBJECT(13, in_file, 8, 0, 3, 3);
    uint64_t lines = R_OBJECT(13, in_file, 8, 0, 2, 4), defined = put_r_tagged(heap, "srcref", lines);
    uint64_t imports_name = put_r_named_string(heap, "name", "imports:stats");
    uint64_t imports = R_OBJECT(4, imports_name, R_NIL, layout.base_namespace),
             stats = R_OBJECT(4, R_NIL, R_NIL, imports);
    uint64_t class = put_r_named_string(heap, "class", "srcrefsIndex"), table = R_OBJECT(13, class, 2, 0, 0);
    uint64_t constants = R_OBJECT(19, R_NIL, 2, 0, line_3, table), code = R_OBJECT(13, R_NIL, 4);
    uint64_t body = R_OBJECT(21, R_NIL, code, constants), instruction = PUT(8, code + 56);
    uint64_t optim = R_OBJECT(3, R_NIL, R_NIL, R_NIL, stats),
             fit = R_OBJECT(3, defined, R_NIL, body, layout.global);
    uint64_t outer = put_r_context(heap, 0, "optim", optim, line_9),
             inner = put_r_context(heap, outer, "fit", fit, R_NIL);
    layout.context_variable = PUT(8, inner);
    layout.reference_variable = PUT(8, layout.in_byte_code);
    layout.candidates[layout.candidate_count++] = layout.context_variable;
    layout.candidates[layout.candidate_count++] = PUT(8, instruction);
    layout.candidates[layout.candidate_count++] = PUT(8, body);
    return r_stack_new(&layout, strings);
}

static inline uint64_t put_python_text(struct made_up_heap *heap, const struct python_layout *layout,
                                       const char *text)
{
    uint64_t object = PUT(40 + strlen(text), 1, layout->text_type, strlen(text), 0, 0x64);
    memcpy(word_at(heap, object + 40), text, strlen(text));
    return object;
}

/* The frame is at its second instruction, which lies two lines below the first. */
static inline uint64_t put_python_frame(struct made_up_heap *heap, const struct python_layout *layout,
                                        uint64_t caller, const char *name, const char *file, uint64_t line)
{
    uint64_t name_text = put_python_text(heap, layout, name), file_text = put_python_text(heap, layout, file);
    uint64_t table = PUT(40, 1, 0, 5, 0, 0xe00080),
             code = PUT(56, 1, layout->code_type, file_text, name_text, line - 2, table);
    return PUT(32, code, caller, code + layout->at.instructions + 2);
}

/* Line 9 of job.py has imported a module, whose line 5 has called fit, which is at line 3. */
static inline struct script_reader *make_up_python(struct made_up_heap *heap, struct string_pool *strings)
{
    /* clang-format off */
    struct python_layout layout = {.minor = 13, .head = 16, .text_type = 1, .code_type = 2, .at = {
        .first_thread = 8, .is_collecting = 16, .next_thread = 8, .thread_id = 16, .status = 24, .top_frame = 32,
        .caller = 8, .position = 16, .owner = 24,
        .file = 16, .name = 24, .first_line = 32, .line_table = 40, .instructions = 48}};
    /* clang-format on */
    uint64_t frame = put_python_frame(heap, &layout, 0, "<module>", "/job.py", 9);
    frame = put_python_frame(heap, &layout, frame, "_find_and_load", "<frozen importlib._bootstrap>", 20);
    frame =
        put_python_frame(heap, &layout, frame, "exec_module", "<frozen importlib._bootstrap_external>", 30);
    frame = put_python_frame(heap, &layout, PUT(32, 0, frame, 0, 3), "<module>", "/model.py", 5);
    frame = put_python_frame(heap, &layout, frame, "fit", "/model.py", 3);
    uint64_t thread = PUT(8, MADE_UP_TID) - 0x2d0, state = PUT(40, 0, 0, thread, 0, frame),
             other = PUT(40, 0, state);
    uint64_t interpreter = PUT(24, 0, other);
    layout.runtime.start = PUT(8, interpreter);
    return python_stack_new(&layout, strings);
}

static inline bool read_made_up_stack(struct script_reader *reader, struct made_up_heap *heap,
                                      struct script_stack *stack)
{
    struct host_reader memory = {read_made_up, heap};
    return (!reader->select_thread || reader->select_thread(reader, memory, MADE_UP_TID)) &&
           reader->read(reader, memory, stack);
}

/* Tells whether every frame can be shown. */
static inline bool is_sound_stack(const struct script_stack *stack)
{
    for (size_t i = 0; i < stack->count && i < MOST_SCRIPT_FRAMES; i++) {
        const struct script_frame *frame = &stack->frames[i];
        if (strlen(frame->function ?: "") + strlen(frame->package ?: "") > 8192 ||
            (frame->line && !frame->file))
            return false;
    }
    return stack->count && stack->count <= MOST_SCRIPT_FRAMES;
}
