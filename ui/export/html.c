/* This writes one page that needs no network. The profile is JSON inside it, and page.js puts its names in as
 * plain text. */

#include "base/embed.h"
#include "base/memory.h"
#include "profile/query/lines.h"
#include "profile/query/modules.h"
#include "profile/query/run.h"
#include "profile/query/stacks.h"
#include "ui/export/export.h"
#include "ui/export/html_flame.h"
#include "ui/export/html_ranks.h"
#include "ui/export/html_script.h"
#include "ui/fault_lines.h"
#include "ui/report/json.h"
#include "ui/wording.h"

#include <string.h>

EMBED(page_html, "ui/export/page.html");
EMBED(page_css, "ui/export/page.css");
EMBED(page_js, "ui/export/page.js");

enum {
    MOST_FILES = 60,
    MOST_CRASH_FRAMES = 30,
    /* A longer file, or one that is not the user's, shows only around its samples. */
    WHOLE_FILE_LINES = 2000,
    CONTEXT_LINES = 12,
};

struct shown_file {
    const char *path;
    uint64_t module; /* The key ends here. */
    bool is_users;
};

/* Returns [file, line], or null. */
static json_t *link_to(const struct model *model, struct table *files, uint32_t id)
{
    const struct place *place = id == NONE ? NULL : query_place(model, id);
    struct shown_file key = {place ? place->file : NULL, place ? place->module : 0, false};
    uint32_t number = !place                      ? TABLE_NONE
                      : files->count < MOST_FILES ? table_intern(files, &key)
                                                  : table_find(files, &key);
    if (number == TABLE_NONE)
        return json_null();
    ((struct shown_file *)table_row(files, number))->is_users = place_is_of_interest(place);
    return json_pack("[ii]", (int)number, (int)place->number);
}

static json_t *kernel_time_of(struct kernel_time time)
{
    return json_pack("[oo]", json_count(time.syscall_ns), json_count(time.fault_ns));
}

static json_t *entries_of(const struct profile *profile)
{
    json_t *list = json_array();
    for (const struct entry_row *row = profile->entries; row < profile->entries + profile->entry_count; row++)
        json_array_append_new(
            list,
            OBJECT({"name", json_text(row->label)}, {"calls", json_count(row->calls)},
                   {"errors", json_count(row->errors)}, {"total", json_count(row->total_ns)},
                   {"self", json_count(row->nested_self_ns)}, {"p50", json_count(row->p50_ns)},
                   {"p99", json_count(row->p99_ns)}, {"max", json_count(row->max_ns)},
                   {"workers", json_count(row->worker_ns)}, {"spread", html_spread_of(row->spread)},
                   {"kernel", kernel_time_of(row->kernel)},
                   {"split", json_pack("[oooo]", json_count(row->kind_ns[CODE_OWN]),
                                       json_count(row->kind_ns[CODE_LIBRARY]),
                                       json_count(row->kind_ns[CODE_HOST]), json_count(row->wait_ns))}));
    return list;
}

static json_t *functions_of(const struct report *report, const struct profile *profile, struct table *files)
{
    json_t *list = json_array();
    for (const struct function_row *row = profile->functions;
         row < profile->functions + profile->function_count; row++)
        json_array_append_new(
            list, OBJECT({"id", json_count(row->key)}, {"label", json_text(row->label)},
                         {"name", json_text(row->function.name)}, {"module", json_text(row->module_label)},
                         {"cost", json_count(row->cost_ns)}, {"self", json_count(row->self_ns)},
                         {"total", json_count(row->total_ns)}, {"wait", json_count(row->wait_ns)},
                         {"spread", html_spread_of(row->spread)}, {"place", json_text(row->hottest)},
                         {"outdated", json_boolean(row->has_later_build)},
                         {"kernel", kernel_time_of(row->self_kernel)},
                         {"link", link_to(report->model, files, row->shown_place)}));
    return list;
}

static bool is_near_samples(const struct source_row *rows, size_t count, size_t index)
{
    for (size_t i = index - MIN(index, CONTEXT_LINES); i < MIN(count, index + CONTEXT_LINES + 1); i++)
        if (rows[i].total_ns)
            return true;
    return false;
}

static json_t *file_of(struct report *report, const struct profile *profile, const struct shown_file *file)
{
    size_t count;
    uint32_t module = (uint32_t)file->module;
    AUTO_FREE struct source_row *rows = profile_annotate(profile, report->model, module, file->path, &count);
    json_t *lines = json_array();
    for (size_t i = 0; i < count; i++)
        if ((file->is_users && count <= WHOLE_FILE_LINES) || is_near_samples(rows, count, i))
            json_array_append_new(lines, json_pack("[ooooo]", json_count(rows[i].key),
                                                   json_count(rows[i].total_ns), json_count(rows[i].self_ns),
                                                   json_text(rows[i].text), kernel_time_of(rows[i].kernel)));
    const struct source_file *source = query_source(report->model, module, file->path);
    return OBJECT(
        {"name", json_text(query_label_with_build(report->model, module, text_file_name(file->path)))},
        {"path", json_text(file->path)}, {"whole", json_count(profile->selected_ns)},
        {"warning",
         json_text(!source->text ? "The source was not found."
                   : source->is_newer
                       ? "This file is newer than the build, so the times may be on the wrong lines."
                       : "")},
        {"lines", lines});
}

