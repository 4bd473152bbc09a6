/* Between the GPU agent and mextop, over an abstract socket. mextop sends the libcupti files to try, each on
 * a line, and a NUL. The agent then sends messages until mextop closes its half. Any change needs a new
 * GPU_START. */
#pragma once

#include <stdint.h>

#define GPU_SOCKET_VARIABLE "MEXTOP_GPU_SOCKET"
#define GPU_INJECTION_VARIABLE "CUDA_INJECTION64_PATH"
#define GPU_START mextop_start_gpu_01 /* takes the socket's name; for an attach */

#define GPU_THREAD_NAME "mextop-gpu"
#define GPU_FORCED_MARK '!' /* before the first file: use it, whatever is loaded already */

enum gpu_message_kind {
    /* These are followed by `bytes` of text, padded to a multiple of 8. */
    GPU_NAME,    /* gives the next `name` number, from 1, its text */
    GPU_TRACING, /* CUPTI's file; `result` is its version, and start to end the agent's set-up */
    GPU_FAILED,  /* why */
    GPU_WARNING,

    GPU_DROPPED, /* `bytes` records */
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
    GPU_DEVICE, /* `result` multiprocessors, and `bytes` of memory */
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
    uint8_t memory;    /* the host's side of a copy, or what is allocated */
    uint8_t is_driver; /* of an API call */
    uint32_t name;
    uint32_t correlation, other_correlation; /* the second is a copy's runtime call */
    uint32_t tid, stream, context;
    int32_t result;
    uint64_t start, end; /* CLOCK_MONOTONIC, or both 0 if CUPTI has no time for it */
    uint64_t bytes, address;
    struct gpu_geometry geometry;
};

/* The agent's file, from agent_image.S. */
extern const uint8_t gpu_agent_image[], gpu_agent_image_end[];
