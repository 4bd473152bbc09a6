/* This is what the live view is showing. Its keys, its screen and its views share it. */
#pragma once

#include "profile/findings/notes.h"
#include "ui/tui/list.h"
#include "ui/tui/request.h"

struct tui;

/* A subject is what a page is about, or what is selected in it. */
struct subject {
    uint32_t entry;    /* It may be 0. */
    uint32_t function; /* It may be NONE. */
    const char *file;  /* With `line`, this gives a line of the function. It may be NULL. */
    unsigned line;
    const char *whole_name; /* This names something that is no function, or is NULL. */
    bool has_scripts;       /* The function was met in stacks that have script frames. */
    bool by_total; /* The function was chosen by its time with all that it calls, and so is its line. */
    /* Unless the file is NULL, the profile is narrowed to what runs below this line of a script. */
    unsigned script_line;
    const char *script_file;
};

#define NO_SUBJECT ((struct subject){.function = NONE})

static inline struct subject script_line_subject(const struct script_row *row)
{
    return (struct subject){
        .function = row->function, .file = row->file, .line = row->line, .has_scripts = true};
}

enum action {
    ACTION_UP,
    ACTION_DOWN,
    ACTION_LEFT,
    ACTION_RIGHT,
    ACTION_PAGE_UP,
    ACTION_PAGE_DOWN,
    ACTION_FIRST,
    ACTION_LAST,
    ACTION_OPEN,
    ACTION_BACK,
    ACTION_HOTTEST,
    ACTION_TURN_OVER,
};

enum {
    MOST_LISTS = 4,
    MOST_PAGES = 32,
    MOST_BUTTONS = 64,
    LONGEST_INPUT = 256
};

/* A page is one step of the way that the user has drilled down. */
struct page {
    const struct view *view;
    struct subject subject;        /* Its entry narrows the profile. */
    struct list lists[MOST_LISTS]; /* They are in order from the top down. */
    size_t focus;
    char filter[LONGEST_INPUT];
    char *title;
    void *state; /* This is the view's own, and is zeroed at first. */
};

struct view {
    const char *name;
    const char *keys; /* The key table opens it with any of these. It may be NULL. */
    size_t state_size;
    size_t first_focus;
    bool searches;       /* The `/` key finds a row instead of hiding the others. */
    bool shows_scripts;  /* Its stacks have script frames, and cover the whole job. */
    bool freezes_in_use; /* Its rows cannot keep their order, so it is not refreshed while the user moves. */

    /* Fills the lists from the profile. With `hold`, they keep their order. */
    void (*build)(struct tui *tui, struct page *page, bool hold);
    void (*draw)(struct tui *tui, struct page *page, struct area area);
    struct subject (*selection)(const struct tui *tui, const struct page *page);

    /* These may be NULL. The first two return false to leave it to the lists. */
    bool (*act)(struct tui *tui, struct page *page, enum action action);
    bool (*click)(struct tui *tui, struct page *page, int row, int column);
    void (*done)(struct page *page);
};

/* These are places in the table of views. A view needs a name here only if other code refers to it. */
enum view_id {
    VIEW_OVERVIEW,
    VIEW_FUNCTIONS,
    VIEW_LINES,
    VIEW_SOURCE,
    VIEW_CALLERS,
    VIEW_TREE,
    VIEW_FLAME,
    VIEW_LATENCY,
    VIEW_THREADS,
    VIEW_GPU,
    VIEW_TABS, /* The views above are the tabs, in their order. */
    VIEW_ASSEMBLY = VIEW_TABS,
    VIEW_BUILDS,
    VIEW_HEAP,
    VIEW_SCRIPT,
    VIEW_SCRIPT_LISTS,
    VIEW_SCRIPT_CALLS,
    VIEW_BELOW_LINE,
    VIEW_PROBLEMS,
    VIEW_RANKS,
};

/* The mode says what has the keyboard. */
enum mode {
    MODE_VIEW,
    MODE_FILTER,
    MODE_SAVING,
    MODE_OVERLAY,
    MODE_QUITTING,
    MODE_CONSOLE,
};

struct tui {
    struct model *model;
    void *screen;
    const struct view *const *views;     /* This is the table in views/table.c. */
    void (*draw_now)(struct tui *tui);   /* A key calls this before it starts slow work. */
    void (*reset_counts)(void *context); /* It is NULL where they cannot be reset. */
    void *reset_context;
    struct job_hooks job_hooks;
    /* This drops the pages, and shows the first screen of a model. */
    void (*start_over)(struct tui *tui, struct model *model);

    /* The label is NULL while the whole job is shown. A rank whose own recording is open has no pids. */
    struct chosen_rank {
        uint64_t key;
        char *label;
        int32_t *pids;
        size_t pid_count;
    } rank;

    enum span span;
    uint32_t newest_rebuild; /* This entry was the last to replace an earlier build, or it is 0. */
    struct focus thread;     /* This has no entry. */
    const char *thread_label;
    struct period period;
    struct profile profile;
    struct focus queried; /* The profile was made with this focus. */
    unsigned frames_revision;
    struct notes notes;

    struct page pages[MOST_PAGES];
    size_t page_count;
    enum mode mode;
    struct overlay *overlay;
    bool paused, is_folded;
    struct crash_facts shown_crash; /* The view has opened on this. */
    uint64_t last_move;
    /* A key that means nothing here came then, so the user may be typing to the host. */
    uint64_t last_stray_key;
    bool is_pasting;
    char file_name[LONGEST_INPUT]; /* The profile is to be saved under this name. */
    bool name_is_suggested;        /* Typing replaces a suggested name. */
    bool may_replace_file;
    char *message; /* This shows in place of the key bar until the next key. */

    struct console_pane *console; /* It may be NULL. */
    bool host_runs, console_is_whole;

    /* A button is a spot that stands for a key when it is clicked. */
    struct button {
        struct spot spot;
        int key;
    } buttons[MOST_BUTTONS];
    size_t button_count;

    struct cpu_reading {
        uint64_t time, cpu_ns;
    } cpu_before, cpu_now;
};

static inline struct page *tui_page(struct tui *tui)
{
    return &tui->pages[tui->page_count - 1];
}

/* Tells whether the top page is of this view. */
static inline bool tui_shows(const struct tui *tui, enum view_id view)
{
    return tui->pages[tui->page_count - 1].view == tui->views[view];
}

/* Takes the model's sums afresh. */
void tui_refresh(struct tui *tui, bool hold);

/* Builds the top page again, after asking the period anew if the page needs that. */
void tui_rebuild(struct tui *tui, bool hold);

void tui_say(struct tui *tui, char *message);
void tui_forget_profile(struct tui *tui);
