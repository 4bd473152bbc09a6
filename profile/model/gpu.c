#include "profile/model/gpu.h"

#include <stdlib.h>

const char *const gpu_state_names[] = {"off", "unused", "failed", "tracing"};

void gpu_init(struct gpu *gpu)
{
    *gpu = (struct gpu){.reason = ""};
    table_init(&gpu->sums, sizeof(struct gpu_sum_key), sizeof(struct gpu_sum));
}

void gpu_done(struct gpu *gpu)
{
    table_done(&gpu->sums);
    free(gpu->timeline.calls);
}

/* Memory that is held stays held. */
void gpu_reset(struct gpu *gpu)
{
    gpu->dropped = gpu->untimed = gpu->peak_bytes = gpu->timeline.count = gpu->timeline.shortest_ns = 0;
    for (size_t i = 0; i < gpu->sums.count; i++) {
        struct gpu_sum *sum = table_row(&gpu->sums, i);
        if (sum->key.kind != SUM_DEVICE)
            *sum = (struct gpu_sum){
                .key = sum->key, .live_count = sum->live_count, .live_bytes = sum->live_bytes};
    }
}
