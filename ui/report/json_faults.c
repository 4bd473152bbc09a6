#include "ui/report/json_faults.h"

#include "base/text.h"
#include "profile/query/run.h"
#include "ui/report/json_ranks.h"

static json_t *fields_of(const struct spot_row *spot)
{
    const char *path = spot->is_known ? spot->file ?: "" : "";
    return OBJECT({"function", json_text(spot->is_known ? spot->function_name : "")},
                  {"module", json_text(spot->is_known ? spot->module_name : "")},
                  {"file", json_text(text_file_name(path))}, {"path", json_text(path)},
                  {"line", json_count(*path ? spot->line : 0)});
}

static json_t *spot_or_null(const struct spot_row *spot)
{
    return spot->is_known ? fields_of(spot) : json_null();
}

json_t *json_of_crash(const struct report *report)
{
    const struct crash_report *found = &report->profile.crash;
    const struct crash *crash = &found->crash;
    if (!crash->facts.signal)
        return json_null();
    json_t *stack = json_array();
    for (size_t i = 0; i < found->frame_count; i++)
        json_array_append_new(stack, fields_of(&found->frames[i]));
    json_t *object = OBJECT({"signal", json_integer(crash->facts.signal)}, {"tid", json_integer(crash->tid)},
                            {"cause", json_text(found->cause)}, {"entry", json_text(found->entry_name)},
                            {"in_call", json_boolean(crash->facts.is_in_call)},
                            {"survived", json_boolean(crash->facts.has_survived)});
    json_add_fields(object, json_of_process(report->model, crash->pid));
    json_add_fields(object, fields_of(&found->spot));
    json_add_fields(object, OBJECT({"script", spot_or_null(&found->script)}, {"text", json_text(found->text)},
                                   {"stack", stack}));
    return object;
}

json_t *json_of_problems(const struct report *report)
{
    const struct problem_list *problems = &report->profile.problems;
    if (!query_run(report->model).settings->check)
        return json_null();
    json_t *list = json_array();
    for (const struct problem_row *row = problems->rows; row < problems->rows + problems->count; row++) {
        enum problem_action action = row->problem.action;
        json_t *object = OBJECT({"kind", json_text(row->kind)}, {"entry", json_text(row->entry_name)});
        json_add_fields(object, fields_of(problem_main_spot(row)));
        json_add_fields(object, OBJECT({"count", json_count(row->problem.count)},
                                       {"access", json_text(action == ACTION_READ           ? "read"
                                                            : action <= ACTION_UNSEEN_WRITE ? "write"
                                                                                            : NULL)},
                                       {"caught_in_the_act", json_boolean(row->culprit.is_known)},
                                       {"allocated", spot_or_null(&row->allocated)},
                                       {"freed", spot_or_null(&row->freed)}, {"text", json_text(row->text)}));
        json_array_append_new(list, object);
    }
    return list;
}

json_t *json_of_coverage(const struct report *report)
{
    if (!query_run(report->model).settings->check)
        return json_null();
    const uint64_t *coverage = query_coverage(report->model);
    return OBJECT({"guarded_blocks", json_count(coverage[COVERAGE_GUARDED])},
                  {"canary_blocks", json_count(coverage[COVERAGE_CANARY_ONLY])},
                  {"unchecked_blocks", json_count(coverage[COVERAGE_UNCHECKED] + coverage[COVERAGE_OF_HOST])},
                  {"unwatched_blocks", json_count(coverage[COVERAGE_UNWATCHED])},
                  {"unwatched_frees", json_count(coverage[COVERAGE_UNSEALED])},
                  {"compared_arguments", json_count(coverage[COVERAGE_INPUTS])},
                  {"skipped_arguments", json_count(coverage[COVERAGE_SKIPPED_INPUTS])},
                  {"unwatched_arguments", json_count(coverage[COVERAGE_UNWATCHED_INPUTS])},
                  {"watchpoints", json_boolean(!coverage[COVERAGE_NO_WATCHPOINTS])});
}
