/* This is the protocol between the GPU agent and mextop, over an abstract socket. mextop sends the libcupti
 * files to try, each on a line, and a NUL. The agent then sends messages until mextop closes its half. Any
 * change needs a new name for GPU_START. */
#pragma once

#include <stdint.h>

#define GPU_SOCKET_VARIABLE "MEXTOP_GPU_SOCKET"
#define GPU_INJECTION_VARIABLE "CUDA_INJECTION64_PATH"
#define GPU_START mextop_start_gpu_01 /* An attach calls this function with the socket's name. */

#define GPU_THREAD_NAME "mextop-gpu"
#define GPU_FORCED_MARK '!' /* This before the first file says to use it, whatever is loaded already. */

enum gpu_message_kind {
    /* The first four are followed by `bytes` of text, padded to a multiple of 8. */
    GPU_NAME, /* The text gets the next `name` number, counted from 1. */
    /* The text is CUPTI's file and `result` its version. The agent's set-up lasted from `start` to `end`. */
    GPU_TRACING,
    GPU_FAILED, /* The text says why tracing could not start. */
    GPU_WARNING,

    GPU_DROPPED, /* `bytes` counts the records that were lost. */
    GPU_FINISHED,
    GPU_API,
    GPU_KERNEL,
    GPU_COPY,
    GPU_MEMSET,
    GPU_ALLOCATION,
    GPU_RELEASE,
    GPU_CONTEXT_MADE,
    GPU_CONTEXT_GONE,
    GPU_OVERHEAD,
    GPU_DEVICE, /* The device has `result` multiprocessors, and `bytes` of memory. */
};

enum gpu_memory {
    GPU_MEMORY_OTHER,
    GPU_MEMORY_PAGEABLE,
    GPU_MEMORY_PINNED
};

struct gpu_geometry {
    uint32_t grid[3], block[3];
    uint32_t registers, shared_bytes;
};

struct gpu_message {
    uint8_t kind;
    /* This is the kind of memory that is allocated, or that is on the host's side of a copy. */
    uint8_t memory;
    uint8_t is_driver; /* The API call went to the driver, not to the runtime. */
    uint32_t name;
    uint32_t correlation, other_correlation; /* The second identifies the runtime call that made a copy. */
    uint32_t tid, stream, context;
    int32_t result;
    uint64_t start, end; /* These are on CLOCK_MONOTONIC, or both 0 if CUPTI has no time for it. */
    uint64_t bytes, address;
    struct gpu_geometry geometry;
};

/* inject/images.S embeds the agent's file under these names. */
extern const uint8_t gpu_agent_image[], gpu_agent_image_end[];
