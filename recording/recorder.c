#include "recording/recorder.h"

#include "base/embed.h"
#include "base/memory.h"
#include "profile/query/profile.h"
#include "recording/recorder_code.h"
#include "recording/recorder_extras.h"
#include "recording/recorder_tasks.h"

#include <stdlib.h>
#include <string.h>

EMBED(recording_schema, "recording/schema.sql");

enum {
    LAST_PATIENCE_MS = 5000
};

static void write_run(struct recorder *recorder, const struct model *model, bool finished)
{
    struct database *database = &recorder->database;
    const struct crash *crash = &model->crash;
    RUN(database,
        "REPLACE INTO run VALUES (1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        NUMBER(finished && !model->is_cut_short), NUMBER(model->root),
        TEXT(model->host ? model->host->id : NULL), NUMBER(model->settings->rate_hz),
        NUMBER(model->settings->all), NUMBER(model->started),
        NUMBER(clock_between(model->started, model->latest)),
        NUMBER_IF(model->reset_at, since_start(model, model->reset_at)),
        NUMBER_IF(model->exit.known && !model->exit.signal, model->exit.code),
        NUMBER_IF(model->exit.signal, model->exit.signal), NUMBER(model->lost_samples),
        NUMBER(model->hosts_ns), NUMBER(model->others_ns), NUMBER(model->timeline.shortest_ns),
        NUMBER_IF(crash->facts.signal, crash->facts.signal), NUMBER_IF(crash->facts.signal, crash->pid),
        NUMBER_IF(crash->facts.signal, crash->tid),
        NUMBER_IF(crash->facts.signal && crash->stack != NO_STACK, crash->stack),
        NUMBER(model->settings->callers), NUMBER(!model->lacks_kernel_time),
        NUMBER_IF(model->allowed_cpus, model->allowed_cpus),
        NUMBER_IF(model->vector_bits, model->vector_bits), NUMBER(model->settings->check),
        NUMBER(!recorder->updates_in_place));
}

static void write_texts(struct recorder *recorder, const struct model *model)
{
    const struct run_settings *settings = model->settings;
    size_t words = 0;
    while (settings->command && settings->command[words])
        words++;
    const struct {
        const char *name, *const *texts;
        size_t count;
    } lists[] = {{"command", (const char *const *)settings->command, words},
                 {"module", (const char *const *)settings->module_patterns, settings->module_pattern_count},
                 {"entry", (const char *const *)settings->entry_names, settings->entry_name_count},
                 {"program", model->programs, model->program_count},
                 {"warning", model->warnings, model->warning_count}};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (has_changed(&recorder->texts, i, &lists[i].count, sizeof lists[i].count, 0))
            for (size_t j = 0; j < lists[i].count; j++)
                RUN(&recorder->database, "REPLACE INTO texts VALUES (?, ?, ?)", TEXT(lists[i].name),
                    NUMBER(j), TEXT(lists[i].texts[j]));
    const struct view_settings *view = &settings->view;
    if (has_changed(&recorder->texts, COUNT_OF(lists), &view->owner_pattern_count, sizeof(size_t), 0))
        for (size_t i = 0; i < view->owner_pattern_count; i++)
            RUN(&recorder->database, "REPLACE INTO texts VALUES (?, ?, ?)",
                TEXT(view->owner_patterns[i].is_own ? "own" : "library"), NUMBER(i),
                TEXT(view->owner_patterns[i].glob));
}

/* A helper process's command line is left out: it is no part of the profile, and may hold a password. */
static void write_processes(struct recorder *recorder, const struct model *model,
                            const struct profile *profile)
{
    struct database *database = &recorder->database;
    AUTO_FREE bool *shown = memory_zeroed(model->processes.count);
    for (size_t i = 0; i < profile->process_count; i++)
        shown[table_find(&model->processes, &profile->processes[i].process.pid)] = true;
    for (size_t i = 0; i < model->processes.count; i++) {
        const struct model_process *process = table_row(&model->processes, i);
        size_t count = 0;
        while (process->arguments[count])
            count++;
        uint64_t more = table_hash(process->arguments, count * sizeof *process->arguments, shown[i]);
        if (!has_changed(&recorder->processes, i, process, sizeof *process, more))
            continue;
        RUN(database, "DELETE FROM arguments WHERE pid = ?", NUMBER(process->pid));
        RUN(database, "DELETE FROM processes WHERE pid = ?", NUMBER(process->pid));
        if (shown[i])
            RUN(database, "INSERT INTO processes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", NUMBER(process->pid),
                TEXT(process->host ? process->host->id : NULL), NUMBER(process->of_interest),
                NUMBER(process->is_copy), NUMBER(process->calls),
                NUMBER_IF(process->peak_resident_bytes, process->peak_resident_bytes),
                NUMBER(process->real_pid), NUMBER(process->task),
                NUMBER_IF(process->rank != NO_RANK, process->rank));
        for (size_t j = 0; shown[i] && j < count; j++)
            RUN(database, "INSERT INTO arguments VALUES (?, ?, ?)", NUMBER(process->pid), NUMBER(j),
                TEXT(process->arguments[j]));
    }
}

