/* The shared tables are what --heap, --check and --callers add to a process's channel. The full agent writes
 * them, the tracer lists the modules in them, and the view reads them. A buggy extension can overwrite them
 * as it can the channel, so every index is checked. */
#pragma once

#include "wire/caller_table.h"
#include "wire/check_table.h"
#include "wire/heap_table.h"
#include "wire/hosts/hosts.h"

enum {
    LISTED_MODULES = 4096,
    LISTED_MODULE_IDS = 1 << 16,
};

enum module_kind {
    MODULE_UNKNOWN,
    MODULE_OURS,
    MODULE_HOST, /* This includes the loader and the GPU driver. What they allocate is their own. */
    MODULE_LIBRARY,
    MODULE_WATCHED,
};

struct listed_modules {
    uint64_t count;
    struct listed_module {
        uint64_t start, end, bias;
        uint64_t frame_index; /* Its .eh_frame_hdr lies here, or this is 0. */
        uint32_t id, kind;
    } sorted[LISTED_MODULES];
};

/* A call's key holds its entry's index plus 1, above the call's number among that entry's calls. The pauses
 * between calls have keys too, as if they were calls of an entry with index -1. */
#define CALL_KEY(entry, number) (((uint64_t)(entry) + 1) << 48 | (number))
#define CALL_NUMBER(key) ((key) << 16 >> 16)

struct listed_entry {
    uint32_t id;    /* The tracer writes the id that the entry has in events. */
    uint64_t frame; /* The tracer writes where the entry starts, as a frame. */
    uint64_t calls;
};

struct shared_tables {
    /* The tracer writes the next three. */
    uint64_t epoch; /* Its lowest bit says which list of modules is current. */
    struct listed_modules modules[2];
    uint64_t host_functions[HOST_FUNCTION_COUNT]; /* An address is 0 if the host lacks that function. */

    struct check_table check;
    uint64_t modules_in_use; /* This goes up whenever `is_in_use` may have changed. */
    uint8_t is_in_use[LISTED_MODULE_IDS];
    struct listed_entry entries[CHANNEL_ENTRIES];
    uint64_t newest_call; /* Other threads' work belongs to the call or pause with this key. */
    uint64_t pauses;
    uint64_t host_caller; /* The thread with this key is in a function of the host's that we called. */
    uint64_t open_calls[CHANNEL_DEPTH][CHANNEL_THREADS];
    /* The tracer writes these. They lie here to share a cache line with what each call reads next. */
    uint8_t wants_heap, wants_check;
    uint8_t is_exiting; /* The agent sets this when the process calls exit. */
    struct caller_table callers;
    BETWEEN_PARTS(before_heap);
    struct heap_table heap; /* The host maps this only with --heap. */
};

/* Returns how many calls of the key's entry have begun, or for the key of a pause how many pauses. */
static inline uint64_t shared_tables_calls_like(const struct shared_tables *tables, uint64_t key)
{
    return key >> 48 ? CHANNEL_READ(tables->entries[((key >> 48) - 1) % CHANNEL_ENTRIES].calls)
                     : CHANNEL_READ(tables->pauses);
}
