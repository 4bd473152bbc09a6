#include "profile/model/frame_tree.h"

#include "base/memory.h"
#include "profile/model/ownership.h"
#include "profile/model/sharing.h"
#include "symbols/demangle.h"
#include "symbols/libraries.h"

#include <stdlib.h>
#include <string.h>

/* Compilers move the body of a parallel region into a function of its own. */
static char *label_of(const struct function *function, const char *short_name, enum owner owner)
{
    if (text_starts_with(short_name, ".omp_outlined."))
        return text_copy("OpenMP region");
    const char *region = strstr(short_name, "._omp_fn.");
    if (region)
        return text_format("%.*s (OpenMP region %s)", (int)(region - short_name), short_name,
                           region + strlen("._omp_fn."));
    return text_format("%s%s", short_name,
                       function->inlined        ? " (inlined)"
                       : owner == OWNER_WRAPPER ? " (wrapper)"
                                                : "");
}

/* Debug information has no qualified name for a template that is given a lambda. */
static char *bare_name_of(const struct function *function)
{
    AUTO_FREE char *bare = demangle_bare(function->name);
    bool lacks_std = function->file && strstr(function->file, "/include/c++/") && !strstr(bare, "::");
    return text_format("%s%s", lacks_std ? "std::" : "", bare);
}

static void find_wrapped_line(struct model *model, const struct function *wrapper,
                              struct function_facts *facts)
{
    if (!model->host || !model->host->line_wrapped_by || wrapper->module == SCRIPT_MODULE)
        return;
    if (wrapper->file)
        model_source(model, wrapper->module, wrapper->file);
    for (size_t i = 0; i < model->sources.files.count && !facts->wrapped_line; i++) {
        const struct source_file *source = table_row(&model->sources.files, i);
        facts->wrapped_file = source->key.path;
        if (source->key.module == wrapper->module)
            facts->wrapped_line =
                model->host->line_wrapped_by(facts->bare_name, source->lines, source->line_count);
    }
}

void frame_tree_learn_functions(struct model *model)
{
    struct frames *frames = &model->frames;
    while (frames->function_count < model->stacks.functions.count) {
        const struct function *function = table_row(&model->stacks.functions, frames->function_count);
        const struct model_module *module = model_module(model, function->module);
        bool is_script = function->module == SCRIPT_MODULE;
        AUTO_FREE char *written = is_script ? text_copy(function->name)
                                  : module  ? hosts_name_in_source(function->name, module->path)
                                            : NULL;
        AUTO_FREE char *name = written ? text_copy(written) : demangle_shorten(function->name);
        AUTO_FREE char *bare = written ? text_copy(written) : bare_name_of(function);
        bool is_stub = text_ends_with(function->name, "@plt");
        enum owner owner = is_stub ? OWNER_LIBRARY : owner_of_function(model, module, bare, function->file);
        AUTO_FREE char *label =
            label_of(function, owner == OWNER_PACKAGE && !demangle_is_address(bare) ? bare : name, owner);
        *APPEND(frames->functions, frames->function_count) = (struct function_facts){
            .short_name = string_pool_add(&model->strings, name),
            .label = string_pool_add(&model->strings, label),
            .bare_name = string_pool_add(&model->strings, bare),
            .module_row = table_find(&model->modules, &function->module),
            .activities = module && !is_script
                              ? activities_of_function(bare, module->path, module->is_part_of_host)
                              : 0,
            .owner = owner,
            .is_slight = is_stub || (function->inlined && owner == OWNER_LIBRARY &&
                                     library_function_is_slight(bare, function->file)),
            .is_nameless = demangle_is_address(function->name)};
        if (owner == OWNER_WRAPPER)
            find_wrapped_line(model, function, &frames->functions[frames->function_count - 1]);
    }
}

