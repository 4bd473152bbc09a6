/* This says where a release of CPython keeps what mextop reads. Since 3.13 the interpreter publishes its
 * offsets, and the older ones come from a table. */
#pragma once

#include "symbols/script_stack.h"

/* An offset that a release lacks is 0. */
struct python_offsets {
    /* These two are in the runtime. The second leads to the state of the thread that has the GIL. */
    uint64_t first_interpreter, running_thread;
    uint64_t next_interpreter, first_thread, is_collecting, modules; /* These are in an interpreter. */
    uint64_t next_thread, thread_id, status, top_frame, c_frame;     /* These are in a thread's state. */
    uint64_t outer_c_frame, frame_of_c_frame;
    uint64_t caller, code, position, owner, is_entry, code_copy;            /* These are in a frame. */
    uint64_t file, name, first_line, line_table, instructions, code_copies; /* These are in a code object. */
};

struct python_layout {
    unsigned minor; /* It is 11 for Python 3.11. */
    bool is_free_threaded;
    uint64_t head; /* Every object begins with this many bytes, which end with its type. */
    uint64_t type_type, text_type, code_type, module_type, dict_type, tuple_type;
    struct address_range runtime;
    bool has_offsets; /* Without them only objects can be read, and no stack. */
    struct python_offsets at;
};

/* Returns false if the interpreter's objects cannot be read. */
bool python_layout_read(struct python_layout *layout, struct image *interpreter, uint64_t bias,
                        struct host_reader memory);

static inline uint64_t python_type_of(const struct python_layout *layout, struct host_reader memory,
                                      uint64_t object)
{
    return object ? host_read_word(memory, object + layout->head - sizeof object) : 0;
}

/* Since 3.14 a tuple has its hash before its items. */
static inline uint64_t python_tuple_item(const struct python_layout *layout, struct host_reader memory,
                                         uint64_t tuple, size_t index)
{
    return host_read_word(memory,
                          tuple + layout->head + (index + (layout->minor < 14 ? 1 : 2)) * sizeof tuple);
}

/* Copies a str as UTF-8. Returns false for any other object, and for one that does not fit. */
bool python_read_text(const struct python_layout *layout, struct host_reader memory, uint64_t object,
                      char *text, size_t room);

/* Returns the value of a dict's key that is this str, or 0. It looks at every key. */
uint64_t python_dict_find(const struct python_layout *layout, struct host_reader memory, uint64_t dict,
                          const char *key);
