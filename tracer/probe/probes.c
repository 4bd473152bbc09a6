#include "tracer/probe/probes.h"

#include "base/clock.h"
#include "base/memory.h"
#include "symbols/hosts/r.h"
#include "tracer/arch/stubs.h"
#include "tracer/hosts/r_libraries.h"
#include "tracer/hosts/r_routines.h"
#include "tracer/probe/agent_link.h"
#include "tracer/probe/arena.h"
#include "tracer/probe/entries.h"
#include "tracer/probe/hooks.h"
#include "tracer/probe/loader_list.h"
#include "tracer/probe/patch.h"
#include "tracer/probe/privilege.h"
#include "tracer/probe/stop_all.h"
#include "tracer/probe/trap.h"

#include <errno.h>
#include <sys/ptrace.h>

/* A name that R has looked up before may be in a new library too. */
static void forget_lookups_in_r(const struct address_space *space)
{
    if (layout_find_interpreter(space->layout, &r_host))
        agent_link_forget_lookups(space);
}

static bool scan(struct tracees *tracees, struct thread *thread, struct maps *maps)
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
    address_space_scan(space, &tracees->modules, thread->tid, maps, tracees->queue);
    if (space->revision != revision)
        forget_lookups_in_r(space);
    entries_report_new(tracees, space);
    tracees->has_interest |= layout_is_of_interest(space->layout);
    if (process_has_news(process))
        process_announce(tracees, process);
    return true;
}

void probes_scan(struct tracees *tracees, struct thread *thread)
{
    CLEANUP(maps_done) struct maps maps;
    scan(tracees, thread, &maps);
    thread->process->space->loader.is_outrun = true;
}

void probes_search_for(struct tracees *tracees, struct thread *thread, remote_address pc)
{
    struct address_space *space = thread->process->space;
    if (layout_find(space->layout, pc) || clock_now() < space->next_search)
        return;
    probes_scan(tracees, thread);
    /* JIT code is in no module, however often we look. */
    space->next_search = layout_find(space->layout, pc) ? 0 : clock_now() + 10 * SECOND;
}

static bool remove_leftovers(struct tracees *tracees, struct address_space *space)
{
    for (size_t i = space->patch_count; i-- > 0;) {
        if (!space->patches[i].left_over)
            continue;
        if (!stop_all_threads(tracees, space))
            return false;
        patch_remove(space, &space->patches[i]);
        space_drop_patch(space, i);
    }
    return true;
}

/* Hooks go first: a call that begins must find its ways out watched. */
static bool arm_all(struct tracees *tracees, struct thread *thread)
{
    struct address_space *space = thread->process->space;
    if (!hooks_arm(tracees, thread))
        return false;
    /* From here on the hooks tell of R's libraries, and its own list has those before. */
    if (space->needs_r_list) {
        space->needs_r_list = false;
        r_list_read(tracees, thread);
        entries_report_new(tracees, space);
    }
    return hooks_arm(tracees, thread) && entries_arm(tracees, thread);
}

static void survey(struct address_space *space, const struct maps *maps)
{
    if (space->surveyed)
        return;
    arena_adopt_all(space, maps);
    agent_link_reset(space);
    agent_link_forget_lookups(space);
    space->surveyed = true;
}

/* A debugger or a sanitized program that the host starts would fail if it stayed traced. */
static bool is_better_left_alone(const struct tracees *tracees, const struct process *process)
{
    const struct layout *layout = process->space->layout;
    return layout->needs_ptrace && !layout_is_of_interest(layout) && process->pid != tracees->root &&
           process->thread_count == 1 && process->space->users == 1;
}

void probes_sync(struct tracees *tracees, struct thread *thread)
{
    struct address_space *space = thread->process->space;
    registers values;
    if (tracees->is_detaching || !arch_get_registers(thread->tid, &values))
        return;
    /* Until the loader is hooked, another thread could load or unload behind the scan's back. */
    if (!space->surveyed)
        stop_all_threads(tracees, space);
    CLEANUP(maps_done) struct maps maps = {0};
    space->needs_sync = space->waits_for_a_stop = false;
    if (!arch_is_native(&values) || !scan(tracees, thread, &maps))
        return;
    survey(space, &maps);
    if (is_better_left_alone(tracees, thread->process)) {
        probes_remove_all(tracees, thread);
        thread->leaving = true;
        return;
    }
    space->needs_sync = !remove_leftovers(tracees, space) || !arm_all(tracees, thread);
}