static void write_threads_and_modules(struct recorder *recorder, const struct model *model)
{
    bool is_known = !model->lacks_kernel_time;
    for (size_t i = 0; i < model->threads.count; i++) {
        const struct model_thread *thread = table_row(&model->threads, i);
        if (has_changed(&recorder->threads, i, thread, sizeof *thread, 0))
            RUN(&recorder->database, "REPLACE INTO threads VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                NUMBER(i), NUMBER(thread->pid), NUMBER(thread->tid), TEXT(thread->name),
                NUMBER(thread->cpu_ns), NUMBER_IF(is_known, thread->system_ns),
                NUMBER_IF(is_known, thread->queued_ns), NUMBER_IF(is_known, thread->paused_ns),
                NUMBER_IF(thread->faults, thread->faults),
                NUMBER_IF(thread->first_in_call, since_start(model, thread->first_in_call)),
                NUMBER_IF(thread->first_in_call, since_start(model, thread->last_in_call)),
                NUMBER_IF(thread->first_in_script, since_start(model, thread->first_in_script)),
                NUMBER_IF(thread->first_in_script, since_start(model, thread->last_in_script)));
    }
    for (size_t i = 0; i < model->modules.count; i++) {
        const struct model_module *module = table_row(&model->modules, i);
        if (has_changed(&recorder->modules, i, module, sizeof *module, 0))
            RUN(&recorder->database, "REPLACE INTO modules VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                NUMBER(module->id), TEXT(module->name), NUMBER(module->build),
                NUMBER(module->has_other_builds), TEXT(module->path), TEXT(module->build_id),
                NUMBER(module->built), NUMBER(module->watched), NUMBER(module->is_part_of_host),
                TEXT(module->watched || module->is_own ? model_source_names(module) : NULL),
                NUMBER_IF(module->stale_since, since_start(model, module->stale_since)),
                NUMBER(module->is_own), TEXT(module->pinned_by));
    }
}

static void write_entry_details(struct database *database, const struct model *model,
                                const struct model_entry *entry)
{
    RUN(database, "DELETE FROM latencies WHERE entry = ?", NUMBER(entry->id));
    RUN(database, "DELETE FROM slowest WHERE entry = ?", NUMBER(entry->id));
    RUN(database, "DELETE FROM trends WHERE entry = ?", NUMBER(entry->id));
    for (unsigned bucket = 0; entry->buckets && bucket < LATENCY_BUCKETS; bucket++)
        if (entry->buckets[bucket])
            RUN(database, "INSERT INTO latencies VALUES (?, ?, ?)", NUMBER(entry->id),
                NUMBER(latency_bucket_start(bucket)), NUMBER(entry->buckets[bucket]));
    for (size_t i = 0; i < entry->slowest_count; i++)
        RUN(database, "INSERT INTO slowest VALUES (?, ?, ?, ?)", NUMBER(entry->id), NUMBER(i),
            NUMBER(since_start(model, entry->slowest[i].start)), NUMBER(entry->slowest[i].duration_ns));
    for (uint64_t age = 0, step = entry->last_step; age < TREND_STEPS && age <= entry->last_step;
         age++, step--)
        if (entry->trend_ns[step % TREND_STEPS])
            RUN(database, "INSERT INTO trends VALUES (?, ?, ?)", NUMBER(entry->id), NUMBER(step),
                NUMBER(entry->trend_ns[step % TREND_STEPS]));
}

