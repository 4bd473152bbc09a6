#include "tracer/probe/entries.h"

#include "base/memory.h"
#include "tracer/hosts/hosts.h"
#include "tracer/probe/control_page.h"
#include "tracer/probe/entry_events.h"
#include "tracer/probe/patch.h"
#include "tracer/probe/stop_all.h"

#include <stdlib.h>

enum {
    /* Each call of an unconfirmed entry costs a stop. After this many calls from other code than the
     * interpreter, the entry is taken for a helper. */
    FOREIGN_CALLS_OF_ONE = 100,
    FOREIGN_CALLS_OF_ALL = 2000,
    FOREIGN_CALLS_AFTER_THAT = 10,
};

/* Returns the range of the callers whose calls do not count. */
static struct address_range ignored_callers(const struct layout *layout, const struct mapping *mapping,
                                            const struct entry *entry)
{
    if (entry->point.callers == CALLERS_ALL)
        return (struct address_range){0};
    const struct mapping *interpreter = entry->point.callers == CALLERS_IN_INTERPRETER
                                            ? layout_find_interpreter(layout, entry->point.caller)
                                            : NULL;
    return interpreter ? (struct address_range){interpreter->range.end, interpreter->range.start}
                       : mapping->range;
}

static int index_in_channel(struct address_space *space, const struct entry *entry, struct error *error)
{
    int index = counters_index_of(&space->counters, entry);
    if (index < 0)
        fail(error, "the process has used more than %d entries", CHANNEL_ENTRIES);
    return index;
}

static bool take_place_in_channel(struct address_space *space, struct patch *patch, struct error *error)
{
    int index = index_in_channel(space, patch->entry, error);
    if (index < 0)
        return false;
    patch->descriptor.entry = (uint32_t)index;
    patch->descriptor.role = ROLE_ENTRY;
    return true;
}

static bool can_be_probed(struct address_space *space, struct patch *patch, struct error *error)
{
    const struct entry *entry = patch->entry;
    if (entry->point.obstacle)
        return fail(error, "%s", entry->point.obstacle);
    if (patch->kind == PROBE_JUMP && entry->module->traits.is_runtime)
        return fail(
            error,
            "the call agent cannot be loaded from inside libc or an allocator; --probes trap needs none");
    if (patch->kind == PROBE_JUMP && space->agent.failure)
        return fail(error, "%s", space->agent.failure);
    /* The first call of these stops for us, and takes the place then. */
    return entry->point.caller || entry->point.takes_error_handler ||
           take_place_in_channel(space, patch, error);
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
                                           .ignored_end = ignored.end,
                                           .failure = entry->point.failure}};
    struct error error;
    enum outcome outcome = !can_be_probed(space, patch, &error) ? OUTCOME_REFUSED
                           : patch->kind == PROBE_JUMP          ? control_page_prepare(thread, &error)
                                                                : OUTCOME_DONE;
    if (outcome == OUTCOME_REFUSED)
        patch_record_refusal(space, patch);
    else if (outcome == OUTCOME_DONE)
        outcome = patch_prepare(tracees, thread, patch,
                                (struct address_range){code.start + mapping->bias, code.end + mapping->bias},
                                &error);
    if (outcome == OUTCOME_REFUSED)
        entry_events_report_uncounted(tracees, space, entry, error.text);
    return outcome;
}

static bool needs_probe(struct tracees *tracees, struct address_space *space, struct entry *entry,
                        remote_address site)
{
    if (entry->point.is_provisional && entry->point.obstacle)
        return false;
    struct patch *known = patch_set_at(&space->patches, site);
    if (known && known->dismissed && known->foreign_calls && !entry->loop.is_unconfirmed) {
        patch_set_drop(&space->patches,
                       (size_t)(known - space->patches.list)); /* It was not a helper after all. */
        entry->taken_for_helper = false;
        return true;
    }
    if (known && !known->entry && !known->left_over) {
        known->entry = entry;
        entry_events_report_uncounted(tracees, space, entry, "mextop has a probe of its own there");
    }
    return !known;
}

bool entries_arm_in(struct tracees *tracees, struct thread *thread, const struct mapping *mappings,
                    size_t mapping_count)
{
    struct address_space *space = thread->process->space;
    if (tracees->options->probes == PROBE_NONE)
        return true;
    AUTO_FREE struct patch *batch = NULL;
    size_t count = 0;
    bool complete = true;
    for (const struct mapping *mapping = mappings; mapping < mappings + mapping_count; mapping++) {
        for (struct entry *entry = mapping->module ? mapping->module->entries : NULL; entry && complete;
             entry = entry->next) {
            if (!needs_probe(tracees, space, entry, entry->site + mapping->bias))
                continue;
            struct patch patch;
            enum outcome outcome = prepare(tracees, thread, mapping, entry, &patch);
            if (outcome == OUTCOME_DONE)
                *APPEND(batch, count) = patch;
            complete = outcome != OUTCOME_LATER;
        }
    }
    complete &= patch_commit(tracees, space, batch, count);
    for (size_t i = 0; i < count; i++)
        if (batch[i].kind == PROBE_NONE)
            entry_events_report_uncounted(tracees, space, batch[i].entry, PATCH_NOT_WRITTEN);
    return complete;
}

