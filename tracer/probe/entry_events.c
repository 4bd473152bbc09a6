#include "tracer/probe/entry_events.h"

static void report(struct tracees *tracees, const struct entry *entry, enum probe_kind probe,
                   const char *reason)
{
    const struct entry_point *point = &entry->point;
    struct event event = {.type = EVENT_ENTRY,
                          .entry = {entry->id, entry->module->id, probe, point->kind, point->code.start}};
    queue_event_strings(tracees->queue, event, (const char *[]){point->name, point->symbol, reason}, 3);
}

void entry_events_report_uncounted(struct tracees *tracees, struct address_space *space,
                                   const struct entry *entry, const char *reason)
{
    space->has_uncounted_entries |= !entry->loop.is_unconfirmed;
    report(tracees, entry, PROBE_NONE, reason);
}

static void report_module(struct tracees *tracees, const struct module *module)
{
    announcer_send_later(tracees->announcer, tracees->queue, module);
    if (!module->built)
        queue_warning(
            tracees->queue,
            "%s was deleted or rebuilt before mextop attached, so only its exported names are known. "
            "Have the host load it afresh to see the rest.",
            module->path);
}

void entry_events_report_module(struct tracees *tracees, const struct module *module)
{
    if (!module_is_followed(module))
        return;
    enum probe_kind probe = tracees->options->probes;
    struct module_record *record = module_registry_record(&tracees->modules, module);
    if (!record->is_reported)
        report_module(tracees, module);
    record->is_reported = true;
    for (struct entry *entry = module->entries; entry; entry = entry->next) {
        if (!entry->loop.is_reported)
            report(tracees, entry, probe, probe == PROBE_NONE ? "--probes off was given" : "");
        entry->loop.is_reported = true;
    }
}

void entry_events_report_new(struct tracees *tracees, struct address_space *space)
{
    for (size_t i = 0; i < space->layout->count; i++)
        entry_events_report_module(tracees, space->layout->mappings[i].module);
    space->has_uncounted_entries |= space->layout->has_entries && tracees->options->probes == PROBE_NONE;
}
