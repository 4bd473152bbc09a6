#include "profile/update/calls.h"

#include "base/memory.h"

void model_add_entry_share(struct model *model, struct entry_share more)
{
    entry_share_add(table_intern_row(&model->entry_shares, &more), &more);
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
    model_add_entry_share(model, (struct entry_share){event->pid, change->entry, change->calls,
                                                      change->errors, change->total_ns, change->self_ns});
    model_entry_add_to_trend(entry, time / TREND_STEP, (uint64_t)MAX(change->total_ns, 0));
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
