/* What the live view is showing; shared by its keys and its screens. */
#pragma once

#include "profile/notes.h"
#include "ui/tui/list.h"
#include "ui/tui/tui.h"

/* The entries are always on top; below them is one of the others. */
enum pane {
    PANE_ENTRIES,
    PANE_FUNCTIONS,
    PANE_LINES,
    PANE_COUNT
};

enum overlay {
    OVERLAY_NONE,
    OVERLAY_HELP,
    OVERLAY_NOTES
};

struct tui {
    struct model *model;
    void *screen;

    struct profile whole, chosen; /* `chosen` is that of `entry`, if there is one */
    struct notes notes;
    uint32_t entry;
    const char *entry_label;
    const char *function_label; /* set while the lines are one function's */
    uint64_t function;

    struct list lists[PANE_COUNT];
    enum pane focus, lower;
    enum overlay overlay;
    bool paused;

    char *host_output;
    bool host_takes_keys;
    struct cpu_reading {
        uint64_t wall_ns, cpu_ns;
    } cpu_before, cpu_now;
};

/* Queries the model again. */
void tui_query(struct tui *tui);

/* Points the lists at the rows of the last query. */
void tui_fill_lists(struct tui *tui);

void tui_draw(struct tui *tui);