/* An earlier mextop's probe may ask before ours are in place, and its entry numbers are not ours. */
static bool catch_up(struct tracees *tracees, struct thread *thread)
{
    const struct address_space *space = thread->process->space;
    if (space->needs_sync)
        probes_sync(tracees, thread);
    return !tracees->is_detaching && space->surveyed && space->control;
}

static void answer_loader(struct tracees *tracees, struct thread *thread, remote_address site)
{
    if (loader_list_follow(tracees, thread, site))
        forget_lookups_in_r(thread->process->space);
    else
        probes_sync(tracees, thread);
}

static void answer_unconfirmed(struct tracees *tracees, struct thread *thread, const registers *values,
                               const registers *at_site)
{
    struct address_space *space = thread->process->space;
    struct patch *patch = space_patch_at(space, arch_pc(at_site));
    if (patch)
        entries_confirm(tracees, thread, patch, at_site);
    remote_write(space->memory, arch_sp(values), &(struct stub_answer){.given = true},
                 sizeof(struct stub_answer));
}

static void answer_r(struct tracees *tracees, struct thread *thread, uint8_t role, const registers *at_site)
{
    struct address_space *space = thread->process->space;
    if (!(role == ROLE_LOOKUP ? r_routines_on_lookup : r_routines_on_register)(tracees, thread, at_site))
        return;
    address_space_renew_layout(space);
    entries_report_new(tracees, space);
    if (!arm_all(tracees, thread))
        space->needs_sync = true;
}

static void answer_notification(struct tracees *tracees, struct thread *thread, const registers *values)
{
    /* From the slot itself, which may be an earlier mextop's. */
    struct address_space *space = thread->process->space;
    struct stub_frame frame;
    remote_address site;
    if (!remote_read(space->memory, arch_sp(values), &frame, sizeof frame) ||
        !remote_read(space->memory, arch_asking_slot(&frame) + offsetof(struct slot_descriptor, site), &site,
                     sizeof site))
        return;
    registers at_site = *values;
    arch_leave_stub(&at_site, &frame, site);
    if (frame.role == ROLE_LOADER)
        answer_loader(tracees, thread, site);
    else if (frame.role == ROLE_EXEC)
        privilege_before_exec(tracees, thread, arch_argument(&at_site, 0));
    else if (!catch_up(tracees, thread))
        return;
    else if (frame.role == ROLE_ENTRY)
        agent_link_answer(tracees, thread, values);
    else if (frame.role == ROLE_UNCONFIRMED)
        answer_unconfirmed(tracees, thread, values, &at_site);
    else
        answer_r(tracees, thread, frame.role, &at_site);
}

bool probes_claim_signal(struct tracees *tracees, struct thread *thread, int signal, registers *values)
{
    if (signal == SIGTRAP)
        return trap_claim(tracees, thread, values);
    siginfo_t info;
    if (!space_is_at_stub(thread->process->space, arch_pc(values), stub_notified) ||
        arch_asking_signal(values) != (uint64_t)signal ||
        ptrace(PTRACE_GETSIGINFO, thread->tid, NULL, &info) != 0 || info.si_code != SI_TKILL)
        return false;
    answer_notification(tracees, thread, values);
    table_link_update(tracees, thread->process->space);
    return true;
}

bool probes_signal_is_due(const struct thread *thread)
{
    registers values;
    if (!arch_get_registers(thread->tid, &values))
        return false;
    bool notifying = space_is_at_stub(thread->process->space, arch_pc(&values), stub_notified);
    siginfo_t waiting[32];
    struct __ptrace_peeksiginfo_args which = {.nr = COUNT_OF(waiting)};
    for (long i = ptrace(PTRACE_PEEKSIGINFO, thread->tid, &which, waiting); i-- > 0;) {
        if (notifying ? waiting[i].si_signo == (int)arch_asking_signal(&values)
                      : waiting[i].si_signo == SIGTRAP && waiting[i].si_code == SI_KERNEL)
            return true;
    }
    return false;
}

void probes_remove_all(struct tracees *tracees, struct thread *thread)
{
    struct address_space *space = thread->process->space;
    CLEANUP(maps_done) struct maps maps = {0};
    if (!space->surveyed && thread->process->arguments && scan(tracees, thread, &maps))
        survey(space, &maps);
    /* If some thread will not stop, jumps are safer left than changed under it. The records stay: a
     * thread may already have hit a trap, and a fork may be under way. */
    bool held = !space->patch_count || stop_all_threads(tracees, space);
    agent_link_stop(space);
    for (size_t i = 0; i < space->patch_count; i++)
        if (held || space->patches[i].kind == PROBE_TRAP)
            patch_remove(space, &space->patches[i]);
}
