#include "ui/report/text_faults.h"

#include "base/memory.h"
#include "base/text.h"
#include "profile/query/run.h"
#include "profile/ranks/job.h"
#include "ui/fault_lines.h"

#include <string.h>

enum {
    MOST_FRAMES = 12,
    MOST_PROBLEMS = 20,
};

static void write_lines(const struct text_page *page, const struct fault_line *first,
                        const struct fault_line *end, const char *indent)
{
    int what_width = 0, place_width = 0;
    for (const struct fault_line *line = first; line < end; line++) {
        what_width = MAX(what_width, line->is_first ? (int)strlen("  at") : (int)strlen(line->what));
        place_width = MAX(place_width, (int)strlen(line->place));
    }
    for (const struct fault_line *line = first; line < end; line++) {
        AUTO_FREE char *row = text_format(
            "%s%-*s  %-*s  %s", indent, what_width, line->is_first ? "  at" : line->what, place_width,
            line->place, *line->text && !text_starts_with(line->what, "  frame") ? line->text : line->label);
        AUTO_FREE char *safe = text_for_terminal(row, page->columns - 1, NULL);
        if (line->spot.is_known)
            fprintf(page->stream, "%s\n", safe);
    }
}

static const struct fault_line *end_of_fault(const struct fault_lines *lines, const struct fault_line *first)
{
    do
        first++;
    while (first < lines->rows + lines->count && !first->is_first);
    return first;
}

void text_write_faults(const struct text_page *page, const struct report *report)
{
    const struct profile *profile = &report->profile;
    CLEANUP(fault_lines_done) struct fault_lines lines;
    fault_lines_init(&lines, profile, MOST_FRAMES);
    const struct fault_line *line = lines.rows;
    const struct crash *crash = &profile->crash.crash;
    if (crash->facts.signal) {
        AUTO_FREE char *process = query_describe_process(report->model, crash->pid);
        AUTO_FREE char *title = text_format("%s (thread %d of %s)", line->title, crash->tid, process);
        fputc('\n', page->stream);
        text_page_prose(page, "", "  ", title);
        text_page_prose(page, "  ", "  ", line->story);
        write_lines(page, line, end_of_fault(&lines, line), "");
        line = end_of_fault(&lines, line);
    }
    size_t count = profile->problems.count;
    if (count > MOST_PROBLEMS)
        fprintf(page->stream, "\nProblems (%d of %zu; -o FILE.json has all)\n", MOST_PROBLEMS, count);
    else if (query_run(report->model).settings->check && query_heap(report->model).has_begun)
        fputs(count ? "\nProblems\n" : "\nProblems: none found. A note below says what was not checked.\n",
              page->stream);
    for (size_t i = 0; i < MIN(count, MOST_PROBLEMS); i++, line = end_of_fault(&lines, line)) {
        AUTO_FREE char *text = text_format("[%s] %s", line->title, line->story);
        text_page_prose(page, "- ", "  ", text);
        write_lines(page, line, end_of_fault(&lines, line), "  ");
    }
}
