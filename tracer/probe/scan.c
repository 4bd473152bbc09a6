#include "tracer/probe/scan.h"

#include "base/clock.h"
#include "base/memory.h"
#include "tracer/hosts/hosts.h"
#include "tracer/probe/control_page.h"
#include "tracer/probe/dispatchers.h"
#include "tracer/probe/entry_events.h"

#include <errno.h>

void scan_forget_lookups(const struct address_space *space)
{
    if (live_host_in(space->layout))
        control_page_forget_lookups(space);
}

bool scan_with_maps(struct tracees *tracees, struct thread *thread, struct maps *maps)
{
    struct process *process = thread->process;
    struct address_space *space = process->space;
    if (!maps_read(maps, thread->tid)) {
        if (!maps->text && errno != ENOENT && errno != ESRCH)
            queue_warning(
                tracees->queue,
                "The modules of process %d cannot be listed, so extensions that it loads are missed: %s.",
                process->pid,
                errno == EMFILE ? "mextop has run out of descriptors; raise `ulimit -n`"
                                : "it is not dumpable; run mextop as root");
        return false;
    }
    unsigned revision = space->revision;
    size_t unloaded = space->unloaded.count;
    address_space_scan(space, &tracees->modules, thread->tid, maps, tracees->queue);
    if (space->revision != revision)
        scan_forget_lookups(space);
    if (space->unloaded.count != unloaded && space->agent.call_keys)
        dispatchers_forget_keys(space);
    entry_events_report_new(tracees, space);
    tracees->has_interest |= layout_is_of_interest(space->layout);
    if (process_has_news(process))
        process_announce(tracees, process);
    return true;
}

void scan_modules(struct tracees *tracees, struct thread *thread)
{
    CLEANUP(maps_done) struct maps maps;
    scan_with_maps(tracees, thread, &maps);
    thread->process->space->sync.loader.is_outrun = true;
}

void scan_for_address(struct tracees *tracees, struct thread *thread, remote_address pc)
{
    struct address_space *space = thread->process->space;
    if (layout_find(space->layout, pc) || clock_now() < space->sync.next_search)
        return;
    scan_modules(tracees, thread);
    /* JIT code is in no module, however often we look. */
    space->sync.next_search = layout_find(space->layout, pc) ? 0 : clock_now() + 10 * SECOND;
}
