#include "ui/tui/screen.h"

#include "base/memory.h"
#include "profile/query/modules.h"
#include "profile/query/run.h"
#include "profile/query/stacks.h"
#include "ui/tui/console_pane.h"
#include "ui/tui/keys.h"
#include "ui/tui/overlay.h"
#include "ui/tui/pages.h"
#include "ui/tui/typing.h"
#include "ui/wording.h"

#include <curses.h>
#include <stdlib.h>
#include <string.h>

/* Each part is shown only on a screen with at least this many rows. */
enum {
    ROWS_FOR_TITLE = 4,
    ROWS_FOR_KEY_BAR = 6,
    ROWS_FOR_BREADCRUMB = 8,
    ROWS_FOR_TABS = 12,
    ROWS_FOR_CONSOLE = 18,
};

static void add_button(struct tui *tui, int row, int from, int to, int key)
{
    if (tui->button_count < MOST_BUTTONS)
        tui->buttons[tui->button_count++] = (struct button){{row, from, to - from}, key};
}

static int width_of(const char *text)
{
    int width;
    free(text_for_terminal(text, COLS + 1, &width));
    return width;
}

/* The right part is never cut for the left. */
static void draw_two_parts(int row, enum role role, const char *left, const char *right)
{
    int room = MAX(COLS - width_of(right), 0);
    AUTO_FREE char *fitted = text_for_terminal(left, room, NULL);
    paint_row(row, role, fitted);
    paint_text(row, room, role, right);
}

static void draw_title(const struct tui *tui, int row)
{
    const struct model *model = tui->model;
    struct run_facts run = query_run(model);
    AUTO_FREE char *command = word_command(model), *state = word_state(model);
    uint64_t wall_ns = run.started ? clock_between(run.started, tui->period.end) : 0;
    AUTO_FREE char *right =
        text_format(" %s%s  %s ", tui->paused ? "PAUSED  " : "", state, word_duration(wall_ns).text);
    AUTO_FREE char *who = tui->rank.label ? text_copy(tui->rank.label) : word_origin(model);
    AUTO_FREE char *left = text_format(" mextop  %s  %s", who, command);
    draw_two_parts(row, ROLE_BAR, left, right);
}

static void draw_tabs(struct tui *tui, int row)
{
    int tight = 0, column = 0;
    for (size_t tab = 0; tab < page_tab_count(tui); tab++)
        tight += (int)strlen(tui->views[tab]->name) + 2;
    const char *space = tight + 2 * (int)page_tab_count(tui) <= COLS ? " " : "";
    for (size_t tab = 0; tab < page_tab_count(tui); tab++) {
        bool is_current = tab == page_current_tab(tui);
        int start = column;
        column = paint_format(row, column, is_current ? ROLE_SELECTED : ROLE_TITLE, "%zu%s", (tab + 1) % 10,
                              space);
        if (is_current || tight <= COLS + 1 || COLS >= 6 * (int)page_tab_count(tui) + 6)
            column = paint_format(row, column, is_current ? ROLE_SELECTED : ROLE_PLAIN, "%.*s",
                                  is_current || tight <= COLS + 1 ? COLS : 4, tui->views[tab]->name);
        add_button(tui, row, start, column, '0' + (int)(tab + 1) % 10);
        column += 1 + (*space != '\0');
    }
}

static char *breadcrumb(const struct tui *tui, size_t first)
{
    char *crumbs = text_copy(first ? ".." : "");
    for (size_t i = first; i < tui->page_count; i++) {
        const struct page *page = &tui->pages[i];
        const struct model_entry *entry = query_entry(tui->model, page->subject.entry);
        bool names_entry = entry && (i == first || page[-1].subject.entry != entry->id);
        AUTO_FREE char *shorter = crumbs;
        crumbs =
            text_format("%s%s%s%s%s", shorter, *shorter ? " > " : "",
                        names_entry ? query_label_with_build(tui->model, entry->module, entry->name) : "",
                        names_entry ? " > " : "", page->title);
    }
    return crumbs;
}

static void draw_breadcrumb(struct tui *tui, int row)
{
    const struct page *page = tui_page(tui);
    const char *span = tui->span == SPAN_RECENT         ? "last 5 s"
                       : query_run(tui->model).reset_at ? "since the reset"
                                                        : "since the start";
    AUTO_FREE char *filter =
        *page->filter && !page->view->searches ? text_format("/%s  ", page->filter) : text_copy("");
    AUTO_FREE char *right = text_format("  %s%s%s%s%s", tui->is_folded ? "" : "unfolded  ", filter,
                                        tui->thread_label ?: "", tui->thread_label ? "  " : "", span);
    bool is_usual =
        !*filter && !tui->thread_label && tui->span == SPAN_WHOLE && !query_run(tui->model).reset_at;
    AUTO_FREE char *crumbs = breadcrumb(tui, 0);
    if (is_usual && width_of(crumbs) + width_of(right) > COLS)
        *right = '\0';
    for (size_t first = 1; first < tui->page_count && width_of(crumbs) + width_of(right) > COLS; first++) {
        free(crumbs);
        crumbs = breadcrumb(tui, first);
    }
    draw_two_parts(row, ROLE_TITLE, crumbs, right);
    paint_role(row, COLS - width_of(right), width_of(right), is_usual ? ROLE_QUIET : ROLE_NOTE);
    add_button(tui, row, 0, width_of(crumbs), KEY_ESCAPE);
}

