#include "recording/tables.h"

#include "base/memory.h"
#include "profile/model/ownership.h"
#include "profile/update/update.h"
#include "recording/tables_code.h"
#include "recording/tables_extras.h"
#include "recording/tables_tasks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Code that walks the tree recurses, so the depth is limited. Inlined frames count too. */
    DEEPEST_STACK = 1 << 14
};

/* The run's start is added once it is known. Until then, the extra 1 tells a time of 0 from NULL. */
static uint64_t time_or_zero(struct reader *reader)
{
    bool is_known = !is_null(reader);
    return number(reader) + is_known;
}

/* A merge only walks the largest tables, and spares the work of making them searchable. */
static uint32_t add_row(const struct reader *reader, struct table *table, const void *key)
{
    return reader->reading.is_for_merge ? table_append(table, key) : table_intern(table, key);
}

static void read_run(struct reader *reader)
{
    struct model *model = reader->model;
    reader->run_count++;
    model->ended = true;
    model->is_cut_short = !number(reader);
    model->root = (int32_t)number(reader);
    model->host = host_with_id(text(reader));
    reader->settings->rate_hz = number_below(reader, SECOND);
    reader->settings->all = number(reader);
    model->started = number(reader);
    for (size_t i = 0; i < model->modules.count; i++) {
        struct model_module *module = table_row(&model->modules, i);
        module->stale_since += module->stale_since ? model->started - 1 : 0;
    }
    for (size_t i = 0; i < model->threads.count; i++) {
        struct model_thread *thread = table_row(&model->threads, i);
        uint64_t *const times[] = {&thread->first_in_call, &thread->last_in_call, &thread->first_in_script,
                                   &thread->last_in_script};
        for (size_t j = 0; j < COUNT_OF(times); j++)
            *times[j] += *times[j] ? model->started - 1 : 0;
    }
    model->latest = model->started + number(reader);
    bool was_reset = !is_null(reader);
    model->reset_at = (model->started + number(reader)) * was_reset;
    model->exit = exit_status(reader);
    model->lost_samples = number(reader);
    model->hosts_ns = number(reader);
    model->others_ns = number(reader);
    model->timeline.shortest_ns = number(reader);
    model->crash.facts.signal = (int)number(reader);
    model->crash.pid = (int32_t)number(reader);
    model->crash.tid = (int32_t)number(reader);
    model->crash.stack = id_or_none(reader, model->stacks.nodes.count);
    model->crash.script_stack = NO_STACK;
    reader->settings->callers = number(reader);
    model->lacks_kernel_time = !number(reader);
    model->allowed_cpus = (unsigned)number(reader);
    model->vector_bits = (unsigned)number(reader);
    reader->settings->check = number(reader);
}

static void read_text(struct reader *reader)
{
    struct run_settings *settings = reader->settings;
    const char *list = text(reader);
    char *value = (char *)text(reader);
    if (strcmp(list, "command") == 0) {
        char **words = memory_resize((void *)settings->command, (reader->word_count + 2) * sizeof *words);
        words[reader->word_count++] = value;
        words[reader->word_count] = NULL;
        settings->command = words;
    } else if (strcmp(list, "module") == 0) {
        *APPEND(settings->module_patterns, settings->module_pattern_count) = value;
    } else if (strcmp(list, "entry") == 0) {
        *APPEND(settings->entry_names, settings->entry_name_count) = value;
    } else if (strcmp(list, "own") == 0 || strcmp(list, "library") == 0) {
        *APPEND(settings->view.owner_patterns, settings->view.owner_pattern_count) =
            (struct owner_pattern){value, strcmp(list, "own") == 0};
    } else if (strcmp(list, "program") == 0) {
        *APPEND(reader->model->programs, reader->model->program_count) = value;
    } else if (strcmp(list, "warning") == 0) {
        model_add_warning(reader->model, value);
    }
}

