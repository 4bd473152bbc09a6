#include "profile/query/run.h"

#include "profile/model/model.h"

struct run_facts query_run(const struct model *model)
{
    return (struct run_facts){.settings = model->settings,
                              .command = model_command(model),
                              .pid = model->root,
                              .started = model->started,
                              .latest = model->latest,
                              .reset_at = model->reset_at,
                              .last_call = model->last_call,
                              .last_cpu_report = model->last_cpu_report,
                              .lost_samples = model->lost_samples,
                              .vector_bits = model->vector_bits,
                              .has_ended = model->ended,
                              .is_cut_short = model->is_cut_short,
                              .is_merged = model->is_merged,
                              .has_process = model->processes.count,
                              .has_interpreter = model->host,
                              .has_watched = model->has_watched,
                              .has_kernel_time = model->settings->rate_hz && !model->lacks_kernel_time,
                              .has_history = model->history.is_kept,
                              .has_script_samples = model->scripts.are_sampled,
                              .exit = model->exit,
                              .crash = model->crash};
}

struct gpu_facts query_gpu(const struct model *model)
{
    const struct gpu *gpu = &model->gpu;
    return (struct gpu_facts){gpu->state,   gpu->reason,  gpu->is_expected,
                              gpu->dropped, gpu->untimed, gpu->peak_bytes};
}

struct heap_facts query_heap(const struct model *model)
{
    const struct heap *heap = &model->heap;
    struct heap_facts facts = {heap->has_begun, 0, heap->peak_bytes, heap->lost};
    for (size_t i = 0; i < heap->count; i++)
        facts.live_bytes += heap->sums[i].counts.live_bytes;
    return facts;
}

const uint64_t *query_coverage(const struct model *model)
{
    return model->problems.coverage;
}

const struct timeline *query_call_timeline(const struct model *model)
{
    return &model->timeline;
}

const struct timeline *query_gpu_timeline(const struct model *model)
{
    return &model->gpu.timeline;
}
