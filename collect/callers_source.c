#include "collect/callers_source.h"

#include "base/memory.h"
#include "collect/callers_scan.h"

#include <stdlib.h>

#define SCAN_INTERVAL (100 * MILLISECOND)

struct process_scan {
    uint32_t tables_id;
    struct callers_scan scan;
};

struct callers_state {
    struct process_scan *processes;
    size_t count;
    uint64_t next_scan;
};

static struct process_scan *process_of(struct callers_state *callers, const struct mapped_tables *mapped)
{
    for (size_t i = 0; i < callers->count; i++)
        if (callers->processes[i].tables_id == mapped->id)
            return &callers->processes[i];
    struct process_scan *process = APPEND(callers->processes, callers->count);
    process->tables_id = mapped->id;
    callers_scan_init(&process->scan);
    return process;
}

static uint64_t keep_up(void *state, struct collection *collection)
{
    struct callers_state *callers = state;
    uint64_t start = collection->scans_began;
    if (!collection->options.settings->callers || !collection->mapped_count)
        return UINT64_MAX;
    if (start < callers->next_scan)
        return callers->next_scan;
    for (size_t i = 0; i < collection->mapped_count; i++)
        callers_scan_run(&process_of(callers, &collection->mapped[i])->scan, collection->mapped[i].tables,
                         &collection->model, start, false);
    return callers->next_scan = start + SCAN_INTERVAL;
}

static bool hold(void *state, struct collection *collection, const struct event *event)
{
    const struct model *model = &collection->model;
    const struct model_entry *entry =
        model->settings->callers && event->type == EVENT_SAMPLE && event->sample.call_id &&
                !(event->sample.flags & (SAMPLE_HAS_SCRIPT | SAMPLE_BESIDE_SCRIPT))
            ? model_entry(model, event->sample.entry)
            : NULL;
    for (size_t i = 0; entry && model_entry_has_callers(model, entry) && i < collection->mapped_count; i++) {
        if (collection->mapped[i].pid == event->pid) {
            callers_scan_hold(&process_of(state, &collection->mapped[i])->scan, event);
            return true;
        }
    }
    return false;
}

static void see(void *state, struct collection *collection, const struct event *event, int fd)
{
    (void)fd;
    struct callers_state *callers = state;
    for (size_t i = 0; event->type == EVENT_TABLES_DONE && i < collection->mapped_count; i++) {
        const struct mapped_tables *mapped = &collection->mapped[i];
        if (mapped->id != event->module.id)
            continue;
        struct process_scan *process = process_of(callers, mapped);
        callers_scan_run(&process->scan, mapped->tables, &collection->model, event->time, true);
        callers_scan_done(&process->scan);
        *process = callers->processes[--callers->count];
    }
}

static void done(void *state)
{
    free(((struct callers_state *)state)->processes);
}

const struct source callers_source = {
    .state_size = sizeof(struct callers_state), .keep_up = keep_up, .hold = hold, .see = see, .done = done};
