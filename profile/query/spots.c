#include "profile/query/spots.h"

#include "base/memory.h"
#include "profile/model/sites.h"
#include "profile/query/stacks.h"

#include <string.h>

struct spot_row spot_of_line(struct model *model, uint32_t id)
{
    const struct line *line = query_line(model, id);
    const struct function *function = query_function(model, line->function);
    const struct model_module *module = model_module(model, function->module);
    const char *label = model->frames.functions[line->function].short_name;
    const char *file = line->file && *line->file && line->number ? line->file : NULL;
    AUTO_FREE char *place =
        file ? text_format("%s:%u", text_file_name(file), line->number) : text_copy(label);
    const char *text =
        file && module ? source_file_line(model_source(model, module->id, file), line->number) : NULL;
    return (struct spot_row){.is_known = true,
                             .function = line->function,
                             .module = function->module,
                             .function_name = function->name,
                             .label = label,
                             .module_name = module ? module->name : "",
                             .file = file,
                             .line = line->number,
                             .place = string_pool_add(&model->strings, place),
                             .text = string_pool_add(&model->strings, text ? text + strspn(text, " ") : "")};
}

struct spot_row spot_of_stack(struct model *model, uint32_t stack)
{
    if (stack == NO_STACK)
        return (struct spot_row){0};
    struct site site = site_of_stack(model, stack);
    struct spot_row spot = spot_of_line(model, site.line);
    spot.is_in_extension = site.is_in_extension;
    spot.called = site.is_innermost ? NULL : site.called;
    return spot;
}

char *spot_phrase(const struct spot_row *spot)
{
    if (spot->file)
        return text_format("in %s at %s", spot->label, spot->place);
    bool names_module = !*spot->module_name || text_starts_with(spot->label, spot->module_name);
    return names_module ? text_format("in %s", spot->label)
                        : text_format("in %s (%s)", spot->label, spot->module_name);
}
