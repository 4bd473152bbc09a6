/* A period is a copy of the model's sums over a stretch of time, so that a paused view can go on asking about
 * the same moment. */
#pragma once

#include "profile/model/gpu.h"
#include "profile/model/heap.h"
#include "profile/model/records.h"

struct model;

enum span {
    SPAN_WHOLE, /* This runs from the start, or from the last reset. */
    SPAN_RECENT
};

/* The arrays are in the order of the model's tables. */
struct period {
    enum span span;
    bool is_narrowed;
    uint64_t wall_ns, end;
    uint64_t trend_end; /* Every running task has reported up to this time. */
    struct cell *cells;
    size_t cell_count;
    struct model_entry *entries;
    /* This is each entry's calls in a thousand seconds: the recent rate, or the mean once the run is over. */
    uint64_t *calls_per_ks;
    size_t entry_count;
    struct model_thread *threads;
    size_t thread_count;
    int64_t *process_calls;
    size_t process_count;
    struct gpu_sum *gpu_sums; /* These always cover the whole span. */
    size_t gpu_sum_count;
    struct heap_sum *heap_sums; /* These always cover the time since the start. */
    size_t heap_sum_count;
};

void period_init(struct period *period, const struct model *model, enum span span);

/* Keeps only these processes' samples and calls, in a period of the whole span. What is known only of all
 * processes together is dropped, such as the histograms. */
void period_narrow(struct period *period, const struct model *model, const int32_t *pids, size_t count);
void period_done(struct period *period);
