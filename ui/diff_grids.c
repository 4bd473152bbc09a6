#include "ui/diff_grids.h"

#include "base/memory.h"
#include "ui/wording.h"

#define CHANGE(field) offsetof(struct shown_change, field)

static const struct column entry_columns[] = {
    {"ENTRY", COLUMN_TEXT, CHANGE(row.label), 0, false},
    {"CALLS", COLUMN_TEXT, CHANGE(calls), 2, false},
    {"BEFORE", COLUMN_DURATION, CHANGE(row.ns[BEFORE]), 4, false},
    {"AFTER", COLUMN_DURATION, CHANGE(row.ns[AFTER]), 4, false},
    {"TOTAL", COLUMN_TEXT, CHANGE(change), 3, false},
    {"A CALL", COLUMN_DURATION, CHANGE(row.per_call_ns[BEFORE]), 1, false},
    {"NOW", COLUMN_DURATION, CHANGE(row.per_call_ns[AFTER]), 1, false},
    {"PER CALL", COLUMN_TEXT, CHANGE(per_call_change), 0, false},
    {"MODULE", COLUMN_TEXT, CHANGE(row.module), 5, false},
};

static const struct column function_columns[] = {
    {"BEFORE", COLUMN_DURATION, CHANGE(row.ns[BEFORE]), 0, false},
    {"AFTER", COLUMN_DURATION, CHANGE(row.ns[AFTER]), 0, false},
    {"CHANGE", COLUMN_TEXT, CHANGE(change), 0, false},
    {"FUNCTION", COLUMN_TEXT, CHANGE(row.label), 0, false},
    {"MODULE", COLUMN_TEXT, CHANGE(row.module), 1, false},
};

static const struct column gpu_columns[] = {
    {"BEFORE", COLUMN_DURATION, CHANGE(row.ns[BEFORE]), 0, false},
    {"AFTER", COLUMN_DURATION, CHANGE(row.ns[AFTER]), 0, false},
    {"CHANGE", COLUMN_TEXT, CHANGE(change), 0, false},
    {"COUNT", COLUMN_TEXT, CHANGE(calls), 2, false},
    {"NAME", COLUMN_TEXT, CHANGE(row.label), 0, false},
    {"ENTRY", COLUMN_TEXT, CHANGE(row.module), 1, false},
};

static const struct column heap_columns[] = {
    {"LIVE", COLUMN_BYTES, CHANGE(row.per_call_ns[BEFORE]), 0, false},
    {"NOW", COLUMN_BYTES, CHANGE(row.per_call_ns[AFTER]), 0, false},
    {"ALLOCATED", COLUMN_BYTES, CHANGE(row.ns[BEFORE]), 1, false},
    {"NOW", COLUMN_BYTES, CHANGE(row.ns[AFTER]), 1, false},
    {"CHANGE", COLUMN_TEXT, CHANGE(change), 2, false},
    {"ALLOCATIONS", COLUMN_TEXT, CHANGE(calls), 3, false},
    {"FUNCTION", COLUMN_TEXT, CHANGE(row.label), 0, false},
    {"MODULE", COLUMN_TEXT, CHANGE(row.module), 4, false},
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