/* The flame graph is of the whole job, so it has functions that the table lacks. */
static json_t *listing_of(struct report *report, struct profile *native, struct profile *job,
                          struct table *files)
{
    bool has_script = query_run(report->model).has_script_samples;
    json_t *functions = functions_of(report, native, files);
    for (size_t i = 0; has_script && i < job->script.line_count; i++)
        json_decref(link_to(report->model, files, (uint32_t)job->script.lines[i].key));
    return OBJECT({"whole", json_count(native->selected_ns)}, {"functions", functions},
                  {"job", json_count(job->selected_ns)},
                  {"jobFunctions", has_script ? functions_of(report, job, files) : json_null()},
                  {"boxes", html_flame_boxes(report->model, job)},
                  {"script", html_script_tables(&job->script, report->model)});
}

static json_t *faults_of(const struct profile *profile)
{
    CLEANUP(fault_lines_done) struct fault_lines lines;
    fault_lines_init(&lines, profile, MOST_CRASH_FRAMES);
    json_t *list = json_array();
    for (const struct fault_line *line = lines.rows; line < lines.rows + lines.count; line++)
        json_array_append_new(list,
                              OBJECT({"title", json_text(line->is_first ? line->title : NULL)},
                                     {"story", json_text(line->is_first ? line->story : NULL)},
                                     {"what", json_text(line->is_first ? "at" : line->what)},
                                     {"place", json_text(line->place)}, {"label", json_text(line->label)},
                                     {"text", json_text(line->text)}));
    return list;
}

static json_t *profile_of(struct report *report)
{
    const struct model *model = report->model;
    const struct profile *profile = report->shown;
    CLEANUP(table_done) struct table files;
    table_init(&files, offsetof(struct shown_file, is_users), sizeof(struct shown_file));
    json_t *hottest = link_to(model, &files, profile->hot_line_count ? profile->hot_lines->place_id : NONE);
    CLEANUP(profile_done) struct profile folded_job = {0};
    CLEANUP(profile_done) struct profile unfolded_job = {0};
    struct profile *jobs[] = {&report->profile, &report->folded};
    if (query_run(model).has_script_samples) {
        profile_init(jobs[false] = &unfolded_job, report->model, &report->period,
                     (struct focus){.stacks = STACKS_OF_WHOLE_JOB});
        profile_init(jobs[true] = &folded_job, report->model, &report->period,
                     (struct focus){.is_folded = true, .stacks = STACKS_OF_WHOLE_JOB});
    }
    json_t *folded = listing_of(report, &report->folded, jobs[true], &files),
           *unfolded = listing_of(report, report->exported, jobs[false], &files);
    json_t *sources = json_array(), *notes = json_array();
    for (size_t i = 0; i < files.count; i++) {
        const struct shown_file *file = table_row(&files, i);
        json_array_append_new(
            sources,
            file_of(report, file->module == SCRIPT_MODULE ? jobs[profile->is_folded] : profile, file));
    }
    for (size_t i = 0; i < report->notes.count; i++) {
        AUTO_FREE char *note = word_note(&report->notes.notes[i]);
        json_array_append_new(notes, json_text(note));
    }
    AUTO_FREE char *command = word_command(model), *state = word_state(model);
    AUTO_FREE char *split = word_time_split(profile, model), *samples = word_samples(profile, model);
    AUTO_FREE char *summary =
        text_format("%s wall, %s; %s; %s", word_duration(profile->wall_ns).text, state, split, samples);
    return OBJECT({"command", json_text(command)}, {"summary", json_text(summary)}, {"notes", notes},
                  {"faults", faults_of(&report->profile)},
                  {"scriptLeads", json_boolean(script_has_most_time(&profile->script))},
                  {"ranks", html_ranks_of(&profile->ranks)}, {"entries", entries_of(profile)},
                  {"folded", folded}, {"unfolded", unfolded},
                  {"startsFolded", json_boolean(profile->is_folded)}, {"files", sources},
                  {"hottest", hottest});
}

/* With no "<" in it, no name can end the script element or open a comment. */
static void write_data(struct report *report, FILE *stream)
{
    json_t *profile = profile_of(report);
    AUTO_FREE char *text = json_dumps(profile, JSON_COMPACT);
    json_decref(profile);
    for (const char *at = text; at && *at; at++) {
        if (*at == '<')
            fputs("\\u003c", stream);
        else
            fputc(*at, stream);
    }
}

static const char *write_up_to(const char *rest, const char *marker, FILE *stream)
{
    const char *found = strstr(rest, marker);
    fwrite(rest, 1, (size_t)(found - rest), stream);
    return found + strlen(marker);
}

void export_html(struct report *report, FILE *stream)
{
    const char *rest = write_up_to(page_html, "/* page.css */", stream);
    fputs(page_css, stream);
    rest = write_up_to(rest, "/* the profile */", stream);
    write_data(report, stream);
    rest = write_up_to(rest, "/* page.js */", stream);
    fputs(page_js, stream);
    fputs(rest, stream);
}