static void read_process(struct reader *reader)
{
    struct model_process *process =
        table_intern_row(&reader->model->processes, &(int32_t){(int32_t)number(reader)});
    process->host = host_with_id(text(reader));
    process->of_interest = number(reader);
    process->is_copy = number(reader);
    process->calls = signed_number(reader);
    process->peak_resident_bytes = number(reader);
    process->real_pid = (int32_t)number(reader);
    process->task = number_below(reader, reader->model->task_count);
    process->rank = rank_or_none(reader);
    size_t count = 0;
    process->arguments = process->arguments ?: memory_zeroed(sizeof *process->arguments);
    while (process->arguments[count])
        count++;
    process->arguments = memory_resize(process->arguments, (count + 2) * sizeof *process->arguments);
    process->arguments[count] = text_or_null(reader);
    process->arguments[count + 1] = NULL;
}

static void read_thread(struct reader *reader)
{
    uint64_t id = number(reader);
    struct model_thread thread = {.pid = (int32_t)number(reader)};
    thread.tid = (int32_t)number(reader);
    thread.name = text_or_null(reader);
    thread.cpu_ns = number(reader);
    thread.system_ns = number(reader);
    thread.queued_ns = number(reader);
    thread.paused_ns = number(reader);
    thread.faults = number(reader);
    thread.first_in_call = time_or_zero(reader);
    thread.last_in_call = time_or_zero(reader);
    thread.first_in_script = time_or_zero(reader);
    thread.last_in_script = time_or_zero(reader);
    uint32_t row = table_intern(&reader->model->threads, &thread);
    expect_position(reader, id, row);
    *(struct model_thread *)table_row(&reader->model->threads, row) = thread;
}

static void read_module(struct reader *reader)
{
    struct model_module *module =
        table_intern_row(&reader->model->modules, &(uint32_t){number_below(reader, UINT32_MAX)});
    reader->is_sound &= module->id != 0;
    module->name = text(reader);
    module->build = (unsigned)number(reader);
    module->has_other_builds = number(reader);
    module->path = text(reader);
    module->build_id = text(reader);
    module->built = signed_number(reader);
    module->watched = number(reader);
    module->is_part_of_host = number(reader);
    module->source_names = text_or_null(reader);
    module->stale_since = time_or_zero(reader);
    /* An older recording has only the path as evidence. */
    bool goes_by_path = is_null(reader);
    module->is_own = number(reader) || (goes_by_path && module->watched && !owner_is_installer(module->path));
    module->pinned_by = text_or_null(reader);
    module->is_temporary = hosts_recognise(NAME_OF_TEMPORARY_BUILD, module->path);
    module->root = "";
    reader->model->has_watched |= module->watched;
}

static void read_entry(struct reader *reader)
{
    struct model_entry *row =
        table_intern_row(&reader->model->entries, &(uint32_t){number_below(reader, UINT32_MAX)});
    row->module = module_id(reader);
    row->name = text(reader);
    row->symbol = text(reader);
    row->address = number(reader);
    row->kind = number_below(reader, ENTRY_UNCONFIRMED + 1);
    row->probe = number_below(reader, PROBE_JUMP + 1);
    row->reason = text(reader);
    int64_t *sums[] = {&row->totals.calls,  &row->totals.errors,   &row->totals.open,
                       &row->totals.joined, &row->totals.total_ns, &row->totals.self_ns};
    for (size_t i = 0; i < COUNT_OF(sums); i++)
        *sums[i] = signed_number(reader);
    row->totals.min_ns = number(reader);
    row->totals.max_ns = number(reader);
    row->call_gaps.gap_ns = number(reader);
    row->speeds.count = number(reader);
    row->speeds.sum = number(reader);
    row->speeds.sum_of_squares = number(reader);
    row->coercion.from = text_or_null(reader);
    row->coercion.to = text_or_null(reader);
    row->coercion.bytes = number(reader);
    reader->is_sound &= !row->coercion.bytes || (row->coercion.from && row->coercion.to);
    row->coercions_vary = number(reader);
    reader->model->has_watched = true;
}

static void read_latency(struct reader *reader)
{
    struct model_entry *row = entry(reader);
    unsigned bucket = latency_bucket(number(reader));
    uint64_t calls = number(reader);
    reader->is_sound &= calls < UINT64_MAX / LATENCY_BUCKETS / 100;
    if (row) {
        row->buckets = row->buckets ?: memory_zeroed(LATENCY_BUCKETS * sizeof *row->buckets);
        row->buckets[bucket] = calls;
    }
}

