#include "ui/tui/overlay.h"

#include "base/memory.h"
#include "profile/query/modules.h"
#include "profile/query/run.h"
#include "profile/query/stacks.h"
#include "ui/loop_wording.h"
#include "ui/wording.h"

#include <curses.h>
#include <stdlib.h>

struct overlay {
    char **paragraphs;
    size_t count;
    int top, page;
    bool scrolls;
};

struct overlay *overlay_open(struct tui *tui)
{
    tui->mode = MODE_OVERLAY;
    return tui->overlay = memory_zeroed(sizeof *tui->overlay);
}

void overlay_add(struct overlay *overlay, char *text)
{
    *APPEND(overlay->paragraphs, overlay->count) = text;
}

void overlay_show_notes(struct tui *tui)
{
    struct overlay *overlay = overlay_open(tui);
    const struct notes *notes = &tui->notes;
    if (!notes->count)
        overlay_add(overlay, text_copy("There are no notes or warnings."));
    for (size_t i = 0; i < notes->count; i++) {
        overlay_add(overlay, word_note(&notes->notes[i]));
        overlay_add(overlay, text_copy(""));
    }
}

static void add_kernel_time(struct overlay *overlay, const struct tui *tui, const char *whole,
                            struct kernel_time time)
{
    if (query_run(tui->model).has_kernel_time)
        overlay_add(overlay,
                    text_format("Kernel  of the %s time, system calls %s, page faults %s", whole,
                                word_duration(time.syscall_ns).text, word_duration(time.fault_ns).text));
}

/* A library's function is slow for the loop that calls it as much as for its own. */
static void add_makeup(struct overlay *overlay, struct tui *tui, struct subject subject,
                       const struct function_row *function)
{
    uint32_t place =
        subject.file ? query_place_of_line(tui->model, function->function.module, subject.file, subject.line)
                     : function->shown_place;
    AUTO_FREE char *at_line = place == NONE ? NULL : word_makeup(&tui->profile, tui->model, place, NONE);
    AUTO_FREE char *inside = at_line ? NULL : word_makeup(&tui->profile, tui->model, NONE, subject.function);
    const struct place *line = at_line ? query_place(tui->model, place) : NULL;
    if (line)
        overlay_add(overlay,
                    text_format("Why     %s:%u. %s", text_file_name(line->file), line->number, at_line));
    else if (inside)
        overlay_add(overlay, text_format("Why     %s", inside));
}

static void add_module(struct overlay *overlay, const struct model_module *module)
{
    if (module)
        overlay_add(overlay, text_format("Module  %s, build %u%s%s", module->path, module->build,
                                         *module->build_id ? ", id " : "", module->build_id));
}

void overlay_show_details(struct tui *tui)
{
    struct overlay *overlay = overlay_open(tui);
    struct subject subject = tui_page(tui)->view->selection(tui, tui_page(tui));
    const struct function_row *function = profile_function(&tui->profile, subject.function);
    const struct entry_row *entry = profile_entry(&tui->profile, subject.entry);
    if (function) {
        overlay_add(overlay, text_format("%s%s", function->function.name,
                                         function->function.inlined ? " (inlined)" : ""));
        overlay_add(overlay, text_copy(""));
        overlay_add(overlay,
                    text_format("Time    self %s, total %s, waiting %s",
                                word_duration(function->self_ns).text, word_duration(function->total_ns).text,
                                word_duration(function->wait_ns).text));
        add_kernel_time(overlay, tui, "self", function->self_kernel);
        add_makeup(overlay, tui, subject, function);
        overlay_add(overlay, text_format("Source  %s", subject.file ?: function->function.file ?: "not known"));
        add_module(overlay, query_module(tui->model, function->function.module));
    } else if (subject.whole_name) {
        overlay_add(overlay, text_copy(subject.whole_name));
    } else if (entry) {
        overlay_add(overlay, text_format("%s, entered at %s", entry->entry.name, entry->entry.symbol));
        overlay_add(overlay, text_copy(""));
        overlay_add(overlay, text_format("Calls   %s, of which %s failed and %s are open",
                                         word_count(entry->calls).text, word_count(entry->errors).text,
                                         word_count(entry->open).text));
        overlay_add(overlay,
                    text_format("Time    total %s, without nested calls %s, waiting %s, workers %s",
                                word_duration(entry->total_ns).text, word_duration(entry->self_ns).text,
                                word_duration(entry->wait_ns).text, word_duration(entry->worker_ns).text));
        add_kernel_time(overlay, tui, "total", entry->kernel);
        add_module(overlay, query_module(tui->model, entry->entry.module));
    } else {
        overlay_add(overlay, word_command(tui->model));
    }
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
