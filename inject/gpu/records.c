/* This turns the records in CUPTI's buffers into our messages. */
#include "inject/gpu/agent.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BUFFER_SIZE = 256 << 10, /* This is small, since CUPTI clears each buffer on the host's thread. */
    SPARE_BUFFERS = 8,
};

#define LONGEST_SILENCE (500 * MILLISECOND)

static _Atomic(uint8_t *) spares[SPARE_BUFFERS];
static _Atomic bool has_begun;
static _Atomic uint64_t fresh_start, last_work;

/* The offset is added to CUPTI's time. That is the wall clock's, so it may be stepped. */
static _Atomic uint64_t offset, earlier_offset, last_match, before_step, after_step;

void records_match_clocks(void)
{
    uint64_t narrowest = UINT64_MAX, best = offset, now = 0;
    for (int i = 0; i < 3; i++) {
        uint64_t before = clock_now(), theirs = 0;
        bool works = cupti.GetTimestamp(&theirs) == 0;
        now = clock_now();
        if (works && now - before < narrowest) {
            narrowest = now - before;
            best = before + narrowest / 2 - theirs;
        }
    }
    if (last_match && llabs((long long)(best - offset)) > (long long)MILLISECOND) {
        earlier_offset = offset;
        before_step = last_match;
        after_step = now;
    }
    offset = best;
    last_match = now;
}

static void put_times(struct gpu_message *message, uint64_t start, uint64_t end)
{
    if (!start || end < start)
        return;
    uint64_t by_new = start + offset, by_old = start + earlier_offset;
    bool is_old = after_step && by_old <= after_step && (by_new < before_step || by_new > clock_now());
    message->start = is_old ? by_old : by_new;
    message->end = message->start + (end - start);
}

bool records_have_begun(void)
{
    return has_begun;
}

void records_start_afresh(void)
{
    fresh_start = last_work = clock_now();
    has_begun = false;
}

bool records_are_overdue(void)
{
    uint64_t now = clock_now(), last = last_work;
    return now > last + LONGEST_SILENCE && atomic_compare_exchange_strong(&last_work, &last, now);
}

static void send_work(const struct gpu_message *message, const char *name)
{
    last_work = clock_now();
    if (!message->end || message->end + MILLISECOND >= fresh_start)
        link_send(*message, name);
}

void records_give_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *buffer = NULL;
    for (int i = 0; i < SPARE_BUFFERS && !*buffer; i++)
        *buffer = atomic_exchange(&spares[i], NULL);
    /* Older versions crash on NULL, so ask for less before giving that. */
    for (*size = BUFFER_SIZE; !*buffer && !(*buffer = malloc(*size)) && *size > 4096;)
        *size /= 2;
    *most_records = 0;
    has_begun = true;
}

/* Drops the suffixes, so that "cudaMemcpy_ptds_v7000" becomes cudaMemcpy. */
static void name_api(const struct api_record *record, char *name, size_t size)
{
    const char *whole = NULL;
    if (!cupti.GetCallbackName ||
        cupti.GetCallbackName(record->kind == KIND_DRIVER ? DOMAIN_DRIVER : DOMAIN_RUNTIME, record->callback,
                              &whole) != 0 ||
        !whole) {
        snprintf(name, size, "%s call %u", record->kind == KIND_DRIVER ? "driver" : "runtime",
                 record->callback);
        return;
    }
    whole += strspn(whole, "_");
    snprintf(name, size, "%.*s", (int)strcspn(whole, "_"), whole);
}

/* Libraries make these calls by the million, and they cost nothing. */
static bool is_chatter(const char *name)
{
    static const char *const chatter[] = {"cudaGetDevice",          "cudaGetLastError",
                                          "cudaPeekAtLastError",    "cudaStreamIsCapturing",
                                          "cuCtxGetCurrent",        "cuPointerGetAttribute",
                                          "cuPointerGetAttributes", "cuDevicePrimaryCtxGetState",
                                          "cuKernelGetAttribute",   "cuGetProcAddress"};
    for (size_t i = 0; i < sizeof chatter / sizeof *chatter; i++)
        if (strcmp(name, chatter[i]) == 0)
            return true;
    return false;
}

static void send_api(const struct api_record *record)
{
    finalizer_note_thread(record->tid);
    char name[80];
    name_api(record, name, sizeof name);
    struct gpu_message message = {.kind = GPU_API,
                                  .is_driver = record->kind == KIND_DRIVER,
                                  .correlation = record->correlation,
                                  .tid = record->tid,
                                  .result = (int32_t)record->result};
    put_times(&message, record->start, record->end);
    if (record->result || !is_chatter(name))
        link_send(message, name);
}

