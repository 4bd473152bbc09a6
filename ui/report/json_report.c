/* This writes the JSON report. Scripts rely on its fields, so add but never rename or remove (docs/json.md).
 */

#include "base/memory.h"
#include "profile/query/modules.h"
#include "profile/query/run.h"
#include "profile/query/stacks.h"
#include "ui/report/json_faults.h"
#include "ui/report/json_gpu.h"
#include "ui/report/json_ranks.h"
#include "ui/report/json_script.h"
#include "ui/report/report.h"

#include <string.h>

static json_t *texts(const char *const *values)
{
    json_t *list = json_array();
    for (; values && *values; values++)
        json_array_append_new(list, json_text(*values));
    return list;
}

/* Adds the fields of kernel time, which are null where it was not measured. */
static json_t *with_kernel_time(json_t *object, struct kernel_time time, const struct kernel_time *total,
                                bool is_known)
{
    json_add_fields(object, OBJECT({"kernel_s", json_seconds_if(is_known, kernel_time_sum(time))},
                                   {"syscall_s", json_seconds_if(is_known, time.syscall_ns)},
                                   {"fault_s", json_seconds_if(is_known, time.fault_ns)}));
    if (total)
        json_object_set_new(object, "total_kernel_s", json_seconds_if(is_known, kernel_time_sum(*total)));
    return object;
}