static void write_entries(struct recorder *recorder, const struct model *model, const struct period *period)
{
    for (size_t i = 0; i < period->entry_count; i++) {
        const struct model_entry *entry = &period->entries[i];
        const struct event_totals *totals = &entry->totals;
        if (!has_changed(&recorder->entries, i, table_row(&model->entries, i), sizeof *entry, 0))
            continue;
        RUN(&recorder->database,
            "REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, "
            "?, ?, ?, ?)",
            NUMBER(entry->id), NUMBER(entry->module), TEXT(entry->name), TEXT(entry->symbol),
            NUMBER(entry->address), NUMBER(entry->kind), NUMBER(entry->probe), TEXT(entry->reason),
            NUMBER(totals->calls), NUMBER(totals->errors), NUMBER(totals->open), NUMBER(totals->joined),
            NUMBER(totals->total_ns), NUMBER(totals->self_ns), NUMBER(totals->min_ns), NUMBER(totals->max_ns),
            NUMBER(profile_percentile(entry, 50)), NUMBER(profile_percentile(entry, 99)),
            NUMBER(entry->call_gaps.gap_ns), NUMBER(entry->speeds.count), NUMBER(entry->speeds.sum),
            NUMBER(entry->speeds.sum_of_squares), TEXT(entry->coercion.from), TEXT(entry->coercion.to),
            NUMBER_IF(entry->coercion.bytes, entry->coercion.bytes), NUMBER(entry->coercions_vary));
        write_entry_details(&recorder->database, model, entry);
    }
}

static void write_calls(struct recorder *recorder, const struct model *model)
{
    const struct timeline *timeline = &model->timeline;
    if (timeline->shortest_ns != recorder->shortest_call_ns)
        RUN(&recorder->database, "DELETE FROM calls WHERE duration_ns < ?", NUMBER(timeline->shortest_ns));
    recorder->shortest_call_ns = timeline->shortest_ns;
    for (const struct timed_call *call = timeline->calls; call < timeline->calls + timeline->count; call++)
        if (call->serial > recorder->last_call)
            RUN(&recorder->database, "INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?, ?)", NUMBER(call->serial),
                NUMBER(call->entry), NUMBER(call->pid), NUMBER(call->tid),
                NUMBER(since_start(model, call->start)), NUMBER(call->duration_ns), NUMBER(call->outcome));
    recorder->last_call = timeline->last_serial;
}

static void write_samples(struct recorder *recorder, const struct period *period,
                          const struct profile *profile)
{
    const struct leaf *leaf = profile->leaves, *end = leaf + profile->leaf_count;
    for (size_t i = 0; i < period->cell_count; i++) {
        const struct cell *cell = &period->cells[i];
        bool in_scope = leaf < end && leaf->cell == cell;
        leaf += in_scope;
        if (has_changed(&recorder->cells, i, cell, sizeof *cell, in_scope))
            RUN(&recorder->database, "REPLACE INTO samples VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", NUMBER(i),
                NUMBER_IF(cell->key.stack != NO_STACK, cell->key.stack),
                NUMBER_IF(cell->key.entry, cell->key.entry), NUMBER(cell->key.thread),
                NUMBER(cell->key.flags), NUMBER(cell->samples), NUMBER(cell->weight_ns), NUMBER(in_scope),
                NUMBER_IF(cell->key.script_stack != NO_STACK, cell->key.script_stack),
                NUMBER(cell->delay_ns));
    }
}

static void write_changes(struct recorder *recorder, struct model *model, bool finished)
{
    if (model->reset_at != recorder->reset_at) {
        database_script(&recorder->database,
                        "DELETE FROM samples; DELETE FROM calls; DELETE FROM gpu_work; DELETE FROM callers; "
                        "DELETE FROM described_calls; DELETE FROM sizes; DELETE FROM entry_shares");
        recorder->callers.count = recorder->described_calls.count = recorder->sizes.count = 0;
        recorder->cells.count = recorder->entries.count = recorder->entry_shares.count = 0;
        recorder->reset_at = model->reset_at;
    }
    CLEANUP(period_done) struct period period;
    CLEANUP(profile_done) struct profile profile;
    period_init(&period, model, SPAN_WHOLE);
    profile_init(&profile, model, &period, (struct focus){0});
    for (size_t i = 0; i < profile.entry_count; i++)
        model_function_of_entry(model, &profile.entries[i].entry);

    write_run(recorder, model, finished);
    recorder_add_tasks(recorder, model, finished);
    write_texts(recorder, model);
    write_processes(recorder, model, &profile);
    recorder_add_code(recorder, model);
    write_threads_and_modules(recorder, model);
    write_entries(recorder, model, &period);
    write_calls(recorder, model);
    recorder_add_extras(recorder, model);
    write_samples(recorder, &period, &profile);
}

