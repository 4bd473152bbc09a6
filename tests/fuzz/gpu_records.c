#include "collect/gpu_join.h"
#include "tests/fuzz/fuzz.h"

/* The numbers are small, so that records match each other. The kinds and times are limited to those that
 * collect/gpu_link.c lets through. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(model_done) struct model model;
    start_model(&model);
    struct gpu_join *join = gpu_join_new(&model, 1);
    const char *names[] = {string_pool_add(&model.strings, "cudaMalloc"),
                           string_pool_add(&model.strings, "HtoD")};
    for (const uint8_t *end = data + size; end - data >= 6; data += 6) {
        static const enum event_type calls[] = {EVENT_CALL, EVENT_OPEN_CALL, EVENT_CALLS_KNOWN};
        unsigned kind = data[0] % 14;
        uint64_t start = (uint64_t)data[1] << data[0] / 14 * 3;
        if (kind < COUNT_OF(calls))
            gpu_join_add_call(
                join, &(struct event){calls[kind], .time = start,
                                      .call = {1, .id = (uint64_t)(data[3] % 2) << 32 | data[4], data[2]}});
        else if (kind == COUNT_OF(calls))
            gpu_join_settle(join, 0, data[1] % 2);
        else
            gpu_join_add_record(
                join,
                &(struct gpu_message){(uint8_t)(GPU_API + kind - 4), data[5] % 3, data[5] / 128,
                                      .correlation = data[4] % 8, .tid = data[3] % 2, .context = data[3] / 64,
                                      .result = data[5] & 4, start, start + data[2], data[5], data[4] / 64},
                names[data[3] / 2 % 2]);
    }
    gpu_join_settle(join, 0, true);
    gpu_join_free(join);
    write_all_formats(&model);
    return 0;
}
