/* This part of the shared tables serves --callers. It holds the time for each script stack, and a ring of the
 * calls whose script stack was taken. */
#pragma once

#include "wire/channel.h"

#include <stdbool.h>

enum {
    CALLER_SITES = 1 << 14,
    CALLER_TEXT = 8 << 20,
    CALLER_NOTES = 1 << 14,
    CALLER_FRAMES = 32,
    CALLER_RECORDS = 10, /* This equals the number of slowest calls that the report lists. */
    LONGEST_ARGUMENTS = 208,
};

struct caller_entry {
    uint32_t style, argument_count; /* The tracer writes these two. The count is 0 if it is not known. */
    uint64_t calls, last_ns;
    /* A call this long is always asked about. Shorter calls are asked about once in this much of their
     * time. */
    uint64_t slow_ns;
    uint64_t interval_ns, spent_ns, draws;
    uint64_t records_ns[CALLER_RECORDS]; /* These are the longest durations so far, the shortest first. */
};

/* A site is one script stack. Its text has the function, file and line of each frame, the innermost first.
 * In place of a line, "@" and a number say how many bytes of the file the host has read. */
struct caller_site {
    uint64_t hash, ns;
    uint32_t entry, text, text_size;
};

struct caller_note {
    uint64_t sequence; /* This is its position in the ring plus 1, and is written last. */
    uint64_t call_id, start_ns;
    uint64_t duration_ns; /* This is 0 in a note that is written as the call begins. */
    uint64_t elements;    /* The largest argument has this many elements. */
    uint32_t site;
    char arguments[LONGEST_ARGUMENTS]; /* One line describes each argument. */
};

struct caller_table {
    uint64_t sampled_call; /* The tracer writes here the id of the last call that a sample fell in. */
    uint64_t interpreter;  /* This is the key of the one thread that may be asked. */
    uint64_t last_asked, cost_ns, random;
    uint64_t note_count;
    uint32_t site_count, text_size;
    struct caller_entry entries[CHANNEL_ENTRIES];
    struct open_question {
        uint64_t registers[6];
        uint64_t weight_ns;
        bool is_answered, is_exact;
        struct caller_note note;
    } open[CHANNEL_DEPTH];
    uint16_t site_slots[2 * CALLER_SITES];
    struct caller_site sites[CALLER_SITES];
    struct caller_note notes[CALLER_NOTES];
    BETWEEN_PARTS(before_text);
    char text[CALLER_TEXT];
};
