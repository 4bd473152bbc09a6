/* This view shows a source file, with the time of each line. */
#include "base/memory.h"
#include "profile/query/lines.h"
#include "profile/query/modules.h"
#include "profile/query/run.h"
#include "profile/query/stacks.h"
#include "ui/loop_wording.h"
#include "ui/tui/listing.h"
#include "ui/tui/pages.h"

#include <stdlib.h>

struct source_state {
    struct source_row *rows;
    uint32_t module;
    const char *file;
    bool is_callers; /* The function is not the user's, so this is the line that leads to it. */
    char *warning;
};

#define SOURCE(field) offsetof(struct source_row, field)

static const struct placed_column columns[] = {
    COLUMN("SHARE", COLUMN_SHARE, SOURCE(total_ns), 0, false),
    COLUMN("SELF", COLUMN_DURATION, SOURCE(self_ns), 1, false),
    COLUMN("SYSCALLS", COLUMN_SIDE_DURATION, SOURCE(kernel.syscall_ns), 2, true),
    COLUMN("FAULTS", COLUMN_SIDE_DURATION, SOURCE(kernel.fault_ns), 2, true),
    COLUMN("WAITING", COLUMN_DURATION, SOURCE(wait_ns), 2, true),
    COLUMN("ALLOCATED", COLUMN_BYTES, SOURCE(allocated_bytes), 3, true),
    COLUMN("LIVE", COLUMN_BYTES, SOURCE(live_bytes), 2, true),
    COLUMN("LINE", COLUMN_COUNT, SOURCE(key), 0, false),
    COLUMN("SOURCE", COLUMN_TEXT, SOURCE(text), 0, false),
};

static const struct grid_shape shape = {columns, COUNT_OF(columns), sizeof(struct source_row),
                                        .first_sort = AS_GIVEN};

static enum role role_of(const struct list *list, const void *row)
{
    return listing_heat(((const struct source_row *)row)->total_ns, list->grid.whole);
}

static uint32_t own_place(const struct function_row *row, const struct subject *subject)
{
    return !row ? NONE : subject->by_total ? row->costliest_place : row->hottest_place;
}

/* Returns where a function's time is best seen, or NULL if only its assembly can show it. */
static const struct place *hottest_place(struct tui *tui, const struct subject *subject, bool *is_callers)
{
    struct model *model = tui->model;
    uint32_t function = subject->function;
    const struct function_row *row = profile_function(&tui->profile, function);
    const struct place *own =
        own_place(row, subject) != NONE ? query_place(model, own_place(row, subject)) : NULL;
    const struct model_module *module = query_module(model, query_function(tui->model, function)->module);
    bool needs_rebuild = !own && module && module->watched && !(row && row->shown_place != NONE);
    uint32_t callers = (own && place_is_of_interest(own)) || needs_rebuild
                           ? NONE
                           : profile_users_line_for(&tui->profile, model, function);
    *is_callers = callers != NONE;
    if (*is_callers)
        return query_place(model, callers);
    return own && (place_is_of_interest(own) || query_source(model, own->module, own->file)->text) ? own
                                                                                                   : NULL;
}

static char *warning_for(const struct source_file *source)
{
    const char *name = text_file_name(source->key.path);
    if (!source->text)
        return text_format(
            "%s was not found. Give its folder with --source-dir, or press a for the assembly.",
            source->key.path);
    if (source->is_newer)
        return text_format(
            "%s is newer than the build, so the times may be on the wrong lines. Rebuild and load it again.",
            name);
    return source_file_has_changed(source)
               ? text_format("%s on disk is newer than the build. This is the text as it was built.", name)
               : NULL;
}

/* Returns the line to start on, or 0. */
static unsigned choose_file(struct tui *tui, struct page *page)
{
    struct source_state *state = page->state;
    struct subject *subject = &page->subject;
    if (subject->function == NONE)
        subject->function = tui_hottest_function(tui);
    if (subject->function == NONE)
        return 0;
    const struct place *place = subject->file ? NULL : hottest_place(tui, subject, &state->is_callers);
    state->file = place ? place->file : subject->file;
    state->module = place ? place->module : query_function(tui->model, subject->function)->module;
    return place ? place->number : subject->line;
}

/* For code that a script calls directly, the line that leads to it is where the user has just come from. */
static enum view_id view_for(const struct tui *tui, const struct source_state *state, uint32_t function)
{
    if (!query_run(tui->model).has_script_samples || state->module != SCRIPT_MODULE)
        return state->file ? VIEW_SOURCE : VIEW_ASSEMBLY;
    if (query_function(tui->model, function)->module != SCRIPT_MODULE)
        return VIEW_ASSEMBLY;
    return state->file && !state->is_callers ? VIEW_SCRIPT : VIEW_CALLERS;
}

