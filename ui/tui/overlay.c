#include "ui/tui/overlay.h"

#include "base/memory.h"
#include "profile/query/modules.h"
#include "ui/tui/keys.h"
#include "ui/tui/pages.h"
#include "ui/wording.h"

#include <curses.h>
#include <stdlib.h>

struct overlay {
    char **paragraphs;
    size_t count;
    int top, page;
    bool scrolls;
};

static void add(struct overlay *overlay, char *text)
{
    *APPEND(overlay->paragraphs, overlay->count) = text;
}

static void add_help(struct overlay *overlay)
{
    static const char *const legend[] = {
        "",
        "SHARE    of all the time that is listed, on a CPU or blocked",
        "SELF     CPU time in the code itself; TOTAL includes what it calls",
        "WAITING  time that the calling thread was blocked",
        "WORKERS  CPU time of other threads during the entry's calls",
        "LIBRARY  time that a line of yours spent in other people's code",
        "TIME IN  own code, libraries, the host's API and callbacks, and waiting",
        "CONVERT  time that Octave spent on arguments and results, around the calls",
        "TREND    the entry's time in each half second, the latest on the right",
        "/SEC     calls a second, lately; once profiling has ended, on average",
    };
    for (const struct key_binding *key = key_bindings; key < key_bindings + key_binding_count; key++)
        add(overlay, text_format("%10s  %s", key->label, key->help));
    for (size_t i = 0; i < COUNT_OF(legend); i++)
        add(overlay, text_copy(legend[i]));
}

static void add_notes(struct overlay *overlay, const struct notes *notes)
{
    if (!notes->count)
        add(overlay, text_copy("There are no notes or warnings."));
    for (size_t i = 0; i < notes->count; i++) {
        add(overlay, word_note(&notes->notes[i]));
        add(overlay, text_copy(""));
    }
}

static void add_module(struct overlay *overlay, const struct model_module *module)
{
    if (module)
        add(overlay, text_format("Module  %s, build %u%s%s", module->path, module->build,
                                 *module->build_id ? ", id " : "", module->build_id));
}

static void add_details(struct overlay *overlay, struct tui *tui)
{
    struct subject subject = tui_page(tui)->view->selection(tui, tui_page(tui));
    const struct function_row *function = profile_function(&tui->profile, subject.function);
    const struct entry_row *entry = profile_entry(&tui->profile, subject.entry);
    if (function) {
        add(overlay,
            text_format("%s%s", function->function.name, function->function.inlined ? " (inlined)" : ""));
        add(overlay, text_copy(""));
        add(overlay,
            text_format("Time    self %s, total %s, waiting %s", word_duration(function->self_ns).text,
                        word_duration(function->total_ns).text, word_duration(function->wait_ns).text));
        add(overlay, text_format("Source  %s", subject.file ?: function->function.file ?: "not known"));
        add_module(overlay, query_module(tui->model, function->function.module));
    } else if (subject.whole_name) {
        add(overlay, text_copy(subject.whole_name));
    } else if (entry) {
        add(overlay, text_format("%s, entered at %s", entry->entry.name, entry->entry.symbol));
        add(overlay, text_copy(""));
        add(overlay,
            text_format("Calls   %s, of which %s failed and %s are open", word_count(entry->calls).text,
                        word_count(entry->errors).text, word_count(entry->open).text));
        add(overlay, text_format("Time    total %s, without nested calls %s, waiting %s, workers %s",
                                 word_duration(entry->total_ns).text, word_duration(entry->self_ns).text,
                                 word_duration(entry->wait_ns).text, word_duration(entry->worker_ns).text));
        add_module(overlay, query_module(tui->model, entry->entry.module));
    } else {
        add(overlay, word_command(tui->model));
    }
}

void overlay_open(struct tui *tui, enum overlay_kind kind)
{
    tui->mode = MODE_OVERLAY;
    tui->overlay = memory_zeroed(sizeof *tui->overlay);
    if (kind == OVERLAY_HELP)
        add_help(tui->overlay);
    else if (kind == OVERLAY_NOTES)
        add_notes(tui->overlay, &tui->notes);
    else
        add_details(tui->overlay, tui);
}

void overlay_close(struct tui *tui)
{
    for (size_t i = 0; tui->overlay && i < tui->overlay->count; i++)
        free(tui->overlay->paragraphs[i]);
    if (tui->overlay)
        free(tui->overlay->paragraphs);
    free(tui->overlay);
    tui->overlay = NULL;
    tui->mode = MODE_VIEW;
}

bool overlay_scroll(struct tui *tui, int code)
{
    struct overlay *overlay = tui->overlay;
    int rows = code == KEY_UP || code == 'k'     ? -1
               : code == KEY_DOWN || code == 'j' ? 1
               : code == KEY_PPAGE               ? -overlay->page
               : code == KEY_NPAGE               ? overlay->page
                                                 : 0;
    overlay->top = MAX(overlay->top + rows, 0);
    return rows && overlay->scrolls;
}

/* Returns how many lines there are in all. */
static int draw_lines(const struct overlay *overlay, struct area area)
{
    int number = 0;
    for (size_t i = 0; i < overlay->count; i++) {
        const char *text = overlay->paragraphs[i];
        do {
            AUTO_FREE char *line = word_wrap(&text, COLS);
            if (number >= overlay->top && number < overlay->top + area.height)
                paint_text(area.top + number - overlay->top, 0, ROLE_PLAIN, line);
            number++;
        } while (*text);
    }
    return number;
}

bool overlay_draw(struct overlay *overlay, struct area area)
{
    int count = draw_lines(overlay, (struct area){0});
    overlay->page = area.height;
    overlay->top = MAX(MIN(overlay->top, count - area.height), 0);
    draw_lines(overlay, area);
    return overlay->scrolls = count > area.height;
}
