/* This writes Callgrind's format, for KCachegrind and callgrind_annotate. Only an entry's calls are counted.
 * Every other call edge says 1, since 0 would make its cost the caller's own. */

#include "base/memory.h"
#include "profile/query/modules.h"
#include "profile/query/run.h"
#include "profile/query/stacks.h"
#include "ui/export/export.h"
#include "ui/wording.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A routine is a function as the readers know it, whether it is inlined or not. */
struct routine {
    const char *name, *file, *object; /* These are the key. */
    const struct leaf *last_credited;
    uint64_t true_calls;
    /* These are about the edges into it. The heaviest is given as its row + 1. */
    uint32_t heaviest_edge, edge_count;
    bool is_named;
};

/* This is the time of a line, or of a call from it. */
struct cost {
    uint32_t routine, callee; /* The callee is NONE for the routine's own time. */
    const char *file;
    uint64_t line; /* The key ends here. */
    struct times times;
    uint64_t calls;
};

struct graph {
    struct model *model;
    FILE *stream;
    struct table routines, costs, files, objects;
    uint32_t *routine_of; /* Each function has its routine + 1 here, or 0. */
};

static struct routine *routine_at(const struct graph *graph, uint32_t id)
{
    return table_row(&graph->routines, id);
}

/* The readers annotate the file on disk, whose lines are those of the newest build at best. */
static const char *file_of_build(struct model *model, uint32_t function_id, const char *file)
{
    const struct function *function = query_function(model, function_id);
    const struct model_module *module = query_module(model, function->module);
    return file && module && query_has_later_build(model, module)
               ? query_label_with_build(model, module->id, file)
               : file;
}

/* callgrind_annotate ignores the object, so with no source the module's path keeps two entries of one name
 * apart. The path is in brackets, or it would be annotated as if it were source. */
static uint32_t routine_for(struct graph *graph, uint32_t id, const char *file_of_a_line)
{
    const struct function *function = query_function(graph->model, id);
    const struct model_module *module = query_module(graph->model, function->module);
    const char *object = module ? module->path : "???";
    if (graph->routine_of[id])
        return graph->routine_of[id] - 1;
    AUTO_FREE char *no_source = text_format(module ? "[%s]" : "%s", object);
    graph->routine_of[id] =
        1 + table_intern(
                &graph->routines,
                &(struct routine){.name = export_function_name(graph->model, id),
                                  .file = file_of_build(graph->model, id, function->file ?: file_of_a_line)
                                              ?: string_pool_add(query_strings(graph->model), no_source),
                                  .object = object});
    return graph->routine_of[id] - 1;
}

static struct cost *cost_from_root(struct graph *graph, uint32_t flags, uint32_t callee)
{
    const char *name = flags & SAMPLE_TRUNCATED ? "[truncated]"
                       : flags & SAMPLE_WORKER  ? "[worker threads]"
                                                : "[host]";
    static const char nowhere[] = "???";
    uint32_t root =
        table_intern(&graph->routines, &(struct routine){.name = name, .file = nowhere, .object = nowhere});
    return table_intern_row(&graph->costs,
                            &(struct cost){.routine = root, .callee = callee, .file = nowhere});
}

static struct cost *cost_at(struct graph *graph, const struct frame *frame, uint32_t callee)
{
    const struct line *line = query_line(graph->model, frame->line);
    uint32_t routine = routine_for(graph, frame->function, line->file);
    return table_intern_row(&graph->costs,
                            &(struct cost){.routine = routine,
                                           .callee = callee,
                                           .file = file_of_build(graph->model, frame->function, line->file)
                                                       ?: routine_at(graph, routine)->file,
                                           .line = line->number});
}

static void add_times(struct cost *cost, struct times times)
{
    cost->times.cpu_ns += times.cpu_ns;
    cost->times.wait_ns += times.wait_ns;
}

/* A routine is credited once for each stack, or recursion would count twice. */
static void add_leaf(struct graph *graph, const struct leaf *leaf, const struct export_stack *stack)
{
    const struct frame *caller = NULL;
    for (size_t depth = 0; depth < stack->count; depth++) {
        const struct frame *frame = query_frame(graph->model, stack->frames[depth]);
        uint32_t id = routine_for(graph, frame->function, query_line(graph->model, frame->line)->file);
        if (routine_at(graph, id)->last_credited != leaf)
            add_times(caller ? cost_at(graph, caller, id) : cost_from_root(graph, leaf->cell->key.flags, id),
                      leaf->times);
        routine_at(graph, id)->last_credited = leaf;
        caller = frame;
    }
    if (caller)
        add_times(cost_at(graph, caller, NONE), leaf->times);
}

/* Makes the edges into an entry add up to its count. */
static void count_calls(struct graph *graph)
{
    for (uint32_t i = 0; i < graph->costs.count; i++) {
        struct cost *cost = table_row(&graph->costs, i);
        struct routine *callee = cost->callee == NONE ? NULL : routine_at(graph, cost->callee);
        cost->calls = 1;
        if (callee &&
            (!callee->edge_count++ ||
             times_sum(cost->times) >
                 times_sum(((struct cost *)table_row(&graph->costs, callee->heaviest_edge - 1))->times)))
            callee->heaviest_edge = i + 1;
    }
    for (uint32_t id = 0; id < graph->routines.count; id++) {
        struct routine routine = *routine_at(graph, id);
        if (routine.true_calls && !routine.edge_count)
            cost_from_root(graph, 0, id)->calls = routine.true_calls;
        else if (routine.true_calls > routine.edge_count)
            ((struct cost *)table_row(&graph->costs, routine.heaviest_edge - 1))->calls +=
                routine.true_calls - routine.edge_count;
    }
}