static void read_slow_call(struct reader *reader)
{
    struct model_entry *row = entry(reader);
    uint64_t start = reader->model->started + number(reader);
    if (row)
        model_entry_add_call(row, (struct finished_call){start, number(reader)});
}

static void read_trend(struct reader *reader)
{
    struct model_entry *row = entry(reader);
    if (row) {
        row->last_step = number(reader);
        row->trend_ns[row->last_step % TREND_STEPS] = number(reader);
    }
}

static void read_call(struct reader *reader)
{
    struct timeline *timeline = &reader->model->timeline;
    struct timed_call *call = APPEND(timeline->calls, timeline->count);
    call->serial = timeline->last_serial = number(reader);
    const struct model_entry *row = entry(reader);
    call->entry = row ? row->id : 0;
    call->pid = (int32_t)number(reader);
    call->tid = (int32_t)number(reader);
    call->start = reader->model->started + number(reader);
    call->duration_ns = number(reader);
    call->outcome = number_below(reader, CALL_STILL_OPEN + 1);
}

static void read_file(struct reader *reader)
{
    expect_position(reader, number(reader), reader->file_count);
    const char *path = text(reader);
    *APPEND(reader->files, reader->file_count) = path;
}

/* Functions must be read in order, since their ids settle ties between rows. */
static void read_function(struct reader *reader)
{
    expect_position(reader, number(reader), reader->function_count);
    struct function *function = APPEND(reader->functions, reader->function_count);
    function->module = module_id(reader);
    function->name = text(reader);
    function->file = file(reader);
    function->inlined = number(reader) != 0;
    function->unoptimized = number(reader) != 0;
    table_intern(&reader->model->stacks.functions, function);
}

static void read_location(struct reader *reader)
{
    uint64_t id = number(reader);
    struct event_frame frame = {.module = module_id(reader)};
    frame.address = number(reader);
    frame.kind = number_below(reader, FRAME_OF_INTERPRETER);
    expect_position(reader, id, add_row(reader, &reader->model->stacks.locations, &frame));
}

/* A location's lines come outermost first, so depth 0 ends them. */
static void read_location_line(struct reader *reader)
{
    struct stacks *stacks = &reader->model->stacks;
    uint32_t location = number_below(reader, stacks->locations.count),
             depth = number_below(reader, MOST_SOURCE_FRAMES);
    uint32_t function = number_below(reader, reader->function_count);
    reader->frame_count = reader->frame_count ?: depth + 1;
    if (!reader->is_sound || depth >= reader->frame_count)
        return;
    const struct function *known = &reader->functions[function];
    struct source_frame *frame = &reader->frames[depth];
    *frame = (struct source_frame){.function = known->name,
                                   .function_file = known->file,
                                   .inlined = known->inlined,
                                   .unoptimized = known->unoptimized,
                                   .file = file(reader)};
    frame->line = number_below(reader, UINT32_MAX);
    for (size_t i = 0; !depth && i < reader->frame_count; i++)
        reader->is_sound &= reader->frames[i].function != NULL;
    if (!depth && reader->is_sound) {
        stacks_name(stacks, table_row(&stacks->locations, location), reader->frames, reader->frame_count);
        memset(reader->frames, 0, reader->frame_count * sizeof *reader->frames);
        reader->frame_count = 0;
    }
}

static void read_called_name(struct reader *reader)
{
    uint32_t location = number_below(reader, reader->model->stacks.locations.count);
    struct called_name *called =
        table_intern_row(&reader->model->stacks.called_names, (uint32_t[]){location, module_id(reader)});
    called->name = text(reader);
}

static void read_stack(struct reader *reader)
{
    struct stacks *stacks = &reader->model->stacks;
    uint64_t id = number(reader);
    struct stack_node node = {.caller = id_or_none(reader, reader->depth_count)};
    node.location = number_below(reader, stacks->locations.count);
    if (!reader->is_sound)
        return;
    expect_position(reader, id, add_row(reader, &stacks->nodes, &node));
    uint32_t depth =
        (node.caller == NO_STACK ? 0 : reader->depths[node.caller]) +
        MAX(((const struct location *)table_row(&stacks->locations, node.location))->line_count, 1);
    *APPEND(reader->depths, reader->depth_count) = depth;
    reader->is_sound &= depth <= DEEPEST_STACK && reader->depth_count == stacks->nodes.count;
}