static uint32_t intern_place(struct model *model, const struct line *line, const struct model_module *module,
                             const struct function_facts *facts)
{
    if (!line->file || !module)
        return NONE;
    const struct file_facts *file = sharing_file(model, module->id, line->file);
    struct table *places = &model->frames.places;
    size_t known = places->count;
    uint32_t id = table_intern(
        places,
        &(struct place){.file = file->shared_path, .number = line->number, .module = file->shared_module});
    if (id == known)
        ((struct place *)table_row(places, id))->owner = facts->owner == OWNER_WRAPPER && !facts->wrapped_line
                                                             ? MIN(file->owner, OWNER_WRAPPER)
                                                             : file->owner;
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

/* An installed package's line is charged only where no line of the user's leads to it. */
static uint32_t place_to_charge(const struct frames *frames, const struct frame *frame,
                                const struct frame *caller)
{
    const struct place *own = frame->place == NONE ? NULL : frames_place(frames, frame->place),
                       *outer = caller->charged == NONE ? NULL : frames_place(frames, caller->charged);
    /* Time in an extension with no lines must not land on a line of another that called back. */
    if (outer && outer->module != SCRIPT_MODULE && frame->watched != caller->watched &&
        caller->kind == CODE_HOST)
        outer = NULL;
    if (own && place_is_of_interest(own) && (!outer || own->owner >= outer->owner))
        return frame->place;
    return outer ? caller->charged : NONE;
}

static void describe(struct model *model, struct frame *frame)
{
    static const struct frame outside = {
        .path = NONE, .charged = NONE, .watched = NONE, .kind = CODE_LIBRARY};
    struct frames *frames = &model->frames;
    const struct frame *caller = frame->caller == NONE ? &outside : frames_at(frames, frame->caller);
    const struct line *line = table_row(&model->stacks.lines, frame->line);
    const struct function *function = table_row(&model->stacks.functions, line->function);
    const struct function_facts *facts = &frames->functions[line->function];
    const struct model_module *module =
        facts->module_row == NONE ? NULL : table_row(&model->modules, facts->module_row);
    bool watched = module && module->watched, is_script = function->module == SCRIPT_MODULE;

    frame->function = line->function;
    frame->place = intern_place(model, line, module, facts);
    /* A function that the compiler made, such as a parallel region, has lines but no file. */
    frame->owner =
        !function->file && frame->place != NONE ? frames_place(frames, frame->place)->owner : facts->owner;
    bool is_slight = frame->owner == OWNER_LIBRARY && caller != &outside &&
                     (caller->flags & IS_SLIGHT ? function->inlined || facts->is_slight
                                                : facts->is_slight && caller->owner != OWNER_LIBRARY);
    frame->kind = is_slight                                     ? caller->kind
                  : frame->owner != OWNER_LIBRARY && !is_script ? CODE_OWN
                  : (caller->kind == CODE_HOST && !watched) || (module && module->is_part_of_host)
                      ? CODE_HOST
                      : CODE_LIBRARY;
    frame->path = intern_path(frames, caller->path, frame);
    frame->watched = watched ? facts->module_row : caller->watched;
    frame->flags = find_firsts(frames, frame) | (is_slight ? IS_SLIGHT : 0) |
                   (frame->owner != OWNER_LIBRARY && !facts->is_nameless ? HAS_KNOWN_ORIGIN
                                                                         : caller->flags & HAS_KNOWN_ORIGIN) |
                   (watched ? (line->file ? 0 : WATCHED_HAS_NO_LINE) : caller->flags & WATCHED_HAS_NO_LINE);
    if (frame->owner == OWNER_LIBRARY ? caller->flags & IS_FOR_WRAPPER : frame->owner == OWNER_WRAPPER)
        frame->flags |= IS_FOR_WRAPPER;
    frame->charged = place_to_charge(frames, frame, caller);
}

uint32_t frame_tree_add(struct model *model, uint32_t caller, uint32_t line)
{
    uint32_t function = ((const struct line *)table_row(&model->stacks.lines, line))->function;
    const struct function_facts *facts = &model->frames.functions[function];
    if (facts->wrapped_line)
        line = table_intern(&model->stacks.lines,
                            &(struct line){facts->wrapped_file, facts->wrapped_line, function});
    struct table *table = &model->frames.frames;
    size_t known = table->count;
    uint32_t id = table_intern(table, (uint32_t[]){caller, line});
    if (id == known)
        describe(model, table_row(table, id));
    return id;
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
