#include "profile/findings/boundary.h"

#include "base/memory.h"
#include "profile/findings/evidence.h"
#include "profile/findings/script.h"
#include "profile/model/frame_tree.h"
#include "profile/model/ownership.h"
#include "profile/query/callers.h"

#include <inttypes.h>

/* The native stack of a call that another extension has made begins in that other one. */
static bool is_mostly_called_by_scripts(const struct subject *subject, const struct entry_row *row)
{
    const struct entry_leaves *all = leaves_of(subject, row);
    struct model *model = subject->model;
    uint32_t function = model_function_of_entry(model, &row->entry);
    int64_t balance = 0;
    for (size_t i = 0; i < all->count; i++) {
        const struct stack_node *node = NULL;
        for (uint32_t id = all->leaves[i]->cell->key.stack; id != NO_STACK; id = node->caller)
            node = table_row(&model->stacks.nodes, id);
        struct event_frame root =
            node ? ((const struct location *)table_row(&model->stacks.locations, node->location))->frame
                 : (struct event_frame){0};
        int64_t ns = (int64_t)all->leaves[i]->times.cpu_ns;
        balance += node && model_function_at(model, &root) == function ? ns : -ns;
    }
    return balance > 0;
}

/* Tells whether the loop that calls an installed entry may be the user's, and not its package's. */
static bool may_be_called_by_user(const struct subject *subject, const struct entry_row *row,
                                  const struct caller_row *caller)
{
    const struct model *model = subject->model;
    if (model->host->has_busy_packages &&
        (!script_of_user_repeats(subject, row) || !is_mostly_called_by_scripts(subject, row) ||
         row->total_ns + row->entry.call_gaps.gap_ns * row->calls <
             in_each_task(subject, subject->profile->wall_ns) / 10))
        return false;
    return !model->host->wraps_entries && row->entry.kind != ENTRY_NAMED &&
           (!caller || !caller->file ||
            owner_of_source(model, model_module(model, SCRIPT_MODULE), caller->file) == OWNER_USER);
}

void find_tiny_calls(const struct subject *subject)
{
    enum {
        FEWEST_CALLS = 10000,
        TINY_NS = 5000,
        SMALL_NS = 20000
    };
    FOR_EACH_ENTRY (row, subject) {
        uint64_t gap_ns = row->entry.call_gaps.gap_ns;
        if (row->calls < in_each_task(subject, FEWEST_CALLS) || !row->p50_ns || row->p50_ns > SMALL_NS ||
            row->entry.kind == ENTRY_NAMED || !subject->model->host || !gap_ns ||
            row->p50_ns > MAX(TINY_NS, 2 * gap_ns))
            continue;
        size_t count;
        AUTO_FREE struct caller_row *callers = callers_list(subject->model, row->entry.id, &count);
        bool is_own = is_users_entry(subject, row), has_line = count && callers->file;
        if (!is_own && !may_be_called_by_user(subject, row, count ? callers : NULL))
            continue;
        add_entry_finding(
            subject, row, NONE,
            MIN(gap_ns * row->calls,
                clock_between(row->total_ns, in_each_task(subject, subject->profile->wall_ns))),
            text_format("%s was called %" PRIu64
                        " times%s%s, half of them for %.1f us or less, and the interpreter "
                        "takes about %.1f us from one call to the next. Pass the whole array%s%s.",
                        row->label, row->calls, has_line ? ", above all from " : "",
                        has_line ? callers->place : "", (double)row->p50_ns / 1000, (double)gap_ns / 1000,
                        is_own ? ", and loop inside " : " in one call", is_own ? row->label : ""));
    }
}