static json_t *processes_of(struct model *model, const struct profile *profile)
{
    json_t *list = json_array();
    for (const struct process_row *row = profile->processes;
         row < profile->processes + profile->process_count; row++) {
        const struct model_process *process = &row->process;
        json_t *object = json_of_process(model, process->pid);
        json_add_fields(object,
                        OBJECT({"command", texts(process->arguments)},
                               {"host", json_text(process->host ? process->host->id : "other")},
                               {"calls", json_count(row->calls)}, {"cpu_s", json_seconds(row->cpu_ns)},
                               {"in_scope_s", json_seconds(row->in_scope_ns)}));
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *threads_of(struct model *model, const struct profile *profile, bool has_kernel_time)
{
    json_t *list = json_array();
    for (const struct thread_row *row = profile->threads; row < profile->threads + profile->thread_count;
         row++) {
        json_t *object = json_of_process(model, row->thread.pid);
        json_add_fields(
            object,
            OBJECT({"tid", json_integer(row->thread.tid)}, {"name", json_text(row->thread.name ?: "")},
                   {"cpu_s", json_seconds(row->thread.cpu_ns)}, {"wait_s", json_seconds(row->wait_ns)},
                   {"system_s", json_seconds_if(has_kernel_time, row->thread.system_ns)},
                   {"queued_s", json_seconds_if(has_kernel_time, row->thread.queued_ns)},
                   {"paused_s", json_seconds_if(has_kernel_time, row->thread.paused_ns)}));
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *modules_of(const struct model *model, const struct profile *profile)
{
    json_t *list = json_array();
    for (const struct module_row *row = profile->modules; row < profile->modules + profile->module_count;
         row++) {
        const struct model_module *module = &row->module;
        if (module->id == SCRIPT_MODULE)
            continue;
        json_array_append_new(
            list, OBJECT({"name", json_text(module->name)}, {"build", json_count(module->build)},
                         {"path", json_text(module->path)}, {"build_id", json_text(module->build_id)},
                         {"watched", json_boolean(module->watched)},
                         {"own", json_boolean(query_is_own(model, module))},
                         {"self_s", json_seconds(row->self_ns)}));
    }
    return list;
}

static json_t *file_name(const char *path)
{
    return json_text(path ? text_file_name(path) : NULL);
}

static json_t *arguments_of(const struct described_call *call)
{
    json_t *list = json_array();
    for (const char *rest = call ? call->arguments : "", *end; (end = strchr(rest, '\n')); rest = end + 1) {
        AUTO_FREE char *one = text_format("%.*s", (int)(end - rest), rest);
        json_array_append_new(list, json_text(one));
    }
    return list;
}

static json_t *callers_of(struct model *model, uint32_t entry)
{
    size_t count = 0;
    AUTO_FREE struct caller_row *rows =
        query_run(model).settings->callers ? callers_list(model, entry, &count) : NULL;
    json_t *list = json_array();
    for (const struct caller_row *row = rows; row < rows + count; row++)
        json_array_append_new(
            list, OBJECT({"file", file_name(row->file ?: "")}, {"path", json_text(row->file ?: "")},
                         {"line", json_count(row->line)}, {"function", json_text(row->function_name)},
                         {"total_s", json_seconds(row->ns)}));
    return list;
}

static json_t *scaling_of(const struct model *model, uint32_t entry)
{
    CLEANUP(scaling_done) struct scaling scaling;
    scaling_init(&scaling, model, entry);
    json_t *points = json_array();
    for (size_t i = 0; i < scaling.count; i++)
        json_array_append_new(points, OBJECT({"elements", json_count(scaling.points[i].elements)},
                                             {"duration_s", json_seconds(scaling.points[i].ns)}));
    return OBJECT({"exponent", scaling.has_exponent ? json_real(scaling.exponent) : json_null()},
                  {"points", points});
}

static json_t *slowest_of(const struct model *model, const struct model_entry *entry)
{
    json_t *list = json_array();
    for (const struct finished_call *call = entry->slowest; call < entry->slowest + entry->slowest_count;
         call++)
        json_array_append_new(
            list, OBJECT({"start_s", json_seconds(clock_between(query_run(model).started, call->start))},
                         {"duration_s", json_seconds(call->duration_ns)},
                         {"args", arguments_of(callers_find_call(model, entry->id, call->start))}));
    return list;
}

static json_t *entry_of(struct model *model, const struct entry_row *row)
{
    static const char *const probes[] = {[PROBE_NONE] = "none", [PROBE_TRAP] = "trap", [PROBE_JUMP] = "jump"};
    const struct model_entry *entry = &row->entry;
    struct run_facts run = query_run(model);
    json_t *object =
        OBJECT({"name", json_text(entry->name)}, {"symbol", json_text(entry->symbol)},
               {"module", json_text(row->module)}, {"build", json_count(row->build)},
               {"probe", json_text(probes[entry->probe])}, {"calls", json_count(row->calls)},
               {"errors", json_count(row->errors)}, {"open", json_count(row->open)},
               {"joined", json_integer(entry->totals.joined)}, {"total_s", json_seconds(row->total_ns)},
               {"self_s", json_seconds(row->self_ns)},
               {"cpu_s", json_seconds_if(run.settings->rate_hz, row->cpu_ns)},
               {"mextop_s", json_seconds_if(run.has_kernel_time, row->overhead_ns)},
               {"worker_s", json_seconds(row->worker_ns)}, {"wait_s", json_seconds(row->wait_ns)},
               {"mpi_wait_s", json_seconds_if(run.settings->rate_hz, row->mpi_ns)},
               {"ranks", json_of_spread(row->spread)}, {"min_s", json_seconds(row->min_ns)},
               {"p50_s", json_seconds(row->p50_ns)}, {"p99_s", json_seconds(row->p99_ns)},
               {"max_s", json_seconds(row->max_ns)}, {"conversion_s", json_seconds(row->conversion_ns)},
               {"callers", callers_of(model, entry->id)}, {"scaling", scaling_of(model, entry->id)},
               {"slowest", slowest_of(model, entry)});
    if (entry->probe == PROBE_NONE)
        json_object_set_new(object, "reason", json_text(entry->reason));
    return with_kernel_time(object, row->kernel, NULL, run.has_kernel_time);
}

static json_t *function_of(const struct function_row *row, bool has_kernel_time)
{
    json_t *lines = json_array();
    for (size_t i = 0; i < row->line_count; i++) {
        const struct line_row *line = &row->lines[i];
        json_t *object =
            OBJECT({"file", file_name(line->file)}, {"path", json_text(line->file)},
                   {"line", json_count(line->number)}, {"self_s", json_seconds(line->self_ns)},
                   {"total_s", json_seconds(line->total_ns)}, {"wait_s", json_seconds(line->wait_ns)});
        json_array_append_new(
            lines, with_kernel_time(object, line->self_kernel, &line->total_kernel, has_kernel_time));
    }
    const char *file = script_has_file(row->function.file) ? row->function.file
                       : row->line_count                   ? row->lines->file
                                                           : "";
    json_t *object = OBJECT({"name", json_text(row->function.name)}, {"module", json_text(row->module)},
                            {"build", json_count(row->build)}, {"file", file_name(file)},
                            {"path", json_text(file)}, {"inlined", json_boolean(row->function.inlined)},
                            {"self_s", json_seconds(row->self_ns)}, {"total_s", json_seconds(row->total_ns)},
                            {"wait_s", json_seconds(row->wait_ns)}, {"lines", lines});
    return with_kernel_time(object, row->self_kernel, &row->total_kernel, has_kernel_time);
}

static int compare_costs(const void *a, const void *b)
{
    const struct function_row *left = *(const struct function_row *const *)a,
                              *right = *(const struct function_row *const *)b;
    return COMPARE(right->cost_ns, left->cost_ns) ?: COMPARE(left, right);
}

static json_t *hotspots_of(const struct report *report)
{
    const struct profile *profile = &report->folded;
    AUTO_FREE const struct function_row **rows = NULL;
    size_t count = 0;
    for (size_t i = 0; i < profile->function_count; i++)
        if (profile->functions[i].cost_ns)
            *APPEND(rows, count) = &profile->functions[i];
    memory_sort((void *)rows, count, sizeof *rows, compare_costs);
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        const struct function_row *row = rows[i];
        const struct place *place =
            row->shown_place == NONE ? NULL : query_place(report->model, row->shown_place);
        json_array_append_new(
            list,
            OBJECT({"name", json_text(row->function.name)}, {"module", json_text(row->module)},
                   {"build", json_count(row->build)}, {"self_s", json_seconds(row->self_ns)},
                   {"wait_s", json_seconds(row->cost_ns - row->self_ns)},
                   {"total_s", json_seconds(row->total_ns)}, {"file", file_name(place ? place->file : "")},
                   {"path", json_text(place ? place->file : "")},
                   {"line", json_count(place ? place->number : 0)}, {"ranks", json_of_spread(row->spread)}));
    }
    return list;
}

static json_t *heap_of(const struct report *report)
{
    static const char *const resources[HEAP_RESOURCES] = {"memory", "descriptor", "preserved"};
    const struct heap_profile *heap = &report->profile.heap;
    if (!query_run(report->model).settings->heap)
        return json_null();
    json_t *sites = json_array();
    for (const struct heap_row *row = heap->rows; row < heap->rows + heap->count; row++) {
        const struct heap_counts *counts = &row->counts;
        json_array_append_new(
            sites,
            OBJECT({"function", json_text(row->function_name)}, {"module", json_text(row->module_name)},
                   {"build", json_count(row->build)}, {"file", file_name(row->file ?: "")},
                   {"path", json_text(row->file ?: "")}, {"line", json_count(row->line)},
                   {"entry", json_text(row->entry_name)}, {"allocator", json_text(row->allocator)},
                   {"allocations", json_count(counts->allocations)}, {"bytes", json_count(counts->bytes)},
                   {"live_allocations", json_count(counts->live_allocations)},
                   {"live_bytes", json_count(counts->live_bytes)},
                   {"peak_bytes", json_count(counts->peak_bytes)},
                   {"leaked_bytes", json_count(counts->leaked_bytes)},
                   {"growth_bytes", json_count(counts->growth_bytes)},
                   {"resource", json_text(resources[row->resource])},
                   {"leaked_allocations", json_count(counts->leaked_allocations)},
                   {"leaking_calls", json_count(counts->leaking_calls)},
                   {"verdict", json_text(heap_verdict_words[row->verdict].id)}));
    }
    return OBJECT({"peak_bytes", json_count(query_heap(report->model).peak_bytes)},
                  {"dropped", json_count(query_heap(report->model).lost)}, {"sites", sites});
}

void report_write_json(struct report *report, FILE *stream)
{
    struct model *model = report->model;
    struct run_facts run = query_run(model);
    const struct profile *profile = &report->profile;
    json_t *entries = json_array(), *functions = json_array(), *findings = json_array(),
           *warnings = json_array();
    for (size_t i = 0; i < profile->entry_count; i++)
        json_array_append_new(entries, entry_of(model, &profile->entries[i]));
    for (size_t i = 0; i < report->exported->function_count; i++)
        json_array_append_new(functions, function_of(&report->exported->functions[i], run.has_kernel_time));
    for (size_t i = 0; i < report->notes.count; i++) {
        const struct note *note = &report->notes.notes[i];
        if (note->id)
            json_array_append_new(findings,
                                  OBJECT({"id", json_text(note->id)}, {"entry", json_text(note->entry)},
                                         {"text", json_text(note->text)},
                                         {"seconds", json_seconds(note->at_stake_ns)}));
        if (!note->id || (note->explains_emptiness && !profile->function_count))
            json_array_append_new(warnings, json_text(note->text));
    }

    json_t *samples =
        OBJECT({"taken", json_count(profile->taken)}, {"in_scope", json_count(profile->in_scope)},
               {"truncated", json_count(profile->truncated)}, {"repaired", json_count(profile->repaired)},
               {"lost", json_count(run.lost_samples)});
    json_t *root = OBJECT(
        {"format", json_text("mextop-report")}, {"version", json_count(1)}, {"command", texts(run.command)},
        {"wall_s", json_seconds(profile->wall_ns)}, {"rate_hz", json_count(run.settings->rate_hz)},
        {"host_s", json_seconds(profile->host_ns)},
        {"mextop_s", json_seconds_if(run.has_kernel_time, profile->overhead_ns)},
        {"exit", json_of_exit(run.exit)}, {"crash", json_of_crash(report)},
        {"problems", json_of_problems(report)}, {"checked", json_of_coverage(report)}, {"samples", samples},
        {"processes", processes_of(model, profile)}, {"tasks", json_of_tasks(model)},
        {"ranks", json_of_ranks(&profile->ranks, run.settings->rate_hz)},
        {"threads", threads_of(model, profile, run.has_kernel_time)}, {"modules", modules_of(model, profile)},
        {"entries", entries}, {"hotspots", hotspots_of(report)}, {"functions", functions},
        {"script", json_of_script_lines(&report->shown->script)},
        {"script_functions", json_of_script_functions(&profile->script)}, {"heap", heap_of(report)},
        {"gpu", json_of_gpu(report)}, {"findings", findings}, {"warnings", warnings});
    json_write(root, stream, true);
}
