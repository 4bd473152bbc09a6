/* The layout of the live view. */
#include "ui/tui/state.h"

#include "base/memory.h"
#include "ui/tui/keys.h"
#include "ui/tui/paint.h"
#include "ui/wording.h"

#include <curses.h>
#include <string.h>

enum {
    HEADER_ROWS = 3,
    METER_WIDTH = 12,
    OUTPUT_ROWS = 3,
    NOTE_ROWS = 2,
    ROOMY = 20, /* with fewer rows, the lists get them all */
};

static void draw_title(const struct tui *tui)
{
    AUTO_FREE char *command = word_command(tui->model), *state = word_state(tui->model);
    AUTO_FREE char *right = text_format(" %s%s  %s ", tui->paused ? "PAUSED  " : "", state,
                                        word_duration(tui->whole.wall_ns).text);
    AUTO_FREE char *left = text_format(" mextop  pid %d  %s", tui->model->root, command);
    int room = MAX(COLS - (int)strlen(right), 0);
    AUTO_FREE char *fitted = text_for_terminal(left, room, NULL);
    paint_row(0, ROLE_BAR, fitted);
    paint_text(0, room, ROLE_BAR, right);
}

static void draw_header(const struct tui *tui)
{
    const struct profile *profile = &tui->whole;
    draw_title(tui);
    uint64_t inside = profile->cpu_ns + profile->wait_ns, all = inside + profile->host_ns;
    int filled = all ? (int)((double)inside / (double)all * METER_WIDTH + 0.5) : 0;
    AUTO_FREE char *split = word_time_split(profile, tui->model);
    AUTO_FREE char *meter = text_format("[%-*.*s] %s", METER_WIDTH, filled, "||||||||||||", split);
    paint_row(1, ROLE_PLAIN, meter);
    if (filled)
        paint_role(1, 1, filled, ROLE_METER);

    struct cpu_reading from = tui->cpu_before, to = tui->cpu_now;
    if (tui->model->ended || !to.wall_ns) {
        from = (struct cpu_reading){0};
        to = (struct cpu_reading){profile->wall_ns, profile->kernel_cpu_ns};
    }
    AUTO_FREE char *samples = word_samples(profile, tui->model);
    AUTO_FREE char *line =
        text_format("CPU %-*s %s", METER_WIDTH - 2,
                    word_share(to.cpu_ns - from.cpu_ns, to.wall_ns - from.wall_ns).text, samples);
    paint_row(2, ROLE_PLAIN, line);
}

static void draw_key_bar(const struct tui *tui)
{
    int column = 0;
    for (const struct key_binding *key = key_bindings; key < key_bindings + key_binding_count; key++) {
        if (!key->word || !key_is_available(tui, key))
            continue;
        AUTO_FREE char *word = text_format(" %s  ", key->word);
        if (column + (int)(strlen(key->label) + strlen(key->word)) >= COLS)
            break;
        column = paint_text(LINES - 1, column, ROLE_BAR, key->label);
        word[MIN(strlen(word), (size_t)(COLS - column))] = '\0';
        column = paint_text(LINES - 1, column, ROLE_PLAIN, word);
    }
}

/* Returns the row after it. What does not fit before `end` is cut with "..". */
static int draw_prose(int row, int end, enum role role, const char *text)
{
    for (; *text && row < end; row++) {
        AUTO_FREE char *line = row == end - 1 ? text_copy(text) : word_wrap(&text, COLS);
        paint_row(row, role, line);
    }
    return row;
}

static void draw_help(const struct tui *tui, int row)
{
    static const char *const legend[] = {
        "SELF is CPU time in the code itself; TOTAL includes what it calls.",
        "WAITING is time that the calling thread was blocked.",
        "WORKERS is CPU time of other threads during the entry's calls.",
        "LIBRARY is time that a line spent in other people's code.",
    };
    for (const struct key_binding *key = key_bindings; key < key_bindings + key_binding_count; key++) {
        AUTO_FREE char *line = text_format("%19s  %s", key->label, key->help);
        if (key_is_available(tui, key) && row < LINES - 1)
            paint_row(row++, ROLE_PLAIN, line);
    }
    row++;
    for (size_t i = 0; i < COUNT_OF(legend); i++)
        row = draw_prose(row, LINES - 1, ROLE_PLAIN, legend[i]);
}

