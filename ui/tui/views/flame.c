/* This view is a flame graph, hanging from its root. Boxes are in the order of their names, so that they stay
 * where they are. */
#include "base/memory.h"
#include "profile/query/calls.h"
#include "profile/query/modules.h"
#include "profile/query/stacks.h"
#include "ui/tui/pages.h"
#include "ui/wording.h"

#include <curses.h>
#include <stdlib.h>
#include <string.h>

#define EVERYTHING NONE /* This is the path of the root box. */

struct box {
    uint32_t path;
    int depth, column, width;
};

struct flame_state {
    bool is_set;
    unsigned frames_revision;
    uint32_t zoomed, selected; /* These are paths. */
    struct path_times *times;
    struct box *boxes; /* Callers come before callees, and each row runs from the left. */
    size_t count;
    int first_depth;
    struct area area;
};

struct layout_job {
    struct flame_state *state;
    const struct model *model;
    uint64_t whole_ns;
    double columns_per_ns;
};

static uint64_t total_of(const struct layout_job *job, uint32_t path)
{
    return path == EVERYTHING ? job->whole_ns : job->state->times[path].total_ns;
}

static int compare_names(const void *a, const void *b, void *context)
{
    const struct model *model = context;
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return strcmp(query_function_label(model, query_path(model, left)->function),
                  query_function_label(model, query_path(model, right)->function))
               ?: COMPARE(left, right);
}

static void place_box(const struct layout_job *job, uint32_t path, int depth, double start)
{
    double end = start + (double)total_of(job, path) * job->columns_per_ns;
    struct box box = {path, depth, (int)(start + 0.5), (int)(end + 0.5) - (int)(start + 0.5)};
    if (box.width < 1)
        return;
    *APPEND(job->state->boxes, job->state->count) = box;

    AUTO_FREE uint32_t *callees = NULL;
    size_t count = 0;
    for (uint32_t id = path == EVERYTHING ? query_first_root_path(job->model)
                                          : query_path(job->model, path)->first_callee;
         id != NONE; id = query_path(job->model, id)->next)
        if ((double)total_of(job, id) * job->columns_per_ns >= 0.5)
            *APPEND(callees, count) = id;
    if (count)
        qsort_r(callees, count, sizeof *callees, compare_names, (void *)job->model);
    for (size_t i = 0; i < count; i++) {
        place_box(job, callees[i], depth + 1, start);
        start += (double)total_of(job, callees[i]) * job->columns_per_ns;
    }
}

/* The zoomed box's callers span the screen above it. Returns its depth. */
static int place_callers(const struct layout_job *job, uint32_t path)
{
    if (path == EVERYTHING)
        return 0;
    uint32_t caller = query_path(job->model, path)->caller;
    int depth = place_callers(job, caller);
    *APPEND(job->state->boxes, job->state->count) = (struct box){caller, depth, 0, COLS};
    return depth + 1;
}

static const struct box *box_of(const struct flame_state *state, uint32_t path)
{
    for (size_t i = 0; i < state->count; i++)
        if (state->boxes[i].path == path)
            return &state->boxes[i];
    return NULL;
}

static void build(struct tui *tui, struct page *page, bool hold)
{
    (void)hold;
    struct flame_state *state = page->state;
    const struct model *model = tui->model;
    if (!state->is_set || state->frames_revision != tui->frames_revision)
        state->zoomed = state->selected = EVERYTHING;
    state->is_set = true;
    state->frames_revision = tui->frames_revision;
    free(state->times);
    state->times = profile_path_times(&tui->profile, tui->model);
    state->count = 0;

    struct layout_job job = {state, model, tui->profile.selected_ns, 0};
    if (total_of(&job, state->zoomed)) {
        job.columns_per_ns = COLS / (double)total_of(&job, state->zoomed);
        place_box(&job, state->zoomed, place_callers(&job, state->zoomed), 0);
    }
    while (state->selected != EVERYTHING && !box_of(state, state->selected))
        state->selected = query_path(model, state->selected)->caller;
    page_set_title(page, state->zoomed == EVERYTHING
                             ? text_copy("Flame graph")
                             : text_format("Zoomed to %s",
                                           query_function_label(tui->model,
                                                                query_path(model, state->zoomed)->function)));
}

static const char *label_of(const struct tui *tui, uint32_t path)
{
    return path == EVERYTHING ? "all"
                              : query_function_label(tui->model, query_path(tui->model, path)->function);
}

/* A gateway has the same name in every file, so its label includes the module. The caller frees it. */
static char *label_of_box(const struct tui *tui, const struct box *box)
{
    const char *label = label_of(tui, box->path);
    if (!hosts_recognise(NAME_OF_GATEWAY, label))
        return text_copy(label);
    return text_format("%s %s", label,
                       profile_module_label_of(tui->model, query_path(tui->model, box->path)->function));
}

static void draw_box(const struct tui *tui, const struct page *page, const struct box *box, int row)
{
    const struct flame_state *state = page->state;
    const struct path *path = box->path == EVERYTHING ? NULL : query_path(tui->model, box->path);
    enum role role =
        box->path == state->selected ? ROLE_CHOSEN_BOX
        : !path                      ? ROLE_HEADING
        : *page->filter && strcasestr(query_function(tui->model, path->function)->name, page->filter)
            ? ROLE_MATCHING_BOX
        : query_function(tui->model, path->function)->module == SCRIPT_MODULE ? ROLE_SCRIPT_BOX
                                                                              : ROLE_OWN_BOX + path->kind;
    AUTO_FREE char *label = label_of_box(tui, box);
    AUTO_FREE char *name = text_for_terminal(box->width > 3 ? label : "", box->width - 1, NULL);
    paint_format(row, box->column, role, "%s%s", paint_glyph("▏", "|"), name);
    paint_role(row, box->column, box->width, role);
}

