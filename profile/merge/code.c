#include "profile/merge/code.h"

#include "base/memory.h"
#include "profile/update/script_frames.h"
#include "profile/update/update.h"

#include <stdlib.h>
#include <string.h>

struct known_module {
    uint64_t identity; /* This is the key. */
    uint32_t id;
    unsigned first_build; /* It had at most this number in a part. */
};

/* Each task may run its own copy of a script, as Slurm's tasks do of the batch script. */
struct known_script {
    uint64_t identity; /* This is the key, and comes from the file's name and text. */
    const char *path;
};

struct renamed_file {
    const char *from, *to;
};

static uint64_t hash_text(const char *text, uint64_t seed)
{
    return table_hash(text, strlen(text) + 1, seed);
}

/* The path may differ from node to node, so it counts only where there is no build id. */
uint64_t merge_identity_of(const struct model_module *module)
{
    return *module->build_id ? hash_text(module->name, hash_text(module->build_id, 0))
                             : hash_text(module->path, (uint64_t)module->built);
}

void merge_code_init(struct merger *merger)
{
    table_init(&merger->modules, sizeof(uint64_t), sizeof(struct known_module));
    table_init(&merger->scripts, sizeof(uint64_t), sizeof(struct known_script));
    table_init(&merger->code, 2 * sizeof(uint64_t), 2 * sizeof(uint64_t));
}

static void merge_module(struct merge_part *part, const struct model_module *from)
{
    struct merger *merger = part->merger;
    struct known_module *known = table_intern_row(&merger->modules, &(uint64_t){merge_identity_of(from)});
    bool is_new = !known->id;
    if (is_new)
        known->id = from->id == SCRIPT_MODULE ? SCRIPT_MODULE : (uint32_t)merger->modules.count;
    known->first_build = MAX(known->first_build, from->build);
    part_map_id(&part->modules, from->id, known->id);
    struct model_module *to = table_intern_row(&part->to->modules, &known->id);
    if (!to->name)
        *to = (struct model_module){.id = known->id,
                                    .is_temporary = from->is_temporary,
                                    .name = part_text(part, from->name),
                                    .path = part_text(part, from->path),
                                    .build_id = part_text(part, from->build_id),
                                    .built = from->built,
                                    .root = ""};
    merger->frames_are_stale |= is_new || from->watched > to->watched || from->is_own > to->is_own;
    to->watched |= from->watched;
    to->is_own |= from->is_own;
    to->is_part_of_host |= from->is_part_of_host;
    to->source_names = to->source_names ?: part_text(part, from->source_names);
    to->pinned_by = to->pinned_by ?: part_text(part, from->pinned_by);
    to->stale_since = to->stale_since ?: part_time(part, from->stale_since);
}

static void merge_machine_code(struct merge_part *part, const struct model_module *from)
{
    struct model_module *to = model_module(part->to, part_id(&part->modules, from->id));
    for (size_t i = 0; i < from->code_count; i++) {
        const struct machine_code *code = from->code[i];
        size_t known = part->merger->code.count, size = code->range.end - code->range.start;
        if (table_intern(&part->merger->code, (uint64_t[]){to->id, code->range.start}) < known)
            continue;
        struct machine_code *copy = *APPEND(to->code, to->code_count) = memory_zeroed(sizeof *copy);
        *copy = (struct machine_code){
            .range = code->range,
            .name = part_text(part, code->name),
            .bytes = code->bytes ? memcpy(memory_resize(NULL, size), code->bytes, size) : NULL};
        for (const struct code_mark *mark = code->marks; mark < code->marks + code->mark_count; mark++)
            *APPEND(copy->marks, copy->mark_count) = (struct code_mark){
                mark->address, part_text(part, mark->file), mark->line, part_text(part, mark->target)};
    }
}

static struct source_file *source_in(struct model *model, uint32_t id, const char *path)
{
    const struct model_module *module = model_module(model, id);
    return table_intern_row(&model->sources.files,
                            &(struct source_key){path, module->path, module->root, module->built, id});
}

/* Returns the path that the script goes by in the merge. */
static const char *merge_script_path(struct merge_part *part, const char *path, const char *text)
{
    struct known_script *known = table_intern_row(
        &part->merger->scripts, &(uint64_t){hash_text(text, hash_text(text_file_name(path), 0))});
    if (known->path)
        return known->path;
    /* Another text under the same path must not get this one's times. */
    known->path = part_text(part, path);
    for (unsigned version = 2; source_in(part->to, SCRIPT_MODULE, known->path)->text; version++) {
        AUTO_FREE char *other = text_format("%s #%u", path, version);
        known->path = part_text(part, other);
    }
    return known->path;
}

static void merge_source(struct merge_part *part, const struct source_file *from, struct table *scripts)
{
    uint32_t module = part_id(&part->modules, (uint32_t)from->key.module);
    if (!from->text || !module)
        return;
    AUTO_FREE char *text = source_file_join_lines(from);
    const char *path = module == SCRIPT_MODULE ? merge_script_path(part, from->key.path, text)
                                               : part_text(part, from->key.path);
    if (module == SCRIPT_MODULE)
        ((struct renamed_file *)table_intern_row(scripts, &from->key.path))->to = path;
    struct source_file *to = source_in(part->to, module, path);
    if (to->text)
        return;
    source_file_set_text(to, text, strlen(text));
    to->searched = true;
    to->is_newer = from->is_newer;
}

