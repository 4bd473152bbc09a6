#include "ui/tui/typing.h"

#include "base/memory.h"
#include "ui/export/output.h"
#include "ui/tui/key_codes.h"
#include "ui/tui/pages.h"

#include <curses.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    KEY_CLEAR_LINE = 'u' & 0x1f
};

/* Returns false if the key does not edit. */
static bool edit(char text[LONGEST_INPUT], int code)
{
    size_t length = strlen(text);
    if (code == KEY_BACKSPACE || code == 0x7f || code == '\b') {
        while (length && (text[--length] & 0xc0) == 0x80) {
        }
    } else if (code == KEY_CLEAR_LINE) {
        length = 0;
    } else if (code < ' ' || code >= KEY_MIN) {
        return false;
    } else if (length + 1 < LONGEST_INPUT) {
        text[length++] = (char)code;
    }
    text[length] = '\0';
    return true;
}

static bool edit_filter(struct tui *tui, int code)
{
    char *text = tui_page(tui)->filter;
    if (!edit(text, code))
        tui->mode = MODE_VIEW;
    if (code == KEY_ESCAPE)
        *text = '\0';
    if (!key_is_enter(code))
        page_apply_filter(tui, false);
    return tui->mode == MODE_FILTER || key_is_enter(code) || code == KEY_ESCAPE;
}

void typing_start_saving(struct tui *tui)
{
    struct tm now;
    strftime(tui->file_name, sizeof tui->file_name, "run-%Y%m%d-%H%M%S.mextop",
             localtime_r(&(time_t){time(NULL)}, &now));
    tui->mode = MODE_SAVING;
    tui->name_is_suggested = true;
    tui->may_replace_file = false;
}

static void save(struct tui *tui)
{
    const char *name = tui->file_name, *home = text_starts_with(name, "~/") ? getenv("HOME") : NULL;
    AUTO_FREE char *path = text_format("%s%s%s", home ?: "", name + (home != NULL),
                                       strchr(text_file_name(name), '.') ? "" : ".mextop");
    CLEANUP(output_done) struct output output = {.path = path};
    struct error error;
    bool is_fit = output_prepare(&output, NULL, &error) &&
                  (!output_is_a_stream(&output) || fail(&error, "%s is no regular file", path));
    if (is_fit && access(path, F_OK) == 0 && !tui->may_replace_file) {
        tui->may_replace_file = true;
        return;
    }
    tui->mode = MODE_VIEW;
    tui_say(tui, text_format("Saving %s", path));
    tui->draw_now(tui);
    CLEANUP(report_done) struct report report;
    report_init(&report, tui->model);
    tui_say(tui, is_fit && output_write(&output, &report, &error)
                     ? text_format("Saved %s", output.file.is_diverted ? output.file.path : path)
                     : text_format("Not saved: %s", error.text));
}

static void edit_file_name(struct tui *tui, int code)
{
    if (tui->name_is_suggested && code >= ' ' && code < KEY_MIN && code != 0x7f)
        *tui->file_name = '\0';
    tui->name_is_suggested = false;
    if (edit(tui->file_name, code))
        tui->may_replace_file = false;
    else if (code == KEY_ESCAPE)
        tui->mode = MODE_VIEW;
    else if (key_is_enter(code) && *tui->file_name)
        save(tui);
}

bool typing_press(struct tui *tui, int code)
{
    if (tui->mode == MODE_FILTER)
        return edit_filter(tui, code);
    edit_file_name(tui, code);
    return true;
}

void typing_draw(struct tui *tui, int row)
{
    const struct page *page = tui_page(tui);
    bool saves = tui->mode == MODE_SAVING;
    int end = paint_text(row, 0, ROLE_PLAIN,
                         saves                  ? "Save as: "
                         : page->view->searches ? "Find: "
                                                : "Filter: ");
    end = paint_text(row, end, saves && tui->name_is_suggested ? ROLE_SELECTED : ROLE_PLAIN,
                     saves ? tui->file_name : page->filter);
    if (saves && tui->may_replace_file)
        paint_text(row, end + 3, ROLE_NOTE, "It exists. Enter replaces it");
    else
        paint_text(row, end + 3, ROLE_QUIET,
                   saves ? "Enter saves; or end it in .html, .json" : "Enter keeps it, Esc clears it");
    move(row, MIN(end, COLS - 1));
}