static void build(struct tui *tui, struct page *page, bool hold)
{
    struct source_state *state = page->state;
    unsigned first_line = state->file ? 0 : choose_file(tui, page);
    struct subject subject = page->subject;
    enum view_id better = subject.function == NONE ? VIEW_SOURCE : view_for(tui, state, subject.function);
    if (better != VIEW_SOURCE) {
        subject.file = better == VIEW_SCRIPT ? state->file : subject.file;
        subject.line = better == VIEW_SCRIPT ? first_line : subject.line;
        page_drop(tui);
        page_open(tui, better, subject);
    }
    if (better != VIEW_SOURCE || !state->file)
        return;
    size_t count;
    free(state->rows);
    free(state->warning);
    state->rows = profile_annotate(&tui->profile, tui->model, state->module, state->file, &count);
    state->warning = warning_for(query_source(tui->model, state->module, state->file));
    page->lists->role_of = role_of;
    list_set_rows(page->lists, &shape, state->rows, count, tui->profile.selected_ns, "", hold);
    if (first_line)
        list_jump_to(page->lists, first_line);
    const char *name = string_pool_add(query_strings(tui->model), text_file_name(state->file));
    page_set_title(page, text_format("%s %s %s", query_function_label(tui->model, subject.function),
                                     state->is_callers ? "called from" : "in",
                                     query_label_with_build(tui->model, state->module, name)));
}

static void draw(struct tui *tui, struct page *page, struct area area)
{
    const struct source_state *state = page->state;
    if (state->warning)
        paint_prose(&area, area.height > 6 ? 2 : 1, ROLE_NOTE, state->warning);
    const struct source_row *row = page_selected_row(page);
    if (row && area.height > 10) {
        struct area place = area_take_bottom(&area, 2);
        AUTO_FREE char *makeup =
            row->place == NONE ? NULL : word_makeup(&tui->profile, tui->model, row->place, NONE);
        paint_prose(&place, 2, ROLE_NOTE, makeup ?: "");
    }
    page_draw_list(tui, page, area);
}

static struct subject selection(const struct tui *tui, const struct page *page)
{
    (void)tui;
    const struct source_state *state = page->state;
    const struct list *list = page->lists;
    /* A line with no time belongs, for want of better, with the nearest that has some. */
    for (size_t distance = 0; distance < list->grid.count; distance++) {
        for (int side = -1; side <= 1; side += 2) {
            size_t index = list->selected + (size_t)side * distance;
            const struct source_row *row = index < list->grid.count ? list->grid.rows[index] : NULL;
            if (row && row->function != NONE)
                return (struct subject){
                    .function = row->function, .file = state->file, .line = (unsigned)row->key};
        }
    }
    return page->subject;
}

static void go_to_hottest(struct tui *tui, struct page *page)
{
    const struct source_state *state = page->state;
    const struct function_row *function = profile_function(&tui->profile, page->subject.function);
    uint32_t place = state->is_callers
                         ? profile_users_line_for(&tui->profile, tui->model, page->subject.function)
                         : own_place(function, &page->subject);
    const struct source_row *hottest = NULL;
    for (size_t i = 0; i < page->lists->grid.count && (!hottest || hottest->place != place || place == NONE);
         i++) {
        const struct source_row *row = page->lists->grid.rows[i];
        if (!hottest || (place != NONE && row->place == place) || row->total_ns > hottest->total_ns)
            hottest = row;
    }
    if (hottest)
        list_jump_to(page->lists, hottest->key);
}

static bool act(struct tui *tui, struct page *page, enum action action)
{
    const struct source_row *row = page_selected_row(page);
    if (action == ACTION_HOTTEST) {
        go_to_hottest(tui, page);
    } else if (action == ACTION_OPEN && row) {
        uint32_t callee =
            row->place == NONE ? NONE : profile_main_callee_at(&tui->profile, tui->model, row->place);
        if (callee != NONE)
            listing_open_callee(tui, callee);
        else
            page_open(tui, VIEW_ASSEMBLY, selection(tui, page));
    }
    return action == ACTION_HOTTEST || action == ACTION_OPEN;
}

static void done(struct page *page)
{
    struct source_state *state = page->state;
    free(state->rows);
    free(state->warning);
}

const struct view source_view = {.name = "Source",
                                 .state_size = sizeof(struct source_state),
                                 .searches = true,
                                 .build = build,
                                 .draw = draw,
                                 .selection = selection,
                                 .act = act,
                                 .done = done};