static const char *file_for(const struct merge_part *part, const struct table *scripts, const char *path)
{
    uint32_t row = scripts ? table_find(scripts, &path) : TABLE_NONE;
    return row == TABLE_NONE ? part_text(part, path)
                             : ((const struct renamed_file *)table_row(scripts, row))->to;
}

/* `scripts` is NULL for native code. */
static void list_lines(const struct merge_part *part, const struct location *location,
                       const struct table *scripts, struct source_frame *frames)
{
    const struct stacks *stacks = &part->from->stacks;
    for (size_t i = 0; i < location->line_count; i++) {
        const struct line *line = table_row(&stacks->lines, stacks->location_lines[location->first_line + i]);
        const struct function *function = table_row(&stacks->functions, line->function);
        frames[i] = (struct source_frame){.function = part_text(part, function->name),
                                          .function_file = file_for(part, scripts, function->file),
                                          .file = file_for(part, scripts, line->file),
                                          .line = line->number,
                                          .inlined = function->inlined,
                                          .unoptimized = function->unoptimized};
    }
}

static uint32_t merge_location(struct merge_part *part, const struct location *from,
                               const struct table *scripts)
{
    struct stacks *stacks = &part->to->stacks;
    struct source_frame frames[MOST_SOURCE_FRAMES];
    struct event_frame frame = {from->frame.address, part_id(&part->modules, from->frame.module),
                                from->frame.kind};
    /* A script frame's address means something only in its own run. */
    if (frame.module == SCRIPT_MODULE && from->line_count) {
        list_lines(part, from, scripts, frames);
        frame = script_frames_intern(part->to, *frames, frame.kind);
    }
    uint32_t id = table_intern(&stacks->locations, &frame);
    struct location *to = table_row(&stacks->locations, id);
    if (!to->line_count && from->line_count) {
        list_lines(part, from, NULL, frames);
        stacks_name(stacks, to, frames, from->line_count);
    }
    return id;
}

static void merge_stacks(struct merge_part *part, const struct table *scripts)
{
    const struct stacks *from = &part->from->stacks;
    struct stacks *to = &part->to->stacks;
    AUTO_FREE uint32_t *locations = memory_resize(NULL, from->locations.count * sizeof *locations);
    for (size_t i = 0; i < from->locations.count; i++)
        locations[i] = merge_location(part, table_row(&from->locations, i), scripts);
    for (size_t i = 0; i < from->called_names.count; i++) {
        const struct called_name *called = table_row(&from->called_names, i);
        struct called_name *copy =
            table_intern_row(&to->called_names, (uint32_t[]){locations[called->location],
                                                             part_id(&part->modules, called->module)});
        copy->name = copy->name ?: part_text(part, called->name);
    }
    part->stacks = memory_resize(NULL, from->nodes.count * sizeof *part->stacks);
    part->is_cut = memory_resize(NULL, from->nodes.count);
    for (size_t i = 0; i < from->nodes.count; i++) {
        const struct stack_node *node = table_row(&from->nodes, i);
        part->is_cut[i] = node->caller != NO_STACK && part->is_cut[node->caller];
        part->stacks[i] = stacks_intern_node(
            to, (struct stack_node){part_stack(part, node->caller), locations[node->location]},
            &part->is_cut[i]);
    }
}

void merge_code(struct merge_part *part)
{
    const struct model *from = part->from;
    for (size_t i = 0; i < from->modules.count; i++) {
        merge_module(part, table_row(&from->modules, i));
        merge_machine_code(part, table_row(&from->modules, i));
    }
    CLEANUP(table_done) struct table scripts;
    table_init(&scripts, sizeof(const char *), sizeof(struct renamed_file));
    for (size_t i = 0; i < from->sources.files.count; i++)
        merge_source(part, table_row(&from->sources.files, i), &scripts);
    merge_stacks(part, &scripts);
}

struct build_order {
    struct model_module *module;
    unsigned first_build;
};

/* A file's time is in whole seconds, so two builds may tie. A run that loaded both knows their order. */
static int compare_builds(const void *a, const void *b)
{
    const struct build_order *left = a, *right = b;
    return strcmp(left->module->name, right->module->name) ?: COMPARE(left->module->built, right->module->built) ?: COMPARE(left->first_build, right->first_build) ?: strcmp(left->module->build_id, right->module->build_id) ?: strcmp(left->module->path, right->module->path);
}

void merge_number_builds(struct merger *merger)
{
    size_t count = merger->modules.count;
    AUTO_FREE struct build_order *order = memory_resize(NULL, count * sizeof *order);
    for (size_t i = 0; i < count; i++) {
        const struct known_module *known = table_row(&merger->modules, i);
        order[i] = (struct build_order){model_module(&merger->model, known->id), known->first_build};
    }
    memory_sort(order, count, sizeof *order, compare_builds);
    for (size_t i = 0; i < count; i++) {
        struct model_module *module = order[i].module, *before = i ? order[i - 1].module : NULL;
        module->build = 1;
        if (!before || before->name != module->name)
            continue;
        module->build = before->build + 1;
        if (!model_modules_are_rivals(module, before))
            continue;
        module->has_other_builds = before->has_other_builds = true;
        if (!module->watched || module->build <= order[i].first_build || module->build != 2)
            continue;
        AUTO_FREE char *note = text_format(
            "The recordings hold different builds of %s. Each has rows of its own, marked #1, #2 and so on.",
            module->name);
        model_add_warning(&merger->model, note);
    }
}
