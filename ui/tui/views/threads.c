/* This view lists processes and threads. Opening one narrows every other view to it. */
#include "base/memory.h"
#include "profile/query/modules.h"
#include "profile/ranks/job.h"
#include "ui/columns.h"
#include "ui/tui/pages.h"

#include <stdlib.h>

enum {
    PROCESSES,
    THREADS
};

struct shown_thread {
    uint64_t key, pid, tid, cpu_ns, in_scope_ns, wait_ns;
    const char *name;
    int32_t process; /* In a merge, this may differ from the pid that is shown. */
};

struct threads_state {
    struct shown_thread *rows;
};

#define THREAD(field) offsetof(struct shown_thread, field)

static const struct placed_column columns[] = {
    COLUMN("TID", COLUMN_COUNT, THREAD(tid), 0, false),
    COLUMN("CPU", COLUMN_DURATION, THREAD(cpu_ns), 0, false),
    COLUMN("IN SCOPE", COLUMN_DURATION, THREAD(in_scope_ns), 1, false),
    COLUMN("WAITING", COLUMN_DURATION, THREAD(wait_ns), 3, false),
    COLUMN("PID", COLUMN_COUNT, THREAD(pid), 2, false),
    COLUMN("THREAD", COLUMN_TEXT, THREAD(name), 0, false),
};

static const struct grid_shape shape = {columns, COUNT_OF(columns), sizeof(struct shown_thread),
                                        .first_sort = 1};

static void build(struct tui *tui, struct page *page, bool hold)
{
    struct threads_state *state = page->state;
    const struct profile *profile = &tui->profile;
    state->rows = memory_resize(state->rows, profile->thread_count * sizeof *state->rows);
    for (size_t i = 0; i < profile->thread_count; i++) {
        const struct thread_row *row = &profile->threads[i];
        state->rows[i] =
            (struct shown_thread){row->key,
                                  (uint64_t)query_whereabouts(tui->model, row->thread.pid).real_pid,
                                  (uint64_t)row->thread.tid,
                                  row->thread.cpu_ns,
                                  row->in_scope_ns,
                                  row->wait_ns,
                                  row->thread.name ?: "",
                                  row->thread.pid};
    }
    list_set_rows(&page->lists[PROCESSES], &process_grid, profile->processes, profile->process_count, 0,
                  page->filter, hold);
    list_set_rows(&page->lists[THREADS], &shape, state->rows, profile->thread_count, 0, page->filter, hold);
}

static void draw(struct tui *tui, struct page *page, struct area area)
{
    struct list *processes = &page->lists[PROCESSES], *threads = &page->lists[THREADS];
    if (area.height > 8)
        paint_prose(&area, 1, ROLE_QUIET,
                    tui->thread.pid
                        ? "Enter narrows the views to a row; on the same row, or t, widens them again."
                        : "Enter narrows the other views to a thread or a process.");
    list_draw(processes, area_take_top(&area, MIN(list_height(processes), area.height / 3)),
              page_list(page) == processes);
    area_take_top(&area, area.height > 8);
    list_draw(threads, area, page_list(page) == threads);
}

static struct subject selection(const struct tui *tui, const struct page *page)
{
    (void)tui, (void)page;
    return NO_SUBJECT;
}

static bool act(struct tui *tui, struct page *page, enum action action)
{
    const void *row = page_selected_row(page);
    if (action != ACTION_OPEN || !row)
        return false;
    if (query_job(tui->model).is_pooled && !tui->rank.pids) {
        tui_say(tui, text_copy("This merge is too large to pick from. Open a rank first, with R."));
        return true;
    }
    const struct shown_thread *thread = page_list(page) == &page->lists[THREADS] ? row : NULL;
    struct focus focus = {.pid = thread ? thread->process : ((const struct process_row *)row)->process.pid,
                          .tid = thread ? (int32_t)thread->tid : 0};
    bool is_same = focus.pid == tui->thread.pid && focus.tid == tui->thread.tid;
    AUTO_FREE char *label = thread ? text_format("thread %d %s", focus.tid, thread->name)
                                   : query_describe_process(tui->model, focus.pid);
    tui->thread = is_same ? (struct focus){0} : focus;
    tui->thread_label = is_same ? NULL : string_pool_add(query_strings(tui->model), label);
    page_drop(tui);
    tui_rebuild(tui, false);
    return true;
}

static void done(struct page *page)
{
    free(((struct threads_state *)page->state)->rows);
}

const struct view threads_view = {.name = "Threads",
                                  .state_size = sizeof(struct threads_state),
                                  .first_focus = THREADS,
                                  .build = build,
                                  .draw = draw,
                                  .selection = selection,
                                  .act = act,
                                  .done = done};