static void send_kernel(const struct kernel_record *record)
{
    struct gpu_message message = {
        .kind = GPU_KERNEL,
        .correlation = record->correlation,
        .stream = record->stream,
        .context = record->context,
        .geometry = {.registers = record->registers,
                     .shared_bytes = record->static_shared + record->dynamic_shared}};
    memcpy(message.geometry.grid, record->grid, sizeof record->grid);
    memcpy(message.geometry.block, record->block, sizeof record->block);
    put_times(&message, record->start, record->end);
    send_work(&message, record->name);
}

static uint8_t memory_of(uint32_t one, uint32_t other)
{
    return one == MEMORY_PAGEABLE || other == MEMORY_PAGEABLE ? GPU_MEMORY_PAGEABLE
           : one == MEMORY_PINNED || other == MEMORY_PINNED   ? GPU_MEMORY_PINNED
                                                              : GPU_MEMORY_OTHER;
}

static void send_copy(const struct copy_record *record)
{
    static const char *const directions[] = {"unknown", "HtoD", "DtoH", "HtoA", "AtoH", "AtoA",
                                             "AtoD",    "DtoA", "DtoD", "HtoH", "PtoP"};
    bool is_memset = record->kind == KIND_MEMSET;
    struct gpu_message message = {
        .kind = is_memset ? GPU_MEMSET : GPU_COPY,
        .memory = is_memset ? GPU_MEMORY_OTHER : memory_of(record->source, record->destination),
        .correlation = record->kind == KIND_PEER_COPY ? record->peer_correlation : record->correlation,
        .other_correlation = record->kind == KIND_COPY ? record->runtime_correlation : 0,
        .stream = record->stream,
        .context = record->context,
        .bytes = record->bytes};
    put_times(&message, record->start, record->end);
    send_work(
        &message,
        is_memset
            ? "memset"
            : directions[record->direction < sizeof directions / sizeof *directions ? record->direction : 0]);
}

static void send_memory(const struct memory_record *record)
{
    struct gpu_message message = {.kind = record->operation == OPERATION_ALLOCATION ? GPU_ALLOCATION
                                                                                    : GPU_RELEASE,
                                  .memory = memory_of(record->memory, 0),
                                  .correlation = record->correlation,
                                  .context = record->context,
                                  .bytes = record->bytes,
                                  .address = record->address};
    put_times(&message, record->time, record->time);
    link_send(message, NULL);
}

static void send_overhead(const struct overhead_record *record)
{
    struct gpu_message message = {.kind = GPU_OVERHEAD};
    put_times(&message, record->start, record->end);
    link_send(message,
              record->overhead == OVERHEAD_COMPILER ? "JIT compilation"
              : record->overhead == OVERHEAD_MODULE_LOADING || record->overhead == OVERHEAD_FUNCTION_LOADING
                  ? "loading code"
              : record->overhead == OVERHEAD_QUEUE_FULL ? "command queue full"
                                                        : "tracing");
}

static void send_record(const void *record)
{
    uint32_t kind = *(const uint32_t *)record;
    const struct device_record *device = record;
    if (kind == KIND_RUNTIME || kind == KIND_DRIVER)
        send_api(record);
    else if (kind == KIND_KERNEL)
        send_kernel(record);
    else if (kind == KIND_COPY || kind == KIND_PEER_COPY || kind == KIND_MEMSET)
        send_copy(record);
    else if (kind == KIND_MEMORY)
        send_memory(record);
    else if (kind == KIND_OVERHEAD)
        send_overhead(record);
    else if (kind == KIND_DEVICE)
        link_send((struct gpu_message){.kind = GPU_DEVICE,
                                       .result = (int32_t)device->multiprocessors,
                                       .bytes = device->memory},
                  device->name);
}

static void send_records(void *context, uint32_t stream, uint8_t *buffer, size_t used)
{
    int result = RESULT_END_OF_BUFFER;
    for (void *record = NULL; used && (result = cupti.ActivityGetNextRecord(buffer, used, &record)) == 0;)
        send_record(record);
    size_t dropped = 0;
    if (cupti.ActivityGetNumDroppedRecords)
        cupti.ActivityGetNumDroppedRecords(context, stream, &dropped);
    /* A bad record counts as one loss, with whatever followed it. */
    dropped += result != RESULT_END_OF_BUFFER;
    if (dropped)
        link_send((struct gpu_message){.kind = GPU_DROPPED, .bytes = dropped}, NULL);
    link_push(0, false);
}

void records_take_buffer(void *context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    if (link_is_open())
        send_records(context, stream, buffer, used);
    for (int i = 0; i < SPARE_BUFFERS && buffer && size == BUFFER_SIZE; i++)
        buffer = atomic_exchange(&spares[i], buffer);
    free(buffer);
}
