#include "recording/recorder_extras.h"

static void write_gpu(struct recorder *recorder, const struct model *model)
{
    struct database *database = &recorder->database;
    const struct gpu *gpu = &model->gpu;
    const struct timeline *timeline = &gpu->timeline;
    RUN(database, "REPLACE INTO gpu VALUES (1, ?, ?, ?, ?, ?, ?, ?)", NUMBER(gpu->state), TEXT(gpu->reason),
        NUMBER(gpu->is_expected), NUMBER(gpu->dropped), NUMBER(gpu->untimed), NUMBER(gpu->peak_bytes),
        NUMBER(timeline->shortest_ns));
    for (size_t i = 0; i < gpu->sums.count; i++) {
        const struct gpu_sum *sum = table_row(&gpu->sums, i);
        const uint32_t *grid = sum->geometry.grid, *block = sum->geometry.block;
        if (has_changed(&recorder->gpu_sums, i, sum, sizeof *sum, 0))
            RUN(database,
                "REPLACE INTO gpu_sums VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, "
                "?, "
                "?, ?)",
                NUMBER(i), NUMBER(sum->key.kind), TEXT(sum->key.name), NUMBER(sum->key.entry),
                NUMBER(sum->key.memory), NUMBER(sum->key.in_first_call), NUMBER(sum->count),
                NUMBER(sum->errors), NUMBER(sum->ns), NUMBER(sum->max_ns), NUMBER(sum->bytes),
                NUMBER(sum->live_bytes), NUMBER(sum->outlived_ns), NUMBER(grid[0]), NUMBER(grid[1]),
                NUMBER(grid[2]), NUMBER(block[0]), NUMBER(block[1]), NUMBER(block[2]),
                NUMBER(sum->geometry.registers), NUMBER(sum->geometry.shared_bytes),
                NUMBER(sum->geometry_varies), NUMBER(sum->live_count));
    }
    if (timeline->shortest_ns != recorder->shortest_work_ns)
        RUN(database, "DELETE FROM gpu_work WHERE duration_ns < ?", NUMBER(timeline->shortest_ns));
    for (const struct timed_call *work = timeline->calls; work < timeline->calls + timeline->count; work++)
        if (work->serial > recorder->last_work)
            RUN(database, "INSERT INTO gpu_work VALUES (?, ?, ?, ?, ?, ?)", NUMBER(work->serial),
                NUMBER(work->sum), NUMBER(work->pid), NUMBER(work->tid),
                NUMBER(since_start(model, work->start)), NUMBER(work->duration_ns));
    recorder->shortest_work_ns = timeline->shortest_ns;
    recorder->last_work = timeline->last_serial;
}

static void write_heap(struct recorder *recorder, const struct model *model)
{
    const struct heap *heap = &model->heap;
    if (model->settings->heap)
        RUN(&recorder->database, "REPLACE INTO heap VALUES (1, ?, ?, ?)", NUMBER(heap->has_begun),
            NUMBER(heap->peak_bytes), NUMBER(heap->lost));
    for (size_t i = 0; i < heap->count; i++) {
        const struct heap_sum *sum = &heap->sums[i];
        const struct heap_counts *counts = &sum->counts;
        if (has_changed(&recorder->heap_sums, i, sum, sizeof *sum, 0))
            RUN(&recorder->database,
                "REPLACE INTO heap_sums VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", NUMBER(i),
                NUMBER(sum->stack), NUMBER_IF(sum->entry, sum->entry), NUMBER(sum->process),
                NUMBER(sum->verdict), NUMBER(counts->allocations), NUMBER(counts->bytes),
                NUMBER(counts->live_allocations), NUMBER(counts->live_bytes), NUMBER(counts->peak_bytes),
                NUMBER(counts->leaked_bytes), NUMBER(counts->growth_bytes), NUMBER(sum->resource),
                NUMBER(counts->leaked_allocations), NUMBER(counts->leaking_calls), NUMBER(counts->calls));
    }
}

static struct value stack_or_null(uint32_t stack)
{
    return NUMBER_IF(stack != NO_STACK, stack);
}

static void write_faults(struct recorder *recorder, const struct model *model)
{
    struct database *database = &recorder->database;
    const struct crash_facts *facts = &model->crash.facts;
    if (facts->signal)
        RUN(database, "REPLACE INTO crash VALUES (1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", NUMBER(facts->cause),
            NUMBER(facts->address), NUMBER_IF(facts->entry, facts->entry),
            NUMBER_IF(facts->module, facts->module), NUMBER(facts->is_in_call), NUMBER(facts->is_on_worker),
            NUMBER(facts->has_survived), NUMBER(facts->is_endless), stack_or_null(model->crash.script_stack),
            TEXT(model->crash.message));
    for (size_t i = 0; i < model->problems.count; i++) {
        const struct model_problem *problem = &model->problems.list[i];
        if (has_changed(&recorder->problems, i, problem, sizeof *problem, 0))
            RUN(database, "REPLACE INTO problems VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", NUMBER(i),
                NUMBER(problem->kind), NUMBER(problem->action), NUMBER(problem->family),
                NUMBER(problem->argument), NUMBER_IF(problem->entry, problem->entry), NUMBER(problem->offset),
                NUMBER(problem->size), NUMBER(problem->count), stack_or_null(problem->culprit),
                stack_or_null(problem->allocated), stack_or_null(problem->freed));
    }
    for (size_t i = 0; model->settings->check && i < COVERAGES; i++)
        RUN(database, "REPLACE INTO coverage VALUES (?, ?)", NUMBER(i), NUMBER(model->problems.coverage[i]));
}

static void write_callers(struct recorder *recorder, const struct model *model)
{
    const struct callers *callers = &model->callers;
    for (size_t i = 0; i < callers->sums.count; i++) {
        const struct caller_sum *sum = table_row(&callers->sums, i);
        if (has_changed(&recorder->callers, i, sum, sizeof *sum, 0))
            RUN(&recorder->database, "REPLACE INTO callers VALUES (?, ?, ?, ?)", NUMBER(i),
                NUMBER(sum->stack), NUMBER(sum->entry), NUMBER(sum->ns));
    }
    for (size_t i = 0; i < callers->slowest_count; i++) {
        const struct described_call *call = &callers->slowest[i];
        if (has_changed(&recorder->described_calls, i, call, sizeof *call, 0))
            RUN(&recorder->database, "REPLACE INTO described_calls VALUES (?, ?, ?, ?, ?, ?)", NUMBER(i),
                NUMBER(call->stack), NUMBER(call->entry), NUMBER(since_start(model, call->start)),
                NUMBER(call->duration_ns), TEXT(call->arguments));
    }
    for (size_t i = 0; i < callers->sizes.count; i++) {
        const struct size_bin *bin = table_row(&callers->sizes, i);
        if (has_changed(&recorder->sizes, i, bin, sizeof *bin, 0))
            RUN(&recorder->database, "REPLACE INTO sizes VALUES (?, ?, ?, ?, ?, ?)", NUMBER(i),
                NUMBER(bin->entry), NUMBER(bin->bin), NUMBER(bin->count), NUMBER(bin->typical.elements),
                NUMBER(bin->typical.ns));
    }
}

void recorder_add_extras(struct recorder *recorder, const struct model *model)
{
    write_gpu(recorder, model);
    write_heap(recorder, model);
    write_faults(recorder, model);
    write_callers(recorder, model);
}