static void describe_selection(const struct tui *tui, const struct flame_state *state, int row)
{
    uint64_t whole = tui->profile.selected_ns;
    struct path_times times =
        state->selected == EVERYTHING ? (struct path_times){0, whole} : state->times[state->selected];
    int column = paint_format(row, 0, ROLE_PLAIN, "%s  %s, self %s  ", word_share(times.total_ns, whole).text,
                              word_duration(times.total_ns).text, word_duration(times.self_ns).text);
    column = paint_text(row, column, ROLE_TITLE, label_of(tui, state->selected));
    if (state->selected != EVERYTHING) {
        paint_text(row, column + 2, ROLE_PLAIN,
                   profile_module_label_of(tui->model, query_path(tui->model, state->selected)->function));
        return;
    }
    static const char *const kinds[CODE_KINDS] = {" own code ", " libraries ", " host "};
    for (int kind = 0; kind < CODE_KINDS; kind++)
        column = paint_text(row, column + 2, ROLE_OWN_BOX + kind, kinds[kind]);
    if (query_module(tui->model, SCRIPT_MODULE))
        paint_text(row, column + 2, ROLE_SCRIPT_BOX, " script ");
}

static void draw(struct tui *tui, struct page *page, struct area area)
{
    struct flame_state *state = page->state;
    const struct box *selected = box_of(state, state->selected);
    if (!selected) {
        page_explain_emptiness(tui, page, area);
        return;
    }
    if (area.height > 2)
        describe_selection(tui, state, area_take_top(&area, 1).top);
    int deepest = 0;
    for (size_t i = 0; i < state->count; i++)
        deepest = MAX(deepest, state->boxes[i].depth);
    /* Some of the selection's callees stay in sight. */
    int wanted = MIN(deepest, selected->depth + area.height / 2) - area.height + 1;
    state->first_depth =
        MIN(MAX(state->first_depth, wanted), MIN(selected->depth, MAX(deepest - area.height + 1, 0)));
    state->area = area;
    for (const struct box *box = state->boxes; box < state->boxes + state->count; box++)
        if (box->depth >= state->first_depth && box->depth < state->first_depth + area.height)
            draw_box(tui, page, box, area.top + box->depth - state->first_depth);
}

static struct subject selection(const struct tui *tui, const struct page *page)
{
    const struct flame_state *state = page->state;
    return (struct subject){
        .has_scripts = true,
        .by_total = true,
        .function = state->selected == EVERYTHING ? NONE : query_path(tui->model, state->selected)->function};
}

static bool step(struct flame_state *state, enum action direction)
{
    const struct box *from = box_of(state, state->selected), *to = NULL;
    for (const struct box *box = state->boxes; from && box < state->boxes + state->count; box++) {
        bool overlaps = box->column < from->column + from->width && from->column < box->column + box->width;
        bool fits = direction == ACTION_UP ? box->depth == from->depth - 1 && overlaps
                    : direction == ACTION_DOWN
                        ? box->depth == from->depth + 1 && overlaps && (!to || box->width > to->width)
                    : direction == ACTION_LEFT ? box->depth == from->depth && box < from
                                               : box->depth == from->depth && box > from && !to;
        to = fits ? box : to;
    }
    state->selected = to ? to->path : state->selected;
    return to;
}

static void zoom(struct tui *tui, const struct flame_state *from)
{
    struct flame_state zoomed = {.is_set = true,
                                 .frames_revision = from->frames_revision,
                                 .zoomed = from->selected,
                                 .selected = from->selected};
    *(struct flame_state *)page_push(tui, VIEW_FLAME, NO_SUBJECT)->state = zoomed;
    tui_rebuild(tui, false);
}

static bool act(struct tui *tui, struct page *page, enum action action)
{
    struct flame_state *state = page->state;
    if (action == ACTION_OPEN && state->selected != state->zoomed) {
        zoom(tui, state);
    } else if (action <= ACTION_RIGHT) {
        step(state, action);
    } else if (action <= ACTION_LAST) {
        enum action direction = action == ACTION_PAGE_UP || action == ACTION_FIRST ? ACTION_UP : ACTION_DOWN;
        for (int steps = 0; (action >= ACTION_FIRST || steps < state->area.height) && step(state, direction);
             steps++) {
        }
    } else {
        return false;
    }
    return true;
}

static bool click(struct tui *tui, struct page *page, int row, int column)
{
    struct flame_state *state = page->state;
    for (const struct box *box = state->boxes; box < state->boxes + state->count; box++) {
        if (row < state->area.top || box->depth != row - state->area.top + state->first_depth ||
            column < box->column || column >= box->column + box->width)
            continue;
        if (box->path == state->selected)
            page_act(tui, ACTION_OPEN);
        else
            state->selected = box->path;
        break;
    }
    return true;
}

static void done(struct page *page)
{
    struct flame_state *state = page->state;
    free(state->times);
    free(state->boxes);
}

const struct view flame_view = {.name = "Flame",
                                .state_size = sizeof(struct flame_state),
                                .build = build,
                                .draw = draw,
                                .shows_scripts = true,
                                .selection = selection,
                                .act = act,
                                .click = click,
                                .done = done};
