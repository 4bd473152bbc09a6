#include "ui/fault_lines.h"

#include "base/memory.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>

#define LINE(field) offsetof(struct fault_line, field)

static const struct placed_column fault_columns[] = {
    COLUMN("PROBLEM", COLUMN_TEXT, LINE(what), 0, false),
    COLUMN("TIMES", COLUMN_TEXT, LINE(count), 2, true),
    COLUMN("ENTRY", COLUMN_TEXT, LINE(entry), 4, true),
    COLUMN("LINE", COLUMN_TEXT, LINE(place), 0, false),
    COLUMN("FUNCTION", COLUMN_TEXT, LINE(label), 3, false),
    COLUMN("SOURCE", COLUMN_TEXT, LINE(text), 1, true),
};

const struct grid_shape fault_grid = {fault_columns, COUNT_OF(fault_columns), sizeof(struct fault_line),
                                      AS_GIVEN, 0};

static struct fault_line *add_line(struct fault_lines *lines, char *what, const struct spot_row *spot)
{
    struct fault_line *line = APPEND(lines->rows, lines->count);
    *line = (struct fault_line){.key = lines->count,
                                .what = what,
                                .count = text_copy(""),
                                .entry = "",
                                .place = !spot->is_known ? ""
                                         : spot->file    ? spot->place
                                                         : spot->module_name,
                                .label = spot->is_known ? spot->label : "",
                                .text = spot->is_known ? spot->text : "",
                                .spot = *spot};
    if (lines->count > 1) {
        line->title = line[-1].title;
        line->story = line[-1].story;
    }
    return line;
}

static struct fault_line *add_first_line(struct fault_lines *lines, const char *kind,
                                         const struct spot_row *spot, const char *entry)
{
    struct fault_line *line = add_line(lines, text_copy(kind), spot);
    line->is_first = true;
    line->entry = entry ?: "";
    return line;
}

static void add_crash(struct fault_lines *lines, const struct crash_report *crash, size_t most_frames)
{
    struct fault_line *first = add_first_line(lines, "crash", &crash->spot, crash->entry_name);
    first->title = text_format("Crash: %s", crash->headline);
    first->story = text_copy(crash->text);
    if (crash->script.is_known)
        add_line(lines, text_copy("  script"), &crash->script)->is_script = true;
    for (size_t at = 0, end = 0, shown = 0; at < crash->frames_to_entry && shown < most_frames;
         at = end, shown++) {
        const struct spot_row *frame = &crash->frames[at];
        while (end < crash->frame_count && crash->frames[end].function == frame->function &&
               crash->frames[end].line == frame->line)
            end++;
        add_line(lines,
                 end - at > 1 ? text_format("  frames %zu-%zu", at, end - 1) : text_format("  frame %zu", at),
                 frame);
    }
}

static void add_problem(struct fault_lines *lines, const struct problem_row *row)
{
    uint64_t count = row->problem.count;
    struct fault_line *first = add_first_line(lines, row->kind, problem_main_spot(row), row->entry_name);
    AUTO_FREE char *times = count == 1 ? text_copy("once") : text_format("%" PRIu64 " times", count);
    first->title =
        text_format("%s%s%s, %s", row->kind, row->entry_name ? " in " : "", row->entry_name ?: "", times);
    first->story = text_copy(row->text);
    free(first->count);
    first->count = text_format("%" PRIu64, count);
    enum block_family family = row->problem.family;
    if (row->culprit.is_known && row->allocated.is_known && family < FAMILY_OUTPUT_LIST)
        add_line(lines, text_copy("  allocated"), &row->allocated);
    if (row->freed.is_known && row->problem.action != ACTION_RETURN)
        add_line(lines, text_copy("  freed"), &row->freed);
}

void fault_lines_init(struct fault_lines *lines, const struct profile *profile, size_t most_frames)
{
    *lines = (struct fault_lines){0};
    if (profile->crash.crash.facts.signal)
        add_crash(lines, &profile->crash, most_frames);
    for (size_t i = 0; i < profile->problems.count; i++)
        add_problem(lines, &profile->problems.rows[i]);
}

void fault_lines_done(struct fault_lines *lines)
{
    for (struct fault_line *line = lines->rows; line < lines->rows + lines->count; line++) {
        free(line->what);
        free(line->count);
        if (line->is_first) {
            free(line->title);
            free(line->story);
        }
    }
    free(lines->rows);
    *lines = (struct fault_lines){0};
}
