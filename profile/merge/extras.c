#include "profile/merge/extras.h"

#include "base/memory.h"
#include "profile/update/faults.h"
#include "profile/update/update.h"

#include <string.h>

static uint32_t entry_or_unknown(struct merge_part *part, uint32_t entry)
{
    return entry == UNKNOWN_ENTRY ? UNKNOWN_ENTRY : part_id(&part->entries, entry);
}

static struct timed_call moved_call(struct merge_part *part, struct timed_call call)
{
    call.start += part->shift;
    call.entry = entry_or_unknown(part, call.entry);
    call.pid = part_pid(part, call.pid);
    return call;
}

static void merge_timeline(struct merge_part *part)
{
    const struct timeline *from = &part->from->timeline;
    struct timeline *to = &part->to->timeline;
    to->shortest_ns = MAX(to->shortest_ns, from->shortest_ns);
    for (size_t i = 0; i < from->count; i++)
        if (from->calls[i].duration_ns >= to->shortest_ns)
            timeline_add(to, moved_call(part, from->calls[i]));
}

static uint32_t merge_gpu_sum(struct merge_part *part, const struct gpu_sum *from)
{
    struct gpu_sum_key key = from->key;
    key.name = part_text(part, key.name);
    key.entry = entry_or_unknown(part, key.entry);
    uint32_t row = table_intern(&part->to->gpu.sums, &key);
    struct gpu_sum *to = table_row(&part->to->gpu.sums, row);
    to->geometry_varies |=
        from->geometry_varies ||
        (to->count && from->count && memcmp(&to->geometry, &from->geometry, sizeof to->geometry) != 0);
    if (!to->count || from->max_ns > to->max_ns)
        to->geometry = from->geometry;
    to->count =
        key.kind == SUM_DEVICE ? MAX(to->count, from->count) : MIN(to->count + from->count, INT64_MAX);
    to->max_ns = MAX(to->max_ns, from->max_ns);
    to->errors += from->errors;
    to->ns += from->ns;
    to->bytes += from->bytes;
    to->live_count += from->live_count;
    to->live_bytes += from->live_bytes;
    to->outlived_ns += from->outlived_ns;
    return row;
}

static void merge_gpu(struct merge_part *part)
{
    const struct gpu *from = &part->from->gpu;
    struct gpu *to = &part->to->gpu;
    if (!part->first_task || from->state > to->state) {
        to->state = from->state;
        to->reason = part_text(part, from->reason);
    }
    if (from->state == GPU_STATE_FAILED && part->first_task) {
        AUTO_FREE char *warning = text_format("Some of the recordings have no GPU data: %s.", from->reason);
        model_add_warning(part->to, warning);
    }
    to->is_expected |= from->is_expected;
    to->dropped += from->dropped;
    to->untimed += from->untimed;
    to->peak_bytes = MAX(to->peak_bytes, from->peak_bytes);
    AUTO_FREE uint32_t *rows = memory_resize(NULL, from->sums.count * sizeof *rows);
    for (size_t i = 0; i < from->sums.count; i++)
        rows[i] = merge_gpu_sum(part, table_row(&from->sums, i));
    to->timeline.shortest_ns = MAX(to->timeline.shortest_ns, from->timeline.shortest_ns);
    for (size_t i = 0; i < from->timeline.count; i++) {
        struct timed_call work = moved_call(part, from->timeline.calls[i]);
        work.sum = rows[work.sum];
        work.name = ((const struct gpu_sum *)table_row(&to->sums, work.sum))->key.name;
        timeline_add(&to->timeline, work);
    }
}

static void merge_heap(struct merge_part *part)
{
    const struct heap *from = &part->from->heap;
    struct heap *to = &part->to->heap;
    to->has_begun |= from->has_begun;
    to->lost += from->lost;
    to->peak_bytes = MAX(to->peak_bytes, from->peak_bytes);
    CLEANUP(table_done) struct table processes;
    table_init(&processes, sizeof(int32_t), sizeof(int32_t));
    for (size_t i = 0; i < from->count; i++) {
        struct heap_sum sum = from->sums[i];
        sum.stack = part_stack(part, sum.stack);
        sum.entry = part_id(&part->entries, sum.entry);
        sum.process = part->merger->last_heap_process + 1 + (int32_t)table_intern(&processes, &sum.process);
        *APPEND(to->sums, to->count) = sum;
    }
    part->merger->last_heap_process += (int32_t)processes.count;
}

static void merge_problems(struct merge_part *part)
{
    const struct problems *from = &part->from->problems;
    for (size_t i = 0; i < COVERAGES; i++)
        part->to->problems.coverage[i] += from->coverage[i];
    for (size_t i = 0; i < from->count; i++) {
        struct model_problem problem = from->list[i];
        problem.culprit = part_stack(part, problem.culprit);
        problem.allocated = part_stack(part, problem.allocated);
        problem.freed = part_stack(part, problem.freed);
        problem.entry = part_id(&part->entries, problem.entry);
        struct model_problem *known = faults_intern_problem(part->to, problem);
        if (known)
            known->count += problem.count;
    }
}

/* A crash that ended its process comes before one that did not. */
static void merge_crash(struct merge_part *part)
{
    struct crash crash = part->from->crash, *known = &part->to->crash;
    if (!crash.facts.signal)
        return;
    if (known->facts.signal)
        model_add_warning(
            part->to, "Several tasks crashed, and one crash is shown. A task's own recording has its crash.");
    if (known->facts.signal && known->facts.has_survived <= crash.facts.has_survived)
        return;
    crash.facts.entry = part_id(&part->entries, crash.facts.entry);
    crash.facts.module = part_id(&part->modules, crash.facts.module);
    *known = (struct crash){crash.facts,
                            part_pid(part, crash.pid),
                            crash.tid,
                            part_stack(part, crash.stack),
                            part_stack(part, crash.script_stack),
                            part_text(part, crash.message)};
}

static void merge_callers(struct merge_part *part)
{
    const struct callers *from = &part->from->callers;
    struct callers *to = &part->to->callers;
    for (size_t i = 0; i < from->sums.count; i++) {
        const struct caller_sum *sum = table_row(&from->sums, i);
        ((struct caller_sum *)table_intern_row(
             &to->sums, (uint32_t[]){part_stack(part, sum->stack), part_id(&part->entries, sum->entry)}))
            ->ns += sum->ns;
    }
    for (const struct described_call *call = from->slowest; call < from->slowest + from->slowest_count;
         call++) {
        uint32_t entry = part_id(&part->entries, call->entry);
        if (callers_is_among_slowest(to, entry, call->duration_ns))
            callers_add_slow_call(to, (struct described_call){call->start + part->shift, call->duration_ns,
                                                              entry, part_stack(part, call->stack),
                                                              part_text(part, call->arguments)});
    }
    for (size_t i = 0; i < from->sizes.count; i++) {
        const struct size_bin *bin = table_row(&from->sizes, i);
        struct size_bin *sum =
            table_intern_row(&to->sizes, (uint32_t[]){part_id(&part->entries, bin->entry), bin->bin});
        sum->typical = bin->count > sum->count ? bin->typical : sum->typical;
        sum->count += bin->count;
    }
}

void merge_extras(struct merge_part *part)
{
    merge_timeline(part);
    merge_gpu(part);
    merge_heap(part);
    merge_problems(part);
    merge_crash(part);
    merge_callers(part);
}
