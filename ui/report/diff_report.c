#include "ui/report/diff_report.h"

#include "base/memory.h"
#include "profile/query/modules.h"
#include "profile/query/run.h"
#include "ui/diff_grids.h"
#include "ui/report/json.h"
#include "ui/report/text_page.h"
#include "ui/wording.h"

enum {
    MOST_ENTRIES = 40,
    MOST_FUNCTIONS = 25,
    MOST_SCRIPT_ROWS = 10,
    MOST_CAVEATS = 10
};

static void compare(struct diff *diff, const struct comparison *comparison, bool is_folded)
{
    struct diff_side sides[2];
    for (int side = BEFORE; side <= AFTER; side++) {
        const struct report *report = comparison->reports[side];
        sides[side] = (struct diff_side){report->model, is_folded ? &report->folded : &report->profile, NULL};
    }
    diff_init(diff, sides);
}

static const struct {
    enum gpu_sum_kind kind;
    const char *title, *field;
} gpu_lists[] = {{SUM_KERNEL, "GPU: Kernels", "kernels"},
                 {SUM_COPY, "GPU: Copies", "copies"},
                 {SUM_API, "GPU: API calls", "api"}};

static struct diff_row *compare_gpu(const struct comparison *comparison, enum gpu_sum_kind kind,
                                    size_t *count)
{
    return diff_of_gpu((struct gpu_list[]){comparison->reports[BEFORE]->profile.gpu.lists[kind],
                                           comparison->reports[AFTER]->profile.gpu.lists[kind]},
                       count);
}

/* Returns no rows unless both have a heap profile. */
static struct diff_row *compare_heaps(const struct comparison *comparison, size_t *count)
{
    struct report *const *reports = comparison->reports;
    *count = 0;
    return query_run(reports[BEFORE]->model).settings->heap && query_run(reports[AFTER]->model).settings->heap
               ? diff_of_heap(
                     (struct heap_profile[]){reports[BEFORE]->profile.heap, reports[AFTER]->profile.heap},
                     count)
               : NULL;
}

/* With --callers alone, a script has only the time of its calls, which is not comparable to the rest. */
static struct diff_row *compare_scripts(const struct comparison *comparison, bool by_lines, size_t *count)
{
    const struct profile *profiles[2];
    *count = 0;
    for (int side = BEFORE; side <= AFTER; side++) {
        struct report *report = comparison->reports[side];
        if (!query_run(report->model).has_script_samples)
            return NULL;
        script_add_text(&report->shown->script, report->model);
        profiles[side] = report->shown;
    }
    return diff_of_scripts(profiles, by_lines, count);
}

static void write_script_changes(const struct text_page *page, const struct comparison *comparison,
                                 bool by_lines)
{
    size_t count;
    AUTO_FREE struct diff_row *rows = compare_scripts(comparison, by_lines, &count);
    AUTO_FREE struct shown_change *shown =
        diff_show(rows, count, query_strings(comparison->reports[AFTER]->model));
    text_page_grid(page,
                   by_lines ? "Script lines, by their total time" : "Script functions, by their total time",
                   by_lines ? &script_line_change_grid : &script_function_change_grid, shown, count,
                   MOST_SCRIPT_ROWS, 0);
}

