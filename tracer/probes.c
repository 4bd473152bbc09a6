#include "tracer/probes.h"

#include "base/clock.h"
#include "base/memory.h"
#include "tracer/agent_link.h"
#include "tracer/arena.h"
#include "tracer/hold.h"
#include "tracer/patch.h"
#include "tracer/privilege.h"
#include "tracer/remote_memory.h"
#include "tracer/trap.h"

#include <errno.h>
#include <sys/ptrace.h>

static void report_entry(struct trace *trace, const struct module *module, size_t index,
                         enum probe_kind probe, const char *reason)
{
    const struct entry_point *entry = &module->role.entries[index];
    struct event event = {
        .type = EVENT_ENTRY,
        .entry = {module->first_entry_id + (uint32_t)index, module->id, probe, entry->code.start}};
    queue_event_strings(trace->queue, event, (const char *[]){entry->name, entry->symbol, reason}, 3);
}

void probes_report_uncounted(struct trace *trace, struct space *space, uint32_t entry, const char *reason)
{
    space->has_uncounted_entries = true;
    for (size_t i = 0; i < trace->modules.count; i++) {
        const struct module *module = trace->modules.modules[i];
        if (entry - module->first_entry_id < module->role.entry_count)
            report_entry(trace, module, entry - module->first_entry_id, PROBE_NONE, reason);
    }
}

static void report_watched_module(struct trace *trace, struct module *module)
{
    module->loaded_before = true;
    struct job *job = job_new(JOB_MODULE, sizeof(struct module *));
    *(struct module **)(void *)job->payload = module;
    queue_add(trace->queue, job);
    enum probe_kind probe = trace->options->probes;
    for (size_t i = 0; i < module->role.entry_count; i++)
        report_entry(trace, module, i, probe, probe == PROBE_NONE ? "--probes off was given" : "");
    if (!module->built)
        queue_warning(
            trace->queue,
            "%s was deleted or rebuilt before mextop attached, so only its exported names are known. "
            "Have the host load it afresh to see the rest.",
            module->path);
}

static bool scan(struct trace *trace, struct thread *thread, struct maps *maps)
{
    struct process *process = thread->process;
    struct space *space = process->space;
    if (!maps_read(maps, thread->tid)) {
        if (!maps->text && errno != ENOENT && errno != ESRCH)
            queue_warning(
                trace->queue,
                "The modules of process %d cannot be listed, so MEX files that it loads are missed: %s.",
                process->pid,
                errno == EMFILE ? "mextop has run out of descriptors; raise `ulimit -n`"
                                : "it is not dumpable; run mextop as root");
        return false;
    }
    space_scan(space, &trace->modules, thread->tid, maps, trace->queue);
    for (size_t i = 0; i < space->layout->count; i++) {
        struct module *module = space->layout->mappings[i].module;
        if (module && module->watched && !module->loaded_before)
            report_watched_module(trace, module);
    }
    space->has_uncounted_entries |= space->layout->has_entries && trace->options->probes == PROBE_NONE;
    if (space->layout->host != process->announced_host)
        process_announce(trace, process);
    return true;
}

void probes_scan(struct trace *trace, struct thread *thread)
{
    CLEANUP(maps_done) struct maps maps;
    scan(trace, thread, &maps);
}

void probes_search_for(struct trace *trace, struct thread *thread, remote_address pc)
{
    struct space *space = thread->process->space;
    if (layout_find(space->layout, pc) || clock_now() < space->next_search)
        return;
    probes_scan(trace, thread);
    /* JIT code is in no module, however often we look. */
    space->next_search = layout_find(space->layout, pc) ? 0 : clock_now() + 10 * SECOND;
}

static bool remove_leftovers(struct trace *trace, struct space *space)
{
    for (size_t i = space->patch_count; i-- > 0;) {
        if (!space->patches[i].left_over)
            continue;
        if (!hold_space(trace, space))
            return false;
        patch_remove(space, &space->patches[i]);
        space->patches[i] = space->patches[--space->patch_count];
    }
    return true;
}

static struct address_range in_process(const struct mapping *mapping, struct address_range code)
{
    return (struct address_range){code.start + mapping->bias, code.end + mapping->bias};
}

static remote_address site_of(const struct mapping *mapping, struct address_range code)
{
    uint8_t start[4] = {0};
    image_read(mapping->module->image, code.start, start, sizeof start);
    return code.start + mapping->bias + arch_landing_pad_size(start, sizeof start);
}

