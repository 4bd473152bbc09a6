/* This reads R's objects for what they say about code: names, packages and source references. Each answer
 * takes several reads, so it is remembered under a key that changes if the collector reuses the memory. */
#pragma once

#include "symbols/script_stack.h"

/* `file` is NULL where there is no source reference. */
struct r_place {
    const char *file;
    uint32_t line, last_line;
};

struct r_function {
    const char *name;    /* It is NULL if the context is not a closure's. */
    const char *package; /* It is NULL for the user's. */
    struct r_place definition;
    bool is_lasting; /* The call is an old object, whose address can stand for it. */
};

enum {
    R_MEMOS = 8192
};

struct r_code {
    const struct script_reader *reader;
    struct host_reader memory;
    uint64_t nil, global, base, base_namespace;
    struct r_memo {
        uint64_t key[4];
        struct r_function value;
        uint64_t table;
    } memos[R_MEMOS];
};

/* `environment` is the one that was made for this call. */
struct r_function r_code_function(struct r_code *code, uint64_t call, uint64_t closure, uint64_t environment);

struct r_place r_code_place(struct r_code *code, uint64_t reference);

/* Finds the line of an instruction of byte code. That is given by its index, or if that is 0, by the variable
 * that points to it. `call` is an address that stands for the call which the instruction has made, or 0. */
struct r_place r_code_place_in(struct r_code *code, uint64_t body, uint64_t index, uint64_t variable,
                               uint64_t call);

/* Returns the addresses of a body's instructions, or an empty range if it is not byte code. */
struct address_range r_code_instructions(struct r_code *code, uint64_t body);
