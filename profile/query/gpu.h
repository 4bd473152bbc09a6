/* These queries list the GPU's sums, the most expensive first. */
#pragma once

#include "profile/query/period.h"

/* A row is a kernel, a kind of copy, an API function or an overhead, in one entry. */
struct gpu_row {
    uint64_t key;
    struct gpu_sum sum; /* This covers the first call and the rest. */
    uint64_t first_call_ns, mean_ns;
    const char *label;
    const char *entry_name; /* It is NULL outside any call. */
    const char *entry_label;
    unsigned build;
    const char *detail; /* This gives a kernel's geometry, or a copy's size, speed and kind of memory. */
};

struct gpu_entry_row {
    uint64_t key; /* This is the entry's id. */
    const char *entry_name, *label;
    unsigned build;
    uint64_t launches, contexts, errors, first_calls;
    uint64_t wall_ns, busy_ns, kernel_ns, copy_ns, api_ns, outlived_ns;
    uint64_t first_wall_ns, first_busy_ns, first_api_ns;
    uint64_t later_wall_ns; /* A later call takes this long on average. */
    uint64_t allocations, allocated_bytes, live_bytes;
    uint64_t later_live_count, later_live_bytes;
    const char *busy_share, *memory; /* These are in words. */
};

struct gpu_list {
    struct gpu_row *rows;
    size_t count;
};

struct gpu_profile {
    struct gpu_entry_row *entries;
    size_t entry_count;
    struct gpu_list lists[SUM_KINDS]; /* These list kernels, copies, API calls, overheads and devices. */
};

/* Covers one entry, or with 0 all of them. */
void gpu_profile_init(struct gpu_profile *profile, struct model *model, const struct period *period,
                      uint32_t entry);
void gpu_profile_done(struct gpu_profile *profile);

const char *gpu_memory_name(enum gpu_memory memory);