/* No sum of such times may overflow. */
static uint64_t sampled_time(struct reader *reader)
{
    uint64_t ns = number(reader);
    reader->is_sound &= ns <= INT64_MAX && !__builtin_add_overflow(reader->all_ns, ns, &reader->all_ns);
    return ns;
}

static void read_sample(struct reader *reader)
{
    struct cell_key key = {.stack = id_or_none(reader, reader->depth_count)};
    key.entry = number_below(reader, UINT32_MAX);
    key.thread = number_below(reader, reader->model->threads.count);
    key.flags = number_below(reader, UINT32_MAX);
    key.script_stack = id_or_none(reader, reader->depth_count);
    reader->model->scripts.are_sampled |= key.script_stack != NO_STACK;
    struct cell *cell = table_row(&reader->model->cells, add_row(reader, &reader->model->cells, &key));
    cell->samples += number(reader);
    cell->weight_ns += sampled_time(reader);
    cell->delay_ns += sampled_time(reader);
}

/* Each table comes after those that it refers to. `effort` is its rough share of the work of reading a large
 * recording, in percent. */
static const struct {
    const char *name, *query;
    void (*read)(struct reader *reader);
    unsigned effort;
} tables[] = {
    {"tasks",
     "SELECT id, job, machine, cpus, rank, array_task, job_size, pid, started_at, wall_ns, update_ns, "
     "allowed_cpus, finished, exit_code, exit_signal, file FROM tasks ORDER BY id",
     read_task, 0},
    {"texts", "SELECT list, text FROM texts ORDER BY position, list", read_text, 0},
    {"processes",
     "SELECT pid, host, of_interest, is_copy, calls, peak_resident_bytes, real_pid, task, rank, text FROM "
     "processes LEFT JOIN arguments USING (pid) ORDER BY pid, position",
     read_process, 0},
    {"threads",
     "SELECT id, pid, tid, name, cpu_ns, system_ns, queued_ns, paused_ns, faults, first_in_call_ns, "
     "last_in_call_ns, first_in_script_ns, last_in_script_ns FROM threads ORDER BY id",
     read_thread, 0},
    {"modules",
     "SELECT id, name, build, has_other_builds, path, build_id, built, watched, is_part_of_host, "
     "source_names, stale_since_ns, is_own, pinned_by FROM modules ORDER BY id",
     read_module, 0},
    {"entries",
     "SELECT id, module, name, symbol, address, kind, probe, reason, calls, errors, open, joined, total_ns, "
     "self_ns, min_ns, max_ns, gap_ns, speed_count, speed_sum, speed_squares, coerced_from, coerced_to, "
     "coerced_bytes, coercions_vary FROM entries ORDER BY id",
     read_entry, 0},
    {"files", "SELECT id, path FROM files ORDER BY id", read_file, 0},
    {"functions", "SELECT id, module, name, file, inlined, unoptimized FROM functions ORDER BY id",
     read_function, 5},
    {"locations", "SELECT id, module, address, kind FROM locations ORDER BY id", read_location, 5},
    {"location_lines",
     "SELECT location, depth, function, file, line FROM location_lines ORDER BY location DESC, depth DESC",
     read_location_line, 10},
    {"called_names", "SELECT location, module, name FROM called_names", read_called_name, 0},
    {"stacks", "SELECT id, caller, location FROM stacks ORDER BY id", read_stack, 45},
    {"samples",
     "SELECT stack, entry, thread, flags, script_stack, samples, weight_ns, delay_ns FROM samples ORDER BY "
     "id",
     read_sample, 20},
    {"run",
     "SELECT finished, pid, host, rate_hz, all_code, clock_at_start, wall_ns, reset_ns, exit_code, "
     "exit_signal, lost_samples, hosts_ns, others_ns, shortest_call_ns, crash_signal, crash_pid, crash_tid, "
     "crash_stack, callers, has_kernel_time, allowed_cpus, vector_bits, checks FROM run",
     read_run, 0},
    {"entry_shares", "SELECT pid, entry, calls, errors, total_ns, self_ns FROM entry_shares",
     read_entry_share, 0},
    {"sample_shares", "SELECT thread, shares FROM sample_shares", read_cell_shares, 0},
    {"latencies", "SELECT entry, from_ns, calls FROM latencies", read_latency, 0},
    {"slowest", "SELECT entry, start_ns, duration_ns FROM slowest ORDER BY entry, position", read_slow_call,
     0},
    {"trends", "SELECT entry, step, ns FROM trends ORDER BY entry, step", read_trend, 0},
    {"calls", "SELECT id, entry, pid, tid, start_ns, duration_ns, outcome FROM calls ORDER BY id", read_call,
     10},
    {"gpu", "SELECT state, reason, is_expected, dropped, untimed, peak_bytes, shortest_work_ns FROM gpu",
     read_gpu, 0},
    {"gpu_sums",
     "SELECT id, kind, name, entry, memory, in_first_call, count, errors, ns, max_ns, bytes, live_bytes, "
     "outlived_ns, grid_x, grid_y, grid_z, block_x, block_y, block_z, registers, shared_bytes, "
     "geometry_varies, live_count FROM gpu_sums ORDER BY id",
     read_gpu_sum, 0},
    {"gpu_work", "SELECT id, sum, pid, stream, start_ns, duration_ns FROM gpu_work ORDER BY id",
     read_gpu_work, 0},
    {"heap", "SELECT has_begun, peak_bytes, dropped FROM heap", read_heap, 0},
    {"heap_sums",
     "SELECT stack, entry, process, verdict, allocations, bytes, live_allocations, live_bytes, peak_bytes, "
     "leaked_bytes, growth_bytes, leaked_allocations, leaking_calls, calls, resource FROM heap_sums ORDER BY "
     "id",
     read_heap_sum, 0},
    {"crash",
     "SELECT cause, address, entry, unloaded_module, in_call, on_worker, survived, endless, script_stack, "
     "message "
     "FROM crash",
     read_crash, 0},
    {"problems",
     "SELECT kind, action, family, argument, entry, byte_offset, size, count, stack, allocated_stack, "
     "freed_stack "
     "FROM problems ORDER BY id",
     read_problem, 0},
    {"coverage", "SELECT id, count FROM coverage", read_coverage, 0},
    {"callers", "SELECT stack, entry, ns FROM callers ORDER BY id", read_caller, 0},
    {"described_calls",
     "SELECT stack, entry, start_ns, duration_ns, arguments FROM described_calls ORDER BY id",
     read_described_call, 0},
    {"sizes", "SELECT entry, bin, calls, elements, ns FROM sizes ORDER BY id", read_size, 0},
    {"sources", "SELECT module, file, is_newer, text FROM sources", read_source, 0},
    {"code", "SELECT id, module, address, name, bytes FROM code ORDER BY id", read_code, 5},
};

