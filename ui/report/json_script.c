#include "ui/report/json_script.h"

#include "base/text.h"
#include "ui/report/json_ranks.h"

static json_t *object_for(const struct script_row *row)
{
    const struct script_times *times = &row->times;
    return OBJECT(
        {"file", json_text(text_file_name(row->file ?: ""))}, {"path", json_text(row->file ?: "")},
        {"own", json_boolean(row->is_own)}, {"total_s", json_seconds(times->total_ns)},
        {"self_s", json_seconds(row->self_ns)}, {"interpreter_s", json_seconds(times->interpreter_ns)},
        {"extension_s", json_seconds(times->extension_ns)}, {"library_s", json_seconds(times->library_ns)},
        {"gc_s", json_seconds(times->gc_ns)}, {"wait_s", json_seconds(times->wait_ns)},
        {"gil_s", json_seconds(times->locked_out_ns)}, {"worker_s", json_seconds(times->worker_ns)});
}

json_t *json_of_script_lines(const struct script_profile *script)
{
    json_t *list = json_array();
    for (const struct script_row *row = script->lines; row < script->lines + script->line_count; row++) {
        json_t *object = OBJECT({"line", json_count(row->line)}, {"function", json_text(row->function_name)});
        json_add_fields(object, object_for(row));
        json_object_set_new(object, "ranks", json_of_spread(row->spread));
        json_array_append_new(list, object);
    }
    return list;
}

json_t *json_of_script_functions(const struct script_profile *script)
{
    json_t *list = json_array();
    for (const struct script_row *row = script->functions; row < script->functions + script->function_count;
         row++) {
        json_t *object = OBJECT({"name", json_text(row->function_name)},
                                {"package", json_text(row->file ? "" : row->place)});
        json_add_fields(object, object_for(row));
        json_array_append_new(list, object);
    }
    return list;
}
