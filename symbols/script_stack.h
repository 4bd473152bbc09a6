/* A script stack is read from the memory of an interpreter that stands still at an arbitrary instruction. A
 * reader never calls the host, checks every pointer, and bounds every walk. */
#pragma once

#include "base/text.h"
#include "symbols/image.h"

#include <sys/types.h>

/* This names the frame of script code that is in no function. */
#define SCRIPT_TOP_LEVEL "(top level)"

enum {
    MOST_SCRIPT_CALLS = 1000, /* A deeper stack loses some of its frames. */
    MOST_SCRIPT_FRAMES = 3 * MOST_SCRIPT_CALLS + 2,
};

/* This reads the memory of a stopped host. */
struct host_reader {
    bool (*read)(void *context, uint64_t address, void *bytes, size_t size);
    void *context;
};

/* A landmark is a function of the interpreter's that says what its thread is doing. */
enum landmark {
    LANDMARK_NONE,
    LANDMARK_SCRIPT_CALL,   /* It runs one frame of script code. */
    LANDMARK_COMPILED_CALL, /* It runs one frame of a built-in function or an extension. */
    LANDMARK_STATEMENT,
    LANDMARK_LOOP,
    LANDMARK_EVALUATOR, /* It does other work for each step of a script, whatever the size of the data. */
    LANDMARK_COLLECTOR,
};

/* The strings are pooled. */
struct script_frame {
    const char *function; /* It is NULL for a frame that has no row, such as an extension's. */
    const char *file;     /* It may be NULL. */
    const char *package;  /* A function with no file comes from this package, or it is NULL. */
    const char *text;     /* This is the whole of a file that is only in the host's memory, or NULL. */
    uint32_t line;
    uint32_t bytes_read; /* In place of a line, the host has read this much of the file. */
    /* A frame is placed among the native ones by an address on the native stack, or else by counting the
     * landmarks of one kind. */
    uint64_t address;
    uint8_t landmark;
    bool is_called_by_user; /* The user wrote the call, although a package's frame may have run it. */
};

struct script_stack {
    uint64_t evaluator; /* The evaluator's innermost native frame holds this address, or it is 0. */
    bool is_collecting; /* A host whose collector has no landmark says this itself. */
    size_t count;
    struct script_frame frames[MOST_SCRIPT_FRAMES]; /* The outermost comes first. */
};

/* Each host's reader begins with this, and is one block for free(). */
struct script_reader {
    /* Returns false if the memory makes no sense, as it may for an instant. */
    bool (*read)(struct script_reader *reader, struct host_reader memory, struct script_stack *stack);
    struct string_pool *strings;
    uint64_t top_variable; /* The word at this address changes whenever native code runs a script. */
    /* Where many threads run scripts, this chooses the one that `read` and `top_variable` are of. It returns
     * false if that thread runs none. */
    bool (*select_thread)(struct script_reader *reader, struct host_reader memory, pid_t tid);
    /* This is called for each argument of the process, before the first reading. It may be NULL. */
    void (*note_argument)(struct script_reader *reader, const char *argument);
    struct address_range global_lock; /* A thread that sleeps on a futex here waits for its turn to run. */
};

/* Pools a text. Returns NULL once there are too many. */
const char *script_reader_keep(const struct script_reader *reader, const char *text);

/* Pools the text at an address. Returns NULL if it cannot be read, or is too long to be a name or a path. */
const char *script_reader_text(const struct script_reader *reader, struct host_reader memory,
                               uint64_t address, uint64_t size);

/* Returns where an exported variable of the library is in use, or 0. A program that refers to the variable
 * has its own copy, which the library then uses too. */
uint64_t script_find_variable(struct image *image, uint64_t bias, struct host_reader memory,
                              const char *name);

static inline uint64_t host_read_word(struct host_reader memory, uint64_t address)
{
    uint64_t word;
    return address && memory.read(memory.context, address, &word, sizeof word) ? word : 0;
}
