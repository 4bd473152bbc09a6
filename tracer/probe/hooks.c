#include "tracer/probe/hooks.h"

#include "base/memory.h"
#include "base/text.h"
#include "tracer/hosts/hosts.h"
#include "tracer/probe/control_page.h"
#include "tracer/probe/patch.h"

static enum probe_kind kind_for(const struct tracees *tracees, const struct layout *layout, uint8_t role)
{
    if (role == ROLE_LOOKUP)
        return live_host_in(layout) ? PROBE_JUMP : PROBE_NONE;
    if (role == ROLE_LOADER || role == ROLE_EXEC || role == ROLE_REGISTER)
        return PROBE_JUMP;
    /* The agent sees exceptions pass by itself. */
    bool needed = layout->has_entries && (role != ROLE_CATCH || tracees->options->probes == PROBE_TRAP);
    return needed ? tracees->options->probes : PROBE_NONE;
}

/* Says what the user loses without this hook. The caller frees the result. */
static char *cost_of_missing(const struct layout *layout, uint8_t role)
{
    const struct live_host *live = live_host_in(layout);
    switch (role) {
    case ROLE_LOADER:
        return text_copy("Modules are noticed late, and their first calls are missed.");
    case ROLE_EXEC:
        return text_copy("A setuid program that the host starts will not get its privileges.");
    case ROLE_LOOKUP:
    case ROLE_REGISTER:
        return text_format("The routines of libraries that %s loads from now on may be missed.",
                           (live ? live->host : layout->host)->title);
    case ROLE_HEAP:
        return text_copy("The heap profile is incomplete.");
    default:
        return text_copy("A call that fails may be closed late.");
    }
}

static enum outcome arm(struct tracees *tracees, struct thread *thread, const struct mapping *mapping,
                        const struct hook *hook)
{
    struct address_space *space = thread->process->space;
    uint8_t start[ARCH_LANDING_PAD_SIZE] = {0};
    image_read(mapping->module->image, hook->code.start, start, sizeof start);
    struct address_range code = {hook->code.start + mapping->bias, hook->code.end + mapping->bias};
    struct patch wanted = {.descriptor = {.site = code.start + arch_landing_pad_size(start, sizeof start),
                                          .role = hook->role,
                                          .entry = hook->function}};
    if (patch_set_at(&space->patches, wanted.descriptor.site))
        return OUTCOME_DONE;
    wanted.kind = kind_for(tracees, space->layout, hook->role);
    if (wanted.kind == PROBE_NONE)
        return OUTCOME_DONE;
    if (hook->role == ROLE_LOOKUP) {
        const struct host *host = live_host_in(space->layout)->host;
        struct address_range interpreter = layout_find_interpreter(space->layout, host)->range;
        wanted.descriptor.ignored_start = interpreter.end;
        wanted.descriptor.ignored_end = interpreter.start;
    }

    struct error error;
    bool reads_control = wanted.kind == PROBE_JUMP &&
                         (hook->role == ROLE_LONGJMP || hook->role == ROLE_LOOKUP || hook->role == ROLE_HEAP);
    enum outcome outcome = reads_control ? control_page_prepare(thread, &error) : OUTCOME_DONE;
    if (outcome == OUTCOME_REFUSED)
        patch_record_refusal(space, &wanted);
    else if (outcome == OUTCOME_DONE)
        outcome = patch_install(tracees, thread, wanted, code, &error);
    space->agent.misses_frees |= outcome == OUTCOME_REFUSED && hook->role == ROLE_HEAP &&
                                 (hook->function == HEAP_FREE || hook->function == HEAP_REALLOC ||
                                  hook->function == HEAP_DESTROY_ARRAY);
    if (outcome == OUTCOME_REFUSED) {
        AUTO_FREE char *cost = cost_of_missing(space->layout, hook->role);
        queue_warning(tracees->queue, "A function of %s cannot be watched: %s. %s", mapping->module->path,
                      error.text, cost);
    }
    return outcome;
}

bool hooks_arm(struct tracees *tracees, struct thread *thread)
{
    /* A new arena would replace the layout. */
    struct layout *layout = layout_retain(thread->process->space->layout);
    bool complete = true;
    for (const struct mapping *mapping = layout->mappings; mapping < layout->mappings + layout->count;
         mapping++)
        for (size_t i = 0; mapping->module && i < mapping->module->hook_count; i++)
            complete &= arm(tracees, thread, mapping, &mapping->module->hooks[i]) != OUTCOME_LATER;
    layout_release(layout);
    return complete;
}