static enum probe_kind kind_for_hook(const struct trace *trace, const struct layout *layout, uint8_t role)
{
    if (role == ROLE_LOADER || role == ROLE_EXEC)
        return PROBE_JUMP;
    /* The agent sees exceptions pass by itself. */
    bool needed = layout->has_entries && (role != ROLE_CATCH || trace->options->probes == PROBE_TRAP);
    return needed ? trace->options->probes : PROBE_NONE;
}

static enum outcome install(struct trace *trace, struct thread *thread, struct patch wanted,
                            struct address_range function, struct error *error)
{
    uint8_t role = wanted.descriptor.role;
    bool needs_agent = wanted.kind == PROBE_JUMP && (role == ROLE_ENTRY || role == ROLE_LONGJMP);
    enum outcome outcome = needs_agent ? agent_link_prepare(thread, error) : OUTCOME_DONE;
    if (outcome == OUTCOME_REFUSED)
        patch_record_refusal(thread->process->space, &wanted);
    return outcome == OUTCOME_DONE ? patch_install(trace, thread, wanted, function, error) : outcome;
}

static const char *cost_of_missing(uint8_t role)
{
    if (role == ROLE_LOADER)
        return "Modules are noticed late, and their first calls are missed.";
    return role == ROLE_EXEC ? "A setuid program that the host starts will not get its privileges."
                             : "A call that fails may be closed late.";
}

static enum outcome arm_hook(struct trace *trace, struct thread *thread, const struct mapping *mapping,
                             const struct hook *hook)
{
    const struct space *space = thread->process->space;
    struct patch wanted = {.kind = kind_for_hook(trace, space->layout, hook->role),
                           .descriptor = {.site = site_of(mapping, hook->code), .role = hook->role}};
    if (wanted.kind == PROBE_NONE || space_patch_at(space, wanted.descriptor.site))
        return OUTCOME_DONE;
    struct error error;
    enum outcome outcome = install(trace, thread, wanted, in_process(mapping, hook->code), &error);
    if (outcome == OUTCOME_REFUSED)
        queue_warning(trace->queue, "A function of %s cannot be watched: %s. %s", mapping->module->path,
                      error.text, cost_of_missing(hook->role));
    return outcome;
}

static enum outcome arm_entry(struct trace *trace, struct thread *thread, const struct mapping *mapping,
                              size_t number)
{
    struct space *space = thread->process->space;
    const struct entry_point *entry = &mapping->module->role.entries[number];
    uint32_t id = mapping->module->first_entry_id + (uint32_t)number;
    struct patch wanted = {.kind = trace->options->probes,
                           .descriptor = {.site = site_of(mapping, entry->code),
                                          .role = ROLE_ENTRY,
                                          .stack_arguments = entry->stack_arguments,
                                          .module_start = mapping->range.start,
                                          .module_end = mapping->range.end}};
    if (wanted.kind == PROBE_NONE || space_patch_at(space, wanted.descriptor.site))
        return OUTCOME_DONE;

    struct error error;
    enum outcome outcome = OUTCOME_REFUSED;
    int index = tally_index_of(&space->tally, id, entry->name);
    if (index < 0) {
        fail(&error, "the process has loaded more than %d entries", CHANNEL_ENTRIES);
        patch_record_refusal(space, &wanted);
    } else {
        wanted.descriptor.entry = (uint32_t)index;
        outcome = install(trace, thread, wanted, in_process(mapping, entry->code), &error);
    }
    if (outcome == OUTCOME_REFUSED)
        probes_report_uncounted(trace, space, id, error.text);
    return outcome;
}

/* Hooks go first: a call that begins must find its ways out watched. */
static bool arm_all(struct trace *trace, struct thread *thread)
{
    struct layout *layout = layout_retain(thread->process->space->layout); /* a new arena replaces it */
    const struct mapping *end = layout->mappings + layout->count;
    bool complete = true;
    for (const struct mapping *mapping = layout->mappings; mapping < end; mapping++)
        for (size_t i = 0; mapping->module && i < mapping->module->hook_count; i++)
            complete &= arm_hook(trace, thread, mapping, &mapping->module->hooks[i]) != OUTCOME_LATER;
    for (const struct mapping *mapping = layout->mappings; mapping < end; mapping++)
        for (size_t i = 0; mapping->module && i < mapping->module->role.entry_count; i++)
            complete &= arm_entry(trace, thread, mapping, i) != OUTCOME_LATER;
    layout_release(layout);
    return complete;
}

