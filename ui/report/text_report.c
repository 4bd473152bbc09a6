
#include "base/memory.h"
#include "profile/query/lines.h"
#include "profile/query/run.h"
#include "ui/columns.h"
#include "ui/gpu_grids.h"
#include "ui/rank_grids.h"
#include "ui/report/report.h"
#include "ui/report/text_faults.h"
#include "ui/script_grids.h"
#include "ui/wording.h"

enum {
    MOST_ENTRIES = 40,
    MOST_FUNCTIONS = 20,
    MOST_LINES = 10,
    MOST_SCRIPT_LINES = 15,
    MOST_SLOW_CALLS = 3,
    MOST_FINDINGS = 5,
    MOST_PROCESSES = 10,
    MOST_RANKS = 16,
};

static void write_summary(const struct text_page *page, const struct report *report)
{
    AUTO_FREE char *command = word_command(report->model), *state = word_state(report->model);
    AUTO_FREE char *split = word_time_split(&report->profile, report->model);
    AUTO_FREE char *samples = word_samples(&report->profile, report->model);
    AUTO_FREE char *title = text_for_terminal(command, page->columns - 8, NULL);
    fprintf(page->stream, "mextop: %s\n  %s wall, %s\n  %s\n", title,
            word_duration(report->profile.wall_ns).text, state, split);
    if (query_run(report->model).settings->rate_hz)
        fprintf(page->stream, "  %s\n", samples);
}

static void write_notes(const struct text_page *page, const char *title, const struct note *notes,
                        size_t count)
{
    if (count)
        fprintf(page->stream, "\n%s\n", title);
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *text = word_note(&notes[i]);
        text_page_prose(page, "- ", "  ", text);
    }
}

/* The rest are named, since one of them may be the reason for --fail-on's status. */
static void write_findings(const struct text_page *page, const struct notes *notes)
{
    write_notes(page, "Findings", notes->notes, MIN(notes->finding_count, MOST_FINDINGS));
    AUTO_FREE char *ids = text_copy("");
    for (size_t i = MOST_FINDINGS; i < notes->finding_count; i++) {
        if (i > MOST_FINDINGS && notes->notes[i].id == notes->notes[i - 1].id)
            continue;
        AUTO_FREE char *fewer = ids;
        ids = text_format("%s%s%s", fewer, *fewer ? ", " : "", notes->notes[i].id);
    }
    AUTO_FREE char *rest =
        text_format("and %zu more (%s); -o FILE.json has all", notes->finding_count - MOST_FINDINGS, ids);
    if (*ids)
        text_page_prose(page, "  ", "  ", rest);
}

static void write_slow_calls(const struct text_page *page, struct model *model, const struct entry_row *row)
{
    CLEANUP(scaling_done) struct scaling scaling;
    scaling_init(&scaling, model, row->entry.id);
    AUTO_FREE char *growth = word_scaling(&scaling);
    AUTO_FREE char *title = text_format("Slowest calls of %s%s%s", row->label, scaling.count > 1 ? "; " : "",
                                        scaling.count > 1 ? growth : "");
    for (size_t i = 0, written = 0; i < MIN(row->entry.slowest_count, MOST_SLOW_CALLS); i++) {
        const struct described_call *call =
            callers_find_call(model, row->entry.id, row->entry.slowest[i].start);
        if (!call)
            continue;
        if (!written++) {
            fputc('\n', page->stream);
            text_page_prose(page, "", "", title);
        }
        AUTO_FREE char *lead = text_format("  %7s  ", word_duration(call->duration_ns).text),
                       *text = callers_describe_call(model, call);
        text_page_prose(page, lead, "           ", text);
    }
}

static void write_script(const struct text_page *page, struct report *report, bool leads)
{
    struct script_profile *script = &report->shown->script;
    if (!query_run(report->model).has_script_samples)
        return;
    AUTO_FREE char *parts = word_script_times(script->all), *title = text_format("Script lines: %s", parts);
    script_add_text(script, report->model);
    text_page_grid(page, title, &script_line_grid, script->lines, script->line_count,
                   leads ? MOST_SCRIPT_LINES : MOST_LINES, script->whole_ns);
    /* A note says the same where it matters more. */
    AUTO_FREE char *advice = script->line_count && !script_lacks_many_lines(script)
                                 ? script_how_to_get_lines(script, report->model)
                                 : NULL;
    text_page_prose(page, "  ", "  ", advice ?: "");
    if (leads)
        text_page_grid(page, "Script functions", &script_function_grid, script->functions,
                       script->function_count, MOST_LINES, script->whole_ns);
}

