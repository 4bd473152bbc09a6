#include "profile/model/model.h"

#include "base/file.h"

#include <stdlib.h>
#include <string.h>

static void measurements_init(struct model *model)
{
    table_init(&model->processes, sizeof(int32_t), sizeof(struct model_process));
    table_init(&model->threads, 2 * sizeof(int32_t), sizeof(struct model_thread));
    table_init(&model->cells, sizeof(struct cell_key), sizeof(struct cell));
    table_init(&model->entry_shares, offsetof(struct entry_share, calls), sizeof(struct entry_share));
    table_init(&model->mpi_names, offsetof(struct mpi_name, can_wait), sizeof(struct mpi_name));
    problems_init(&model->problems);
    gpu_init(&model->gpu);
    callers_init(&model->callers);
}

static void measurements_done(struct model *model)
{
    for (size_t i = 0; i < model->processes.count; i++)
        free(((struct model_process *)table_row(&model->processes, i))->arguments);
    for (size_t i = 0; i < model->entries.count; i++)
        free(((struct model_entry *)table_row(&model->entries, i))->buckets);
    cell_shares_free(model->pooled, model->threads.count);
    free(model->tasks);
    table_done(&model->processes);
    table_done(&model->threads);
    table_done(&model->cells);
    table_done(&model->entry_shares);
    table_done(&model->mpi_names);
    problems_done(&model->problems);
    gpu_done(&model->gpu);
    callers_done(&model->callers);
    free(model->heap.sums);
    free(model->history.changes);
    free(model->timeline.calls);
    free(model->programs);
    free(model->warnings);
}

void model_init(struct model *model, const struct run_settings *settings)
{
    *model = (struct model){.settings = settings};
    string_pool_init(&model->strings);
    measurements_init(model);
    *APPEND(model->tasks, model->task_count) =
        (struct task){.placement = {.rank = NO_RANK, .array_task = NO_RANK}, .path = ""};
    table_init(&model->modules, sizeof(uint32_t), sizeof(struct model_module));
    table_init(&model->entries, sizeof(uint32_t), sizeof(struct model_entry));
    stacks_init(&model->stacks);
    frames_init(&model->frames);
    source_files_init(&model->sources, settings->view.source_folders, settings->view.source_folder_count);
    scripts_init(&model->scripts);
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
    measurements_done(model);
    for (size_t i = 0; i < model->modules.count; i++)
        module_done(table_row(&model->modules, i));
    table_done(&model->modules);
    table_done(&model->entries);
    stacks_done(&model->stacks);
    frames_done(&model->frames);
    source_files_done(&model->sources);
    scripts_done(&model->scripts);
    string_pool_done(&model->strings);
    for (size_t i = 0; i < model->root_count; i++)
        file_close(&model->roots[i].fd);
    free(model->roots);
}

void model_forget_measurements(struct model *model)
{
    measurements_done(model);
    *model = (struct model){.settings = model->settings,
                            .strings = model->strings,
                            .modules = model->modules,
                            .entries = model->entries,
                            .stacks = model->stacks,
                            .frames = model->frames,
                            .sources = model->sources,
                            .scripts = model->scripts,
                            .roots = model->roots,
                            .root_count = model->root_count,
                            .host = model->host,
                            .has_watched = model->has_watched};
    measurements_init(model);
    for (size_t i = 0; i < model->entries.count; i++) {
        struct model_entry *entry = table_row(&model->entries, i);
        *entry = (struct model_entry){.id = entry->id,
                                      .module = entry->module,
                                      .probe = entry->probe,
                                      .kind = entry->kind,
                                      .address = entry->address,
                                      .name = entry->name,
                                      .symbol = entry->symbol,
                                      .reason = entry->reason};
    }
}

struct task model_task(const struct model *model, size_t index)
{
    struct task task = model->tasks[index];
    if (model->task_count > 1)
        return task;
    task.root = model->root;
    task.wall_ns = clock_between(model->started, model->latest);
    task.allowed_cpus = model->allowed_cpus;
    task.exit = model->exit;
    task.is_unfinished = model->is_cut_short;
    return task;
}

static void *find_row(const struct table *table, const void *key)
{
    uint32_t number = table_find(table, key);
    return number == TABLE_NONE ? NULL : table_row(table, number);
}

struct entry_share model_entry_share(const struct model *model, uint32_t entry, const int32_t *pids,
                                     size_t count)
{
    struct entry_share sum = {.entry = entry};
    for (size_t i = 0; i < count; i++) {
        const struct entry_share *share =
            find_row(&model->entry_shares, &(struct entry_share){.pid = pids[i], .entry = entry});
        if (share)
            entry_share_add(&sum, share);
    }
    return sum;
}

