#include "profile/update/update.h"

#include "base/memory.h"
#include "profile/update/calls.h"
#include "profile/update/event_tail.h"
#include "profile/update/faults.h"
#include "profile/update/modules.h"
#include "profile/update/mpi_waits.h"
#include "profile/update/script_frames.h"
#include "profile/update/script_samples.h"
#include "profile/update/script_stack.h"

#include <string.h>

/* Beyond these a list helps nobody, and a host that misbehaves in a loop must not fill memory. */
enum {
    MOST_WARNINGS = 50,
    MOST_PROGRAMS = 200
};

static void add_once(const char ***list, size_t *count, size_t most, const char *pooled)
{
    for (size_t i = 0; i < *count; i++)
        if ((*list)[i] == pooled)
            return;
    if (*count < most)
        *APPEND(*list, *count) = pooled;
}

void model_add_warning(struct model *model, const char *text)
{
    add_once(&model->warnings, &model->warning_count, MOST_WARNINGS, string_pool_add(&model->strings, text));
}

void model_warn_of_cut_stacks(struct model *model)
{
    model_add_warning(model, "There are too many distinct stacks to keep. New ones count as truncated: "
                             "their self time is right, but their callers' totals are too low.");
}

void model_add_program(struct model *model, const char *name)
{
    add_once(&model->programs, &model->program_count, MOST_PROGRAMS, string_pool_add(&model->strings, name));
}

static void choose_host(struct model *model, const struct host *host)
{
    if (model->host && model->host != host)
        frames_forget(&model->frames);
    model->host = host;
}

/* One host may only start another, as a workflow in Python starts R. The run is that of the one which works.
 */
static void note_host_time(struct model *model, const struct host *host, uint64_t ns)
{
    model->host_lead_ns += host == model->host ? (int64_t)ns : -(int64_t)ns;
    if (model->host_lead_ns >= 0)
        return;
    model->host_lead_ns = -model->host_lead_ns;
    choose_host(model, host);
}

static void apply_process(struct model *model, const struct event *event)
{
    struct model_process *process = table_intern_row(&model->processes, &event->pid);
    size_t offset = 0, count = 0;
    const struct host *was = process->host;
    process->host = host_with_id(event_next_string(model, event, &offset));
    process->real_pid = event->pid;
    /* A wrapper may have cleared the environment. */
    process->rank = event->process.has_rank ? event->process.rank : model->tasks->placement.rank;
    process->of_interest = event->process.of_interest;
    process->is_copy = event->process.is_copy;
    /* A process may turn out to be another host than it first seemed. */
    if (!model->host || (was && was == model->host && process->host))
        choose_host(model, process->host);
    while (offset < event->tail_size) {
        const char *argument = event_next_string(model, event, &offset);
        *APPEND(process->arguments, count) = argument;
    }
    if (count)
        model_add_program(model, text_file_name(process->arguments[0]));
    APPEND(process->arguments, count);
}

static uint32_t intern_thread(struct model *model, const struct event *event)
{
    return table_intern(&model->threads, (int32_t[]){event->pid, event->tid});
}

static void apply_thread(struct model *model, const struct event *event)
{
    uint32_t row = intern_thread(model, event);
    struct model_thread *thread = table_row(&model->threads, row);
    size_t offset = 0;
    thread->name = event_next_string(model, event, &offset);
    thread->cpu_ns += event->thread.cpu_ns;
    model->last_cpu_report = event->time;
    thread->system_ns += event->thread.system_ns;
    thread->queued_ns += event->thread.queued_ns;
    thread->paused_ns += event->thread.paused_ns;
    thread->faults = MAX(thread->faults, event->thread.faults);
    model->allowed_cpus = MAX(model->allowed_cpus, event->thread.allowed_cpus);
    struct model_process *process = model_process(model, event->pid);
    if (process && process->host)
        note_host_time(model, process->host, event->thread.cpu_ns);
    if (process)
        process->peak_resident_bytes = MAX(process->peak_resident_bytes, event->thread.resident_bytes);
    history_add(&model->history,
                (struct change){event->time, CHANGE_THREAD, row, (int64_t)event->thread.cpu_ns, 0});
}

static void apply_module(struct model *model, const struct event *event, int fd)
{
    size_t offset = 0;
    const char *path = event_next_string(model, event, &offset);
    modules_apply(model, event, path, event_next_string(model, event, &offset), fd);
}

static void apply_coercion(struct model *model, const struct event *event)
{
    struct model_entry *entry = model_entry(model, event->coercion.entry);
    size_t offset = 0;
    const char *from = event_next_string(model, event, &offset);
    if (!entry)
        return;
    entry->coercions_vary |= entry->coercion.bytes && entry->coercion.bytes != event->coercion.bytes;
    if (event->coercion.bytes > entry->coercion.bytes)
        entry->coercion =
            (struct coercion){from, event_next_string(model, event, &offset), event->coercion.bytes};
}