static int draw_key(struct tui *tui, int row, int column, const char *label, const char *word, int code)
{
    if (column + (int)(strlen(label) + strlen(word)) >= COLS)
        return COLS;
    int end = paint_text(row, paint_text(row, column, ROLE_BAR, label) + 1, ROLE_PLAIN, word);
    add_button(tui, row, column, end, code);
    return end + 2;
}

static void draw_key_bar(struct tui *tui, int row)
{
    int column = 0;
    for (const struct key_binding *key = key_bindings; key < key_bindings + key_binding_count; key++)
        if (key->word && (!key->is_handy || key->is_handy(tui)))
            column = draw_key(tui, row, column, key->label, key->word, key->codes[0]);
}

static void draw_quit_question(struct tui *tui, struct area area)
{
    static const struct {
        const char *label, *word;
        int code;
    } answers[] = {{"k", "keep using it, with profiling off", 'k'},
                   {"e", "end it; unsaved work is lost", 'e'},
                   {"Esc", "stay here", KEY_ESCAPE}};
    for (int row = area.top; row < area.top + area.height; row++)
        paint_row(row, ROLE_PLAIN, "");
    if (area.height > (int)COUNT_OF(answers))
        paint_row(area_take_top(&area, 1).top, ROLE_BAR, " The host is still running. Keep it, or end it?");
    for (int i = 0; i < MIN((int)COUNT_OF(answers), area.height); i++) {
        paint_text(area.top + i, 1, ROLE_BAR, answers[i].label);
        add_button(tui, area.top + i, 0, paint_text(area.top + i, 5, ROLE_PLAIN, answers[i].word),
                   answers[i].code);
    }
}

/* Takes the pane and its title off the area. Returns the pane's rows. */
static struct area place_console(struct tui *tui, struct area *area)
{
    bool has_keyboard = tui->mode == MODE_CONSOLE;
    int rows = has_keyboard ? LINES * 2 / 5 : MIN(console_pane_rows_in_use(tui->console), LINES / 8);
    if (!rows)
        return (struct area){0};
    struct area pane = area_take_bottom(area, rows);
    int title = area_take_bottom(area, 1).top;
    const char *rule = paint_glyph("─", "-");
    for (int column = 0; column < COLS; column++)
        paint_text(title, column, ROLE_QUIET, rule);
    paint_text(title, 2, has_keyboard ? ROLE_SELECTED : ROLE_TITLE,
               tui->host_runs ? " Console " : " Host output, printed whole when you quit ");
    for (int row = title; row < pane.top + pane.height; row++)
        add_button(tui, row, 0, COLS, 'c');
    return pane;
}

/* Returns whether the cursor should show. */
static bool draw_bottom_line(struct tui *tui, int row, bool overlay_scrolls)
{
    if (typing_is_on(tui)) {
        typing_draw(tui, row);
        return true;
    }
    if (tui->mode == MODE_CONSOLE && tui->host_runs)
        paint_text(row, paint_text(row, 0, ROLE_BAR, "Ctrl-]") + 1, ROLE_PLAIN,
                   "returns to the profile; other keys go to the host");
    else if (tui->mode == MODE_CONSOLE || tui->mode == MODE_OVERLAY)
        paint_row(row, ROLE_QUIET,
                  overlay_scrolls ? "Up and Down scroll; any other key goes back." : "Any key goes back.");
    else if (tui->message)
        paint_row(row, ROLE_NOTE, tui->message);
    else
        draw_key_bar(tui, row);
    return false;
}

static bool draw_all(struct tui *tui)
{
    struct area area = {0, LINES};
    struct area bottom =
        area_take_bottom(&area, LINES >= ROWS_FOR_KEY_BAR || typing_is_on(tui) || tui->mode == MODE_CONSOLE);
    struct area pane = {0};
    bool scrolls = false, has_keyboard = tui->mode == MODE_CONSOLE;
    if (has_keyboard &&
        (tui->console_is_whole || LINES < ROWS_FOR_CONSOLE || console_pane_wants_whole_screen(tui->console)))
        pane = area_take_top(&area, area.height);
    else if (LINES >= ROWS_FOR_TITLE)
        draw_title(tui, area_take_top(&area, 1).top);

    if (tui->mode == MODE_OVERLAY) {
        scrolls = overlay_draw(tui->overlay, area);
    } else if (area.height) {
        if (LINES >= ROWS_FOR_TABS)
            draw_tabs(tui, area_take_top(&area, 1).top);
        if (LINES >= ROWS_FOR_BREADCRUMB)
            draw_breadcrumb(tui, area_take_top(&area, 1).top);
        if (tui->console && LINES >= ROWS_FOR_CONSOLE)
            pane = place_console(tui, &area);
        tui_page(tui)->view->draw(tui, tui_page(tui), area);
    }
    if (pane.height && !has_keyboard)
        console_pane_draw(tui->console, pane, false);
    bool shows_cursor = bottom.height && draw_bottom_line(tui, bottom.top, scrolls);
    if (tui->mode == MODE_QUITTING) {
        tui->button_count = 0;
        area = (struct area){0, LINES};
        draw_quit_question(tui, area_take_bottom(&area, 4));
    }
    return has_keyboard ? console_pane_draw(tui->console, pane, true) && tui->host_runs : shows_cursor;
}

void screen_draw(struct tui *tui)
{
    /* The model may have dropped its frames since the profile was made. */
    if (tui->frames_revision != query_frames_revision(tui->model))
        tui_rebuild(tui, false);
    erase();
    tui->button_count = 0;
    curs_set(draw_all(tui));
    refresh();
}
