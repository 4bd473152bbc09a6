#include "profile/findings/faults.h"

#include "base/memory.h"

#include <inttypes.h>

static void add_urgent(const struct subject *subject, const char *entry, char *text)
{
    struct note *note = add_note(subject, text);
    note->entry = entry;
    note->is_urgent = true;
}

void find_crash(const struct subject *subject)
{
    const struct crash_report *report = &subject->profile->crash;
    if (report->crash.facts.signal)
        add_urgent(subject, report->entry_name,
                   text_format("%s.%s%s", report->headline, *report->text ? " " : "", report->text));
}

/* Each entry gets one finding, since the list of problems has the rest. */
static void find_problems(const struct subject *subject, enum problem_kind first, enum problem_kind last)
{
    const struct problem_list *list = &subject->profile->problems;
    for (const struct problem_row *row = list->rows; row < list->rows + list->count; row++) {
        size_t earlier = 0, later = 0;
        for (const struct problem_row *other = list->rows; other < list->rows + list->count; other++)
            if (other->problem.kind - first <= last - first && other->problem.entry == row->problem.entry &&
                other != row)
                ++*(other < row ? &earlier : &later);
        if (row->problem.kind - first > last - first || earlier)
            continue;
        AUTO_FREE char *more = later ? text_format(" The list of problems has %zu more like it%s%s.", later,
                                                   row->entry_name ? " in " : "", row->entry_name ?: "")
                                     : text_copy("");
        add_urgent(
            subject, row->entry_name,
            text_format("%s%s%s%s", row->entry_name ?: "", row->entry_name ? ": " : "", row->text, more));
    }
}

void find_memory_errors(const struct subject *subject)
{
    find_problems(subject, PROBLEM_OVERFLOW, PROBLEM_WRONG_FREE);
}

void find_modified_inputs(const struct subject *subject)
{
    find_problems(subject, PROBLEM_INPUT_MODIFIED, PROBLEM_INPUT_MODIFIED);
}

void find_api_off_thread(const struct subject *subject)
{
    find_problems(subject, PROBLEM_API_OFF_THREAD, PROBLEM_API_OFF_THREAD);
}

static char *tell_of_gaps(const uint64_t *coverage)
{
    static const struct {
        enum coverage what;
        const char *noun, *text;
    } gaps[] = {
        {COVERAGE_CANARY_ONLY, "block",
         "had only a canary, which shows a write past the end and nothing else"},
        {COVERAGE_UNCHECKED, "block", "had no guard at all"},
        {COVERAGE_UNSEALED, "freed block", "could have been used again unnoticed"},
        {COVERAGE_UNWATCHED, "guarded block", "got no watchpoint for reads just outside"},
        {COVERAGE_UNWATCHED_INPUTS, "argument", "got no watchpoint"},
        {COVERAGE_SKIPPED_INPUTS, "argument", "went unchecked"},
    };
    char *text = text_copy("");
    for (size_t i = 0; i < COUNT_OF(gaps); i++) {
        uint64_t count = coverage[gaps[i].what];
        bool is_of_watchpoints =
            gaps[i].what == COVERAGE_UNWATCHED || gaps[i].what == COVERAGE_UNWATCHED_INPUTS;
        if (!count || (is_of_watchpoints && coverage[COVERAGE_NO_WATCHPOINTS]))
            continue;
        AUTO_FREE char *shorter = text;
        text = text_format("%s%s %" PRIu64 " %s%s %s", shorter, *shorter ? ";" : " To bound its cost,", count,
                           gaps[i].noun, count == 1 ? "" : "s", gaps[i].text);
    }
    return text;
}

void warn_about_unchecked(const struct subject *subject)
{
    const struct model *model = subject->model;
    const uint64_t *coverage = model->problems.coverage;
    if (!model->settings->check || !model->heap.has_begun)
        return;
    const struct check_words *words = model->host ? model->host->check_words : NULL;
    AUTO_FREE char *gaps = tell_of_gaps(coverage);
    add_note(subject,
             text_format("--check guarded %" PRIu64 " block%s and compared %" PRIu64 " argument%s.%s%s Not "
                         "checked: local and static arrays, uninitialised values%s%s.",
                         coverage[COVERAGE_GUARDED], coverage[COVERAGE_GUARDED] == 1 ? "" : "s",
                         coverage[COVERAGE_INPUTS], coverage[COVERAGE_INPUTS] == 1 ? "" : "s", gaps,
                         *gaps ? "." : "", words ? ", " : "", words ? words->unchecked : ""));
    add_note(subject,
             text_copy("The times include some of the cost of --check, so there is no advice on speed."));
    if (coverage[COVERAGE_NO_WATCHPOINTS])
        add_note(subject,
                 text_copy("This system refuses --check its watchpoints, which need "
                           "kernel.perf_event_paranoid to be 2 or less. Reads just before a block, up to 15 "
                           "bytes after one, or outside an argument were not checked. Writes there, and "
                           "changes to an argument, are shown without the line that made them."));
    if (coverage[COVERAGE_OF_HOST])
        add_note(subject,
                 text_format("%" PRIu64 " blocks and arrays came from an allocator of the host's own, so "
                             "--check could not guard them.",
                             coverage[COVERAGE_OF_HOST]));
    if (coverage[COVERAGE_LOST_PROBLEMS])
        add_note(subject,
                 text_copy("There were more problems than --check can list. Mend these, and run again."));
}