static void apply_entry(struct model *model, const struct event *event)
{
    if (event->entry.is_reminder && model_entry(model, event->entry.id))
        return;
    struct model_entry *entry = table_intern_row(&model->entries, &event->entry.id);
    size_t offset = 0;
    entry->module = event->entry.module;
    entry->probe = event->entry.probe;
    entry->kind = event->entry.kind;
    entry->address = event->entry.address;
    modules_note_watched(model);
    entry->name = event_next_string(model, event, &offset);
    entry->symbol = event_next_string(model, event, &offset);
    entry->reason = event_next_string(model, event, &offset);
    if (!event->entry.has_no_code)
        return;
    struct location *location = table_intern_row(
        &model->stacks.locations, &(struct event_frame){entry->address, entry->module, FRAME_NATIVE});
    if (!location->line_count)
        stacks_name(&model->stacks, location, &(struct source_frame){.function = entry->symbol}, 1);
}

static bool has_own_frame(const struct model *model, const struct event_frame *frames, size_t count)
{
    for (const struct model_module *module; count > 0; count--)
        if ((module = model_module(model, frames[count - 1].module)) && module->is_own)
            return true;
    return false;
}

static void note_work(struct model *model, const struct cell_key *key, const struct event *event)
{
    struct model_thread *thread = table_row(&model->threads, key->thread);
    if (key->flags & (SAMPLE_WAITING | SAMPLE_OVERHEAD))
        return;
    if (key->entry) {
        thread->first_in_call = thread->first_in_call ?: event->time;
        thread->last_in_call = event->time;
    }
    if (key->script_stack != NO_STACK) {
        thread->first_in_script = thread->first_in_script ?: event->time;
        thread->last_in_script = event->time;
    }
}

static void apply_script_frame(struct model *model, const struct event *event)
{
    size_t offset = 0;
    const char *function = event_next_string(model, event, &offset),
               *file = event_next_string(model, event, &offset);
    script_frames_announce(model, event->script_frame, function, file,
                           event_next_string(model, event, &offset));
    const char *content = event_next_string(model, event, &offset);
    if (*file && *content && !model_source(model, SCRIPT_MODULE, file)->text)
        source_file_set_text(model_source(model, SCRIPT_MODULE, file), content, strlen(content));
    if (*file && script_frames_file_was_edited(model, file)) {
        AUTO_FREE char *text = text_format("%s was edited during the run. Its old text is shown, so a line "
                                           "that has moved has its time beside the wrong text.",
                                           text_file_name(file));
        model_add_warning(model, text);
    }
}

/* The caller frees them. */
static struct event_frame *native_frames(const struct event *event, size_t *count)
{
    const struct event_frame *all = event_tail(event);
    struct event_frame *frames = memory_resize(NULL, event->tail_size);
    *count = 0;
    for (size_t i = 0; i < event->tail_size / sizeof *all; i++)
        if (all[i].kind != FRAME_SCRIPT)
            frames[(*count)++] = (struct event_frame){all[i].address, all[i].module, FRAME_NATIVE};
    return frames;
}

static void add_to_cell(struct model *model, const struct cell_key *key, const struct event *event)
{
    uint32_t row = table_intern(&model->cells, key), samples = !(key->flags & SAMPLE_UNSEEN);
    struct cell *cell = table_row(&model->cells, row);
    cell->weight_ns += event->sample.weight_ns;
    cell->samples += samples;
    history_add(&model->history,
                (struct change){event->time, CHANGE_CELL, row, (int64_t)event->sample.weight_ns, samples});
    if (!(key->flags & (SAMPLE_HAS_SCRIPT | CELL_WAITS_FOR_RANKS)) || !event->sample.delay_ns)
        return;
    cell->delay_ns += event->sample.delay_ns;
    history_add(&model->history,
                (struct change){event->time, CHANGE_DELAY, row, (int64_t)event->sample.delay_ns, 0});
}

static bool shows_own_code(const struct model *model, int32_t pid)
{
    const struct model_process *process = model_process(model, pid);
    return process && process->host == model->host && model_shows_code_of_host(model);
}