static void draw_overlay(const struct tui *tui)
{
    int row = HEADER_ROWS + 1;
    if (tui->overlay == OVERLAY_HELP)
        draw_help(tui, row);
    else if (!tui->notes.count)
        paint_row(row, ROLE_PLAIN, "There are no notes or warnings.");
    for (size_t i = 0; tui->overlay == OVERLAY_NOTES && i < tui->notes.count; i++)
        row = draw_prose(row, LINES - 1, ROLE_PLAIN, tui->notes.notes[i].text) + 1;
    paint_row(LINES - 1, ROLE_QUIET, "Any key goes back.");
}

/* These two draw upwards from `end`, and return the first row that they used. */
static int draw_host_output(const struct tui *tui, int end)
{
    const char *text = tui->host_output;
    size_t length = text ? strlen(text) : 0;
    for (int shown = 0; shown < OUTPUT_ROWS + LINES / 20 - 1 && length; shown++) {
        length -= text[length - 1] == '\n';
        const char *newline = memrchr(text, '\n', length), *start = newline ? newline + 1 : text;
        AUTO_FREE char *line = text_format("%.*s", (int)(text + length - start), start);
        paint_row(--end, ROLE_QUIET, line);
        length = (size_t)(start - text);
    }
    if (text && *text)
        paint_row(--end, ROLE_TITLE, "Host output (printed whole when you quit)");
    return end;
}

static int draw_first_note(const struct tui *tui, int end)
{
    for (size_t i = 0; i < tui->notes.count; i++) {
        if (tui->notes.notes[i].explains_emptiness && !tui->whole.function_count)
            continue;
        AUTO_FREE char *text =
            text_format("Note 1 of %zu (n shows all): %s", tui->notes.count, tui->notes.notes[i].text);
        draw_prose(end - NOTE_ROWS, end, ROLE_NOTE, text);
        return end - NOTE_ROWS;
    }
    return end;
}

static const char *why_empty(const struct tui *tui)
{
    for (size_t i = 0; !tui->whole.function_count && i < tui->notes.count; i++)
        if (tui->notes.notes[i].explains_emptiness)
            return tui->notes.notes[i].text;
    if (!tui->lists[PANE_FUNCTIONS].grid.count)
        return "No sample has fallen inside this entry's calls: they are too short or too few.";
    return "This code has no line information. Build it with -g, or install its debug package.";
}

static void draw_lists(struct tui *tui, int row, int end)
{
    struct list *entries = &tui->lists[PANE_ENTRIES], *lower = &tui->lists[tui->lower];
    int most = (end - row) / (tui->focus == PANE_ENTRIES ? 2 : 3) + 1;
    int height = entries->grid.count ? MIN((int)MIN(entries->grid.count, 1000) + 1, most) : 0;
    list_draw(entries, row, height, tui->focus == PANE_ENTRIES);
    row += height;
    if ((size_t)height <= entries->grid.count && height && LINES >= ROOMY) {
        AUTO_FREE char *more = text_format("(%d of %zu entries)", height - 1, entries->grid.count);
        paint_row(row, ROLE_QUIET, more);
    }
    row += height && LINES >= ROOMY;

    AUTO_FREE char *title =
        text_format("%s%s%s%s%s", tui->lower == PANE_LINES ? "Hot lines" : "Hot functions",
                    tui->function_label ? " of " : "", tui->function_label ?: "",
                    tui->entry ? " in calls of " : "", tui->entry ? tui->entry_label : "");
    if (end - row > 2)
        paint_row(row++, ROLE_TITLE, title);
    if (lower->grid.count)
        list_draw(lower, row, end - row, tui->focus != PANE_ENTRIES);
    else
        draw_prose(row, end, ROLE_NOTE, why_empty(tui));
}

void tui_draw(struct tui *tui)
{
    erase();
    draw_header(tui);
    if (tui->overlay) {
        draw_overlay(tui);
    } else {
        int end = LINES - 1;
        if (LINES >= ROOMY)
            end = draw_first_note(tui, draw_host_output(tui, end));
        draw_lists(tui, HEADER_ROWS + (LINES >= ROOMY), end);
        draw_key_bar(tui);
    }
    refresh();
}
