#include "tracer/probe/entry_events.h"

static void report(struct tracees *tracees, const struct entry *entry, enum probe_kind probe,
                   const char *reason)
{
    const struct entry_point *point = &entry->point;
    queue_event_strings(tracees->queue, entry_event(entry, probe),
                        (const char *[]){point->name, point->symbol, reason}, 3);
}

static void report_module(struct tracees *tracees, const struct module *module)
{
    struct module_record *record = module_registry_record(&tracees->modules, module);
    if (record->is_reported)
        return;
    record->is_reported = true;
    announcer_send_later(tracees->announcer, tracees->queue, module);
    if (!module->built)
        queue_warning(
            tracees->queue,
            "%s was deleted or rebuilt before mextop attached, so only its exported names are known. "
            "Have the host load it afresh to see the rest.",
            module->path);
}

void entry_events_report_uncounted(struct tracees *tracees, struct address_space *space, struct entry *entry,
                                   const char *reason)
{
    const struct entry_point *point = &entry->point;
    space->has_uncounted_entries |= !entry->loop.is_unconfirmed && !point->is_provisional;
    if (point->is_provisional && !(entry->module->watched && (entry->has_no_code || !point->may_dispatch)))
        return;
    entry->is_only_sampled = point->is_provisional;
    entry->loop.is_reported |= point->is_provisional;
    report_module(tracees, entry->module);
    report(tracees, entry, PROBE_NONE, reason);
}

void entry_events_report_called(struct tracees *tracees, struct entry *entry)
{
    report_module(tracees, entry->module);
    if (!entry->loop.is_reported)
        report(tracees, entry, tracees->options->probes, "");
    entry->loop.is_reported = true;
}

/* A large package loads hundreds of modules that never run. Once the view knows that there are extensions, it
 * hears of such a module only when a call or a sample meets it. */
static bool can_wait(struct tracees *tracees, const struct module *module)
{
    const struct tracer_options *options = tracees->options;
    bool is_one_of_many = module->traits.is_installed && module->traits.is_extension && module->built &&
                          !options->module_pattern_count && !options->entry_name_count;
    bool is_first = module->watched && !tracees->has_reported_extension;
    tracees->has_reported_extension |= module->watched;
    return is_one_of_many && !is_first;
}

void entry_events_report_module(struct tracees *tracees, const struct module *module)
{
    if (!module_is_followed(module))
        return;
    enum probe_kind probe = tracees->options->probes;
    if (can_wait(tracees, module))
        return;
    report_module(tracees, module);
    for (struct entry *entry = module->entries; entry; entry = entry->next) {
        if (entry->point.is_provisional)
            continue;
        if (!entry->loop.is_reported)
            report(tracees, entry, probe, probe == PROBE_NONE ? PROBES_ARE_OFF : "");
        entry->loop.is_reported = true;
    }
}

void entry_events_report_new(struct tracees *tracees, struct address_space *space)
{
    for (size_t i = 0; i < space->layout->count; i++)
        entry_events_report_module(tracees, space->layout->mappings[i].module);
    space->has_uncounted_entries |= space->layout->has_entries && tracees->options->probes == PROBE_NONE;
}
