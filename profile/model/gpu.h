/* This holds what the GPU did, summed by entry. It is filled by collect/gpu_join.c. */
#pragma once

#include "base/table.h"
#include "profile/model/timeline.h"
#include "wire/gpu.h"

enum gpu_state {
    GPU_STATE_OFF,
    GPU_STATE_UNUSED,
    GPU_STATE_FAILED,
    GPU_STATE_TRACING
};

extern const char *const gpu_state_names[GPU_STATE_TRACING + 1];

/* Recordings hold these numbers. */
enum gpu_sum_kind {
    SUM_KERNEL,
    SUM_COPY, /* A memset counts as a copy. */
    SUM_API,
    SUM_MEMORY,   /* This counts allocations. */
    SUM_BUSY,     /* This is the time in which any kernel or copy of the entry ran. */
    SUM_CALL,     /* Only the first call has this, and it holds the wall time. */
    SUM_CONTEXT,  /* This counts the contexts that were made. */
    SUM_OVERHEAD, /* Both CUDA and CUPTI have overheads. */
    SUM_DEVICE,   /* Its `count` is the number of multiprocessors. */
    SUM_KINDS
};

/* This is the entry of work whose API call was not seen. Work from outside any call has entry 0. */
#define UNKNOWN_ENTRY UINT32_MAX

struct gpu_sum {
    struct gpu_sum_key {
        const char *name;
        uint32_t entry;
        uint8_t kind, memory;
        uint16_t in_first_call; /* It was in its entry's first call in its process. */
    } key;
    uint64_t count, errors, ns, max_ns, bytes;
    uint64_t live_count, live_bytes; /* Only allocations have these. */
    uint64_t outlived_ns;            /* This much of its time came after its call had returned. */
    struct gpu_geometry geometry;    /* This is the slowest launch's. */
    bool geometry_varies;
};

struct gpu {
    enum gpu_state state;
    const char *reason;
    bool is_expected; /* The user is likely to wonder where the GPU's data is. */
    struct table sums;
    uint64_t dropped, untimed, peak_bytes;
    struct timeline timeline; /* It lists kernels and copies, with the stream in place of a thread. */
};

void gpu_init(struct gpu *gpu);
void gpu_done(struct gpu *gpu);
void gpu_reset(struct gpu *gpu);