bool entries_arm(struct tracees *tracees, struct thread *thread)
{
    struct layout *layout = layout_retain(thread->process->space->layout); /* A new arena would replace it. */
    bool complete = entries_arm_in(tracees, thread, layout->mappings, layout->count);
    layout_release(layout);
    return complete;
}

static void dismiss(struct tracees *tracees, struct address_space *space, struct patch *patch)
{
    if (patch->kind == PROBE_JUMP && !stop_all_threads(tracees, space))
        return;
    patch_remove(space, patch);
    /* A thread may be passing through a jump's slot, or have hit the trap, so the record must stay. */
    patch->dismissed = true;
}

/* The role goes last, since a thread that sees it starts to count. */
static bool tell_slot(const struct address_space *space, const struct patch *patch, struct error *error)
{
    const struct slot_descriptor *descriptor = &patch->descriptor;
    return (remote_write(space->memory, patch->slot + offsetof(struct slot_descriptor, entry),
                         &descriptor->entry, sizeof descriptor->entry) &&
            remote_write(space->memory, patch->slot + offsetof(struct slot_descriptor, key), &descriptor->key,
                         sizeof descriptor->key) &&
            remote_write(space->memory, patch->slot + SLOT_ROLE, &descriptor->role,
                         sizeof descriptor->role)) ||
           fail(error, PATCH_NOT_WRITTEN);
}

/* Returns the index of the entry that a call counts for, or -1. */
static int admit(struct tracees *tracees, struct address_space *space, struct entry *entry)
{
    if (!entry)
        return -1;
    struct error error;
    int index = index_in_channel(space, entry, &error);
    if (entry->module->watched && !module_registry_record(&tracees->modules, entry->module)->is_reported)
        address_space_renew_layout(space);
    if (index >= 0) {
        entry_events_report_called(tracees, entry);
        return index;
    }
    entry_events_report_uncounted(tracees, space, entry, error.text);
    queue_warning(tracees->queue,
                  "A process has called more than %d different entries. The later ones are not counted, "
                  "and some have their time only in the functions and lines. --module makes room.",
                  CHANNEL_ENTRIES);
    return index;
}

int entries_index_of_call(struct tracees *tracees, struct thread *thread, struct entry *dispatcher,
                          const registers *at_entry)
{
    return admit(tracees, thread->process->space,
                 live_host_identify(tracees, thread, dispatcher, at_entry).entry);
}

static void confirm_provisional(struct tracees *tracees, struct thread *thread, struct patch *patch,
                                const registers *at_entry)
{
    struct address_space *space = thread->process->space;
    struct identity identity = live_host_identify(tracees, thread, patch->entry, at_entry);
    int index = admit(tracees, space, identity.entry);
    struct error error;
    patch->descriptor.entry = (uint32_t)MAX(index, 0);
    patch->descriptor.key = identity.key;
    patch->descriptor.role = index >= 0 || identity.key.kind ? ROLE_ENTRY : ROLE_IDLE;
    /* An idle jump costs little, and removing it would stop every thread. */
    if (!tell_slot(space, patch, &error) ||
        (patch->descriptor.role == ROLE_IDLE && patch->kind == PROBE_TRAP))
        dismiss(tracees, space, patch);
}

void entries_confirm(struct tracees *tracees, struct thread *thread, struct patch *patch,
                     const registers *at_entry)
{
    struct address_space *space = thread->process->space;
    struct entry *entry = patch->entry;
    if (patch->descriptor.role != ROLE_UNCONFIRMED || !entry || patch->dismissed)
        return;
    space->revision++;
    if (entry->point.is_provisional) {
        confirm_provisional(tracees, thread, patch, at_entry);
        return;
    }
    const struct live_host *host = live_host_in(space->layout);
    remote_address caller = 0;
    remote_read(space->memory, arch_sp(at_entry), &caller, sizeof caller);
    if (entry->loop.is_unconfirmed &&
        (slot_ignores(&patch->descriptor, caller) ||
         counters_has_call_at(&space->counters, thread->inner_tid, arch_sp(at_entry)) ||
         (host && !host->is_called_by_script(thread, at_entry)))) {
        unsigned most = ++space->routines.foreign_calls < FOREIGN_CALLS_OF_ALL ? FOREIGN_CALLS_OF_ONE
                                                                               : FOREIGN_CALLS_AFTER_THAT;
        if (++patch->foreign_calls >= most) {
            dismiss(tracees, space, patch);
            entry->taken_for_helper = true;
        }
        return;
    }
    entry->loop.is_unconfirmed = false;
    struct error error;
    if (!take_place_in_channel(space, patch, &error) || !tell_slot(space, patch, &error)) {
        entry_events_report_uncounted(tracees, space, entry, error.text);
        patch->foreign_calls = 0;
        dismiss(tracees, space, patch);
        return;
    }
}
