/* The annex: what --heap and --callers add to a process's channel. The deep agent writes it, the tracer tells
 * it of modules, and the view reads it. Like the channel, it may be scribbled on, so every index is checked.
 */
#pragma once

#include "wire/caller_table.h"
#include "wire/heap_table.h"
#include "wire/hosts/hosts.h"

enum {
    LISTED_MODULES = 4096,
    LISTED_MODULE_IDS = 1 << 16,
};

enum module_kind {
    MODULE_UNKNOWN,
    MODULE_OURS,
    MODULE_HOST, /* or the loader, or the GPU driver: what they allocate is their own */
    MODULE_LIBRARY,
    MODULE_WATCHED,
};

struct listed_modules {
    uint64_t count;
    struct listed_module {
        uint64_t start, end, bias;
        uint32_t id, kind;
    } sorted[LISTED_MODULES];
};

/* A call's key: its entry's index + 1, and above 0 its number among that entry's calls. The pauses between
 * calls have keys too, as if of an entry with index -1. */
#define CALL_KEY(entry, number) (((uint64_t)(entry) + 1) << 48 | (number))
#define CALL_NUMBER(key) ((key) << 16 >> 16)

struct listed_entry {
    uint32_t id;    /* as in events; the tracer writes it, and... */
    uint64_t frame; /* ...where the entry starts */
    uint64_t calls;
};

struct shared_tables {
    struct heap_table heap;

    /* The tracer's. */
    uint64_t epoch; /* its last bit says which list of modules holds */
    struct listed_modules modules[2];
    uint64_t host_functions[HOST_FUNCTION_COUNT]; /* or 0 */

    uint64_t modules_in_use; /* how often the next has changed */
    uint8_t is_in_use[LISTED_MODULE_IDS];
    struct listed_entry entries[CHANNEL_ENTRIES];
    uint64_t newest_call; /* or pause; other threads' work belongs to it */
    uint64_t pauses;
    uint64_t open_calls[CHANNEL_DEPTH][CHANNEL_THREADS];
    uint8_t wants_heap; /* the tracer's; here, it shares a cache line with what each call reads next */
    struct caller_table callers;
};

/* How many have begun, of the calls or pauses that this key is one of. */
static inline uint64_t shared_tables_calls_like(const struct shared_tables *tables, uint64_t key)
{
    return key >> 48 ? CHANNEL_READ(tables->entries[((key >> 48) - 1) % CHANNEL_ENTRIES].calls)
                     : CHANNEL_READ(tables->pauses);
}