/* A name always has a number, so that it cannot be mistaken for one. */
static void write_name(const struct graph *graph, const char *field, uint32_t number, const char *name,
                       bool is_new)
{
    AUTO_FREE char *safe = export_on_one_line(*name ? name : "???");
    fprintf(graph->stream, "%s=(%u)%s%s\n", field, number + 1, is_new ? " " : "", is_new ? safe : "");
}

static void write_path(const struct graph *graph, const char *field, struct table *known, const char *path)
{
    size_t count = known->count;
    uint32_t number = table_intern(known, &path);
    write_name(graph, field, number, path, number == count);
}

static void write_routine(struct graph *graph, uint32_t id, bool as_callee)
{
    struct routine *routine = routine_at(graph, id);
    write_path(graph, as_callee ? "cob" : "ob", &graph->objects, routine->object);
    write_path(graph, as_callee ? "cfi" : "fl", &graph->files, routine->file);
    write_name(graph, as_callee ? "cfn" : "fn", id, routine->name, !routine->is_named);
    routine->is_named = true;
}

static int compare_costs(const void *a, const void *b)
{
    const struct cost *left = a, *right = b;
    return COMPARE(left->routine, right->routine) ?: COMPARE(left->line, right->line) ?: COMPARE(right->callee, left->callee)
           ?: strcmp(left->file, right->file);
}

static void write_costs(struct graph *graph)
{
    struct cost *costs = (struct cost *)(void *)graph->costs.rows;
    memory_sort(costs, graph->costs.count, sizeof *costs, compare_costs);
    const char *file = NULL;
    for (const struct cost *cost = costs; cost < costs + graph->costs.count; cost++) {
        if (cost == costs || cost->routine != cost[-1].routine) {
            fputc('\n', graph->stream);
            write_routine(graph, cost->routine, false);
            file = routine_at(graph, cost->routine)->file;
        }
        if (cost->file != file)
            write_path(graph, "fi", &graph->files, file = cost->file);
        if (cost->callee != NONE) {
            write_routine(graph, cost->callee, true);
            fprintf(graph->stream, "calls=%" PRIu64 " 0\n", cost->calls);
        }
        fprintf(graph->stream, "%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", cost->line, cost->times.cpu_ns,
                cost->times.wait_ns);
    }
}

void export_callgrind(struct report *report, FILE *stream)
{
    struct model *model = report->model;
    const struct profile *profile = report->exported;
    AUTO_FREE uint32_t *entered = memory_resize(NULL, profile->entry_count * sizeof *entered);
    for (size_t i = 0; i < profile->entry_count; i++)
        entered[i] = query_function_of_entry(model, &profile->entries[i].entry);
    AUTO_FREE uint32_t *routine_of = memory_zeroed(query_id_counts(model).functions * sizeof *routine_of);
    struct graph graph = {.model = model, .stream = stream, .routine_of = routine_of};
    table_init(&graph.routines, offsetof(struct routine, last_credited), sizeof(struct routine));
    table_init(&graph.costs, offsetof(struct cost, times), sizeof(struct cost));
    table_init(&graph.files, sizeof(const char *), sizeof(const char *));
    table_init(&graph.objects, sizeof(const char *), sizeof(const char *));

    CLEANUP(export_stack_done) struct export_stack stack = {0};
    struct cost all = {0};
    for (const struct leaf *leaf = profile->leaves; leaf < profile->leaves + profile->leaf_count; leaf++) {
        export_stack_fill(&stack, model, leaf);
        add_leaf(&graph, leaf, &stack);
        add_times(&all, leaf->times);
    }
    for (size_t i = 0; i < profile->entry_count; i++) {
        uint32_t id = routine_for(&graph, entered[i], NULL);
        routine_at(&graph, id)->true_calls += profile->entries[i].calls;
        /* Without a line of no cost, callgrind_annotate would not list an entry that no sample met. */
        table_intern(&graph.costs,
                     &(struct cost){.routine = id, .callee = NONE, .file = routine_at(&graph, id)->file});
    }
    count_calls(&graph);

    AUTO_FREE char *command = word_command(model);
    AUTO_FREE char *safe = export_on_one_line(command);
    fprintf(stream,
            "# callgrind format\nversion: 1\ncreator: mextop\npid: %d\ncmd: %s\npositions: line\nevents: "
            "CPU_ns Waiting_ns\n"
            "summary: %" PRIu64 " %" PRIu64 "\n",
            query_run(model).pid, safe, all.times.cpu_ns, all.times.wait_ns);
    write_costs(&graph);
    table_done(&graph.routines);
    table_done(&graph.costs);
    table_done(&graph.files);
    table_done(&graph.objects);
}
