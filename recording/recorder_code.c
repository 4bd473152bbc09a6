#include "recording/recorder_code.h"

#include "base/memory.h"
#include "profile/model/ownership.h"

#include <string.h>

/* Once this many bytes of machine code are recorded, further functions have no assembly in the recording. */
enum {
    MOST_CODE = 32 << 20
};

static struct value file_id(struct recorder *recorder, const char *path)
{
    size_t known = recorder->files.count;
    uint32_t id = path ? table_intern(&recorder->files, &path) : 0;
    if (path && id == known)
        RUN(&recorder->database, "INSERT INTO files VALUES (?, ?)", NUMBER(id), TEXT(path));
    return NUMBER_IF(path, id);
}

/* Python's imports alone run hundreds of installed scripts, which would be most of a recording. */
static bool wants_text_of(const struct model *model, uint32_t module, const char *path)
{
    const struct host *host = module == SCRIPT_MODULE ? model_host_of_script(model, path) : NULL;
    return !host || !host->has_busy_packages ||
           owner_of_source(model, model_module(model, module), path) == OWNER_USER;
}

/* Returns the source file's id. Also writes its text, the first time that the module refers to it. */
static struct value source_id(struct recorder *recorder, struct model *model, uint32_t module,
                              const char *path)
{
    struct value id = file_id(recorder, path);
    size_t known = recorder->sources.count;
    if (!path || !model_module(model, module) ||
        table_intern(&recorder->sources, (uint32_t[]){module, (uint32_t)id.number}) != known ||
        !wants_text_of(model, module, path))
        return id;
    const struct source_file *source = model_source(model, module, path);
    AUTO_FREE char *text = source->text ? source_file_join_lines(source) : NULL;
    if (text)
        RUN(&recorder->database, "INSERT INTO sources VALUES (?, ?, ?, ?)", NUMBER(module), id,
            NUMBER(source->is_newer), TEXT(text));
    return id;
}

/* OpenMP's waits are recognised by their machine code. */
static bool wants_code_of(const struct recorder *recorder, const struct model_module *module)
{
    return module && recorder->code_size < MOST_CODE &&
           (!recorder->omits_library_code || module->is_own ||
            activities_of_module(module->name) & ACTIVITY_OPENMP);
}

static void write_machine_code(struct recorder *recorder, struct model *model, struct event_frame frame)
{
    const struct machine_code *code = wants_code_of(recorder, model_module(model, frame.module))
                                          ? model_code_at(model, frame.module, frame.address)
                                          : NULL;
    size_t known = recorder->blocks.count;
    if (!code || table_intern(&recorder->blocks, &code) != known)
        return;
    size_t size = code->range.end - code->range.start;
    recorder->code_size += size;
    RUN(&recorder->database, "INSERT INTO code VALUES (?, ?, ?, ?, ?)", NUMBER(known), NUMBER(frame.module),
        NUMBER(code->range.start), TEXT(code->name), BYTES(code->bytes, size));
    for (const struct code_mark *mark = code->marks; mark < code->marks + code->mark_count; mark++) {
        struct value file = source_id(recorder, model, frame.module, mark->file);
        RUN(&recorder->database, "INSERT INTO code_marks VALUES (?, ?, ?, ?, ?)", NUMBER(known),
            NUMBER(mark->address), file, NUMBER(mark->line), TEXT(mark->target));
    }
}

static bool write_names(struct recorder *recorder, struct model *model, uint32_t id)
{
    const struct stacks *stacks = &model->stacks;
    const struct location *location = table_row(&stacks->locations, id);
    for (uint32_t depth = 0; depth < location->line_count; depth++) {
        const struct line *line =
            table_row(&stacks->lines, stacks->location_lines[location->first_line + depth]);
        struct value file = source_id(recorder, model, location->frame.module, line->file);
        RUN(&recorder->database, "INSERT INTO location_lines VALUES (?, ?, ?, ?, ?)", NUMBER(id),
            NUMBER(depth), NUMBER(line->function), file, NUMBER_IF(line->file, line->number));
    }
    if (location->line_count)
        write_machine_code(recorder, model, location->frame);
    return location->line_count;
}

void recorder_add_code(struct recorder *recorder, struct model *model)
{
    struct database *database = &recorder->database;
    const struct stacks *stacks = &model->stacks;
    for (size_t id = recorder->function_count; id < stacks->functions.count; id++) {
        const struct function *function = table_row(&stacks->functions, id);
        struct value file = file_id(recorder, function->file);
        RUN(database, "INSERT INTO functions VALUES (?, ?, ?, ?, ?, ?)", NUMBER(id),
            NUMBER_IF(function->module, function->module), TEXT(function->name), file,
            NUMBER(function->inlined), NUMBER(function->unoptimized));
    }
    for (size_t id = recorder->location_count; id < stacks->locations.count; id++) {
        const struct event_frame *frame = table_row(&stacks->locations, id);
        RUN(database, "INSERT INTO locations VALUES (?, ?, ?, ?)", NUMBER(id),
            NUMBER_IF(frame->module, frame->module), NUMBER(frame->address), NUMBER(frame->kind));
        *APPEND(recorder->unnamed, recorder->unnamed_count) = (uint32_t)id;
    }
    for (size_t id = recorder->node_count; id < stacks->nodes.count; id++) {
        const struct stack_node *node = table_row(&stacks->nodes, id);
        RUN(database, "INSERT INTO stacks VALUES (?, ?, ?)", NUMBER(id),
            NUMBER_IF(node->caller != NO_STACK, node->caller), NUMBER(node->location));
    }
    for (; recorder->called_name_count < stacks->called_names.count; recorder->called_name_count++) {
        const struct called_name *called = table_row(&stacks->called_names, recorder->called_name_count);
        if (called->name)
            RUN(database, "INSERT INTO called_names VALUES (?, ?, ?)", NUMBER(called->location),
                NUMBER(called->module), TEXT(called->name));
    }
    recorder->function_count = stacks->functions.count;
    recorder->location_count = stacks->locations.count;
    recorder->node_count = stacks->nodes.count;

    size_t kept = 0;
    for (size_t i = 0; i < recorder->unnamed_count; i++)
        if (!write_names(recorder, model, recorder->unnamed[i]))
            recorder->unnamed[kept++] = recorder->unnamed[i];
    recorder->unnamed_count = kept;
}
