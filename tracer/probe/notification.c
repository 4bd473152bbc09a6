#include "tracer/probe/notification.h"

#include "base/clock.h"
#include "base/memory.h"
#include "tracer/arch/stubs.h"
#include "tracer/hosts/hosts.h"
#include "tracer/probe/agent_link.h"
#include "tracer/probe/dispatchers.h"
#include "tracer/probe/entries.h"
#include "tracer/probe/entry_events.h"
#include "tracer/probe/hooks.h"
#include "tracer/probe/loader_list.h"
#include "tracer/probe/privilege.h"
#include "tracer/probe/probes.h"
#include "tracer/probe/scan.h"
#include "tracer/probe/table_link.h"
#include "tracer/probe/trap.h"

#include <sys/ptrace.h>

/* An earlier mextop's probe may ask before ours are in place, and its entry numbers are not ours. */
static bool catch_up(struct tracees *tracees, struct thread *thread)
{
    const struct address_space *space = thread->process->space;
    if (space->sync.is_needed)
        probes_sync(tracees, thread);
    return !tracees->is_detaching && space->sync.has_adopted_leftovers && space->agent.control;
}

static void answer_loader(struct tracees *tracees, struct thread *thread, remote_address site)
{
    struct address_space *space = thread->process->space;
    space->sync.loading_since = space->sync.is_needed ? 0 : clock_now();
    if (loader_list_follow(tracees, thread, site))
        scan_forget_lookups(space);
    else
        probes_sync(tracees, thread);
    space->sync.loading_since = 0;
}

static void answer_entry(struct tracees *tracees, struct thread *thread, const registers *values,
                         const registers *at_site, remote_address slot)
{
    agent_link_answer(tracees, thread, values);
    if (!thread->moved_on)
        dispatchers_answer(tracees, thread, slot, at_site);
}

static void answer_unconfirmed(struct tracees *tracees, struct thread *thread, const registers *values,
                               const registers *at_site)
{
    struct address_space *space = thread->process->space;
    hooks_arm_error_handler(tracees, thread, at_site);
    struct patch *patch = patch_set_at(&space->patches, arch_pc(at_site));
    if (patch)
        entries_confirm(tracees, thread, patch, at_site);
    remote_write(space->memory, arch_sp(values), &(struct stub_answer){.given = true},
                 sizeof(struct stub_answer));
}

static void answer_host(struct tracees *tracees, struct thread *thread, uint8_t role,
                        const registers *at_site)
{
    struct address_space *space = thread->process->space;
    const struct live_host *host = live_host_in(space->layout);
    if (!host || !(role == ROLE_LOOKUP ? host->on_lookup : host->on_registration)(tracees, thread, at_site))
        return;
    address_space_renew_layout(space);
    entry_events_report_new(tracees, space);
    if (!probes_arm(tracees, thread))
        space->sync.is_needed = true;
}

static void answer_notification(struct tracees *tracees, struct thread *thread, const registers *values)
{
    /* The site is read from the slot itself, which may be an earlier mextop's. */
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
        answer_entry(tracees, thread, values, &at_site, arch_asking_slot(&frame));
    else if (frame.role == ROLE_UNCONFIRMED)
        answer_unconfirmed(tracees, thread, values, &at_site);
    else
        answer_host(tracees, thread, frame.role, &at_site);
}

bool notification_claim(struct tracees *tracees, struct thread *thread, int signal, registers *values)
{
    if (signal == SIGTRAP)
        return trap_claim(tracees, thread, values);
    siginfo_t info;
    if (!patch_set_is_at_stub(&thread->process->space->patches, arch_pc(values), stub_notified) ||
        arch_asking_signal(values) != (uint64_t)signal ||
        ptrace(PTRACE_GETSIGINFO, thread->tid, NULL, &info) != 0 || info.si_code != SI_TKILL)
        return false;
    answer_notification(tracees, thread, values);
    table_link_update(tracees, thread->process->space);
    return true;
}

bool notification_is_due(const struct thread *thread)
{
    registers values;
    if (!arch_get_registers(thread->tid, &values))
        return false;
    bool notifying = patch_set_is_at_stub(&thread->process->space->patches, arch_pc(&values), stub_notified);
    siginfo_t waiting[32];
    struct __ptrace_peeksiginfo_args which = {.nr = COUNT_OF(waiting)};
    for (long i = ptrace(PTRACE_PEEKSIGINFO, thread->tid, &which, waiting); i-- > 0;) {
        if (notifying ? waiting[i].si_signo == (int)arch_asking_signal(&values)
                      : waiting[i].si_signo == SIGTRAP && waiting[i].si_code == SI_KERNEL)
            return true;
    }
    return false;
}
