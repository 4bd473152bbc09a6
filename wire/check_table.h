/* This part of the shared tables serves --check. It holds the problems that the agent has found, and says how
 * much it could check. */
#pragma once

#include "wire/channel.h"
#include "wire/problem.h"

enum {
    CHECK_PROBLEMS = 256
};

/* Each is a count. Recordings hold these numbers. */
enum coverage {
    COVERAGE_GUARDED,        /* These blocks lay against a guard page. */
    COVERAGE_CANARY_ONLY,    /* These only had a canary after them. */
    COVERAGE_UNCHECKED,      /* These had neither. */
    COVERAGE_UNWATCHED,      /* These guarded blocks got no watchpoint. */
    COVERAGE_UNSEALED,       /* These stayed accessible once they were freed. */
    COVERAGE_OF_HOST,        /* These came from an allocator of the host's own. */
    COVERAGE_INPUTS,         /* These arguments were compared before and after their calls. */
    COVERAGE_SKIPPED_INPUTS, /* These were not, for lack of time. */
    COVERAGE_LOST_PROBLEMS,  /* These found the table full. */
    COVERAGE_NO_WATCHPOINTS, /* The system refused a watchpoint this often. */
    COVERAGE_UNWATCHED_INPUTS,
    COVERAGES
};

struct check_table {
    /* The tracer writes all before `has_lost_tracer`. */
    uint64_t run;          /* This tells one mextop from the next. */
    uint64_t guarded_heap; /* The guarded heap starts here. It is 0 if no block may be guarded. */
    uint8_t is_frugal;     /* Address space or mappings are scarce. */
    /* Only libc's is there. Others may be told a block's size as it is freed, and have new and malloc in one.
     */
    uint8_t has_one_allocator;
    uint8_t signal; /* A request for watchpoints uses this signal. It is 0 if there is none to spare. */
    struct checked_entry {
        uint32_t style, argument_count; /* These are as in struct caller_entry. */
    } entries[CHANNEL_ENTRIES];

    uint8_t has_lost_tracer;
    uint64_t coverage[COVERAGES];
    struct listed_problem {
        uint64_t hash; /* A thread claims the row by writing this. */
        uint64_t count;
        uint64_t is_written;
        struct short_stack culprit;
        struct problem problem;
    } problems[CHECK_PROBLEMS];
};