static void survey(struct space *space, const struct maps *maps)
{
    if (space->surveyed)
        return;
    arena_adopt_all(space, maps);
    agent_link_reset(space);
    space->surveyed = true;
}

/* A debugger or a sanitized program that the host starts would fail if it stayed traced. */
static bool is_better_left_alone(const struct trace *trace, const struct process *process)
{
    const struct layout *layout = process->space->layout;
    return layout->needs_ptrace && !layout->host && !layout->has_watched && process->pid != trace->root &&
           process->thread_count == 1 && process->space->users == 1;
}

void probes_sync(struct trace *trace, struct thread *thread)
{
    struct space *space = thread->process->space;
    registers values;
    if (trace->letting_go || !arch_get_registers(thread->tid, &values))
        return;
    /* Until the loader is hooked, another thread could load or unload behind the scan's back. */
    if (!space->surveyed)
        hold_space(trace, space);
    CLEANUP(maps_done) struct maps maps = {0};
    space->needs_sync = space->waits_for_a_stop = false;
    if (!arch_is_native(&values) || !scan(trace, thread, &maps))
        return;
    survey(space, &maps);
    if (is_better_left_alone(trace, thread->process)) {
        probes_remove_all(trace, thread);
        thread->leaving = true;
        return;
    }
    space->needs_sync = !remove_leftovers(trace, space) || !arm_all(trace, thread);
}

/* An earlier mextop's probe may ask before ours are in place, and its entry numbers are not ours. */
static void answer_entry(struct trace *trace, struct thread *thread, const registers *values)
{
    const struct space *space = thread->process->space;
    if (space->needs_sync)
        probes_sync(trace, thread);
    if (space->surveyed && space->control)
        agent_link_answer(trace, thread, values);
}

static void answer_notification(struct trace *trace, struct thread *thread, const registers *values)
{
    /* From the slot itself, which may be an earlier mextop's. */
    struct space *space = thread->process->space;
    uint8_t role = 0;
    remote_read(space->memory, values->rbx + SLOT_ROLE, &role, sizeof role);
    if (role == ROLE_LOADER)
        probes_sync(trace, thread);
    else if (role == ROLE_EXEC)
        privilege_before_exec(trace, thread, values->r12);
    else if (role == ROLE_ENTRY && !trace->letting_go)
        answer_entry(trace, thread, values);
}

bool probes_claim_signal(struct trace *trace, struct thread *thread, int signal, registers *values)
{
    if (signal == SIGTRAP)
        return trap_claim(trace, thread, values);
    siginfo_t info;
    if (!space_is_at_stub(thread->process->space, values->rip, stub_notified) ||
        values->rdx != (uint64_t)signal || ptrace(PTRACE_GETSIGINFO, thread->tid, NULL, &info) != 0 ||
        info.si_code != SI_TKILL)
        return false;
    answer_notification(trace, thread, values);
    return true;
}

bool probes_signal_is_due(const struct thread *thread)
{
    registers values;
    if (!arch_get_registers(thread->tid, &values))
        return false;
    bool notifying = space_is_at_stub(thread->process->space, values.rip, stub_notified);
    siginfo_t waiting[32];
    struct __ptrace_peeksiginfo_args which = {.nr = COUNT_OF(waiting)};
    for (long i = ptrace(PTRACE_PEEKSIGINFO, thread->tid, &which, waiting); i-- > 0;) {
        if (notifying ? waiting[i].si_signo == (int)values.rdx
                      : waiting[i].si_signo == SIGTRAP && waiting[i].si_code == SI_KERNEL)
            return true;
    }
    return false;
}

void probes_remove_all(struct trace *trace, struct thread *thread)
{
    struct space *space = thread->process->space;
    CLEANUP(maps_done) struct maps maps = {0};
    if (!space->surveyed && thread->process->arguments && scan(trace, thread, &maps))
        survey(space, &maps);
    /* If some thread will not stop, jumps are safer left than changed under it. The records stay: a
     * thread may already have hit a trap, and a fork may be under way. */
    bool held = !space->patch_count || hold_space(trace, space);
    agent_link_stop(space);
    for (size_t i = 0; i < space->patch_count; i++)
        if (held || space->patches[i].kind == PROBE_TRAP)
            patch_remove(space, &space->patches[i]);
}
