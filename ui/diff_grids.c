#include "ui/diff_grids.h"

#include "base/memory.h"
#include "ui/wording.h"

#include <math.h>

/* On a single core, mextop itself keeps the host queueing for a few percent of the time. */
#define WORTH_A_WARNING 0.12

#define UNSTEADY 0.08

#define CHANGE(field) offsetof(struct shown_change, field)

static const struct column time_before = {"BEFORE", COLUMN_DURATION, CHANGE(row.ns[BEFORE]), false, NULL};
static const struct column time_after = {"AFTER", COLUMN_DURATION, CHANGE(row.ns[AFTER]), false, NULL};
static const struct column change_in_words = {"CHANGE", COLUMN_TEXT, CHANGE(change), false, NULL};
static const struct column function_name = {"FUNCTION", COLUMN_TEXT, CHANGE(row.label), false, NULL};
static const struct column module_name = {"MODULE", COLUMN_TEXT, CHANGE(row.module), false, NULL};

static const struct placed_column entry_columns[] = {
    COLUMN("ENTRY", COLUMN_TEXT, CHANGE(row.label), 0, false),
    COLUMN("CALLS", COLUMN_TEXT, CHANGE(calls), 3, false),
    {&time_before, 6},
    {&time_after, 6},
    COLUMN("TOTAL", COLUMN_TEXT, CHANGE(change), 4, false),
    COLUMN("CPU", COLUMN_DURATION, CHANGE(row.evidence[BEFORE].cpu_ns), 5, true),
    COLUMN("NOW", COLUMN_DURATION, CHANGE(row.evidence[AFTER].cpu_ns), 5, true),
    COLUMN("CPU CHANGE", COLUMN_TEXT, CHANGE(cpu_change), 2, true),
    COLUMN("A CALL", COLUMN_DURATION, CHANGE(row.per_call_ns[BEFORE]), 1, false),
    COLUMN("NOW", COLUMN_DURATION, CHANGE(row.per_call_ns[AFTER]), 1, false),
    COLUMN("PER CALL", COLUMN_TEXT, CHANGE(per_call_change), 0, false),
    {&module_name, 7},
};

static const struct placed_column function_columns[] = {
    {&time_before, 0}, {&time_after, 0}, {&change_in_words, 0}, {&function_name, 0}, {&module_name, 1},
};

static const struct placed_column script_line_columns[] = {
    {&time_before, 0},
    {&time_after, 0},
    {&change_in_words, 0},
    COLUMN("LINE", COLUMN_TEXT, CHANGE(row.label), 1, false),
    COLUMN("SOURCE", COLUMN_TEXT, CHANGE(row.name), 0, false),
};

static const struct placed_column script_function_columns[] = {
    {&time_before, 0},
    {&time_after, 0},
    {&change_in_words, 0},
    {&function_name, 0},
    COLUMN("FROM", COLUMN_TEXT, CHANGE(row.module), 1, true),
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
                                            .first_sort = AS_GIVEN};
const struct grid_shape gpu_change_grid = {gpu_columns, COUNT_OF(gpu_columns), sizeof(struct shown_change),
                                           .first_sort = AS_GIVEN};
const struct grid_shape entry_change_grid = {entry_columns, COUNT_OF(entry_columns),
                                             sizeof(struct shown_change), .first_sort = AS_GIVEN};
const struct grid_shape function_change_grid = {function_columns, COUNT_OF(function_columns),
                                                sizeof(struct shown_change), .first_sort = AS_GIVEN};

const struct grid_shape script_line_change_grid = {script_line_columns, COUNT_OF(script_line_columns),
                                                   sizeof(struct shown_change), .first_sort = AS_GIVEN};
const struct grid_shape script_function_change_grid = {script_function_columns,
                                                       COUNT_OF(script_function_columns),
                                                       sizeof(struct shown_change), .first_sort = AS_GIVEN};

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
        uint64_t cpu_ns[2] = {row->evidence[BEFORE].cpu_ns, row->evidence[AFTER].cpu_ns};
        shown[i] = (struct shown_change){
            *row, string_pool_add(strings, calls),
            row->is_unsampled ? "" : word_change(cpu_ns, row->cpu_is_noise, false, strings),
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

/* An entry with less of the time than this does not speak for its run. */
static bool is_major(const struct diff_row *entries, size_t count, const struct diff_row *row, int side)
{
    uint64_t all_ns = 0;
    for (size_t i = 0; i < count; i++)
        all_ns += entries[i].ns[side];
    return row->ns[side] > all_ns / 10;
}

char *diff_word_shortage(const struct diff_row *entries, size_t count, const struct run_conditions *run,
                         int side, const char *name)
{
    double share = run ? run->lost_share : 0;
    for (const struct diff_row *row = entries; row < entries + count; row++)
        if (row->lost_share[side] > share && is_major(entries, count, row, side))
            share = row->lost_share[side];
    return share > WORTH_A_WARNING
               ? text_format("%s was short of CPUs: for up to %.0f%% of the time, its threads were ready but "
                             "had none. Its wall times are too high, so compare the CPU times.",
                             name, 100 * share)
               : NULL;
}

/* On such a machine a real change can hide behind the mark, and the reader must not take that for no change.
 */
static char *word_unsteadiness(const struct diff_row *entries, size_t count)
{
    struct speeds speeds = {0};
    for (const struct diff_row *row = entries; row < entries + count; row++)
        for (int side = BEFORE; side <= AFTER; side++)
            speeds_add(&speeds, row->evidence[side].speeds);
    double unsteadiness = noise_unsteadiness_of(speeds);
    return unsteadiness > UNSTEADY
               ? text_format("The CPU's own speed varied by about %.0f%%, as when other jobs share its core. "
                             "A real change of a fifth can be marked as noise here, so repeat the runs.",
                             100 * unsteadiness)
               : NULL;
}

char *diff_word_speed(const struct diff_row *entries, size_t count, const char *name_of_after)
{
    const struct diff_row *worst = NULL;
    for (const struct diff_row *row = entries; row < entries + count; row++)
        if (fabs(log(row->speed_ratio)) > (worst ? fabs(log(worst->speed_ratio)) : WORTH_A_WARNING) &&
            is_major(entries, count, row, AFTER))
            worst = row;
    return worst ? text_format("The CPU itself ran %.0f%% %s during %s in %s, as when other jobs share its "
                               "core. A change that this could explain is marked as noise.",
                               100 * fabs(worst->speed_ratio - 1),
                               worst->speed_ratio < 1 ? "slower" : "faster", worst->name, name_of_after)
                 : word_unsteadiness(entries, count);
}