void tables_read(struct database *database, struct run_settings *settings, struct model *model,
                 struct reading reading, struct progress *progress)
{
    enum {
        /* A table's length is not known, so its progress is shown as half done after this many rows. */
        ROWS_FOR_HALF = 300000
    };
    struct reader reader = {
        .database = database, .settings = settings, .model = model, .reading = reading, .is_sound = true};
    model->task_count = 0;
    database_require_table(database, "arguments");
    database_require_table(database, "code_marks");
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        database_require_table(database, tables[i].name);
    uint64_t effort = 0;
    for (size_t i = 0; i < (reading.only_tasks ? 1 : COUNT_OF(tables)) && !database->failure;
         effort += tables[i++].effort) {
        for (uint64_t count = 0;
             reader.is_sound && (reader.row = database_next_row(database, tables[i].query)); count++) {
            reader.column = 0;
            tables[i].read(&reader);
            if (count % 4096 == 0)
                progress_step(progress, effort + tables[i].effort * count / (count + ROWS_FOR_HALF), 100);
        }
        AUTO_FREE char *reason =
            text_format("its table '%s' refers to something that is not there", tables[i].name);
        if (!reader.is_sound)
            database_reject(database, reason);
    }
    if (!model->task_count || reader.run_count != !reading.only_tasks)
        database_reject(database, "it holds no run");
    free(reader.files);
    free(reader.functions);
    free(reader.depths);
}
