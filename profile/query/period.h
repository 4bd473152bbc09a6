/* The model's sums over a stretch of time, copied: a paused view goes on asking about the same moment. */
#pragma once

#include "profile/model/gpu.h"
#include "profile/model/heap.h"
#include "profile/model/records.h"

struct model;

enum span {
    SPAN_WHOLE, /* since the start, or the last reset */
    SPAN_RECENT
};

/* The arrays are in the order of the model's tables. */
struct period {
    enum span span;
    uint64_t wall_ns, end;
    struct cell *cells;
    size_t cell_count;
    struct model_entry *entries;
    uint64_t *calls_per_ks; /* of each entry in a thousand seconds: lately, or once it is over, on average */
    size_t entry_count;
    struct model_thread *threads;
    size_t thread_count;
    int64_t *process_calls;
    size_t process_count;
    struct gpu_sum *gpu_sums; /* always of the whole span */
    size_t gpu_sum_count;
    struct heap_sum *heap_sums; /* always since the start */
    size_t heap_sum_count;
};

void period_init(struct period *period, const struct model *model, enum span span);
void period_done(struct period *period);
