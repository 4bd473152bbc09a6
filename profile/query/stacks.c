#include "profile/query/stacks.h"

#include "profile/model/sharing.h"

struct id_counts query_id_counts(const struct model *model)
{
    return (struct id_counts){model->stacks.functions.count, model->stacks.locations.count,
                              model->frames.paths.count, model->threads.count, model->frames.function_count};
}

const struct function *query_function(const struct model *model, uint32_t id)
{
    return table_row(&model->stacks.functions, id);
}

const struct line *query_line(const struct model *model, uint32_t id)
{
    return table_row(&model->stacks.lines, id);
}

const struct place *query_place(const struct model *model, uint32_t id)
{
    return frames_place(&model->frames, id);
}

uint32_t query_place_of_line(struct model *model, uint32_t module, const char *file, unsigned number)
{
    const struct file_facts *shared = model_module(model, module) ? sharing_file(model, module, file) : NULL;
    return shared ? table_find(&model->frames.places, &(struct place){.file = shared->shared_path,
                                                                      .number = number,
                                                                      .module = shared->shared_module})
                  : NONE;
}

const char *query_function_label(const struct model *model, uint32_t id)
{
    return id < model->frames.function_count ? model->frames.functions[id].label
                                             : query_function(model, id)->name;
}

uint32_t query_function_of_entry(struct model *model, const struct model_entry *entry)
{
    return model_function_of_entry(model, entry);
}

const struct frame *query_frame(const struct model *model, uint32_t id)
{
    return frames_at(&model->frames, id);
}

const struct path *query_path(const struct model *model, uint32_t id)
{
    return frames_path(&model->frames, id);
}

uint32_t query_first_root_path(const struct model *model)
{
    return model->frames.first_root;
}

unsigned query_frames_revision(const struct model *model)
{
    return model->frames.revision;
}

const struct stack_node *query_stack_node(const struct model *model, uint32_t id)
{
    return table_row(&model->stacks.nodes, id);
}

const struct location *query_location(const struct model *model, uint32_t id)
{
    return table_row(&model->stacks.locations, id);
}

const struct line *query_location_line(const struct model *model, const struct location *location,
                                       size_t level)
{
    return query_line(model, model->stacks.location_lines[location->first_line + level]);
}
