#include "profile/model/model.h"

#include "base/file.h"
#include "profile/model/calls.h"
#include "profile/model/script_stack.h"

#include <stdlib.h>
#include <string.h>

/* Beyond these a list helps nobody, and a host that misbehaves in a loop must not fill memory. */
enum {
    MOST_WARNINGS = 50,
    MOST_PROGRAMS = 200
};

void model_init(struct model *model, const struct run_settings *settings)
{
    *model = (struct model){.settings = settings};
    string_pool_init(&model->strings);
    table_init(&model->processes, sizeof(int32_t), sizeof(struct model_process));
    table_init(&model->threads, 2 * sizeof(int32_t), sizeof(struct model_thread));
    table_init(&model->modules, sizeof(uint32_t), sizeof(struct model_module));
    table_init(&model->entries, sizeof(uint32_t), sizeof(struct model_entry));
    table_init(&model->cells, sizeof(struct cell_key), sizeof(struct cell));
    stacks_init(&model->stacks);
    gpu_init(&model->gpu);
    callers_init(&model->callers);
    frames_init(&model->frames);
    source_files_init(&model->sources, settings->source_folders, settings->source_folder_count);
}

static void module_done(struct model_module *module)
{
    symbolizer_close(module->symbolizer);
    for (size_t i = 0; i < module->code_count; i++) {
        machine_code_done(module->code[i]);
        free(module->code[i]);
    }
    free(module->code);
}

void model_done(struct model *model)
{
    for (size_t i = 0; i < model->processes.count; i++)
        free(((struct model_process *)table_row(&model->processes, i))->arguments);
    for (size_t i = 0; i < model->modules.count; i++)
        module_done(table_row(&model->modules, i));
    for (size_t i = 0; i < model->entries.count; i++)
        free(((struct model_entry *)table_row(&model->entries, i))->buckets);
    table_done(&model->processes);
    table_done(&model->threads);
    table_done(&model->modules);
    table_done(&model->entries);
    table_done(&model->cells);
    stacks_done(&model->stacks);
    gpu_done(&model->gpu);
    callers_done(&model->callers);
    frames_done(&model->frames);
    free(model->heap.sums);
    free(model->history.changes);
    free(model->timeline.calls);
    source_files_done(&model->sources);
    string_pool_done(&model->strings);
    for (size_t i = 0; i < model->root_count; i++)
        file_close(&model->roots[i].fd);
    free(model->roots);
    free(model->programs);
    free(model->warnings);
}

static void *find_row(const struct table *table, const void *key)
{
    uint32_t number = table_find(table, key);
    return number == TABLE_NONE ? NULL : table_row(table, number);
}

struct model_module *model_module(const struct model *model, uint32_t id)
{
    return find_row(&model->modules, &id);
}

struct model_entry *model_entry(const struct model *model, uint32_t id)
{
    return find_row(&model->entries, &id);
}

const char *const *model_command(const struct model *model)
{
    const struct model_process *root = find_row(&model->processes, &model->root);
    return model->settings->command ? (const char *const *)model->settings->command
           : root                   ? root->arguments
                                    : NULL;
}

const char *model_label_with_build(struct model *model, uint32_t module, const char *name)
{
    const struct model_module *known = model_module(model, module);
    if (!known || !known->has_other_builds)
        return name;
    AUTO_FREE char *label = text_format("%s #%u", name, known->build);
    return string_pool_add(&model->strings, label);
}

struct source_file *model_source(struct model *model, uint32_t id, const char *path)
{
    const struct model_module *module = model_module(model, id);
    return source_files_get(&model->sources,
                            &(struct source_key){path, module->path, module->root, module->built, id});
}

const char *model_source_names(const struct model_module *module)
{
    return module->symbolizer ? symbolizer_source_names(module->symbolizer) : module->source_names;
}

uint32_t model_function_of_entry(struct model *model, const struct model_entry *entry)
{
    struct stack_node node = {
        NO_STACK, table_intern(&model->stacks.locations,
                               &(struct event_frame){entry->address, entry->module, FRAME_NATIVE})};
    size_t count;
    const uint32_t *lines = model_lines_of(model, &node, &count);
    return ((const struct line *)table_row(&model->stacks.lines, lines[count - 1]))->function;
}

