#include "profile/model/calls.h"

#include "base/memory.h"

#include <string.h>

static void add_to_trend(struct model_entry *entry, uint64_t step, int64_t ns)
{
    for (uint64_t next = entry->last_step + 1; next <= MIN(step, entry->last_step + TREND_STEPS); next++)
        entry->trend_ns[next % TREND_STEPS] = 0;
    entry->last_step = MAX(entry->last_step, step);
    entry->trend_ns[entry->last_step % TREND_STEPS] += (uint64_t)MAX(ns, 0);
}

static void add(struct model *model, int64_t *sum, struct change change)
{
    *sum += change.amount;
    history_add(&model->history, change);
}

void model_apply_totals(struct model *model, const struct event *event)
{
    const struct event_totals *change = &event->totals;
    uint32_t row = table_find(&model->entries, &change->entry),
             process = table_find(&model->processes, &event->pid);
    if (row == TABLE_NONE)
        return;
    struct model_entry *entry = table_row(&model->entries, row);
    struct event_totals *totals = &entry->totals;
    uint64_t time = event->time;
    totals->open += change->open;
    totals->max_ns = MAX(totals->max_ns, change->max_ns);
    if (change->min_ns && (!totals->min_ns || change->min_ns < totals->min_ns))
        totals->min_ns = change->min_ns;
    if (time < model->reset_at)
        return;

    model->last_call = time;
    totals->joined += change->joined;
    add(model, &totals->calls, (struct change){time, CHANGE_CALLS, row, change->calls, 0});
    add(model, &totals->errors, (struct change){time, CHANGE_ERRORS, row, change->errors, 0});
    add(model, &totals->total_ns, (struct change){time, CHANGE_TOTAL, row, change->total_ns, 0});
    add(model, &totals->self_ns, (struct change){time, CHANGE_SELF, row, change->self_ns, 0});
    if (process != TABLE_NONE)
        add(model, &((struct model_process *)table_row(&model->processes, process))->calls,
            (struct change){time, CHANGE_PROCESS, process, change->calls, 0});
    add_to_trend(entry, time / TREND_STEP, change->total_ns);
    call_gaps_add_totals(&entry->call_gaps, event);

    const struct event_bucket *buckets = event_tail(event);
    for (size_t i = 0; i < event->tail_size / sizeof *buckets; i++) {
        uint64_t bucket = MIN(buckets[i].bucket, LATENCY_BUCKETS - 1);
        entry->buckets = entry->buckets ?: memory_zeroed(LATENCY_BUCKETS * sizeof *entry->buckets);
        entry->buckets[bucket] += buckets[i].count;
        history_add(&model->history,
                    (struct change){time, CHANGE_BUCKET, row, (int64_t)buckets[i].count, bucket});
    }
}

void model_entry_add_call(struct model_entry *entry, struct finished_call call)
{
    size_t place = entry->slowest_count;
    for (; place > 0 && entry->slowest[place - 1].duration_ns < call.duration_ns; place--)
        if (place < SLOWEST_CALLS)
            entry->slowest[place] = entry->slowest[place - 1];
    if (place < SLOWEST_CALLS)
        entry->slowest[place] = call;
    entry->slowest_count = MIN(entry->slowest_count + 1, SLOWEST_CALLS);
}

void model_apply_call(struct model *model, const struct event *event)
{
    uint32_t row = table_find(&model->entries, &event->call.entry);
    uint64_t duration = event->call.duration_ns, end = event->time + duration;
    if (row == TABLE_NONE || end < model->reset_at)
        return;
    timeline_add(&model->timeline,
                 (struct timed_call){0, event->time, duration, event->call.entry, event->pid, event->tid,
                                     event->call.is_open  ? CALL_STILL_OPEN
                                     : event->call.failed ? CALL_FAILED
                                                          : CALL_RETURNED,
                                     NULL, 0});
    if (event->call.is_open)
        return;
    struct model_entry *entry = table_row(&model->entries, row);
    if (event->tid == model->last_listed_tid && event->time >= model->last_listed_end)
        call_gaps_add_call(&entry->call_gaps, event->time - model->last_listed_end);
    model->last_listed_tid = event->tid;
    model->last_listed_end = end;
    model_entry_add_call(entry, (struct finished_call){event->time, duration});
    history_add(&model->history, (struct change){end, CHANGE_SLOW_CALL, row, (int64_t)duration, event->time});
}

uint64_t model_time_in_module_since(const struct model *model, uint32_t module, uint64_t time)
{
    uint64_t sum = 0;
    for (const struct timed_call *call = model->timeline.calls;
         call < model->timeline.calls + model->timeline.count; call++)
        if (call->start >= time && model_entry(model, call->entry)->module == module)
            sum += call->duration_ns;
    return sum;
}

void model_entry_clear(struct model_entry *entry)
{
    struct event_totals *totals = &entry->totals;
    *totals = (struct event_totals){.open = totals->open, .min_ns = totals->min_ns, .max_ns = totals->max_ns};
    entry->slowest_count = 0;
    if (entry->buckets)
        memset(entry->buckets, 0, LATENCY_BUCKETS * sizeof *entry->buckets);
}

void model_reset(struct model *model, uint64_t now)
{
    model->reset_at = model->latest = now;
    model->lost_samples = 0;
    model->history.count = model->timeline.count = 0;
    model->timeline.shortest_ns = 0;
    gpu_reset(&model->gpu);
    callers_done(&model->callers);
    callers_init(&model->callers);
    frames_forget(model);
    table_done(&model->cells);
    table_init(&model->cells, sizeof(struct cell_key), sizeof(struct cell));
    for (size_t i = 0; i < model->threads.count; i++)
        ((struct model_thread *)table_row(&model->threads, i))->cpu_ns = 0;
    for (size_t i = 0; i < model->processes.count; i++)
        ((struct model_process *)table_row(&model->processes, i))->calls = 0;
    for (size_t i = 0; i < model->entries.count; i++) {
        struct model_entry *entry = table_row(&model->entries, i);
        model_entry_clear(entry);
        memset(entry->trend_ns, 0, sizeof entry->trend_ns);
        entry->totals.calls = MAX(entry->totals.open, 0); /* their ends are still to come */
    }
}
