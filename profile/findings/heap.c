#include "profile/findings/heap.h"

#include "base/memory.h"
#include "profile/model/ownership.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

static const char *remedy_for(const struct model *model, const struct heap_row *row)
{
    if (owner_of_module(model, model_module(model, row->module)) == OWNER_PACKAGE)
        return "That is in an installed package, so tell its authors.";
    const char *advice = hosts_allocator_advice(row->allocator);
    if (advice)
        return advice;
    if (row->file && fnmatch("*.f?(or|9?|0?)", row->file, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
        return "DEALLOCATE it on every way out.";
    if (!row->entry_name)
        return "Free it when its work is done.";
    bool is_on_error = row->verdict != HEAP_GROWS;
    const struct host *host = host_of_extension(model->host, row->module_name);
    advice = host && host->leak_advice ? host->leak_advice(row->module_name, is_on_error) : NULL;
    if (advice)
        return advice;
    return is_on_error ? "Free it before the error is raised, or use a C++ container."
                       : "Free it before the call returns, or keep one and use it again.";
}

static char *describe_leak(const struct model *model, const struct heap_row *row)
{
    struct short_text leaked = text_of_bytes(row->counts.leaked_bytes);
    AUTO_FREE char *source = text_format("from %s%s%s in %s", row->allocator, row->file ? " at " : "",
                                         row->file ? row->place : "", row->label);
    const char *remedy = remedy_for(model, row);
    if (row->verdict == HEAP_LOST_ON_ERROR)
        return text_format("%s has lost %s on error exits, %s. %s", row->entry_label, leaked.text, source,
                           remedy);
    return text_format("%s leaks %s a call %s, %s in all. %s",
                       row->entry_name ? row->entry_label : "Code that runs between calls",
                       text_of_bytes(row->counts.growth_bytes).text, source, leaked.text, remedy);
}

void find_leaks(const struct subject *subject)
{
    enum {
        MOST_NAMED = 10
    };
    const struct heap_profile *heap = &subject->profile->heap;
    size_t count = 0;
    uint64_t unnamed_bytes = 0;
    for (const struct heap_row *row = heap->rows; row < heap->rows + heap->count; row++) {
        if (row->verdict < HEAP_LOST_ON_ERROR)
            continue;
        if (++count <= MOST_NAMED)
            add_note(subject, describe_leak(subject->model, row))->entry = row->entry_name;
        else
            unnamed_bytes += row->counts.leaked_bytes;
    }
    if (count > MOST_NAMED)
        add_note(subject,
                 text_format("%zu more site%s %s in all. The heap view and the JSON report list every one.",
                             count - MOST_NAMED, count == MOST_NAMED + 1 ? " leaks" : "s leak",
                             text_of_bytes(unnamed_bytes).text));
}

void warn_about_unjudged_memory(const struct subject *subject)
{
    const struct profile *profile = subject->profile;
    AUTO_FREE const char **names = NULL;
    size_t count = 0;
    for (size_t i = 0; subject->model->ended && i < profile->entry_count; i++) {
        const struct entry_row *entry = &profile->entries[i];
        bool keeps = false;
        for (size_t j = 0; entry->calls < HEAP_CALLS_FOR_GROWTH && j < profile->heap.count; j++)
            keeps |= profile->heap.rows[j].entry == entry->entry.id &&
                     (profile->heap.rows[j].verdict == HEAP_CACHE ||
                      profile->heap.rows[j].verdict == HEAP_UNLOADED);
        if (keeps)
            *APPEND(names, count) = entry->label;
    }
    AUTO_FREE char *list = list_names(names, count);
    if (count)
        add_note(subject, text_format("It takes three calls to tell a leak from a cache. These kept memory, "
                                      "but were called less often: %s.",
                                      list));
}

void warn_about_heap(const struct subject *subject)
{
    const struct model *model = subject->model;
    if (model->heap.lost)
        add_note(subject,
                 text_format("%" PRIu64 " heap events were dropped: there were over 4 million live blocks or "
                             "16,000 stacks, address space ran out (`ulimit -v`), or a function could not be "
                             "hooked. The heap's "
                             "figures are incomplete, and no leak is claimed for that process.",
                             model->heap.lost));
    if (model->settings->heap && !model->heap.has_begun && model->ended)
        add_note(
            subject,
            text_format("There is no heap profile: tracking starts at the first counted call, "
                        "and none came.%s",
                        model_is_of_a_program(model) ? " For an ordinary program, add --entry main." : ""));
    const struct profile *profile = subject->profile;
    for (size_t i = 0; model->settings->heap && i < profile->entry_count; i++)
        if (hosts_recognise(NAME_OF_UNSEEN_ARRAY_USER, profile->entries[i].entry.symbol))
            add_entry_warning(
                subject, &profile->entries[i], "unseen arrays",
                text_format("The heap profile lacks the arrays that %s makes through the C++ Data API, "
                            "which free themselves. Its malloc and new are tracked.",
                            profile->entries[i].label));
}