const struct machine_code *model_code_at(struct model *model, uint32_t id, uint64_t address)
{
    struct model_module *module = model_module(model, id);
    for (size_t i = 0; module && i < module->code_count; i++)
        if (range_holds(module->code[i]->range, address))
            return module->code[i];
    struct machine_code code;
    if (!module || !module->symbolizer || !symbolizer_read_code(module->symbolizer, address, &code))
        return NULL;
    return *APPEND(module->code, module->code_count) = memcpy(memory_zeroed(sizeof code), &code, sizeof code);
}

bool model_has_later_build(const struct model *model, const struct model_module *module)
{
    for (size_t i = 0; module->has_other_builds && i < model->modules.count; i++) {
        const struct model_module *other = table_row(&model->modules, i);
        if (other->path == module->path && other->id > module->id)
            return true;
    }
    return false;
}

bool model_entry_has_callers(const struct model *model, const struct model_entry *entry)
{
    return host_caller_style(model->host, entry->kind, entry->symbol) != STYLE_NONE;
}

bool model_is_of_a_program(const struct model *model)
{
    const struct model_process *root = find_row(&model->processes, &model->root);
    return !model->has_watched &&
           (!model->host || (root && !root->host && model->others_ns > model->hosts_ns + 100 * MILLISECOND));
}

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

/* The next string of the event's tail, pooled; "" past its end. */
static const char *next_string(struct model *model, const struct event *event, size_t *offset)
{
    const char *text = (const char *)event_tail(event) + *offset;
    size_t left = event->tail_size - *offset, length = strnlen(text, left);
    *offset += MIN(length + 1, left);
    return string_pool_add(&model->strings, length < left ? text : "");
}

static void apply_process(struct model *model, const struct event *event)
{
    struct model_process *process = table_intern_row(&model->processes, &event->pid);
    size_t offset = 0, count = 0;
    process->host = host_with_id(next_string(model, event, &offset));
    process->of_interest = event->process.of_interest;
    process->is_copy = event->process.is_copy;
    model->host = model->host ?: process->host;
    while (offset < event->tail_size) {
        const char *argument = next_string(model, event, &offset);
        *APPEND(process->arguments, count) = argument;
    }
    if (count)
        add_once(&model->programs, &model->program_count, MOST_PROGRAMS,
                 string_pool_add(&model->strings, text_file_name(process->arguments[0])));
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
    thread->name = next_string(model, event, &offset);
    thread->cpu_ns += event->thread.cpu_ns;
    history_add(&model->history,
                (struct change){event->time, CHANGE_THREAD, row, (int64_t)event->thread.cpu_ns, 0});
}

static const char *root_prefix(struct model *model, uint32_t id)
{
    for (size_t i = 0; id && i < model->root_count; i++) {
        if (model->roots[i].id == id && model->roots[i].fd >= 0) {
            AUTO_FREE char *prefix = text_format("/proc/self/fd/%d", model->roots[i].fd);
            return string_pool_add(&model->strings, prefix);
        }
    }
    return "";
}

/* Now, before the user edits them for the next build, or R deletes Rcpp's copy. */
static void keep_sources(struct model *model, const struct model_module *module)
{
    enum {
        MOST_READ_AHEAD = 64
    };
    const char *path;
    for (size_t i = 0; i < MOST_READ_AHEAD && (path = symbolizer_unit_source(module->symbolizer, i)); i++)
        model_source(model, module->id, path);
}

/* Whose code a frame is depends on what is watched. */
static void note_watched(struct model *model)
{
    if (!model->has_watched)
        frames_forget(model);
    model->has_watched = true;
}

/* A module comes a second time if it turns out to be an extension. */
static void apply_module(struct model *model, const struct event *event, int fd)
{
    struct model_module *module = table_intern_row(&model->modules, &event->module.id);
    size_t offset = 0;
    module->path = next_string(model, event, &offset);
    module->build_id = next_string(model, event, &offset);
    module->name = string_pool_add(&model->strings, text_file_name(module->path));
    module->watched = event->module.watched;
    module->built = event->module.built;
    module->is_part_of_host = event->module.is_part_of_host;
    module->root = root_prefix(model, event->module.root);
    symbolizer_close(module->symbolizer);
    module->symbolizer = symbolizer_open(fd, module->root, module->path, &model->strings);
    if (module->watched) {
        keep_sources(model, module);
        note_watched(model);
    }
    if (module->build) {
        frames_forget(model);
        return;
    }
    module->build = 1;

    /* Ids follow load order, though a module that is not watched is announced only when it is sampled. */
    for (size_t i = 0; i < model->modules.count; i++) {
        struct model_module *other = table_row(&model->modules, i);
        if (other != module && other->name == module->name) {
            (other->id < module->id ? module : other)->build++;
            module->has_other_builds = other->has_other_builds = true;
        }
    }
}

