#include "ui/diff_grids.h"

#include "base/memory.h"
#include "ui/wording.h"

#define CHANGE(field) offsetof(struct shown_change, field)

static const struct column time_before = {"BEFORE", COLUMN_DURATION, CHANGE(row.ns[BEFORE]), false, NULL};
static const struct column time_after = {"AFTER", COLUMN_DURATION, CHANGE(row.ns[AFTER]), false, NULL};
static const struct column change_in_words = {"CHANGE", COLUMN_TEXT, CHANGE(change), false, NULL};
static const struct column function_name = {"FUNCTION", COLUMN_TEXT, CHANGE(row.label), false, NULL};
static const struct column module_name = {"MODULE", COLUMN_TEXT, CHANGE(row.module), false, NULL};

static const struct placed_column entry_columns[] = {
    COLUMN("ENTRY", COLUMN_TEXT, CHANGE(row.label), 0, false),
    COLUMN("CALLS", COLUMN_TEXT, CHANGE(calls), 2, false),
    {&time_before, 4},
    {&time_after, 4},
    COLUMN("TOTAL", COLUMN_TEXT, CHANGE(change), 3, false),
    COLUMN("A CALL", COLUMN_DURATION, CHANGE(row.per_call_ns[BEFORE]), 1, false),
    COLUMN("NOW", COLUMN_DURATION, CHANGE(row.per_call_ns[AFTER]), 1, false),
    COLUMN("PER CALL", COLUMN_TEXT, CHANGE(per_call_change), 0, false),
    {&module_name, 5},
};

static const struct placed_column function_columns[] = {
    {&time_before, 0}, {&time_after, 0}, {&change_in_words, 0}, {&function_name, 0}, {&module_name, 1},
};

static const struct placed_column gpu_columns[] = {
    {&time_before, 0},
    {&time_after, 0},
    {&change_in_words, 0},
    COLUMN("COUNT", COLUMN_TEXT, CHANGE(calls), 2, false),
    COLUMN("NAME", COLUMN_TEXT, CHANGE(row.label), 0, false),
    COLUMN("ENTRY", COLUMN_TEXT, CHANGE(row.module), 1, false),
};

static const struct placed_column heap_columns[] = {
    COLUMN("LIVE", COLUMN_BYTES, CHANGE(row.per_call_ns[BEFORE]), 0, false),
    COLUMN("NOW", COLUMN_BYTES, CHANGE(row.per_call_ns[AFTER]), 0, false),
    COLUMN("ALLOCATED", COLUMN_BYTES, CHANGE(row.ns[BEFORE]), 1, false),
    COLUMN("NOW", COLUMN_BYTES, CHANGE(row.ns[AFTER]), 1, false),
    {&change_in_words, 2},
    COLUMN("ALLOCATIONS", COLUMN_TEXT, CHANGE(calls), 3, false),
    {&function_name, 0},
    {&module_name, 4},
};

const struct grid_shape heap_change_grid = {heap_columns, COUNT_OF(heap_columns), sizeof(struct shown_change),
                                            AS_GIVEN};
const struct grid_shape gpu_change_grid = {gpu_columns, COUNT_OF(gpu_columns), sizeof(struct shown_change),
                                           AS_GIVEN};
const struct grid_shape entry_change_grid = {entry_columns, COUNT_OF(entry_columns),
                                             sizeof(struct shown_change), AS_GIVEN};
const struct grid_shape function_change_grid = {function_columns, COUNT_OF(function_columns),
                                                sizeof(struct shown_change), AS_GIVEN};

const char diff_noise_legend[] = "~ marks a change that is within noise. Longer runs tell smaller changes.";

static const char *word_change(const uint64_t ns[2], bool is_noise, bool is_speed,
                               struct string_pool *strings)
{
    double before = (double)ns[BEFORE], after = (double)ns[AFTER];
    const char *mark = is_noise ? "~ " : "";
    AUTO_FREE char *text =
        !ns[BEFORE] && !ns[AFTER] ? text_copy("")
        : !ns[BEFORE]             ? text_format("%snew", mark)
        : !ns[AFTER]              ? text_format("%sgone", mark)
        : before >= 2 * after ? text_format("%s%.1fx %s", mark, before / after, is_speed ? "faster" : "less")
        : after >= 2 * before ? text_format("%s%.1fx %s", mark, after / before, is_speed ? "slower" : "more")
                              : text_format("%s%+.1f%%", mark, 100 * (after - before) / before);
    return string_pool_add(strings, text);
}

struct shown_change *diff_show(const struct diff_row *rows, size_t count, struct string_pool *strings)
{
    struct shown_change *shown = memory_resize(NULL, count * sizeof *shown);
    for (size_t i = 0; i < count; i++) {
        const struct diff_row *row = &rows[i];
        bool same_calls = row->calls[BEFORE] == row->calls[AFTER];
        AUTO_FREE char *calls =
            text_format("%s%s%s", row->is_uncounted[BEFORE] ? "?" : word_count(row->calls[BEFORE]).text,
                        same_calls ? "" : " -> ",
                        same_calls                 ? ""
                        : row->is_uncounted[AFTER] ? "?"
                                                   : word_count(row->calls[AFTER]).text);
        shown[i] =
            (struct shown_change){*row, string_pool_add(strings, calls),
                                  word_change(row->ns, row->is_noise, !row->is_other_work, strings),
                                  row->is_uncounted[BEFORE] || row->is_uncounted[AFTER]
                                      ? "not counted"
                                      : word_change(row->per_call_ns, row->per_call_is_noise, true, strings)};
        if (row->is_sum) {
            AUTO_FREE char *label = text_format("%s (several, summed)", row->label);
            shown[i].row.label = string_pool_add(strings, label);
        }
    }
    return shown;
}