static void apply_sample(struct model *model, const struct event *event)
{
    size_t count;
    AUTO_FREE struct event_frame *frames = native_frames(event, &count);
    size_t watched = model_frames_within_watched(model, frames, count);
    bool was_about_all_code = model_is_about_all_code(model);
    /* The host's own threads wait for locks too, whatever call is under way. */
    if (event->sample.flags & SAMPLE_WAITING && event->sample.flags & SAMPLE_WORKER && !watched &&
        !has_own_frame(model, frames, count))
        return;
    struct cell_key key = {.entry = event->sample.entry,
                           .thread = intern_thread(model, event),
                           .flags = event->sample.flags | (watched ? CELL_HAS_WATCHED_FRAME : 0),
                           .script_stack = NO_STACK};
    if (key.flags & (SAMPLE_HAS_SCRIPT | SAMPLE_BESIDE_SCRIPT))
        script_samples_add(model, event, &key);
    note_work(model, &key, event);
    if (!(key.flags & (SAMPLE_WORKER | SAMPLE_BESIDE_SCRIPT)) && mpi_is_waiting(model, frames, count))
        key.flags |= CELL_WAITS_FOR_RANKS | (key.flags & SAMPLE_WAITING ? 0 : CELL_SPINS | SAMPLE_WAITING);
    /* Once a process is known to be a host, no query can show the host's own frames, so they are not kept. */
    bool from_host = key.flags & SAMPLE_FROM_HOST;
    if (!model->settings->all &&
        (watched ||
         (!key.entry && (model->has_watched || (from_host && !shows_own_code(model, event->pid))))))
        count = watched;
    if (cell_is_only_of_script(&key))
        count = 0;
    else
        *(from_host ? &model->hosts_ns : &model->others_ns) += event->sample.weight_ns;
    /* Whose code a frame is depends on that. */
    if (model_is_about_all_code(model) != was_about_all_code)
        frames_forget(&model->frames);
    if (event->sample.converted_for) {
        key.entry = event->sample.converted_for;
        key.flags |= CELL_IS_CONVERSION;
    }
    uint64_t speed = event->sample.speed;
    struct model_entry *entry = speed ? model_entry(model, event->sample.entry) : NULL;
    if (entry)
        speeds_add(&entry->speeds, (struct speeds){1, speed, speed * speed});
    bool cut;
    key.stack = script_stack_join(model, event, frames, count, &cut);
    if (cut) {
        key.flags |= SAMPLE_TRUNCATED;
        model_warn_of_cut_stacks(model);
    }
    add_to_cell(model, &key, event);
}

void model_apply(struct model *model, const struct event *event, int fd)
{
    size_t offset = 0;
    if (!model->ended)
        model->latest = MAX(model->latest, event->time);
    switch (event->type) {
    case EVENT_STARTED:
        model->root = event->pid;
        model->started = event->time;
        model->tasks->started_at = clock_since_1970() - clock_between(event->time, clock_now());
        model->vector_bits = processor_vector_bits();
        break;
    case EVENT_PROCESS:
        apply_process(model, event);
        break;
    case EVENT_THREAD:
        apply_thread(model, event);
        break;
    case EVENT_ROOT:
        *APPEND(model->roots, model->root_count) = (struct held_root){event->module.id, fd};
        break;
    case EVENT_MODULE:
        apply_module(model, event, fd);
        break;
    case EVENT_ENTRY:
        apply_entry(model, event);
        break;
    case EVENT_TOTALS:
        model_apply_totals(model, event);
        break;
    case EVENT_CALL:
        model_apply_call(model, event);
        break;
    case EVENT_SCRIPT_FRAME:
        apply_script_frame(model, event);
        break;
    case EVENT_SAMPLE:
        if (event->time >= model->reset_at)
            apply_sample(model, event);
        break;
    case EVENT_COERCION:
        apply_coercion(model, event);
        break;
    case EVENT_CRASH:
        faults_apply_crash(model, event);
        break;
    case EVENT_PROBLEM:
        faults_apply_problem(model, event);
        break;
    case EVENT_LOST:
        model->lost_samples += event->lost.samples;
        break;
    case EVENT_WARNING:
        model_add_warning(model, event_next_string(model, event, &offset));
        break;
    case EVENT_HOST_EXIT:
        model->exit.known = true;
        model->exit.code = event->host_exit.code;
        model->exit.signal = event->host_exit.signal;
        break;
    case EVENT_ENDED:
        model->ended = true;
        break;
    default:
        break;
    }
}

void model_set_gpu_state(struct model *model, enum gpu_state state, const char *reason)
{
    model->gpu.state = state;
    model->gpu.reason = string_pool_add(&model->strings, reason);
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
    frames_forget(&model->frames);
    table_done(&model->cells);
    table_done(&model->entry_shares);
    for (size_t i = 0; i < model->threads.count; i++)
        model_thread_clear(table_row(&model->threads, i));
    for (size_t i = 0; i < model->processes.count; i++)
        ((struct model_process *)table_row(&model->processes, i))->calls = 0;
    for (size_t i = 0; i < model->entries.count; i++) {
        struct model_entry *entry = table_row(&model->entries, i);
        model_entry_clear(entry);
        entry->speeds = (struct speeds){0};
        entry->coercion = (struct coercion){0};
        entry->coercions_vary = false;
        memset(entry->trend_ns, 0, sizeof entry->trend_ns);
        entry->totals.calls = MAX(entry->totals.open, 0); /* Their ends are still to come. */
    }
}