static void apply_entry(struct model *model, const struct event *event)
{
    struct model_entry *entry = table_intern_row(&model->entries, &event->entry.id);
    size_t offset = 0;
    entry->module = event->entry.module;
    entry->probe = event->entry.probe;
    entry->kind = event->entry.kind;
    entry->address = event->entry.address;
    note_watched(model);
    entry->name = next_string(model, event, &offset);
    entry->symbol = next_string(model, event, &offset);
    entry->reason = next_string(model, event, &offset);
}

/* How many frames there are up to the outermost one in a watched module. */
static size_t frames_within_watched(const struct model *model, const struct event_frame *frames, size_t count)
{
    for (const struct model_module *module; count > 0; count--)
        if ((module = model_module(model, frames[count - 1].module)) && module->watched)
            break;
    return count;
}

static void apply_sample(struct model *model, const struct event *event)
{
    const struct event_frame *frames = event_tail(event);
    size_t count = event->tail_size / sizeof *frames, watched = frames_within_watched(model, frames, count);
    struct cell_key key = {.entry = event->sample.entry,
                           .thread = intern_thread(model, event),
                           .flags = event->sample.flags | (watched ? CELL_HAS_WATCHED_FRAME : 0)};
    /* Frames that no query can show are not kept: the host's, once this is known to be a host. */
    bool from_host = key.flags & SAMPLE_FROM_HOST;
    if (!model->settings->all && (watched || (!key.entry && (from_host || model->has_watched))))
        count = watched;
    *(from_host ? &model->hosts_ns : &model->others_ns) += event->sample.weight_ns;
    if (event->sample.converted_for) {
        key.entry = event->sample.converted_for;
        key.flags |= CELL_IS_CONVERSION;
    }
    bool cut;
    key.stack = script_stack_join(model, event, count, &cut);
    if (cut) {
        key.flags |= SAMPLE_TRUNCATED;
        model_add_warning(model, "There are too many distinct stacks to keep. New ones count as truncated: "
                                 "their self time is right, but their callers' totals are too low.");
    }
    uint32_t row = table_intern(&model->cells, &key), samples = !(key.flags & SAMPLE_UNSEEN);
    struct cell *cell = table_row(&model->cells, row);
    cell->weight_ns += event->sample.weight_ns;
    cell->samples += samples;
    history_add(&model->history,
                (struct change){event->time, CHANGE_CELL, row, (int64_t)event->sample.weight_ns, samples});
}

static void apply_crash(struct model *model, const struct event *event)
{
    if (model->crash.signal && (event->pid != model->root || model->crash.pid == model->root))
        return;
    bool cut;
    uint32_t stack =
        stacks_intern(&model->stacks, event_tail(event), event->tail_size / sizeof(struct event_frame), &cut);
    model->crash = (struct crash){event->crash.signal, event->pid, event->tid, stack};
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
    case EVENT_SAMPLE:
        if (event->time >= model->reset_at)
            apply_sample(model, event);
        break;
    case EVENT_CRASH:
        apply_crash(model, event);
        break;
    case EVENT_LOST:
        model->lost_samples += event->lost.samples;
        break;
    case EVENT_WARNING:
        model_add_warning(model, next_string(model, event, &offset));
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

const uint32_t *model_lines_of(struct model *model, const struct stack_node *node, size_t *count)
{
    struct location *location = table_row(&model->stacks.locations, node->location);
    if (!location->line_count) {
        const struct model_module *module = model_module(model, location->frame.module);
        stacks_resolve(&model->stacks, location, module ? module->symbolizer : NULL);
    }
    *count = location->line_count;
    return model->stacks.location_lines + location->first_line;
}
