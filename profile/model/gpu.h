/* What the GPU did, summed by entry. collect/gpu_join.h fills it. */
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
    SUM_COPY, /* or memset */
    SUM_API,
    SUM_MEMORY,   /* allocations */
    SUM_BUSY,     /* the time in which any kernel or copy of the entry ran */
    SUM_CALL,     /* only for the first call: its wall time */
    SUM_CONTEXT,  /* those made */
    SUM_OVERHEAD, /* CUDA's and CUPTI's */
    SUM_DEVICE,   /* `count` is its multiprocessors */
    SUM_KINDS
};

/* For work whose API call was not seen. Work from outside any call has entry 0. */
#define UNKNOWN_ENTRY UINT32_MAX

struct gpu_sum {
    struct gpu_sum_key {
        const char *name;
        uint32_t entry;
        uint8_t kind, memory;
        uint16_t in_first_call; /* of its entry, in its process */
    } key;
    uint64_t count, errors, ns, max_ns, bytes;
    uint64_t live_count, live_bytes; /* of allocations */
    uint64_t outlived_ns;            /* of its time, after its call had returned */
    struct gpu_geometry geometry;    /* of the slowest launch */
    bool geometry_varies;
};

struct gpu {
    enum gpu_state state;
    const char *reason;
    bool is_expected; /* the user is likely to wonder where the GPU's data is */
    struct table sums;
    uint64_t dropped, untimed, peak_bytes;
    struct timeline timeline; /* of kernels and copies, with the stream for a thread */
};

void gpu_init(struct gpu *gpu);
void gpu_done(struct gpu *gpu);
void gpu_reset(struct gpu *gpu);
