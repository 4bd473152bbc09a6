/* A problem is a memory error, or a misuse of the host's API, that --check has seen. The full agent finds
 * some and lists them in the shared tables. The tracer finds the rest, and sends them as events. */
#pragma once

#include <stdint.h>

/* Recordings hold the numbers of these three enums. */
enum problem_kind {
    PROBLEM_OVERFLOW,
    PROBLEM_UNDERFLOW,
    PROBLEM_USE_AFTER_FREE,
    PROBLEM_DOUBLE_FREE,
    PROBLEM_WRONG_FREE,
    PROBLEM_INPUT_MODIFIED,
    PROBLEM_API_OFF_THREAD,
    PROBLEM_KINDS
};

/* This says what the code did. */
enum problem_action {
    ACTION_READ,
    ACTION_WRITE,
    ACTION_UNSEEN_WRITE, /* Only the damage was found, so the line that did it is not known. */
    ACTION_RETURN,       /* The entry gave the host an output. */
    ACTION_CALL,
    ACTION_FREE,
    ACTION_DELETE,
    ACTION_DELETE_ARRAY,
    ACTION_HOST_FREE,
    ACTION_DESTROY,
    ACTION_HAND_OVER, /* It made the block the data of one of the host's arrays. */
    PROBLEM_ACTIONS
};

/* This says what a block is, and so how it must be released. */
enum block_family {
    FAMILY_UNKNOWN, /* A library or the host allocated it on the extension's behalf. */
    FAMILY_MALLOC,
    FAMILY_NEW,
    FAMILY_NEW_ARRAY,
    FAMILY_HOST_MEMORY, /* The host's API handed it out. */
    FAMILY_HOST_ARRAY,  /* It is the record of an array, and not its data. */
    FAMILY_HOST_VECTOR, /* It is the data of an object that the host's garbage collector frees. */
    FAMILY_OUTPUT_LIST,
    FAMILY_INPUT_LIST,
    FAMILY_INPUT,    /* It is the data of an argument. */
    FAMILY_NOT_HEAP, /* It is a variable, on the stack or in a module. */
    BLOCK_FAMILIES
};

enum {
    PROBLEM_FRAMES = 20
};

/* The frames are words as in wire/heap_table.h, and a 0 ends them. The first is the function that the
 * extension called. */
struct short_stack {
    uint64_t frames[PROBLEM_FRAMES];
};

struct problem {
    uint8_t kind, action, family;
    uint8_t argument; /* This is the number of an input or an output, from 1, or else 0. */
    uint32_t entry;   /* This is the id that the entry has in events, or 0. */
    int64_t offset;   /* The address lay this many bytes after the block's start. */
    uint64_t size;
    uint64_t serial; /* Within one process, this tells the block from all others. */
    struct short_stack allocated, freed;
};
