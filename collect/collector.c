#include "collect/collector.h"

#include "base/memory.h"
#include "collect/callers_source.h"
#include "collect/gpu_source.h"
#include "collect/heap_source.h"
#include "collect/rebuilds_source.h"
#include "collect/tables_source.h"
#include "collect/tracer_source.h"

#include <stdlib.h>

/* Sources keep up and are polled from the first to the last, so the tracer's events come before what refers
 * to them. They start, see events and finish from the last to the first. So the GPU's socket exists before
 * the tracer starts, and shared tables are read for the last time before they are unmapped. */
static const struct source *const sources[] = {
    &tracer_source, &rebuilds_source, &tables_source, &callers_source, &heap_source, &gpu_source,
};

_Static_assert(COUNT_OF(sources) <= MOST_SOURCES, "Raise MOST_SOURCES.");

struct collector {
    struct collection collection; /* It comes first, so that `deliver` can find the rest. */
    void *states[COUNT_OF(sources)];
    size_t first_started;
};

static void deliver(struct collection *collection, const struct event *event, int fd)
{
    void *const *states = ((struct collector *)collection)->states;
    bool is_held = false;
    for (size_t i = COUNT_OF(sources); !is_held && i-- > 0;)
        is_held = sources[i]->hold && sources[i]->hold(states[i], collection, event);
    if (!is_held)
        model_apply(&collection->model, event, fd);
    for (size_t i = COUNT_OF(sources); i-- > 0;)
        if (sources[i]->see)
            sources[i]->see(states[i], collection, event, fd);
}

struct collector *collector_new(const struct collect_options *options)
{
    struct collector *collector = memory_zeroed(sizeof *collector);
    collector->collection.options = *options;
    collector->collection.deliver = deliver;
    collector->first_started = COUNT_OF(sources);
    model_init(&collector->collection.model, options->settings);
    collector->collection.model.history.is_kept = options->keeps_history;
    return collector;
}

void collector_free(struct collector *collector)
{
    for (size_t i = collector->first_started; i < COUNT_OF(sources); i++) {
        if (sources[i]->done)
            sources[i]->done(collector->states[i]);
        free(collector->states[i]);
    }
    free(collector->collection.private_fds);
    free(collector->collection.mapped);
    model_done(&collector->collection.model);
    free(collector);
}

struct model *collector_model(struct collector *collector)
{
    return &collector->collection.model;
}

bool collector_start(struct collector *collector, struct error *error)
{
    for (size_t i = COUNT_OF(sources); i-- > 0;) {
        collector->first_started = i;
        collector->states[i] = memory_zeroed(sources[i]->state_size);
        if (sources[i]->start && !sources[i]->start(collector->states[i], &collector->collection, error))
            return false;
    }
    return true;
}

void collector_stop(struct collector *collector)
{
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        if (sources[i]->stop)
            sources[i]->stop(collector->states[i]);
}

bool collector_is_running(const struct collector *collector)
{
    return collector->collection.is_running;
}

uint64_t collector_keep_up(struct collector *collector)
{
    uint64_t earliest = UINT64_MAX;
    for (size_t i = 0; collector_is_running(collector) && i < COUNT_OF(sources); i++) {
        uint64_t due = sources[i]->keep_up ? sources[i]->keep_up(collector->states[i], &collector->collection)
                                           : UINT64_MAX;
        earliest = MIN(earliest, due);
    }
    return earliest;
}

size_t collector_list_fds(const struct collector *collector, struct pollfd fds[MOST_SOURCES])
{
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        if (sources[i]->fd)
            fds[count++] = (struct pollfd){sources[i]->fd(collector->states[i]), POLLIN, 0};
    return count;
}

static void finish(struct collector *collector)
{
    for (size_t i = COUNT_OF(sources); i-- > 0;)
        if (sources[i]->finish)
            sources[i]->finish(collector->states[i], &collector->collection);
}

void collector_poll(struct collector *collector, const struct pollfd *fds)
{
    for (size_t i = 0; collector_is_running(collector) && i < COUNT_OF(sources); i++) {
        bool is_readable = sources[i]->fd && (fds++)->revents;
        if (sources[i]->poll)
            sources[i]->poll(collector->states[i], &collector->collection, is_readable);
        if (!collector_is_running(collector))
            finish(collector);
    }
}

void collector_set_time(struct collector *collector, uint64_t now)
{
    collector->collection.model.latest = now;
}

void collector_set_placement(struct collector *collector, const struct placement *placement,
                             size_t most_timed_calls)
{
    struct model *model = &collector->collection.model;
    model->tasks->placement = *placement;
    model->timeline.most = model->gpu.timeline.most = most_timed_calls;
}

void collector_set_update_interval(struct collector *collector, uint64_t ns)
{
    collector->collection.model.tasks->update_ns = ns;
}

void collector_reset(struct collector *collector)
{
    model_reset(&collector->collection.model, clock_now());
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        if (sources[i]->reset)
            sources[i]->reset(collector->states[i]);
}

void collector_add_warning(struct collector *collector, const char *text)
{
    model_add_warning(&collector->collection.model, text);
}
