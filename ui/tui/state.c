#include "ui/tui/state.h"

#include "profile/query/modules.h"
#include "profile/query/run.h"
#include "profile/query/stacks.h"

#include <stdlib.h>
#include <string.h>

void tui_forget_profile(struct tui *tui)
{
    notes_done(&tui->notes);
    profile_done(&tui->profile);
}

void tui_say(struct tui *tui, char *message)
{
    free(tui->message);
    tui->message = message;
}

void tui_rebuild(struct tui *tui, bool hold)
{
    struct page *page = tui_page(tui);
    struct focus focus = {page->subject.entry, tui->thread.pid, tui->thread.tid};
    if (!tui->profile.leaves || memcmp(&focus, &tui->queried, sizeof focus) != 0 ||
        tui->frames_revision != query_frames_revision(tui->model)) {
        tui_forget_profile(tui);
        profile_init(&tui->profile, tui->model, &tui->period, focus);
        notes_init(&tui->notes, tui->model, &tui->profile);
        tui->queried = focus;
        tui->frames_revision = query_frames_revision(tui->model);
    }
    page->view->build(tui, page, hold);
}

static void read_cpu(struct tui *tui)
{
    struct run_facts run = query_run(tui->model);
    /* Threads report their time in steps, which a shorter span would show as jumps. */
    if (run.latest - tui->cpu_now.time < SECOND / 3)
        return;
    tui->cpu_before = tui->cpu_now.time < run.reset_at ? (struct cpu_reading){0} : tui->cpu_now;
    tui->cpu_now = (struct cpu_reading){run.latest, 0};
    for (size_t i = 0; i < tui->profile.thread_count; i++)
        tui->cpu_now.cpu_ns += query_thread(tui->model, tui->profile.threads[i].key)->cpu_ns;
}

void tui_refresh(struct tui *tui, bool hold)
{
    tui_forget_profile(tui);
    period_done(&tui->period);
    period_init(&tui->period, tui->model, tui->span);
    tui_rebuild(tui, hold);
    read_cpu(tui);
}
