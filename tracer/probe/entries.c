#include "tracer/probe/entries.h"

#include "base/memory.h"
#include "symbols/hosts/r.h"
#include "tracer/probe/agent_link.h"
#include "tracer/probe/patch.h"
#include "tracer/probe/stop_all.h"

#include <stdlib.h>

enum {
    /* Sleeping threads are not stopped for a patch, so the writing of a batch must be brief. */
    BATCH = 16,
    /* Each call of a suspect costs a stop. After so many that are not R's, it is taken for a helper. */
    FOREIGN_CALLS_OF_ONE = 100,
    FOREIGN_CALLS_OF_ALL = 2000,
    FOREIGN_CALLS_AFTER_THAT = 10,
    DISPATCH_STACK = 64 << 10, /* R's frames from a routine up to Rf_eval take less */
};

static void report(struct tracees *tracees, const struct entry *entry, enum probe_kind probe,
                   const char *reason)
{
    const struct entry_point *point = &entry->point;
    struct event event = {.type = EVENT_ENTRY,
                          .entry = {entry->id, entry->module->id, probe, point->kind, point->code.start}};
    queue_event_strings(tracees->queue, event, (const char *[]){point->name, point->symbol, reason}, 3);
}

void entries_report_uncounted(struct tracees *tracees, struct address_space *space, const struct entry *entry,
                              const char *reason)
{
    space->has_uncounted_entries |= !entry->suspect;
    report(tracees, entry, PROBE_NONE, reason);
}

static void report_module(struct tracees *tracees, struct module *module)
{
    module->loaded_before = true;
    queue_module(tracees->queue, module);
    if (!module->built)
        queue_warning(
            tracees->queue,
            "%s was deleted or rebuilt before mextop attached, so only its exported names are known. "
            "Have the host load it afresh to see the rest.",
            module->path);
}

void entries_report_new(struct tracees *tracees, struct address_space *space)
{
    enum probe_kind probe = tracees->options->probes;
    for (size_t i = 0; i < space->layout->count; i++) {
        struct module *module = space->layout->mappings[i].module;
        if (!module_is_followed(module))
            continue;
        if (!module->loaded_before)
            report_module(tracees, module);
        for (struct entry *entry = module->entries; entry; entry = entry->next) {
            if (!entry->reported)
                report(tracees, entry, probe, probe == PROBE_NONE ? "--probes off was given" : "");
            entry->reported = true;
        }
    }
    space->has_uncounted_entries |= space->layout->has_entries && probe == PROBE_NONE;
}

/* The callers whose calls do not count. */
static struct address_range ignored_callers(const struct layout *layout, const struct mapping *mapping,
                                            const struct entry *entry)
{
    if (entry->point.kind == ENTRY_NAMED)
        return (struct address_range){0};
    const struct mapping *interpreter =
        entry->point.caller ? layout_find_interpreter(layout, entry->point.caller) : NULL;
    return interpreter ? (struct address_range){interpreter->range.end, interpreter->range.start}
                       : mapping->range;
}

static bool take_place_in_channel(struct address_space *space, struct patch *patch, struct error *error)
{
    int index = counters_index_of(&space->counters, patch->entry);
    if (index < 0)
        return fail(error, "the process has used more than %d entries", CHANNEL_ENTRIES);
    patch->descriptor.entry = (uint32_t)index;
    patch->descriptor.role = ROLE_ENTRY;
    return true;
}

static bool can_be_probed(struct address_space *space, struct patch *patch, struct error *error)
{
    const struct entry *entry = patch->entry;
    if (entry->point.obstacle)
        return fail(error, "%s", entry->point.obstacle);
    if (patch->kind == PROBE_JUMP && entry->module->is_runtime)
        return fail(
            error,
            "the call agent cannot be loaded from inside libc or an allocator; --probes trap needs none");
    if (patch->kind == PROBE_JUMP && space->agent_failure)
        return fail(error, "%s", space->agent_failure);
    return entry->point.caller || take_place_in_channel(space, patch, error);
}

static enum outcome prepare(struct tracees *tracees, struct thread *thread, const struct mapping *mapping,
                            struct entry *entry, struct patch *patch)
{
    struct address_space *space = thread->process->space;
    struct address_range ignored = ignored_callers(space->layout, mapping, entry), code = entry->point.code;
    *patch = (struct patch){.kind = tracees->options->probes,
                            .entry = entry,
                            .descriptor = {.site = entry->site + mapping->bias,
                                           .role = ROLE_UNCONFIRMED,
                                           .stack_arguments = entry->point.stack_arguments,
                                           .ignored_start = ignored.start,
                                           .ignored_end = ignored.end}};
    struct error error;
    enum outcome outcome = !can_be_probed(space, patch, &error) ? OUTCOME_REFUSED
                           : patch->kind == PROBE_JUMP          ? agent_link_prepare(thread, &error)
                                                                : OUTCOME_DONE;
    if (outcome == OUTCOME_REFUSED)
        patch_record_refusal(space, patch);
    else if (outcome == OUTCOME_DONE)
        outcome = patch_prepare(thread, patch,
                                (struct address_range){code.start + mapping->bias, code.end + mapping->bias},
                                &error);
    if (outcome == OUTCOME_REFUSED)
        entries_report_uncounted(tracees, space, entry, error.text);
    return outcome;
}

