#include "ui/tui/state.h"

#include "base/memory.h"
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

/* Someone who has just rebuilt wants to see the new code. Returns true once for each rebuild, when the new
 * code has been called. */
static bool turn_to_new_build(struct tui *tui)
{
    const struct profile *profile = &tui->profile;
    const struct entry_row *end = profile->entries + profile->entry_count;
    uint32_t newest = tui->newest_rebuild;
    for (const struct entry_row *old = profile->entries; old < end; old++)
        for (const struct entry_row *row = profile->entries; old->has_later_build && row < end; row++)
            if (row->entry.name == old->entry.name && row->key > old->key)
                newest = MAX(newest, row->entry.id);
    if (newest == tui->newest_rebuild)
        return false;
    tui->newest_rebuild = newest;
    for (struct page *page = tui->pages; page < tui->pages + tui->page_count; page++)
        for (struct list *list = page->lists; list < page->lists + MOST_LISTS; list++)
            if (list->grid.shape && list->grid.shape->is_outdated_offset)
                list_sort_by(list, list->grid.shape->first_sort);
    return true;
}

/* The rules read native stacks, whatever the page shows. */
static void find_notes(struct tui *tui, struct focus focus)
{
    CLEANUP(profile_done) struct profile native = {0};
    if (focus.stacks != STACKS_NATIVE)
        profile_init(&native, tui->model, &tui->period,
                     (struct focus){focus.entry, focus.pid, focus.tid, .is_folded = focus.is_folded});
    notes_init(&tui->notes, tui->model, native.leaves ? &native : &tui->profile);
}

void tui_rebuild(struct tui *tui, bool hold)
{
    struct page *page = tui_page(tui);
    struct subject subject = page->subject;
    bool has_scripts = query_run(tui->model).has_script_samples &&
                       (page->view->shows_scripts || subject.has_scripts || subject.script_file);
    struct focus focus = {subject.entry,
                          tui->thread.pid,
                          tui->thread.tid,
                          tui->is_folded,
                          has_scripts ? STACKS_OF_WHOLE_JOB : profile_usual_stacks(tui->model),
                          subject.script_file ? subject.script_line : 0,
                          subject.script_file};
    if (!tui->profile.leaves || memcmp(&focus, &tui->queried, sizeof focus) != 0 ||
        tui->frames_revision != query_frames_revision(tui->model)) {
        tui_forget_profile(tui);
        profile_init(&tui->profile, tui->model, &tui->period, focus);
        find_notes(tui, focus);
        tui->queried = focus;
        tui->frames_revision = query_frames_revision(tui->model);
    }
    page->view->build(tui, page, !turn_to_new_build(tui) && hold);
}

static void read_cpu(struct tui *tui)
{
    struct run_facts run = query_run(tui->model);
    /* Threads report their time in steps, which a shorter span would show as jumps. */
    if (run.latest - tui->cpu_now.time < SECOND / 3)
        return;
    tui->cpu_before = tui->cpu_now.time < run.reset_at ? (struct cpu_reading){0} : tui->cpu_now;
    /* A busy thread's time is that of its last report, and not of this moment. */
    bool is_busy = run.latest - run.last_cpu_report < SECOND / 5;
    tui->cpu_now = (struct cpu_reading){is_busy ? run.last_cpu_report : run.latest, 0};
    for (size_t i = 0; i < tui->profile.thread_count; i++)
        tui->cpu_now.cpu_ns += query_thread(tui->model, tui->profile.threads[i].key)->cpu_ns;
}

void tui_refresh(struct tui *tui, bool hold)
{
    tui_forget_profile(tui);
    period_done(&tui->period);
    period_init(&tui->period, tui->model, tui->span);
    if (tui->rank.pids)
        period_narrow(&tui->period, tui->model, tui->rank.pids, tui->rank.pid_count);
    tui_rebuild(tui, hold);
    read_cpu(tui);
}