/* Lists why the two may not be comparable, and returns how many reasons there are. */
static size_t find_caveats(const struct comparison *comparison, const struct diff *diff,
                           char *caveats[MOST_CAVEATS])
{
    size_t count = 0;
    for (int side = BEFORE; side <= AFTER; side++) {
        const struct report *report = comparison->reports[side];
        const char *path = comparison->paths[side];
        if (!report->profile.function_count &&
            (report->profile.entry_count || !query_run(report->model).has_script_samples))
            caveats[count++] =
                text_format("%s has no samples in scope, so its functions cannot be compared.", path);
        struct run_facts run = query_run(report->model);
        if (run.is_cut_short || run.lost_samples)
            caveats[count++] =
                text_format("%s is unfinished or has lost samples, so its times are too low.", path);
        caveats[count] = diff_word_shortage(diff->entries, diff->entry_count, &diff->runs[side], side, path);
        count += caveats[count] != NULL;
    }
    caveats[count] = diff_word_speed(diff->entries, diff->entry_count, comparison->paths[AFTER]);
    count += caveats[count] != NULL;
    if (comparison->reports[BEFORE]->profile.everything_in_scope !=
        comparison->reports[AFTER]->profile.everything_in_scope)
        caveats[count++] = text_copy("Only one of the two covers all code, as with --all.");
    if (query_run(comparison->reports[BEFORE]->model).settings->heap !=
        query_run(comparison->reports[AFTER]->model).settings->heap)
        caveats[count++] = text_copy("Only one of the two was run with --heap, which slows allocation.");
    if (query_run(comparison->reports[BEFORE]->model).has_script_samples !=
        query_run(comparison->reports[AFTER]->model).has_script_samples)
        caveats[count++] =
            text_copy("Only one of the two has samples of its scripts, so those are not compared.");
    return count;
}

void comparison_write_text(const struct comparison *comparison, FILE *stream)
{
    CLEANUP(diff_done) struct diff diff;
    compare(&diff, comparison, comparison->reports[AFTER]->shown->is_folded);
    const struct text_page page = text_page_for(stream);
    for (int side = BEFORE; side <= AFTER; side++) {
        const struct report *report = comparison->reports[side];
        AUTO_FREE char *split = word_time_split(&report->profile, report->model);
        AUTO_FREE char *line = text_format("%s: %s wall, %s", comparison->paths[side],
                                           word_duration(report->profile.wall_ns).text, split);
        text_page_prose(&page, side == BEFORE ? "Before  " : "After   ", "        ", line);
    }
    struct string_pool *strings = query_strings(comparison->reports[AFTER]->model);
    AUTO_FREE struct shown_change *entries = diff_show(diff.entries, diff.entry_count, strings);
    AUTO_FREE struct shown_change *functions = diff_show(diff.functions, diff.function_count, strings);
    text_page_grid(&page, "Entries", &entry_change_grid, entries, diff.entry_count, MOST_ENTRIES, 0);
    text_page_grid(&page, "Functions, by their own CPU time", &function_change_grid, functions,
                   diff.function_count, MOST_FUNCTIONS, 0);
    write_script_changes(&page, comparison, true);
    write_script_changes(&page, comparison, false);
    size_t site_count;
    AUTO_FREE struct diff_row *sites = compare_heaps(comparison, &site_count);
    AUTO_FREE struct shown_change *shown_sites = diff_show(sites, site_count, strings);
    text_page_grid(&page, "Heap", &heap_change_grid, shown_sites, site_count, MOST_FUNCTIONS, 0);

    for (size_t i = 0, count; i < COUNT_OF(gpu_lists); i++) {
        AUTO_FREE struct diff_row *rows = compare_gpu(comparison, gpu_lists[i].kind, &count);
        AUTO_FREE struct shown_change *shown = diff_show(rows, count, strings);
        text_page_grid(&page, gpu_lists[i].title, &gpu_change_grid, shown, count, MOST_FUNCTIONS, 0);
    }

    fputc('\n', stream);
    text_page_prose(&page, "", "", diff_noise_legend);
    char *caveats[MOST_CAVEATS];
    for (size_t i = 0, count = find_caveats(comparison, &diff, caveats); i < count; i++) {
        AUTO_FREE char *caveat = caveats[i];
        text_page_prose(&page, "", "", caveat);
    }
}

