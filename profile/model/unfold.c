#include "profile/model/unfold.h"

#include "base/memory.h"
#include "symbols/demangle.h"

#include <stdlib.h>
#include <string.h>

static bool is_system_path(const char *path)
{
    return text_starts_with(path, "/usr/include/") || text_starts_with(path, "/usr/lib") ||
           text_starts_with(path, "/lib") || strstr(path, "/include/c++/") || strstr(path, "/lib/gcc/") ||
           hosts_recognise(NAME_OF_LIBRARY_HEADER, path);
}

static bool is_users_module(const struct model *model, const struct model_module *module)
{
    return module && (model->has_watched ? module->watched
                                         : !module->is_part_of_host && *module->path == '/' &&
                                               !is_system_path(module->path));
}

static void learn_new_functions(struct model *model)
{
    struct frames *frames = &model->frames;
    while (frames->function_count < model->stacks.functions.count) {
        const struct function *function = table_row(&model->stacks.functions, frames->function_count);
        AUTO_FREE char *name = demangle_shorten(function->name);
        AUTO_FREE char *label = text_format("%s%s", name, function->inlined ? " (inlined)" : "");
        const struct model_module *module = model_module(model, function->module);
        *APPEND(frames->functions, frames->function_count) = (struct function_facts){
            string_pool_add(&model->strings, name), string_pool_add(&model->strings, label),
            table_find(&model->modules, &function->module),
            module ? activity_of_function(function->name, module->path, module->is_part_of_host)
                   : ACTIVITY_OTHER};
    }
}

static uint32_t intern_place(struct model *model, const struct line *line, const struct model_module *module)
{
    if (!line->file || !module)
        return NONE;
    struct table *places = &model->frames.places;
    size_t known = places->count;
    uint32_t id = table_intern(
        places, &(struct place){.file = line->file, .number = line->number, .module = module->id});
    if (id == known)
        ((struct place *)table_row(places, id))->is_users =
            is_users_module(model, module) && !is_system_path(line->file);
    return id;
}

static uint32_t intern_path(struct frames *frames, uint32_t caller, const struct frame *frame)
{
    size_t known = frames->paths.count;
    uint32_t id = table_intern(&frames->paths, (uint32_t[]){caller, frame->function});
    if (id == known) {
        uint32_t *first = caller == NONE ? &frames->first_root
                                         : &((struct path *)table_row(&frames->paths, caller))->first_callee;
        *(struct path *)table_row(&frames->paths, id) =
            (struct path){caller, frame->function, NONE, *first, frame->kind};
        *first = id;
    }
    return id;
}

static uint8_t find_firsts(const struct frames *frames, const struct frame *frame)
{
    uint8_t firsts = FIRST_OF_FUNCTION | FIRST_OF_LINE | FIRST_OF_PLACE | FIRST_OF_CALL;
    for (uint32_t id = frame->caller; id != NONE && firsts;) {
        const struct frame *outer = frames_at(frames, id);
        id = outer->caller;
        if (outer->place == frame->place)
            firsts &= ~FIRST_OF_PLACE;
        if (outer->function != frame->function)
            continue;
        firsts &= ~(FIRST_OF_FUNCTION | (outer->line == frame->line ? FIRST_OF_LINE : 0));
        if (id != NONE && frames_at(frames, id)->function == frames_at(frames, frame->caller)->function)
            firsts &= ~FIRST_OF_CALL;
    }
    return firsts;
}

static void describe(struct model *model, struct frame *frame)
{
    static const struct frame outside = {
        .path = NONE, .charged = NONE, .watched = NONE, .kind = CODE_LIBRARY};
    struct frames *frames = &model->frames;
    const struct frame *caller = frame->caller == NONE ? &outside : frames_at(frames, frame->caller);
    const struct line *line = table_row(&model->stacks.lines, frame->line);
    uint32_t module_row = frames->functions[line->function].module_row;
    const struct model_module *module = module_row == NONE ? NULL : table_row(&model->modules, module_row);
    bool watched = module && module->watched;

    frame->function = line->function;
    frame->place = intern_place(model, line, module);
    frame->kind = is_users_module(model, module)                                     ? CODE_OWN
                  : caller->kind == CODE_HOST || (module && module->is_part_of_host) ? CODE_HOST
                                                                                     : CODE_LIBRARY;
    frame->activity = frame->kind == CODE_OWN
                          ? ACTIVITY_OTHER
                          : activity_below(caller->activity, frames->functions[line->function].activity);
    frame->path = intern_path(frames, caller->path, frame);
    frame->watched = watched ? module_row : caller->watched;
    frame->flags = find_firsts(frames, frame) |
                   (watched ? (line->file ? 0 : WATCHED_HAS_NO_LINE) : caller->flags & WATCHED_HAS_NO_LINE);
    frame->charged = caller->charged;
    if (frame->place != NONE && frames_place(frames, frame->place)->is_users)
        frame->charged = frame->place;
    /* Time in an extension with no lines must not land on a line of another that called back. */
    else if (watched && module_row != caller->watched && caller->kind == CODE_HOST)
        frame->charged = NONE;
}

static uint32_t unfold(struct model *model, uint32_t caller, const struct stack_node *node)
{
    struct table *table = &model->frames.frames;
    size_t count;
    const uint32_t *lines = model_lines_of(model, node, &count);
    learn_new_functions(model);
    while (count--) {
        size_t known = table->count;
        caller = table_intern(table, (uint32_t[]){caller, lines[count]});
        if (caller == known)
            describe(model, table_row(table, caller));
    }
    return caller;
}

uint32_t frames_of_stack(struct model *model, uint32_t stack)
{
    struct frames *frames = &model->frames;
    if (stack == NO_STACK)
        return NONE;
    while (frames->node_count <= stack)
        APPEND(frames->of_node, frames->node_count);
    if (frames->of_node[stack])
        return frames->of_node[stack] - 1;

    AUTO_FREE uint32_t *unknown = NULL;
    size_t count = 0;
    for (; stack != NO_STACK && !frames->of_node[stack];
         stack = ((const struct stack_node *)table_row(&model->stacks.nodes, stack))->caller)
        *APPEND(unknown, count) = stack;
    uint32_t frame = stack == NO_STACK ? NONE : frames->of_node[stack] - 1;
    while (count--) {
        frame = unfold(model, frame, table_row(&model->stacks.nodes, unknown[count]));
        frames->of_node[unknown[count]] = frame + 1;
    }
    return frame;
}

const char *frames_via_label(struct model *model, uint32_t id)
{
    struct place *place = table_row(&model->frames.places, id);
    const struct model_module *module = model_module(model, place->module);
    if (!place->label || place->label_has_build != module->has_other_builds) {
        AUTO_FREE char *label = text_format("via %s:%u", text_file_name(place->file), place->number);
        place->label = model_label_with_build(model, place->module, string_pool_add(&model->strings, label));
        place->label_has_build = module->has_other_builds;
    }
    return place->label;
}

const char *frames_place_label(struct model *model, uint32_t id)
{
    return id == NONE ? "" : frames_via_label(model, id) + strlen("via ");
}
