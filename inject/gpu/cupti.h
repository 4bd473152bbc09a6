/* This declares the little of CUPTI that the agent uses, so that it builds with no CUDA. Each record is the
 * start of the real one, which later versions have only lengthened. tests/fixtures/gpu/layouts.c checks all
 * this against NVIDIA's headers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    RESULT_NOT_INITIALIZED = 15,
    RESULT_END_OF_BUFFER = 12,
    RESULT_NOT_COMPATIBLE = 14,
    RESULT_NO_PRIVILEGES = 35,
    RESULT_ANOTHER_SUBSCRIBER = 39,
    RESULT_UNKNOWN = 999,
};

enum {
    KIND_COPY = 1,
    KIND_MEMSET = 2,
    KIND_DRIVER = 4,
    KIND_RUNTIME = 5,
    KIND_DEVICE = 8,
    KIND_KERNEL = 10, /* This is the concurrent kind. The other makes kernels run one at a time. */
    KIND_OVERHEAD = 17,
    KIND_PEER_COPY = 22,
    KIND_MEMORY = 49,
};

enum {
    DOMAIN_DRIVER = 1,
    DOMAIN_RUNTIME = 2,
    DOMAIN_RESOURCE = 3,
    DOMAIN_STATE = 6,
};

enum {
    CALLBACK_CONTEXT_MADE = 1,
    CALLBACK_CONTEXT_GOING = 2,
    CALLBACK_FATAL_ERROR = 1,
    CALLBACK_DEVICE_RESET = 164,
    CALLBACK_THREAD_EXIT = 123,
    CALLBACK_PRIMARY_RESET = 389,
    CALLBACK_PRIMARY_RESET_2 = 545,
    CALLBACK_PRIMARY_RELEASE = 387,
    CALLBACK_PRIMARY_RELEASE_2 = 544,
    CALLBACK_CONTEXT_DESTROY = 11,
    CALLBACK_CONTEXT_DESTROY_2 = 322,
};

enum {
    SYSTEM_THREAD_IDS = 1,
    FLUSH_FORCED = 1,
    SITE_EXIT = 1, /* The first word of an API callback's details has this value as the call ends. */
    MEMORY_PAGEABLE = 1,
    MEMORY_PINNED = 2,
    OPERATION_ALLOCATION = 1,
    OVERHEAD_COMPILER = 1,
    OVERHEAD_MODULE_LOADING = 4 << 16,
    OVERHEAD_FUNCTION_LOADING = 5 << 16,
    OVERHEAD_QUEUE_FULL = 6 << 16,
};

struct api_record {
    uint32_t kind, callback;
    uint64_t start, end;
    uint32_t pid, tid, correlation, result;
};

struct kernel_record {
    uint32_t kind;
    uint16_t cache, registers;
    uint64_t partition, start, end, completed;
    uint32_t device, context, stream, grid[3], block[3], static_shared, dynamic_shared, local[2], correlation;
    uint64_t grid_id;
    const char *name;
};

/* A memset's record has the same fields from `bytes` to `correlation`. */
struct copy_record {
    uint32_t kind;
    uint8_t direction, source, destination, flags;
    uint64_t bytes, start, end;
    uint32_t device, context, stream, correlation, runtime_correlation, unused[2], peer_correlation;
};

struct memory_record {
    uint32_t kind, operation, memory, correlation;
    uint64_t address, bytes, time, pc;
    uint32_t pid, device, context;
};

struct overhead_record {
    uint32_t kind, overhead, object_kind, object[3];
    uint64_t start, end;
};

struct device_record {
    uint32_t kind, flags;
    uint64_t bandwidth, memory;
    uint32_t caches[5], multiprocessors, limits[22];
    const char *name;
};

typedef void cupti_callback(void *context, uint32_t domain, uint32_t id, const void *details);
typedef void cupti_buffer_wanted(uint8_t **buffer, size_t *size, size_t *most_records);
typedef void cupti_buffer_filled(void *context, uint32_t stream, uint8_t *buffer, size_t size, size_t used);

struct cupti {
    int (*GetVersion)(uint32_t *version);
    int (*Subscribe)(void **subscriber, cupti_callback *callback, void *context);
    int (*SetThreadIdType)(int type);
    int (*ActivityRegisterCallbacks)(cupti_buffer_wanted *wanted, cupti_buffer_filled *filled);
    int (*EnableCallback)(uint32_t enable, void *subscriber, uint32_t domain, uint32_t id);
    int (*ActivityEnable)(int kind);
    int (*ActivityFlushAll)(uint32_t flags);
    int (*ActivityGetNextRecord)(uint8_t *buffer, size_t used, void **record);
    int (*GetTimestamp)(uint64_t *time);

    /* These may be missing. */
    int (*ActivityGetNumDroppedRecords)(void *context, uint32_t stream, size_t *dropped);
    int (*GetCallbackName)(uint32_t domain, uint32_t id, const char **name);
    int (*GetContextId)(void *context, uint32_t *id);
    int (*GetResultString)(int result, const char **text);
    int (*ActivityEnableAndDump)(int kind);
    int (*ActivityDisable)(int kind);
    int (*Unsubscribe)(void *subscriber);
    int (*EnableDomain)(uint32_t enable, void *subscriber, uint32_t domain);
    int (*Finalize)(void);
};
