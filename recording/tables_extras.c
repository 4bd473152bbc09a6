#include "recording/tables_extras.h"

#include "base/memory.h"

void read_gpu(struct reader *reader)
{
    struct gpu *gpu = &reader->model->gpu;
    gpu->state = number_below(reader, GPU_STATE_TRACING + 1);
    gpu->reason = text(reader);
    gpu->is_expected = number(reader);
    gpu->dropped = number(reader);
    gpu->untimed = number(reader);
    gpu->peak_bytes = number(reader);
    gpu->timeline.shortest_ns = number(reader);
}

void read_gpu_sum(struct reader *reader)
{
    uint64_t id = number(reader);
    struct gpu_sum_key key = {.kind = (uint8_t)number_below(reader, SUM_KINDS)};
    key.name = text(reader);
    key.entry = (uint32_t)number(reader);
    key.memory = (uint8_t)number_below(reader, GPU_MEMORY_PINNED + 1);
    key.in_first_call = number(reader) != 0;
    uint32_t row = table_intern(&reader->model->gpu.sums, &key);
    expect_position(reader, id, row);
    struct gpu_sum *sum = table_row(&reader->model->gpu.sums, row);
    uint64_t *amounts[] = {&sum->count, &sum->errors,     &sum->ns,         &sum->max_ns,
                           &sum->bytes, &sum->live_bytes, &sum->outlived_ns};
    for (size_t i = 0; i < COUNT_OF(amounts); i++)
        *amounts[i] = number(reader);
    reader->is_sound &= sum->count <= INT64_MAX;
    for (int i = 0; i < 6; i++)
        (i < 3 ? sum->geometry.grid : sum->geometry.block)[i % 3] = (uint32_t)number(reader);
    sum->geometry.registers = (uint32_t)number(reader);
    sum->geometry.shared_bytes = (uint32_t)number(reader);
    sum->geometry_varies = number(reader);
    sum->live_count = number(reader);
}

void read_gpu_work(struct reader *reader)
{
    struct gpu *gpu = &reader->model->gpu;
    struct timed_call *work = APPEND(gpu->timeline.calls, gpu->timeline.count);
    work->serial = gpu->timeline.last_serial = number(reader);
    work->sum = number_below(reader, gpu->sums.count);
    work->pid = (int32_t)number(reader);
    work->tid = (int32_t)number(reader);
    work->start = reader->model->started + number(reader);
    work->duration_ns = number(reader);
    if (reader->is_sound) {
        const struct gpu_sum *sum = table_row(&gpu->sums, work->sum);
        work->name = sum->key.name;
        work->entry = sum->key.entry;
    }
}

void read_heap(struct reader *reader)
{
    struct heap *heap = &reader->model->heap;
    reader->settings->heap = true;
    heap->has_begun = number(reader);
    heap->peak_bytes = number(reader);
    heap->lost = number(reader);
}

void read_heap_sum(struct reader *reader)
{
    struct heap_sum *sum = APPEND(reader->model->heap.sums, reader->model->heap.count);
    sum->stack = number_below(reader, reader->depth_count);
    sum->entry = number_below(reader, UINT32_MAX);
    sum->process = (int32_t)number(reader);
    sum->verdict = number_below(reader, HEAP_VERDICTS);
    struct heap_counts *counts = &sum->counts;
    uint64_t *amounts[] = {
        &counts->allocations,   &counts->bytes,        &counts->live_allocations, &counts->live_bytes,
        &counts->peak_bytes,    &counts->leaked_bytes, &counts->growth_bytes,     &counts->leaked_allocations,
        &counts->leaking_calls, &counts->calls};
    for (size_t i = 0; i < COUNT_OF(amounts); i++)
        *amounts[i] = number(reader);
    sum->resource = number_below(reader, RESOURCE_FINALIZER);
}

void read_crash(struct reader *reader)
{
    struct crash *crash = &reader->model->crash;
    crash->facts.cause = number_below(reader, CRASH_CAUSES);
    crash->facts.address = number(reader);
    crash->facts.entry = number_below(reader, UINT32_MAX);
    crash->facts.module = module_id(reader);
    crash->facts.is_in_call = number(reader);
    crash->facts.is_on_worker = number(reader);
    crash->facts.has_survived = number(reader);
    crash->facts.is_endless = number(reader);
    crash->script_stack = id_or_none(reader, reader->depth_count);
    crash->message = text(reader);
}

void read_problem(struct reader *reader)
{
    struct model_problem *problem = APPEND(reader->model->problems.list, reader->model->problems.count);
    problem->kind = number_below(reader, PROBLEM_KINDS);
    problem->action = number_below(reader, PROBLEM_ACTIONS);
    problem->family = number_below(reader, BLOCK_FAMILIES);
    problem->argument = number_below(reader, UINT32_MAX);
    problem->entry = number_below(reader, UINT32_MAX);
    problem->offset = signed_number(reader);
    problem->size = number(reader);
    problem->count = number(reader);
    problem->culprit = id_or_none(reader, reader->depth_count);
    problem->allocated = id_or_none(reader, reader->depth_count);
    problem->freed = id_or_none(reader, reader->depth_count);
}

void read_coverage(struct reader *reader)
{
    uint32_t what = number_below(reader, COVERAGES);
    reader->model->problems.coverage[what] = number(reader);
}

void read_caller(struct reader *reader)
{
    uint32_t stack = number_below(reader, reader->depth_count);
    const struct model_entry *row = entry(reader);
    if (row)
        ((struct caller_sum *)table_intern_row(&reader->model->callers.sums, (uint32_t[]){stack, row->id}))
            ->ns = number(reader);
}

void read_described_call(struct reader *reader)
{
    struct described_call *call =
        APPEND(reader->model->callers.slowest, reader->model->callers.slowest_count);
    call->stack = number_below(reader, reader->depth_count);
    const struct model_entry *row = entry(reader);
    call->entry = row ? row->id : 0;
    call->start = reader->model->started + number(reader);
    call->duration_ns = number(reader);
    call->arguments = text(reader);
}

void read_size(struct reader *reader)
{
    uint32_t key[2];
    for (int i = 0; i < 2; i++)
        key[i] = number_below(reader, UINT32_MAX);
    struct size_bin *bin = table_intern_row(&reader->model->callers.sizes, key);
    bin->count = number(reader);
    bin->typical.elements = number(reader);
    bin->typical.ns = number(reader);
}
