/* This reads Octave's call stack, which is a std::deque of frames on the heap. */
#pragma once

#include "symbols/script_stack.h"

struct octave_layout {
    uint64_t call_stack;
    /* An object's first word is one of these, which gives its class. */
    uint64_t scope_frame, script_frame, function_frame, compiled_frame;
    uint64_t script, user_function, built_in;
    unsigned name_offset, file_offset; /* These are places in a function's object. */
};

struct script_reader *octave_stack_new(const struct octave_layout *layout, struct string_pool *strings);

/* These two are operations of a struct script_support. */
struct script_reader *octave_stack_open(struct image *image, uint64_t bias, struct host_reader memory,
                                        struct string_pool *strings);
enum landmark octave_landmark_of(const char *symbol);
