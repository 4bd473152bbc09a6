/* The recorder's files share this state. */
#pragma once

#include "base/memory.h"
#include "profile/model/model.h"
#include "recording/database.h"

/* This holds a hash of each row as it was last written, or 0 for a row that has not been written yet. */
struct written {
    uint64_t *hashes;
    size_t count;
};

struct recorder {
    struct database database;
    struct written texts, processes, threads, modules, entries, cells, gpu_sums, heap_sums, problems, callers,
        described_calls, sizes, entry_shares;
    bool updates_in_place, omits_library_code;
    uint64_t reset_at, last_call, shortest_call_ns, last_work, shortest_work_ns;

    struct table files, sources, blocks; /* These sets hold what has been written already. */
    size_t function_count, called_name_count, location_count, node_count;
    uint32_t *unnamed; /* These locations were written before they had names. */
    size_t unnamed_count;
    size_t code_size;
};

static inline bool has_changed(struct written *written, size_t index, const void *row, size_t size,
                               uint64_t more)
{
    while (written->count <= index)
        APPEND(written->hashes, written->count);
    uint64_t before = written->hashes[index];
    written->hashes[index] = table_hash(row, size, table_hash(&more, sizeof more, 0)) | 1;
    return written->hashes[index] != before;
}

static inline int64_t since_start(const struct model *model, uint64_t time)
{
    return (int64_t)(time - model->started);
}
