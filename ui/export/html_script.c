#include "ui/export/html_script.h"

#include "base/memory.h"
#include "ui/export/html_ranks.h"
#include "ui/script_grids.h"

static json_t *row_for(const struct script_row *row)
{
    const struct script_times *times = &row->times;
    return OBJECT({"self", json_count(row->self_ns)},
                  {"times", json_pack("[ooooooo]", json_count(times->total_ns),
                                      json_count(times->interpreter_ns), json_count(times->extension_ns),
                                      json_count(times->library_ns), json_count(times->gc_ns),
                                      json_count(times->wait_ns), json_count(times->worker_ns))},
                  {"spread", html_spread_of(row->spread)}, {"place", json_text(row->place)},
                  {"name", json_text(row->function_name)}, {"path", json_text(row->file)},
                  {"line", json_count(row->line)}, {"text", json_text(row->text)});
}

json_t *html_script_tables(struct script_profile *script, struct model *model)
{
    json_t *lines = json_array(), *functions = json_array();
    script_add_text(script, model);
    for (size_t i = 0; i < script->line_count; i++)
        json_array_append_new(lines, row_for(&script->lines[i]));
    for (size_t i = 0; i < script->function_count; i++)
        json_array_append_new(functions, row_for(&script->functions[i]));
    AUTO_FREE char *summary = word_script_times(script->all);
    return OBJECT({"whole", json_count(script->whole_ns)}, {"summary", json_text(summary)}, {"lines", lines},
                  {"functions", functions});
}
