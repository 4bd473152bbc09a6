#include "tracer/probe/probes.h"

#include "base/memory.h"
#include "tracer/hosts/hosts.h"
#include "tracer/probe/control_page.h"
#include "tracer/probe/entries.h"
#include "tracer/probe/entry_events.h"
#include "tracer/probe/hooks.h"
#include "tracer/probe/leftovers.h"
#include "tracer/probe/patch.h"
#include "tracer/probe/scan.h"
#include "tracer/probe/stop_all.h"

/* Hooks go first, so that every way out of a call is hooked before a call can begin. */
bool probes_arm(struct tracees *tracees, struct thread *thread)
{
    struct address_space *space = thread->process->space;
    if (!hooks_arm(tracees, thread))
        return false;
    /* From here on the hooks tell of the host's libraries. Its own list has the earlier ones. */
    if (space->routines.has_unseen_libraries) {
        space->routines.has_unseen_libraries = false;
        live_host_find_loaded(tracees, thread);
        entry_events_report_new(tracees, space);
    }
    return hooks_arm(tracees, thread) && entries_arm(tracees, thread);
}

/* A debugger or a sanitized program that the host starts would fail if it stayed traced. */
static bool is_better_left_alone(const struct tracees *tracees, const struct process *process)
{
    const struct layout *layout = process->space->layout;
    return layout->needs_ptrace && !layout_is_of_interest(layout) && process->pid != tracees->root &&
           process->thread_count == 1 && process->space->users == 1;
}

/* Until the loader is hooked, another thread can load or unload behind a scan's back, so this scans again. */
static bool hook_the_loader(struct tracees *tracees, struct thread *thread)
{
    const struct patch_set *patches = &thread->process->space->patches;
    if (thread->process->thread_count == 1 || patch_set_has_role(patches, ROLE_LOADER))
        return true;
    bool complete = hooks_arm(tracees, thread);
    CLEANUP(maps_done) struct maps maps = {0};
    if (patch_set_has_role(patches, ROLE_LOADER))
        scan_with_maps(tracees, thread, &maps);
    return complete;
}

void probes_sync(struct tracees *tracees, struct thread *thread)
{
    struct address_space *space = thread->process->space;
    registers values;
    if (tracees->is_detaching || !arch_get_registers(thread->tid, &values))
        return;
    CLEANUP(maps_done) struct maps maps = {0};
    space->sync.is_needed = space->sync.waits_for_a_stop = false;
    if (!arch_is_native(&values) || !scan_with_maps(tracees, thread, &maps))
        return;
    leftovers_adopt(space, &maps);
    if (is_better_left_alone(tracees, thread->process)) {
        probes_remove_all(tracees, thread);
        thread->leaving = true;
        return;
    }
    space->sync.is_needed = !leftovers_remove(tracees, space) || !hook_the_loader(tracees, thread) ||
                            !probes_arm(tracees, thread);
}

void probes_remove_all(struct tracees *tracees, struct thread *thread)
{
    struct address_space *space = thread->process->space;
    CLEANUP(maps_done) struct maps maps = {0};
    if (!space->sync.has_adopted_leftovers && thread->process->arguments &&
        scan_with_maps(tracees, thread, &maps))
        leftovers_adopt(space, &maps);
    /* If some thread will not stop, jumps are safer left than changed under it. The records stay: a
     * thread may already have hit a trap, and a fork may be under way. */
    bool all_stopped = !space->patches.count || stop_all_threads(tracees, space);
    control_page_stop_counting(space);
    for (size_t i = 0; i < space->patches.count; i++)
        if (all_stopped || space->patches.list[i].kind == PROBE_TRAP)
            patch_remove(space, &space->patches.list[i]);
}
