#include "tracer/probe/hooks.h"

#include "base/memory.h"
#include "base/text.h"
#include "tracer/hosts/hosts.h"
#include "tracer/probe/control_page.h"
#include "tracer/probe/loader_list.h"
#include "tracer/probe/patch.h"

#include <link.h>

static enum probe_kind kind_for(const struct tracees *tracees, const struct layout *layout, uint8_t role)
{
    if (role == ROLE_LOOKUP)
        return live_host_in(layout) ? PROBE_JUMP : PROBE_NONE;
    if (role == ROLE_LOADER || role == ROLE_EXEC || role == ROLE_REGISTER)
        return PROBE_JUMP;
    /* An interpreter gets its jumps as it starts, while it has no sleeping threads to wake. The agent sees
     * exceptions pass by itself. */
    enum probe_kind kind = tracees->options->probes;
    bool needed = kind == PROBE_JUMP ? (layout->has_entries || layout->host) && role != ROLE_CATCH
                                     : layout->has_entries;
    return needed ? kind : PROBE_NONE;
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
    case ROLE_ERROR:
        return text_copy("Calls that end in an error are counted as if they had none.");
    case ROLE_HEAP:
        return text_copy("The heap profile and the checks of --check may be incomplete.");
    default:
        return text_copy("A call that fails may be closed late.");
    }
}

static void report_refusal(struct tracees *tracees, struct address_space *space, const struct patch *patch,
                           const char *reason)
{
    const struct slot_descriptor *hook = &patch->descriptor;
    uint32_t function = HEAP_FUNCTION_OF(hook->entry);
    space->agent.misses_frees |=
        hook->role == ROLE_HEAP &&
        (HEAP_FREES(function) || function == HEAP_REALLOC || function == HEAP_USABLE_SIZE ||
         function == HEAP_DESTROY_ARRAY || HEAP_IS_BETWEEN(function, HEAP_CLOSE, HEAP_CLOSE_FOLDER) ||
         function == HEAP_UNPRESERVE);
    AUTO_FREE char *cost = cost_of_missing(space->layout, hook->role);
    queue_warning(tracees->queue, "A function of %s cannot be watched: %s. %s",
                  layout_find(space->layout, hook->site)->module->path, reason, cost);
}

struct prepared {
    struct patch *patches;
    size_t count;
};

/* One function may have several names. */
static bool has_site(const struct prepared *batch, remote_address site)
{
    for (size_t i = 0; i < batch->count; i++)
        if (batch->patches[i].descriptor.site == site)
            return true;
    return false;
}

static void describe_heap_hook(const struct tracees *tracees, const struct mapping *mapping,
                               struct slot_descriptor *hook)
{
    enum heap_function function = HEAP_FUNCTION_OF(hook->entry);
    hook->is_lasting = tracees->options->check && mapping->module->traits.is_runtime &&
                       (HEAP_FREES(function) || function == HEAP_REALLOC || function == HEAP_USABLE_SIZE);
    if (function >= HEAP_GET_DATA) {
        hook->ignored_start = mapping->range.start;
        hook->ignored_end = mapping->range.end;
    }
}

/* Returns false if the hook has to wait. */
static bool prepare(struct tracees *tracees, struct thread *thread, const struct mapping *mapping,
                    const struct hook *hook, struct prepared *batch)
{
    struct address_space *space = thread->process->space;
    uint8_t start[ARCH_LANDING_PAD_SIZE] = {0};
    image_read(mapping->module->image, hook->code.start, start, sizeof start);
    struct address_range code = {hook->code.start + mapping->bias, hook->code.end + mapping->bias};
    remote_address site = code.start + arch_landing_pad_size(start, sizeof start);
    if (patch_set_at(&space->patches, site) || has_site(batch, site))
        return true;
    struct patch wanted = {.kind = kind_for(tracees, space->layout, hook->role),
                           .descriptor = {.site = site, .role = hook->role, .entry = hook->function}};
    if (wanted.kind == PROBE_NONE)
        return true;
    if (hook->role == ROLE_LOOKUP) {
        const struct host *host = live_host_in(space->layout)->host;
        struct address_range interpreter = layout_find_interpreter(space->layout, host)->range;
        wanted.descriptor.ignored_start = interpreter.end;
        wanted.descriptor.ignored_end = interpreter.start;
    }

    remote_address list = hook->role == ROLE_LOADER ? loader_list_address(mapping) : 0;
    if (list)
        wanted.descriptor.ignored_start = list + offsetof(struct r_debug, r_state);
    if (hook->role == ROLE_HEAP)
        describe_heap_hook(tracees, mapping, &wanted.descriptor);

    struct error error;
    bool reads_control = wanted.kind == PROBE_JUMP && hook->role != ROLE_LOADER && hook->role != ROLE_EXEC &&
                         hook->role != ROLE_REGISTER;
    enum outcome outcome = reads_control ? control_page_prepare(thread, &error) : OUTCOME_DONE;
    if (outcome == OUTCOME_REFUSED)
        patch_record_refusal(space, &wanted);
    else if (outcome == OUTCOME_DONE)
        outcome = patch_prepare(tracees, thread, &wanted, code, &error);
    if (outcome == OUTCOME_DONE)
        *APPEND(batch->patches, batch->count) = wanted;
    else if (outcome == OUTCOME_REFUSED)
        report_refusal(tracees, space, &wanted, error.text);
    return outcome != OUTCOME_LATER;
}

/* Frees the batch. */
static bool commit(struct tracees *tracees, struct address_space *space, struct prepared *batch)
{
    AUTO_FREE struct patch *patches = batch->patches;
    bool is_done = patch_commit(tracees, space, patches, batch->count);
    for (size_t i = 0; i < batch->count; i++)
        if (patches[i].kind == PROBE_NONE)
            report_refusal(tracees, space, &patches[i], PATCH_NOT_WRITTEN);
    return is_done;
}

bool hooks_arm(struct tracees *tracees, struct thread *thread)
{
    /* A new arena would replace the layout. */
    struct layout *layout = layout_retain(thread->process->space->layout);
    struct prepared batch = {0};
    bool complete = true;
    for (const struct mapping *mapping = layout->mappings; mapping < layout->mappings + layout->count;
         mapping++)
        for (size_t i = 0; mapping->module && i < mapping->module->hook_count; i++)
            complete &= prepare(tracees, thread, mapping, &mapping->module->hooks[i], &batch);
    layout_release(layout);
    return commit(tracees, thread->process->space, &batch) && complete;
}

void hooks_arm_error_handler(struct tracees *tracees, struct thread *thread, const registers *at_entry)
{
    struct address_space *space = thread->process->space;
    const struct patch *patch = patch_set_at(&space->patches, arch_pc(at_entry));
    remote_address handler;
    struct address_range code;
    if (!patch || patch->descriptor.role != ROLE_UNCONFIRMED || !patch->entry ||
        !patch->entry->point.takes_error_handler ||
        !remote_read(space->memory, arch_sp(at_entry) + sizeof handler, &handler, sizeof handler) ||
        !layout_find_function(space->layout, handler, &code) || code.start != handler)
        return;
    struct mapping mapping = *layout_find(space->layout, handler);
    const struct hook hook = {{code.start - mapping.bias, code.end - mapping.bias}, ROLE_ERROR, 0};
    struct prepared batch = {0};
    bool is_prepared = prepare(tracees, thread, &mapping, &hook, &batch);
    if ((!commit(tracees, space, &batch) || !is_prepared) && !thread->moved_on)
        report_refusal(tracees, space, &(struct patch){.descriptor = {.site = handler, .role = ROLE_ERROR}},
                       "a thread would not stop");
}
