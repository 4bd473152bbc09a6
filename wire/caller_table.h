/* The callers' part of the annex: time by script stack, and a ring of the calls whose stack was taken. */
#pragma once

#include "wire/channel.h"

#include <stdbool.h>

enum {
    CALLER_SITES = 1 << 14,
    CALLER_TEXT = 8 << 20,
    CALLER_NOTES = 1 << 14,
    CALLER_FRAMES = 32,
    CALLER_RECORDS = 10, /* as many slowest calls as are listed */
    LONGEST_ARGUMENTS = 208,
};

struct caller_entry {
    uint32_t style, argument_count; /* the tracer's; the second is R's, and 0 if it is not known */
    uint64_t calls, last_ns;
    uint64_t slow_ns; /* a call this long is always asked about, and the shorter ones once in this much of
                         their time */
    uint64_t interval_ns, spent_ns, draws;
    uint64_t records_ns[CALLER_RECORDS]; /* the shortest first */
};

/* Its text has three strings for each frame, the innermost first: function, file and line. */
struct caller_site {
    uint64_t hash, ns;
    uint32_t entry, text, text_size;
};

struct caller_note {
    uint64_t sequence; /* its position in the ring + 1, written last */
    uint64_t call_id, start_ns;
    uint64_t duration_ns; /* 0 when it is told of as it begins */
    uint64_t elements;    /* of the largest argument */
    uint32_t site;
    char arguments[LONGEST_ARGUMENTS]; /* a line for each */
};

struct caller_table {
    uint64_t sampled_call; /* the tracer's: the id of the last one that a sample fell in */
    uint64_t interpreter;  /* the key of the one thread that may be asked */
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
    char text[CALLER_TEXT];
};
