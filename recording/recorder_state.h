/* What the recorder's two files share. */
#pragma once

#include "profile/model.h"
#include "recording/database.h"

/* A hash of each row as it was last written, or 0. */
struct written {
    uint64_t *hashes;
    size_t count;
};

struct recorder {
    struct database database;
    struct written texts, processes, threads, modules, entries, cells, gpu_sums, heap_sums;
    uint64_t reset_at, last_call, shortest_call_ns, last_work, shortest_work_ns;

    struct table files, sources, blocks; /* sets of what has been written */
    size_t function_count, location_count, node_count;
    uint32_t *unnamed; /* locations that were written before they had names */
    size_t unnamed_count;
    size_t code_size;
};

/* The stacks, with the names, sources and machine code of those that a query has met. */
void recorder_add_code(struct recorder *recorder, struct model *model);
