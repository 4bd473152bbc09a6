/* This view shows a script, with the time of each line. */
#include "base/memory.h"
#include "profile/query/modules.h"
#include "profile/query/run.h"
#include "ui/script_grids.h"
#include "ui/tui/listing.h"
#include "ui/tui/pages.h"
#include "ui/tui/views/call_details.h"

#include <stdlib.h>

struct script_state {
    struct script_row *rows;
    const char *file;
};

static enum role role_of(const struct list *list, const void *row)
{
    return listing_heat(((const struct script_row *)row)->times.total_ns, list->grid.whole);
}

/* Each of the file and the function narrows the choice, unless it is missing. */
static const struct script_row *hottest_line(const struct script_profile *script, const char *file,
                                             uint32_t function)
{
    const struct script_row *hottest = NULL;
    for (const struct script_row *row = script->lines; row < script->lines + script->line_count; row++)
        if ((!file || row->file == file) && (function == NONE || row->function == function) &&
            (!hottest || row->self_ns > hottest->self_ns))
            hottest = row;
    return hottest;
}

static void build(struct tui *tui, struct page *page, bool hold)
{
    struct script_state *state = page->state;
    const struct script_profile *script = &tui->profile.script;
    struct subject subject = page->subject;
    unsigned first_line = 0;
    if (!state->file) {
        const struct script_row *row = subject.file ? NULL : hottest_line(script, NULL, subject.function);
        state->file = row ? row->file : subject.file;
        first_line = row ? row->line : subject.line;
    }
    if (!state->file)
        return;
    size_t count;
    free(state->rows);
    state->rows = script_annotate(script, tui->model, state->file, &count);
    page->lists->role_of = role_of;
    list_set_rows(page->lists, &script_listing_grid, state->rows, count, script->whole_ns, "", hold);
    if (first_line)
        list_jump_to(page->lists, first_line);
    page_set_title(page, text_copy(text_file_name(state->file)));
}

static void draw(struct tui *tui, struct page *page, struct area area)
{
    const struct script_state *state = page->state;
    const struct script_row *row = page_selected_row(page);
    AUTO_FREE char *advice = script_how_to_get_lines(&tui->profile.script, tui->model);
    if (!row) {
        paint_prose(&area, area.height, ROLE_NOTE,
                    advice
                        ?: "No line of a script file has been sampled. Press u for the script's functions.");
        return;
    }
    const struct source_file *source = query_source(tui->model, SCRIPT_MODULE, state->file);
    AUTO_FREE char *missing =
        source->text ? NULL
                     : text_format("%s was not found. Give its folder with --source-dir.", state->file);
    if (missing || (advice && area.height > 10)) {
        struct area place = area_take_bottom(&area, 2);
        paint_prose(&place, 2, ROLE_NOTE, missing ?: advice);
    }
    if (query_run(tui->model).settings->callers && area.height >= 10) {
        struct area place =
            area_take_bottom(&area, MAX(area.height / 2, area.height - list_height(page->lists)));
        area_take_top(&place, 1);
        if (row->entry)
            call_details_draw(tui, row->entry, row->entry_label, place);
    }
    list_draw(page->lists, area, true);
}

static struct subject selection(const struct tui *tui, const struct page *page)
{
    (void)tui;
    const struct script_row *row = page_selected_row(page);
    return row && row->file ? script_line_subject(row) : NO_SUBJECT;
}

static bool act(struct tui *tui, struct page *page, enum action action)
{
    const struct script_state *state = page->state;
    const struct script_row *hottest = hottest_line(&tui->profile.script, state->file, NONE);
    struct subject subject = selection(tui, page);
    if (action == ACTION_HOTTEST && hottest)
        list_jump_to(page->lists, hottest->line);
    else if (action == ACTION_OPEN && subject.file)
        page_open_below_line(tui, subject);
    return action == ACTION_HOTTEST || action == ACTION_OPEN;
}

static void done(struct page *page)
{
    free(((struct script_state *)page->state)->rows);
}

const struct view script_view = {.name = "Script",
                                 .state_size = sizeof(struct script_state),
                                 .searches = true,
                                 .build = build,
                                 .draw = draw,
                                 .selection = selection,
                                 .act = act,
                                 .done = done};