void find_host_copies(const struct subject *subject)
{
    const struct host *host = hosts_copier();
    FOR_EACH_ENTRY (row, subject) {
        struct evidence arguments = evidence_gather(subject, row, ACTIVITY_COPYING, ACTIVITY_CALLBACK, NULL);
        uint64_t inside = arguments.times.cpu_ns, ns = row->conversion_ns + inside,
                 whole = row->total_ns + row->conversion_ns;
        if (!is_share(subject, ns, whole, 0.2) || ns < row->calls * 20 * MICROSECOND ||
            !is_users_entry(subject, row))
            continue;
        bool is_inside = inside > row->conversion_ns;
        const char *advice = is_inside ? host->argument_copy_advice : host->result_copy_advice;
        add_entry_finding(
            subject, row, arguments.place, ns,
            text_format("%s spends %.0f%% of the cost of %s copying its %s%s. %s", host->title,
                        percent(ns, whole), row->label, is_inside ? "arguments" : "results,",
                        is_inside ? at_line(subject, arguments.place) : " after it has returned", advice))
            ->remedy = advice;
    }
}

static char *describe_coercion(const struct host *host, const struct model_entry *entry)
{
    if (!entry->coercion.bytes)
        return text_copy(host->describe_coercion ? "to another type of number" : "to another type or order");
    double megabytes = (double)entry->coercion.bytes / 1e6;
    return text_format("from %s to %s, %s%.*f MB a call", entry->coercion.from, entry->coercion.to,
                       entry->coercions_vary ? "up to " : "", megabytes < 10 ? 2 : 0, megabytes);
}

void find_argument_copies(const struct subject *subject)
{
    const struct host *host = subject->model->host;
    const unsigned others = ACTIVITY_CALLBACK | ACTIVITY_APPENDING;
    FOR_EACH_ENTRY (row, subject) {
        struct evidence all =
            evidence_gather(subject, row, ACTIVITY_COERCING | ACTIVITY_IMPORTING, others, NULL);
        uint64_t ns = all.times.cpu_ns, whole = row->cpu_ns + row->wait_ns;
        /* A small argument costs little to copy, and passing it differently would not help. */
        if (!host || !is_share(subject, ns, whole, 0.25) || ns < row->calls * 20 * MICROSECOND ||
            !is_users_entry(subject, row))
            continue;
        bool coerces = evidence_gather(subject, row, ACTIVITY_COERCING, others, NULL).times.cpu_ns > ns / 2;
        if (coerces ? !host->coercion_advice : !host->import_advice)
            continue;
        AUTO_FREE char *advice =
            coerces ? host->coercion_advice(row->entry.coercion.to) : text_copy(host->import_advice);
        AUTO_FREE char *how = coerces ? describe_coercion(host, &row->entry) : text_copy("into a C++ type");
        add_entry_finding(subject, row, all.place, ns,
                          text_format("%s spends %.0f%% of its time copying an argument%s, %s. %s",
                                      row->label, percent(ns, whole), at_line(subject, all.place), how,
                                      advice))
            ->remedy = string_pool_add(&subject->model->strings, advice);
    }
}

/* A wrapper calls the interpreter only to pass an error on. */
static struct times outside_wrappers(const struct leaf *leaf, const struct frame *frame)
{
    return (struct times){.cpu_ns = frame->flags & IS_FOR_WRAPPER ? 0 : leaf->times.cpu_ns};
}

void find_callbacks(const struct subject *subject)
{
    FOR_EACH_ENTRY (row, subject) {
        struct evidence callbacks = evidence_gather(subject, row, ACTIVITY_CALLBACK,
                                                    ACTIVITY_RAISING | ACTIVITY_COPYING, outside_wrappers);
        uint64_t ns = callbacks.times.cpu_ns, whole = row->cpu_ns + row->wait_ns + row->worker_ns;
        /* Raising an error may look like any other callback. */
        if (!is_share(subject, ns, whole, 0.3) || row->errors * 2 >= MAX(row->calls, 1) ||
            !is_users_entry(subject, row))
            continue;
        add_entry_finding(
            subject, row, callbacks.place, ns,
            text_format("%s spends %.0f%% of its time calling back into the interpreter%s%s. If that is in a "
                        "loop, call back once with a whole array; otherwise pass the answer in, or compute "
                        "it natively.",
                        row->label, percent(ns, whole), callbacks.place == NONE ? "" : ", above all from ",
                        frames_place_label(subject->model, callbacks.place)));
    }
}