static json_t *changes_of(const struct diff_row *rows, size_t count, const char *owner, bool are_counted)
{
    json_t *list = json_array();
    for (const struct diff_row *row = rows; row < rows + count; row++) {
        json_t *object =
            OBJECT({"name", json_text(row->name)}, {owner, json_text(row->module)},
                   {"before_s", json_seconds(row->ns[BEFORE])}, {"after_s", json_seconds(row->ns[AFTER])},
                   {"within_noise", json_boolean(row->is_noise)});
        if (are_counted)
            json_add_fields(object, OBJECT({"before_calls", json_count(row->calls[BEFORE])},
                                           {"after_calls", json_count(row->calls[AFTER])},
                                           {"before_per_call_s", json_seconds(row->per_call_ns[BEFORE])},
                                           {"after_per_call_s", json_seconds(row->per_call_ns[AFTER])},
                                           {"per_call_within_noise", json_boolean(row->per_call_is_noise)}));
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *entry_changes_of(const struct diff *diff)
{
    json_t *list = changes_of(diff->entries, diff->entry_count, "module", true);
    for (size_t i = 0; i < diff->entry_count; i++) {
        const struct diff_row *row = &diff->entries[i];
        json_add_fields(
            json_array_get(list, i),
            OBJECT({"before_cpu_s",
                    diff->runs[BEFORE].is_sampled ? json_seconds(row->evidence[BEFORE].cpu_ns) : json_null()},
                   {"after_cpu_s",
                    diff->runs[AFTER].is_sampled ? json_seconds(row->evidence[AFTER].cpu_ns) : json_null()},
                   {"cpu_within_noise", row->is_unsampled ? json_null() : json_boolean(row->cpu_is_noise)}));
    }
    return list;
}

static json_t *script_changes_of(const struct comparison *comparison, bool by_lines)
{
    size_t count;
    AUTO_FREE struct diff_row *rows = compare_scripts(comparison, by_lines, &count);
    json_t *list = changes_of(rows, count, "module", false);
    for (size_t i = 0; by_lines && i < count; i++)
        json_add_fields(json_array_get(list, i),
                        OBJECT({"name", json_text(rows[i].label)}, {"source", json_text(rows[i].name)},
                               {"before_line", json_text(rows[i].places[BEFORE])},
                               {"after_line", json_text(rows[i].places[AFTER])}));
    return list;
}

static json_t *heap_changes_of(const struct comparison *comparison)
{
    size_t count;
    AUTO_FREE struct diff_row *rows = compare_heaps(comparison, &count);
    json_t *list = json_array();
    for (const struct diff_row *row = rows; row < rows + count; row++)
        json_array_append_new(list, OBJECT({"name", json_text(row->name)}, {"module", json_text(row->module)},
                                           {"before_bytes", json_count(row->ns[BEFORE])},
                                           {"after_bytes", json_count(row->ns[AFTER])},
                                           {"before_live_bytes", json_count(row->per_call_ns[BEFORE])},
                                           {"after_live_bytes", json_count(row->per_call_ns[AFTER])},
                                           {"before_allocations", json_count(row->calls[BEFORE])},
                                           {"after_allocations", json_count(row->calls[AFTER])}));
    return list;
}

void comparison_write_json(const struct comparison *comparison, FILE *stream)
{
    CLEANUP(diff_done) struct diff diff;
    CLEANUP(diff_done) struct diff folded;
    compare(&diff, comparison, false);
    compare(&folded, comparison, true);
    json_t *gpu = json_object(), *warnings = json_array();
    for (size_t i = 0, count; i < COUNT_OF(gpu_lists); i++) {
        AUTO_FREE struct diff_row *rows = compare_gpu(comparison, gpu_lists[i].kind, &count);
        json_object_set_new(gpu, gpu_lists[i].field, changes_of(rows, count, "entry", true));
    }
    char *caveats[MOST_CAVEATS];
    for (size_t i = 0, count = find_caveats(comparison, &diff, caveats); i < count; i++) {
        AUTO_FREE char *caveat = caveats[i];
        json_array_append_new(warnings, json_text(caveat));
    }
    json_write(OBJECT({"format", json_text("mextop-diff")}, {"version", json_count(1)},
                      {"entries", entry_changes_of(&diff)},
                      {"hotspots", changes_of(folded.functions, folded.function_count, "module", false)},
                      {"functions", changes_of(diff.functions, diff.function_count, "module", false)},
                      {"script", script_changes_of(comparison, true)},
                      {"script_functions", script_changes_of(comparison, false)}, {"gpu", gpu},
                      {"heap", heap_changes_of(comparison)}, {"warnings", warnings}),
               stream, true);
}