static bool needs_probe(struct tracees *tracees, struct address_space *space, struct entry *entry,
                        remote_address site)
{
    struct patch *known = space_patch_at(space, site);
    if (known && known->dismissed && known->foreign_calls && !entry->suspect) {
        space_drop_patch(space, (size_t)(known - space->patches)); /* it was no helper after all */
        entry->taken_for_helper = false;
        return true;
    }
    if (known && !known->entry && !known->left_over) {
        known->entry = entry;
        entries_report_uncounted(tracees, space, entry, "mextop has a probe of its own there");
    }
    return !known;
}

bool entries_arm(struct tracees *tracees, struct thread *thread)
{
    struct address_space *space = thread->process->space;
    if (tracees->options->probes == PROBE_NONE)
        return true;
    struct layout *layout = layout_retain(space->layout); /* a new arena replaces it */
    struct patch batch[BATCH];
    size_t count = 0;
    bool complete = true;
    for (const struct mapping *mapping = layout->mappings; mapping < layout->mappings + layout->count;
         mapping++) {
        for (struct entry *entry = mapping->module ? mapping->module->entries : NULL; entry && complete;
             entry = entry->next) {
            if (!needs_probe(tracees, space, entry, entry->site + mapping->bias))
                continue;
            enum outcome outcome = prepare(tracees, thread, mapping, entry, &batch[count]);
            count += outcome == OUTCOME_DONE;
            complete = outcome != OUTCOME_LATER;
            if (count == BATCH) {
                complete &= patch_commit(tracees, space, batch, count);
                count = 0;
            }
        }
    }
    layout_release(layout);
    return patch_commit(tracees, space, batch, count) && complete;
}

/* R also calls a library's finalizers, ALTREP methods and objective functions. Each of those is reached
 * through an exported function of its own. */
static bool is_dispatched_by_r(const struct thread *thread, const registers *at_entry)
{
    const struct address_space *space = thread->process->space;
    const struct mapping *r = layout_find_interpreter(space->layout, &r_host);
    struct stack_view view = {.layout = space->layout,
                              .registers = *at_entry,
                              .end = arch_sp(at_entry) + DISPATCH_STACK,
                              .tid = thread->tid,
                              .memory = space->memory};
    AUTO_FREE struct native_stack *stack = memory_zeroed(sizeof *stack);
    struct unwinder *unwinder = unwinder_new();
    unwinder_walk(unwinder, &view, stack);
    unwinder_free(unwinder);
    struct dynamic_symbol function;
    for (size_t i = 1; r && i < stack->count; i++) {
        if (!range_holds(r->range, stack->frames[i].pc))
            return false;
        if (image_export_at(r->module->image, stack->frames[i].pc - r->bias, &function))
            return r_dispatches_from(function.name);
    }
    return true;
}

static void dismiss(struct tracees *tracees, struct address_space *space, struct patch *patch)
{
    if (patch->kind == PROBE_JUMP && !stop_all_threads(tracees, space))
        return;
    patch_remove(space, patch);
    /* A thread may be on its way through a jump's slot, or have hit the trap, so the record must still serve.
     */
    patch->dismissed = true;
}

void entries_confirm(struct tracees *tracees, struct thread *thread, struct patch *patch,
                     const registers *at_entry)
{
    struct address_space *space = thread->process->space;
    struct entry *entry = patch->entry;
    if (patch->descriptor.role != ROLE_UNCONFIRMED || !entry || patch->dismissed)
        return;
    space->revision++;
    remote_address caller = 0;
    remote_read(space->memory, arch_sp(at_entry), &caller, sizeof caller);
    if (entry->suspect && (slot_ignores(&patch->descriptor, caller) ||
                           counters_has_call_at(&space->counters, thread->inner_tid, arch_sp(at_entry)) ||
                           !is_dispatched_by_r(thread, at_entry))) {
        unsigned most =
            ++space->foreign_calls < FOREIGN_CALLS_OF_ALL ? FOREIGN_CALLS_OF_ONE : FOREIGN_CALLS_AFTER_THAT;
        if (++patch->foreign_calls >= most) {
            dismiss(tracees, space, patch);
            entry->taken_for_helper = true;
        }
        return;
    }
    entry->suspect = false;
    struct error error;
    if (!take_place_in_channel(space, patch, &error)) {
        entries_report_uncounted(tracees, space, entry, error.text);
        patch->foreign_calls = 0;
        dismiss(tracees, space, patch);
        return;
    }
    const struct slot_descriptor *descriptor = &patch->descriptor;
    remote_write(space->memory, patch->slot + offsetof(struct slot_descriptor, entry), &descriptor->entry,
                 sizeof descriptor->entry);
    remote_write(space->memory, patch->slot + SLOT_ROLE, &descriptor->role, sizeof descriptor->role);
}