struct model_process *model_process(const struct model *model, int32_t pid)
{
    return find_row(&model->processes, &pid);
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
    const struct model_process *root = model_process(model, model->root);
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

size_t model_frames_within_watched(const struct model *model, const struct event_frame *frames, size_t count)
{
    for (const struct model_module *module; count > 0; count--)
        if ((module = model_module(model, frames[count - 1].module)) && module->watched)
            break;
    return count;
}

const struct host *model_host_of_script(const struct model *model, const char *path)
{
    const struct host *named = hosts_recognise(NAME_OF_SCRIPT, path), *host = model->host;
    for (size_t i = 0; !named && host && host->is_embeddable && i < model->processes.count; i++)
        host = host_preferred(host, ((const struct model_process *)table_row(&model->processes, i))->host);
    return named ?: host;
}

const struct outline *model_outline(struct model *model, const char *path)
{
    struct script_text *script = table_intern_row(&model->scripts.texts, &path);
    const struct host *host = script->is_outlined ? NULL : model_host_of_script(model, path);
    if (!host || !host->outline)
        return &script->outline;
    AUTO_FREE char *text = source_file_join_lines(model_source(model, SCRIPT_MODULE, path));
    host->outline(text, &script->outline);
    script->is_outlined = true;
    return &script->outline;
}

const char *model_source_names(const struct model_module *module)
{
    return module->symbolizer ? symbolizer_source_names(module->symbolizer) : module->source_names;
}

uint32_t model_function_at(struct model *model, const struct event_frame *frame)
{
    struct stack_node node = {NO_STACK, table_intern(&model->stacks.locations, frame)};
    size_t count;
    const uint32_t *lines = model_lines_of(model, &node, &count);
    return ((const struct line *)table_row(&model->stacks.lines, lines[count - 1]))->function;
}

uint32_t model_function_of_entry(struct model *model, const struct model_entry *entry)
{
    return model_function_at(model, &(struct event_frame){entry->address, entry->module, FRAME_NATIVE});
}

struct machine_code *model_code_at(struct model *model, uint32_t id, uint64_t address)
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

const char *model_name_called(struct model *model, uint32_t location, uint32_t callee_module)
{
    struct event_frame site = ((const struct location *)table_row(&model->stacks.locations, location))->frame;
    const struct model_module *caller = model_module(model, site.module),
                              *callee = model_module(model, callee_module);
    if (!caller || !callee || caller == callee)
        return NULL;
    size_t known = model->stacks.called_names.count;
    struct called_name *called =
        table_intern_row(&model->stacks.called_names, (uint32_t[]){location, callee_module});
    if (model->stacks.called_names.count > known && caller->symbolizer && callee->symbolizer)
        called->name = symbolizer_name_called(caller->symbolizer, site.address + 1, callee->symbolizer);
    return called->name;
}

static bool share_an_entry_name(const struct model *model, uint32_t first, uint32_t second)
{
    for (size_t i = 0; i < model->entries.count; i++) {
        const struct model_entry *one = table_row(&model->entries, i);
        for (size_t j = 0; one->module == first && j < model->entries.count; j++) {
            const struct model_entry *other = table_row(&model->entries, j);
            if (other->module == second && other->name == one->name)
                return true;
        }
    }
    return false;
}

bool model_has_later_build(const struct model *model, const struct model_module *module)
{
    for (size_t i = 0; (module->has_other_builds || module->is_temporary) && i < model->modules.count; i++) {
        const struct model_module *other = table_row(&model->modules, i);
        if (other->path == module->path
                ? other->build > module->build
                : other->id > module->id && module->is_temporary && other->is_temporary &&
                      share_an_entry_name(model, module->id, other->id))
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
    const struct model_process *root = model_process(model, model->root);
    return !model->has_watched &&
           (!model->host || (root && !root->host && model->others_ns > model->hosts_ns + 100 * MILLISECOND));
}

bool model_shows_code_of_host(const struct model *model)
{
    return !model->has_watched && model->host && model->host->has_native_library;
}

bool model_is_about_all_code(const struct model *model)
{
    return !model->has_watched && (model->settings->all || !model->scripts.are_sampled ||
                                   model_is_of_a_program(model) || model_shows_code_of_host(model));
}

const uint32_t *model_lines_of(struct model *model, const struct stack_node *node, size_t *count)
{
    struct location *location = table_row(&model->stacks.locations, node->location);
    if (!location->line_count) {
        const struct model_module *module = model_module(model, location->frame.module);
        stacks_resolve(&model->stacks, location, module ? module->symbolizer : NULL, &model->strings);
    }
    *count = location->line_count;
    return model->stacks.location_lines + location->first_line;
}

uint64_t model_time_in_module_since(const struct model *model, uint32_t module, uint64_t time)
{
    uint64_t sum = 0;
    for (const struct timed_call *call = model->timeline.calls;
         call < model->timeline.calls + model->timeline.count; call++)
        if (call->start >= time && model_entry(model, call->entry)->module == module)
            sum += call->duration_ns;
    return sum;
}