static struct recorder *recorder_new(void)
{
    struct recorder *recorder = memory_zeroed(sizeof *recorder);
    table_init(&recorder->files, sizeof(const char *), sizeof(const char *));
    table_init(&recorder->sources, 2 * sizeof(uint32_t), 2 * sizeof(uint32_t));
    table_init(&recorder->blocks, sizeof(void *), sizeof(void *));
    return recorder;
}

struct recorder *recorder_open(const char *path)
{
    struct recorder *recorder = recorder_new();
    recorder->updates_in_place = true;
    database_init(&recorder->database, path, SQLITE_OPEN_READWRITE);
    /* The journal is a plain one, since clusters' file systems do not support a write-ahead log. Only the
     * last update waits for the disk: the kernel keeps what a killed process has written. */
    database_script(&recorder->database, "PRAGMA synchronous = OFF; PRAGMA secure_delete = ON; PRAGMA "
                                         "cache_spill = OFF; PRAGMA cache_size = 64");
    return recorder;
}

struct recorder *recorder_open_in_memory(void)
{
    struct recorder *recorder = recorder_new();
    recorder->omits_library_code = true;
    database_init(&recorder->database, NULL, SQLITE_OPEN_READWRITE);
    database_script(&recorder->database, "PRAGMA secure_delete = ON");
    database_script(&recorder->database, recording_schema);
    return recorder;
}

bool recorder_copy_to(struct recorder *recorder, const char *path, struct error *error)
{
    CLEANUP(database_done) struct database copy;
    database_init_private(&copy, path);
    database_copy(&copy, &recorder->database);
    return !copy.failure || fail(error, "%s", copy.reason);
}

bool recorder_update(struct recorder *recorder, struct model *model, bool is_last, struct error *error)
{
    struct database *database = &recorder->database;
    bool is_left_over = !database->failure && !sqlite3_get_autocommit(database->handle);
    if (is_last && !database->failure)
        sqlite3_busy_timeout(database->handle, LAST_PATIENCE_MS);
    if (!is_left_over)
        database_script(database, is_last ? "PRAGMA synchronous = FULL; BEGIN IMMEDIATE" : "BEGIN IMMEDIATE");
    if (!database->failure)
        write_changes(recorder, model, is_last);
    database_script(database, "COMMIT");
    if (database->failure == SQLITE_BUSY && !is_last)
        database->failure = 0;
    return !database->failure || fail(error, "%s", database->reason);
}

void recorder_free(struct recorder *recorder)
{
    if (!recorder)
        return;
    database_done(&recorder->database);
    const struct written *lists[] = {&recorder->texts,       &recorder->processes,       &recorder->threads,
                                     &recorder->modules,     &recorder->entries,         &recorder->cells,
                                     &recorder->gpu_sums,    &recorder->heap_sums,       &recorder->problems,
                                     &recorder->callers,     &recorder->described_calls, &recorder->sizes,
                                     &recorder->entry_shares};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        free(lists[i]->hashes);
    table_done(&recorder->files);
    table_done(&recorder->sources);
    table_done(&recorder->blocks);
    free(recorder->unnamed);
    free(recorder);
}

bool recorder_create(const char *path, struct model *model, struct error *error)
{
    struct recorder *recorder = recorder_new();
    struct database *database = &recorder->database;
    database_init_private(database, path);
    database_script(database, recording_schema);
    database_script(database, "BEGIN");
    if (model && !database->failure)
        write_changes(recorder, model, true);
    database_script(database, "COMMIT");
    bool is_written = !database->failure || fail(error, "%s", database->reason);
    recorder_free(recorder);
    return is_written;
}

bool recorder_was_replaced(const struct recorder *recorder)
{
    int has_moved = false;
    sqlite3_file_control(recorder->database.handle, "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
    return has_moved;
}