static void write_callers(const struct text_page *page, struct report *report)
{
    size_t count = 0;
    AUTO_FREE struct caller_row *rows =
        query_run(report->model).has_script_samples ? NULL : callers_list(report->model, 0, &count);
    text_page_grid(page, "Script lines", &caller_grid, rows, count, MOST_FUNCTIONS, 0);
    for (size_t i = 0; i < MIN(report->profile.entry_count, MOST_SLOW_CALLS); i++)
        write_slow_calls(page, report->model, &report->profile.entries[i]);
}

static void write_heap(const struct text_page *page, const struct report *report)
{
    const struct heap_profile *heap = &report->profile.heap;
    AUTO_FREE char *title = word_heap(report->model);
    if (query_heap(report->model).has_begun && !heap->count)
        fputs("\nHeap: the watched code allocated nothing.\n", page->stream);
    text_page_grid(page, title, &heap_grid, heap->rows, heap->count, MOST_FUNCTIONS, 0);
}

static void write_gpu(const struct text_page *page, const struct gpu_profile *gpu)
{
    text_page_grid(page, "GPU work by entry", &gpu_entry_grid, gpu->entries, gpu->entry_count, MOST_ENTRIES,
                   0);
    for (const struct gpu_section *section = gpu_sections;
         gpu->entry_count && section < gpu_sections + GPU_SECTIONS; section++) {
        AUTO_FREE char *title = text_format("GPU: %s", section->title);
        text_page_grid(page, title, &section->shape, gpu->lists[section->kind].rows,
                       gpu->lists[section->kind].count, MOST_LINES, 0);
    }
}

/* A large package has hundreds of entries that take microseconds. */
static size_t entries_worth_listing(const struct profile *profile)
{
    if (profile->entry_count <= MOST_ENTRIES)
        return MOST_ENTRIES;
    size_t count = MOST_LINES;
    while (count < MOST_ENTRIES && profile->entries[count].total_ns > profile->entries->total_ns / 50)
        count++;
    return count;
}

void report_write_text(struct report *report, FILE *stream)
{
    const struct text_page page = text_page_for(stream);
    struct profile *profile = report->shown;
    profile_add_source_text(report->model, profile->hot_lines, MIN(profile->hot_line_count, MOST_LINES));

    write_summary(&page, report);
    text_write_faults(&page, report);
    const struct ranks *ranks = &profile->ranks;
    if (ranks_are_worth_a_list(ranks))
        text_page_grid(&page, "Ranks", rank_grid_for(ranks, MOST_RANKS), ranks->rows, ranks->count,
                       MOST_RANKS, 0);
    bool starts_with_script = script_has_most_time(&profile->script);
    if (starts_with_script)
        write_script(&page, report, starts_with_script);
    text_page_grid(&page, "Entries", &entry_report_grid, profile->entries, profile->entry_count,
                   entries_worth_listing(profile), profile->selected_ns);
    text_page_grid(&page, "Hot functions", &function_grid, profile->functions, profile->function_count,
                   MOST_FUNCTIONS, profile->selected_ns);
    text_page_grid(&page, "Hot lines", &hot_line_grid, profile->hot_lines, profile->hot_line_count,
                   MOST_LINES, profile->selected_ns);
    if (!starts_with_script)
        write_script(&page, report, starts_with_script);
    write_callers(&page, report);
    write_heap(&page, report);
    write_gpu(&page, &report->profile.gpu);
    if (profile->process_count > MAX(ranks_are_worth_a_list(ranks) ? ranks->count : 0, 1))
        text_page_grid(&page, "Processes", &process_grid, profile->processes, profile->process_count,
                       MOST_PROCESSES, 0);
    write_notes(&page, "Notes", report->notes.notes + report->notes.finding_count,
                report->notes.count - report->notes.finding_count);
    write_findings(&page, &report->notes);
}
